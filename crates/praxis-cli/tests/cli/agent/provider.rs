//! Choosing a model, and living with its provider.

use serde_json::json;

use super::prompt;
use crate::harness::Project;
use crate::model_server::{ModelServer, Response, bash, error, read, reply, say};

#[test]
fn a_stray_key_chooses_no_model() {
    let mut project = Project::new();
    let server = ModelServer::unlisted([]);
    project
        .env
        .extend([("OPENAI_API_KEY".into(), "key".into()), ("OPENAI_BASE_URL".into(), server.url.clone())]);
    project.praxis(&["prompt", "hello"]).expect(2).says("models.yaml");
}

#[test]
fn a_projects_models_are_used_only_once_trusted() {
    let project = Project::new();
    let _users = ModelServer::start(&project, [say("The user's.")]);
    let projects = ModelServer::unlisted([say("The project's.")]);
    project.write(".praxis/models.yaml", format!("\u{feff}{}", projects.yaml("", "").replace('\n', "\r\n")));
    project.praxis(&["prompt", "hello"]).expect(0).says("The user's.").says("praxis trust");
    project.praxis(&["trust"]).expect(0);
    project.praxis(&["prompt", "hello"]).expect(0).says("The project's.");
}

#[test]
fn a_mistyped_model_or_field_names_the_nearest() {
    let project = Project::new();
    let server = ModelServer::start(&project, []);
    project.praxis(&["prompt", "hello", "--model", "scriptd"]).expect(2).says("`scripted`");
    server.list(&project, "api_key_evn: KEY", "");
    project.praxis(&["prompt", "hello"]).expect(2).says("models.yaml").says("`api_key_env`");
}

#[test]
fn the_key_goes_in_the_header_and_nowhere_else() {
    let mut project = Project::new();
    project.env.push(("LLM_KEY".into(), "correct-horse".into()));
    let refusal = error(401, &json!({"message": "correct-horse has expired"}));
    let server =
        ModelServer::unlisted([bash("env; cat /proc/*/environ"), read("/proc/self/environ"), refusal]);
    server.list(&project, "api_key_env: LLM_KEY", "api_model: wire-name");
    let run = project.praxis(&["prompt", "hello"]).expect(2).says("has expired").says("api_key_env");
    let first = &server.requests()[0];
    assert!(first.head.contains("authorization: Bearer correct-horse") && first.body["model"] == "wire-name");
    assert!(!server.all_sent().contains("correct-horse") && !run.stderr.contains("correct-horse"));
}

#[test]
fn passing_failures_are_retried() {
    let project = Project::new();
    let script = [
        error(0, &json!("the connection drops")),
        error(429, &json!({"code": "rate_limit_exceeded"})),
        error(200, &json!({"code": 429, "message": "slow down"})),
        error(503, &json!("busy")),
        say("Hello."),
    ];
    let _server = ModelServer::start(&project, script);
    assert_eq!(prompt(&project, &["hello"], 0, "answered")["usage"]["requests"], 1);
}

#[test]
fn lasting_failures_exit_2_and_only_server_errors_are_retried() {
    let elsewhere = ModelServer::unlisted([]);
    let with_header =
        |status, header: String| Response { header: Some(header), ..error(status, &json!("no")) };
    for (script, said) in [
        (vec![error(500, &json!({"message": "broken"})); 5], "failed 5 times: HTTP 500 broken"),
        (vec![error(429, &json!({"code": "insufficient_quota"}))], "add credit"),
        (vec![with_header(429, "Retry-After: 86400".into())], "86400 s"),
        (vec![with_header(307, format!("Location: {}/chat/completions", elsewhere.url))], "redirects"),
        (vec![Response { body: json!("<html>"), ..say("") }], "not a chat completion"),
    ] {
        let project = Project::new();
        let _server = ModelServer::start(&project, script);
        assert_eq!(project.praxis(&["prompt", "hello"]).expect(2).says(said).stdout, "");
    }
}

#[test]
fn a_call_is_run_whatever_the_finish_reason_and_provider_fields_go_back() {
    let project = Project::with(&[("a.txt", "first"), ("b.txt", "second")]);
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let call =
        |path| json!({"function": {"name": "read", "arguments": {"path": path}}, "extra_content": signature});
    let calls =
        reply(&json!({"reasoning_content": "hmm", "tool_calls": [call("a.txt"), call("b.txt")]}), "stop");
    let server = ModelServer::start(&project, [calls, say("Read.")]);
    prompt(&project, &["read both"], 0, "answered");
    let messages = &server.requests()[1].body["messages"];
    assert!(
        messages[2]["reasoning_content"] == "hmm"
            && messages[2]["tool_calls"][1]["extra_content"] == signature
    );
    assert_eq!([&messages[3]["content"], &messages[4]["content"]], ["first\n", "second\n"]);
}

#[test]
fn a_call_written_as_text_is_run_and_a_broken_one_is_explained() {
    let project = Project::with(&[("a.txt", "text")]);
    let cut = json!({"id": "1", "function": {"name": "write", "arguments": "{\"path\": \"a.txt\", \"content\": \"te"}});
    let written = say(r#"<tool_call>{"name": "read", "arguments": {"path": "a.txt"}}</tool_call>"#);
    let server =
        ModelServer::start(&project, [reply(&json!({"tool_calls": [cut]}), "length"), written, say("Read.")]);
    prompt(&project, &["read it"], 0, "answered");
    assert!(server.heard(1).contains("not run"));
    assert_eq!(server.heard(2), "text\n");
}

#[test]
fn a_reply_without_usage_is_counted_by_its_size() {
    let project = Project::new();
    let mut uncounted = say("Hello.");
    uncounted.body["usage"].take();
    let server = ModelServer::start(&project, [uncounted]);
    let usage = &prompt(&project, &["hello"], 0, "answered")["usage"];
    assert!(
        usage["estimated"] == true && usage["input_tokens"] == server.all_sent().len().div_ceil(3),
        "{usage}"
    );
}

#[test]
fn old_results_are_shortened_to_fit_the_window() {
    let project = Project::with(&[("long.txt", &"a line of text\n".repeat(2000))]);
    let server = ModelServer::unlisted(vec![read("long.txt"); 6].into_iter().chain([say("Read.")]));
    server.list(&project, "", "context_window: 4000");
    prompt(&project, &["read it"], 0, "answered");
    assert!(server.requests().iter().all(|request| request.body.to_string().len() <= 12_000));
    assert!(server.heard(6).len() > 3000);
    project.praxis(&["prompt", &"word ".repeat(4000)]).expect(2).says("context_window");

    let overflow = error(400, &json!({"type": "exceed_context_size_error"}));
    let server = ModelServer::start(&project, [read("long.txt"), overflow, say("Read.")]);
    prompt(&project, &["read it"], 0, "answered");
    assert!(server.heard(2).len() < server.heard(1).len() / 2);
}
