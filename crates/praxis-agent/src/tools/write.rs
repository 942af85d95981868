//! `write`: a whole file.

use praxis_llm::ToolSpec;
use serde::Deserialize;
use serde_json::Value;

use super::text_file::{BOM, TextFile, check_faithful, uses_crlf, with_line_endings};
use super::{Fault, Tool, Workbench};
use crate::Events;

pub(super) struct Write;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: String,
    content: String,
}

impl Tool for Write {
    fn spec(&self) -> ToolSpec {
        super::spec(include_str!("../../prompts/tools/write.json"))
    }

    fn call(&mut self, arguments: &Value, bench: &mut Workbench, events: Events) -> Result<String, Fault> {
        let Arguments { path, mut content } = super::parse(arguments)?;
        bench.before_change(events)?;
        let file = TextFile::to_change(&path, bench)?;
        let old = if file.exists() { file.load()? } else { Vec::new() };
        check_faithful(&old, &String::from_utf8_lossy(&old), &content)
            .map_err(|problem| file.fault(problem))?;
        // `read` shows neither of these, so the model could not have kept them.
        if uses_crlf(&old, 0) {
            content = with_line_endings(&content, true);
        }
        if old.starts_with(BOM.as_bytes()) && !content.starts_with(BOM) {
            content.insert_str(0, BOM);
        }
        file.save(content.as_bytes())?;
        Ok(format!("Wrote {path}."))
    }
}
