//! Why a model gave no reply.

/// A model could not be chosen, reached or afforded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `models.yaml`, or a variable that it names, is incomplete or asks for the impossible.
    #[error("{0}")]
    Settings(String),
    /// The request is larger than the model's context window.
    #[error("the conversation does not fit the model's context window: {0}")]
    Overflow(String),
    /// The next request would pass a limit, so it was not sent.
    #[error("{0}")]
    Spent(String),
    /// The provider refused the request, or kept failing.
    #[error("provider `{provider}` failed{}: {reason}", after(*attempts))]
    Provider {
        /// Its name in `models.yaml`.
        provider: String,
        /// How many times the request was sent.
        attempts: u32,
        /// The last failure, and what to do about it.
        reason: String,
    },
}

fn after(attempts: u32) -> String {
    if attempts > 1 { format!(" {attempts} times") } else { String::new() }
}
