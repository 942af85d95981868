//! The loop.

use std::path::{Path, PathBuf};

use praxis_check::{Check, Checker};
use praxis_llm::{Budget, Client, Reply};

use crate::conversation::{Conversation, result_bytes};
use crate::referee::{Referee, Ruling};
use crate::tools::Toolbox;
use crate::transcript::Transcript;
use crate::{Error, Event, Events, Fault, Report, Settings, Status, Tool, Workbench, egress};

/// How many replies in a row may be turned down before the model is taken to have stopped working.
const MAX_IDLE_REPLIES: u32 = 3;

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
        let (model, result_bytes) = (client.model().name.clone(), result_bytes(&client));
        let referee = Referee::new(checker, assignment, result_bytes)?;
        let (system, task) = opening(assignment, &referee, checker.policy.network);
        let budget = Budget::new(settings.max_tokens, settings.max_cost_usd);
        let cwd = assignment.cwd.to_owned();
        let mut run = Run {
            conversation: Conversation::open(
                client,
                budget,
                Transcript::create(&transcripts)?,
                &system,
                &task,
            )?,
            tools: Toolbox::new(tools),
            bench: Workbench {
                sandbox: checker.sandbox,
                policy: &checker.policy,
                cwd,
                result_bytes,
                referee,
            },
            answer: String::new(),
        };
        let (status, reason) =
            run.work(settings.max_steps, events).inspect_err(|_| run.note_leftovers(events))?;

        let Run { mut conversation, bench: Workbench { referee, .. }, answer, .. } = run;
        let report = Report {
            status,
            answer,
            reason,
            changed: referee.task.changed()?,
            check: referee.last,
            learned: referee.learned,
            model,
            usage: conversation.usage(),
            transcript: conversation.transcript.path.clone(),
        };
        conversation.transcript.append(&report)?;
        Ok(report)
    }
}

struct Run<'a> {
    conversation: Conversation,
    tools: Toolbox<'a>,
    bench: Workbench<'a>,
    answer: String,
}

impl Run<'_> {
    /// Ends with a status, and the reason for it if the check does not give one.
    fn work(&mut self, max_steps: u32, events: Events) -> Result<(Status, Option<String>), Error> {
        let mut idle = 0;
        for _ in 0..max_steps {
            let reply = match self.conversation.ask(&self.tools.specs, events) {
                Err(Error::Model(praxis_llm::Error::Spent(limit))) => {
                    return Ok((Status::Limit, Some(limit)));
                }
                reply => reply?,
            };
            self.answer = egress::filter(reply.text.trim(), usize::MAX);
            if !reply.calls.is_empty() {
                idle = 0;
                match self.act(&reply, events)? {
                    Some(reason) => return Ok((Status::GaveUp, Some(reason))),
                    None => continue,
                }
            }
            idle += 1;
            let Ruling { status, objection } = self.rule_on(&reply, events)?;
            match objection {
                Some(objection) if idle < MAX_IDLE_REPLIES => self.conversation.tell(&objection)?,
                _ if status == Status::Limit => {
                    return Ok((status, Some(format!("the limit of {idle} empty or cut-off replies"))));
                }
                _ => return Ok((status, None)),
            }
        }
        Ok((Status::Limit, Some(format!("the limit of {max_steps} steps (`agent.max_steps`)"))))
    }

    /// Runs a reply's calls in order. Returns the model's reason if it gives up.
    fn act(&mut self, reply: &Reply, events: Events) -> Result<Option<String>, Error> {
        if !self.answer.is_empty() {
            events(Event::Said(&self.answer));
        }
        for call in &reply.calls {
            let subject = ["path", "command"].iter().find_map(|name| call.arguments[name].as_str());
            events(Event::Calling {
                tool: &call.name,
                subject: &egress::filter(subject.unwrap_or_default(), usize::MAX),
            });
            let result = match self.tools.call(call, &mut self.bench, events) {
                Ok(result) => result,
                Err(Fault::Repairable(problem)) => {
                    events(Event::Refused(&problem));
                    format!("error: {problem}")
                }
                Err(Fault::GaveUp(reason)) => return Ok(Some(egress::filter(&reason, usize::MAX))),
                Err(Fault::Fatal(error)) => return Err(error),
            };
            self.conversation.answer(call, &result)?;
        }
        Ok(None)
    }

    /// After an error there is no report to say that the project is no longer as it was.
    fn note_leftovers(&self, events: Events) {
        let changed = self.bench.referee.task.changed().unwrap_or_default();
        if let Some(first) = changed.first() {
            let more =
                if changed.len() > 1 { format!(" and {} more", changed.len() - 1) } else { String::new() };
            let transcript = self.conversation.transcript.path.display();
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
