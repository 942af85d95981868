//! Lessons and failed attempts: how they are stored, found again, learnt and re-examined.

mod learn;
mod reexamine;
mod trial;

use std::collections::BTreeSet;
use std::path::PathBuf;

use praxis_memory::{Draft, Kind, Memory, Proof, Record, Status};
use serde::{Deserialize, Serialize};

pub use self::learn::{learn, record_attempt};
pub use self::reexamine::Reexamined;
use crate::Error;
use crate::change::{Change, Edit};
use crate::fingerprint::Fingerprint;
use crate::inquiry::Inquiry;
use crate::outcome::first_lines;
use crate::report::{Failure, Scope};

/// How many lessons, and how many failed attempts, one run shows.
const MOST_SHOWN: usize = 3;
const MOST_ERRORS: usize = 50;
const DIFF_LINES: usize = 400;
/// A larger change is kept only as a cut diff, and cannot be looked for later.
const MOST_EDIT_BYTES: usize = 64 << 10;

/// An error with a change that fixed it, or, as a failed attempt, with one that did not.
#[derive(Debug, Clone, Serialize)]
pub struct Lesson {
    /// Its id in the store.
    pub id: String,
    /// How far it can be trusted.
    pub status: Status,
    /// The error in one line.
    pub title: String,
    /// The change.
    pub diff: String,
    /// The project that it comes from, when that is another one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<PathBuf>,
    /// The runs that verified it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Proof>,
    /// Why it is not verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The `detail` of a record in the store. Stores outlive versions, so fields may only be added.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Detail {
    title: String,
    diff: String,
    /// The check's arguments, and where it ran from the root.
    command: Vec<String>,
    folder: String,
    tests: Vec<Test>,
    edits: Vec<Edit>,
}

#[derive(Serialize, Deserialize)]
struct Test {
    name: String,
    scope: Scope,
    file: Option<String>,
}

impl From<Record> for Lesson {
    fn from(record: Record) -> Self {
        let title =
            record.detail["title"].as_str().or(record.content.lines().next()).unwrap_or_default().to_owned();
        let record = record.abridged();
        let diff = record.diff().unwrap_or_default().to_owned();
        let Record { id, status, origin, evidence, reason, .. } = record;
        Self { id, status, title, diff, origin, evidence, reason }
    }
}

/// The lessons and the failed attempts for these errors, from any project.
pub fn recall(
    memory: &Memory,
    errors: &[(&Failure, Fingerprint)],
) -> Result<(Vec<Lesson>, Vec<Lesson>), Error> {
    let keys: BTreeSet<_> =
        errors.iter().flat_map(|(_, fingerprint)| fingerprint.0.iter().cloned()).collect();
    let mut records = memory.find_by_keys(&Vec::from_iter(keys))?;
    records.retain(|record| record.status != Status::Quarantined);
    records.sort_by_cached_key(|record| {
        let matches = errors
            .iter()
            .enumerate()
            .filter_map(|(at, (_, fingerprint))| Some((fingerprint.closeness(&record.keys)?, at)));
        let newest_first = std::cmp::Reverse(record.updated_at.unwrap_or(record.created_at));
        (
            record.status == Status::Refuted,
            matches.min(),
            record.status != Status::Verified,
            record.origin.is_some(),
            newest_first,
        )
    });
    let best = |kind: Kind| {
        // The same fix, learnt in several projects, is shown once.
        let mut changes = BTreeSet::new();
        let lessons = records.iter().filter(|record| record.kind == kind).cloned().map(Lesson::from);
        lessons.filter(|lesson| changes.insert(changed_lines(&lesson.diff))).take(MOST_SHOWN).collect()
    };
    Ok((best(Kind::Lesson), best(Kind::Failure)))
}

fn changed_lines(diff: &str) -> String {
    diff.lines()
        .filter(|line| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---"))
        .collect()
}

/// A lesson or a failed attempt about `errors`, of which there is at least one.
fn draft(
    kind: Kind,
    inquiry: &Inquiry,
    errors: &[(&Failure, &Fingerprint)],
    change: &Change,
    hunks: &[usize],
) -> Draft {
    let errors = &errors[..errors.len().min(MOST_ERRORS)];
    let mut edits: Vec<_> = hunks.iter().map(|hunk| change.edit(*hunk)).collect();
    let files = Vec::from_iter(edits.iter().map(|edit| edit.path.as_str()).collect::<BTreeSet<_>>());
    let title = errors.first().map(|(failure, _)| failure.cause.headline()).filter(|title| !title.is_empty());
    let title = title.unwrap_or_else(|| format!("`{}` fails", inquiry.check));
    let place = match errors.first().map_or("", |(failure, _)| failure.test.as_str()) {
        "" => format!("`{}`", inquiry.check),
        test => test.to_owned(),
    };
    let result = if kind == Kind::Lesson { "Fixed" } else { "Not fixed" };
    let content =
        format!("{title}\nIn {place}. {result} by a change to {}.", files[..files.len().min(5)].join(", "));
    if edits.iter().map(|edit| edit.added.len() + edit.removed.len() + edit.above.len()).sum::<usize>()
        > MOST_EDIT_BYTES
    {
        edits.clear();
    }
    let tests = errors.iter().map(|(failure, _)| Test {
        name: failure.test.clone(),
        scope: failure.scope,
        file: failure.file.clone(),
    });
    let detail = Detail {
        title,
        diff: first_lines(&praxis_secrets::redact(&change.diff(hunks)).text, DIFF_LINES),
        command: inquiry.check.argv.clone(),
        folder: inquiry.folder.clone(),
        tests: tests.collect(),
        edits,
    };
    let keys: BTreeSet<_> =
        errors.iter().flat_map(|(_, fingerprint)| fingerprint.0.iter().cloned()).collect();
    Draft {
        kind,
        content,
        detail: serde_json::json!(detail),
        keys: keys.into_iter().collect(),
        ..Draft::default()
    }
}
