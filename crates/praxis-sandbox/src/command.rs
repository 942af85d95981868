//! What to run, and how it went.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::Denial;

/// A program to run. Its stdin is empty, and its stdout and stderr share one pipe.
#[derive(Clone, Debug)]
pub struct Command {
    /// The program and its arguments. No shell reads them.
    pub argv: Vec<String>,
    /// The folder to run in.
    pub cwd: PathBuf,
    /// Variables to set on top of the inherited ones.
    pub env: Vec<(String, String)>,
    /// When to kill the command and all that it started.
    pub timeout: Duration,
    /// How many bytes of output to keep: half from the start and half from the end.
    pub max_output: usize,
}

impl Command {
    /// A command with ten minutes to run and 4 MiB of output.
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            cwd: cwd.into(),
            env: Vec::new(),
            timeout: Duration::from_mins(10),
            max_output: 4 << 20,
        }
    }
}

/// A finished run.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// How the command ended.
    pub exit: Exit,
    /// Its output, with a line that says how much was cut, if any was.
    pub output: String,
    /// How many bytes are missing from the middle of `output`.
    pub cut_bytes: u64,
    /// How long it ran.
    pub duration: Duration,
    /// What the sandbox probably refused, if the command failed.
    pub denials: Vec<Denial>,
    /// The lines of `output`, trimmed, that told of those.
    pub denial_lines: Vec<String>,
    /// Protected files that changed and were put back, relative to the workspace.
    pub restored: Vec<PathBuf>,
    /// The folder that keeps the changed versions of `restored`, in case the change was the user's own.
    pub displaced: Option<PathBuf>,
}

impl Outcome {
    /// A sentence for each thing that the sandbox refused or undid, with the setting that would allow it.
    pub fn refusals(&self) -> impl Iterator<Item = String> {
        let undone = (!self.restored.is_empty()).then(|| {
            let files: Vec<_> = self.restored.iter().map(|path| path.display().to_string()).collect();
            let kept = self.displaced.as_ref().map(|folder| {
                format!(
                    "; the new or changed file was moved to {}, so copy it back if it was yours",
                    folder.display()
                )
            });
            format!(
                "the sandbox restored {}, which takes effect outside it{}; \
                 to allow the change, add it to `sandbox.writable` in config.yaml",
                files.join(", "),
                kept.unwrap_or_default()
            )
        });
        self.denials.iter().map(ToString::to_string).chain(undone)
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited by itself.
    Code(i32),
    /// A signal killed it. Bubblewrap, like a shell, does not tell this from an exit code of 128 plus the signal.
    Signal(i32),
    /// It was killed at its deadline.
    TimedOut,
}

impl Exit {
    /// Whether the exit code was 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}
