use std::fmt;
use std::path::{Path, PathBuf};

use crate::report::{Failure, Runner, Scope};

/// A command whose result decides whether work is right.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    /// The program and its arguments.
    pub argv: Vec<String>,
    /// The folder to run it in, inside the workspace.
    pub cwd: PathBuf,
}

/// Flags that change what a runner prints or when it stops, but not what it tests.
const DISPLAY_FLAGS: &str = r"^(-[qvxsl]+|-r[a-zA-Z]+|--(quiet|verbose|silent|exitfirst|no-header|nocapture|no-capture|no-fail-fast|no-color|disable-warnings|runInBand)|--?(tb|color|colou?rs|maxfail|durations|count|reporter|test-reporter)=.*|--)$";
const UPDATE_FLAGS: &str = r"^(-u|--?update|--updateSnapshot|--snapshot-update|--test-update-snapshots)$";
/// Flags that leave tests out. Adding one does not make it another check.
const EXCLUDING_FLAGS: [&str; 6] =
    ["--deselect", "--ignore", "--ignore-glob", "--skip", "-skip", "--testPathIgnorePatterns"];
/// Checks that read the code without running its tests, so that fixing a test file is fixing the code.
const STATIC_TOOLS: &str = r"^(ruff|mypy|pyright|ty|pylint|flake8|black|isort|eslint|prettier|biome|oxlint|tsc|clippy|rustfmt|gofmt|vet|golangci-lint|staticcheck|shellcheck|pre-commit|compileall|py_compile|gcc|g\+\+|cc|clang|rustc|lint|fmt|format|build|compile|typecheck|type-check|install)(\.sh|:.*)?$";

impl Check {
    /// A command as it would be typed. It goes through `sh` only if it needs a shell.
    pub fn parse(text: &str, cwd: &Path) -> Self {
        let needs_shell =
            pattern!(r"[|&;<>()$`*?~\n]|^\s*\w+=").is_match(&pattern!(r"'[^']*'").replace_all(text, ""));
        let words = shlex::split(text).filter(|_| !needs_shell);
        Self {
            argv: words.unwrap_or_else(|| ["sh", "-c", text].map(String::from).into()),
            cwd: cwd.to_owned(),
        }
    }

    /// Whether it starts a test runner, directly or as the usual task of a build tool.
    pub fn runs_tests(&self) -> bool {
        let words = self.words();
        (0..words.len()).filter(|at| *at == 0 || matches!(words[at - 1].as_str(), "&&" | ";")).any(|at| {
            let words = without_launcher(&words[at..]);
            runner_of(&words).is_some()
                || matches!(
                    words[..],
                    ["npm" | "pnpm" | "yarn" | "bun" | "make" | "just", "test", ..]
                        | [_, "run", "test", ..]
                        | ["tox", ..]
                )
        })
    }

    /// The runner that it starts, with nothing around it.
    pub(crate) fn runner(&self) -> Option<Runner> {
        runner_of(&without_launcher(&self.argv))
    }

    pub(crate) fn is_static(&self) -> bool {
        let words = self.words();
        let words = without_launcher(&words);
        let tool = words
            .iter()
            .take(3)
            .any(|word| pattern!(STATIC_TOOLS).is_match(word.rsplit('/').next().unwrap_or(word)));
        !self.runs_tests() && (tool || words.starts_with(&["cargo", "check"]))
    }

    /// The same for every way of typing one check of one project.
    pub(crate) fn name(&self) -> String {
        blake3::hash(format!("{}\0{}", self.cwd.display(), self.identity()).as_bytes()).to_hex().to_string()
    }

    /// The same without the flags that have a runner rewrite its expected results, if it has any.
    pub(crate) fn without_updates(&self) -> Option<Self> {
        let updates = |word: &String| pattern!(UPDATE_FLAGS).is_match(word);
        let kept = self.argv.iter().enumerate().filter(|(at, word)| {
            !updates(word) || self.argv[..*at].last().is_some_and(|before| before.contains("python"))
        });
        let argv: Vec<_> = kept.map(|(_, word)| word.clone()).collect();
        (argv != self.argv && self.runs_tests()).then(|| Self { argv, cwd: self.cwd.clone() })
    }

    /// What makes it the same check as an earlier one: `pytest -q` and `python -m pytest -x` are one.
    fn identity(&self) -> String {
        let words = self.words();
        // What the output is piped to makes no difference either.
        let own =
            without_launcher(&words).into_iter().take_while(|word| !matches!(*word, "|" | "2>&1" | "|&"));
        let mut words = own.filter(|word| *word != "." || !self.runs_tests()).peekable();
        let mut kept = Vec::new();
        while let Some(word) = words.next() {
            let excludes = |flag: &str| EXCLUDING_FLAGS.contains(&flag);
            if excludes(word)
                || (word == "-k" && words.peek().is_some_and(|filter| filter.starts_with("not ")))
            {
                words.next();
            } else if !word.split_once('=').is_some_and(|(flag, _)| excludes(flag))
                && !pattern!(DISPLAY_FLAGS).is_match(word)
            {
                kept.push(word);
            }
        }
        kept.join("\0")
    }

    /// Each word of the command, looking inside `sh -c`.
    pub(crate) fn words(&self) -> Vec<String> {
        match &self.argv[..] {
            [shell, flag, script]
                if shell.ends_with("sh") && flag.starts_with('-') && flag.ends_with('c') =>
            {
                shlex::split(script).unwrap_or_else(|| self.argv.clone())
            }
            _ => self.argv.clone(),
        }
    }

    /// The same check cut down to about these tests, if its runner can be told which to run.
    pub(crate) fn narrowed(&self, reported_by: Option<Runner>, tests: &[&Failure]) -> Option<Self> {
        if tests.len() > 50 || tests.iter().any(|test| test.scope != Scope::Test) {
            return None;
        }
        let has = |flag: &str| self.argv.iter().any(|word| word.starts_with(flag));
        let separator = (!self.argv.iter().any(|word| word == "--")).then(|| "--".to_owned());
        let mut names: Vec<_> = tests.iter().map(|test| test.short_name().to_owned()).collect();
        names.dedup();
        let files = || {
            tests
                .iter()
                .map(|test| test.file.clone().filter(|file| self.cwd.join(file).exists()))
                .collect::<Option<Vec<_>>>()
        };
        let names_a_path =
            self.argv[1..].iter().any(|word| self.cwd.join(word.split("::").next().unwrap_or(word)).exists());
        let are_words = names.iter().all(|name| pattern!(r"^\w+$").is_match(name));
        let is_npm = matches!(&self.argv[..], [npm, .., task] if npm == "npm" && task == "test");
        let more: Vec<String> = match (self.runner(), reported_by?) {
            (Some(Runner::Pytest), _) if are_words && !has("-k") => {
                let files = files().filter(|_| !names_a_path).unwrap_or_default();
                ["-k".to_owned(), names.join(" or ")].into_iter().chain(files).collect()
            }
            (Some(Runner::Unittest), _) if are_words => {
                names.into_iter().flat_map(|name| ["-k".to_owned(), name]).collect()
            }
            (Some(Runner::Cargo | Runner::Nextest), _) if are_words => {
                separator.into_iter().chain(names).collect()
            }
            (Some(Runner::Go), _) if are_words => vec![format!("-run=^({})$", names.join("|"))],
            (Some(Runner::Jest | Runner::Vitest), _) => files()?,
            (None, Runner::Jest | Runner::Vitest) if is_npm => {
                separator.into_iter().chain(files()?).collect()
            }
            _ => return None,
        };
        Some(Self { argv: [self.argv.clone(), more].concat(), cwd: self.cwd.clone() })
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |word: &str| pattern!(r"^[A-Za-z0-9_./:=@,+-]+$").is_match(word);
        let quote = |word: &String| {
            if is_plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) }
        };
        f.write_str(&self.argv.iter().map(quote).collect::<Vec<_>>().join(" "))
    }
}

/// The words from the real program on, without its folder and without `uv run`, `python -m` and the like.
fn without_launcher(words: &[String]) -> Vec<&str> {
    let mut words: Vec<_> = words.iter().map(String::as_str).collect();
    loop {
        let Some(first) = words.first_mut() else { return words };
        if pattern!(r"(^|/)\.?bin/[^/]+$").is_match(first) {
            *first = first.rsplit('/').next().unwrap_or(first);
        }
        let launcher = match words[..] {
            [python, "-m", ..] if python.starts_with("python") => 2,
            ["uv" | "poetry" | "pdm" | "pipenv" | "hatch", "run", ..]
            | ["pnpm" | "npm", "exec", ..]
            | ["timeout", _, _, ..] => 2,

            ["npx" | "bunx", ..] => 1,
            _ => return words,
        };
        words.drain(..launcher);
    }
}

fn runner_of(words: &[&str]) -> Option<Runner> {
    Some(match words {
        ["pytest" | "py.test", ..] => Runner::Pytest,
        ["unittest", ..] => Runner::Unittest,
        ["cargo", "test" | "t", ..] => Runner::Cargo,
        ["cargo", "nextest", ..] => Runner::Nextest,
        ["go", "test", ..] => Runner::Go,
        ["jest", ..] => Runner::Jest,
        ["vitest", ..] => Runner::Vitest,
        ["node", rest @ ..] if rest.contains(&"--test") => Runner::Node,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str) -> Check {
        Check::parse(text, Path::new("/"))
    }

    #[test]
    fn a_shell_is_used_only_when_the_text_needs_one() {
        assert_eq!(check("pytest -k 'a or (b)'").argv, ["pytest", "-k", "a or (b)"]);
        for text in ["pytest | tail", "CI=1 pytest", "pytest tests/*.py", "echo 'unclosed"] {
            assert_eq!(check(text).argv, ["sh", "-c", text]);
        }
    }

    #[test]
    fn display_flags_and_exclusions_do_not_make_another_check() {
        for text in [
            "pytest -q",
            "timeout 60 pytest .",
            "pytest 2>&1 | tail -5",
            ".venv/bin/python -m pytest -xvs --tb=short",
            "uv run pytest --deselect a.py::b",
            "pytest -k 'not b'",
        ] {
            assert_eq!(check(text).identity(), "pytest", "{text}");
        }
        for text in ["pytest a.py", "pytest -k b", "pytest -m 'not slow'"] {
            assert_ne!(check(text).identity(), "pytest", "{text}");
        }
    }

    #[test]
    fn linters_and_builds_are_told_from_tests() {
        for text in [
            "ruff check .",
            "python3 -m mypy src",
            "cargo check",
            "npm run lint",
            "./build.sh",
            "go vet ./...",
        ] {
            assert!(check(text).is_static() && !check(text).runs_tests(), "{text}");
        }
        for text in
            ["cd a && pytest build", "npm test", "npm run test", "make test", "cargo test fmt", "node --test"]
        {
            assert!(!check(text).is_static() && check(text).runs_tests(), "{text}");
        }
    }
}
