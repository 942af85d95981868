//! Recalling experiences by environment and goal.
#![expect(clippy::cast_possible_truncation, clippy::cast_precision_loss, reason = "scores are approximate")]

use std::collections::BTreeSet;

use super::{ExperienceQuery, Hit, Mode, Query, Recalled, checked_limit, floor};
use crate::error::require;
use crate::experience::feature_set;
use crate::index::{Facet, Place};
use crate::store::records;
use crate::{Filter, Kind, Memory, Record, Result};

/// A goal this alike is the same goal. It is recalled from any environment, unless a threshold was chosen.
const SAME_GOAL: f32 = 0.9;

impl Memory {
    /// The experiences with the greatest combined score. The top is exact: every experience is scored.
    pub fn recall_experiences(&self, asked: &ExperienceQuery) -> Result<Recalled> {
        require!(!asked.goal.trim().is_empty(), "recalling experiences needs a goal");
        let settings = asked.settings.over(&self.settings.experiences);
        let scoring = settings.resolve()?;
        let limit = checked_limit(scoring.top_k)?;
        let filter = Filter { kinds: vec![Kind::Experience], ..asked.filter.clone() };
        let query = Query { filter, mode: Mode::Semantic, ..Query::new(&asked.goal) };
        let (mut selection, reading, notice) = self.prepare(&query)?;
        if scoring.require_success {
            selection.exclude(&Facet::Failure);
        }

        let view = &selection.view;
        let by_words = super::Reading::new(&asked.goal, Mode::Text, view);
        let goal_likeness = |place: Place| {
            let from_words = || {
                floor::similarity(None, 0.0, by_words.coverage(&view.term_scores(&by_words.question, place)))
            };
            view.likeness(&reading.question, place).unwrap_or_else(from_words).min(1.0)
        };
        let features = feature_set(asked.env_features.iter().map(String::as_str));
        let env_weight = if features.is_empty() { 0.0 } else { scoring.env_weight as f32 };
        let combined = |overlap: f32, goal: f32| env_weight * overlap + (1.0 - env_weight) * goal;
        let threshold = if scoring.threshold > 0.0 { scoring.threshold as f32 } else { f32::NEG_INFINITY };
        let keeps_same_goal = settings.similarity_threshold.is_none() && settings.preset.is_none();
        let best = selection.best_by_features(
            &features.iter().map(String::as_str).collect::<Vec<_>>(),
            limit,
            |overlap| combined(overlap, 1.0),
            |overlap, place| {
                let goal = goal_likeness(place);
                Some(combined(overlap, goal))
                    .filter(|&score| score >= threshold || keeps_same_goal && goal >= SAME_GOAL)
            },
        );

        let mut hits = Vec::new();
        for candidate in best {
            if let Some(record) = self.store.read(|db| records::by_seq(db, view.row(candidate.place).seq))? {
                let why = why(&record, &features, goal_likeness(candidate.place));
                hits.push(Hit::new(self.present(record), candidate.score, candidate.score, why));
            }
        }
        self.deliver(Recalled { total_available: hits.len(), hits, notice }, asked.max_tokens, limit)
    }
}

fn why(record: &Record, features: &BTreeSet<String>, goal: f32) -> String {
    let own = record.features();
    let shared: Vec<&str> = own.intersection(features).map(String::as_str).collect();
    if shared.is_empty() {
        return format!("goal {goal:.2}");
    }
    let overlap = shared.len() as f32 / own.union(features).count() as f32;
    format!("goal {goal:.2}; features {overlap:.2}: {}", shared.join(", "))
}
