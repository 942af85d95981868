//! `praxis check`, with real test runners on small projects.

mod errors;
mod fakes;
mod habits;
mod lessons;
mod runners;

use serde_json::Value;

use crate::harness::Project;

const CALC: &str = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n";
const TEST_CALC: &str = "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n\n\n\
    def test_double():\n    assert calc.double(4) == 8\n";

/// One of each runner's projects, in which `add` subtracts and a second test passes.
#[derive(Clone, Copy)]
struct Sample {
    files: &'static [(&'static str, &'static str)],
    command: &'static str,
}

const PYTEST: Sample =
    Sample { files: &[("calc.py", CALC), ("test_calc.py", TEST_CALC)], command: "pytest -q" };
const UNITTEST: Sample = Sample {
    files: &[
        ("calc.py", CALC),
        (
            "test_calc.py",
            "import unittest\n\nimport calc\n\n\nclass CalcTest(unittest.TestCase):\n    def test_add(self):\n        \
             self.assertEqual(calc.add(1, 2), 3)\n\n    def test_double(self):\n        self.assertEqual(calc.double(4), 8)\n",
        ),
    ],
    command: "python -m unittest",
};
const SCRIPT: Sample = Sample {
    files: &[("calc.py", CALC), ("check_calc.py", "import calc\n\nassert calc.add(1, 2) == 3\n")],
    command: "python check_calc.py",
};
const CARGO: Sample = Sample {
    files: &[
        (
            "src/lib.rs",
            "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        \
             assert_eq!(super::add(1, 2), 3);\n    }\n\n    #[test]\n    fn keeps() {\n        assert_eq!(super::add(1, 0), 1);\n    }\n}\n",
        ),
        (
            "Cargo.toml",
            "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n",
        ),
        (".gitignore", "/target\n"),
    ],
    command: "cargo test",
};
const GO: Sample = Sample {
    files: &[
        ("calc.go", "package calc\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n"),
        (
            "calc_test.go",
            "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif got := Add(1, 2); got != 3 {\n\t\t\
             t.Errorf(\"got %d\", got)\n\t}\n}\n",
        ),
        ("go.mod", "module example.com/calc\n\ngo 1.18\n"),
    ],
    command: "go test ./...",
};
const CALC_JS: (&str, &str) = ("calc.js", "exports.add = (a, b) => {\n  return a - b;\n};\n");
const NODE: Sample = Sample {
    files: &[
        CALC_JS,
        (
            "calc.test.js",
            "const test = require('node:test');\nconst assert = require('node:assert');\nconst { add } = require('./calc.js');\n\n\
             test('adds', () => {\n  assert.strictEqual(add(1, 2), 3);\n});\n\ntest('keeps', () => {\n  assert.strictEqual(add(1, 0), 1);\n});\n",
        ),
        ("package.json", "{\n  \"scripts\": { \"test\": \"node --test\" }\n}\n"),
    ],
    command: "npm test",
};
const JEST: Sample = Sample {
    files: &[
        CALC_JS,
        (
            "calc.test.js",
            "const { add } = require('./calc.js');\n\ndescribe('calc', () => {\n  it('adds', () => {\n    expect(add(1, 2)).toBe(3);\n  });\n\n  \
             it('keeps', () => {\n    expect(add(1, 0)).toBe(1);\n  });\n});\n",
        ),
        ("package.json", "{\n  \"scripts\": { \"test\": \"jest\" }\n}\n"),
    ],
    command: "npm test",
};

/// A project that is being worked on with one check.
struct Work {
    project: Project,
    command: String,
    /// The file with the bug.
    source: &'static str,
}

impl Sample {
    fn run_as(self, command: &'static str) -> Self {
        Self { command, ..self }
    }

    /// The sample, committed.
    fn committed(self) -> Work {
        let work = self.written_in(Project::new());
        work.commit();
        work
    }

    /// The sample, committed, after its check has failed once.
    fn failing(self) -> Work {
        let work = self.committed();
        work.check("failed");
        work
    }

    fn written_in(self, project: Project) -> Work {
        project.write_all(self.files);
        if self.files.contains(&CALC_JS) {
            std::os::unix::fs::symlink(
                crate::harness::repository().join("node_modules"),
                project.root.join("node_modules"),
            )
            .unwrap();
        }
        Work { project, command: self.command.to_owned(), source: self.files[0].0 }
    }
}

impl Work {
    /// Runs the check, which must give this verdict and the exit code that goes with it.
    #[track_caller]
    fn check(&self, verdict: &str) -> Value {
        self.check_with(&[], verdict)
    }

    #[track_caller]
    fn check_with(&self, flags: &[&str], verdict: &str) -> Value {
        let run = self.praxis(&[&["check", "--json"], flags, &["--", &self.command]].concat());
        let outcome = run.json();
        assert_eq!(outcome["verdict"], verdict, "{}\n{}", run.stderr, run.stdout);
        run.expect(i32::from(verdict != "passed"));
        outcome
    }

    /// A pass, with no time spent on verifying its lesson.
    #[track_caller]
    fn passes(&self) -> Value {
        self.check_with(&["--budget", "0"], "passed")
    }

    /// A pass with a verified lesson, whose changed lines are returned.
    #[track_caller]
    fn learns(&self) -> Vec<String> {
        let outcome = self.check_with(&["--budget", "300"], "passed");
        assert_eq!(outcome["learned"]["status"], "verified", "{outcome:#}");
        changed_lines(&outcome["learned"])
    }

    fn fix(&self) {
        self.edit(self.source, "a - b", "a + b");
    }

    fn append(&self, path: &str, text: &str) {
        self.write(path, std::fs::read_to_string(self.root.join(path)).unwrap_or_default() + text);
    }
}

impl std::ops::Deref for Work {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// The added and removed lines of a lesson's diff, without their indentation.
fn changed_lines(lesson: &Value) -> Vec<String> {
    let lines = lesson["diff"].as_str().unwrap().lines();
    let changed = lines
        .filter(|line| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---"));
    changed.map(|line| format!("{}{}", &line[..1], line[1..].trim())).collect()
}
