//! Finds vulnerabilities in Python code, credentials in any text, and advisories for dependencies.
//! Nothing that is scanned is ever run, and no model is involved.

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod deps;
mod diff;
mod error;
mod files;
mod finding;
mod github;
mod model;
mod python;
mod report;
mod rule;
mod scan;
mod secrets;
mod settings;
mod severity;

pub use deps::{Advisories, Unchecked};
pub use diff::ChangedLines;
pub use error::Error;
pub use finding::{Confidence, Edit, Finding, KnownFix, Package, Step};
pub use github::{Posted, PullRequest, Review};
pub use model::ModelFile;
pub use report::{Problem, Report};
pub use rule::{About, Rule};
pub use scan::Scanner;
pub use settings::Settings;
pub use severity::Severity;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, cases: 128, failure_persistence: None, ..Default::default() }
}
