//! The `ask:` section of `config.yaml`.

use std::num::NonZeroU8;
use std::time::Duration;

use praxis_llm::Limits;
use serde::Deserialize;

use crate::Seconds;

/// The limits on one question, with all the calls under it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Replies from the model, for each question at any depth.
    pub max_steps: u32,
    /// How many levels of `rlm_query` get a REPL.
    pub max_depth: u32,
    /// Tokens sent and received.
    pub max_tokens: u64,
    /// Dollars, on models that have a price.
    pub max_cost_usd: f64,
    /// Time in all.
    pub max_seconds: Seconds,
    /// Sub-calls under way at once.
    pub concurrency: NonZeroU8,
    /// The model for sub-calls, in place of the root model.
    pub sub_model: Option<String>,
    /// Tokens of recalled code in the first request. With 0, none is recalled or remembered.
    pub memory_tokens: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_steps: 20,
            max_depth: 2,
            max_tokens: 2_000_000,
            max_cost_usd: 5.0,
            max_seconds: Seconds(Duration::from_mins(30)),
            concurrency: const { NonZeroU8::new(8).expect("it is not 0") },
            sub_model: None,
            memory_tokens: 800,
        }
    }
}

impl Settings {
    pub(super) fn limits(&self) -> Limits {
        let (max_cost_usd, max_time) = (Some(self.max_cost_usd), Some(self.max_seconds.0));
        Limits { section: "ask", max_tokens: self.max_tokens, max_cost_usd, max_time }
    }
}
