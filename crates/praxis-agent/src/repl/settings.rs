//! The `repl:` section of `config.yaml`.

use std::num::NonZeroU32;
use std::time::Duration;

use praxis_context::Limits;
use praxis_sandbox::worker::Container;
use serde::Deserialize;

use crate::Seconds;

/// The limits on code, and on searches.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The time for one run.
    pub execution_timeout_seconds: Seconds,
    /// A worker's memory, in MiB.
    pub memory_mb: NonZeroU32,
    /// How much of each stream is kept. A character outside ASCII counts as its bytes.
    pub max_output_chars: usize,
    /// The matches that a search lists unless asked for another number.
    pub max_search_matches: usize,
    /// The characters on each side of a match.
    pub search_context_chars: usize,
    /// Whether each run is added to `executions.jsonl`.
    pub log_executions: bool,
    /// The built-in names that `safe_exec` leaves.
    pub allowed_builtins: Vec<String>,
    /// Where workers run.
    pub isolation: Isolation,
    /// The container, if they run in one.
    pub container: Container,
}

/// Where workers run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    /// In a confined process.
    Local,
    /// In a container.
    #[serde(alias = "docker", alias = "podman")]
    Container,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            execution_timeout_seconds: Seconds(Duration::from_secs(30)),
            memory_mb: const { NonZeroU32::new(512).expect("it is not 0") },
            max_output_chars: 10_000,
            max_search_matches: 100,
            search_context_chars: 200,
            log_executions: true,
            allowed_builtins: include_str!("../../preludes/builtins.txt")
                .split_whitespace()
                .map(Into::into)
                .collect(),
            isolation: Isolation::Local,
            container: Container::default(),
        }
    }
}

impl Settings {
    /// What a caller asks of a search, with these settings for what it leaves open.
    pub fn search_limits(&self, matches: Option<usize>, context_chars: Option<usize>) -> Limits {
        Limits {
            matches: matches.unwrap_or(self.max_search_matches),
            context_chars: context_chars.unwrap_or(self.search_context_chars),
        }
    }
}
