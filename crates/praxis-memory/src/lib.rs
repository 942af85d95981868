//! What Praxis remembers: records, their store, and recall by words and meaning.
//!
//! [`Memory`] is one project's view of the store. The SQLite database is the truth; the index beside it
//! is derived, and is rebuilt unasked when it is missing, behind or damaged.

mod citation;
mod context;
mod draft;
mod embedding;
mod error;
mod experience;
mod fact;
mod index;
mod memory;
mod named;
mod passage;
mod progress;
mod recall;
mod record;
mod settings;
mod snapshot;
mod store;
mod survey;
mod time;
mod transfer;
mod words;
mod write;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::ScopedJoinHandle;

pub use citation::Citation;
pub use context::{Context, ContextDraft};
pub use draft::{Draft, MAX_CONTENT_BYTES};
pub use embedding::Reindexed;
pub use error::{Error, Result};
pub use experience::Experience;
pub use fact::Fact;
pub use index::Filter;
pub use memory::{Inspected, Memory};
pub use progress::{Progress, Task};
pub use recall::{ExperienceQuery, Hit, Listing, MAX_LIMIT, Mode, Query, Recalled};
pub use record::{Demotion, FOREIGN_DIFF_LINES, Kind, Proof, Record, Status};
pub use settings::{Backend, EmbeddingSettings, ExperienceSettings, Limits, Pooling, Preset, Settings};
pub use snapshot::{Opened, Snapshot, SnapshotDraft, Taken};
pub use survey::{
    Archived, CompactOptions, Compacted, Contradiction, Graph, Insight, Merged, Relation, Relationship, Stats,
};
pub use time::{parse_as_of, parse_time};
pub use transfer::{Imported, MAX_IMPORT_BYTES, Position, Rejection};
pub use write::{Edit, Stored, Version};

/// Every lock here guards a value that is whole between statements, so a panic elsewhere cannot spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs two jobs at once.
fn side_by_side<A: Send, B>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (thread, b) = (scope.spawn(a), b());
        (joined(thread), b)
    })
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
