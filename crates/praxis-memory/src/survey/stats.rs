//! Counts of what is stored, and what stands out in them.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::graph::within;
use crate::index::Facet;
use crate::store::records;
use crate::words::{Side, each_term};
use crate::{Filter, Kind, Memory, Record, Result, Status};

/// Insights are drawn from the newest memories up to this number.
const MAX_SURVEYED: usize = 5000;
const THEMES: usize = 5;

/// What a project has stored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Stats {
    /// Its own memories, without the archived.
    pub total_memories: usize,
    /// Those that have a category, by category.
    pub by_category: BTreeMap<String, usize>,
    /// By kind.
    pub by_kind: BTreeMap<Kind, usize>,
    /// By status.
    pub by_status: BTreeMap<Status, usize>,
    /// How many `compact` has archived.
    pub archived: usize,
    /// How many it can see of other projects'.
    pub from_other_projects: usize,
    /// How many contexts it has.
    pub contexts: usize,
    /// How many snapshots it has that have not expired.
    pub snapshots: usize,
    /// The embedding model.
    pub model: String,
    /// How many memories that model has yet to embed.
    pub unembedded: usize,
}

/// Something that is true of a group of memories.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Insight {
    /// `categories`, `period`, `themes`, `outcomes`, `stale` or `contradictions`.
    #[serde(rename = "type")]
    pub topic: &'static str,
    /// The observation.
    pub content: String,
    /// 1 for a count, and less for a judgement.
    pub confidence: f64,
}

impl Memory {
    /// Counts the project's memories.
    pub fn stats(&self) -> Result<Stats> {
        let mut visible = self.select(&Filter::everything())?;
        let unembedded = if self.embedding.is_off() { 0 } else { visible.unembedded().len() };
        visible.exclude(&Facet::Project(&self.project));
        let mut stats = Stats {
            from_other_projects: visible.records().count(),
            contexts: self.contexts(None)?.len(),
            snapshots: self.snapshots()?.len(),
            model: self.embedding.space.clone(),
            unembedded,
            ..Stats::default()
        };
        self.store.read(|db| {
            records::each_of_project(db, &self.project, |record| {
                stats.count(&self.present(record));
                Ok(())
            })
        })?;
        Ok(stats)
    }

    /// What stands out in a context, or in all that the project can see.
    pub fn insights(&self, context: Option<&str>) -> Result<Vec<Insight>> {
        let survey = self.survey(|| self.select(&within(context)), MAX_SURVEYED)?;
        let (records, conflicts) = (&survey.records, survey.conflicts());
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return Ok(Vec::new()) };
        let mut stats = Stats::default();
        for record in records {
            stats.count(record);
        }
        let (total, day) = (records.len(), |record: &Record| record.valid_from().strftime("%F").to_string());
        let experiences = stats.by_kind.get(&Kind::Experience);
        let successes =
            records.iter().filter(|record| record.kind == Kind::Experience && !record.is_failure()).count();
        let surest = conflicts.iter().max_by(|a, b| a.confidence.total_cmp(&b.confidence));
        let insights = [
            ("categories", most_common(stats.by_category, usize::MAX), 1.0),
            ("period", Some(format!("{total} stored from {} to {}", day(first), day(last))), 1.0),
            ("themes", themes(records), 0.6),
            (
                "outcomes",
                experiences.map(|count| format!("{successes} of {count} experiences succeeded")),
                1.0,
            ),
            (
                "stale",
                stats
                    .by_status
                    .get(&Status::Stale)
                    .map(|count| format!("{count} of {total} rest on something that has changed")),
                1.0,
            ),
            (
                "contradictions",
                surest.map(|surest| format!("{} found; the surest is {}", conflicts.len(), surest.evidence)),
                surest.map_or(0.0, |surest| surest.confidence),
            ),
        ];
        Ok(insights
            .into_iter()
            .filter_map(|(topic, content, confidence)| Some(Insight { topic, content: content?, confidence }))
            .collect())
    }
}

impl Stats {
    fn count(&mut self, record: &Record) {
        if record.archived_at.is_some() {
            self.archived += 1;
            return;
        }
        self.total_memories += 1;
        *self.by_kind.entry(record.kind).or_default() += 1;
        *self.by_status.entry(record.status).or_default() += 1;
        if let Some(category) = &record.category {
            *self.by_category.entry(category.to_lowercase()).or_default() += 1;
        }
    }
}

/// The words that most memories share.
fn themes(records: &[Record]) -> Option<String> {
    let mut counts = HashMap::new();
    for record in records {
        let mut seen = HashSet::new();
        each_term(record.goal().unwrap_or(&record.content), Side::Asked, |term, word| {
            if word.len() > 2 && word.contains(char::is_alphabetic) && seen.insert(term) {
                counts.entry(term).or_insert_with(|| (word.to_lowercase(), 0)).1 += 1;
            }
        });
    }
    most_common(counts.into_values().filter(|(_, count)| *count > 1), THEMES)
}

fn most_common(counts: impl IntoIterator<Item = (String, usize)>, limit: usize) -> Option<String> {
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let listed: Vec<String> =
        counts.iter().take(limit).map(|(name, count)| format!("{name} ({count})")).collect();
    (!listed.is_empty()).then(|| listed.join(", "))
}
