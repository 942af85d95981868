//! Adding, changing and erasing memories.

use jiff::Timestamp;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::draft::{Redactor, admit, to_microseconds};
use crate::embedding::vector::Vectors;
use crate::error::require;
use crate::store::{records, vectors};
use crate::{Demotion, Draft, Error, Memory, Proof, Record, Result, Status};

/// The outcome of a write.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Stored {
    /// The memory as it now stands.
    #[serde(rename = "memory")]
    pub record: Record,
    /// How many credentials were replaced.
    pub redacted: usize,
    /// It was stored already, and has been reinforced.
    pub repeated: bool,
    /// Why it could not be embedded yet. It is found by its words meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

/// The parts of a record to replace.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edit {
    /// New text. A verified record loses its proof with its old text.
    pub content: Option<String>,
    /// A new category. An empty one removes it.
    pub category: Option<String>,
    /// Fields to set; the others stay. A null removes its field.
    pub metadata: Option<Map<String, Value>>,
    /// A new confidence.
    pub confidence: Option<f64>,
}

/// What a record said before an update.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// Its text.
    pub content: String,
    /// Its category.
    pub category: Option<String>,
    /// Its metadata.
    #[serde(default)]
    pub metadata: Map<String, Value>,
    /// Its confidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// When the update came.
    pub replaced_at: Timestamp,
}

impl Memory {
    /// Stores a memory as unverified, or reinforces the one that it repeats exactly.
    pub fn add(&self, draft: Draft) -> Result<Stored> {
        self.add_with(draft, |record| self.embed_new(record))
    }

    /// Like [`Memory::add`], but never loads the model. A later recall embeds the memory.
    pub fn add_unembedded(&self, draft: Draft) -> Result<Stored> {
        self.add_with(draft, |_| Ok(None))
    }

    fn add_with(&self, draft: Draft, embed: impl Fn(&Record) -> Result<Option<Vectors>>) -> Result<Stored> {
        let (mut record, redacted) = draft.into_record(&self.project)?;
        record.validate_experience(&self.settings.experiences)?;
        record.cite_files();
        let embedded = embed(&record);
        self.store.write(|db| {
            let (record, repeated) = add_or_reinforce(db, record)?;
            let notice = self.save_vectors(db, &record, embedded)?;
            Ok(Stored { record, redacted, repeated, notice })
        })
    }

    /// Saves a record's vectors. If the model gave none that can be kept, the write goes on and says why.
    fn save_vectors(
        &self,
        db: &Connection,
        record: &Record,
        embedded: Result<Option<Vectors>>,
    ) -> Result<Option<String>> {
        let save = |vectors: Vectors| vectors::save(db, record.seq, &self.embedding.space, &vectors);
        match embedded.and_then(|vectors| vectors.map_or(Ok(()), save)) {
            Err(error @ Error::Model(_)) => {
                Ok(Some(format!("stored, but found by its words only for now: {error}")))
            }
            other => other.map(|()| None),
        }
    }

    /// Changes a memory, and keeps what it said before in its history. The next recall embeds new text.
    pub fn update(&self, id: &str, edit: Edit) -> Result<Stored> {
        require!(
            edit != Edit::default(),
            "nothing to update: give content, a category, metadata or a confidence"
        );
        let (record, redacted) = self.store.write(|db| {
            let old = self.find(db, id)?;
            let mut new = edit.apply(old.clone())?;
            let redacted = admit(&mut new)?;
            if new != old {
                if new.content != old.content {
                    vectors::forget(db, new.seq)?;
                }
                let replaced_at = now();
                new.updated_at = Some(replaced_at);
                let Record { content, category, metadata, confidence, .. } = old;
                records::add_version(
                    db,
                    new.seq,
                    &Version { content, category, metadata, confidence, replaced_at },
                )?;
                records::save(db, &new)?;
            }
            Ok((new, redacted))
        })?;
        Ok(Stored { record: self.present(record), redacted, repeated: false, notice: None })
    }

    /// Erases a memory, with its history, its copies in snapshots and its traces in the index.
    pub fn delete(&self, id: &str) -> Result<()> {
        let gone = self.store.write(|db| records::delete(db, &self.find(db, id)?))?;
        self.index.discard(&gone)?;
        self.store.scrub()
    }

    /// Marks a record verified. There is no other way to that status.
    pub fn prove(&self, id: &str, proof: &Proof) -> Result<Record> {
        require!(
            proof.failed_without > 0 && proof.passed_with > 0,
            "a proof needs a run that failed without the change and one that passed with it"
        );
        let mut proof = proof.clone();
        Redactor::default().text(&mut proof.command);
        self.set_status(id, Status::Verified, None, Some(proof))
    }

    /// Takes a record's proof away, and says why.
    pub fn demote(&self, id: &str, to: Demotion, reason: &str) -> Result<Record> {
        self.set_status(id, to.into(), Some(praxis_secrets::redact(reason).text.into_owned()), None)
    }

    fn set_status(
        &self,
        id: &str,
        status: Status,
        reason: Option<String>,
        evidence: Option<Proof>,
    ) -> Result<Record> {
        let record = self.store.write(|db| {
            let record = Record { status, reason, evidence, ..self.find(db, id)? };
            records::save(db, &record).map(|()| record)
        })?;
        Ok(self.present(record))
    }
}

impl Record {
    /// Shows the record as it read at `time`.
    pub(crate) fn rewind(&mut self, time: Timestamp, history: Vec<Version>) {
        if let Some(then) = history.into_iter().find(|version| version.replaced_at > time) {
            if then.content != self.content {
                (self.status, self.reason, self.evidence) = (Status::Unverified, None, None);
            }
            (self.content, self.category) = (then.content, then.category);
            (self.metadata, self.confidence) = (then.metadata, then.confidence);
        }
    }
}

impl Edit {
    fn apply(self, mut record: Record) -> Result<Record> {
        for (name, value) in self.metadata.unwrap_or_default() {
            if value.is_null() {
                record.metadata.shift_remove(&name);
            } else {
                record.metadata.insert(name, value);
            }
        }
        record.category = self.category.or(record.category);
        record.confidence = self.confidence.or(record.confidence);
        if let Some(content) = self.content {
            if content != record.content {
                require!(
                    record.fact.is_none(),
                    "a fact is not edited: store its new value, which supersedes it"
                );
                require!(
                    record.goal().is_none(),
                    "an experience is not edited: store a new one, and delete this"
                );
                (record.status, record.reason, record.evidence) = (Status::Unverified, None, None);
                record.content = content;
            }
            record.cite_files();
        }
        Ok(record)
    }
}

/// Returns the stored record, and whether it was there before.
fn add_or_reinforce(db: &Connection, mut record: Record) -> Result<(Record, bool)> {
    let twin = records::twins(db, &record)?.pop();
    // A value that comes back after it was superseded begins a new period.
    let is_undated = record.fact.as_ref().is_some_and(|fact| fact.valid_from.is_none());
    let returns =
        |twin: &Record| is_undated && twin.superseded_at.is_some_and(|end| end <= record.created_at);
    if let Some(mut twin) = twin.filter(|twin| !returns(twin)) {
        twin.repeats = twin.repeats.saturating_add(1);
        twin.confidence = record.confidence.or(twin.confidence);
        (twin.updated_at, twin.archived_at, twin.citations) = (Some(now()), None, record.citations);
        records::save(db, &twin)?;
        return Ok((twin, true));
    }
    records::insert(db, &mut record)?;
    if record.fact.is_some() {
        record = records::by_seq(db, record.seq)?.unwrap_or(record);
    }
    Ok((record, false))
}

pub(crate) fn now() -> Timestamp {
    to_microseconds(Timestamp::now())
}
