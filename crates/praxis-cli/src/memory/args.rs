//! Flags that several memory commands share.

use std::io::Read;
use std::str::FromStr;

use anyhow::Context;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use praxis::memory::{Draft, Edit, Error, Filter, Kind, MAX_CONTENT_BYTES, parse_as_of};
use serde_json::Value;

/// What can be said about a memory, and changed later.
#[derive(clap::Args)]
pub struct Editable {
    /// A label, such as facts, preferences or decisions
    #[arg(long, short)]
    category: Option<String>,
    /// A metadata field; a value that is valid JSON is read as JSON [repeatable]
    #[arg(long, value_name = "NAME=VALUE", value_parser = field)]
    meta: Vec<(String, Value)>,
    /// How sure you are, from 0 to 1
    #[arg(long, value_name = "X")]
    confidence: Option<f64>,
}

impl From<Editable> for Edit {
    fn from(Editable { category, meta, confidence }: Editable) -> Self {
        Self {
            content: None,
            category,
            metadata: (!meta.is_empty()).then(|| meta.into_iter().collect()),
            confidence,
        }
    }
}

/// What can be said about a new memory.
#[derive(clap::Args)]
pub struct Labels {
    #[command(flatten)]
    editable: Editable,
    /// The conversation or run that this continues
    #[arg(long)]
    thread: Option<String>,
}

impl Labels {
    pub fn apply(self, draft: Draft) -> Draft {
        let Editable { category, meta, confidence } = self.editable;
        Draft {
            category: category.or(draft.category),
            metadata: meta.into_iter().collect(),
            confidence,
            thread: self.thread,
            ..draft
        }
    }
}

/// Which memories to look at.
#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Selector {
    /// Only these kinds
    #[arg(long, value_delimiter = ',', value_parser = named::<Kind>(Kind::NAMES))]
    kind: Vec<Kind>,
    /// Only this category
    #[arg(long, short)]
    category: Option<String>,
    /// Only with this metadata field [repeatable]
    #[arg(long, value_name = "NAME=VALUE", value_parser = field)]
    meta: Vec<(String, Value)>,
    /// Only this thread
    #[arg(long)]
    thread: Option<String>,
    /// Only this context, by id or name
    #[arg(long)]
    context: Option<String>,
    /// Only with at least this confidence
    #[arg(long, value_name = "X")]
    min_confidence: Option<f64>,
    /// What held on this date, or at this time
    #[arg(long, value_name = "TIME", value_parser = parse_as_of)]
    as_of: Option<jiff::Timestamp>,
    /// Also facts that no longer hold
    #[arg(long, conflicts_with = "as_of")]
    any_time: bool,
}

impl From<Selector> for Filter {
    fn from(selector: Selector) -> Self {
        let Selector { kind, category, meta, thread, context, min_confidence, as_of, any_time } = selector;
        Self {
            kinds: kind,
            category,
            metadata: meta.into_iter().collect(),
            thread,
            context,
            min_confidence,
            as_of,
            any_time,
        }
    }
}

/// Parses one of `names`, which the help lists.
pub fn named<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names.iter().map(PossibleValue::new)).try_map(|name| name.parse())
}

pub fn text_or_stdin(text: String) -> anyhow::Result<String> {
    if text != "-" {
        return Ok(text);
    }
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(MAX_CONTENT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .context("cannot read standard input")?;
    anyhow::ensure!(bytes.len() <= MAX_CONTENT_BYTES, "a memory holds at most {MAX_CONTENT_BYTES} bytes");
    String::from_utf8(bytes).context("standard input is not UTF-8 text")
}

fn field(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    // `3.10` and `007` are names, which reading them as numbers would change.
    let parsed =
        value.parse::<Value>().ok().filter(|parsed| !parsed.is_number() || *parsed.to_string() == *value);
    Ok((name.to_owned(), parsed.unwrap_or_else(|| value.into())))
}
