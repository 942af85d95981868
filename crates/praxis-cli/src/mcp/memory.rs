//! The memory tools. Their names, arguments and result fields are Rembr's, with a few more.

mod experiences;
mod groups;
mod notes;
mod upkeep;

use praxis::memory::{Recalled, Stored};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Success, Tool, success};

pub fn tools() -> Vec<Tool> {
    [notes::tools, experiences::tools, groups::tools, upkeep::tools]
        .iter()
        .flat_map(|tools| tools())
        .collect()
}

type Reply = anyhow::Result<Success<Value>>;

/// A list of results, with how many there could have been.
#[derive(Serialize)]
struct Page<T> {
    data: Vec<T>,
    metadata: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

impl<T> Page<T> {
    fn new(data: Vec<T>, total_available: usize) -> Self {
        Self {
            metadata: json!({"returned": data.len(), "total_available": total_available}),
            data,
            notice: None,
        }
    }

    fn first(mut all: Vec<T>, limit: Option<usize>) -> Self {
        let total_available = all.len();
        all.truncate(limit.unwrap_or(usize::MAX));
        Self::new(all, total_available)
    }
}

type Found = anyhow::Result<Success<Page<praxis::memory::Hit>>>;

fn found(Recalled { hits, total_available, notice }: Recalled) -> Found {
    success(Page { notice, ..Page::new(hits, total_available) })
}

type Written = anyhow::Result<Success<Stored>>;

fn written(stored: Stored) -> Written {
    success(Stored { record: stored.record.abridged(), ..stored })
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Limit {
    limit: Option<usize>,
}
