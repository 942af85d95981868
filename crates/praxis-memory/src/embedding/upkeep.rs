//! Embedding the records that have no vector in the current model's space.

use serde::Serialize;

use super::{Embedder, Fetch};
use crate::index::Filter;
use crate::progress::{Progress, Task};
use crate::store::{records, vectors};
use crate::{Memory, Record, Result};

/// Each batch is committed, so an interrupted run loses at most one.
const BATCH: usize = 256;

/// What `reindex` did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Reindexed {
    /// The model that recall now uses.
    pub model: String,
    /// How many memories it had to embed.
    pub embedded: usize,
    /// How many vectors of other models were dropped.
    pub pruned: usize,
}

impl Memory {
    /// Downloads the model if it is missing or damaged, checks it, and loads it.
    pub fn prepare_model(&self, progress: impl Fn(Progress) + Sync) -> Result<()> {
        match self.embedding.load(Fetch::Verified(&progress), &self.store)? {
            Some(embedder) => embedder.query("ready", None).map(drop),
            None => Ok(()),
        }
    }

    /// Embeds every memory that this project can see and the current model has not embedded, and rebuilds
    /// the index. A run that is interrupted resumes where it stopped.
    ///
    /// Other models' vectors stay, so that going back costs nothing, unless `prune` drops this project's.
    pub fn reindex(&self, prune: bool) -> Result<Reindexed> {
        self.index.discard_all()?;
        let embedded = self.embed_backlog()?;
        let space = &self.embedding.space;
        let pruned =
            if prune { self.store.write(|db| vectors::prune(db, &self.project, space))? } else { 0 };
        self.view()?;
        Ok(Reindexed { model: space.clone(), embedded, pruned })
    }

    /// Embeds all that is waiting, and returns how many records that was.
    pub(crate) fn embed_backlog(&self) -> Result<usize> {
        let waiting = self.select(&Filter::everything())?.unembedded();
        if waiting.is_empty() {
            return Ok(0);
        }
        let Some(embedder) = self.embedder()? else { return Ok(0) };
        let mut progress = Progress { task: Task::Embed, done: 0, total: waiting.len() as u64 };
        for batch in waiting.chunks(BATCH) {
            self.embed_stored(&embedder, batch)?;
            progress.done += batch.len() as u64;
            self.report(progress);
        }
        Ok(waiting.len())
    }

    pub(crate) fn embed_stored(&self, embedder: &Embedder, seqs: &[i64]) -> Result<()> {
        let batch = self.store.read(|db| records::by_seqs(db, seqs))?;
        let results = embedder.records(&batch)?;
        self.store.write(|db| {
            for (record, vectors) in batch.iter().zip(&results) {
                // Another process may have changed or deleted it meanwhile.
                if records::by_seq(db, record.seq)?.is_some_and(|now| now.content == record.content) {
                    vectors::save(db, record.seq, &self.embedding.space, vectors)?;
                }
            }
            Ok(())
        })
    }

    /// Embeds a record that is about to be written.
    pub(crate) fn embed_new(&self, record: &Record) -> Result<Option<super::Vectors>> {
        let Some(embedder) = self.embedder()? else { return Ok(None) };
        Ok(embedder.records(std::slice::from_ref(record))?.pop())
    }

    pub(crate) fn embedder(&self) -> Result<Option<std::sync::Arc<Embedder>>> {
        self.embedding.load(Fetch::IfMissing(&|progress| self.report(progress)), &self.store)
    }
}
