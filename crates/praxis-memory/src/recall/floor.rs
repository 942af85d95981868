//! The relevance floor: when nothing is relevant, nothing is returned.

/// What holding all of a query's words adds to the likeness of meaning.
const WORDS_BONUS: f32 = 0.2;
/// The least similarity of a passage that holds all of a query's words, whatever else it is about.
const ALL_WORDS: f32 = 0.6;
/// The same, when there is no meaning to go by.
const ALL_WORDS_ALONE: f32 = 0.85;

/// What the best result needs among `FEW` passages or fewer, and among `MANY` or more. The best match by
/// chance improves with the logarithm of their number, so the floor does too.
const AMONG_FEW: f32 = 0.31;
const AMONG_MANY: f32 = 0.47;
const FEW: f32 = 150.0;
const MANY: f32 = 4000.0;
/// What the results after the best need, as a share of what it does.
const FOLLOWERS: f32 = 0.8;
/// How much more an injected memory needs, since a wrong one costs attention that nobody offered.
const UNASKED: f32 = 0.07;
const UNASKED_BY_WORDS_ALONE: f32 = 0.16;

/// How surely a passage concerns the query, on one scale for every query and store. `trust` is how far
/// the model's judgement of meaning counts, and `coverage` the share of the query's words in the passage.
pub(super) fn similarity(likeness: Option<f32>, trust: f32, coverage: f32) -> f32 {
    let by_words = ALL_WORDS_ALONE * coverage.sqrt();
    likeness.map_or(by_words, |likeness| {
        let by_both = (likeness + WORDS_BONUS * coverage).max(ALL_WORDS * coverage.powi(2));
        trust * by_both + (1.0 - trust) * by_words
    })
}

#[derive(Clone, Copy)]
pub(super) struct Floor {
    /// Unless one result reaches this, there are none.
    best: f32,
    /// Every result reaches this.
    each: f32,
}

#[expect(clippy::cast_possible_truncation, clippy::cast_precision_loss, reason = "a floor is approximate")]
impl Floor {
    pub fn new(chosen: Option<f64>, passages: usize, unasked: bool, has_meaning: bool) -> Self {
        let size = ((passages as f32 / FEW).ln() / (MANY / FEW).ln()).clamp(0.0, 1.0);
        let usual = AMONG_FEW + size * (AMONG_MANY - AMONG_FEW);
        let margin = if has_meaning { UNASKED } else { UNASKED_BY_WORDS_ALONE };
        let (best, share) = match chosen.map(|least| least as f32) {
            chosen if unasked => (chosen.unwrap_or_default().max(usual + margin), 1.0),
            Some(..=0.0) => (f32::NEG_INFINITY, 1.0),
            Some(least) => (least, 1.0),
            None => (usual, FOLLOWERS),
        };
        Self { best, each: best * share }
    }

    pub fn apply<T>(self, results: &mut Vec<T>, similarity: impl Fn(&T) -> f32) {
        let is_relevant = results.iter().any(|result| similarity(result) >= self.best);
        results.retain(|result| is_relevant && similarity(result) >= self.each);
    }
}
