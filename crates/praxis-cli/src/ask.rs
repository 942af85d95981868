//! `praxis ask`. The answer goes to standard output, and all else to standard error.

use std::fmt::Write;
use std::path::PathBuf;

use indicatif::ProgressBar;
use praxis::Praxis;
use praxis::agent::Event;
use praxis::ask::Ask;

use crate::context::documents;
use crate::output::{self, BAD, BOLD, DIM, Exit, Format, WARN, plain};
use crate::prompt::{line, progress, spending, spinner};

/// More of a block, or of its output, is in the trace.
const LINES_SHOWN: usize = 6;

/// Have a model answer a question by running code over documents of any size
///
/// The model sees the documents' names, sizes and first characters. Its code searches them in a sandbox, and can
/// send parts of them to a model in turn.
#[derive(clap::Args)]
#[command(after_help = "Example: praxis ask \"which host fails most often?\" --context app.log")]
pub struct Args {
    /// What you want to know
    question: String,
    /// Files and folders, or - for standard input
    #[arg(long, value_name = "PATH", num_args = 1..)]
    context: Vec<PathBuf>,
    /// A model's name in models.yaml
    #[arg(long)]
    model: Option<String>,
    /// A cheaper model, for the calls that the code makes
    #[arg(long, value_name = "MODEL")]
    sub_model: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let ask = Ask {
            question: &self.question,
            model: self.model.as_deref(),
            sub_model: self.sub_model.as_deref(),
        };
        let mut waiting = None;
        let report = praxis.ask(ask, documents(&self.context)?, &mut |event| show(&event, &mut waiting));
        drop(waiting);
        let report = report?;
        self.format.print(&report, |out, report| {
            report.final_answer.iter().try_for_each(|answer| writeln!(out, "{}", plain(answer)))
        })?;
        progress(format!(
            "{DIM}{}; trace in {}{DIM:#}",
            spending(report.budget_summary.usage),
            report.transcript.display()
        ));
        if let Some(error) = &report.error {
            progress(format!("{BAD}praxis: no answer{BAD:#} ({error})"));
        }
        Ok(Exit::unless(!report.success))
    }
}

fn show(event: &Event, waiting: &mut Option<ProgressBar>) {
    if let Event::Queried { done, total, spent } = event {
        if let Some(bar) = waiting {
            bar.set_message(format!("{done} of {total} sub-calls; {}", spending(*spent)));
        }
        return;
    }
    waiting.take();
    match event {
        Event::Executing { code, depth } => excerpt(code, *depth, &format!("{BOLD}>>>{BOLD:#} ")),
        Event::Executed { execution, depth } => {
            excerpt(&format!("{}{}", execution.output, execution.stderr), *depth, "    ");
            let error = execution.error.as_deref().and_then(|error| error.lines().last());
            excerpt(error.unwrap_or_default(), *depth, &format!("  {WARN}!{WARN:#} "));
        }
        Event::Notice(notice) => output::note(notice),
        _ => {}
    }
    *waiting = spinner(event);
}

fn excerpt(text: &str, depth: u32, margin: &str) {
    let indent = "  | ".repeat(depth as usize);
    for shown in text.lines().take(LINES_SHOWN) {
        let spaces = shown.len() - shown.trim_start_matches(' ').len();
        progress(format!("{indent}{margin}{}{}", &shown[..spaces.min(40)], line(shown)));
    }
    if let more @ 1.. = text.lines().count().saturating_sub(LINES_SHOWN) {
        progress(format!("{indent}{margin}{DIM}… {more} more lines{DIM:#}"));
    }
}
