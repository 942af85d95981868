use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use praxis_memory::{Demotion, Kind, Record, Status};
use praxis_secrets::redact;
use serde::Serialize;

use super::trial::{Doubt, Trial};
use super::{Detail, Lesson};
use crate::change::{Change, Edit};
use crate::inquiry::Inquiry;
use crate::report::{Cause, Failure};
use crate::run::Run;
use crate::workspace::{Snapshots, Tree};
use crate::{Check, Checker, Error};

/// What became of a lesson when it was looked at again.
#[derive(Debug, Clone, Serialize)]
pub struct Reexamined {
    /// The lesson as it stands now.
    #[serde(flatten)]
    pub lesson: Lesson,
    /// Its status before.
    pub was: Status,
    /// Why it could not be examined, if so. Its status is then unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Checker<'_> {
    /// Looks at each of the project's lessons again. One whose code is gone becomes stale, one whose
    /// error is back with its change in place becomes refuted, and one that holds is proved anew.
    /// Each lesson's check runs in a copy of the workspace, and is first passed to `on_check`.
    pub fn reexamine(&self, on_check: &mut dyn FnMut(&Check)) -> Result<Vec<Reexamined>, Error> {
        let mut by_check: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for record in self.memory.of_project(Kind::Lesson)? {
            let detail: Detail = serde_json::from_value(record.detail.clone()).unwrap_or_default();
            by_check
                .entry((detail.command.clone(), detail.folder.clone()))
                .or_default()
                .push((record, detail));
        }
        let snapshots = Snapshots::open(&self.home)?;
        let mut results = Vec::new();
        for ((argv, folder), lessons) in by_check {
            // An imported lesson may say anything about where it ran.
            let inside = std::path::Path::new(&folder)
                .components()
                .filter(|part| matches!(part, std::path::Component::Normal(_)));
            let check = Check {
                argv,
                cwd: self.root().iter().chain(inside.map(std::path::Component::as_os_str)).collect(),
            };
            let inquiry = Inquiry::begin(self, &snapshots, &check)?;
            let mut runs = Vec::new();
            for (record, detail) in lessons {
                let was = record.status;
                let (record, problem) = match examine(&inquiry, &record, &detail, &mut runs, on_check)? {
                    Ok(record) => (record, None),
                    Err(problem) => (record, Some(redact(&problem).text.into_owned())),
                };
                results.push(Reexamined { lesson: record.into(), was, problem });
            }
        }
        Ok(results)
    }
}

/// The record as it now stands, or why there is no telling. `runs` are the runs of its check so far.
fn examine(
    inquiry: &Inquiry,
    record: &Record,
    detail: &Detail,
    runs: &mut Vec<Run>,
    on_check: &mut dyn FnMut(&Check),
) -> Result<Result<Record, String>, Error> {
    let memory = inquiry.checker.memory;
    if detail.edits.is_empty() || detail.command.is_empty() {
        return Ok(Err("it does not hold its change and its check".into()));
    }
    for edit in &detail.edits {
        if !is_in_place(edit, inquiry.now.has(&edit.path), &inquiry.snapshots.text(&inquiry.now, &edit.path)?)
        {
            return Ok(Ok(memory.demote(
                &record.id,
                Demotion::Stale,
                &format!("its change is no longer in {}", edit.path),
            )?));
        }
    }
    // An error counts as back only if it is there twice running.
    let mut back = None;
    for nth in 0..2 {
        if runs.len() == nth {
            on_check(inquiry.check);
            runs.push(inquiry.rerun(&inquiry.now)?);
        }
        let errors = inquiry.errors(&inquiry.now, &runs[nth])?;
        let is_own = |failure: &Failure| detail.tests.iter().any(|test| test.name == failure.test);
        back = errors
            .iter()
            .find(|(failure, fingerprint)| is_own(failure) && fingerprint.closeness(&record.keys).is_some())
            .map(|(failure, _)| failure.cause.headline());
        if back.is_none() {
            break;
        }
    }
    if let Some(error) = back {
        return Ok(Ok(memory.demote(
            &record.id,
            Demotion::Refuted,
            &format!("its error is back with its change in place ({error})"),
        )?));
    }
    let tests = detail.tests.iter().map(|test| Failure {
        test: test.name.clone(),
        scope: test.scope,
        file: test.file.clone(),
        cause: Cause::default(),
    });
    let (tests, run) = (tests.collect::<Vec<_>>(), &runs[0]);
    if !tests.iter().any(|test| run.passes(test, &run.report.failures)) {
        return Ok(Err(if run.is_green() {
            "its tests no longer run".into()
        } else {
            format!("its check fails for another reason ({})", run.complaint())
        }));
    }
    if record.status == Status::Verified {
        return Ok(Ok(record.clone()));
    }
    let Some(before) = undone(inquiry, &detail.edits)? else {
        return Ok(Err("its change cannot be taken out to be tried".into()));
    };
    let (roles, change) =
        (inquiry.roles(&before)?, Change::between(inquiry.snapshots, &before, &inquiry.now)?);
    let mut targets: Vec<_> = tests.iter().collect();
    let deadline = Instant::now() + Duration::from_secs(inquiry.checker.settings.budget.into());
    let mut trial =
        Trial::new(inquiry, &roles, &inquiry.now, &change, inquiry.narrowed(run, &targets), deadline);
    Ok(match trial.reproduce(&tests[0]).and_then(|()| trial.confirm(&change.all(), &mut targets)) {
        Ok(proof) => Ok(memory.prove(&record.id, &proof)?),
        Err(Doubt::Broken(error)) => return Err(error),
        Err(Doubt::OutOfTime) => Err("there was no time to prove it; `--budget` allows more".into()),
        Err(Doubt::NotNeeded) => Err("its tests pass without its change".into()),
        Err(Doubt::Flaky | Doubt::NotReproduced(_)) => Err("its tests are flaky".into()),
    })
}

/// Whether a file still has the hunk, however it has been reformatted.
fn is_in_place(edit: &Edit, exists: bool, text: &str) -> bool {
    let bare = |text: &str| {
        text.replace('"', "'")
            .replace(|character: char| character.is_whitespace() || matches!(character, ',' | ';'), "")
    };
    let (text, above, added, removed) =
        (bare(&redact(text).text), bare(&edit.above), bare(&edit.added), bare(&edit.removed));
    let is_back = !removed.is_empty()
        && text.contains(&format!("{above}{removed}"))
        && !text.contains(&format!("{above}{added}"));
    match (added.is_empty(), exists) {
        (true, true) => removed.is_empty() || !text.contains(&format!("{above}{removed}")),
        (true, false) => above.is_empty(),
        // `x + 1` holds the fix `x`, so the longer text decides.
        (false, _) if removed.contains(&added) => {
            text.contains(&added) && !text.contains(&format!("{above}{removed}"))
        }
        (false, _) => text.contains(&added) && !is_back,
    }
}

/// The workspace without these hunks, if each is there once and unaltered.
fn undone(inquiry: &Inquiry, edits: &[Edit]) -> Result<Option<Tree>, Error> {
    let mut tree = inquiry.now.clone();
    for Edit { path, above, removed, added } in edits {
        let text = inquiry.snapshots.text(&tree, path)?;
        let is_unique = |context: &&str| text.matches(&format!("{context}{added}")).count() == 1;
        let Some(context) = [above.as_str(), ""].into_iter().find(is_unique) else { return Ok(None) };
        let text = text.replacen(&format!("{context}{added}"), &format!("{context}{removed}"), 1);
        inquiry.snapshots.rewrite(&mut tree, path, text.into_bytes());
    }
    Ok(Some(tree))
}
