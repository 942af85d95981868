//! Fitting a reply into its token budget.

use serde_json::{Value, json};

use super::Hit;
use crate::draft::json_bytes;
use crate::passage;
use crate::record::first_lines;

/// Prose has about four bytes to a token, but ids, code and JSON have nearer three.
const BYTES_PER_TOKEN: usize = 3;
/// Room for what a front end wraps around the hits.
const ENVELOPE_BYTES: usize = 90;
/// A shorter excerpt would tell nothing.
const SHORTEST_EXCERPT: usize = 16;
const EXCERPT_DIFF_LINES: usize = 20;

/// What a value costs a model when it is sent as JSON, erring on the high side.
pub(crate) fn tokens(value: &impl serde::Serialize) -> usize {
    json_bytes(value).div_ceil(BYTES_PER_TOKEN)
}

/// The hits that fit. Long ones shrink to their matching passage, the longest first, before the last are
/// dropped; the best one is cut as short as it must be.
pub(super) fn fit(mut hits: Vec<Hit>, max_tokens: usize, notice: Option<&str>) -> Vec<Hit> {
    let room = max_tokens
        .saturating_mul(BYTES_PER_TOKEN)
        .saturating_sub(ENVELOPE_BYTES + notice.map_or(0, |text| text.len() + 16));
    let size = |hit: &Hit| json_bytes(hit) + 1;
    let mut sizes: Vec<usize> = hits.iter().map(size).collect();
    let mut longest_first: Vec<usize> = (0..hits.len()).collect();
    longest_first.sort_by_key(|&at| std::cmp::Reverse(sizes[at]));
    for at in longest_first {
        if sizes.iter().sum::<usize>() > room {
            hits[at].shrink();
            sizes[at] = size(&hits[at]);
        }
    }
    let totals = sizes.iter().scan(0, |total, size| {
        *total += size;
        Some(*total)
    });
    hits.truncate(totals.take_while(|&total| total <= room).count().max(1));
    hits.retain_mut(|hit| hit.cut_to(room.saturating_sub(1)));
    hits
}

impl Hit {
    fn shrink(&mut self) {
        let content = &self.record.content;
        let passages = passage::split(content);
        if let Some(range) = passages.get(self.passage).filter(|_| passages.len() > 1) {
            let mark = |is_cut: bool| if is_cut { "…" } else { "" };
            let text =
                [mark(range.start > 0), content[range.clone()].trim(), mark(range.end < content.len())]
                    .concat();
            (self.record.content, self.excerpt) = (text, true);
        }
        if let Some(diff) = self.record.diff().filter(|diff| diff.lines().count() > EXCERPT_DIFF_LINES) {
            (self.record.detail, self.excerpt) =
                (json!({"diff": first_lines(diff, EXCERPT_DIFF_LINES)}), true);
        }
        if self.excerpt && self.record.goal().is_some() {
            self.record.detail = json!({"success": self.record.detail["success"]});
        }
    }

    /// Returns whether it now fits.
    fn cut_to(&mut self, room: usize) -> bool {
        if json_bytes(self) <= room {
            return true;
        }
        self.excerpt = true;
        self.record.detail =
            self.record.detail.get("success").map_or(Value::Null, |success| json!({"success": success}));
        if json_bytes(&self.record.metadata) > room / 2 {
            self.record.metadata.clear();
        }
        while let excess @ 1.. = json_bytes(self).saturating_sub(room) {
            let content = &mut self.record.content;
            // Escapes make a text longer in JSON, so the excess is scaled to the text's own bytes.
            let cut = (excess * content.len()).div_ceil(json_bytes(content)) + "…".len();
            content.truncate(content.floor_char_boundary(content.len().saturating_sub(cut)));
            if content.len() < SHORTEST_EXCERPT {
                return false;
            }
            content.push('…');
        }
        true
    }
}
