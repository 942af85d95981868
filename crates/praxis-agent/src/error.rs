//! What ends a run without a verdict.

use std::io;
use std::path::PathBuf;

/// A failure that the model cannot repair.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the task is empty; say what you want done")]
    NoTask,
    #[error("the question is empty; say what you want to know")]
    NoQuestion,
    #[error("the code is over {} MiB; pass data as a document instead", crate::repl::MAX_CODE_BYTES >> 20)]
    CodeTooLong,
    #[error(
        "`agent.max_cost_usd` is set but the model has no price; add `cost_per_1m_tokens` to it in models.yaml"
    )]
    NoPrice,
    #[error("cannot log the execution in {}: {source}", path.display())]
    Log { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Context(#[from] praxis_context::Error),
    #[error("cannot save the transcript in {}: {source}", path.display())]
    Transcript { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Model(#[from] praxis_llm::Error),
    #[error(transparent)]
    Sandbox(#[from] praxis_sandbox::Error),
    #[error(transparent)]
    Check(#[from] praxis_check::Error),
}
