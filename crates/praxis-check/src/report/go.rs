use std::collections::HashMap;

use super::{ASSERTION, Cause, Counts, Failure, Frame, Report, sections, trace, until};

pub fn read(output: &str) -> Option<Report> {
    let package = pattern!(r"(?m)^(ok  |FAIL|\?   )\t\S+(.*)$");
    let packages: Vec<_> = package.captures_iter(output).collect();
    if packages.is_empty() {
        return None;
    }
    let mut report = Report { partial: output.contains("\npanic: "), ..Report::default() };
    // Under `-v` a test's messages come before its result; without it, after.
    let mut messages: HashMap<&str, String> = HashMap::new();
    let mut failed = Vec::new();
    for (header, body) in sections(output, pattern!(r"(?m)^ *(?:=== [A-Z]+|--- ([A-Z]+):) +(\S+).*$")) {
        let Some(test) = header.get(2).map(|test| test.as_str()) else { continue };
        messages.entry(test).or_default().push_str(until(body, pattern!(r"(?m)^(FAIL|PASS|ok  )\b")));
        if header.get(1).is_some_and(|result| result.as_str() == "FAIL") {
            // A subtest is listed straight after its parent, which fails only because of it.
            failed.pop_if(|parent: &mut &str| {
                test.strip_prefix(*parent).is_some_and(|rest| rest.starts_with('/'))
            });
            failed.push(test);
        }
    }
    report
        .failures
        .extend(failed.into_iter().map(|test| Failure::of_test(test, None, cause(&messages[test]))));
    if packages.iter().any(|found| found[2].contains(" failed]")) {
        report.failures.extend(trace::diagnostics(output).into_iter().map(Failure::of_run));
    }
    if packages.iter().all(|found| found[2].contains("[no test")) {
        report.counts = Some(Counts::default());
    }
    Some(report)
}

fn cause(body: &str) -> Cause {
    trace::go_panic(body).unwrap_or_else(|| {
        // Earlier lines may be only `t.Log`; the last is what ended or last failed the test.
        match sections(body, pattern!(r"(?m)^ +(\S+\.go):([0-9]+): ?")).last() {
            Some((place, message)) => Cause::new(ASSERTION, message, vec![Frame::new(&place[1], &place[2])]),
            None => Cause::new(ASSERTION, body, Vec::new()),
        }
    })
}
