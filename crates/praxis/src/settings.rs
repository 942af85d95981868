use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Project, Trust, read_optional, with_nearest};

/// The contents of `config.yaml`. Each crate defines its own section.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The limits on the agent.
    #[serde(deserialize_with = "section")]
    pub agent: praxis_agent::Settings,
    /// The limits on a question about documents.
    #[serde(deserialize_with = "section")]
    pub ask: praxis_agent::ask::Settings,
    /// Running and judging checks.
    #[serde(deserialize_with = "section")]
    pub check: praxis_check::Settings,
    /// Storing and recalling.
    #[serde(deserialize_with = "section")]
    pub memory: praxis_memory::Settings,
    /// Scanning code and dependencies.
    #[serde(deserialize_with = "section")]
    pub scan: praxis_scan::Settings,
    /// The limits on code in a REPL, and on searches.
    #[serde(deserialize_with = "section")]
    pub repl: praxis_agent::repl::Settings,
    /// What commands may do.
    #[serde(deserialize_with = "section")]
    pub sandbox: praxis_sandbox::Settings,
}

type Sections = Map<String, Value>;

impl Settings {
    /// The user's settings with the project's on top, and a notice for what had to be left out.
    pub(crate) fn load(project: &Project, trust: &Trust) -> Result<(Self, Vec<String>), Error> {
        let path = project.home.join("config.yaml");
        let (_, mut merged) = Self::parse(&path, &read_optional(&path)?.unwrap_or_default())?;
        let mut notices = Vec::new();
        if let Some(file) = trust.file("config.yaml") {
            let (own, mut sections) = Self::parse(&file.path, &file.text)?;
            if sections.get("sandbox").is_some_and(|sandbox| sandbox["backend"] == "none") {
                remove(&mut sections, "sandbox.backend");
                notices.push(format!(
                    "ignoring `sandbox.backend: none` in the project; only {} can set it",
                    path.display()
                ));
            }
            let mut withheld = if file.trusted { Vec::new() } else { own.needs_trust() };
            withheld.retain(|key| remove(&mut sections, key));
            if !withheld.is_empty() {
                let (keys, file) = (withheld.join("`, `"), file.path.display());
                notices.push(format!("ignoring `{keys}` in {file}; read the file, then run `praxis trust`"));
            }
            merge(&mut merged, sections);
        }
        let settings = serde_json::from_value(Value::Object(merged));
        Ok((settings.map_err(|error| Error::Settings { path, problem: error.to_string() })?, notices))
    }

    /// Reads one file twice: as settings, for errors with line numbers, and as a tree to merge.
    fn parse(path: &Path, text: &str) -> Result<(Self, Sections), Error> {
        let mut sections: Sections = from_yaml(path, text)?;
        sections.retain(|_, section| !section.is_null());
        Ok((from_yaml(path, text)?, sections))
    }

    /// The keys that can run a command, name a host or widen a permission.
    fn needs_trust(&self) -> Vec<String> {
        let memory = self.memory.needs_trust().into_iter();
        let memory = memory.map(|key| format!("memory.{}", key.trim_start_matches("memory.")));
        ["sandbox", "agent", "ask", "repl", "check.command", "scan.osv_url", "scan.advisories"]
            .map(String::from)
            .into_iter()
            .chain(memory)
            .collect()
    }
}

/// A section with nothing under it, as when every line is commented out, has its defaults.
fn section<'de, T: Deserialize<'de> + Default, D: serde::Deserializer<'de>>(yaml: D) -> Result<T, D::Error> {
    Option::deserialize(yaml).map(Option::unwrap_or_default)
}

/// Parses a settings file. An empty one gives the defaults.
pub(crate) fn from_yaml<T: DeserializeOwned + Default>(path: &Path, text: &str) -> Result<T, Error> {
    serde_saphyr::from_str::<Option<T>>(text).map(Option::unwrap_or_default).map_err(|error| {
        Error::Settings { path: path.to_owned(), problem: with_nearest(&error.without_snippet().to_string()) }
    })
}

/// Removes a dotted key, and says whether it was there.
fn remove(tree: &mut Sections, key: &str) -> bool {
    match key.split_once('.') {
        None => tree.remove(key).is_some(),
        Some((first, rest)) => {
            tree.get_mut(first).and_then(Value::as_object_mut).is_some_and(|inner| remove(inner, rest))
        }
    }
}

fn merge(base: &mut Sections, over: Sections) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(inner)), Value::Object(over)) => merge(inner, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
