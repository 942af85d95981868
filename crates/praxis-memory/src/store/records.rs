//! Reading and writing records.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{Connection, Params, Row, params};
use serde_json::json;

use super::columns::{Json, Name, Time, optional_time};
use super::{execute, new_id, select};
use crate::fact::plain;
use crate::{Kind, Record, Result, Version};

const COLUMNS: &str = "seq, id, project, kind, status, reason, evidence, category, thread, confidence, repeats, \
    created_at, updated_at, archived_at, fact, superseded_at, citations, metadata, content, detail, keys";

/// Stores a new record, and gives it its `seq` and, unless it brings a free one, its id.
pub(crate) fn insert(db: &Connection, record: &mut Record) -> Result<()> {
    while record.id.is_empty() || by_id(db, &record.id)?.is_some() {
        record.id = new_id();
    }
    execute(
        db,
        "INSERT INTO records (id, project, kind, identity, category, thread, confidence, repeats, created_at, \
         updated_at, archived_at, fact, topic, citations, metadata, content, detail, keys) \
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            record.id,
            record.project.to_string_lossy(),
            record.kind.as_str(),
            identity(record),
            record.category,
            record.thread,
            record.confidence,
            record.repeats,
            Time(record.created_at),
            record.updated_at.map(Time),
            record.archived_at.map(Time),
            record.fact.as_ref().map(Json),
            record.topic(),
            Json(&record.citations),
            Json(&record.metadata),
            record.content,
            Json(&record.detail),
            Json(&record.keys),
        ],
    )?;
    record.seq = db.last_insert_rowid();
    for key in &record.keys {
        execute(db, "INSERT OR IGNORE INTO lookup_keys VALUES (?, ?)", (record.seq, key))?;
    }
    settle_facts(db, record)
}

/// Writes back everything about a record that can change.
pub(crate) fn save(db: &Connection, record: &Record) -> Result<()> {
    execute(
        db,
        "UPDATE records SET status = ?, reason = ?, evidence = ?, identity = ?, category = ?, confidence = ?, \
         repeats = ?, updated_at = ?, archived_at = ?, merged_into = iif(?9 IS NULL, NULL, merged_into), \
         citations = ?, metadata = ?, content = ? WHERE seq = ?",
        params![
            record.status.as_str(),
            record.reason,
            record.evidence.as_ref().map(Json),
            identity(record),
            record.category,
            record.confidence,
            record.repeats,
            record.updated_at.map(Time),
            record.archived_at.map(Time),
            Json(&record.citations),
            Json(&record.metadata),
            record.content,
            record.seq,
        ],
    )?;
    Ok(())
}

/// Deletes a record with all that refers to it, and returns the `seq` of each record that went: the
/// duplicates that were merged into it go too.
pub(crate) fn delete(db: &Connection, record: &Record) -> Result<Vec<i64>> {
    let gone = select(
        db,
        "WITH RECURSIVE gone (seq) AS (SELECT ? UNION SELECT records.seq FROM records JOIN gone ON merged_into = gone.seq) \
         SELECT seq FROM gone",
        [record.seq],
        |row| row.get(0),
    )?;
    execute(db, "DELETE FROM records WHERE seq = ?", [record.seq])?;
    settle_facts(db, record)?;
    Ok(gone)
}

pub(crate) fn by_id(db: &Connection, id: &str) -> Result<Option<Record>> {
    Ok(matching(db, "id = ?", [id])?.pop())
}

pub(crate) fn by_seq(db: &Connection, seq: i64) -> Result<Option<Record>> {
    Ok(matching(db, "seq = ?", [seq])?.pop())
}

/// Those of the records that still exist, in the order given.
pub(crate) fn by_seqs(db: &Connection, seqs: &[i64]) -> Result<Vec<Record>> {
    seqs.iter().filter_map(|&seq| by_seq(db, seq).transpose()).collect()
}

/// The records that `record` repeats exactly, oldest first.
pub(crate) fn twins(db: &Connection, record: &Record) -> Result<Vec<Record>> {
    matching(db, "identity = ? ORDER BY seq", [identity(record)])
}

/// The records in recall that have one of the keys, newest first.
pub(crate) fn by_keys(db: &Connection, keys: &[String]) -> Result<Vec<Record>> {
    let condition = "seq IN (SELECT seq FROM lookup_keys WHERE key IN (SELECT value FROM json_each(?))) \
        AND archived_at IS NULL ORDER BY seq DESC";
    matching(db, condition, [Json(keys)])
}

/// A project's records of one kind that are in recall, oldest first.
pub(crate) fn of_project(db: &Connection, project: &Path, kind: Kind) -> Result<Vec<Record>> {
    let condition = "project = ? AND kind = ? AND archived_at IS NULL ORDER BY seq";
    matching(db, condition, (project.to_string_lossy(), kind.as_str()))
}

/// Calls `visit` with each of a project's records, archived or not, oldest first.
pub(crate) fn each_of_project(
    db: &Connection,
    project: &Path,
    visit: impl FnMut(Record) -> Result<()>,
) -> Result<()> {
    each(
        db,
        "seq IN (SELECT seq FROM records WHERE project = ?) ORDER BY seq",
        [project.to_string_lossy()],
        visit,
    )
}

/// A project's archived records, the latest first.
pub(crate) fn archived(db: &Connection, project: &Path) -> Result<Vec<Record>> {
    matching(
        db,
        "project = ? AND archived_at IS NOT NULL ORDER BY archived_at DESC",
        [project.to_string_lossy()],
    )
}

/// Takes a record out of recall, unless it or its survivor has changed since they were read.
pub(crate) fn archive(
    db: &Connection,
    record: &Record,
    survivor: Option<&Record>,
    at: Timestamp,
) -> Result<()> {
    let sql = "UPDATE records SET archived_at = ?1, merged_into = ?2 WHERE seq = ?3 AND identity = ?4 \
        AND (?2 IS NULL OR EXISTS (SELECT 1 FROM records WHERE seq = ?2 AND identity = ?5 AND archived_at IS NULL))";
    let values =
        (Time(at), survivor.map(|kept| kept.seq), record.seq, identity(record), survivor.map(identity));
    execute(db, sql, values).map(drop)
}

pub(crate) fn restore_last_archived(db: &Connection, project: &Path) -> Result<usize> {
    let sql = "UPDATE records SET archived_at = NULL, merged_into = NULL \
        WHERE project = ?1 AND archived_at = (SELECT max(archived_at) FROM records WHERE project = ?1)";
    execute(db, sql, [project.to_string_lossy()])
}

pub(crate) fn add_version(db: &Connection, seq: i64, version: &Version) -> Result<()> {
    execute(db, "INSERT INTO history VALUES (?, ?)", (seq, Json(version))).map(drop)
}

pub(crate) fn history(db: &Connection, seq: i64) -> Result<Vec<Version>> {
    select(db, "SELECT version FROM history WHERE seq = ? ORDER BY rowid", [seq], |row| {
        Ok(row.get::<_, Json<_>>(0)?.0)
    })
}

pub(crate) fn private_projects(db: &Connection) -> Result<Vec<PathBuf>> {
    select(db, "SELECT project FROM private_projects", [], |row| row.get::<_, String>(0).map(PathBuf::from))
}

pub(crate) fn set_private(db: &Connection, project: &Path, private: bool) -> Result<()> {
    let sql = if private {
        "INSERT OR IGNORE INTO private_projects VALUES (?)"
    } else {
        "DELETE FROM private_projects WHERE project = ?"
    };
    execute(db, sql, [project.to_string_lossy()]).map(drop)
}

fn matching(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Record>> {
    select(db, &format!("SELECT {COLUMNS} FROM records WHERE {condition}"), params, read)
}

pub(super) fn each(
    db: &Connection,
    condition: &str,
    params: impl Params,
    mut visit: impl FnMut(Record) -> Result<()>,
) -> Result<()> {
    let mut statement = db.prepare_cached(&format!("SELECT {COLUMNS} FROM records WHERE {condition}"))?;
    statement.query_map(params, read)?.try_for_each(|record| visit(record?))
}

fn read(row: &Row) -> rusqlite::Result<Record> {
    Ok(Record {
        seq: row.get(0)?,
        id: row.get(1)?,
        project: row.get::<_, String>(2)?.into(),
        origin: None,
        kind: row.get::<_, Name<_>>(3)?.0,
        status: row.get::<_, Name<_>>(4)?.0,
        reason: row.get(5)?,
        evidence: row.get::<_, Option<Json<_>>>(6)?.map(|json| json.0),
        category: row.get(7)?,
        thread: row.get(8)?,
        confidence: row.get(9)?,
        repeats: row.get(10)?,
        created_at: row.get::<_, Time>(11)?.0,
        updated_at: optional_time(row, 12)?,
        archived_at: optional_time(row, 13)?,
        fact: row.get::<_, Option<Json<_>>>(14)?.map(|json| json.0),
        superseded_at: optional_time(row, 15)?,
        citations: row.get::<_, Json<_>>(16)?.0,
        metadata: row.get::<_, Json<_>>(17)?.0,
        content: row.get(18)?,
        detail: row.get::<_, Json<_>>(19)?.0,
        keys: row.get::<_, Json<_>>(20)?.0,
    })
}

/// A hash of all that makes two writes the same memory.
fn identity(record: &Record) -> Vec<u8> {
    let Record { project, kind, content, category, metadata, thread, detail, fact, keys, .. } = record;
    let mut parts =
        json!([project.to_string_lossy(), kind, content, category, metadata, thread, detail, fact, keys]);
    parts.sort_all_objects();
    blake3::hash(parts.to_string().as_bytes()).as_bytes()[..16].to_vec()
}

/// Ends each fact on `changed`'s topic where the next one with another value begins, whatever order they
/// were stored in.
fn settle_facts(db: &Connection, changed: &Record) -> Result<()> {
    let Some(topic) = changed.topic() else { return Ok(()) };
    let mut facts = matching(db, "topic = ? ORDER BY seq", [topic])?;
    facts.sort_by_key(Record::valid_from);
    let value = |record: &Record| record.fact.as_ref().map(|fact| plain(&fact.object));
    let mut end: Option<Timestamp> = None;
    for (position, fact) in facts.iter().enumerate().rev() {
        if let Some(next) = facts.get(position + 1).filter(|next| value(next) != value(fact)) {
            end = Some(next.valid_from());
        }
        if fact.superseded_at != end {
            execute(db, "UPDATE records SET superseded_at = ? WHERE seq = ?", (end.map(Time), fact.seq))?;
        }
    }
    Ok(())
}
