//! What came of running some code, for a person or a model.

use std::fmt::Write;

use praxis_sandbox::Exit;
use praxis_sandbox::worker::{End, Limits, Run};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::Settings;

/// The result of one run.
#[derive(Clone, Debug, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "scripts read these fields")]
pub struct Execution {
    /// Whether the code ran to its end.
    pub success: bool,
    /// What it printed, then the value of its last expression.
    pub output: String,
    /// What it wrote to standard error.
    pub stderr: String,
    /// The exception, or the limit that ended it.
    pub error: Option<String>,
    /// As a shell would give it: 124 after a timeout, and 137 when out of memory.
    pub exit_code: i32,
    /// Whether its time ran out.
    pub timed_out: bool,
    /// Whether its memory ran out.
    pub oom_killed: bool,
    /// Whether some output was cut.
    pub truncated: bool,
    /// Whether the variables of earlier runs are gone.
    pub state_lost: bool,
    /// How long it ran.
    pub execution_time_seconds: f64,
    /// The code's SHA-256.
    pub code_hash: String,
}

impl Execution {
    pub(super) fn of(code: &str, run: Run, limits: Limits, settings: &Settings) -> Self {
        let Run { end, stdout, stderr, cut_bytes, duration, state_lost } = run;
        let (exit_code, limit) = match end {
            End::Finished => (0, String::new()),
            End::TimedOut => (124, format!(" after {:.3} s", limits.time.as_secs_f64()).replace(".000", "")),
            End::OutOfMemory => {
                (137, format!(": the limit is {} MiB (`repl.memory_mb`)", settings.memory_mb))
            }
            End::Died(Exit::Signal(signal)) => (128 + signal, String::new()),
            End::Died(Exit::Code(code)) => (code.max(1), String::new()),
            _ => (1, String::new()),
        };
        let loss = if state_lost { "; its variables are gone" } else { "" };
        Self {
            success: exit_code == 0,
            output: stdout,
            stderr,
            error: (exit_code != 0).then(|| format!("{end}{limit}{loss}")),
            exit_code,
            timed_out: end == End::TimedOut,
            oom_killed: end == End::OutOfMemory,
            truncated: cut_bytes > 0,
            state_lost,
            execution_time_seconds: duration.as_secs_f64(),
            code_hash: Sha256::digest(code).iter().fold(String::new(), |mut hex, byte| {
                _ = write!(hex, "{byte:02x}");
                hex
            }),
        }
    }

    /// The output, standard error and the error, one after the other.
    pub fn text(&self) -> String {
        let parts = [&self.output, &self.stderr].into_iter().chain(&self.error).map(|part| part.trim_end());
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}
