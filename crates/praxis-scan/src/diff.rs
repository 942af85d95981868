//! Which lines a change added.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Error, Finding};

/// The added lines of each file, by its path from the project's root.
#[derive(Debug, Default)]
pub struct ChangedLines {
    /// None for a file that is new as a whole.
    files: HashMap<String, Option<BTreeSet<usize>>>,
    /// The lines that come straight after deleted ones.
    gaps: HashMap<String, BTreeSet<usize>>,
}

impl ChangedLines {
    /// What the working tree has added since it parted from `reference`, untracked files included.
    pub fn since(root: &Path, reference: &str) -> Result<Self, Error> {
        let base = git(root, &["merge-base", "--end-of-options", reference, "HEAD"])?;
        let diff = [
            "diff",
            "-U0",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--no-prefix",
            "--relative",
            "--ignore-submodules",
            "-M",
            base.trim(),
            "--",
        ];
        let mut changed = Self::default();
        for file in format!("\n{}", git(root, &diff)?).split("\ndiff --git ") {
            let Some((name, patch)) = file.split_once("\n+++ ").and_then(|(_, rest)| rest.split_once('\n'))
            else {
                continue;
            };
            let name = name.trim_end_matches('\t');
            changed.add_patch(&serde_json::from_str(name).unwrap_or_else(|_| name.to_owned()), patch);
        }
        let untracked = git(root, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        changed.files.extend(untracked.split_terminator('\0').map(|name| (name.to_owned(), None)));
        Ok(changed)
    }

    /// Adds a file's hunks, in unified form.
    pub(crate) fn add_patch(&mut self, file: &str, patch: &str) {
        let (mut added, mut number) = (BTreeSet::new(), 0usize);
        for line in patch.lines() {
            if let Some(header) = pattern!(r"^@@ -\S+ \+([0-9]+)(,0)?").captures(line) {
                // A hunk with no lines of its own is numbered by the line above it.
                number = header[1].parse().unwrap_or(0usize).saturating_add(header.get(2).is_some().into());
            } else if line.starts_with('-') {
                self.gaps.entry(file.to_owned()).or_default().insert(number);
            } else if !line.starts_with('\\') {
                added.extend(line.starts_with('+').then_some(number));
                number = number.saturating_add(1);
            }
        }
        self.files.insert(file.to_owned(), Some(added));
    }

    /// Adds a file of which it is known only that it changed.
    pub(crate) fn add_whole(&mut self, file: &str) {
        self.files.insert(file.to_owned(), None);
    }

    /// Whether the change added a line of the finding, or of the path that leads to it, or deleted
    /// one on the way, which may have been a guard.
    pub fn touches(&self, finding: &Finding) -> bool {
        let entered = finding.path.iter().rfind(|step| step.key == finding.key && step.line < finding.line);
        let lost_a_line = entered
            .zip(self.gaps.get(&finding.key))
            .is_some_and(|(step, gaps)| gaps.range(step.line + 1..=finding.line).next().is_some());
        lost_a_line
            || self.files.get(&finding.key).is_some_and(Option::is_none)
            || self.anchor(finding).is_some()
    }

    /// The added line that stands best for a finding: its own, or else the last on its path.
    pub(crate) fn anchor<'f>(&self, finding: &'f Finding) -> Option<(&'f str, usize)> {
        let steps = finding.path.iter().rev().map(|step| (step.key.as_str(), step.line..=step.line));
        [(finding.key.as_str(), finding.line..=finding.end_line)]
            .into_iter()
            .chain(steps)
            .find_map(|(file, lines)| Some((file, *self.files.get(file)?.as_ref()?.range(lines).next()?)))
    }
}

fn git(root: &Path, args: &[&str]) -> Result<String, Error> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"])
        .args(args)
        .current_dir(root);
    match git.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) if output.stderr.is_empty() => Err(Error::Git("the two have no commit in common".into())),
        Ok(output) => Err(Error::Git(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
        Err(error) => Err(Error::Git(error.to_string())),
    }
}
