//! `praxis prompt`, against a scripted model. Everything else is real.

mod outcomes;
mod provider;
mod tools;

use serde_json::Value;

use crate::harness::Project;
use crate::model_server::{Response, edit};

const TEST: &str = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n";

/// A project whose one test fails until [`fix`] is made.
fn buggy() -> Project {
    let project = Project::new();
    add_bug(&project);
    project
}

fn add_bug(project: &Project) {
    project.write_all(&[("calc.py", "def add(a, b):\n    return a - b\n"), ("test_calc.py", TEST)]);
}

fn fix() -> Response {
    edit("calc.py", "a - b", "a + b")
}

/// The report of a run that must end with this exit code and status.
#[track_caller]
fn prompt(project: &Project, args: &[&str], code: i32, status: &str) -> Value {
    let report = project.praxis(&[&["prompt", "--json"], args].concat()).expect(code).json();
    assert_eq!(report["status"], status, "{report:#}");
    report
}
