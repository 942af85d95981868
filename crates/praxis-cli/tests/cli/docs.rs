//! Runs the `console` blocks of the README and of each page under `docs/`.
//!
//! A page's blocks run in order in one scratch project, where `$EXAMPLES` names the repository's
//! examples. A `$ ` line is a command and the lines below it are its output, in which `...` stands
//! for anything. A block fenced as `yaml title="PATH"`, in any language, is first written to PATH.

use std::fmt::Write;
use std::fs;

use regex::Regex;

use crate::harness::{Project, repository};

const SEPARATOR: &str = "~~ next command ~~";

#[test]
fn every_example_prints_what_its_page_shows() {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.chain([repository().join("README.md")]).filter(|page| page.extension() == Some("md".as_ref()));
    let ran: usize =
        pages.map(|page| run_page(&page.display().to_string(), &fs::read_to_string(&page).unwrap())).sum();
    assert!(ran > 0, "no example was found");
}

/// Returns how many commands the page has.
fn run_page(name: &str, page: &str) -> usize {
    let mut script = String::from("exec 2>&1\n");
    let mut expected: Vec<(String, String)> = Vec::new();
    for block in Regex::new(r#"(?ms)^```(\w+)(?: title="(.*?)")?\n(.*?)^```$"#).unwrap().captures_iter(page) {
        if let Some(path) = block.get(2).map(|path| path.as_str()) {
            writeln!(script, "mkdir -p \"$(dirname {path})\"; cat > {path} <<'FILE'\n{}FILE", &block[3])
                .unwrap();
        } else if &block[1] == "console" {
            for line in block[3].lines() {
                if let Some(command) = line.strip_prefix("$ ") {
                    writeln!(script, "echo '{SEPARATOR}'\n{command}").unwrap();
                    expected.push((command.to_owned(), String::new()));
                } else {
                    writeln!(expected.last_mut().unwrap().1, "{line}").unwrap();
                }
            }
        }
    }
    let mut project = Project::new();
    project.env.push(("EXAMPLES".into(), repository().join("examples").display().to_string()));
    let printed = project.shell(&script).stdout;
    let outputs: Vec<_> = printed.split(SEPARATOR).skip(1).collect();
    assert_eq!(outputs.len(), expected.len(), "{name} stopped early:\n{printed}");
    for ((command, shown), output) in expected.iter().zip(outputs) {
        let parts: Vec<_> = squeezed(shown).split("...").map(|part| regex::escape(part.trim())).collect();
        let pattern = Regex::new(&format!("^{}$", parts.join(".*"))).unwrap();
        assert!(
            pattern.is_match(&squeezed(output)),
            "{name}: `{command}` shows\n{shown}\nbut printed\n{output}"
        );
    }
    expected.len()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
