//! Puts protected files back after a command.
//!
//! No back end can forbid creating one name in a writable folder, and Landlock cannot protect anything in one.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Error;
use crate::paths::{is_reached_directly, unlock};
use crate::policy::Rules;
use crate::protected::{Protected, git_settings};

/// Larger files are watched but not copied.
const MAX_COPY: u64 = 16 << 20;

/// Each costs a mount, so any more are only restored.
const MAX_SEALED: usize = 48;

/// Only some names in it are protected, but the user's agent creates one of them while commands run.
const TOOL_FOLDER: &str = ".claude";

/// What `git init` and `git clone` write. A new repository with no other settings runs nothing.
const INERT_GIT_SETTINGS: &[&str] = &[
    "core.repositoryformatversion",
    "core.filemode",
    "core.bare",
    "core.logallrefupdates",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "user.name",
    "user.email",
    "remote.url",
    "remote.fetch",
    "branch.remote",
    "branch.merge",
];

/// The protected files as they were before a command.
pub(crate) struct Guard<'a> {
    workspace: &'a Path,
    pub protected: Protected<'a>,
    contents: BTreeMap<PathBuf, Content>,
    /// Paths that the back end keeps read-only, each with the inode of the folder that held it.
    sealed: BTreeMap<PathBuf, Option<u64>>,
}

/// What a guard undid.
#[derive(Default)]
pub(crate) struct Restored {
    pub files: Vec<PathBuf>,
    pub displaced: Option<PathBuf>,
}

impl<'a> Guard<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let protected = Protected::find(rules);
        let contents =
            protected.files.iter().filter_map(|path| Some((path.clone(), Content::of(path)?))).collect();
        Self { workspace: &rules.workspace, protected, contents, sealed: BTreeMap::new() }
    }

    /// The paths for a back end to make read-only. A later change to one is then the user's, and is left alone.
    pub fn seal(&mut self) -> Vec<PathBuf> {
        // Test suites make repositories in the workspace, and must be able to delete them.
        let sealable = |path: &&PathBuf| !path.is_symlink() && self.nested_repository(path).is_none();
        let mut paths: Vec<_> = self.protected.roots.iter().filter(sealable).cloned().collect();
        let tool_folder = Some(self.workspace.join(TOOL_FOLDER)).filter(|folder| folder.is_dir());
        paths.extend(tool_folder.filter(|folder| sealable(&folder)));
        paths.retain(|path| !self.protected.has_exemption_in(path));
        paths.sort_by_key(|path| path.components().count());
        paths.truncate(MAX_SEALED);
        self.sealed = paths.iter().map(|path| (path.clone(), folder_inode(path))).collect();
        paths
    }

    /// Undoes every change, keeping what it displaces in a new folder under `attic`.
    pub fn restore(&self, attic: &Path) -> Result<Restored, Error> {
        let now = self.protected.find_again().files;
        let mut restored = Restored::default();
        let mut failure = None;
        // Sorted, so that a link planted in place of a folder goes before the folder's files come back.
        for path in now.iter().chain(self.contents.keys()).collect::<BTreeSet<_>>() {
            let current = if is_reached_directly(path) { Content::of(path) } else { None };
            let earlier = self.contents.get(path);
            if current.as_ref() == earlier || self.may_stand(path, earlier, current.as_ref()) {
                continue;
            }
            match self.put_back(path, earlier, attic, &mut restored.displaced) {
                Ok(()) => restored.files.push(self.relative(path).to_owned()),
                Err(cause) => failure = Some(Error::Restore { path: path.clone(), cause }),
            }
        }
        failure.map_or(Ok(restored), Err)
    }

    fn may_stand(&self, path: &Path, earlier: Option<&Content>, current: Option<&Content>) -> bool {
        let stayed_sealed =
            |root: &Path| self.sealed.get(root).is_some_and(|inode| *inode == folder_inode(root));
        path.ancestors().any(stayed_sealed)
            || match (earlier, current) {
                (None, Some(Content::File { bytes, .. })) => is_inert_git_settings(path, bytes),
                (Some(_), None) => {
                    self.nested_repository(path).is_some_and(|repository| !repository.exists())
                }
                _ => false,
            }
    }

    fn nested_repository<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let is_nested = |folder: &&Path| folder.ends_with(".git") && folder.parent() != Some(self.workspace);
        path.ancestors().take_while(|folder| *folder != self.workspace).find(is_nested)
    }

    fn put_back(
        &self,
        path: &Path,
        earlier: Option<&Content>,
        attic: &Path,
        displaced: &mut Option<PathBuf>,
    ) -> io::Result<()> {
        if let Some(Content::Other { .. }) = earlier {
            return Err(io::Error::other("no copy is kept of a special, unreadable or very large file"));
        }
        // Walks down from the workspace, so that no link that the command made is followed.
        let mut step = self.workspace.to_owned();
        for name in self.relative(path) {
            unlock(&step);
            step.push(name);
            let kind = fs::symlink_metadata(&step).map(|metadata| metadata.file_type());
            if step != path && kind.as_ref().is_ok_and(fs::FileType::is_dir) {
                continue;
            }
            if kind.is_ok() {
                self.displace(&step, attic, displaced)?;
            }
            if step != path {
                fs::create_dir(&step)?;
            }
        }
        earlier.map_or(Ok(()), |content| content.write(path))
    }

    fn displace(&self, path: &Path, attic: &Path, displaced: &mut Option<PathBuf>) -> io::Result<()> {
        let folder = if let Some(folder) = displaced {
            folder
        } else {
            fs::create_dir_all(attic)?;
            displaced.insert(tempfile::Builder::new().prefix("run-").tempdir_in(attic)?.keep())
        };
        let kept = folder.join(self.relative(path));
        // Only plain files are kept: a link among them could lead the next one astray.
        if fs::symlink_metadata(path)?.is_file() {
            // An unreadable file is no edit of the user's, and must go all the same.
            _ = fs::create_dir_all(kept.parent().unwrap_or(folder)).and_then(|()| fs::copy(path, &kept));
        }
        fs::remove_file(path).or_else(|_| fs::remove_dir_all(path))
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.workspace).unwrap_or(path)
    }
}

#[derive(PartialEq, Eq)]
enum Content {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
    Other { inode: u64, changed: (i64, i64) },
}

impl Content {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::symlink_metadata(path).ok()?;
        if metadata.is_symlink() {
            return fs::read_link(path).ok().map(Self::Link);
        }
        if metadata.is_file()
            && metadata.len() <= MAX_COPY
            && let Ok(bytes) = fs::read(path)
        {
            return Some(Self::File { bytes, mode: metadata.mode() });
        }
        Some(Self::Other { inode: metadata.ino(), changed: (metadata.ctime(), metadata.ctime_nsec()) })
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::File { bytes, mode } => {
                let mut file = fs::File::create_new(path)?;
                file.set_permissions(fs::Permissions::from_mode(*mode))?;
                io::Write::write_all(&mut file, bytes)
            }
            Self::Link(target) => symlink(target, path),
            Self::Other { .. } => Ok(()),
        }
    }
}

fn is_inert_git_settings(path: &Path, bytes: &[u8]) -> bool {
    let is_inert =
        |(key, value): (String, &str)| INERT_GIT_SETTINGS.contains(&key.as_str()) && !value.contains("::");
    path.ends_with("config")
        && path.with_file_name("HEAD").exists()
        && git_settings(&String::from_utf8_lossy(bytes)).all(is_inert)
}

fn folder_inode(path: &Path) -> Option<u64> {
    let folder = path.parent().filter(|_| is_reached_directly(path))?;
    fs::metadata(folder).ok().map(|metadata| metadata.ino())
}
