//! Reads from the user's repository, with commands that write nothing and run no hook or filter.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Error;

/// The branch that is checked out, or the commit when none is. This runs for every check that has
/// a baseline, so it reads the file instead of starting git.
pub fn branch(root: &Path) -> Option<String> {
    let entry = root.ancestors().map(|folder| folder.join(".git")).find(|entry| entry.exists())?;
    let linked = fs::read_to_string(&entry).ok();
    let folder = match linked.as_deref().and_then(|text| text.strip_prefix("gitdir: ")) {
        Some(target) => entry.with_file_name(target.trim()),
        None => entry,
    };
    let head = fs::read_to_string(folder.join("HEAD")).ok()?;
    Some(head.trim().trim_start_matches("ref: refs/heads/").to_owned())
}

/// The commit that is checked out, if there is one and it holds anything of this project.
pub fn commit(root: &Path) -> Option<String> {
    branch(root)?;
    let commit =
        String::from_utf8_lossy(&git(root, &["rev-parse", "--verify", "-q", "HEAD"]).ok()?).trim().to_owned();
    Some(commit).filter(|commit| git(root, &["ls-tree", commit]).is_ok_and(|listed| !listed.is_empty()))
}

/// The paths under `root` that `commit` holds. A submodule is one path.
pub fn paths(root: &Path, commit: &str) -> Result<BTreeSet<String>, Error> {
    let listed = git(root, &["ls-tree", "-r", "-z", "--name-only", commit])?;
    Ok(String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect())
}

pub fn content(root: &Path, commit: &str, path: &str) -> Result<Vec<u8>, Error> {
    git(root, &["cat-file", "blob", &format!("{commit}:./{path}")])
}

fn git(root: &Path, args: &[&str]) -> Result<Vec<u8>, Error> {
    let mut git = Command::new("git");
    git.args(["--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never"]).args(args);
    git.current_dir(root).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env("GIT_NO_LAZY_FETCH", "1");
    match git.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(Error::Git(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
        Err(error) => Err(Error::Git(error.to_string())),
    }
}
