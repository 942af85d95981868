//! Orders the best candidates, using what stands around each of them.
//!
//! A passage is scored with the words of the passages beside it. A turn of a thread is scored with the
//! turns beside it, since a reply seldom repeats the question that it answers. Weights are in the units
//! of a cosine, and were fitted once on the labelled sets of `bench/memory`.

use std::collections::HashMap;
use std::rc::Rc;

use super::reading::Reading;
use super::{Mode, floor};
use crate::index::{Candidate, Place, Row, Selection, View};

/// The share of their score that the query's words keep when they stand only in a nearby turn or passage.
const WORDS_IN_NEARBY_TURNS: f32 = 0.85;
const WORDS_IN_NEARBY_PASSAGES: f32 = 0.5;
/// What a turn takes from the scores of the turns around it.
const FROM_QUESTION_BEFORE: f32 = 0.24;
const FROM_TWO_BEFORE: f32 = 0.1;
const FROM_NEXT: f32 = 0.03;
const FROM_BEST_OF_SITTING: f32 = 0.24;
/// A turn that is read alone embeds poorly, so less of its own score comes from meaning and more from words.
const TURN_MEANING: f32 = 0.3;
const TURN_WORDS: f32 = 1.4;
/// Turns that tell something are longer than small talk, and end in no question. The first often has the news.
const TURN_LENGTH: f32 = 0.065;
const TURN_ASKS: f32 = -0.06;
const TURN_OPENS: f32 = 0.08;
/// For a passage that names a time, when the query asks for one.
const TELLS_WHEN: f32 = 0.15;
/// A reply is nearly as relevant as the question that it answers.
const INHERITED_SIMILARITY: f32 = 0.9;

/// Turns further apart belong to different sittings.
const LONGEST_PAUSE_MICROSECONDS: u64 = 3 * 3600 * 1_000_000;
/// How many records of other threads may lie between two turns.
const LONGEST_INTERRUPTION: i64 = 32;
const WORDS_SHOWN: usize = 5;

/// A candidate with its final score.
pub(super) struct Ranked {
    pub place: Place,
    pub score: f32,
    pub similarity: f32,
    evidence: Rc<Evidence>,
    follows_match: bool,
}

/// How one passage, on its own, matches the query.
struct Evidence {
    likeness: Option<f32>,
    term_scores: Vec<f32>,
    score: f32,
    similarity: f32,
}

/// The candidates and the turns around them, best first.
pub(super) fn rank(selection: &Selection, reading: &Reading, candidates: &[Candidate]) -> Vec<Ranked> {
    let mut ranker = Ranker::new(&selection.view, reading, candidates);
    let mut places: Vec<Place> = candidates.iter().map(|candidate| candidate.place).collect();
    let mut seen: std::collections::HashSet<i64> =
        places.iter().map(|&place| ranker.view.row(place).seq).collect();
    for candidate in candidates {
        let nearby = ranker.turns_around(candidate.place).into_iter().flatten();
        places.extend(
            nearby.filter(|&turn| selection.contains(turn) && seen.insert(ranker.view.row(turn).seq)),
        );
    }
    let mut results: Vec<Ranked> = places.into_iter().map(|place| ranker.rank(place)).collect();

    // Context reorders turns, but must not move them all past the memories that have no thread.
    let is_turn = |ranked: &Ranked| selection.view.row(ranked.place).thread != 0;
    let best = |score: fn(&Ranked) -> f32| {
        results.iter().filter(|turn| is_turn(turn)).map(score).fold(0.0, f32::max)
    };
    let (alone, in_context) = (best(|turn| turn.evidence.score), best(|turn| turn.score));
    let scale = if alone > 0.0 && in_context > 0.0 { alone / in_context } else { 1.0 };
    for turn in results.iter_mut().filter(|turn| is_turn(turn)) {
        turn.score *= scale;
    }
    results.sort_by(|a, b| b.score.total_cmp(&a.score));
    results
}

impl Ranked {
    pub fn why(&self, reading: &Reading, view: &View) -> String {
        let mut matched: Vec<_> =
            self.evidence.term_scores.iter().zip(&reading.words).filter(|(score, _)| **score > 0.0).collect();
        matched.sort_by(|a, b| b.0.total_cmp(a.0));
        let words: Vec<&str> = matched.iter().take(WORDS_SHOWN).map(|(_, word)| word.as_str()).collect();
        let reasons = [
            (reading.mode == Mode::Phrase).then(|| "has the phrase".to_owned()),
            self.evidence.likeness.map(|likeness| format!("meaning {likeness:.2}")),
            (!words.is_empty()).then(|| format!("words: {}", words.join(", "))),
            reading
                .question
                .is_in_period(view.row(self.place).since)
                .then(|| "from the time named".to_owned()),
            self.follows_match.then(|| "beside a matching turn".to_owned()),
        ];
        reasons.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}

struct Ranker<'a> {
    view: &'a View,
    reading: &'a Reading<'a>,
    candidates: &'a [Candidate],
    /// What a passage scores by chance.
    typical: f32,
    known: HashMap<Place, Rc<Evidence>>,
}

impl<'a> Ranker<'a> {
    fn new(view: &'a View, reading: &'a Reading, candidates: &'a [Candidate]) -> Self {
        let question = &reading.question;
        let likeness =
            question.probe.as_ref().map_or(0.0, |probe| question.likeness(view.mean_cosine(probe)));
        Self {
            view,
            reading,
            candidates,
            typical: question.weights.meaning * likeness,
            known: HashMap::new(),
        }
    }

    fn rank(&mut self, place: Place) -> Ranked {
        let (view, evidence) = (self.view, self.evidence(place));
        let (row, question) = (view.row(place), &self.reading.question);
        let mut score = evidence.score
            + WORDS_IN_NEARBY_PASSAGES * self.words_gained(&evidence, view.passages_around(place))
            + when(question.is_in_period(row.since), question.weights.period)
            + when(self.reading.asks_when && row.has(Row::TELLS_WHEN), TELLS_WHEN);
        let mut similarity = evidence.similarity;
        let mut from_turns = 0.0;
        if row.thread != 0 && self.reading.mode == Mode::Hybrid {
            let turns @ [before, two_before, next, _] = self.turns_around(place);
            let asked = before.filter(|&turn| view.row(turn).has(Row::HAS_QUESTION));
            from_turns = WORDS_IN_NEARBY_TURNS * self.words_gained(&evidence, turns.into_iter().flatten())
                + FROM_QUESTION_BEFORE * self.excess(asked)
                + FROM_TWO_BEFORE * self.excess(two_before)
                + FROM_NEXT * self.excess(next);
            let from_meaning = question.weights.meaning * evidence.likeness.unwrap_or_default();
            let sitting =
                self.candidates.iter().map(|best| best.place).find(|&best| same_sitting(view.row(best), row));
            score += from_turns
                + (TURN_MEANING - 1.0) * from_meaning
                + (TURN_WORDS - 1.0) * (evidence.score - from_meaning)
                + FROM_BEST_OF_SITTING * self.excess(sitting)
                + TURN_LENGTH * ((1.0 + view.length(place)) / view.mean_length).min(2.5).ln()
                + when(row.has(Row::ENDS_IN_QUESTION), TURN_ASKS)
                + when(before.is_none(), TURN_OPENS);
            similarity = asked
                .map_or(0.0, |turn| INHERITED_SIMILARITY * self.evidence(turn).similarity)
                .max(similarity);
        }
        Ranked { place, score, similarity, follows_match: from_turns > evidence.score / 4.0, evidence }
    }

    fn evidence(&mut self, place: Place) -> Rc<Evidence> {
        let Self { view, reading, .. } = *self;
        let evidence = self.known.entry(place).or_insert_with(|| {
            let (question, weights) = (&reading.question, reading.question.weights);
            let (likeness, term_scores) = (view.likeness(question, place), view.term_scores(question, place));
            let score = weights.meaning * likeness.unwrap_or_default()
                + weights.words * term_scores.iter().sum::<f32>();
            let similarity = floor::similarity(likeness, weights.meaning, reading.coverage(&term_scores));
            Rc::new(Evidence { likeness, term_scores, score, similarity })
        });
        Rc::clone(evidence)
    }

    /// How much more the query's words would score if each counted where it scores best.
    fn words_gained(&mut self, own: &Evidence, nearby: impl Iterator<Item = Place>) -> f32 {
        let nearby: Vec<Rc<Evidence>> = nearby.map(|place| self.evidence(place)).collect();
        let gain = |(term, own): (usize, &f32)| {
            nearby.iter().map(|near| near.term_scores[term] - own).fold(0.0, f32::max)
        };
        self.reading.question.weights.words * own.term_scores.iter().enumerate().map(gain).sum::<f32>()
    }

    /// How far a turn scores above chance.
    fn excess(&mut self, turn: Option<Place>) -> f32 {
        turn.map_or(0.0, |turn| (self.evidence(turn).score - self.typical).max(0.0))
    }

    /// The turn before, the one before that, the next, and the one after that.
    fn turns_around(&self, place: Place) -> [Option<Place>; 4] {
        let (before, next) = (self.adjacent_turn(place, -1), self.adjacent_turn(place, 1));
        [
            before,
            before.and_then(|turn| self.adjacent_turn(turn, -1)),
            next,
            next.and_then(|turn| self.adjacent_turn(turn, 1)),
        ]
    }

    fn adjacent_turn(&self, place: Place, direction: i64) -> Option<Place> {
        let row =
            Some(self.view.row(place)).filter(|row| row.thread != 0 && self.reading.mode == Mode::Hybrid)?;
        (1..=LONGEST_INTERRUPTION)
            .filter_map(|distance| self.view.first_passage(row.seq + direction * distance))
            .find(|&other| self.view.row(other).thread == row.thread)
            .filter(|&other| same_sitting(self.view.row(other), row))
    }
}

fn same_sitting(a: &Row, b: &Row) -> bool {
    a.thread == b.thread && a.since.abs_diff(b.since) <= LONGEST_PAUSE_MICROSECONDS
}

fn when(condition: bool, weight: f32) -> f32 {
    if condition { weight } else { 0.0 }
}
