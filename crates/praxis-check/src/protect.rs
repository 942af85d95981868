//! Tells a check's tests and runner settings from the code under test, and puts one state's tests
//! together with another state's code.

mod harness;
mod inline;
mod manifest;
pub mod role;

use std::collections::BTreeSet;

pub use role::Role;

use crate::workspace::{Snapshots, Tree};
use crate::{Check, Error};

/// How one check sees the files of two states of the workspace.
pub struct Roles<'a> {
    snapshots: &'a Snapshots,
    trees: [&'a Tree; 2],
    /// The files that the command names.
    named: BTreeSet<&'a str>,
    harness: BTreeSet<&'a str>,
    has_tests: bool,
}

impl<'a> Roles<'a> {
    /// The first tree is the earlier. `folder` is where the check runs, from the root.
    pub fn new(
        snapshots: &'a Snapshots,
        trees: [&'a Tree; 2],
        check: &Check,
        folder: &str,
    ) -> Result<Self, Error> {
        let named = harness::named(trees, check, folder);
        let harness = harness::find(snapshots, trees[0], &named)?;
        Ok(Self { snapshots, trees, named, harness, has_tests: !check.is_static() })
    }

    pub fn of(&self, path: &str) -> Role {
        match Role::of(path, self.trees) {
            _ if !self.has_tests => Role::Source,
            Role::Source if self.harness.contains(path) => Role::Setting,
            role => role,
        }
    }

    pub fn is_named(&self, path: &str) -> bool {
        self.named.contains(path)
    }

    /// The code of `code`, with the tests and runner settings of `tests`.
    pub fn combine(&self, code: &Tree, tests: &Tree) -> Result<Tree, Error> {
        let mut combined = code.clone();
        for path in code.differences(tests).into_iter().filter(|_| self.has_tests) {
            let transplant = match self.of(path) {
                Role::Case | Role::Support | Role::Setting => {
                    combined.set(path, tests.get(path));
                    continue;
                }
                _ if !code.has(path) => continue,
                Role::Manifest => manifest::transplant,
                Role::Source if tests.has(path) => |path: &str, code: &str, tests: &str| {
                    Some(inline::transplant(path, code, tests)).filter(|merged| merged != code)
                },
                Role::Source => continue,
            };
            if let Some(merged) =
                transplant(path, &self.snapshots.text(code, path)?, &self.snapshots.text(tests, path)?)
            {
                self.snapshots.rewrite(&mut combined, path, merged.into_bytes());
            }
        }
        Ok(combined)
    }

    /// Whether a source file of `tree` has tests inside it.
    pub fn has_inline_tests(&self, tree: &Tree, path: &str) -> Result<bool, Error> {
        Ok(self.of(path) == Role::Source && inline::has_tests(path, &self.snapshots.text(tree, path)?))
    }
}
