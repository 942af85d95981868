//! Counting, moving and tidying the store. Imports and exports travel as text, never as a path, so that
//! these tools give a model no way to read or write files.

use praxis::Praxis;
use praxis::memory::CompactOptions;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Limit, Page, Reply, success};
use crate::mcp::Nothing;
use crate::mcp::{Effect, Tool};

const DEFAULT_PAGE: usize = 100;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("get_stats", "Count this project's memories.", Effect::Reads, stats),
        Tool::new(
            "compact_memory",
            "Merge near-duplicates and archive the least useful memories, or undo the latest compaction.",
            Effect::Changes,
            compact,
        ),
        Tool::new(
            "list_archived",
            "List the memories that compaction has archived.",
            Effect::Reads,
            archived,
        ),
        Tool::new(
            "reindex_memory",
            "Embed what the configured model has not embedded yet.",
            Effect::Adds,
            reindex,
        ),
        Tool::new(
            "import_memories",
            "Add memories, as unverified, from the text of an export.",
            Effect::Adds,
            import,
        ),
        Tool::new(
            "export_memories",
            "Give a page of this project's memories as JSON Lines.",
            Effect::Reads,
            export,
        ),
    ]
}

fn stats(praxis: &Praxis, _: Nothing) -> Reply {
    success(json!({"stats": praxis.memory()?.stats()?}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Compact {
    dry_run: Option<bool>,
    /// How many notes and experiences stay in recall
    max_size: Option<usize>,
    min_similarity: Option<f64>,
    undo: Option<bool>,
}

fn compact(praxis: &Praxis, Compact { dry_run, max_size, min_similarity, undo }: Compact) -> Reply {
    let options = CompactOptions { dry_run: dry_run.unwrap_or_default(), max_size, min_similarity };
    if undo == Some(true) {
        anyhow::ensure!(options == CompactOptions::default(), "`undo` takes no other argument");
        return success(json!({"restored": praxis.memory()?.undo_compact()?}));
    }
    success(json!(praxis.memory()?.compact(options)?))
}

fn archived(praxis: &Praxis, Limit { limit }: Limit) -> Reply {
    let listing = praxis.memory()?.archived(limit.unwrap_or(DEFAULT_PAGE))?;
    success(json!(Page::new(listing.memories, listing.total_available)))
}

fn reindex(praxis: &Praxis, _: Nothing) -> Reply {
    success(json!(praxis.memory()?.reindex(false)?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Import {
    /// JSON Lines with `content`, or a rec-praxis-rlm or Prax file
    text: String,
}

fn import(praxis: &Praxis, Import { text }: Import) -> Reply {
    success(json!(praxis.memory()?.import(text.as_bytes())?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Export {
    /// How many lines to skip
    offset: Option<usize>,
    /// How many lines to give; 100 unless given
    limit: Option<usize>,
}

fn export(praxis: &Praxis, Export { offset, limit }: Export) -> Reply {
    let start = offset.unwrap_or_default();
    let mut text = Vec::new();
    let total = praxis
        .memory()?
        .export_lines(start..start.saturating_add(limit.unwrap_or(DEFAULT_PAGE)), &mut text)?;
    success(json!({"text": String::from_utf8(text)?, "total_available": total}))
}
