//! `cargo test`, and nextest, which wraps the same harness.

use std::collections::HashMap;

use super::{ASSERTION, Cause, Counts, Failure, Report, sections, trace, until};

pub fn read(output: &str) -> Option<Report> {
    let started = pattern!(r"(?m)^running [0-9]+ tests?$").find_iter(output).count();
    if started == 0 {
        return None;
    }
    let mut report = Report::default();
    let results: Vec<_> = pattern!(r"(?m)^test result: .*").find_iter(output).collect();
    for result in &results {
        report.count(Counts::in_summary(result.as_str()));
        report.filtered |= !result.as_str().contains(" 0 filtered out");
    }
    report.unfinished = results.len() < started;
    report.partial = output.contains("failed, to rerun pass")
        && !pattern!(r"(?m)^error: [0-9]+ targets? failed").is_match(output);
    let passes = pattern!(r"(?m)^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ok$");
    report.passed = passes.captures_iter(output).map(|found| name(&found[1])).collect();
    let bodies: HashMap<_, _> = sections(output, pattern!(r"(?m)^---- (.+) stdout ----$"))
        .into_iter()
        .map(|(header, body)| (header.extract::<1>().1[0], until(body, pattern!(r"(?m)^failures:$"))))
        .collect();
    for list in pattern!(r"(?m)^failures:\n((?:    .+\n)+)").captures_iter(output) {
        for test in list[1].lines().map(str::trim) {
            // With `--nocapture` a panic is printed as it happens, and has no section.
            let loose = || output.find(&format!("thread '{test}'")).map(|start| &output[start..]);
            let body = bodies.get(test).copied().or_else(loose).unwrap_or_default();
            let file = test.split_once(" - ").map(|(file, _)| file);
            report.failures.push(Failure::of_test(name(test), file, cause(body)));
        }
    }
    // Output that a test prints can break the line that reports it, and then not all are named.
    if passes.find_iter(output).count() < report.counts.map_or(0, |counts| counts.passed) {
        report.passed.clear();
    }
    Some(report)
}

pub fn read_nextest(output: &str) -> Option<Report> {
    pattern!(r"(?m)^ +Starting [0-9]+ tests? across").find(output)?;
    let summary = pattern!(r"(?m)^ +Summary \[.*\] ([0-9/]+) tests? run: (.*)").captures(output);
    let mut report = Report {
        counts: summary.as_ref().map(|summary| Counts::in_summary(&summary[2])),
        unfinished: summary.is_none(),
        partial: summary.as_ref().is_some_and(|summary| summary[1].contains('/')),
        ..Report::default()
    };
    let status = pattern!(r"(?m)^ +(?:TRY [0-9]+ )?([A-Z][A-Z+-]+) \[.*?\] (?:\(.*?\) )?\S+ (\S+)$");
    for (header, body) in sections(output, status) {
        let test = &header[2];
        match &header[1] {
            "PASS" | "LEAK" | "FLAKY" => {
                report.failures.retain(|retried| retried.test != test || !header[0].contains("TRY"));
                report.passed.insert(test.to_owned());
            }
            "SLOW" | "SKIP" | "START" | "RETRY" | "DELAY" | "TERMINATING" => {}
            _ => report.failures.push(Failure::of_test(
                test,
                None,
                cause(until(body, pattern!(r"(?m)^(─|  Cancelling)"))),
            )),
        }
    }
    Some(report)
}

/// A doctest's name without its line number, which any edit above it changes.
fn name(printed: &str) -> String {
    until(printed, pattern!(r" ?\(line [0-9]+\)")).to_owned()
}

fn cause(body: &str) -> Cause {
    if body.contains("note: test did not panic as expected") {
        return Cause::new(ASSERTION, "test did not panic as expected", Vec::new());
    }
    let returned =
        || Some(Cause::new("Error", &pattern!(r"(?m)^\s*Error: (.*)").captures(body)?[1], Vec::new()));
    let compiled = || trace::diagnostics(body).into_iter().next();
    trace::rust_panic(body).or_else(compiled).or_else(returned).unwrap_or_else(|| trace::last_words(body))
}
