use std::path::Path;

use praxis_sandbox::{Exit, Outcome};

use crate::Check;
use crate::report::{Cause, Failure, Report, Scope, TIMEOUT};

/// One run of a check, in the workspace or in a copy of it.
pub struct Run {
    pub process: Outcome,
    pub report: Report,
}

impl Run {
    /// `roots` are the folders whose paths are dropped from errors, so that copies read alike.
    pub fn read(check: &Check, process: Outcome, roots: &[&Path]) -> Self {
        let mut output = process.output.clone();
        for root in roots {
            let root = format!("{}/", root.display());
            output = output.replace(&format!("file://{root}"), "").replace(&root, "");
        }
        let mut report = Report::read(&output, check.runner(), process.exit.success());
        if process.exit == Exit::TimedOut {
            report.failures.retain(|failure| failure.scope != Scope::Run);
            report.failures.push(Failure::of_run(Cause::new(
                TIMEOUT,
                "the check did not end in time",
                Vec::new(),
            )));
        }
        Self { process, report }
    }

    /// Whether it says that everything passed. The exit code alone can be a pipe's or a wrapper's.
    pub fn is_green(&self) -> bool {
        self.process.exit.success() && self.report.failures.is_empty() && !self.report.unfinished
    }

    pub fn fails(&self, target: &Failure) -> bool {
        self.report.failure_of(&target.test).is_some()
    }

    /// Whether what once failed as `target` passed in this run. `tolerated` are the failures that
    /// may remain in a file or a build that now gets as far as running its tests.
    pub fn passes(&self, target: &Failure, tolerated: &[Failure]) -> bool {
        let report = &self.report;
        if self.fails(target) || report.unfinished || report.ran_nothing() {
            return false;
        }
        let is_tolerated = |failure: &Failure| tolerated.iter().any(|other| other.test == failure.test);
        let is_elsewhere = |failure: &Failure| match (failure.scope, target.scope) {
            (Scope::Test, Scope::Test) => true,
            (Scope::Test, _) => is_tolerated(failure),
            (Scope::File, _) => failure.file != target.file && failure.file.is_some(),
            (Scope::Run, _) => false,
        };
        if target.scope == Scope::Test && !report.passed.is_empty() {
            return report.passed.contains(&target.test);
        }
        (!report.partial || target.scope == Scope::Run) && report.failures.iter().all(is_elsewhere)
    }

    /// Whether this failure came from something that the sandbox refused.
    pub fn was_denied(&self, failure: &Failure) -> bool {
        let mentions = |failure: &Failure| {
            let mut own = failure.cause.message.lines().filter(|line| line.len() > 10);
            own.any(|own| self.denial_ends().any(|end| own.contains(end)))
        };
        // A test may wrap the refusal in an error of its own, and then any of them could be the one.
        !self.process.restored.is_empty()
            || (!self.process.denials.is_empty()
                && (mentions(failure) || !self.report.failures.iter().any(mentions)))
    }

    /// The last words of each line that reports a denial. What comes before them is the runner's.
    fn denial_ends(&self) -> impl Iterator<Item = &str> {
        self.process
            .denial_lines
            .iter()
            .map(|line| line.split_once(": ").map_or(line.as_str(), |(_, end)| end))
    }

    /// Why it is not green, in a line.
    pub fn complaint(&self) -> String {
        match self.report.failures.first() {
            Some(failure) if failure.test.is_empty() => failure.cause.headline(),
            Some(failure) => format!("{}: {}", failure.test, failure.cause.headline()),
            None => "the runner gave no results".to_owned(),
        }
    }
}
