//! How often and how lately each record was recalled.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::Connection;

use super::columns::Time;
use super::{execute, select};
use crate::Result;

pub(crate) fn add(db: &Connection, seqs: &[i64], at: Timestamp) -> Result<()> {
    let sql = "INSERT INTO usage SELECT seq, 1, ?2 FROM records WHERE seq = ?1 \
        ON CONFLICT DO UPDATE SET recalls = recalls + 1, recalled_at = ?2";
    seqs.iter().try_for_each(|seq| execute(db, sql, (seq, Time(at))).map(drop))
}

/// The number of recalls and the time of the last, by `seq`.
pub(crate) fn all(db: &Connection) -> Result<HashMap<i64, (u32, Timestamp)>> {
    let read = |row: &rusqlite::Row| Ok((row.get(0)?, (row.get(1)?, row.get::<_, Time>(2)?.0)));
    Ok(select(db, "SELECT seq, recalls, recalled_at FROM usage", [], read)?.into_iter().collect())
}
