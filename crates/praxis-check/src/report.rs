//! Per-test results, read from what a runner prints.
//!
//! Reading the output, instead of injecting a reporter, leaves the command as the user wrote it and
//! works through `make`, `npm` and `tox`. Output can be forged, so it never suffices for a pass.

mod go;
mod jest;
mod libtest;
mod node;
mod pytest;
mod trace;
mod unittest;
mod vitest;

#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

/// A test runner whose output Praxis reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is the runner of that name")]
pub enum Runner {
    Pytest,
    Unittest,
    Cargo,
    Nextest,
    Go,
    Jest,
    Vitest,
    Node,
}

/// What one run of a command said about its tests.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Report {
    /// The runner that was recognised in the output.
    pub runner: Option<Runner>,
    /// What failed.
    pub failures: Vec<Failure>,
    /// The tests that passed, from runners that name every one of them.
    #[serde(skip)]
    pub passed: BTreeSet<String>,
    /// The totals, from runners that print them.
    pub counts: Option<Counts>,
    /// The runner began, and the process ended before it gave its results.
    pub unfinished: bool,
    /// The runner stopped at a failure, with tests left to run.
    pub partial: bool,
    /// A filter left some tests out.
    pub filtered: bool,
}

/// How many tests ended each way. An expected failure counts as skipped.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

/// One thing that went wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The test's name as its runner gives it; a file's path; or nothing, for the whole run.
    pub test: String,
    /// How much it took down.
    pub scope: Scope,
    /// The test's file, when the runner names it.
    pub file: Option<String>,
    /// The error.
    pub cause: Cause,
}

/// How much of a run a failure stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// One test.
    Test,
    /// A test file that could not be loaded.
    File,
    /// The command as a whole, as with a build error.
    Run,
}

/// An error, as it was printed.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// The exception's class or the compiler's code, if there is one.
    pub kind: String,
    /// Its text.
    pub message: String,
    /// The calls that led to it, outermost first.
    pub frames: Vec<Frame>,
}

/// A place in a stack trace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    /// The path as printed.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
}

/// The kind of a failed assertion, whichever language it is in.
pub(crate) const ASSERTION: &str = "AssertionError";
/// The kind of a run that passed its deadline.
pub(crate) const TIMEOUT: &str = "Timeout";

/// A message longer than this is cut.
const MESSAGE_LINES: usize = 12;
const MESSAGE_CHARS: usize = 1500;

type Reader = fn(&str) -> Option<Report>;

const READERS: [(Runner, Reader); 8] = [
    (Runner::Pytest, pytest::read),
    (Runner::Unittest, unittest::read),
    (Runner::Nextest, libtest::read_nextest),
    (Runner::Cargo, libtest::read),
    (Runner::Go, go::read),
    (Runner::Jest, jest::read),
    (Runner::Vitest, vitest::read),
    (Runner::Node, node::read),
];

impl Report {
    /// Reads a command's output. `named` is the runner that the command itself starts, if any:
    /// then other runners' lines are only something that a test printed.
    pub fn read(output: &str, named: Option<Runner>, succeeded: bool) -> Self {
        let output = anstream::adapter::strip_str(output).to_string().replace("\r\n", "\n");
        let mut report = Self::default();
        for (runner, read) in
            READERS.into_iter().filter(|(runner, _)| named.is_none_or(|named| named == *runner))
        {
            if let Some(part) = read(&output) {
                report.runner.get_or_insert(runner);
                report.absorb(part);
            }
        }
        // These two always print a result, and end it with a newline.
        if matches!(named, Some(Runner::Pytest | Runner::Unittest)) && report.runner.is_none() {
            report.unfinished = !output.ends_with('\n');
        }
        if !succeeded && report.failures.is_empty() {
            report.failures = trace::causes(&output).into_iter().map(Failure::of_run).collect();
        }
        let mut seen = HashSet::new();
        report.failures.retain(|failure| failure.scope == Scope::Run || seen.insert(failure.test.clone()));
        report
    }

    /// Whether every test that the command selects had its turn.
    pub(crate) fn is_complete(&self) -> bool {
        !self.unfinished && !self.partial && self.failures.iter().all(|failure| failure.scope == Scope::Test)
    }

    /// Whether the runner says that it ran no test.
    pub(crate) fn ran_nothing(&self) -> bool {
        self.counts.is_some_and(|counts| counts.passed + counts.failed == 0)
            && self.failures.iter().all(|failure| failure.scope == Scope::Run)
    }

    pub(crate) fn failure_of(&self, test: &str) -> Option<&Failure> {
        self.failures.iter().find(|failure| failure.test == test)
    }

    fn absorb(&mut self, part: Self) {
        self.failures.extend(part.failures);
        self.passed.extend(part.passed);
        if let Some(counts) = part.counts {
            self.count(counts);
        }
        self.unfinished |= part.unfinished;
        self.partial |= part.partial;
        self.filtered |= part.filtered;
    }

    fn count(&mut self, more: Counts) {
        let counts = self.counts.get_or_insert_default();
        counts.passed = counts.passed.saturating_add(more.passed);
        counts.failed = counts.failed.saturating_add(more.failed);
        counts.skipped = counts.skipped.saturating_add(more.skipped);
    }
}

impl Counts {
    /// Reads a closing line such as `2 failed, 10 passed, 1 skipped`.
    fn in_summary(line: &str) -> Self {
        let mut counts = Self::default();
        for found in pattern!(r"([0-9]{1,9}) ([a-z]+)").captures_iter(line) {
            let total = match &found[2] {
                "passed" | "xpassed" => &mut counts.passed,
                "failed" | "error" | "errors" | "timed" => &mut counts.failed,
                "skipped" | "ignored" | "xfailed" | "todo" => &mut counts.skipped,
                _ => continue,
            };
            *total += found[1].parse().unwrap_or(0);
        }
        counts
    }
}

impl Failure {
    fn of_test(test: impl Into<String>, file: Option<&str>, cause: Cause) -> Self {
        Self { test: test.into(), scope: Scope::Test, file: file.map(str::to_owned), cause }
    }

    fn of_file(file: &str, cause: Cause) -> Self {
        Self { test: file.to_owned(), scope: Scope::File, file: Some(file.to_owned()), cause }
    }

    pub(crate) fn of_run(cause: Cause) -> Self {
        Self { test: String::new(), scope: Scope::Run, file: None, cause }
    }

    /// The name that the test has in its source, without module, suite or parameters.
    pub(crate) fn short_name(&self) -> &str {
        let name = self.test.as_str();
        if let Some((_, title)) = name.rsplit_once(" > ") {
            return title;
        }
        if let Some(function) =
            pattern!(r"^((?:Test|Example|Fuzz)\w*)/").captures(name).and_then(|found| found.get(1))
        {
            return function.as_str();
        }
        let bare = name.split_once('[').map_or(name, |(bare, _)| bare);
        match pattern!(r"^\S*(?:::|\.)(\w+)$").captures(bare).and_then(|found| found.get(1)) {
            Some(last) => last.as_str(),
            None => name,
        }
    }
}

impl Cause {
    pub(crate) fn new(kind: &str, message: &str, frames: Vec<Frame>) -> Self {
        // Redacted before it is cut, since half of a credential is no longer recognised.
        let message = praxis_secrets::redact(&message[..message.floor_char_boundary(1 << 16)]).text;
        let lines: Vec<_> =
            message.lines().map(str::trim).filter(|line| !line.is_empty()).take(MESSAGE_LINES).collect();
        let kind = kind.rsplit('.').next().unwrap_or(kind).to_owned();
        Self { kind, message: lines.join("\n").chars().take(MESSAGE_CHARS).collect(), frames }
    }

    /// The error in one line.
    pub fn headline(&self) -> String {
        let mut lines = self.message.lines();
        let first = lines.next().unwrap_or_default();
        let introduces = first.ends_with(':') || first.ends_with("failed") || first.starts_with("expect(");
        let text = [first]
            .into_iter()
            .chain(lines.take(if introduces { 2 } else { 0 }))
            .collect::<Vec<_>>()
            .join(" ");
        let text: String = text.chars().take(200).collect();
        match (self.kind.as_str(), text.is_empty()) {
            (kind, true) => kind.to_owned(),
            ("", _) => text,
            (kind, _) => format!("{kind}: {text}"),
        }
    }
}

impl Frame {
    fn new(file: &str, line: &str) -> Self {
        Self { file: file.trim_start_matches("./").to_owned(), line: line.parse().unwrap_or(0) }
    }
}

/// Splits `text` at each match of `header`, giving the match and the text up to the next one.
fn sections<'t>(text: &'t str, header: &regex::Regex) -> Vec<(regex::Captures<'t>, &'t str)> {
    let headers: Vec<_> = header.captures_iter(text).collect();
    let ends: Vec<_> =
        headers.iter().skip(1).map(|next| next.get_match().start()).chain([text.len()]).collect();
    let with_body = |(header, end): (regex::Captures<'t>, usize)| {
        let body = &text[header.get_match().end()..end];
        (header, body)
    };
    headers.into_iter().zip(ends).map(with_body).collect()
}

/// The part of `text` before `end` first matches.
fn until<'t>(text: &'t str, end: &regex::Regex) -> &'t str {
    end.find(text).map_or(text, |found| &text[..found.start()])
}
