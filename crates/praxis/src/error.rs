use std::io;
use std::path::PathBuf;

/// Why a command could not do its job.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("cannot find your home folder: set PRAXIS_HOME to where Praxis should keep its files")]
    NoHome,
    #[error("cannot {action} {}: {source}", path.display())]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{}: {problem}", path.display())]
    Settings { path: PathBuf, problem: String },
    #[error("{} is outside the project, {}", folder.display(), root.display())]
    OutsideProject { folder: PathBuf, root: PathBuf },
    #[error("no command was given, `check.command` is not set, and no test runner was found in the project")]
    NoCheck,
    #[error("cannot use {name}: {problem}")]
    Variable { name: &'static str, problem: String },
    #[error("{0}")]
    Repl(String),
    #[error(transparent)]
    Context(#[from] praxis_context::Error),
    #[error(transparent)]
    Agent(#[from] praxis_agent::Error),
    #[error(transparent)]
    Model(#[from] praxis_llm::Error),
    #[error(transparent)]
    Check(#[from] praxis_check::Error),
    #[error("{0}")]
    Dismissal(String),
    #[error("cannot log to MLflow: {0}")]
    Mlflow(String),
    #[error("posting to a pull request needs GITHUB_TOKEN; `--dry-run` shows the review without posting it")]
    NoToken,
    #[error(transparent)]
    Scan(#[from] praxis_scan::Error),
    #[error(transparent)]
    Memory(#[from] praxis_memory::Error),
    #[error(transparent)]
    Sandbox(#[from] praxis_sandbox::Error),
}

impl Error {
    pub(crate) fn file(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { action, path: path.into(), source }
    }
}
