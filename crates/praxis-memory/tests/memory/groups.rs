//! Contexts, snapshots, contradictions and compaction.

use praxis_memory::{
    CompactOptions, ContextDraft, Draft, Edit, Error, Fact, Filter, Memory, Query, Relation, SnapshotDraft,
};
use serde_json::json;

use crate::{World, contents, notes};

fn add(memory: &Memory, text: &str) -> String {
    memory.add(Draft::note(text)).unwrap().record.id
}

fn context(memory: &Memory, name: &str, ids: &[String]) {
    memory.create_context(ContextDraft { name: name.into(), ..ContextDraft::default() }).unwrap();
    memory.add_to_context(name, ids).unwrap();
}

#[test]
fn a_search_keeps_to_its_context() {
    let world = World::new();
    let memory = notes(world.project("a"), &["token outside"]);
    let inside = [add(&memory, "token inside")];
    context(&memory, "auth", &inside);
    let query =
        Query { filter: Filter { context: Some("auth".into()), ..Filter::default() }, ..Query::new("token") };
    assert_eq!(contents(&memory, &query), ["token inside"]);
    assert!(matches!(world.project("b").recall(&query), Err(Error::NotFound { what: "context", .. })));
    assert_eq!(memory.remove_from_context("auth", &inside).unwrap().memory_count, 0);
    assert!(contents(&memory, &query).is_empty());
}

#[test]
fn a_snapshot_ignores_edits_keeps_to_its_budget_and_expires() {
    let world = World::new();
    let memory = world.project("a");
    let ids = vec![add(&memory, "before"), add(&memory, &"long ".repeat(500))];
    let draft = SnapshotDraft { memory_ids: ids.clone(), max_tokens: Some(200), ..SnapshotDraft::default() };
    let taken = memory.create_snapshot(draft.clone()).unwrap();
    assert_eq!(taken.left_out, ids[1..]);
    memory.update(&ids[0], Edit { content: Some("after".into()), ..Edit::default() }).unwrap();
    let opened = memory.snapshot(&taken.snapshot.id).unwrap();
    assert_eq!((opened.memories[0].content.as_str(), &opened.snapshot), ("before", &taken.snapshot));

    let fleeting = memory.create_snapshot(SnapshotDraft { ttl_hours: Some(1e-12), ..draft }).unwrap();
    assert!(matches!(memory.snapshot(&fleeting.snapshot.id), Err(Error::Expired(_))));
    assert_eq!(memory.snapshots().unwrap(), [taken.snapshot]);
}

#[test]
fn contradictions_come_with_their_evidence_with_or_without_a_model() {
    for settings in [json!({}), json!({"embedding": {"model": "none"}})] {
        let world = World::new();
        let memory = world.open("a", settings).unwrap();
        let limits =
            [add(&memory, "The rate limit is 100 a minute"), add(&memory, "The rate limit is 500 a minute")];
        let memory = notes(memory, &["The staging pool holds 5", "The production pool holds 50"]);
        for object in ["Heroku", "Fly"] {
            let fact = Fact {
                subject: "app".into(),
                relation: "runs on".into(),
                object: object.into(),
                ..Fact::default()
            };
            memory.add(Draft::fact(fact)).unwrap();
        }
        let found = memory.contradictions(None).unwrap();
        assert_eq!(found.len(), 2);
        assert!(found[0].evidence.starts_with("\"app runs on Fly\" superseded \"app runs on Heroku\""));
        assert!(found[1].evidence.starts_with("500 against 100"));
        assert_eq!([&found[1].target_memory_id, &found[1].source_memory_id], limits.each_ref());

        context(&memory, "limits", &limits);
        let graph = memory.graph(Some("limits"), None).unwrap();
        assert_eq!((graph.memories.len(), graph.relationships[0].relation), (2, Relation::Contradicts));
        let insights = memory.insights(Some("limits")).unwrap();
        assert_eq!(
            insights.iter().map(|insight| insight.topic).collect::<Vec<_>>(),
            ["period", "themes", "contradictions"]
        );
    }
}

#[test]
fn compact_merges_rewordings_only_and_can_be_undone() {
    let texts = [
        "Run the database migrations before each deploy",
        "run database migrations before each deploy.",
        "Run the database migrations after each deploy",
        "Never run the database migrations before each deploy",
        "Run the 2 database migrations before each deploy",
        "Convert celsius to fahrenheit",
        "Convert fahrenheit to celsius",
    ];
    let world = World::new();
    let memory = notes(world.open("a", json!({})).unwrap(), &texts);
    let count = || memory.stats().unwrap().total_memories;
    let planned = memory.compact(CompactOptions { dry_run: true, ..CompactOptions::default() }).unwrap();
    assert_eq!(planned.merged.iter().map(|merged| merged.content.as_str()).collect::<Vec<_>>(), [texts[1]]);
    assert_eq!(count(), 7);
    assert_eq!(memory.compact(CompactOptions::default()).unwrap().merged, planned.merged);
    assert_eq!((count(), memory.undo_compact().unwrap(), count()), (6, 1, 7));

    memory.compact(CompactOptions::default()).unwrap();
    memory.delete(&planned.merged[0].into).unwrap();
    assert!(memory.get(&planned.merged[0].id).is_err());
}

#[test]
fn compact_archives_the_least_useful_and_spares_contexts() {
    let world = World::new();
    let memory = notes(world.project("a"), &["recalled", "repeated", "repeated", "idle"]);
    let grouped = memory.add(Draft { confidence: Some(0.1), ..Draft::note("grouped") }).unwrap().record.id;
    context(&memory, "kept", &[grouped]);
    contents(&memory, &Query::new("recalled"));
    let archived =
        memory.compact(CompactOptions { max_size: Some(3), ..CompactOptions::default() }).unwrap().archived;
    assert_eq!(archived.iter().map(|memory| memory.content.as_str()).collect::<Vec<_>>(), ["idle"]);
    assert!(contents(&memory, &Query::new("idle")).is_empty());
    assert_eq!(memory.archived(10).unwrap().total_available, 1);

    assert!(memory.add(Draft::note("idle")).unwrap().repeated);
    assert_eq!(contents(&memory, &Query::new("idle")), ["idle"]);
}
