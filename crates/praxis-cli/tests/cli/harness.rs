//! A scratch user with a scratch project, and ways to run the binary there.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

/// The root of this repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().to_owned()
}

/// A project folder that belongs to a user with an empty home.
#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    /// `$HOME`.
    pub home: PathBuf,
    /// `$PRAXIS_HOME`.
    pub praxis_home: PathBuf,
    /// Variables set for every command.
    pub env: Vec<(String, String)>,
    scratch: Arc<TempDir>,
}

impl Project {
    pub fn new() -> Self {
        let scratch = Arc::new(tempfile::Builder::new().prefix("praxis-test").tempdir().unwrap());
        let base = scratch.path().canonicalize().unwrap();
        let (root, home) = (base.join("project"), base.join("home"));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        Self { root, praxis_home: home.join(".praxis"), home, env: Vec::new(), scratch }
    }

    /// A project that holds these files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::new();
        project.write_all(files);
        project
    }

    /// Another project of the same user.
    pub fn sibling(&self, name: &str) -> Self {
        let root = self.scratch.path().canonicalize().unwrap().join(name);
        fs::create_dir(&root).unwrap();
        Self { root, ..self.clone() }
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_all(&self, files: &[(&str, &str)]) {
        for (path, content) in files {
            self.write(path, content);
        }
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Replaces text that the file must hold.
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not hold {old:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// Writes the user's own `config.yaml`.
    pub fn configure(&self, yaml: &str) {
        self.write(self.praxis_home.join("config.yaml"), yaml);
    }

    /// Commits every file, starting a repository if there is none.
    pub fn commit(&self) {
        self.shell("git init -qb main 2>/dev/null; git add -A && git commit -qm work").expect(0);
    }

    /// Any program, with the environment that the binary gets. The real user's toolchains and
    /// model cache stay within reach, and nothing else of theirs does.
    pub fn program(&self, program: &str) -> Command {
        let real_home = std::env::home_dir().unwrap();
        let binary = Path::new(env!("CARGO_BIN_EXE_praxis")).parent().unwrap().to_owned();
        let ours =
            [binary, repository().join("target/tools/venv/bin"), repository().join("target/tools/bin")];
        let theirs = std::env::var_os("PATH").unwrap();
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear();
        let is_download_setting = |name: &str| {
            name.starts_with("HF_")
                || name.starts_with("SSL_CERT_")
                || name.to_lowercase().ends_with("_proxy")
        };
        command.envs(std::env::vars().filter(|(name, _)| is_download_setting(name)));
        for (name, default) in
            [("HF_HOME", ".cache/huggingface"), ("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")]
        {
            command.env(name, std::env::var_os(name).unwrap_or_else(|| real_home.join(default).into()));
        }
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command.env(
            "PATH",
            std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&theirs))).unwrap(),
        );
        command.env("HOME", &self.home).env("PRAXIS_HOME", &self.praxis_home).env("LANG", "C.UTF-8");
        command.envs(self.env.iter().cloned());
        command
    }

    /// The binary, ready to start.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_praxis"));
        command.args(args);
        command
    }

    pub fn praxis(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Runs a script outside the sandbox, with `praxis` on its path.
    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.program("sh").args(["-c", script]))
    }

    /// Starts `praxis serve` and shakes hands with it.
    pub fn mcp(&self) -> Mcp {
        let mut server =
            self.command(&["serve"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut mcp = Mcp { server, replies, requests: 0 };
        let client = json!({"name": "test", "version": "1"});
        mcp.request(
            "initialize",
            &json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        mcp.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        mcp
    }
}

/// A finished process.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that one of the two streams holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "expected {text:?}\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// A client of `praxis serve`.
pub struct Mcp {
    server: Child,
    replies: BufReader<ChildStdout>,
    requests: u64,
}

impl Mcp {
    /// The JSON in a tool's reply, which for a failure is `{success: false, error}`.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        let reply = self.request("tools/call", &json!({"name": tool, "arguments": arguments}));
        let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}"));
        serde_json::from_str(text).unwrap()
    }

    /// The whole reply to a request.
    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        self.requests += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}));
        let mut replies = self.replies.by_ref().lines().map(|line| line.unwrap().parse::<Value>().unwrap());
        replies.find(|reply| reply["id"] == self.requests).expect("the server closed its output")
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
