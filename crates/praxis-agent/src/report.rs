//! How a run ended.

use std::path::PathBuf;

use praxis_check::{Lesson, Outcome};
use praxis_llm::Usage;
use serde::Serialize;

/// The result of a run.
#[derive(Debug, Serialize)]
pub struct Report {
    /// Why it stopped.
    pub status: Status,
    /// The model's last words. They are a claim; `status` is the finding.
    pub answer: String,
    /// The model's reason for giving up, or the limit that was reached.
    pub reason: Option<String>,
    /// The last run of the task's check.
    pub check: Option<Checked>,
    /// The files that differ from the start, by their path from the project's root.
    pub changed: Vec<String>,
    /// The lessons that the run taught.
    pub learned: Vec<Lesson>,
    /// The model's name in `models.yaml`.
    pub model: String,
    /// What was spent.
    pub usage: Usage,
    /// Where the messages are saved.
    pub transcript: PathBuf,
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The check was run, and held.
    Verified,
    /// No check was named and no file changed.
    Answered,
    /// Files changed, but the project has no check to run.
    Unchecked,
    /// The model kept saying that it was done while the check failed.
    Failed,
    /// The same, while the check was rigged.
    Tampered,
    /// The model gave up, or says that a test is wrong.
    GaveUp,
    /// A limit was reached.
    Limit,
}

impl Status {
    /// Whether nothing speaks against the task being done.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Verified | Self::Answered | Self::Unchecked)
    }
}

/// A check and what came of it.
#[derive(Debug, Serialize)]
pub struct Checked {
    /// The command, as it would be typed.
    pub command: String,
    /// Its result.
    #[serde(flatten)]
    pub outcome: Outcome,
}
