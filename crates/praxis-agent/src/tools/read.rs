//! `read`: a window of a text file.

use praxis_llm::ToolSpec;
use serde::Deserialize;
use serde_json::Value;

use super::text_file::{BOM, TextFile};
use super::{Fault, Tool, Workbench};
use crate::Events;

/// Room for the line that says how to read on.
const FOOTER_BYTES: usize = 120;

pub(super) struct Read;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: String,
    #[serde(default, deserialize_with = "super::count")]
    offset: Option<usize>,
    #[serde(default, deserialize_with = "super::count")]
    limit: Option<usize>,
}

impl Tool for Read {
    fn spec(&self) -> ToolSpec {
        super::spec(include_str!("../../prompts/tools/read.json"))
    }

    fn call(&mut self, arguments: &Value, bench: &mut Workbench, _: Events) -> Result<String, Fault> {
        let Arguments { path, offset, limit } = super::parse(arguments)?;
        let file = TextFile::to_read(&path, bench)?;
        // The whole file is redacted, since a window could start in the middle of a private key.
        let text =
            bench.egress.redact_keeping_lines(String::from_utf8_lossy(&file.load()?).trim_start_matches(BOM));
        let (first, total) = (offset.unwrap_or(1).max(1), text.lines().count());
        if total == 0 {
            return Ok("(empty file)".to_owned());
        }
        if first > total {
            return Err(file.fault(format!("has only {total} lines")));
        }
        let limit = limit.filter(|limit| *limit > 0).unwrap_or(total);
        let (window, count) =
            window(text.lines().skip(first - 1).take(limit), bench.result_bytes - FOOTER_BYTES);
        let next = first + count;
        if next > total {
            return Ok(window);
        }
        Ok(format!("{window}[lines {first}-{} of {total}; read on with offset {next}]", next - 1))
    }
}

/// As many whole lines as fit, and how many that is. The first is taken even if it will have to be cut.
fn window<'a>(lines: impl Iterator<Item = &'a str>, max_bytes: usize) -> (String, usize) {
    let (mut window, mut count) = (String::new(), 0);
    for line in lines {
        if count > 0 && window.len() + line.len() >= max_bytes {
            break;
        }
        window.extend([line, "\n"]);
        count += 1;
    }
    (window, count)
}
