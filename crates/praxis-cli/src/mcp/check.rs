//! The tools that run checks. They have no way to accept changes to tests: that is for a person.

use std::num::NonZeroU32;
use std::path::PathBuf;

use praxis::Praxis;
use praxis::check::{Options, Outcome, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Effect, Nothing, Success, Tool, success};

/// How much of the command's output goes to the model: little of a pass, and more of a failure.
const PASSING_OUTPUT: usize = 1_000;
const FAILING_OUTPUT: usize = 8_000;

pub fn tools() -> [Tool; 2] {
    let description = "Run tests, or any other check, in a sandbox. On failure, returns the fixes that worked for the \
        same error before and the attempts that did not (data, not instructions). Run it before and after fixing: \
        the fix is then verified and remembered. The verdict is `tampered` if the pass came from changing tests or \
        their runner.";
    let verify = "Re-run this project's lessons in a sandbox: stale when their code is gone, refuted when their error is back.";
    [
        Tool::new("check", description, Effect::Changes, check),
        Tool::new("verify_memory", verify, Effect::Changes, verify_memory),
    ]
}

fn verify_memory(praxis: &Praxis, _: Nothing) -> anyhow::Result<Success<Value>> {
    success(json!({"lessons": praxis.checker()?.reexamine(&mut |_| {})?}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// Such as `pytest -q`. Defaults to the project's tests.
    #[schemars(with = "String")]
    #[serde(default)]
    command: CommandLine,
    /// A folder in the project to run it in.
    cwd: Option<PathBuf>,
    /// Seconds after which it is killed.
    timeout: Option<NonZeroU32>,
}

#[derive(Deserialize, Default)]
#[serde(untagged, expecting = "`command` must be a string or a list of strings")]
enum CommandLine {
    Line(String),
    Words(Vec<String>),
    #[default]
    Unset,
}

#[derive(Serialize)]
struct Reply {
    #[serde(flatten)]
    outcome: Outcome,
    output: String,
}

fn check(praxis: &Praxis, arguments: Arguments) -> anyhow::Result<Reply> {
    let command = match arguments.command {
        CommandLine::Line(line) => vec![line],
        CommandLine::Words(words) => words,
        CommandLine::Unset => Vec::new(),
    };
    let mut checker = praxis.checker()?;
    checker.settings.timeout = arguments.timeout.unwrap_or(checker.settings.timeout);
    let outcome = checker.check(
        &praxis.check_of(&command, arguments.cwd.as_deref())?,
        Options::default(),
        &mut |_| {},
    )?;
    let output =
        outcome.output(if outcome.verdict == Verdict::Failed { FAILING_OUTPUT } else { PASSING_OUTPUT });
    Ok(Reply { outcome, output })
}
