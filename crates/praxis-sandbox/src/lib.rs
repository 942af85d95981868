//! Runs commands confined to a workspace.
//!
//! A [`Sandbox`] is the confinement that this machine offers, a [`Policy`] says what a command may touch, and
//! [`Sandbox::run`] takes a [`Command`] to its [`Outcome`]. Nothing that the command started outlives the call.
//! A [`worker::Worker`] is an interpreter that lasts, under stricter confinement.

mod capture;
mod command;
mod denial;
mod environment;
mod error;
mod guard;
mod interrupt;
#[cfg(target_os = "linux")]
mod linux;
mod paths;
mod policy;
mod process;
mod profile;
mod protected;
mod sandbox;
mod seatbelt;
mod settings;
mod supervisor;
pub mod worker;

pub use capture::Capture;
pub use command::{Command, Exit, Outcome};
pub use denial::Denial;
pub use error::Error;
pub use policy::Policy;
pub use sandbox::{Backend, Sandbox};
pub use settings::{Choice, Settings};

/// Call this first in `main`. It lets the program serve as the step inside bubblewrap that adds Landlock, and
/// as the JavaScript worker, and does not return when started as either. A host that never calls it gets
/// bubblewrap and seccomp alone, and no JavaScript.
pub fn enter_if_asked() {
    worker::javascript::enter_if_asked();
    #[cfg(target_os = "linux")]
    linux::inner::enter_if_asked();
}
