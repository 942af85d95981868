//! OSV records, and which versions they affect.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use pep440_rs::Version;
use serde::Deserialize;

use super::normalised;
use crate::{Package, Severity};

const SUMMARY_CHARS: usize = 100;
const DETAILS_CHARS: usize = 600;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: String,
    aliases: Option<Vec<String>>,
    withdrawn: Option<String>,
    summary: String,
    details: String,
    severity: Vec<Score>,
    affected: Vec<Affected>,
    database_specific: serde_json::Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Affected {
    package: BTreeMap<String, String>,
    ranges: Vec<Range>,
    versions: Vec<String>,
    severity: Vec<Score>,
}

#[derive(Debug, Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    events: Vec<BTreeMap<String, String>>,
}

#[derive(Debug, Deserialize)]
struct Score {
    score: String,
}

/// One fault in one version, from all the records about it.
pub struct Vulnerability {
    pub package: Package,
    pub severity: Severity,
    pub summary: String,
    pub details: String,
}

/// The records that stand, under each package that they name.
pub fn by_package(records: &[Record]) -> HashMap<String, Vec<&Record>> {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for record in records.iter().filter(|record| record.withdrawn.is_none()) {
        record
            .packages()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .for_each(|name| index.entry(name).or_default().push(record));
    }
    index
}

/// The faults in one version of a package. Records that share an id are one fault.
pub fn affecting(records: &[&Record], name: &str, version: &str) -> Vec<Vulnerability> {
    let mut groups: Vec<(BTreeSet<&str>, Vec<&Record>)> = Vec::new();
    for record in records.iter().filter(|record| record.affects(name, version)) {
        let mut group = (
            record.aliases.iter().flatten().chain([&record.id]).map(String::as_str).collect::<BTreeSet<_>>(),
            vec![*record],
        );
        for (ids, records) in groups.extract_if(.., |(ids, _)| !ids.is_disjoint(&group.0)).collect::<Vec<_>>()
        {
            group.0.extend(ids);
            group.1.extend(records);
        }
        group.1.sort_by_key(|record| &record.id);
        groups.push(group);
    }
    groups.iter().map(|(ids, records)| vulnerability(ids, records, name, version)).collect()
}

fn vulnerability(ids: &BTreeSet<&str>, records: &[&Record], name: &str, version: &str) -> Vulnerability {
    let vectors = records.iter().flat_map(|record| {
        record.severity.iter().chain(record.about(name).flat_map(|affected| &affected.severity))
    });
    let cvss_score = vectors
        .filter_map(|vector| vector.score.parse::<cvss::Cvss>().ok())
        .map(|vector| vector.score())
        .reduce(f64::max);
    let labelled =
        records.iter().filter_map(|record| record.database_specific["severity"].as_str()?.parse().ok()).max();
    let severity = cvss_score.map(Severity::of_score).or(labelled);
    let current = version.parse::<Version>().ok();
    let fixes = records
        .iter()
        .flat_map(|record| record.about(name))
        .flat_map(Affected::events)
        .flatten()
        .filter(|(_, event, _)| *event == "fixed");
    let later = fixes.filter(|(fixed, _, text)| {
        Some(fixed) > current.as_ref() && records.iter().all(|record| !record.affects(name, text))
    });
    let text = |field: fn(&Record) -> &str| {
        records.iter().map(|record| field(record).trim()).find(|text| !text.is_empty())
    };
    let details = text(|record| &record.details)
        .or(text(|record| &record.summary))
        .unwrap_or("The advisory gives no details.");
    Vulnerability {
        package: Package {
            name: name.to_owned(),
            version: version.to_owned(),
            cve_id: ids
                .iter()
                .find(|id| id.starts_with("CVE-"))
                .map_or_else(|| records[0].id.clone(), |id| (*id).to_owned()),
            aliases: ids.iter().map(|id| (*id).to_owned()).collect(),
            fixed_version: later.min().map(|(_, _, text)| text.to_owned()),
            cvss_score,
            unrated: severity.is_none(),
        },
        severity: severity.unwrap_or(Severity::High),
        summary: shortened(text(|record| &record.summary).unwrap_or(details), SUMMARY_CHARS),
        details: shortened(details, DETAILS_CHARS),
    }
}

impl Record {
    pub fn packages(&self) -> impl Iterator<Item = String> {
        self.affected.iter().filter_map(Affected::name)
    }

    fn about(&self, name: &str) -> impl Iterator<Item = &Affected> {
        self.affected.iter().filter(move |affected| affected.name().as_deref() == Some(name))
    }

    fn affects(&self, name: &str, version: &str) -> bool {
        let parsed = version.parse::<Version>().ok().map(Version::without_local);
        let is_listed = |listed: &String| {
            listed == version || (parsed.is_some() && listed.parse::<Version>().ok() == parsed)
        };
        self.about(name).any(|affected| {
            parsed.as_ref().is_some_and(|version| affected.events().any(|events| is_within(version, events)))
                || affected.versions.iter().any(is_listed)
        })
    }
}

/// A bound of a range: its version, what happens there, and the version as written.
type Event<'r> = (Version, &'r str, &'r str);

impl Affected {
    fn name(&self) -> Option<String> {
        self.package
            .get("name")
            .filter(|_| self.package.get("ecosystem").is_some_and(|ecosystem| ecosystem == "PyPI"))
            .map(|name| normalised(name))
    }

    /// The events of each range. One with a bound that is not a version cannot be ordered, and
    /// is left to the record's list of versions.
    fn events(&self) -> impl Iterator<Item = Vec<Event<'_>>> {
        self.ranges.iter().filter(|range| range.kind != "GIT").filter_map(|range| {
            let events = range.events.iter().flatten().filter(|(event, _)| *event != "limit");
            events
                .map(|(event, text)| {
                    Some((
                        if text == "0" { "0.dev0" } else { text }.parse().ok()?,
                        event.as_str(),
                        text.as_str(),
                    ))
                })
                .collect()
        })
    }
}

fn is_within(version: &Version, mut events: Vec<Event>) -> bool {
    // At one version, a range that ends gives way to one that begins.
    events.sort_by_key(|(bound, event, _)| {
        (bound.clone(), ["fixed", "introduced"].iter().position(|kind| kind == event).unwrap_or(2))
    });
    let passed =
        events.iter().rfind(
            |(bound, event, _)| if *event == "last_affected" { bound < version } else { bound <= version },
        );
    passed.is_some_and(|(_, event, _)| *event == "introduced")
}

fn shortened(text: &str, most: usize) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match text.char_indices().nth(most) {
        Some((end, _)) => {
            format!("{}…", text[..end].rsplit_once(' ').map_or(&text[..end], |(words, _)| words))
        }
        None => text,
    }
}
