//! Memory, as front ends see it.

pub use praxis_memory::*;
