//! `praxis deps`, against made-up advisories.

use super::*;

fn records() -> Vec<Value> {
    let record = |id: &str, name: &str, events: Value, more: Value| {
        let affected = json!([{"package": {"ecosystem": "PyPI", "name": name}, "ranges": [{"type": "ECOSYSTEM", "events": events}]}]);
        let mut record = json!({"id": id, "summary": "A fault", "affected": affected});
        record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        record
    };
    let worst = json!([{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}]);
    let branches =
        json!([{"introduced": "0"}, {"fixed": "1.9.4"}, {"introduced": "1.10a1"}, {"fixed": "1.10.2"}]);
    vec![
        record("A-1", "Web-Kit", branches.clone(), json!({"aliases": ["CVE-2030-1"]})),
        record("B-1", "web-kit", branches, json!({"aliases": ["CVE-2030-1"], "severity": worst})),
        record("A-2", "web-kit", json!([{"introduced": "0"}]), json!({"withdrawn": "2030-01-01T00:00:00Z"})),
        record("A-3", "tiny", json!([{"introduced": "1"}, {"last_affected": "2.0"}]), json!({})),
    ]
}

fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    for record in records() {
        project.write(format!("../osv/{}.json", record["id"].as_str().unwrap()), record.to_string());
    }
    project
}

fn advisories(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|one| {
            ["cve_id", "package", "version", "severity", "cvss_score", "fixed_version"]
                .map(|field| one[field].to_string().replace('"', ""))
                .join(" ")
        })
        .collect()
}

const BOTH: [&str; 2] = ["CVE-2030-1 web-kit 1.10 CRITICAL 9.8 1.10.2", "A-3 tiny 2 HIGH null null"];

#[test]
fn every_kind_of_manifest_gives_the_same_advisories() {
    let lock = "[[package]]\nname = \"web_kit\"\nversion = \"1.10\"\n[[package]]\nname = \"tiny\"\nversion = \"2\"\n\
        [[package]]\nname = \"web-kit\"\nversion = \"0.1\"\nsource = { editable = \".\" }\n";
    for (name, text) in [
        (
            "requirements.txt",
            "Web.Kit[all]==1.10 ; os_name == 'nt' \\\r\n  --hash=sha256:0\r\n-r more/pins.in\r\n",
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = ['web-kit==1.10']\n[dependency-groups]\ndev = ['tiny==2', {include-group = 'a'}]\n",
        ),
        (
            "pyproject.toml",
            "[tool.poetry.dependencies]\npython = '3.12'\nweb-kit = '1.10'\n[tool.poetry.group.dev.dependencies]\ntiny = {version = '2'}\n",
        ),
        ("uv.lock", lock),
        ("poetry.lock", lock),
        ("pdm.lock", lock),
        ("pylock.toml", &lock.replace("[package]", "[packages]")),
        (
            "Pipfile.lock",
            r#"{"_meta": {}, "default": {"web-kit": {"version": "==1.10"}}, "develop": {"tiny": {"version": "==2"}}}"#,
        ),
    ] {
        let project = project(&[(name, text), ("more/pins.in", "tiny==2\n-r ../requirements.txt\n")]);
        let report = project.praxis(&["deps", "--advisories", "../osv", "--json"]).expect(1).json();
        assert_eq!(
            (advisories(&report), &report["dependencies_scanned"]),
            (BOTH.map(String::from).into(), &json!(2)),
            "{name}"
        );
    }
}

#[test]
fn a_range_is_reported_and_never_looked_up_and_a_zip_is_as_good_as_a_folder() {
    let project = project(&[]);
    let text = "\u{feff}web-kit==1.9.4\r\nother>=1.0\r\ntiny==2.0\r\ntiny==2.0.post1\r\n";
    project.write("requirements.txt", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.shell("python -m zipfile -c ../osv.zip ../osv").expect(0);
    let run =
        project.praxis(&["deps", "--requirements=requirements.txt", "--advisories", "../osv.zip"]).expect(0);
    run.says("A-3 in tiny 2.0:")
        .says("unrated, so it counts as HIGH")
        .says("not looked up: other>=1.0")
        .says("1 finding (1 HIGH), 0 blocking, in 3 dependencies");
}

#[test]
fn with_nothing_to_go_by_the_result_is_never_clean() {
    let project =
        project(&[("requirements.txt", "tiny==2\nnot a requirement\n-r gone.txt\n"), ("empty/readme", "")]);
    project
        .praxis(&["deps", "--advisories", "../osv"])
        .expect(2)
        .says("requirements.txt:2:")
        .says("gone.txt: cannot be read")
        .says("A-3");
    project.praxis(&["deps", "--advisories", "empty"]).expect(2).says("no OSV record");
    project.praxis(&["deps", "--advisories", "gone.zip"]).expect(2).says("gone.zip");
    project.shell("cd empty && praxis deps --advisories ../../osv").expect(2).says("found no requirements");
}

#[test]
fn credentials_are_looked_for_in_the_files_that_are_given() {
    let project =
        project(&[("requirements.txt", ""), ("config.ini", &format!("key = ghp_{}\n", "a1B2".repeat(9)))]);
    let report = project
        .praxis(&["deps", "--files", "config.ini", "--advisories", "../osv", "--json"])
        .expect(1)
        .json();
    let finding = &report["findings"][0];
    assert_eq!(
        (&report["secret_count"], &finding["type"], &finding["matched_text"]),
        (&json!(1), &json!("Secret"), &json!("[REDACTED:github-token]"))
    );
}

#[test]
fn the_service_is_asked_in_batches_and_pages_and_then_not_again() {
    let many: Vec<_> = (0..1_200).map(|number| format!("other{number}==1\n")).collect();
    let project =
        Project::with(&[("requirements.txt", &format!("web-kit==1.10\ntiny==2\n{}", many.concat()))]);
    let services = Services::start(&project, &json!({"records": records()}));
    project.configure(&format!("scan:\n  osv_url: {}\n", services.url));
    assert_eq!(advisories(&project.praxis(&["deps", "--json"]).expect(1).json()), BOTH);

    services.state(&json!({"down": true, "requests": []}));
    assert_eq!(advisories(&project.praxis(&["deps", "--json"]).expect(1).json()), BOTH);
    assert_eq!(services.state(&json!({}))["requests"], json!([]));
    project.shell("find \"$PRAXIS_HOME/cache/osv\" -type f -exec touch -d '2 hours ago' {} +").expect(0);
    project.praxis(&["deps"]).expect(1).says("its answers from the last day were used");
    project.write("requirements.txt", "tiny==3\n");
    project.praxis(&["deps"]).expect(2).says("cannot look up advisories").says("--advisories");
}
