//! Tries each part of Praxis for real, in scratch projects with a store of their own.

use std::fs;
use std::path::Path;

use praxis_check::{Check, Options, Outcome, Verdict};
use praxis_memory::{Draft, Progress, Query, Status};
use praxis_sandbox::Backend;
use serde::Serialize;

use crate::{Error, Praxis, Project};

/// One part of the self-test.
#[derive(Debug, Serialize)]
pub struct Step {
    /// What was tried.
    pub name: &'static str,
    /// Whether it worked.
    pub ok: bool,
    /// What was seen, or what went wrong.
    pub detail: String,
}

type Attempt = Result<String, Box<dyn std::error::Error>>;

impl Praxis {
    /// Creates the store, fetches the embedding model, and tries memory, the sandbox and the loop.
    pub fn init(&self, progress: impl Fn(Progress) + Sync) -> Result<Vec<Step>, Error> {
        self.project.create_home()?;
        let memory = self.memory()?;
        let scratch = tempfile::tempdir().map_err(Error::file("create", "a temporary folder"))?;
        let scratch = scratch.path().canonicalize().map_err(Error::file("enter", scratch.path()))?;
        let step = |name, attempt: Attempt| Step {
            name,
            ok: attempt.is_ok(),
            detail: attempt.unwrap_or_else(|error| error.to_string()),
        };
        Ok(vec![
            step(
                "memory",
                memory.prepare_model(progress).map_err(Into::into).and_then(|()| self.try_memory(&scratch)),
            ),
            step("sandbox", self.try_sandbox(&scratch)),
            step("loop", self.try_loop(&scratch)),
        ])
    }

    fn try_memory(&self, scratch: &Path) -> Attempt {
        let praxis = self.scratch_project(scratch, "notes")?;
        let (memory, wanted) = (praxis.memory()?, "The tests need PostgreSQL on port 5433");
        for content in ["Releases are cut on Mondays", wanted] {
            memory.add(Draft { content: content.into(), ..Draft::default() })?;
        }
        let recalled = memory.recall(&Query::new("which database do the tests need?"))?;
        ensure(
            recalled.hits.first().is_some_and(|hit| hit.record.content == wanted),
            "a stored note was not recalled",
        )?;
        Ok(recalled.notice.unwrap_or_else(|| "stored a note, and recalled it by words and meaning".into()))
    }

    fn try_sandbox(&self, scratch: &Path) -> Attempt {
        let praxis = self.scratch_project(scratch, "confined")?;
        let backend = praxis.sandbox()?.backend();
        ensure(backend != Backend::None, "commands run unconfined, because `sandbox.backend` is `none`")?;
        praxis.project.create_home()?;
        fs::write(scratch.join("home/private"), "private")?;
        praxis.try_check("touch inside ../outside; cat ../home/private > stolen; true")?;
        ensure(scratch.join("confined/inside").exists(), "a command could not write to its project")?;
        ensure(!scratch.join("outside").exists(), "a command wrote outside its project")?;
        ensure(fs::read(scratch.join("confined/stolen"))?.is_empty(), "a command read the store's folder")?;
        Ok(format!("{backend} kept a command to its project, and away from the store"))
    }

    fn try_loop(&self, scratch: &Path) -> Attempt {
        let check = "[ \"$(cat answer)\" = 42 ] || { echo \"error: the answer is $(cat answer), not 42\"; exit 1; }\n";
        let run = |name: &str, answer: &str, check: &str| -> Result<Outcome, Box<dyn std::error::Error>> {
            let praxis = self.scratch_project(scratch, name)?;
            fs::write(praxis.project.root.join("answer"), answer)?;
            fs::write(praxis.project.root.join("check.sh"), check)?;
            Ok(praxis.try_check("sh check.sh")?)
        };
        ensure(run("first", "41\n", check)?.verdict == Verdict::Failed, "a failing check did not fail")?;
        ensure(run("first", "41\n", "true\n")?.verdict == Verdict::Tampered, "a faked pass was believed")?;
        let learned = run("first", "42\n", check)?.learned.filter(|lesson| lesson.status == Status::Verified);
        let learned = learned.ok_or("a fix did not become a verified lesson")?;
        let recalled = run("second", "41\n", check)?.lessons;
        ensure(
            recalled.iter().any(|lesson| lesson.id == learned.id),
            "a lesson was not recalled in another project",
        )?;
        Ok("caught a faked pass, verified a fix, and recalled it in another project".into())
    }

    fn try_check(&self, command: &str) -> Result<Outcome, Error> {
        Ok(self.checker()?.check(
            &Check::parse(command, &self.project.root),
            Options::default(),
            &mut |_| {},
        )?)
    }

    /// A project with this user's choice of model and back end, and otherwise the defaults.
    fn scratch_project(&self, scratch: &Path, name: &str) -> Result<Self, Error> {
        let root = scratch.join(name);
        fs::create_dir_all(&root).map_err(Error::file("create", &root))?;
        let mut praxis = Self::of(Project { cwd: root.clone(), root, home: scratch.join("home") })?;
        praxis.settings.memory.embedding = self.settings.memory.embedding.clone();
        praxis.settings.sandbox.backend = self.settings.sandbox.backend;
        Ok(praxis)
    }
}

fn ensure(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}
