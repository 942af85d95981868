//! `praxis prompt`. The answer goes to standard output, and all else to standard error.

use std::fmt::{self, Write as _};
use std::io::{IsTerminal, Write as _};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use praxis::Praxis;
use praxis::agent::{Checked, Event, Prompt, Report, Status, Usage};
use praxis::check::Verdict;

use crate::check::render;
use crate::output::{self, BAD, BOLD, DIM, Exit, Format, GOOD, WARN, plain};

/// A longer command or list is cut on the terminal, and whole in the transcript.
const LINE_CHARS: usize = 160;
const MOST_LISTED: usize = 10;

/// Have a model do a task in the sandbox, and check its work
///
/// The model comes from models.yaml. When it says that it is done, the check is run, and a failure goes back to it.
#[derive(clap::Args)]
#[command(after_help = "Example: praxis prompt \"run pytest -q and fix the failure\"")]
pub struct Args {
    /// What to do
    task: String,
    /// The command that has to pass. Defaults to `check.command`, a test command named in the task, or the
    /// project's test runner
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// A model's name in models.yaml
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let prompt = Prompt { task: &self.task, check: self.check.as_deref(), model: self.model.as_deref() };
        let mut waiting = None;
        let report = praxis.prompt(prompt, &mut |event| {
            waiting.take();
            show(&event);
            waiting = spinner(&event);
        });
        drop(waiting);
        let report = report?;
        self.format.print(&report, |out, report| {
            plain(&report.answer).lines().try_for_each(|line| writeln!(out, "{line}"))
        })?;
        let mut summary = String::new();
        summarise(&mut summary, &report)?;
        progress(summary.trim_end());
        Ok(Exit::unless(!report.status.is_success()))
    }
}

fn show(event: &Event) {
    match event {
        Event::Asking | Event::Executing { .. } | Event::Executed { .. } | Event::Queried { .. } => {}
        Event::Said(text) => progress(plain(text)),
        Event::Calling { tool, subject } => {
            progress(format!("{BOLD}{}{BOLD:#} {}", line(tool), line(subject)));
        }
        Event::Refused(problem) => progress(format!("  {WARN}{}{WARN:#}", plain(problem))),
        Event::Checking { check, first } => {
            let when = if *first { " (before any change)" } else { "" };
            progress(format!("{BOLD}check{BOLD:#} {}{DIM}{when}{DIM:#}", line(check)));
        }
        Event::Checked(outcome) => {
            let failure = outcome.failures.first().map(|failure| failure.error.as_str());
            let why = outcome.tampering.as_ref().map(|tampering| tampering.reason.as_str()).or(failure);
            let why = why.filter(|_| outcome.verdict != Verdict::Passed);
            progress(format!(
                "  {DIM}{}{}{DIM:#}",
                outcome.verdict,
                why.map(|why| format!(": {}", line(why))).unwrap_or_default()
            ));
            for lesson in &outcome.lessons {
                progress(format!("  {DIM}recalled lesson {} ({}){DIM:#}", lesson.id, lesson.status));
            }
            outcome.denials.iter().for_each(|denial| show(&Event::Refused(denial)));
        }
        Event::Notice(notice) => output::note(notice),
    }
}

/// Shows on a terminal, until it is dropped, how long the step that this event begins has taken.
pub fn spinner(event: &Event) -> Option<ProgressBar> {
    let step = match event {
        Event::Asking => "waiting for the model",
        Event::Calling { .. } | Event::Checking { .. } | Event::Executing { .. } => "running",
        _ => return None,
    };
    std::io::stderr().is_terminal().then_some(())?;
    let style = ProgressStyle::with_template("{spinner} {msg:.dim} {elapsed:.dim}").ok()?;
    let spinner =
        ProgressBar::new_spinner().with_style(style).with_message(step).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(120));
    Some(spinner)
}

/// What was learnt, changed and spent. The status comes last, where the eye is.
fn summarise(out: &mut String, report: &Report) -> fmt::Result {
    report.learned.iter().try_for_each(|lesson| render::lesson(out, "Learned", lesson))?;
    let outcome = report.check.as_ref().map(|check| &check.outcome);
    if let Some(tampering) = outcome.and_then(|outcome| outcome.tampering.as_ref()) {
        writeln!(out, "\n{BOLD}This pass is not real:{BOLD:#} {}", plain(&tampering.reason))?;
        output::diff(out, &tampering.diff)?;
    }
    writeln!(out)?;
    list(out, "changed", report.changed.iter())?;
    let failing =
        outcome.iter().flat_map(|outcome| &outcome.failures).filter_map(|failure| failure.test.as_ref());
    list(out, if report.status == Status::Verified { "failing, as before" } else { "failing" }, failing)?;
    for note in outcome.iter().flat_map(|outcome| &outcome.notes) {
        writeln!(out, "{WARN}note:{WARN:#} {}", plain(note))?;
    }
    writeln!(out, "{DIM}{}; transcript in {}{DIM:#}", spending(report.usage), report.transcript.display())?;

    let reason = plain(report.reason.as_deref().unwrap_or_default());
    let command = report.check.as_ref().map(|Checked { command, .. }| line(command)).unwrap_or_default();
    let (style, status, detail) = match report.status {
        Status::Verified => (GOOD, "verified", format!("by {command}")),
        Status::Answered => (BOLD, "answered", "no file changed, so no check was run".to_owned()),
        Status::Unchecked => {
            (WARN, "unchecked", "found no tests to run; name a command with --check".to_owned())
        }
        Status::Failed => (BAD, "failed", format!("{command} does not pass")),
        Status::Tampered => (BAD, "tampered", format!("{command} was rigged")),
        Status::GaveUp => (BAD, "gave up", reason),
        Status::Limit => (BAD, "stopped", format!("at {reason}")),
    };
    writeln!(out, "{style}praxis: {status}{style:#} ({detail})")
}

fn list<'a>(out: &mut String, label: &str, items: impl Iterator<Item = &'a String>) -> fmt::Result {
    let items: Vec<_> = items.map(|item| line(item)).collect();
    match items.len() {
        0 => Ok(()),
        1..=MOST_LISTED => writeln!(out, "{label}: {}", items.join(", ")),
        all => writeln!(out, "{label}: {} and {} more", items[..MOST_LISTED].join(", "), all - MOST_LISTED),
    }
}

pub fn spending(usage: Usage) -> String {
    let about = if usage.estimated { "about " } else { "" };
    let requests =
        if usage.requests == 1 { "1 request".to_owned() } else { format!("{} requests", usage.requests) };
    let cost = usage.cost_usd.map(|dollars| format!(", ${dollars:.4}")).unwrap_or_default();
    format!("{requests}, {about}{} tokens in and {} out{cost}", usage.input_tokens, usage.output_tokens)
}

/// The start of a text, on one line.
pub fn line(text: &str) -> String {
    let start: String = text.trim().lines().next().unwrap_or_default().chars().take(LINE_CHARS).collect();
    plain(&start) + if start.len() < text.trim().len() { " …" } else { "" }
}

pub fn progress(text: impl fmt::Display) {
    // With standard error closed, the work goes on unwatched.
    let _ = writeln!(anstream::stderr(), "{text}");
}
