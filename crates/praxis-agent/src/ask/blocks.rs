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
        let mut is_closed = false;
        let body = lines.by_ref().take_while(|line| {
            let line = line.strip_prefix(indent).unwrap_or(line).trim_end();
            is_closed = line.starts_with(fence) && line.bytes().all(|byte| byte == b'`');
            !is_closed
        });
        let code = body.map(|line| line.strip_prefix(indent).unwrap_or(line)).collect::<Vec<_>>().join("\n");
        if LANGUAGES.contains(&language.trim().to_lowercase().as_str()) && (is_closed || !cut_off) {
            blocks.push(code);
        }
    }
    blocks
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
