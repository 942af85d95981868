//! Real commands under both Linux back ends.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "helpers of tests panic and print as tests do")]

mod files;
mod network;
mod processes;
mod protected;
mod toolchains;

use std::fs;
use std::path::{Path, PathBuf};

use praxis_sandbox::{Backend, Choice, Command, Outcome, Policy, Sandbox, Settings};
use tempfile::TempDir;

/// A workspace, a Praxis home and a neighbouring folder `outside`, side by side.
struct Scene {
    root: TempDir,
    sandbox: Sandbox,
    policy: Policy,
}

/// Runs a test in a fresh scene under each back end.
fn under_both(test: impl Fn(&mut Scene)) {
    for backend in [Choice::Bubblewrap, Choice::Landlock] {
        test(&mut Scene::new(backend));
    }
}

impl Scene {
    fn new(backend: Choice) -> Self {
        println!("under {backend:?}");
        let root = tempfile::tempdir().unwrap();
        let [workspace, home, outside] =
            ["workspace", "praxis", "outside"].map(|name| root.path().join(name));
        for folder in [&workspace, &outside] {
            fs::create_dir(folder).unwrap();
        }
        let settings = Settings { backend, ..Settings::default() };
        let policy = Policy::new(workspace, &home, home.join("cache/project"), &settings).unwrap();
        Self { sandbox: Sandbox::detect(&settings, &home).unwrap(), policy, root }
    }

    fn has_mounts(&self) -> bool {
        self.sandbox.backend() == Backend::Bubblewrap
    }

    /// A path given relative to the workspace.
    fn path(&self, relative: &str) -> PathBuf {
        match relative.strip_prefix("../") {
            Some(beside) => self.root.path().join(beside),
            None => self.policy.workspace.join(relative),
        }
    }

    fn write(&self, relative: &str, content: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    fn command(&self, script: &str) -> Command {
        Command::new(["bash", "-c", script], &self.policy.workspace)
    }

    fn run(&self, command: &Command) -> Outcome {
        self.sandbox.run(&self.policy, command, &mut |_| {}).unwrap()
    }

    fn sh(&self, script: &str) -> Outcome {
        self.run(&self.command(script))
    }

    /// The output of a script that must succeed with nothing to restore.
    #[track_caller]
    fn ok(&self, script: &str) -> String {
        let outcome = self.sh(script);
        assert!(outcome.exit.success() && outcome.restored.is_empty(), "{script}: {outcome:#?}");
        outcome.output
    }

    /// Runs a script as the user would, outside the sandbox.
    fn prepare(&self, script: &str) {
        let mut shell = std::process::Command::new("bash");
        let result = shell.args(["-ec", script]).current_dir(&self.policy.workspace).output().unwrap();
        assert!(result.status.success(), "{script}: {result:?}");
    }
}

/// The virtualenv with pytest that `scripts/test` installs.
fn venv() -> PathBuf {
    let venv = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/venv");
    venv.canonicalize().expect("run scripts/test once, to install pytest")
}
