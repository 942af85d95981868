//! `edit`: one replacement, with every other byte left as it was.

use praxis_llm::ToolSpec;
use praxis_secrets::MARKER_PREFIX;
use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::text_file::{TextFile, check_faithful, uses_crlf, with_line_endings};
use super::{Fault, Tool, Workbench};
use crate::Events;

pub(super) struct Edit;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: String,
    old: String,
    new: String,
}

impl Tool for Edit {
    fn spec(&self) -> ToolSpec {
        super::spec(include_str!("../../prompts/tools/edit.json"))
    }

    fn call(&mut self, arguments: &Value, bench: &mut Workbench, events: Events) -> Result<String, Fault> {
        let Arguments { path, old, new } = super::parse(arguments)?;
        bench.before_change(events)?;
        let file = TextFile::to_change(&path, bench)?;
        file.save(&replace(&file.load()?, &old, &new).map_err(|problem| file.fault(problem))?)?;
        Ok(format!("Edited {path}."))
    }
}

/// A line ending in `old` matches either kind, and those in `new` follow the file's.
fn replace(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>, &'static str> {
    if old.is_empty() {
        return Err("`old` is empty; use write to create a file");
    }
    check_faithful(file, old, new)?;
    let pattern = regex::escape(&with_line_endings(old, false)).replace('\n', r"\r?\n");
    let pattern = Regex::new(&pattern).map_err(|_| "`old` is too long; replace less at a time")?;
    let found = pattern.find(file).ok_or(if old.contains(MARKER_PREFIX) {
        "`old` holds a [REDACTED:...] marker, and the file the real value; edit the text around it"
    } else {
        "`old` was not found; read the file and copy the text exactly"
    })?;
    // A second match may overlap the first, but the LF of its opening CRLF is not one.
    let step = if found.as_bytes().starts_with(b"\r\n") { 2 } else { 1 };
    if pattern.find_at(file, found.start() + step).is_some() {
        return Err("`old` occurs more than once; include more of the text around it");
    }
    let new = with_line_endings(new, uses_crlf(file, found.start()));
    Ok([&file[..found.start()], new.as_bytes(), &file[found.end()..]].concat())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_match_must_be_unique_even_when_two_overlap() {
        assert!(replace(b"aaa", "aa", "b").unwrap_err().contains("more than once"));
        assert!(replace(b"a\r\nb a\nb", "a\nb", "c").unwrap_err().contains("more than once"));
        assert_eq!(replace(b"a\r\nb", "\nb", "\nc").unwrap(), b"a\r\nc");
    }

    #[test]
    fn utf8_is_not_mixed_into_latin1() {
        assert!(replace(b"caf\xe9 x", "x", "\u{e9}").unwrap_err().contains("not UTF-8"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_other_byte_changes(
            around in prop::array::uniform2(prop::collection::vec(prop::sample::select(&b"a\r\n\xe9\xef\xbb\xbf"[..]), 0..12)),
            ending in "\r?\n",
        ) {
            let file = |middle: String| [&around[0], middle.as_bytes(), &around[1]].concat();
            let edited = replace(&file(format!("f(x){ending}$y")), "f(x)\n$y", "$1\n\nz");
            prop_assert_eq!(edited.unwrap(), file(format!("$1{ending}{ending}z")));
        }
    }
}
