//! Contexts and their members.

use std::path::Path;

use rusqlite::{Connection, Params};

use super::columns::Time;
use super::{execute, select};
use crate::{Context, Result};

pub(crate) fn insert(db: &Connection, project: &Path, context: &Context) -> Result<()> {
    let Context { id, name, description, category, created_at, .. } = context;
    let values = (id, project.to_string_lossy(), name, description, category, Time(*created_at));
    execute(db, "INSERT INTO contexts VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
}

pub(crate) fn delete(db: &Connection, id: &str) -> Result<()> {
    execute(db, "DELETE FROM contexts WHERE id = ?", [id]).map(drop)
}

pub(crate) fn find(db: &Connection, project: &Path, id_or_name: &str) -> Result<Option<Context>> {
    let condition = "project = ?1 AND (id = ?2 OR name = ?2) ORDER BY id = ?2";
    Ok(matching(db, condition, (project.to_string_lossy(), id_or_name))?.pop())
}

pub(crate) fn of_project(db: &Connection, project: &Path) -> Result<Vec<Context>> {
    matching(db, "project = ? ORDER BY created_at DESC", [project.to_string_lossy()])
}

pub(crate) fn of_record(db: &Connection, project: &Path, seq: i64) -> Result<Vec<Context>> {
    let condition = "id IN (SELECT context FROM context_members WHERE seq = ?) AND project = ? ORDER BY name";
    matching(db, condition, (seq, project.to_string_lossy()))
}

pub(crate) fn set_member(db: &Connection, context: &str, seq: i64, is_member: bool) -> Result<()> {
    let sql = if is_member {
        "INSERT OR IGNORE INTO context_members VALUES (?, ?)"
    } else {
        "DELETE FROM context_members WHERE context = ? AND seq = ?"
    };
    execute(db, sql, (context, seq)).map(drop)
}

pub(crate) fn members(db: &Connection, context: &str) -> Result<Vec<i64>> {
    select(db, "SELECT seq FROM context_members WHERE context = ?", [context], |row| row.get(0))
}

/// Every record that is in some context.
pub(crate) fn all_members(db: &Connection) -> Result<Vec<i64>> {
    select(db, "SELECT DISTINCT seq FROM context_members", [], |row| row.get(0))
}

fn matching(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Context>> {
    let sql = format!(
        "SELECT id, name, description, category, created_at, \
         (SELECT count(*) FROM context_members WHERE context = id) FROM contexts WHERE {condition}"
    );
    select(db, &sql, params, |row| {
        Ok(Context {
            id: row.get(0)?,
            name: row.get(1)?,
            description: row.get(2)?,
            category: row.get(3)?,
            created_at: row.get::<_, Time>(4)?.0,
            memory_count: row.get(5)?,
        })
    })
}
