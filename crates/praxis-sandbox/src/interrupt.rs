//! Holds back a signal that would end this process until running commands have been cleaned up after.
#![expect(unsafe_code, reason = "signal dispositions have no safe interface")]

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};

const ENDING: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

static PENDING: AtomicI32 = AtomicI32::new(0);
static HOLDERS: Mutex<usize> = Mutex::new(0);

/// While one exists, an ending signal is only noted; dropping the last delivers it. A signal that the host
/// handles or ignores is left to the host.
pub(crate) struct Deferral(());

impl Deferral {
    pub fn begin() -> Self {
        let mut holders = HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *holders += 1;
        replace_handlers(libc::SIG_DFL, noting_handler());
        Self(())
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut holders = HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *holders -= 1;
        if *holders == 0 {
            replace_handlers(noting_handler(), libc::SIG_DFL);
            let signal = PENDING.swap(0, Ordering::SeqCst);
            if signal != 0 {
                // SAFETY: takes no pointer.
                unsafe { libc::raise(signal) };
            }
        }
    }
}

/// Whether a signal is being held back.
pub(crate) fn is_pending() -> bool {
    PENDING.load(Ordering::SeqCst) != 0
}

fn noting_handler() -> libc::sighandler_t {
    extern "C" fn note(signal: c_int) {
        PENDING.store(signal, Ordering::SeqCst);
    }
    note as *const () as libc::sighandler_t
}

fn replace_handlers(old: libc::sighandler_t, new: libc::sighandler_t) {
    for signal in ENDING {
        // SAFETY: all zeroes is a valid `sigaction`, and our handler only stores to an atomic.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            if libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0 && current.sa_sigaction == old
            {
                libc::signal(signal, new);
            }
        }
    }
}
