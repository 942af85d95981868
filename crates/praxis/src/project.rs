use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::Error;

/// The folders that a command works with.
#[derive(Debug, Clone)]
pub struct Project {
    /// The nearest folder with `.git`, or with a `.praxis` that is not the user's own; else `cwd`.
    pub root: PathBuf,
    /// Where the command was started.
    pub cwd: PathBuf,
    /// `$PRAXIS_HOME`, by default `~/.praxis`.
    pub home: PathBuf,
}

impl Project {
    /// The project that holds the current folder.
    pub fn locate() -> Result<Self, Error> {
        let cwd = std::env::current_dir().map_err(Error::file("find", "the current folder"))?;
        let home = match std::env::var_os("PRAXIS_HOME").filter(|value| !value.is_empty()) {
            Some(home) => cwd.join(home),
            None => default_home().ok_or(Error::NoHome)?,
        };
        Ok(Self::holding(cwd, &home))
    }

    /// The project that holds `cwd`, which is absolute and has no symbolic links.
    pub fn holding(cwd: PathBuf, home: &Path) -> Self {
        let home = resolved(home);
        let own = [Some(home.clone()), default_home().as_deref().map(resolved)];
        let is_root = |folder: &&Path| {
            let settings = folder.join(".praxis");
            folder.join(".git").exists() || (settings.is_dir() && !own.contains(&Some(resolved(&settings))))
        };
        let root = cwd.ancestors().find(is_root).unwrap_or(&cwd).to_owned();
        Self { root, cwd, home }
    }

    /// What Praxis keeps about this project, which no sandboxed command can read.
    pub fn state(&self) -> PathBuf {
        self.home.join("projects").join(self.id())
    }

    /// Toolchain caches and replay folders, which can be deleted at any time.
    pub fn cache(&self) -> PathBuf {
        self.home.join("cache").join(self.id())
    }

    /// Whether the user's Praxis folder is where it would be without `$PRAXIS_HOME`.
    pub fn has_default_home(&self) -> bool {
        default_home().is_some_and(|default| resolved(&default) == self.home)
    }

    /// The project's own settings folder, unless that is the user's.
    pub(crate) fn settings_folder(&self) -> Option<PathBuf> {
        Some(self.root.join(".praxis")).filter(|folder| resolved(folder) != self.home)
    }

    /// Creates the home folder for its owner alone, since it holds copies of source files.
    pub(crate) fn create_home(&self) -> Result<(), Error> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.home);
        created.map_err(Error::file("create", &self.home))
    }

    fn id(&self) -> String {
        blake3::hash(self.root.as_os_str().as_encoded_bytes()).to_hex()[..16].to_owned()
    }
}

fn default_home() -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(".praxis"))
}

/// `path` without symbolic links, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (Err(_), Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.to_owned(),
    }
}
