//! Finds what the sandbox refused in a failed command's output.
//!
//! The kernel does not say, so an error message is only a lead. It counts when the policy does forbid what it
//! names, and the same act would have been possible outside.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::Backend;
use crate::paths::resolve;
use crate::policy::Access;
use crate::protected::Protected;
use crate::sandbox::Plan;

const MAX_DENIALS: usize = 5;

/// Bounds the file system look-ups for an output that is all errors.
const MAX_LEADS: usize = 2000;
const MAX_PATHS_IN_LINE: usize = 8;

/// Something that the policy forbids. Its message names the setting that would allow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    /// Reading a hidden path.
    Read(PathBuf),
    /// Writing outside the workspace.
    Write(PathBuf),
    /// Changing a file that other programs run or obey.
    Protected(PathBuf),
    /// Using the network.
    Network,
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (act, path, why, setting) = match self {
            Self::Read(path) => ("reading", path, "", "readable"),
            Self::Write(path) => ("writing to", path, "", "writable"),
            Self::Protected(path) => ("changing", path, ", which takes effect outside it", "writable"),
            Self::Network => {
                return f.write_str(
                    "the sandbox has no network; to allow it, set `sandbox.network: true` in config.yaml",
                );
            }
        };
        let path = path.display();
        write!(
            f,
            "the sandbox forbids {act} {path}{why}; to allow it, add it to `sandbox.{setting}` in config.yaml"
        )
    }
}

impl std::error::Error for Denial {}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Symptom {
    Offline,
    ConnectionRefused,
    ReadOnly,
    Forbidden,
    Missing,
}

/// How C libraries, Node, curl, Go and Cargo word each symptom, in lower case.
const WORDINGS: &[(Symptom, &[&str])] = &[
    (
        Symptom::Offline,
        &[
            "network is unreachable",
            "enetunreach",
            "temporary failure in name resolution",
            "eai_again",
            "could not resolve host",
            "dial tcp: lookup",
            "offline mode (--offline)",
            "--offline was specified",
        ],
    ),
    (Symptom::ConnectionRefused, &["connection refused", "econnrefused", "failed to connect"]),
    (Symptom::ReadOnly, &["read-only file system", "device or resource busy"]),
    (Symptom::Forbidden, &["permission denied", "operation not permitted"]),
    (Symptom::Missing, &["no such file", "directory nonexistent"]),
];

/// The denials, and every distinct line of the output that told of one.
pub(crate) fn find(
    output: &str,
    backend: Backend,
    plan: &Plan,
    protected: &Protected,
) -> (Vec<Denial>, Vec<String>) {
    let leads = output.lines().filter_map(|line| {
        let lower = line.to_ascii_lowercase();
        let (symptom, _) =
            WORDINGS.iter().find(|(_, words)| words.iter().any(|word| lower.contains(word)))?;
        Some((*symptom, line.trim()))
    });
    let (mut denials, mut lines, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (symptom, line) in leads.filter(|(_, line)| seen.insert(*line)).take(MAX_LEADS) {
        let denial = match symptom {
            Symptom::Offline => (!plan.network).then_some(Denial::Network),
            Symptom::ConnectionRefused => {
                (!plan.network && names_outside_server(line)).then_some(Denial::Network)
            }
            _ => named_paths(line)
                .take(MAX_PATHS_IN_LINE)
                .find_map(|path| judge(symptom, resolve(&plan.cwd.join(path)), backend, plan, protected)),
        };
        lines.extend(denial.is_some().then(|| line.to_owned()));
        denials.extend(denial.filter(|denial| !denials.contains(denial)));
    }
    denials.truncate(MAX_DENIALS);
    (denials, lines)
}

fn judge(
    symptom: Symptom,
    path: PathBuf,
    backend: Backend,
    plan: &Plan,
    protected: &Protected,
) -> Option<Denial> {
    use rustix::fs::{Access as Mode, access};
    // Bubblewrap refuses with read-only mounts and empty folders, the others with a permission error.
    let mounts = backend == Backend::Bubblewrap;
    let refused_write = symptom == if mounts { Symptom::ReadOnly } else { Symptom::Forbidden };
    let writable_outside = || {
        path.ancestors().find(|path| path.exists()).is_some_and(|path| access(path, Mode::WRITE_OK).is_ok())
    };
    let readable_outside = || access(&path, Mode::READ_OK).is_ok();
    match plan.rules.access(&path) {
        Access::Write => (refused_write && backend != Backend::Landlock && protected.covers(&path))
            .then_some(Denial::Protected(path)),
        Access::Hidden if symptom != Symptom::ReadOnly && readable_outside() => Some(Denial::Read(path)),
        _ if refused_write && writable_outside() => Some(Denial::Write(path)),
        #[cfg(target_os = "linux")]
        Access::Read if mounts && symptom == Symptom::Missing && crate::linux::veil::covers(&path) => {
            readable_outside().then_some(Denial::Read(path))
        }
        _ => None,
    }
}

/// The words of an error message that may be the path it is about.
fn named_paths(line: &str) -> impl Iterator<Item = &Path> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:^|[\s(=])(?:['"`‘]([^'"`’]+)['"`’]|([^\s'"`‘’(),]+))"#)
            .expect("the pattern is valid")
    });
    WORD.captures_iter(line).filter_map(|word| {
        if let Some(quoted) = word.get(1) {
            return Some(Path::new(quoted.as_str()));
        }
        // Neither the program that speaks, as in `/bin/sh: …`, nor a place in its source, as in `a.py:3:`.
        let bare = word.get(2)?;
        let path = bare.as_str().trim_end_matches([':', ';']);
        (bare.start() > 0 && !path.contains(':') && (path.contains('/') || path.starts_with('.')))
            .then(|| Path::new(path))
    })
}

/// Whether the line names a local port that a server outside the sandbox listens on.
fn names_outside_server(line: &str) -> bool {
    static PORT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:localhost|127\.0\.0\.1|::1)[^0-9]{1,12}([0-9]{2,5})").expect("the pattern is valid")
    });
    let Some(port) = PORT.captures(line).and_then(|found| found[1].parse::<u16>().ok()) else { return false };
    let local = format!(":{port:04X}");
    let listens = |socket: &str| {
        let fields: Vec<_> = socket.split_whitespace().collect();
        matches!(fields[..], [_, address, _, "0A", ..] if address.ends_with(&local))
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(std::fs::read_to_string);
    tables.iter().flatten().any(|table| table.lines().any(listens))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_is_found_however_a_tool_words_it() {
        for (line, path) in [
            ("/bin/sh: 1: cannot create /srv/a.txt: Permission denied", "/srv/a.txt"),
            ("touch: cannot touch ‘/srv/a b’: Read-only file system", "/srv/a b"),
            ("E   PermissionError: [Errno 13] Permission denied: '../a'", "../a"),
            ("Error: EROFS: read-only file system, open '/srv/a'", "/srv/a"),
            ("    /src/a_test.go:9: open /srv/a: permission denied", "/srv/a"),
            ("python3: can't open file '/srv/a.py': [Errno 13] Permission denied", "/srv/a.py"),
            ("bash: line 1: .env: Read-only file system", ".env"),
        ] {
            assert_eq!(named_paths(line).collect::<Vec<_>>(), [Path::new(path)], "{line}");
        }
    }
}
