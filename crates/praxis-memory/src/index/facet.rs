//! What filters ask about a record. Facets are indexed as terms, beside its words.

use std::hash::{Hash, Hasher};
use std::path::Path;

use serde_json::{Map, Value};
use xxhash_rust::xxh3::Xxh3Default;

use crate::words::Term;
use crate::{Kind, Record, Status};

#[derive(Hash)]
pub(crate) enum Facet<'a> {
    Project(&'a Path),
    Kind(Kind),
    Status(Status),
    /// In lower case.
    Category(&'a str),
    Thread(&'a Path, &'a str),
    /// A metadata field's dotted path, and its value as text.
    Field(&'a str, &'a str),
    Feature(&'a str),
    Failure,
    Fact,
    HasConfidence,
    Unembedded,
    /// The first passage of a record that has many.
    Long,
}

impl Facet<'_> {
    pub fn term(&self) -> Term {
        let mut hasher = Xxh3Default::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    pub fn category(name: &str) -> Term {
        Facet::Category(&name.trim().to_lowercase()).term()
    }

    /// A term for each scalar in `metadata`. An array's items each stand for the array.
    pub fn fields(metadata: &Map<String, Value>) -> Vec<Term> {
        fn collect(path: &str, value: &Value, terms: &mut Vec<Term>) {
            match value {
                Value::Array(items) => items.iter().for_each(|item| collect(path, item, terms)),
                Value::Object(fields) => {
                    fields.iter().for_each(|(name, value)| collect(&format!("{path}.{name}"), value, terms));
                }
                Value::String(text) => terms.push(Facet::Field(path, text).term()),
                Value::Number(number) => {
                    terms.push(Facet::Field(path, number.to_string().trim_end_matches(".0")).term());
                }
                other => terms.push(Facet::Field(path, &other.to_string()).term()),
            }
        }
        let mut terms = Vec::new();
        for (name, value) in metadata {
            collect(name, value, &mut terms);
        }
        terms
    }
}

impl Record {
    pub(super) fn thread_facet(&self) -> Option<Term> {
        self.thread.as_ref().map(|thread| Facet::Thread(&self.project, thread).term())
    }

    pub(super) fn facets(&self, is_embedded: bool) -> Vec<Term> {
        let flags = [
            (Facet::Project(&self.project), true),
            (Facet::Kind(self.kind), true),
            (Facet::Status(self.status), true),
            (Facet::Failure, self.is_failure()),
            (Facet::Fact, self.fact.is_some()),
            (Facet::HasConfidence, self.confidence.is_some()),
            (Facet::Unembedded, !is_embedded),
        ];
        let mut terms = Facet::fields(&self.metadata);
        terms.extend(flags.iter().filter(|(_, applies)| *applies).map(|(facet, _)| facet.term()));
        terms.extend(self.category.as_deref().map(Facet::category));
        terms.extend(self.thread_facet());
        terms.extend(self.features().iter().map(|feature| Facet::Feature(feature).term()));
        terms
    }
}
