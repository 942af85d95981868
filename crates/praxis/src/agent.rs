//! The agent, as front ends see it.

use praxis_agent::{Agent, Assignment, basic_tools};
pub use praxis_agent::{Checked, Event, Events, Report, Settings, Status};
use praxis_check::Check;
pub use praxis_llm::Usage;
use praxis_llm::{Catalog, Client};
use praxis_memory::Query;

use crate::settings::from_yaml;
use crate::{Error, Praxis, read_optional};

const MODELS: &str = "models.yaml";

/// What a user asks of the agent.
#[derive(Clone, Copy, Debug)]
pub struct Prompt<'a> {
    /// The task, in their words.
    pub task: &'a str,
    /// The command that has to pass.
    pub check: Option<&'a str>,
    /// The model to use in place of the default.
    pub model: Option<&'a str>,
}

impl Praxis {
    /// Has the agent work on a task in this project.
    pub fn prompt(&self, prompt: Prompt, events: Events) -> Result<Report, Error> {
        let model = self.models(events)?.select(prompt.model, &|name| std::env::var(name).ok())?;
        let checker = self.checker()?;
        let (recalled, recalled_ids) = self.recall_for(prompt.task, events)?;
        let agent = Agent {
            client: Client::new(model),
            checker: &checker,
            tools: basic_tools(),
            settings: &self.settings.agent,
            transcripts: self.project.home.join("transcripts"),
        };
        let assignment = Assignment {
            task: prompt.task,
            check: prompt
                .check
                .map(|text| Check::parse(text, &self.project.cwd))
                .or_else(|| self.configured_check()),
            cwd: &self.project.cwd,
            recalled: &recalled,
            recalled_ids: &recalled_ids,
        };
        Ok(agent.run(&assignment, events)?)
    }

    /// The memory that bears on a task, as text for a model, and the ids of what it holds in full.
    fn recall_for(&self, task: &str, events: Events) -> Result<(String, Vec<String>), Error> {
        let max_tokens = self.settings.agent.memory_tokens;
        if max_tokens == 0 {
            return Ok(Default::default());
        }
        let recalled = self.memory()?.recall(&Query::unasked(task, max_tokens))?;
        if let Some(notice) = &recalled.notice {
            events(Event::Notice(notice));
        }
        let whole = recalled.hits.iter().filter(|hit| !hit.excerpt).map(|hit| hit.record.id.clone());
        Ok((recalled.quoted().unwrap_or_default(), whole.collect()))
    }

    /// The user's models, with the project's on top if they are trusted.
    pub(crate) fn models(&self, events: Events) -> Result<Catalog, Error> {
        let path = self.project.home.join(MODELS);
        let mut catalog: Catalog = from_yaml(&path, &read_optional(&path)?.unwrap_or_default())?;
        match self.trust.file(MODELS) {
            Some(file) if file.trusted => catalog.merge(from_yaml(&file.path, &file.text)?),
            Some(file) => events(Event::Notice(&format!(
                "ignoring {}; read the file, then run `praxis trust`",
                file.path.display()
            ))),
            None => {}
        }
        Ok(catalog)
    }
}
