//! The log of changed records, which the index follows.

use rusqlite::Connection;

use super::{records, select};
use crate::{Record, Result};

/// A block is 2 to this power consecutive records. The schema's `changes_by_block` has the same number.
pub(crate) const BLOCK_BITS: u32 = 14;

/// A point in one database's history.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Revision {
    pub number: i64,
    stamp: i64,
}

pub(crate) fn latest(db: &Connection) -> Result<Revision> {
    let sql = "SELECT revision, stamp FROM changes ORDER BY revision DESC LIMIT 1";
    Ok(select(db, sql, [], |row| Ok(Revision { number: row.get(0)?, stamp: row.get(1)? }))?
        .pop()
        .unwrap_or_default())
}

/// Whether this database passed through `revision`.
pub(crate) fn has_seen(db: &Connection, revision: Revision) -> Result<bool> {
    let sql = "SELECT 1 FROM changes WHERE revision = ? AND stamp = ?";
    Ok(revision.number == 0 || !select(db, sql, (revision.number, revision.stamp), |_| Ok(()))?.is_empty())
}

pub(crate) fn last_block(db: &Connection) -> Result<i64> {
    let last = select(db, "SELECT coalesce(max(seq >> 14), 0) FROM changes", [], |row| row.get(0))?;
    Ok(last.first().copied().unwrap_or_default())
}

/// Up to `limit` of a block's records that changed after `revision`.
pub(crate) fn since(db: &Connection, block: i64, revision: Revision, limit: u32) -> Result<Vec<i64>> {
    let sql = "SELECT DISTINCT seq FROM changes INDEXED BY changes_by_block WHERE seq >> 14 = ? AND revision > ? LIMIT ?";
    let mut seqs = select(db, sql, (block, revision.number, limit), |row| row.get(0))?;
    seqs.sort_unstable();
    Ok(seqs)
}

/// Calls `visit` with each record of a block, in order.
pub(crate) fn each_in_block(
    db: &Connection,
    block: i64,
    visit: impl FnMut(Record) -> Result<()>,
) -> Result<()> {
    records::each(
        db,
        "seq >= ? AND seq < ? ORDER BY seq",
        (block << BLOCK_BITS, (block + 1) << BLOCK_BITS),
        visit,
    )
}
