//! `node:test`, which prints TAP to a pipe before Node 23 and its `spec` format from then on.
//! Only TAP nests its failures under their suites, so a test is known by its own title.

use super::{Cause, Counts, Failure, Report, sections, trace, until};

pub fn read(output: &str) -> Option<Report> {
    let mut report = Report::default();
    let closing = pattern!(
        r"(?m)^[#ℹ] pass ([0-9]{1,9})\n. fail ([0-9]{1,9})\n. cancelled ([0-9]{1,9})\n. skipped ([0-9]{1,9})\n. todo ([0-9]{1,9})$"
    );
    for found in closing.captures_iter(output) {
        let [passed, failed, cancelled, skipped, todo] =
            found.extract().1.map(|count| count.parse().unwrap_or(0));
        report.count(Counts { passed, failed: failed + cancelled, skipped: skipped + todo });
    }
    report.counts?;
    if output.contains("TAP version") {
        read_tap(output, &mut report);
    } else {
        read_spec(output, &mut report);
    }
    Some(report)
}

fn read_tap(output: &str, report: &mut Report) {
    let mut printed = 0;
    for (result, body) in sections(output, pattern!(r"(?m)^ *(not )?ok [0-9]+ - (.*?)( # (?:SKIP|TODO).*)?$"))
    {
        let title = result[2].replace("\\#", "#").replace("\\\\", "\\");
        let before = &output[printed..result.get_match().start()];
        printed = result.get_match().end();
        if result.get(3).is_some() || field(body, "failureType") == "subtestsFailed" {
            continue;
        }
        if result.get(1).is_none() {
            report.passed.insert(title);
        } else if is_file(&title) {
            let comments: Vec<_> = before.lines().filter_map(|line| line.strip_prefix("# ")).collect();
            report.failures.push(Failure::of_file(&title, crash(&comments.join("\n"))));
        } else {
            let frame = pattern!(r"(?m)^(?:.*\(|\s*(?:async )?)([^()\n]+?):([0-9]+):[0-9]+\)?$");
            let frames = trace::javascript_frames(field(body, "stack"), frame);
            let kind = Some(field(body, "name")).filter(|name| !name.is_empty()).unwrap_or("Error");
            let file = field(body, "location").rsplitn(3, ':').nth(2);
            report.failures.push(Failure::of_test(
                title,
                file,
                Cause::new(kind, field(body, "error"), frames),
            ));
        }
    }
}

fn read_spec(output: &str, report: &mut Report) {
    let (progress, recap) = output.split_once("✖ failing tests:").unwrap_or((output, ""));
    let passes = pattern!(r"(?m)^ *✔ (.*) \([0-9.]+ms\)$").captures_iter(progress);
    report.passed = passes.map(|found| found[1].to_owned()).collect();
    let header = pattern!(r"(?m)^(?:test at (.+):[0-9]+:[0-9]+\n)?[✖⚠] (.*?)(?: \([0-9.]+ms\))?( # .*)?$");
    for (header, body) in sections(recap, header).into_iter().filter(|(header, _)| header.get(3).is_none()) {
        let title = &header[2];
        report.failures.push(if is_file(title) {
            let before = progress.split_once(&format!("✖ {title}")).map_or("", |(before, _)| before);
            Failure::of_file(title, crash(pattern!(r"(?m)^[✔✖] .*").split(before).last().unwrap_or_default()))
        } else {
            Failure::of_test(title, header.get(1).map(|file| file.as_str()), crash(body))
        });
    }
}

/// A file that crashes, or has no test, is reported as one test named after it.
fn is_file(title: &str) -> bool {
    pattern!(r"^\S+\.[cm]?[jt]s$").is_match(title)
}

fn crash(printed: &str) -> Cause {
    trace::javascript(printed).unwrap_or_else(|| trace::last_words(printed))
}

/// A value from the YAML block under a TAP result: the rest of its line, or the lines below `|-`.
fn field<'t>(block: &'t str, name: &str) -> &'t str {
    let block = until(block, pattern!(r"(?m)^ +\.\.\.\n( *(#|1\.\.)|$)"));
    let indent = block.trim_start_matches('\n').bytes().take_while(|byte| *byte == b' ').count();
    let margin = format!("\n{}", " ".repeat(indent));
    let Some((_, rest)) = block.split_once(&format!("{margin}{name}: ")) else { return "" };
    let is_next_key =
        |(at, _): &(usize, &str)| rest[at + margin.len()..].starts_with(|first: char| !first.is_whitespace());
    let value = &rest[..rest.match_indices(&margin).find(is_next_key).map_or(rest.len(), |(at, _)| at)];
    let value = value.strip_prefix("|-").unwrap_or(value).trim();
    ['\'', '"', '`']
        .iter()
        .find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote))
        .unwrap_or(value)
}
