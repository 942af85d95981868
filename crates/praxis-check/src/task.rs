use std::num::NonZeroU32;

use jiff::Timestamp;
use praxis_memory::Proof;

use crate::change::Change;
use crate::checker::Author;
use crate::workspace::{Snapshots, Tree};
use crate::{Check, Checker, Error, Outcome, Verdict};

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
    /// What has changed in these files since the task began.
    pub fn diff(&self, paths: &[String]) -> Result<String, Error> {
        let snapshots = Snapshots::open(&self.checker.home)?;
        let (now, mut after) = (self.checker.snapshot(&snapshots)?.0, self.origin.tree.clone());
        for path in paths {
            after.set(path, now.get(path));
        }
        let change = Change::between(&snapshots, &self.origin.tree, &after)?;
        Ok(change.diff(&change.all()))
    }

    /// Whether the task's snapshot has this file, and so could put it back.
    pub fn holds(&self, path: &str) -> bool {
        self.origin.tree.has(path)
    }

    /// Puts these files back as they were when the task began.
    pub fn restore(&self, paths: &[String]) -> Result<(), Error> {
        let snapshots = Snapshots::open(&self.checker.home)?;
        // What is new goes first, since it may stand where a folder was.
        for path in paths {
            let file = self.checker.root().join(path);
            let is_reached_directly =
                file.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder));
            if is_reached_directly
                && file
                    .symlink_metadata()
                    .is_ok_and(|status| !status.is_file() || !self.origin.tree.has(path))
            {
                std::fs::remove_file(&file).map_err(Error::file("remove", &file))?;
            }
        }
        for (path, entry) in paths.iter().filter_map(|path| Some((path, self.origin.tree.get(path)?))) {
            let (file, bytes) = (self.checker.root().join(path), snapshots.bytes(entry)?);
            entry.1.write(&file, &bytes).map_err(Error::file("restore", &file))?;
        }
        Ok(())
    }

    /// Runs `check` on a change after which `finder` no longer finds a fault, and gives the proof
    /// for its lesson if nothing newly fails.
    pub fn vouch(&self, finder: &str, check: &Check) -> Result<Result<Proof, Box<Outcome>>, Error> {
        let outcome = self.check(check, Standard::NoNewFailures, &mut |_| {})?;
        #[expect(clippy::disallowed_methods, reason = "this is the run that the proof stands for")]
        let proof = Proof::from_runs(format!("{finder} && {check}"), 1, 1);
        Ok(if outcome.verdict == Verdict::Passed { Ok(proof) } else { Err(outcome.into()) })
    }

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
