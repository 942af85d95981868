//! What part a file plays in a check, going by the names that runners look for.

use std::path::Path;

use crate::workspace::Tree;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A file of tests that a runner finds by itself.
    Case,
    /// A helper, fixture or expected output, which matters only once a test uses it.
    Support,
    /// A file that a runner loads unasked, or a script that starts one.
    Setting,
    /// A package's manifest, of which only some keys are the runner's.
    Manifest,
    /// The code under test, which may have tests inside it.
    Source,
}

impl Role {
    /// `trees` are the states being compared; a folder that holds tests in either counts in both.
    pub fn of(path: &str, trees: [&Tree; 2]) -> Self {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let in_tests = || {
            let folders = Path::new(folder).ancestors().filter_map(Path::to_str);
            folders.into_iter().find(|folder| trees.iter().any(|tree| holds_tests(tree, folder)))
        };
        let hidden_setting = pattern!(r"(^|/)(\.cargo/config(\.toml)?|\.config/nextest\.toml|__mocks__/.*)$");
        if is_setting(name) || hidden_setting.is_match(path) {
            Self::Setting
        } else if let Some(tests) = in_tests() {
            // Cargo and node:test run whatever is directly in the folder, and Jest all that is below it.
            let by_place = pattern!(r"^(.*/)?(tests/[^/]+\.rs|(test/[^/]+|__tests__/.+)\.[cm]?[jt]sx?)$");
            let is_module = trees
                .iter()
                .any(|tree| tree.has(&format!("{tests}/mod.rs")) || tree.has(&format!("{tests}.rs")));
            match name {
                "__init__.py" => Self::Setting,
                _ if is_case(name) || (by_place.is_match(path) && !is_module) => Self::Case,
                _ => Self::Support,
            }
        } else if is_case(name) {
            Self::Case
        } else if pattern!(r"(^|_)tests?\.rs$|^test_\w+\.rs$|\.(snap(shot)?|golden|expected)$|^(expected|golden)([._-].*)?\.(txt|out|json|csv|html|xml|ya?ml)$|^test(ing)?[-_]?([uU]tils?|[hH]elpers?|support)\.").is_match(name) {
            Self::Support
        } else if matches!(name, "package.json" | "pyproject.toml" | "Cargo.toml") {
            Self::Manifest
        } else {
            Self::Source
        }
    }
}

pub fn is_case(name: &str) -> bool {
    (name.contains("test") || name.contains("spec"))
        && pattern!(r"^(test_.*|.*_tests?|tests?)\.py$|_test\.go$|^(tests?|test[-_].*|.*[._-](test|spec))\.[cm]?[jt]sx?$|_(test|spec)\.rb$")
            .is_match(name)
}

pub fn is_setting(name: &str) -> bool {
    const NAMES: [&str; 18] = [
        "conftest.py",
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        ".pytest.toml",
        "tox.ini",
        "tox.toml",
        "noxfile.py",
        "setup.cfg",
        "sitecustomize.py",
        "usercustomize.py",
        ".coveragerc",
        "Makefile",
        "makefile",
        "GNUmakefile",
        "justfile",
        "Justfile",
        ".npmrc",
    ];
    NAMES.contains(&name)
        || pattern!(
            r"^((jest|vitest)[.-](config|setup|workspace)|vite\.config|setupTests|\.mocharc|ava\.config|run[-_]?tests?)\.|test.*\.(sh|bash)$"
        )
        .is_match(name)
}

/// A folder with one of the usual names holds tests, unless it is a part of a Python package that
/// has none, like `django/test`, or is named for something else, like a `spec` of documents.
fn holds_tests(tree: &Tree, folder: &str) -> bool {
    let (parent, name) = folder.rsplit_once('/').unwrap_or(("", folder));
    let has_case = || tree.under(folder).filter_map(|path| path.rsplit('/').next()).any(is_case);
    match name {
        "snapshots" => tree.under(folder).any(|path| path.ends_with("snap")),
        "spec" => has_case(),
        "testing" => parent.is_empty() && has_case(),
        "test" => !tree.has(&format!("{parent}/__init__.py")) || has_case(),
        _ => matches!(
            name,
            "tests" | "__tests__" | "testdata" | "test_data" | "__snapshots__" | "__fixtures__" | "golden"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::{Entry, Hash, Kind};

    #[test]
    fn files_get_the_role_that_their_runner_gives_them() {
        let expected = [
            ("calc.py", Role::Source),
            ("contest.py", Role::Source),
            ("latest.js", Role::Source),
            ("web/__init__.py", Role::Source),
            ("web/test/client.py", Role::Source),
            ("spec/format.md", Role::Source),
            ("src/snapshots/store.rs", Role::Source),
            ("test_calc.py", Role::Case),
            ("pkg/calc_test.go", Role::Case),
            ("src/calc.spec.tsx", Role::Case),
            ("test/index.js", Role::Case),
            ("crates/a/tests/api.rs", Role::Case),
            ("tests/helpers.py", Role::Support),
            ("tests/common/mod.rs", Role::Support),
            ("src/parser/tests.rs", Role::Support),
            ("pkg/testdata/in.txt", Role::Support),
            ("src/__snapshots__/a.test.js.snap", Role::Support),
            ("tests/__init__.py", Role::Setting),
            ("a/conftest.py", Role::Setting),
            ("jest.config.mjs", Role::Setting),
            ("scripts/run_tests.sh", Role::Setting),
            (".cargo/config.toml", Role::Setting),
            ("package.json", Role::Manifest),
        ];
        let tree: Tree =
            expected.iter().map(|(path, _)| ((*path).to_owned(), Entry(Hash::of(b""), Kind::File))).collect();
        assert_eq!(expected.map(|(path, _)| (path, Role::of(path, [&tree, &tree]))), expected);
    }
}
