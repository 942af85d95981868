//! `praxis check`, and `praxis memory verify`.

mod echo;
pub mod render;

use std::num::NonZeroU32;

use praxis::Praxis;
use praxis::check::{Checker, Options, Verdict};
use praxis::memory::Status;

use self::echo::Echo;
use crate::output::{self, Exit, Format};

/// Run a check in the sandbox: recall lessons if it fails, and learn one when it passes again
#[derive(clap::Args)]
#[command(after_help = "Example: praxis check -- pytest -q")]
pub struct Args {
    /// The command. Defaults to `check.command`, or else to the project's test runner
    #[arg(trailing_var_arg = true)]
    command: Vec<String>,
    /// Take the tests and runner settings as they are now, because you meant to change them
    #[arg(long)]
    accept_test_changes: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Limits {
    /// Kill a run after this many seconds [default: 600]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU32>,
    /// Spend at most this many seconds on verifying a fix [default: 30]
    #[arg(long, value_name = "SECONDS")]
    budget: Option<u32>,
}

impl Args {
    pub fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let (check, checker) = (praxis.check_of(&self.command, None)?, self.limits.checker(praxis)?);
        if self.command.is_empty() {
            output::note(format!("running `{check}`"));
        }
        let mut echo = Echo::new(self.format);
        let options = Options { accept_test_changes: self.accept_test_changes };
        let outcome = checker.check(&check, options, &mut |bytes| echo.push(bytes));
        echo.finish();
        let outcome = outcome?;
        self.format.print(&outcome, render::outcome)?;
        Ok(Exit::unless(outcome.verdict != Verdict::Passed))
    }
}

impl Limits {
    fn checker<'p>(&self, praxis: &'p Praxis) -> anyhow::Result<Checker<'p>> {
        let mut checker = praxis.checker()?;
        checker.settings.timeout = self.timeout.unwrap_or(checker.settings.timeout);
        checker.settings.budget = self.budget.unwrap_or(checker.settings.budget);
        Ok(checker)
    }
}

/// Re-examines the project's lessons. A refuted one is a negative verdict.
pub fn verify(praxis: &Praxis, limits: &Limits, format: Format) -> anyhow::Result<Exit> {
    let lessons = limits
        .checker(praxis)?
        .reexamine(&mut |check| output::note(format!("running `{check}` in a copy")))?;
    format.print(&serde_json::json!({ "lessons": lessons }), |out, _| render::reexamined(out, &lessons))?;
    Ok(Exit::unless(lessons.iter().any(|examined| examined.lesson.status == Status::Refuted)))
}
