use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::listing::Stat;
use super::{Entry, Hash, Kind, Listing, Tree};
use crate::Error;

/// Twice the age at which a baseline is dropped, so that no live one loses its snapshots.
const SNAPSHOT_LIFE: SignedDuration = SignedDuration::from_hours(48);
/// A file that changed this recently could change again without its time moving.
const SETTLING_NANOSECONDS: i128 = 100_000_000;
/// How much is read into memory at a time.
const BATCH_FILES: usize = 64;

/// Copies of workspaces, and the baselines that refer to them, in `snapshots.db`.
pub struct Snapshots {
    db: Connection,
    path: PathBuf,
    /// Contents made up for a replay, which need not outlive it.
    derived: RefCell<HashMap<Hash, Vec<u8>>>,
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Snapshots {
    pub fn exist_in(home: &Path) -> bool {
        home.join("snapshots.db").exists()
    }

    pub fn open(home: &Path) -> Result<Self, Error> {
        let path = home.join("snapshots.db");
        let open = || -> rusqlite::Result<(Connection, i64)> {
            let db = Connection::open(&path)?;
            db.busy_timeout(Duration::from_mins(2))?;
            let version = || db.pragma_query_value(None, "user_version", |row| row.get(0));
            if version()? == 0 {
                db.execute_batch("PRAGMA auto_vacuum = FULL; BEGIN IMMEDIATE")?;
                if version()? == 0 {
                    db.execute_batch(include_str!("schema.sql"))?;
                }
                db.execute_batch("COMMIT")?;
            }
            // The journal makes a killed process harmless, and a baseline is not worth a flush.
            db.pragma_update(None, "synchronous", "OFF")?;
            let version = version()?;
            Ok((db, version))
        };
        match open() {
            Ok((db, 1)) => Ok(Self { db, path, derived: RefCell::default() }),
            Ok(_) => Err(Error::NewerSnapshots(path)),
            Err(source) => Err(Error::Snapshots { path, source: source.into() }),
        }
    }

    /// Copies in what is new among the listed files. One that cannot be read is moved to `unreadable`.
    pub fn take(&self, root: &Path, listing: &mut Listing) -> Result<Tree, Error> {
        let owner = root.to_string_lossy();
        let settled = Timestamp::now().as_nanosecond() - SETTLING_NANOSECONDS;
        self.in_transaction(|| {
            let known: Tree = self.load(&owner, "tree:latest")?.unwrap_or_default();
            let stats: HashMap<String, Stat> = self.load(&owner, "stats")?.unwrap_or_default();
            let (same, new): (Vec<_>, Vec<_>) = listing
                .files
                .iter()
                .partition(|(path, stat)| stats.get(path) == Some(stat) && known.has(path));
            let mut tree: Tree =
                same.iter().filter_map(|(path, _)| Some((path.clone(), known.get(path)?))).collect();
            let mut insert = self.db.prepare("INSERT OR IGNORE INTO contents VALUES (?, ?)")?;
            for batch in new.chunks(BATCH_FILES) {
                let read = batch.par_iter().map(|(path, stat)| read(&root.join(path), stat.kind));
                for ((path, stat), content) in batch.iter().zip(read.collect::<Vec<_>>()) {
                    match content {
                        Ok((hash, bytes)) => {
                            insert.execute((hash.to_hex(), bytes))?;
                            tree.set(path, Some(Entry(hash, stat.kind)));
                        }
                        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                        Err(error) => listing.unreadable.push(format!("{path}: {error}")),
                    }
                }
            }
            if !new.is_empty() {
                let stats = listing.files.iter().filter(|(_, stat)| stat.changed < settled);
                let stats: HashMap<_, _> = stats.map(|(path, stat)| (path, stat)).collect();
                self.save(&owner, "stats", &stats, SNAPSHOT_LIFE)?;
                self.save(&owner, "tree:latest", &tree, SNAPSHOT_LIFE)?;
            }
            Ok(tree)
        })
    }

    /// Keeps `tree` and its contents for `owner`, and gives the name to find it by.
    pub fn keep(&self, owner: &str, tree: &Tree) -> Result<String, Error> {
        let json = self.attempt(|| Ok(serde_json::to_vec(tree)?))?;
        let name = format!("tree:{}", Hash::of(&json).to_hex());
        self.save(owner, &name, tree, SNAPSHOT_LIFE)?;
        Ok(name)
    }

    pub fn tree(&self, owner: &str, name: &str) -> Result<Tree, Error> {
        let tree = self.load(owner, name)?;
        self.attempt(|| tree.ok_or_else(|| "a baseline's snapshot is missing".into()))
    }

    pub fn bytes(&self, entry: Entry) -> Result<Vec<u8>, Error> {
        if let Some(bytes) = self.derived.borrow().get(&entry.0) {
            return Ok(bytes.clone());
        }
        let query = "SELECT bytes FROM contents WHERE hash = ?";
        self.attempt(|| Ok(self.db.prepare_cached(query)?.query_row([entry.0.to_hex()], |row| row.get(0))?))
    }

    /// A file of `tree` as text, which is empty if there is no such file.
    pub fn text(&self, tree: &Tree, path: &str) -> Result<String, Error> {
        let bytes = tree.get(path).map(|entry| self.bytes(entry)).transpose()?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Gives a file of `tree` other content, which lasts as long as this value.
    pub fn rewrite(&self, tree: &mut Tree, path: &str, bytes: Vec<u8>) {
        let entry = Entry(Hash::of(&bytes), tree.get(path).map_or(Kind::File, |entry| entry.1));
        self.derived.borrow_mut().insert(entry.0, bytes);
        tree.set(path, Some(entry));
    }

    pub fn load<T: DeserializeOwned>(&self, owner: &str, name: &str) -> Result<Option<T>, Error> {
        self.attempt(|| {
            let query = "SELECT json FROM documents WHERE owner = ? AND name = ?";
            let json: Option<String> =
                self.db.query_row(query, (owner, name), |row| row.get(0)).optional()?;
            Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
        })
    }

    /// The owners of a document called `name`, among those that are `prefix` and then a hexadecimal name.
    pub fn owners(&self, prefix: &str, name: &str) -> Result<Vec<String>, Error> {
        self.attempt(|| {
            let query = "SELECT owner FROM documents WHERE owner > ?1 AND owner < ?1 || 'g' AND name = ?2 AND instr(substr(owner, length(?1) + 1), ' ') = 0";
            Ok(self.db.prepare(query)?.query_map((prefix, name), |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    pub fn save(
        &self,
        owner: &str,
        name: &str,
        value: &impl Serialize,
        life: SignedDuration,
    ) -> Result<(), Error> {
        self.attempt(|| {
            let row =
                (owner, name, Timestamp::now().as_second() + life.as_secs(), serde_json::to_string(value)?);
            self.db.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", row)?;
            Ok(())
        })
    }

    /// Drops the documents of `owner`, but for those named.
    pub fn release(&self, owner: &str, except: &[&str]) -> Result<(), Error> {
        self.attempt(|| {
            let delete =
                "DELETE FROM documents WHERE owner = ? AND name NOT IN (SELECT value FROM json_each(?))";
            self.db.execute(delete, (owner, serde_json::to_string(except)?))?;
            Ok(())
        })
    }

    /// Once an hour at most, drops expired documents and the contents that no snapshot has.
    /// Returns the expired documents that are named `wanted`, for the caller to clean up after.
    pub fn expire<T: DeserializeOwned>(&self, now: Timestamp, wanted: &str) -> Result<Vec<T>, Error> {
        if self.load::<Timestamp>("", "swept")?.is_some_and(|swept| now.duration_since(swept).as_hours() == 0)
        {
            return Ok(Vec::new());
        }
        self.in_transaction(|| {
            let mut delete =
                self.db.prepare("DELETE FROM documents WHERE expires < ? RETURNING name, json")?;
            let mut expired = Vec::new();
            for row in delete.query_map([now.as_second()], |row| <(String, String)>::try_from(row))? {
                if let (name, json) = row?
                    && name == wanted
                {
                    expired.push(serde_json::from_str(&json)?);
                }
            }
            let mut live = HashSet::new();
            let mut trees = self.db.prepare("SELECT json FROM documents WHERE name LIKE 'tree:%'")?;
            for json in trees.query_map([], |row| row.get::<_, String>(0))? {
                live.extend(
                    serde_json::from_str::<Tree>(&json?)?.entries().map(|(_, entry)| entry.0.to_hex()),
                );
            }
            let sweep = "DELETE FROM contents WHERE hash NOT IN (SELECT value FROM json_each(?))";
            self.db.execute(sweep, [serde_json::to_string(&live)?])?;
            self.save("", "swept", &now, SNAPSHOT_LIFE)?;
            Ok(expired)
        })
    }

    fn in_transaction<T>(&self, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Error> {
        self.attempt(|| {
            let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
            let value = work()?;
            transaction.commit()?;
            Ok(value)
        })
    }

    fn attempt<T>(&self, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Error> {
        work().map_err(|source| match source.downcast::<Error>() {
            Ok(error) => *error,
            Err(source) => Error::Snapshots { path: self.path.clone(), source },
        })
    }
}

fn read(path: &Path, kind: Kind) -> io::Result<(Hash, Vec<u8>)> {
    let bytes =
        if kind == Kind::Link { fs::read_link(path)?.into_os_string().into_vec() } else { fs::read(path)? };
    Ok((Hash::of(&bytes), bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(snapshots: &Snapshots, root: &Path, home: &Path) -> Tree {
        snapshots.take(root, &mut Listing::of(root, home).unwrap()).unwrap()
    }

    fn contents(snapshots: &Snapshots) -> i64 {
        snapshots.db.query_row("SELECT count(*) FROM contents", [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn contents_are_stored_once_without_ignored_files_and_expire() {
        let (root, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let files = [
            (".gitignore", "*.log\nconftest.py\n"),
            ("a.py", "x"),
            ("b.py", "x"),
            ("run.log", "y"),
            ("conftest.py", "x"),
        ];
        for (name, text) in files {
            fs::write(root.path().join(name), text).unwrap();
        }
        let snapshots = Snapshots::open(home.path()).unwrap();
        let first = take(&snapshots, root.path(), home.path());
        assert_eq!(first.paths().collect::<Vec<_>>(), [".gitignore", "a.py", "b.py", "conftest.py"]);
        assert_eq!(contents(&snapshots), 2);

        fs::write(root.path().join("a.py"), "z").unwrap();
        let second = take(&snapshots, root.path(), home.path());
        assert_eq!(Vec::from_iter(first.differences(&second)), ["a.py"]);
        assert_eq!(snapshots.text(&second, "a.py").unwrap(), "z");

        snapshots.expire::<()>(Timestamp::now(), "none").unwrap();
        assert_eq!(contents(&snapshots), 3);
        snapshots.expire::<()>(Timestamp::now() + SignedDuration::from_hours(49), "none").unwrap();
        assert_eq!(contents(&snapshots), 0);
        assert_eq!(snapshots.text(&take(&snapshots, root.path(), home.path()), "b.py").unwrap(), "x");
    }
}
