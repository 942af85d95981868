//! Scans, as front ends see them: the scanners, with what the user and the store know about their findings.

mod dismissal;
mod improve;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use praxis_memory::{Kind, Memory, Status};
pub use praxis_scan::*;
use serde_json::Value;

pub use self::dismissal::Dismissal;
pub use self::improve::{Attempt, Goal, Improvement, Iteration};
use crate::settings::from_yaml;
use crate::{Error as Failure, Praxis, read_optional};

/// What to scan, and which findings to keep.
#[derive(Debug, Clone)]
pub struct Scan {
    /// Which scanner.
    pub job: Job,
    /// Files and folders. For `deps`, those to search for credentials.
    pub paths: Vec<PathBuf>,
    /// More paths to leave out, written as in `.gitignore`.
    pub exclude: Vec<String>,
    /// The lowest severity that blocks.
    pub threshold: Severity,
    /// Keep only what has been added since this git reference.
    pub diff: Option<String>,
    /// Keep only what this earlier JSON report does not have.
    pub baseline: Option<PathBuf>,
    /// A folder for the store of dismissals and fixes, in place of the user's own.
    pub memory_dir: Option<PathBuf>,
}

/// A scanner.
#[derive(Debug, Clone)]
pub enum Job {
    /// Security and quality.
    Review,
    /// Security.
    Audit,
    /// Dependencies.
    Deps {
        /// The files that pin them. With none, they are looked for.
        manifests: Vec<PathBuf>,
        /// OSV records to use in place of the service.
        advisories: Option<PathBuf>,
    },
}

/// Where a review goes.
#[derive(Debug, Clone, Copy)]
pub struct Destination<'a> {
    /// `OWNER/NAME`
    pub repository: &'a str,
    /// The pull request's number.
    pub number: u64,
    /// The commit that was scanned, if not the latest.
    pub commit: Option<&'a str>,
    /// Post nothing.
    pub dry_run: bool,
}

impl Praxis {
    /// Runs a scanner. No model is loaded, and no store is created.
    pub fn scan(&self, scan: &Scan) -> Result<Report, Failure> {
        let (root, cwd) = (&self.project.root, &self.project.cwd);
        let mut settings = self.settings.scan.clone();
        settings.exclude.extend(scan.exclude.iter().cloned());
        let scanner = Scanner { root, cwd, settings: &settings, models: &self.scan_models()? };
        let mut report = match &scan.job {
            Job::Deps { manifests, advisories } => {
                let local =
                    advisories.clone().or_else(|| settings.advisories.as_ref().map(|path| root.join(path)));
                let service = || Advisories::Service {
                    url: settings.osv_url.clone(),
                    cache: self.project.home.join("cache/osv"),
                };
                local.is_none().then(|| self.project.create_home()).transpose()?;
                scanner.dependencies(
                    manifests,
                    &scan.paths,
                    &local.map_or_else(service, Advisories::Local),
                )?
            }
            job => scanner.code(
                if scan.paths.is_empty() { std::slice::from_ref(cwd) } else { &scan.paths },
                matches!(job, Job::Review),
            )?,
        };
        report.threshold = scan.threshold;
        if let Some(reference) = &scan.diff {
            let changed = ChangedLines::since(root, reference)?;
            report.preexisting += report.remove(|finding| !changed.touches(finding));
        }
        if let Some(baseline) = &scan.baseline {
            let known = fingerprints(&cwd.join(baseline))?;
            report.preexisting += report.remove(|finding| known.contains(&finding.fingerprint));
        }
        if !report.findings.is_empty() {
            self.apply_memory(scan, &mut report)?;
        }
        Ok(report)
    }

    /// Scans for a pull request, and posts the findings that are at the threshold and in its diff.
    /// A dry run with no token asks GitHub nothing, and takes every line to be in the diff.
    pub fn review_pull_request(
        &self,
        scan: &Scan,
        to: Destination,
    ) -> Result<(Report, Review, Option<Posted>), Failure> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let (url, token) = (variable("GITHUB_API_URL"), variable("GITHUB_TOKEN"));
        if token.is_none() && !to.dry_run {
            return Err(Failure::NoToken);
        }
        let is_online = token.is_some() || url.is_some();
        let pull = PullRequest::new(url.as_deref(), token, to.repository, to.number)?;
        let mut report = self.scan(scan)?;
        report.remove(|finding| finding.severity < scan.threshold);
        let changed = is_online.then(|| pull.changed_lines(&mut report.notes)).transpose()?;
        match &changed {
            Some(changed) => report.preexisting += report.remove(|finding| !changed.touches(finding)),
            None => report
                .notes
                .push("Without GITHUB_TOKEN the diff is not known, so every finding is shown".into()),
        }
        let review = Review::of(&report, changed.as_ref());
        let posted = (!to.dry_run).then(|| pull.post(&review, to.commit)).transpose()?;
        Ok((report, review, posted))
    }

    /// Drops dismissed findings, and puts a remembered fix beside the first finding of its kind.
    fn apply_memory(&self, scan: &Scan, report: &mut Report) -> Result<(), Failure> {
        let mut dismissed: HashSet<_> =
            self.shared_dismissals()?.into_iter().map(|dismissal| dismissal.fingerprint).collect();
        let folder = self.store_folder(scan.memory_dir.as_deref());
        let memory = folder
            .join("store.db")
            .exists()
            .then(|| self.scan_memory(scan.memory_dir.as_deref()))
            .transpose()?;
        if let Some(memory) = &memory {
            dismissed.extend(dismissal::stored(memory)?.into_iter().map(|(_, fingerprint)| fingerprint));
        }
        report.dismissed = report.remove(|finding| dismissed.contains(&finding.fingerprint));
        let (Some(memory), mut seen) = (memory, HashSet::new()) else { return Ok(()) };
        for finding in report.findings.iter_mut().filter(|finding| seen.insert(finding.rule)) {
            let lessons = memory
                .find_by_keys(&[fix_key(finding.rule)])?
                .into_iter()
                .filter(|record| record.kind == Kind::Lesson);
            let usable =
                lessons.filter(|lesson| matches!(lesson.status, Status::Verified | Status::Unverified));
            finding.known_fix = usable
                .max_by_key(|lesson| (lesson.status == Status::Verified, lesson.created_at))
                .map(|lesson| {
                    // A store inside the project may have come with it, and so proves nothing here.
                    let status = if folder.starts_with(&self.project.root) {
                        Status::Unverified
                    } else {
                        lesson.status
                    };
                    let lesson = lesson.abridged();
                    KnownFix {
                        diff: lesson.diff().unwrap_or_default().to_owned(),
                        id: lesson.id,
                        status: status.to_string(),
                    }
                });
        }
        Ok(())
    }

    fn store_folder(&self, chosen: Option<&Path>) -> PathBuf {
        chosen.map_or_else(|| self.project.home.clone(), |folder| self.project.cwd.join(folder))
    }

    fn scan_memory(&self, chosen: Option<&Path>) -> Result<Memory, Failure> {
        Ok(Memory::open(&self.store_folder(chosen), &self.project.root, &self.settings.memory)?)
    }

    /// The user's and the project's own descriptions of libraries.
    fn scan_models(&self) -> Result<Vec<ModelFile>, Failure> {
        let folders = [self.project.home.clone()].into_iter().chain(self.project.settings_folder());
        let read = |path: PathBuf| read_optional(&path)?.map(|text| from_yaml(&path, &text)).transpose();
        folders.map(|folder| read(folder.join("scan.yaml"))).filter_map(Result::transpose).collect()
    }
}

/// The key under which fixes for a rule, and attempts at one, are stored.
fn fix_key(rule: Rule) -> String {
    format!("fix:{rule}")
}

fn fingerprints(report: &Path) -> Result<HashSet<String>, Failure> {
    let text = std::fs::read_to_string(report).map_err(Failure::file("read", report))?;
    let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let problem =
        "a baseline is a report that `--format json --output FILE` wrote, and this is not one".to_owned();
    let findings =
        json["findings"].as_array().ok_or(Failure::Settings { path: report.to_owned(), problem })?;
    Ok(findings.iter().filter_map(|finding| finding["fingerprint"].as_str()).map(str::to_owned).collect())
}
