//! The files that can be imported, each read into the same entry.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::Position;
use crate::embedding::hex;
use crate::error::require;
use crate::{Citation, ContextDraft, Draft, Error, Experience, Result, Version};

/// What the store works out for itself, or will not take on trust.
const IGNORED_FIELDS: [&str; 7] =
    ["status", "reason", "evidence", "origin", "superseded_at", "embedding", "similarity_score"];
const SHA256_HEX_LENGTH: usize = 64;

/// One memory from a file.
#[derive(Default)]
pub(super) struct Entry {
    pub draft: Draft,
    pub id: Option<String>,
    pub repeats: u32,
    pub updated_at: Option<Timestamp>,
    pub archived_at: Option<Timestamp>,
    pub citations: Vec<Citation>,
    pub history: Vec<Version>,
    pub contexts: Vec<ContextDraft>,
}

/// A part of a file that should hold one memory.
pub(super) enum Item<'a> {
    Line(&'a [u8]),
    Listed(Value),
}

/// Splits a file into its items: those of a JSON document's lists, or else its lines.
pub(super) fn items(bytes: &[u8]) -> Result<Vec<(Position, Item<'_>)>> {
    let lines = (1..).zip(bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii));
    let lines: Vec<_> = lines.filter(|(_, line)| !line.is_empty()).collect();
    let listed = match serde_json::from_slice(bytes) {
        Ok(Value::Array(items)) => items,
        Ok(Value::Object(mut document))
            if !document.contains_key("content") && lists(&mut document.clone()).is_some() =>
        {
            lists(&mut document).unwrap_or_default()
        }
        Ok(single) if lines.len() > 1 => vec![single],
        Err(error) if matches!(lines.first(), Some((_, b"{" | b"["))) => {
            return Err(Error::Invalid(format!("the file is not valid JSON: {error}")));
        }
        _ => {
            return Ok(lines
                .into_iter()
                .map(|(number, line)| (Position::Line(number), Item::Line(line)))
                .collect());
        }
    };
    Ok((1..).zip(listed).map(|(number, value)| (Position::Item(number), Item::Listed(value))).collect())
}

/// The lists of Prax's `memory.json` and `experiences.json`, and of `praxis memory list --json`.
fn lists(document: &mut Map<String, Value>) -> Option<Vec<Value>> {
    let names = ["facts", "experiences", "memories"].into_iter();
    names
        .filter_map(|name| document.get_mut(name)?.as_array_mut().map(std::mem::take))
        .reduce(|a, b| [a, b].concat())
}

impl Item<'_> {
    /// The item's memory, or `None` for a header.
    pub fn read(&self) -> Result<Option<Entry>> {
        let value = match self {
            Self::Listed(Value::String(text)) => {
                return Ok(Some(Entry { draft: Draft::note(text), ..Entry::default() }));
            }
            Self::Listed(value) => value.clone(),
            Self::Line(line) => serde_json::from_slice(without_checksum(line)?).map_err(|error| {
                let problem = error.to_string().replace(" at line 1 column", " at column");
                Error::Invalid(format!("not valid JSON: {problem}"))
            })?,
        };
        let Value::Object(object) = value else {
            return Err(Error::Invalid("expected a JSON object, such as {\"content\": \"…\"}".into()));
        };
        let mut fields = Fields(object);
        if fields.has("__version__") {
            return Ok(None);
        }
        let mut entry = if fields.has("content") {
            fields.memory()?
        } else if fields.has("goal") {
            Entry { draft: Draft::experience(&fields.experience()?), ..Entry::default() }
        } else {
            require!(fields.has("insight"), "`content` is missing");
            Entry { draft: Draft::experience(&fields.prax_experience()?), ..Entry::default() }
        };
        fields.read_shared(&mut entry)?;
        Ok(Some(entry))
    }
}

/// rec-praxis-rlm writes each line as `sha256|json`.
fn without_checksum(line: &[u8]) -> Result<&[u8]> {
    match line.split_at_checked(SHA256_HEX_LENGTH) {
        Some((sum, [b'|', json @ ..])) if sum.iter().all(u8::is_ascii_hexdigit) => {
            require!(
                hex(&Sha256::digest(json)).as_bytes().eq_ignore_ascii_case(sum),
                "its checksum does not match"
            );
            Ok(json)
        }
        _ => Ok(line),
    }
}

/// An object whose fields are taken out one by one, by their names in any case.
struct Fields(Map<String, Value>);

#[derive(Deserialize)]
struct Time(#[serde(deserialize_with = "crate::time::optional")] Option<Timestamp>);

impl Fields {
    fn memory(&mut self) -> Result<Entry> {
        let draft = Draft {
            content: self.required("content")?,
            kind: self.optional("kind")?,
            detail: self.optional("detail")?,
            keys: self.optional("keys")?,
            fact: self.optional("fact")?,
            ..Draft::default()
        };
        Ok(Entry {
            draft,
            repeats: self.optional("repeats")?,
            updated_at: self.time("updated_at")?,
            archived_at: self.time("archived_at")?,
            citations: self.optional("citations")?,
            history: self.optional("history")?,
            contexts: self.optional("contexts")?,
            id: None,
        })
    }

    fn experience(&mut self) -> Result<Experience> {
        Ok(Experience {
            env_features: self.optional("env_features")?,
            goal: self.required("goal")?,
            action: self.required("action")?,
            result: self.required("result")?,
            success: self.required("success")?,
        })
    }

    fn prax_experience(&mut self) -> Result<Experience> {
        let (context, action): (String, String) = (self.optional("context")?, self.required("insight")?);
        let result: String = self.optional("outcome")?;
        let success =
            ["", "completed", "success", "succeeded", "passed"].contains(&result.to_lowercase().as_str());
        let mut env_features: Vec<String> = self.optional("tags")?;
        env_features.extend(self.0.get("task_type").and_then(Value::as_str).map(str::to_owned));
        let goal = if context.trim().is_empty() { action.clone() } else { context };
        Ok(Experience { env_features, goal, action, result, success })
    }

    /// Reads what every format may have. Fields with no place of their own go into the metadata.
    fn read_shared(mut self, entry: &mut Entry) -> Result<()> {
        entry.id = self.label("id")?;
        let draft = &mut entry.draft;
        draft.category = self.label("category")?;
        draft.thread = self.label("thread")?;
        draft.confidence = self.optional("confidence")?;
        draft.metadata = self.optional("metadata")?;
        draft.created_at = self.time("created_at")?.or(self.time("createdAt")?).or(self.time("timestamp")?);
        for (name, value) in self.0 {
            if !value.is_null() && !IGNORED_FIELDS.contains(&name.as_str()) {
                draft.metadata.entry(name).or_insert(value);
            }
        }
        Ok(())
    }

    fn has(&self, name: &str) -> bool {
        self.spelling(name).is_some()
    }

    fn spelling(&self, name: &str) -> Option<&String> {
        self.0.keys().find(|key| key.trim().eq_ignore_ascii_case(name))
    }

    fn optional<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        let value =
            self.spelling(name).cloned().and_then(|key| self.0.shift_remove(&key)).unwrap_or_default();
        let parsed = serde_json::from_value::<Option<T>>(value).map(Option::unwrap_or_default);
        parsed.map_err(|error| Error::Invalid(format!("`{name}`: {error}")))
    }

    fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.optional::<Option<T>>(name)?.ok_or_else(|| Error::Invalid(format!("`{name}` is missing")))
    }

    fn time(&mut self, name: &str) -> Result<Option<Timestamp>> {
        Ok(self.optional::<Option<Time>>(name)?.and_then(|time| time.0))
    }

    /// A name, which may be written as a number.
    fn label(&mut self, name: &str) -> Result<Option<String>> {
        match self.optional(name)? {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text)),
            Value::Number(number) => Ok(Some(number.to_string())),
            _ => Err(Error::Invalid(format!("`{name}` must be a string"))),
        }
    }
}
