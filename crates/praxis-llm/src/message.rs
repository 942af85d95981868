//! A conversation, in no provider's terms.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One entry in a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    /// The standing instructions.
    System {
        /// What they say.
        text: String,
    },
    /// The user's words, or the runtime's.
    User {
        /// What they say.
        text: String,
    },
    /// The model's turn.
    Assistant(Reply),
    /// The result of one tool call.
    Tool {
        /// The [`ToolCall::id`] that it answers.
        call_id: String,
        /// The result.
        text: String,
    },
}

/// What a model said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// Its words.
    pub text: String,
    /// The tools that it wants run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Whether the provider stopped it before its end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
    /// Fields that the provider wants back unchanged, such as its reasoning.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub echo: Map<String, Value>,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name, which need not be a real one.
    pub name: String,
    /// A JSON object; or, as a string, the text that should have been one.
    pub arguments: Value,
    /// Fields that the provider wants back unchanged, such as a thought signature.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub echo: Map<String, Value>,
}

impl ToolCall {
    /// Takes arguments as providers variously send them: an object, JSON in a string, or nothing.
    pub(crate) fn new(id: String, name: String, arguments: Value) -> Self {
        let arguments = match arguments {
            Value::Null => Value::Object(Map::new()),
            Value::String(text) if text.trim().is_empty() => Value::Object(Map::new()),
            Value::String(text) => serde_json::from_str(&text).map_or(Value::String(text), Value::Object),
            object @ Value::Object(_) => object,
            other => Value::String(other.to_string()),
        };
        Self { id, name, arguments, echo: Map::new() }
    }
}

/// A tool, as it is described to a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolSpec {
    /// What the model calls it.
    pub name: String,
    /// When and how to use it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}
