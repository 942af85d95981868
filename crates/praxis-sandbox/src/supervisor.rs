//! A small process between Praxis and a command, which sees to it that the command's whole tree dies.
//!
//! It holds one end of a socket, the lifeline. When the command exits, or the other end closes because Praxis
//! gave up or was killed, it kills every descendant, writes the command's wait status there, and exits.
//!
//! It is a fork of a threaded program that never calls `exec`, so nothing here may allocate or take a lock. In
//! return it needs no helper binary, and works in any host.
#![expect(unsafe_code, reason = "fork, signal masks and raw descriptors have no safe interface")]

use std::ffi::c_int;
use std::os::fd::RawFd;
use std::{io, mem, ptr};

/// Forks. Returns only in the child, which is to become the command; the parent stays to supervise it.
///
/// # Safety
/// Only for a `pre_exec` hook.
pub(crate) unsafe fn split(lifeline: RawFd) -> io::Result<()> {
    // SAFETY: these calls are async-signal-safe, and their pointers are to live locals.
    unsafe {
        // A new session has no terminal to type into, and does not get the terminal's signals.
        libc::setsid();
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let mut signals = mem::zeroed();
        libc::sigfillset(&raw mut signals);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const signals, ptr::null_mut());
        libc::signal(libc::SIGCHLD, wake as *const () as libc::sighandler_t);
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                libc::setpgid(0, 0);
                libc::sigemptyset(&raw mut signals);
                libc::sigprocmask(libc::SIG_SETMASK, &raw const signals, ptr::null_mut());
                close_all_on_exec();
                Ok(())
            }
            command => {
                libc::dup2(lifeline, 0);
                close_from(1, Closing::Now);
                libc::sigdelset(&raw mut signals, libc::SIGCHLD);
                let status = wait(command, &signals);
                libc::kill(-command, libc::SIGKILL);
                #[cfg(target_os = "linux")]
                crate::linux::orphans::kill_all();
                libc::write(0, (&raw const status).cast(), size_of::<c_int>());
                libc::_exit(0)
            }
        }
    }
}

/// Exists so that `SIGCHLD` interrupts `pselect`.
extern "C" fn wake(_: c_int) {}

/// Reaps children until the command ends, killing it once the lifeline (descriptor 0) closes.
fn wait(command: libc::pid_t, mask: &libc::sigset_t) -> c_int {
    let mut status = 0;
    // SAFETY: these calls are async-signal-safe, and their pointers are to live locals or null.
    unsafe {
        loop {
            match libc::waitpid(-1, &raw mut status, libc::WNOHANG) {
                ended if ended == command => return status,
                1.. => continue,
                _ => {}
            }
            let mut readable = mem::zeroed();
            libc::FD_SET(0, &raw mut readable);
            if libc::pselect(1, &raw mut readable, ptr::null_mut(), ptr::null_mut(), ptr::null(), mask) > 0 {
                libc::kill(command, libc::SIGKILL);
                libc::waitpid(command, &raw mut status, 0);
                return status;
            }
        }
    }
}

/// Keeps every descriptor but the standard three from the next program.
pub(crate) fn close_all_on_exec() {
    // SAFETY: the descriptors stay open for as long as this program runs.
    unsafe { close_from(3, Closing::OnExec) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Closing {
    Now,
    OnExec,
}

/// Closes every descriptor from `first` up.
///
/// # Safety
/// With [`Closing::Now`], nothing may use those descriptors again.
unsafe fn close_from(first: RawFd, when: Closing) {
    // SAFETY: no call takes a pointer, and the caller gives the descriptors up.
    unsafe {
        #[cfg(target_os = "linux")]
        {
            let flags = if when == Closing::OnExec { libc::CLOSE_RANGE_CLOEXEC } else { 0 };
            if libc::syscall(libc::SYS_close_range, first, c_int::MAX, flags) == 0 {
                return;
            }
        }
        for descriptor in first..libc::getdtablesize().min(1 << 16) {
            match when {
                Closing::Now => libc::close(descriptor),
                Closing::OnExec => libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC),
            };
        }
    }
}
