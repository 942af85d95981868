//! The step inside bubblewrap that adds Landlock.
//!
//! Landlock forbids mounting, so it has to come after bubblewrap, from a program that bubblewrap starts: this
//! one. It closes what a read-only mount leaves open, which is named pipes and Unix sockets.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, process};

use super::landlock;
use crate::Error;
use crate::policy::Access;

const FLAG: &str = "--enter-sandbox";

/// Whether this program's `main` is known to answer [`FLAG`].
static AVAILABLE: AtomicBool = AtomicBool::new(false);

pub(crate) fn enter_if_asked() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == FLAG) {
        let Err(error) = enter(arguments);
        // Worded as bubblewrap's own failures are, so that the parent takes it for one.
        _ = writeln!(io::stderr(), "bwrap: {error}");
        process::exit(1);
    }
    AVAILABLE.store(true, Ordering::Relaxed);
}

/// The words to put before a command, and the descriptor of this program that they refer to. Going by
/// descriptor works even if its file is hidden, or has been replaced by a build in the workspace.
pub(super) fn prefix<'a>(writable: impl Iterator<Item = &'a Path>) -> Option<(Vec<OsString>, OwnedFd)> {
    if !AVAILABLE.load(Ordering::Relaxed) || landlock::abi() < 2 {
        return None;
    }
    let program = OwnedFd::from(fs::File::open("/proc/self/exe").ok()?);
    let mut words = vec![format!("/proc/self/fd/{}", program.as_raw_fd()).into(), FLAG.into()];
    words.extend(writable.map(OsString::from));
    words.push("--".into());
    Some((words, program))
}

fn enter(mut arguments: impl Iterator<Item = OsString>) -> Result<Infallible, Error> {
    let writable =
        arguments.by_ref().take_while(|word| word != "--").map(|path| (path.into(), Access::Write));
    let ruleset = landlock::ruleset(writable.chain([("/".into(), Access::Read)]).collect())?;
    landlock::enforce(&ruleset).map_err(Error::during("apply Landlock"))?;
    crate::supervisor::close_all_on_exec();
    let program = arguments.next().unwrap_or_default();
    let cause = process::Command::new(&program).args(arguments).exec();
    Err(Error::Io { action: format!("run {}", program.display()), cause })
}
