//! Starts a worker's process. Unlike a command, which may read all that is not hidden, it gets only what is listed.

use std::ffi::OsString;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::Resource;

use super::session::Session;
use super::{Language, Spec, javascript, python};
use crate::environment::Environment;
#[cfg(target_os = "linux")]
use crate::linux::{bubblewrap::Bubblewrap, landlock};
use crate::process::Launch;
use crate::sandbox::PrivateTemp;
use crate::{Choice, Error, profile, seatbelt};

const MAX_FILE_BYTES: u64 = 4 << 30;
const STACK_BYTES: u64 = 8 << 20;

/// A worker that leaves its channel full for this long is not listening.
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

/// All that a worker inherits. Numerical libraries would otherwise spend its memory on a thread for each core.
pub(super) const VARIABLES: [(&str, &str); 3] =
    [("LANG", "C.UTF-8"), ("OPENBLAS_NUM_THREADS", "1"), ("OMP_NUM_THREADS", "1")];

/// An interpreter's command line, and the files that it needs to run.
pub(super) struct Interpreter {
    pub argv: Vec<OsString>,
    pub files: Vec<PathBuf>,
}

/// A worker, as a back end needs it.
pub(crate) struct Cell {
    pub argv: Vec<OsString>,
    pub environment: Environment,
    pub readable: Vec<PathBuf>,
    pub scratch: PathBuf,
}

pub(super) fn start(spec: &Spec) -> Result<Session, Error> {
    let scratch = PrivateTemp::new()?;
    let (mut launch, removal) = match &spec.container {
        Some(container) => container.launch(spec).map(|(launch, removal)| (launch, Some(removal)))?,
        None => (native(spec, &scratch.0)?, None),
    };
    let start = || {
        let (channel, theirs) = UnixStream::pair()?;
        channel.set_write_timeout(Some(WRITE_TIMEOUT))?;
        launch.channel = Some(theirs.into());
        Ok::<_, std::io::Error>((launch.start()?, channel))
    };
    let (process, channel) = start().map_err(Error::during("start the worker"))?;
    Ok(Session { removal, process, channel, unread: Vec::new(), _scratch: scratch })
}

fn native(spec: &Spec, scratch: &Path) -> Result<Launch, Error> {
    let Interpreter { argv, files } = match spec.language {
        Language::Python => python::interpreter(spec)?,
        Language::JavaScript => javascript::interpreter(spec)?,
    };
    let mut environment: Environment = VARIABLES.map(|(name, value)| (name.into(), value.into())).into();
    environment.extend(["HOME", "TMPDIR"].map(|name| (name.into(), scratch.into())));
    let system = profile::lines(profile::WORKER_FILES).map(PathBuf::from);
    let readable = system.chain(files).chain(spec.readable.iter().cloned()).filter(|path| path.exists());
    let cell = Cell { argv, environment, readable: readable.collect(), scratch: scratch.to_owned() };
    let mut launch = confined(&cell, spec)?;
    let reserve = if spec.language == Language::JavaScript { javascript::OWN_BYTES } else { 0 };
    launch.limits = vec![
        (Resource::Data, spec.memory_bytes.saturating_add(reserve)),
        (Resource::Stack, STACK_BYTES),
        (Resource::Fsize, MAX_FILE_BYTES),
    ];
    Ok(launch)
}

/// With a list of what is allowed, Landlock holds all that bubblewrap would, and adds no time.
fn confined(cell: &Cell, spec: &Spec) -> Result<Launch, Error> {
    match spec.backend {
        Choice::None => Ok(cell.unconfined()),
        Choice::Auto | Choice::Seatbelt if cfg!(target_os = "macos") => Ok(seatbelt::launch_worker(cell)),
        #[cfg(target_os = "linux")]
        Choice::Auto if landlock::detect().is_ok() => landlock::launch_worker(cell),
        #[cfg(target_os = "linux")]
        Choice::Landlock => {
            landlock::detect().map_err(Error::Unavailable).and_then(|()| landlock::launch_worker(cell))
        }
        #[cfg(target_os = "linux")]
        Choice::Auto | Choice::Bubblewrap => {
            Bubblewrap::detect(&spec.praxis_home).map_err(Error::Unavailable)?.launch_worker(cell)
        }
        _ => Err(Error::Unavailable(crate::sandbox::NOT_ON_THIS_SYSTEM.to_owned())),
    }
}

impl Cell {
    pub fn unconfined(&self) -> Launch {
        let mut launch = Launch::new(&self.argv[0], &self.scratch, &self.environment);
        launch.program.args(&self.argv[1..]);
        launch
    }
}
