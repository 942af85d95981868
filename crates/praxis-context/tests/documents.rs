//! Searching and reading, compared with the plain way of doing each.
#![expect(clippy::unwrap_used, reason = "a helper that cannot do its job should fail the test")]

use std::fs;

use praxis_context::{Document, Documents, Limits, Pattern, Syntax, Unit};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const ALL: Limits = Limits { matches: 100_000, context_chars: 3 };

fn text(bytes: impl AsRef<[u8]>) -> Documents {
    Document::from_reader("text", bytes.as_ref()).unwrap().into()
}

fn pattern(source: &str) -> Pattern {
    Pattern::new(source, Syntax::default()).unwrap()
}

fn count(documents: &Documents, source: &str) -> u64 {
    documents.count(&pattern(source)).unwrap().iter().sum()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn counts_and_places_agree_with_a_line_by_line_search(
        lines in prop::collection::vec("[abAé@ ]{0,6}", 0..12),
        ending in "\r?\n",
        is_ended in any::<bool>(),
        source in prop::sample::select(&[
            "a", "^$", "b$", r"\w+@\w+", "a*", r"a\s", "[^a]b", r"\Aa", r"b\z", "é.", "", "(?i)ab", r"\bab?\b", "a|@b",
        ][..]),
    ) {
        let whole = lines.join(&ending) + if is_ended { &ending } else { "" };
        let (documents, regex) = (text(&whole), regex::Regex::new(source).unwrap());
        let expected: Vec<u64> = (1..).zip(whole.lines()).filter(|(_, line)| regex.is_match(line)).map(|(n, _)| n).collect();
        prop_assert_eq!(count(&documents, source), expected.len() as u64);

        let found = documents.grep(&pattern(source), ALL).unwrap().matches;
        let mut numbers: Vec<_> = found.iter().map(|found| found.line_number).collect();
        numbers.dedup();
        prop_assert_eq!(numbers, expected);
        for found in found {
            let peek = |unit, range| documents.all[0].peek(unit, range).unwrap().text;
            prop_assert_eq!(&peek(Unit::Chars, found.start_char..found.end_char), &found.match_text);
            prop_assert_eq!(&peek(Unit::Bytes, found.start_byte..found.end_byte), &found.match_text);
            prop_assert_eq!(peek(Unit::Chars, found.start_char.saturating_sub(3)..found.start_char), found.context_before);
        }
    }

    #[test]
    fn head_tail_and_chunks_lose_nothing(whole in "[aé語\n]{0,40}", lines in 0..6usize, size in 0..12u64) {
        let document = &text(&whole).all[0];
        let all: Vec<_> = whole.split_inclusive('\n').collect();
        prop_assert_eq!(document.peek(Unit::Lines, 0..lines as u64).unwrap().text, all[..lines.min(all.len())].concat());
        prop_assert_eq!(document.tail(lines as u64).unwrap().text, all[all.len().saturating_sub(lines)..].concat());
        let mut joined = String::new();
        while joined.len() < whole.len() {
            let chunk = document.chunk(joined.len() as u64, size).unwrap().text;
            prop_assert!(!chunk.is_empty());
            joined += &chunk;
        }
        prop_assert_eq!(joined, whole);
    }
}

#[test]
fn lines_are_whole_wherever_a_block_ends() {
    for width in [(8 << 20) - 1, 8 << 20, (8 << 20) + 1, 300_001] {
        let line = format!("<{}>\n", "x".repeat(width - 3));
        let documents = text(line.repeat(17_000_000 / width));
        let found = documents.grep(&pattern(">$"), ALL).unwrap().matches;
        assert_eq!(found.len(), 17_000_000 / width);
        for (number, found) in (1..).zip(found) {
            assert_eq!((found.line_number, found.end_char), (number, number * width as u64 - 1));
        }
        assert_eq!(count(&documents, "^<"), count(&documents, ""));
    }
}

#[test]
fn a_line_of_several_blocks_is_searched() {
    let documents = text("x".repeat(17 << 20) + "needle");
    assert_eq!(documents.grep(&pattern("needle"), ALL).unwrap().matches[0].start_byte, 17 << 20);
}

#[test]
fn a_search_says_whether_it_stopped_at_its_limit() {
    let documents = text("a\n".repeat(3));
    for (matches, truncated) in [(0, true), (2, true), (3, false)] {
        let found = documents.grep(&pattern("a"), Limits { matches, ..ALL }).unwrap();
        assert_eq!((found.matches.len(), found.truncated), (matches, truncated));
    }
}

#[test]
fn files_as_people_save_them_give_the_same_count() {
    let folder = tempfile::tempdir().unwrap();
    let utf16 = "\u{feff}ok\r\nno\r\nok".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let saved =
        [&b"ok\nno\nok\n"[..], b"\xef\xbb\xbfok\r\nno\r\nok\r\n", b"ok\ncaf\xe9\nok", &utf16, b"", b"ok\n\0"];
    for (index, bytes) in saved.iter().enumerate() {
        fs::write(folder.path().join(index.to_string()), bytes).unwrap();
    }
    let documents = Documents::open(&[folder.path().to_owned()]).unwrap();
    assert_eq!((documents.count(&pattern("^ok$")).unwrap(), documents.binary), (vec![2, 2, 2, 2, 0], 1));
}

#[test]
fn a_file_may_grow_and_shrink_but_not_become_a_link() {
    let folder = tempfile::tempdir().unwrap();
    let (log, other) = (folder.path().join("log"), folder.path().join("other"));
    fs::write(&log, "a\n").unwrap();
    let documents = Documents::open(std::slice::from_ref(&log)).unwrap();
    for lines in [500_000, 1, 0] {
        fs::write(&log, "a\n".repeat(lines)).unwrap();
        assert_eq!(count(&documents, "^a"), lines as u64);
    }
    fs::rename(&log, &other).unwrap();
    std::os::unix::fs::symlink(&other, &log).unwrap();
    assert!(documents.count(&pattern("a")).unwrap_err().to_string().contains("replaced"));
}

#[test]
fn a_refused_pattern_comes_with_a_rewrite() {
    for (source, advice) in
        [("a(?=b)", "neighbouring"), (r"(a)\1", "repeat the group"), ("f(", "-F"), (r"a\nb", "one line")]
    {
        let error = Pattern::new(source, Syntax::default()).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
    }
}
