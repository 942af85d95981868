//! Workers in a container, for code that may attack the kernel.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, process};

use serde::Deserialize;

use super::confine::{Interpreter, VARIABLES};
use super::{Language, Spec, javascript, python};
use crate::process::Launch;
use crate::{Error, paths};

const GVISOR: &str = "runsc";

/// Address space for the interpreter's own code.
const LIBRARY_BYTES: u64 = 128 << 20;

const ISOLATION: &[&str] = &[
    "--rm",
    "--interactive",
    "--pull=never",
    "--log-driver=none",
    "--read-only",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--ipc=none",
    "--workdir=/tmp",
    "--env=HOME=/tmp",
];

/// The container that a worker runs in.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Container {
    /// `docker` or `podman`. By default, the first of them that answers.
    pub engine: Option<String>,
    /// An image with `python3`. It is never pulled.
    pub image: String,
    /// The OCI runtime. By default gVisor, if the engine has it.
    pub runtime: Option<String>,
    /// The most processes and threads.
    pub pids: u32,
    /// The most cores' worth of time.
    pub cpus: f64,
    /// Whether it gets the engine's usual network.
    pub network: bool,
}

impl Default for Container {
    fn default() -> Self {
        Self {
            engine: None,
            image: "python:3.11-slim".into(),
            runtime: None,
            pids: 50,
            cpus: 1.0,
            network: false,
        }
    }
}

/// Removes a container when dropped: killing the engine's client would leave it running.
pub(super) struct Removal {
    engine: PathBuf,
    name: String,
}

impl Container {
    pub(super) fn launch(&self, spec: &Spec) -> Result<(Launch, Removal), Error> {
        let (engine, info) = self.engine()?;
        let is_podman = info["host"].is_object();
        let has_gvisor =
            if is_podman { program(GVISOR).is_some() } else { info["Runtimes"][GVISOR].is_object() };
        let nanos = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let name = format!("praxis-{}-{nanos}", process::id());

        let mut launch = Launch::new(&engine, Path::new("/"), &env::vars_os().collect());
        let runtime = self.runtime.as_deref().or(has_gvisor.then_some(GVISOR));
        let is_rootless = info["host"]["security"]["rootless"] == true
            || info["SecurityOptions"].to_string().contains("rootless");
        let run = launch.program.args(["run", "--name", &name]).args(ISOLATION).args(self.limits(spec));
        run.args(runtime.map(|name| format!("--runtime={name}")));
        if is_podman && is_rootless && runtime == Some(GVISOR) {
            // Only root can give it control groups, or a network stack of its own.
            let network = if self.network { "host" } else { "none" };
            run.args(["--runtime-flag=ignore-cgroups", &format!("--runtime-flag=network={network}")]);
            // It ignores the limit on the heap too, and Podman cannot set the one on address space.
            run.arg(format!(
                "--env=PRAXIS_ADDRESS_SPACE={}",
                spec.memory_bytes.saturating_add(LIBRARY_BYTES)
            ));
        }
        run.args(VARIABLES.map(|(name, value)| format!("--env={name}={value}")));
        // Where the engine is rootless, the container's root is already the user.
        if !is_rootless {
            let (user, group) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
            run.arg(format!("--user={user}:{group}"));
        }
        let Interpreter { argv, files } = match spec.language {
            Language::Python => Interpreter {
                argv: [vec!["python3".into()], python::arguments(&[])].concat(),
                files: Vec::new(),
            },
            Language::JavaScript => javascript::interpreter(spec)?,
        };
        run.args(files.iter().chain(&spec.readable).map(|file| mount(file)));
        run.arg("--entrypoint").arg(&argv[0]).args(["--", &self.image]).args(&argv[1..]);
        Ok((launch, Removal { engine, name }))
    }

    /// The `ulimit`s hold where the engine has no control groups.
    fn limits(&self, spec: &Spec) -> Vec<String> {
        let memory = spec.memory_bytes;
        let mut flags = vec![
            format!("--memory={memory}"),
            format!("--memory-swap={memory}"),
            format!("--ulimit=data={memory}"),
            format!("--pids-limit={}", self.pids),
            format!("--cpus={}", self.cpus),
            format!("--tmpfs=/tmp:size={memory},mode=1777"),
        ];
        flags.extend((!self.network).then(|| "--network=none".to_owned()));
        flags
    }

    /// The engine's program, and what it says of itself.
    fn engine(&self) -> Result<(PathBuf, serde_json::Value), Error> {
        let mut problems = Vec::new();
        for name in self.engine.as_deref().map_or(vec!["docker", "podman"], |name| vec![name]) {
            let Some(engine) = program(name) else {
                problems.push(format!("{name} is not installed"));
                continue;
            };
            let asked =
                Command::new(&engine).args(["info", "--format", "{{json .}}"]).stdin(Stdio::null()).output();
            let output = asked.map_err(Error::during(format!("run {name}")))?;
            match serde_json::from_slice::<serde_json::Value>(&output.stdout) {
                Ok(info) if output.status.success() && info["ServerErrors"].is_null() => {
                    return Ok((engine, info));
                }
                _ => problems.push(format!("`{name} info` fails")),
            }
        }
        Err(Error::Launch(format!("no container engine works: {}", problems.join(", and "))))
    }
}

impl Drop for Removal {
    fn drop(&mut self) {
        // This fails if the container has ended already. `--rm` then removes it.
        _ = Command::new(&self.engine).args(["kill", &self.name]).stdin(Stdio::null()).output();
        _ = Command::new(&self.engine).args(["rm", "--force", &self.name]).stdin(Stdio::null()).output();
    }
}

fn program(name: &str) -> Option<PathBuf> {
    paths::programs(name, &env::var_os("PATH")?, Path::new("/")).next()
}

/// The value is a line of CSV, so a path is quoted to stay one field.
fn mount(file: &Path) -> OsString {
    let path = file.to_string_lossy().replace('"', "\"\"");
    format!("--mount=type=bind,readonly,\"source={path}\",\"target={path}\"").into()
}
