//! The difference between two states of the workspace, as hunks that can be applied one by one.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, TextDiff};

use crate::Error;
use crate::workspace::{Entry, Kind, Snapshots, Tree};

/// Past this, a diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);

pub struct Change<'s> {
    snapshots: &'s Snapshots,
    before: Tree,
    files: Vec<File>,
    hunks: Vec<Hunk>,
}

struct File {
    path: String,
    after: Option<Entry>,
    old: Vec<u8>,
    new: Vec<u8>,
}

struct Hunk {
    file: usize,
    /// The bytes that go and the bytes that come. None for a file that is swapped as a whole.
    bytes: Option<(Range<usize>, Range<usize>)>,
}

/// A hunk as text, which can be looked for in a file that has changed since.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    /// The line above the hunk.
    pub above: String,
    pub removed: String,
    pub added: String,
}

impl<'s> Change<'s> {
    pub fn between(snapshots: &'s Snapshots, before: &Tree, after: &Tree) -> Result<Self, Error> {
        let mut change = Self { snapshots, before: before.clone(), files: Vec::new(), hunks: Vec::new() };
        for (file, path) in before.differences(after).into_iter().enumerate() {
            let entries = [before.get(path), after.get(path)];
            let [old, new] =
                entries.map(|entry| entry.map_or(Ok(Vec::new()), |entry| snapshots.bytes(entry)));
            let (old, new) = (old?, new?);
            let same_kind = matches!(entries, [Some(a), Some(b)] if a.1 == b.1 && a.1 != Kind::Link);
            if same_kind && !old.contains(&0) && !new.contains(&0) {
                change.hunks.extend(
                    line_hunks(&old, &new).into_iter().map(|bytes| Hunk { file, bytes: Some(bytes) }),
                );
            } else {
                change.hunks.push(Hunk { file, bytes: None });
            }
            change.files.push(File { path: path.to_owned(), after: entries[1], old, new });
        }
        Ok(change)
    }

    /// Every hunk's number.
    pub fn all(&self) -> Vec<usize> {
        (0..self.hunks.len()).collect()
    }

    /// The earlier state with only these hunks applied.
    pub fn apply(&self, hunks: &[usize]) -> Tree {
        let mut tree = self.before.clone();
        for (file, patched) in self.patched(hunks) {
            match patched {
                Some(bytes) => self.snapshots.rewrite(&mut tree, &file.path, bytes),
                None => tree.set(&file.path, file.after),
            }
        }
        tree
    }

    /// These hunks as a unified diff.
    pub fn diff(&self, hunks: &[usize]) -> String {
        let mut diff = String::new();
        for (file, patched) in self.patched(hunks) {
            let new = patched.as_ref().unwrap_or(&file.new);
            let name =
                |side, exists| if exists { format!("{side}/{}", file.path) } else { "/dev/null".to_owned() };
            let (from, to) = (name("a", self.before.has(&file.path)), name("b", file.after.is_some()));
            let _ = writeln!(diff, "--- {from}\n+++ {to}");
            if file.old.contains(&0) || new.contains(&0) {
                diff.push_str("Binary files differ\n");
            } else {
                let (old, new) = (String::from_utf8_lossy(&file.old), String::from_utf8_lossy(new));
                let lines = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old.as_ref(), new.as_ref());
                let _ = write!(diff, "{}", lines.unified_diff().context_radius(2));
            }
        }
        diff
    }

    pub fn edit(&self, hunk: usize) -> Edit {
        let Hunk { file, bytes } = &self.hunks[hunk];
        let file = &self.files[*file];
        let (old, new) = bytes.clone().unwrap_or((0..file.old.len(), 0..file.new.len()));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let above =
            file.new[..new.start].split_inclusive(|byte| *byte == b'\n').next_back().unwrap_or_default();
        Edit {
            path: file.path.clone(),
            above: text(above),
            removed: text(&file.old[old]),
            added: text(&file.new[new]),
        }
    }

    /// Each file that the hunks touch, with its new bytes unless it is swapped as a whole.
    fn patched(&self, hunks: &[usize]) -> Vec<(&File, Option<Vec<u8>>)> {
        let chosen: Vec<_> = BTreeSet::from_iter(hunks).into_iter().map(|hunk| &self.hunks[*hunk]).collect();
        let patch = |hunks: &[&Hunk]| {
            let file = &self.files[hunks[0].file];
            let (mut bytes, mut copied) = (Vec::new(), 0);
            for hunk in hunks {
                let Some((old, new)) = &hunk.bytes else { return (file, None) };
                bytes.extend([&file.old[copied..old.start], &file.new[new.clone()]].concat());
                copied = old.end;
            }
            bytes.extend(&file.old[copied..]);
            (file, Some(bytes))
        };
        chosen.chunk_by(|a, b| a.file == b.file).map(patch).collect()
    }
}

impl Edit {
    /// Whether it only moves white space about, other than Python's indentation.
    pub fn is_layout(&self) -> bool {
        let indent = |text: &str| {
            text.trim_start_matches(['\r', '\n']).bytes().take_while(u8::is_ascii_whitespace).count()
        };
        let same_words = self.removed.split_whitespace().collect::<String>()
            == self.added.split_whitespace().collect::<String>();
        same_words && (!self.path.ends_with("py") || indent(&self.removed) == indent(&self.added))
    }
}

/// The byte ranges of each run of changed lines.
fn line_hunks(old: &[u8], new: &[u8]) -> Vec<(Range<usize>, Range<usize>)> {
    let [old, new] = [old, new].map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    let [old_starts, new_starts] = [&old, &new].map(|lines| {
        let ends = lines.iter().scan(0, |end, line| Some(*end + line.len()).inspect(|next| *end = *next));
        [0].into_iter().chain(ends).collect::<Vec<_>>()
    });
    let ops =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + DIFF_TIME));
    let (mut hunks, mut old_line, mut new_line) = (Vec::new(), 0, 0);
    for run in ops.chunk_by(|a, b| (a.tag() == DiffTag::Equal) == (b.tag() == DiffTag::Equal)) {
        let old_end = old_line + run.iter().map(|op| op.old_range().len()).sum::<usize>();
        let new_end = new_line + run.iter().map(|op| op.new_range().len()).sum::<usize>();
        if run[0].tag() != DiffTag::Equal {
            hunks
                .push((old_starts[old_line]..old_starts[old_end], new_starts[new_line]..new_starts[new_end]));
        }
        (old_line, new_line) = (old_end, new_end);
    }
    hunks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn all_hunks_give_the_later_state_and_none_the_earlier(old in "[ab\r\n]{0,40}", new in "[abé\n\\x00]{0,40}") {
            let home = tempfile::tempdir().unwrap();
            let snapshots = Snapshots::open(home.path()).unwrap();
            let (mut before, mut after) = (Tree::default(), Tree::default());
            snapshots.rewrite(&mut before, "kept", old.clone().into());
            snapshots.rewrite(&mut before, "gone", old.into());
            snapshots.rewrite(&mut after, "kept", new.clone().into());
            snapshots.rewrite(&mut after, "added", new.into());
            let change = Change::between(&snapshots, &before, &after).unwrap();
            prop_assert_eq!(change.apply(&change.all()), after);
            prop_assert_eq!(change.apply(&[]), before);
        }
    }
}
