//! How memories relate, and which contradict each other.

use std::collections::HashMap;
use std::hash::Hash;

use serde::Serialize;

use super::{Survey, wording};
use crate::fact::plain;
use crate::index::Facet;
use crate::named::named;
use crate::recall::{checked_limit, rounded};
use crate::{Filter, Kind, Memory, Record, Result};

const DEFAULT_NODES: usize = 50;
/// A graph shows only the start of a longer text, and each memory's closest few.
const NODE_BYTES: usize = 400;
const SIMILAR_PER_NODE: usize = 3;
/// The least likeness of two memories that are shown as similar.
const SIMILAR: f32 = 0.5;

/// Memories, and the relationships between them.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Graph {
    /// The memories, oldest first.
    pub memories: Vec<Record>,
    /// The relationships.
    pub relationships: Vec<Relationship>,
}

/// How a newer memory stands to an older one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Relationship {
    /// The newer memory's id.
    pub source: String,
    /// The older memory's id.
    pub target: String,
    /// The relation.
    #[serde(rename = "type")]
    pub relation: Relation,
    /// How sure it is, from 0 to 1.
    pub confidence: f64,
    /// What shows it.
    pub evidence: String,
}

named! {
    /// A way in which two memories relate.
    pub enum Relation as "relation" {
        /// It gives a fact a newer value.
        Supersedes = "supersedes",
        /// It changes a number, or denies what the other says.
        Contradicts = "contradicts",
        /// It is close in meaning.
        Similar = "similar",
        /// It is the next turn of the same thread.
        Follows = "follows",
        /// Both cite one file, or are facts about one thing.
        Related = "related",
    }
}

/// Two memories that cannot both hold now.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Contradiction {
    /// The newer memory's id.
    pub source_memory_id: String,
    /// The older memory's id.
    pub target_memory_id: String,
    /// How sure it is, from 0 to 1.
    pub confidence: f64,
    /// What each says.
    pub evidence: String,
}

impl Memory {
    /// The relationships among the newest memories of a context, or of all: 50 of them unless `limit` says.
    pub fn graph(&self, context: Option<&str>, limit: Option<usize>) -> Result<Graph> {
        let survey =
            self.survey(|| self.select(&within(context)), checked_limit(limit.unwrap_or(DEFAULT_NODES))?)?;
        let mut relationships = survey.conflicts();
        let mut similar: Vec<_> =
            survey.pairs.iter().filter_map(|(&pair, &likeness)| Some((pair, likeness?))).collect();
        similar.sort_by(|a, b| a.0.1.cmp(&b.0.1).then(b.1.total_cmp(&a.1)));
        let closest =
            similar.chunk_by(|a, b| a.0.1 == b.0.1).flat_map(|of_one| of_one.iter().take(SIMILAR_PER_NODE));
        for &(pair, likeness) in closest.filter(|(_, likeness)| *likeness >= SIMILAR) {
            relationships.push(survey.link(
                pair,
                Relation::Similar,
                likeness,
                format!("meaning {likeness:.2}"),
            ));
        }
        for (pair, thread) in survey.chains(|record| record.thread.clone()) {
            relationships.push(survey.link(pair, Relation::Follows, 1.0, format!("thread {thread}")));
        }
        for (pair, path) in survey
            .chains(|record| record.citations.iter().map(|cited| cited.path.clone()).collect::<Vec<_>>())
        {
            relationships.push(survey.link(pair, Relation::Related, 1.0, format!("both cite {path}")));
        }
        let entities = |record: &Record| {
            record
                .fact
                .iter()
                .flat_map(|fact| [plain(&fact.subject), plain(&fact.object)])
                .collect::<Vec<_>>()
        };
        for (pair, entity) in survey.chains(entities) {
            relationships.push(survey.link(pair, Relation::Related, 1.0, format!("both are about {entity}")));
        }
        Ok(Graph { memories: survey.records.into_iter().map(node).collect(), relationships })
    }

    /// The notes of a context, or of the project, that contradict each other, the surest first.
    pub fn contradictions(&self, context: Option<&str>) -> Result<Vec<Contradiction>> {
        let notes = || Ok(self.select(&within(context))?.with(&Facet::Kind(Kind::Note)));
        let mut conflicts = self.survey(notes, usize::MAX)?.conflicts();
        conflicts.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        let contradiction = |Relationship { source, target, confidence, evidence, .. }| Contradiction {
            source_memory_id: source,
            target_memory_id: target,
            confidence,
            evidence,
        };
        Ok(conflicts.into_iter().map(contradiction).collect())
    }
}

fn node(record: Record) -> Record {
    let mut node = Record { detail: serde_json::Value::Null, ..record.abridged() };
    if node.content.len() > NODE_BYTES {
        node.content.replace_range(node.content.floor_char_boundary(NODE_BYTES).., "…");
    }
    node
}

pub(super) fn within(context: Option<&str>) -> Filter {
    Filter { context: context.map(str::to_owned), ..Filter::everything() }
}

impl Survey {
    pub(super) fn conflicts(&self) -> Vec<Relationship> {
        let mut found = Vec::new();
        for (pair, _) in self.chains(Record::topic) {
            let (older, newer) = (&self.records[pair.0], &self.records[pair.1]);
            if older.superseded_at == Some(newer.valid_from()) {
                let evidence = format!(
                    "\"{}\" superseded \"{}\" at {:.0}",
                    newer.content,
                    older.content,
                    newer.valid_from()
                );
                found.push(self.link(pair, Relation::Supersedes, 1.0, evidence));
            }
        }
        for &pair in self.pairs.keys() {
            let (older, newer) = (&self.records[pair.0], &self.records[pair.1]);
            // Facts say for themselves whether they exclude each other.
            let are_comparable = [older, newer]
                .iter()
                .all(|record| record.kind == Kind::Note && record.superseded_at.is_none())
                && (older.fact.is_none() || newer.fact.is_none());
            if let Some(conflict) =
                are_comparable.then(|| wording::conflict(&newer.content, &older.content)).flatten()
            {
                let [now, before] = conflict.sentences;
                let what = conflict
                    .numbers
                    .map_or("one denies the other".into(), |[now, before]| format!("{now} against {before}"));
                let evidence = format!("{what}: \"{now}\" and \"{before}\"");
                found.push(self.link(pair, Relation::Contradicts, 0.3 + 0.6 * conflict.overlap, evidence));
            }
        }
        found
    }

    /// Pairs each record with the last one before it that has the same key.
    fn chains<K: Hash + Eq + Clone, Keys: IntoIterator<Item = K>>(
        &self,
        keys: impl Fn(&Record) -> Keys,
    ) -> Vec<((usize, usize), K)> {
        let (mut last, mut links) = (HashMap::new(), Vec::new());
        for (at, record) in self.records.iter().enumerate() {
            for key in keys(record) {
                links.extend(
                    last.insert(key.clone(), at)
                        .filter(|&before| before != at)
                        .map(|before| ((before, at), key)),
                );
            }
        }
        links
    }

    fn link(
        &self,
        (older, newer): (usize, usize),
        relation: Relation,
        confidence: f32,
        evidence: String,
    ) -> Relationship {
        let (source, target) = (self.records[newer].id.clone(), self.records[older].id.clone());
        Relationship { source, target, relation, confidence: rounded(confidence), evidence }
    }
}
