//! The folders that bubblewrap replaces with empty ones, and what is let back in.
//!
//! `/tmp` and `/run` hold the sockets of tmux, Docker, the SSH agent and the desktop, and a read-only mount does
//! not stop a connection. But a virtualenv or the workspace's neighbours may be there too.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::paths::resolve;
use crate::policy::Access;
use crate::sandbox::Plan;

pub(super) const FOLDERS: [&str; 2] = ["/tmp", "/run"];

/// Whether a path is out of sight unless let back in.
pub(crate) fn covers(path: &Path) -> bool {
    FOLDERS.iter().any(|folder| path.starts_with(folder) && path != Path::new(folder))
}

/// What the command should still be able to read.
pub(super) fn exceptions(plan: &Plan) -> BTreeSet<PathBuf> {
    let mut paths: BTreeSet<_> = mentions(plan).iter().flat_map(|text| entries_of_tmp(text)).collect();
    paths.retain(|path| !holds_socket(path));
    let search_path = plan.environment.get(OsStr::new("PATH")).cloned().unwrap_or_default();
    let system = env::split_paths(&search_path).chain([resolve(Path::new("/etc/resolv.conf"))]);
    paths.extend(system.filter(|path| path.starts_with("/run")));
    paths.retain(|path| path.exists() && plan.rules.access(&resolve(path)) != Access::Hidden);
    paths
}

/// The texts in which the command may be told of a path.
fn mentions(plan: &Plan) -> Vec<String> {
    let workspace = &plan.rules.workspace;
    let entries = fs::read_dir(workspace).into_iter().flatten().flatten();
    let links =
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|link| link.path());
    let granted = plan
        .rules
        .paths
        .iter()
        .filter(|(_, access)| **access != Access::Hidden)
        .map(|(path, _)| path.clone());
    let followed = links.chain(plan.program()).map(|path| resolve(&path));
    let paths = granted.chain(followed).chain([plan.cwd.clone()]).map(PathBuf::into_os_string);
    let mut texts: Vec<_> = paths
        .chain(plan.environment.values().cloned())
        .map(|text| text.to_string_lossy().into_owned())
        .collect();
    texts.extend_from_slice(plan.argv);
    // In a linked worktree, `.git` is a file that says where the repository is.
    texts.extend(
        Some(workspace.join(".git")).filter(|git| git.is_file()).and_then(|git| fs::read_to_string(git).ok()),
    );
    texts
}

/// The entries directly in `/tmp` that a text may name. A name may or may not end at a space or a quote.
fn entries_of_tmp(text: &str) -> Vec<PathBuf> {
    let names = text.match_indices("/tmp/").flat_map(|(start, folder)| {
        let rest = &text[start + folder.len()..];
        let is_end = |letter: char| letter.is_whitespace() || "/:;'\"`&|<>(),".contains(letter);
        [rest.split('/').next(), rest.split(is_end).next()]
    });
    names
        .flatten()
        .filter(|name| !matches!(*name, "" | "." | ".."))
        .map(|name| Path::new("/tmp").join(name))
        .collect()
}

fn holds_socket(path: &Path) -> bool {
    let mut entries = fs::read_dir(path).into_iter().flatten().flatten();
    fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_socket())
        || entries.any(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket()))
}
