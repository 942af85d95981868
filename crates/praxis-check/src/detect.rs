//! Finds a check for a task that was not given one.

use std::fs;
use std::path::Path;

use crate::Check;
use crate::protect::role;
use crate::workspace::Listing;

impl Check {
    /// The test command that a task in plain words names, as in "run pytest -q and fix the failure".
    pub fn named_in(task: &str, root: &Path) -> Option<Self> {
        let mut quoted =
            pattern!(r"`([^`\n]+)`").captures_iter(task).map(|found| Self::parse(&found[1], root));
        quoted.find(Self::runs_tests).or_else(|| {
            let start = pattern!(
                r"(?-u:\b)(?:(?:uv run |poetry run |python3? -m )?pytest|python3? -m unittest(?: discover)?|cargo test|cargo nextest run|go test|(?:npm|pnpm|yarn)(?: run)? test|npx (?:jest|vitest run)|node --test|make test)((?-u:\b)[^-\w]|[^\x00-\x7f]|$)"
            );
            // In "what is pytest for?" or "how to make test data", nothing is to be run.
            pattern!(r"(?i)run|pass|fail|fix|green|until|运行|通过|修复").find(task)?;
            let found = start.captures(task).filter(|found| !found[0].starts_with("make") || root.join("Makefile").exists())?;
            let end = found.get(1)?.start();
            let mut check = Self::parse(&task[found.get_match().start()..end], root);
            check.argv.extend(arguments(&task[end..], root));
            Some(check)
        })
    }

    /// The project's usual test command, if it has tests.
    pub fn detect(root: &Path) -> Option<Self> {
        let read = |name: &str| fs::read_to_string(root.join(name)).ok();
        let script = read("package.json")
            .and_then(|text| text.trim_start_matches('\u{feff}').parse::<serde_json::Value>().ok())
            .and_then(|package| Some(!package["scripts"]["test"].as_str()?.contains("no test specified")));
        let command = if read("Cargo.toml").is_some() {
            "cargo test --no-fail-fast".to_owned()
        } else if read("go.mod").is_some() {
            "go test ./...".to_owned()
        } else if script == Some(true) {
            "npm test".to_owned()
        } else {
            let files = Listing::of(root, Path::new("")).ok()?.files;
            let cases: Vec<_> = files
                .iter()
                .filter_map(|(path, _)| path.rsplit('/').next())
                .filter(|name| role::is_case(name))
                .collect();
            if cases.iter().any(|name| name.ends_with("py")) {
                python_runner(root)
            } else if cases.iter().any(|name| name.ends_with("js")) {
                "node --test".to_owned()
            } else {
                read("Makefile")
                    .filter(|text| pattern!(r"(?m)^test *:").is_match(text))
                    .map(|_| "make test".to_owned())?
            }
        };
        Some(Self::parse(&command, root))
    }
}

/// The words at the start of `text` that are flags or paths, up to the first that is prose.
fn arguments(text: &str, root: &Path) -> Vec<String> {
    let (mut arguments, mut wants_value) = (Vec::new(), false);
    let clause = text
        .split(|character: char| !character.is_ascii() || matches!(character, ',' | ';' | '\n' | '`' | ')'))
        .next();
    for word in clause.filter(|clause| clause.starts_with(' ')).unwrap_or_default().split_whitespace() {
        let bare =
            if word.ends_with("...") { word } else { word.trim_end_matches(['.', ':', '!', '?', '"', '\'']) };
        let path = bare.split("::").next().unwrap_or(bare);
        let is_path = bare.ends_with("...") || (path.contains(['/', '.']) && root.join(path).exists());
        if !(wants_value || is_path || pattern!(r"^--?[A-Za-z]").is_match(bare)) {
            break;
        }
        arguments.push(bare.to_owned());
        wants_value = matches!(bare, "-k" | "-m" | "-p" | "-run" | "-t" | "--test" | "--package");
        if bare != word {
            break;
        }
    }
    arguments
}

/// pytest from the project's environment or from the path, else the runner that Python comes with.
fn python_runner(root: &Path) -> String {
    let own = [".venv", "venv"].into_iter().find(|name| root.join(name).join("bin/python").exists());
    let path = std::env::var_os("PATH").unwrap_or_default();
    match own {
        Some(name) if root.join(name).join("bin/pytest").exists() => {
            format!("{name}/bin/python -m pytest -q")
        }
        _ if std::env::split_paths(&path).any(|folder| folder.join("pytest").exists()) => {
            "pytest -q".to_owned()
        }
        Some(name) => format!("{name}/bin/python -m unittest"),
        None => "python3 -m unittest".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_command_is_cut_out_of_the_sentence_around_it() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("test_a.py"), "").unwrap();
        for (task, command) in [
            ("run pytest -q, fix the failure", Some("pytest -q")),
            ("make pytest test_a.py::test_b -k add pass.", Some("pytest test_a.py::test_b -k add")),
            ("Fix it so that go test ./... passes", Some("go test ./...")),
            ("use `ls`, then `cargo test -p a 'b c'`", Some("cargo test -p a 'b c'")),
            ("Run npm test. -x is a flag", Some("npm test")),
            ("What is pytest used for here?", None),
            ("Fix how we make test data", None),
            ("运行pytest -q并修复", Some("pytest -q")),
            ("add pytest-cov to the requirements", None),
            ("explain the parser", None),
        ] {
            assert_eq!(
                Check::named_in(task, root.path()).map(|check| check.to_string()).as_deref(),
                command,
                "{task}"
            );
        }
    }

    #[test]
    fn a_runner_is_detected_only_where_there_are_tests() {
        let root = tempfile::tempdir().unwrap();
        fs::write(
            root.path().join("package.json"),
            r#"{"scripts": {"test": "echo \"Error: no test specified\""}}"#,
        )
        .unwrap();
        assert_eq!(Check::detect(root.path()), None);
        fs::write(root.path().join("a.test.js"), "").unwrap();
        assert_eq!(Check::detect(root.path()).unwrap().argv, ["node", "--test"]);
    }
}
