//! The `agent:` section of `config.yaml`.

use serde::Deserialize;

use crate::Egress;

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
    /// See [`Egress::entropy_threshold`].
    pub entropy_threshold: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_steps: 60,
            max_tokens: 3_000_000,
            max_cost_usd: None,
            memory_tokens: 800,
            entropy_threshold: Egress::default().entropy_threshold,
        }
    }
}

impl Settings {
    /// The filter on all that a model is sent.
    pub fn egress(&self) -> Egress {
        Egress { entropy_threshold: self.entropy_threshold }
    }
}
