//! How long work reports on itself.

/// How far a long task has come. Its last report has `done` equal to `total`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// What is being done.
    pub task: Task,
    /// Bytes of a download, or else memories.
    pub done: u64,
    /// How many there are in all.
    pub total: u64,
}

/// Work that takes long enough to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// Fetching a file of the embedding model.
    Download,
    /// Storing imported memories.
    Import,
    /// Turning memories into vectors.
    Embed,
    /// Comparing memories with each other.
    Compare,
}

pub(crate) type Reporter<'a> = &'a (dyn Fn(Progress) + Sync);
