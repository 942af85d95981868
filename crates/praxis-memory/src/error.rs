//! What can go wrong, in words that name the cause and the next step.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

/// The result of a memory operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a memory operation failed. A failed write has changed nothing.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument or a setting cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// No memory, context or snapshot that this project can see has the id.
    #[error("this project has no {what} `{id}`")]
    NotFound {
        /// What was looked for.
        what: &'static str,
        /// The id as it was given.
        id: String,
    },
    /// A snapshot has outlived its time.
    #[error("snapshot `{0}` has expired")]
    Expired(String),
    /// The embedding model could not be fetched, loaded or run.
    #[error("the embedding model is not available: {0}")]
    Model(String),
    /// A later release of Praxis wrote the store.
    #[error(
        "{path} was written by a newer Praxis (store version {found}; this one reads up to {known}) and was left as it is; upgrade Praxis"
    )]
    NewerStore {
        /// The database file.
        path: PathBuf,
        /// The store's version.
        found: u32,
        /// The latest version that this build knows.
        known: u32,
    },
    /// A memory was deleted, but its bytes are still in the database's log.
    #[error(
        "the memory is deleted, but its text stays in the store's log until a process that is reading the store has finished"
    )]
    NotScrubbed,
    /// The database refused.
    #[error("cannot use the store at {path}: {cause}{}", advice(cause))]
    Store {
        /// The database file.
        path: PathBuf,
        /// What SQLite said.
        cause: rusqlite::Error,
    },
    /// A file or a stream could not be read or written.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was being done, and to which file.
        action: String,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn io(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let action = format!("{verb} {}", path.display());
        |cause| Self::Io { action, cause }
    }

    /// Names the database in an error that came from one of its statements.
    pub(crate) fn in_store(self, path: &Path) -> Self {
        match self {
            Self::Store { cause, .. } => Self::Store { path: path.to_owned(), cause },
            other => other,
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Store { path: PathBuf::new(), cause }
    }
}

/// Fails with [`Error::Invalid`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

fn advice(cause: &rusqlite::Error) -> &'static str {
    match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "; check that the disk has free space, then try again (earlier memories are safe)"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "; make its folder writable, or point PRAXIS_HOME at one that is"
        }
        Some(ErrorCode::DatabaseBusy) => "; another process has held it for too long, so try again",
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "; it was left as it is: restore it from a backup, or move it away to start afresh"
        }
        _ => "",
    }
}
