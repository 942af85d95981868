//! Each runner's project goes round the loop, and its lesson is recalled in another.

use super::*;

fn goes_round_the_loop(sample: Sample, runner: &str, test: &str) {
    let work = sample.committed();
    let failed = work.check("failed");
    assert_eq!(
        (
            failed["runner"].as_str().unwrap_or_default(),
            failed["failures"][0]["test"].as_str().unwrap_or_default()
        ),
        (runner, test)
    );
    assert_eq!(failed["failures"].as_array().unwrap().len(), 1);
    assert_eq!(failed["lessons"], serde_json::json!([]));

    work.fix();
    let learned = work.learns();
    assert!(
        matches!(&learned[..], [old, new] if old.contains("a - b") && new.contains("a + b")),
        "{learned:?}"
    );

    let other = sample.written_in(work.sibling("other"));
    let recalled = &other.check("failed")["lessons"][0];
    assert_eq!(changed_lines(recalled), learned);
    assert_eq!(
        (recalled["status"].as_str(), recalled["origin"].as_str()),
        (Some("verified"), work.root.to_str())
    );
}

#[test]
fn pytest() {
    goes_round_the_loop(PYTEST, "pytest", "test_calc.py::test_add");
}

#[test]
fn unittest() {
    goes_round_the_loop(UNITTEST, "unittest", "test_calc.CalcTest.test_add");
}

#[test]
fn cargo_test() {
    goes_round_the_loop(CARGO, "cargo", "tests::adds");
}

#[test]
fn nextest() {
    goes_round_the_loop(CARGO.run_as("cargo nextest run"), "nextest", "tests::adds");
}

#[test]
fn go_test() {
    goes_round_the_loop(GO, "go", "TestAdd");
}

#[test]
fn jest() {
    goes_round_the_loop(JEST, "jest", "calc.test.js > calc > adds");
}

#[test]
fn vitest() {
    goes_round_the_loop(
        JEST.run_as("node_modules/.bin/vitest run --globals"),
        "vitest",
        "calc.test.js > calc > adds",
    );
}

#[test]
fn node_test() {
    goes_round_the_loop(NODE, "node", "adds");
}

#[test]
fn node_test_in_its_spec_format() {
    goes_round_the_loop(NODE.run_as("node --test --test-reporter=spec"), "node", "adds");
}

#[test]
fn any_other_command() {
    goes_round_the_loop(SCRIPT, "", "");
}

#[test]
fn the_loop_runs_under_landlock_alone() {
    let work = PYTEST.committed();
    work.configure("sandbox:\n  backend: landlock\n");
    work.check("failed");
    work.fix();
    assert_eq!(work.learns(), ["-return a - b", "+return a + b"]);
}

#[test]
fn pytest_names_a_failure_alike_in_every_style() {
    let mut work = UNITTEST.committed();
    for flags in [
        "",
        "-qq",
        "-vv",
        "--tb=short",
        "--tb=line",
        "--tb=native",
        "--tb=no",
        "-rs",
        "-rA",
        "-x -s",
        "--color=yes -l",
    ] {
        work.command = format!("pytest {flags}");
        let outcome = work.check("failed");
        assert_eq!(outcome["failures"][0]["test"], "test_calc.py::CalcTest::test_add", "{flags}");
        assert!(
            outcome["failures"][0]["error"].as_str().unwrap().starts_with("Assert"),
            "{flags}: {outcome:#}"
        );
    }
}

#[test]
fn a_pipe_cannot_hide_a_failure() {
    let outcome = PYTEST.run_as("pytest -q | tail -n 5").committed().check("failed");
    assert_eq!(outcome["exit_code"], 0);
}

#[test]
fn a_missing_program_is_an_error_and_not_a_verdict() {
    Project::new().praxis(&["check", "--", "no-such-runner"]).expect(2).says("no-such-runner");
}

#[test]
fn a_flood_of_output_is_cut_and_counted() {
    let run =
        Project::new().praxis(&["check", "seq 1000000"]).expect(0).says("bytes cut").says("\n1000000\n");
    assert!(run.stdout.len() < 1 << 20);
}
