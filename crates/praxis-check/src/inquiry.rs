use std::cell::RefCell;
use std::time::Duration;

use crate::fingerprint::{Fingerprint, Scene};
use crate::protect::Roles;
use crate::replay::Replay;
use crate::report::Failure;
use crate::run::Run;
use crate::workspace::{Listing, Snapshots, Tree};
use crate::{Check, Checker, Error};

/// Errors past this many in one run are neither looked up nor learnt from.
const MOST_ERRORS: usize = 200;
/// A check that takes longer is cut down to the tests in question, where its runner allows.
const WORTH_NARROWING: Duration = Duration::from_millis(1500);

/// One check, the workspace as it is now, and the means to try the check on any other state.
pub struct Inquiry<'a> {
    pub checker: &'a Checker<'a>,
    pub snapshots: &'a Snapshots,
    pub check: &'a Check,
    /// Where the check runs, from the root.
    pub folder: String,
    pub now: Tree,
    pub listing: Listing,
    replay: RefCell<Option<Replay<'a>>>,
}

impl<'a> Inquiry<'a> {
    /// Takes a snapshot of the workspace.
    pub fn begin(
        checker: &'a Checker<'a>,
        snapshots: &'a Snapshots,
        check: &'a Check,
    ) -> Result<Self, Error> {
        let (now, listing) = checker.snapshot(snapshots)?;
        Ok(Self {
            checker,
            snapshots,
            check,
            folder: checker.folder_of(check),
            now,
            listing,
            replay: RefCell::default(),
        })
    }

    /// Runs `check`, which is this check or a part of it, on `tree`.
    pub fn replay(&self, tree: &Tree, check: &Check, timeout: Duration) -> Result<Run, Error> {
        let mut replay = self.replay.borrow_mut();
        match &mut *replay {
            Some(replay) => replay,
            empty => empty.insert(Replay::open(self.checker, self.snapshots, &self.listing)?),
        }
        .run(tree, check, timeout)
    }

    /// Runs the whole check on `tree`.
    pub fn rerun(&self, tree: &Tree) -> Result<Run, Error> {
        self.replay(tree, self.check, self.checker.timeout())
    }

    /// The check for about these tests alone, if `whole` was slow enough for that to matter.
    pub fn narrowed(&self, whole: &Run, tests: &[&Failure]) -> Option<Check> {
        self.check.narrowed(whole.report.runner, tests).filter(|_| whole.process.duration > WORTH_NARROWING)
    }

    pub fn roles<'t>(&'t self, earlier: &'t Tree) -> Result<Roles<'t>, Error> {
        Roles::new(self.snapshots, [earlier, &self.now], self.check, &self.folder)
    }

    /// The failures of a run on `tree` that there may be something to learn about.
    pub fn errors<'r>(&self, tree: &Tree, run: &'r Run) -> Result<Vec<(&'r Failure, Fingerprint)>, Error> {
        let name = self.check.name();
        let scene = Scene::new(self.snapshots, tree, &self.folder, &name);
        let failures =
            run.report.failures.iter().take(MOST_ERRORS).filter(|failure| !run.was_denied(failure));
        failures.map(|failure| Ok((failure, scene.fingerprint(failure)?))).collect()
    }
}
