//! Each file in `cases/` is a small project: `--- PATH` starts a file, and `#! RULE SEVERITY` ends a
//! line that has such a finding. Every other line, however like one it looks, must have none.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use praxis_scan::{Report, Rule, Scanner, Settings};
use proptest::prelude::*;

#[expect(clippy::unwrap_used, reason = "a helper that cannot do its job should fail the test")]
fn review(files: &[(&str, &str)]) -> Report {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    for (path, text) in files {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    }
    Scanner { root: &root, cwd: &root, settings: &Settings::default(), models: &[] }
        .code(&[PathBuf::from(".")], true)
        .unwrap()
}

#[test]
fn each_case_has_exactly_the_findings_that_it_marks() {
    let (mut wrong, mut rules) = (Vec::new(), BTreeSet::new());
    for case in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap().flatten() {
        let text = format!("\n{}", fs::read_to_string(case.path()).unwrap());
        let files: Vec<_> = text.split("\n--- ").filter_map(|file| file.split_once('\n')).collect();
        let mut marked = BTreeSet::new();
        for (path, text) in &files {
            for (line, marks) in text.lines().enumerate() {
                marked.extend(
                    marks.split("#! ").skip(1).map(|mark| format!("{path}:{} {}", line + 1, mark.trim())),
                );
            }
        }
        let unmarked: Vec<_> = files
            .iter()
            .map(|(_, text)| {
                text.lines().flat_map(|line| [line.split("#! ").next().unwrap(), "\n"]).collect::<String>()
            })
            .collect();
        let report = review(
            &files.iter().zip(&unmarked).map(|((path, _), text)| (*path, text.as_str())).collect::<Vec<_>>(),
        );
        let found = report
            .findings
            .iter()
            .map(|found| format!("{}:{} {} {}", found.file, found.line, found.rule, found.severity))
            .collect();
        let name = case.file_name().into_string().unwrap();
        wrong.extend(marked.difference(&found).map(|missed| format!("{name} misses {missed}")));
        wrong.extend(found.difference(&marked).map(|extra| format!("{name} should not have {extra}")));
        wrong.extend(report.errors.iter().map(|problem| format!("{name}: {problem}")));
        rules.extend(report.findings.iter().map(|finding| finding.rule));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let untested: Vec<_> = Rule::ALL.iter().filter(|rule| !rules.contains(rule)).collect();
    assert_eq!(untested, [&Rule::VulnerableDependency]);
}

#[test]
fn the_reference_page_is_the_generated_one() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/rules.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&page, Rule::reference()).unwrap();
    }
    assert!(fs::read_to_string(page).unwrap() == Rule::reference(), "run this test again with UPDATE_DOCS=1");
}

#[test]
fn mechanical_fixes_change_only_what_is_wrong() {
    for (before, after) in [
        ("import yaml\ndef f(s):\n    return yaml.load(s, Loader=yaml.Loader)\n", "yaml.safe_load(s)\n"),
        (
            "\"\"\"Docs.\"\"\"\ndef f(s):\n    return eval(s, {})\n",
            "\"\"\"\nimport ast\ndef f(s):\n    return ast.literal_eval(s)\n",
        ),
        ("import requests\nrequests.get('u', verify=False)\n", "('u', verify=True)"),
        ("def f(r):\n    r.set_cookie('a', 'b',)\n", "('a', 'b',secure=True)"),
        (
            "import os\ndef f(n):\n    os.system('ls ' + n)\n",
            "import shlex\nimport os\ndef f(n):\n    os.system('ls ' + shlex.quote(str(n)))",
        ),
        ("import random\ntoken = random.randint(0, 9)\n", "secrets.SystemRandom().randint(0, 9)"),
        (
            "import sqlite3\ndef f(c, a, b):\n    c.execute(f\"SELECT * FROM t WHERE a = '{a}' LIMIT {b}\")\n",
            "(\"SELECT * FROM t WHERE a = ? LIMIT ?\", (a, b))",
        ),
        (
            "import psycopg\ndef f(c, a):\n    c.execute(\"DELETE FROM t WHERE a = '%s'\" % a)\n",
            "(\"DELETE FROM t WHERE a = %s\", (a,))",
        ),
    ] {
        let fixed = review(&[("a.py", before)]).findings[0].fixed(before).unwrap();
        assert!(fixed.contains(after), "{fixed}");
        assert!(review(&[("a.py", &fixed)]).findings.is_empty(), "{fixed}");
    }
    for no_parameter_fits in
        ["f\"SELECT {a}\"", "f\"SELECT * FROM {a}\"", "f\"SELECT * FROM t WHERE a LIKE '%{a}%'\""]
    {
        let code = format!("import sqlite3\ndef f(c, a):\n    c.execute({no_parameter_fits})\n");
        assert_eq!(review(&[("a.py", &code)]).findings[0].fixed(&code), None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 40, failure_persistence: None, ..ProptestConfig::default() })]

    /// Taking lines out makes undefined names, wrong arities and unreachable code of every kind.
    #[test]
    fn damaged_code_is_scanned_or_refused_and_always_alike(dropped in prop::collection::btree_set(0..160usize, 0..8)) {
        let lines = include_str!("cases/flow.txt").lines().skip(1).enumerate().filter(|(at, _)| !dropped.contains(at));
        let code: String = lines.flat_map(|(_, line)| [line, "\n"]).collect();
        let [first, second] = [(); 2].map(|()| review(&[("a.py", &code)]));
        prop_assert_eq!(first.errors.len() + first.files_scanned, 1);
        prop_assert_eq!(first.to_json(), second.to_json());
    }
}
