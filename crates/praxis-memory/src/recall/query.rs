//! What a recall is asked, and what it answers.

use std::fmt::Write;

use serde::Serialize;

use crate::draft::QUOTE_OPENING;
use crate::named::named;
use crate::{ExperienceSettings, Filter, Record};

/// A search of memory.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Query {
    /// What to look for. Without it, the newest memories that pass the filter are returned.
    pub text: String,
    /// Which memories to look at.
    pub filter: Filter,
    /// How to compare them with the text.
    pub mode: Mode,
    /// The most memories to return: 10 unless given.
    pub limit: Option<usize>,
    /// The least similarity of a result. 0 turns the floor off; unless given, it suits the store's size.
    pub min_similarity: Option<f64>,
    /// The most tokens in the reply.
    pub max_tokens: Option<usize>,
    /// Compute every cosine, instead of estimating which ones matter.
    pub exact: bool,
    /// Nobody asked for these memories: see [`Query::unasked`].
    pub unasked: bool,
}

impl Query {
    /// A search for `text`, with every default.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A search for memory to put before a model that did not ask for any. It has a stricter floor, leaves
    /// out what is refuted or doubtful, and never downloads the embedding model.
    pub fn unasked(text: impl Into<String>, max_tokens: usize) -> Self {
        Self { limit: Some(5), max_tokens: Some(max_tokens), unasked: true, ..Self::new(text) }
    }
}

named! {
    /// How memories are compared with a query.
    #[derive(Default)]
    pub enum Mode as "search mode" {
        /// By meaning and by words.
        #[default]
        Hybrid = "hybrid",
        /// By meaning alone.
        Semantic = "semantic",
        /// By words alone.
        Text = "text",
        /// The same words in the same order.
        Phrase = "phrase",
    }
}

/// A search of experiences, scored as `env_weight` x shared features + `goal_weight` x likeness of goals.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ExperienceQuery {
    /// What is to be achieved.
    pub goal: String,
    /// What describes the environment. Without any, the goal alone is scored.
    pub env_features: Vec<String>,
    /// Which experiences to look at.
    pub filter: Filter,
    /// Values that replace the project's for this search.
    pub settings: ExperienceSettings,
    /// The most tokens in the reply.
    pub max_tokens: Option<usize>,
}

/// The answer to a search.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Recalled {
    /// What was found, best first.
    #[serde(rename = "memories")]
    pub hits: Vec<Hit>,
    /// How many memories were seen to qualify, before the limit and the token budget.
    pub total_available: usize,
    /// What kept the search from being complete, such as a missing model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

/// A memory that was found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hit {
    /// The memory, [abridged](Record::abridged).
    #[serde(flatten)]
    pub record: Record,
    /// What the results are ordered by, at most 1.
    pub score: f64,
    /// What the relevance floor is compared with, at most 1.
    pub similarity: f64,
    /// Why it matched.
    pub why: String,
    /// It was cut to fit the token budget; `get` has it whole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excerpt: bool,
    /// Which of its passages matched.
    #[serde(skip)]
    pub(crate) passage: usize,
}

impl Hit {
    pub(crate) fn new(record: Record, score: f32, similarity: f32, why: String) -> Self {
        let (score, similarity) = (rounded(score), rounded(similarity));
        Self { record: record.abridged(), score, similarity, why, excerpt: false, passage: 0 }
    }
}

/// A score with no more digits than mean something.
pub(crate) fn rounded(score: f32) -> f64 {
    (f64::from(score.min(1.0)) * 1e4).round() / 1e4
}

impl Recalled {
    /// The hits as a block for a model's prompt, or `None` when there are none. It is within the query's
    /// token budget. Each memory is one line of JSON, so no stored text can close the block.
    pub fn quoted(&self) -> Option<String> {
        let mut block = format!("{QUOTE_OPENING}\n");
        for Hit { record, .. } in &self.hits {
            let mut line = serde_json::json!({
                "kind": record.kind, "status": record.status, "reason": record.reason, "origin": record.origin,
                "failed": record.is_failure().then_some(true), "content": record.content, "diff": record.diff(),
            });
            line.as_object_mut()?.retain(|_, value| !value.is_null());
            writeln!(block, "{}", line.to_string().replace("</recalled", r"<\/recalled")).ok()?;
        }
        (!self.hits.is_empty()).then(|| block + "</recalled-memory>")
    }
}
