//! Why a document could not be searched or read.

use std::io;

/// A bad request, or a document that cannot be read.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("cannot read {name}: {source}")]
    Read { name: String, source: io::Error },
    #[error("cannot search for this pattern: {problem}; {advice}")]
    Pattern { problem: String, advice: &'static str },
    #[error("the range ends at {end}, before its start at {start}")]
    Backwards { start: u64, end: u64 },
    #[error("{what} can be at most {most}, not {asked}")]
    TooMuch { what: &'static str, asked: usize, most: usize },
}

impl Error {
    /// For `map_err`: names the document.
    pub(crate) fn reading(name: &str) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Read { name: name.to_owned(), source }
    }
}
