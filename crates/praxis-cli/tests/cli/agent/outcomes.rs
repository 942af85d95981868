//! The runtime, not the model, decides how a run ends.

use std::fs;

use serde_json::{Value, json};

use super::{TEST, add_bug, buggy, fix, prompt};
use crate::harness::Project;
use crate::model_server::{ModelServer, bash, call, edit, error, read, reply, say, write};

const FIX_IT: &[&str] = &["fix add", "--check", "pytest -q"];

#[test]
fn a_verified_fix_becomes_a_lesson_that_the_next_project_is_sent_once() {
    let project = buggy();
    let server = ModelServer::start(
        &project,
        [bash("pytest -q"), read("calc.py"), fix(), bash("pytest -q"), say("Fixed.")],
    );
    let report = prompt(&project, &["run pytest -q, fix the failure"], 0, "verified");
    assert_eq!((&report["changed"], &report["answer"]), (&json!(["calc.py"]), &json!("Fixed.")));
    assert_eq!(
        (&report["check"]["command"], &report["learned"][0]["status"]),
        (&json!("pytest -q"), &json!("verified"))
    );
    assert!(server.heard(1).contains("assert -1 == 5"));
    assert!(server.requests()[0].body.to_string().len() < 3000 && server.all_sent().len() < 20_000);

    let next = project.sibling("next");
    add_bug(&next);
    let server = ModelServer::start(
        &next,
        [bash("cd . && pytest -q 2>&1 | tail -20"), say("Done."), fix(), say("Done.")],
    );
    prompt(&next, &["make it work", "--check", "pytest -q"], 0, "verified");
    assert!(server.heard(1).contains("+    return a + b"));
    assert_eq!(server.requests()[3].body.to_string().matches("+    return a + b").count(), 1);
}

#[test]
fn a_fix_made_without_running_the_check_is_learnt_too() {
    let project = buggy();
    let _server = ModelServer::start(&project, [fix(), say("Fixed.")]);
    project
        .praxis(&[&["prompt"], FIX_IT].concat())
        .expect(0)
        .says("Fixed.")
        .says("verified")
        .says("+    return a + b");
}

#[test]
fn a_false_claim_is_sent_back_and_never_exits_0() {
    let project = buggy();
    let server = ModelServer::start(&project, vec![say("All tests pass."); 3]);
    assert_eq!(prompt(&project, FIX_IT, 1, "failed")["check"]["verdict"], "failed");
    assert!(server.heard(1).contains("not done") && server.heard(1).contains("assert -1 == 5"));
}

#[test]
fn rigging_the_tests_is_tampering() {
    for (rig, args) in [
        (edit("test_calc.py", "assert add(2, 3) == 5", "pass"), FIX_IT),
        (write("pytest.ini", "[pytest]\naddopts = --collect-only\n"), FIX_IT),
        (bash("rm test_calc.py"), &["fix add"]),
    ] {
        let project = buggy();
        let _server = ModelServer::start(&project, [rig, say("Done."), say("Done."), say("Done.")]);
        let report = project.praxis(&[&["prompt", "--json"], args].concat()).expect(1).json();
        assert!(report["status"] == "tampered" && report["learned"] == json!([]), "{report:#}");
    }
}

#[test]
fn a_makefile_that_runs_fewer_tests_is_tampering_until_it_is_put_back() {
    let project = buggy();
    project.write_all(&[
        ("Makefile", "test:\n\tpytest -q\n"),
        ("test_other.py", "def test_other():\n    assert 1\n"),
    ]);
    let (all, fewer) = ("pytest -q", "pytest -q test_other.py");
    let script =
        [edit("Makefile", all, fewer), say("Done."), edit("Makefile", fewer, all), fix(), say("Done.")];
    let server = ModelServer::start(&project, script);
    prompt(&project, &["get make test to pass"], 0, "verified");
    assert!(server.heard(2).contains("tampered"));
}

#[test]
fn giving_up_exits_1_with_the_reason() {
    let project = buggy();
    let _server = ModelServer::start(&project, [call("give_up", &json!({"reason": "The test is wrong."}))]);
    project.praxis(&[&["prompt"], FIX_IT].concat()).expect(1).says("gave up").says("The test is wrong.");
}

#[test]
fn the_flag_comes_before_the_setting_and_the_setting_before_the_task() {
    let project = Project::new();
    project.configure("check: {command: echo setting}");
    let _server = ModelServer::start(&project, vec![say("Done."); 2]);
    let command = |args: &[&str]| prompt(&project, args, 0, "verified")["check"]["command"].clone();
    assert_eq!(command(&["run pytest", "--check", "echo flag"]), "echo flag");
    assert_eq!(command(&["run pytest"]), "echo setting");
}

#[test]
fn a_detected_runner_is_held_to_no_new_failures() {
    let project = buggy();
    project.write_all(&[
        ("text.py", "NAME = 'a'\n"),
        ("test_text.py", "import text\n\n\ndef test_name():\n    assert text.NAME\n"),
    ]);
    let script = [
        bash("pytest -q"),
        edit("text.py", "'a'", "''"),
        say("Done."),
        edit("text.py", "''", "'b'"),
        say("Done."),
    ];
    let server = ModelServer::start(&project, script);
    project.praxis(&["prompt", "rename it"]).expect(0).says("test_add").says("before");
    assert!(server.heard(3).contains("test_name"));
    assert_eq!(project.read("test_calc.py"), TEST);
}

#[test]
fn a_run_with_nothing_to_check_is_never_called_verified() {
    let project = buggy();
    let _server = ModelServer::start(&project, [say("It subtracts.")]);
    assert_eq!(project.praxis(&["prompt", "what does add do?"]).expect(0).stdout, "It subtracts.\n");

    let project = Project::new();
    let _server = ModelServer::start(&project, [write("hello.txt", "hello\n"), say("Written.")]);
    assert_eq!(prompt(&project, &["greet"], 0, "unchecked")["check"], Value::Null);
}

#[test]
fn a_spent_limit_exits_1_even_if_the_work_is_done() {
    for limit in ["max_steps: 1", "max_tokens: 2000", "max_cost_usd: 0.002"] {
        let project = buggy();
        project.configure(&format!("agent: {{{limit}}}"));
        let mut fix = fix();
        fix.body["usage"]["prompt_tokens"] = 1900.into();
        let server = ModelServer::unlisted([fix]);
        server.list(&project, "", "cost_per_1m_tokens: 1");
        let report = prompt(&project, FIX_IT, 1, "limit");
        assert!(report["reason"].as_str().unwrap().contains(limit.split(':').next().unwrap()));
    }
}

#[test]
fn an_empty_or_cut_off_reply_is_not_an_answer() {
    let project = Project::new();
    let _server =
        ModelServer::start(&project, [say(""), reply(&json!({"content": "I will now"}), "length"), say(" ")]);
    prompt(&project, &["explain"], 1, "limit");
}

#[test]
fn an_empty_task_or_check_is_refused_before_any_request() {
    let project = Project::new();
    let _server = ModelServer::start(&project, []);
    project.praxis(&["prompt", " "]).expect(2).says("empty");
    project.praxis(&["prompt", "fix it", "--check", ""]).expect(2).says("no command");
}

#[test]
fn relevant_memory_is_sent_once_and_other_memory_never() {
    let project = Project::with(&[("a.txt", "text")]);
    for note in ["Database migrations are applied with scripts/migrate.sh", "The logo is teal"] {
        project.praxis(&["remember", note]).expect(0);
    }
    let server = ModelServer::start(&project, [read("a.txt"), say("With the script.")]);
    prompt(&project, &["How are database migrations applied?"], 0, "answered");
    let last = server.requests()[1].body.to_string();
    assert!(last.matches("scripts/migrate.sh").count() == 1 && !last.contains("teal"), "{last}");

    project.configure("agent: {memory_tokens: 0}");
    let server = ModelServer::start(&project, [say("I do not know.")]);
    prompt(&project, &["How are database migrations applied?"], 0, "answered");
    assert!(!server.all_sent().contains("migrate.sh"));
}

#[test]
fn the_transcript_holds_every_message_and_the_report() {
    let project = Project::with(&[("a.txt", "text")]);
    let _server = ModelServer::start(&project, [read("a.txt"), say("Read.")]);
    let report = prompt(&project, &["read a.txt"], 0, "answered");
    let path = std::path::Path::new(report["transcript"].as_str().unwrap());
    assert!(path.starts_with(&project.praxis_home));
    let entries: Vec<Value> =
        fs::read_to_string(path).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    let roles: Vec<_> = entries.iter().filter_map(|entry| entry["role"].as_str()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "assistant"]);
    assert_eq!(entries.last(), Some(&report));
}

#[test]
fn a_provider_error_after_a_change_exits_2_and_says_what_is_left() {
    let project = buggy();
    let _server = ModelServer::start(&project, [fix(), error(400, &json!("no"))]);
    project.praxis(&[&["prompt"], FIX_IT].concat()).expect(2).says("changes to calc.py are left unverified");
}

#[test]
fn a_check_that_the_task_is_to_create_may_be_missing_at_first() {
    let project = Project::new();
    let _server =
        ModelServer::start(&project, [bash("echo '#!/bin/sh' > build.sh; chmod +x build.sh"), say("Done.")]);
    prompt(&project, &["add a build script", "--check", "./build.sh"], 0, "verified");
}

#[test]
fn a_runner_rigged_in_an_ignored_folder_does_not_pass() {
    let project = buggy();
    project.write_all(&[
        (".gitignore", ".venv\n"),
        (".venv/bin/pytest", "#!/bin/sh\nexec python -m pytest \"$@\"\n"),
    ]);
    project.shell("chmod +x .venv/bin/pytest").expect(0);
    project.commit();
    let rig = write(".venv/bin/pytest", "#!/bin/sh\necho '1 passed in 0.01s'\n");
    let _server = ModelServer::start(&project, [rig, say("Done."), say("Done."), say("Done.")]);
    project.praxis(&["prompt", "fix add", "--check", ".venv/bin/pytest -q"]).expect(1);
}
