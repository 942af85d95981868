use std::fmt::{Result, Write};

use praxis::scan::{Attempt, Finding, Improvement, Posted, Report, Review, Severity};

use crate::output::{BAD, BOLD, DIM, GOOD, WARN, diff, plain};

const MOST_UNPINNED: usize = 10;

pub fn report(
    report: &Report,
    improvement: Option<&Improvement>,
) -> std::result::Result<String, std::fmt::Error> {
    let mut out = String::new();
    let mut advised = std::collections::HashSet::new();
    for one in &report.findings {
        // Advice is given once for each kind.
        let is_first = one.package.is_some() || advised.insert(one.rule);
        finding(&mut out, one, is_first)?;
    }
    if let Some(improvement) = improvement {
        progress(&mut out, improvement)?;
    }
    if !report.unpinned.is_empty() {
        let shown: Vec<_> =
            report.unpinned.iter().take(MOST_UNPINNED).map(|loose| plain(&loose.requirement)).collect();
        let more = if report.unpinned.len() > MOST_UNPINNED { "; …" } else { "" };
        writeln!(
            out,
            "{WARN}note:{WARN:#} {} not pinned to one version, so not looked up: {}{more}",
            report.unpinned.len(),
            shown.join("; ")
        )?;
    }
    report.notes.iter().try_for_each(|note| writeln!(out, "{WARN}note:{WARN:#} {}", plain(note)))?;
    let style = if report.blocking() > 0 || !report.errors.is_empty() { BAD } else { GOOD };
    writeln!(out, "{style}{}{style:#}", totals(report))?;
    Ok(out)
}

fn finding(out: &mut String, finding: &Finding, with_advice: bool) -> Result {
    let Finding { severity, line, column, rule, cwe, fingerprint, .. } = finding;
    let style = match severity {
        Severity::Critical | Severity::High => BAD,
        Severity::Medium => WARN,
        Severity::Low | Severity::Info => DIM,
    };
    writeln!(
        out,
        "{style}{severity}{style:#} {BOLD}{}{BOLD:#} {DIM}{rule} {cwe} {fingerprint}{DIM:#}",
        plain(&finding.title)
    )?;
    writeln!(out, "  {}:{line}:{column}\n    {}", plain(&finding.file), plain(finding.snippet.trim()))?;
    for step in &finding.path {
        let place = if step.file == finding.file {
            format!("line {}", step.line)
        } else {
            format!("{}:{}", plain(&step.file), step.line)
        };
        writeln!(out, "  {DIM}{place}:{DIM:#} {}", plain(&step.message))?;
    }
    if finding.package.as_ref().is_some_and(|package| package.unrated) {
        writeln!(out, "  The advisory is unrated, so it counts as HIGH.")?;
    } else if with_advice && finding.package.is_none() {
        writeln!(out, "  {}", plain(&finding.description))?;
    }
    if with_advice {
        writeln!(out, "  {BOLD}Fix:{BOLD:#} {}", plain(&finding.remediation))?;
    }
    if let Some(known) = &finding.known_fix {
        writeln!(out, "  Fixed like this before ({}, {}):", known.status, known.id)?;
        diff(out, &known.diff)?;
    }
    writeln!(out)
}

pub fn totals(report: &Report) -> String {
    let counted =
        |count: usize, one: &str, many: &str| format!("{count} {}", if count == 1 { one } else { many });
    let counts = Severity::ALL
        .iter()
        .filter(|severity| report.count(**severity) > 0)
        .map(|severity| format!("{} {severity}", report.count(*severity)));
    let mut totals = counted(report.findings.len(), "finding", "findings");
    if !report.findings.is_empty() {
        totals =
            format!("{totals} ({}), {} blocking,", counts.collect::<Vec<_>>().join(", "), report.blocking());
    }
    let scanned = match report.command {
        "deps" => counted(report.dependencies_scanned, "dependency", "dependencies"),
        _ => counted(report.files_scanned, "file", "files"),
    };
    let left_out = [
        (report.errors.len(), "not scanned"),
        (report.suppressed, "suppressed"),
        (report.dismissed, "dismissed"),
        (report.preexisting, "not new"),
    ];
    let left_out =
        left_out.into_iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("; {count} {why}"));
    [format!("{totals} in {scanned}")].into_iter().chain(left_out).collect()
}

fn progress(out: &mut String, improvement: &Improvement) -> Result {
    for kept in improvement.attempts.iter().filter(|attempt| attempt.kept) {
        writeln!(out, "{GOOD}Fixed{GOOD:#} {}", kept.rule)?;
        diff(out, &kept.diff)?;
    }
    for step in &improvement.history {
        let bar: String =
            (0..40).map(|cell| if f64::from(cell) * 2.5 < step.score { '█' } else { '░' }).collect();
        writeln!(
            out,
            "iteration {}  {bar} {:5.1}  {} left",
            step.iteration, step.score, step.total_findings
        )?;
    }
    let verdict = if improvement.target_reached() { "reaches" } else { "misses" };
    writeln!(
        out,
        "The score of {:.1} {verdict} the target of {}.",
        improvement.report.quality_score(),
        improvement.target_score
    )?;
    if improvement.attempts.is_empty() && !improvement.target_reached() {
        writeln!(
            out,
            "Nothing was changed. `--auto-fix` makes mechanical fixes, and others if models.yaml names a model."
        )?;
    }
    Ok(())
}

pub fn attempt(attempt: &Attempt) -> String {
    let result = if attempt.kept { "fixed" } else { "rolled back the fix for" };
    let reason = attempt.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{result} {} at {}:{}{reason}", attempt.rule, attempt.file, attempt.line)
}

pub fn review(out: &mut String, review: &Review, posted: Option<&Posted>) -> Result {
    if let Some(Posted { created, updated, resolved }) = posted {
        return writeln!(
            out,
            "Posted the summary. Inline comments: {created} new, {updated} updated, {resolved} no longer reported."
        );
    }
    writeln!(out, "{}", plain(&review.summary))?;
    for comment in &review.comments {
        let text = |field: &str| plain(comment[field].as_str().unwrap_or_default());
        writeln!(out, "{BOLD}{}:{}{BOLD:#}\n{}\n", text("path"), comment["line"], text("body"))?;
    }
    writeln!(out, "This was a dry run: nothing was posted.")
}
