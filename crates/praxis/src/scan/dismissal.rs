//! Findings that someone has judged not to be faults.

use std::path::{Path, PathBuf};

use praxis_memory::{Draft, Memory};
use praxis_scan::Severity;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Job, Scan};
use crate::settings::from_yaml;
use crate::{Error, Praxis, read_optional};

const KEY: &str = "dismissal";

/// Why one finding is not a fault.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dismissal {
    /// The finding's fingerprint.
    pub fingerprint: String,
    /// The finding in a few words, for whoever reads this.
    #[serde(default)]
    pub finding: String,
    /// The reason.
    pub reason: String,
}

impl Praxis {
    /// Dismisses the findings at `target`, a fingerprint or `FILE:LINE`. They are remembered in the
    /// store, or if `share` in a file for the team to commit.
    pub fn dismiss(
        &self,
        target: &str,
        reason: &str,
        share: bool,
        memory_dir: Option<&Path>,
    ) -> Result<Vec<Dismissal>, Error> {
        if reason.trim().is_empty() {
            return Err(Error::Dismissal("a dismissal needs a reason".into()));
        }
        let place = target
            .rsplit_once(':')
            .and_then(|(file, line)| Some((PathBuf::from(file), line.parse::<usize>().ok()?)));
        let (paths, memory_dir) = (vec![self.project.root.clone()], memory_dir.map(Path::to_owned));
        let scan = Scan {
            job: Job::Review,
            paths,
            exclude: Vec::new(),
            threshold: Severity::Info,
            diff: None,
            baseline: None,
            memory_dir,
        };
        let place =
            place.map(|(file, line)| (self.project.cwd.join(file).canonicalize().unwrap_or_default(), line));
        let mut findings = self.scan(&scan)?.findings;
        findings.retain(|finding| {
            finding.fingerprint == target || place == Some((finding.location.clone(), finding.line))
        });
        let dismissal = |fingerprint: &str, finding| Dismissal {
            fingerprint: fingerprint.to_owned(),
            finding,
            reason: praxis_secrets::redact(reason).text.into_owned(),
        };
        let mut dismissals: Vec<_> = findings
            .iter()
            .map(|found| dismissal(&found.fingerprint, format!("{} in {}", found.rule, found.key)))
            .collect();
        // An advisory's fingerprint cannot be confirmed without looking it up again.
        if dismissals.is_empty() && target.len() == 16 && target.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            dismissals.push(dismissal(target, "an advisory, or a finding that is not there now".into()));
        }
        if dismissals.is_empty() {
            return Err(Error::Dismissal(format!(
                "`{target}` is neither a finding's fingerprint nor the FILE:LINE of one"
            )));
        }
        if share {
            self.share(self.shared_dismissals()?.into_iter().chain(dismissals.clone()).collect())?;
            return Ok(dismissals);
        }
        let memory = self.scan_memory(scan.memory_dir.as_deref())?;
        for Dismissal { fingerprint, finding, reason } in &dismissals {
            let draft = Draft::note(format!("Dismissed as not a fault: {finding}. {reason}"));
            memory.add_unembedded(Draft {
                keys: vec![KEY.into()],
                detail: json!({"fingerprint": fingerprint}),
                ..draft
            })?;
        }
        Ok(dismissals)
    }

    /// Has a dismissed finding reported again.
    pub fn undismiss(&self, fingerprint: &str, memory_dir: Option<&Path>) -> Result<(), Error> {
        let (memory, mut shared) = (self.scan_memory(memory_dir)?, self.shared_dismissals()?);
        let own: Vec<_> = stored(&memory)?.into_iter().filter(|(_, other)| other == fingerprint).collect();
        own.iter().try_for_each(|(id, _)| memory.delete(id))?;
        if shared.extract_if(.., |dismissal| dismissal.fingerprint == fingerprint).count() > 0 {
            return self.share(shared);
        }
        if own.is_empty() {
            Err(Error::Dismissal(format!("no finding `{fingerprint}` has been dismissed")))
        } else {
            Ok(())
        }
    }

    pub(super) fn shared_dismissals(&self) -> Result<Vec<Dismissal>, Error> {
        let path = self.dismissals_file();
        from_yaml(&path, &read_optional(&path)?.unwrap_or_default())
    }

    /// Sorted, so that two people's additions seldom collide.
    fn share(&self, mut dismissals: Vec<Dismissal>) -> Result<(), Error> {
        dismissals.reverse();
        dismissals.sort_by(|a, b| a.fingerprint.cmp(&b.fingerprint));
        dismissals.dedup_by(|a, b| a.fingerprint == b.fingerprint);
        let path = self.dismissals_file();
        let write = || -> std::io::Result<()> {
            let folder = path.parent().unwrap_or(&path);
            std::fs::create_dir_all(folder)?;
            std::fs::write(&path, serde_saphyr::to_string(&dismissals).map_err(std::io::Error::other)?)
        };
        write().map_err(Error::file("write", &path))
    }

    fn dismissals_file(&self) -> PathBuf {
        self.project.root.join(".praxis/dismissed.yaml")
    }
}

/// The id and the fingerprint of each of the project's dismissals in the store.
pub fn stored(memory: &Memory) -> Result<Vec<(String, String)>, Error> {
    let records = memory.find_by_keys(&[KEY.to_owned()])?.into_iter();
    Ok(records
        .filter_map(|record| Some((record.id, record.detail["fingerprint"].as_str()?.to_owned())))
        .collect())
}
