//! Everything that can change: containers, instances, and the variables of each call.
//!
//! A branch is explored by changing the heap and then undoing that, so its cost is that of what it
//! changed, however large the heap is.

use std::rc::Rc;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::value::{Class, HOLE, Shape, Value};

pub type Id = usize;

/// How many objects deep, and how many in all, a search for taint goes.
const DEEPEST: usize = 6;
const MOST_VISITS: usize = 2_000;
const MOST_CHOICES: usize = 6;

#[derive(Clone)]
pub struct Object<'a> {
    pub kind: Kind<'a>,
    /// Variables, attributes, or the entries whose keys are constant.
    pub fields: FxHashMap<&'a str, Value<'a>>,
    /// The first elements of a sequence, while their order is known.
    pub items: Vec<Value<'a>>,
    /// All that is in it at places that are not known.
    pub rest: Option<Value<'a>>,
    /// A mapping's keys that are not constant.
    pub keys: Option<Value<'a>>,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// The variables of a call, with those that it closes over.
    Scope(Option<Id>),
    Sequence,
    Mapping,
    Instance(&'a Class<'a>),
}

/// A moment that the heap can go back to.
#[derive(Clone, Copy)]
pub struct Moment {
    writes: usize,
    objects: usize,
}

/// The objects that changed since some moment, as they were at the end of one path.
pub type Changes<'a> = FxHashMap<Id, Rc<Object<'a>>>;

pub struct Heap<'a> {
    arena: &'a Bump,
    /// Each object, with the period in which its earlier state was last saved.
    objects: Vec<(Rc<Object<'a>>, usize)>,
    saved: Vec<(Id, Rc<Object<'a>>)>,
    period: usize,
}

impl<'a> Object<'a> {
    pub fn new(kind: Kind<'a>) -> Self {
        Self { kind, fields: FxHashMap::default(), items: Vec::new(), rest: None, keys: None }
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'a>> {
        self.items.iter().chain(self.fields.values()).chain(&self.rest).copied()
    }
}

impl<'a> Heap<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self { arena, objects: Vec::new(), saved: Vec::new(), period: 1 }
    }

    pub fn add(&mut self, object: Object<'a>) -> Id {
        self.objects.push((Rc::new(object), self.period));
        self.objects.len() - 1
    }

    pub fn get(&self, id: Id) -> &Object<'a> {
        &self.objects[id].0
    }

    pub fn get_mut(&mut self, id: Id) -> &mut Object<'a> {
        let (object, period) = &mut self.objects[id];
        if *period != self.period {
            *period = self.period;
            self.saved.push((id, Rc::clone(object)));
        }
        Rc::make_mut(object)
    }

    pub fn now(&mut self) -> Moment {
        self.period += 1;
        Moment { writes: self.saved.len(), objects: self.objects.len() }
    }

    pub fn changes_since(&self, moment: Moment) -> Changes<'a> {
        self.saved[moment.writes..].iter().map(|(id, _)| (*id, Rc::clone(&self.objects[*id].0))).collect()
    }

    pub fn rewind(&mut self, moment: Moment) {
        self.period += 1;
        for (id, earlier) in self.saved.drain(moment.writes..).rev() {
            self.objects[id].0 = earlier;
        }
    }

    /// Leaves the heap as it may be after any of `paths`, which all began at `moment`.
    pub fn merge(&mut self, moment: Moment, paths: &[Changes<'a>]) {
        self.rewind(moment);
        let mut ids: Vec<_> = paths.iter().flat_map(Changes::keys).copied().collect();
        ids.sort_unstable();
        ids.dedup();
        for id in ids {
            // An object that was made on one path does not exist on the others.
            let unchanged = (id < moment.objects).then(|| &self.objects[id].0);
            let versions = paths.iter().filter_map(|path| path.get(&id).or(unchanged)).cloned();
            let merged = versions
                .reduce(|a, b| if Rc::ptr_eq(&a, &b) { a } else { Rc::new(self.join_objects(&a, &b)) });
            if let Some(merged) = merged {
                self.saved.push((id, std::mem::replace(&mut self.objects[id].0, merged)));
            }
        }
    }

    /// A value that may be either.
    pub fn join(&self, a: Value<'a>, b: Value<'a>) -> Value<'a> {
        let (a, b, shape) = match (a.shape, b.shape) {
            (same, other) if same.is_same(other) => (a, b, same),
            (Shape::Object(_), Shape::Object(_)) => match (self.flatten(a), self.flatten(b)) {
                (_, flat) if flat.taint.is_empty() => (a, flat, a.shape),
                (flat, _) if flat.taint.is_empty() => (flat, b, b.shape),
                (_, flat) => (a, flat, a.shape),
            },
            (shape @ (Shape::Object(_) | Shape::Function(_) | Shape::Class(_) | Shape::Module(_)), _)
            | (_, shape @ (Shape::Object(_) | Shape::Function(_) | Shape::Class(_) | Shape::Module(_))) => {
                (a, b, shape)
            }
            (Shape::Text(_) | Shape::OneOf(_), Shape::Text(_) | Shape::OneOf(_)) => {
                (a, b, self.either_text(a.shape, b.shape))
            }
            (Shape::External(_), Shape::External(_)) => {
                (a, b, if a.taint.is_empty() && !b.taint.is_empty() { b.shape } else { a.shape })
            }
            (shape @ Shape::External(_), _) | (_, shape @ Shape::External(_))
                if a.outline().or(b.outline()).is_none_or(|text| !text.contains(HOLE)) =>
            {
                (a, b, shape)
            }
            _ => (a, b, Self::either_outline(a, b)),
        };
        Value { shape, taint: a.taint.union(self.arena, b.taint), opaque: a.opaque || b.opaque }
    }

    pub fn join_all(&self, values: impl IntoIterator<Item = Value<'a>>) -> Option<Value<'a>> {
        values.into_iter().reduce(|a, b| self.join(a, b))
    }

    /// A value with the taint of all that is inside it, as when it is turned into text.
    pub fn flatten(&self, value: Value<'a>) -> Value<'a> {
        let Shape::Object(_) = value.shape else { return value };
        let mut flat = Value::HARMLESS;
        let mut pending = vec![(value, 0)];
        for _ in 0..MOST_VISITS {
            let Some((value, depth)) = pending.pop() else { break };
            flat = Value {
                taint: flat.taint.union(self.arena, value.taint),
                opaque: flat.opaque || value.opaque,
                ..flat
            };
            if let Shape::Object(id) = value.shape
                && depth < DEEPEST
            {
                let object = self.get(id);
                let matters = |inner: &Value| {
                    inner.opaque || !inner.taint.is_empty() || matches!(inner.shape, Shape::Object(_))
                };
                pending.extend(
                    object.values().chain(object.keys).filter(matters).map(|inner| (inner, depth + 1)),
                );
            }
        }
        flat
    }

    fn join_objects(&self, a: &Object<'a>, b: &Object<'a>) -> Object<'a> {
        let mut joined = a.clone();
        for (name, value) in &b.fields {
            joined.fields.entry(name).and_modify(|own| *own = self.join(*own, *value)).or_insert(*value);
        }
        let shared = if a.rest.is_none() || b.rest.is_none() || a.items.len() == b.items.len() {
            a.items.len().min(b.items.len())
        } else {
            0
        };
        joined.items = a.items.iter().zip(&b.items).take(shared).map(|(a, b)| self.join(*a, *b)).collect();
        joined.rest = self.join_all(
            a.items[shared..].iter().chain(&b.items[shared..]).chain(&a.rest).chain(&b.rest).copied(),
        );
        joined.keys = self.join_all(a.keys.into_iter().chain(b.keys));
        joined
    }

    fn either_text(&self, a: Shape<'a>, b: Shape<'a>) -> Shape<'a> {
        let mut choices = Vec::new();
        for shape in [a, b] {
            match shape {
                Shape::Text(text) => choices.push(text),
                Shape::OneOf(texts) => choices.extend(texts),
                _ => {}
            }
        }
        choices.sort_unstable();
        choices.dedup();
        if choices.len() <= MOST_CHOICES {
            Shape::OneOf(self.arena.alloc_slice_copy(&choices))
        } else {
            Shape::Built("\u{1}")
        }
    }

    /// Of two strings, the outline that says more about the one that could do harm.
    fn either_outline(a: Value<'a>, b: Value<'a>) -> Shape<'a> {
        let rank = |value: &Value| (!value.taint.is_empty(), value.opaque, value.outline().map(str::len));
        match [a, b].into_iter().max_by_key(rank).and_then(Value::outline).filter(|text| text.contains(HOLE))
        {
            Some(text) => Shape::Built(text),
            None if a.outline().or(b.outline()).is_some() => Shape::Built("\u{1}"),
            None => Shape::Unknown,
        }
    }
}
