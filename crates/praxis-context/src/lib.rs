//! Documents: files and text too large for a prompt, searched and read in place.
//!
//! ```
//! use praxis_context::{Document, Documents, Pattern};
//!
//! let documents = Documents::from(Document::from_reader("log", &b"ok\nERROR: disk\n"[..])?);
//! assert_eq!(documents.count(&Pattern::new("ERROR", Default::default())?)?, [1]);
//! # Ok::<(), praxis_context::Error>(())
//! ```

mod blocks;
mod document;
mod documents;
mod error;
mod excerpt;
mod mapping;
mod pattern;
mod reader;
mod search;

pub use document::Document;
pub use documents::Documents;
pub use error::Error;
pub use excerpt::{Excerpt, MAX_EXCERPT_BYTES, Unit};
pub use pattern::{Pattern, Syntax};
pub use search::{Found, Limits, Match};
