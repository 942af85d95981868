//! What a copy needs besides a snapshot's files: dependencies, build output and neighbouring folders.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::folder::{Layout, Node};
use crate::workspace::{Listing, is_build_cache, is_environment};

/// An ignored file or folder up to this size is copied, so that a build can write to it.
/// A larger one is linked, and is read-only.
const COPIED_BYTES: u64 = 32 << 20;
const COPIED_FILES: usize = 2_000;
/// Test tools write these afresh, so a large one starts empty.
const REPORTS: &[&str] =
    &["coverage", "htmlcov", ".nyc_output", "test-results", "playwright-report", "allure-results"];
/// Past this, Cargo is left to build the dependencies again.
const CARGO_BYTES: u64 = 4 << 30;
/// A folder with more entries is a place like `/tmp`, not a group of related projects.
const MOST_NEIGHBOURS: usize = 300;

pub fn layout(root: &Path, listing: &Listing) -> Layout {
    let mut layout = Layout::new();
    for path in &listing.ignored {
        let original = root.join(path);
        if original.as_os_str().as_encoded_bytes().ends_with(b"/") {
            layout.insert(path.clone(), Node::Folder);
        } else if path.ends_with("node_modules") && !original.is_symlink() {
            packages(root, path, &mut layout);
        } else if let Some(entries) = Some(&original)
            .filter(|_| !path.ends_with(".git") && !is_environment(&original))
            .and_then(|original| if_small(original))
        {
            for entry in entries {
                let node = match entry.file_type() {
                    kind if kind.is_dir() => Node::Folder,
                    kind if kind.is_file() => Node::Copied(entry.path().to_owned()),
                    _ => Node::Link(entry.path().to_owned()),
                };
                layout.insert(entry.path().strip_prefix(root).unwrap_or(path).to_owned(), node);
            }
        } else if original.is_dir() && REPORTS.iter().any(|name| path.ends_with(name)) {
            layout.insert(path.clone(), Node::Folder);
        } else if !is_build_cache(&original) {
            layout.insert(path.clone(), Node::Link(original));
        }
    }
    layout
}

fn if_small(path: &Path) -> Option<Vec<DirEntry>> {
    let walk = WalkDir::new(path)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "__pycache__");
    let entries: Vec<_> = walk.flatten().take(COPIED_FILES + 1).collect();
    (entries.len() <= COPIED_FILES && size(&entries) <= COPIED_BYTES && !is_build_cache(path))
        .then_some(entries)
}

fn size(entries: &[DirEntry]) -> u64 {
    entries.iter().filter_map(|entry| entry.metadata().ok()).map(|status| status.len()).sum()
}

/// Links each package by itself. A workspace's own packages are relative links, which then lead
/// into the copy, and tools can write their caches beside them.
fn packages(root: &Path, folder: &Path, layout: &mut Layout) {
    for entry in fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), folder.join(entry.file_name()));
        let name = name.as_encoded_bytes();
        if let Ok(target) = fs::read_link(entry.path()) {
            layout.insert(path, Node::Link(target));
        } else if name.starts_with(b"@") {
            packages(root, &path, layout);
        } else if !name.starts_with(b".vite") && name != b".cache" && name != b".tmp" {
            layout.insert(path, Node::Link(entry.path()));
        }
    }
}

/// Gives the copy a `target` of its own. A new one starts with the user's compiled dependencies,
/// times and all; the project's own crates are built again, since their sources are newer.
pub fn cargo_target(root: &Path, copy: &Path, layout: &mut Layout) -> io::Result<PathBuf> {
    layout.retain(|path, _| !path.starts_with("target"));
    layout.insert("target".into(), Node::Kept);
    let target = copy.join("target");
    if fs::symlink_metadata(&target).is_ok() {
        return Ok(target);
    }
    fs::remove_dir_all(copy)?;
    fs::create_dir_all(&target)?;
    let built = root.join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join("debug");
    let is_test_binary = |entry: &DirEntry| {
        entry.depth() == 1 && entry.file_type().is_file() && entry.path().extension().is_none()
    };
    let parts =
        [".fingerprint", "build", "deps"].map(|part| WalkDir::new(built.join(part)).follow_root_links(false));
    let entries: Vec<_> =
        parts.into_iter().flatten().flatten().filter(|entry| !is_test_binary(entry)).collect();
    if size(&entries) > CARGO_BYTES {
        return Ok(target);
    }
    for entry in entries {
        let to = target.join("debug").join(entry.path().strip_prefix(&built).unwrap_or(Path::new("")));
        if entry.file_type().is_dir() {
            fs::create_dir_all(to)?;
        } else if entry.file_type().is_file() && fs::copy(entry.path(), &to).is_ok() {
            File::open(to)?.set_modified(entry.metadata()?.modified()?)?;
        }
    }
    Ok(target)
}

/// Makes `../sibling` and `../../cousin` mean in the copy what they mean in the project.
pub fn link_neighbours(root: &Path, copy: &Path) -> io::Result<()> {
    for (original, stand_in) in root.ancestors().zip(copy.ancestors()).skip(1).take(2) {
        for entry in fs::read_dir(stand_in)?.flatten().filter(|entry| entry.path().is_symlink()) {
            fs::remove_file(entry.path())?;
        }
        let entries: Vec<_> =
            fs::read_dir(original).into_iter().flatten().flatten().take(MOST_NEIGHBOURS + 1).collect();
        for entry in entries.iter().filter(|_| entries.len() <= MOST_NEIGHBOURS) {
            let (name, link) = (entry.file_name(), stand_in.join(entry.file_name()));
            // A dot file up there belongs to the user's home or to an outer repository.
            if !name.as_encoded_bytes().starts_with(b".") && !link.exists() {
                symlink(entry.path(), link)?;
            }
        }
    }
    Ok(())
}
