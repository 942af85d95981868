use super::{Counts, Failure, Report, Scope, sections, trace, until};

pub fn read(output: &str) -> Option<Report> {
    let closing = pattern!(r"(?m)^Ran ([0-9]{1,9}) tests? in [0-9.]+s\n\n(OK|FAILED|NO TESTS RAN)(.*)$");
    let closing = closing.captures_iter(output).last()?;
    let mut counts = Counts::default();
    for found in pattern!(r"([a-z][a-z ]*)=([0-9]{1,9})").captures_iter(&closing[3]) {
        let total = if matches!(&found[1], "skipped" | "expected failures") {
            &mut counts.skipped
        } else {
            &mut counts.failed
        };
        *total += found[2].parse().unwrap_or(0);
    }
    counts.passed = closing[1].parse().unwrap_or(0usize).saturating_sub(counts.failed + counts.skipped);
    let header = pattern!(r"(?m)^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \((\S+?)\).*$");
    let listed = if counts.failed == 0 { Vec::new() } else { sections(output, header) };
    let failures = listed.into_iter().map(|(header, body)| {
        let body = until(body, pattern!(r"(?m)^-{70}\nRan "));
        let cause = trace::python(body).unwrap_or_else(|| trace::last_words(body));
        let (method, owner) = (&header[1], &header[2]);
        if owner.starts_with("unittest.loader") || method.starts_with("setUp") {
            let module = if method.starts_with("setUp") { owner } else { method };
            return Failure { test: module.to_owned(), scope: Scope::File, file: None, cause };
        }
        // Before Python 3.11 the brackets hold only the class.
        let class = owner.strip_suffix(method).and_then(|rest| rest.strip_suffix('.')).unwrap_or(owner);
        let file = class.rsplit_once('.').map(|(module, _)| module.replace('.', "/") + ".py");
        Failure::of_test(format!("{class}.{method}"), file.as_deref(), cause)
    });
    Some(Report { failures: failures.collect(), counts: Some(counts), ..Report::default() })
}
