use praxis_memory::{
    CompactOptions, ContextDraft, Draft, Edit, Fact, Filter, Kind, Memory, Position, Proof, Status,
};
use proptest::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{World, lesson, notes, object, seeded, token};

fn exported(memory: &Memory) -> String {
    let mut bytes = Vec::new();
    memory.export(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn imported(bytes: &[u8]) -> Vec<Value> {
    let world = World::new();
    let memory = world.project("a");
    assert_eq!(memory.import(bytes).unwrap().rejected, []);
    exported(&memory).lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
#[expect(clippy::disallowed_methods, reason = "this tests that a proof does not travel")]
fn export_then_import_loses_nothing_but_status() {
    let world = World::new();
    let memory = notes(world.project("a"), &["twice", "twice", "Keep the logs", "keep logs."]);
    std::fs::write(memory.project().join("a.py"), "x").unwrap();
    let draft = Draft {
        thread: Some("t".into()),
        confidence: Some(0.8),
        metadata: object(json!({"k": [1]})),
        ..Draft::note("old")
    };
    let id = memory.add(draft).unwrap().record.id;
    memory.update(&id, Edit { content: Some("see a.py".into()), ..Edit::default() }).unwrap();
    memory
        .create_context(ContextDraft {
            name: "auth".into(),
            description: Some("login".into()),
            category: None,
        })
        .unwrap();
    memory.add_to_context("auth", &[id]).unwrap();
    for port in ["1", "2", "1"] {
        let fact =
            Fact { subject: "api".into(), relation: "port".into(), object: port.into(), ..Fact::default() };
        memory.add(Draft::fact(fact)).unwrap();
    }
    let proved = memory.add(lesson("fix", "key")).unwrap().record.id;
    assert_eq!(memory.compact(CompactOptions::default()).unwrap().merged.len(), 1);
    let unproved = exported(&memory);
    memory.prove(&proved, &Proof::from_runs("pytest".into(), 2, 2)).unwrap();

    let elsewhere = World::new();
    let copy = elsewhere.project("b");
    assert_eq!(copy.import(exported(&memory).as_bytes()).unwrap().imported, 8);
    assert_eq!(exported(&copy), unproved);
    assert_eq!(copy.find_by_keys(&["key".into()]).unwrap()[0].status, Status::Unverified);

    let again = copy.import(unproved.as_bytes()).unwrap();
    assert_eq!((again.imported, again.duplicates), (0, 8));
    assert_eq!(exported(&copy), unproved);
}

#[test]
fn bad_lines_are_reported_by_number_and_the_rest_imported() {
    let file = b"{\"content\": \"one\"}\n\n{oops\n{\"text\": \"x\"}\n{\"content\": 4}\n\
        {\"content\": \"x\", \"created_at\": \"01/02/2024\"}\n{\"content\": \"caf\xE9\"}\n7\n{\"content\": \"two\"}";
    let world = World::new();
    let outcome = world.project("a").import(&file[..]).unwrap();
    assert_eq!(outcome.imported, 2);
    let lines: Vec<_> = outcome.rejected.iter().map(|rejection| rejection.position).collect();
    assert_eq!(lines, [3, 4, 5, 6, 7, 8].map(Position::Line));
    assert_eq!(outcome.rejected[1].to_string(), "line 4: `content` is missing");
    assert!(outcome.rejected[3].error.contains("`01/02/2024` is not an ISO 8601 time"));
}

#[test]
fn files_as_people_save_them_give_the_same_memories() {
    let clean = "{\"id\": \"a\", \"content\": \"café\", \"created_at\": \"2025-03-04T05:06:07Z\"}\n";
    let utf16: Vec<u8> = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        format!("\u{FEFF}\r\n{}  \r\n\r\n", clean.replace('\n', "\r\n")).into_bytes(),
        clean.replace("content", "Content").replace("T05:06:07Z", " 05:06:07").into_bytes(),
        clean.replace("05:06:07Z", "07:06:07+02:00").into_bytes(),
        format!("[\n{clean}]").into_bytes(),
        clean.replace(", ", ",\n  ").into_bytes(),
        utf16,
    ] {
        assert_eq!(imported(&variant), imported(clean.as_bytes()), "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn rec_praxis_files_become_experiences_if_their_checksums_hold() {
    let line = json!({
        "env_features": ["python"], "goal": "speed up", "action": "indexed", "result": "fast", "success": true,
        "timestamp": 1_767_225_600.5, "embedding": [0.1], "cost": null, "metadata": {"a": 1}, "tags": ["db"],
    })
    .to_string();
    let sum = Sha256::digest(&line).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
    let file = format!("{{\"__version__\": \"2.0\"}}\n{sum}|{line}\n");
    for records in [imported(file.as_bytes()), imported(line.as_bytes())] {
        assert_eq!(records.len(), 1);
        assert_eq!(records[0]["content"], "speed up\nAction: indexed\nResult: fast");
        assert_eq!(records[0]["metadata"], json!({"a": 1, "tags": ["db"]}));
        assert_eq!(records[0]["created_at"], "2026-01-01T00:00:00.5Z");
    }
    let outcome = World::new().project("a").import(file.replace("fast", "slow").as_bytes()).unwrap();
    assert_eq!(outcome.rejected[0].to_string(), "line 2: its checksum does not match");
}

#[test]
fn prax_files_become_notes_and_experiences() {
    let facts = json!({"facts": [
        "plain", {"id": "f1", "content": "uses uv", "category": "context", "confidence": 0.9, "createdAt": "2025-01-02T03:04:05"},
    ]});
    let records = imported(format!("{facts:#}").as_bytes());
    assert_eq!((&records[0]["content"], &records[1]["confidence"]), (&json!("plain"), &json!(0.9)));
    assert_eq!(records[1]["created_at"], "2025-01-02T03:04:05Z");

    let experiences = json!({"experiences": [
        {"task_type": "debug", "context": "flaky test", "insight": "seed it", "outcome": "failed", "tags": ["pytest"], "project": "p"},
    ]});
    let world = World::new();
    let memory = world.project("a");
    memory.import(experiences.to_string().as_bytes()).unwrap();
    let record = memory.list(&Filter::default(), 1).unwrap().memories.remove(0);
    assert_eq!((record.kind, record.is_failure(), record.features().len()), (Kind::Experience, true, 2));
    assert_eq!(record.metadata, object(json!({"task_type": "debug", "project": "p"})));
}

#[test]
fn an_import_is_redacted_history_and_all() {
    let history = json!([{"content": token(), "category": null, "replaced_at": "2025-01-01T00:00:00Z"}]);
    let line = json!({"id": token(), "content": token(), "extra": token(), "history": history, "contexts": [{"name": token()}]});
    assert!(!imported(line.to_string().as_bytes())[0].to_string().contains(&token()));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_line_is_imported_or_rejected(
        lines in prop::collection::vec(r#"\{"(content|goal|insight)": ("\PC{0,6}"|1|null)(, "(fact|kind|timestamp|id)": (1e99|"x"|\{\}))?\}|x\PC{0,9}"#, 0..12)
    ) {
        let world = World::new();
        let outcome = world.project("a").import(lines.join("\n").as_bytes()).unwrap();
        prop_assert_eq!(outcome.imported + outcome.duplicates + outcome.rejected.len(), lines.len());
    }
}
