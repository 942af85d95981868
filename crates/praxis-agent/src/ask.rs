//! A Recursive Language Model: the loop with a REPL, whose code can ask models in turn.

mod blocks;
mod inquiry;
mod report;
mod settings;
mod shape;
mod sub_calls;

use std::path::PathBuf;

use praxis_context::Documents;
use praxis_llm::{Budget, Client};
pub use report::{BudgetSummary, Report, Status, Step};
pub use settings::Settings;

use self::sub_calls::Cache;
use crate::drive::Stop;
use crate::transcript::Transcript;
use crate::{Egress, Error, Events, repl};

/// The models, and all that they work with.
pub struct Asker<'a> {
    /// The model that writes the code for the user's question.
    pub root: Client,
    /// The model that the code calls.
    pub sub: Client,
    /// What each question's REPL is made from.
    pub repl: repl::Setup,
    /// The limits.
    pub settings: &'a Settings,
    /// The folder to save the trace in.
    pub transcripts: PathBuf,
}

/// What is asked.
pub struct Question<'a> {
    /// The user's words.
    pub text: &'a str,
    /// What they are about. There may be none.
    pub documents: Documents,
    /// Code that answered similar questions, worded for a model. It may be empty.
    pub recalled: &'a str,
}

/// What all the calls under one question share.
struct Tree<'a> {
    asker: &'a Asker<'a>,
    egress: Egress,
    budget: Budget,
    cache: Cache,
    transcript: Transcript,
}

impl Asker<'_> {
    /// Works on a question until the code calls `FINAL` or a limit is reached.
    pub fn run(&self, question: Question, events: Events) -> Result<Report, Error> {
        if question.text.trim().is_empty() {
            return Err(Error::NoQuestion);
        }
        let tree = Tree {
            asker: self,
            egress: self.repl.egress.unwrap_or_default(),
            budget: Budget::new(self.settings.limits()),
            cache: Cache::default(),
            transcript: Transcript::create(&self.transcripts)?,
        };
        let (stop, steps) = inquiry::pursue(&tree, question, inquiry::Place::default(), events)?;
        let (status, final_answer, error) = match stop {
            Stop::Done(answer) => (Status::Answered, Some(answer), None),
            Stop::Limit(limit) => (Status::Limit, None, Some(format!("stopped at {limit}"))),
        };
        let report = Report {
            status,
            success: status == Status::Answered,
            final_answer: final_answer.as_ref().map(report::Final::text),
            final_value: final_answer.map(|answer| answer.value).unwrap_or_default(),
            error,
            iterations: steps.last().map_or(0, |step| step.iteration),
            steps,
            budget_summary: BudgetSummary::of(tree.budget.spent(), self.settings, tree.cache.hits()),
            model: self.root.model().name.clone(),
            transcript: tree.transcript.path.clone(),
        };
        tree.transcript.append(&report)?;
        Ok(report)
    }
}
