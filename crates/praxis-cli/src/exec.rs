//! `praxis exec`. The code's two streams keep their places.

use std::io::{self, IsTerminal, Read, Write as _};
use std::path::PathBuf;

use anyhow::Context;
use praxis::Praxis;
use praxis::repl::{self, Language, MAX_CODE_BYTES, Repl, Seconds};

use crate::context::documents;
use crate::output::{self, Exit, Format, plain};

/// Run Python or JavaScript in a sandbox, with documents as `ctx`
///
/// The code has no network, no child processes, and no files but its documents and a scratch folder. The value of
/// its last expression is printed.
#[derive(clap::Args)]
#[command(after_help = "Example: praxis exec --context app.log -c 'ctx.count(\"ERROR\")'")]
pub struct Args {
    /// The code. Without it or a script, code is read from standard input
    #[arg(short, long, allow_hyphen_values = true)]
    code: Option<String>,
    /// A file of code
    #[arg(conflicts_with = "code")]
    script: Option<PathBuf>,
    /// The language
    #[arg(long, value_enum, default_value_t = Lang::Python)]
    lang: Lang,
    /// A file or a folder for `ctx`, or - for standard input. Repeat it for more
    #[arg(long, value_name = "PATH")]
    context: Vec<PathBuf>,
    /// Also refuse imports, and keep to `repl.allowed_builtins`
    #[arg(long, alias = "safe-exec")]
    safe: bool,
    /// The time that the code may take [default: 30]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// How much output to keep [default: 10000]
    #[arg(long, value_name = "CHARS")]
    max_output: Option<usize>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Lang {
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}

impl Args {
    pub fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let language = match self.lang {
            Lang::Python => Language::Python,
            Lang::Js => Language::JavaScript,
        };
        let (profile, code) = (repl::profile(language, self.safe)?, self.source()?);
        let (mut setup, notice) = praxis.repl_setup()?;
        notice.iter().for_each(output::note);
        setup.settings.max_output_chars = self.max_output.unwrap_or(setup.settings.max_output_chars);
        let mut repl = Repl::start(setup, profile, documents(&self.context)?)?;
        let execution = repl.execute(&code, self.timeout.map(|Seconds(time)| time))?;
        self.format
            .print(&execution, |out, execution| std::fmt::Write::write_str(out, &plain(&execution.output)))?;
        if !self.format.is_json() {
            let error = execution.error.as_ref().map(|error| format!("{error}\n")).unwrap_or_default();
            // With standard error closed there is nobody left to tell.
            let _ = write!(io::stderr(), "{}{}", plain(&execution.stderr), plain(&error));
            if execution.truncated {
                output::note("some output was cut; --max-output keeps more");
            }
        }
        Ok(Exit::unless(!execution.success))
    }

    fn source(&self) -> anyhow::Result<String> {
        let read = |source: &mut dyn Read| io::read_to_string(source.take(MAX_CODE_BYTES as u64 + 1));
        match (&self.code, &self.script) {
            (Some(code), _) => Ok(code.clone()),
            (None, Some(script)) => std::fs::File::open(script)
                .and_then(|mut file| read(&mut file))
                .with_context(|| format!("cannot read {}", script.display())),
            (None, None) if io::stdin().is_terminal() || self.context.contains(&"-".into()) => {
                anyhow::bail!("no code was given; pass -c CODE or a script")
            }
            (None, None) => read(&mut io::stdin()).context("cannot read code from standard input"),
        }
    }
}
