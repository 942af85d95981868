//! The agent: a model with tools, and a referee that decides when its task is done.
//!
//! [`Agent::run`] knows no terminal. It tells a listener of each [`Event`], and ends in a [`Report`].
//! [`ask::Asker`] puts the same loop to a question about documents, with a [`repl::Repl`] for its tool.

mod agent;
pub mod ask;
mod conversation;
mod drive;
mod egress;
mod error;
mod event;
mod referee;
pub mod repl;
mod report;
mod seconds;
mod settings;
mod tools;
mod transcript;

pub use agent::{Agent, Assignment};
pub use egress::Egress;
pub use error::Error;
pub use event::{Event, Events};
pub use report::{Checked, Report, Status};
pub use seconds::Seconds;
pub use settings::Settings;
pub use tools::{Fault, Tool, Workbench, basic_tools};
