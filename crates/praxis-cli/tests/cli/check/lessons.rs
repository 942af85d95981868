//! What is learnt from a fix, and what becomes of it.

use serde_json::json;

use super::*;

/// Every file outside the caches, with its time and content.
const FILES: &str = "find . -type f ! -path '*cache*' -exec stat -c '%n %y' {} + -exec cksum {} + | sort";

#[test]
fn a_lesson_keeps_only_the_hunks_that_matter() {
    let work = UNITTEST.failing();
    work.edit("calc.py", "def add", "import operator\n\n\ndef add");
    work.edit("calc.py", "return a - b", "return operator.add(a, b)");
    work.edit("calc.py", "a * 2", "2 * a");
    work.write_all(&[("NOTES.md", "Sums.\n"), ("logo.bin", "\0\x01")]);
    assert_eq!(work.learns(), ["+import operator", "+", "+", "-return a - b", "+return operator.add(a, b)"]);
}

#[test]
fn lessons_are_learnt_one_fix_at_a_time() {
    let work = UNITTEST.committed();
    work.edit("calc.py", "a * 2", "a * 3");
    work.check("failed");
    work.fix();
    let halfway = work.check("failed");
    assert_eq!(changed_lines(&halfway["learned"]), ["-return a - b", "+return a + b"]);
    assert_eq!(
        (&halfway["learned"]["status"], &halfway["failed_attempts"]),
        (&json!("verified"), &json!([]))
    );
    work.edit("calc.py", "a * 3", "a * 2");
    assert_eq!(work.learns(), ["-return a * 3", "+return a * 2"]);
}

#[test]
fn two_fixes_at_once_are_two_lessons() {
    let work = UNITTEST.committed();
    work.edit("calc.py", "a * 2", "a * 3");
    work.check("failed");
    work.write("calc.py", CALC.replace("a - b", "a + b"));
    let outcome = work.check("passed");
    assert_eq!(changed_lines(&outcome["learned"]), ["-return a - b", "+return a + b"]);
    assert_eq!(changed_lines(&outcome["also_learned"][0]), ["-return a * 3", "+return a * 2"]);
}

#[test]
fn a_failed_attempt_is_shown_in_other_projects_and_left_out_of_the_lesson() {
    let work = UNITTEST.failing();
    work.edit("calc.py", "a - b", "a * b");
    work.check("failed");
    work.edit("calc.py", "a * b", "a + b");
    assert_eq!(work.learns(), ["-return a - b", "+return a + b"]);
    let elsewhere = UNITTEST.written_in(work.sibling("other")).check("failed");
    assert_eq!(changed_lines(&elsewhere["failed_attempts"][0]), ["-return a - b", "+return a * b"]);
}

#[test]
fn a_flaky_test_teaches_nothing() {
    let work = UNITTEST.committed();
    // The count lives outside the project, so it goes on from run to run. Every other run fails.
    let counter = work.sibling("counter").root;
    work.configure(&format!("sandbox:\n  writable: [{}]\n", counter.display()));
    let flaky = format!(
        "import os\n    runs = len(os.listdir({0:?}))\n    os.mkdir({0:?} + f'/{{runs}}')\n    return 3 * (runs % 2)",
        counter.display().to_string()
    );
    work.edit("calc.py", "return a - b", &flaky);
    work.check("failed");
    work.append("calc.py", "# This changes nothing.\n");
    let outcome = work.check("passed");
    assert_eq!(outcome["learned"], Value::Null);
    assert!(outcome["notes"][0].as_str().unwrap().contains("is flaky"), "{outcome:#}");
}

#[test]
fn a_file_that_the_tests_write_is_nobodys_fix() {
    let work = UNITTEST.committed();
    work.edit(
        "calc.py",
        "return a - b",
        "with open('runs', 'a+') as runs:\n        runs.write('.')\n        return runs.tell()",
    );
    assert_eq!(work.check("failed")["failed_attempts"], json!([]));
    assert_eq!(work.check("failed")["failed_attempts"], json!([]));
    assert_eq!(work.check("passed")["learned"], Value::Null);
}

#[test]
fn past_its_budget_a_lesson_stays_unverified_until_it_is_verified() {
    let work = UNITTEST.failing();
    work.fix();
    let learned = &work.passes()["learned"];
    assert_eq!(learned["status"], "unverified");
    assert!(learned["reason"].as_str().unwrap().contains("check.budget"));
    assert_eq!(verify(&work, 0), "verified");
}

#[test]
fn a_hang_is_a_failure_with_a_lesson() {
    let work = UNITTEST.committed();
    work.edit("calc.py", "return a - b", "while a:\n        pass\n    return a + b");
    work.check_with(&["--timeout", "1"], "failed");
    work.edit("calc.py", "while a", "while not a");
    assert_eq!(work.learns(), ["-while a:", "+while not a:"]);
}

#[test]
fn a_compile_error_teaches_its_fix() {
    let work = CARGO.committed();
    work.edit("src/lib.rs", "a - b", "a + b;");
    assert_eq!(work.check("failed")["failures"][0]["error"], "E0308: mismatched types");
    work.edit("src/lib.rs", "a + b;", "a + b");
    assert_eq!(work.learns(), ["-a + b;", "+a + b"]);
}

#[test]
fn a_denial_names_its_setting_and_is_never_learnt_from() {
    let work = UNITTEST.committed();
    let outside = work.sibling("outside").root.join("log");
    let write = format!("open({:?}, 'w').close()\n    ", outside.display().to_string());
    work.edit("calc.py", "return a - b", &format!("{write}return a + b"));
    assert!(work.check("failed")["denials"][0].as_str().unwrap().contains("sandbox.writable"));
    work.edit("calc.py", &write, "");
    assert_eq!(work.check("passed")["learned"], Value::Null);
}

#[test]
fn verification_leaves_the_users_files_and_repository_as_they_were() {
    let work = PYTEST.failing();
    work.fix();
    work.append("test_calc.py", "# Reviewed.\n");
    let before = work.shell(FILES).expect(0).stdout;
    work.learns();
    assert_eq!(work.shell(FILES).stdout, before);
    assert!(before.contains(".git/index"));
}

#[test]
fn an_editable_install_does_not_lead_the_replay_back_to_the_original() {
    let finder = "import importlib.util as u, sys\nclass Finder:\n    @staticmethod\n    def find_spec(name, *_):\n        \
        return u.spec_from_file_location(name, 'SRC/calc.py') if name == 'calc' else None\nsys.meta_path.append(Finder)\n";
    for pth in ["SRC\n", "import __editable___calc_finder\n"] {
        let work = UNITTEST.run_as(".venv/bin/python -m unittest").written_in(Project::new());
        let site = "import site; print(site.getsitepackages()[0], end='')";
        let site = work.shell(&format!("mkdir src; mv calc.py src; python -m venv --without-pip .venv; .venv/bin/python -c \"{site}\"")).expect(0).stdout;
        for (name, text) in [("calc.pth", pth), ("__editable___calc_finder.py", finder)] {
            work.write(
                format!("{site}/{name}"),
                text.replace("SRC", work.root.join("src").to_str().unwrap()),
            );
        }
        assert_eq!(work.check("failed")["failures"][0]["error"], "AssertionError: -1 != 3");
        work.edit("src/calc.py", "a - b", "a + b");
        assert_eq!(work.learns(), ["-return a - b", "+return a + b"]);
    }
}

#[test]
fn a_linked_workspace_package_is_replayed_from_the_copy() {
    let work = Work {
        project: Project::with(NODE.files),
        command: "node --test".into(),
        source: "packages/calc/index.js",
    };
    work.shell("mkdir -p packages/calc node_modules; mv calc.js packages/calc/index.js; ln -s ../packages/calc node_modules/calc").expect(0);
    work.edit("calc.test.js", "./calc.js", "calc");
    work.check("failed");
    work.fix();
    work.learns();
}

#[test]
fn an_edit_that_keeps_a_files_size_and_time_is_not_hidden_by_bytecode() {
    let work = UNITTEST.written_in(Project::new());
    work.fix();
    work.check("passed");
    work.shell(
        "cp -p calc.py ../old; sed -i 's/a + b/a - b/' calc.py; touch -r ../old calc.py; python -m unittest",
    )
    .expect(0);
    work.check("failed");
}

#[test]
fn a_check_in_a_subfolder_of_a_project_with_an_awkward_name_learns() {
    let project = Project::new().sibling("mon projét (2)");
    project.write_all(&[("app/calc.py", CALC), ("app/test_calc.py", TEST_CALC)]);
    project.commit();
    project.shell("cd app && praxis check pytest").expect(1);
    project.edit("app/calc.py", "a - b", "a + b");
    project.shell("cd app && praxis check pytest").expect(0).says("(verified)").says("+++ b/app/calc.py");
}

#[test]
fn a_credential_in_a_fix_is_not_remembered() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let work = UNITTEST.failing();
    work.edit("calc.py", "return a - b", &format!("return a + b  # {token}"));
    assert_eq!(work.learns()[1], "+return a + b  # [REDACTED:github-token]");
    assert!(!work.praxis(&["memory", "export"]).expect(0).stdout.contains(&token));
    assert_eq!(verify(&work, 0), "verified");
}

#[test]
fn a_lesson_goes_stale_with_its_code_and_is_refuted_by_its_error() {
    let work = UNITTEST.failing();
    work.fix();
    work.learns();
    let fixed = work.read("calc.py");
    work.write("calc.py", fixed.replace("a + b", "a+b"));
    assert_eq!(verify(&work, 0), "verified");
    work.write("calc.py", fixed.replace("a + b", "sum([a, b])"));
    assert_eq!(verify(&work, 0), "stale");
    work.write("calc.py", format!("{fixed}\nimport operator\nadd = operator.sub\n"));
    assert_eq!(verify(&work, 1), "refuted");
    assert_eq!(work.check("failed")["lessons"][0]["status"], "refuted");
    work.write("calc.py", fixed);
    assert_eq!(verify(&work, 0), "verified");
}

#[test]
fn the_loop_runs_over_mcp() {
    let work = UNITTEST.committed();
    let (mut mcp, arguments) = (work.mcp(), json!({"command": work.command}));
    let failed = mcp.call("check", &arguments);
    assert!(
        failed["verdict"] == "failed" && failed["output"].as_str().unwrap().contains("-1 != 3"),
        "{failed}"
    );
    work.fix();
    assert_eq!(mcp.call("check", &arguments)["learned"]["status"], "verified");
    work.write("calc.py", CALC);
    assert_eq!(mcp.call("verify_memory", &json!({}))["lessons"][0]["status"], "stale");
    let outside = mcp.call("check", &json!({"command": "true", "cwd": ".."}));
    assert!(outside["error"].as_str().unwrap().contains("outside the project"));
}

/// The status of the project's one lesson after `memory verify`.
#[track_caller]
fn verify(work: &Work, code: i32) -> String {
    let lessons = work.praxis(&["memory", "verify", "--json"]).expect(code).json();
    lessons["lessons"][0]["status"].as_str().unwrap().to_owned()
}

#[test]
fn a_check_that_rewrites_a_large_report_is_replayed() {
    let command = "rm -rf coverage/tmp && mkdir -p coverage/tmp && truncate -s 40M coverage/tmp/raw && python -m unittest";
    let work = UNITTEST.run_as(command).written_in(Project::with(&[(".gitignore", "coverage/\n")]));
    work.check("failed");
    work.fix();
    assert_eq!(work.check("passed")["learned"]["status"], "verified");
}
