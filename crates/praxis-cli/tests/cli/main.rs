//! Tests that drive the real binary. They share one executable, so that it is linked once.
#![expect(clippy::unwrap_used, reason = "a helper that cannot do its job should fail the test")]

mod agent;
mod ask;
mod check;
mod context;
mod docs;
mod harness;
mod memory;
mod model_server;
mod repl;
mod sandbox;
mod scan;
mod settings;
mod start;
