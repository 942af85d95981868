//! Import and export.

mod formats;

use std::io::{Read, Write};
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytesBuilder;
use formats::Entry;
use rusqlite::Connection;
use serde::Serialize;

use crate::draft::{Redactor, to_microseconds};
use crate::error::require;
use crate::store::{contexts, records};
use crate::{ContextDraft, Error, Memory, Progress, Record, Result, Task, Version};

/// The most bytes that one import reads.
pub const MAX_IMPORT_BYTES: u64 = 4 << 30;
/// How many memories go into one transaction, between which other writers get their turn.
const BATCH: usize = 1000;

/// What an import did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    /// How many memories were added.
    pub imported: usize,
    /// How many were there already.
    pub duplicates: usize,
    /// How many credentials were replaced.
    pub redacted: usize,
    /// The entries that could not be used.
    pub rejected: Vec<Rejection>,
    /// Why the memories could not be embedded yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

/// An entry that was left out of an import.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Rejection {
    /// Where it is.
    #[serde(flatten)]
    pub position: Position,
    /// What is wrong with it.
    pub error: String,
}

/// A place in an imported file, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    /// A line of JSON Lines.
    Line(usize),
    /// An item of a JSON document's list.
    Item(usize),
}

impl std::fmt::Display for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.position {
            Position::Line(number) => write!(f, "line {number}: {}", self.error),
            Position::Item(number) => write!(f, "item {number}: {}", self.error),
        }
    }
}

/// A record with all that hangs on it, as one line of an export.
#[derive(Serialize)]
struct Dossier {
    #[serde(flatten)]
    record: Record,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    history: Vec<Version>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    contexts: Vec<ContextDraft>,
}

impl Memory {
    /// Adds the memories in Praxis's JSON Lines, rec-praxis-rlm's, or Prax's JSON files to this project, all
    /// as unverified. What is there already is left alone, so an interrupted import can be run again.
    pub fn import(&self, input: impl Read) -> Result<Imported> {
        let mut bytes = Vec::new();
        let mut decoder = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input.take(MAX_IMPORT_BYTES + 1));
        decoder
            .read_to_end(&mut bytes)
            .map_err(|cause| Error::Io { action: "read the import".into(), cause })?;
        require!(
            bytes.len() as u64 <= MAX_IMPORT_BYTES,
            "an import holds at most {MAX_IMPORT_BYTES} bytes; split the file"
        );

        let items = formats::items(&bytes)?;
        let mut outcome = Imported::default();
        let mut progress = Progress { task: Task::Import, done: 0, total: items.len() as u64 };
        for batch in items.chunks(BATCH) {
            let mut ready = Vec::new();
            for (position, item) in batch {
                match item.read().and_then(|entry| entry.map(|entry| self.prepare_entry(entry)).transpose()) {
                    Ok(prepared) => ready.extend(prepared),
                    Err(error) => {
                        let error = praxis_secrets::redact(&error.to_string()).text.into_owned();
                        outcome.rejected.push(Rejection { position: *position, error });
                    }
                }
            }
            self.store.write(|db| {
                ready.into_iter().try_for_each(|prepared| self.insert_entry(db, prepared, &mut outcome))
            })?;
            progress.done += batch.len() as u64;
            self.report(progress);
        }
        match self.embed_backlog() {
            Err(error @ Error::Model(_)) => {
                outcome.notice = Some(format!("found by their words only for now: {error}"));
            }
            other => drop(other?),
        }
        // Indexing now spares the first recall the wait.
        self.view()?;
        Ok(outcome)
    }

    /// Writes this project's own memories as JSON Lines, oldest first, and returns how many there were.
    pub fn export(&self, output: impl Write) -> Result<usize> {
        self.export_lines(0..usize::MAX, output)
    }

    /// Writes some lines of the export, counted from 0, and returns how many it has in all.
    pub fn export_lines(&self, lines: Range<usize>, mut output: impl Write) -> Result<usize> {
        let failed = |cause| Error::Io { action: "write the export".into(), cause };
        let mut count = 0;
        self.store.read(|db| {
            records::each_of_project(db, &self.project, |record| {
                count += 1;
                if !lines.contains(&(count - 1)) {
                    return Ok(());
                }
                let contexts = contexts::of_record(db, &self.project, record.seq)?.into_iter();
                let contexts = contexts.map(|own| ContextDraft {
                    name: own.name,
                    description: own.description,
                    category: own.category,
                });
                let dossier = Dossier {
                    history: records::history(db, record.seq)?,
                    contexts: contexts.collect(),
                    record,
                };
                serde_json::to_writer(&mut output, &dossier)
                    .map_err(Into::into)
                    .and_then(|()| writeln!(output))
                    .map_err(failed)
            })
        })?;
        output.flush().map_err(failed)?;
        Ok(count)
    }

    fn prepare_entry(&self, entry: Entry) -> Result<Prepared> {
        let is_dated = entry.draft.created_at.is_some();
        let (mut record, count) = entry.draft.into_record(&self.project)?;
        record.validate_experience(&self.settings.experiences)?;
        record.id = entry.id.filter(|id| is_usable_id(id)).unwrap_or_default();
        record.repeats = entry.repeats;
        record.updated_at = entry.updated_at.map(to_microseconds);
        record.archived_at = entry.archived_at.map(to_microseconds);
        record.citations = entry.citations;
        if record.citations.is_empty() {
            record.cite_files();
        }
        let (mut history, mut redactor) = (entry.history, Redactor { count });
        for version in &mut history {
            redactor.text(&mut version.content);
            redactor.object(&mut version.metadata);
            if let Some(category) = &mut version.category {
                redactor.text(category);
            }
        }
        let contexts = entry.contexts.into_iter().map(ContextDraft::checked).collect::<Result<_>>()?;
        Ok(Prepared { dossier: Dossier { record, history, contexts }, is_dated, redacted: redactor.count })
    }

    fn insert_entry(&self, db: &Connection, prepared: Prepared, outcome: &mut Imported) -> Result<()> {
        let Dossier { mut record, history, contexts } = prepared.dossier;
        let is_as_old = |other: &Record| other.created_at == record.created_at;
        // A fact may have had the same value in several periods.
        let is_same = |twin: &Record| record.fact.is_none() || !prepared.is_dated || is_as_old(twin);
        let was_edited = |same_id: Record| {
            same_id.project == record.project && is_as_old(&same_id) && same_id.updated_at > record.updated_at
        };
        if records::twins(db, &record)?.iter().any(is_same)
            || records::by_id(db, &record.id)?.is_some_and(was_edited)
        {
            outcome.duplicates += 1;
            return Ok(());
        }
        records::insert(db, &mut record)?;
        for version in &history {
            records::add_version(db, record.seq, version)?;
        }
        for context in contexts {
            contexts::set_member(db, &self.ensure_context(db, context)?.id, record.seq, true)?;
        }
        outcome.imported += 1;
        outcome.redacted += prepared.redacted;
        Ok(())
    }
}

struct Prepared {
    dossier: Dossier,
    is_dated: bool,
    redacted: usize,
}

fn is_usable_id(id: &str) -> bool {
    id.len() <= 64
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        && praxis_secrets::find(id).is_empty()
}
