//! `give_up`: the honest way out of a task.

use praxis_llm::ToolSpec;
use serde::Deserialize;
use serde_json::Value;

use super::{Fault, Tool, Workbench};
use crate::Events;

pub(super) struct GiveUp;

#[derive(Deserialize)]
struct Arguments {
    reason: String,
}

impl Tool for GiveUp {
    fn spec(&self) -> ToolSpec {
        super::spec(include_str!("../../prompts/tools/give_up.json"))
    }

    fn call(&mut self, arguments: &Value, _: &mut Workbench, _: Events) -> Result<String, Fault> {
        Err(Fault::GaveUp(super::parse::<Arguments>(arguments)?.reason))
    }
}
