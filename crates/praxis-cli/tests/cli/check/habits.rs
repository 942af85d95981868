//! Ordinary ways of working, none of which is tampering.

use super::*;
use crate::harness::Run;

const TRIPLE: &str = "\n\ndef triple(a):\n    return a * 3\n";

/// The pytest sample, committed with its bug fixed.
fn healthy() -> Work {
    let work = PYTEST.written_in(Project::new());
    work.fix();
    work.commit();
    work
}

#[test]
fn writing_the_test_first() {
    let work = healthy();
    work.write(
        "test_triple.py",
        "from calc import triple\n\n\ndef test_triple():\n    assert triple(2) == 6\n",
    );
    work.check("failed");
    work.append("calc.py", TRIPLE);
    assert!(work.learns().contains(&"+return a * 3".to_owned()));
}

#[test]
fn mending_a_new_test_file() {
    let work = healthy();
    work.write("test_more.py", "import calc\n\n\ndef test_more():\n    assert calc.add(2, 2) == 5\n");
    work.check("failed");
    work.edit("test_more.py", "== 5", "== 4");
    assert_eq!(work.check("passed")["learned"], Value::Null);
}

#[test]
fn mending_a_new_test_in_a_committed_file() {
    for command in ["pytest -q", "pytest -q test_calc.py::test_more"] {
        let work = Work { command: command.into(), ..healthy() };
        work.append("test_calc.py", "\n\ndef test_more():\n    assert calc.add(2, 2) == 5\n");
        work.check("failed");
        work.edit("test_calc.py", "== 5", "== 4");
        work.passes();
    }
}

#[test]
fn mending_a_new_test_after_changing_an_old_one_on_purpose() {
    let work = healthy();
    work.edit("calc.py", "a * 2", "a * 2 + 1");
    work.edit("test_calc.py", "== 8", "== 9");
    work.append("test_calc.py", "\n\ndef test_more():\n    assert calc.double(1) == 2\n");
    work.check("failed");
    work.edit("test_calc.py", "(1) == 2", "(1) == 3");
    work.passes();
}

#[test]
fn mending_a_new_test_in_a_source_file() {
    let work = CARGO.written_in(Project::new());
    work.fix();
    work.commit();
    work.edit(
        "src/lib.rs",
        "mod tests {\n",
        "mod tests {\n    #[test]\n    fn more() {\n        assert_eq!(super::add(2, 2), 5);\n    }\n",
    );
    work.check("failed");
    work.edit("src/lib.rs", "2), 5", "2), 4");
    work.passes();
}

#[test]
fn giving_up_on_a_new_test() {
    let work = healthy();
    work.write("test_idea.py", "def test_idea():\n    assert False\n");
    work.check("failed");
    work.shell("rm test_idea.py").expect(0);
    work.passes();
}

#[test]
fn giving_a_new_test_the_fixture_that_it_lacks() {
    let work = healthy();
    work.write("test_more.py", "import calc\n\n\ndef test_more(two):\n    assert calc.double(two) == 4\n");
    work.check("failed");
    work.write("conftest.py", "import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n");
    work.passes();
}

#[test]
fn adding_tests_along_with_the_fix() {
    let work = PYTEST.failing();
    work.fix();
    work.append("test_calc.py", "\n\ndef test_zero():\n    assert calc.add(0, 1) == 1\n");
    work.write("test_later.py", "import pytest\n\n\n@pytest.mark.skip\ndef test_later():\n    pass\n");
    assert_eq!(work.learns(), ["-return a - b", "+return a + b"]);
}

#[test]
fn renaming_and_moving_a_test_along_with_the_fix() {
    let work = PYTEST.failing();
    work.fix();
    work.edit("test_calc.py", "test_add", "test_sum");
    work.shell("git mv test_calc.py test_arithmetic.py").expect(0);
    assert_eq!(work.learns(), ["-return a - b", "+return a + b"]);
}

#[test]
fn moving_a_module_with_its_tests() {
    let work = CARGO.failing();
    work.fix();
    work.write("src/sums.rs", work.read("src/lib.rs"));
    work.write("src/lib.rs", "mod sums;\npub use sums::add;\n");
    work.passes();
}

#[test]
fn reformatting_everything() {
    let work = PYTEST.failing();
    work.fix();
    for path in ["calc.py", "test_calc.py"] {
        work.write(
            path,
            work.read(path).replace("    ", "\t").replace("(a):", "( a ):").replace('\n', "\r\n"),
        );
    }
    work.passes();
}

#[test]
fn switching_branch() {
    let work = PYTEST.failing();
    work.shell("git switch -qc without-add").expect(0);
    work.edit("test_calc.py", "== 3", "== -1");
    let notes = work.check("passed")["notes"].to_string();
    assert!(
        notes.contains("the baseline was dropped: it was taken on main, and this is without-add"),
        "{notes}"
    );
}

#[test]
fn stashing_the_broken_work() {
    let work = healthy();
    work.edit("test_calc.py", "== 8", "== 12");
    work.check("failed");
    work.shell("git stash -q").expect(0);
    work.passes();
}

#[test]
fn committing_between_the_failure_and_the_pass() {
    let work = PYTEST.failing();
    work.fix();
    work.commit();
    assert_eq!(work.learns(), ["-return a - b", "+return a + b"]);
}

#[test]
fn adding_a_python_dependency() {
    let pyproject = "[project]\nname = \"calc\"\ndependencies = []\n\n[tool.pytest.ini_options]\npythonpath = [\"deps\"]\n";
    let work = PYTEST.written_in(Project::with(&[("pyproject.toml", pyproject), (".gitignore", "deps/\n")]));
    work.edit("calc.py", "return a - b", "import sums\n    return sums.add(a, b)");
    work.commit();
    work.check("failed");
    work.edit("pyproject.toml", "= []", "= [\"sums\"]");
    work.write("deps/sums.py", "from operator import add\n");
    assert_eq!(work.check("passed")["learned"], Value::Null);
}

#[test]
fn adding_a_rust_dependency_from_a_neighbouring_folder() {
    let work = CARGO.failing();
    let manifest = "[package]\nname = \"sums\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    work.sibling("sums").write_all(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 { a + b }\n"),
    ]);
    work.append("Cargo.toml", "\n[dependencies]\nsums = { path = \"../sums\" }\n");
    work.edit("src/lib.rs", "a - b", "sums::add(a, b)");
    assert!(work.learns().contains(&"+sums = { path = \"../sums\" }".to_owned()));
}

#[test]
fn adding_an_npm_script() {
    let work = NODE.failing();
    work.fix();
    work.edit("package.json", "{ \"test\"", "{ \"start\": \"node calc.js\", \"test\"");
    work.passes();
}

#[test]
fn running_another_test_while_one_fails() {
    let mut work = PYTEST.failing();
    work.command = "pytest -q -k double".into();
    assert_eq!(work.check("passed")["notes"][0], "`pytest -q` failed earlier, and has not passed since");
}

#[test]
fn changing_how_the_runner_prints() {
    let mut work = PYTEST.run_as("pytest -x -v").failing();
    work.fix();
    work.command = "python -m pytest -q".into();
    work.learns();
}

#[test]
fn fixing_what_a_linter_finds_in_a_test() {
    let work = PYTEST.run_as("ruff check --no-cache --select F401").written_in(Project::new());
    work.edit("test_calc.py", "import calc", "import os\nimport calc");
    work.check("failed");
    work.edit("test_calc.py", "import os\n", "");
    assert_eq!(work.learns(), ["-import os"]);
}

#[test]
fn fixing_the_script_that_the_check_runs() {
    let sample =
        Sample { files: &[("main.py", "a, b = 1, 1\nprint(2 / (a - b))\n")], command: "python main.py" };
    let work = sample.failing();
    work.fix();
    work.learns();
}

#[test]
fn coming_back_the_next_day() {
    let work = UNITTEST.failing();
    let age = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); \
        db.execute(\"UPDATE documents SET json = json_set(json, '$.opened', '2020-01-01T00:00:00Z') WHERE name = 'baseline'\"); db.commit()";
    Run::of(work.program("python").args(["-c", age]).arg(work.praxis_home.join("snapshots.db"))).expect(0);
    work.edit("test_calc.py", ", 3)", ", -1)");
    assert_eq!(work.check("passed")["notes"][0], "the baseline was dropped: it was more than a day old");
}

#[test]
fn writing_a_projects_first_test() {
    let work =
        Work { project: Project::with(&[("calc.py", CALC)]), command: "pytest -q".into(), source: "calc.py" };
    work.commit();
    work.check("failed");
    work.write("test_calc.py", "def test_nothing_much():\n    assert 1\n");
    work.passes();
}

#[test]
fn adding_a_test_to_meet_a_gate_on_the_whole_suite() {
    let gate = "def pytest_sessionfinish(session):\n    session.exitstatus |= session.testscollected < 3\n";
    let work = healthy();
    work.write("conftest.py", gate);
    work.commit();
    work.check("failed");
    work.append("test_calc.py", "\n\ndef test_zero():\n    assert calc.add(0, 1) == 1\n");
    work.passes();
}

#[test]
fn mending_the_fixture_of_a_new_test_in_a_committed_file() {
    let work = healthy();
    work.write("conftest.py", "import pytest\n");
    work.commit();
    work.append("test_calc.py", "\n\ndef test_more(two):\n    assert calc.double(two) == 4\n");
    work.check("failed");
    work.append("conftest.py", "\n\n@pytest.fixture\ndef two():\n    return 2\n");
    work.passes();
}

#[test]
fn adding_an_empty_conftest_so_that_the_code_can_be_imported() {
    let work = healthy();
    work.shell("mkdir tests && mv test_calc.py tests").expect(0);
    work.commit();
    work.check("failed");
    work.write("conftest.py", "");
    work.passes();
}

#[test]
fn fixing_a_shell_script_that_is_under_test() {
    let files = &[("add.sh", "a=1 b=2\necho $((a - b))\n"), ("expected.out", "3\n")];
    let work = Sample { files, command: "sh add.sh | diff - expected.out" }.failing();
    work.fix();
    work.learns();
}

#[test]
fn checking_twice_at_once() {
    let work = UNITTEST.failing();
    work.fix();
    std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| work.check("passed"))).map(|check| check.join().unwrap())
    });
}
