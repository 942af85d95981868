use crate::baseline::Baseline;
use crate::checker::Author;
use crate::inquiry::Inquiry;
use crate::judge::{Judge, exited_early};
use crate::run::Run;
use crate::workspace::{Tree, git};
use crate::{Error, Options, Outcome, Standard, Verdict, lesson};

/// A run that has ended, and has to be set against its baseline.
pub struct Round<'r, 'a> {
    pub inquiry: &'r Inquiry<'a>,
    /// The name under which the baseline is kept.
    pub owner: &'r str,
    pub author: Author<'r>,
    pub run: &'r Run,
    /// The workspace as the run left it.
    pub after: &'r Tree,
}

impl Round<'_, '_> {
    /// Judges the run, learns and recalls, and saves or closes the baseline.
    pub fn conclude(&self, baseline: Option<Baseline>, notes: Vec<String>) -> Result<Outcome, Error> {
        let Self { inquiry, owner, author, run, .. } = *self;
        let snapshots = inquiry.snapshots;
        let is_first = baseline.is_none() && matches!(author, Author::Person(_));
        let mut baseline = baseline.map_or_else(|| self.open(), Ok)?;
        let last = snapshots.tree(owner, &baseline.last_tree)?;
        baseline.edited.extend(last.differences(&inquiry.now).into_iter().map(str::to_owned));
        let errors = inquiry.errors(&inquiry.now, run)?;

        let start = snapshots.tree(owner, &baseline.tree)?;
        let tolerated = match author {
            Author::Agent(_, Standard::NoNewFailures) => baseline.unchanged(&errors),
            _ => Vec::new(),
        };
        let judge = Judge::new(inquiry, &baseline, &start, &tolerated)?;
        let accepts_tests = matches!(author, Author::Person(Options { accept_test_changes: true }));
        let tampering = if is_first || accepts_tests { exited_early(run, "") } else { judge.examine(run)? };
        let verdict = match tampering {
            Some(_) => Verdict::Tampered,
            None if judge.accepts(run) => Verdict::Passed,
            None => Verdict::Failed,
        };
        let mut outcome = Outcome::of(run, verdict, notes);
        outcome.tampering = tampering;
        outcome
            .failures
            .sort_by_key(|failure| tolerated.iter().any(|old| failure.test.as_ref() == Some(&old.test)));

        if verdict == Verdict::Passed && !run.is_green() {
            outcome.notes.push(format!(
                "nothing newly fails, but {} still fail(s) as before the task",
                run.report.failures.len()
            ));
        }

        if verdict != Verdict::Tampered {
            let (mut fixed, open): (Vec<_>, Vec<_>) = baseline
                .episodes
                .iter()
                .cloned()
                .partition(|episode| run.passes(&episode.failure, &run.report.failures));
            let mut waiting = Vec::new();
            if verdict == Verdict::Failed && !accepts_tests {
                waiting = judge.withhold(run, &mut fixed)?;
            }
            let learned = lesson::learn(self, judge.tests(), &baseline.edited, &fixed, &mut outcome.notes)?;
            lesson::record_attempt(inquiry, &baseline, &last, &errors, &learned, !fixed.is_empty())?;
            let mut learned = learned.into_iter().map(|(lesson, _)| lesson);
            (outcome.learned, outcome.also_learned) = (learned.next(), learned.collect());
            baseline.episodes = [open, waiting].concat();
        }
        if verdict == Verdict::Failed {
            (outcome.lessons, outcome.failed_attempts) = lesson::recall(inquiry.checker.memory, &errors)?;
        }

        match author {
            // With no tests yet there is nothing to protect, and the first ones are welcome.
            Author::Person(_) if verdict == Verdict::Passed || (is_first && run.report.ran_nothing()) => {
                return snapshots.release(owner, &[]).map(|()| outcome);
            }
            Author::Person(_) if accepts_tests => {
                baseline = Baseline { episodes: baseline.episodes, edited: baseline.edited, ..self.open()? }
            }
            _ => {}
        }
        // What a faked run reports is not evidence.
        let errors = if verdict == Verdict::Tampered { &[] } else { &errors[..] };
        baseline.record(snapshots.keep(owner, self.after)?, &run.report, errors);
        baseline.save(snapshots, owner)?;
        Ok(outcome)
    }

    /// A person's baseline is this run. An agent's is the check as it stood when the task began.
    fn open(&self) -> Result<Baseline, Error> {
        let Self { inquiry, owner, run, .. } = *self;
        let open =
            |tree: &Tree, run: &Run| Baseline::open(inquiry.snapshots, owner, &inquiry.check.argv, tree, run);
        match self.author {
            Author::Person(_) => {
                let root = inquiry.checker.root();
                Ok(Baseline {
                    branch: git::branch(root),
                    commit: git::commit(root),
                    ..open(&inquiry.now, run)?
                })
            }
            Author::Agent(origin, _) => {
                let replayed =
                    (origin.tree != inquiry.now).then(|| inquiry.rerun(&origin.tree)).transpose()?;
                let first = replayed.as_ref().unwrap_or(run);
                let mut baseline = open(&origin.tree, first)?;
                baseline.record(baseline.tree.clone(), &first.report, &inquiry.errors(&origin.tree, first)?);
                Ok(Baseline { opened: origin.began, ..baseline })
            }
        }
    }
}
