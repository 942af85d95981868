//! The index: words, facets and vectors, derived from the database and kept in step with it.
//!
//! Records fall into fixed blocks by their position in the store. A block has a file, which shows it as it
//! was at some revision, and a small patch in memory for what has changed since. When the patch grows, the
//! file is built again from the database. Writers therefore never touch the index, and any file can be
//! lost at any time.
#![expect(
    clippy::cast_possible_truncation,
    clippy::cast_precision_loss,
    clippy::cast_sign_loss,
    reason = "rows and counts are bounded by the size of a block, and scores are approximate"
)]

mod builder;
mod facet;
mod search;
mod segment;
mod selection;
mod sketch;
mod view;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use builder::Builder;
pub(crate) use facet::Facet;
use rusqlite::Connection;
pub(crate) use search::{Candidate, Question, Weights};
pub(crate) use segment::Row;
use segment::{Segment, Summary};
pub use selection::Filter;
pub(crate) use selection::Selection;
use view::Part;
pub(crate) use view::{Place, View};

use crate::store::changes::{self, BLOCK_BITS, Revision};
use crate::store::{create_private_folder, records, vectors};
use crate::{Error, Result};

/// Every process rebuilds a patch when it starts, so one may hold only so many passages.
const PATCH_ROWS: u32 = 200;
/// The name under which a file is written before it takes its place.
const UNFINISHED: &str = "unfinished";

pub(crate) struct Index {
    folder: PathBuf,
    space: String,
    current: Mutex<Option<Arc<View>>>,
}

impl Index {
    pub fn new(home: &Path, space: &str) -> Self {
        Self { folder: home.join("index"), space: space.to_owned(), current: Mutex::new(None) }
    }

    /// The index as of the transaction that `db` is in.
    pub fn view(&self, db: &Connection) -> Result<Arc<View>> {
        let revision = changes::latest(db)?;
        let mut current = crate::lock(&self.current);
        let old = match current.take() {
            Some(view) if view.revision == revision && view.is_intact() => {
                return Ok(Arc::clone(current.insert(view)));
            }
            Some(view) if changes::has_seen(db, view.revision)? => Some(view),
            _ => None,
        };
        let mut blocks = Vec::new();
        for block in 0..=changes::last_block(db)? {
            let known = old.as_ref().and_then(|old| Some((old.blocks.get(block as usize)?, old.revision)));
            blocks.push(match known.filter(|([base, _], _)| base.segment.is_intact()) {
                Some((parts, seen)) if changes::since(db, block, seen, 1)?.is_empty() => parts.clone(),
                known => {
                    self.block(db, block, revision, known.map(|([base, _], _)| Arc::clone(&base.segment)))?
                }
            });
        }
        Ok(Arc::clone(current.insert(Arc::new(View::new(revision, blocks)))))
    }

    /// Removes, for every model, the files that may hold traces of these records.
    pub fn discard(&self, seqs: &[i64]) -> Result<()> {
        let prefixes: Vec<String> = seqs.iter().map(|seq| format!("{}-", seq >> BLOCK_BITS)).collect();
        self.remove(|name| name == UNFINISHED || prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }

    pub fn discard_all(&self) -> Result<()> {
        self.remove(|_| true)
    }

    /// Brings one block up to `revision` in the cheapest way that works.
    fn block(
        &self,
        db: &Connection,
        block: i64,
        revision: Revision,
        held: Option<Arc<Segment>>,
    ) -> Result<[Part; 2]> {
        let summary = Summary { block, revision, ..Summary::default() };
        let empty = || Arc::new(Builder::default().finish(Summary { block, ..Summary::default() }));
        let path =
            self.folder.join(format!("{block}-{}", &blake3::hash(self.space.as_bytes()).to_hex()[..16]));
        let saved = std::iter::once_with(|| Segment::open(&path).map_or_else(empty, Arc::new));
        for base in held.into_iter().chain(saved) {
            if let Some(parts) = self.patch(db, base, summary)? {
                return Ok(parts);
            }
        }
        let mut builder = Builder::default();
        changes::each_in_block(db, block, |record| {
            builder.add(&record, vectors::of_record(db, record.seq, &self.space)?);
            Ok(())
        })?;
        let built = builder.finish(summary);
        // In a read-only or full folder the block stays in memory.
        let base = self.save(&built, &path).ok().flatten().unwrap_or(built);
        Ok([Part::new(Arc::new(base), &[]), Part::new(empty(), &[])])
    }

    /// `base` with a patch, unless it is foreign, too far behind, or holds a record that was deleted.
    fn patch(&self, db: &Connection, base: Arc<Segment>, summary: Summary) -> Result<Option<[Part; 2]>> {
        let &Summary { block, revision, .. } = base.summary();
        let changed = changes::since(db, summary.block, revision, PATCH_ROWS + 1)?;
        if block != summary.block || changed.len() > PATCH_ROWS as usize || !changes::has_seen(db, revision)?
        {
            return Ok(None);
        }
        let mut builder = Builder::default();
        for &seq in &changed {
            match records::by_seq(db, seq)? {
                Some(record) => builder.add(&record, vectors::of_record(db, seq, &self.space)?),
                None if base.rows_of(seq).is_empty() => {}
                None => return Ok(None),
            }
        }
        let patch = builder.finish(summary);
        let is_small = patch.rows().len() <= PATCH_ROWS as usize;
        Ok(is_small.then(|| [Part::new(base, &changed), Part::new(Arc::new(patch), &[])]))
    }

    /// Writes a segment and maps it back. It is not synced, since the checksum catches a torn file.
    fn save(&self, segment: &Segment, path: &Path) -> io::Result<Option<Segment>> {
        create_private_folder(&self.folder)?;
        let _lock = self.lock_folder()?;
        let unfinished = self.folder.join(UNFINISHED);
        fs::write(&unfinished, segment.bytes()).and_then(|()| fs::rename(&unfinished, path)).inspect_err(
            |_| {
                fs::remove_file(&unfinished).ok();
            },
        )?;
        Ok(Segment::open(path))
    }

    fn remove(&self, is_doomed: impl Fn(&str) -> bool) -> Result<()> {
        let attempt = || {
            let _lock = self.lock_folder()?;
            for entry in fs::read_dir(&self.folder)? {
                let entry = entry?;
                if is_doomed(&entry.file_name().to_string_lossy()) {
                    fs::remove_file(entry.path())?;
                }
            }
            io::Result::Ok(())
        };
        match attempt() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
            result => result.map_err(Error::io("clear the index in", &self.folder)),
        }
    }

    fn lock_folder(&self) -> io::Result<File> {
        let folder = File::open(&self.folder)?;
        folder.lock().map(|()| folder)
    }
}
