//! The `agent:` section of `config.yaml`.

use serde::Deserialize;

/// The limits on one run.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Replies from the model.
    pub max_steps: u32,
    /// Tokens sent and received, over all requests.
    pub max_tokens: u64,
    /// Dollars. The model must have a price.
    pub max_cost_usd: Option<f64>,
    /// Tokens of recalled memory in the first request.
    pub memory_tokens: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_steps: 60, max_tokens: 3_000_000, max_cost_usd: None, memory_tokens: 800 }
    }
}
