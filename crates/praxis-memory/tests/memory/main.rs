//! The memory's behaviour, through its public API and a real SQLite store.
#![expect(clippy::unwrap_used, reason = "a helper that cannot do its job should fail the test")]

mod durability;
mod embedders;
mod groups;
mod meaning;
mod recall;
mod records;
mod transfer;

use std::path::PathBuf;

use praxis_memory::{Draft, Kind, Memory, Query, Settings};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

/// A home folder, and room for projects beside it.
struct World {
    root: TempDir,
}

impl World {
    fn new() -> Self {
        Self { root: TempDir::new().expect("a temporary folder") }
    }

    fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    fn open(&self, project: &str, settings: Value) -> praxis_memory::Result<Memory> {
        let folder = self.root.path().join(project);
        std::fs::create_dir_all(&folder).expect("a project folder");
        let settings: Settings = serde_json::from_value(settings).expect("valid settings");
        Memory::open(&self.home(), &folder, &settings)
    }

    /// A project that searches by words alone, and so needs no model.
    fn project(&self, name: &str) -> Memory {
        self.open(name, json!({"embedding": {"model": "none"}})).expect("the store opens")
    }
}

fn lesson(content: &str, key: &str) -> Draft {
    let detail = json!({"title": content, "diff": "-old\n+new\n"});
    Draft { kind: Kind::Lesson, keys: vec![key.into()], detail, ..Draft::note(content) }
}

fn notes(memory: Memory, texts: &[&str]) -> Memory {
    for text in texts {
        assert_eq!(memory.add(Draft::note(*text)).unwrap().notice, None);
    }
    memory
}

fn contents(memory: &Memory, query: &Query) -> Vec<String> {
    memory.recall(query).unwrap().hits.into_iter().map(|hit| hit.record.content).collect()
}

/// Imports `count` notes, which is enough to give the index a file when it is several hundred.
fn fill(memory: &Memory, count: usize) {
    let lines: Vec<String> =
        (0..count).map(|number| json!({"content": format!("filler n{number}x")}).to_string()).collect();
    assert_eq!(memory.import(lines.join("\n").as_bytes()).unwrap().imported, count);
}

fn seeded() -> Config {
    Config { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn object(value: Value) -> Map<String, Value> {
    serde_json::from_value(value).expect("a JSON object")
}

/// A string in the shape of a credential.
fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}
