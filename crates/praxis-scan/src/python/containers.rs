//! Lists and dictionaries, element by element while that can be known.

use ruff_python_ast::{self as ast, Expr};

use super::calls::Call;
use super::flow::Flow;
use super::heap::{Id, Kind, Object};
use super::value::{Shape, Value};
use crate::Rule;

/// Past this, a list is known only by what may be in it.
const MOST_ITEMS: usize = 64;

impl<'a> Flow<'a> {
    pub fn sequence(&mut self, items: Vec<Value<'a>>) -> Value<'a> {
        self.object(Object { items, ..Object::new(Kind::Sequence) })
    }

    /// A sequence of any length, of things like `element`.
    pub fn sequence_of(&mut self, element: Value<'a>) -> Value<'a> {
        self.object(Object { rest: Some(element), ..Object::new(Kind::Sequence) })
    }

    pub fn object(&mut self, object: Object<'a>) -> Value<'a> {
        Value::of(Shape::Object(self.heap.add(object)))
    }

    pub fn display(&mut self, elements: &'a [Expr]) -> Value<'a> {
        let id = self.heap.add(Object::new(Kind::Sequence));
        for element in elements {
            let value = self.eval(element);
            if element.is_starred_expr() { self.extend(id, value) } else { self.push(id, value) }
        }
        Value::of(Shape::Object(id))
    }

    pub fn dictionary(&mut self, dict: &'a ast::ExprDict) -> Value<'a> {
        let id = self.heap.add(Object::new(Kind::Mapping));
        for item in dict {
            let (key, mut value) = (item.key.as_ref().map(|key| self.eval(key)), self.eval(&item.value));
            if let Some(name) = key.and_then(Value::text) {
                self.check_entry(name, value, &item.value);
                // MongoDB runs this one as JavaScript.
                if let Some(step) = value.taint.path(Rule::CodeInjection).filter(|_| name == "$where") {
                    value.taint = value.taint.map(self.arena, |mark| super::taint::Mark {
                        kinds: mark.kinds | Rule::NosqlInjection.into(),
                        step,
                    });
                }
            }
            match key {
                Some(key) => self.insert(id, key, value),
                None => self.extend(id, value),
            }
        }
        Value::of(Shape::Object(id))
    }

    /// A sequence's elements, if they are all known.
    pub fn items(&self, value: Value<'a>) -> Option<Vec<Value<'a>>> {
        let Shape::Object(id) = value.shape else { return None };
        let object = self.heap.get(id);
        (matches!(object.kind, Kind::Sequence) && object.rest.is_none() && value.taint.is_empty())
            .then(|| object.items.clone())
    }

    /// What a loop over `iterable` may give.
    pub fn element(&mut self, iterable: Value<'a>) -> Value<'a> {
        let Shape::Object(id) = iterable.shape else {
            return iterable.as_shape(iterable.external().map_or(Shape::Unknown, Shape::External));
        };
        let object = self.heap.get(id);
        let element = match object.kind {
            Kind::Mapping => object.keys.unwrap_or(Value::HARMLESS),
            Kind::Sequence => self.heap.join_all(object.values()).unwrap_or(Value::OPAQUE),
            Kind::Instance(_) | Kind::Scope(_) => Value { opaque: true, ..self.heap.flatten(iterable) },
        };
        self.inside(iterable, element)
    }

    /// What is taken from a container has any taint that is on the whole of it.
    fn inside(&self, container: Value<'a>, part: Value<'a>) -> Value<'a> {
        Value {
            taint: part.taint.union(self.arena, container.taint),
            opaque: part.opaque || container.opaque,
            ..part
        }
    }

    fn push(&mut self, id: Id, value: Value<'a>) {
        let object = self.heap.get(id);
        if object.rest.is_none() && object.items.len() < MOST_ITEMS {
            self.heap.get_mut(id).items.push(value);
        } else {
            self.add_somewhere(id, value);
        }
    }

    fn add_somewhere(&mut self, id: Id, value: Value<'a>) {
        self.heap.get_mut(id).rest = self.heap.join_all(self.heap.get(id).rest.into_iter().chain([value]));
    }

    /// Forgets a sequence's order.
    fn shuffle(&mut self, id: Id) {
        for item in std::mem::take(&mut self.heap.get_mut(id).items) {
            self.add_somewhere(id, item);
        }
    }

    pub fn extend(&mut self, id: Id, more: Value<'a>) {
        match (self.heap.get(id).kind, more.shape) {
            (Kind::Sequence, _) => {
                if let Some(items) = self.items(more) {
                    for item in items {
                        self.push(id, item);
                    }
                } else {
                    let element = self.element(more);
                    self.add_somewhere(id, element);
                }
            }
            (_, Shape::Object(other)) if matches!(self.heap.get(other).kind, Kind::Mapping) => {
                let Object { fields, rest, keys, .. } = self.heap.get(other).clone();
                self.heap.get_mut(id).fields.extend(fields);
                if let Some(rest) = rest {
                    self.insert(id, keys.unwrap_or(Value::HARMLESS), rest);
                }
            }
            _ => {
                let entry = self.heap.flatten(more);
                self.insert(id, entry, entry);
            }
        }
    }

    pub fn insert(&mut self, id: Id, key: Value<'a>, value: Value<'a>) {
        let object = self.heap.get(id);
        match (object.kind, position(object, key), self.key(key)) {
            (Kind::Sequence, Some(at), _) => self.heap.get_mut(id).items[at] = value,
            (Kind::Sequence, None, _) => {
                self.shuffle(id);
                self.add_somewhere(id, value);
            }
            (_, _, Some(name)) => drop(self.heap.get_mut(id).fields.insert(name, value)),
            _ => {
                self.heap.get_mut(id).keys = self.heap.join_all(object.keys.into_iter().chain([key]));
                self.add_somewhere(id, value);
            }
        }
    }

    /// What may be at `key`, if anything. A key from outside only chooses among the values.
    pub fn fetch(&self, id: Id, key: Value<'a>) -> Option<Value<'a>> {
        let object = self.heap.get(id);
        match (object.kind, position(object, key), self.key(key)) {
            (Kind::Sequence, Some(at), _) => Some(object.items[at]),
            (Kind::Mapping | Kind::Instance(_), _, Some(name)) => {
                self.heap.join_all(object.fields.get(name).into_iter().chain(&object.rest).copied())
            }
            _ => self.heap.join_all(object.values()),
        }
    }

    fn key(&self, key: Value<'a>) -> Option<&'a str> {
        key.text().or_else(|| Some(self.concat(&["#", &key.int()?.to_string()])))
    }

    pub fn get_item(&mut self, subscript: &'a ast::ExprSubscript) -> Value<'a> {
        let container = self.eval(&subscript.value);
        if let Expr::Slice(slice) = &*subscript.slice {
            let [lower, upper, step] = [&slice.lower, &slice.upper, &slice.step]
                .map(|bound| bound.as_ref().map(|bound| self.eval(bound).int()));
            let range = |length: usize| {
                let bound = |given: Option<Option<i64>>, default| {
                    given.map_or(Some(default), |given| Some(from_end(given?, length).min(length)))
                };
                Some(bound(lower, 0)?..bound(upper, length)?).filter(|_| step.is_none())
            };
            let known = match (container.text(), self.items(container)) {
                (Some(text), _) if text.is_ascii() => {
                    range(text.len()).map(|range| Value::of(Shape::Text(text.get(range).unwrap_or_default())))
                }
                (_, Some(items)) => range(items.len())
                    .map(|range| self.sequence(items.get(range).unwrap_or_default().to_vec())),
                _ => None,
            };
            return known.unwrap_or_else(|| self.part_of(container));
        }
        let key = self.eval(&subscript.slice);
        match container.shape {
            Shape::Object(id) => {
                let special = self.call_special(container, "__getitem__", &*subscript.slice, &[key]);
                self.inside(container, special.or_else(|| self.fetch(id, key)).unwrap_or(Value::OPAQUE))
            }
            Shape::Text(text) if text.is_ascii() && key.int().is_some() => {
                let at = from_end(key.int().unwrap_or_default(), text.len());
                Value::of(text.get(at..=at).map_or(Shape::Unknown, Shape::Text))
            }
            _ => self.part_of(container),
        }
    }

    /// Some part of a string or a container, but not which.
    pub fn part_of(&mut self, whole: Value<'a>) -> Value<'a> {
        match whole.shape {
            Shape::Object(_) => {
                let element = self.element(whole);
                self.sequence_of(element)
            }
            Shape::External(_) | Shape::Class(_) => whole,
            _ => whole.as_shape(whole.outline().map_or(Shape::Unknown, |_| Shape::Built("\u{1}"))),
        }
    }

    pub fn set_item(&mut self, target: &'a ast::ExprSubscript, value: Value<'a>) {
        let (container, key) = (self.eval(&target.value), self.eval(&target.slice));
        match container.shape {
            Shape::Object(id)
                if self.call_special(container, "__setitem__", &*target.slice, &[key, value]).is_none() =>
            {
                self.insert(id, key, value);
            }
            Shape::Object(_) => {}
            Shape::External(owner) if self.model.facts(owner, "__setitem__").next().is_some() => {
                self.check_sinks(
                    owner,
                    "__setitem__",
                    &Call::of_values(target.range, container, &[key, value]),
                );
            }
            _ if self.has_taint && key.is_constant() => self.revise(self.module().text(target), value),
            _ => self.absorb(&target.value, container, value),
        }
    }

    /// Taints a variable that is not on the heap, once `value` has been put into it.
    pub fn absorb(&mut self, node: &'a Expr, container: Value<'a>, value: Value<'a>) {
        let value = self.heap.flatten(value);
        if let Expr::Name(name) = node
            && !value.taint.is_empty()
            && matches!(container.shape, Shape::Unknown)
        {
            self.revise(name.id.as_str(), self.made_from(Shape::Unknown, [container, value]));
        }
    }

    pub fn delete(&mut self, target: &'a Expr) {
        if let Expr::Subscript(subscript) = target
            && let Shape::Object(id) = self.eval(&subscript.value).shape
        {
            let key = self.eval(&subscript.slice);
            self.remove(id, key);
        }
    }

    fn remove(&mut self, id: Id, key: Value<'a>) -> Option<Value<'a>> {
        let (removed, object) = (self.fetch(id, key), self.heap.get(id));
        match (object.kind, position(object, key), self.key(key)) {
            (Kind::Sequence, Some(at), _) => drop(self.heap.get_mut(id).items.remove(at)),
            (Kind::Sequence, None, _) => self.shuffle(id),
            (_, _, Some(name)) => drop(self.heap.get_mut(id).fields.remove(name)),
            _ => {}
        }
        removed
    }

    /// A method of a list, a set or a dictionary, or of a class that behaves like one.
    pub fn container_method(
        &mut self,
        id: Id,
        container: Value<'a>,
        name: &str,
        call: &Call<'a>,
    ) -> Value<'a> {
        let is_mapping = matches!(self.heap.get(id).kind, Kind::Mapping);
        let arguments: Vec<_> = call.positional().collect();
        if self.mutate(id, name, &arguments, call) {
            return Value::NONE;
        }
        let found = match (name, &arguments[..]) {
            ("copy", _) => Some(Value::of(Shape::Object(self.heap.add(self.heap.get(id).clone())))),
            ("get", [section, option])
                if is_mapping
                    && let Some(key) = self.join_text(&[*section, *option]).text()
                    && self.heap.get(id).fields.contains_key(key) =>
            {
                self.heap.get(id).fields.get(key).copied()
            }
            ("get" | "setdefault", [key, default @ ..]) if is_mapping => {
                let found = self.heap.join_all(
                    [self.fetch(id, *key).unwrap_or(Value::OPAQUE)]
                        .into_iter()
                        .chain(default.first().copied()),
                );
                found
                    .filter(|_| name == "setdefault")
                    .into_iter()
                    .for_each(|value| self.insert(id, *key, value));
                // A key that is not constant may also be missing.
                found.map(|value| if key.is_constant() { value } else { self.heap.join(value, Value::NONE) })
            }
            ("pop", [key, ..]) => self.remove(id, *key),
            ("pop" | "popleft" | "get" | "get_nowait", []) => {
                self.remove(id, Value::of(Shape::Int(if name == "pop" { -1 } else { 0 })))
            }
            ("keys" | "values" | "items", _) => {
                let (key, value) =
                    (self.element(container), self.fetch(id, Value::OPAQUE).unwrap_or(Value::OPAQUE));
                let element = match name {
                    "keys" => key,
                    "values" => value,
                    _ => self.sequence(vec![key, value]),
                };
                Some(self.sequence_of(element))
            }
            ("getvalue" | "read", []) => {
                Some(self.join_text(&self.heap.get(id).values().collect::<Vec<_>>()))
            }
            ("index" | "count" | "add_section" | "close" | "seek", _) => Some(Value::HARMLESS),
            _ => Some(Value {
                opaque: true,
                ..self.made_from(Shape::Unknown, [container].into_iter().chain(arguments))
            }),
        };
        self.inside(container, found.unwrap_or(Value::OPAQUE))
    }

    /// Runs a method that only changes its container, if `name` is one.
    fn mutate(&mut self, id: Id, name: &str, arguments: &[Value<'a>], call: &Call<'a>) -> bool {
        match (name, arguments) {
            ("append" | "add" | "put" | "put_nowait" | "write", [value, ..]) => self.push(id, *value),
            ("extend" | "update" | "writelines", _) => {
                for more in arguments {
                    self.extend(id, *more);
                }
                call.named().for_each(|(name, value)| self.insert(id, Value::of(Shape::Text(name)), value));
            }
            ("insert", [at, value]) if let Some(at) = position(self.heap.get(id), *at) => {
                self.heap.get_mut(id).items.insert(at, *value);
            }
            ("insert" | "appendleft", [.., value]) => self.insert(id, Value::OPAQUE, *value),
            ("sort" | "reverse" | "remove" | "discard", _) => self.shuffle(id),
            ("clear", _) => *self.heap.get_mut(id) = Object::new(self.heap.get(id).kind),
            // A settings file is a mapping whose keys come in two parts.
            ("set", [section, option, value]) => {
                self.insert(id, self.join_text(&[*section, *option]), *value);
            }
            _ => return false,
        }
        true
    }
}

/// Where a constant index points among the elements whose place is known.
fn position(object: &Object, key: Value) -> Option<usize> {
    let index = key.int().filter(|index| *index >= 0 || object.rest.is_none())?;
    Some(from_end(index, object.items.len())).filter(|at| *at < object.items.len())
}

fn from_end(index: i64, length: usize) -> usize {
    usize::try_from(index).unwrap_or_else(|_| {
        length.saturating_sub(usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX))
    })
}
