//! Errors as languages print them, whichever runner or script is around them.

use super::{ASSERTION, Cause, Frame, pytest, sections, until};

/// A build can print thousands of errors, and the first few are the ones to fix.
const MOST_DIAGNOSTICS: usize = 10;

/// The errors in the output of a command that failed without naming a test. Never empty.
pub fn causes(output: &str) -> Vec<Cause> {
    let traced = python(output).or_else(|| pytest::explained(output)).or_else(|| go_panic(output));
    if let Some(cause) = traced.or_else(|| rust_panic(output)) {
        return vec![cause];
    }
    let diagnostics = diagnostics(output);
    if diagnostics.is_empty() {
        vec![javascript(output).unwrap_or_else(|| last_words(output))]
    } else {
        diagnostics
    }
}

/// The last traceback, which in a chain is the exception that got out.
pub fn python(text: &str) -> Option<Cause> {
    let frame = pattern!(r#"(?m)^ +File "(.+)", line ([0-9]+)"#);
    let start =
        text.rfind("Traceback (most recent call last):").or_else(|| Some(frame.find(text)?.start()))?;
    let text = &text[start..];
    let raised = pattern!(r"(?m)^([A-Za-z_][\w.<>]*)(?:: |:?$)").captures(text)?;
    let (stack, message) = (&text[..raised.get_match().start()], &text[raised.get_match().end()..]);
    let frames = frame.captures_iter(stack).map(|found| Frame::new(&found[1], &found[2])).collect();
    Some(Cause::new(&raised[1], until(message, pattern!(r"(?m)^(Stdout:|Stderr:|make.*\*\*\*)")), frames))
}

/// A thrown error with its stack.
pub fn javascript(text: &str) -> Option<Cause> {
    let thrown = pattern!(r"(?m)^\s*(\w*(?:Error|Exception))(?: \[\w+\])?: ").captures(text)?;
    Some(javascript_as(&thrown[1], &text[thrown.get_match().end()..]))
}

/// A message that is followed by a stack, and perhaps by an excerpt of the source.
pub fn javascript_as(kind: &str, text: &str) -> Cause {
    let end = pattern!(r"(?m)^\s*(at .*(:[0-9]+|\))|❯ |>? *[0-9]+ ?\||Require stack:)");
    let frames = javascript_frames(
        text,
        pattern!(r"(?m)^\s*(?:at|❯) (?:.*\(|\S+ )?([^()\n]+?):([0-9]+):[0-9]+\)?(?: \{)?$"),
    );
    Cause::new(kind, until(text, end), frames)
}

pub fn javascript_frames(stack: &str, frame: &regex::Regex) -> Vec<Frame> {
    let own = frame.captures_iter(stack).filter(|found| !found[1].starts_with("node:"));
    let mut frames: Vec<_> =
        own.map(|found| Frame::new(found[1].trim_start_matches("file://"), &found[2])).collect();
    frames.reverse();
    frames
}

pub fn rust_panic(text: &str) -> Option<Cause> {
    let panic = pattern!(r"(?m)^\s*thread '.*panicked at (.+?):([0-9]+):[0-9]+:$").captures(text)?;
    let end = pattern!(r"(?m)^\s*(stack backtrace:|note: run with|thread '|failures:$)");
    let message = until(&text[panic.get_match().end()..], end).trim();
    let kind = if message.starts_with("assertion") { ASSERTION } else { "panic" };
    Some(Cause::new(kind, message, vec![Frame::new(&panic[1], &panic[2])]))
}

pub fn go_panic(text: &str) -> Option<Cause> {
    let panic = pattern!(r"(?m)^(?:panic|fatal error): (.*?)(?: \[recovered.*)?$").captures(text)?;
    let stack = pattern!(r"(?m)^\t(.+\.go):([0-9]+)").captures_iter(&text[panic.get_match().end()..]);
    let is_own = |file: &str| !["/src/testing/", "/src/runtime/"].iter().any(|part| file.contains(part));
    let mut frames: Vec<_> = stack
        .filter(|found| is_own(&found[1]))
        .take(30)
        .map(|found| Frame::new(&found[1], &found[2]))
        .collect();
    frames.reverse();
    Some(Cause::new("panic", &panic[1], frames))
}

/// What compilers and linters print: rustc's blocks, or `file:line:column: message` lines.
pub fn diagnostics(text: &str) -> Vec<Cause> {
    let block = pattern!(
        r"(?m)^(?:error(?:\[([\w-]+)\])?:|([A-Z]+[0-9]+)|warning:) (.+)\n *--> (.+?):([0-9]+):[0-9]+$"
    );
    let blocks = sections(text, block).into_iter().filter(|(header, _)| !header[0].starts_with("warning"));
    let blocks = blocks.map(|(header, body)| {
        let label = pattern!(r"(?m)^ *\|[ |_-]*\^+[ -]*(.*)$")
            .captures(body)
            .map_or("", |found| found.extract::<1>().1[0]);
        let kind = header.get(1).or(header.get(2)).map_or("error", |code| code.as_str());
        Cause::new(kind, &format!("{}\n{label}", &header[3]), vec![Frame::new(&header[4], &header[5])])
    });
    let line = pattern!(
        r"(?m)^(\S+\.[a-z]\w*)[:(]([0-9]+)(?:[:,][0-9]+\)?)?: (?:(?:fatal )?error(?: (TS[0-9]+))?: )?(.+)$"
    );
    let lines = line
        .captures_iter(text)
        .filter(|found| !found[4].starts_with("warning") && !found[4].starts_with("note"));
    let lines = lines.map(|found| {
        let kind = found.get(3).map_or("error", |code| code.as_str());
        Cause::new(kind, &found[4], vec![Frame::new(&found[1], &found[2])])
    });
    blocks.chain(lines).take(MOST_DIAGNOSTICS).collect()
}

/// The lines that sound like an error, or else the last ones.
pub fn last_words(text: &str) -> Cause {
    let wrapper = pattern!(r"^(make(\[[0-9]+\])?: |npm (error|ERR!)|> |error: test (run )?failed|failures:)");
    let lines: Vec<_> =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !wrapper.is_match(line)).collect();
    let alarm = pattern!(r"(?i-u)error|fail|fatal|cannot|not found|expected|denied");
    let alarming: Vec<_> = lines.iter().copied().filter(|line| alarm.is_match(line)).take(3).collect();
    let chosen = if alarming.is_empty() { &lines[lines.len().saturating_sub(3)..] } else { &alarming };
    Cause::new("", &chosen.join("\n"), Vec::new())
}
