//! The user's files: listing them, keeping copies, and asking git about them. Nothing here changes
//! a file of the user's, apart from dropping bytecode that Python would wrongly reuse.

pub mod bytecode;
pub mod git;
mod listing;
mod snapshots;
mod tree;

pub use listing::{Listing, changed, is_build_cache, is_environment};
pub use snapshots::Snapshots;
pub use tree::{Entry, Hash, Kind, Tree};
