//! Talks to the language models that the user chose, and to no others.
//!
//! A [`Catalog`] is `models.yaml`. It selects a [`Model`], for which a [`Client`] turns [`Message`]s into a
//! [`Reply`], retrying what may pass and charging a [`Budget`]. No wire format shows outside this crate.

mod budget;
mod catalog;
mod client;
mod error;
mod failure;
mod message;
mod openai;
mod written_calls;

pub use budget::{BYTES_PER_TOKEN, Budget, Limits, Usage};
pub use catalog::{Catalog, Model, Price};
pub use client::{Client, Retry};
pub use error::Error;
pub use message::{Message, Reply, ToolCall, ToolSpec};
