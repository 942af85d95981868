//! The two Linux back ends and their parts.

pub(crate) mod bubblewrap;
pub(crate) mod inner;
pub(crate) mod landlock;
pub(crate) mod orphans;
mod seccomp;
pub(crate) mod veil;

/// How many more processes and threads a command may start.
const MAX_NEW_TASKS: u64 = 8192;

/// A limit that stops a fork loop. The kernel counts all of the user's tasks, so it is set above today's total.
pub(crate) fn task_limit() -> Option<u64> {
    let load = std::fs::read_to_string("/proc/loadavg").ok()?;
    let (_, total) = load.split_whitespace().nth(3)?.split_once('/')?;
    Some(total.parse::<u64>().ok()? + MAX_NEW_TASKS)
}
