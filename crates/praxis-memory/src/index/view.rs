//! The whole index at one revision.

use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::segment::{Row, Segment};
use crate::embedding::vector::{Probe, dot};
use crate::store::changes::{BLOCK_BITS, Revision};
use crate::words::Term;

/// Word statistics start as if this many other passages were stored. Without that, a word that two of
/// three notes share would count for nothing.
const IMAGINED_ROWS: f32 = 30.0;

pub(crate) struct View {
    pub(super) revision: Revision,
    /// Each block's file and patch.
    pub(super) blocks: Vec<[Part; 2]>,
    rows: usize,
    /// How many terms a passage has on average.
    pub mean_length: f32,
}

/// A segment, and which of its rows are still current.
#[derive(Clone)]
pub(super) struct Part {
    pub segment: Arc<Segment>,
    pub live: FixedBitSet,
}

impl Part {
    pub fn new(segment: Arc<Segment>, replaced: &[i64]) -> Self {
        let mut live = FixedBitSet::with_capacity(segment.rows().len());
        live.insert_range(..);
        for &seq in replaced {
            live.remove_range(segment.rows_of(seq));
        }
        Self { segment, live }
    }
}

/// Where a passage is in a view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub(super) part: usize,
    pub(super) row: usize,
}

impl View {
    pub(super) fn new(revision: Revision, blocks: Vec<[Part; 2]>) -> Self {
        let segments = || blocks.as_flattened().iter().map(|part| &part.segment);
        let rows = segments().map(|segment| segment.rows().len()).sum::<usize>();
        let total_length = segments().map(|segment| segment.summary().total_length).sum::<u64>();
        Self { revision, blocks, rows, mean_length: (total_length as f32 / rows.max(1) as f32).max(1.0) }
    }

    pub(super) fn parts(&self) -> &[Part] {
        self.blocks.as_flattened()
    }

    pub(super) fn is_intact(&self) -> bool {
        self.parts().iter().all(|part| part.segment.is_intact())
    }

    pub(super) fn segment(&self, place: Place) -> &Segment {
        &self.parts()[place.part].segment
    }

    pub fn row(&self, place: Place) -> &Row {
        &self.segment(place).rows()[place.row]
    }

    /// How many terms a passage has.
    pub fn length(&self, place: Place) -> f32 {
        self.segment(place).lengths()[place.row].into()
    }

    pub fn cosine(&self, probe: &Probe, place: Place) -> Option<f32> {
        self.segment(place).vector(place.row).map(|vector| probe.cosine(vector))
    }

    /// A record's stored vector for its first passage.
    pub fn probe(&self, seq: i64) -> Option<Probe> {
        let place = self.first_passage(seq)?;
        Some(Probe::new(self.segment(place).vector(place.row)?.floats().collect()))
    }

    /// The mean cosine between `probe` and everything stored.
    pub fn mean_cosine(&self, probe: &Probe) -> f32 {
        let share = |segment: &Segment| segment.rows().len() as f32 / self.rows.max(1) as f32;
        self.parts()
            .iter()
            .map(|Part { segment, .. }| share(segment) * dot(&probe.vector, segment.sketches().centre))
            .sum()
    }

    /// The length of the stored vectors, if there are any.
    pub fn dimensions(&self) -> Option<usize> {
        self.parts().iter().map(|part| part.segment.dimensions()).find(|&dimensions| dimensions > 0)
    }

    /// How much it says about a passage that it has `term`: the term's inverse document frequency.
    pub fn rarity(&self, term: Term) -> f32 {
        let holders = self.parts().iter().map(|part| part.segment.postings(term).len()).sum::<usize>() as f32;
        ((self.rows as f32 + IMAGINED_ROWS - holders + 0.5) / (holders + 0.5)).ln_1p()
    }

    pub fn first_passage(&self, seq: i64) -> Option<Place> {
        self.locate(seq).map(|(part, rows)| Place { part, row: rows.start })
    }

    /// The passages of the same record on either side of `place`.
    pub fn passages_around(&self, place: Place) -> impl Iterator<Item = Place> {
        let rows = self.segment(place).rows();
        let is_sibling = move |row: &usize| rows.get(*row).is_some_and(|row| row.seq == rows[place.row].seq);
        [place.row.wrapping_sub(1), place.row + 1]
            .into_iter()
            .filter(is_sibling)
            .map(move |row| Place { row, ..place })
    }

    /// The part that holds a record as it now is, and its rows there.
    pub(super) fn locate(&self, seq: i64) -> Option<(usize, Range<usize>)> {
        let block = usize::try_from(seq >> BLOCK_BITS).ok()?;
        (2 * block..).zip(self.blocks.get(block)?).find_map(|(at, part)| {
            let rows = part.segment.rows_of(seq);
            (!rows.is_empty() && part.live.contains(rows.start)).then_some((at, rows))
        })
    }
}
