//! What a front end can show while a run goes on.

use praxis_check::Outcome;
use praxis_llm::Usage;

use crate::repl::Execution;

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
    /// A block of the model's code is about to run.
    Executing {
        /// The code, without credentials.
        code: &'a str,
        /// How many `rlm_query` calls it is under.
        depth: u32,
    },
    /// It has run.
    Executed {
        /// What the model is shown of it.
        execution: &'a Execution,
        /// How many `rlm_query` calls it is under.
        depth: u32,
    },
    /// A batch of sub-calls has begun, or one of them has ended.
    Queried {
        /// How many have ended.
        done: usize,
        /// How many the cache could not answer.
        total: usize,
        /// What the whole run has spent.
        spent: Usage,
    },
    /// Something that the user should know, such as that a request will be sent again.
    Notice(&'a str),
}
