//! Keeping memory lean. Nothing is deleted: what `compact` archives, `undo_compact` brings back.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;

use super::{Survey, wording};
use crate::draft::require_fraction;
use crate::index::Facet;
use crate::store::{contexts, records, snapshots, usage};
use crate::write::now;
use crate::{Filter, Kind, Memory, Record, Result, Status};

const DEFAULT_MIN_SIMILARITY: f64 = 0.92;
const HALF_LIFE_DAYS: f64 = 30.0;

/// What `compact` may do to a project's notes and experiences.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CompactOptions {
    /// Only say what would be done.
    pub dry_run: bool,
    /// How many stay in recall, beside the limits in the settings.
    pub max_size: Option<usize>,
    /// How alike in meaning two texts must be for the longer to stand for both: 0.92 unless given.
    pub min_similarity: Option<f64>,
}

/// What `compact` did, or would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Compacted {
    /// Nothing was changed.
    pub dry_run: bool,
    /// The near-duplicates.
    pub merged: Vec<Merged>,
    /// The least useful, which did not fit the size limit.
    pub archived: Vec<Archived>,
}

/// A memory that another stands for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Merged {
    /// Its id.
    pub id: String,
    /// Its text.
    pub content: String,
    /// The id of the memory that stays.
    pub into: String,
    /// The text that stays.
    pub kept: String,
}

/// A memory that was taken out of recall.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Archived {
    /// Its id.
    pub id: String,
    /// Its text.
    pub content: String,
    /// How useful it has been.
    pub utility: f64,
}

impl Memory {
    /// Merges near-duplicates, then archives the least useful down to the size limits. What is verified or
    /// in a context is left alone.
    pub fn compact(&self, options: CompactOptions) -> Result<Compacted> {
        require_fraction("min_similarity", options.min_similarity)?;
        self.save_use();
        let filter = Filter { kinds: vec![Kind::Note, Kind::Experience], ..Filter::everything() };
        let survey =
            self.survey(|| Ok(self.select(&filter)?.with(&Facet::Project(&self.project))), usize::MAX)?;
        let (in_contexts, usage) = self.store.read(|db| Ok((contexts::all_members(db)?, usage::all(db)?)))?;
        let in_contexts: HashSet<i64> = in_contexts.into_iter().collect();
        let may_go =
            |record: &Record| record.status != Status::Verified && !in_contexts.contains(&record.seq);

        let pairs = survey.merges(options.min_similarity.unwrap_or(DEFAULT_MIN_SIMILARITY), may_go);
        let time = now();
        let merged: HashSet<i64> = pairs.iter().map(|(duplicate, _)| duplicate.seq).collect();
        let mut kept: Vec<&Record> =
            survey.records.iter().filter(|record| !merged.contains(&record.seq)).collect();
        kept.sort_by(|a, b| utility(a, &usage, time).total_cmp(&utility(b, &usage, time)));
        let mut surplus = Vec::new();
        let limits = &self.settings.local;
        for (kind, limit) in [
            (Some(Kind::Note), limits.max_facts),
            (Some(Kind::Experience), limits.max_experiences),
            (None, options.max_size),
        ] {
            let counts = |record: &Record| kind.is_none_or(|kind| record.kind == kind);
            let excess = kept
                .iter()
                .filter(|record| counts(record))
                .count()
                .saturating_sub(limit.unwrap_or(usize::MAX));
            surplus.extend(kept.extract_if(.., |record| counts(record) && may_go(record)).take(excess));
        }

        if !options.dry_run {
            self.store.write(|db| {
                let pairs = pairs.iter().map(|&(duplicate, survivor)| (duplicate, Some(survivor)));
                for (record, survivor) in pairs.chain(surplus.iter().map(|&record| (record, None))) {
                    records::archive(db, record, survivor, time)?;
                }
                snapshots::empty_expired(db, time)
            })?;
        }
        let merged = |(duplicate, survivor): (&Record, &Record)| Merged {
            id: duplicate.id.clone(),
            content: duplicate.content.clone(),
            into: survivor.id.clone(),
            kept: survivor.content.clone(),
        };
        let archived = |record: &Record| Archived {
            id: record.id.clone(),
            content: record.content.clone(),
            utility: (utility(record, &usage, time) * 1e3).round() / 1e3,
        };
        Ok(Compacted {
            dry_run: options.dry_run,
            merged: pairs.into_iter().map(merged).collect(),
            archived: surplus.into_iter().map(archived).collect(),
        })
    }

    /// Brings back what the project's latest `compact` archived, and returns how many memories that was.
    pub fn undo_compact(&self) -> Result<usize> {
        self.store.write(|db| records::restore_last_archived(db, &self.project))
    }
}

impl Survey {
    /// Each near-duplicate, with the record that stands for it: the fuller one, or else the older.
    fn merges(&self, min_similarity: f64, may_go: impl Fn(&Record) -> bool) -> Vec<(&Record, &Record)> {
        let mut survivors: HashMap<usize, usize> = HashMap::new();
        let mut standing = HashSet::new();
        for (&(older, newer), likeness) in &self.pairs {
            let is_close = likeness.is_some_and(|likeness| f64::from(likeness) >= min_similarity);
            let can_merge = |&(duplicate, survivor): &(usize, usize)| {
                let (a, b) = (&self.records[duplicate], &self.records[survivor]);
                !survivors.contains_key(&duplicate)
                    && !survivors.contains_key(&survivor)
                    && !standing.contains(&duplicate)
                    && may_go(a)
                    && differ_only_in_text(a, b)
                    && wording::words_added(&a.content, &b.content)
                        .is_some_and(|added| added == 0 || is_close)
            };
            if let Some((duplicate, survivor)) = [(newer, older), (older, newer)].into_iter().find(can_merge)
            {
                survivors.insert(duplicate, survivor);
                standing.insert(survivor);
            }
        }
        let pair = |at: usize| Some((&self.records[at], &self.records[*survivors.get(&at)?]));
        (0..self.records.len()).filter_map(pair).collect()
    }
}

fn differ_only_in_text(a: &Record, b: &Record) -> bool {
    (a.kind, a.status, &a.category, &a.metadata, &a.thread)
        == (b.kind, b.status, &b.category, &b.metadata, &b.thread)
        && (a.is_failure(), a.features()) == (b.is_failure(), b.features())
        && a.fact.is_none()
        && b.fact.is_none()
}

/// Use, trustworthiness and recency.
fn utility(record: &Record, usage: &HashMap<i64, (u32, Timestamp)>, now: Timestamp) -> f64 {
    let (recalls, recalled_at) = usage.get(&record.seq).copied().unwrap_or((0, record.created_at));
    let touched = recalled_at.max(record.updated_at.unwrap_or(record.created_at));
    let days = now.duration_since(touched).as_secs_f64().max(0.0) / 86_400.0;
    let trust = match record.status {
        _ if record.valid_until().is_some_and(|end| end <= now) => 0.0,
        Status::Verified | Status::Unverified => {
            record.confidence.unwrap_or(if record.is_failure() { 0.7 } else { 1.0 })
        }
        Status::Stale | Status::Refuted | Status::Quarantined => 0.0,
    };
    0.3 * (f64::from(recalls) + f64::from(record.repeats)).ln_1p()
        + 0.35 * trust
        + 0.2 * 0.5_f64.powf(days / HALF_LIFE_DAYS)
}
