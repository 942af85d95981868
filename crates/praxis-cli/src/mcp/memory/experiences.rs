//! Storing and recalling experiences.

use praxis::Praxis;
use praxis::memory::{Draft, Experience, ExperienceQuery, ExperienceSettings, Filter, Preset};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Found, Written, found, written};
use crate::mcp::{Effect, Tool};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "store_experience",
            "Remember what was tried for a goal, and whether it worked.",
            Effect::Adds,
            store,
        ),
        Tool::new(
            "recall_experiences",
            "Find successes and failures by shared environment features and a similar goal.",
            Effect::Reads,
            recall,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Store {
    goal: String,
    action: String,
    result: String,
    success: bool,
    /// Such as python and postgres
    env_features: Option<Vec<String>>,
    metadata: Option<Map<String, Value>>,
}

fn store(praxis: &Praxis, Store { goal, action, result, success, env_features, metadata }: Store) -> Written {
    let experience =
        Experience { env_features: env_features.unwrap_or_default(), goal, action, result, success };
    written(
        praxis
            .memory()?
            .add(Draft { metadata: metadata.unwrap_or_default(), ..Draft::experience(&experience) })?,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recall {
    goal: String,
    /// Without any, the goal alone is scored
    env_features: Option<Vec<String>>,
    #[schemars(with = "Option<String>", extend("enum" = Preset::NAMES))]
    preset: Option<Preset>,
    top_k: Option<usize>,
    similarity_threshold: Option<f64>,
    env_weight: Option<f64>,
    goal_weight: Option<f64>,
    require_success: Option<bool>,
    metadata_filter: Option<Map<String, Value>>,
    max_tokens: Option<usize>,
}

fn recall(praxis: &Praxis, asked: Recall) -> Found {
    let Recall { preset, top_k, similarity_threshold, env_weight, goal_weight, require_success, .. } = asked;
    found(praxis.memory()?.recall_experiences(&ExperienceQuery {
        goal: asked.goal,
        env_features: asked.env_features.unwrap_or_default(),
        filter: Filter { metadata: asked.metadata_filter.unwrap_or_default(), ..Filter::default() },
        settings: ExperienceSettings {
            preset,
            top_k,
            similarity_threshold,
            env_weight,
            goal_weight,
            require_success,
            result_size_limit: None,
        },
        max_tokens: asked.max_tokens,
    })?)
}
