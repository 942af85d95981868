//! What a new user does first.

use serde_json::json;

use crate::harness::{Project, Run, repository};

#[test]
fn the_demo_goes_round_the_loop() {
    let project = Project::new();
    let mut demo = project.program(repository().join("scripts/demo").to_str().unwrap());
    demo.env("PRAXIS", env!("CARGO_BIN_EXE_praxis"));
    Run::of(&mut demo).expect(0).says("praxis: tampered").says("Learned").says("(verified, from ");
}

#[test]
fn init_tests_the_machine_and_leaves_no_memory_behind() {
    let project = Project::new();
    let report = project.praxis(&["init", "--json"]).expect(0).json();
    assert_eq!(report["steps"][0]["detail"], "stored a note, and recalled it by words and meaning");
    assert_eq!(report["mcp"], json!({"mcpServers": {"praxis": {"command": "praxis", "args": ["serve"]}}}));
    assert_eq!(project.praxis(&["memory", "export"]).expect(0).stdout, "");
}

#[test]
fn init_says_which_part_does_not_work() {
    let project = Project::new();
    project.configure("sandbox:\n  backend: none\n");
    project.praxis(&["init"]).expect(1).says("FAILED sandbox  commands run unconfined").says("ok     loop");
}

#[test]
fn the_official_mcp_client_stores_and_finds_a_memory_and_runs_a_check() {
    let project = Project::new();
    let client = repository().join("crates/praxis-cli/tests/mcp_client.py");
    let printed = Run::of(project.program("python").arg(client)).expect(0).json();
    assert!(
        ["store_memory", "search_memory", "check"]
            .iter()
            .all(|tool| printed["tools"].as_array().unwrap().contains(&json!(tool)))
    );
    assert_eq!(printed["found"]["data"][0]["id"], printed["stored"]["memory"]["id"]);
    assert_eq!(printed["found"]["data"][0]["content"], "Deploys go through the staging cluster first");
    assert_eq!(printed["checked"]["verdict"], "failed");
}
