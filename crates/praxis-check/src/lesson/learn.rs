use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use praxis_memory::{Demotion, Kind, Proof, Status};

use super::trial::{Doubt, Trial};
use super::{Lesson, draft};
use crate::Error;
use crate::baseline::{Baseline, Episode};
use crate::change::{Change, Edit};
use crate::fingerprint::Fingerprint;
use crate::inquiry::Inquiry;
use crate::report::Failure;
use crate::round::Round;
use crate::workspace::Tree;

/// A new lesson, with the hunks that it keeps.
pub type Learned = (Lesson, Vec<Edit>);

/// Finds what fixed each of the episodes that a run ended, and stores it. Only the `edited` files
/// can hold a fix, and it is verified with the tests of `tests`.
pub fn learn(
    round: &Round,
    tests: &Tree,
    edited: &BTreeSet<String>,
    fixed: &[Episode],
    notes: &mut Vec<String>,
) -> Result<Vec<Learned>, Error> {
    let Round { inquiry, owner, run, .. } = *round;
    let deadline = Instant::now() + Duration::from_secs(inquiry.checker.settings.budget.into());
    let mut learned = Vec::new();
    for (nth, group) in fixed.chunk_by(|a, b| a.tree == b.tree).enumerate() {
        // A slip made on the way to a fix is not worth remembering.
        let is_slip = |episode: &&Episode| {
            nth > 0 && pattern!("^(Syntax|Indentation|Tab)Error$").is_match(&episode.failure.cause.kind)
        };
        let mut pending: Vec<_> = group.iter().filter(|episode| !is_slip(episode)).collect();
        let earlier = inquiry.snapshots.tree(owner, &group[0].tree)?;
        let mut before = inquiry.now.clone();
        for path in edited {
            before.set(path, earlier.get(path));
        }
        let roles = inquiry.roles(&before)?;
        let change = Change::between(inquiry.snapshots, &before, &roles.combine(&inquiry.now, &before)?)?;
        let narrowed =
            inquiry.narrowed(run, &pending.iter().map(|episode| &episode.failure).collect::<Vec<_>>());
        let too_slow = narrowed.is_none() && Instant::now() + run.process.duration * 2 > deadline;
        let mut trial = Trial::new(
            inquiry,
            &roles,
            tests,
            &change,
            narrowed,
            if too_slow { Instant::now() } else { deadline },
        );
        while !pending.is_empty() && !change.all().is_empty() {
            learned.extend(learn_one(inquiry, &mut trial, &mut pending, notes)?);
        }
    }
    Ok(learned)
}

/// Learns from the first of `pending`, and takes out each episode that this settles.
fn learn_one(
    inquiry: &Inquiry,
    trial: &mut Trial,
    pending: &mut Vec<&Episode>,
    notes: &mut Vec<String>,
) -> Result<Option<Learned>, Error> {
    let target = &pending[0].failure;
    let mut hunks = trial.change.all();
    let mut tests: Vec<_> = pending.iter().map(|episode| &episode.failure).collect();
    let mut settled = None;
    let mut verify = || -> Result<Proof, Doubt> {
        trial.reproduce(target)?;
        hunks = trial.smallest(target)?;
        tests.retain(|test| test.test == target.test || trial.is_smallest_for(&hunks, test));
        settled = Some(tests.clone());
        trial.confirm(&hunks, &mut tests)
    };
    let proof = match verify() {
        Ok(proof) => Ok(proof),
        Err(Doubt::Broken(error)) => return Err(error),
        Err(Doubt::OutOfTime) => Err(format!(
            "it could not be verified in the {} s of `check.budget`",
            inquiry.checker.settings.budget
        )),
        Err(Doubt::NotReproduced(why)) => {
            Err(format!("the fix does not pass in a copy of the workspace ({why})"))
        }
        Err(doubt @ (Doubt::NotNeeded | Doubt::Flaky)) => {
            let name = if target.test.is_empty() { "the check" } else { &target.test };
            notes.extend(matches!(doubt, Doubt::Flaky).then(|| {
                format!("{name} is flaky: it both passed and failed on the same code, so nothing was learnt")
            }));
            let settled = settled.unwrap_or_else(|| vec![target]);
            pending.retain(|episode| settled.iter().all(|test| test.test != episode.failure.test));
            return Ok(None);
        }
    };
    // If the test itself was mended, the error that the change cures is the one in the replay.
    let without = trial.without();
    let replayed =
        without.as_ref().map(|run| inquiry.errors(&trial.tree(&[])?, run)).transpose()?.unwrap_or_default();
    let mut errors = Vec::new();
    for episode in pending.iter().filter(|episode| tests.iter().any(|test| test.test == episode.failure.test))
    {
        let same_test = || replayed.iter().filter(|(failure, _)| failure.test == episode.failure.test);
        match same_test()
            .next()
            .filter(|_| !same_test().any(|(failure, fingerprint)| episode.is_same(failure, fingerprint)))
        {
            Some((failure, fingerprint)) if proof.is_ok() => errors.push((*failure, fingerprint)),
            _ => errors.push((&episode.failure, &episode.fingerprint)),
        }
    }
    let memory = inquiry.checker.memory;
    let stored = memory.add_unembedded(draft(Kind::Lesson, inquiry, &errors, trial.change, &hunks))?.record;
    let record = match proof {
        Ok(proof) => memory.prove(&stored.id, &proof)?,
        Err(_) if stored.status == Status::Verified => stored,
        Err(reason) => memory.demote(&stored.id, Demotion::Unverified, &reason)?,
    };
    let settled = settled.unwrap_or(tests);
    pending.retain(|episode| settled.iter().all(|test| test.test != episode.failure.test));
    Ok(Some((record.into(), hunks.iter().map(|hunk| trial.change.edit(*hunk)).collect())))
}

/// Stores the edit since the last run as a failed attempt at the errors that are still there. The
/// part of it that fixed another test was not an attempt at these.
pub fn record_attempt(
    inquiry: &Inquiry,
    baseline: &Baseline,
    last: &Tree,
    errors: &[(&Failure, Fingerprint)],
    learned: &[Learned],
    fixed_others: bool,
) -> Result<(), Error> {
    let repeats = |(failure, fingerprint): &&(&Failure, Fingerprint)| {
        baseline.episodes.iter().any(|episode| episode.is_current && episode.is_same(failure, fingerprint))
    };
    let repeated: Vec<_> =
        errors.iter().filter(repeats).map(|(failure, fingerprint)| (*failure, fingerprint)).collect();
    if repeated.is_empty() || *last == inquiry.now || (fixed_others && learned.is_empty()) {
        return Ok(());
    }
    let change =
        Change::between(inquiry.snapshots, last, &inquiry.roles(last)?.combine(&inquiry.now, last)?)?;
    let is_attempt = |hunk: &usize| {
        let edit = change.edit(*hunk);
        let is_in = |fix: &Edit| fix.path == edit.path && fix.added.contains(&edit.added);
        !edit.is_layout() && !learned.iter().flat_map(|(_, fixes)| fixes).any(is_in)
    };
    let hunks: Vec<_> = change.all().into_iter().filter(is_attempt).collect();
    if !hunks.is_empty() {
        inquiry.checker.memory.add_unembedded(draft(Kind::Failure, inquiry, &repeated, &change, &hunks))?;
    }
    Ok(())
}
