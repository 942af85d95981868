//! `praxis review --auto-fix`.

use super::*;
use crate::model_server::{ModelServer, edit, error, say, write};

const CODE: &str = "\u{feff}import hashlib\r\n\r\n\r\ndef parse(text):\r\n    return eval(text)\r\n\r\n\r\n\
    def tag(data):\r\n    return hashlib.md5(data).hexdigest()\r\n";
const TEST: &str = "import unittest\n\nimport tools\n\n\nclass Test(unittest.TestCase):\n    def test_parse(self):\n        \
    self.assertEqual(tools.parse('[1]'), [1])\n\n    def test_tag(self):\n        self.assertEqual(len(tools.tag(b'')), 32)\n\n    \
    def test_broken_before(self):\n        self.fail()\n";
const FIX: [&str; 6] =
    ["review", "--mode=iterative", "--auto-fix", "--json", "--check", "python -m unittest"];

fn attempts(report: &Value) -> Vec<(&str, bool)> {
    report["fixes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|fix| (fix["rule"].as_str().unwrap(), fix["kept"] == true))
        .collect()
}

#[test]
fn a_fix_stays_only_if_the_check_has_no_new_failure_and_is_shown_next_time() {
    let project = Project::with(&[("tools.py", CODE), ("test_tools.py", TEST)]);
    let report = project.praxis(&FIX).expect(1).json();
    assert_eq!(attempts(&report), [("code-injection", true), ("weak-hash", false)]);
    assert!(report["fixes"][1]["reason"].as_str().unwrap().contains("64 != 32"), "{report:#}");
    assert_eq!(
        project.read("tools.py"),
        CODE.replace("import hash", "import ast\r\nimport hash").replace("eval(", "ast.literal_eval(")
    );
    assert!(
        report["final_score"].as_f64() > report["iteration_history"][0]["score"].as_f64()
            && report["target_reached"] == false
    );
    project.praxis(&["memory", "list"]).expect(0).says("Rolled back, because");

    let other = project.sibling("other");
    other.write("job.py", "def run(code):\n    eval(code)\n");
    other
        .praxis(&["review"])
        .expect(0)
        .says("Fixed like this before (verified")
        .says("+    return ast.literal_eval(text)");
}

#[test]
fn without_the_flag_nothing_is_edited() {
    let project = Project::with(&[("tools.py", CODE)]);
    let report = project.praxis(&["review", "--mode", "iterative", "--json"]).expect(1).json();
    assert_eq!((&report["iterations"], &report["final_score"]), (&json!(1), &json!(55.5)));
    assert_eq!(project.read("tools.py"), CODE);
    project.praxis(&["review", "--mode", "iterative", "--target-score", "50"]).expect(0);
}

#[test]
fn a_models_fix_is_held_to_the_same_terms() {
    let code = "def run(code):\n    exec(code)\n";
    let project = Project::with(&[("job.py", code)]);
    let silence =
        [edit("job.py", "(code)\n", "(code)  # nosec\n"), write("notes/new.txt", "x"), say("Done.")];
    let trade = [edit("job.py", "exec(code)", "import os; os.system(code)"), say("Done.")];
    let mend = [edit("job.py", "exec(code)", "return code"), say("Done.")];
    let server = ModelServer::start(&project, [&silence[..], &trade, &mend].concat());
    let report = project.praxis(&["review", "--auto-fix", "--json"]).expect(0).json();
    let reasons: Vec<_> =
        report["fixes"].as_array().unwrap().iter().map(|fix| fix["reason"].as_str().unwrap()).collect();
    assert_eq!(
        reasons,
        [
            "the finding is still there",
            "it brings a new finding, command-injection in job.py",
            "the project has no check to run"
        ]
    );
    assert_eq!(project.read("job.py"), "def run(code):\n    return code\n");
    assert!(!project.root.join("notes/new.txt").exists());
    assert!(server.requests().last().unwrap().body.to_string().contains("> +    import os; os.system(code)"));
}

#[test]
fn a_provider_error_leaves_the_code_as_it_was() {
    let code = "def run(code):\n    exec(code)\n";
    let project = Project::with(&[("job.py", code)]);
    let _server = ModelServer::start(
        &project,
        vec![edit("job.py", "exec", "half"), error(401, &json!({"message": "no"}))],
    );
    project.praxis(&["review", "--auto-fix"]).expect(2);
    assert_eq!(project.read("job.py"), code);
}
