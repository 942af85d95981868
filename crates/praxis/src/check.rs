//! Checks, as front ends see them.

use std::path::Path;

pub use praxis_check::*;

use crate::{Error as Problem, Praxis};

impl Praxis {
    /// Runs checks in this project.
    pub fn checker(&self) -> Result<Checker<'_>, Problem> {
        Ok(Checker {
            sandbox: self.sandbox()?,
            policy: self.policy()?,
            memory: self.memory()?,
            settings: self.settings.check.clone(),
            home: self.project.home.clone(),
            cache: self.project.cache(),
        })
    }

    /// The check that the `check.command` setting names.
    pub fn configured_check(&self) -> Option<Check> {
        self.settings.check.command.as_deref().map(|command| Check::parse(command, &self.project.root))
    }

    /// The check for a command, which is a line for the shell if it is one word with spaces in it.
    /// With no command, the project's own. `folder` is from the current one, and inside the project.
    pub fn check_of(&self, command: &[String], folder: Option<&Path>) -> Result<Check, Problem> {
        let asked = folder.map_or_else(|| self.project.cwd.clone(), |folder| self.project.cwd.join(folder));
        let cwd = asked.canonicalize().map_err(Problem::file("enter", &asked))?;
        if !cwd.starts_with(&self.project.root) {
            return Err(Problem::OutsideProject { folder: cwd, root: self.project.root.clone() });
        }
        match command {
            [] => {
                self.configured_check().or_else(|| Check::detect(&self.project.root)).ok_or(Problem::NoCheck)
            }
            [line] if !cwd.join(line).is_file() => Ok(Check::parse(line, &cwd)),
            argv => Ok(Check { argv: argv.to_vec(), cwd }),
        }
    }
}
