//! Landlock: on its own where bubblewrap cannot start, and as a second layer inside it.
#![expect(unsafe_code, reason = "the landlock crate neither tells the ABI nor enforces without allocating")]

use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope,
};
use rustix::fs::{Mode, OFlags};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};

use super::{seccomp, veil};
use crate::Error;
use crate::paths::resolve;
use crate::policy::{Access, Rules};
use crate::process::Launch;
use crate::sandbox::Plan;
use crate::worker::confine::Cell;

/// The newest version whose rights we have vetted. An older kernel enforces those that it knows.
const VETTED: ABI = ABI::V9;

/// The rest of `/dev`, with its disks and other people's terminals, is hidden. Semaphores live in `/dev/shm`.
const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/shm"];

pub(crate) fn detect() -> Result<(), String> {
    if abi() > 0 { Ok(()) } else { Err("this kernel does not offer Landlock".to_owned()) }
}

pub(crate) fn launch(plan: &Plan) -> Result<Launch, Error> {
    let filters = seccomp::for_landlock(abi(), plan.network)?;
    Ok(bound(plan.unconfined(), ruleset(grants(&plan.rules)?)?, filters))
}

pub(crate) fn launch_worker(cell: &Cell) -> Result<Launch, Error> {
    let readable = cell.readable.iter().map(|path| (resolve(path), Access::Read));
    let writable = [cell.scratch.clone(), "/dev/null".into()].map(|path| (path, Access::Write));
    let filters = [seccomp::for_landlock(abi(), true)?, seccomp::for_worker(abi())?].concat();
    Ok(bound(cell.unconfined(), ruleset_of(readable.chain(writable))?, filters))
}

fn bound(mut launch: Launch, ruleset: OwnedFd, filters: Vec<seccompiler::BpfProgram>) -> Launch {
    launch.confine = Some(Box::new(move || {
        drop_capabilities()?;
        enforce(&ruleset)?;
        filters
            .iter()
            .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error()))
    }));
    launch
}

/// The kernel's version of Landlock, which is not positive if it has none.
pub(super) fn abi() -> i64 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_VERSION) }
}

/// Landlock can only grant whole trees. So a tree that holds a hidden path is granted branch by branch.
fn grants(rules: &Rules) -> Result<Vec<(PathBuf, Access)>, Error> {
    let mut paths = BTreeMap::from([(Path::new("/"), Access::Read), (Path::new("/dev"), Access::Hidden)]);
    paths.extend(DEVICES.iter().map(|device| (Path::new(*device), Access::Write)));
    paths.extend(rules.existing());
    let hidden: Vec<_> =
        paths.iter().filter(|(_, access)| **access == Access::Hidden).map(|(path, _)| *path).collect();
    if let Some(path) = hidden.iter().find(|path| path.starts_with(&rules.workspace)) {
        return Err(Error::CannotHide(path.to_path_buf()));
    }

    let mut grants = Vec::new();
    let visible = paths.iter().filter(|(_, access)| **access != Access::Hidden);
    let mut pending: Vec<_> = visible.map(|(path, access)| (path.to_path_buf(), *access)).collect();
    while let Some((path, access)) = pending.pop() {
        let bytes = path.as_os_str().as_encoded_bytes();
        // Comparing bytes first is much quicker than comparing components.
        let holds = |hidden: &&Path| {
            hidden.as_os_str().as_encoded_bytes().starts_with(bytes) && hidden.starts_with(&path)
        };
        if hidden.iter().any(holds) {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path());
            pending.extend(
                entries.filter(|entry| !paths.contains_key(entry.as_path())).map(|entry| (entry, access)),
            );
        } else {
            grants.push((path, access));
        }
    }
    Ok(grants)
}

/// A ruleset with these grants, in which every folder can be listed: tools list the workspace's ancestors.
pub(super) fn ruleset(grants: Vec<(PathBuf, Access)>) -> Result<OwnedFd, Error> {
    ruleset_of(grants.into_iter().chain([("/".into(), Access::Hidden)]))
}

fn ruleset_of(grants: impl Iterator<Item = (PathBuf, Access)>) -> Result<OwnedFd, Error> {
    let all = AccessFs::from_all(VETTED);
    let writing = all & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let rights = |path: &Path, access| match access {
        // What is let back into a veiled folder inherits its rights. A command's own sockets need no grant.
        Access::Write if veil::FOLDERS.map(Path::new).contains(&path) => writing & !AccessFs::ResolveUnix,
        Access::Write => writing,
        Access::Read => AccessFs::from_read(VETTED),
        Access::Hidden => BitFlags::from(AccessFs::ReadDir),
    };
    // A link is opened as itself, so a grant on it gives nothing. What has vanished needs no grant.
    let rules = grants.filter_map(|(path, access)| {
        let opened =
            rustix::fs::open(&path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).ok()?;
        Some(Ok::<_, RulesetError>(PathBeneath::new(opened, rights(&path, access))))
    });
    let build =
        || Ruleset::default().handle_access(all)?.scope(Scope::from_all(VETTED))?.create()?.add_rules(rules);
    let ruleset: Option<OwnedFd> = build().map_err(|error| Error::Launch(error.to_string()))?.into();
    ruleset.ok_or_else(|| Error::Launch("Landlock is not enabled".to_owned()))
}

/// Binds this thread and all that it starts. Does not allocate.
pub(super) fn enforce(ruleset: &OwnedFd) -> io::Result<()> {
    set_no_new_privs(true)?;
    // SAFETY: takes no pointer.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Root keeps only the right to use files that it does not own, as a workspace in a container often is.
fn drop_capabilities() -> io::Result<()> {
    let mut sets = capabilities(None)?;
    sets.permitted &= CapabilitySet::DAC_OVERRIDE;
    sets.effective &= CapabilitySet::DAC_OVERRIDE;
    sets.inheritable = CapabilitySet::empty();
    Ok(set_capabilities(None, sets)?)
}
