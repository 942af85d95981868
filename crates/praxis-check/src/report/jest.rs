use super::{ASSERTION, Cause, Counts, Failure, Report, sections, trace, until};

pub fn read(output: &str) -> Option<Report> {
    if output.contains("No tests found, exiting with code") {
        return Some(Report { counts: Some(Counts::default()), ..Report::default() });
    }
    let summary = pattern!(r"(?m)^Test Suites: (.*)\nTests: +(.*)$").captures_iter(output).last()?;
    let mut report = Report {
        counts: Some(Counts::in_summary(&summary[2])),
        partial: summary[1].contains(" of ") && summary[1].contains("failed"),
        filtered: output.contains("with tests matching"),
        ..Report::default()
    };
    let listing = until(output, pattern!(r"(?m)^(Summary of all failing tests|Test Suites: )"));
    let suite = pattern!(r"(?m)^ ?(PASS|FAIL) +(?:\S+ +)??(?:\./)?(\S+\.[cm]?[jt]sx?)(?: \(.*\))?$");
    for (suite, body) in sections(listing, suite).into_iter().filter(|(suite, _)| &suite[1] == "FAIL") {
        let file = &suite[2];
        for (title, body) in sections(body, pattern!(r"(?m)^  ● (.+)$")) {
            report.failures.push(match &title[1] {
                "Console" => continue,
                "Test suite failed to run" => Failure::of_file(file, cause(body)),
                title => Failure::of_test(
                    format!("{file} > {}", title.replace(" › ", " > ")),
                    Some(file),
                    cause(body),
                ),
            });
        }
    }
    Some(report)
}

/// Jest leaves out the class of a plain `Error` and of a failed expectation.
fn cause(body: &str) -> Cause {
    let body = body.trim_start();
    if body.starts_with("expect(") || body.starts_with("assert") {
        return trace::javascript_as(ASSERTION, body);
    }
    let named = pattern!(r"^(\w*(Error|Exception)\b|Jest encountered)").is_match(body);
    named.then(|| trace::javascript(body)).flatten().unwrap_or_else(|| trace::javascript_as("Error", body))
}
