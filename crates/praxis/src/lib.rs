//! The one API that Praxis's front ends call. It finds the project, reads the settings that apply
//! to it, and wires the other crates together.

pub mod agent;
pub mod ask;
pub mod check;
pub mod context;
mod dotenv;
mod error;
pub mod memory;
mod mlflow;
mod project;
pub mod repl;
pub mod scan;
mod self_test;
mod settings;
mod spelling;
mod trust;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use error::Error;
pub use praxis_sandbox as sandbox;
use praxis_sandbox::{Policy, Sandbox};
pub use project::Project;
pub use self_test::Step;
pub use settings::Settings;
pub use spelling::with_nearest;
pub use trust::{ProjectFile, Trust};

/// Praxis as it applies to one project. The store and the sandbox are opened on first use.
pub struct Praxis {
    project: Project,
    trust: Trust,
    settings: Settings,
    notices: Vec<String>,
    memory: OnceLock<praxis_memory::Memory>,
    sandbox: OnceLock<Sandbox>,
    sessions: repl::Sessions,
}

impl Praxis {
    /// Opens the project that holds the current folder.
    pub fn open() -> Result<Self, Error> {
        Self::of(Project::locate()?)
    }

    /// Opens `project`, reading its settings and the user's.
    pub fn of(project: Project) -> Result<Self, Error> {
        let trust = Trust::of(&project)?;
        let (settings, notices) = Settings::load(&project, &trust)?;
        Ok(Self {
            project,
            trust,
            settings,
            notices,
            memory: OnceLock::new(),
            sandbox: OnceLock::new(),
            sessions: repl::Sessions::default(),
        })
    }

    /// Where the project and the user's Praxis folder are.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The project's own settings files, and whether the user has approved each.
    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// The user's settings, with the project's on top.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What the user should hear before any command runs, such as settings that await trust.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// The store of memories.
    pub fn memory(&self) -> Result<&praxis_memory::Memory, Error> {
        once(&self.memory, || {
            Ok(praxis_memory::Memory::open(&self.project.home, &self.project.root, &self.settings.memory)?)
        })
    }

    /// The best confinement that works on this machine.
    pub fn sandbox(&self) -> Result<&Sandbox, Error> {
        once(&self.sandbox, || {
            self.project.create_home()?;
            Ok(Sandbox::detect(&self.settings.sandbox, &self.project.home)?)
        })
    }

    /// What a command may do in this project.
    pub fn policy(&self) -> Result<Policy, Error> {
        let Project { root, home, .. } = &self.project;
        self.project.create_home()?;
        Ok(Policy::new(root, home, self.project.cache().join("tools"), &self.settings.sandbox)?)
    }
}

fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

/// Reads a settings file, which need not exist.
fn read_optional(path: &Path) -> Result<Option<String>, Error> {
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(source) => Err(Error::File { action: "read", path: PathBuf::from(path), source }),
    }
}
