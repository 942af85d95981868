//! Reads a document at offsets.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::mapping;

const BOM: &[u8] = b"\xef\xbb\xbf";
/// Up to here, copying is quicker than mapping.
const MAX_COPIED_BYTES: u64 = 1 << 20;
const STEP_BYTES: usize = 64 << 10;

/// An open document. Offsets start after its byte order mark.
#[derive(Clone)]
pub(crate) struct Reader {
    file: Arc<File>,
    skipped: u64,
    pub len: u64,
}

impl Reader {
    pub fn new(file: Arc<File>) -> io::Result<Self> {
        let whole = Self { len: file.metadata()?.len(), file, skipped: 0 };
        let skipped = if whole.bytes(0..3)? == BOM { 3 } else { 0 };
        Ok(Self { len: whole.len - skipped, skipped, ..whole })
    }

    /// Fills `buffer` from `offset`, or as much of it as the document still has.
    fn fill<'a>(&self, buffer: &'a mut [u8], offset: u64) -> io::Result<&'a [u8]> {
        let wanted = buffer.len().min(length(&(offset..self.len)));
        let mut filled = 0;
        while filled < wanted {
            match self.file.read_at(&mut buffer[filled..wanted], self.skipped + offset + filled as u64) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(&buffer[..filled])
    }

    pub fn bytes(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length(&(range.start..range.end.min(self.len)))];
        let filled = self.fill(&mut bytes, range.start)?.len();
        bytes.truncate(filled);
        Ok(bytes)
    }

    /// What `read` makes of all from `offset` on. It is called again if the file shrinks meanwhile.
    pub fn with_rest<T>(&self, offset: u64, mut read: impl FnMut(&[u8]) -> T) -> io::Result<T> {
        let (start, mut end) = (self.skipped + offset, self.skipped + self.len);
        while end.saturating_sub(start) > MAX_COPIED_BYTES {
            let mapped = end.min(self.file.metadata()?.len());
            if mapped <= start {
                return Ok(read(&[]));
            }
            if let Some(result) = mapping::with(&self.file, start..mapped, &mut read)? {
                return Ok(result);
            }
            end = self.file.metadata()?.len();
            if end >= mapped {
                return Err(io::Error::other("a part of it vanished during the search; try again"));
            }
        }
        Ok(read(&self.bytes(offset..end.saturating_sub(self.skipped))?))
    }

    /// The first place from `offset` on that `find` picks in a piece of the document; else its end.
    pub fn seek(&self, mut offset: u64, mut find: impl FnMut(&[u8]) -> Option<usize>) -> io::Result<u64> {
        let mut buffer = vec![0; STEP_BYTES];
        loop {
            let piece = self.fill(&mut buffer, offset)?;
            if piece.is_empty() {
                return Ok(offset.min(self.len));
            }
            match find(piece) {
                Some(index) => return Ok(offset + index as u64),
                None => offset += piece.len() as u64,
            }
        }
    }

    /// The same, going back from `end`; else 0.
    pub fn seek_back(&self, mut end: u64, mut find: impl FnMut(&[u8]) -> Option<usize>) -> io::Result<u64> {
        while end > 0 {
            let start = end.saturating_sub(STEP_BYTES as u64);
            if let Some(index) = find(&self.bytes(start..end)?) {
                return Ok(start + index as u64);
            }
            end = start;
        }
        Ok(0)
    }
}

pub(crate) fn length(range: &Range<u64>) -> usize {
    usize::try_from(range.end.saturating_sub(range.start)).unwrap_or(usize::MAX)
}

/// Whether a character starts at this byte.
pub(crate) fn starts_char(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}
