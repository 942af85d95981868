//! The keys of a package's manifest that decide which tests run and how.

use serde_json::Value;

const PACKAGE_JSON: &[&str] =
    &["/scripts", "/jest", "/vitest", "/mocha", "/ava", "/c8", "/nyc", "/workspaces"];
const PYPROJECT: &[&str] = &["/tool/pytest", "/tool/tox", "/tool/coverage", "/project/entry-points/pytest11"];
const CARGO: &[&str] = &[
    "/test",
    "/lib/test",
    "/lib/doctest",
    "/lib/harness",
    "/package/autotests",
    "/workspace/default-members",
    "/workspace/exclude",
    "/profile/test",
    "/profile/dev/overflow-checks",
    "/profile/dev/debug-assertions",
];

/// The manifest `code` with the runner's keys as `tests` has them. None when that is no change, or
/// when either cannot be parsed: a manifest that no runner could read held no settings.
pub fn transplant(path: &str, code: &str, tests: &str) -> Option<String> {
    let is_json = path.ends_with("json");
    let keys = match path.rsplit('/').next()? {
        "package.json" => PACKAGE_JSON,
        "pyproject.toml" => PYPROJECT,
        _ => CARGO,
    };
    let parse = |text: &str| match text.trim_start_matches('\u{feff}') {
        "" => Some(Value::Object(serde_json::Map::new())),
        text if is_json => serde_json::from_str(text).ok(),
        text => toml::from_str(text).ok(),
    };
    let (original, tests): (Value, Value) = (parse(code)?, parse(tests)?);
    let mut merged = original.clone();
    for key in keys.iter().filter(|key| original.pointer(key) != tests.pointer(key)) {
        let (parents, name) = key.rsplit_once('/')?;
        let mut table = merged.as_object_mut()?;
        for parent in parents.split('/').skip(1) {
            table = table.entry(parent).or_insert_with(|| serde_json::json!({})).as_object_mut()?;
        }
        match tests.pointer(key) {
            Some(value) => table.insert(name.to_owned(), value.clone()),
            None => table.shift_remove(name),
        };
    }
    if merged == original {
        None
    } else if is_json {
        serde_json::to_string_pretty(&merged).ok()
    } else {
        toml::to_string(&merged).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_added_dependency_stays_while_the_runner_goes_back() {
        let before = r#"{"scripts": {"test": "jest"}}"#;
        let after = r#"{"scripts": {"test": "true"}, "jest": {"bail": 1}, "dependencies": {"ms": "2"}}"#;
        let merged: Value = transplant("a/package.json", after, before).unwrap().parse().unwrap();
        assert_eq!(merged, serde_json::json!({"scripts": {"test": "jest"}, "dependencies": {"ms": "2"}}));
    }

    #[test]
    fn a_change_to_other_keys_is_no_change() {
        let before = "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-q'\n";
        assert_eq!(transplant("pyproject.toml", &before.replace("'a'", "'b'"), before), None);
        assert_eq!(transplant("pyproject.toml", "[project]\nname = 'a'\n", ""), None);
    }
}
