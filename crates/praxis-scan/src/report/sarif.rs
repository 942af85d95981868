use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};

use super::Report;
use crate::{Finding, Severity};

impl Report {
    /// The report as SARIF 2.1.0, with paths from the project's root.
    pub fn to_sarif(&self) -> Value {
        // Code scanning takes a result's security severity from its rule, so a rule has its worst finding's.
        let mut rules = BTreeMap::new();
        for finding in &self.findings {
            rules.entry(rule_id(finding)).or_insert_with(|| rule(finding));
        }
        let problems = self
            .errors
            .iter()
            .map(|problem| json!({"level": "error", "message": {"text": problem.to_string()}}));
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "praxis", "version": env!("CARGO_PKG_VERSION"), "rules": rules.into_values().collect::<Vec<_>>()}},
                "automationDetails": {"id": format!("praxis/{}/", self.command)},
                "invocations": [{"executionSuccessful": self.errors.is_empty(), "toolExecutionNotifications": problems.collect::<Vec<_>>()}],
                "columnKind": "unicodeCodePoints",
                "results": self.findings.iter().map(result).collect::<Vec<_>>(),
            }],
        })
    }
}

fn rule_id(finding: &Finding) -> &str {
    finding.package.as_ref().map_or(finding.rule.about().id, |package| &package.cve_id)
}

fn rule(finding: &Finding) -> Value {
    let about = finding.rule.about();
    let score = finding
        .package
        .as_ref()
        .and_then(|package| package.cvss_score)
        .unwrap_or(finding.severity.typical_score());
    let kind = if finding.rule.is_quality() { "maintainability" } else { "security" };
    json!({
        "id": rule_id(finding),
        "shortDescription": {"text": if finding.package.is_some() { &finding.title } else { about.title }},
        "fullDescription": {"text": about.description},
        "help": {"text": about.advice},
        "properties": {"tags": [kind, format!("external/cwe/cwe-{}", about.cwe), about.owasp()], "security-severity": format!("{score:.1}")},
    })
}

fn result(finding: &Finding) -> Value {
    let level = match finding.severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low | Severity::Info => "note",
    };
    let region = json!({"startLine": finding.line, "startColumn": finding.column, "endLine": finding.end_line, "endColumn": finding.end_column});
    let sink =
        json!({"physicalLocation": {"artifactLocation": {"uri": uri(&finding.key)}, "region": region}});
    // In a message, `[text](target)` would be a link.
    let text = |text: &str| json!({"text": text.replace("](", r"\](")});
    let mut result = json!({
        "ruleId": rule_id(finding),
        "level": level,
        "message": text(&format!("{}: {} {}", finding.title, finding.description, finding.remediation)),
        "locations": [sink],
        "partialFingerprints": {"praxis/v1": finding.fingerprint},
        "properties": {"severity": finding.severity, "confidence": finding.confidence},
    });
    if !finding.path.is_empty() {
        let steps = finding.path.iter().map(|step| {
            let place = json!({"artifactLocation": {"uri": uri(&step.key)}, "region": {"startLine": step.line, "startColumn": step.column}});
            json!({"location": {"physicalLocation": place, "message": text(&step.message)}})
        });
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps.chain([json!({"location": sink})]).collect::<Vec<_>>()}]}]);
    }
    result
}

fn uri(path: &str) -> String {
    let mut uri = String::from(if path.starts_with('/') { "file://" } else { "" });
    for byte in path.bytes() {
        if byte.is_ascii_alphanumeric() || b"/._-~".contains(&byte) {
            uri.push(byte.into());
        } else {
            _ = write!(uri, "%{byte:02X}");
        }
    }
    uri
}
