//! The files that a note names, and whether they are still as it saw them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Kind, Record, Status};

const MAX_CITATIONS: usize = 32;
/// How much of a file is hashed, beside its length.
const HASHED_BYTES: u64 = 8 << 20;

/// A file of the project, as it was when a note named it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    /// Its path from the project's root.
    pub path: String,
    /// A hash of what it held.
    pub hash: String,
}

impl Record {
    /// Notes the present state of each file that a note names in its content or metadata.
    pub(crate) fn cite_files(&mut self) {
        if self.kind != Kind::Note {
            return;
        }
        let in_metadata = self.metadata.values().flat_map(|value| match value {
            Value::Array(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        });
        let texts = in_metadata.filter_map(Value::as_str).chain([self.content.as_str()]);
        let names: BTreeSet<&str> = texts.flat_map(file_names).collect();
        self.citations =
            names.into_iter().filter_map(|name| cite(&self.project, name)).take(MAX_CITATIONS).collect();
    }

    /// Shows the record as stale if a file that it cites has changed. The store keeps its status, so the
    /// record is current again when the file is put back.
    pub(crate) fn check_citations(&mut self) {
        let change = self.citations.iter().find_map(|cited| match cite(&self.project, &cited.path) {
            Some(now) if now.hash == cited.hash => None,
            Some(_) => Some(format!("{} has changed", cited.path)),
            None => Some(format!("{} is gone", cited.path)),
        });
        if change.is_some() && matches!(self.status, Status::Verified | Status::Unverified) {
            (self.status, self.reason) = (Status::Stale, change);
        }
    }
}

/// The words of `text` that may be paths, without a trailing `:12` or full stop.
pub(crate) fn file_names(text: &str) -> impl Iterator<Item = &str> {
    let in_path = |c: char| c.is_alphanumeric() && !crate::words::is_unspaced(c) || "._-/@+~".contains(c);
    text.split(move |c| !in_path(c)).map(|word| word.trim_end_matches('.')).filter(|word| {
        word.contains(['.', '/']) && word.contains(char::is_alphabetic) || word.ends_with("file")
    })
}

fn cite(project: &Path, name: &str) -> Option<Citation> {
    let path = Some(project.join(name)).filter(|path| path.is_file())?.canonicalize().ok()?;
    let relative = path.strip_prefix(project).ok()?.to_str()?.to_owned();
    let file = File::open(&path).ok()?;
    let mut hasher = blake3::Hasher::new();
    hasher.update(&file.metadata().ok()?.len().to_le_bytes()).update_reader(file.take(HASHED_BYTES)).ok()?;
    Some(Citation { path: relative, hash: hasher.finalize().to_hex()[..16].to_owned() })
}
