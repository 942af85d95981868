//! Snapshots: copies of memories that no later edit changes, for handing to a sub-task.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::context::clean_labels;
use crate::draft::to_microseconds;
use crate::error::require;
use crate::recall::tokens;
use crate::store::{new_id, records, snapshots};
use crate::write::now;
use crate::{Error, Filter, Memory, Query, Record, Result};

const DEFAULT_TTL_HOURS: f64 = 24.0;
const MAX_TTL_HOURS: f64 = 100.0 * 365.0 * 24.0;
const DEFAULT_MAX_TOKENS: usize = 20_000;

/// What a snapshot should hold: the memories named, then those of the contexts, then what the query finds.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SnapshotDraft {
    /// Ids of memories.
    pub memory_ids: Vec<String>,
    /// Ids or names of contexts.
    pub context_ids: Vec<String>,
    /// A search.
    pub query: Option<String>,
    /// A name.
    pub name: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// The most tokens that it holds: 20,000 unless given. A memory that does not fit is left out.
    pub max_tokens: Option<usize>,
    /// How long it lasts: 24 hours unless given.
    pub ttl_hours: Option<f64>,
}

/// A set of copies. Only deleting one of its memories changes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Snapshot {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// How many memories it holds.
    pub memory_count: usize,
    /// What they cost a model to read.
    pub token_count: usize,
    /// When it was taken.
    pub created_at: Timestamp,
    /// When it can no longer be read.
    pub expires_at: Timestamp,
}

/// A new snapshot.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Taken {
    /// The snapshot.
    #[serde(flatten)]
    pub snapshot: Snapshot,
    /// The ids of the memories that did not fit its token budget.
    pub left_out: Vec<String>,
}

/// A snapshot with what it holds.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Opened {
    /// The snapshot.
    pub snapshot: Snapshot,
    /// Its memories, as they were.
    pub memories: Vec<Record>,
}

impl Memory {
    /// Copies memories into a new snapshot.
    pub fn create_snapshot(&self, mut draft: SnapshotDraft) -> Result<Taken> {
        let hours = draft.ttl_hours.unwrap_or(DEFAULT_TTL_HOURS);
        require!(
            hours > 0.0 && hours <= MAX_TTL_HOURS,
            "ttl_hours must be above 0 and at most {MAX_TTL_HOURS}, not {hours}"
        );
        clean_labels([draft.name.as_mut(), draft.description.as_mut()])?;
        let seqs = self.chosen(&draft)?;
        let budget = draft.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
        self.store.write(|db| {
            let (mut copies, mut left_out, mut token_count) = (Vec::new(), Vec::new(), 0);
            for record in records::by_seqs(db, &seqs)? {
                let copy = self.present(record).abridged();
                let cost = tokens(&copy);
                if token_count + cost <= budget {
                    token_count += cost;
                    copies.push((copy, cost));
                } else {
                    left_out.push(copy.id);
                }
            }
            let created_at = now();
            let expires_at = to_microseconds(created_at + SignedDuration::from_secs_f64(hours * 3600.0));
            let SnapshotDraft { name, description, .. } = draft;
            let snapshot = Snapshot {
                id: new_id(),
                name,
                description,
                memory_count: copies.len(),
                token_count,
                created_at,
                expires_at,
            };
            snapshots::empty_expired(db, created_at)?;
            snapshots::insert(db, &self.project, &snapshot, &copies)?;
            Ok(Taken { snapshot, left_out })
        })
    }

    /// A snapshot and its memories, unless it has expired.
    pub fn snapshot(&self, id: &str) -> Result<Opened> {
        self.store.read(|db| match snapshots::by_id(db, &self.project, id)? {
            None => Err(Error::NotFound { what: "snapshot", id: id.to_owned() }),
            Some(snapshot) if snapshot.expires_at <= now() => Err(Error::Expired(snapshot.id)),
            Some(snapshot) => Ok(Opened { snapshot, memories: snapshots::copies(db, id)? }),
        })
    }

    /// The project's snapshots that have not expired, newest first.
    pub fn snapshots(&self) -> Result<Vec<Snapshot>> {
        self.store.read(|db| snapshots::unexpired(db, &self.project, now()))
    }

    fn chosen(&self, draft: &SnapshotDraft) -> Result<Vec<i64>> {
        let SnapshotDraft { memory_ids, context_ids, query, .. } = draft;
        require!(
            !memory_ids.is_empty() || !context_ids.is_empty() || query.is_some(),
            "a snapshot needs memories, contexts or a query"
        );
        let mut seqs = self
            .store
            .read(|db| memory_ids.iter().map(|id| Ok(self.find(db, id)?.seq)).collect::<Result<Vec<_>>>())?;
        for context in context_ids {
            let members = self.select(&Filter { context: Some(context.clone()), ..Filter::default() })?;
            seqs.extend(members.newest(usize::MAX));
        }
        if let Some(text) = query {
            seqs.extend(self.recall(&Query::new(text))?.hits.iter().map(|hit| hit.record.seq));
        }
        let mut seen = HashSet::new();
        seqs.retain(|&seq| seen.insert(seq));
        Ok(seqs)
    }
}
