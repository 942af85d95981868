//! Calls to code outside the project: Python's builtins, and whatever the models describe.

use ruff_python_ast::Expr;

use super::Kinds;
use super::calls::{Argument, Call, Place};
use super::flow::Flow;
use super::heap::{Kind, Object};
use super::taint::{Mark, Taint};
use super::value::{Shape, Value};
use crate::Rule;
use crate::model::Fact;

impl<'a> Flow<'a> {
    /// `callee` is `owner.name`, with the taint of its receiver or of the source that it is.
    pub fn call_library(
        &mut self,
        callee: Value<'a>,
        owner: &'a str,
        name: &'a str,
        call: &Call<'a>,
    ) -> Value<'a> {
        let mut consumed = self.check_sinks(owner, name, call);
        if let Some(other) = self
            .model
            .facts(owner, name)
            .find_map(|fact| if let Fact::Type(other) = fact { Some(other) } else { None })
        {
            let (owner, name) = other.rsplit_once('.').unwrap_or(("", other));
            consumed |= self.check_sinks(owner, name, call);
        }
        self.note_render(name, call);
        if let Some(result) = owner.is_empty().then(|| self.builtin(name, call)).flatten() {
            return result;
        }
        // `re.sub(r"[^a-z]", "", text)` leaves only what is allowed.
        let removes_the_rest = |pattern: Value| {
            pattern.text().is_some_and(|pattern| pattern.starts_with("[^") || pattern.starts_with(r"\W"))
        };
        if (owner, name) == ("re", "sub") && call.positional().next().is_some_and(removes_the_rest) {
            return Value::of(Shape::Built("\u{1}"));
        }
        self.call_back(call);
        let facts = self.model.facts(owner, name);
        let has = |wanted: fn(&Fact) -> bool| facts.clone().any(wanted);
        let shape = callee.external().map_or(Shape::Unknown, Shape::External);
        let mut result = if has(|fact| matches!(fact, Fact::Pure)) {
            // The module itself has no bearing on the result, but an object does.
            let receiver = call.receiver.filter(|receiver| !receiver.taint.is_empty());
            self.made_from(shape, call.values().chain(receiver))
        } else if consumed
            || has(|fact| matches!(fact, Fact::Lookup | Fact::Source(_)))
            || !callee.taint.is_empty()
        {
            // What a lookup gives may be its default.
            let default = call.positional().nth(1).filter(|_| matches!(name, "get" | "pop" | "getenv"));
            let opaque = callee.opaque && callee.taint.is_empty();
            Value { opaque, ..self.made_from(shape, [callee].into_iter().chain(default)) }
        } else {
            self.unknown_result(callee, call.values()).as_shape(shape)
        };
        // What is read through a path is not the path.
        if consumed && owner == "pathlib.Path" {
            result = Value { opaque: true, ..self.without(result, Kinds::ALL) };
        }
        for fact in facts {
            match fact {
                Fact::Removes(kinds) if *kinds == Kinds::DOTS => result = self.without(result, *kinds),
                Fact::Removes(kinds) => {
                    result = Value {
                        opaque: false,
                        ..self.without(result, *kinds & !Kinds::from(Rule::WeakRandom))
                    }
                }
                Fact::Decoder => {
                    let taint =
                        self.widened(result.taint, Kinds::of(&[Rule::NosqlInjection, Rule::MassAssignment]));
                    result = Value { shape: Shape::External("json"), taint, ..result };
                }
                Fact::Unescaper => {
                    result.taint = self.widened(
                        result.taint,
                        Kinds::REMOTE & !Kinds::ADDRESS & !Kinds::from(Rule::MassAssignment),
                    );
                }
                Fact::Label(rule) => result = self.tainted(result, (*rule).into(), call.range),
                Fact::Exits => self.has_exited = true,
                Fact::Mapping => {
                    result = self
                        .builtin(
                            "dict",
                            &Call {
                                arguments: call
                                    .arguments
                                    .iter()
                                    .filter(|argument| {
                                        argument.place != Place::Positional || name == "OrderedDict"
                                    })
                                    .copied()
                                    .collect(),
                                ..*call
                            },
                        )
                        .unwrap_or(result);
                }
                Fact::Sequence => result = self.builtin("list", call).unwrap_or(result),
                Fact::State(state) if self.all_hold(&state.when, call) => {
                    result = Value::of(Shape::External(&state.becomes));
                    if let Some(Expr::Attribute(method)) = call.node.map(|node| &*node.func)
                        && let Expr::Name(variable) = &*method.value
                        && name.starts_with(char::is_lowercase)
                    {
                        self.revise(variable.id.as_str(), result);
                    }
                }
                _ => {}
            }
        }
        result
    }

    /// Makes what came from a client dangerous for `kinds` too.
    fn widened(&self, taint: Taint<'a>, kinds: Kinds) -> Taint<'a> {
        taint.map(self.arena, |mark| {
            if mark.kinds.has(Rule::TrustBoundary) {
                Mark { kinds: mark.kinds | kinds, ..mark }
            } else {
                mark
            }
        })
    }

    /// A function that is handed to a library along with outside input is taken to be called with it,
    /// as by a thread, an executor or `functools.partial`.
    fn call_back(&mut self, call: &Call<'a>) {
        let is_function = |argument: &Argument| matches!(argument.value.shape, Shape::Function(_));
        let Some(at) = call.arguments.iter().position(is_function).filter(|_| self.has_taint) else { return };
        let listed = call.get(None, "args").and_then(|argument| self.items(argument.value));
        let values = listed.unwrap_or_else(|| call.positional().skip(at + 1).collect());
        if self.carries_taint(values.iter().copied()) {
            self.apply(call.arguments[at].value, &Call::of_values(call.range, Value::NONE, &values));
            self.has_exited = false;
        }
    }

    fn builtin(&mut self, name: &str, call: &Call<'a>) -> Option<Value<'a>> {
        let arguments: Vec<_> = call.positional().collect();
        Some(match (name, &arguments[..]) {
            ("str" | "repr" | "format" | "bytes", [value, ..]) => self.join_text(&[*value]),
            ("len", [value]) => {
                let length = value.text().map(|text| text.chars().count());
                Value::of(
                    length.and_then(|length| i64::try_from(length).ok()).map_or(Shape::Unknown, Shape::Int),
                )
            }
            ("list" | "tuple" | "set" | "frozenset" | "iter" | "dict", _) => {
                let id =
                    self.heap.add(Object::new(if name == "dict" { Kind::Mapping } else { Kind::Sequence }));
                arguments.iter().take(1).for_each(|source| self.extend(id, *source));
                call.named().for_each(|(name, value)| self.insert(id, Value::of(Shape::Text(name)), value));
                Value::of(Shape::Object(id))
            }
            ("sorted" | "reversed", [source]) | ("filter", [_, source]) => {
                let element = self.element(*source);
                self.sequence_of(element)
            }
            ("next" | "min" | "max", [source]) => self.element(*source),
            ("enumerate" | "zip", _) => {
                let counter = (name == "enumerate").then_some(Value::HARMLESS);
                let parts =
                    counter.into_iter().chain(arguments.iter().map(|source| self.element(*source))).collect();
                let tuple = self.sequence(parts);
                self.sequence_of(tuple)
            }
            ("map", [function, source]) => {
                let element = self.element(*source);
                let mapped = self.apply(*function, &Call::of_values(call.range, Value::NONE, &[element]));
                self.sequence_of(mapped)
            }
            ("getattr", [owner, attribute, default @ ..]) => {
                let found = attribute
                    .text()
                    .map_or(Value { opaque: true, ..self.made_from(Shape::Unknown, [*owner]) }, |name| {
                        self.attribute(*owner, name, call.range)
                    });
                default.iter().fold(found, |found, default| self.heap.join(found, *default))
            }
            ("setattr", [Value { shape: Shape::Object(id), .. }, attribute, value]) => {
                self.insert(*id, *attribute, *value);
                Value::NONE
            }
            _ => return None,
        })
    }
}
