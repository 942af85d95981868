//! Statements that hold for a time, until a newer value takes their place.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::record::is_default;
use crate::{Draft, Record, Result};

/// A subject, a relation and an object: `api`, `listens on`, `8080`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fact {
    /// What the fact is about.
    pub subject: String,
    /// What is said about it.
    pub relation: String,
    /// The value.
    pub object: String,
    /// When it began to hold, if not when it was stored.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::time::optional")]
    pub valid_from: Option<Timestamp>,
    /// When it stops holding, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::time::optional")]
    pub valid_until: Option<Timestamp>,
    /// The relation has several values at once, as `depends on` does, so this one supersedes none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub multiple: bool,
}

impl Fact {
    pub(crate) fn validate(&self) -> Result<()> {
        for (name, part) in
            [("subject", &self.subject), ("relation", &self.relation), ("object", &self.object)]
        {
            require!(!part.trim().is_empty(), "a fact's {name} cannot be empty");
        }
        if let (Some(from), Some(until)) = (self.valid_from, self.valid_until) {
            require!(from < until, "a fact cannot end ({until}) before it begins ({from})");
        }
        Ok(())
    }
}

impl Draft {
    /// A note that states `fact`.
    pub fn fact(fact: Fact) -> Self {
        let content = format!("{} {} {}", fact.subject, fact.relation.replace('_', " "), fact.object);
        Self { content, category: Some("facts".into()), fact: Some(fact), ..Self::default() }
    }
}

impl Record {
    /// When the record began to hold: a fact's own start, or else its creation.
    pub fn valid_from(&self) -> Timestamp {
        self.fact.as_ref().and_then(|fact| fact.valid_from).unwrap_or(self.created_at)
    }

    /// When a fact ended or was superseded, whichever came first.
    pub fn valid_until(&self) -> Option<Timestamp> {
        self.fact.as_ref()?.valid_until.into_iter().chain(self.superseded_at).min()
    }

    /// What the facts that supersede each other have in common.
    pub(crate) fn topic(&self) -> Option<Vec<u8>> {
        let fact = self.fact.as_ref().filter(|fact| !fact.multiple)?;
        let name = format!("{}\0{}\0{}", self.project.display(), plain(&fact.subject), plain(&fact.relation));
        Some(blake3::hash(name.as_bytes()).as_bytes()[..16].to_vec())
    }
}

/// A part of a fact without regard to case, spacing or underscores.
pub(crate) fn plain(part: &str) -> String {
    part.to_lowercase().replace('_', " ").split_whitespace().collect::<Vec<_>>().join(" ")
}
