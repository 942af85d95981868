use praxis_memory::{Demotion, Draft, Edit, Error, Kind, MAX_CONTENT_BYTES, Proof, Status};
use serde_json::json;

use crate::{World, lesson, object, token};

#[test]
fn text_is_kept_byte_for_byte() {
    let memory = World::new();
    let text = "  Result<Vec<String>, Error>\r\n'; DROP TABLE records; -- 数据库 \0 task-scheduler-main ";
    let stored = memory.project("a").add(Draft::note(text)).unwrap();
    assert_eq!(memory.project("a").get(&stored.record.id).unwrap(), stored.record);
    assert_eq!((stored.record.content.as_str(), stored.redacted), (text, 0));
}

#[test]
fn credentials_are_redacted_everywhere_but_in_keys() {
    let world = World::new();
    let draft = Draft {
        detail: json!({"diff": format!("+{}", token()), "runs": [token()]}),
        metadata: object(json!({"password": "k9".repeat(5)})),
        keys: vec![token()],
        ..Draft::note(format!("push with {}", token()))
    };
    let stored = world.project("a").add(draft).unwrap();
    assert_eq!(stored.redacted, 4);
    assert_eq!(stored.record.content, "push with [REDACTED:github-token]");
    assert_eq!(stored.record.diff(), Some("+[REDACTED:github-token]"));
    assert_eq!(stored.record.metadata["password"], "[REDACTED:secret]");
    assert_eq!(stored.record.keys, [token()]);
}

#[test]
fn only_an_exact_repeat_reinforces() {
    let world = World::new();
    let memory = world.project("a");
    let note = |metadata| Draft { metadata: object(metadata), ..Draft::note("use tabs") };
    let first = memory.add(note(json!({"a": 1, "b": 2}))).unwrap();
    let again = memory.add(note(json!({"b": 2, "a": 1}))).unwrap();
    assert_eq!((again.repeated, again.record.repeats, &again.record.id), (true, 1, &first.record.id));

    let same = || note(json!({"a": 1, "b": 2}));
    for other in [
        note(json!({"a": 1})),
        Draft { category: Some("facts".into()), ..same() },
        Draft { thread: Some("t".into()), ..same() },
        Draft { detail: json!(1), ..same() },
    ] {
        assert!(!memory.add(other).unwrap().repeated);
    }
    assert!(!world.project("b").add(same()).unwrap().repeated);
}

#[test]
fn lessons_cross_projects_and_notes_do_not() {
    let world = World::new();
    let (a, b) = (world.project("a"), world.project("b"));
    let note = a.add(Draft::note("private")).unwrap().record;
    a.add(lesson("fix", "k1")).unwrap();
    assert!(matches!(b.get(&note.id), Err(Error::NotFound { .. })));
    assert!(matches!(b.delete(&note.id), Err(Error::NotFound { .. })));
    let found = b.find_by_keys(&["k0".into(), "k1".into()]).unwrap();
    assert_eq!(found.iter().map(|record| record.origin.as_deref()).collect::<Vec<_>>(), [Some(a.project())]);
    assert_eq!(
        (a.of_project(Kind::Lesson).unwrap().len(), b.of_project(Kind::Lesson).unwrap().len()),
        (1, 0)
    );
}

#[test]
fn a_project_that_opts_out_neither_gives_nor_takes() {
    let world = World::new();
    let open = world.project("open");
    let closed = world.open("closed", json!({"share": false})).unwrap();
    open.add_unembedded(lesson("open fix", "k")).unwrap();
    closed.add_unembedded(lesson("closed fix", "k")).unwrap();
    for (memory, own) in [(&open, "open fix"), (&closed, "closed fix")] {
        let found = memory.find_by_keys(&["k".into()]).unwrap();
        assert_eq!(found.iter().map(|record| record.content.as_str()).collect::<Vec<_>>(), [own]);
    }
}

#[test]
#[expect(clippy::disallowed_methods, reason = "this tests what the store does with a proof")]
fn a_proof_verifies_until_the_content_changes() {
    let world = World::new();
    let memory = world.project("a");
    let id = memory.add(lesson("fix", "k")).unwrap().record.id;
    assert!(memory.prove(&id, &Proof::from_runs("pytest".into(), 0, 2)).is_err());
    assert_eq!(memory.prove(&id, &Proof::from_runs("pytest".into(), 2, 2)).unwrap().status, Status::Verified);

    let relabelled =
        memory.update(&id, Edit { category: Some("patterns".into()), ..Edit::default() }).unwrap();
    assert_eq!(relabelled.record.status, Status::Verified);
    let edited = memory.update(&id, Edit { content: Some("other fix".into()), ..Edit::default() }).unwrap();
    assert_eq!((edited.record.status, edited.record.evidence), (Status::Unverified, None));
    let history = memory.inspect(&id).unwrap().history;
    assert_eq!(
        history.iter().map(|old| old.category.as_deref()).collect::<Vec<_>>(),
        [None, Some("patterns")]
    );

    memory.demote(&id, Demotion::Refuted, "the error is back").unwrap();
    assert_eq!(memory.get(&id).unwrap().reason.as_deref(), Some("the error is back"));
}

#[test]
fn a_lesson_from_another_project_shows_forty_lines_of_diff() {
    let world = World::new();
    let draft = Draft { detail: json!({"diff": "+x\n".repeat(100)}), ..lesson("fix", "k") };
    let id = world.project("a").add(draft).unwrap().record.id;
    let lines = |project| world.project(project).get(&id).unwrap().abridged().diff().unwrap().lines().count();
    assert_eq!((lines("a"), lines("b")), (100, 40));
}

#[test]
fn a_note_is_stale_while_a_file_that_it_cites_differs() {
    let world = World::new();
    let memory = world.project("a");
    std::fs::create_dir(memory.project().join("src")).unwrap();
    let file = memory.project().join("src/auth.py");
    std::fs::write(&file, "one").unwrap();
    let id = memory.add(Draft::note("Tested the login (`src/auth.py:12`), e.g. by hand.")).unwrap().record.id;
    let state = || memory.get(&id).map(|record| (record.status, record.reason)).unwrap();

    std::fs::write(&file, "two").unwrap();
    assert_eq!(state(), (Status::Stale, Some("src/auth.py has changed".into())));
    std::fs::write(&file, "one").unwrap();
    assert_eq!(state(), (Status::Unverified, None));
    std::fs::remove_file(&file).unwrap();
    assert_eq!(state(), (Status::Stale, Some("src/auth.py is gone".into())));
}

#[test]
fn unusable_drafts_are_refused_with_the_cause() {
    let world = World::new();
    let memory = world.project("a");
    for (draft, cause) in [
        (Draft::note(" \n"), "needs some content"),
        (Draft::note("x".repeat(MAX_CONTENT_BYTES + 1)), "at most 1048576"),
        (Draft { confidence: Some(f64::NAN), ..Draft::note("x") }, "between 0 and 1"),
    ] {
        let message = memory.add(draft).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
