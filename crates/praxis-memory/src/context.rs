//! Contexts: named groups of memories, which a search can keep to.

use jiff::Timestamp;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::draft::Redactor;
use crate::error::require;
use crate::store::{contexts, new_id};
use crate::write::now;
use crate::{Error, Memory, Result};

const MAX_LABEL_BYTES: usize = 16 << 10;

/// A named group of memories in one project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Context {
    /// Its id. Its name serves wherever this does.
    pub id: String,
    /// Its name, which no other context of the project has.
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// A label.
    pub category: Option<String>,
    /// When it was made.
    pub created_at: Timestamp,
    /// How many memories it has.
    pub memory_count: u32,
}

/// What a new context is called.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContextDraft {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// A label.
    pub category: Option<String>,
}

impl ContextDraft {
    pub(crate) fn checked(mut self) -> Result<Self> {
        require!(!self.name.trim().is_empty(), "a context needs a name");
        clean_labels([Some(&mut self.name), self.description.as_mut(), self.category.as_mut()])?;
        Ok(self)
    }
}

impl Memory {
    /// Makes a context, or returns the one that has this name already.
    pub fn create_context(&self, draft: ContextDraft) -> Result<Context> {
        let draft = draft.checked()?;
        self.store.write(|db| self.ensure_context(db, draft))
    }

    /// The project's contexts, newest first.
    pub fn contexts(&self, category: Option<&str>) -> Result<Vec<Context>> {
        let mut all = self.store.read(|db| contexts::of_project(db, &self.project))?;
        if let Some(wanted) = category.map(str::to_lowercase) {
            all.retain(|context| context.category.as_ref().is_some_and(|own| own.to_lowercase() == wanted));
        }
        Ok(all)
    }

    /// Puts memories into a context: all of them, or none if one is not found.
    pub fn add_to_context(&self, context: &str, ids: &[String]) -> Result<Context> {
        self.set_members(context, ids, true)
    }

    /// Takes memories out of a context. They stay in the store.
    pub fn remove_from_context(&self, context: &str, ids: &[String]) -> Result<Context> {
        self.set_members(context, ids, false)
    }

    /// Deletes a context. Its memories stay in the store.
    pub fn delete_context(&self, context: &str) -> Result<()> {
        self.store.write(|db| contexts::delete(db, &self.find_context(db, context)?.id))
    }

    fn set_members(&self, context: &str, ids: &[String], are_members: bool) -> Result<Context> {
        self.store.write(|db| {
            let context = self.find_context(db, context)?.id;
            for id in ids {
                contexts::set_member(db, &context, self.find(db, id)?.seq, are_members)?;
            }
            self.find_context(db, &context)
        })
    }

    pub(crate) fn ensure_context(&self, db: &Connection, draft: ContextDraft) -> Result<Context> {
        let ContextDraft { name, description, category } = draft;
        if let Some(existing) = contexts::find(db, &self.project, &name)? {
            return Ok(existing);
        }
        let context =
            Context { id: new_id(), name, description, category, created_at: now(), memory_count: 0 };
        contexts::insert(db, &self.project, &context).map(|()| context)
    }

    pub(crate) fn find_context(&self, db: &Connection, id_or_name: &str) -> Result<Context> {
        let found = contexts::find(db, &self.project, id_or_name)?;
        found.ok_or_else(|| Error::NotFound { what: "context", id: id_or_name.to_owned() })
    }
}

/// Refuses oversized names and descriptions, and redacts the others.
pub(crate) fn clean_labels<const N: usize>(labels: [Option<&mut String>; N]) -> Result<()> {
    for label in labels.into_iter().flatten() {
        require!(
            label.len() <= MAX_LABEL_BYTES,
            "a name or a description holds at most {MAX_LABEL_BYTES} bytes"
        );
        Redactor::default().text(label);
    }
    Ok(())
}
