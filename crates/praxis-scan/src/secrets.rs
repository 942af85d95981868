//! Credentials in a file, as findings.

use crate::files::File;
use crate::finding::{Confidence, Draft, Place};
use crate::python::{Source, is_suppressed_at};
use crate::{Rule, Severity};

/// Formats that are known by the name beside them, and not by their issuer's own shape.
const BY_NAME: [&str; 7] =
    ["password", "secret", "token", "key", "credential", "authorization", "url-password"];

/// `source` is the file's syntax, if it is Python.
pub fn find<'a>(file: &'a File, source: Option<&'a Source>) -> impl Iterator<Item = Draft<'a>> {
    // A catalogue of translations has "Password" in every language.
    let is_catalogue = file.path.extension().is_some_and(|extension| extension == "po" || extension == "pot");
    file.secrets().iter().filter(move |secret| !(is_catalogue && BY_NAME.contains(&secret.format))).map(
        move |secret| {
            let is_by_name = BY_NAME.contains(&secret.format);
            let is_example = source.is_some_and(|source| source.is_documentation(secret.span.start))
                || pattern!(r"\.(md|rst)$|example|sample|template").is_match(&file.key);
            let severity = match (is_by_name, file.is_test || is_example) {
                (true, true) => Severity::Low,
                (true, false) => Severity::High,
                (false, true) if matches!(secret.format, "private-key" | "jwt") => Severity::Medium,
                (false, false) if secret.format == "jwt" => Severity::High,
                (false, _) => Severity::Critical,
            };
            let rest_of_line =
                &file.text[secret.span.start..file.line_around(secret.span.start).end.max(secret.span.start)];
            Draft {
                rule: Rule::HardcodedSecret,
                severity,
                confidence: if is_by_name { Confidence::Medium } else { Confidence::High },
                place: Place { file, span: secret.span.clone() },
                path: Vec::new(),
                is_suppressed: match source {
                    Some(source) => is_suppressed_at(source, secret.span.start, Rule::HardcodedSecret),
                    None => pattern!(r"(#|//|<!--)\s*nosec")
                        .is_match(&rest_of_line[..rest_of_line.floor_char_boundary(4_096)]),
                },
                fix: Vec::new(),
                note: Some(secret.format),
            }
        },
    )
}
