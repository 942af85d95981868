//! `praxis remember`, `recall` and `memory`.

mod args;
mod groups;
mod progress;
mod render;
mod upkeep;

use args::{Labels, Selector, text_or_stdin};
use praxis::Praxis;
use praxis::memory::{
    Draft, Edit, Experience, ExperienceQuery, ExperienceSettings, Fact, Memory, Mode, Preset, Query,
    Recalled, Stored, parse_time,
};
pub use progress::progress_bar;
use serde_json::json;

use crate::output::{self, Exit, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a note for this project
    Remember {
        /// The note, or - to read it from standard input
        text: String,
        #[command(flatten)]
        labels: Labels,
        #[command(flatten)]
        format: Format,
    },
    /// Find the memories that bear on a query
    Recall(Recall),
    /// List, change, group, move and tidy memories
    Memory {
        #[command(subcommand)]
        action: Action,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(clap::Args)]
pub struct Recall {
    /// What to look for; without it, the newest memories that pass the filters
    query: Vec<String>,
    /// The most memories to show [default: 10]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// How to compare memories with the query
    #[arg(long, default_value_t, value_parser = args::named::<Mode>(Mode::NAMES))]
    mode: Mode,
    /// The least similarity of a result, from 0 (no floor) to 1 [default: suits the store's size]
    #[arg(long, value_name = "X")]
    min_similarity: Option<f64>,
    /// The most tokens in the result
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Compare with every vector in full, which is slower in a large store
    #[arg(long)]
    exact: bool,
    /// Use the stricter floor of memory that is injected without being asked for
    #[arg(long)]
    unasked: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    selector: Selector,
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show the newest memories
    List {
        /// The most memories to show
        #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
        limit: usize,
        /// Show what `compact` has archived
        #[arg(long, conflicts_with = "Selector")]
        archived: bool,
        #[command(flatten)]
        selector: Selector,
    },
    /// Show one memory whole, with its history
    Get {
        /// The memory's id
        id: String,
    },
    /// Change a memory, keeping what it said in its history
    Update {
        /// The memory's id
        id: String,
        /// Its new text, or - to read that from standard input
        text: Option<String>,
        #[command(flatten)]
        labels: args::Editable,
    },
    /// Erase a memory, with its history and every copy
    Delete {
        /// The memory's id
        id: String,
    },
    /// Store a fact; a newer value for the same subject and relation supersedes it
    Fact(FactArgs),
    /// Store and recall what was tried for a goal, and how it went
    #[command(subcommand)]
    Experience(ExperienceAction),
    /// Re-examine this project's lessons: stale when their code is gone, refuted when their error is back
    Verify {
        #[command(flatten)]
        limits: crate::check::Limits,
    },
    #[command(flatten)]
    Groups(groups::Action),
    #[command(flatten)]
    Upkeep(upkeep::Action),
}

#[derive(clap::Args)]
pub struct FactArgs {
    /// What the fact is about
    subject: String,
    /// What is said about it
    relation: String,
    /// The value
    object: String,
    /// When it began to hold [default: now]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    from: Option<jiff::Timestamp>,
    /// When it stops holding
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<jiff::Timestamp>,
    /// The relation has several values at once, so supersede none
    #[arg(long)]
    multiple: bool,
    #[command(flatten)]
    labels: Labels,
}

#[derive(clap::Subcommand)]
pub enum ExperienceAction {
    /// Store an experience
    Add {
        /// What was to be achieved
        goal: String,
        /// What was done
        #[arg(long)]
        action: String,
        /// What came of it
        #[arg(long)]
        result: String,
        /// The goal was not achieved
        #[arg(long)]
        failed: bool,
        /// What describes the environment, such as python,postgres
        #[arg(long, value_name = "NAMES", value_delimiter = ',')]
        features: Vec<String>,
        #[command(flatten)]
        labels: Labels,
    },
    /// Find experiences by shared features and a similar goal
    Recall(ExperienceRecall),
}

#[derive(clap::Args)]
pub struct ExperienceRecall {
    /// What is to be achieved
    goal: String,
    /// What describes the environment; without any, the goal alone is scored
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    features: Vec<String>,
    /// Values for one sort of task
    #[arg(long, value_parser = args::named::<Preset>(Preset::NAMES))]
    preset: Option<Preset>,
    /// The most experiences to show [default: 6]
    #[arg(long, short = 'n', visible_alias = "limit", value_name = "N")]
    top_k: Option<usize>,
    /// The least combined score [default: 0.5]
    #[arg(long, value_name = "X")]
    similarity_threshold: Option<f64>,
    /// The weight of shared features [default: 0.6]
    #[arg(long, value_name = "X")]
    env_weight: Option<f64>,
    /// The weight of a similar goal [default: 0.4]
    #[arg(long, value_name = "X")]
    goal_weight: Option<f64>,
    /// Leave out failures
    #[arg(long)]
    require_success: bool,
    /// The most tokens in the result
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
}

impl Command {
    pub fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let memory = praxis.memory()?;
        memory.on_progress(progress_bar());
        match self {
            Self::Remember { text, labels, format } => {
                stored(&memory.add(labels.apply(Draft::note(text_or_stdin(text)?)))?, format)
            }
            Self::Recall(recall) => recall.run(memory),
            Self::Memory { action, format } => action.run(praxis, format),
        }
    }
}

impl Recall {
    fn run(self, memory: &Memory) -> anyhow::Result<Exit> {
        let Self { query, limit, mode, min_similarity, max_tokens, exact, unasked, selector, format } = self;
        let (text, filter) = (query.join(" "), selector.into());
        recalled(
            &memory.recall(&Query {
                text,
                filter,
                mode,
                limit,
                min_similarity,
                max_tokens,
                exact,
                unasked,
            })?,
            format,
        )
    }
}

impl Action {
    fn run(self, praxis: &Praxis, format: Format) -> anyhow::Result<Exit> {
        let memory = praxis.memory()?;
        match self {
            Self::List { limit, archived: true, .. } => {
                format.print(&memory.archived(limit)?, render::listing)?;
            }
            Self::List { limit, selector, .. } => {
                format.print(&memory.list(&selector.into(), limit)?, render::listing)?;
            }
            Self::Get { id } => format.print(&memory.inspect(&id)?, render::inspected)?,
            Self::Update { id, text, labels } => {
                let edit = Edit { content: text.map(text_or_stdin).transpose()?, ..labels.into() };
                format.print(&memory.update(&id, edit)?, |out, stored| {
                    render::written(out, "updated", stored)
                })?;
            }
            Self::Delete { id } => {
                memory.delete(&id)?;
                format.print(&json!({"deleted": id}), |out, _| render::done(out, "deleted", &id))?;
            }
            Self::Fact(FactArgs { subject, relation, object, from, until, multiple, labels }) => {
                let fact = Fact { subject, relation, object, valid_from: from, valid_until: until, multiple };
                return stored(&memory.add(labels.apply(Draft::fact(fact)))?, format);
            }
            Self::Experience(action) => return action.run(memory, format),
            Self::Verify { limits } => return crate::check::verify(praxis, &limits, format),
            Self::Groups(action) => action.run(memory, format)?,
            Self::Upkeep(action) => return action.run(memory, format),
        }
        Ok(Exit::Success)
    }
}

impl ExperienceAction {
    fn run(self, memory: &Memory, format: Format) -> anyhow::Result<Exit> {
        match self {
            Self::Add { goal, action, result, failed, features, labels } => {
                let experience =
                    Experience { env_features: features, goal, action, result, success: !failed };
                stored(&memory.add(labels.apply(Draft::experience(&experience)))?, format)
            }
            Self::Recall(asked) => {
                let ExperienceRecall { preset, top_k, similarity_threshold, env_weight, goal_weight, .. } =
                    asked;
                let require_success = asked.require_success.then_some(true);
                let settings = ExperienceSettings {
                    preset,
                    top_k,
                    similarity_threshold,
                    env_weight,
                    goal_weight,
                    require_success,
                    result_size_limit: None,
                };
                let query = ExperienceQuery {
                    goal: asked.goal,
                    env_features: asked.features,
                    settings,
                    max_tokens: asked.max_tokens,
                    ..ExperienceQuery::default()
                };
                recalled(&memory.recall_experiences(&query)?, format)
            }
        }
    }
}

fn stored(stored: &Stored, format: Format) -> anyhow::Result<Exit> {
    stored.notice.iter().for_each(output::note);
    let verb = if stored.repeated { "reinforced" } else { "remembered" };
    format.print(stored, |out, stored| render::written(out, verb, stored)).map(|()| Exit::Success)
}

fn recalled(recalled: &Recalled, format: Format) -> anyhow::Result<Exit> {
    recalled.notice.iter().for_each(output::note);
    format.print(recalled, render::recalled).map(|()| Exit::Success)
}
