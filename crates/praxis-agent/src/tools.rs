//! What a model can do.

mod bash;
mod edit;
mod give_up;
mod read;
mod text_file;
mod write;

use std::path::PathBuf;

use praxis_llm::{ToolCall, ToolSpec};
use praxis_sandbox::{Denial, Policy, Sandbox};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::referee::Referee;
use crate::{Egress, Error, Events};

/// Something that a model can call.
pub trait Tool {
    /// Its name and arguments, as the model is told of them.
    fn spec(&self) -> ToolSpec;

    /// Runs it. The result is filtered and cut to size afterwards.
    fn call(&mut self, arguments: &Value, bench: &mut Workbench, events: Events) -> Result<String, Fault>;
}

/// Where tools work, and under what rules.
pub struct Workbench<'a> {
    /// Runs commands.
    pub sandbox: &'a Sandbox,
    /// Binds commands and file tools alike.
    pub policy: &'a Policy,
    /// Where commands start, and relative paths.
    pub cwd: PathBuf,
    /// How long a result can be without being cut.
    pub result_bytes: usize,
    /// The filter that results pass.
    pub egress: Egress,
    pub(crate) referee: Referee<'a>,
}

impl Workbench<'_> {
    /// A tool calls this before it does anything that could change the workspace.
    pub fn before_change(&mut self, events: Events) -> Result<(), Fault> {
        self.referee.observe_start(events).map_err(Fault::Fatal)
    }
}

/// Why a call has no result.
#[derive(Debug)]
pub enum Fault {
    /// The model can put it right, and is told this.
    Repairable(String),
    /// The model ends the run, for this reason.
    GaveUp(String),
    /// The run cannot go on.
    Fatal(Error),
}

impl From<Denial> for Fault {
    fn from(denial: Denial) -> Self {
        Self::Repairable(denial.to_string())
    }
}

/// The tools of a run.
pub(crate) struct Toolbox<'a> {
    tools: Vec<Box<dyn Tool + 'a>>,
    pub specs: Vec<ToolSpec>,
}

/// `read`, `write`, `edit`, `bash` and `give_up`.
pub fn basic_tools<'a>() -> Vec<Box<dyn Tool + 'a>> {
    vec![
        Box::new(read::Read),
        Box::new(write::Write),
        Box::new(edit::Edit),
        Box::new(bash::Bash),
        Box::new(give_up::GiveUp),
    ]
}

impl<'a> Toolbox<'a> {
    pub fn new(tools: Vec<Box<dyn Tool + 'a>>) -> Self {
        Self { specs: tools.iter().map(|tool| tool.spec()).collect(), tools }
    }

    pub fn call(&mut self, call: &ToolCall, bench: &mut Workbench, events: Events) -> Result<String, Fault> {
        if !call.arguments.is_object() {
            return Err(Fault::Repairable(include_str!("../prompts/bad_call.md").trim_end().to_owned()));
        }
        let Some(index) = self.specs.iter().position(|spec| spec.name == call.name) else {
            let names: Vec<_> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
            return Err(Fault::Repairable(format!(
                "there is no tool `{}`; use one of {}",
                call.name,
                names.join(", ")
            )));
        };
        self.tools[index].call(&call.arguments, bench, events)
    }
}

fn spec(json: &str) -> ToolSpec {
    serde_json::from_str(json).expect("every run reads the same files, and tests make runs")
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, Fault> {
    T::deserialize(arguments).map_err(|error| Fault::Repairable(format!("bad arguments: {error}")))
}

/// A whole number, which models also write as `"10"` or `10.0`.
fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    let Some(value) = Option::<Value>::deserialize(deserializer)? else { return Ok(None) };
    let digits = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let number = digits.trim_end_matches(".0").parse();
    number.map(Some).map_err(|_| serde::de::Error::custom(format!("{value} is not a whole number from 0 up")))
}
