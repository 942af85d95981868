//! `bash`: a command in the sandbox.

use std::num::NonZeroU32;
use std::sync::LazyLock;
use std::time::Duration;

use praxis_check::Check;
use praxis_llm::ToolSpec;
use praxis_sandbox::{Command, Exit};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{Fault, Tool, Workbench};
use crate::{Error, Event, Events};

const DEFAULT_SECONDS: u32 = 120;
const MAX_SECONDS: u32 = 1800;

/// Under the kernel's limit on one argument.
const MAX_COMMAND_BYTES: usize = 120_000;

pub(super) struct Bash;

#[derive(Deserialize)]
struct Arguments {
    command: String,
    #[serde(default, deserialize_with = "super::count")]
    timeout: Option<usize>,
}

impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        super::spec(include_str!("../../prompts/tools/bash.json"))
    }

    fn call(&mut self, arguments: &Value, bench: &mut Workbench, events: Events) -> Result<String, Fault> {
        let Arguments { command, timeout } = super::parse(arguments)?;
        if command.len() > MAX_COMMAND_BYTES || command.contains('\0') {
            return Err(Fault::Repairable(
                "the command is too long or holds a NUL; write a script and run that".into(),
            ));
        }
        let seconds =
            timeout.and_then(|asked| NonZeroU32::new(asked.try_into().unwrap_or(u32::MAX).min(MAX_SECONDS)));
        let Some(check) = as_check(&command, bench) else {
            bench.before_change(events)?;
            return run(&command, seconds.map_or(DEFAULT_SECONDS, NonZeroU32::get), bench, events);
        };
        bench.referee.try_tests(&check, seconds, events).map_err(|error| match error {
            Error::Check(
                praxis_check::Error::Sandbox(praxis_sandbox::Error::NotFound(_))
                | praxis_check::Error::Replay(_)
                | praxis_check::Error::TooLarge { .. },
            ) => Fault::Repairable(error.to_string()),
            error => Fault::Fatal(error),
        })
    }
}

/// The command as a check, if it runs tests and does nothing else: a check is run again in replays. Models like
/// to put `cd` before one and `tail` after it.
fn as_check(command: &str, bench: &Workbench) -> Option<Check> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:cd +(?<folder>[^ ]+) +&& +)?(?<test>.+?)(?: +2>&1)?(?: *\| *tail(?: +-n)?(?: +-?[0-9]+)?)?$")
            .expect("the pattern is valid")
    });
    let parts = PARTS.captures(command.trim())?;
    let folder =
        bench.cwd.join(parts.name("folder").map_or("", |folder| folder.as_str())).canonicalize().ok()?;
    let check = Check::parse(&parts["test"], &folder);
    let is_inside = folder.is_dir() && folder.starts_with(&bench.policy.workspace);
    (is_inside && check.runs_tests() && check.argv[0] != "sh" && !parts["test"].contains('#'))
        .then_some(check)
}

fn run(script: &str, seconds: u32, bench: &Workbench, events: Events) -> Result<String, Fault> {
    let timeout = Duration::from_secs(seconds.into());
    let command = Command { timeout, ..Command::new(["bash", "-c", script], &bench.cwd) };
    let outcome =
        bench.sandbox.run(bench.policy, &command, &mut |_| {}).map_err(|error| Fault::Fatal(error.into()))?;
    let mut notes: Vec<_> = outcome.refusals().collect();
    for refusal in &notes {
        events(Event::Refused(refusal));
    }
    notes.push(match outcome.exit {
        Exit::TimedOut => format!("killed after {seconds} s; `timeout` allows more"),
        exit => exit.to_string(),
    });
    if outcome.cut_bytes > 0 {
        notes.push(format!("{} more bytes were cut from the middle", outcome.cut_bytes));
    }
    let output = bench.egress.filter(&outcome.output, bench.result_bytes / 2);
    Ok(format!("{}\n[{}]", output.trim_end(), notes.join("]\n[")).trim_start_matches('\n').to_owned())
}
