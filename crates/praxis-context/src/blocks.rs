//! Shares documents out among the cores, in blocks of whole lines.

use std::io;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::thread;

use memchr::memchr;

use crate::reader::{Reader, length};
use crate::{Document, Error};

/// Small enough to stay in a core's cache between being read and being searched.
const BLOCK_BYTES: usize = 256 << 10;

/// Read beyond a block in the hope of finishing its last line.
const SLACK_BYTES: usize = 2 << 10;

/// A longer block is mapped, so that a file of one line needs no heap.
const MAX_COPIED_BYTES: usize = 16 << 20;

/// The lines that start within one stretch of a document.
pub(crate) struct Block<'a> {
    /// The document's index.
    pub document: usize,
    pub offset: u64,
    pub bytes: &'a [u8],
}

/// What `visit` makes of each block, in order. Each thread has its own clone of it. After one breaks no block is
/// begun, so the results are always those of the first blocks.
pub(crate) fn scan<T: Send>(
    documents: &[Document],
    visit: impl FnMut(Block) -> ControlFlow<T, T> + Clone + Send,
) -> Result<Vec<T>, Error> {
    let queue = Mutex::new(Queue { documents, document: 0, reader: None, offset: 0 });
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let is_small = matches!(documents, [only] if only.size()? <= BLOCK_BYTES as u64);
    let threads = if is_small { 1 } else { thread::available_parallelism().map_or(1, NonZero::get) };
    let work = |visit: &mut dyn FnMut(Block) -> ControlFlow<T, T>| {
        let (mut results, mut buffer) = (Vec::new(), vec![0; BLOCK_BYTES + SLACK_BYTES]);
        while let Some(stretch) = { lock().next()? } {
            let name = documents[stretch.document].name();
            let Some(flow) = stretch.read(&mut buffer, visit).map_err(Error::reading(name))? else {
                continue;
            };
            if flow.is_break() {
                lock().document = documents.len();
            }
            let (ControlFlow::Break(result) | ControlFlow::Continue(result)) = flow;
            results.push(((stretch.document, stretch.offset), result));
        }
        Ok::<_, Error>(results)
    };
    let mut results = thread::scope(|scope| {
        let spawn = |mut visit| scope.spawn(move || work(&mut visit));
        let others: Vec<_> = (1..threads).map(|_| spawn(visit.clone())).collect();
        let mut results = work(&mut { visit })?;
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok::<_, Error>(results)
    })?;
    results.sort_unstable_by_key(|(place, _)| *place);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

struct Queue<'a> {
    documents: &'a [Document],
    document: usize,
    reader: Option<Reader>,
    offset: u64,
}

impl Queue<'_> {
    fn next(&mut self) -> Result<Option<Stretch>, Error> {
        while let Some(document) = self.documents.get(self.document) {
            let reader = self.reader.take().map_or_else(|| document.with_reader(Ok), Ok)?;
            if self.offset < reader.len {
                let stretch =
                    Stretch { document: self.document, reader: reader.clone(), offset: self.offset };
                (self.reader, self.offset) = (Some(reader), self.offset + BLOCK_BYTES as u64);
                return Ok(Some(stretch));
            }
            (self.document, self.offset) = (self.document + 1, 0);
        }
        Ok(None)
    }
}

/// [`BLOCK_BYTES`] of a document, cut without regard to lines.
struct Stretch {
    document: usize,
    reader: Reader,
    offset: u64,
}

impl Stretch {
    /// Visits the lines that start here, if any does.
    fn read<T>(&self, buffer: &mut [u8], visit: &mut dyn FnMut(Block) -> T) -> io::Result<Option<T>> {
        // The byte before the stretch tells whether a line starts at its first.
        let from = self.offset.saturating_sub(1);
        let bytes = self.reader.fill(buffer, from)?;
        let last = (length(&(from..self.offset)) + BLOCK_BYTES - 1).min(bytes.len());
        let start = if self.offset == 0 { Some(0) } else { memchr(b'\n', &bytes[..last]).map(|at| at + 1) };
        let Some(start) = start.filter(|start| *start < bytes.len()) else { return Ok(None) };

        let (offset, read_to) = (from + start as u64, from + bytes.len() as u64);
        let mut visit = |bytes: &[u8]| Some(visit(Block { document: self.document, offset, bytes }));
        Ok(match memchr(b'\n', &bytes[last..]) {
            Some(newline) => visit(&bytes[start..=last + newline]),
            None if read_to == self.reader.len => visit(&bytes[start..]),
            None => match offset..self.reader.line_end(read_to)? {
                range if length(&range) > MAX_COPIED_BYTES => visit(&self.reader.map(range)?),
                range => visit(&self.reader.bytes(range)?),
            },
        })
    }
}
