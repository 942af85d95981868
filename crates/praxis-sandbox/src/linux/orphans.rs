//! Kills what a command left behind. This runs in the supervisor, so nothing here may allocate.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags, RawDir, open, openat};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};

/// As a subreaper, this process inherits each orphan, whatever its session. So killing its children until
/// there are none ends the whole tree.
pub(crate) fn kill_all() {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) if kill_children() => _ = wait(WaitOptions::empty()),
            _ => return,
        }
    }
}

/// Whether there was any to kill. A child's id cannot be reused until we reap it, so no other process is hit.
fn kill_children() -> bool {
    let Ok(processes) = open(c"/proc", OFlags::DIRECTORY, Mode::empty()) else { return false };
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&processes, &mut buffer);
    let mut killed = false;
    while let Some(Ok(entry)) = entries.next() {
        if let Some(process) = parse_id(entry.file_name().to_bytes())
            && parent(&processes, entry.file_name()) == Some(getpid())
        {
            killed |= kill_process(process, Signal::KILL).is_ok();
        }
    }
    killed
}

fn parent(processes: &OwnedFd, id: &CStr) -> Option<Pid> {
    let folder = openat(processes, id, OFlags::DIRECTORY, Mode::empty()).ok()?;
    let mut stat = [0; 256];
    let length =
        rustix::io::read(openat(folder, c"stat", OFlags::RDONLY, Mode::empty()).ok()?, &mut stat).ok()?;
    // `id (name) state parent …`, where the name may hold anything.
    let after_name = stat[..length].rsplit(|byte| *byte == b')').next()?;
    parse_id(after_name.split(|byte| *byte == b' ').nth(2)?)
}

fn parse_id(digits: &[u8]) -> Option<Pid> {
    Pid::from_raw(str::from_utf8(digits).ok()?.parse::<u32>().ok()?.try_into().ok()?)
}
