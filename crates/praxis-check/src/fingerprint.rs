//! Turns an error into keys under which the same cause is found again, in any project.
//!
//! What identifies a cause depends on the error. A library's message says it all: `module 'numpy'
//! has no attribute 'float'`. A failed assertion or `list index out of range` says nothing without
//! the statement that it came from. Keys match exactly, so an unrelated error matches nothing.

use std::collections::HashSet;

use regex::Captures;

use crate::Error;
use crate::definition::indent;
use crate::report::{ASSERTION, Failure};
use crate::workspace::{Hash, Snapshots, Tree};

/// An error's keys, the most exact first.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Fingerprint(pub Vec<String>);

/// The state of the workspace in which errors arose.
pub struct Scene<'a> {
    snapshots: &'a Snapshots,
    tree: &'a Tree,
    /// Where the check ran, from the root.
    folder: &'a str,
    /// Stands in for the code of an error that has none, which keeps it to one check of one project.
    check: &'a str,
    /// Every part of every path.
    modules: HashSet<&'a str>,
}

/// Errors that any code can raise for any reason.
const COMMON_KINDS: &str = "^(Index|Key|ZeroDivision|Recursion|UnboundLocal|NotImplemented|Memory|Overflow|Syntax|Indentation|Tab|Timeout)(Error)?$|^(StopIteration|SystemExit)$";
const COMMON_MESSAGES: &str = r"(?i-u)NoneType|of (undefined|null)|nil pointer|out of (range|bounds)|`None` value|with overflow|divide by zero|call stack size|values to unpack|empty (sequence|iterable)|not in list|not found$|^(unexpected|expected) |timed out|^explicit panic|^not yet implemented|(?u:^\S*( \S*)?$)";
/// Calls that say nothing about what a test is testing.
const PLAIN_CALLS: &str = r"^(assert\w*|expect|to[A-Z]\w*|\w*[eE]qual|ok|Errorf?|Fatalf?|fail|raises|approx|len|abs|str|int|float|list|tuple|set|dict|sorted|round|type|isinstance|all|any|sum|min|max|range|not|and|or|in|if|vec|Some|Ok|Err|unwrap|is_\w+|print)$";

impl Fingerprint {
    /// How exactly `keys` match: 0 is best, and None is not at all.
    pub fn closeness(&self, keys: &[String]) -> Option<usize> {
        self.0.iter().position(|key| keys.contains(key))
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.closeness(&other.0).is_some()
    }
}

impl<'a> Scene<'a> {
    pub fn new(snapshots: &'a Snapshots, tree: &'a Tree, folder: &'a str, check: &'a str) -> Self {
        Self {
            snapshots,
            tree,
            folder,
            check,
            modules: tree.paths().flat_map(|path| path.split(['/', '.'])).collect(),
        }
    }

    pub fn fingerprint(&self, failure: &Failure) -> Result<Fingerprint, Error> {
        let cause = &failure.cause;
        let mut places = Vec::new();
        // A runaway recursion repeats its frames, and the two ends are what count.
        let middle = 4..cause.frames.len().saturating_sub(4);
        for (_, frame) in cause.frames.iter().enumerate().filter(|(at, _)| !middle.contains(at)) {
            if let Some(path) = self.tree.resolve(&frame.file, self.folder) {
                places.push((self.snapshots.text(self.tree, path)?, frame.line));
            }
        }
        let in_library =
            cause.frames.last().filter(|frame| self.tree.resolve(&frame.file, self.folder).is_none());
        let library = in_library.and_then(|frame| frame.file.rsplit('/').next());
        let (kind, message) = (cause.kind.as_str(), scrubbed(&cause.message));
        let local = without_modules(&message, &self.modules);
        let statements: Vec<_> =
            places.iter().map(|(text, line)| without_modules(&subject(text, *line), &self.modules)).collect();
        let code = if statements.is_empty() {
            format!("{} {}", self.check, failure.test)
        } else {
            statements.join("\n")
        };

        let mut keys = vec![key(&["exact", kind, &local, &code])];
        let headline = message.lines().take(3).collect::<Vec<_>>().join("\n");
        let first_line = message.lines().next().unwrap_or_default();
        if kind == ASSERTION {
            // The same assertion about the same call, whatever wrong value came back.
            keys.push(key(&["assertion", &code]));
            keys.extend(has_telling_values(&local).then(|| key(&["values", &values(&local)])));
        } else if pattern!(COMMON_KINDS).is_match(kind) || pattern!(COMMON_MESSAGES).is_match(first_line) {
            let shape = places.last().and_then(|(text, line)| shape(&statement(text, *line)));
            let wording = pattern!(r"[0-9]+").replace_all(first_line, "0");
            keys.push(key(&["statement", kind, &wording, &shape.unwrap_or(code)]));
        } else {
            keys.push(key(&["message", kind, &headline]));
            // A name that a module no longer has is one cause, whether it is imported or looked up.
            let missing = pattern!(r"^(?:module '(?<a>[\w.]+)' has no attribute '(?<b>\w+)'|cannot import name '(?<c>\w+)' from '(?<d>[\w.]+)')").captures(first_line);
            let missing = missing.and_then(|found| {
                found.name("a").zip(found.name("b")).or(found.name("d").zip(found.name("c")))
            });
            keys.extend(missing.map(|(module, name)| key(&["missing", module.as_str(), name.as_str()])));
            let sources: Vec<_> = places.iter().map(|(text, _)| text.as_str()).collect();
            for template in templates(&without_modules(&headline, &self.modules), &sources) {
                let names_something =
                    pattern!(r#"['"`][A-Za-z]|[A-Za-z]\w*\(\)|\.[A-Za-z]"#).is_match(&template);
                if names_something || pattern!(r"^[A-Z]+[0-9]+$").is_match(kind) {
                    keys.push(key(&["template", kind, &template]));
                } else if let Some(library) = library.filter(|_| !kind.starts_with("Module")) {
                    keys.push(key(&["template", kind, &template, library]));
                }
            }
            // A library often explains at length, and then shows the value that it was given.
            let prose = pattern!(r"^(?:[A-Za-z_,.-]+ ){7,}").find(first_line);
            keys.extend(
                prose.zip(library).map(|(prose, library)| key(&["prose", kind, prose.as_str(), library])),
            );
        }
        Ok(Fingerprint(keys))
    }
}

fn key(parts: &[&str]) -> String {
    Hash::of(parts.join("\0").as_bytes()).to_hex()
}

/// The message without what differs between two runs of the same code in different places.
fn scrubbed(message: &str) -> String {
    let hint = pattern!(r"\.? Did you mean.*| from '[^']*\.[cm]?[jt]sx?'| imported from .*");
    let varying = pattern!(
        r"(?x-u) (?: file:// )? (?: \B/ [\w.@+-]+ / [\w./@+-]* | [\w./@+-]* \w \. (?: py | rs | go | [cm]?[jt]sx? | so ) \b ) (?: :[0-9]+ )*
        | \b 0x [0-9a-fA-F]{5,} | \b [0-9a-f]{8} (?: -[0-9a-f]{4} ){3} -[0-9a-f]{12}
        | \b (?: line | column | char | position | pid | port ) \x20 [0-9]+
        | [0-9]{4}-[0-9]{2}-[0-9]{2} [T\x20] [0-9:.]{8,} | \b [0-9]+ \. [0-9]+ \x20? m?s \b"
    );
    let message = hint.replace_all(message, "");
    let message = varying.replace_all(&message, "…");
    pattern!(r"[ \t]+").replace_all(&message, " ").into_owned()
}

/// Drops the names of the project's own modules, which are file names in another form.
fn without_modules(text: &str, modules: &HashSet<&str>) -> String {
    let is_own = |found: &Captures| {
        found.iter().skip(1).flatten().all(|name| name.as_str().split('.').all(|part| modules.contains(part)))
    };
    let replace = |with: &'static str| {
        move |found: &Captures| if is_own(found) { with.to_owned() } else { found[0].to_owned() }
    };
    let text = pattern!(r"(?-u)\b([A-Za-z_]\w*)(?:\.\b|::)").replace_all(text, replace(""));
    pattern!(r"(?-u)(?:module|named|from) '([\w.]+)'").replace_all(&text, replace("module '_'")).into_owned()
}

/// The statement that starts on a line, in one line and without its comment.
fn statement(text: &str, line: usize) -> String {
    let (mut statement, mut depth) = (String::new(), 0);
    for line in text.lines().skip(line.saturating_sub(1)).take(12) {
        for token in tokens(line).take_while(|token| !matches!(*token, "#" | "//")) {
            depth += i32::from(matches!(token, "(" | "[")) - i32::from(matches!(token, ")" | "]"));
            let parted = statement.ends_with(is_word) && token.starts_with(is_word);
            statement.extend([if parted { " " } else { "" }, &token.replace('"', "'")]);
        }
        if depth <= 0 {
            break;
        }
    }
    statement
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn tokens(line: &str) -> impl Iterator<Item = &str> {
    pattern!(r#""(?:\\.|[^"])*"|'(?:\\.|[^'])*'|//|[A-Za-z0-9_]+|\S"#)
        .find_iter(line)
        .map(|token| token.as_str())
}

/// A statement, with those before it back to the one that calls the code under test: alone,
/// `assert result == 3` could be about anything.
fn subject(text: &str, line: usize) -> String {
    let calls = |statement: &str| {
        let unquoted = pattern!(r"'[^']*'").replace_all(statement, "");
        let mut names = pattern!(r"(?-u)([A-Za-z_]\w*)!?\(").captures_iter(&unquoted);
        names.any(|name| !pattern!(PLAIN_CALLS).is_match(&name[1]))
    };
    let mut statements = vec![statement(text, line)];
    let mut earlier = text.lines().take(line.saturating_sub(1)).enumerate().collect::<Vec<_>>();
    while statements.len() < 8 && !statements.last().is_some_and(|last| calls(last)) {
        let Some((number, previous)) = earlier.pop() else { break };
        let previous_statement = statement(text, number + 1);
        statements.extend((!previous_statement.is_empty()).then_some(previous_statement));
        if indent(previous).is_empty() && !previous.is_empty() {
            break;
        }
    }
    // `with pytest.raises(…):` is about the line below it.
    statements.extend(statements[0].ends_with(':').then(|| statement(text, line + 1)));
    statements.join(";")
}

/// The compared values of a failed assertion, without the calls that produced them.
fn values(message: &str) -> String {
    message.lines().take_while(|line| !line.starts_with("+ where") && !line.starts_with("+ and")).collect()
}

/// Whether the values are odd enough to identify a bug by themselves, like 0.30000000000000004.
fn has_telling_values(message: &str) -> bool {
    let values = values(message);
    let literals = pattern!(r#"'[^']*'|"[^"]*"|[0-9]+"#).find_iter(&values);
    literals.map(|literal| literal.len()).sum::<usize>() >= 20
}

/// A statement with its variables numbered, if it has enough structure to be told from others.
fn shape(statement: &str) -> Option<String> {
    let statement = pattern!(r"^(return ?|(let |const |var )?\w+:?=)").replace(statement, "");
    let mut names = Vec::new();
    let shape =
        pattern!(r"'[^']*'|\.?[A-Za-z_][A-Za-z0-9_]*\(?").replace_all(&statement, |found: &Captures| {
            if found[0].starts_with(['\'', '.']) || found[0].ends_with('(') {
                return found[0].to_owned();
            }
            if !names.contains(&found[0].to_owned()) {
                names.push(found[0].to_owned());
            }
            format!("${}", names.iter().take_while(|name| **name != found[0]).count())
        });
    shape.contains(['(', '\'', '.', '/', '%', '+', '-', '*']).then(|| shape.trim_end_matches(';').to_owned())
}

/// The message with the project's own names, its data and all numbers blanked. A bare word may be
/// a name or plain English, so there is one template for each reading.
fn templates(message: &str, sources: &[&str]) -> [String; 2] {
    let defines = pattern!(
        r"(?m-u)\b(?:def|class|fn|func|function|struct|enum|type|let|const|var|mut|for) (\w+)|^\s*(?:self\.)?(\w+)(?: :?= |: \w)|(?:def|fn|func|function) \w+\(([\w ,:&=*\[\]<>.]*)"
    );
    let mut own = HashSet::new();
    for found in sources.iter().flat_map(|source| defines.captures_iter(source)) {
        let names = found.iter().skip(1).flatten().flat_map(|names| names.as_str().split(','));
        own.extend(
            names
                .filter_map(|name| name.split(|character| !is_word(character)).find(|word| !word.is_empty())),
        );
    }
    own.extend(
        sources
            .iter()
            .flat_map(|source| pattern!(r"(?-u)(?:def|fn|func|function) (\w+)").captures_iter(source))
            .map(|found| found.extract::<1>().1[0]),
    );
    let is_data = |text: &str| {
        sources
            .iter()
            .any(|source| ['\'', '"'].iter().any(|quote| source.contains(&format!("{quote}{text}{quote}"))))
    };
    let message =
        pattern!(r#"'([^'\n]*)'|"([^"\n]*)"|`([^`\n]*)`"#).replace_all(message, |found: &Captures| {
            let text = found.extract::<1>().1[0];
            if own.contains(text.trim_start_matches(['*', '&'])) || is_data(text) {
                "'_'".to_owned()
            } else {
                found[0].to_owned()
            }
        });
    // Outside quotes, only what looks like code is a name: `items.flatten`, `load()`, `UserModel`.
    let blanked = pattern!(r"(?-u)\b(?:([A-Za-z_]\w*)([.(])|([A-Z]\w*|\w+_\w+)\b()|([0-9]+)\b())")
        .replace_all(&message, |found: &Captures| {
            let [name, after] = found.extract().1;
            if own.contains(name) || name.starts_with(|first: char| first.is_ascii_digit()) {
                format!("_{after}")
            } else {
                found[0].to_owned()
            }
        });
    let word = pattern!(r"[A-Za-z_][A-Za-z0-9_]+");
    let bare = word.replace_all(&blanked, |found: &Captures| {
        if own.contains(&found[0]) { "_" } else { &found[0] }.to_owned()
    });
    [blanked.to_string(), bare.into_owned()]
}
