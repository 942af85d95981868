use std::path::PathBuf;

use serde::Deserialize;

use crate::Rule;

/// The `scan:` section of `config.yaml`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Paths to leave out, written as in `.gitignore`.
    pub exclude: Vec<String>,
    /// Rules to leave out.
    pub ignore: Vec<Rule>,
    /// A zip or folder of OSV records, to use in place of the OSV service.
    pub advisories: Option<PathBuf>,
    /// The address of the OSV service, or of a mirror.
    pub osv_url: Option<String>,
}
