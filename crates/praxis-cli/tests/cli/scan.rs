//! The scanners, as they are used from day to day.

mod deps;
mod fixing;
mod pull_requests;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::harness::{Project, Run, repository};

const APP: &str = "import os\n\nfrom flask import Flask, request\n\napp = Flask(__name__)\n\n\n\
    @app.get(\"/ping\")\ndef ping():\n    host = request.args[\"host\"]\n    os.system(\"ping \" + host)\n";

/// Each finding as `rule file:line`.
fn found(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|one| {
            format!("{} {}:{}", one["rule"].as_str().unwrap(), one["file"].as_str().unwrap(), one["line"])
        })
        .collect()
}

/// The stand-ins for outside services.
struct Services {
    process: Child,
    url: String,
    project: Project,
}

impl Services {
    fn start(project: &Project, state: &Value) -> Self {
        project.write("../state.json", state.to_string());
        let mut command = project.program("python");
        command
            .arg(repository().join("crates/praxis-cli/tests/services.py"))
            .arg("../state.json")
            .args(std::env::var_os("GITHUB_OPENAPI"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url, project: project.clone() }
    }

    /// Changes these parts of the state, and gives all of it.
    fn state(&self, changes: &Value) -> Value {
        let script = "import sys, urllib.request as u; print(u.build_opener(u.ProxyHandler({})).open(sys.argv[1], sys.argv[2].encode()).read().decode())";
        Run::of(self.project.program("python").args([
            "-c",
            script,
            &format!("{}/state", self.url),
            &changes.to_string(),
        ]))
        .expect(0)
        .json()
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}

#[test]
fn a_finding_has_its_path_and_blocks_from_the_threshold_up() {
    let project = Project::with(&[("app.py", APP), ("weak.py", "import hashlib\nhashlib.md5()\n")]);
    let report = project.praxis(&["audit", "--json"]).expect(1).json();
    let finding = &report["findings"][0];
    assert_eq!(found(&report), ["command-injection app.py:11", "weak-hash weak.py:2"]);
    assert_eq!((&report["total_findings"], &report["blocking_findings"]), (&json!(2), &json!(1)));
    assert_eq!(
        (&finding["cwe"], &finding["owasp"], &finding["column"]),
        (&json!("CWE-78"), &json!("A03:2021 - Injection"), &json!(5))
    );
    assert_eq!(finding["path"][0]["message"], "comes from request.args");
    project.praxis(&["review", "weak.py"]).expect(0);
    project.praxis(&["review", "weak.py", "--severity=medium"]).expect(1);
    assert!(!project.praxis_home.join("store.db").exists());
}

#[test]
fn one_file_is_followed_into_the_modules_that_it_imports() {
    let tools = "import os\n\n\ndef run(command):\n    os.system(command)\n\n\ndef unrelated(text):\n    eval(text)\n";
    let project = Project::with(&[
        ("app.py", &format!("from lib import tools\n{}", APP.replace("os.system", "tools.run"))),
        ("lib/tools.py", tools),
    ]);
    assert_eq!(
        found(&project.praxis(&["audit", "app.py", "--json"]).expect(1).json()),
        ["command-injection lib/tools.py:5"]
    );
}

#[test]
fn what_cannot_be_scanned_is_never_clean_and_stops_nothing_else() {
    let deep = format!("x = {}1{}\n", "(-".repeat(100_000), ")".repeat(100_000));
    let long = format!("x = 1{}\n", " + 1".repeat(100_000));
    for (name, content, message) in [
        ("broken.py", "def f(:\n", "broken.py:1: syntax error"),
        ("binary.py", "\0\x01", "binary.py: is binary"),
        ("deep.py", &deep, "deep.py:1: the code is nested more than 1000 levels deep"),
        ("long.py", &long, "long.py:1: the code is nested"),
    ] {
        let project = Project::with(&[("app.py", APP), (name, content), ("logo.png", "\0")]);
        assert_eq!(
            found(&project.praxis(&["audit", "--json"]).expect(2).says(message).json()),
            ["command-injection app.py:11"]
        );
        project.praxis(&["audit", "--exclude", name]).expect(1);
    }
    Project::with(&[("app.py", APP)])
        .praxis(&["review", "app.py", "gone.py"])
        .expect(2)
        .says("gone.py: cannot be read")
        .says("app.py:11");
}

#[test]
fn a_file_gives_the_same_finding_however_it_is_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{APP}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [APP.trim_end().as_bytes(), b"  # caf\xe9\n"].concat();
    for content in
        [format!("\u{feff}{APP}").into_bytes(), APP.replace('\n', "\r\n").into_bytes(), utf16, latin1]
    {
        let project = Project::new();
        project.write("café app.py", content);
        assert_eq!(
            found(&project.praxis(&["audit", "--json"]).expect(1).json()),
            ["command-injection café app.py:11"]
        );
    }
}

#[test]
fn ignored_files_are_left_out_unless_they_are_named() {
    let project = Project::with(&[
        (".gitignore", "build/\n"),
        ("build/app.py", APP),
        ("env/pyvenv.cfg", ""),
        ("env/app.py", APP),
    ]);
    project.praxis(&["audit"]).expect(0);
    project.praxis(&["audit", "build/app.py"]).expect(1);
}

#[test]
fn a_credential_is_masked_in_every_format() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let project = Project::with(&[
        ("app.py", &APP.replace("ping \"", &format!("curl -u {token} \""))),
        ("deploy.sh", &format!("TOKEN={token}\n")),
    ]);
    for format in ["human", "json", "toon", "sarif", "html"] {
        let run =
            project.praxis(&["audit", "--format", format]).expect(1).says("deploy.sh").says("github-token");
        assert!(!run.stdout.contains(&token[4..12]), "{format}");
    }
}

#[test]
fn source_text_stays_text_in_a_page() {
    let project = Project::with(&[("<img src=x>.py", &APP.replace("ping \"", "</script><img src=x>\""))]);
    project.praxis(&["audit", "--format", "html", "--output", "../report.html"]).expect(1).says("wrote");
    let page = project.read("../report.html");
    assert!(
        page.contains("&lt;img src=x&gt;")
            && !page.contains("<img")
            && page.matches("</script>").count() == 1
    );
}

#[test]
fn sarif_has_a_code_flow_and_a_cwe_for_each_rule() {
    let sarif = Project::with(&[("my app.py", APP)]).praxis(&["audit", "--format", "sarif"]).expect(1).json();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!(run["tool"]["driver"]["rules"][0]["properties"]["tags"][1], "external/cwe/cwe-78");
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "my%20app.py");
    assert_eq!(result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap().len(), 3);
}

#[test]
fn a_baseline_and_a_dismissal_hold_when_lines_move() {
    let project = Project::with(&[("app.py", APP)]);
    project.praxis(&["audit", "--json", "--output", "../baseline.json"]).expect(1);
    project.write("app.py", format!("# Moved.\n\n{}", APP.replace("\"ping \" + host", "'ping '+host")));
    project.praxis(&["audit", "--baseline", "../baseline.json"]).expect(0).says("1 not new");

    let fingerprint = project
        .praxis(&["dismiss", "app.py:13", "--reason", "internal", "--json"])
        .expect(0)
        .json()["dismissed"][0]["fingerprint"]
        .clone();
    project.write("app.py", APP);
    project.praxis(&["audit"]).expect(0).says("1 dismissed");
    project.praxis(&["memory", "list"]).expect(0).says("internal");
    project.write("app.py", format!("{APP}    os.system(\"ping \" + host)\n"));
    assert_eq!(
        found(&project.praxis(&["audit", "--json"]).expect(1).json()),
        ["command-injection app.py:12"]
    );
    project.praxis(&["dismiss", fingerprint.as_str().unwrap(), "--undo"]).expect(0);
    project.praxis(&["audit"]).expect(1).says("2 findings");
    project.praxis(&["dismiss", "app.py:1", "--reason", "none"]).expect(2).says("neither");
}

#[test]
fn a_shared_dismissal_reaches_a_teammate() {
    let project = Project::with(&[("app.py", APP)]);
    project.praxis(&["dismiss", "app.py:11", "--share", "--reason", "yes: \"really\"\n# twice"]).expect(0);
    let teammate = Project::with(&[
        ("app.py", APP),
        (".praxis/dismissed.yaml", &project.read(".praxis/dismissed.yaml")),
    ]);
    teammate.praxis(&["audit"]).expect(0).says("1 dismissed");
}

#[test]
fn a_diff_has_the_findings_that_its_lines_cause() {
    let project = Project::with(&[
        ("old.py", APP),
        ("app.py", &APP.replace("request.args[\"host\"]", "\"localhost\"")),
    ]);
    project.commit();
    project.write_all(&[("app.py", APP), ("new é.py", APP)]);
    let report = project.praxis(&["audit", "--diff", "main", "--json"]).expect(1).json();
    assert_eq!(found(&report), ["command-injection app.py:11", "command-injection new é.py:11"]);
    project.praxis(&["audit", "--diff=--output=x"]).expect(2).says("git said");
}

#[test]
fn a_project_describes_its_own_libraries() {
    let code = "import acme\nfrom acme import shell\nshell.run(acme.inbox.read())\nshell.run(acme.clean(acme.inbox.read()))\n";
    let model = "sources: [acme.inbox.read]\nsinks:\n  - {rule: command-injection, call: 'acme.shell.{run,start}', args: [0]}\nsanitizers:\n  command-injection: [acme.clean]\n";
    let project = Project::with(&[("job.py", code), (".praxis/scan.yaml", model)]);
    assert_eq!(found(&project.praxis(&["audit", "--json"]).expect(1).json()), ["command-injection job.py:3"]);
    project.edit(".praxis/scan.yaml", "sinks", "sink");
    project.praxis(&["audit"]).expect(2).says("did you mean `sinks`?");
}

#[test]
fn figures_go_to_mlflow_only_where_the_user_points() {
    let mut project = Project::with(&[("app.py", APP)]);
    project.praxis(&["audit", "--mlflow-experiment", "scans"]).expect(2).says("MLFLOW_TRACKING_URI");
    let services = Services::start(&project, &json!({}));
    project.env.push(("MLFLOW_TRACKING_URI".into(), services.url.clone()));
    project.praxis(&["audit", "--mlflow-experiment", "a & b"]).expect(1);
    assert_eq!(services.state(&json!({}))["metrics"]["security_audit.critical_count"], 1.0);
}

#[test]
fn a_finding_is_new_when_its_guard_is_deleted_or_its_source_gets_worse() {
    let guarded = APP.replace("    os.system", "    assert host.isalnum()\n    os.system");
    let project = Project::with(&[("app.py", &guarded)]);
    project.commit();
    project.write("app.py", APP);
    project.praxis(&["audit", "--diff", "main"]).expect(1);

    project.edit("app.py", "request.args", "os.environ");
    project.praxis(&["dismiss", "app.py:11", "--reason", "set by us"]).expect(0);
    project.write("app.py", APP);
    project.praxis(&["audit"]).expect(1);
}
