//! An immutable run of passages, laid out the same in memory and in a mapped file.

use std::fs::{File, Metadata};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::facet::Facet;
use super::sketch::{Lanes, Sketches};
use crate::embedding::vector::Quantized;
use crate::store::changes::Revision;
use crate::words::Term;

/// Seeds the checksum, so that a file of another format counts as damaged and is rebuilt. Raise it when
/// the layout, the terms, the facets or the passages change.
const FORMAT: u64 = 2;
/// Sections start on cache lines.
const ALIGNMENT: usize = 64;

pub(crate) struct Segment {
    bytes: Bytes,
}

enum Bytes {
    Owned(Vec<u64>),
    Mapped { map: Mmap, file: File, state: FileState },
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    checksum: u64,
    summary: Summary,
    sections: [[u64; 2]; SECTIONS],
}

/// What is known of a segment as a whole.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Summary {
    pub block: i64,
    /// It shows its records as they were at this revision.
    pub revision: Revision,
    /// The sum of its passages' lengths.
    pub total_length: u64,
}

/// The order of a segment's arrays.
#[derive(Clone, Copy)]
pub(super) enum Section {
    Rows,
    Lengths,
    Terms,
    /// Where each term's postings start, and where the last ones end.
    Starts,
    Postings,
    Centre,
    Offsets,
    Spreads,
    Signs,
    Vectors,
}
pub(super) const SECTIONS: usize = Section::Vectors as usize + 1;

/// One passage. A record's passages are consecutive, and records are in the store's order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Row {
    pub seq: i64,
    /// The record holds from `since` and before `until`, in microseconds.
    pub since: i64,
    pub until: i64,
    /// The facet of its thread, or 0.
    pub thread: Term,
    /// Its vector's scale, or 0 if it has none.
    pub scale: f32,
    pub confidence: f32,
    /// Its position among its record's passages.
    pub passage: u32,
    /// How many environment features its record has.
    pub features: u16,
    pub traits: u16,
}

impl Row {
    pub const HAS_QUESTION: u16 = 1;
    pub const ENDS_IN_QUESTION: u16 = 2;
    pub const TELLS_WHEN: u16 = 4;

    pub fn has(&self, traits: u16) -> bool {
        self.traits & traits != 0
    }
}

/// A row, and how often a term stands in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Posting(u32);

impl Posting {
    const COUNT_BITS: u32 = 4;
    const MAX_COUNT: u32 = (1 << Self::COUNT_BITS) - 1;

    pub fn new(row: usize, count: usize) -> Self {
        Self((row as u32) << Self::COUNT_BITS | (count as u32).min(Self::MAX_COUNT))
    }

    pub fn row(self) -> usize {
        (self.0 >> Self::COUNT_BITS) as usize
    }

    pub fn count(self) -> f32 {
        (self.0 & Self::MAX_COUNT) as f32
    }
}

impl Segment {
    /// Lays out `sections`, which are in the order of [`Section`].
    pub(super) fn assemble(summary: Summary, sections: [&[u8]; SECTIONS]) -> Self {
        let mut end = size_of::<Header>();
        let ranges = sections.map(|section| {
            let start = end.next_multiple_of(ALIGNMENT);
            end = start + section.len();
            start..end
        });
        let mut words = vec![0_u64; end.div_ceil(size_of::<u64>())];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        for (range, section) in ranges.iter().zip(sections) {
            bytes[range.clone()].copy_from_slice(section);
        }
        let header = Header {
            checksum: 0,
            summary,
            sections: ranges.map(|range| [range.start as u64, range.end as u64]),
        };
        bytes[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        words[0] = checksum(bytes);
        Self { bytes: Bytes::Owned(words) }
    }

    /// Maps a file, unless it is missing or damaged.
    pub(super) fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let state = FileState::of(&file.metadata().ok()?);
        #[expect(unsafe_code, reason = "mapping keeps a cold start short and the memory shared")]
        // SAFETY: Praxis replaces these files by renaming and never writes into one. `is_intact` catches
        // another program's write before the next search.
        let map = unsafe { Mmap::map(&file) }.ok()?;
        let header: &Header = bytemuck::try_from_bytes(map.get(..size_of::<Header>())?).ok()?;
        (header.checksum == checksum(&map)).then_some(Self { bytes: Bytes::Mapped { map, file, state } })
    }

    /// Whether its file is still as it was when it was mapped.
    pub(super) fn is_intact(&self) -> bool {
        match &self.bytes {
            Bytes::Owned(_) => true,
            Bytes::Mapped { file, state, .. } => {
                file.metadata().is_ok_and(|now| FileState::of(&now) == *state)
            }
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Owned(words) => bytemuck::cast_slice(words),
            Bytes::Mapped { map, .. } => map,
        }
    }

    pub(super) fn summary(&self) -> &Summary {
        &self.header().summary
    }

    pub(super) fn rows(&self) -> &[Row] {
        self.section(Section::Rows)
    }

    /// The rows of one record.
    pub(super) fn rows_of(&self, seq: i64) -> Range<usize> {
        let rows = self.rows();
        let start = rows.partition_point(|row| row.seq < seq);
        start..start + rows[start..].iter().take_while(|row| row.seq == seq).count()
    }

    /// How many terms each row has.
    pub(super) fn lengths(&self) -> &[u16] {
        self.section(Section::Lengths)
    }

    /// The rows that have `term`, in order.
    pub(super) fn postings(&self, term: Term) -> &[Posting] {
        let Some(at) = position(self.section(Section::Terms), term) else { return &[] };
        let starts = self.section::<u32>(Section::Starts);
        &self.section(Section::Postings)[starts[at] as usize..starts[at + 1] as usize]
    }

    /// The length of its vectors, or 0 if no row has one.
    pub(super) fn dimensions(&self) -> usize {
        self.section::<f32>(Section::Centre).len()
    }

    pub(super) fn vector(&self, row: usize) -> Option<Quantized<'_>> {
        let (scale, dimensions) = (self.rows()[row].scale, self.dimensions());
        (scale > 0.0).then(|| Quantized {
            scale,
            values: &self.section(Section::Vectors)[row * dimensions..][..dimensions],
        })
    }

    pub(super) fn sketches(&self) -> Sketches<&[f32], &[Lanes]> {
        Sketches {
            centre: self.section(Section::Centre),
            offsets: self.section(Section::Offsets),
            spreads: self.section(Section::Spreads),
            signs: self.section(Section::Signs),
        }
    }

    fn header(&self) -> &Header {
        bytemuck::from_bytes(&self.bytes()[..size_of::<Header>()])
    }

    fn section<T: Pod>(&self, section: Section) -> &[T] {
        let [start, end] = self.header().sections[section as usize];
        bytemuck::cast_slice(&self.bytes()[start as usize..end as usize])
    }
}

/// Finds a term among sorted ones. Hashes are spread evenly, so a term's value says about where it is, and
/// two such guesses touch far fewer cache lines than a binary search.
fn position(terms: &[Term], term: Term) -> Option<usize> {
    let last = terms.len().checked_sub(1)?;
    let guess = |from: usize, value: Term| {
        let distance = ((i128::from(term) - i128::from(value)) * last as i128) >> Term::BITS;
        from.saturating_add_signed(distance as isize).min(last)
    };
    let first = guess(0, 0);
    let mut at = guess(first, terms[first]);
    while at > 0 && terms[at] > term {
        at -= 1;
    }
    while at < last && terms[at] < term {
        at += 1;
    }
    (terms[at] == term).then_some(at)
}

fn checksum(bytes: &[u8]) -> u64 {
    // How the standard library hashes a facet's parts may differ between compilers.
    let sample = Facet::Thread(Path::new("/a/b"), "c").term();
    xxh3_64_with_seed(&bytes[size_of::<u64>()..], FORMAT ^ sample)
}

#[derive(PartialEq)]
struct FileState {
    length: u64,
    modified: (i64, i64),
    links: u64,
}

impl FileState {
    fn of(metadata: &Metadata) -> Self {
        Self {
            length: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            links: metadata.nlink(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn guessing_finds_what_a_binary_search_finds(terms in prop::collection::btree_set(any::<Term>(), 0..300)) {
            let terms: Vec<Term> = terms.into_iter().collect();
            for term in terms.iter().flat_map(|&term| [term, term ^ 1]).chain([0, Term::MAX]) {
                prop_assert_eq!(position(&terms, term), terms.binary_search(&term).ok());
            }
        }
    }
}
