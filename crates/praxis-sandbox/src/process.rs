//! Starts a supervised process, and reads it until it ends or its time is up.

use std::ffi::OsStr;
use std::io::{self, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::environment::Environment;
use crate::{Error, Exit, interrupt, supervisor};

/// How often a silent command's deadline is looked at.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

const MAX_FILE_BYTES: u64 = 64 << 30;

/// A step taken between `fork` and `exec`. It must not allocate or take a lock.
pub(crate) type Confine = Box<dyn Fn() -> io::Result<()> + Send + Sync>;

/// A back end's way to start a command.
pub(crate) struct Launch {
    pub program: process::Command,
    /// Descriptors that the program inherits.
    pub passed: Vec<OwnedFd>,
    pub confine: Option<Confine>,
    /// Its standard input and output, in place of nothing and the pipe.
    pub channel: Option<OwnedFd>,
    /// Limits besides those on every command.
    pub limits: Vec<(Resource, u64)>,
}

impl Launch {
    pub fn new(program: impl AsRef<OsStr>, cwd: &Path, environment: &Environment) -> Self {
        let mut program = process::Command::new(program);
        program.current_dir(cwd).env_clear().envs(environment).stdin(Stdio::null());
        Self { program, passed: Vec::new(), confine: None, channel: None, limits: Vec::new() }
    }

    #[expect(unsafe_code, reason = "confinement is applied between fork and exec")]
    pub fn start(self) -> io::Result<Process> {
        let Self { mut program, passed, confine, channel, limits: own_limits } = self;
        let (output, writer) = io::pipe()?;
        let (lifeline, supervisors_end) = UnixStream::pair()?;
        let limits = limits(own_limits);
        program.stdout(writer.try_clone()?).stderr(writer);
        if let Some(channel) = channel {
            program.stdin(channel.try_clone()?).stdout(channel);
        }
        // SAFETY: the hook makes system calls on data prepared here; it neither allocates nor locks.
        unsafe {
            program.pre_exec(move || {
                supervisor::split(supervisors_end.as_raw_fd())?;
                for descriptor in &passed {
                    fcntl_setfd(descriptor, FdFlags::empty())?;
                }
                for (resource, limit) in &limits {
                    setrlimit(*resource, *limit)?;
                }
                confine.as_ref().map_or(Ok(()), |confine| confine())
            });
        }
        Ok(Process { supervisor: program.spawn()?, output, lifeline })
    }
}

/// There is no limit on address space: runtimes such as V8 and Go reserve far more than they use.
fn limits(own: Vec<(Resource, u64)>) -> Vec<(Resource, Rlimit)> {
    let wanted = [
        (Resource::Core, Some(0)),
        (Resource::Fsize, Some(MAX_FILE_BYTES)),
        #[cfg(target_os = "linux")]
        (Resource::Nproc, crate::linux::task_limit()),
    ];
    let lowered = |(resource, limit): (Resource, Option<u64>)| {
        let limit = Some(limit?.min(getrlimit(resource).current.unwrap_or(u64::MAX)));
        Some((resource, Rlimit { current: limit, maximum: limit }))
    };
    let own = own.into_iter().map(|(resource, limit)| (resource, Some(limit)));
    wanted.into_iter().chain(own).filter_map(lowered).collect()
}

/// A running command. Dropping it kills all that is left of it.
pub(crate) struct Process {
    supervisor: Child,
    pub output: PipeReader,
    lifeline: UnixStream,
}

impl Process {
    pub fn finish(mut self, timeout: Duration, on_output: &mut dyn FnMut(&[u8])) -> Result<Exit, Error> {
        let exit = self.follow(timeout, on_output).map_err(Error::during("follow the command"))?;
        if interrupt::is_pending() { Err(Error::Interrupted) } else { Ok(exit) }
    }

    /// What is in the pipe and no more, in case something that escaped the supervisor holds it open.
    pub fn waiting_output(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&self.output).take(rustix::io::ioctl_fionread(&self.output)?).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn follow(&mut self, timeout: Duration, on_output: &mut dyn FnMut(&[u8])) -> io::Result<Exit> {
        let started = Instant::now();
        let mut buffer = vec![0; 64 << 10];
        let (mut open, mut stopped) = (true, false);
        loop {
            let mut watched =
                [PollFd::new(&self.lifeline, PollFlags::IN), PollFd::new(&self.output, PollFlags::IN)];
            match poll(&mut watched[..=usize::from(open)], Some(&TICK)) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            let [ended, readable] = watched.map(|descriptor| !descriptor.revents().is_empty());
            if ended {
                break;
            }
            if readable {
                let count = self.output.read(&mut buffer)?;
                open = count > 0;
                on_output(&buffer[..count]);
            }
            if !stopped && (started.elapsed() >= timeout || interrupt::is_pending()) {
                stopped = true;
                // This fails only if the supervisor has just ended.
                _ = self.lifeline.shutdown(Shutdown::Write);
            }
        }
        on_output(&self.waiting_output()?);

        let mut status = [0; size_of::<i32>()];
        self.lifeline.read_exact(&mut status).map_err(|_| io::Error::other("its supervisor was killed"))?;
        let status = ExitStatus::from_raw(i32::from_ne_bytes(status));
        Ok(match status.signal() {
            Some(_) if stopped => Exit::TimedOut,
            Some(signal) => Exit::Signal(signal),
            None => Exit::Code(status.code().unwrap_or(1)),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only when the supervisor is already gone.
        _ = self.lifeline.shutdown(Shutdown::Write);
        _ = self.supervisor.wait();
    }
}
