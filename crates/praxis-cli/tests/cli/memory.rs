//! Memory through the binary: what only a real process shows.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::Project;

fn without_model() -> Project {
    let project = Project::new();
    project.configure("memory: {embedding: {model: none}}");
    project
}

#[test]
fn the_tools_keep_rembrs_shapes() {
    let project = Project::new();
    let mut mcp = project.mcp();
    let mut call = |tool: &str, arguments: Value| {
        let reply = mcp.call(tool, &arguments);
        assert_eq!(reply["success"], true, "{tool}: {reply}");
        reply
    };
    let note = json!({"content": "The rate limit is 100", "category": "facts", "metadata": {"task": "t1"}});
    let id = call("store_memory", note)["memory"]["id"].clone();
    let other = call("store_memory", json!({"content": "The rate limit is 5"}))["memory"]["id"].clone();
    let found = call("search_memory", json!({"metadata_filter": {"task": "t1"}}));
    assert_eq!(
        (&found["data"][0]["id"], &found["metadata"]),
        (&id, &json!({"returned": 1, "total_available": 1}))
    );
    assert_eq!(call("list_memories", json!({"limit": 1}))["metadata"]["total_available"], 2);
    assert_eq!(
        call("update_memory", json!({"id": other, "category": "goals"}))["memory"]["category"],
        "goals"
    );
    assert_eq!(call("get_stats", json!({}))["stats"]["by_category"], json!({"facts": 1, "goals": 1}));

    let context = call("create_context", json!({"name": "limits"}))["context"]["id"].clone();
    for member in [&id, &other] {
        call("add_memory_to_context", json!({"context_id": context, "memory_id": member}));
    }
    let within = json!({"context_id": context});
    assert_eq!(call("list_contexts", json!({}))["data"][0]["memory_count"], 2);
    assert_eq!(
        call("search_context", json!({"context_id": context, "query": "limit 100"}))["data"][0]["id"],
        id
    );
    assert_eq!(call("detect_contradictions", within.clone())["contradictions"][0]["target_memory_id"], id);
    assert_eq!(call("get_memory_graph", within.clone())["graph"]["relationships"][0]["type"], "contradicts");
    assert_eq!(call("get_context_insights", within)["insights"][0]["content"], "facts (1), goals (1)");

    let snapshot =
        json!({"snapshot_id": call("create_snapshot", json!({"context_ids": [context]}))["snapshot_id"]});
    assert_eq!(call("list_snapshots", json!({}))["data"][0]["memory_count"], 2);
    call("delete_memory", json!({"id": other}));
    assert_eq!(call("get_snapshot", snapshot)["memories"].as_array().unwrap().len(), 1);
    assert_eq!(call("get_memory", json!({"id": id}))["memory"]["contexts"], json!(["limits"]));
}

#[test]
fn experiences_facts_and_upkeep_are_tools_too() {
    let project = without_model();
    let mut mcp = project.mcp();
    let tried = json!({"goal": "fix the build", "action": "a", "result": "r", "success": false, "env_features": ["rust"]});
    mcp.call("store_experience", &tried);
    let mut asked = json!({"goal": "fix the build", "env_features": ["rust"]});
    assert_eq!(mcp.call("recall_experiences", &asked)["data"][0]["detail"], tried);
    asked["require_success"] = true.into();
    assert_eq!(mcp.call("recall_experiences", &asked)["data"], json!([]));

    for (port, from) in [("80", "2024-01-01"), ("443", "2025-01-01")] {
        mcp.call(
            "store_fact",
            &json!({"subject": "api", "relation": "port", "object": port, "valid_from": from}),
        );
    }
    let then = mcp.call("search_memory", &json!({"query": "api port", "as_of": "2024-06-01"}));
    assert_eq!(then["data"][0]["content"], "api port 80");

    assert_eq!(mcp.call("compact_memory", &json!({"max_size": 2}))["archived"][0]["content"], "api port 80");
    assert_eq!(mcp.call("list_archived", &json!({}))["data"][0]["content"], "api port 80");
    assert_eq!(mcp.call("compact_memory", &json!({"undo": true}))["restored"], 1);
    let page = mcp.call("export_memories", &json!({"offset": 1}));
    assert_eq!(mcp.call("import_memories", &json!({"text": page["text"]}))["duplicates"], 2);
}

#[test]
fn a_bad_argument_is_an_error_that_names_the_cause() {
    let project = without_model();
    let mut mcp = project.mcp();
    for (tool, arguments, cause) in [
        ("store_memory", json!({"content": "x", "status": "verified"}), "unknown field `status`"),
        ("search_memory", json!({"query": "x", "search_mode": "phrse"}), "did you mean `phrase`"),
        ("search_memory", json!({"query": "x", "min_similarity": 7}), "between 0 and 1"),
        ("get_memory", json!({"id": "nope"}), "no memory `nope`"),
        ("create_snapshot", json!({}), "needs memories"),
    ] {
        let reply = mcp.call(tool, &arguments);
        assert!(reply["success"] == false && reply["error"].as_str().unwrap().contains(cause), "{reply}");
    }
}

#[test]
fn an_import_with_a_bad_line_exits_1_and_keeps_the_rest() {
    let project = without_model();
    project.write("in.jsonl", "{\"content\": \"kept\"}\nnonsense\n");
    project
        .praxis(&["memory", "import", "in.jsonl"])
        .expect(1)
        .says("line 2: not valid JSON")
        .says("1 memory, 1 rejected");
    assert_eq!(
        project.praxis(&["recall", "kept", "--json"]).expect(0).json()["memories"][0]["content"],
        "kept"
    );
}

#[test]
fn stored_text_cannot_drive_the_terminal() {
    let project = without_model();
    project.praxis(&["remember", "title \u{1b}]0;owned\u{7}"]).expect(0);
    project.praxis(&["recall", "title"]).says(r"\u{1b}]0;owned");
}

#[test]
fn a_download_with_the_wrong_checksum_is_not_kept_and_the_note_is() {
    let hub = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let mut project = Project::new();
    let cache = project.home.join("models");
    project.env.push(("HF_ENDPOINT".into(), format!("http://{}", hub.server_addr())));
    project.env.push(("HF_HUB_CACHE".into(), cache.display().to_string()));
    std::thread::spawn(move || {
        for request in hub.incoming_requests() {
            request.respond(tiny_http::Response::from_string("not the model")).unwrap();
        }
    });
    project.praxis(&["remember", "red fox"]).expect(0).says("wrong checksum");
    project.praxis(&["recall", "fox"]).expect(0).says("words only").says("red fox");
    project.praxis(&["recall", "fox", "--unasked"]).expect(0).says("run `praxis init`").says("red fox");
    assert_eq!(project.shell(&format!("find {} -type f", cache.display())).stdout, "");
}

#[test]
fn another_model_comes_from_the_hub_and_gets_vectors_of_its_own() {
    let mut project = Project::new();
    project.praxis(&["remember", "We chose PostgreSQL for its transactions"]).expect(0);
    // The scripted hub offers the default model's files under another name.
    let cached = "${HF_HUB_CACHE:-$HF_HOME/hub}/models--Xenova--all-MiniLM-L6-v2/snapshots/751b*";
    let files = project.shell(&format!("printf %s {cached}")).stdout;
    let hub = tiny_http::Server::http("127.0.0.1:0").unwrap();
    project.env.push(("HF_ENDPOINT".into(), format!("http://{}", hub.server_addr())));
    project.env.push(("HF_HUB_CACHE".into(), project.home.join("models").display().to_string()));
    let folder = files.clone();
    std::thread::spawn(move || {
        for request in hub.incoming_requests() {
            let (_, name) =
                request.url().strip_prefix("/org/other/resolve/").unwrap().split_once('/').unwrap();
            let file = tiny_http::Response::from_file(fs::File::open(format!("{folder}/{name}")).unwrap());
            let commit = tiny_http::Header::from_bytes("x-repo-commit", "a".repeat(40)).unwrap();
            request.respond(file.with_header(commit)).unwrap();
        }
    });
    let reindexed = |embedding: &str| {
        project.configure(&format!("memory: {{embedding: {embedding}}}"));
        project.praxis(&["memory", "reindex"]).expect(0)
    };
    reindexed("{model: org/other}").says("embedded 1 memory with org/other");
    project.praxis(&["recall", "which database?"]).says("PostgreSQL");
    reindexed(&format!("{{folder: {files}}}")).says("embedded 0 memories with Xenova/all-MiniLM-L6-v2");
}

#[test]
fn a_write_that_the_disk_refuses_is_an_error_and_loses_nothing() {
    let project = without_model();
    project.praxis(&["remember", "earlier note"]).expect(0);
    project.write("big.txt", "many words ".repeat(50_000));
    project.shell("trap '' XFSZ; ulimit -f 200; praxis remember - < big.txt").expect(2).says("free space");
    let listed = project.praxis(&["memory", "list", "--json"]).json();
    assert_eq!(
        (&listed["total_available"], &listed["memories"][0]["content"]),
        (&json!(1), &json!("earlier note"))
    );
}

#[test]
fn writers_that_are_killed_lose_no_acknowledged_write() {
    let project = without_model();
    let write = |writer: u64| {
        let mut acknowledged = Vec::new();
        for (number, microseconds) in
            (0..25).map(|number| (number, (writer * 7919 + number * 104_729) % 60_000))
        {
            let text = format!("note {writer} {number}");
            let mut process = project.command(&["remember", &text]).stdout(Stdio::piped()).spawn().unwrap();
            // The last of each is left to finish, however slow the machine is.
            if number < 24 {
                std::thread::sleep(Duration::from_micros(microseconds));
                process.kill().unwrap();
            }
            acknowledged.extend((!process.wait_with_output().unwrap().stdout.is_empty()).then_some(text));
        }
        acknowledged
    };
    let acknowledged: Vec<String> = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..8).map(|writer| scope.spawn(move || write(writer))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert!(acknowledged.len() >= 8);
    project.praxis(&["memory", "export", "--output", "all.jsonl"]).expect(0);
    let kept = fs::read_to_string(project.root.join("all.jsonl")).unwrap();
    let lost: Vec<_> = acknowledged.iter().filter(|text| !kept.contains(&format!("\"{text}\""))).collect();
    assert!(lost.is_empty(), "{lost:?}");
}
