//! Dependencies with published advisories.

mod advisory;
mod archive;
mod manifests;
mod osv;
mod requirements;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use serde::Serialize;

use self::advisory::Vulnerability;
use crate::files::{File, Files, Target};
use crate::finding::{Confidence, Draft, Place, fingerprint};
use crate::{Error, Finding, Problem, Report, Rule};

/// Where advisories come from.
#[derive(Debug, Clone)]
pub enum Advisories {
    /// A zip or folder of OSV records.
    Local(PathBuf),
    /// The OSV service.
    Service {
        /// Its address, if not the public one.
        url: Option<String>,
        /// A folder to keep its answers in.
        cache: PathBuf,
    },
}

/// A dependency that has no one version to look up.
#[derive(Debug, Clone, Serialize)]
pub struct Unchecked {
    /// Its normalised name, if it has one.
    pub package: String,
    /// As it is written.
    pub requirement: String,
    /// The file, from the current folder.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
}

/// What a line of a manifest says.
#[derive(Debug, PartialEq, Eq)]
enum Entry {
    Pinned {
        name: String,
        version: String,
    },
    /// A range, or code from somewhere other than the index.
    Loose {
        name: String,
    },
    Include(String),
    Invalid(String),
}

type Entries = Vec<(Range<usize>, Entry)>;

/// Adds to `report` the advisories for what `named` pins, or for what the project does if that is
/// empty. Having no manifest is an error unless `is_optional`.
pub(crate) fn audit(
    files: &Files,
    named: &[PathBuf],
    advisories: &Advisories,
    is_optional: bool,
    report: &mut Report,
) -> Result<(), Error> {
    let here = [PathBuf::from(".")];
    let mut pending = files.find(if named.is_empty() { &here } else { named }, &mut report.errors);
    pending.retain(|target| target.is_named || manifests::is_manifest(&target.path));
    if pending.is_empty() && report.errors.is_empty() && !is_optional {
        return Err(Error::NoManifest(files.cwd.to_owned()));
    }
    pending.reverse();
    let (mut seen, mut pins) = (BTreeSet::new(), BTreeMap::new());
    while let Some(target) = pending.pop() {
        let read = if seen.insert(target.path.clone()) { files.read(&target) } else { Ok(None) };
        let Some(file) = read.map_err(|problem| report.errors.push(problem)).ok().flatten().map(Rc::new)
        else {
            continue;
        };
        report.files_scanned += 1;
        for (span, entry) in manifests::read(&file.path, &file.text) {
            let line = file.position(span.start).0;
            match entry {
                Entry::Pinned { name, version } => {
                    _ = pins.entry((name, version)).or_insert((Rc::clone(&file), span));
                }
                Entry::Loose { name } => report.unpinned.push(Unchecked {
                    package: name,
                    requirement: file.masked(span),
                    file: file.name.clone(),
                    line,
                }),
                Entry::Include(path) => pending.extend(
                    files
                        .find(&[file.path.with_file_name(path)], &mut report.errors)
                        .into_iter()
                        .filter(|target: &Target| target.is_named),
                ),
                Entry::Invalid(message) => report.errors.push(Problem {
                    file: file.name.clone(),
                    line: Some(line),
                    message: praxis_secrets::redact(&message).text.into_owned(),
                }),
            }
        }
    }
    // A range in one file is settled by a pin in another, as by a lock file.
    let pinned: BTreeSet<_> = pins.keys().map(|(name, _)| name.as_str()).collect();
    report.unpinned.retain(|loose| !pinned.contains(loose.package.as_str()));
    report.dependencies_scanned = pins.len();
    let records = match advisories {
        Advisories::Local(path) => archive::read(&files.cwd.join(path), &pinned)?,
        Advisories::Service { url, cache } => {
            osv::fetch(url.as_deref(), cache, &pins.keys().collect::<Vec<_>>(), &mut report.notes)?
        }
    };
    let by_package = advisory::by_package(&records);
    for ((name, version), (file, span)) in &pins {
        let found = advisory::affecting(by_package.get(name).map_or(&[], Vec::as_slice), name, version);
        report
            .findings
            .extend(found.into_iter().map(|vulnerability| finding(file, span.clone(), vulnerability)));
    }
    Ok(())
}

fn finding(file: &File, span: Range<usize>, vulnerability: Vulnerability) -> Finding {
    let Vulnerability { package, severity, summary, details } = vulnerability;
    let (rule, place) = (Rule::VulnerableDependency, Place { file, span });
    let unrated = if package.unrated { " The advisory is unrated, so it counts as HIGH." } else { "" };
    Finding {
        kind: "CVE",
        title: format!("{} in {} {}: {summary}", package.cve_id, package.name, package.version),
        description: format!("{details}{unrated}"),
        remediation: package.fixed_version.as_ref().map_or_else(
            || {
                "No version has a fix. Check whether you use the affected part, or replace the package."
                    .to_owned()
            },
            |fixed| format!("Upgrade {} to {fixed} or later.", package.name),
        ),
        fingerprint: fingerprint(&[&package.name, &package.cve_id]),
        package: Some(package),
        ..Draft {
            rule,
            severity,
            confidence: Confidence::High,
            place,
            path: Vec::new(),
            is_suppressed: false,
            fix: Vec::new(),
            note: None,
        }
        .into()
    }
}

/// A package's name as the index knows it.
fn normalised(name: &str) -> String {
    name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-").to_lowercase()
}
