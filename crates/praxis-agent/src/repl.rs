//! A REPL: a worker, with documents as `ctx`.

mod calls;
mod execution;
mod settings;

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

pub use execution::Execution;
use praxis_context::Documents;
use praxis_sandbox::Choice;
use praxis_sandbox::worker::{Answer, Host, Language, Limits, Spec, Worker};
use serde_json::{Value, json};
pub use settings::{Isolation, Settings};

use crate::egress::Fragments;
use crate::{Egress, Error};

/// The most bytes of code in one run.
pub const MAX_CODE_BYTES: usize = 4 << 20;

/// More documents than this are reached through `ctx` alone, since each is granted to the worker by name.
const MAX_GRANTED_FILES: usize = 500;

/// Kept beyond the output's limit, so that the filter sees whole what the limit will cut.
const MARGIN_BYTES: usize = 64 << 10;

/// What REPLs are made from.
#[derive(Clone, Debug)]
pub struct Setup {
    /// Their limits.
    pub settings: Settings,
    /// Their confinement.
    pub backend: Choice,
    /// `$PRAXIS_HOME`.
    pub praxis_home: PathBuf,
    /// The filter on their output, if a model reads that.
    pub egress: Option<Egress>,
}

/// What code can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// All of a language.
    Open(Language),
    /// Python with no imports, and only [`Settings::allowed_builtins`].
    SafeExec,
    /// Python with `llm_query`, its kin and `FINAL`.
    Recursive,
}

/// An interpreter that keeps its variables between runs.
pub struct Repl {
    worker: Worker,
    language: Language,
    setup: Setup,
    documents: Documents,
    fragments: Fragments,
}

impl Repl {
    /// Starts one.
    pub fn start(setup: Setup, profile: Profile, documents: Documents) -> Result<Self, Error> {
        let context = include_str!("../preludes/context_handle.py");
        let (language, preludes) = match profile {
            Profile::Open(Language::JavaScript) => {
                (Language::JavaScript, vec![include_str!("../preludes/context_handle.js")])
            }
            Profile::Open(Language::Python) => (Language::Python, vec![context]),
            Profile::SafeExec => (Language::Python, vec![context, include_str!("../preludes/safe_exec.py")]),
            Profile::Recursive => (Language::Python, vec![context, include_str!("../preludes/recursion.py")]),
        };
        let settings = &setup.settings;
        let mut worker = Worker::new(Spec {
            language,
            preludes,
            readable: documents
                .all
                .iter()
                .take(MAX_GRANTED_FILES)
                .filter_map(|one| Some(one.path()?.into()))
                .collect(),
            memory_bytes: u64::from(settings.memory_mb.get()) << 20,
            backend: setup.backend,
            container: (settings.isolation == Isolation::Container).then(|| settings.container.clone()),
            praxis_home: setup.praxis_home.clone(),
        });
        let mut fragments = Fragments::default();
        worker.start(&mut |name, arguments| {
            answer(&documents, &setup, &mut fragments, name, arguments, &mut refuse)
        })?;
        Ok(Self { worker, language, setup, documents, fragments })
    }

    /// What `ctx` stands for.
    pub fn documents(&self) -> &Documents {
        &self.documents
    }

    /// Runs code for at most `time`, or else for as long as the settings allow.
    pub fn execute(&mut self, code: &str, time: Option<Duration>) -> Result<Execution, Error> {
        self.execute_with(code, time, &mut refuse)
    }

    /// The same, with `host` to answer the calls that are not about documents.
    pub fn execute_with(
        &mut self,
        code: &str,
        time: Option<Duration>,
        host: Host,
    ) -> Result<Execution, Error> {
        if code.len() > MAX_CODE_BYTES {
            return Err(Error::CodeTooLong);
        }
        let Self { worker, documents, setup, fragments, .. } = self;
        let Setup { settings, egress, .. } = &*setup;
        let most = settings.max_output_chars;
        let limits = Limits {
            time: time.unwrap_or(settings.execution_timeout_seconds.0),
            output_bytes: most.saturating_add(if egress.is_some() { MARGIN_BYTES } else { 0 }),
        };
        let mut host = |name: &str, arguments| answer(documents, setup, fragments, name, arguments, host);
        let mut execution = Execution::of(
            code,
            worker.run(code.trim_start_matches('\u{feff}'), limits, &mut host)?,
            limits,
            settings,
        );
        if let Some(egress) = egress {
            let mut texts = vec![&mut execution.output, &mut execution.stderr];
            texts.extend(&mut execution.error);
            fragments.remove(*egress, texts.iter_mut().map(|text| &mut **text));
            for text in texts {
                let filtered = egress.filter_output(text, most, documents);
                execution.truncated |= filtered.len() < text.len() && filtered != egress.redact(text);
                *text = filtered;
            }
        }
        if settings.log_executions {
            self.log(&execution)?;
        }
        Ok(execution)
    }

    /// The code may hold a credential, so only its hash is kept.
    fn log(&self, execution: &Execution) -> Result<(), Error> {
        let entry = json!({
            "time": jiff::Timestamp::now(), "language": self.language, "code_hash": execution.code_hash,
            "exit_code": execution.exit_code, "execution_time_seconds": execution.execution_time_seconds,
        });
        let path = self.setup.praxis_home.join("executions.jsonl");
        let append = || -> io::Result<()> {
            fs::create_dir_all(&self.setup.praxis_home)?;
            let mut log = OpenOptions::new().append(true).create(true).mode(0o600).open(&path)?;
            log.write_all(format!("{entry}\n").as_bytes())
        };
        append().map_err(|source| Error::Log { path, source })
    }
}

fn answer(
    documents: &Documents,
    Setup { settings, egress, .. }: &Setup,
    fragments: &mut Fragments,
    name: &str,
    mut arguments: Vec<Value>,
    other: Host,
) -> Answer {
    if let (Some(egress), "llm_query_batched" | "rlm_query") = (egress, name) {
        fragments.remove(*egress, arguments.first_mut().map(strings).unwrap_or_default());
    }
    match name {
        "ctx" => Answer::Worked(calls::answer(documents, settings, arguments, |found| {
            if let Some(egress) = egress {
                fragments.note(*egress, found);
            }
        })),
        "allowed_builtins" => Answer::Worked(Ok(json!(settings.allowed_builtins))),
        _ => other(name, arguments),
    }
}

fn strings(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn refuse(name: &str, _: Vec<Value>) -> Answer {
    Answer::Worked(Err(format!("there is no function `{name}` here")))
}
