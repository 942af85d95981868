//! Experiences: a goal in an environment, what was done, and how that went.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::draft::require_fraction;
use crate::error::require;
use crate::{Draft, ExperienceSettings, Kind, Preset, Record, Result};

/// The `detail` of a record of [`Kind::Experience`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Experience {
    /// What describes the environment, such as `python` and `postgres`.
    #[serde(default)]
    pub env_features: Vec<String>,
    /// What was to be achieved.
    pub goal: String,
    /// What was done.
    pub action: String,
    /// What came of it.
    pub result: String,
    /// Whether the goal was achieved.
    pub success: bool,
}

impl Draft {
    /// A record of `experience`.
    pub fn experience(experience: &Experience) -> Self {
        let Experience { goal, action, result, .. } = experience;
        let content = format!("{goal}\nAction: {action}\nResult: {result}");
        Self { kind: Kind::Experience, content, detail: json!(experience), ..Self::default() }
    }
}

impl Record {
    /// Whether it tells of something that did not work.
    pub fn is_failure(&self) -> bool {
        self.kind == Kind::Failure || self.kind == Kind::Experience && self.detail["success"] == false
    }

    /// An experience's environment features, in lower case.
    pub fn features(&self) -> BTreeSet<String> {
        let listed = self.detail["env_features"].as_array().filter(|_| self.kind == Kind::Experience);
        feature_set(listed.into_iter().flatten().filter_map(|feature| feature.as_str()))
    }

    pub(crate) fn goal(&self) -> Option<&str> {
        self.detail["goal"].as_str().filter(|_| self.kind == Kind::Experience)
    }

    pub(crate) fn validate_experience(&self, settings: &ExperienceSettings) -> Result<()> {
        let Some(goal) = self.goal() else { return Ok(()) };
        require!(!goal.trim().is_empty(), "an experience needs a goal");
        let (bytes, limit) =
            (self.detail["result"].as_str().map_or(0, str::len), settings.resolve()?.result_size_limit);
        require!(
            bytes <= limit,
            "the result has {bytes} bytes; shorten it, or raise memory.experiences.result_size_limit from {limit}"
        );
        Ok(())
    }
}

pub(crate) fn feature_set<'a>(features: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    features.map(|feature| feature.trim().to_lowercase()).filter(|feature| !feature.is_empty()).collect()
}

/// Experience settings with nothing left open.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scoring {
    pub top_k: usize,
    pub threshold: f64,
    pub env_weight: f64,
    pub require_success: bool,
    pub result_size_limit: usize,
}

impl ExperienceSettings {
    /// These settings on top of `base`. A preset replaces all of `base`.
    pub(crate) fn over(&self, base: &Self) -> Self {
        if self.preset.is_some() {
            return self.clone();
        }
        let weights = if self.env_weight.or(self.goal_weight).is_some() { self } else { base };
        Self {
            preset: base.preset,
            top_k: self.top_k.or(base.top_k),
            similarity_threshold: self.similarity_threshold.or(base.similarity_threshold),
            env_weight: weights.env_weight,
            goal_weight: weights.goal_weight,
            require_success: self.require_success.or(base.require_success),
            result_size_limit: self.result_size_limit.or(base.result_size_limit),
        }
    }

    pub(crate) fn resolve(&self) -> Result<Scoring> {
        require_fraction("similarity_threshold", self.similarity_threshold)?;
        require_fraction("env_weight", self.env_weight)?;
        require_fraction("goal_weight", self.goal_weight)?;
        if let (Some(env), Some(goal)) = (self.env_weight, self.goal_weight) {
            require!(
                (env + goal - 1.0).abs() < 1e-3,
                "env_weight ({env}) and goal_weight ({goal}) must add up to 1"
            );
        }
        let (top_k, threshold, env_weight, require_success, result_size_limit) = match self.preset {
            None => (6, 0.5, 0.6, false, 50_000),
            Some(Preset::CodeReview) => (4, 0.7, 0.3, true, 30_000),
            Some(Preset::SecurityAudit) => (8, 0.4, 0.5, false, 50_000),
            Some(Preset::WebScraping) => (6, 0.5, 0.7, true, 100_000),
            Some(Preset::Testing) => (5, 0.75, 0.2, true, 40_000),
        };
        Ok(Scoring {
            top_k: self.top_k.unwrap_or(top_k),
            threshold: self.similarity_threshold.unwrap_or(threshold),
            env_weight: self.env_weight.or(self.goal_weight.map(|goal| 1.0 - goal)).unwrap_or(env_weight),
            require_success: self.require_success.unwrap_or(require_success),
            result_size_limit: self.result_size_limit.unwrap_or(result_size_limit),
        })
    }
}
