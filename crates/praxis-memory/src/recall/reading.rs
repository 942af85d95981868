//! A query, read against one view of the index: its terms, their rarity, and its vector.

use std::collections::HashSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Mode, period};
use crate::Result;
use crate::embedding::Embedder;
use crate::embedding::vector::Probe;
use crate::index::{Question, View, Weights};
use crate::store::vectors::changed_shape;
use crate::words::{Side, Term, each_term};

/// How much of a query is read.
const MAX_BYTES: usize = 16 << 10;
/// The weight of BM25 beside a cosine. BM25 is first divided by the root of the query's total rarity, so
/// words count for more as a query gets more specific, but never swamp its meaning.
const WORDS: f32 = 0.085;
const PERIOD: f32 = 0.2;
/// What a word with no rarity, such as `the`, counts in the query's vector beside its rarest word.
const LEAST_EMPHASIS: f32 = 0.2;

pub(super) struct Reading<'a> {
    text: &'a str,
    pub question: Question,
    /// The word that each of the question's terms came from.
    pub words: Vec<String>,
    pub total_rarity: f32,
    pub asks_when: bool,
    pub mode: Mode,
}

impl<'a> Reading<'a> {
    /// Reads the query's words. Its meaning counts once [`Reading::embed`] has succeeded.
    pub fn new(text: &'a str, mode: Mode, view: &View) -> Self {
        let text = &text[..text.floor_char_boundary(MAX_BYTES)];
        let (mut terms, mut words, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        each_term(text, Side::Asked, |term, word| {
            if seen.insert(term) {
                terms.push((term, view.rarity(term)));
                words.push(word.to_owned());
            }
        });
        let total_rarity = terms.iter().map(|(_, rarity)| rarity).sum::<f32>().max(f32::EPSILON);
        let is_hybrid = mode == Mode::Hybrid;
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let question = Question {
            terms,
            period: period::named_in(text, today).filter(|_| is_hybrid),
            weights: Weights { meaning: 0.0, words: WORDS / total_rarity.sqrt(), period: PERIOD },
            ..Question::default()
        };
        Self { text, question, words, total_rarity, asks_when: is_hybrid && period::asks_when(text), mode }
    }

    pub fn embed(&mut self, embedder: &Embedder, view: &View) -> Result<()> {
        let rarest = self.question.terms.iter().fold(f32::EPSILON, |rarest, (_, rarity)| rarity.max(rarest));
        let emphasis = |word: &str| LEAST_EMPHASIS + self.rarity_of(word) / rarest;
        let vector = embedder.query(self.text, (self.mode == Mode::Hybrid).then_some(&emphasis))?;
        if let Some(stored) = view.dimensions().filter(|&stored| stored != vector.len()) {
            return Err(changed_shape(stored, vector.len()));
        }
        let question = &mut self.question;
        (question.probe, question.baseline) = (Some(Probe::new(vector)), embedder.baseline);
        if self.mode == Mode::Semantic {
            question.terms.clear();
            question.weights.meaning = 1.0;
        } else {
            question.weights.meaning =
                if embedder.reads_only_latin { latin_share(self.text).powi(2).max(0.1) } else { 1.0 };
        }
        Ok(())
    }

    /// The share of the query's rarity that lies in the terms with a score.
    pub fn coverage(&self, term_scores: &[f32]) -> f32 {
        let matched = self.question.terms.iter().zip(term_scores).filter(|(_, score)| **score > 0.0);
        matched.fold(0.0, |sum, ((_, rarity), _)| sum + rarity) / self.total_rarity
    }

    pub fn terms(&self) -> Vec<Term> {
        self.question.terms.iter().map(|&(term, _)| term).collect()
    }

    fn rarity_of(&self, word: &str) -> f32 {
        let mut rarest = 0.0_f32;
        each_term(word, Side::Asked, |term, _| {
            let known = self.question.terms.iter().find(|(known, _)| *known == term);
            rarest = known.map_or(rarest, |&(_, rarity)| rarity.max(rarest));
        });
        rarest
    }
}

/// The share of the text that is in the Latin script. A syllable or an ideograph counts as three letters.
fn latin_share(text: &str) -> f32 {
    let (mut latin, mut other) = (f32::EPSILON, 0.0);
    for letter in text.chars().filter(|c| c.is_alphabetic()) {
        match letter {
            ..='\u{24F}' | '\u{1E00}'..='\u{1EFF}' => latin += 1.0,
            '\u{250}'..='\u{7FF}' => other += 1.0,
            _ => other += 3.0,
        }
    }
    latin / (latin + other)
}
