//! Runs a check, judges whether its pass is real, and learns from the change that made it pass.
//!
//! The first failure of a [`Check`] opens a baseline: a snapshot of the workspace, and what failed.
//! A later pass has to hold with the baseline's tests, and those tests must still be able to fail.
//! The change in between is then replayed in a copy, hunk by hunk, to find the part that matters.

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod baseline;
mod canary;
mod change;
mod checker;
mod command;
mod definition;
mod detect;
mod error;
mod fingerprint;
mod inquiry;
mod judge;
mod lesson;
mod outcome;
mod protect;
mod replay;
mod report;
mod round;
mod run;
mod settings;
mod task;
mod workspace;

pub use checker::{Checker, Options};
pub use command::Check;
pub use error::Error;
pub use lesson::{Lesson, Reexamined};
pub use outcome::{FailedTest, Outcome, Tampering, Verdict};
pub use report::{Cause, Counts, Failure, Frame, Report, Runner, Scope};
pub use settings::Settings;
pub use task::{Standard, Task};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, cases: 128, failure_persistence: None, ..Default::default() }
}
