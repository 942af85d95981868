//! Documents, as front ends see them.

pub use praxis_context::*;
