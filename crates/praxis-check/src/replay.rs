//! Runs a check on any state of the workspace, in a copy, so that the user's files are never touched.

mod folder;
mod ignored;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use praxis_sandbox::Policy;

use self::folder::{Folder, Layout};
use crate::run::Run;
use crate::workspace::{Listing, Snapshots, Tree};
use crate::{Check, Checker, Error};

/// The name under which a copy's place is recorded, so that it is removed once it goes unused.
pub const RECORD: &str = "replay";
const UNUSED_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// A project's one copy. It stays at one path from run to run, which keeps build caches warm.
pub struct Replay<'a> {
    checker: &'a Checker<'a>,
    folder: Folder<'a>,
    /// What every state needs beside its own files.
    ignored: Layout,
    policy: Policy,
    env: Vec<(String, String)>,
    _lock: File,
}

impl<'a> Replay<'a> {
    /// Waits for any other check of this project to finish with the copy.
    pub fn open(
        checker: &'a Checker<'a>,
        snapshots: &'a Snapshots,
        listing: &Listing,
    ) -> Result<Self, Error> {
        let (root, base) = (checker.root(), &checker.cache.join("replay"));
        let python = base.join("python");
        // Folders above the copy stand in for those above the project, and tests may know its name.
        let copy = base.join("up/up").join(root.file_name().unwrap_or_default());
        let prepare = || {
            fs::create_dir_all(&python)?;
            let lock = File::create(base.join("lock"))?;
            lock.lock()?;
            fs::write(python.join("sitecustomize.py"), include_str!("replay/sitecustomize.py"))?;
            fs::create_dir_all(&copy)?;
            ignored::link_neighbours(root, &copy)?;
            Ok(lock)
        };
        let lock = prepare().map_err(Error::file("prepare", base))?;
        snapshots.save(&root.to_string_lossy(), RECORD, base, UNUSED_LIFE)?;

        let mut policy = checker.policy.clone();
        policy.workspace.clone_from(&copy);
        policy.readable.push(base.clone());
        policy.writable = policy.writable.iter().map(|path| relocated(path, root, &copy)).collect();
        let inherited = |name| std::env::var(name).unwrap_or_default();
        let search_path = std::env::split_paths(&inherited("PATH"))
            .map(|path| relocated(&path, root, &copy))
            .collect::<Vec<_>>();
        let mut env = vec![
            ("PATH", std::env::join_paths(search_path).unwrap_or_default().to_string_lossy().into_owned()),
            (
                "PYTHONPATH",
                format!("{}:{}", python.display(), inherited("PYTHONPATH")).trim_end_matches(':').to_owned(),
            ),
            ("PRAXIS_ORIGINAL", root.display().to_string()),
            ("PRAXIS_COPY", copy.display().to_string()),
            // Go would otherwise answer a repeated run from its cache.
            ("GOFLAGS", format!("{} -count=1", inherited("GOFLAGS"))),
            // uv would reinstall the project from the copy, into an environment that it cannot write to.
            ("UV_NO_SYNC", "1".to_owned()),
        ];
        let mut ignored = ignored::layout(root, listing);
        if listing.files.iter().any(|(path, _)| path.ends_with("Cargo.toml")) {
            let target =
                ignored::cargo_target(root, &copy, &mut ignored).map_err(Error::file("prepare", &copy))?;
            env.push(("CARGO_TARGET_DIR", target.display().to_string()));
        }
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Ok(Self { checker, folder: Folder::new(snapshots, root, copy), ignored, policy, env, _lock: lock })
    }

    /// Runs `check` in a copy that holds `tree`, and nothing that an earlier run left.
    pub fn run(&mut self, tree: &Tree, check: &Check, timeout: Duration) -> Result<Run, Error> {
        self.folder.make(tree, &self.ignored)?;
        let (root, copy) = (self.checker.root(), self.policy.workspace.as_path());
        let (from, to) = (regex::escape(&root.to_string_lossy()), copy.to_string_lossy());
        let mention = regex::Regex::new(&format!(r#"{from}([/\s'":;]|$)"#))
            .map_err(|error| Error::Replay(error.to_string()))?;
        let relocate = |word: &String| {
            mention.replace_all(word, |found: &regex::Captures| format!("{to}{}", &found[1])).into_owned()
        };
        let mut command =
            Checker::command(check.argv.iter().map(relocate), &relocated(&check.cwd, root, copy), timeout);
        command.env.extend(self.env.iter().cloned());
        fs::create_dir_all(&command.cwd).map_err(Error::file("create", &command.cwd))?;
        let process = match self.checker.sandbox.run(&self.policy, &command, &mut |_| {}) {
            // In this state the script that the check names does not exist, which is a result.
            Err(praxis_sandbox::Error::NotFound(program)) => {
                command.argv =
                    ["sh", "-c", r#"echo "$0: not found"; exit 127"#, &program].map(String::from).into();
                self.checker.sandbox.run(&self.policy, &command, &mut |_| {})?
            }
            process => process?,
        };
        Ok(Run::read(check, process, &[copy, root]))
    }
}

/// Where a path in the project is in the copy. Any other path is where it was.
fn relocated(path: &Path, root: &Path, copy: &Path) -> PathBuf {
    path.strip_prefix(root).map_or_else(|_| path.to_owned(), |inside| copy.join(inside))
}
