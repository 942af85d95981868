//! An interpreter in a confined process, which keeps its state between runs and can call its host.

pub(crate) mod confine;
mod container;
mod frame;
pub(crate) mod javascript;
mod python;
mod session;

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use container::Container;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::frame::Tag;
use self::session::Session;
use crate::{Choice, Error, Exit};

/// Time enough to start a container.
const START: Limits = Limits { time: Duration::from_mins(1), output_bytes: 4096 };

/// An interpreter with no network, no child processes, and no files but [`Spec::readable`] and a scratch folder.
/// It is started when first needed, and again after it has died. Dropping it ends its process.
pub struct Worker {
    spec: Spec,
    session: Option<Session>,
}

/// What a worker is, and what it may touch.
#[derive(Clone, Debug)]
pub struct Spec {
    /// The interpreter.
    pub language: Language,
    /// Scripts that see `host(name, …arguments)` and define `exports`. Each run starts with those as globals.
    pub preludes: Vec<&'static str>,
    /// The files that it may read.
    pub readable: Vec<PathBuf>,
    /// The most memory that it may take.
    pub memory_bytes: u64,
    /// The confinement, unless there is a container.
    pub backend: Choice,
    /// The container to run in.
    pub container: Option<Container>,
    /// `$PRAXIS_HOME`, where what is found out about the machine is cached.
    pub praxis_home: PathBuf,
}

/// A language that workers run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// The `python3` on `PATH`.
    #[default]
    #[serde(alias = "py")]
    Python,
    /// The engine in this program.
    #[serde(alias = "js")]
    JavaScript,
}

/// The limits on one run.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// When the code is interrupted. If it does not stop, the worker is killed.
    pub time: Duration,
    /// How much of each stream to keep: half from the start and half from the end.
    pub output_bytes: usize,
}

/// Answers a worker's calls. The name and the arguments are untrusted.
pub type Host<'a> = &'a mut dyn FnMut(&str, Vec<Value>) -> Answer;

/// A host's answer to a call.
#[derive(Debug)]
pub enum Answer {
    /// The result, or the message of an exception. The wait takes up to a quarter of the run's time.
    Worked(Result<Value, String>),
    /// The same after a wait that has a limit of its own, and so takes none of the run's time.
    Waited(Result<Value, String>),
    /// The run is to end here, without an error.
    Stop,
}

/// What came of running some code.
#[derive(Debug)]
pub struct Run {
    /// How it ended.
    pub end: End,
    /// What it printed, then the value of its last expression.
    pub stdout: String,
    /// What it wrote to standard error, or straight to a descriptor.
    pub stderr: String,
    /// How many bytes are missing from the middles of the two.
    pub cut_bytes: u64,
    /// How long it took.
    pub duration: Duration,
    /// Whether the worker died, so that the next run starts with nothing defined.
    pub state_lost: bool,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// The code ran to its end, or to an [`Answer::Stop`].
    Finished,
    /// It raised an exception, which this text describes.
    Raised(String),
    /// Its time ran out.
    TimedOut,
    /// It asked for more memory than it may have.
    OutOfMemory,
    /// It printed without end.
    Flooded,
    /// The worker's process ended.
    Died(Exit),
    /// The worker sent something that is not its protocol.
    Garbled,
}

impl Worker {
    /// Starts nothing yet.
    pub fn new(spec: Spec) -> Self {
        Self { spec, session: None }
    }

    /// Makes sure that the worker is up, with its preludes run.
    pub fn start(&mut self, host: Host) -> Result<(), Error> {
        if self.session.is_none() {
            self.session = Some(confine::start(&self.spec)?);
            self.define_preludes(host)?;
        }
        Ok(())
    }

    /// Runs code in the state that earlier runs left.
    pub fn run(&mut self, code: &str, limits: Limits, host: Host) -> Result<Run, Error> {
        self.start(host)?;
        self.exchange(Tag::Run, code, limits, host)
    }

    fn define_preludes(&mut self, host: Host) -> Result<(), Error> {
        // Even with no prelude, one exchange shows that the worker is up.
        let preludes = if self.spec.preludes.is_empty() { vec![""] } else { self.spec.preludes.clone() };
        for prelude in preludes {
            let run = self.exchange(Tag::Prelude, prelude, START, host)?;
            if run.end != End::Finished {
                self.session = None;
                return Err(Error::Launch(format!("{}\n{}", run.end, run.stderr).trim().to_owned()));
            }
        }
        Ok(())
    }

    fn exchange(&mut self, tag: Tag, code: &str, limits: Limits, host: Host) -> Result<Run, Error> {
        let started = Instant::now();
        let mut session = self.session.take().ok_or_else(|| Error::Launch("the worker is not up".into()))?;
        let run = session.exchange(tag, code, limits, host).map_err(Error::during("talk to the worker"))?;
        self.session = (!run.state_lost).then_some(session);
        Ok(Run { duration: started.elapsed(), ..run })
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished => f.write_str("finished"),
            Self::Raised(exception) => f.write_str(exception.trim_end()),
            Self::TimedOut => f.write_str("timed out"),
            Self::OutOfMemory => f.write_str("out of memory"),
            Self::Flooded => write!(f, "stopped after {} MiB of output", session::FLOOD_BYTES >> 20),
            Self::Died(exit) => write!(f, "the worker died ({exit})"),
            Self::Garbled => f.write_str("the worker was stopped for writing to its host's channel"),
        }
    }
}
