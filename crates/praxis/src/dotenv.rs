//! The `RLM_*` lines of a project's `.env`. The rest of that file is none of our business.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use crate::Project;

pub(crate) const FILE: &str = ".env";
pub(crate) const PREFIX: &str = "RLM_";
pub(crate) const KEY: &str = "RLM_API_KEY";

pub(crate) struct Dotenv {
    pub path: PathBuf,
    /// A line that cannot be read has no value.
    pub variables: BTreeMap<String, Option<String>>,
}

impl Dotenv {
    /// `None` if there is no such file, or no such line in it.
    pub fn of(project: &Project) -> Option<Self> {
        let path = Some(project.root.join(FILE)).filter(|path| path.is_file())?;
        let bytes = std::fs::read(&path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let variables = text.trim_start_matches('\u{feff}').lines().filter_map(|line| {
            let name = line.split_once('=')?.0.trim().trim_start_matches("export ").trim_start();
            let value = || Some(dotenvy::from_read_iter(line.as_bytes()).next()?.ok()?.1);
            name.starts_with(PREFIX).then(|| (name.to_owned(), value()))
        });
        Some(Self { path, variables: variables.collect() }).filter(|dotenv| !dotenv.variables.is_empty())
    }

    /// What the user approves. It is shown to them, so a hash stands for the key.
    pub fn approvable(&self) -> String {
        self.variables.iter().fold(String::new(), |mut text, (name, value)| {
            let value = value.as_deref().unwrap_or_default();
            _ = match name.as_str() {
                KEY => writeln!(
                    text,
                    "{name}=(a key whose hash starts {})",
                    &blake3::hash(value.as_bytes()).to_hex()[..32]
                ),
                _ => writeln!(text, "{name}={value:?}"),
            };
            text
        })
    }
}
