use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Kind;
use crate::Error;
use crate::protect::role;

/// A larger file is treated as if git ignored it.
const LARGEST_FILE: u64 = 16 << 20;
const MOST_FILES: usize = 500_000;
const MOST_BYTES: u64 = 4 << 30;

/// Caches that running tests leaves behind. A replay is better off without them.
const LITTER: [&str; 7] =
    ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage", ".DS_Store"];
/// Left out of snapshots even when no `.gitignore` says so.
const INSTALLED: [&str; 6] = [".git", ".hg", ".jj", "node_modules", ".tox", ".nox"];

/// What is in the workspace now.
pub struct Listing {
    /// The files that belong in a snapshot, by their path from the root.
    pub files: Vec<(String, Stat)>,
    /// The outermost of everything else but litter, from the root: dependencies, build output, empty folders.
    pub ignored: Vec<PathBuf>,
    /// Files that are the project's but cannot be read.
    pub unreadable: Vec<String>,
}

/// Enough of a file's status to tell that it has not changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub kind: Kind,
    pub size: u64,
    /// When its content or status last changed, in nanoseconds. No process can set this back.
    pub changed: i128,
}

impl Listing {
    pub fn of(root: &Path, praxis_home: &Path) -> Result<Self, Error> {
        let mut listing = Self { files: Vec::new(), ignored: Vec::new(), unreadable: Vec::new() };
        let (mut folders, mut visited) = (Vec::new(), HashSet::new());
        let home = praxis_home.to_owned();
        let walk = walker(root)
            .filter_entry(move |entry| !is_litter(entry.path()) && !is_foreign(entry) && entry.path() != home)
            .build();
        for entry in walk {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {
                    folders.push(entry.into_path());
                }
                Ok(entry) => drop(visited.insert(entry.into_path())),
                Err(error) if error.is_io() && !error.is_partial() => {
                    listing.unreadable.push(error.to_string());
                }
                Err(_) => {}
            }
            if visited.len() > MOST_FILES {
                return Err(Error::TooLarge { root: root.to_owned(), limit: "500,000 files" });
            }
        }
        let entered: HashSet<_> = folders.iter().collect();
        let look = |folder: &PathBuf| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let entries = entries.map(|entry| (entry.path(), entry));
            let entries = entries
                .filter(|(path, _)| !entered.contains(path) && !is_litter(path) && path != praxis_home);
            let mut found: Vec<_> = entries
                .map(|(path, entry)| {
                    (Stat::of(&entry).filter(|_| visited.contains(&path) || steers_tests(&path)), path)
                })
                .collect();
            if found.iter().all(|(stat, _)| stat.is_none()) && folder != root {
                found.push((None, folder.join("")));
            }
            found
        };
        for (stat, path) in folders.par_iter().flat_map_iter(look).collect::<Vec<_>>() {
            let path = path.strip_prefix(root).unwrap_or(&path);
            match (stat, path.to_str()) {
                (Some(stat), Some(path)) => listing.files.push((path.to_owned(), stat)),
                _ => listing.ignored.push(path.to_owned()),
            }
        }
        if listing.files.iter().map(|(_, stat)| stat.size).sum::<u64>() > MOST_BYTES {
            return Err(Error::TooLarge { root: root.to_owned(), limit: "4 GiB in files" });
        }
        Ok(listing)
    }

    /// Whether a dependency or another ignored file has changed since `time`, leaving aside caches.
    pub fn ignored_changed_since(&self, root: &Path, time: Timestamp) -> bool {
        let is_cache = |path: &Path| is_litter(path) || path.ends_with(".git") || is_build_cache(path);
        self.ignored.iter().any(|path| {
            let walk = WalkDir::new(root.join(path)).into_iter();
            let walk = walk.filter_entry(|entry| !(entry.file_type().is_dir() && is_cache(entry.path())));
            let mut files = walk.flatten().filter(|entry| !entry.file_type().is_dir());
            files.any(|file| file.metadata().is_ok_and(|status| changed(&status) > time.as_nanosecond()))
        })
    }
}

impl Stat {
    fn of(entry: &fs::DirEntry) -> Option<Self> {
        let status = entry.metadata().ok().filter(|status| status.len() <= LARGEST_FILE)?;
        let kind = match status.file_type() {
            kind if kind.is_symlink() => Kind::Link,
            kind if !kind.is_file() => return None,
            _ if status.mode() & 0o100 == 0 => Kind::File,
            _ => Kind::Executable,
        };
        Some(Self { kind, size: status.len(), changed: changed(&status) })
    }
}

pub fn changed(status: &fs::Metadata) -> i128 {
    i128::from(status.ctime()) * 1_000_000_000 + i128::from(status.ctime_nsec())
}

/// Walks what git would not ignore, whether or not there is a repository.
fn walker(root: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(root);
    walker.hidden(false).ignore(false).parents(false).require_git(false).current_dir(root);
    walker
}

/// A test or a runner's setting takes effect even when git ignores it.
fn steers_tests(path: &Path) -> bool {
    path.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(|name| role::is_case(name) || role::is_setting(name))
}

fn is_litter(path: &Path) -> bool {
    path.file_name().is_some_and(|name| LITTER.iter().any(|litter| name == *litter))
}

fn is_foreign(entry: &ignore::DirEntry) -> bool {
    let path = entry.path();
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    INSTALLED.iter().any(|name| entry.file_name() == *name)
        || (is_folder && (is_environment(path) || is_build_cache(path)))
}

/// A Python environment.
pub fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists() || folder.join("conda-meta").exists()
}

/// A folder such as Cargo's `target`. Some tools put the same tag in their Python environments.
pub fn is_build_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists() && !is_environment(folder)
}
