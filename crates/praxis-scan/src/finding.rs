use std::ops::Range;
use std::path::PathBuf;

use serde::Serialize;

use crate::files::File;
use crate::{Rule, Severity};

/// How much of a long line is shown on each side of a finding.
const EXCERPT_BYTES: usize = 120;
const MOST_STEPS: usize = 12;

/// One thing that is wrong, whichever scanner found it. No text in it holds a credential.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// `Code`, `Secret` or `CVE`.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// The rule that it breaks.
    pub rule: Rule,
    /// How much it matters.
    pub severity: Severity,
    /// A few words.
    pub title: String,
    /// The file, from the current folder.
    pub file: String,
    /// Where it starts, counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// Where it ends.
    pub end_line: usize,
    /// The column after its last character.
    pub end_column: usize,
    /// What can go wrong.
    pub description: String,
    /// What to do.
    pub remediation: String,
    /// Such as `A03:2021 - Injection`.
    pub owasp: &'static str,
    /// Such as `CWE-89`.
    pub cwe: String,
    /// How likely it is to be real.
    pub confidence: Confidence,
    /// Its first line of source.
    pub snippet: String,
    /// How the harmful value gets here, from its source on.
    pub path: Vec<Step>,
    /// Names it across scans, wherever its line moves. It becomes another finding if it gets worse.
    pub fingerprint: String,
    /// For a credential, what can safely be shown of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched_text: Option<String>,
    /// For a dependency, which one and why.
    #[serde(flatten)]
    pub package: Option<Package>,
    /// How a finding of this kind was fixed before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_fix: Option<KnownFix>,
    /// The file, from the project's root.
    #[serde(skip)]
    pub key: String,
    /// The file's absolute path.
    #[serde(skip)]
    pub location: PathBuf,
    /// A mechanical fix, in the file's text as it was decoded.
    #[serde(skip)]
    pub fix: Vec<Edit>,
}

/// How likely a finding is to be real. In JSON it is a number from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// Something dangerous is done with a value of unknown origin.
    Low,
    /// It rests on what things are named.
    Medium,
    /// It was traced, or is plain in the source.
    High,
}

/// A place on a value's way to a finding.
#[derive(Debug, Clone, Serialize)]
pub struct Step {
    /// The file, from the current folder.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1.
    pub column: usize,
    /// What happens to the value there.
    pub message: String,
    /// The file, from the project's root.
    #[serde(skip)]
    pub key: String,
}

/// A dependency with an advisory.
#[derive(Debug, Clone, Serialize)]
pub struct Package {
    /// Its normalised name.
    #[serde(rename = "package")]
    pub name: String,
    /// The pinned version.
    pub version: String,
    /// The advisory's CVE number, or else its own id.
    pub cve_id: String,
    /// Every id of the advisory.
    pub aliases: Vec<String>,
    /// The lowest later version without the fault, if there is one.
    pub fixed_version: Option<String>,
    /// None when the advisory has no CVSS vector.
    pub cvss_score: Option<f64>,
    /// The advisory has no severity, so it counts as HIGH.
    pub unrated: bool,
}

/// A remembered fix.
#[derive(Debug, Clone, Serialize)]
pub struct KnownFix {
    /// Its id in the store.
    pub id: String,
    /// How far it can be trusted.
    pub status: String,
    /// The change.
    pub diff: String,
}

/// Text to put in place of some bytes.
#[derive(Debug, Clone)]
pub struct Edit {
    /// What goes.
    pub span: Range<usize>,
    /// What comes.
    pub text: String,
}

/// A finding by its bytes in a file.
pub(crate) struct Draft<'a> {
    pub rule: Rule,
    pub severity: Severity,
    pub confidence: Confidence,
    pub place: Place<'a>,
    pub path: Vec<(Place<'a>, &'static str)>,
    pub is_suppressed: bool,
    pub fix: Vec<Edit>,
    /// For a credential, its format.
    pub note: Option<&'static str>,
}

#[derive(Clone)]
pub(crate) struct Place<'a> {
    pub file: &'a File,
    pub span: Range<usize>,
}

impl From<Draft<'_>> for Finding {
    fn from(draft: Draft) -> Self {
        let Draft { rule, severity, confidence, place: Place { file, span }, mut path, fix, note, .. } =
            draft;
        let about = rule.about();
        if path.len() > MOST_STEPS {
            path.drain(MOST_STEPS / 2..path.len() - MOST_STEPS / 2);
        }
        let origin = match (path.first(), confidence) {
            (Some((source, _)), _) => format!(" The value comes from `{}`.", source.brief()),
            (None, Confidence::Low) => " Where the value comes from could not be traced.".to_owned(),
            (None, _) => String::new(),
        };
        let steps = path.iter().map(|(place, verb)| {
            let (line, column) = place.file.position(place.span.start);
            Step {
                file: place.file.name.clone(),
                line,
                column,
                message: format!("{verb} {}", place.brief()),
                key: place.file.key.clone(),
            }
        });
        let ((line, column), (end_line, end_column)) = (file.position(span.start), file.position(span.end));
        let whole = file.line_around(span.start);
        let from = file.text.floor_char_boundary(whole.start.max(span.start.saturating_sub(EXCERPT_BYTES)));
        let snippet =
            file.masked(from..file.text.floor_char_boundary(whole.end.min(span.start + EXCERPT_BYTES * 2)));
        // Layout is left out, so that a formatter changes no fingerprint.
        let code =
            file.masked(from..file.text.floor_char_boundary(whole.end.max(span.end).min(span.start + 2_000)));
        let code: String = code
            .chars()
            .filter(|character| !character.is_whitespace() && !matches!(character, ',' | '"' | '\''))
            .collect();
        Self {
            kind: if note.is_some() { "Secret" } else { "Code" },
            rule,
            severity,
            title: note
                .map_or_else(|| about.title.to_owned(), |format| format!("{} ({format})", about.title)),
            file: file.name.clone(),
            line,
            column,
            end_line,
            end_column,
            description: format!("{}{origin}", about.description),
            remediation: about.advice.to_owned(),
            owasp: about.owasp(),
            cwe: format!("CWE-{}", about.cwe),
            confidence,
            snippet,
            path: steps.collect(),
            fingerprint: fingerprint(&[about.id, severity.name(), &file.key, &code]),
            matched_text: note.map(|_| file.masked(span.clone())),
            package: None,
            known_fix: None,
            key: file.key.clone(),
            location: file.path.clone(),
            fix,
        }
    }
}

pub(crate) fn fingerprint(parts: &[&str]) -> String {
    blake3::hash(parts.join("\0").as_bytes()).to_hex()[..16].to_owned()
}

impl Finding {
    /// `text`, which must be the scanned text of its file, with its mechanical fix made.
    pub fn fixed(&self, text: &str) -> Option<String> {
        let mut edits: Vec<_> = self.fix.iter().collect();
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        let (mut fixed, mut copied) = (String::new(), 0);
        for edit in &edits {
            fixed.extend([text.get(copied..edit.span.start)?, &edit.text]);
            copied = edit.span.end;
        }
        Some(fixed + text.get(copied..)?).filter(|_| !edits.is_empty())
    }
}

impl Place<'_> {
    /// The code there, in part of a line.
    fn brief(&self) -> String {
        let end = self.file.text.floor_char_boundary(self.span.end.min(self.span.start + EXCERPT_BYTES));
        let text = self.file.masked(self.span.start..end).split_whitespace().collect::<Vec<_>>().join(" ");
        if end < self.span.end { text + "…" } else { text }
    }
}

impl Serialize for Confidence {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64([0.4, 0.7, 0.9][*self as usize])
    }
}
