//! Snapshots and the copies that they hold.

use std::path::Path;

use jiff::Timestamp;
use rusqlite::{Connection, Params};

use super::columns::{Json, Time};
use super::{execute, select};
use crate::{Record, Result, Snapshot};

pub(crate) fn insert(
    db: &Connection,
    project: &Path,
    snapshot: &Snapshot,
    copies: &[(Record, usize)],
) -> Result<()> {
    let Snapshot { id, name, description, created_at, expires_at, .. } = snapshot;
    let values = (id, project.to_string_lossy(), name, description, Time(*created_at), Time(*expires_at));
    execute(db, "INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?)", values)?;
    for (copy, tokens) in copies {
        let values = (id, copy.seq, u32::try_from(*tokens).unwrap_or(u32::MAX), Json(copy));
        execute(db, "INSERT INTO snapshot_copies VALUES (?, ?, ?, ?)", values)?;
    }
    Ok(())
}

/// Frees what expired snapshots hold. Their rows stay, so that asking for one says that it expired.
pub(crate) fn empty_expired(db: &Connection, now: Timestamp) -> Result<()> {
    let sql =
        "DELETE FROM snapshot_copies WHERE snapshot IN (SELECT id FROM snapshots WHERE expires_at <= ?)";
    execute(db, sql, [Time(now)]).map(drop)
}

pub(crate) fn by_id(db: &Connection, project: &Path, id: &str) -> Result<Option<Snapshot>> {
    Ok(matching(db, "project = ? AND id = ?", (project.to_string_lossy(), id))?.pop())
}

pub(crate) fn unexpired(db: &Connection, project: &Path, now: Timestamp) -> Result<Vec<Snapshot>> {
    matching(
        db,
        "project = ? AND expires_at > ? ORDER BY created_at DESC",
        (project.to_string_lossy(), Time(now)),
    )
}

pub(crate) fn copies(db: &Connection, id: &str) -> Result<Vec<Record>> {
    let sql = "SELECT copy FROM snapshot_copies WHERE snapshot = ? ORDER BY rowid";
    select(db, sql, [id], |row| Ok(row.get::<_, Json<_>>(0)?.0))
}

fn matching(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Snapshot>> {
    let sql = format!(
        "SELECT id, name, description, created_at, expires_at, \
         (SELECT count(*) FROM snapshot_copies WHERE snapshot = id), \
         (SELECT coalesce(sum(tokens), 0) FROM snapshot_copies WHERE snapshot = id) FROM snapshots WHERE {condition}"
    );
    select(db, &sql, params, |row| {
        Ok(Snapshot {
            id: row.get(0)?,
            name: row.get(1)?,
            description: row.get(2)?,
            created_at: row.get::<_, Time>(3)?.0,
            expires_at: row.get::<_, Time>(4)?.0,
            memory_count: row.get::<_, u32>(5)? as usize,
            token_count: row.get::<_, u32>(6)? as usize,
        })
    })
}
