//! What has been spent, and what still may be.

use serde::Serialize;

use crate::{Error, Price};

/// The rule of thumb for text that no provider has counted. Code runs to three or four bytes a token.
pub const BYTES_PER_TOKEN: usize = 3;

/// Limits on a run's requests. A request is refused if its input would pass one, so a limit can be exceeded
/// only by the length of the last reply.
#[derive(Clone, Debug)]
pub struct Budget {
    max_tokens: u64,
    max_cost_usd: Option<f64>,
    spent: Usage,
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

impl Budget {
    /// A budget with nothing spent.
    pub fn new(max_tokens: u64, max_cost_usd: Option<f64>) -> Self {
        Self { max_tokens, max_cost_usd, spent: Usage::default() }
    }

    /// The total so far.
    pub fn spent(&self) -> Usage {
        self.spent
    }

    pub(crate) fn admit(&self, input_tokens: u64, price: Option<Price>) -> Result<(), Error> {
        let mut after = self.clone();
        after.charge(input_tokens, 0, price, false);
        if after.spent.input_tokens.saturating_add(after.spent.output_tokens) > self.max_tokens {
            return Err(Error::Spent(format!(
                "the limit of {} tokens (`agent.max_tokens`)",
                self.max_tokens
            )));
        }
        match (self.max_cost_usd, after.spent.cost_usd) {
            (Some(_), None) => Err(Error::Settings(
                "`agent.max_cost_usd` is set but the model has no price; add `cost_per_1m_tokens` to it in models.yaml"
                    .to_owned(),
            )),
            (Some(limit), Some(cost)) if cost > limit || limit.is_nan() => {
                Err(Error::Spent(format!("the limit of ${limit} (`agent.max_cost_usd`)")))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn charge(
        &mut self,
        input_tokens: u64,
        output_tokens: u64,
        price: Option<Price>,
        estimated: bool,
    ) {
        let spent = &mut self.spent;
        spent.requests += 1;
        spent.input_tokens = spent.input_tokens.saturating_add(input_tokens);
        spent.output_tokens = spent.output_tokens.saturating_add(output_tokens);
        spent.estimated |= estimated;
        if let Some(price) = price {
            *spent.cost_usd.get_or_insert(0.0) += price.of(input_tokens, output_tokens);
        }
    }
}

pub(crate) fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_refused_before_it_would_pass_a_limit() {
        let price = Some(Price::Split { input: 1.0, output: 10.0 });
        let mut budget = Budget::new(3_000_000, Some(3.0));
        budget.charge(1_000_000, 100_000, price, false);
        assert_eq!(budget.spent().cost_usd, Some(2.0));
        assert!(budget.admit(1_000_000, price).is_ok());
        assert!(budget.admit(1_000_001, price).unwrap_err().to_string().contains("max_cost_usd"));
        assert!(budget.admit(1_900_001, price).unwrap_err().to_string().contains("max_tokens"));
    }

    #[test]
    fn a_cost_limit_is_not_silently_void_without_a_price() {
        assert!(matches!(Budget::new(100, Some(1.0)).admit(1, None), Err(Error::Settings(_))));
    }
}
