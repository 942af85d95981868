//! The code in a model's reply.

/// `repl` is what models trained on the first Recursive Language Model write.
const LANGUAGES: &[&str] = &["python", "python3", "py", "repl"];

/// The fenced Python blocks, in order. One that is never closed counts only if the reply is whole.
pub(super) fn python(reply: &str, cut_off: bool) -> Vec<String> {
    let (mut blocks, mut lines) = (Vec::new(), reply.lines());
    while let Some(line) = lines.next() {
        let opening = line.trim_start();
        let language = opening.trim_start_matches('`');
        let (indent, fence) =
            (&line[..line.len() - opening.len()], &opening[..opening.len() - language.len()]);
        if fence.len() < 3 || language.contains('`') {
            continue;
        }
        let is_python = LANGUAGES.contains(&language.trim().to_lowercase().as_str());
        let body = lines.clone().map(|line| line.strip_prefix(indent).unwrap_or(line));
        let closes = |line: &str| line.starts_with(fence) && line.trim_end().bytes().all(|byte| byte == b'`');
        let mut open = None;
        let outside_strings = |line| {
            open = string_left_open(line, open);
            open.is_none() && closes(line)
        };
        // Code with a string that never ends still has an end, and its error is the model's to see.
        let end = is_python.then(|| body.clone().position(outside_strings)).flatten();
        let end = end.or_else(|| body.clone().position(closes));
        if is_python && (end.is_some() || !cut_off) {
            blocks.push(body.take(end.unwrap_or(usize::MAX)).collect::<Vec<_>>().join("\n"));
        }
        lines.nth(end.unwrap_or(usize::MAX));
    }
    blocks
}

/// The triple quote that is open after `line`, given the one that was open before it.
fn string_left_open(line: &str, mut open: Option<&'static str>) -> Option<&'static str> {
    let mut rest = line.as_bytes();
    while let [first, ..] = rest {
        let quote = |quote: &&str| rest.starts_with(quote.as_bytes());
        let passed = match (open, ["\"\"\"", "'''", "\"", "'"].into_iter().find(quote)) {
            (None, _) if *first == b'#' => break,
            (None, Some(opening)) => open.insert(opening).len(),
            (Some(closing), _) if quote(&closing) => open.take().map_or(0, str::len),
            _ => 1 + usize::from(*first == b'\\'),
        };
        rest = rest.get(passed..).unwrap_or_default();
    }
    open.filter(|quote| quote.len() == 3)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_whole_python_blocks_count() {
        let reply = "FINAL(1)\n```text\nFINAL(2)\n```\n````python\na = '''\n```\n'''\n````\n```py\nFINAL(3";
        assert_eq!(python(reply, true), ["a = '''\n```\n'''"]);
        assert_eq!(python(reply, false)[1], "FINAL(3");
    }

    #[test]
    fn a_fence_inside_a_string_does_not_end_the_block() {
        for code in ["a = '''\n```\n'''", "a = \"'''\" # '''", "a = '''"] {
            assert_eq!(python(&format!("```py\n{code}\n```\nThen\n```py\nb\n```"), true), [code, "b"]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn code_comes_back_as_it_was_written(
            lines in prop::collection::vec(" {0,4}[a-z][a-z`é ]{0,6}", 1..5), indent in " {0,3}", ending in "\r?\n",
        ) {
            let block = ["```python"].into_iter().chain(lines.iter().map(String::as_str)).chain(["```"]);
            let reply = block.map(|line| format!("{indent}{line}{ending}")).collect::<Vec<_>>().concat();
            prop_assert_eq!(python(&format!("So:{ending}{reply}Done."), true), [lines.join("\n")]);
        }
    }
}
