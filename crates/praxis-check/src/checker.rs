use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use praxis_memory::Memory;
use praxis_sandbox::{Command, Policy, Sandbox};

use crate::baseline::Baseline;
use crate::inquiry::Inquiry;
use crate::judge::Judge;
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
        // A run that rewrites expected results is judged by what it leaves, and by the plain check.
        let plain = check.without_updates();
        let judged = plain.as_ref().unwrap_or(check);
        let (owner, began) = match author {
            Author::Person(_) => (format!("{} {}", self.root().display(), judged.name()), None),
            Author::Agent(origin, _) => (format!("{} {}", origin.owner, judged.name()), Some(origin.began)),
        };
        let mut notes = Vec::new();
        let opened = Snapshots::exist_in(&self.home).then(|| Snapshots::open(&self.home)).transpose()?;
        let baseline = opened
            .as_ref()
            .map(|snapshots| Baseline::current(snapshots, &owner, self.root(), &mut notes))
            .transpose()?;
        let last_run = baseline.flatten().map(|baseline| baseline.last_ended).or(began);
        bytecode::drop_doubtful(self.root(), &self.cache.join("bytecode"), last_run);

        // The usual case, a pass after a pass, takes no snapshot.
        let early =
            (last_run.is_none() || plain.is_some()).then(|| self.run(check, on_output)).transpose()?;
        if let Some(run) = early.as_ref().filter(|run| run.is_green() && last_run.is_none()) {
            let mut outcome = Outcome::of(run, Verdict::Passed, notes);
            if let (Some(snapshots), Author::Person(options)) = (&opened, author) {
                self.heed_related(snapshots, judged, run, options, &mut outcome)?;
            }
            return Ok(outcome);
        }
        let snapshots = opened.map_or_else(|| Snapshots::open(&self.home), Ok)?;
        for folder in snapshots.expire::<PathBuf>(Timestamp::now(), replay::RECORD)? {
            // A copy that cannot be removed costs only its space.
            let _ = std::fs::remove_dir_all(folder);
        }
        let inquiry = Inquiry::begin(self, &snapshots, judged)?;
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
        // Another run of this check may have moved its baseline on meanwhile.
        let _turn = self.take_turn()?;
        let baseline = Baseline::current(&snapshots, &owner, self.root(), &mut notes)?;
        Round { inquiry: &inquiry, owner: &owner, author, run: &run, after: &after }.conclude(baseline, notes)
    }

    /// Holds a pass to the tests that another command of the same runner left failing, so that
    /// typing the command another way does not get round their protection.
    fn heed_related(
        &self,
        snapshots: &Snapshots,
        check: &Check,
        run: &Run,
        options: Options,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let owners = Baseline::owners(snapshots, &format!("{} ", self.root().display()))?;
        if owners.is_empty() || run.report.runner.is_none() {
            return Ok(());
        }
        let _turn = self.take_turn()?;
        for owner in owners {
            let baseline =
                Baseline::load(snapshots, &owner)?.filter(|baseline| baseline.lapse(self.root()).is_none());
            let Some(baseline) = baseline.filter(|baseline| baseline.report.runner == run.report.runner)
            else {
                continue;
            };
            if options.accept_test_changes {
                snapshots.release(&owner, &[])?;
                continue;
            }
            let (inquiry, start) =
                (Inquiry::begin(self, snapshots, check)?, snapshots.tree(&owner, &baseline.tree)?);
            let failing = Check { argv: baseline.argv.clone(), cwd: PathBuf::new() };
            outcome.notes.push(format!("`{failing}` failed earlier, and has not passed since"));
            outcome.tampering = Judge::new(&inquiry, &baseline, &start, &[])?.examine_related(run)?;
            if outcome.tampering.is_some() {
                outcome.verdict = Verdict::Tampered;
                break;
            }
        }
        Ok(())
    }

    /// Waits until no other check of this project is being judged.
    fn take_turn(&self) -> Result<File, Error> {
        let path = self.cache.join("turn");
        File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(Error::file("lock", path))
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
