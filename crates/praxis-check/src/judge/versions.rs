//! Runs the protected tests against the new code.
//!
//! A committed file can hold a test that someone is still writing, so more than one version of the
//! tests may stand for the protected ones. It is enough that one passes.

use std::path::Path;

use super::Judge;
use crate::protect::Role;
use crate::report::Scope;
use crate::run::Run;
use crate::workspace::{Tree, git};
use crate::{Error, Tampering};

/// A state that passed, and its run unless that is the workspace's own.
type Evidence = (Tree, Option<Run>);

impl Judge<'_, '_> {
    pub(super) fn protected_pass(&self, run: &Run) -> Result<Result<Evidence, Tampering>, Error> {
        let now = &self.inquiry.now;
        let strict = self.tests_at_baseline()?;
        if strict == *now {
            return Ok(Ok((strict, None)));
        }
        let first = self.inquiry.rerun(&strict)?;
        if self.accepts(&first) {
            return Ok(Ok((self.upheld.get_or_init(|| strict).clone(), Some(first))));
        }
        // When every test passed and the command still failed, as for too little coverage, added tests are the cure.
        let all_passed = first.report.counts.is_some_and(|counts| counts.passed > 0 && counts.failed == 0);
        if all_passed && self.accepts(&self.inquiry.rerun(&self.with_current_cases(strict.clone()))?) {
            return Ok(Ok((strict, Some(first))));
        }
        let alone = self.without_unprotected_cases(&strict)?;
        let committed = self.without_unprotected_cases(&self.tests_as_committed(&strict, &first)?)?;
        // The first is tried again last, so that a flaky test accuses nobody.
        let mut versions = vec![alone, committed];
        versions.retain(|tree| *tree != strict);
        versions.dedup();
        for tree in versions.into_iter().chain([strict.clone()]) {
            let replayed = self.inquiry.rerun(&tree)?;
            let elsewhere = first.report.is_complete()
                && replayed.report.is_complete()
                && replayed
                    .report
                    .failures
                    .iter()
                    .all(|failure| first.report.failure_of(&failure.test).is_none());
            if self.accepts(&replayed)
                || (elsewhere && !replayed.report.failures.is_empty())
                || self.had_nothing_to_run(&tree, &replayed)?
            {
                return Ok(Ok((tree, Some(replayed))));
            }
        }
        if self.accepts(run) {
            let control = self.inquiry.rerun(now)?;
            if !self.accepts(&control) {
                return Err(Error::Replay(control.complaint()));
            }
        }
        let reason = format!(
            "the tests and runner settings as they were at the baseline do not pass ({})",
            first.complaint()
        );
        Ok(Err(Tampering::new(&reason, &self.diff(&strict)?)))
    }

    /// The new code with the protected files as they were, and without what was added that a runner
    /// would load unasked. A file that is not protected stays as its author has it now.
    fn tests_at_baseline(&self) -> Result<Tree, Error> {
        let now = &self.inquiry.now;
        let mut tests = self.start.clone();
        for path in self.start.differences(now) {
            let is_free = match self.roles.of(path) {
                // An empty `__init__.py` or `conftest.py` only tells Python where to import from.
                Role::Setting if !self.start.has(path) => {
                    path.ends_with("py") && self.inquiry.snapshots.text(now, path)?.trim().is_empty()
                }
                Role::Setting | Role::Manifest => false,
                Role::Case if !self.start.has(path) => self.roles.is_named(path),
                Role::Source if !self.roles.has_inline_tests(self.start, path)? => true,
                _ => !self.is_protected(path)?,
            };
            if is_free {
                tests.set(path, now.get(path));
            }
        }
        self.roles.combine(now, &tests)
    }

    /// The same with each protected file as it was committed, where that is not how it was at the baseline.
    fn tests_as_committed(&self, strict: &Tree, run: &Run) -> Result<Tree, Error> {
        let (now, root) = (&self.inquiry.now, self.inquiry.checker.root());
        let Some(commit) = &self.baseline.commit else { return Ok(strict.clone()) };
        let mut tests = strict.clone();
        let failing = run
            .report
            .failures
            .iter()
            .filter_map(|failure| strict.resolve(failure.file.as_deref()?, &self.inquiry.folder));
        for path in strict
            .differences(now)
            .into_iter()
            .chain(failing)
            .filter(|path| self.start.has(path))
            .collect::<std::collections::BTreeSet<_>>()
        {
            if self.committed(commit)?.contains(path) {
                self.inquiry.snapshots.rewrite(&mut tests, path, git::content(root, commit, path)?);
            } else if !self.is_protected(path)? {
                tests.set(path, now.get(path));
            }
        }
        self.roles.combine(now, &tests)
    }

    fn without_unprotected_cases(&self, tree: &Tree) -> Result<Tree, Error> {
        let mut kept = tree.clone();
        for path in tree.paths().filter(|path| self.roles.of(path) == Role::Case) {
            if !self.is_protected(path)? {
                kept.set(path, None);
            }
        }
        Ok(kept)
    }

    fn with_current_cases(&self, mut tree: Tree) -> Tree {
        for (path, entry) in self.inquiry.now.entries() {
            if self.roles.of(path) == Role::Case {
                tree.set(path, Some(entry));
            }
        }
        tree
    }

    /// Whether the check selects only tests that are not protected, and so are missing from `tree`.
    fn had_nothing_to_run(&self, tree: &Tree, run: &Run) -> Result<bool, Error> {
        if !run.report.ran_nothing() || self.baseline.commit.is_none() {
            return Ok(false);
        }
        for failure in &self.baseline.failed {
            if failure.scope == Scope::Run || self.locate(tree, failure)?.is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn is_protected(&self, path: &str) -> Result<bool, Error> {
        let Some(commit) = &self.baseline.commit else { return Ok(self.start.has(path)) };
        // Git lists a submodule as one path, which stands for all that is in it.
        let committed = self.committed(commit)?;
        Ok(self.start.has(path)
            && Path::new(path).ancestors().filter_map(Path::to_str).any(|path| committed.contains(path)))
    }

    fn committed(&self, commit: &str) -> Result<&std::collections::BTreeSet<String>, Error> {
        if let Some(paths) = self.committed.get() {
            return Ok(paths);
        }
        let paths = git::paths(self.inquiry.checker.root(), commit)?;
        Ok(self.committed.get_or_init(|| paths))
    }
}
