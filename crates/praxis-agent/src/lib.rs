//! The agent: a model with tools, and a referee that decides when its task is done.
//!
//! [`Agent::run`] knows no terminal. It tells a listener of each [`Event`], and ends in a [`Report`].

mod agent;
mod conversation;
mod egress;
mod error;
mod event;
mod referee;
mod report;
mod settings;
mod tools;
mod transcript;

pub use agent::{Agent, Assignment};
pub use error::Error;
pub use event::{Event, Events};
pub use report::{Checked, Report, Status};
pub use settings::Settings;
pub use tools::{Fault, Tool, Workbench, basic_tools};
