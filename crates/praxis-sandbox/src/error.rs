//! Why a command could not be run.

use std::io;
use std::path::PathBuf;

/// A failure of the sandbox, as opposed to a failure of the command inside it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This machine does not offer the confinement that was asked for.
    #[error(
        "no sandbox is available: {0}. Install bubblewrap or use Linux 5.13 or later with Landlock enabled; \
         to run commands unconfined, set `sandbox.backend: none` in your own config.yaml"
    )]
    Unavailable(String),
    /// Writing to the workspace would mean writing to all of the user's files, or to the store.
    #[error(
        "{} holds your home folder or is Praxis's own, so commands may not write to it; run from a project's folder",
        .0.display()
    )]
    WorkspaceTooWide(PathBuf),
    /// Landlock cannot take back part of a folder that it grants.
    #[error(
        "{} must be hidden from commands, which Landlock alone cannot do inside the workspace; \
         move it out of the workspace, or install bubblewrap",
        .0.display()
    )]
    CannotHide(PathBuf),
    /// The program does not exist.
    #[error("command not found: {0}")]
    NotFound(String),
    /// A Python worker was asked for.
    #[error("`python3` is not on PATH; install Python 3.9 or later")]
    NoPython,
    /// The back end failed before the command began.
    #[error("the sandbox could not start: {0}")]
    Launch(String),
    /// Praxis was told to stop while the command ran.
    #[error("interrupted")]
    Interrupted,
    /// A protected file was changed, and is still changed.
    #[error("{} was changed while the command ran and could not be put back ({cause}); inspect it", path.display())]
    Restore {
        /// The protected file.
        path: PathBuf,
        /// What stood in the way.
        cause: io::Error,
    },
    /// The operating system refused a step.
    #[error("could not {action}: {cause}")]
    Io {
        /// The step.
        action: String,
        /// The refusal.
        cause: io::Error,
    },
}

impl Error {
    /// For `map_err`: names the step that failed.
    pub(crate) fn during<E: Into<io::Error>>(action: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |cause| Self::Io { action: action.into(), cause: cause.into() }
    }
}
