//! Builds strings, keeping their constant parts, which tell what they are for.

use ruff_python_ast::{self as ast, FStringPart, InterpolatedStringElement};

use super::Kinds;
use super::calls::Call;
use super::flow::Flow;
use super::value::{HOLE, Shape, Value};
use crate::Rule;

/// What a string is for shows in its start.
const LONGEST_OUTLINE: usize = 400;

const KEEPING_METHODS: [&str; 16] = [
    "strip",
    "lstrip",
    "rstrip",
    "lower",
    "upper",
    "title",
    "capitalize",
    "casefold",
    "encode",
    "decode",
    "removeprefix",
    "removesuffix",
    "zfill",
    "ljust",
    "rjust",
    "translate",
];

impl<'a> Flow<'a> {
    /// The parts, one after the other.
    pub fn join_text(&self, parts: &[Value<'a>]) -> Value<'a> {
        let (mut outline, mut made, mut is_constant) = (String::new(), Value::HARMLESS, true);
        for part in parts {
            let mut flat = self.without(self.heap.flatten(*part), Rule::NosqlInjection.into());
            if flat.taint.kinds().meets(Kinds::ADDRESS) && fixes_the_host(&outline) {
                flat = self.without(flat, Kinds::ADDRESS);
            }
            made = self.made_from(Shape::Unknown, [made, flat]);
            is_constant &=
                matches!(part.shape, Shape::Text(_) | Shape::Int(_)) && outline.len() < LONGEST_OUTLINE;
            match (part.int(), part.outline()) {
                _ if outline.len() >= LONGEST_OUTLINE => {}
                (Some(number), _) => outline.push_str(&number.to_string()),
                (_, Some(text)) => outline.push_str(text),
                _ => outline.push(HOLE),
            }
        }
        let outline = self.arena.alloc_str(&outline);
        made.as_shape(if is_constant { Shape::Text(outline) } else { Shape::Built(outline) })
    }

    pub fn interpolate(&mut self, string: &'a ast::ExprFString) -> Value<'a> {
        let mut parts = Vec::new();
        for part in &string.value {
            match part {
                FStringPart::Literal(text) => parts.push(Value::of(Shape::Text(&text.value))),
                FStringPart::FString(inner) => {
                    parts.extend(inner.elements.iter().map(|element| match element {
                        InterpolatedStringElement::Literal(text) => Value::of(Shape::Text(&text.value)),
                        InterpolatedStringElement::Interpolation(field) => {
                            let is_number = field
                                .format_spec
                                .as_ref()
                                .is_some_and(|spec| self.module().text(&**spec).ends_with(['d', 'f', 'x']));
                            let value = self.eval(&field.expression);
                            if is_number { self.as_number(value) } else { value }
                        }
                    }));
                }
            }
        }
        self.join_text(&parts)
    }

    pub fn as_number(&self, value: Value<'a>) -> Value<'a> {
        Value { shape: Shape::Unknown, opaque: false, ..self.without(value, !Kinds::from(Rule::WeakRandom)) }
    }

    pub fn percent_format(&mut self, template: Value<'a>, values: Value<'a>) -> Value<'a> {
        let items = self.items(values);
        self.fill(template, pattern!(r"%(?:\((\w+)\))?[-#0 +]*[0-9.*]*([a-zA-Z])"), |flow, nth, found| {
            let value = match (found.get(1), &items, values.shape) {
                (Some(name), _, Shape::Object(id)) => {
                    flow.fetch(id, Value::of(Shape::Text(name.as_str()))).unwrap_or(values)
                }
                (None, Some(items), _) => items.get(nth).copied().unwrap_or(values),
                _ => values,
            };
            if matches!(&found[2], "s" | "r" | "a" | "b") { value } else { flow.as_number(value) }
        })
        .unwrap_or_else(|| self.join_text(&[template, values]))
    }

    /// A template with each of its fields filled in. None if it is not wholly known.
    fn fill(
        &self,
        template: Value<'a>,
        field: &regex::Regex,
        value: impl Fn(&Self, usize, &regex::Captures<'a>) -> Value<'a>,
    ) -> Option<Value<'a>> {
        let text = template.text()?;
        let (mut parts, mut copied) = (Vec::new(), 0);
        for (nth, found) in field.captures_iter(text).enumerate() {
            parts.extend([
                Value::of(Shape::Text(&text[copied..found.get_match().start()])),
                value(self, nth, &found),
            ]);
            copied = found.get_match().end();
        }
        parts.push(Value::of(Shape::Text(&text[copied..])));
        Some(self.join_text(&parts))
    }

    /// A method that only strings have, if `name` is one.
    pub fn string_method(&mut self, text: Value<'a>, name: &str, call: &Call<'a>) -> Option<Value<'a>> {
        let arguments: Vec<_> = call.positional().collect();
        let is_text = text.outline().is_some() || !text.opaque || !text.taint.is_empty();
        Some(match (name, &arguments[..]) {
            ("format" | "format_map", _) if is_text => {
                let all = self.made_from(Shape::Unknown, call.values());
                let field = |flow: &Self, nth: usize, found: &regex::Captures| {
                    let value = call
                        .get(found[1].parse().ok().or(found[1].is_empty().then_some(nth)), &found[1])
                        .map_or(all, |argument| argument.value);
                    if found[2].contains(':') && found[2].ends_with(['d', 'f', 'x']) {
                        flow.as_number(value)
                    } else {
                        value
                    }
                };
                self.fill(text, pattern!(r"\{([A-Za-z0-9_]*)([^{}]*)\}"), field)
                    .unwrap_or_else(|| self.join_text(&[text, all]))
            }
            ("join", [parts]) if text.outline().is_some() => {
                if let Some(items) = self.items(*parts) {
                    self.join_text(
                        &items.into_iter().flat_map(|item| [text, item]).skip(1).collect::<Vec<_>>(),
                    )
                } else {
                    let element = self.element(*parts);
                    let first = if let Shape::Object(id) = parts.shape {
                        self.heap.get(id).items.first().copied()
                    } else {
                        None
                    };
                    self.join_text(&[first.unwrap_or(element), text, element])
                }
            }
            ("replace", [old, new, ..]) if is_text => {
                let removed = match old.text() {
                    Some("'" | "\"") => Kinds::of(&[Rule::SqlInjection, Rule::XpathInjection]),
                    Some("<") => Rule::Xss.into(),
                    Some("/" | "..") => Rule::PathTraversal.into(),
                    _ => Kinds::NONE,
                };
                let shape = Shape::Built(text.outline().unwrap_or("\u{1}"));
                self.made_from(shape, [self.without(text, removed), *new])
            }
            ("split" | "rsplit" | "splitlines" | "partition" | "rpartition", _) if is_text => {
                match (text.text(), arguments.first().and_then(|at| at.text())) {
                    (Some(text), Some(at)) if name == "split" && arguments.len() == 1 && !at.is_empty() => {
                        self.sequence(text.split(at).map(|part| Value::of(Shape::Text(part))).collect())
                    }
                    _ => self.sequence_of(text.as_shape(Shape::Built("\u{1}"))),
                }
            }
            ("encode" | "decode", _) if text.text().is_some() => text,
            _ if is_text && KEEPING_METHODS.contains(&name) => self
                .without(text, Rule::NosqlInjection.into())
                .as_shape(Shape::Built(text.outline().unwrap_or("\u{1}"))),
            _ => return None,
        })
    }
}

/// Whether an address that starts like this leads to one host, whatever follows.
fn fixes_the_host(start: &str) -> bool {
    match start.split_once("//") {
        Some((_, after)) => after.contains(['/', '?', '#']),
        None => start != "/" && (start.contains(['/', '?', '#']) || start.starts_with(HOLE)),
    }
}
