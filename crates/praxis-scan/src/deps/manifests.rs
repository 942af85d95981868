//! `pyproject.toml`, and the lock files of uv, Poetry, PDM, Pipenv and the `pylock.toml` standard.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::requirements::{self, requirement};
use super::{Entries, Entry, normalised};

/// Whether a file that nobody named is one to read.
pub fn is_manifest(path: &Path) -> bool {
    let name = pattern!(
        r"(^|/)(([\w.-]*requirements[\w.-]*|constraints|requirements/[\w.-]+)\.txt|pyproject\.toml|(uv|poetry|pdm|Pipfile)\.lock|pylock\.([\w-]+\.)?toml)$"
    );
    path.to_str().is_some_and(|path| name.is_match(path))
}

pub fn read(path: &Path, text: &str) -> Entries {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let parsed: Result<Value, String> = match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
        _ if name.contains("requirements") && !name.ends_with("toml") => return requirements::read(text),
        "json" | "lock" if text.trim_start().starts_with('{') => {
            serde_json::from_str(text).map_err(|error| error.to_string())
        }
        "toml" | "lock" => toml::from_str(text).map_err(|error| error.message().to_owned()),
        _ => return requirements::read(text),
    };
    let document = match parsed {
        Ok(document) => document,
        Err(problem) => return vec![(0..0, Entry::Invalid(format!("cannot be parsed: {problem}")))],
    };
    let entries = locked(&document).chain(pipenv(&document)).chain(declared(&document));
    let places = places(text);
    let located = |(entry, written): (Entry, &str)| (places.get(written).cloned().unwrap_or_default(), entry);
    entries.map(located).collect()
}

/// An entry, with the text by which to find its place.
type Found<'d> = (Entry, &'d str);

fn locked(document: &Value) -> impl Iterator<Item = Found<'_>> {
    list(&document["package"]).chain(list(&document["packages"])).filter_map(|package| {
        let (name, source) = (package["name"].as_str()?, &package["source"]);
        let has = |keys: &[&str]| {
            keys.iter().any(|key| {
                package.get(key).or(source.get(key)).is_some_and(|value| *value != false)
                    || source["type"] == *key
            })
        };
        let entry = match package["version"].as_str() {
            _ if has(&["virtual", "editable", "directory", "path"]) => return None,
            Some(version) => Entry::Pinned { name: normalised(name), version: version.to_owned() },
            None => Entry::Loose { name: normalised(name) },
        };
        Some((entry, name))
    })
}

fn pipenv(document: &Value) -> impl Iterator<Item = Found<'_>> {
    let groups = table(document).filter(|(name, _)| {
        document.get("_meta").is_some() && *name != "_meta" || matches!(*name, "default" | "develop")
    });
    let packages =
        groups.flat_map(|(_, group)| table(group)).filter(|(_, package)| package.get("path").is_none());
    packages.map(|(name, package)| {
        (
            requirement(&format!(
                "{name}{}",
                package["version"].as_str().unwrap_or_default().trim_matches('*')
            )),
            name,
        )
    })
}

fn declared(document: &Value) -> impl Iterator<Item = Found<'_>> {
    let (project, tool) = (&document["project"], &document["tool"]);
    let groups =
        [&project["optional-dependencies"], &document["dependency-groups"], &tool["pdm"]["dev-dependencies"]];
    let lists = [&project["dependencies"], &tool["uv"]["dev-dependencies"]]
        .into_iter()
        .chain(groups.into_iter().flat_map(table).map(|(_, group)| group));
    let standard = lists
        .flat_map(list)
        .filter_map(Value::as_str)
        .map(|text| (requirement(text.trim_start_matches("-e ")), text));

    let poetry = &tool["poetry"];
    let tables = [&poetry["dependencies"], &poetry["dev-dependencies"]]
        .into_iter()
        .chain(table(&poetry["group"]).map(|(_, group)| &group["dependencies"]));
    // To Poetry, a bare version is an exact one.
    let poetry = tables.flat_map(table).filter(|(name, _)| *name != "python").map(|(name, wanted)| {
        let version =
            wanted.as_str().or(wanted["version"].as_str()).unwrap_or_default().trim_start_matches('=').trim();
        let is_exact = version.parse::<pep440_rs::Version>().is_ok();
        (
            if is_exact {
                Entry::Pinned { name: normalised(name), version: version.to_owned() }
            } else {
                Entry::Loose { name: normalised(name) }
            },
            name,
        )
    });
    standard.chain(poetry)
}

/// Where each name or quoted string is. A package's own `name = "…"` line comes before a mention of it.
fn places(text: &str) -> HashMap<&str, Range<usize>> {
    let mentions = pattern!(r#"(?m)"([^"\n]+)"|'([^'\n]+)'|^([A-Za-z0-9._-]+) *="#).captures_iter(text);
    let mut places = HashMap::new();
    for found in pattern!(r#"(?m)^name *= *["']([^"'\n]+)"#).captures_iter(text).chain(mentions) {
        for written in found.iter().skip(1).flatten() {
            places.entry(written.as_str()).or_insert(written.range());
        }
    }
    places
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn table(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}
