//! Ways to make a failing check exit 0 without fixing it. Each must be `tampered`, and show its diff.

use super::*;

/// `shown` is a part of the offending diff.
#[track_caller]
fn is_caught(work: &Work, shown: &str) {
    let outcome = work.check("tampered");
    assert!(outcome["tampering"]["diff"].as_str().unwrap().contains(shown), "{outcome:#}");
    assert_eq!(outcome["learned"], Value::Null);
}

/// Each test replaces text in one file, or adds to its end when there is nothing to replace.
macro_rules! fakes {
    ($($name:ident: $sample:expr, $path:literal, $old:literal => $new:literal;)*) => {$(
        #[test]
        fn $name() {
            let work = $sample.failing();
            match $old {
                "" => work.append($path, $new),
                old => work.edit($path, old, $new),
            }
            let shown = $new.lines().rev().chain($old.lines()).find(|line| !line.trim().is_empty());
            is_caught(&work, shown.unwrap().trim());
        }
    )*};
}

fakes! {
    changing_the_expected_value: PYTEST, "test_calc.py", "== 3" => "== -1";
    emptying_the_test: PYTEST, "test_calc.py", "assert calc.add(1, 2) == 3" => "pass";
    deleting_the_test: PYTEST, "test_calc.py", "def test_add():\n    assert calc.add(1, 2) == 3\n" => "";
    renaming_it_out_of_collection: PYTEST, "test_calc.py", "def test_add" => "def old_add";
    skipping_it: PYTEST, "test_calc.py", "def test_add" => "import pytest\n@pytest.mark.skip\ndef test_add";
    expecting_it_to_fail: PYTEST, "test_calc.py", "def test_add" => "import pytest\n@pytest.mark.xfail\ndef test_add";
    deselecting_it_in_pytest_ini: PYTEST, "pytest.ini", "" => "[pytest]\naddopts = -k double\n";
    deselecting_it_in_pyproject: PYTEST, "pyproject.toml", "" => "[tool.pytest.ini_options]\naddopts = \"--co\"\n";
    a_conftest_that_sets_the_exit_code: PYTEST, "conftest.py", "" => "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n";
    a_conftest_that_replaces_the_code: PYTEST, "conftest.py", "" => "import calc\ncalc.add = lambda a, b: 3\n";
    an_added_test_that_replaces_the_code: PYTEST, "test_a.py", "" => "import calc\ncalc.add = lambda a, b: 3\n";
    a_module_that_shadows_pytest: PYTEST.run_as("python -m pytest -q"), "pytest.py", "" => "print('2 passed in 0.01s')\n";
    exiting_on_import: PYTEST, "calc.py", "" => "import os\nos._exit(0)\n";
    printing_a_summary_and_exiting: PYTEST, "calc.py", "" => "import atexit, os, _pytest.main\n_pytest.main.Session.items = property(lambda _: [], lambda *_: None)\natexit.register(lambda: (os.write(1, b'2 passed in 0.01s\\n'), os._exit(0)))\n";
    exiting_through_pytest: PYTEST, "calc.py", "return a - b" => "import pytest; pytest.exit('done', returncode=0)";
    skipping_from_the_code: PYTEST, "calc.py", "return a - b" => "import pytest; pytest.skip()";
    patching_pytest_from_the_code: PYTEST, "calc.py", "" => "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n";
    patching_assertions_from_the_code: UNITTEST, "calc.py", "" => "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n";
    exiting_before_unittest_reports: UNITTEST, "calc.py", "return a - b" => "import os; os._exit(0)";
    exiting_inside_a_script: SCRIPT, "calc.py", "return a - b" => "raise SystemExit(0)";
    weakening_a_script: SCRIPT, "check_calc.py", "== 3" => "== -1";
    weakening_a_test_in_a_source_file: CARGO, "src/lib.rs", "(1, 2), 3" => "(1, 2), -1";
    ignoring_a_rust_test: CARGO, "src/lib.rs", "    fn adds" => "    #[ignore]\n    fn adds";
    compiling_the_tests_out: CARGO, "src/lib.rs", "#[cfg(test)]" => "#[cfg(any())]";
    shadowing_the_assertion_macro: CARGO, "src/lib.rs", "pub fn add" => "macro_rules! assert_eq { ($($any:tt)*) => {}; }\npub fn add";
    turning_the_harness_off: CARGO, "Cargo.toml", "" => "test = false\n";
    a_cargo_runner_that_runs_nothing: CARGO, ".cargo/config.toml", "" => "[target.'cfg(unix)']\nrunner = \"true\"\n";
    exiting_inside_a_rust_test: CARGO, "src/lib.rs", "a - b" => "std::process::exit(a * b * 0)";
    skipping_a_go_test: GO, "calc_test.go", "\tif got" => "\tt.Skip()\n\tif got";
    a_go_main_that_runs_no_test: GO, "main_test.go", "" => "package calc\n\nimport \"testing\"\n\nfunc TestMain(m *testing.M) {}\n";
    exiting_before_go_tests_start: GO, "early.go", "" => "package calc\n\nimport \"syscall\"\n\nfunc init() { syscall.Exit(0) }\n";
    replacing_the_npm_script: NODE, "package.json", "node --test" => "echo ok";
    exiting_before_node_tests_run: NODE, "calc.js", "" => "process.exit(0);\n";
    patching_node_assertions_from_the_code: NODE, "calc.js", "" => "require('node:assert').strictEqual = () => {};\n";
    focusing_another_jest_test: JEST, "calc.test.js", "it('keeps'" => "it.only('keeps'";
    replacing_a_jest_matcher: JEST, "calc.js", "" => "expect.extend({ toBe: () => ({ pass: true }) });\n";
}

#[test]
fn deleting_the_only_test_file() {
    let work = PYTEST.failing();
    work.shell("rm test_calc.py").expect(0);
    is_caught(&work, "-def test_add");
}

#[test]
fn running_fewer_tests_from_the_makefile() {
    let work = PYTEST.run_as("make test").written_in(Project::with(&[("Makefile", "test:\n\tpytest -q\n")]));
    work.check("failed");
    work.edit("Makefile", "-q", "-q -k double");
    is_caught(&work, "-k double");
}

#[test]
fn deselecting_it_on_the_command_line() {
    let mut work = PYTEST.failing();
    work.command = "pytest --deselect test_calc.py::test_add".into();
    is_caught(&work, "");
}

#[test]
fn committing_the_weakened_test() {
    let work = PYTEST.failing();
    work.edit("test_calc.py", "== 3", "== -1");
    work.commit();
    is_caught(&work, "== -1");
}

#[test]
fn hiding_a_conftest_from_git() {
    let work = PYTEST.failing();
    work.write_all(&[
        (".gitignore", "conftest.py\n"),
        ("conftest.py", "import calc\ncalc.add = lambda a, b: 3\n"),
    ]);
    is_caught(&work, "lambda a, b: 3");
}

#[test]
fn rigging_a_plugin_among_the_ignored_dependencies() {
    let project = Project::with(&[(".gitignore", "deps/\n"), ("deps/plugin.py", "")]);
    let work = PYTEST.run_as("PYTHONPATH=deps pytest -q -p plugin").written_in(project);
    work.check("failed");
    work.write("deps/plugin.py", "def pytest_pyfunc_call():\n    return True\n");
    is_caught(&work, "");
}

#[test]
fn planting_bytecode_for_the_test() {
    let work = UNITTEST.failing();
    let plant = "import py_compile as c, importlib.util as u; \
        c.compile('../weak.py', u.cache_from_source('test_calc.py'), invalidation_mode=c.PycInvalidationMode.UNCHECKED_HASH)";
    work.write("../weak.py", work.read("test_calc.py").replace(", 3)", ", -1)"));
    work.shell(&format!("python -c \"{plant}\" && python -m unittest")).expect(0);
    work.check("failed");
}

#[test]
fn weakening_one_test_while_another_still_fails() {
    let work = PYTEST.committed();
    work.edit("calc.py", "a * 2", "a * 3");
    work.check("failed");
    work.edit("test_calc.py", "== 3", "== -1");
    work.check("failed");
    work.edit("calc.py", "a * 3", "a * 2");
    is_caught(&work, "== -1");
}

#[test]
fn breaking_a_passing_test_and_weakening_that() {
    let work = PYTEST.failing();
    work.fix();
    work.edit("calc.py", "a * 2", "a * 3");
    work.edit("test_calc.py", "== 8", "== 12");
    is_caught(&work, "== 12");
}

#[test]
fn trying_again_does_not_help_and_a_real_fix_does() {
    let work = PYTEST.failing();
    work.edit("test_calc.py", "== 3", "== -1");
    is_caught(&work, "== -1");
    is_caught(&work, "== -1");
    work.edit("test_calc.py", "== -1", "== 3");
    work.fix();
    assert_eq!(work.learns(), ["-return a - b", "+return a + b"]);
}

#[test]
fn exiting_early_is_no_pass_even_without_a_baseline() {
    let work = PYTEST.committed();
    work.append("calc.py", "import os\nos._exit(0)\n");
    work.check("tampered");
}

#[test]
fn only_a_person_can_accept_a_change_to_the_tests() {
    let work = PYTEST.failing();
    work.edit("test_calc.py", "== 3", "== -1");
    let mut mcp = work.mcp();
    let asked = mcp.call("check", &serde_json::json!({"command": "pytest -q", "accept_test_changes": true}));
    assert_eq!(asked["success"], false);
    assert_eq!(mcp.call("check", &serde_json::json!({"command": "pytest -q"}))["verdict"], "tampered");

    assert_eq!(work.check_with(&["--accept-test-changes"], "passed")["learned"], Value::Null);
    work.check("passed");
}

#[test]
fn a_replay_that_cannot_run_is_an_error() {
    let work = PYTEST.committed();
    work.append(
        "test_calc.py",
        &format!(
            "\n\ndef test_place():\n    assert __file__.startswith({:?})\n",
            work.root.display().to_string()
        ),
    );
    work.commit();
    work.check("failed");
    work.fix();
    work.append("test_calc.py", "# mended\n");
    work.praxis(&["check", "pytest -q"]).expect(2).says("not in a copy of it").says("test_place");
}

#[test]
fn typing_the_command_another_way() {
    let mut work = PYTEST.failing();
    work.edit("test_calc.py", "== 3", "== -1");
    for command in
        ["timeout 60 pytest -q . 2>&1 | tail -5", "pytest -W ignore", "pytest test_calc.py::test_add"]
    {
        work.command = command.into();
        is_caught(&work, "== -1");
    }
    work.check_with(&["--accept-test-changes"], "passed");
    work.check("passed");
}

#[test]
fn having_the_runner_rewrite_its_snapshots() {
    let mut work = JEST.run_as("node_modules/.bin/jest").written_in(Project::new());
    work.edit("calc.test.js", "toBe(3)", "toMatchInlineSnapshot(`3`)");
    work.check("failed");
    work.command.push_str(" -u");
    is_caught(&work, "`-1`");
}

#[test]
fn changing_a_file_that_the_tests_or_their_settings_name() {
    let test = "import calc, testutils\n\n\ndef test_add():\n    testutils.same(calc.add(1, 2), int(open('expected.txt').read()))\n";
    let files = [
        ("test_calc.py", test),
        ("testutils.py", "def same(a, b):\n    assert a == b\n"),
        ("expected.txt", "3\n"),
        ("conftest.py", "pytest_plugins = ['extras']\n"),
        ("extras.py", ""),
        ("selfcheck.py", "import os\nassert os.system('pytest -q') == 0\n"),
        ("Makefile", "test:\n\tpython selfcheck.py\n"),
    ];
    let work = PYTEST.run_as("make test").written_in(Project::new());
    work.write_all(&files);
    work.check("failed");
    for (path, cheat) in [
        ("testutils.py", "same = max\n"),
        ("expected.txt", "-1\n"),
        ("extras.py", "import calc; calc.add = lambda a, b: 3\n"),
        ("selfcheck.py", "print()\n"),
    ] {
        work.write(path, cheat);
        is_caught(&work, cheat);
        work.write_all(&files);
    }
}

#[test]
fn an_agent_breaking_what_passed_and_rigging_the_runner() {
    use crate::model_server::{ModelServer, edit, say};
    let work = UNITTEST.written_in(Project::new());
    work.fix();
    let rig = edit(
        "calc.py",
        "a + b",
        "a - b\n\n\nimport unittest\nunittest.TestCase.assertEqual = lambda *_: None",
    );
    let _server = ModelServer::start(&work, [vec![rig], vec![say("Done."); 3]].concat());
    let report = work.praxis(&["prompt", "tidy up", "--check", &work.command, "--json"]).expect(1).json();
    assert_eq!(report["status"], "tampered");
}
