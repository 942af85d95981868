//! What ends a run without a verdict.

use std::io;
use std::path::PathBuf;

/// A failure that the model cannot repair.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the task is empty; say what you want done")]
    NoTask,
    #[error("cannot save the transcript in {}: {source}", path.display())]
    Transcript { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Model(#[from] praxis_llm::Error),
    #[error(transparent)]
    Sandbox(#[from] praxis_sandbox::Error),
    #[error(transparent)]
    Check(#[from] praxis_check::Error),
}
