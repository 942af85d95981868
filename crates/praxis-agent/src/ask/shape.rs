//! What a model is told of the documents: their names and sizes, and how the first ones begin.

use praxis_context::{Documents, Unit};

use crate::{Egress, Error};

const MOST_LISTED: usize = 20;
const MOST_PREVIEWED: usize = 3;
const PREVIEW_CHARS: usize = 200;

/// Read beyond a preview, so that the filter sees whole what the preview cuts.
const FILTERED_BYTES: u64 = 8 << 10;

pub(super) fn describe(documents: &Documents, egress: Egress) -> Result<String, Error> {
    let count = documents.all.len();
    if count == 0 {
        return Ok("`ctx` holds no document.".to_owned());
    }
    let mut lines = vec![format!("`ctx` holds {count} document(s), {} bytes in all:", documents.size()?)];
    for (index, document) in documents.all.iter().enumerate().take(MOST_LISTED) {
        lines.push(format!("- {:?}, {} bytes", document.name(), document.size()?));
        if index < MOST_PREVIEWED {
            let start = egress.redact(&document.peek(Unit::Bytes, 0..FILTERED_BYTES)?.text);
            lines.push(format!("  begins {:?}", start.chars().take(PREVIEW_CHARS).collect::<String>()));
        }
    }
    lines.extend((count > MOST_LISTED).then(|| format!("- and {} more, in ctx.docs", count - MOST_LISTED)));
    Ok(lines.join("\n"))
}
