//! Filters, and the rows that pass them. They apply before ranking, so a narrow one loses nothing.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::facet::Facet;
use super::segment::{Row, Segment};
use super::view::{Place, View};
use crate::memory::Scope;
use crate::words::Term;
use crate::{Kind, Status};

/// Which memories a recall or a listing looks at. The default is all that hold now.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    /// Any of these kinds, or any kind when empty.
    pub kinds: Vec<Kind>,
    /// This category, in either case.
    pub category: Option<String>,
    /// Each of these fields has this value, or is an array that holds it.
    pub metadata: Map<String, Value>,
    /// This thread.
    pub thread: Option<String>,
    /// The members of the context with this id or name.
    pub context: Option<String>,
    /// At least this confidence, where one was given.
    pub min_confidence: Option<f64>,
    /// What held at this time, and not what holds now.
    pub as_of: Option<Timestamp>,
    /// Also facts that have ended, were superseded or have yet to begin.
    pub any_time: bool,
}

impl Filter {
    pub(crate) fn everything() -> Self {
        Self { any_time: true, ..Self::default() }
    }
}

/// Some of a view's rows.
#[derive(Clone)]
pub(crate) struct Selection {
    pub view: Arc<View>,
    pub(super) masks: Vec<FixedBitSet>,
}

impl View {
    /// The rows within `scope` that pass all of `filter` but its context, which only the database knows.
    pub fn select(self: Arc<Self>, filter: &Filter, scope: &Scope) -> Selection {
        let mut selection =
            Selection { masks: self.parts().iter().map(|part| part.live.clone()).collect(), view: self };
        selection.keep_within(scope);
        if !filter.kinds.is_empty() {
            selection
                .require_any(&filter.kinds.iter().map(|&kind| Facet::Kind(kind).term()).collect::<Vec<_>>());
        }
        let thread = filter.thread.as_ref().map(|thread| Facet::Thread(scope.project, thread).term());
        let category = filter.category.as_deref().map(Facet::category);
        for term in Facet::fields(&filter.metadata).into_iter().chain(thread).chain(category) {
            selection.require_any(&[term]);
        }
        if let Some(least) = filter.min_confidence {
            selection.test(&Facet::HasConfidence, |row| row.confidence >= least as f32);
        }
        let time = filter.as_of.unwrap_or_else(Timestamp::now).as_microsecond();
        let holds = |row: &Row| (row.since..row.until).contains(&time);
        if filter.as_of.is_some() {
            selection.retain(holds);
        } else if !filter.any_time {
            selection.test(&Facet::Fact, holds);
        }
        selection
    }
}

impl Selection {
    /// How many passages it has.
    pub fn len(&self) -> usize {
        self.masks.iter().map(|mask| mask.count_ones(..)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.masks.iter().all(FixedBitSet::is_clear)
    }

    pub fn contains(&self, place: Place) -> bool {
        self.masks[place.part].contains(place.row)
    }

    /// The first passage of each record.
    pub fn records(&self) -> impl Iterator<Item = &Row> {
        let parts = self.view.parts().iter().zip(&self.masks);
        parts
            .flat_map(|(part, mask)| mask.ones().map(|row| &part.segment.rows()[row]))
            .filter(|row| row.passage == 0)
    }

    /// Up to `limit` of its records, those that began last first.
    pub fn newest(&self, limit: usize) -> Vec<i64> {
        let mut rows: Vec<_> = self.records().map(|row| Reverse((row.since, row.seq))).collect();
        if limit < rows.len() {
            rows.select_nth_unstable(limit);
            rows.truncate(limit);
        }
        rows.sort_unstable();
        rows.into_iter().map(|Reverse((_, seq))| seq).collect()
    }

    /// Those of its rows that have `facet`.
    pub fn with(&self, facet: &Facet) -> Self {
        let mut narrowed = self.clone();
        narrowed.require_any(&[facet.term()]);
        narrowed
    }

    /// The records that have no vector yet, newest first.
    pub fn unembedded(&self) -> Vec<i64> {
        self.with(&Facet::Unembedded).newest(usize::MAX)
    }

    pub fn exclude(&mut self, facet: &Facet) {
        self.test(facet, |_| false);
    }

    pub fn exclude_status(&mut self, status: Status) {
        self.exclude(&Facet::Status(status));
    }

    /// Keeps only these records.
    pub fn restrict_to(&mut self, seqs: impl IntoIterator<Item = i64>) {
        let mut kept: Vec<_> = self.masks.iter().map(|mask| FixedBitSet::with_capacity(mask.len())).collect();
        for (part, rows) in seqs.into_iter().filter_map(|seq| self.view.locate(seq)) {
            kept[part].insert_range(rows);
        }
        for (mask, kept) in self.masks.iter_mut().zip(&kept) {
            mask.intersect_with(kept);
        }
    }

    /// The records that have every one of `terms`, in any of their passages.
    pub fn records_with_all(&self, terms: &[Term]) -> Vec<i64> {
        let mut found = Vec::new();
        for (part, mask) in self.view.parts().iter().zip(&self.masks) {
            let rows = part.segment.rows();
            let mut seqs: BTreeSet<i64> = mask.ones().map(|row| rows[row].seq).collect();
            for &term in terms {
                let holders = part.segment.postings(term).iter().map(|posting| rows[posting.row()].seq);
                seqs = holders.filter(|seq| seqs.contains(seq)).collect();
            }
            found.extend(seqs);
        }
        found
    }

    /// The index's form of [`Scope::admits`].
    fn keep_within(&mut self, scope: &Scope) {
        let own = [Facet::Project(scope.project).term()];
        let private = scope.private.iter().map(|project| Facet::Project(project).term());
        let unshared: Vec<Term> = private.chain([Facet::Kind(Kind::Note).term()]).collect();
        self.narrow(|segment, mask| {
            let mut visible = rows_with_any(segment, &own);
            if scope.shares && !visible.is_full() {
                let mut shared = rows_with_any(segment, &unshared);
                shared.toggle_range(..);
                visible.union_with(&shared);
            }
            mask.intersect_with(&visible);
        });
    }

    fn require_any(&mut self, terms: &[Term]) {
        self.narrow(|segment, mask| mask.intersect_with(&rows_with_any(segment, terms)));
    }

    /// Drops the rows that have `facet` and fail `passes`.
    fn test(&mut self, facet: &Facet, passes: impl Fn(&Row) -> bool) {
        let term = facet.term();
        self.narrow(|segment, mask| {
            for posting in
                segment.postings(term).iter().filter(|posting| !passes(&segment.rows()[posting.row()]))
            {
                mask.remove(posting.row());
            }
        });
    }

    fn retain(&mut self, passes: impl Fn(&Row) -> bool) {
        self.narrow(|segment, mask| {
            for (at, _) in segment.rows().iter().enumerate().filter(|(_, row)| !passes(row)) {
                mask.remove(at);
            }
        });
    }

    fn narrow(&mut self, change: impl Fn(&Segment, &mut FixedBitSet)) {
        for (part, mask) in self.view.parts().iter().zip(&mut self.masks).filter(|(_, mask)| !mask.is_clear())
        {
            change(&part.segment, mask);
        }
    }
}

fn rows_with_any(segment: &Segment, terms: &[Term]) -> FixedBitSet {
    let mut rows = FixedBitSet::with_capacity(segment.rows().len());
    for postings in terms.iter().map(|&term| segment.postings(term)) {
        if postings.len() == rows.len() {
            rows.insert_range(..);
            break;
        }
        rows.extend(postings.iter().map(|posting| posting.row()));
    }
    rows
}
