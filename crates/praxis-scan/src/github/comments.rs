//! The text of comments. What comes from the scanned code is always inside a code span, where it
//! can be neither markup nor a mention.

use std::fmt::Write;

use serde_json::Value;

use crate::{Finding, Report, Severity};

pub const SUMMARY_MARK: &str = "<!-- praxis:summary -->";
const INLINE_MARK: &str = "<!-- praxis:finding ";
/// A body holds 65,536 characters, and what follows the table needs a few.
const LONGEST_TABLE: usize = 50_000;

/// The fingerprint of the finding that one of our comments is about.
pub fn mark_of(comment: &Value) -> Option<&str> {
    comment["body"].as_str()?.strip_prefix(INLINE_MARK)?.split(' ').next()
}

pub fn inline(finding: &Finding) -> String {
    let (about, Finding { fingerprint, severity, title, cwe, remediation, .. }) =
        (finding.rule.about(), finding);
    let mut body = format!(
        "{INLINE_MARK}{fingerprint} -->\n**{severity}: {title}** ({cwe})\n\n{}\n\n",
        about.description
    );
    for step in &finding.path {
        let _ = writeln!(body, "1. {} {}", code(&format!("{}:{}", step.key, step.line)), code(&step.message));
    }
    let _ = write!(
        body,
        "\n**Fix:** {remediation}\n\n<sub>Not a fault? `praxis dismiss {fingerprint} --share --reason …`</sub>"
    );
    body
}

/// What one of our comments becomes once its finding is gone. It loses its mark, and is left alone from then on.
pub fn resolved(comment: &Value) -> String {
    format!(
        "No longer reported: {}",
        comment["body"].as_str().and_then(|body| body.lines().nth(1)).unwrap_or_default()
    )
}

pub fn summary(report: &Report) -> String {
    let counts = Severity::ALL
        .iter()
        .filter(|severity| report.count(**severity) > 0)
        .map(|severity| format!("{} {severity}", report.count(*severity)));
    let mut body = format!("{SUMMARY_MARK}\n## Praxis review\n\n");
    if report.findings.is_empty() {
        let _ = writeln!(
            body,
            "Nothing of severity {} or above was found in the changed lines.",
            report.threshold
        );
    } else {
        let _ = writeln!(
            body,
            "In the changed lines: {}.\n\n| severity | finding | place |\n| --- | --- | --- |",
            counts.collect::<Vec<_>>().join(", ")
        );
    }
    for (shown, finding) in report.findings.iter().enumerate() {
        if body.len() > LONGEST_TABLE {
            let _ = writeln!(body, "\n…and {} more.", report.findings.len() - shown);
            break;
        }
        let _ = writeln!(
            body,
            "| {} | {} | {} |",
            finding.severity,
            finding.title,
            code(&format!("{}:{}", finding.key, finding.line)).replace('|', "\\|")
        );
    }
    for problem in report.errors.iter().take(20) {
        let _ = writeln!(body, "\n**Not scanned:** {}", code(&problem.to_string()));
    }
    for note in &report.notes {
        let _ = writeln!(body, "\n{note}.");
    }
    body
}

fn code(text: &str) -> String {
    format!(
        "`{}`",
        text.chars().take(400).collect::<String>().replace('`', "'").replace(char::is_control, " ")
    )
}
