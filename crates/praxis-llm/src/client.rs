//! Sends a conversation to a model, and tries again when that may help.

use std::thread;
use std::time::Duration;

use praxis_http::ureq;
use serde_json::Value;

use crate::budget::estimate_tokens;
use crate::failure::{Failure, Kind};
use crate::{Budget, Error, Message, Model, Reply, ToolSpec, openai};

const MAX_ATTEMPTS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(500);

/// A server that asks for more has a daily limit, which is not worth sitting out.
const MAX_WAIT: Duration = Duration::from_mins(2);

const REPLY_TIMEOUT: Duration = Duration::from_mins(15);

/// A limit on a reply that every provider takes.
const COMMON_REPLY_TOKENS: u32 = 4096;

/// A connection to one model.
#[derive(Clone, Debug)]
pub struct Client {
    model: Model,
    http: ureq::Agent,
}

/// A failure that is about to be waited out.
#[derive(Debug)]
pub struct Retry<'a> {
    /// What went wrong.
    pub reason: &'a str,
    /// The time until the next attempt.
    pub wait: Duration,
}

impl Client {
    /// Contacts nothing yet.
    pub fn new(model: Model) -> Self {
        let config = praxis_http::config(&model.url.to_string());
        Self { model, http: config.build().into() }
    }

    /// The same, but with a limit on every reply, so that a budget can be sure of a request's cost.
    pub fn with_bounded_replies(mut model: Model) -> Self {
        model.max_output_tokens.get_or_insert(COMMON_REPLY_TOKENS);
        Self::new(model)
    }

    /// The model that it talks to.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The model's next turn. A request too large for the budget or the context window is not sent.
    pub fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
        budget: &Budget,
        on_retry: &mut dyn FnMut(Retry),
    ) -> Result<Reply, Error> {
        let mut request = openai::request(&self.model, messages, tools);
        let bytes = request.to_string().len();
        let (estimate, window) = (estimate_tokens(bytes), self.model.context_window as u64);
        if estimate >= window {
            return Err(Error::Overflow(format!(
                "it has about {estimate} tokens, and `context_window` is {window}"
            )));
        }
        let longest = self.model.max_output_tokens.map(u64::from);
        let room =
            budget.reserve(bytes, longest.unwrap_or(u64::MAX).min(window - estimate), self.model.price)?;
        // A provider refuses a limit above its own, so one that the user did not set is sent only when it is low.
        if longest.is_some() || room.reply_tokens < u64::from(COMMON_REPLY_TOKENS).min(window - estimate) {
            request[openai::reply_limit_field(&self.model)] = room.reply_tokens.into();
        }
        let request = request.to_string();

        let mut attempts = 0;
        loop {
            attempts += 1;
            let timeout = budget.time_for(REPLY_TIMEOUT)?;
            let Failure { kind, mut reason } = match self.send(&request, tools, messages.len(), timeout) {
                Ok((reply, body)) => {
                    let counted = openai::usage(&body);
                    let guess = || (estimate, estimate_tokens(body["choices"].to_string().len()));
                    let (input, output) = counted.unwrap_or_else(guess);
                    room.charge(input, output, counted.is_none());
                    return Ok(reply);
                }
                Err(failure) => failure,
            };
            let time_left = budget.time_for(MAX_WAIT)?;
            match kind {
                Kind::Overflow => return Err(Error::Overflow(reason)),
                Kind::Passing(Some(asked)) if asked > MAX_WAIT => {
                    reason = format!("{reason}; it asks for a wait of {} s", asked.as_secs());
                }
                Kind::Passing(asked) if attempts < MAX_ATTEMPTS => {
                    let wait = asked.unwrap_or_else(|| back_off(attempts));
                    on_retry(Retry { reason: &reason, wait });
                    thread::sleep(wait.min(time_left));
                    continue;
                }
                Kind::Passing(_) | Kind::Final => {}
            }
            return Err(Error::Provider { provider: self.model.provider.clone(), attempts, reason });
        }
    }

    fn send(
        &self,
        request: &str,
        tools: &[ToolSpec],
        turn: usize,
        timeout: Duration,
    ) -> Result<(Reply, Value), Failure> {
        let mut post = self
            .http
            .post(&self.model.url)
            .config()
            .timeout_global(Some(timeout))
            .build()
            .content_type("application/json");
        if let Some(authorization) = &self.model.authorization {
            post = post.header("authorization", authorization);
        }
        let no_answer = |error| Failure::of_transport(&error, self.model.url.host().unwrap_or_default());
        let mut response = post.send(request).map_err(no_answer)?;
        let text = response.body_mut().read_to_string().map_err(no_answer)?;
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let is_whole = response.status().is_success() && body["choices"][0]["error"].is_null();
        match openai::reply(&body, tools, turn).filter(|_| is_whole) {
            Some(reply) => Ok((reply, body)),
            None => Err(Failure::of_response(
                response.status().as_u16(),
                response.headers(),
                &self.without_key(text),
            )),
        }
    }

    /// Some servers quote the key that they refuse. A very short one is a placeholder, and also an ordinary word.
    fn without_key(&self, text: String) -> String {
        let key = self
            .model
            .authorization
            .as_ref()
            .and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
        match key {
            Some(key) if key.len() >= 8 => text.replace(key, "[the key]"),
            _ => text,
        }
    }
}

/// Doubles with each attempt, less a random part so that clients do not return together.
fn back_off(attempts: u32) -> Duration {
    (FIRST_WAIT * 2u32.pow(attempts - 1)).mul_f64(1.0 - fastrand::f64() / 4.0)
}
