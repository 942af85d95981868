use std::num::NonZeroU32;

use serde::Deserialize;

/// The `check:` section of `config.yaml`.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The project's check, for when none is given.
    pub command: Option<String>,
    /// Seconds after which a run is killed.
    pub timeout: NonZeroU32,
    /// Seconds to spend on verifying what one run teaches.
    pub budget: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { command: None, timeout: const { NonZeroU32::new(600).unwrap() }, budget: 30 }
    }
}
