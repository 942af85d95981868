//! A stored memory.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::citation::Citation;
use crate::fact::Fact;
use crate::named::named;

/// The most lines of diff that a record shows outside its own project.
pub const FOREIGN_DIFF_LINES: usize = 40;

/// A memory as the store holds it. Its JSON form leaves out what is empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// Eight letters and digits.
    pub id: String,
    /// What sort of memory it is.
    pub kind: Kind,
    /// How far it can be trusted.
    pub status: Status,
    /// Why it has that status, when it was demoted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The runs that verified it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Proof>,
    /// Its text.
    pub content: String,
    /// The caller's label for it, such as `decisions`.
    pub category: Option<String>,
    /// The caller's own fields, which a recall can filter on.
    pub metadata: Map<String, Value>,
    /// When it was first stored.
    pub created_at: Timestamp,
    /// When it was last edited or repeated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Timestamp>,
    /// When `compact` took it out of recall.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archived_at: Option<Timestamp>,
    /// The root of the project that it came from.
    #[serde(skip)]
    pub project: PathBuf,
    /// The same root, when that is not the project which asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<PathBuf>,
    /// Consecutive turns of one conversation or run share it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    /// How sure its author was, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// How often it was stored again.
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: u32,
    /// The statement that it makes, if it is a fact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fact: Option<Fact>,
    /// When a newer value took this fact's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_at: Option<Timestamp>,
    /// The project's files that it names, as they were when it was written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub citations: Vec<Citation>,
    /// The kind's own structured data.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub detail: Value,
    /// Exact-match lookup keys.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// Its position in the store.
    #[serde(skip)]
    pub(crate) seq: i64,
}

impl Record {
    /// The change that a lesson or a failure records.
    pub fn diff(&self) -> Option<&str> {
        self.detail["diff"].as_str().filter(|diff| !diff.is_empty())
    }

    /// The record as a reader sees it: without keys, file hashes and replay data, and with at most
    /// [`FOREIGN_DIFF_LINES`] of diff when it comes from another project.
    #[must_use]
    pub fn abridged(mut self) -> Self {
        self.keys.clear();
        self.citations.clear();
        if let Some(diff) = self.diff() {
            let shown = if self.origin.is_some() { FOREIGN_DIFF_LINES } else { usize::MAX };
            self.detail = serde_json::json!({ "diff": first_lines(diff, shown) });
        }
        self
    }
}

/// At most `limit` lines of `text`, the last of which says how many were left out.
pub(crate) fn first_lines(text: &str, limit: usize) -> String {
    let total = text.lines().count();
    if total <= limit {
        return text.to_owned();
    }
    let kept = limit.saturating_sub(1);
    let head: String = text.split_inclusive('\n').take(kept).collect();
    format!("{head}… {} more lines\n", total - kept)
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

named! {
    /// What sort of memory a record is. Notes stay in their project; the others cross projects.
    #[derive(Default)]
    pub enum Kind as "kind" {
        /// Free text, or a fact.
        #[default]
        Note = "note",
        /// A goal, what was done about it, and how that went.
        Experience = "experience",
        /// An error and the change that fixed it.
        Lesson = "lesson",
        /// An approach that did not work.
        Failure = "failure",
        /// A function with an acceptance test.
        Skill = "skill",
    }
}

named! {
    /// How far a record can be trusted.
    #[derive(Default)]
    pub enum Status as "status" {
        /// Praxis ran a check that showed it to hold.
        Verified = "verified",
        /// Nothing has shown it to hold.
        #[default]
        Unverified = "unverified",
        /// What it rests on has changed.
        Stale = "stale",
        /// A check showed it not to hold.
        Refuted = "refuted",
        /// It is kept out of recall until someone looks at it.
        Quarantined = "quarantined",
    }
}

/// A status that needs no proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Demotion {
    /// See [`Status::Stale`].
    Stale,
    /// See [`Status::Refuted`].
    Refuted,
    /// See [`Status::Unverified`].
    Unverified,
    /// See [`Status::Quarantined`].
    Quarantined,
}

impl From<Demotion> for Status {
    fn from(demotion: Demotion) -> Self {
        match demotion {
            Demotion::Stale => Self::Stale,
            Demotion::Refuted => Self::Refuted,
            Demotion::Unverified => Self::Unverified,
            Demotion::Quarantined => Self::Quarantined,
        }
    }
}

/// The runs that showed a record to hold. The store demands one before it marks anything verified.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proof {
    /// The check that was run.
    pub command: String,
    /// How often it failed without the change.
    pub failed_without: u32,
    /// How often it passed with the change.
    pub passed_with: u32,
}

impl Proof {
    /// Records that `command` failed so often without a change, and passed so often with it.
    pub fn from_runs(command: String, failed_without: u32, passed_with: u32) -> Self {
        Self { command, failed_without, passed_with }
    }
}

impl std::fmt::Display for Proof {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { command, failed_without, passed_with } = self;
        write!(f, "`{command}` failed {failed_without}x without the change and passed {passed_with}x with it")
    }
}
