//! Turns records into a segment.

use bytemuck::cast_slice;

use super::facet::Facet;
use super::search::PASSAGES_PER_RECORD;
use super::segment::{Posting, Row, Segment, Summary};
use super::sketch::Sketches;
use crate::embedding::vector::{Quantized, Vectors};
use crate::recall::tells_when;
use crate::words::{Side, Term, each_term};
use crate::{Record, passage};

#[derive(Default)]
pub(super) struct Builder {
    rows: Vec<Row>,
    lengths: Vec<u16>,
    postings: Vec<(Term, Posting)>,
    /// The vectors of each embedded record, after its first row.
    vectors: Vec<(usize, Vectors)>,
}

impl Builder {
    /// Adds a record, which must come after those added before.
    pub fn add(&mut self, record: &Record, vectors: Option<Vectors>) {
        if record.archived_at.is_some() {
            return;
        }
        let passages = passage::split(&record.content);
        let vectors = vectors.filter(|vectors| vectors.iter().len() == passages.len());
        let facets = record.facets(vectors.is_some());
        self.vectors.extend(vectors.map(|vectors| (self.rows.len(), vectors)));
        let mut row = Row {
            seq: record.seq,
            since: record.valid_from().as_microsecond(),
            until: record.valid_until().map_or(i64::MAX, jiff::Timestamp::as_microsecond),
            thread: record.thread_facet().unwrap_or_default(),
            scale: 0.0,
            confidence: record.confidence.unwrap_or(1.0) as f32,
            passage: 0,
            features: u16::try_from(record.features().len()).unwrap_or(u16::MAX),
            traits: 0,
        };
        if passages.len() > PASSAGES_PER_RECORD {
            self.postings.push((Facet::Long.term(), Posting::new(self.rows.len(), 1)));
        }
        for range in passages {
            let text = &record.content[range];
            let mut terms = facets.clone();
            each_term(text, Side::Stored, |term, _| terms.push(term));
            self.lengths.push(u16::try_from(terms.len() - facets.len()).unwrap_or(u16::MAX));
            terms.sort_unstable();
            let at = self.rows.len();
            self.postings
                .extend(terms.chunk_by(Term::eq).map(|same| (same[0], Posting::new(at, same.len()))));
            self.rows.push(Row { traits: traits(text), ..row });
            row.passage += 1;
        }
    }

    pub fn finish(mut self, mut summary: Summary) -> Segment {
        summary.total_length = self.lengths.iter().copied().map(u64::from).sum();
        self.postings.sort_unstable();
        let (mut terms, mut starts) = (Vec::new(), vec![0_u32]);
        for same in self.postings.chunk_by(|a, b| a.0 == b.0) {
            terms.push(same[0].0);
            starts.push(starts[starts.len() - 1] + same.len() as u32);
        }
        let postings: Vec<Posting> = self.postings.into_iter().map(|(_, posting)| posting).collect();

        let dimensions = self.vectors.first().map_or(0, |(_, vectors)| vectors.dimensions);
        let mut by_row: Vec<Option<Quantized>> = vec![None; self.rows.len()];
        let mut values = vec![0_i8; self.rows.len() * dimensions];
        for (row, vector) in self.vectors.iter().flat_map(|(first, vectors)| (*first..).zip(vectors.iter())) {
            by_row[row] = Some(vector);
            self.rows[row].scale = vector.scale;
            values[row * dimensions..][..dimensions].copy_from_slice(vector.values);
        }
        let sketches = Sketches::new(&by_row, dimensions);
        Segment::assemble(
            summary,
            [
                cast_slice(&self.rows),
                cast_slice(&self.lengths),
                cast_slice(&terms),
                cast_slice(&starts),
                cast_slice(&postings),
                cast_slice(&sketches.centre),
                cast_slice(&sketches.offsets),
                cast_slice(&sketches.spreads),
                cast_slice(&sketches.signs),
                cast_slice(&values),
            ],
        )
    }
}

fn traits(text: &str) -> u16 {
    const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];
    [
        (Row::HAS_QUESTION, text.contains(QUESTION_MARKS)),
        (Row::ENDS_IN_QUESTION, text.trim_end().ends_with(QUESTION_MARKS)),
        (Row::TELLS_WHEN, tells_when(text)),
    ]
    .into_iter()
    .filter_map(|(flag, applies)| applies.then_some(flag))
    .sum()
}
