//! Looking over many memories at once: how they relate, what they add up to, and which can go.

mod compact;
mod graph;
mod stats;
mod wording;

use std::collections::{BTreeMap, HashMap};

pub use compact::{Archived, CompactOptions, Compacted, Merged};
pub use graph::{Contradiction, Graph, Relation, Relationship};
pub use stats::{Insight, Stats};

use crate::index::Selection;
use crate::recall::neighbours;
use crate::store::records;
use crate::{Error, Memory, Progress, Record, Result, Task};

/// How many of its nearest each memory is compared with.
const NEIGHBOURS: usize = 12;

/// Some memories, oldest first, and the pairs of them that are worth comparing.
struct Survey {
    records: Vec<Record>,
    /// Positions in `records`, the older first, with their likeness if both have vectors.
    pairs: BTreeMap<(usize, usize), Option<f32>>,
}

impl Memory {
    /// Surveys the newest `limit` of what `select` gives.
    fn survey(&self, select: impl Fn() -> Result<Selection>, limit: usize) -> Result<Survey> {
        // Without the model, shared words find the pairs.
        if let Err(error) = self.embed_backlog()
            && !matches!(error, Error::Model(_))
        {
            return Err(error);
        }
        let mut selection = select()?;
        let mut seqs = selection.newest(limit);
        seqs.reverse();
        selection.restrict_to(seqs.iter().copied());
        let records = self.store.read(|db| records::by_seqs(db, &seqs))?;
        let records: Vec<Record> = records.into_iter().map(|record| self.present(record)).collect();
        let positions: HashMap<i64, usize> =
            records.iter().enumerate().map(|(at, record)| (record.seq, at)).collect();

        let baseline = self.embedding.known_baseline(&self.store)?;
        let mut pairs = BTreeMap::new();
        for (at, record) in records.iter().enumerate() {
            for (seq, likeness) in neighbours(&selection, record, baseline, NEIGHBOURS) {
                if let Some(&other) = positions.get(&seq).filter(|&&other| other != at) {
                    pairs.insert((at.min(other), at.max(other)), likeness);
                }
            }
            self.report(Progress { task: Task::Compare, done: at as u64 + 1, total: records.len() as u64 });
        }
        Ok(Survey { records, pairs })
    }
}
