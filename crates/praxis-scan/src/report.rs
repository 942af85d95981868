//! The result of a scan, and the formats that it can take.

mod html;
mod sarif;

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::finding::fingerprint;
use crate::{Error, Finding, Severity, Unchecked};

/// What a scan found, and what it could not look at.
#[derive(Debug, Clone)]
pub struct Report {
    /// `review`, `audit` or `deps`.
    pub command: &'static str,
    /// The worst first.
    pub findings: Vec<Finding>,
    /// The files that could not be scanned. With any, the scan is not clean.
    pub errors: Vec<Problem>,
    /// The lowest severity that blocks.
    pub threshold: Severity,
    /// Text files that were read.
    pub files_scanned: usize,
    /// Lines of Python.
    pub lines_scanned: usize,
    /// Pinned dependencies that were looked up.
    pub dependencies_scanned: usize,
    /// Dependencies that have no one version to look up.
    pub unpinned: Vec<Unchecked>,
    /// Findings that a comment turned off.
    pub suppressed: usize,
    /// Findings that someone dismissed.
    pub dismissed: usize,
    /// Findings that are in the baseline, or outside the diff.
    pub preexisting: usize,
    /// Anything else worth knowing.
    pub notes: Vec<String>,
}

/// A file, or a line of one, that could not be scanned.
#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    /// The file, from the current folder.
    pub file: String,
    /// Counted from 1.
    pub line: Option<usize>,
    /// What is wrong with it.
    pub message: String,
}

impl Report {
    pub(crate) fn new(command: &'static str) -> Self {
        Self {
            command,
            findings: Vec::new(),
            errors: Vec::new(),
            threshold: Severity::High,
            files_scanned: 0,
            lines_scanned: 0,
            dependencies_scanned: 0,
            unpinned: Vec::new(),
            suppressed: 0,
            dismissed: 0,
            preexisting: 0,
            notes: Vec::new(),
        }
    }

    /// How many findings reach the threshold.
    pub fn blocking(&self) -> usize {
        self.findings.iter().filter(|finding| finding.severity >= self.threshold).count()
    }

    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// From 0 to 100: the findings' penalties, set against the size of the code.
    #[expect(clippy::cast_precision_loss, reason = "no project has 2^52 lines")]
    pub fn quality_score(&self) -> f64 {
        let penalty: f64 = self.findings.iter().map(|finding| finding.severity.penalty()).sum();
        ((100.0 - 100.0 * penalty / self.lines_scanned.max(1) as f64).max(0.0) * 10.0).floor() / 10.0
    }

    /// Takes out the findings that `drops` picks, and says how many there were.
    pub fn remove(&mut self, drops: impl Fn(&Finding) -> bool) -> usize {
        self.findings.extract_if(.., |finding| drops(finding)).count()
    }

    /// The report as JSON.
    pub fn to_json(&self) -> Value {
        let of_kind = |kind| self.findings.iter().filter(|finding| finding.kind == kind).count();
        let mut fields = vec![
            ("total_findings", json!(self.findings.len())),
            ("blocking_findings", json!(self.blocking())),
            ("files_scanned", json!(self.files_scanned)),
        ];
        fields.extend(if self.command == "deps" {
            vec![
                ("dependencies_scanned", json!(self.dependencies_scanned)),
                ("cve_count", json!(of_kind("CVE"))),
                ("secret_count", json!(of_kind("Secret"))),
                ("unpinned", json!(self.unpinned)),
            ]
        } else {
            vec![("lines_scanned", json!(self.lines_scanned)), ("quality_score", json!(self.quality_score()))]
        });
        fields.extend(
            [
                ("suppressed", self.suppressed),
                ("dismissed", self.dismissed),
                ("preexisting", self.preexisting),
            ]
            .map(|(name, count)| (name, json!(count))),
        );
        fields.extend([
            ("errors", json!(self.errors)),
            ("notes", json!(self.notes)),
            ("findings", json!(self.findings)),
        ]);
        fields.into_iter().collect()
    }

    /// Any JSON form of a report as TOON, which takes fewer tokens.
    pub fn toon(json: &Value) -> Result<String, Error> {
        toon_format::encode_default(json).map_err(|error| Error::Render(error.to_string()))
    }

    pub(crate) fn sort(&mut self) {
        self.findings.sort_by(|a, b| {
            (Reverse(a.severity), &a.file, a.line, a.column, a.rule, &a.title).cmp(&(
                Reverse(b.severity),
                &b.file,
                b.line,
                b.column,
                b.rule,
                &b.title,
            ))
        });
    }

    /// Tells the same code apart when it stands more than once in a file, by its order there.
    pub(crate) fn number_repeats(&mut self) {
        let mut seen: HashMap<String, usize> = HashMap::new();
        for finding in &mut self.findings {
            let count = seen.entry(finding.fingerprint.clone()).or_default();
            *count += 1;
            if *count > 1 {
                finding.fingerprint = fingerprint(&[&finding.fingerprint, &count.to_string()]);
            }
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file, self.message)
    }
}
