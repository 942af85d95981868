use super::{Counts, Failure, Report, sections, trace, until};

pub fn read(output: &str) -> Option<Report> {
    let summary = pattern!(r"(?m)^ *Test Files  .*\n +Tests  (.*)$").captures_iter(output).last();
    if summary.is_none() && !pattern!(r"(?m)^ RUN  v[0-9]").is_match(output) {
        return None;
    }
    let empty = output.contains("No test files found").then(Counts::default);
    let counts = summary.map(|summary| Counts::in_summary(&summary[1])).or(empty);
    let mut report = Report { counts, unfinished: counts.is_none(), ..Report::default() };
    // Tests that failed with the same error are listed together, above one copy of it.
    let header = pattern!(r"(?m)(?:^ FAIL  .*\n)+");
    let name = pattern!(r"(?m)^ FAIL  (?:\|.*?\| +)?(.+?)(?: > (.*)| \[ .* \])$");
    for (header, body) in sections(output, header) {
        let body = until(body, pattern!(r"(?m)^⎯"));
        let cause = trace::javascript(body).unwrap_or_else(|| trace::javascript_as("Error", body));
        report.failures.extend(name.captures_iter(&header[0]).map(|found| match found.get(2) {
            Some(title) => Failure::of_test(
                format!("{} > {}", &found[1], title.as_str()),
                Some(&found[1]),
                cause.clone(),
            ),
            None => Failure::of_file(&found[1], cause.clone()),
        }));
    }
    Some(report)
}
