//! The `sandbox:` section of `config.yaml`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// How the user has widened the sandbox. Paths may start with `~`, or be relative to the workspace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Which confinement to use.
    pub backend: Choice,
    /// Whether commands may use the machine's network.
    pub network: bool,
    /// More paths that commands may change.
    pub writable: Vec<PathBuf>,
    /// Paths that commands may read although they are hidden by default.
    pub readable: Vec<PathBuf>,
    /// Names of more environment variables to pass on. A final `*` matches any ending.
    pub env: Vec<String>,
}

/// The back end that the user asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    /// The strongest that works here.
    #[default]
    Auto,
    /// See [`Backend::Bubblewrap`](crate::Backend::Bubblewrap).
    Bubblewrap,
    /// See [`Backend::Landlock`](crate::Backend::Landlock).
    Landlock,
    /// See [`Backend::Seatbelt`](crate::Backend::Seatbelt).
    Seatbelt,
    /// The user's opt-out.
    None,
}
