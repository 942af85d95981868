//! Scoring every selected passage, and keeping the best.

use std::ops::Range;

use rayon::prelude::*;

use super::facet::Facet;
use super::segment::{Posting, Segment};
use super::selection::Selection;
use super::view::{Place, View};
use crate::embedding::vector::Probe;
use crate::words::Term;

/// BM25's saturation and length normalisation, at values that suit short passages.
const K1: f32 = 0.9;
const B: f32 = 0.4;
/// Fewer are scanned before other threads would have woken.
const PARTS_WORTH_THREADS: usize = 16;
/// How many passages of one record may be on the shortlist.
pub(super) const PASSAGES_PER_RECORD: usize = 4;

/// What a passage is scored against.
#[derive(Default)]
pub(crate) struct Question {
    /// Each distinct term, with its rarity.
    pub terms: Vec<(Term, f32)>,
    pub probe: Option<Probe>,
    /// The cosine of unrelated texts, which counts as no likeness.
    pub baseline: f32,
    /// Passages from these microseconds get [`Weights::period`].
    pub period: Option<Range<i64>>,
    pub weights: Weights,
}

/// A passage's score is the weighted sum of its likeness, its BM25 and whether it is from the period.
#[derive(Default, Clone, Copy)]
pub(crate) struct Weights {
    pub meaning: f32,
    pub words: f32,
    pub period: f32,
}

impl Question {
    /// A cosine on a scale where unrelated texts have 0, whatever the model.
    pub fn likeness(&self, cosine: f32) -> f32 {
        (cosine - self.baseline) / (1.0 - self.baseline)
    }

    pub fn is_in_period(&self, time: i64) -> bool {
        self.period.as_ref().is_some_and(|period| period.contains(&time))
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate {
    pub place: Place,
    pub score: f32,
}

impl View {
    /// How like the question a passage is in meaning, if both have vectors.
    pub fn likeness(&self, question: &Question, place: Place) -> Option<f32> {
        Some(question.likeness(self.cosine(question.probe.as_ref()?, place)?))
    }

    fn meaning(&self, question: &Question, place: Place) -> f32 {
        question.weights.meaning * self.likeness(question, place).unwrap_or_default()
    }

    /// What each of the question's terms adds to a passage's BM25.
    pub fn term_scores(&self, question: &Question, place: Place) -> Vec<f32> {
        let segment = self.segment(place);
        let score = |&(term, rarity): &(Term, f32)| {
            let postings = segment.postings(term);
            let found = postings.binary_search_by_key(&place.row, |posting| posting.row());
            found.map_or(0.0, |at| rarity * self.saturated(postings[at], segment.lengths()))
        };
        question.terms.iter().map(score).collect()
    }

    fn saturated(&self, posting: Posting, lengths: &[u16]) -> f32 {
        let length = f32::from(lengths[posting.row()]) / self.mean_length;
        posting.count() * (K1 + 1.0) / (posting.count() + K1 * (1.0 - B + B * length))
    }

    /// Fills `scores` with all that a row scores apart from its meaning.
    fn score_words(&self, segment: &Segment, question: &Question, scores: &mut Vec<f32>) {
        scores.clear();
        scores.resize(segment.rows().len(), 0.0);
        let lengths = segment.lengths();
        for &(term, rarity) in &question.terms {
            for &posting in segment.postings(term) {
                scores[posting.row()] += question.weights.words * rarity * self.saturated(posting, lengths);
            }
        }
        if question.period.is_some() {
            for (score, _) in
                scores.iter_mut().zip(segment.rows()).filter(|(_, row)| question.is_in_period(row.since))
            {
                *score += question.weights.period;
            }
        }
    }
}

impl Selection {
    /// The best passage of each of the `count` best records, best first.
    ///
    /// Unless `exact`, sketches choose the passages whose cosine is worth computing.
    pub fn best(&self, question: &Question, count: usize, exact: bool) -> Vec<Candidate> {
        let rows = self.len();
        let size = PASSAGES_PER_RECORD * count + rows.isqrt() + 200;
        let parts: Vec<usize> = (0..self.masks.len()).filter(|&part| !self.masks[part].is_clear()).collect();
        let scan = |parts: &[usize]| self.scan(parts, question, size, exact || rows <= size);
        let shortlist = if parts.len() < PARTS_WORTH_THREADS {
            scan(&parts)
        } else {
            let shares = parts.par_chunks(parts.len().div_ceil(rayon::current_num_threads()));
            shares.map(scan).reduce(|| Leaders::new(size), Leaders::merge)
        };
        let rescore = |Candidate { place, score }| Candidate {
            place,
            score: score + self.view.meaning(question, place),
        };
        self.distinct(shortlist.finish().map(rescore).collect(), count)
    }

    /// The `size` most promising passages of some parts, each with its score apart from meaning.
    fn scan(&self, parts: &[usize], question: &Question, size: usize, is_exact: bool) -> Leaders {
        let view = &*self.view;
        let mut shortlist = Leaders::new(size);
        if question.probe.is_none() {
            // Without a vector, a passage that scores nothing has nothing to do with the question.
            shortlist.threshold = f32::MIN_POSITIVE;
        }
        let (mut words, mut scores) = (Vec::new(), Vec::new());
        for &part in parts {
            let (segment, mask) = (&view.parts()[part].segment, &self.masks[part]);
            view.score_words(segment, question, &mut words);
            if let Some(probe) = question.probe.as_ref().filter(|_| !is_exact) {
                segment.sketches().estimate(&probe.vector, &mut scores);
                let (baseline, slope) =
                    (question.baseline, question.weights.meaning / (1.0 - question.baseline));
                for (score, words) in scores.iter_mut().zip(&words) {
                    *score = words + slope * (*score - baseline);
                }
            } else {
                scores.clone_from(&words);
                for row in question.probe.iter().flat_map(|_| mask.ones()) {
                    scores[row] += view.meaning(question, Place { part, row });
                }
            }
            thin_long_records(segment, &mut scores);
            shortlist.consider(&scores, |row| {
                mask.contains(row).then(|| Candidate { place: Place { part, row }, score: words[row] })
            });
        }
        shortlist
    }

    /// The `count` records with the greatest `score`, which is given the Jaccard index of a record's features
    /// with `features`, and its first passage. Nothing is estimated: a record is passed over only when
    /// `ceiling` shows that its features leave it no chance.
    pub fn best_by_features(
        &self,
        features: &[&str],
        count: usize,
        ceiling: impl Fn(f32) -> f32,
        score: impl Fn(f32, Place) -> Option<f32>,
    ) -> Vec<Candidate> {
        let mut leaders = Leaders::new(count);
        for (part, mask) in self.masks.iter().enumerate() {
            let segment = &self.view.parts()[part].segment;
            let mut shared = vec![0_u32; mask.len()];
            for posting in
                features.iter().flat_map(|feature| segment.postings(Facet::Feature(feature).term()))
            {
                shared[posting.row()] += 1;
            }
            let rows = segment.rows();
            for row in mask.ones().filter(|&row| rows[row].passage == 0) {
                let either = features.len() as u32 + u32::from(rows[row].features) - shared[row];
                let (overlap, place) = (shared[row] as f32 / either.max(1) as f32, Place { part, row });
                if ceiling(overlap) >= leaders.threshold
                    && let Some(score) = score(overlap, place).filter(|&score| score >= leaders.threshold)
                {
                    leaders.push(score, Candidate { place, score });
                }
            }
        }
        self.distinct(leaders.finish().collect(), count)
    }

    /// Sorts best first, and newest first among equals, keeping one passage of a record.
    pub fn distinct(&self, mut candidates: Vec<Candidate>, count: usize) -> Vec<Candidate> {
        let seq = |candidate: &Candidate| self.view.row(candidate.place).seq;
        candidates.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then_with(|| seq(b).cmp(&seq(a))));
        let mut seen = std::collections::HashSet::new();
        candidates.into_iter().filter(|candidate| seen.insert(seq(candidate))).take(count).collect()
    }
}

/// Takes all but the best few passages of each record out of the running, so that one long text cannot
/// fill the shortlist.
fn thin_long_records(segment: &Segment, scores: &mut [f32]) {
    for first in segment.postings(Facet::Long.term()).iter().map(|posting| posting.row()) {
        let passages = 1 + segment.rows()[first + 1..].iter().take_while(|row| row.passage > 0).count();
        let mut rows: Vec<usize> = (first..first + passages).collect();
        rows.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        for &row in rows.iter().skip(PASSAGES_PER_RECORD) {
            scores[row] = f32::NAN;
        }
    }
}

/// The `size` entries with the greatest keys, and among equals the latest.
struct Leaders {
    size: usize,
    /// A lower key cannot be among them.
    threshold: f32,
    entries: Vec<(f32, Candidate)>,
}

impl Leaders {
    fn new(size: usize) -> Self {
        Self { size: size.max(1), threshold: f32::NEG_INFINITY, entries: Vec::new() }
    }

    /// Offers each key that is high enough, with the candidate for its position if there is one.
    fn consider(&mut self, keys: &[f32], candidate: impl Fn(usize) -> Option<Candidate>) {
        const CHUNK: usize = 16;
        for (start, chunk) in (0..).step_by(CHUNK).zip(keys.chunks(CHUNK)) {
            // Few chunks hold a leader, and this test compiles to a handful of vector instructions.
            if chunk.iter().map(|&key| u32::from(key >= self.threshold)).sum::<u32>() > 0 {
                for (position, &key) in (start..).zip(chunk) {
                    if key >= self.threshold
                        && let Some(candidate) = candidate(position)
                    {
                        self.push(key, candidate);
                    }
                }
            }
        }
    }

    fn push(&mut self, key: f32, candidate: Candidate) {
        self.entries.push((key, candidate));
        if self.entries.len() >= 2 * self.size {
            self.trim();
        }
    }

    fn merge(mut self, other: Self) -> Self {
        self.entries.extend(other.entries);
        self
    }

    fn finish(mut self) -> impl Iterator<Item = Candidate> {
        self.trim();
        self.entries.into_iter().map(|(_, candidate)| candidate)
    }

    fn trim(&mut self) {
        if self.entries.len() > self.size {
            let order = |a: &(f32, Candidate), b: &(f32, Candidate)| {
                b.0.total_cmp(&a.0).then(b.1.place.cmp(&a.1.place))
            };
            self.threshold = self.entries.select_nth_unstable_by(self.size - 1, order).1.0;
            self.entries.truncate(self.size);
        }
    }
}
