use std::io;
use std::path::PathBuf;

/// Why a check could not be run or judged.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the check has no command")]
    NoCommand,
    #[error("cannot {action} {}: {source}", path.display())]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error(
        "{} is too large to snapshot: it has more than {limit} that git does not ignore. \
         Add generated and downloaded files to .gitignore",
        root.display()
    )]
    TooLarge { root: PathBuf, limit: &'static str },
    #[error("cannot use the snapshots in {}: {source}. Deleting the file loses only the open baselines", path.display())]
    Snapshots { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("{} was written by a newer Praxis; upgrade this one", .0.display())]
    NewerSnapshots(PathBuf),
    #[error("cannot read the baseline's commit: git said: {0}")]
    Git(String),
    #[error(
        "tests or runner settings have changed, and the earlier ones cannot be tried: the check passes in the \
         workspace but not in a copy of it ({0})"
    )]
    Replay(String),
    #[error(transparent)]
    Sandbox(#[from] praxis_sandbox::Error),
    #[error(transparent)]
    Memory(#[from] praxis_memory::Error),
}

impl Error {
    pub(crate) fn file(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { action, path: path.into(), source }
    }
}
