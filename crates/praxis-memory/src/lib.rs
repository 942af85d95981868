//! What Praxis remembers: records, their store, and recall by words and meaning.
//!
//! [`Memory`] is one project's view of the store. The SQLite database is the truth; the index beside it
//! is derived, and is rebuilt unasked when it is missing, behind or damaged.

mod citation;
mod draft;
mod error;
mod fact;
mod memory;
mod named;
mod record;
mod settings;
mod store;
mod time;
mod words;
mod write;

pub use citation::Citation;
pub use draft::{Draft, MAX_CONTENT_BYTES};
pub use error::{Error, Result};
pub use fact::Fact;
pub use memory::Memory;
pub use record::{Demotion, FOREIGN_DIFF_LINES, Kind, Proof, Record, Status};
pub use settings::{EmbeddingSettings, ExperienceSettings, Limits, Preset, Settings};
pub use time::{parse_as_of, parse_time};
pub use write::{Edit, Stored, Version};
