//! What a front end can show while a run goes on.

use praxis_check::Outcome;

/// A listener for a run's events.
pub type Events<'a> = &'a mut dyn FnMut(Event);

/// One step of a run.
#[derive(Debug)]
pub enum Event<'a> {
    /// A request is on its way to the model.
    Asking,
    /// The model said this on its way.
    Said(&'a str),
    /// A tool is about to run.
    Calling {
        /// The tool's name.
        tool: &'a str,
        /// The file or the command, without credentials.
        subject: &'a str,
    },
    /// A call was refused, or part of it was undone.
    Refused(&'a str),
    /// The runtime is about to run the task's check.
    Checking {
        /// The command, without credentials.
        check: &'a str,
        /// Whether this run is to see how things stand before the model's first change.
        first: bool,
    },
    /// A check ran, whether the model or the runtime asked for it.
    Checked(&'a Outcome),
    /// Something that the user should know, such as that a request will be sent again.
    Notice(&'a str),
}
