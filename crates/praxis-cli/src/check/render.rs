use std::fmt::{Result, Write};

use praxis::check::{Counts, Lesson, Outcome, Reexamined, Verdict};
use praxis::memory::Status;

use crate::output::{BAD, BOLD, DIM, GOOD, WARN, diff, plain};

/// A longer diff is left to `praxis memory get`.
const DIFF_LINES: usize = 40;

/// What follows the command's own output. The verdict comes last, where the eye is.
pub fn outcome(out: &mut String, outcome: &Outcome) -> Result {
    let groups = [
        ("Lesson", outcome.lessons.iter().collect::<Vec<_>>()),
        ("Did not work", outcome.failed_attempts.iter().collect()),
        ("Learned", outcome.all_learned().collect()),
    ];
    for (label, lessons) in groups {
        lessons.into_iter().try_for_each(|one| lesson(out, label, one))?;
    }
    if let Some(tampering) = &outcome.tampering {
        writeln!(out, "\n{BOLD}This pass is not real:{BOLD:#} {}", plain(&tampering.reason))?;
        diff(out, &tampering.diff)?;
        writeln!(out, "If you meant to change the tests, run again with --accept-test-changes.")?;
    }
    if !out.is_empty() {
        writeln!(out)?;
    }
    for line in outcome.denials.iter().chain(&outcome.notes) {
        writeln!(out, "{WARN}note:{WARN:#} {}", plain(line))?;
    }
    let style = if outcome.verdict == Verdict::Passed { GOOD } else { BAD };
    write!(out, "{style}praxis: {}{style:#}", outcome.verdict)?;
    match (outcome.verdict, outcome.counts, outcome.exit_code) {
        (Verdict::Failed, Some(Counts { passed, failed: failed @ 1.., .. }), _) => {
            write!(out, " ({failed} of {} tests)", passed + failed)?;
        }
        (Verdict::Failed, _, Some(code @ 1..)) => write!(out, " (exit code {code})")?,
        _ => {}
    }
    writeln!(out)
}

pub fn lesson(out: &mut String, label: &str, lesson: &Lesson) -> Result {
    let origin = lesson
        .origin
        .as_ref()
        .map(|origin| format!(", from {}", plain(&origin.to_string_lossy())))
        .unwrap_or_default();
    writeln!(
        out,
        "\n{BOLD}{label}{BOLD:#} {} ({}{origin})\n  {}",
        lesson.id,
        status(lesson.status),
        plain(&lesson.title)
    )?;
    diff(out, &lesson.diff.split_inclusive('\n').take(DIFF_LINES).collect::<String>())?;
    if lesson.diff.lines().count() > DIFF_LINES {
        writeln!(out, "    {DIM}… the rest: praxis memory get {}{DIM:#}", lesson.id)?;
    }
    let why = lesson.reason.clone().or_else(|| lesson.evidence.as_ref().map(ToString::to_string));
    why.into_iter().try_for_each(|why| writeln!(out, "  {DIM}{}{DIM:#}", plain(&why)))
}

pub fn reexamined(out: &mut String, lessons: &[Reexamined]) -> Result {
    if lessons.is_empty() {
        writeln!(out, "This project has no lessons yet.")?;
    }
    for Reexamined { lesson, was, problem } in lessons {
        let before = if *was == lesson.status { String::new() } else { format!(" (was {was})") };
        writeln!(out, "{} {}{before}: {}", lesson.id, status(lesson.status), plain(&lesson.title))?;
        let why = problem
            .as_ref()
            .map(|problem| format!("not examined: {problem}"))
            .or_else(|| lesson.reason.clone());
        why.into_iter().try_for_each(|why| writeln!(out, "  {DIM}{}{DIM:#}", plain(&why)))?;
    }
    Ok(())
}

fn status(status: Status) -> String {
    let style = match status {
        Status::Verified => GOOD,
        Status::Refuted => BAD,
        _ => WARN,
    };
    format!("{style}{status}{style:#}")
}
