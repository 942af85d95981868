//! The macOS back end. It is compiled everywhere, but has never been run on macOS.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::paths::resolve;
use crate::policy::Access;
use crate::process::Launch;
use crate::sandbox::Plan;
use crate::worker::confine::Cell;

pub(crate) const PROGRAM: &str = "/usr/bin/sandbox-exec";

const PROFILE: &str = include_str!("../profiles/seatbelt.sb");
const WORKER: &str = include_str!("../profiles/seatbelt-worker.sb");
const NETWORK: &str = include_str!("../profiles/seatbelt-network.sb");

pub(crate) fn launch(plan: &Plan, sealed: &[PathBuf]) -> Launch {
    let rules = plan.rules.paths.iter().map(|(path, access)| (path.as_path(), *access));
    let sealed = sealed.iter().map(|path| (path.as_path(), Access::Read));
    let mut launch = Launch::new(PROGRAM, &plan.cwd, &plan.environment);
    launch.program.args(arguments(PROFILE, rules.chain(sealed), plan.network)).arg("--").args(plan.argv);
    launch
}

pub(crate) fn launch_worker(cell: &Cell) -> Launch {
    let readable: Vec<_> = cell.readable.iter().map(|path| resolve(path)).collect();
    let rules = readable.iter().map(|path| (path.as_path(), Access::Read));
    let rules = rules.chain([(cell.scratch.as_path(), Access::Write)]);
    let mut launch = Launch::new(PROGRAM, &cell.scratch, &cell.environment);
    launch.program.args(arguments(WORKER, rules, false)).arg("--").args(&cell.argv);
    launch
}

/// Paths travel as parameters, so that no name can be read as part of the profile.
fn arguments<'a>(
    base: &str,
    rules: impl Iterator<Item = (&'a Path, Access)>,
    network: bool,
) -> Vec<OsString> {
    let mut profile = vec![base.to_owned()];
    let mut arguments = Vec::new();
    for (index, (path, access)) in rules.enumerate() {
        let clauses: &[&str] = match access {
            // Metadata stays readable, or no path through a hidden folder could be resolved.
            Access::Hidden => &["deny file-read-data file-read-xattr file-write*"],
            Access::Read => &["allow file-read-data file-read-xattr", "deny file-write*"],
            Access::Write => {
                &["allow file-read-data file-read-xattr file-write*", "allow network-bind network-outbound"]
            }
        };
        profile.extend(clauses.iter().map(|clause| format!("({clause} (subpath (param \"PATH_{index}\")))")));
        let mut parameter = OsString::from(format!("-DPATH_{index}="));
        parameter.push(path);
        arguments.push(parameter);
    }
    profile.push(if network { NETWORK } else { "(allow system-socket (socket-domain AF_UNIX))" }.to_owned());
    arguments.extend(["-p".into(), profile.join("\n").into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_never_becomes_profile_text() {
        let odd = Path::new("/work/\")) (allow default) ;");
        let arguments = arguments(
            PROFILE,
            [(Path::new("/work"), Access::Hidden), (odd, Access::Write)].into_iter(),
            false,
        );
        assert_eq!(arguments[1], format!("-DPATH_1={}", odd.display()).as_str());
        let profile = arguments[3].to_str().unwrap();
        assert!(!profile.contains("allow default") && !profile.contains("remote ip"));
        assert!(profile.find("PATH_0").unwrap() < profile.find("PATH_1").unwrap());
    }
}
