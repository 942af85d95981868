//! The SQLite database, which is the truth. All SQL lives in this module.

pub(crate) mod changes;
mod columns;
pub(crate) mod contexts;
pub(crate) mod records;
pub(crate) mod snapshots;
pub(crate) mod usage;
pub(crate) mod vectors;

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::{Error, Result};

/// Applied in order. The database's `user_version` counts those that it has had.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/001_records.sql")];
/// How long a write waits for other processes.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Store {
    path: PathBuf,
    link: Mutex<Link>,
}

struct Link {
    connection: Connection,
    /// It came from [`connect_frozen`], and is replaced as soon as the store can be opened properly.
    is_frozen: bool,
}

impl Store {
    pub fn open(home: &Path) -> Result<Self> {
        create_private_folder(home).map_err(Error::io("create", home))?;
        let path = home.join("store.db");
        // SQLite would make the file readable by all. If this fails, connecting says why.
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path).ok();
        let link = match connect(&path) {
            Err(refusal @ Error::Store { .. }) => {
                connect_frozen(&path).map(|connection| Link { connection, is_frozen: true }).ok_or(refusal)
            }
            other => other.map(|connection| Link { connection, is_frozen: false }),
        };
        Ok(Self { link: Mutex::new(link.map_err(|error| error.in_store(&path))?), path })
    }

    /// Runs `work` on one consistent view of the database.
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.linked(|link| {
            link.thaw(&self.path).ok();
            self.transact(&mut link.connection, TransactionBehavior::Deferred, work)
        })
    }

    /// Runs `work` as one transaction, which is on disk when this returns.
    pub fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.linked(|link| {
            link.thaw(&self.path)?;
            self.transact(&mut link.connection, TransactionBehavior::Immediate, work)
        })
    }

    /// Writes what is not worth waiting for: neither for another writer, nor for the disk.
    pub fn write_if_idle(&self, work: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        self.linked(|Link { connection, .. }| {
            connection.execute_batch("PRAGMA busy_timeout = 0; PRAGMA synchronous = NORMAL")?;
            let result = self.transact(connection, TransactionBehavior::Immediate, work);
            connection.execute_batch("PRAGMA synchronous = FULL")?;
            connection.busy_timeout(PATIENCE)?;
            result
        })
    }

    /// Empties the write-ahead log, which still holds the pages that a deletion overwrote.
    pub fn scrub(&self) -> Result<()> {
        self.linked(|link| {
            let deadline = Instant::now() + PATIENCE;
            // It reports, without waiting, when another process is in the middle of a checkpoint.
            while link.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
                if Instant::now() > deadline {
                    return Err(Error::NotScrubbed);
                }
                pause();
            }
            Ok(())
        })
    }

    fn linked<T>(&self, work: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        work(&mut crate::lock(&self.link)).map_err(|error| error.in_store(&self.path))
    }

    fn transact<T>(
        &self,
        connection: &mut Connection,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        let transaction = connection.transaction_with_behavior(behavior)?;
        // A newer Praxis may have migrated the store since this process opened it.
        pending_migrations(&transaction, &self.path)?;
        let value = work(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }
}

impl Link {
    fn thaw(&mut self, path: &Path) -> Result<()> {
        if self.is_frozen {
            *self = Self { connection: connect(path)?, is_frozen: false };
        }
        Ok(())
    }
}

pub(crate) fn create_private_folder(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn connect(path: &Path) -> Result<Connection> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(64);
    let is_behind = !pending_migrations(&connection, path)?.is_empty();
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY",
    )?;
    if is_behind {
        enter_wal_mode(&connection)?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for migration in pending_migrations(&transaction, path)? {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", latest_version())?;
        transaction.commit()?;
    }
    Ok(connection)
}

/// Opens a store for reading where SQLite cannot create its shared-memory file: in a read-only folder, or
/// on a full disk. That is safe only while no log holds writes that the database lacks.
fn connect_frozen(path: &Path) -> Option<Connection> {
    if path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > 0) {
        return None;
    }
    let escaped = path.to_str()?.replace('%', "%25").replace('?', "%3F").replace('#', "%23");
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags).ok()?;
    pending_migrations(&connection, path).ok()?.is_empty().then_some(connection)
}

/// SQLite does not wait for the lock that this switch needs, so processes that start together must retry.
fn enter_wal_mode(connection: &Connection) -> rusqlite::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                pause();
            }
            result => return result,
        }
    }
}

fn pause() {
    std::thread::sleep(Duration::from_millis(fastrand::u64(1..10)));
}

fn pending_migrations(connection: &Connection, path: &Path) -> Result<&'static [&'static str]> {
    let found: u32 = connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
    MIGRATIONS.get(found as usize..).ok_or_else(|| Error::NewerStore {
        path: path.to_owned(),
        found,
        known: latest_version(),
    })
}

fn latest_version() -> u32 {
    u32::try_from(MIGRATIONS.len()).unwrap_or(u32::MAX)
}

/// Runs a cached statement, and returns how many rows it changed.
fn execute(db: &Connection, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
    Ok(db.prepare_cached(sql)?.execute(params)?)
}

/// Runs a cached query, and reads all its rows.
fn select<T>(
    db: &Connection,
    sql: &str,
    params: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    Ok(db.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
}

/// Eight letters and digits, without those that are easily confused. It starts with a letter, so that
/// nothing reads it as a number.
pub(crate) fn new_id() -> String {
    const ALPHABET: &[u8] = b"abcdefghjkmnpqrstvwxyz23456789";
    const LETTERS: usize = 22;
    let pick = |choices: usize| char::from(ALPHABET[fastrand::usize(..choices)]);
    std::iter::once(pick(LETTERS)).chain((1..8).map(|_| pick(ALPHABET.len()))).collect()
}
