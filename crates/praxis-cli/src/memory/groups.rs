//! Contexts, snapshots, and what can be seen in a group of memories.

use std::fmt::{Result, Write};

use praxis::memory::{
    Context, ContextDraft, Contradiction, Graph, Insight, Memory, Opened, Snapshot, SnapshotDraft, Taken,
};
use serde_json::json;

use super::render;
use crate::output::{BOLD, DIM, Format, plain};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Group memories under a name, which `recall --context` can keep to
    #[command(subcommand)]
    Context(ContextAction),
    /// Freeze copies of memories, to hand to a sub-task
    #[command(subcommand)]
    Snapshot(SnapshotAction),
    /// Say what stands out: categories, themes, outcomes and contradictions
    Insights(Within),
    /// Show how memories relate
    Graph {
        #[command(flatten)]
        within: Within,
        /// How many of the newest memories to show [default: 50]
        #[arg(long, short = 'n', value_name = "N")]
        limit: Option<usize>,
    },
    /// Find notes that change each other's numbers, deny or supersede each other
    Contradictions(Within),
}

#[derive(clap::Args)]
pub struct Within {
    /// Only this context, by id or name
    #[arg(long)]
    context: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum ContextAction {
    /// Make a context
    Create {
        /// Its name
        name: String,
        /// What it is for
        #[arg(long)]
        description: Option<String>,
        /// A label
        #[arg(long, short)]
        category: Option<String>,
    },
    /// Show this project's contexts
    List {
        /// Only this category
        #[arg(long, short)]
        category: Option<String>,
    },
    /// Put memories into a context
    Add(Members),
    /// Take memories out of a context
    Remove(Members),
    /// Delete a context, keeping its memories
    Delete {
        /// Its id or name
        context: String,
    },
}

#[derive(clap::Args)]
pub struct Members {
    /// The context's id or name
    context: String,
    /// The memories' ids
    #[arg(required = true)]
    ids: Vec<String>,
}

#[derive(clap::Subcommand)]
pub enum SnapshotAction {
    /// Copy memories into a snapshot
    Create {
        /// Ids of memories to copy
        ids: Vec<String>,
        /// Copy this context's memories [repeatable]
        #[arg(long)]
        context: Vec<String>,
        /// Copy what this search finds
        #[arg(long)]
        query: Option<String>,
        /// A name
        #[arg(long)]
        name: Option<String>,
        /// What it is for
        #[arg(long)]
        description: Option<String>,
        /// The most tokens that it holds [default: 20000]
        #[arg(long, value_name = "N")]
        max_tokens: Option<usize>,
        /// How long it lasts [default: 24]
        #[arg(long, value_name = "HOURS")]
        ttl_hours: Option<f64>,
    },
    /// Show a snapshot's memories
    Get {
        /// The snapshot's id
        id: String,
    },
    /// Show the snapshots that have not expired
    List,
}

impl Action {
    pub fn run(self, memory: &Memory, format: Format) -> anyhow::Result<()> {
        match self {
            Self::Context(action) => action.run(memory, format),
            Self::Snapshot(action) => action.run(memory, format),
            Self::Insights(Within { context }) => format
                .print(&memory.insights(context.as_deref())?, |out, all| {
                    each(out, all, "no memories", insight)
                }),
            Self::Graph { within, limit } => {
                format.print(&memory.graph(within.context.as_deref(), limit)?, graph)
            }
            Self::Contradictions(Within { context }) => format
                .print(&memory.contradictions(context.as_deref())?, |out, all| {
                    each(out, all, "no contradictions found", contradiction)
                }),
        }
    }
}

impl ContextAction {
    fn run(self, memory: &Memory, format: Format) -> anyhow::Result<()> {
        match self {
            Self::Create { name, description, category } => {
                format.print(&memory.create_context(ContextDraft { name, description, category })?, context)
            }
            Self::List { category } => format.print(&memory.contexts(category.as_deref())?, |out, all| {
                each(out, all, "no contexts", context)
            }),
            Self::Add(members) => {
                format.print(&memory.add_to_context(&members.context, &members.ids)?, context)
            }
            Self::Remove(members) => {
                format.print(&memory.remove_from_context(&members.context, &members.ids)?, context)
            }
            Self::Delete { context } => {
                memory.delete_context(&context)?;
                format.print(&json!({"deleted": context}), |out, _| render::done(out, "deleted", &context))
            }
        }
    }
}

impl SnapshotAction {
    fn run(self, memory: &Memory, format: Format) -> anyhow::Result<()> {
        match self {
            Self::Create { ids, context, query, name, description, max_tokens, ttl_hours } => {
                let draft = SnapshotDraft {
                    memory_ids: ids,
                    context_ids: context,
                    query,
                    name,
                    description,
                    max_tokens,
                    ttl_hours,
                };
                format.print(&memory.create_snapshot(draft)?, |out, Taken { snapshot: taken, left_out }| {
                    snapshot(out, taken)?;
                    render::field(
                        out,
                        "over the token budget",
                        (!left_out.is_empty()).then(|| left_out.join(", ")),
                    )
                })
            }
            Self::Get { id } => {
                format.print(&memory.snapshot(&id)?, |out, Opened { snapshot: opened, memories }| {
                    snapshot(out, opened)?;
                    memories
                        .iter()
                        .try_for_each(|memory| writeln!(out).and_then(|()| render::record(out, memory)))
                })
            }
            Self::List => {
                format.print(&memory.snapshots()?, |out, all| each(out, all, "no snapshots", snapshot))
            }
        }
    }
}

fn each<T>(out: &mut String, items: &[T], when_empty: &str, show: fn(&mut String, &T) -> Result) -> Result {
    if items.is_empty() {
        writeln!(out, "{when_empty}")?;
    }
    items.iter().try_for_each(|item| show(out, item))
}

fn context(out: &mut String, context: &Context) -> Result {
    let size = render::memories(context.memory_count as usize);
    writeln!(out, "{BOLD}{}{BOLD:#}  {}  {DIM}{size}{DIM:#}", context.id, plain(&context.name))?;
    render::field(out, "for", context.description.as_ref())
}

fn snapshot(out: &mut String, snapshot: &Snapshot) -> Result {
    let Snapshot { id, token_count, expires_at, .. } = snapshot;
    let name = snapshot.name.as_ref().map(|name| plain(name) + "  ").unwrap_or_default();
    let size = render::memories(snapshot.memory_count);
    writeln!(
        out,
        "{BOLD}{id}{BOLD:#}  {name}{DIM}{size}, {token_count} tokens, expires {expires_at:.0}{DIM:#}"
    )?;
    render::field(out, "for", snapshot.description.as_ref())
}

fn insight(out: &mut String, insight: &Insight) -> Result {
    writeln!(out, "{BOLD}{}:{BOLD:#} {}", insight.topic, plain(&insight.content))
}

fn contradiction(out: &mut String, found: &Contradiction) -> Result {
    let Contradiction { source_memory_id: newer, target_memory_id: older, confidence, evidence } = found;
    writeln!(
        out,
        "{BOLD}{newer}{BOLD:#} against {BOLD}{older}{BOLD:#}  {DIM}{confidence:.2}{DIM:#}\n  {}",
        plain(evidence)
    )
}

fn graph(out: &mut String, graph: &Graph) -> Result {
    if graph.memories.is_empty() {
        writeln!(out, "no memories")?;
    }
    for memory in &graph.memories {
        writeln!(out, "{BOLD}{}{BOLD:#}  {}", memory.id, render::summary(&memory.content))?;
        for link in graph.relationships.iter().filter(|link| link.source == memory.id) {
            writeln!(out, "  {} {}  {DIM}{}{DIM:#}", link.relation, link.target, plain(&link.evidence))?;
        }
    }
    Ok(())
}
