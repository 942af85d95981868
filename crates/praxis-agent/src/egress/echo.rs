//! Notices when code prints a document instead of working on it.

use praxis_context::Documents;

/// Enough of a document to see what it looks like.
pub(super) const KEPT_BYTES: usize = 2000;

const SAMPLES: usize = 16;
const SAMPLE_BYTES: usize = 24;

/// Whether `output` is long, and half of the samples from it are in the documents word for word.
pub(super) fn is_bulk_copy(output: &str, documents: &Documents) -> bool {
    if output.len() <= KEPT_BYTES {
        return false;
    }
    // The value of a last expression is printed with escapes.
    let output = output.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t");
    let parts = output.as_bytes().chunks_exact(output.len() / SAMPLES);
    let samples: Vec<_> = parts.map(sample).collect();
    // A document that can no longer be read may still be what was printed.
    documents.hold(&samples, SAMPLES / 2).unwrap_or(true)
}

/// The end of a line where there is one, since code often puts a number or a name at its start.
fn sample(part: &[u8]) -> &[u8] {
    let line = part[SAMPLE_BYTES..].iter().position(|byte| *byte == b'\n').unwrap_or(0);
    &part[line..line + SAMPLE_BYTES]
}
