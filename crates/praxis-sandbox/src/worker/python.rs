//! Finds the user's Python. `python3` may be a version manager's script, which is slow and starts other
//! programs, so it is asked once where the interpreter and its libraries are.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use serde::Deserialize;

use super::Spec;
use super::confine::Interpreter;
use crate::sandbox::PrivateTemp;
use crate::{Command, Error, Policy, Sandbox, Settings, paths};

const WORKER: &str = include_str!("../../workers/worker.py");
const LOCATE: &str = include_str!("../../workers/locate.py");

/// A version manager can change its choice without any file that we know of changing.
const TRUSTED_FOR: Duration = Duration::from_hours(1);

#[derive(Deserialize)]
struct Installation {
    executable: PathBuf,
    /// Where modules are imported from.
    modules: Vec<PathBuf>,
    /// What else it reads.
    support: Vec<PathBuf>,
}

/// The arguments after the program. With no `modules`, Python finds them itself, which takes longer.
pub(super) fn arguments(modules: &[PathBuf]) -> Vec<OsString> {
    let flags = [if modules.is_empty() { "-IB" } else { "-IBS" }, "-Xutf8", "-c", WORKER];
    flags.map(OsString::from).into_iter().chain(modules.iter().map(OsString::from)).collect()
}

pub(super) fn interpreter(spec: &Spec) -> Result<Interpreter, Error> {
    let Installation { executable, modules, support } = installation(spec)?;
    let argv = [vec![executable.clone().into()], arguments(&modules)].concat();
    // A virtualenv in a project is written by others, and could name any folder as its own.
    let private = [env::home_dir(), Some(spec.praxis_home.clone()), env::current_dir().ok()];
    let private: Vec<_> = private.iter().flatten().map(|folder| paths::resolve(folder)).collect();
    let files = [vec![executable], modules, support].concat().into_iter();
    let is_narrow = |path: &PathBuf| private.iter().all(|folder| !folder.starts_with(paths::resolve(path)));
    Ok(Interpreter { argv, files: files.filter(is_narrow).collect() })
}

fn installation(spec: &Spec) -> Result<Installation, Error> {
    let program = paths::programs("python3", &env::var_os("PATH").unwrap_or_default(), Path::new("/")).next();
    let program = program.ok_or(Error::NoPython)?;
    let mut key = DefaultHasher::new();
    (&program, modified(&program), ["PATH", "PYENV_VERSION"].map(env::var_os), LOCATE).hash(&mut key);
    let folder = spec.praxis_home.join("cache");
    let record = folder.join(format!("python-{:016x}.json", key.finish()));

    let is_fresh =
        modified(&record).and_then(|time| time.elapsed().ok()).is_some_and(|age| age < TRUSTED_FOR);
    let known = fs::read_to_string(&record).ok().and_then(|text| serde_json::from_str(&text).ok());
    if let Some(known) = known.filter(|known: &Installation| is_fresh && known.executable.exists()) {
        return Ok(known);
    }
    let output = ask(&program, spec)?;
    let answer = output.lines().last().unwrap_or_default();
    let found = serde_json::from_str(answer)
        .map_err(|_| Error::Launch(format!("{} does not work: {}", program.display(), output.trim())))?;
    // Without the record, the next start merely asks again.
    _ = fs::create_dir_all(folder).and_then(|()| fs::write(record, answer));
    Ok(found)
}

fn ask(program: &Path, spec: &Spec) -> Result<String, Error> {
    let (folder, settings) = (PrivateTemp::new()?, Settings { backend: spec.backend, ..Settings::default() });
    let policy = Policy::new(&folder.0, &spec.praxis_home, &folder.0, &settings)?;
    let command = Command::new([&*program.to_string_lossy(), "-EB", "-c", LOCATE], &folder.0);
    let command = Command { timeout: Duration::from_secs(30), ..command };
    Ok(Sandbox::detect(&settings, &spec.praxis_home)?.run(&policy, &command, &mut |_| {})?.output)
}

fn modified(file: &Path) -> Option<std::time::SystemTime> {
    fs::metadata(file).and_then(|file| file.modified()).ok()
}
