//! Chooses a back end, and takes a command through it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fmt, fs};

use serde::Serialize;

use crate::environment::{self, Environment};
use crate::guard::{Guard, Restored};
use crate::interrupt::Deferral;
#[cfg(target_os = "linux")]
use crate::linux::{bubblewrap::Bubblewrap, landlock};
use crate::policy::{Access, Rules};
use crate::process::Launch;
use crate::{Capture, Choice, Command, Error, Exit, Outcome, Policy, Settings, denial, paths, seatbelt};

pub(crate) const NOT_ON_THIS_SYSTEM: &str =
    "`sandbox.backend` names one that this operating system does not have";

/// The confinement that this machine offers.
#[derive(Clone, Debug)]
pub struct Sandbox {
    engine: Engine,
    /// Where the changed versions of protected files are kept.
    attic: PathBuf,
}

/// A kind of confinement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// Private mounts, processes and network, around Landlock and seccomp.
    Bubblewrap,
    /// Landlock and seccomp alone.
    Landlock,
    /// The macOS sandbox.
    Seatbelt,
    /// No confinement. The deadline, the output cap and the environment's allow-list still hold.
    None,
}

#[derive(Clone, Debug)]
enum Engine {
    #[cfg(target_os = "linux")]
    Bubblewrap(Bubblewrap),
    #[cfg(target_os = "linux")]
    Landlock,
    Seatbelt,
    None,
}

/// A command and its policy, as a back end needs them.
pub(crate) struct Plan<'a> {
    pub argv: &'a [String],
    pub cwd: PathBuf,
    pub environment: Environment,
    pub rules: Rules,
    pub network: bool,
}

impl Sandbox {
    /// Finds the back end that the settings ask for, or the strongest that works. Never settles for none.
    pub fn detect(settings: &Settings, praxis_home: &Path) -> Result<Self, Error> {
        let engine = match settings.backend {
            Choice::None => Ok(Engine::None),
            Choice::Auto | Choice::Seatbelt if cfg!(target_os = "macos") => Ok(Engine::Seatbelt),
            #[cfg(target_os = "linux")]
            Choice::Bubblewrap => Bubblewrap::detect(praxis_home).map(Engine::Bubblewrap),
            #[cfg(target_os = "linux")]
            Choice::Landlock => landlock::detect().map(|()| Engine::Landlock),
            #[cfg(target_os = "linux")]
            Choice::Auto => Bubblewrap::detect(praxis_home).map(Engine::Bubblewrap).or_else(|first| {
                landlock::detect()
                    .map(|()| Engine::Landlock)
                    .map_err(|second| format!("{first}, and {second}"))
            }),
            _ => Err(NOT_ON_THIS_SYSTEM.to_owned()),
        };
        Ok(Self { engine: engine.map_err(Error::Unavailable)?, attic: praxis_home.join("displaced") })
    }

    /// The back end in use.
    pub fn backend(&self) -> Backend {
        match self.engine {
            #[cfg(target_os = "linux")]
            Engine::Bubblewrap(_) => Backend::Bubblewrap,
            #[cfg(target_os = "linux")]
            Engine::Landlock => Backend::Landlock,
            Engine::Seatbelt => Backend::Seatbelt,
            Engine::None => Backend::None,
        }
    }

    /// Runs a command to its end, passing all of its output to `on_output` as it comes.
    pub fn run(
        &self,
        policy: &Policy,
        command: &Command,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Result<Outcome, Error> {
        let _deferral = Deferral::begin();
        let temp = PrivateTemp::new()?;
        let plan = self.plan(policy, command, &temp.0)?;
        let mut guard = (self.backend() != Backend::None).then(|| Guard::new(&plan.rules));
        let launch = self.launch(&plan, guard.as_mut())?;

        let started = Instant::now();
        let mut capture = Capture::new(command.max_output);
        let process = launch.start().map_err(Error::during(format!("run {}", command.argv[0])))?;
        let exit = process.finish(command.timeout, &mut |bytes| {
            if !bytes.is_empty() {
                capture.push(bytes);
                on_output(bytes);
            }
        });
        let duration = started.elapsed();
        let restored = guard.as_ref().map_or(Ok(Restored::default()), |guard| guard.restore(&self.attic))?;

        let (output, cut_bytes) = capture.finish();
        let exit = self.interpret(exit?, &output)?;
        let (denials, denial_lines) = match &guard {
            Some(guard) if !exit.success() => denial::find(&output, self.backend(), &plan, &guard.protected),
            _ => (Vec::new(), Vec::new()),
        };
        let Restored { files: restored, displaced } = restored;
        Ok(Outcome { exit, output, cut_bytes, duration, denials, denial_lines, restored, displaced })
    }

    fn plan<'a>(&self, policy: &Policy, command: &'a Command, temp: &Path) -> Result<Plan<'a>, Error> {
        let cwd =
            command.cwd.canonicalize().map_err(Error::during(format!("enter {}", command.cwd.display())))?;
        let mut rules = policy.rules();
        let mut environment = environment::inherited(policy);
        if self.backend() != Backend::None {
            environment::redirect_toolchains(&mut environment, policy, &rules);
        }
        rules.paths.insert(temp.to_owned(), Access::Write);
        environment.extend([("TMPDIR".into(), temp.into()), ("PWD".into(), cwd.clone().into())]);
        environment.extend(command.env.iter().map(|(name, value)| (name.into(), value.into())));
        let plan = Plan { argv: &command.argv, cwd, environment, rules, network: policy.network };
        match plan.program() {
            Some(_) => Ok(plan),
            None => Err(Error::NotFound(command.argv.first().cloned().unwrap_or_default())),
        }
    }

    #[cfg_attr(
        not(target_os = "linux"),
        expect(clippy::unnecessary_wraps, reason = "only Linux can fail here")
    )]
    fn launch(&self, plan: &Plan, guard: Option<&mut Guard>) -> Result<Launch, Error> {
        let seal = || guard.map(Guard::seal).unwrap_or_default();
        match &self.engine {
            #[cfg(target_os = "linux")]
            Engine::Bubblewrap(bubblewrap) => bubblewrap.launch(plan, &seal()),
            #[cfg(target_os = "linux")]
            Engine::Landlock => landlock::launch(plan),
            Engine::Seatbelt => Ok(seatbelt::launch(plan, &seal())),
            Engine::None => Ok(plan.unconfined()),
        }
    }

    /// Tells the command's own end from a failure of the program that wraps it.
    fn interpret(&self, exit: Exit, output: &str) -> Result<Exit, Error> {
        match &self.engine {
            #[cfg(target_os = "linux")]
            Engine::Bubblewrap(bubblewrap) => bubblewrap.interpret(exit, output),
            Engine::Seatbelt if !exit.success() && output.starts_with("sandbox-exec: ") => {
                Err(Error::Launch(output.trim().to_owned()))
            }
            _ => Ok(exit),
        }
    }
}

impl Plan<'_> {
    /// The file that `argv[0]` names.
    pub fn program(&self) -> Option<PathBuf> {
        let name = self.argv.first()?;
        if name.contains('/') {
            return Some(self.cwd.join(name)).filter(|file| file.exists());
        }
        let search_path = self.environment.get(OsStr::new("PATH"));
        paths::programs(name, search_path.map_or(OsStr::new("/usr/bin:/bin"), |path| path), &self.cwd).next()
    }

    pub fn unconfined(&self) -> Launch {
        let mut launch = Launch::new(&self.argv[0], &self.cwd, &self.environment);
        launch.program.args(&self.argv[1..]);
        launch
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::None => "none",
        })
    }
}

/// One command's `TMPDIR`, removed afterwards whatever permissions were left in it.
pub(crate) struct PrivateTemp(pub PathBuf);

impl PrivateTemp {
    pub fn new() -> Result<Self, Error> {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::Builder::new()
            .prefix("praxis-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir();
        Ok(Self(paths::resolve(&folder.map_err(Error::during("create a temporary folder"))?.keep())))
    }
}

impl Drop for PrivateTemp {
    fn drop(&mut self) {
        if fs::remove_dir_all(&self.0).is_ok() {
            return;
        }
        let mut pending = vec![self.0.clone()];
        while let Some(folder) = pending.pop() {
            paths::unlock(&folder);
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            pending.extend(
                entries
                    .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                    .map(|entry| entry.path()),
            );
        }
        // What still cannot be removed is left to the system's own cleaning.
        _ = fs::remove_dir_all(&self.0);
    }
}
