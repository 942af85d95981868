//! The `memory:` section of `config.yaml`.

use std::path::PathBuf;

use serde::Deserialize;

use crate::Result;
use crate::draft::require_fraction;
use crate::error::require;
use crate::named::named;

/// How a project's memory behaves. What is not set has the default that `docs/memory.md` lists.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `false` keeps this project's lessons, experiences, failures and skills from others, and theirs from it.
    pub share: Option<bool>,
    /// The relevance floor of a recall.
    pub min_similarity: Option<f64>,
    /// The token budget of a recall.
    pub max_tokens: Option<usize>,
    /// The model that turns text into vectors.
    pub embedding: EmbeddingSettings,
    /// How experiences are recalled.
    pub experiences: ExperienceSettings,
    /// Prax's choice of store. Both of its values mean the one that Praxis has.
    pub backend: Option<Backend>,
    /// How much is kept.
    pub local: Limits,
}

/// Which model embeds text.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbeddingSettings {
    /// A Hugging Face repository with an ONNX export, or with `url` the endpoint's name for its model.
    /// `none` searches by words alone.
    pub model: Option<String>,
    /// A folder that holds `tokenizer.json` and an ONNX file.
    pub folder: Option<PathBuf>,
    /// The base URL of an OpenAI-compatible API.
    pub url: Option<String>,
    /// The environment variable that holds the endpoint's key.
    pub api_key_env: Option<String>,
    /// How a local model's token vectors become one.
    pub pooling: Pooling,
    /// Text that the model expects before a query, such as `query: `.
    pub query_prefix: String,
    /// Text that the model expects before a stored passage.
    pub passage_prefix: String,
}

named! {
    /// How a model's token vectors become one vector.
    #[derive(Default)]
    pub enum Pooling as "pooling" {
        /// Their mean.
        #[default]
        Mean = "mean",
        /// The first token's.
        Cls = "cls",
    }
}

/// How experiences are scored and kept. What is not set comes from the preset.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExperienceSettings {
    /// A set of values for one sort of task.
    pub preset: Option<Preset>,
    /// How many experiences a recall returns.
    pub top_k: Option<usize>,
    /// The least combined score.
    pub similarity_threshold: Option<f64>,
    /// The weight of shared environment features.
    pub env_weight: Option<f64>,
    /// The weight of a similar goal.
    pub goal_weight: Option<f64>,
    /// Whether only successes are recalled.
    pub require_success: Option<bool>,
    /// The most bytes in an experience's result.
    pub result_size_limit: Option<usize>,
}

named! {
    /// Experience settings for one sort of task.
    pub enum Preset as "preset" {
        /// Few, close and successful.
        CodeReview = "code_review",
        /// Many and loose, failures included.
        SecurityAudit = "security_audit",
        /// The environment counts most.
        WebScraping = "web_scraping",
        /// The goal counts most.
        Testing = "testing",
    }
}

named! {
    /// The stores that Prax's settings can name.
    pub enum Backend as "backend" {
        /// Its JSON files.
        Local = "local",
        /// Its database.
        Sqlite = "sqlite",
    }
}

/// The sizes that `compact` archives down to.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// How many of a project's notes stay in recall.
    pub max_facts: Option<usize>,
    /// How many of a project's experiences stay in recall.
    pub max_experiences: Option<usize>,
    /// A note with less confidence is never injected unasked.
    pub fact_confidence_threshold: Option<f64>,
}

impl Settings {
    /// The keys that are set here and that a project may use only once it is trusted.
    pub fn needs_trust(&self) -> Vec<&'static str> {
        let embedding = &self.embedding;
        [
            ("share", self.share == Some(true)),
            ("embedding.model", embedding.model.as_deref().is_some_and(|model| model != NO_MODEL)),
            ("embedding.folder", embedding.folder.is_some()),
            ("embedding.url", embedding.url.is_some()),
            ("embedding.api_key_env", embedding.api_key_env.is_some()),
        ]
        .into_iter()
        .filter_map(|(key, set)| set.then_some(key))
        .collect()
    }

    pub(crate) fn shares(&self) -> bool {
        self.share.unwrap_or(true)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let EmbeddingSettings { model, folder, url, .. } = &self.embedding;
        require!(
            folder.is_none() || url.is_none(),
            "set memory.embedding.folder or memory.embedding.url, not both"
        );
        require!(url.is_none() || model.is_some(), "memory.embedding.url needs memory.embedding.model");
        self.experiences.resolve()?;
        require_fraction("memory.min_similarity", self.min_similarity)?;
        require_fraction("memory.local.fact_confidence_threshold", self.local.fact_confidence_threshold)
    }
}

/// The value of `embedding.model` that turns embedding off.
pub(crate) const NO_MODEL: &str = "none";
