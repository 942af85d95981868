//! One question, at any depth, with its own conversation and REPL.

use praxis_context::{Document, Documents};
use praxis_llm::{Reply, ToolSpec};
use praxis_sandbox::worker::Answer;
use serde_json::{Value, json};

use super::report::Final;
use super::{Question, Step, Tree, blocks, shape, sub_calls};
use crate::conversation::Conversation;
use crate::drive::{self, Job, MAX_IDLE_REPLIES, Stop, drive};
use crate::repl::{Profile, Repl};
use crate::{Error, Event, Events};

/// Where a question stands among the calls.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    depth: u32,
    /// The hash of the text that it is about, or zeroes for the user's documents.
    subject: sub_calls::Key,
}

/// Pursues a question to its end, and lists the code that was run for it.
pub(super) fn pursue(
    tree: &Tree,
    Question { text, documents, recalled }: Question,
    Place { depth, subject }: Place,
    events: Events,
) -> Result<(Stop<Final>, Vec<Step>), Error> {
    let asker = tree.asker;
    let system = format!(
        include_str!("../../prompts/ask/system.md"),
        steps = asker.settings.max_steps,
        chunk = (asker.sub.model().context_window * 2).min(200_000),
    );
    let opening = [text.trim(), &shape::describe(&documents, tree.egress)?, recalled].join("\n\n");
    let repl = Repl::start(asker.repl.clone(), Profile::Recursive, documents.clone())?;
    let client = if depth == 0 { &asker.root } else { &asker.sub };
    let transcript = tree.transcript.at_depth(depth);
    let mut conversation =
        Conversation::open(client, &tree.budget, tree.egress, transcript, &system, opening.trim_end())?;
    let mut inquiry =
        Inquiry { repl, calls: Calls { tree, documents, depth, subject }, iteration: 0, steps: Vec::new() };
    let stop = drive(&mut inquiry, &mut conversation, asker.settings.max_steps, events)?;
    Ok((stop, inquiry.steps))
}

struct Inquiry<'a> {
    repl: Repl,
    calls: Calls<'a>,
    iteration: u32,
    steps: Vec<Step>,
}

impl Job for Inquiry<'_> {
    type End = Final;

    const STEPS_SETTING: &'static str = "ask.max_steps";

    fn tools(&self) -> &[ToolSpec] {
        &[]
    }

    fn respond(
        &mut self,
        reply: &Reply,
        conversation: &mut Conversation,
        events: Events,
    ) -> Result<drive::Step<Final>, Error> {
        self.iteration += 1;
        for call in &reply.calls {
            conversation.answer(call, include_str!("../../prompts/ask/no_code.md"))?;
        }
        let mut results = Vec::new();
        for code in blocks::python(&reply.text, reply.cut_off) {
            if let Some(answer) = self.execute(&code, events)? {
                return Ok(drive::Step::Done(answer));
            }
            let Some(Step { execution, .. }) = self.steps.last() else { continue };
            results.push(
                Some(execution.text())
                    .filter(|text| !text.is_empty())
                    .unwrap_or_else(|| "(no output)".into()),
            );
            // Later blocks were written on the assumption that this one worked.
            if !execution.success {
                break;
            }
        }
        if results.is_empty() {
            return Ok(drive::Step::Idle {
                objection: include_str!("../../prompts/ask/no_code.md").into(),
                otherwise: Stop::Limit(format!(
                    "the limit of {MAX_IDLE_REPLIES} replies in a row without code"
                )),
            });
        }
        let left = self.calls.tree.asker.settings.max_steps - self.iteration;
        conversation.tell(&format!("{}\n[replies left: {left}]", results.join("\n")))?;
        Ok(drive::Step::Worked)
    }
}

impl Inquiry<'_> {
    /// Runs one block. Returns the answer if it called `FINAL`.
    fn execute(&mut self, code: &str, events: Events) -> Result<Option<Final>, Error> {
        let Calls { tree, depth, .. } = self.calls;
        let time = tree.budget.time_for(tree.asker.repl.settings.execution_timeout_seconds.0)?;
        events(Event::Executing { code: &tree.egress.redact(code), depth });
        let mut ending = None;
        let execution = self.repl.execute_with(code, Some(time), &mut |name, arguments| {
            if ending.is_none() {
                match self.calls.answer(name, arguments, events) {
                    Ok(Outcome::Value(value)) => return Answer::Waited(Ok(value)),
                    Ok(Outcome::Refused(problem)) => return Answer::Waited(Err(problem)),
                    Ok(Outcome::Final(answer)) => ending = Some(Ok(answer)),
                    // The code can send less, or do without.
                    Err(Error::Model(error)) if tree.budget.time_for(time).is_ok() => {
                        return Answer::Waited(Err(format!("no answer from the model: {error}")));
                    }
                    Err(error) => ending = Some(Err(error)),
                }
            }
            Answer::Stop
        })?;
        events(Event::Executed { execution: &execution, depth });
        self.steps.push(Step { iteration: self.iteration, code: code.to_owned(), execution });
        ending.transpose()
    }
}

/// Answers what the code calls.
struct Calls<'a> {
    tree: &'a Tree<'a>,
    documents: Documents,
    depth: u32,
    subject: sub_calls::Key,
}

enum Outcome {
    Value(Value),
    Refused(String),
    Final(Final),
}

impl Calls<'_> {
    fn answer(&self, name: &str, arguments: Vec<Value>, events: Events) -> Result<Outcome, Error> {
        let arguments = Value::from(arguments);
        let answered = match name {
            "FINAL" => serde_json::from_value(arguments).map(|(value,)| Ok(Outcome::Final(value))),
            "llm_query_batched" => serde_json::from_value(arguments).map(|(prompts,): (Vec<String>,)| {
                Ok(Outcome::Value(sub_calls::query(self.tree, &prompts, self.depth + 1, events)?.into()))
            }),
            "rlm_query" => {
                serde_json::from_value(arguments).map(|(question, context): (String, Option<String>)| {
                    self.recurse(&question, context.as_deref(), events)
                })
            }
            _ => return Ok(Outcome::Refused(format!("there is no function `{name}`"))),
        };
        answered.unwrap_or_else(|_| {
            Ok(Outcome::Refused("a prompt, a question and a context must each be a str".into()))
        })
    }

    /// At the greatest depth, a question goes to the model as it is.
    fn recurse(&self, text: &str, context: Option<&str>, events: Events) -> Result<Outcome, Error> {
        let (tree, depth) = (self.tree, self.depth + 1);
        if depth > tree.asker.settings.max_depth {
            let prompt = [text, context.unwrap_or_default()].join("\n\n");
            let answers = sub_calls::query(tree, &[prompt.trim_end().to_owned()], depth, events)?;
            return Ok(Outcome::Value(json!(Final::from(answers.concat()))));
        }
        let subject = context.map_or(self.subject, |context| sub_calls::key(&[context.as_bytes()]));
        let key = sub_calls::key(&[text.as_bytes(), &subject]);
        if let Some(answer) = tree.cache.get(&key) {
            return Ok(Outcome::Value(answer));
        }
        let documents = match context {
            Some(context) => Document::from_reader("context", context.as_bytes())?.into(),
            None => self.documents.clone(),
        };
        Ok(
            match pursue(tree, Question { text, documents, recalled: "" }, Place { depth, subject }, events)?
                .0
            {
                Stop::Done(answer) => {
                    tree.cache.insert(key, json!(answer));
                    Outcome::Value(json!(answer))
                }
                Stop::Limit(limit) => {
                    Outcome::Refused(format!("rlm_query stopped without an answer, at {limit}"))
                }
            },
        )
    }
}
