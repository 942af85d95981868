//! How a question ended.

use std::path::PathBuf;

use praxis_llm::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Settings;
use crate::repl::Execution;

/// The result of a run.
#[derive(Debug, Serialize)]
pub struct Report {
    /// Why it stopped.
    pub status: Status,
    /// Whether it has an answer. Nothing has checked that answer.
    pub success: bool,
    /// What the code passed to `FINAL`: a string as it is, and anything else as JSON.
    pub final_answer: Option<String>,
    /// The same, with its type. An integer of over 18 digits is a string.
    pub final_value: Value,
    /// The limit that was reached.
    pub error: Option<String>,
    /// The root model's replies, up to the last that had code.
    pub iterations: u32,
    /// The root model's code.
    pub steps: Vec<Step>,
    /// What was spent, at every depth.
    pub budget_summary: BudgetSummary,
    /// The root model's name.
    pub model: String,
    /// Where the trace is saved.
    pub transcript: PathBuf,
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The code called `FINAL`.
    Answered,
    /// A limit was reached.
    Limit,
}

/// One block of code, and what the model was shown of its run.
#[derive(Debug, Serialize)]
pub struct Step {
    /// Which reply it was in, from 1.
    pub iteration: u32,
    /// The code.
    pub code: String,
    /// Its result.
    #[serde(flatten)]
    pub execution: Execution,
}

/// A budget, and what is left of it. Dollars count only the models that have a price.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct BudgetSummary {
    pub total_spent_usd: f64,
    pub limit_usd: f64,
    pub remaining_usd: f64,
    pub usage_percentage: f64,
    pub total_requests: u32,
    pub total_input_tokens: u64,
    pub total_output_tokens: u64,
    pub limit_tokens: u64,
    pub cached_requests: usize,
    /// Whether any model that was called has a price.
    pub priced: bool,
    /// Whether a count is our estimate, because a reply had none.
    pub estimated: bool,
    #[serde(skip)]
    pub usage: Usage,
}

impl Report {
    /// The blocks that ran to their end, as one script.
    pub fn working_code(&self) -> String {
        let worked = self.steps.iter().filter(|step| step.execution.success);
        worked.map(|step| step.code.as_str()).collect::<Vec<_>>().join("\n")
    }
}

impl BudgetSummary {
    pub(super) fn of(usage: Usage, settings: &Settings, cached_requests: usize) -> Self {
        let (spent, limit) = (usage.cost_usd.unwrap_or_default(), settings.max_cost_usd);
        Self {
            total_spent_usd: spent,
            limit_usd: limit,
            remaining_usd: (limit - spent).max(0.0),
            usage_percentage: if limit > 0.0 { 100.0 * spent / limit } else { 0.0 },
            total_requests: usage.requests,
            total_input_tokens: usage.input_tokens,
            total_output_tokens: usage.output_tokens,
            limit_tokens: settings.max_tokens,
            cached_requests,
            priced: usage.cost_usd.is_some(),
            estimated: usage.estimated,
            usage,
        }
    }
}

/// What code passed to `FINAL`.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Final {
    /// As Python wrote it, with integers of any size.
    pub json: String,
    /// With a string for each number that JSON's readers would round or refuse.
    pub value: Value,
}

impl Final {
    pub fn text(&self) -> String {
        self.value.as_str().unwrap_or(&self.json).to_owned()
    }
}

impl From<String> for Final {
    fn from(text: String) -> Self {
        let value = Value::from(text);
        Self { json: value.to_string(), value }
    }
}
