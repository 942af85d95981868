//! What text goes through on its way to a model.

use praxis_sandbox::Capture;

/// `text` without credentials, and with its middle cut if it is over `max_bytes`. Redaction comes first, because
/// a credential that has been cut in two is no longer recognised.
pub(crate) fn filter(text: &str, max_bytes: usize) -> String {
    let mut capture = Capture::new(max_bytes);
    capture.push(praxis_secrets::redact(text).text.as_bytes());
    capture.finish().0
}

/// `text` without credentials, with every line still at its number.
pub(crate) fn redact_keeping_lines(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut copied = 0;
    for secret in praxis_secrets::find(text) {
        clean.extend([&text[copied..secret.span.start], praxis_secrets::MARKER_PREFIX, secret.format, "]"]);
        clean.extend(text[secret.span.clone()].matches('\n'));
        copied = secret.span.end;
    }
    clean + &text[copied..]
}
