//! What has been spent, and what still may be.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::{Error, Price};

/// The rule of thumb for text that no provider has counted. Code runs to three or four bytes a token.
pub const BYTES_PER_TOKEN: usize = 3;

/// A request with less room than this for its reply is not worth sending.
const MIN_REPLY_TOKENS: u64 = 16;

/// The limits on all of a run's requests, which threads can share. Each request reserves its worst case first.
#[derive(Debug)]
pub struct Budget {
    limits: Limits,
    started: Instant,
    ledger: Mutex<Ledger>,
    settled: Condvar,
}

/// What a run may spend.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The section of `config.yaml` that they come from, for messages.
    pub section: &'static str,
    /// Tokens sent and received.
    pub max_tokens: u64,
    /// Dollars, on models that have a price.
    pub max_cost_usd: Option<f64>,
    /// Time from the start.
    pub max_time: Option<Duration>,
}

/// What requests have used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    /// Requests that were answered.
    pub requests: u32,
    /// Tokens sent.
    pub input_tokens: u64,
    /// Tokens received.
    pub output_tokens: u64,
    /// Dollars, if the model has a price.
    pub cost_usd: Option<f64>,
    /// Whether a count is our estimate, because a reply had none.
    pub estimated: bool,
}

#[derive(Debug, Default)]
struct Ledger {
    spent: Usage,
    /// Set aside for the requests that are under way.
    held: Vec<Amount>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Amount {
    tokens: u64,
    dollars: f64,
}

/// Room for one request. Dropping it gives the room back.
#[derive(Debug)]
pub(crate) struct Reservation<'a> {
    budget: &'a Budget,
    amount: Amount,
    price: Option<Price>,
    /// The longest reply that there is room for.
    pub reply_tokens: u64,
}

impl Budget {
    /// A budget with nothing spent, whose time starts now.
    pub fn new(limits: Limits) -> Self {
        Self { limits, started: Instant::now(), ledger: Mutex::default(), settled: Condvar::new() }
    }

    /// The total so far.
    pub fn spent(&self) -> Usage {
        self.ledger().spent
    }

    /// The time that is left, at most `wanted`. It is an error if none is.
    pub fn time_for(&self, wanted: Duration) -> Result<Duration, Error> {
        let Some(limit) = self.limits.max_time else { return Ok(wanted) };
        let left = limit.checked_sub(self.started.elapsed()).map(|left| left.min(wanted));
        left.ok_or_else(|| self.spent_on(&format!("{} s", limit.as_secs_f64()), "max_seconds"))
    }

    /// Makes room for a request, waiting for others to end if that may help. Beside others it needs room for a
    /// token a byte and its whole reply. Alone, it goes by the estimate, and its reply may be cut to fit.
    pub(crate) fn reserve(
        &self,
        bytes: usize,
        reply: u64,
        price: Option<Price>,
    ) -> Result<Reservation<'_>, Error> {
        let amount = |input: u64, output: u64| Amount {
            tokens: input.saturating_add(output),
            dollars: price.map_or(0.0, |price| price.of(input, output)),
        };
        let worst = amount(bytes as u64, reply);
        let must_wait = |ledger: &mut Ledger| !ledger.held.is_empty() && self.admit(ledger, worst).is_err();
        let mut ledger =
            self.settled.wait_while(self.ledger(), must_wait).unwrap_or_else(PoisonError::into_inner);

        let admit = |reply| self.admit(&ledger, amount(estimate_tokens(bytes), reply));
        let (mut fits, mut too_long) = (reply.min(MIN_REPLY_TOKENS), reply.saturating_add(1));
        admit(fits)?;
        while too_long - fits > 1 {
            let middle = fits.midpoint(too_long);
            *(if admit(middle).is_ok() { &mut fits } else { &mut too_long }) = middle;
        }
        ledger.held.push(worst);
        Ok(Reservation { budget: self, amount: worst, price, reply_tokens: fits })
    }

    fn admit(&self, Ledger { spent, held }: &Ledger, more: Amount) -> Result<(), Error> {
        let amounts = || held.iter().chain([&more]);
        let tokens = amounts().map(|amount| amount.tokens).chain([spent.input_tokens, spent.output_tokens]);
        let dollars = amounts().map(|amount| amount.dollars).chain(spent.cost_usd).sum::<f64>();
        let Limits { max_tokens, max_cost_usd, .. } = self.limits;
        if tokens.fold(0, u64::saturating_add) > max_tokens {
            return Err(self.spent_on(&format!("{max_tokens} tokens"), "max_tokens"));
        }
        match max_cost_usd {
            Some(limit) if dollars > limit || limit.is_nan() => {
                Err(self.spent_on(&format!("${limit}"), "max_cost_usd"))
            }
            _ => Ok(()),
        }
    }

    fn spent_on(&self, limit: &str, key: &str) -> Error {
        Error::Spent(format!("the limit of {limit} (`{}.{key}`)", self.limits.section))
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reservation<'_> {
    pub fn charge(self, input_tokens: u64, output_tokens: u64, estimated: bool) {
        let spent = &mut self.budget.ledger().spent;
        spent.requests += 1;
        spent.input_tokens = spent.input_tokens.saturating_add(input_tokens);
        spent.output_tokens = spent.output_tokens.saturating_add(output_tokens);
        spent.estimated |= estimated;
        if let Some(price) = self.price {
            *spent.cost_usd.get_or_insert(0.0) += price.of(input_tokens, output_tokens);
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let held = &mut self.budget.ledger().held;
        held.swap_remove(held.iter().position(|amount| *amount == self.amount).unwrap_or_default());
        self.budget.settled.notify_all();
    }
}

pub(crate) fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRICE: Option<Price> = Some(Price::Split { input: 1.0, output: 10.0 });

    fn budget(max_tokens: u64, max_cost_usd: Option<f64>) -> Budget {
        Budget::new(Limits { section: "ask", max_tokens, max_cost_usd, max_time: None })
    }

    #[test]
    fn a_request_is_refused_or_its_reply_cut_before_it_would_pass_a_limit() {
        let budget = budget(3_000_000, Some(3.0));
        budget.reserve(0, 0, PRICE).unwrap().charge(1_000_000, 100_000, false);
        assert_eq!(budget.spent().cost_usd, Some(2.0));
        assert_eq!(budget.reserve(3 * 499_995, 80_000, PRICE).unwrap().reply_tokens, 50_000);
        assert!(budget.reserve(3_000_003, 99, PRICE).unwrap_err().to_string().contains("ask.max_cost_usd"));
        assert!(budget.reserve(5_700_003, 99, None).unwrap_err().to_string().contains("ask.max_tokens"));
    }

    #[test]
    fn requests_at_once_stay_within_the_limit_and_use_it_up() {
        let budget = budget(10_000, None);
        let spend = || {
            while let Ok(room) = budget.reserve(300, 200, None) {
                std::thread::yield_now();
                let reply = room.reply_tokens;
                room.charge(100, reply, false);
            }
        };
        std::thread::scope(|scope| (0..16).for_each(|_| drop(scope.spawn(spend))));
        assert_eq!(budget.spent().input_tokens + budget.spent().output_tokens, 9_900);
    }
}
