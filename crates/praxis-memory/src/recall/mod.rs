//! Finding the memories that bear on a text.
//!
//! The index selects what passes the filter and scores it by words and meaning; `rank` orders the best
//! with their context; `floor` drops what is not relevant; `budget` cuts the reply to size.

mod budget;
mod experiences;
mod floor;
mod period;
mod query;
mod rank;
mod reading;

pub(crate) use budget::tokens;
use floor::Floor;
pub(crate) use period::tells_when;
pub(crate) use query::rounded;
pub use query::{ExperienceQuery, Hit, Mode, Query, Recalled};
use rank::Ranked;
use reading::Reading;
use serde::Serialize;

use crate::draft::require_fraction;
use crate::embedding::Fetch;
use crate::error::require;
use crate::index::{Candidate, Facet, Question, Selection, Weights};
use crate::store::records;
use crate::words::phrase_form;
use crate::{Error, Filter, MAX_CONTENT_BYTES, Memory, Record, Result, Status};

const DEFAULT_LIMIT: usize = 10;
/// The most results of one search or listing.
pub const MAX_LIMIT: usize = 10_000;
/// How many candidates beyond the limit are ranked, since context and status can reorder them.
const SPARE_CANDIDATES: usize = 30;
/// How many waiting memories one recall embeds. `reindex` does the rest.
const CATCH_UP: usize = 256;
const CATCH_UP_UNASKED: usize = 8;
/// Why a memory is returned when there is no query.
const LISTED: &str = "passes the filter";
const DEFAULT_CONFIDENCE_THRESHOLD: f64 = 0.7;

/// Some of the memories that pass a filter.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Listing {
    /// The newest of them, [abridged](Record::abridged).
    pub memories: Vec<Record>,
    /// How many there are in all.
    pub total_available: usize,
}

impl Memory {
    /// The memories that are relevant to the query, best first and within its token budget.
    pub fn recall(&self, query: &Query) -> Result<Recalled> {
        let limit = checked_limit(query.limit.unwrap_or(DEFAULT_LIMIT))?;
        require_fraction("min_similarity", query.min_similarity)?;
        require!(query.text.len() <= MAX_CONTENT_BYTES, "a query holds at most {MAX_CONTENT_BYTES} bytes");
        let recalled = match (query.text.trim().is_empty(), query.unasked) {
            (true, true) => Recalled::default(),
            (true, false) => {
                let Listing { memories, total_available } = self.newest(&self.searchable(query)?, limit)?;
                let hit = |record| Hit::new(record, 1.0, 1.0, LISTED.into());
                Recalled { hits: memories.into_iter().map(hit).collect(), total_available, notice: None }
            }
            (false, _) => self.search(query, limit)?,
        };
        self.deliver(recalled, query.max_tokens, limit)
    }

    /// The newest memories that pass the filter.
    pub fn list(&self, filter: &Filter, limit: usize) -> Result<Listing> {
        self.newest(&self.select(filter)?, checked_limit(limit)?)
    }

    /// The memories that `compact` has archived, the latest first.
    pub fn archived(&self, limit: usize) -> Result<Listing> {
        let archived = self.store.read(|db| records::archived(db, &self.project))?;
        let total_available = archived.len();
        Ok(Listing {
            memories: archived.into_iter().take(checked_limit(limit)?).map(Record::abridged).collect(),
            total_available,
        })
    }

    fn search(&self, query: &Query, limit: usize) -> Result<Recalled> {
        let (mut selection, reading, notice) = self.prepare(query)?;
        let candidates = if query.mode == Mode::Phrase {
            self.with_phrase(&mut selection, &query.text)?
        } else {
            Vec::new()
        };
        let floor_at =
            |chosen| Floor::new(chosen, selection.len(), query.unasked, reading.question.probe.is_some());
        let floor = floor_at(query.min_similarity.or(self.settings.min_similarity));
        let relevant = |selection: &Selection, count: usize| {
            let mut best = selection.best(&reading.question, count, query.exact);
            best.extend(candidates.iter().filter(|candidate| selection.contains(candidate.place)));
            let mut ranked = rank::rank(selection, &reading, &selection.distinct(best, count));
            if query.mode != Mode::Phrase {
                floor.apply(&mut ranked, |ranked| ranked.similarity);
            }
            ranked
        };
        let ranked = relevant(&selection, limit + SPARE_CANDIDATES);
        let mut hits = self.hits(&ranked, limit, &reading, &selection, query)?;

        // A known failure is worth the last place, however many successes outrank it.
        let failures = selection.with(&Facet::Failure);
        if limit > 1
            && hits.len() == limit
            && !failures.is_empty()
            && !hits.iter().any(|hit| hit.record.is_failure())
        {
            let mut best = relevant(&failures, 1);
            floor_at(None).apply(&mut best, |ranked| ranked.similarity);
            if let Some(failure) = self.hits(&best, 1, &reading, &selection, query)?.pop() {
                hits[limit - 1] = failure;
            }
        }
        Ok(Recalled { hits, total_available: ranked.len().max(candidates.len()), notice })
    }

    /// Selects what the query may find, and reads it. The notice says why meaning is missing, if it is.
    fn prepare<'q>(&self, query: &'q Query) -> Result<(Selection, Reading<'q>, Option<String>)> {
        let wants_model = matches!(query.mode, Mode::Hybrid | Mode::Semantic);
        let report = |progress| self.report(progress);
        let fetch = if query.unasked { Fetch::Never } else { Fetch::IfMissing(&report) };
        let mut selection = self.searchable(query)?;
        let mut reading = Reading::new(&query.text, query.mode, &selection.view);
        if !wants_model || selection.is_empty() {
            return Ok((selection, reading, None));
        }
        let embedder = self.embedding.load(fetch, &self.store).and_then(|embedder| {
            embedder.map(|embedder| reading.embed(&embedder, &selection.view).map(|()| embedder)).transpose()
        });
        let embedder = match embedder {
            Ok(Some(embedder)) => embedder,
            Ok(None) => return Ok((selection, reading, None)),
            Err(error @ Error::Model(_)) => {
                return Ok((selection, reading, Some(format!("searched by words only: {error}"))));
            }
            Err(error) => return Err(error),
        };
        let mut waiting = selection.unembedded();
        let batch = &waiting[..waiting.len().min(if query.unasked { CATCH_UP_UNASKED } else { CATCH_UP })];
        // A store that cannot be written can still be searched.
        if !batch.is_empty() && self.embed_stored(&embedder, batch).is_ok() {
            selection = self.searchable(query)?;
            waiting = selection.unembedded();
        }
        let notice =
            format!("searched {} memories by words only; `praxis memory reindex` embeds them", waiting.len());
        Ok((selection, reading, (!waiting.is_empty()).then_some(notice)))
    }

    fn searchable(&self, query: &Query) -> Result<Selection> {
        let mut filter = query.filter.clone();
        if query.unasked {
            filter.min_confidence =
                self.settings.local.fact_confidence_threshold.or(Some(DEFAULT_CONFIDENCE_THRESHOLD));
        }
        let mut selection = self.select(&filter)?;
        selection.exclude_status(Status::Quarantined);
        if query.unasked {
            selection.exclude_status(Status::Refuted);
        }
        Ok(selection)
    }

    /// Narrows the selection to the records that hold the phrase, and returns them all unscored.
    fn with_phrase(&self, selection: &mut Selection, text: &str) -> Result<Vec<Candidate>> {
        let phrase = phrase_form(text);
        let holds = |record: &Record| {
            if phrase.trim().is_empty() {
                record.content.contains(text.trim())
            } else {
                phrase_form(&record.content).contains(&phrase)
            }
        };
        let mut holders = Vec::new();
        for batch in selection
            .records_with_all(&Reading::new(&phrase, Mode::Phrase, &selection.view).terms())
            .chunks(256)
        {
            let records = self.store.read(|db| records::by_seqs(db, batch))?;
            holders.extend(records.iter().filter(|record| holds(record)).map(|record| record.seq));
        }
        selection.restrict_to(holders.iter().copied());
        let places = holders.into_iter().filter_map(|seq| selection.view.first_passage(seq));
        Ok(places.map(|place| Candidate { place, score: 0.0 }).collect())
    }

    /// Loads the first of `ranked`, and lets their status settle close calls.
    fn hits(
        &self,
        ranked: &[Ranked],
        limit: usize,
        reading: &Reading,
        selection: &Selection,
        query: &Query,
    ) -> Result<Vec<Hit>> {
        let view = &selection.view;
        let mut hits = Vec::new();
        self.store.read(|db| {
            for ranked in ranked.iter().take(limit + limit.div_ceil(4)) {
                let row = view.row(ranked.place);
                let Some(mut record) = records::by_seq(db, row.seq)? else { continue };
                if let Some(time) = query.filter.as_of {
                    record.rewind(time, records::history(db, row.seq)?);
                }
                let record = self.present(record);
                let (score, similarity) = match query.mode {
                    Mode::Semantic => (ranked.score, ranked.similarity),
                    Mode::Phrase => ((ranked.score + standing(&record)).tanh(), 1.0),
                    Mode::Hybrid | Mode::Text => {
                        ((ranked.score + standing(&record)).tanh(), ranked.similarity)
                    }
                };
                let hit = Hit::new(record, score, similarity, ranked.why(reading, view));
                hits.push(Hit { passage: row.passage as usize, ..hit });
            }
            Ok(())
        })?;
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(limit);
        Ok(hits)
    }

    fn newest(&self, selection: &Selection, limit: usize) -> Result<Listing> {
        let (seqs, total_available) = (selection.newest(limit), selection.records().count());
        let records = self.store.read(|db| records::by_seqs(db, &seqs))?;
        Ok(Listing {
            memories: records.into_iter().map(|record| self.present(record).abridged()).collect(),
            total_available,
        })
    }

    /// Cuts a reply to its budget, and notes which memories were of use.
    fn deliver(&self, mut recalled: Recalled, max_tokens: Option<usize>, limit: usize) -> Result<Recalled> {
        let budget = max_tokens.or(self.settings.max_tokens).unwrap_or((400 * limit).clamp(4000, 20_000));
        require!(budget > 0, "max_tokens must be at least 1");
        recalled.hits = budget::fit(recalled.hits, budget, recalled.notice.as_deref());
        self.note_use(recalled.hits.iter().filter(|hit| hit.why != LISTED).map(|hit| hit.record.seq));
        Ok(recalled)
    }
}

/// The `count` records of `selection` that are nearest to `record`, with their likeness if it is known.
pub(crate) fn neighbours(
    selection: &Selection,
    record: &Record,
    baseline: f32,
    count: usize,
) -> Vec<(i64, Option<f32>)> {
    let view = &selection.view;
    let question = match view.probe(record.seq) {
        None => Reading::new(&record.content, Mode::Text, view).question,
        probe => Question {
            probe,
            baseline,
            weights: Weights { meaning: 1.0, ..Weights::default() },
            ..Question::default()
        },
    };
    let best = selection.best(&question, count + 1, false).into_iter();
    best.map(|Candidate { place, .. }| (view.row(place).seq, view.likeness(&question, place))).collect()
}

/// What a record's status, confidence and repeats add to its score.
#[expect(clippy::cast_possible_truncation, reason = "scores are approximate")]
fn standing(record: &Record) -> f32 {
    let status = match record.status {
        Status::Verified => 0.03,
        Status::Unverified => 0.0,
        Status::Stale => -0.03,
        Status::Refuted | Status::Quarantined => -0.1,
    };
    (status
        + 0.1 * (record.confidence.unwrap_or(1.0) - 1.0)
        + 0.01 * f64::from(record.repeats.min(20)).ln_1p()) as f32
}

pub(crate) fn checked_limit(limit: usize) -> Result<usize> {
    require!((1..=MAX_LIMIT).contains(&limit), "the limit must be between 1 and {MAX_LIMIT}, not {limit}");
    Ok(limit)
}
