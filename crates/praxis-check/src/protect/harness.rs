//! Files that are a part of a check because its command or its runner's settings name them.

use std::collections::BTreeSet;

use super::role::is_setting;
use crate::workspace::{Snapshots, Tree};
use crate::{Check, Error};

/// The files that the command names, also as Python modules.
pub fn named<'t>(trees: [&'t Tree; 2], check: &Check, folder: &str) -> BTreeSet<&'t str> {
    let words = check.words();
    let paths = words.iter().map(|word| word.split("::").next().unwrap_or(word));
    paths.flat_map(|path| trees.map(|tree| file_or_module(tree, path, folder))).flatten().collect()
}

/// The scripts, plugins and set-up files of `tree` that run the tests, as against being tested.
pub fn find<'t>(
    snapshots: &Snapshots,
    tree: &'t Tree,
    named: &BTreeSet<&'t str>,
) -> Result<BTreeSet<&'t str>, Error> {
    let (mut harness, mut started) = (BTreeSet::new(), named.clone());
    for path in tree.paths() {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if !(is_setting(name) || matches!(name, "package.json" | "pyproject.toml")) {
            continue;
        }
        let text = snapshots.text(tree, path)?;
        let loads = pattern!(
            r#"(?:pytest_plugins|setupFiles\w*|globalSetup|testEnvironment|testRunner|reporters)"?\s*[:=]\s*(\[[^\]]*\]|\([^)]*\)|\S+)|[\s"'](?:-p|-r|--require|--import)[ =](\S+)"#
        );
        let loaded = loads.captures_iter(&text).flat_map(|found| words(found.extract::<1>().1[0]));
        harness.extend(loaded.filter_map(|word| file_or_module(tree, word, folder)));
        let scripts = words(&text).filter(|word| pattern!(r"\.(py|sh|bash|[cm]?js)$").is_match(word));
        started.extend(scripts.filter_map(|word| file_or_module(tree, word, folder)));
    }
    // A script that is merely started may be the very program under test.
    let by_name = pattern!(
        r"(?i)(test|check|verify|spec|validate)[^/.]*(\.(py|sh|bash|[cm]?js))?$|(^|/)(run|ci)(\.sh)?$"
    );
    let starts_a_runner =
        pattern!(r"pytest|unittest|(cargo|go|npm|make) test|nextest|jest|vitest|node --test");
    for path in started {
        if by_name.is_match(path)
            || (path.ends_with("sh") && starts_a_runner.is_match(&snapshots.text(tree, path)?))
        {
            harness.insert(path);
        }
    }
    Ok(harness)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"[A-Za-z0-9_./-]+").find_iter(text).map(|word| word.as_str())
}

fn file_or_module<'t>(tree: &'t Tree, word: &str, folder: &str) -> Option<&'t str> {
    let path = word.trim_start_matches("./").trim_start_matches('/');
    let spellings =
        [path.to_owned(), path.replace('.', "/") + ".py", format!("{path}.js"), format!("{path}.ts")];
    spellings.iter().filter(|_| !path.is_empty()).find_map(|path| tree.at(path, folder))
}
