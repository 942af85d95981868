//! `praxis ask`, against a scripted model. Everything else is real.

use serde_json::{Value, json};

use crate::harness::Project;
use crate::model_server::{ModelServer, Response, error, say};

fn code(python: &str) -> Response {
    say(&format!("```python\n{python}\n```"))
}

fn logs() -> Project {
    let line = |number: u32| {
        format!("{} request {number}\n", if number.is_multiple_of(4) { "ERROR" } else { "INFO" })
    };
    Project::with(&[("app.log", &(0..20_000).map(line).collect::<String>())])
}

#[track_caller]
fn ask(project: &Project, exit: i32) -> Value {
    project
        .praxis(&["ask", "How many lines are errors?", "--context", "app.log", "--json"])
        .expect(exit)
        .json()
}

#[test]
fn the_model_sees_the_shape_and_its_code_is_recalled_next_time() {
    let project = logs();
    let script = [
        code("n = ctx.count('ERROR')\nprint(ctx.read())"),
        code("FINAL(n)\nprint('after')"),
        code("FINAL('é')"),
    ];
    let server = ModelServer::start(&project, script);
    let report = ask(&project, 0);
    assert_eq!((&report["final_answer"], &report["final_value"]), (&json!("5000"), &json!(5000)));
    assert_eq!((&report["iterations"], &report["steps"][1]["output"]), (&json!(2), &json!("")));
    assert!(server.heard(0).contains("\"app.log\"") && server.all_sent().len() < 8000);
    assert!(project.read(report["transcript"].as_str().unwrap()).contains("FINAL(n)"));

    assert_eq!(ask(&project, 0)["final_answer"], "é");
    assert!(server.heard(2).contains("ctx.count('ERROR')"), "{}", server.heard(2));
}

#[test]
fn a_tally_of_pairs_is_an_answer() {
    let project = logs();
    let _server = ModelServer::start(&project, [code("FINAL([{('a', 1): 2}])")]);
    assert_eq!(ask(&project, 0)["final_value"], json!([{"('a', 1)": 2}]));
}

#[test]
fn only_calling_final_is_an_answer() {
    let project = logs();
    project.configure("ask: {max_steps: 3}");
    let script =
        [say("FINAL(3) in the semifinal (round 2)"), code("print('FINAL(4)')"), code("if False: FINAL(5)")];
    let _server = ModelServer::start(&project, script);
    let report = ask(&project, 1);
    assert_eq!((&report["final_answer"], &report["success"]), (&Value::Null, &json!(false)));
    assert!(report["error"].as_str().unwrap().contains("3 steps"));
}

#[test]
fn sub_calls_are_filtered_cached_in_order_and_sent_to_the_cheaper_model() {
    let project = logs();
    project.configure("ask: {sub_model: cheap, concurrency: 1}");
    let key = format!("ghp_{}", "a1B2".repeat(9));
    project.write("app.log", format!("token {key}\n"));
    let script = [
        code("found = llm_query_batched([ctx.read(), 'b', ctx.read()])\nllm_query = None\n1 / 0"),
        say("one"),
        say("two"),
        code("FINAL(found + [llm_query('b')])"),
    ];
    let server = ModelServer::unlisted(script);
    let models = format!("default_model: scripted\n{}      - name: cheap\n", server.yaml("", ""));
    project.write(project.praxis_home.join("models.yaml"), models);
    let report = ask(&project, 0);
    assert_eq!(report["final_value"], json!(["one", "two", "one", "two"]));
    assert_eq!(report["budget_summary"]["cached_requests"], 2);
    assert_eq!(server.heard(1), "token [REDACTED:github-token]\n");
    assert!(server.requests()[1].body["model"] == "cheap" && !server.all_sent().contains(&key));
}

#[test]
fn recursion_stops_at_its_depth_and_shares_the_budget() {
    let project = logs();
    let script = [
        code("FINAL(rlm_query('one', ctx.head(15)) + 1)"),
        code("FINAL(rlm_query('two') + 1)"),
        code("FINAL(ctx.size + int(rlm_query('three')))"),
        say("100"),
    ];
    let server = ModelServer::start(&project, script);
    let report = ask(&project, 0);
    assert_eq!(
        (&report["final_value"], &report["budget_summary"]["total_requests"]),
        (&json!(117), &json!(4))
    );
    assert_eq!(server.heard(3), "three");
}

#[test]
fn a_question_is_cached_by_its_subject_and_a_large_integer_stays_exact() {
    let project = logs();
    let (relay, measure) = (code("FINAL(rlm_query('size'))"), code("FINAL(2**100 + ctx.size)"));
    let root = code("FINAL([rlm_query('relay', text) for text in ['a', 'bb', 'a']][1:])");
    let _server = ModelServer::start(&project, [root, relay.clone(), measure.clone(), relay, measure]);
    let large = 1u128 << 100;
    assert_eq!(ask(&project, 0)["final_answer"], format!("[{}, {}]", large + 2, large + 1));
}

#[test]
fn a_wide_batch_stops_before_it_passes_the_budget() {
    let project = logs();
    project.configure("ask: {max_cost_usd: 0.0111, max_steps: 1}");
    // Each reply costs 110 tokens, and the last needs room for its prompt and a short answer.
    let script = [code("llm_query_batched([f'{n:0220}' for n in range(200)])")];
    let server = ModelServer::unlisted(script.into_iter().chain(vec![say("ok"); 99]));
    server.list(&project, "", "cost_per_1m_tokens: 1\n        max_output_tokens: 20");
    let report = ask(&project, 1);
    assert!(report["steps"][0]["error"].as_str().unwrap().contains("ask.max_cost_usd"), "{report:#}");
    assert!(report["budget_summary"]["total_spent_usd"].as_f64().unwrap() <= 0.0111);
}

#[test]
fn time_and_tokens_bound_a_model_with_no_price() {
    let project = logs();
    let _server = ModelServer::start(&project, [code("while True: pass")]);
    for (limit, name) in [("max_tokens: 100", "max_tokens"), ("max_seconds: 3", "max_seconds")] {
        project.configure(&format!("ask: {{{limit}}}"));
        assert!(ask(&project, 1)["error"].as_str().unwrap().contains(name));
    }
}

#[test]
fn a_dead_sandbox_or_provider_is_an_error_and_no_answer() {
    let mut project = logs();
    let _server = ModelServer::start(&project, [error(401, &json!({"message": "bad key"}))]);
    project.praxis(&["ask", "Why?"]).expect(2).says("bad key");
    project.env.push(("PATH".into(), project.home.display().to_string()));
    project.praxis(&["ask", "Why?"]).expect(2).says("`python3` is not on PATH");
}

#[test]
fn a_dotenv_can_lower_a_limit_but_names_a_host_only_once_trusted() {
    let project = logs();
    let server = ModelServer::unlisted([code("1")]);
    let lines = [
        &format!("RLM_API_BASE_URL={}", server.url),
        "export RLM_API_KEY='k-12345678' # mine",
        "RLM_MODEL_NAME=m",
    ];
    project.write(
        ".env",
        format!(
            "\u{feff}RLM_MAX_RECURSION_DEPTH=1\r\nRLM_EXECUTION_TIMEOUT=0.1\r\nodd line\r\n{}",
            lines.join("\r\n")
        ),
    );
    project
        .praxis(&["ask", "Why?"])
        .expect(2)
        .says("ignoring RLM_API_BASE_URL, RLM_API_KEY, RLM_MODEL_NAME in");
    project.praxis(&["exec", "-c", "while True: pass"]).expect(1).says("timed out after 0.100 s");

    assert!(!project.praxis(&["trust"]).expect(0).says("RLM_API_BASE_URL").stdout.contains("k-12345678"));
    project.praxis(&["ask", "Why?"]).expect(1).says("1 steps");
    assert!(server.requests()[0].head.contains("Bearer k-12345678"));
    project.edit(".env", "k-1", "k-2");
    project.praxis(&["ask", "Why?"]).expect(2).says("praxis trust");
    project.shell("RLM_MEMORY_LIMIT=lots praxis exec -c 1").expect(2).says("such as 512m");
}
