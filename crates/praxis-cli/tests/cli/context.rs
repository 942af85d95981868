//! `praxis context`.

use serde_json::json;

use crate::harness::Project;

fn logs() -> Project {
    Project::with(&[
        ("logs/a.log", "ok é\nERROR disk, ERROR net\nok\n"),
        ("logs/b.log", "error\n"),
        ("empty", ""),
    ])
}

#[test]
fn counts_are_of_lines_and_no_match_exits_1() {
    let project = logs();
    let count = |args: &[&str], code| {
        project.praxis(&[&["context", "grep", "--count"], args].concat()).expect(code).stdout
    };
    assert_eq!(count(&["ERROR", "logs/a.log"], 0), "1\n");
    assert_eq!(count(&["-i", "ERROR", "logs"], 0), "logs/a.log:1\nlogs/b.log:1\n");
    assert_eq!(count(&["ERROR", "empty"], 1), "0\n");
    assert_eq!(count(&["-F", "a.(", "--text", "a.(\nab("], 0), "1\n");
    assert_eq!(project.shell("cat logs/* | praxis context grep -ic error -").expect(0).stdout, "2\n");
    project.praxis(&["context", "grep", "a", "missing"]).expect(2).says("cannot read missing");
}

#[test]
fn a_match_has_its_place_and_the_limit_is_told() {
    let project = logs();
    let grep = ["context", "grep", "ERROR", "logs/a.log", "-m", "1", "--context-chars", "3", "--json"];
    let expected = json!({"truncated": true, "matches": [{
        "doc_id": "logs/a.log", "line_number": 2, "match_text": "ERROR", "context_before": " é\n",
        "context_after": " di", "start_char": 5, "end_char": 10, "start_byte": 6, "end_byte": 11,
    }]});
    assert_eq!(project.praxis(&grep).expect(0).says("stopped at 1 matches").json(), expected);
    assert_eq!(project.praxis(&["context", "peek", "logs/a.log", "5", "10"]).stdout, "ERROR\n");
    assert_eq!(project.praxis(&["context", "peek", "logs/a.log", "3", "9", "--lines"]).stdout, "ok\n");
    project.praxis(&["context", "peek", "logs/a.log", "5", "1"]).expect(2).says("before its start");
}
