//! A memory map that survives its file being truncated.
//!
//! Touching a page past the new end raises `SIGBUS`. The handler puts zeroes in place of the whole map and notes
//! that it did, so that what was computed from it is thrown away.
#![expect(unsafe_code, reason = "memory maps and signal handlers have no safe interface")]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{Ordering, compiler_fence};
use std::{io, mem, ptr};

use memmap2::MmapOptions;

use crate::reader::length;

thread_local! {
    /// The start and length of the map that this thread is reading. The handler takes it.
    static WATCHED: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

/// What `read` makes of a range of a file, or `None` if a part of that vanished meanwhile.
pub(crate) fn with<T>(
    file: &File,
    range: Range<u64>,
    read: impl FnOnce(&[u8]) -> T,
) -> io::Result<Option<T>> {
    // SAFETY: all zeroes is a valid `sigaction`, and the handler makes only system calls.
    PREVIOUS.get_or_init(|| unsafe {
        let (mut ours, mut previous): (libc::sigaction, _) = mem::zeroed();
        ours.sa_sigaction = on_fault as *const () as libc::sighandler_t;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &raw const ours, &raw mut previous);
        previous
    });
    // SAFETY: the bytes are only searched, so a change to them can spoil a result but not memory.
    let map = unsafe { MmapOptions::new().offset(range.start).len(length(&range)).map(file) }?;
    // SAFETY: takes no pointer.
    let page = usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).map_err(io::Error::other)?;
    let padding = map.as_ptr().addr() % page;
    WATCHED.set(Some((map.as_ptr().addr() - padding, map.len() + padding)));
    compiler_fence(Ordering::SeqCst);
    let result = read(&map);
    compiler_fence(Ordering::SeqCst);
    Ok(WATCHED.take().map(|_| result))
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    const ZEROES: c_int = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the kernel passes a valid `info`, and the range that is replaced is this thread's own map.
    unsafe {
        let address = (*info).si_addr().addr();
        let ours = WATCHED.take().filter(|(start, length)| (*start..start + length).contains(&address));
        let replace = |(start, length)| {
            libc::mmap(ptr::without_provenance_mut(start), length, libc::PROT_READ, ZEROES, -1, 0)
        };
        if ours.map(replace).is_none_or(|map| map == libc::MAP_FAILED) {
            // The fault happens again on return, and goes to whoever had the signal before.
            let default = mem::zeroed();
            libc::sigaction(signal, PREVIOUS.get().unwrap_or(&default), ptr::null_mut());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_truncated_under_its_map_gives_no_result() {
        let file = tempfile::tempfile().unwrap();
        file.set_len(1 << 20).unwrap();
        assert_eq!(with(&file, 5..1 << 20, <[u8]>::len).unwrap(), Some((1 << 20) - 5));
        let read = |bytes: &[u8]| {
            file.set_len(0).unwrap();
            std::hint::black_box(bytes[500_000])
        };
        assert_eq!(with(&file, 5..1 << 20, read).unwrap(), None);
    }
}
