//! Memories as text for a person.

use std::fmt::{Display, Result, Write};

use praxis::memory::{Inspected, Listing, Recalled, Record, Status, Stored};

use crate::output::{self, BAD, BOLD, DIM, GOOD, WARN, plain};

const SUMMARY_CHARACTERS: usize = 90;

pub fn recalled(out: &mut String, recalled: &Recalled) -> Result {
    if recalled.hits.is_empty() {
        let why =
            if recalled.total_available > 0 { "nothing fits the token budget" } else { "nothing relevant" };
        return writeln!(out, "{why}");
    }
    for (at, hit) in recalled.hits.iter().enumerate() {
        out.push_str(if at > 0 { "\n" } else { "" });
        record(out, &hit.record)?;
        writeln!(out, "  {DIM}{:.2}  {}{DIM:#}", hit.score, plain(&hit.why))?;
        if hit.excerpt {
            writeln!(out, "  {DIM}all of it: praxis memory get {}{DIM:#}", hit.record.id)?;
        }
    }
    Ok(())
}

pub fn listing(out: &mut String, listing: &Listing) -> Result {
    for memory in &listing.memories {
        heading(out, memory)?;
        writeln!(out, "  {}", summary(&memory.content))?;
        output::diff(out, memory.diff().unwrap_or_default())?;
    }
    match listing.total_available - listing.memories.len() {
        _ if listing.memories.is_empty() => writeln!(out, "no memories"),
        0 => Ok(()),
        more => writeln!(out, "{DIM}and {more} more; raise --limit to see them{DIM:#}"),
    }
}

pub fn inspected(out: &mut String, Inspected { record: memory, history, contexts }: &Inspected) -> Result {
    record(out, memory)?;
    let fields = [
        ("metadata", (!memory.metadata.is_empty()).then(|| serde_json::json!(memory.metadata).to_string())),
        ("thread", memory.thread.clone()),
        ("confidence", memory.confidence.map(|confidence| confidence.to_string())),
        ("repeats", (memory.repeats > 0).then(|| memory.repeats.to_string())),
        ("contexts", (!contexts.is_empty()).then(|| contexts.join(", "))),
    ];
    for (name, value) in fields {
        field(out, name, value)?;
    }
    for version in history.iter().rev() {
        field(out, &format!("until {:.0}", version.replaced_at), Some(&version.content))?;
    }
    Ok(())
}

pub fn record(out: &mut String, record: &Record) -> Result {
    heading(out, record)?;
    for line in plain(&record.content).lines() {
        writeln!(out, "  {line}")?;
    }
    output::diff(out, record.diff().unwrap_or_default())?;
    let features = record.features().into_iter().collect::<Vec<_>>().join(", ");
    field(out, "features", Some(features).filter(|features| !features.is_empty()))?;
    field(out, "evidence", record.evidence.as_ref())?;
    field(out, record.status.as_str(), record.reason.as_ref())
}

pub fn written(out: &mut String, verb: &str, stored: &Stored) -> Result {
    done(out, verb, format_args!("{}{}", stored.record.id, redactions(stored.redacted)))
}

pub fn done(out: &mut String, verb: &str, what: impl Display) -> Result {
    writeln!(out, "{GOOD}{verb}{GOOD:#} {}", plain(&what.to_string()))
}

pub fn redactions(count: usize) -> String {
    match count {
        0 => String::new(),
        1 => " (1 credential redacted)".into(),
        _ => format!(" ({count} credentials redacted)"),
    }
}

pub fn memories(count: usize) -> String {
    format!("{count} {}", if count == 1 { "memory" } else { "memories" })
}

/// The start of a text, on one line.
pub fn summary(text: &str) -> String {
    let line = text.trim().lines().next().unwrap_or_default();
    let start: String = line.chars().take(SUMMARY_CHARACTERS).collect();
    plain(&start) + if start.len() < text.trim().len() { " …" } else { "" }
}

pub fn field(out: &mut String, name: &str, value: Option<impl Display>) -> Result {
    value.map_or(Ok(()), |value| {
        writeln!(out, "  {DIM}{name}:{DIM:#} {}", plain(&value.to_string()).replace('\n', "\n    "))
    })
}

fn heading(out: &mut String, record: &Record) -> Result {
    let style = match record.status {
        Status::Verified => GOOD,
        Status::Unverified => DIM,
        Status::Stale => WARN,
        Status::Refuted | Status::Quarantined => BAD,
    };
    write!(out, "{BOLD}{}{BOLD:#}  {}  {style}{}{style:#}", record.id, record.kind, record.status)?;
    let day = |time: jiff::Timestamp| time.strftime("%F").to_string();
    let notes = [
        record.detail.get("success").filter(|_| record.is_failure()).map(|_| "failed".to_owned()),
        record.category.clone(),
        Some(day(record.valid_from())),
        record.valid_until().map(|end| format!("until {}", day(end))),
        record.archived_at.map(|_| "archived".to_owned()),
        record.origin.as_ref().map(|origin| format!("from {}", origin.display())),
    ];
    writeln!(out, "  {DIM}{}{DIM:#}", plain(&notes.into_iter().flatten().collect::<Vec<_>>().join("  ")))
}
