//! Shares documents out among the cores, in blocks of whole lines.

use std::io;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::thread;

use memchr::memchr;

use crate::reader::{Reader, length};
use crate::{Document, Error};

/// Each is mapped on its own, so that little of a large file is resident at once.
const BLOCK_BYTES: usize = 8 << 20;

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
        let mut results = Vec::new();
        while let Some(stretch) = { lock().next()? } {
            let name = documents[stretch.document].name();
            let Some(flow) = stretch.read(visit).map_err(Error::reading(name))? else {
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
    fn read<T>(&self, visit: &mut dyn FnMut(Block) -> T) -> io::Result<Option<T>> {
        // The byte before the stretch tells whether a line starts at its first.
        let from = self.offset.saturating_sub(1);
        self.reader.with_rest(from, |rest| {
            let last = (length(&(from..self.offset)) + BLOCK_BYTES - 1).min(rest.len());
            let start = if self.offset == 0 { 0 } else { memchr(b'\n', &rest[..last])? + 1 };
            let end = memchr(b'\n', &rest[last..]).map_or(rest.len(), |newline| last + newline + 1);
            let (offset, bytes) = (from + start as u64, &rest[start..end]);
            (!bytes.is_empty()).then(|| visit(Block { document: self.document, offset, bytes }))
        })
    }
}
