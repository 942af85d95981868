//! The `repl` tool. Its state travels as a handle, since the protocol keeps none.

use std::path::PathBuf;

use praxis::Praxis;
use praxis::repl::{self, Execution, Language, Seconds};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Tool};

pub fn tool() -> Tool {
    let description = "Run Python or JavaScript in a sandbox, to work on files too large to read. The files are \
        `ctx`: ctx.count(regex) counts matching lines; also ctx.grep(regex), ctx.read(offset, length), ctx.head(), \
        ctx.tail(), ctx.size, ctx.iterate_lines(), ctx.chunks(n) and ctx.docs. Returns what is printed and the last \
        expression's value. Pass the returned `handle` to keep variables. No network or subprocesses.";
    Tool::new("repl", description, Effect::Reads, run)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    #[serde(default)]
    code: String,
    /// Continues that REPL. Without it, a new one starts.
    handle: Option<String>,
    /// Files and folders for a new REPL.
    #[schemars(with = "Vec<String>")]
    #[serde(default)]
    context: Paths,
    /// A text for a new REPL's `ctx`.
    text: Option<String>,
    /// `python` (default) or `javascript`.
    #[schemars(with = "Option<String>")]
    language: Option<Language>,
    /// Refuse imports in a new REPL.
    #[serde(default)]
    safe: bool,
    /// Seconds; 30 by default.
    #[schemars(with = "Option<f64>")]
    timeout: Option<Seconds>,
    /// End the REPL after this call.
    #[serde(default)]
    close: bool,
}

#[derive(Deserialize, Default)]
#[serde(untagged, expecting = "`context` must be a path or a list of paths")]
enum Paths {
    One(PathBuf),
    Several(Vec<PathBuf>),
    #[default]
    Unset,
}

#[derive(Serialize)]
struct Reply {
    handle: String,
    #[serde(flatten)]
    execution: Execution,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    left_out: Vec<String>,
}

fn run(praxis: &Praxis, arguments: Arguments) -> anyhow::Result<Reply> {
    const MOST_LISTED: usize = 10;
    let Arguments { code, handle, context, text, language, safe, timeout, close } = arguments;
    let paths = match context {
        Paths::One(path) => vec![path],
        Paths::Several(paths) => paths,
        Paths::Unset => Vec::new(),
    };
    let is_new = handle.is_none();
    anyhow::ensure!(
        is_new || paths.is_empty() && text.is_none() && !safe,
        "`context`, `text` and `safe` are fixed when a REPL starts; leave them out, or leave out `handle`"
    );
    let start =
        || praxis.open_session(repl::profile(language.unwrap_or_default(), safe)?, &paths, text.as_deref());
    let handle = handle.map_or_else(start, Ok)?;
    praxis.in_session(&handle, close, |repl| {
        let left_out = repl.documents().omissions().filter(|_| is_new).take(MOST_LISTED).collect();
        let execution = repl.execute(&code, timeout.map(|Seconds(time)| time))?;
        Ok(Reply { handle: handle.clone(), execution, left_out })
    })?
}
