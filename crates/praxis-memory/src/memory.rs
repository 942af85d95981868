//! One project's view of the store.

use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::store::{Store, records};
use crate::{Error, Kind, Record, Result, Settings, Version};

/// A project's own memories, and those that other projects share.
///
/// Opening one is cheap: the model and the index load when they are first needed. Any number of threads
/// and processes may use the same store at once.
pub struct Memory {
    pub(crate) store: Store,
    pub(crate) project: PathBuf,
    pub(crate) settings: Settings,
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
        Ok(Self { store, project, settings: settings.clone() })
    }

    /// The root of the project.
    pub fn project(&self) -> &Path {
        &self.project
    }

    /// The record with this id, archived or not.
    pub fn get(&self, id: &str) -> Result<Record> {
        Ok(self.present(self.store.read(|db| self.find(db, id))?))
    }

    /// What a record said before each of its updates, oldest first.
    pub fn history(&self, id: &str) -> Result<Vec<Version>> {
        self.store.read(|db| records::history(db, self.find(db, id)?.seq))
    }

    /// The records of any sharing project that have one of the keys, newest first.
    pub fn find_by_keys(&self, keys: &[String]) -> Result<Vec<Record>> {
        let (found, scope) = self.store.read(|db| Ok((records::by_keys(db, keys)?, self.scope(db)?)))?;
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
        let scope = self.scope(db)?;
        let found = records::by_id(db, id.trim())?.filter(|record| scope.admits(record));
        found.ok_or_else(|| Error::NotFound { what: "memory", id: id.to_owned() })
    }

    /// Adds what depends on who asks, and when.
    pub(crate) fn present(&self, mut record: Record) -> Record {
        record.origin = (record.project != self.project).then(|| record.project.clone());
        record.check_citations();
        record
    }

    pub(crate) fn scope(&self, db: &Connection) -> Result<Scope<'_>> {
        Ok(Scope {
            project: &self.project,
            shares: self.settings.shares(),
            private: records::private_projects(db)?,
        })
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
