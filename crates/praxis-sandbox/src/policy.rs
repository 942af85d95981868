//! What a command may touch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::paths::{expand, resolve};
use crate::protected::Protected;
use crate::{Denial, Error, Settings, profile};

/// What a command may touch. It can read whatever is not hidden; among the paths here, the most specific wins.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The folder that commands work on. It is writable, but for its protected files.
    pub workspace: PathBuf,
    /// This project's private, writable folder for toolchain caches.
    pub cache: PathBuf,
    /// What commands can neither read nor write.
    pub hidden: Vec<PathBuf>,
    /// Readable even if hidden. It starts with the workspace, which so stays readable from a copy.
    pub readable: Vec<PathBuf>,
    /// Writable besides the workspace and the cache. Naming a protected file lifts its protection.
    pub writable: Vec<PathBuf>,
    /// Whether commands may use the machine's network.
    pub network: bool,
    /// Names of variables to pass on besides the allow-list.
    pub env: Vec<String>,
}

impl Policy {
    /// The default policy for a workspace, widened by the user's settings. Creates `cache`.
    pub fn new(
        workspace: impl AsRef<Path>,
        praxis_home: impl AsRef<Path>,
        cache: impl AsRef<Path>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let existing =
            |path: &Path| path.canonicalize().map_err(Error::during(format!("open {}", path.display())));
        let created = |path: &Path| {
            fs::create_dir_all(path).map_err(Error::during(format!("create {}", path.display())))?;
            existing(path)
        };
        let workspace = existing(workspace.as_ref())?;
        let praxis_home = created(praxis_home.as_ref())?;
        let holds_home = env::home_dir().is_some_and(|home| resolve(&home).starts_with(&workspace));
        if holds_home || workspace == praxis_home || workspace.parent().is_none() {
            return Err(Error::WorkspaceTooWide(workspace));
        }
        let credentials = profile::lines(profile::CREDENTIALS).filter_map(|line| expand(Path::new(line)));
        // A folder called `.env` is a virtualenv.
        let credentials = credentials.filter(|path| !(path.ends_with(".env") && path.is_dir()));
        let located = |paths: &[PathBuf]| -> Vec<PathBuf> {
            paths.iter().filter_map(|path| expand(path)).map(|path| workspace.join(path)).collect()
        };
        Ok(Self {
            cache: created(cache.as_ref())?,
            hidden: credentials.chain([praxis_home]).collect(),
            readable: [vec![workspace.clone()], located(&settings.readable)].concat(),
            writable: located(&settings.writable),
            network: settings.network,
            env: settings.env.clone(),
            workspace,
        })
    }

    /// Where `path` leads, if a command could read that. A relative path starts at the workspace.
    pub fn check_read(&self, path: &Path) -> Result<PathBuf, Denial> {
        self.read_checker()(path)
    }

    /// [`Policy::check_read`] for many paths, with the policy's own links followed once.
    pub fn read_checker(&self) -> impl Fn(&Path) -> Result<PathBuf, Denial> + use<> {
        let rules = self.rules();
        move |path| {
            let path = resolve(&rules.workspace.join(path));
            match rules.access_from_host(&path) {
                Access::Hidden => Err(Denial::Read(path)),
                Access::Read | Access::Write => Ok(path),
            }
        }
    }

    /// Where `path` leads, if a command could change that. A relative path starts at the workspace.
    pub fn check_write(&self, path: &Path) -> Result<PathBuf, Denial> {
        let rules = self.rules();
        let path = resolve(&rules.workspace.join(path));
        match rules.access_from_host(&path) {
            Access::Write if Protected::find(&rules).covers(&path) => Err(Denial::Protected(path)),
            Access::Write => Ok(path),
            Access::Read | Access::Hidden => Err(Denial::Write(path)),
        }
    }

    pub(crate) fn rules(&self) -> Rules {
        let workspace = resolve(&self.workspace);
        // A command could have turned a granted path in the workspace into a link to anywhere.
        let granted = |paths: &[PathBuf]| -> Vec<PathBuf> {
            let stays = |path: &&PathBuf| {
                let inside = path.strip_prefix(&workspace).is_ok_and(|rest| !rest.starts_with(".."));
                !inside || resolve(path).starts_with(&workspace)
            };
            paths.iter().filter(stays).map(|path| resolve(path)).collect()
        };
        let (readable, writable) = (granted(&self.readable), granted(&self.writable));
        let (unprotected, outside): (Vec<_>, Vec<_>) =
            writable.into_iter().partition(|path| path.starts_with(&workspace));

        let mut paths = BTreeMap::new();
        // A variable such as KUBECONFIG is often pointed at /dev/null.
        let hidden =
            self.hidden.iter().map(|path| resolve(path)).filter(|path| !path.starts_with("/dev/null"));
        paths.extend(hidden.map(|path| (path, Access::Hidden)));
        let own = [workspace.clone(), resolve(&self.cache)];
        paths.extend(outside.into_iter().chain(own).map(|path| (path, Access::Write)));
        let mut rules = Rules { workspace, unprotected, paths };
        for path in readable {
            if rules.access(&path) != Access::Write {
                rules.paths.insert(path, Access::Read);
            }
        }
        rules
    }
}

/// A policy's paths with their links followed.
#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub workspace: PathBuf,
    /// Paths in the workspace that the user made writable by name.
    pub unprotected: Vec<PathBuf>,
    /// Sorted, so a folder comes before all that is in it.
    pub paths: BTreeMap<PathBuf, Access>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Hidden,
    Read,
    Write,
}

impl Rules {
    /// The access to a resolved path.
    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|folder| self.paths.get(folder)).copied().unwrap_or(Access::Read)
    }

    /// The access to allow when this process acts for a command. Its `/proc` holds its keys, and a link that is
    /// left in a resolved path ends a chain too long to follow.
    fn access_from_host(&self, path: &Path) -> Access {
        let is_unsafe =
            path.starts_with("/proc") || path.starts_with("/dev") && !path.starts_with("/dev/shm");
        if is_unsafe || path.ancestors().any(Path::is_symlink) { Access::Hidden } else { self.access(path) }
    }

    /// The rules whose paths exist, general before specific.
    #[cfg(target_os = "linux")]
    pub fn existing(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.paths.iter().filter(|(path, _)| path.exists()).map(|(path, access)| (path.as_path(), *access))
    }
}
