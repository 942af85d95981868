//! A task in a project.

use std::path::{Path, PathBuf};

use praxis_check::{Check, Checker};
use praxis_llm::{Budget, Client, Limits, Reply, ToolSpec};

use crate::conversation::{Conversation, result_bytes};
use crate::drive::{Job, MAX_IDLE_REPLIES, Step, Stop, drive};
use crate::referee::{Referee, Ruling};
use crate::tools::Toolbox;
use crate::transcript::Transcript;
use crate::{Error, Event, Events, Fault, Report, Settings, Status, Tool, Workbench};

/// A model, and all that it works with.
pub struct Agent<'a> {
    /// The model.
    pub client: Client,
    /// Runs the check. Its sandbox and policy bind the tools too.
    pub checker: &'a Checker<'a>,
    /// What the model can call.
    pub tools: Vec<Box<dyn Tool + 'a>>,
    /// The limits.
    pub settings: &'a Settings,
    /// The folder to save the transcript in.
    pub transcripts: PathBuf,
}

/// What an agent is asked to do.
pub struct Assignment<'a> {
    /// The user's words.
    pub task: &'a str,
    /// The command that has to pass, if the user gave or configured one.
    pub check: Option<Check>,
    /// The folder in the project where the user is.
    pub cwd: &'a Path,
    /// Memory that bears on the task, worded for a model. It may be empty.
    pub recalled: &'a str,
    /// The ids of the memories in `recalled`.
    pub recalled_ids: &'a [String],
}

impl Agent<'_> {
    /// Works on a task until the runtime accepts it, the model gives up or a limit is reached.
    pub fn run(self, assignment: &Assignment, events: Events) -> Result<Report, Error> {
        if assignment.task.trim().is_empty() {
            return Err(Error::NoTask);
        }
        let Self { client, checker, tools, settings, transcripts } = self;
        if settings.max_cost_usd.is_some() && client.model().price.is_none() {
            return Err(Error::NoPrice);
        }
        let (model, result_bytes) = (client.model().name.clone(), result_bytes(&client));
        let referee = Referee::new(checker, assignment, result_bytes)?;
        let (system, task) = opening(assignment, &referee, checker.policy.network);
        let Settings { max_tokens, max_cost_usd, .. } = *settings;
        let budget = Budget::new(Limits { section: "agent", max_tokens, max_cost_usd, max_time: None });
        let (cwd, egress, transcript) =
            (assignment.cwd.to_owned(), settings.egress(), Transcript::create(&transcripts)?);
        let mut conversation =
            Conversation::open(&client, &budget, egress, transcript.clone(), &system, &task)?;
        let mut run = Run {
            tools: Toolbox::new(tools),
            bench: Workbench {
                sandbox: checker.sandbox,
                policy: &checker.policy,
                cwd,
                result_bytes,
                egress,
                referee,
            },
            answer: String::new(),
        };
        let stop = drive(&mut run, &mut conversation, settings.max_steps, events);
        let (status, reason) = match stop.inspect_err(|_| run.note_leftovers(&transcript.path, events))? {
            Stop::Done(end) => end,
            Stop::Limit(limit) => (Status::Limit, Some(limit)),
        };

        let Run { bench: Workbench { referee, .. }, answer, .. } = run;
        let report = Report {
            status,
            answer,
            reason,
            changed: referee.task.changed()?,
            check: referee.last,
            learned: referee.learned,
            model,
            usage: budget.spent(),
            transcript: transcript.path.clone(),
        };
        transcript.append(&report)?;
        Ok(report)
    }
}

struct Run<'a> {
    tools: Toolbox<'a>,
    bench: Workbench<'a>,
    answer: String,
}

impl Job for Run<'_> {
    /// A status, and the reason for it if the check does not give one.
    type End = (Status, Option<String>);

    const STEPS_SETTING: &'static str = "agent.max_steps";

    fn tools(&self) -> &[ToolSpec] {
        &self.tools.specs
    }

    fn respond(
        &mut self,
        reply: &Reply,
        conversation: &mut Conversation,
        events: Events,
    ) -> Result<Step<Self::End>, Error> {
        self.answer = self.bench.egress.redact(reply.text.trim());
        if !reply.calls.is_empty() {
            let gave_up = self.act(reply, conversation, events)?;
            return Ok(gave_up.map_or(Step::Worked, |reason| Step::Done((Status::GaveUp, Some(reason)))));
        }
        let Ruling { status, objection } = self.rule_on(reply, events)?;
        let Some(objection) = objection else { return Ok(Step::Done((status, None))) };
        let otherwise = match status {
            Status::Limit => Stop::Limit(format!("the limit of {MAX_IDLE_REPLIES} empty or cut-off replies")),
            _ => Stop::Done((status, None)),
        };
        Ok(Step::Idle { objection, otherwise })
    }
}

impl Run<'_> {
    /// Runs a reply's calls in order. Returns the model's reason if it gives up.
    fn act(
        &mut self,
        reply: &Reply,
        conversation: &mut Conversation,
        events: Events,
    ) -> Result<Option<String>, Error> {
        if !self.answer.is_empty() {
            events(Event::Said(&self.answer));
        }
        for call in &reply.calls {
            let subject = ["path", "command"].iter().find_map(|name| call.arguments[name].as_str());
            events(Event::Calling {
                tool: &call.name,
                subject: &self.bench.egress.redact(subject.unwrap_or_default()),
            });
            let result = match self.tools.call(call, &mut self.bench, events) {
                Ok(result) => result,
                Err(Fault::Repairable(problem)) => {
                    events(Event::Refused(&problem));
                    format!("error: {problem}")
                }
                Err(Fault::GaveUp(reason)) => return Ok(Some(self.bench.egress.redact(&reason))),
                Err(Fault::Fatal(error)) => return Err(error),
            };
            conversation.answer(call, &result)?;
        }
        Ok(None)
    }

    /// After an error there is no report to say that the project is no longer as it was.
    fn note_leftovers(&self, transcript: &Path, events: Events) {
        let changed = self.bench.referee.task.changed().unwrap_or_default();
        if let Some(first) = changed.first() {
            let more =
                if changed.len() > 1 { format!(" and {} more", changed.len() - 1) } else { String::new() };
            let transcript = transcript.display();
            events(Event::Notice(&format!("changes to {first}{more} are left unverified; see {transcript}")));
        }
    }

    /// A reply with no call says "done", unless it is cut off, or is silence where an answer was wanted.
    fn rule_on(&mut self, reply: &Reply, events: Events) -> Result<Ruling, Error> {
        let unfinished = || Ruling {
            status: Status::Limit,
            objection: Some(include_str!("../prompts/unfinished.md").into()),
        };
        if reply.cut_off {
            return Ok(unfinished());
        }
        let ruling = self.bench.referee.judge(events)?;
        Ok(if ruling.status == Status::Answered && self.answer.is_empty() { unfinished() } else { ruling })
    }
}

/// The standing instructions, and the first message.
fn opening(assignment: &Assignment, referee: &Referee, network: bool) -> (String, String) {
    let network = if network { "the network" } else { "no network" };
    let system =
        format!(include_str!("../prompts/system.md"), cwd = assignment.cwd.display(), network = network);
    let check = referee.named().map(|check| format!("The check: {check}")).unwrap_or_default();
    let parts = [assignment.task, &check, assignment.recalled].map(str::trim);
    (system, parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
}
