//! The lists under `profiles/`.

pub(crate) const WORKER_FILES: &str = include_str!("../profiles/worker-files.txt");
pub(crate) const CREDENTIALS: &str = include_str!("../profiles/credentials.txt");
pub(crate) const PROTECTED: &str = include_str!("../profiles/protected.txt");
pub(crate) const VARIABLES: &str = include_str!("../profiles/variables.txt");

/// A list's lines, without blanks and comments.
pub(crate) fn lines(list: &'static str) -> impl Iterator<Item = &'static str> {
    list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}
