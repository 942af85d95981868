//! The bubblewrap back end: private mounts, processes and network.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::{env, fs};

use super::{inner, seccomp, veil};
use crate::paths::{programs, resolve};
use crate::policy::Access;
use crate::process::Launch;
use crate::sandbox::Plan;
use crate::worker::confine::Cell;
use crate::{Error, Exit};

const ISOLATION: &[&str] = &["--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"];
const SYSTEM: &[&str] = &["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];

/// A `bwrap` that has been seen to work here.
#[derive(Clone, Debug)]
pub(crate) struct Bubblewrap {
    program: PathBuf,
    /// The file that records the circumstances of the last good trial.
    trial: PathBuf,
}

impl Bubblewrap {
    /// Being installed is not enough: containers and `AppArmor` often forbid the namespaces that it needs.
    pub fn detect(praxis_home: &Path) -> Result<Self, String> {
        let program = find_program().ok_or("bubblewrap is not installed")?;
        let found = Self { program, trial: praxis_home.join("cache/bubblewrap-trial") };
        let circumstances = found.circumstances();
        if fs::read_to_string(&found.trial).is_ok_and(|recorded| recorded == circumstances) {
            return Ok(found);
        }
        let mut trial = process::Command::new(&found.program);
        trial
            .env_clear()
            .stdin(Stdio::null())
            .args(isolation(false))
            .args(SYSTEM)
            .args(["/bin/sh", "-c", ":"]);
        let result = trial.output().map_err(|error| format!("bubblewrap cannot start ({error})"))?;
        if !result.status.success() {
            return Err(format!(
                "bubblewrap cannot start ({})",
                String::from_utf8_lossy(&result.stderr).trim()
            ));
        }
        // Without the record, the next run merely tries again.
        _ = fs::create_dir_all(praxis_home.join("cache"))
            .and_then(|()| fs::write(&found.trial, circumstances));
        Ok(found)
    }

    /// What a trial's result depends on.
    fn circumstances(&self) -> String {
        let built = fs::metadata(&self.program).map(|file| (file.ino(), file.ctime())).ok();
        let namespaces = ["/proc/self/ns/user", "/proc/self/ns/mnt"].map(|link| fs::read_link(link).ok());
        let facts = ["/proc/sys/kernel/random/boot_id", "/proc/self/attr/current", "/proc/self/status"];
        let [boot, label, status] = facts.map(|file| fs::read_to_string(file).unwrap_or_default());
        let is_right =
            |line: &&str| ["Uid", "CapEff", "NoNewPrivs", "Seccomp"].iter().any(|key| line.starts_with(key));
        let rights: Vec<_> = status.lines().filter(is_right).collect();
        format!("{}\n{:?}\n", self.program.display(), (built, namespaces, boot, label, rights))
    }

    pub fn launch(&self, plan: &Plan, sealed: &[PathBuf]) -> Result<Launch, Error> {
        if plan.rules.access(&self.program) == Access::Write {
            return Err(Error::Launch(format!("commands could replace {}", self.program.display())));
        }
        let mut launch = Launch::new(&self.program, Path::new("/"), &plan.environment);
        let bwrap = &mut launch.program;
        bwrap.args(isolation(plan.network)).args(SYSTEM);
        // Bubblewrap itself runs unconfined, so it must not load libraries from where a command says.
        for (name, value) in
            plan.environment.iter().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"LD_"))
        {
            bwrap.env_remove(name).arg("--setenv").args([name, value]);
        }
        let mounts = mounts(plan, sealed);
        for (path, mount) in &mounts {
            mount.add(path, bwrap);
        }
        for (path, _) in mounts.iter().filter(|(_, mount)| **mount == Mount::EmptyFolder) {
            bwrap.arg("--remount-ro").arg(path);
        }
        let filter =
            pipe_of(&seccomp::to_bytes(&seccomp::for_bubblewrap()?)).map_err(Error::during("open a pipe"))?;
        bwrap.args(["--seccomp", &filter.as_raw_fd().to_string(), "--chdir"]).arg(&plan.cwd).arg("--");
        launch.passed.push(filter);

        let writable = mounts.iter().filter(|(_, mount)| matches!(mount, Mount::Writable | Mount::Private));
        let writable = writable.map(|(path, _)| path.as_path()).chain(["/dev", "/proc"].map(Path::new));
        if let Some((words, program)) = inner::prefix(writable) {
            bwrap.args(words);
            launch.passed.push(program);
        }
        bwrap.args(plan.argv);
        Ok(launch)
    }

    pub fn launch_worker(&self, cell: &Cell) -> Result<Launch, Error> {
        /// The process namespace keeps signals in, as this version of Landlock would.
        const SCOPES_SIGNALS: i64 = 6;
        let mut launch = Launch::new(&self.program, Path::new("/"), &cell.environment);
        let bwrap = launch.program.args(isolation(false)).args(["--dev", "/dev"]);
        let mut readable: Vec<_> = cell.readable.iter().filter(|path| !path.starts_with("/dev")).collect();
        readable.sort();
        readable.dedup_by(|inner, outer| inner.starts_with(outer));
        for path in readable {
            Mount::ReadOnly.add(path, bwrap);
        }
        Mount::Writable.add(&cell.scratch, bwrap);
        bwrap.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir"]).arg(&cell.scratch);
        for filter in [vec![seccomp::for_bubblewrap()?], seccomp::for_worker(SCOPES_SIGNALS)?].concat() {
            let filter = pipe_of(&seccomp::to_bytes(&filter)).map_err(Error::during("open a pipe"))?;
            bwrap.args(["--add-seccomp-fd", &filter.as_raw_fd().to_string()]);
            launch.passed.push(filter);
        }
        bwrap.arg("--").args(&cell.argv);
        Ok(launch)
    }

    pub fn interpret(&self, exit: Exit, output: &str) -> Result<Exit, Error> {
        match (exit, output.strip_prefix("bwrap: ")) {
            (Exit::Code(1), Some(reason)) => {
                // The next run then tries afresh, and can turn to Landlock.
                _ = fs::remove_file(&self.trial);
                Err(Error::Launch(reason.trim().to_owned()))
            }
            (Exit::Code(code @ 129..=192), _) => Ok(Exit::Signal(code - 128)),
            _ => Ok(exit),
        }
    }
}

/// The first `bwrap` on `PATH` that is in no project, where a command could have planted it.
fn find_program() -> Option<PathBuf> {
    let (home, cwd) = (env::home_dir().map(|home| resolve(&home)), env::current_dir().ok());
    let is_project = |folder: &Path| {
        let holds_home =
            folder.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(folder));
        !holds_home
            && (cwd.as_deref() == Some(folder)
                || [".git", ".praxis"].iter().any(|mark| folder.join(mark).exists()))
    };
    let is_planted = |program: &Path| program.ancestors().skip(1).any(is_project);
    programs("bwrap", &env::var_os("PATH")?, Path::new("/"))
        .filter(|program| !is_planted(program))
        .map(|program| resolve(&program))
        .find(|program| !is_planted(program))
}

fn isolation(network: bool) -> Vec<&'static str> {
    let mut flags = ISOLATION.to_vec();
    if !network {
        flags.push("--unshare-net");
    }
    // Root may use files that it does not own, as a workspace in a container often is.
    if rustix::process::geteuid().is_root() {
        flags.extend(["--cap-add", "CAP_DAC_OVERRIDE"]);
    }
    flags
}

#[derive(PartialEq, Eq)]
enum Mount {
    Writable,
    ReadOnly,
    Link(PathBuf),
    /// Empty, writable, and gone afterwards.
    Private,
    EmptyFolder,
    UnreadableFile,
}

/// Sorted, so that each is mounted after the folders that hold it.
fn mounts(plan: &Plan, sealed: &[PathBuf]) -> BTreeMap<PathBuf, Mount> {
    let mut mounts = BTreeMap::new();
    for path in veil::exceptions(plan).into_iter().filter(|path| plan.rules.access(path) == Access::Read) {
        // Binding a link would show what it leads to without the mounts that hide parts of that.
        let mount = if resolve(&path) == path { Mount::ReadOnly } else { Mount::Link(resolve(&path)) };
        mounts.insert(path, mount);
    }
    let veiled = veil::FOLDERS.map(PathBuf::from).into_iter();
    mounts.extend(
        veiled
            .filter(|folder| resolve(folder) == *folder && folder.is_dir())
            .map(|folder| (folder, Mount::Private)),
    );
    // Settings that give Landlock terminals must not replace the private ones here.
    let is_terminal = |path: &Path| path.starts_with("/dev/pts") || path.starts_with("/dev/ptmx");
    for (path, access) in plan.rules.existing().filter(|(path, _)| !is_terminal(path)) {
        let mount = match access {
            Access::Write => Mount::Writable,
            Access::Read => Mount::ReadOnly,
            Access::Hidden if path.is_dir() => Mount::EmptyFolder,
            Access::Hidden => Mount::UnreadableFile,
        };
        mounts.insert(path.to_owned(), mount);
    }
    // A mount point cannot be renamed, which would carry the sealed files in it away.
    let git = plan.rules.workspace.join(".git");
    if sealed.iter().any(|path| path.parent() == Some(&git)) {
        mounts.insert(git, Mount::Writable);
    }
    mounts.extend(sealed.iter().map(|path| (path.clone(), Mount::ReadOnly)));
    mounts
}

impl Mount {
    fn add(&self, path: &Path, bwrap: &mut process::Command) {
        let (flag, source) = match self {
            Self::Writable if path.starts_with("/dev") => ("--dev-bind", Some(path)),
            Self::Writable => ("--bind", Some(path)),
            Self::ReadOnly => ("--ro-bind-try", Some(path)),
            Self::Link(target) => ("--symlink", Some(target.as_path())),
            Self::Private | Self::EmptyFolder => ("--tmpfs", None),
            // A device cannot be opened through an ordinary bind mount.
            Self::UnreadableFile => ("--ro-bind", Some(Path::new("/dev/null"))),
        };
        bwrap.arg(OsStr::new(flag)).args(source).arg(path);
    }
}

/// A pipe that yields `bytes`, which must fit in its buffer.
fn pipe_of(bytes: &[u8]) -> io::Result<OwnedFd> {
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(bytes)?;
    Ok(reader.into())
}
