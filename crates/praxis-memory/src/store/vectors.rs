//! The vectors of each record, by the space that they belong to.

use std::path::Path;

use rusqlite::Connection;

use super::{execute, select};
use crate::embedding::vector::Vectors;
use crate::{Error, Result};

pub(crate) fn save(db: &Connection, seq: i64, space: &str, vectors: &Vectors) -> Result<()> {
    let known = select(
        db,
        "INSERT INTO spaces (space, dimensions) VALUES (?1, ?2) \
         ON CONFLICT DO UPDATE SET dimensions = coalesce(dimensions, ?2) RETURNING dimensions",
        (space, u32::try_from(vectors.dimensions).unwrap_or(u32::MAX)),
        |row| Ok(row.get::<_, u32>(0)? as usize),
    )?;
    if let Some(&known) = known.iter().find(|&&known| known != vectors.dimensions) {
        return Err(changed_shape(known, vectors.dimensions));
    }
    execute(db, "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", (seq, space, &vectors.bytes)).map(drop)
}

/// The error for an endpoint that has swapped its model without changing the name.
pub(crate) fn changed_shape(before: usize, now: usize) -> Error {
    Error::Model(format!(
        "it now gives {now} dimensions where it gave {before}; give the new model a name of its own in \
         memory.embedding.model, then run `praxis memory reindex`"
    ))
}

pub(crate) fn of_record(db: &Connection, seq: i64, space: &str) -> Result<Option<Vectors>> {
    let sql =
        "SELECT dimensions, passages FROM vectors JOIN spaces USING (space) WHERE seq = ? AND space = ?";
    let read =
        |row: &rusqlite::Row| Ok(Vectors { dimensions: row.get::<_, u32>(0)? as usize, bytes: row.get(1)? });
    Ok(select(db, sql, (seq, space), read)?.pop())
}

/// Drops a record's vectors in every space, since its text has changed.
pub(crate) fn forget(db: &Connection, seq: i64) -> Result<()> {
    execute(db, "DELETE FROM vectors WHERE seq = ?", [seq]).map(drop)
}

/// Drops a project's vectors outside the space `kept`.
pub(crate) fn prune(db: &Connection, project: &Path, kept: &str) -> Result<usize> {
    let sql = "DELETE FROM vectors WHERE space != ? AND seq IN (SELECT seq FROM records WHERE project = ?)";
    execute(db, sql, (kept, project.to_string_lossy()))
}

pub(crate) fn baseline(db: &Connection, space: &str) -> Result<Option<f32>> {
    Ok(select(db, "SELECT baseline FROM spaces WHERE space = ?", [space], |row| row.get(0))?.pop().flatten())
}

pub(crate) fn set_baseline(db: &Connection, space: &str, baseline: f32) -> Result<()> {
    let sql = "INSERT INTO spaces (space, baseline) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET baseline = ?2";
    execute(db, sql, (space, baseline)).map(drop)
}
