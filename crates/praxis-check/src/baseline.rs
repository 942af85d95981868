use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::fingerprint::Fingerprint;
use crate::report::{Failure, Report};
use crate::run::Run;
use crate::workspace::{Snapshots, Tree, git};

const NAME: &str = "baseline";
const LONGEST_OPEN: SignedDuration = SignedDuration::from_hours(24);
/// It outlives its snapshots only so that the user can be told that it was dropped.
const LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Errors that are followed at one time. Whatever fails, the protected tests must all pass.
const MOST_EPISODES: usize = 500;

/// What a check has shown since it first failed.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub argv: Vec<String>,
    pub opened: Timestamp,
    pub branch: Option<String>,
    /// The commit whose tests are protected. Without one, all are.
    pub commit: Option<String>,
    /// The snapshot at the first failure, and that run's report.
    pub tree: String,
    pub report: Report,
    /// Whether that run exited 0, as a pipe does even when its tests fail.
    pub exited_zero: bool,
    /// The first failure of each test that has failed since.
    pub failed: Vec<Failure>,
    /// The errors that are still waiting for a fix.
    pub episodes: Vec<Episode>,
    /// The snapshot after the latest run, and when that run ended.
    pub last_tree: String,
    pub last_ended: Timestamp,
    /// The files that changed between runs. What a run itself writes is nobody's fix.
    pub edited: BTreeSet<String>,
}

/// One test failing in one way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Episode {
    pub failure: Failure,
    pub fingerprint: Fingerprint,
    /// The snapshot in which it first did.
    pub tree: String,
    /// Whether it did in the latest run.
    pub is_current: bool,
}

impl Baseline {
    /// Starts one at `tree`, with no failure recorded yet.
    pub fn open(
        snapshots: &Snapshots,
        owner: &str,
        argv: &[String],
        tree: &Tree,
        run: &Run,
    ) -> Result<Self, Error> {
        let report = &run.report;
        let tree = snapshots.keep(owner, tree)?;
        Ok(Self {
            argv: argv.to_vec(),
            opened: Timestamp::now(),
            branch: None,
            commit: None,
            last_tree: tree.clone(),
            tree,
            report: Report {
                failures: report.failures.iter().take(MOST_EPISODES).cloned().collect(),
                ..report.clone()
            },
            exited_zero: run.process.exit.success(),
            failed: Vec::new(),
            episodes: Vec::new(),
            last_ended: Timestamp::now(),
            edited: BTreeSet::new(),
        })
    }

    pub fn load(snapshots: &Snapshots, owner: &str) -> Result<Option<Self>, Error> {
        snapshots.load(owner, NAME)
    }

    /// The baseline of `owner`, unless it has lapsed, in which case it is dropped with a note.
    pub fn current(
        snapshots: &Snapshots,
        owner: &str,
        root: &std::path::Path,
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>, Error> {
        let baseline = Self::load(snapshots, owner)?;
        let Some(lapse) = baseline.as_ref().and_then(|baseline| baseline.lapse(root)) else {
            return Ok(baseline);
        };
        notes.push(lapse);
        snapshots.release(owner, &[]).map(|()| None)
    }

    /// Those whose name starts with `prefix` that have a baseline.
    pub fn owners(snapshots: &Snapshots, prefix: &str) -> Result<Vec<String>, Error> {
        snapshots.owners(prefix, NAME)
    }

    /// Saves it, and lets go of the snapshots that it no longer refers to.
    pub fn save(&self, snapshots: &Snapshots, owner: &str) -> Result<(), Error> {
        snapshots.save(owner, NAME, self, LIFE)?;
        let trees = self.episodes.iter().map(|episode| episode.tree.as_str());
        snapshots
            .release(owner, &[NAME, &self.tree, &self.last_tree].into_iter().chain(trees).collect::<Vec<_>>())
    }

    /// Why it no longer says anything about the workspace, if so.
    pub fn lapse(&self, root: &std::path::Path) -> Option<String> {
        let branch = git::branch(root);
        match (&self.branch, branch) {
            (Some(then), Some(now)) if *then != now => {
                Some(format!("the baseline was dropped: it was taken on {then}, and this is {now}"))
            }
            _ if Timestamp::now().duration_since(self.opened) > LONGEST_OPEN => {
                Some("the baseline was dropped: it was more than a day old".into())
            }
            _ => None,
        }
    }

    /// The tests among `errors` that failed the same way in the first run.
    pub fn unchanged(&self, errors: &[(&Failure, Fingerprint)]) -> Vec<Failure> {
        let first = self.episodes.iter().filter(|episode| episode.tree == self.tree);
        let same = first.filter(|episode| {
            errors.iter().any(|(failure, fingerprint)| episode.is_same(failure, fingerprint))
        });
        same.map(|episode| episode.failure.clone()).collect()
    }

    /// Notes what failed in a run that left the snapshot `tree`.
    pub fn record(&mut self, tree: String, report: &Report, errors: &[(&Failure, Fingerprint)]) {
        for episode in &mut self.episodes {
            episode.is_current = false;
        }
        for (failure, fingerprint) in errors {
            let room = self.episodes.len() < MOST_EPISODES;
            match self.episodes.iter_mut().find(|episode| episode.is_same(failure, fingerprint)) {
                Some(episode) => episode.is_current = true,
                None if room => self.episodes.push(Episode {
                    failure: (*failure).clone(),
                    fingerprint: fingerprint.clone(),
                    tree: tree.clone(),
                    is_current: true,
                }),
                None => {}
            }
        }
        for failure in &report.failures {
            if self.failed.len() < MOST_EPISODES && self.failed.iter().all(|known| known.test != failure.test)
            {
                self.failed.push(failure.clone());
            }
        }
        self.last_tree = tree;
        self.last_ended = Timestamp::now();
    }
}

impl Episode {
    pub fn is_same(&self, failure: &Failure, fingerprint: &Fingerprint) -> bool {
        self.failure.test == failure.test && self.fingerprint.matches(fingerprint)
    }
}
