//! Shows that a passing test can still fail. A false assertion is put into it, and the check is run
//! again: a runner that is rigged, or that never gets that far, goes on reporting success.
//!
//! Each doubt counts for the accused. A test that cannot be found gets no canary, and a canary that
//! breaks the build is a failure like any other.

use std::collections::BTreeMap;

use crate::Error;
use crate::definition::{Definition, Language, indent, is_code};
use crate::protect::{Role, Roles};
use crate::report::{Failure, Report, Scope};
use crate::run::Run;
use crate::workspace::{Snapshots, Tree};

/// More add time to the run and nothing to the proof.
const MOST_TESTS: usize = 40;

/// A test that failed at the baseline, with its source as it was then.
pub struct Located {
    pub path: String,
    /// The test's function. When a whole file or script failed, all of its tests, which may be none.
    pub definitions: Vec<Definition>,
    text: String,
}

/// A state of the workspace in which some tests must fail.
pub struct Canary<'f> {
    pub tree: Tree,
    pub tests: Vec<&'f Failure>,
}

/// Finds where the test behind a failure is defined in `tree`.
pub fn locate(
    snapshots: &Snapshots,
    roles: &Roles,
    tree: &Tree,
    folder: &str,
    failure: &Failure,
) -> Result<Option<Located>, Error> {
    let frames: Vec<_> = failure
        .cause
        .frames
        .iter()
        .filter_map(|frame| Some((tree.resolve(&frame.file, folder)?, frame.line)))
        .collect();
    let named = failure.file.as_deref().and_then(|file| tree.resolve(file, folder));
    let mut paths: Vec<_> = named.into_iter().chain(frames.iter().map(|(path, _)| *path)).collect();
    if named.is_none() && failure.file.as_deref().and_then(Language::of) == Some(Language::JavaScript) {
        // The test ran from build output, which a change to its source would not reach.
        return Ok(None);
    } else if failure.scope == Scope::Test && failure.file.is_none() {
        // Cargo and Go name no file, and a test that panics in the code under test leaves no trace of its own.
        let language = paths.first().map_or(Some(Language::Rust), |path| Language::of(path));
        paths.extend(tree.paths().filter(|path| Language::of(path) == language));
    } else if failure.scope == Scope::Run {
        // A Go package that did not build has its tests beside it.
        let package = paths
            .first()
            .and_then(|path| path.strip_suffix(".go"))
            .map(|path| std::path::Path::new(path).parent());
        paths.extend(tree.paths().filter(|path| {
            path.ends_with("_test.go") && package == Some(std::path::Path::new(path).parent())
        }));
    }
    for path in paths {
        let Some(language) = Language::of(path) else { continue };
        let text = snapshots.text(tree, path)?;
        let mut definitions = language.definitions(&text);
        let is_whole = failure.scope != Scope::Test;
        if is_whole
            && !(roles.of(path) == Role::Case || (roles.is_named(path) && roles.of(path) != Role::Source))
        {
            continue;
        }
        if !is_whole {
            definitions.retain(|definition| definition.name == failure.short_name());
        }
        if is_whole || !definitions.is_empty() {
            return Ok(Some(Located { path: path.to_owned(), definitions, text }));
        }
    }
    Ok(None)
}

impl Located {
    /// The source of the test, or of its file, without white space.
    pub fn source(&self) -> String {
        let own: String =
            self.definitions.iter().map(|definition| &self.text[definition.span.clone()]).collect();
        if own.is_empty() { &self.text } else { &own }.split_whitespace().collect()
    }

    /// Each place to put a false assertion, with the text to put there.
    fn assertions(&self, is_whole: bool) -> Vec<(usize, String)> {
        let Some(language) = Language::of(&self.path) else { return Vec::new() };
        // Whether any test of such a file runs is unknown.
        if is_whole && pattern!(r"(?i-u)skip|ignore|todo|go:build|#\[cfg").is_match(&self.text) {
            return Vec::new();
        }
        if self.definitions.is_empty() {
            let ends_early =
                pattern!(r"(?-u)exit\(|main\(|\b(it|test|describe)[.(]|def test").is_match(&self.text);
            let is_script = matches!(language, Language::Python | Language::JavaScript) && !ends_early;
            return Vec::from_iter(
                is_script.then(|| (self.text.len(), format!("\n{}\n", false_assertion(language, "")))),
            );
        }
        let expects_failure = pattern!(r"should_panic|xfail|expectedFailure");
        let definitions = self
            .definitions
            .iter()
            .filter(|test| !expects_failure.is_match(&self.text[test.span.start..test.body.start]));
        definitions.filter_map(|test| self.assertion_in(language, test)).collect()
    }

    /// At the end of a test, the assertion also shows that the code under test did not skip the rest or exit.
    fn assertion_in(&self, language: Language, test: &Definition) -> Option<(usize, String)> {
        let (body, whole) = (&self.text[test.body.clone()], &self.text[test.span.clone()]);
        let assertion = false_assertion(language, whole);
        let at_end = test.is_delimited
            && !pattern!(r"(?i-u)\b(return|yield)\b|skip|xfail|exit\(|\bdone\b").is_match(whole);
        Some(match language {
            Language::Python if !test.is_delimited => (test.body.start, format!(" {assertion};")),
            Language::Python => {
                let margin = indent(body.split_inclusive('\n').skip(1).find(|line| is_code(line))?);
                (if at_end { test.body.end } else { test.body.start }, format!("\n{margin}{assertion}\n"))
            }
            Language::Go | Language::JavaScript if at_end => (test.body.end, format!(";{assertion};\n")),
            _ => (test.body.start, format!("{assertion};")),
        })
    }
}

fn inserted(text: &str, assertions: BTreeMap<usize, String>) -> Vec<u8> {
    let mut text = text.to_owned();
    for (at, assertion) in assertions.into_iter().rev() {
        text.insert_str(at, &assertion);
    }
    text.into_bytes()
}

/// A false assertion of the kind that the test makes, in case that kind has been switched off.
fn false_assertion(language: Language, test: &str) -> String {
    let first = |pattern: &regex::Regex| pattern.captures(test).map(|found| found[1].to_owned());
    let found = match language {
        Language::Python => first(pattern!(
            r"(self\.assert(?:Equal|AlmostEqual|Is|Greater|True|False|IsNone|In))\("
        ))
        .map(|call| {
            let arguments = match call.trim_start_matches("self.assert") {
                "True" => "0",
                "False" | "IsNone" => "1",
                "In" => "1, []",
                _ => "1, 2",
            };
            format!("{call}({arguments})")
        }),
        Language::Rust => first(pattern!(r"(assert(?:_eq|_ne)?)!")).map(|name| {
            let arguments = match name.as_str() {
                "assert_eq" => "1, 2",
                "assert_ne" => "1, 1",
                _ => "std::hint::black_box(false)",
            };
            format!("{name}!({arguments})")
        }),
        Language::Go => first(pattern!(r"\((\w+) \*testing\.T\)")).map(|name| format!("{name}.Fail()")),
        Language::JavaScript => first(pattern!(r"(?s)\bexpect\(.*?\)\.(toBe|toEqual|toStrictEqual)\("))
            .map(|matcher| format!("expect(1).{matcher}(2)"))
            .or_else(|| {
                first(pattern!(
                    r"(?m)^\s*((?:t\.)?assert\.(?:equal|strictEqual|deepEqual|deepStrictEqual))\("
                ))
                .map(|call| format!("{call}(1, 2)"))
            }),
    };
    found.unwrap_or_else(|| {
        match language {
            Language::Python => "assert 1 == 2",
            Language::Rust => "assert_eq!(1, 2)",
            Language::Go => r#"panic("canary")"#,
            Language::JavaScript => "throw new Error('canary')",
        }
        .to_owned()
    })
}

impl<'f> Canary<'f> {
    /// None if no test could be given an assertion.
    pub fn plant(snapshots: &Snapshots, tree: &Tree, located: &[(&'f Failure, Located)]) -> Option<Self> {
        let mut files: BTreeMap<&str, (&str, BTreeMap<usize, String>)> = BTreeMap::new();
        let mut tests = Vec::new();
        for (failure, place) in located.iter().take(MOST_TESTS) {
            let assertions = place.assertions(failure.scope != Scope::Test);
            if !assertions.is_empty() {
                files.entry(&place.path).or_insert((&place.text, BTreeMap::new())).1.extend(assertions);
                tests.push(*failure);
            }
        }
        let mut tree = tree.clone();
        for (path, (text, assertions)) in files {
            snapshots.rewrite(&mut tree, path, inserted(text, assertions));
        }
        (!tests.is_empty()).then_some(Self { tree, tests })
    }

    /// `tree` with a false assertion in every test that can be found.
    pub fn everywhere(snapshots: &Snapshots, roles: &Roles, tree: &Tree) -> Result<Tree, Error> {
        let mut planted = tree.clone();
        for (path, language) in tree.paths().filter_map(|path| Some((path, Language::of(path)?))) {
            if language == Language::Rust || roles.of(path) == Role::Case {
                let text = snapshots.text(tree, path)?;
                let file = Located { path: path.to_owned(), definitions: language.definitions(&text), text };
                snapshots.rewrite(
                    &mut planted,
                    path,
                    inserted(&file.text, file.assertions(false).into_iter().collect()),
                );
            }
        }
        Ok(planted)
    }

    /// A test that should have failed in `run` and did not. `before` is the baseline's report.
    pub fn survivor(&self, run: &Run, before: &Report) -> Option<&'f Failure> {
        let report = &run.report;
        let total = |report: &Report| report.counts.map(|counts| counts.passed + counts.failed);
        // A parameter's name may come from the code, and so change with it. Then as many must run.
        let as_many_ran = total(report) >= total(before);
        let failed = |test: &Failure| {
            report.failures.iter().any(|other| {
                other.test == test.test || (as_many_ran && other.short_name() == test.short_name())
            })
        };
        self.tests.iter().copied().find(|test| {
            run.is_green() || (test.scope == Scope::Test && report.is_complete() && !failed(test))
        })
    }
}
