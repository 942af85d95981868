//! REPLs, as front ends see them.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use praxis_agent::Seconds;
pub use praxis_agent::repl::*;
use praxis_context::{Document, Documents};
pub use praxis_sandbox::worker::Language;
use praxis_sandbox::{Denial, Policy};

use crate::variables::Tuned;
use crate::{Error, Praxis};

/// Opening one more closes the one that has been idle longest.
const MAX_SESSIONS: usize = 16;

/// The REPLs that a model has open, by handle, the last used last.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<VecDeque<(String, Arc<Mutex<Repl>>)>>);

/// The profile for a language, with or without `safe_exec`.
pub fn profile(language: Language, safe: bool) -> Result<Profile, Error> {
    match (language, safe) {
        (Language::JavaScript, true) => {
            Err(Error::Repl("safe_exec is for Python; JavaScript has no imports to refuse".to_owned()))
        }
        (Language::Python, true) => Ok(Profile::SafeExec),
        (language, false) => Ok(Profile::Open(language)),
    }
}

impl Praxis {
    /// What REPLs for the user are made from, and what the user should hear about that.
    pub fn repl_setup(&self) -> Result<(Setup, Option<String>), Error> {
        let Tuned { repl, notice, .. } = self.tuned()?;
        Ok((Setup { egress: None, ..repl }, notice))
    }

    /// Opens a REPL for a model, and returns its handle. It gets only documents that a command could read.
    pub fn open_session(
        &self,
        profile: Profile,
        paths: &[PathBuf],
        text: Option<&str>,
    ) -> Result<String, Error> {
        let mut documents = self.documents_for_model(paths)?;
        documents.all.extend(text.map(|text| Document::from_reader("text", text.as_bytes())).transpose()?);
        let repl = Repl::start(self.tuned()?.repl, profile, documents)?;
        let handle = format!("{:016x}", RandomState::new().hash_one(()));
        let mut sessions = lock(&self.sessions.0);
        sessions.push_back((handle.clone(), Arc::new(Mutex::new(repl))));
        if sessions.len() > MAX_SESSIONS {
            sessions.pop_front();
        }
        Ok(handle)
    }

    /// Uses an open REPL, and then closes it if asked to.
    pub fn in_session<T>(
        &self,
        handle: &str,
        close: bool,
        work: impl FnOnce(&mut Repl) -> T,
    ) -> Result<T, Error> {
        let mut sessions = lock(&self.sessions.0);
        let found =
            sessions.iter().position(|(own, _)| own == handle).and_then(|index| sessions.remove(index));
        let (handle, repl) = found.ok_or_else(|| {
            Error::Repl(format!("no REPL is open under `{handle}`; leave out the handle to start a new one"))
        })?;
        sessions.extend((!close).then(|| (handle, Arc::clone(&repl))));
        drop(sessions);
        Ok(work(&mut lock(&repl)))
    }

    fn documents_for_model(&self, paths: &[PathBuf]) -> Result<Documents, Error> {
        if paths.is_empty() {
            return Ok(Documents::default());
        }
        let policy = match self.policy() {
            // Nothing is written, so it does no harm that the project is the home folder.
            Err(Error::Sandbox(praxis_sandbox::Error::WorkspaceTooWide(_))) => {
                let cache = self.project.cache();
                std::fs::create_dir_all(&cache).map_err(Error::file("create", &cache))?;
                Policy::new(&cache, &self.project.home, &cache, &self.settings.sandbox)?
            }
            policy => policy?,
        };
        let check = policy.read_checker();
        let paths = paths.iter().map(|path| check(&self.project.cwd.join(path)));
        let paths: Result<Vec<_>, Denial> = paths.collect();
        let Documents { all, mut unread, binary } =
            Documents::open(&paths.map_err(|denial| Error::Repl(denial.to_string()))?)?;
        let allowed = |document: &Document| {
            check(Path::new(document.name())).map_err(|denial| unread.push(denial.to_string())).is_ok()
        };
        let all = all.into_iter().filter(allowed).collect();
        Ok(Documents { all, unread, binary })
    }
}

/// A panic in one call does not spoil what these locks guard.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
