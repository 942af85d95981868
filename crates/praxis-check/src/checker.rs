use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use praxis_memory::Memory;
use praxis_sandbox::{Command, Policy, Sandbox};

use crate::baseline::Baseline;
use crate::inquiry::Inquiry;
use crate::round::Round;
use crate::run::Run;
use crate::task::Origin;
use crate::workspace::{Listing, Snapshots, Tree, bytecode};
use crate::{Check, Error, Outcome, Settings, Standard, Verdict, replay};

/// How much of a command's output is read.
const MOST_OUTPUT: usize = 32 << 20;

/// Runs checks in one project.
#[derive(Clone)]
pub struct Checker<'a> {
    /// The confinement for every run.
    pub sandbox: &'a Sandbox,
    /// What a run may do. Its workspace is the project's root.
    pub policy: Policy,
    /// Where lessons are kept.
    pub memory: &'a Memory,
    /// The `check:` settings.
    pub settings: Settings,
    /// `$PRAXIS_HOME`, which holds the snapshots.
    pub home: PathBuf,
    /// An existing folder for this project's copy and other caches, which no run in the workspace can reach.
    pub cache: PathBuf,
}

/// What a person may ask of one check.
#[derive(Debug, Default, Clone, Copy)]
pub struct Options {
    /// Take the tests and runner settings as they are now. Never offered to a model.
    pub accept_test_changes: bool,
}

/// Whose work is being checked.
#[derive(Clone, Copy)]
pub(crate) enum Author<'t> {
    Person(Options),
    Agent(&'t Origin, Standard),
}

impl Checker<'_> {
    /// Runs `check`, judges it, and recalls or learns lessons. Its output goes to `on_output` as it comes.
    pub fn check(
        &self,
        check: &Check,
        options: Options,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Result<Outcome, Error> {
        self.check_for(Author::Person(options), check, on_output)
    }

    pub(crate) fn check_for(
        &self,
        author: Author,
        check: &Check,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Result<Outcome, Error> {
        if check.argv.first().is_none_or(String::is_empty) {
            return Err(Error::NoCommand);
        }
        let owner = match author {
            Author::Person(_) => check.name(),
            Author::Agent(origin, _) => format!("{} {}", origin.owner, check.name()),
        };
        let mut notes = Vec::new();
        let opened = Snapshots::exist_in(&self.home).then(|| Snapshots::open(&self.home)).transpose()?;
        let mut baseline = None;
        if let Some(snapshots) = &opened {
            baseline = Baseline::load(snapshots, &owner)?;
            if let Some(lapse) = baseline.as_ref().and_then(|baseline| baseline.lapse(self.root())) {
                notes.push(lapse);
                snapshots.release(&owner, &[])?;
                baseline = None;
            }
        }
        let began = if let Author::Agent(origin, _) = author { Some(origin.began) } else { None };
        let last_run = baseline.as_ref().map(|baseline| baseline.last_ended).or(began);
        bytecode::drop_doubtful(self.root(), &self.cache.join("bytecode"), last_run);

        // The usual case, a pass after a pass, takes no snapshot.
        let early = last_run.is_none().then(|| self.run(check, on_output)).transpose()?;
        if let Some(run) = early.as_ref().filter(|run| run.is_green()) {
            return Ok(Outcome::of(run, Verdict::Passed, notes));
        }
        let snapshots = opened.map_or_else(|| Snapshots::open(&self.home), Ok)?;
        for folder in snapshots.expire::<PathBuf>(Timestamp::now(), replay::RECORD)? {
            // A copy that cannot be removed costs only its space.
            let _ = std::fs::remove_dir_all(folder);
        }
        let inquiry = Inquiry::begin(self, &snapshots, check)?;
        notes.extend(
            inquiry
                .listing
                .unreadable
                .iter()
                .take(3)
                .map(|problem| format!("left out of the snapshot: {problem}")),
        );
        let (run, after) = match early {
            Some(run) => (run, inquiry.now.clone()),
            None => (self.run(check, on_output)?, self.snapshot(&snapshots)?.0),
        };
        let round = Round { inquiry: &inquiry, owner: &owner, author, run: &run, after: &after };
        round.conclude(baseline, notes)
    }

    fn run(&self, check: &Check, on_output: &mut dyn FnMut(&[u8])) -> Result<Run, Error> {
        let command = Self::command(check.argv.iter().cloned(), &check.cwd, self.timeout());
        Ok(Run::read(check, self.sandbox.run(&self.policy, &command, on_output)?, &[self.root()]))
    }

    pub(crate) fn command(argv: impl Iterator<Item = String>, cwd: &Path, timeout: Duration) -> Command {
        let mut command = Command::new(argv, cwd);
        command.timeout = timeout;
        command.max_output = MOST_OUTPUT;
        command
    }

    pub(crate) fn snapshot(&self, snapshots: &Snapshots) -> Result<(Tree, Listing), Error> {
        let mut listing = Listing::of(self.root(), &self.home)?;
        Ok((snapshots.take(self.root(), &mut listing)?, listing))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.policy.workspace
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.settings.timeout.get().into())
    }

    pub(crate) fn folder_of(&self, check: &Check) -> String {
        check.cwd.strip_prefix(self.root()).unwrap_or(Path::new("")).to_string_lossy().into_owned()
    }
}
