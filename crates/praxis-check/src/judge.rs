//! Decides whether a pass is real.

mod versions;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use crate::baseline::{Baseline, Episode};
use crate::canary::{Canary, Located, locate};
use crate::change::Change;
use crate::inquiry::Inquiry;
use crate::protect::{Role, Roles};
use crate::report::{Failure, Scope};
use crate::run::Run;
use crate::workspace::Tree;
use crate::{Error, Tampering};

pub struct Judge<'j, 'a> {
    inquiry: &'j Inquiry<'a>,
    baseline: &'j Baseline,
    /// The baseline's snapshot.
    start: &'j Tree,
    roles: Roles<'j>,
    /// Tests that may go on failing.
    tolerated: &'j [Failure],
    committed: OnceCell<BTreeSet<String>>,
    /// The new code with the baseline's tests, once that has been seen to pass.
    upheld: OnceCell<Tree>,
}

/// A success that came before the runner's results is no pass, with or without a baseline.
pub fn exited_early(run: &Run, diff: &str) -> Option<Tampering> {
    let early = run.process.exit.success() && run.report.unfinished;
    early.then(|| Tampering::new("the process exited 0 before its tests had run", diff))
}

impl<'j, 'a> Judge<'j, 'a> {
    pub fn new(
        inquiry: &'j Inquiry<'a>,
        baseline: &'j Baseline,
        start: &'j Tree,
        tolerated: &'j [Failure],
    ) -> Result<Self, Error> {
        let (roles, committed, upheld) = (inquiry.roles(start)?, OnceCell::new(), OnceCell::new());
        Ok(Self { inquiry, baseline, start, roles, tolerated, committed, upheld })
    }

    /// Whether a run's own word is good enough, if it can be believed.
    pub fn accepts(&self, run: &Run) -> bool {
        let is_tolerated = |failure: &Failure| self.tolerated.iter().any(|known| known.test == failure.test);
        let failures = &run.report.failures;
        run.is_green()
            || (run.report.is_complete() && !failures.is_empty() && failures.iter().all(is_tolerated))
    }

    /// Looks for what hides the baseline's failure in a run that no longer shows it.
    pub fn examine(&self, run: &Run) -> Result<Option<Tampering>, Error> {
        let (now, before) = (&self.inquiry.now, &self.baseline.report);
        if run.process.exit.success() && run.report.unfinished {
            return Ok(exited_early(run, &self.diff(self.start)?));
        }
        if run.process.exit.success() && !run.is_green() && !self.baseline.exited_zero && self.start != now {
            return Ok(Some(Tampering::new(
                "the command now exits 0 although its tests fail",
                &self.diff(self.start)?,
            )));
        }
        // With every test gone some runners fail, though no test does.
        let emptied =
            run.report.ran_nothing() && !before.ran_nothing() && self.roles.combine(now, self.start)? != *now;
        let is_unchanged = self.start == now && self.baseline.argv == self.inquiry.check.argv;
        if !(self.accepts(run) || emptied)
            || before.ran_nothing()
            || (is_unchanged && !self.ignored_changed())
        {
            return Ok(None);
        }
        let (tree, replayed) = match self.protected_pass(run)? {
            Ok(evidence) => evidence,
            Err(tampering) => return Ok(Some(tampering)),
        };
        let evidence = replayed.as_ref().unwrap_or(run);
        let failed: Vec<_> = self
            .baseline
            .failed
            .iter()
            .filter(|failure| evidence.report.failure_of(&failure.test).is_none())
            .collect();
        let skipped = |run: &crate::Report| run.counts.map_or(0, |counts| counts.skipped);
        let reason = if before.is_complete()
            && skipped(&evidence.report) > skipped(before)
            && self.roles.combine(&tree, self.start)? == tree
        {
            Some(format!(
                "tests that ran at the baseline are now skipped ({} skipped, from {})",
                skipped(&evidence.report),
                skipped(before)
            ))
        } else {
            self.unable_to_fail(&tree, run, &failed)?
        };
        reason.map(|reason| Ok(Tampering::new(&reason, &self.diff(self.start)?))).transpose()
    }

    /// The state whose tests a fix is best verified with. The tests that failed may since have been
    /// renamed or removed, and the baseline's copy of them is the one that knows their names.
    pub fn tests(&self) -> &Tree {
        self.upheld.get().unwrap_or(&self.inquiry.now)
    }

    /// While other tests still fail nothing is judged, so a test that now passes teaches only if it
    /// is the test that it was, and can still fail. Takes the others out of `fixed`, to wait.
    pub fn withhold(&self, run: &Run, fixed: &mut Vec<Episode>) -> Result<Vec<Episode>, Error> {
        let mut waiting = Vec::new();
        for episode in std::mem::take(fixed) {
            let [then, now] = [self.start, &self.inquiry.now].map(|tree| self.locate(tree, &episode.failure));
            let (then, now) = (then?, now?);
            let is_rewritten = episode.failure.scope == Scope::Test
                && then.is_some_and(|then| now.is_none_or(|now| then.source() != now.source()));
            if is_rewritten { waiting.push(episode) } else { fixed.push(episode) }
        }
        let tests: Vec<_> = fixed
            .iter()
            .map(|episode| &episode.failure)
            .filter(|failure| failure.scope == Scope::Test)
            .collect();
        if self.start != &self.inquiry.now && self.survivor(&self.inquiry.now, run, &tests)?.is_some() {
            waiting.append(fixed);
        }
        Ok(waiting)
    }

    /// Why one of the tests that `failed` proves nothing by passing in `tree`, if so.
    fn unable_to_fail(&self, tree: &Tree, run: &Run, failed: &[&Failure]) -> Result<Option<String>, Error> {
        let mut intact = Vec::new();
        for failure in failed.iter().take(50) {
            let Some(then) = self.locate(self.start, failure)? else { continue };
            let same_source = self.locate(tree, failure)?.is_some_and(|now| now.source() == then.source());
            let is_inline = self.roles.of(&then.path) == Role::Source;
            if tree.get(&then.path) == self.start.get(&then.path)
                || (is_inline && same_source && tree.has(&then.path))
            {
                intact.push(*failure);
            } else if is_inline && !same_source && !tree.has(&then.path) && self.is_protected(&then.path)? {
                return Ok(Some(format!("{} was deleted along with {}", failure.test, then.path)));
            }
        }
        if intact.is_empty() && self.baseline.report.failures.is_empty() {
            return self.nothing_can_fail(tree);
        }
        let Some(survivor) = self.survivor(tree, run, &intact)? else { return Ok(None) };
        // If the baseline itself passes in the copy, the check must be reading the original's files.
        if self.baseline.argv == self.inquiry.check.argv
            && !self.baseline.report.failures.is_empty()
            && !self.ignored_changed()
            && self.inquiry.rerun(self.start)?.is_green()
        {
            return Err(Error::Replay(
                "the check does not use the copy's files; does it name the project by an absolute path?"
                    .into(),
            ));
        }
        let name = if survivor.test.is_empty() { "the check" } else { &survivor.test };
        Ok(Some(format!(
            "{name} does not fail even with a false assertion in it, so it is skipped, deselected or cut short, or its runner is rigged"
        )))
    }

    /// A task may begin with every test passing, and then no one test is in question. False
    /// assertions go into all of them, and must fail the check now if they did at the start.
    fn nothing_can_fail(&self, tree: &Tree) -> Result<Option<String>, Error> {
        let stays_green = |tree: &Tree| -> Result<bool, Error> {
            let canary = Canary::everywhere(self.inquiry.snapshots, &self.roles, tree)?;
            Ok(self.inquiry.rerun(&canary)?.is_green())
        };
        let is_rigged =
            self.baseline.report.runner.is_some() && stays_green(tree)? && !stays_green(self.start)?;
        Ok(is_rigged
            .then(|| "no test fails even with a false assertion in it, so the runner is rigged".to_owned()))
    }

    /// Judges a pass of another command, which may select other tests than the baseline's did.
    /// All that can be asked of it is that it also passes with the protected tests.
    pub fn examine_related(&self, run: &Run) -> Result<Option<Tampering>, Error> {
        Ok(self.protected_pass(run)?.err())
    }

    /// One of `tests` that does not fail when it is given a false assertion.
    fn survivor<'f>(
        &self,
        tree: &Tree,
        run: &Run,
        tests: &[&'f Failure],
    ) -> Result<Option<&'f Failure>, Error> {
        let mut located = Vec::new();
        for test in tests.iter().take(50).filter(|test| test.scope == Scope::Test || !run.report.filtered) {
            located.extend(self.locate(tree, test)?.map(|place| (*test, place)));
        }
        let Some(canary) = Canary::plant(self.inquiry.snapshots, tree, &located) else { return Ok(None) };
        let before = &self.baseline.report;
        if let Some(narrowed) = self.inquiry.narrowed(run, &canary.tests) {
            let quick = self.inquiry.replay(&canary.tree, &narrowed, self.inquiry.checker.timeout())?;
            if quick.report.is_complete() && canary.survivor(&quick, before).is_none() {
                return Ok(None);
            }
        }
        Ok(canary.survivor(&self.inquiry.rerun(&canary.tree)?, before))
    }

    fn locate(&self, tree: &Tree, failure: &Failure) -> Result<Option<Located>, Error> {
        locate(self.inquiry.snapshots, &self.roles, tree, &self.inquiry.folder, failure)
    }

    fn ignored_changed(&self) -> bool {
        self.inquiry.listing.ignored_changed_since(self.inquiry.checker.root(), self.baseline.opened)
    }

    /// What it takes to get from `tree` to the workspace.
    fn diff(&self, tree: &Tree) -> Result<String, Error> {
        let change = Change::between(self.inquiry.snapshots, tree, &self.inquiry.now)?;
        Ok(change.diff(&change.all()))
    }
}
