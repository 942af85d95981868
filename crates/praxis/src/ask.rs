//! Questions about documents, as front ends see them.

use praxis_agent::ask::{Asker, Question};
pub use praxis_agent::ask::{BudgetSummary, Report, Settings, Status, Step};
use praxis_agent::{Event, Events};
use praxis_context::Documents;
use praxis_llm::Client;
use praxis_memory::{Draft, Experience, Filter, Query};

use crate::{Error, Praxis};

/// Of the experiences that hold code which answered a question.
const CATEGORY: &str = "ask";

/// Longer code could never be recalled whole.
const MAX_REMEMBERED_BYTES: usize = 20_000;

/// What a user asks about some documents.
#[derive(Clone, Copy, Debug)]
pub struct Ask<'a> {
    /// The question, in their words.
    pub question: &'a str,
    /// The model to use in place of the default.
    pub model: Option<&'a str>,
    /// The model for sub-calls, in place of `ask.sub_model`.
    pub sub_model: Option<&'a str>,
}

impl Praxis {
    /// Has a model answer a question by running code over `documents`.
    pub fn ask(&self, ask: Ask, documents: Documents, events: Events) -> Result<Report, Error> {
        let tuned = self.tuned()?;
        tuned.notice.iter().for_each(|notice| events(Event::Notice(notice)));
        let catalog = self.models(events)?;
        let root = tuned.model(&catalog, ask.model)?;
        let sub_model = ask.sub_model.or(tuned.ask.sub_model.as_deref());
        let sub = sub_model.map_or_else(|| Ok(root.clone()), |name| tuned.model(&catalog, Some(name)))?;
        if let Some(model) = [&root, &sub].into_iter().find(|model| model.price.is_none()) {
            events(Event::Notice(&format!(
                "{} has no price in models.yaml, so it is bounded by {} tokens and not by dollars",
                model.name, tuned.ask.max_tokens
            )));
        }
        let asker = Asker {
            root: Client::with_bounded_replies(root),
            sub: Client::with_bounded_replies(sub),
            repl: tuned.repl.clone(),
            settings: &tuned.ask,
            transcripts: self.project.home.join("transcripts"),
        };
        let uses_memory = tuned.ask.memory_tokens > 0 && !ask.question.trim().is_empty();
        let recalled = if uses_memory {
            self.recall_code(ask.question, tuned.ask.memory_tokens)?
        } else {
            String::new()
        };
        let report = asker.run(Question { text: ask.question, documents, recalled: &recalled }, events)?;
        if uses_memory && let Err(error) = self.remember_code(ask.question, &report) {
            events(Event::Notice(&format!("the code was not remembered: {error}")));
        }
        Ok(report)
    }

    fn recall_code(&self, question: &str, max_tokens: usize) -> Result<String, Error> {
        let filter = Filter { category: Some(CATEGORY.to_owned()), ..Filter::default() };
        let query = Query { filter, ..Query::unasked(question, max_tokens) };
        Ok(self.memory()?.recall(&query)?.quoted().unwrap_or_default())
    }

    /// The answer is left out: it is about those documents, and the next question may be about others.
    fn remember_code(&self, question: &str, report: &Report) -> Result<(), Error> {
        let code = report.working_code();
        if report.success && code.contains("ctx") && code.len() <= MAX_REMEMBERED_BYTES {
            let experience = Experience {
                goal: question.to_owned(),
                action: code,
                result: "This code gave an answer, which was not checked.".to_owned(),
                success: true,
                env_features: Vec::new(),
            };
            self.memory()?.add_unembedded(Draft {
                category: Some(CATEGORY.to_owned()),
                ..Draft::experience(&experience)
            })?;
        }
        Ok(())
    }
}
