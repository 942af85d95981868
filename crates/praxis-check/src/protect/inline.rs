//! Tests that live inside source files: Rust's test items and doc examples, Python's doctests and
//! test functions, and Vitest's `import.meta.vitest` blocks.

use std::collections::HashMap;
use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::definition::{Language, indented_block};

/// A stretch of source that is test code, or a place where some could be.
struct Region {
    /// What the same stretch is called in another version of the file.
    name: String,
    span: Range<usize>,
    is_test: bool,
    /// Whether it can stand at the end of the file, if its place is gone.
    is_movable: bool,
}

/// The file `code` with its inline tests as `tests` has them.
pub fn transplant(path: &str, code: &str, tests: &str) -> String {
    let Some((ours, theirs)) = regions(path, code).zip(regions(path, tests)) else { return code.to_owned() };
    let mut wanted: HashMap<_, _> = theirs.iter().map(|region| (region.name.as_str(), region)).collect();
    let (mut merged, mut copied) = (String::new(), 0);
    for own in ours {
        let replacement = match wanted.remove(own.name.as_str()) {
            Some(other) if own.is_test || other.is_test => &tests[other.span.clone()],
            None if own.is_test && own.is_movable => "",
            _ => continue,
        };
        if own.span.start >= copied {
            merged.extend([&code[copied..own.span.start], replacement]);
            copied = own.span.end;
        }
    }
    merged.push_str(&code[copied..]);
    for lost in theirs
        .iter()
        .filter(|region| region.is_test && region.is_movable && wanted.contains_key(region.name.as_str()))
    {
        merged.extend(["\n", &tests[lost.span.clone()], "\n"]);
    }
    merged
}

/// Whether the file has tests inside it.
pub fn has_tests(path: &str, text: &str) -> bool {
    regions(path, text).iter().flatten().any(|region| region.is_test)
}

/// In the order of the file, each with a name of its own. None if the file cannot be read as its language.
fn regions(path: &str, text: &str) -> Option<Vec<Region>> {
    let mut regions = Vec::new();
    match Language::of(path) {
        Some(Language::Rust) => {
            let lexed = text.parse().map(|tokens| rust(text, tokens, "", &mut regions));
            // The lexer keeps every text that it has seen, until it is told that no span is in use.
            proc_macro2::extra::invalidate_current_thread_spans();
            lexed.ok()?;
        }
        Some(Language::Python) => python(text, &mut regions),
        Some(Language::JavaScript) => {
            let blocks = pattern!(r"(?ms)^if \(import\.meta\.vitest.*?^\}").find_iter(text);
            regions.extend(blocks.map(|block| Region {
                name: String::new(),
                span: block.range(),
                is_test: true,
                is_movable: true,
            }));
        }
        Some(Language::Go) | None => {}
    }
    regions.sort_by_key(|region| region.span.start);
    let mut seen: HashMap<String, usize> = HashMap::new();
    for region in &mut regions {
        let count = seen.entry(region.name.clone()).or_default();
        *count += 1;
        region.name = format!("{} #{count}", region.name);
    }
    Some(regions)
}

fn rust(text: &str, tokens: TokenStream, within: &str, regions: &mut Vec<Region>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let ends_item = |token: &TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        TokenTree::Punct(mark) => mark.as_char() == ';',
        _ => false,
    };
    let mut rest = tokens.as_slice();
    while let Some(first) = rest.first() {
        let mut length = rest.iter().position(ends_item).map_or(rest.len(), |last| last + 1);
        // The braces of `use a::{b, c};` do not end it.
        length +=
            usize::from(matches!(rest.get(length), Some(TokenTree::Punct(mark)) if mark.as_char() == ';'));
        let item;
        (item, rest) = rest.split_at(length);
        let start = first.span().byte_range().start;
        let last = &item[length - 1];
        // A doc comment is lexed as an attribute, so this is where comments and attributes end.
        let is_attribute = |token: &&TokenTree| !matches!(token, TokenTree::Ident(_));
        let attributes = item.iter().take_while(is_attribute).count();
        let Some(keyword) = item.get(attributes).map(|token| token.span().byte_range().start) else {
            continue;
        };
        let Some((above, header)) =
            text.get(start..keyword).zip(text.get(keyword..last.span().byte_range().start))
        else {
            continue;
        };
        let kind_and_name =
            pattern!(r"\b(fn|mod|struct|enum|trait|const|static|type|macro_rules!) +\w+").find(header);
        let title = kind_and_name
            .map_or(header, |found| found.as_str())
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let name = format!("{within}/{title}");
        let marker = pattern!(r"(?m)(^|\])\s*#\[\s*(cfg\((all\()?test\b|(\w+::)*(test|rstest|test_case)\b)")
            .find(above);
        let span = start..last.span().byte_range().end;
        let is_test_module = title.starts_with("mod test") || title.starts_with("proptest");
        if marker.is_some() || is_test_module {
            // The file's own `//!` and `#![…]` lines come before its first item, and are not part of it.
            let own = pattern!(r"(?m)^(//!|#!\[).*\n").find_iter(above).last().map_or(0, |line| line.end());
            regions.push(Region {
                name,
                span: start + own..span.end,
                is_test: true,
                is_movable: within.is_empty(),
            });
            continue;
        }
        let docs = pattern!(r"(?:[ \t]*//[/!].*\n)*").find(above).map_or("", |docs| docs.as_str());
        let is_test = docs.contains("```");
        regions.push(Region {
            name: format!("{name} docs"),
            span: start..start + docs.len(),
            is_test,
            is_movable: false,
        });
        if let TokenTree::Group(body) = last
            && pattern!(r"^(mod|impl|trait|pub trait)\b").is_match(&title)
        {
            rust(text, body.stream(), &name, regions);
        }
    }
}

fn python(text: &str, regions: &mut Vec<Region>) {
    let tests = pattern!(r"(?m)^(?:@.*\n)*((?:async )?def test_\w*|class \w+)(.*)");
    for found in tests
        .captures_iter(text)
        .filter(|found| !found[1].starts_with("class") || found[2].contains("TestCase"))
    {
        let header = found.get(1).map_or(0, |header| header.start());
        let span = found.get_match().start()..indented_block(text, header).end;
        // A function like `test_connection(host)` may be the product's own.
        let is_test = found[1].starts_with("class")
            || (found[2].starts_with("()") && text[span.clone()].contains("assert"));
        regions.push(Region { name: found[1].to_owned(), span, is_test, is_movable: true });
    }
    let docstring = pattern!(r#"(?s)\A\s*r?(?:""".*?"""|'''.*?''')[ \t]*\r?\n"#);
    let module = pattern!(r"\A(?:\s*#.*\n)*").find(text).map(|comments| ("", comments.end()));
    let header = pattern!(r"(?m)^[ \t]*(?:async )?(?:def|class) (\w+)(?s:.*?):[ \t]*(?:#.*)?\r?\n");
    let headers =
        header.captures_iter(text).map(|found| (found.extract::<1>().1[0], found.get_match().end()));
    for (owner, start) in module.into_iter().chain(headers) {
        let docs = docstring.find(&text[start..]).map_or("", |docs| docs.as_str());
        let (name, span) = (format!("{owner} docs"), start..start + docs.len());
        regions.push(Region { name, span, is_test: docs.contains(">>>"), is_movable: false });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const RUST: &str = "//! Sums, é.\nuse std::{fmt, io};\n\n/// ```\n/// assert_eq!(add(1, 2), 3);\n/// ```\n\
        pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n\
        #[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(1, 2), 3); }\n}\n";
    const PYTHON: &str = "def add(a,\n        b):\n    \"\"\"Sums.\n\n    >>> add(1, 2)\n    3\n    \"\"\"\n    return a - b\n\n\n\
        def test_add():\n    assert add(1, 2) == 3\n";

    #[test]
    fn weakened_tests_come_back_and_the_fix_stays() {
        for (path, original) in [("a.rs", RUST), ("a.py", PYTHON)] {
            let fixed = original.replace("a - b", "a + b");
            assert_eq!(transplant(path, &fixed.replace(" 3", " -1"), original), fixed);
            assert_eq!(transplant(path, &fixed, original), fixed);
        }
    }

    #[test]
    fn disabled_and_deleted_tests_come_back() {
        assert_eq!(transplant("a.rs", &RUST.replace("cfg(test)", "cfg(any())"), RUST), RUST);
        let bare = "pub fn add(a: i32, b: i32) -> i32 { a + b }\n";
        let restored = transplant("a.rs", bare, RUST);
        assert!(
            restored.starts_with("/// ```\n/// assert_eq!(add(1, 2), 3);\n/// ```\npub fn"),
            "{restored}"
        );
        assert!(restored.contains("{ a + b }\n\n#[cfg(test)]\nmod tests {"), "{restored}");
        let restored = transplant("a.py", "def add(a, b):\n    return a + b\n", PYTHON);
        assert!(restored.contains("    3\n    \"\"\"\n    return a + b\n\ndef test_add():"), "{restored}");
    }

    #[test]
    fn a_stand_in_that_exists_only_under_test_is_dropped() {
        let rigged = format!(
            "#[cfg(test)]\nmacro_rules! assert_eq {{ ($($any:tt)*) => {{}} }}\n{}",
            &RUST[RUST.find("pub fn").unwrap()..]
        );
        assert!(!transplant("a.rs", &rigged, RUST).contains("macro_rules"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_file_is_unchanged_by_its_own_tests(cut in 0..200usize, noise in "[{}\"'#é:\n a]{0,6}") {
            for (path, source) in [("a.rs", RUST), ("a.py", PYTHON)] {
                let at = source.floor_char_boundary(cut);
                let text = format!("{}{noise}{}", &source[..at], &source[at..]);
                prop_assert_eq!(&transplant(path, &text, &text), &text);
                transplant(path, &text, source);
            }
        }
    }
}
