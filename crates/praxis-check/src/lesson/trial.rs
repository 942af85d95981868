use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use praxis_memory::Proof;
use praxis_sandbox::Exit;

use crate::change::Change;
use crate::inquiry::Inquiry;
use crate::protect::Roles;
use crate::report::{Failure, TIMEOUT};
use crate::run::Run;
use crate::workspace::Tree;
use crate::{Check, Error};

/// A test that passes half of the time by chance gets through three runs each way once in 64
/// tries, and through five once in 1,024. The extra runs are made when they are cheap.
const REPEATS: u32 = 3;
const CHEAP_REPEATS: u32 = 5;
const CHEAP_RUN: Duration = Duration::from_secs(1);

/// An experiment: one set of tests, run on earlier code with some of a change's hunks applied.
pub struct Trial<'t, 'a> {
    pub change: &'t Change<'t>,
    inquiry: &'t Inquiry<'a>,
    roles: &'t Roles<'t>,
    tests: &'t Tree,
    check: Check,
    deadline: Instant,
    /// How long the whole change took to pass, once that is known.
    usual: Option<Duration>,
    /// The first run of each set of hunks.
    runs: HashMap<Vec<usize>, Rc<Run>>,
}

/// Why a change could not be shown to be the fix.
pub enum Doubt {
    OutOfTime,
    /// The test does not pass in the copy, for this reason.
    NotReproduced(String),
    /// The test does not fail without the change.
    NotNeeded,
    /// The test gave both results on the same code.
    Flaky,
    Broken(Error),
}

impl From<Error> for Doubt {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

impl<'t, 'a> Trial<'t, 'a> {
    /// `narrowed` is tried in place of the whole check for as long as it behaves the same.
    pub fn new(
        inquiry: &'t Inquiry<'a>,
        roles: &'t Roles,
        tests: &'t Tree,
        change: &'t Change,
        narrowed: Option<Check>,
        deadline: Instant,
    ) -> Self {
        let check = narrowed.unwrap_or_else(|| inquiry.check.clone());
        Self { change, inquiry, roles, tests, check, deadline, usual: None, runs: HashMap::new() }
    }

    /// Makes sure that `target` passes with the whole change and fails without any of it.
    pub fn reproduce(&mut self, target: &Failure) -> Result<(), Doubt> {
        let with = self.first(&self.change.all(), target)?;
        self.usual = Some(with.process.duration);
        let result = if !with.passes(target, &with.report.failures) {
            Err(Doubt::NotReproduced(with.complaint()))
        } else if !self.first(&[], target)?.fails(target) {
            Err(Doubt::NotNeeded)
        } else {
            Ok(())
        };
        // A test can depend on the tests that run before it.
        if result.is_err() && self.check != *self.inquiry.check {
            (self.check, self.usual) = (self.inquiry.check.clone(), None);
            self.runs.clear();
            return self.reproduce(target);
        }
        result
    }

    /// The fewest hunks with which `target` passes and nothing else newly fails.
    pub fn smallest(&mut self, target: &Failure) -> Result<Vec<usize>, Doubt> {
        let all = self.change.all();
        let found = needed(&[], &all, false, &mut |hunks| self.fixes(hunks, target))?;
        // Hunks can get in each other's way, so what halving finds has to be tried as a whole.
        Ok(if !found.is_empty() && self.fixes(&found, target)? { found } else { all })
    }

    /// Whether `hunks` were seen to fix `target`, and no smaller part of them was.
    pub fn is_smallest_for(&self, hunks: &[usize], target: &Failure) -> bool {
        let is_part =
            |tried: &[usize]| tried.len() < hunks.len() && tried.iter().all(|hunk| hunks.contains(hunk));
        let passed = |run: &Run| run.passes(target, &run.report.failures);
        self.runs.get(hunks).is_some_and(|run| passed(run))
            && self.without().is_some_and(|run| run.fails(target))
            && !self.runs.iter().any(|(tried, run)| is_part(tried) && passed(run))
    }

    /// Runs the check again and again, with `hunks` and without, and drops from `targets` each test
    /// that does not keep to its result.
    pub fn confirm(&mut self, hunks: &[usize], targets: &mut Vec<&Failure>) -> Result<Proof, Doubt> {
        let (mut repeats, mut quickest) = (1, Duration::MAX);
        while repeats < REPEATS
            || (repeats < CHEAP_REPEATS && quickest < CHEAP_RUN && self.time_left() > CHEAP_RUN * 8)
        {
            // Two at a time, since every switch makes a compiler build again.
            for applied in [&[][..], &[], hunks, hunks] {
                let run = self.run(applied, targets.first().ok_or(Doubt::Flaky)?)?;
                targets.retain(|target| {
                    if applied.is_empty() {
                        run.fails(target)
                    } else {
                        run.passes(target, &run.report.failures)
                    }
                });
                quickest = quickest.min(
                    run.process.duration
                        + if run.process.exit == Exit::TimedOut { CHEAP_RUN } else { Duration::ZERO },
                );
            }
            repeats += 2;
        }
        targets.first().ok_or(Doubt::Flaky)?;
        #[expect(clippy::disallowed_methods, reason = "these are the runs that the proof stands for")]
        Ok(Proof::from_runs(self.check.to_string(), repeats, repeats))
    }

    /// The first run without any hunk.
    pub fn without(&self) -> Option<Rc<Run>> {
        self.runs.get(&[][..]).cloned()
    }

    pub fn tree(&self, hunks: &[usize]) -> Result<Tree, Error> {
        self.roles.combine(&self.change.apply(hunks), self.tests)
    }

    fn fixes(&mut self, hunks: &[usize], target: &Failure) -> Result<bool, Doubt> {
        let (with, without) = (self.first(&self.change.all(), target)?, self.first(&[], target)?);
        let run = self.first(hunks, target)?;
        let is_known = |failure: &Failure| {
            [&with, &without].iter().any(|run| run.fails(failure)) || !without.report.is_complete()
        };
        let skipped = |run: &Run| run.report.counts.map_or(0, |counts| counts.skipped);
        Ok(run.passes(target, &with.report.failures)
            && run.report.failures.iter().all(is_known)
            && skipped(&run) <= skipped(&with))
    }

    fn first(&mut self, hunks: &[usize], target: &Failure) -> Result<Rc<Run>, Doubt> {
        let mut hunks = hunks.to_vec();
        hunks.sort_unstable();
        if let Some(run) = self.runs.get(&hunks) {
            return Ok(Rc::clone(run));
        }
        let run = Rc::new(self.run(&hunks, target)?);
        self.runs.insert(hunks, Rc::clone(&run));
        Ok(run)
    }

    fn run(&self, hunks: &[usize], target: &Failure) -> Result<Run, Doubt> {
        // A run that takes many times as long as the fixed code did has hung.
        let hung = self.usual.map_or(Duration::MAX, |usual| match target.cause.kind.as_str() {
            TIMEOUT => usual * 3 + Duration::from_secs(2),
            _ => usual * 10 + Duration::from_secs(10),
        });
        let left = self.time_left();
        if left.is_zero() {
            return Err(Doubt::OutOfTime);
        }
        let run = self.inquiry.replay(&self.tree(hunks)?, &self.check, hung.min(left))?;
        if run.process.exit == Exit::TimedOut && left < hung { Err(Doubt::OutOfTime) } else { Ok(run) }
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

/// The part of `candidates` that `passes` needs beside `fixed`, given that it passes with them all.
/// Halving finds k of n in about 2k log(n/k) tries. `grew` says that `fixed` has not been tried yet.
fn needed<E>(
    fixed: &[usize],
    candidates: &[usize],
    grew: bool,
    passes: &mut impl FnMut(&[usize]) -> Result<bool, E>,
) -> Result<Vec<usize>, E> {
    if grew && passes(fixed)? {
        return Ok(Vec::new());
    }
    if candidates.len() <= 1 {
        return Ok(candidates.to_vec());
    }
    let (first, second) = candidates.split_at(candidates.len() / 2);
    let of_second = needed(&[fixed, first].concat(), second, true, passes)?;
    let of_first = needed(&[fixed, &of_second].concat(), first, !of_second.is_empty(), passes)?;
    Ok([of_first, of_second].concat())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn halving_finds_exactly_the_needed_hunks_in_few_tries(wanted in prop::collection::btree_set(0..200usize, 1..5)) {
            let mut tries = 0;
            let mut passes = |hunks: &[usize]| {
                tries += 1;
                Ok::<_, ()>(wanted.iter().all(|hunk| hunks.contains(hunk)))
            };
            let found = needed(&[], &(0..200).collect::<Vec<_>>(), false, &mut passes).unwrap();
            prop_assert!(tries <= 16 * wanted.len());
            prop_assert_eq!(found, Vec::from_iter(wanted));
        }
    }
}
