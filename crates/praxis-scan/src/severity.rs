use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How much a finding matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Severity {
    Info,
    Low,
    Medium,
    High,
    Critical,
}

impl Severity {
    /// All of them, the worst first.
    pub const ALL: [Self; 5] = [Self::Critical, Self::High, Self::Medium, Self::Low, Self::Info];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        ["INFO", "LOW", "MEDIUM", "HIGH", "CRITICAL"][self as usize]
    }

    /// What one finding takes from the quality score.
    pub(crate) fn penalty(self) -> f64 {
        [0.1, 0.5, 2.0, 5.0, 10.0][self as usize]
    }

    /// The rating of a CVSS score.
    pub(crate) fn of_score(score: f64) -> Self {
        let floors = [9.0, 7.0, 4.0, 0.1];
        Self::ALL[floors.iter().position(|floor| score >= *floor).unwrap_or(floors.len())]
    }

    /// A CVSS score that has this rating.
    pub(crate) fn typical_score(self) -> f64 {
        [0.0, 2.0, 5.5, 8.0, 9.5][self as usize]
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Severity {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = if name.eq_ignore_ascii_case("moderate") { "medium" } else { name };
        let found = Self::ALL.into_iter().find(|severity| severity.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("`{name}` is not one of CRITICAL, HIGH, MEDIUM, LOW and INFO"))
    }
}
