//! One project's view of the store.

use std::path::{Path, PathBuf};

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use rusqlite::Connection;
use serde::Serialize;

use crate::draft::require_fraction;
use crate::embedding::Embedding;
use crate::index::{Index, Selection, View};
use crate::store::{Store, contexts, records, usage};
use crate::{Error, Filter, Kind, Progress, Record, Result, Settings, Version};

/// Only the first results of a recall count as used.
const USES_PER_RECALL: usize = 3;
const USES_PER_SAVE: usize = 60;

/// A project's own memories, and those that other projects share.
///
/// Opening one is cheap: the model and the index load when they are first needed. Any number of threads
/// and processes may use the same store at once.
pub struct Memory {
    pub(crate) store: Store,
    pub(crate) project: PathBuf,
    pub(crate) settings: Settings,
    pub(crate) embedding: Embedding,
    pub(crate) index: Index,
    reporter: Mutex<Box<dyn Fn(Progress) + Send + Sync>>,
    /// Records that were recalled, and have yet to be counted in the store.
    used: Mutex<Vec<i64>>,
}

/// A record with its past.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Inspected {
    /// The record, [abridged](Record::abridged).
    #[serde(flatten)]
    pub record: Record,
    /// What it said before each of its updates, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Version>,
    /// The names of the contexts that it is in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contexts: Vec<String>,
}

impl Memory {
    /// Opens the store in `home`, creating it if need be, for the project whose root is `project`.
    pub fn open(home: &Path, project: &Path, settings: &Settings) -> Result<Self> {
        settings.validate()?;
        let root = project.canonicalize().map_err(Error::io("find the project", project))?;
        let project = PathBuf::from(root.to_string_lossy().into_owned());
        let store = Store::open(home)?;
        let was_private = store.read(records::private_projects)?.contains(&project);
        if was_private == settings.shares() {
            store.write(|db| records::set_private(db, &project, !settings.shares()))?;
        }
        let embedding = Embedding::new(&settings.embedding, &project);
        let index = Index::new(home, &embedding.space);
        Ok(Self {
            store,
            project,
            settings: settings.clone(),
            embedding,
            index,
            reporter: Mutex::new(Box::new(drop)),
            used: Mutex::default(),
        })
    }

    /// Has downloads, imports and embedding report to `report`.
    pub fn on_progress(&self, report: impl Fn(Progress) + Send + Sync + 'static) {
        *crate::lock(&self.reporter) = Box::new(report);
    }

    /// The root of the project.
    pub fn project(&self) -> &Path {
        &self.project
    }

    /// The record with this id, archived or not.
    pub fn get(&self, id: &str) -> Result<Record> {
        Ok(self.present(self.store.read(|db| self.find(db, id))?))
    }

    /// All that a reader is shown of one record.
    pub fn inspect(&self, id: &str) -> Result<Inspected> {
        self.store.read(|db| {
            let record = self.find(db, id)?;
            let contexts = contexts::of_record(db, &self.project, record.seq)?
                .into_iter()
                .map(|context| context.name)
                .collect();
            Ok(Inspected {
                history: records::history(db, record.seq)?,
                contexts,
                record: self.present(record).abridged(),
            })
        })
    }

    /// The records of any sharing project that have one of the keys, newest first.
    pub fn find_by_keys(&self, keys: &[String]) -> Result<Vec<Record>> {
        let (found, scope) = self.store.read(|db| Ok((records::by_keys(db, keys)?, self.scope_in(db)?)))?;
        Ok(found
            .into_iter()
            .filter(|record| scope.admits(record))
            .map(|record| self.present(record))
            .collect())
    }

    /// This project's own records of one kind, oldest first.
    pub fn of_project(&self, kind: Kind) -> Result<Vec<Record>> {
        let found = self.store.read(|db| records::of_project(db, &self.project, kind))?;
        Ok(found.into_iter().map(|record| self.present(record)).collect())
    }

    /// The record as it is stored, if this project may see it.
    pub(crate) fn find(&self, db: &Connection, id: &str) -> Result<Record> {
        let scope = self.scope_in(db)?;
        let found = records::by_id(db, id.trim())?.filter(|record| scope.admits(record));
        found.ok_or_else(|| Error::NotFound { what: "memory", id: id.to_owned() })
    }

    /// Adds what depends on who asks, and when.
    pub(crate) fn present(&self, mut record: Record) -> Record {
        record.origin = (record.project != self.project).then(|| record.project.clone());
        record.check_citations();
        record
    }

    pub(crate) fn report(&self, progress: Progress) {
        crate::lock(&self.reporter)(progress);
    }

    pub(crate) fn view(&self) -> Result<Arc<View>> {
        self.store.read(|db| self.index.view(db))
    }

    /// What this project can see and `filter` lets through.
    pub(crate) fn select(&self, filter: &Filter) -> Result<Selection> {
        require_fraction("min_confidence", filter.min_confidence)?;
        self.store.read(|db| {
            let mut selection = self.index.view(db)?.select(filter, &self.scope_in(db)?);
            if let Some(context) = &filter.context {
                selection.restrict_to(contexts::members(db, &self.find_context(db, context)?.id)?);
            }
            Ok(selection)
        })
    }

    /// Counts recalls towards each record's utility. They are saved in batches, so that a recall seldom writes.
    pub(crate) fn note_use(&self, seqs: impl Iterator<Item = i64>) {
        let mut used = crate::lock(&self.used);
        used.extend(seqs.take(USES_PER_RECALL));
        let is_due = used.len() >= USES_PER_SAVE;
        drop(used);
        if is_due {
            self.save_use();
        }
    }

    /// The counts only guide `compact`, so they are given up when the store is busy or read-only.
    pub(crate) fn save_use(&self) {
        let used = std::mem::take(&mut *crate::lock(&self.used));
        if !used.is_empty() {
            self.store.write_if_idle(|db| usage::add(db, &used, Timestamp::now())).ok();
        }
    }

    fn scope_in(&self, db: &Connection) -> Result<Scope<'_>> {
        Ok(Scope {
            project: &self.project,
            shares: self.settings.shares(),
            private: records::private_projects(db)?,
        })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.save_use();
    }
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Memory").field("project", &self.project).finish_non_exhaustive()
    }
}

/// Whose records a project may see.
pub(crate) struct Scope<'a> {
    pub project: &'a Path,
    pub shares: bool,
    pub private: Vec<PathBuf>,
}

impl Scope<'_> {
    pub fn admits(&self, record: &Record) -> bool {
        record.project == self.project
            || self.shares && record.kind != Kind::Note && !self.private.contains(&record.project)
    }
}
