use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A state of the workspace: each file's path from the root, and what it held.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree(BTreeMap<String, Entry>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry(pub Hash, pub Kind);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Executable,
    /// A symbolic link, whose content is its target.
    Link,
}

/// Names a content in [`Snapshots`](super::Snapshots).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hash(u128);

impl Kind {
    /// Makes a file of this kind. One that is there already keeps its permissions.
    pub fn write(self, file: &Path, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        let mode = match self {
            Self::Link => return symlink(OsStr::from_bytes(bytes), file),
            Self::File => 0o666,
            Self::Executable => 0o777,
        };
        fs::OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(file)?.write_all(bytes)
    }
}

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        let mut prefix = [0; 16];
        blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut prefix);
        Self(u128::from_be_bytes(prefix))
    }

    pub fn to_hex(self) -> String {
        format!("{:032x}", self.0)
    }
}

impl Tree {
    pub fn get(&self, path: &str) -> Option<Entry> {
        self.0.get(path).copied()
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// Sets or removes a file.
    pub fn set(&mut self, path: &str, entry: Option<Entry>) {
        match entry {
            Some(entry) => self.0.insert(path.to_owned(), entry),
            None => self.0.remove(path),
        };
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, Entry)> {
        self.0.iter().map(|(path, entry)| (path.as_str(), *entry))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The paths inside `folder`, at any depth.
    pub fn under<'t>(&'t self, folder: &str) -> impl Iterator<Item = &'t str> + use<'t> {
        // `0` is the character after `/`.
        self.0.range(format!("{folder}/")..format!("{folder}0")).map(|(path, _)| path.as_str())
    }

    /// The paths that only one of the trees has, or that hold different things.
    pub fn differences<'t>(&'t self, other: &'t Self) -> BTreeSet<&'t str> {
        let differing = self.entries().filter(|(path, entry)| other.get(path) != Some(*entry));
        differing.map(|(path, _)| path).chain(other.paths().filter(|path| !self.has(path))).collect()
    }

    /// The file at a path from `cwd`, or else from the root.
    pub fn at(&self, printed: &str, cwd: &str) -> Option<&str> {
        let mut parts: Vec<_> = cwd.split('/').filter(|part| !part.is_empty()).collect();
        for part in printed.split('/') {
            if part == ".." {
                parts.pop();
            } else {
                parts.push(part);
            }
        }
        let exact = [&parts.join("/"), printed].into_iter().find_map(|path| self.0.get_key_value(path));
        exact.map(|(path, _)| path.as_str())
    }

    /// The file that a runner meant by `printed`. Runners print paths from where they were started,
    /// from the root, or, as Go and Cargo do, from a package somewhere inside.
    pub fn resolve(&self, printed: &str, cwd: &str) -> Option<&str> {
        self.at(printed, cwd).or_else(|| {
            let mut endings =
                self.paths().filter(|path| path.ends_with(printed) && Path::new(path).ends_with(printed));
            endings.next().filter(|_| endings.next().is_none())
        })
    }
}

impl FromIterator<(String, Entry)> for Tree {
    fn from_iter<I: IntoIterator<Item = (String, Entry)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}
