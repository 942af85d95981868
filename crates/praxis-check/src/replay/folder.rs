use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::relocated;
use crate::Error;
use crate::workspace::{Entry, Hash, Kind, Snapshots, Tree, changed};

/// What a folder should hold, by path from its top.
pub type Layout = BTreeMap<PathBuf, Node>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Node {
    /// A file from a snapshot.
    Stored(Entry),
    /// A copy of this file, which looks older than any source, so that a build makes it again.
    Copied(PathBuf),
    Link(PathBuf),
    Folder,
    /// A build cache, whose contents last from run to run.
    Kept,
}

/// A folder that is made to match a layout. Only what differs is written, so that builds are incremental.
pub struct Folder<'a> {
    snapshots: &'a Snapshots,
    original: &'a Path,
    path: PathBuf,
    /// What each file was when it was last looked at, and when it had last changed by then.
    known: HashMap<PathBuf, (Node, i128)>,
}

impl<'a> Folder<'a> {
    pub fn new(snapshots: &'a Snapshots, original: &'a Path, path: PathBuf) -> Self {
        Self { snapshots, original, path, known: HashMap::new() }
    }

    pub fn make(&mut self, tree: &Tree, ignored: &Layout) -> Result<(), Error> {
        let mut wanted = ignored.clone();
        wanted.extend(tree.entries().map(|(path, entry)| (PathBuf::from(path), Node::Stored(entry))));
        let folders: HashSet<_> =
            wanted.keys().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
        // Whatever has something inside it must be a real folder. Writing through a link could reach the user's files.
        wanted.retain(|path, node| !folders.contains(path) || *node == Node::Folder);
        self.clear(&mut wanted, &folders).map_err(Error::file("clear", &self.path))?;
        for (path, node) in wanted {
            let bytes =
                if let Node::Stored(entry) = node { self.snapshots.bytes(entry)? } else { Vec::new() };
            let file = self.path.join(&path);
            let status = self.write(&file, &node, &bytes).map_err(Error::file("write", file))?;
            self.known.insert(path, (node, changed(&status)));
        }
        Ok(())
    }

    /// Removes all that is not wanted, and takes what is already right out of `wanted`.
    fn clear(&mut self, wanted: &mut Layout, folders: &HashSet<PathBuf>) -> io::Result<()> {
        let mut walk = WalkDir::new(&self.path).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry?;
            let path = entry.path().strip_prefix(&self.path).unwrap_or(entry.path());
            let (status, node) = (entry.metadata()?, wanted.get(path));
            if !status.is_dir() {
                match node.filter(|node| self.holds(path, node, &status)).cloned() {
                    Some(node) => {
                        wanted.remove(path);
                        self.known.insert(path.to_owned(), (node, changed(&status)));
                    }
                    None => fs::remove_file(entry.path())?,
                }
            } else if node == Some(&Node::Kept) {
                walk.skip_current_dir();
            } else if node != Some(&Node::Folder) && !folders.contains(path) {
                walk.skip_current_dir();
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    }

    fn holds(&self, path: &Path, node: &Node, status: &fs::Metadata) -> bool {
        let file = self.path.join(path);
        match (self.known.get(path), node) {
            // A clock tick may not have passed since a file was written, but a run takes longer than one.
            (Some((known, time)), _) => known == node && *time == changed(status),
            (None, Node::Link(target)) => fs::read_link(file).is_ok_and(|held| held == *target),
            (None, Node::Stored(Entry(hash, kind))) => {
                status.is_file()
                    && (status.mode() & 0o100 != 0) == (*kind == Kind::Executable)
                    && fs::read(file).is_ok_and(|bytes| Hash::of(&bytes) == *hash)
            }
            (None, _) => false,
        }
    }

    fn write(&self, file: &Path, node: &Node, bytes: &[u8]) -> io::Result<fs::Metadata> {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        match node {
            Node::Stored(Entry(_, Kind::Link)) => {
                symlink(relocated(OsStr::from_bytes(bytes).as_ref(), self.original, &self.path), file)?;
            }
            Node::Stored(Entry(_, kind)) => kind.write(file, bytes)?,
            Node::Copied(source) => match fs::copy(source, file) {
                Ok(_) => File::open(file)?.set_modified(SystemTime::UNIX_EPOCH + OLD)?,
                Err(_) => symlink(source, file)?,
            },
            Node::Link(target) => symlink(target, file)?,
            Node::Folder | Node::Kept => fs::create_dir_all(file)?,
        }
        fs::symlink_metadata(file)
    }
}

/// The year 2000: long ago, yet late enough for a zip archive.
const OLD: std::time::Duration = std::time::Duration::from_hours(30 * 8766);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_never_carries_a_write_into_the_original() {
        let scratch = tempfile::tempdir().unwrap();
        let [original, copy] = ["original", "copy"].map(|name| scratch.path().join(name));
        fs::create_dir_all(original.join("lib")).unwrap();
        fs::create_dir_all(&copy).unwrap();
        fs::write(original.join("lib/a.py"), "mine").unwrap();
        let snapshots = Snapshots::open(scratch.path()).unwrap();
        let mut tree = Tree::default();
        snapshots.rewrite(&mut tree, "lib/a.py", b"earlier".into());
        let linked = Layout::from([("lib".into(), Node::Link(original.join("lib")))]);
        let mut folder = Folder::new(&snapshots, &original, copy.clone());

        folder.make(&Tree::default(), &linked).unwrap();
        assert_eq!(fs::read_to_string(copy.join("lib/a.py")).unwrap(), "mine");
        fs::write(copy.join("left-over"), "").unwrap();
        folder.make(&tree, &linked).unwrap();

        assert_eq!(fs::read_to_string(copy.join("lib/a.py")).unwrap(), "earlier");
        assert_eq!(fs::read_to_string(original.join("lib/a.py")).unwrap(), "mine");
        assert!(!copy.join("left-over").exists());
    }
}
