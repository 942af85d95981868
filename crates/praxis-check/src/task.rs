use std::num::NonZeroU32;

use jiff::Timestamp;

use crate::checker::Author;
use crate::workspace::{Snapshots, Tree};
use crate::{Check, Checker, Error, Outcome};

/// An agent's piece of work. Every test that exists when it begins is protected until it ends,
/// whether committed or not, and whatever happens to the branch.
pub struct Task<'a> {
    checker: &'a Checker<'a>,
    origin: Origin,
}

/// The workspace as an agent found it.
pub(crate) struct Origin {
    pub owner: String,
    pub tree: Tree,
    pub began: Timestamp,
}

/// What a task's check has to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standard {
    /// The whole check passes.
    Pass,
    /// Every test ran, and any that fails failed the same way when the task began.
    NoNewFailures,
}

impl<'a> Checker<'a> {
    /// Takes the snapshot that a task's checks are judged against.
    pub fn begin_task(&'a self) -> Result<Task<'a>, Error> {
        let snapshots = Snapshots::open(&self.home)?;
        let began = Timestamp::now();
        let (tree, _) = self.snapshot(&snapshots)?;
        let owner = format!("task {} {began}", std::process::id());
        snapshots.keep(&owner, &tree)?;
        Ok(Task { checker: self, origin: Origin { owner, tree, began } })
    }
}

impl Task<'_> {
    /// The files that differ from when the task began, by their path from the root.
    pub fn changed(&self) -> Result<Vec<String>, Error> {
        let (now, _) = self.checker.snapshot(&Snapshots::open(&self.checker.home)?)?;
        Ok(self.origin.tree.differences(&now).into_iter().map(str::to_owned).collect())
    }

    /// Runs `check`, judges it, and recalls or learns lessons. How the check stood at the start is
    /// taken from its first run if nothing has changed by then, and otherwise from a replay.
    pub fn check(
        &self,
        check: &Check,
        standard: Standard,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Result<Outcome, Error> {
        self.check_within(None, check, standard, on_output)
    }

    /// The same, killing a run after `seconds` if that is given, in place of `check.timeout`.
    pub fn check_within(
        &self,
        seconds: Option<NonZeroU32>,
        check: &Check,
        standard: Standard,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Result<Outcome, Error> {
        let mut checker = self.checker.clone();
        checker.settings.timeout = seconds.unwrap_or(checker.settings.timeout);
        checker.check_for(Author::Agent(&self.origin, standard), check, on_output)
    }
}
