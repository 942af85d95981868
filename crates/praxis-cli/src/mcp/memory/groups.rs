//! Contexts, snapshots, and what can be seen in a group of memories.

use praxis::Praxis;
use praxis::memory::{ContextDraft, Filter, Query, SnapshotDraft};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Found, Limit, Page, Reply, found, success};
use crate::mcp::{Effect, Tool};

/// More would crowd a model's window, and the surest come first.
const CONTRADICTIONS_SHOWN: usize = 100;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("create_context", "Make a named group of memories.", Effect::Adds, create_context),
        Tool::new("list_contexts", "List this project's contexts.", Effect::Reads, list_contexts),
        Tool::new("add_memory_to_context", "Put a memory into a context.", Effect::Adds, add_member),
        Tool::new(
            "remove_memory_from_context",
            "Take a memory out of a context.",
            Effect::Changes,
            remove_member,
        ),
        Tool::new(
            "delete_context",
            "Delete a context, keeping its memories.",
            Effect::Changes,
            delete_context,
        ),
        Tool::new("search_context", "Search the memories of one context.", Effect::Reads, search_context),
        Tool::new(
            "create_snapshot",
            "Freeze copies of memories, chosen by id, context or query, to hand to a sub-task.",
            Effect::Adds,
            create_snapshot,
        ),
        Tool::new("get_snapshot", "Read a snapshot that has not expired.", Effect::Reads, get_snapshot),
        Tool::new(
            "list_snapshots",
            "List the snapshots that have not expired.",
            Effect::Reads,
            list_snapshots,
        ),
        Tool::new(
            "get_context_insights",
            "Say what stands out in a context, or in the project.",
            Effect::Reads,
            insights,
        ),
        Tool::new(
            "get_memory_graph",
            "Show how the memories of a context, or of the project, relate.",
            Effect::Reads,
            graph,
        ),
        Tool::new(
            "detect_contradictions",
            "Find notes that change each other's numbers, deny or supersede each other.",
            Effect::Reads,
            contradictions,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewContext {
    name: String,
    description: Option<String>,
    category: Option<String>,
}

fn create_context(praxis: &Praxis, NewContext { name, description, category }: NewContext) -> Reply {
    success(
        json!({"context": praxis.memory()?.create_context(ContextDraft { name, description, category })?}),
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Category {
    category: Option<String>,
}

fn list_contexts(praxis: &Praxis, Category { category }: Category) -> Reply {
    success(json!(Page::first(praxis.memory()?.contexts(category.as_deref())?, None)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Member {
    /// Its id or name
    context_id: String,
    memory_id: String,
}

fn add_member(praxis: &Praxis, Member { context_id, memory_id }: Member) -> Reply {
    success(json!({"context": praxis.memory()?.add_to_context(&context_id, &[memory_id])?}))
}

fn remove_member(praxis: &Praxis, Member { context_id, memory_id }: Member) -> Reply {
    success(json!({"context": praxis.memory()?.remove_from_context(&context_id, &[memory_id])?}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ContextId {
    context_id: String,
}

fn delete_context(praxis: &Praxis, ContextId { context_id }: ContextId) -> Reply {
    praxis.memory()?.delete_context(&context_id)?;
    success(json!({"deleted": context_id}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SearchContext {
    /// Its id or name
    context_id: String,
    query: String,
    limit: Option<usize>,
    /// 0 turns the relevance floor off
    min_similarity: Option<f64>,
    max_tokens: Option<usize>,
}

fn search_context(praxis: &Praxis, search: SearchContext) -> Found {
    let SearchContext { context_id, query, limit, min_similarity, max_tokens } = search;
    let filter = Filter { context: Some(context_id), ..Filter::default() };
    found(praxis.memory()?.recall(&Query {
        filter,
        limit,
        min_similarity,
        max_tokens,
        ..Query::new(query)
    })?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewSnapshot {
    memory_ids: Option<Vec<String>>,
    context_ids: Option<Vec<String>>,
    query: Option<String>,
    name: Option<String>,
    description: Option<String>,
    max_tokens: Option<usize>,
    /// 24 unless given
    ttl_hours: Option<f64>,
}

fn create_snapshot(praxis: &Praxis, asked: NewSnapshot) -> Reply {
    let NewSnapshot { memory_ids, context_ids, query, name, description, max_tokens, ttl_hours } = asked;
    let (memory_ids, context_ids) = (memory_ids.unwrap_or_default(), context_ids.unwrap_or_default());
    let draft = SnapshotDraft { memory_ids, context_ids, query, name, description, max_tokens, ttl_hours };
    let taken = praxis.memory()?.create_snapshot(draft)?;
    let mut reply = json!(taken);
    reply["snapshot_id"] = taken.snapshot.id.into();
    success(reply)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SnapshotId {
    snapshot_id: String,
}

fn get_snapshot(praxis: &Praxis, SnapshotId { snapshot_id }: SnapshotId) -> Reply {
    success(json!(praxis.memory()?.snapshot(&snapshot_id)?))
}

fn list_snapshots(praxis: &Praxis, Limit { limit }: Limit) -> Reply {
    success(json!(Page::first(praxis.memory()?.snapshots()?, limit)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Within {
    /// Its id or name; the whole project unless given
    context_id: Option<String>,
}

fn insights(praxis: &Praxis, Within { context_id }: Within) -> Reply {
    success(json!({"insights": praxis.memory()?.insights(context_id.as_deref())?}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nodes {
    /// Its id or name; the whole project unless given
    context_id: Option<String>,
    /// How many of the newest memories; 50 unless given
    limit: Option<usize>,
}

fn graph(praxis: &Praxis, Nodes { context_id, limit }: Nodes) -> Reply {
    success(json!({"graph": praxis.memory()?.graph(context_id.as_deref(), limit)?}))
}

fn contradictions(praxis: &Praxis, Within { context_id }: Within) -> Reply {
    let Page { data, metadata, .. } =
        Page::first(praxis.memory()?.contradictions(context_id.as_deref())?, Some(CONTRADICTIONS_SHOWN));
    success(json!({"contradictions": data, "metadata": metadata}))
}
