//! Finds the files in a workspace that other programs run or obey outside the sandbox.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::paths::{expand, is_reached_directly, resolve, unlock};
use crate::policy::{Access, Rules};
use crate::profile;

/// What git runs or obeys, within its own folder.
const GIT_SETTINGS: &[&str] = &["config", "config.worktree", "commondir", "hooks"];

/// The folders within git's own that hold further repositories.
const GIT_NESTING: &[&str] = &["modules", "worktrees"];

/// Dependencies and build output, known by name or by a file in them, are large and hold no settings in force.
const GENERATED: &[&str] = &["node_modules", "site-packages", "__pycache__"];
const GENERATED_MARKS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

/// More than the coarsest file system's timestamps.
const CLOCK_STEP: Duration = Duration::from_secs(3);

/// Each protected name, with the folder that it must be in, if any.
static NAMES: LazyLock<Vec<(Option<&str>, &str)>> = LazyLock::new(|| {
    let split =
        |line: &'static str| line.split_once('/').map_or((None, line), |(folder, name)| (Some(folder), name));
    profile::lines(profile::PROTECTED).map(split).collect()
});

/// The protected paths of a workspace at one moment.
#[derive(Debug)]
pub(crate) struct Protected<'a> {
    rules: &'a Rules,
    /// The protected files, folders and links that exist, apart from those inside another.
    pub roots: BTreeSet<PathBuf>,
    /// Everything in `roots` but folders.
    pub files: BTreeSet<PathBuf>,
    /// What protected links and git settings refer to. It need not exist.
    targets: BTreeSet<PathBuf>,
    /// What each folder held; `None` for one that was not searched.
    listings: HashMap<OsString, Option<Listing>>,
}

/// The entries of a folder that matter.
#[derive(Clone, Debug, Default)]
struct Listing {
    stamp: Option<Stamp>,
    protected: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

/// A folder's inode and change time, one of which differs once an entry is added, removed or renamed.
type Stamp = (u64, i64, i64);

impl<'a> Protected<'a> {
    pub fn find(rules: &'a Rules) -> Self {
        let mut found = Self::empty(rules);
        found.search(None);
        found.add_targets(&BTreeSet::new());
        found
    }

    /// Searches again after a command, which cannot have earned a folder an exemption.
    pub fn find_again(&self) -> Self {
        let mut found = Self::empty(self.rules);
        found.search(Some(self));
        for target in &self.targets {
            found.add_root(target);
        }
        found
    }

    /// Whether a resolved path is protected, or would be if it were created.
    pub fn covers(&self, path: &Path) -> bool {
        let within = |path: &&Path| path.starts_with(&self.rules.workspace) && *path != self.rules.workspace;
        let is_protected = |ancestor: &Path| {
            let (Some(folder), Some(name)) = (ancestor.parent(), ancestor.file_name()) else { return false };
            let is_folder = ancestor != path || ancestor.is_dir();
            let in_git = is_git_folder(folder, |name| folder.join(name).exists());
            self.targets.contains(ancestor) || is_protected_name(folder, in_git, name, is_folder)
        };
        !self.is_exempt(path) && path.ancestors().take_while(within).any(is_protected)
    }

    /// Whether the user made something within this folder writable.
    pub fn has_exemption_in(&self, folder: &Path) -> bool {
        self.rules.unprotected.iter().any(|named| named.starts_with(folder))
    }

    fn empty(rules: &'a Rules) -> Self {
        let none = BTreeSet::new;
        Self { rules, roots: none(), files: none(), targets: none(), listings: HashMap::new() }
    }

    fn is_exempt(&self, path: &Path) -> bool {
        self.rules.access(path) != Access::Write
            || self
                .rules
                .unprotected
                .iter()
                .any(|named| *named != self.rules.workspace && path.starts_with(named))
    }

    fn search(&mut self, before: Option<&Self>) {
        let settled = SystemTime::now() - CLOCK_STEP;
        let mut pending = vec![self.rules.workspace.clone()];
        while let Some(folder) = pending.pop() {
            let stamp = stamp(&folder, settled);
            let listing = match before.and_then(|before| before.listings.get(folder.as_os_str())) {
                Some(None) => None,
                Some(Some(listing)) if stamp.is_some() && listing.stamp == stamp => Some(listing.clone()),
                _ => self.examine(&folder, before.is_some()).map(|listing| Listing { stamp, ..listing }),
            };
            if let Some(listing) = &listing {
                pending.extend_from_slice(&listing.folders);
                listing.protected.iter().for_each(|root| self.add_root(root));
            }
            self.listings.insert(folder.into(), listing);
        }
    }

    fn examine(&self, folder: &Path, after_command: bool) -> Option<Listing> {
        if after_command && !is_searchable(folder) {
            unlock(folder);
        }
        let entries = list(folder)?;
        let has = |name: &str| entries.iter().any(|(entry, _)| entry == name);
        let is_generated = GENERATED_MARKS.iter().any(|mark| has(mark)) && folder != self.rules.workspace;
        if is_generated && !after_command || self.rules.paths.get(folder) == Some(&Access::Hidden) {
            return None;
        }
        let in_git = is_git_folder(folder, has);
        let mut listing = Listing::default();
        for (name, kind) in entries {
            if is_protected_name(folder, in_git, &name, kind.is_dir()) {
                listing.protected.push(folder.join(name));
            } else if kind.is_dir() && !is_among(&name, GENERATED) && (!in_git || may_nest(folder, &name)) {
                listing.folders.push(folder.join(name));
            }
        }
        Some(listing)
    }

    fn add_root(&mut self, root: &Path) {
        let Ok(metadata) = fs::symlink_metadata(root) else { return };
        if self.is_exempt(root) || !is_reached_directly(root) {
            return;
        }
        self.roots.insert(root.to_owned());
        let mut pending = vec![(root.to_owned(), metadata.file_type())];
        while let Some((path, kind)) = pending.pop() {
            if self.is_exempt(&path) || is_sample_hook(&path) {
                continue;
            }
            if !kind.is_dir() {
                self.files.insert(path);
                continue;
            }
            if !is_searchable(&path) {
                unlock(&path);
            }
            let entries = list(&path).into_iter().flatten().filter(|(name, _)| !is_among(name, GENERATED));
            pending.extend(entries.map(|(name, kind)| (path.join(name), kind)));
        }
    }

    /// Protects what the files not yet `seen` refer to, and so on.
    fn add_targets(&mut self, seen: &BTreeSet<PathBuf>) {
        let files = self.files.clone();
        let workspace = &self.rules.workspace;
        for target in files.difference(seen).flat_map(|file| references(file)) {
            let is_repository = is_git_folder(&target, |name| target.join(name).exists());
            if target.starts_with(workspace) && target != *workspace && !is_repository {
                self.add_root(&target);
                self.targets.insert(target);
            }
        }
        if self.files.len() > files.len() {
            self.add_targets(&files);
        }
    }
}

/// `None` for a folder changed since `settled`, whose next change could get the same time.
fn stamp(folder: &Path, settled: SystemTime) -> Option<Stamp> {
    let metadata = fs::symlink_metadata(folder).ok()?;
    let changed = UNIX_EPOCH + Duration::from_secs(metadata.ctime().try_into().ok()?);
    (changed < settled).then(|| (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()))
}

fn is_protected_name(folder: &Path, in_git: bool, name: &OsStr, is_folder: bool) -> bool {
    if in_git && is_among(name, GIT_SETTINGS) {
        return true;
    }
    // As a file or a link, `.git` or `.claude` would send its reader elsewhere. A folder `.env` is a virtualenv.
    if name.eq_ignore_ascii_case(".git") {
        return !is_folder;
    }
    if is_folder && name == ".env" {
        return false;
    }
    NAMES.iter().any(|(parent, protected)| match parent {
        None => name.eq_ignore_ascii_case(protected),
        Some(parent) if name.eq_ignore_ascii_case(parent) => !is_folder,
        Some(parent) => {
            name.eq_ignore_ascii_case(protected)
                && folder.file_name().is_some_and(|folder| folder.eq_ignore_ascii_case(parent))
        }
    })
}

/// Git takes any folder of this shape for a repository, whatever its name.
fn is_git_folder(folder: &Path, has: impl Fn(&str) -> bool) -> bool {
    folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
        || has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

/// A workspace that merely looks like a bare repository is still searched throughout.
fn may_nest(git_folder: &Path, name: &OsStr) -> bool {
    is_among(name, GIT_NESTING) || !git_folder.ends_with(".git") && !is_among(name, &["objects", "refs"])
}

fn is_sample_hook(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "sample")
        && path.parent().is_some_and(|folder| folder.ends_with("hooks"))
}

fn is_among(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|other| name.eq_ignore_ascii_case(other))
}

fn is_searchable(folder: &Path) -> bool {
    rustix::fs::access(folder, rustix::fs::Access::READ_OK | rustix::fs::Access::EXEC_OK).is_ok()
}

fn list(folder: &Path) -> Option<Vec<(OsString, FileType)>> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    Some(entries.filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?))).collect())
}

/// Where a link leads, or the hook folder and included files that git settings name.
fn references(file: &Path) -> Vec<PathBuf> {
    if file.is_symlink() {
        return vec![resolve(file)];
    }
    let Some(git_folder) = file.parent().filter(|_| file.ends_with(".git/config") && file.is_file()) else {
        return Vec::new();
    };
    let text = fs::read_to_string(file).unwrap_or_default();
    let reference = |(key, value): (String, &str)| match key.as_str() {
        "core.hookspath" => Some(git_folder.parent()?.join(expand(Path::new(value))?)),
        "include.path" | "includeif.path" => Some(git_folder.join(expand(Path::new(value))?)),
        _ => None,
    };
    git_settings(&text).filter_map(reference).map(|path| resolve(&path)).collect()
}

/// Each `section.key` of a git settings file, with its value. A line that is not understood gives an unknown key.
pub(crate) fn git_settings(text: &str) -> impl Iterator<Item = (String, &str)> {
    let mut section = "";
    text.lines().map(str::trim).filter(|line| !line.is_empty()).filter_map(move |line| {
        let header = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if let Some(header) = header.filter(|header| !header.contains(']')) {
            section = header.split_once(' ').map_or(header, |(name, _)| name);
            return None;
        }
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        Some((format!("{section}.{}", key.trim()).to_lowercase(), value.trim().trim_matches('"')))
    })
}
