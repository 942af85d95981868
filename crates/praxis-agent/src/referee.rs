//! Decides whether a task is done, by running its check. What the model says of it is never evidence.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::path::Path;

use praxis_check::{Check, Checker, Lesson, Outcome, Standard, Task, Verdict};

use crate::{Assignment, Checked, Error, Event, Events, Status};

/// Room for the words around a check's outcome.
const FRAME_BYTES: usize = 500;

pub(crate) struct Referee<'a> {
    pub task: Task<'a>,
    root: &'a Path,
    /// The check that the user asked for, which has to pass.
    named: Option<Check>,
    /// Whether `named` has been run yet.
    observed: bool,
    /// The project's runner, found before the model could hide it.
    detected: Option<Check>,
    /// The last test command that the model ran.
    tried: Option<Check>,
    /// The memories that the model has seen, none of which it is sent again.
    shown: HashSet<String>,
    brief_bytes: usize,
    pub last: Option<Checked>,
    pub learned: Vec<Lesson>,
}

/// The answer to "I am done".
pub(crate) struct Ruling {
    /// How the run ends if it ends here.
    pub status: Status,
    /// Why it should not, for the model.
    pub objection: Option<String>,
}

impl<'a> Referee<'a> {
    pub fn new(
        checker: &'a Checker<'a>,
        assignment: &Assignment,
        result_bytes: usize,
    ) -> Result<Self, Error> {
        let root = checker.policy.workspace.as_path();
        let named = assignment.check.clone().or_else(|| Check::named_in(assignment.task, assignment.cwd));
        if named.as_ref().is_some_and(|check| check.argv.is_empty()) {
            return Err(praxis_check::Error::NoCommand.into());
        }
        Ok(Self {
            task: checker.begin_task()?,
            root,
            detected: if named.is_none() { Check::detect(root) } else { None },
            named,
            observed: false,
            tried: None,
            shown: assignment.recalled_ids.iter().cloned().collect(),
            brief_bytes: result_bytes / 2 - FRAME_BYTES,
            last: None,
            learned: Vec::new(),
        })
    }

    /// The check that has to pass, if the user named one.
    pub fn named(&self) -> Option<&Check> {
        self.named.as_ref()
    }

    /// Runs the named check once before anything can change. A start that is replayed later could be fooled by
    /// what the model has done to ignored files, such as a virtualenv.
    pub fn observe_start(&mut self, events: Events) -> Result<(), Error> {
        let Some(check) = self.named.as_ref().filter(|_| !self.observed) else { return Ok(()) };
        self.observed = true;
        events(Event::Checking { check: &shown(check), first: true });
        match self.task.check(check, Standard::Pass, &mut |_| {}) {
            Ok(outcome) => events(Event::Checked(&outcome)),
            // The task may be to create it.
            Err(praxis_check::Error::Sandbox(praxis_sandbox::Error::NotFound(_))) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    pub fn judge(&mut self, events: Events) -> Result<Ruling, Error> {
        let accept = |status| Ok(Ruling { status, objection: None });
        let (check, standard) = if let Some(check) = &self.named {
            (check.clone(), Standard::Pass)
        } else if self.task.changed()?.is_empty() {
            return accept(Status::Answered);
        } else if let Some(check) =
            self.detected.clone().or_else(|| Check::detect(self.root)).or(self.tried.clone())
        {
            (check, Standard::NoNewFailures)
        } else {
            return accept(Status::Unchecked);
        };
        let command = shown(&check);
        events(Event::Checking { check: &command, first: false });
        self.observed = true;
        let outcome = self.task.check(&check, standard, &mut |_| {})?;
        let brief = self.digest(&outcome, events);
        let status = match outcome.verdict {
            Verdict::Passed => Status::Verified,
            Verdict::Failed => Status::Failed,
            Verdict::Tampered => Status::Tampered,
        };
        let objection = (!status.is_success()).then(|| {
            format!(include_str!("../prompts/check_failed.md"), command = command, brief = brief.trim_end())
        });
        self.last = Some(Checked { command, outcome });
        Ok(Ruling { status, objection })
    }

    /// Runs a test command of the model's own, so that a failure brings lessons and a fix leaves one.
    pub fn try_tests(
        &mut self,
        check: &Check,
        seconds: Option<NonZeroU32>,
        events: Events,
    ) -> Result<String, Error> {
        // A run that the model may have cut short does not show how things stand.
        self.observed |= seconds.is_none() && self.named.as_ref() == Some(check);
        self.observe_start(events)?;
        let outcome = self.task.check_within(seconds, check, Standard::Pass, &mut |_| {})?;
        self.tried = Some(check.clone());
        Ok(self.digest(&outcome, events))
    }

    /// Notes what an outcome taught, and words it for the model.
    fn digest(&mut self, outcome: &Outcome, events: Events) -> String {
        events(Event::Checked(outcome));
        for lesson in outcome.all_learned() {
            self.learned.retain(|known| known.id != lesson.id);
            self.learned.push(lesson.clone());
        }
        let mut news = outcome.clone();
        for recalled in [&mut news.lessons, &mut news.failed_attempts] {
            recalled.retain(|lesson| self.shown.insert(lesson.id.clone()));
        }
        news.brief(self.brief_bytes)
    }
}

fn shown(check: &Check) -> String {
    praxis_secrets::redact(&check.to_string()).text.into_owned()
}
