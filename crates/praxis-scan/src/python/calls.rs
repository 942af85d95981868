//! Calls, and following them into the project's own code.

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::Kinds;
use super::flow::Flow;
use super::heap::{Kind, Object};
use super::value::{Class, Code, Function, Member, Shape, Value, last_name};
use crate::model::Fact;

/// How deep calls are followed: with outside input, for a possible source, and for a plain result.
const DEEPEST_TAINTED: usize = 12;
const DEEPEST_SOURCE: usize = 4;
const DEEPEST_PLAIN: usize = 2;
/// A function up to this long is followed for its result: a constant, a connection, a token.
const SHORT_BYTES: usize = 400;

pub struct Call<'a> {
    pub range: TextRange,
    pub node: Option<&'a ast::ExprCall>,
    pub receiver: Option<Value<'a>>,
    pub arguments: Vec<Argument<'a>>,
}

#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub place: Place<'a>,
    pub value: Value<'a>,
    pub node: Option<&'a Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place<'a> {
    Positional,
    Named(&'a str),
    /// `*values` or `**values`, whose places are not known.
    Unpacked {
        by_name: bool,
    },
}

impl<'a> Call<'a> {
    pub fn of_values(range: TextRange, receiver: Value<'a>, values: &[Value<'a>]) -> Self {
        let arguments = values
            .iter()
            .map(|value| Argument { place: Place::Positional, value: *value, node: None })
            .collect();
        Self { range, node: None, receiver: Some(receiver), arguments }
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'a>> {
        self.arguments.iter().map(|argument| argument.value)
    }

    pub fn positional(&self) -> impl Iterator<Item = Value<'a>> {
        self.arguments
            .iter()
            .filter(|argument| argument.place == Place::Positional)
            .map(|argument| argument.value)
    }

    pub fn named(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        self.arguments.iter().filter_map(|argument| {
            if let Place::Named(name) = argument.place { Some((name, argument.value)) } else { None }
        })
    }

    /// The argument at `position` or with `name`.
    pub fn get(&self, position: Option<usize>, name: &str) -> Option<Argument<'a>> {
        let by_position =
            || self.arguments.get(position?).filter(|argument| argument.place == Place::Positional);
        by_position()
            .or_else(|| self.arguments.iter().find(|argument| argument.place == Place::Named(name)))
            .copied()
    }
}

impl<'a> Flow<'a> {
    pub fn call(&mut self, node: &'a ast::ExprCall) -> Value<'a> {
        let Expr::Attribute(method) = &*node.func else {
            let callee = self.eval(&node.func);
            let call = self.arguments(node, None);
            return self.apply(callee, &call);
        };
        let name = method.attr.as_str();
        if last_name(&method.value) == "super"
            && let Some(Function { class: Some(class), receiver: Some(receiver), .. }) = self.frame.function
        {
            let callee = self.member(class, 1, receiver, name, method.range).unwrap_or(Value::OPAQUE);
            let call = self.arguments(node, Some(receiver));
            return self.apply(callee, &call);
        }
        let receiver = self.eval(&method.value);
        let call = self.arguments(node, Some(receiver));
        // `request.args.get("page", type=int)`
        let is_number = || {
            call.get(None, "type")
                .is_some_and(|kind| matches!(kind.value.external(), Some("int" | "float" | "bool")))
        };
        let value = match receiver.shape {
            _ if name == "get"
                && (is_number()
                    || self.is_validated(&method.value, call.positional().next().and_then(Value::text))) =>
            {
                Value::HARMLESS
            }
            // A queued task runs with the arguments that it is given.
            Shape::Function(_) if name == "delay" => self.apply(receiver, &call),
            Shape::Object(id) if matches!(self.heap.get(id).kind, Kind::Sequence | Kind::Mapping) => {
                self.container_method(id, receiver, name, &call)
            }
            Shape::Object(_) | Shape::Class(_) | Shape::Module(_) => {
                let callee = self.attribute(receiver, name, method.range);
                match callee.shape {
                    Shape::Unknown => self.call_library(callee, "?", name, &call),
                    _ => self.apply(callee, &call),
                }
            }
            _ => self.foreign_method(receiver, method, &call),
        };
        // `form.get("password")`
        self.labelled(
            value,
            call.positional()
                .next()
                .and_then(Value::text)
                .filter(|_| name.starts_with("get"))
                .unwrap_or_default(),
            node,
        )
    }

    fn foreign_method(
        &mut self,
        receiver: Value<'a>,
        method: &'a ast::ExprAttribute,
        call: &Call<'a>,
    ) -> Value<'a> {
        let (owner, name) = (receiver.external().unwrap_or("?"), method.attr.as_str());
        if let Some(result) = self.string_method(receiver, name, call) {
            return result;
        }
        if matches!(name, "append" | "extend" | "add" | "update" | "insert" | "put" | "write") {
            call.values().for_each(|value| self.absorb(&method.value, receiver, value));
        }
        // Of an object whose class is not known, a method that only one class has must be that one.
        let is_distinctive = receiver.taint.is_empty()
            && owner == "?"
            && name.len() > 6
            && self.model.facts(owner, name).next().is_none();
        if is_distinctive
            && self.carries_taint(call.values())
            && let Some((module, def)) = self.program.only_class_with(name)
        {
            let class = self.class(def, module, None);
            let instance = self.instance(class);
            let callee = self.attribute(instance, name, method.range);
            return self.apply(callee, call);
        }
        let callee = if owner == "?" { receiver } else { self.external(receiver, owner, name, method.range) };
        self.call_library(callee, owner, name, call)
    }

    fn arguments(&mut self, node: &'a ast::ExprCall, receiver: Option<Value<'a>>) -> Call<'a> {
        let mut arguments = Vec::with_capacity(node.arguments.len());
        for expr in &node.arguments.args {
            let (value, node) = (self.eval(expr), Some(expr));
            match expr.is_starred_expr().then(|| self.items(value)) {
                None => arguments.push(Argument { place: Place::Positional, value, node }),
                Some(Some(items)) => arguments.extend(items.into_iter().map(|value| Argument {
                    place: Place::Positional,
                    value,
                    node: None,
                })),
                Some(None) => arguments.push(Argument {
                    place: Place::Unpacked { by_name: false },
                    value: self.element(value),
                    node,
                }),
            }
        }
        for keyword in &node.arguments.keywords {
            let (value, node) = (self.eval(&keyword.value), Some(&keyword.value));
            match (&keyword.arg, value.shape) {
                (Some(name), _) => {
                    arguments.push(Argument { place: Place::Named(name.as_str()), value, node });
                }
                (None, Shape::Object(id)) => {
                    let mapping = self.heap.get(id);
                    arguments.extend(mapping.fields.iter().map(|(name, value)| Argument {
                        place: Place::Named(name),
                        value: *value,
                        node: None,
                    }));
                    arguments.extend(mapping.rest.map(|value| Argument {
                        place: Place::Unpacked { by_name: true },
                        value,
                        node,
                    }));
                }
                (None, _) => {
                    arguments.push(Argument { place: Place::Unpacked { by_name: true }, value, node });
                }
            }
        }
        Call { range: node.range(), node: Some(node), receiver, arguments }
    }

    pub fn apply(&mut self, callee: Value<'a>, call: &Call<'a>) -> Value<'a> {
        match callee.shape {
            Shape::Function(function) => {
                let result = self.call_function(function, &call.arguments, call.range);
                // A sanitiser that is known by its name alone may be the project's own.
                self.model.facts("?", function.code.name()).fold(result, |result, fact| match fact {
                    Fact::Removes(kinds) if *kinds != Kinds::ALL => self.without(result, *kinds),
                    _ => result,
                })
            }
            Shape::Class(class) => self.construct(class, call),
            Shape::External(path) => {
                let (owner, name) = path.rsplit_once('.').unwrap_or(("", path));
                self.call_library(callee, owner, name, call)
            }
            Shape::Object(id) if matches!(self.heap.get(id).kind, Kind::Instance(_)) => {
                let method = self.attribute(callee, "__call__", call.range);
                if let Shape::Function(_) = method.shape {
                    self.apply(method, call)
                } else {
                    self.unknown_result(callee, call.values())
                }
            }
            _ => self.unknown_result(callee, call.values()),
        }
    }

    /// Calls a method such as `__enter__`, if `receiver` is an instance that has it.
    pub fn call_special(
        &mut self,
        receiver: Value<'a>,
        name: &'a str,
        node: impl Ranged,
        values: &[Value<'a>],
    ) -> Option<Value<'a>> {
        let Shape::Object(id) = receiver.shape else { return None };
        let Kind::Instance(class) = self.heap.get(id).kind else { return None };
        self.find_member(class, 0, name).filter(|(_, member)| matches!(member, Member::Method(_)))?;
        let method = self.member(class, 0, receiver, name, node.range())?;
        Some(self.apply(method, &Call::of_values(node.range(), receiver, values)))
    }

    fn construct(&mut self, class: &'a Class<'a>, call: &Call<'a>) -> Value<'a> {
        let instance = self.instance(class);
        let Shape::Object(id) = instance.shape else { return instance };
        let is_tainted = self.carries_taint(call.values());
        if (is_tainted || self.has_taint) && self.find_member(class, 0, "__init__").is_some() {
            let init = self.attribute(instance, "__init__", call.range);
            self.apply(init, call);
            return instance;
        }
        if !is_tainted {
            return instance;
        }
        // A dataclass, a record or a form: its arguments become its fields.
        self.check_record(class, call);
        let mut declared =
            class.def.body.iter().filter_map(Stmt::as_ann_assign_stmt).map(|field| last_name(&field.target));
        for Argument { place, value, .. } in &call.arguments {
            let name = match place {
                Place::Named(name) => Some(*name).filter(|name| *name != "data"),
                Place::Positional => declared.next(),
                Place::Unpacked { .. } => None,
            };
            let value = if name.is_some() {
                *value
            } else {
                self.without(self.made_from(Shape::Unknown, [*value]), VALIDATED)
            };
            self.insert(id, name.map_or(Value::HARMLESS, |name| Value::of(Shape::Text(name))), value);
        }
        instance
    }

    pub fn call_function(
        &mut self,
        function: &'a Function<'a>,
        arguments: &[Argument<'a>],
        at: TextRange,
    ) -> Value<'a> {
        let values = || arguments.iter().map(|argument| argument.value);
        let is_tainted = self.carries_taint(values().chain(function.receiver));
        if !self.is_worth_following(function, is_tainted) {
            let result = self.unknown_result(Value::OPAQUE, values().filter(|_| is_tainted));
            let Code::Def(ast::StmtFunctionDef { returns: Some(annotation), .. }) = function.code else {
                return result;
            };
            let frame = self.new_frame(function.module, function.scope);
            return self.in_frame(frame, |flow| flow.refined(result, annotation)).0;
        }
        let passed: Vec<_> = arguments
            .iter()
            .map(|argument| Argument { value: self.through(argument.value, at, "is passed in"), ..*argument })
            .collect();
        let mut frame = self.new_frame(function.module, function.scope);
        frame.function = Some(*function);
        self.stack.push(function.code.address());
        let (goes_on, mut frame) = self.in_frame(frame, |flow| {
            flow.bind_parameters(function, &passed);
            flow.body(function.code)
        });
        self.stack.pop();
        if goes_on {
            frame.returns.leave(&self.heap, Some(Value::NONE));
        }
        if frame.returns.paths.is_empty() {
            // A method that only raises stands for those that override it.
            self.has_exited = function.class.is_none() && frame.yielded.is_none();
            return self.unknown_result(Value::OPAQUE, values());
        }
        self.heap.merge(frame.returns.began, &frame.returns.paths);
        if is_tainted {
            self.trust_checked(function, arguments, frame.scope);
        }
        match (frame.yielded, frame.returns.value) {
            (Some(element), _) if function.code.has_decorator("contextmanager") => element,
            (Some(element), _) => self.sequence_of(element),
            // An overriding method may return another constant.
            (None, Some(value)) if function.class.is_some() && value.is_constant() => {
                value.text().map_or(Value::HARMLESS, |text| Value::of(Shape::OneOf(self.arena.alloc([text]))))
            }
            (None, value) => value.unwrap_or(Value::NONE),
        }
    }

    pub fn body(&mut self, code: Code<'a>) -> bool {
        match code {
            Code::Def(def) => self.block(&def.body),
            Code::Lambda(lambda) => {
                self.frame.statement = lambda.range;
                let value = self.eval(&lambda.body);
                self.frame.returns.leave(&self.heap, Some(value));
                false
            }
        }
    }

    fn is_worth_following(&self, function: &Function<'a>, is_tainted: bool) -> bool {
        let depth = self.stack.len();
        if self.fuel == 0
            || depth >= DEEPEST_TAINTED
            || self.stack.iter().filter(|code| **code == function.code.address()).count()
                > usize::from(is_tainted)
        {
            return false;
        }
        // A function inside another may use that one's variables.
        let is_closure =
            function.scope.is_some_and(|scope| matches!(self.heap.get(scope).kind, Kind::Scope(Some(_))));
        let Code::Def(def) = function.code else { return true };
        if is_tainted || (is_closure && self.has_taint) {
            return true;
        }
        let first = def.body.iter().find(|statement| {
            !statement.as_expr_stmt().is_some_and(|docs| docs.value.is_string_literal_expr())
        });
        let text = first.map_or("", |first| {
            self.program.modules[function.module].text(TextRange::new(first.start(), def.end()))
        });
        let mentions = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
        let is_short = depth < DEEPEST_PLAIN && text.len() <= SHORT_BYTES;
        (is_short
            && (def.name.as_str() == "__init__"
                || mentions("return ")
                || mentions("yield ")
                || mentions("raise ")))
            || (depth < DEEPEST_SOURCE
                && self.muted == 0
                && text.len() < 4_000
                && pattern!(r"request\.|get_\w*argument|argv|input\(").is_match(text))
    }

    /// Whether outside input is in any of these, or can be read from one.
    pub fn carries_taint(&self, mut values: impl Iterator<Item = Value<'a>>) -> bool {
        values.any(|value| {
            let is_request = |value: Value| value.external().is_some_and(|name| self.model.carries_input(name));
            let holds_request = || matches!(value.shape, Shape::Object(id) if self.heap.get(id).fields.values().copied().any(is_request));
            (self.has_taint && self.heap.flatten(value).taint.kinds().meets(!Kinds::VERBATIM | crate::Rule::PasswordStored.into())) || (self.stack.len() < DEEPEST_SOURCE && (is_request(value) || holds_request()))
        })
    }

    fn bind_parameters(&mut self, function: &Function<'a>, arguments: &[Argument<'a>]) {
        let Some(parameters) = function.code.parameters() else { return };
        let given = |wanted: Place<'a>| {
            arguments.iter().filter(move |argument| argument.place == wanted).map(|argument| argument.value)
        };
        let mut positional = function.receiver.into_iter().chain(given(Place::Positional));
        let unpacked = self.heap.join_all(
            given(Place::Unpacked { by_name: false }).chain(given(Place::Unpacked { by_name: true })),
        );
        let takes_position = parameters.posonlyargs.len() + parameters.args.len();
        for (at, parameter) in parameters.iter_non_variadic_params().enumerate() {
            let name = parameter.name().as_str();
            let value = (at < takes_position)
                .then(|| positional.next())
                .flatten()
                .or_else(|| given(Place::Named(name)).next())
                .or(unpacked);
            let value = value
                .unwrap_or_else(|| parameter.default().map_or(Value::OPAQUE, |default| self.peek(default)));
            let value = parameter.annotation().map_or(value, |annotation| self.refined(value, annotation));
            let value =
                if name == "request" && matches!(value.shape, Shape::Unknown) && value.taint.is_empty() {
                    self.request().unwrap_or(value)
                } else {
                    value
                };
            self.bind(name, value);
        }
        if let Some(parameter) = &parameters.vararg {
            let rest = self.object(Object {
                items: positional.collect(),
                rest: given(Place::Unpacked { by_name: false }).next(),
                ..Object::new(Kind::Sequence)
            });
            self.bind(parameter.name.as_str(), rest);
        }
        if let Some(parameter) = &parameters.kwarg {
            let named = arguments.iter().filter_map(|argument| {
                if let Place::Named(name) = argument.place { Some((name, argument.value)) } else { None }
            });
            let rest = given(Place::Unpacked { by_name: true }).next();
            let rest = self.object(Object {
                fields: named.filter(|(name, _)| !parameters.includes(name)).collect(),
                rest,
                keys: rest,
                ..Object::new(Kind::Mapping)
            });
            self.bind(parameter.name.as_str(), rest);
        }
    }

    /// What comes from code that cannot be seen may hold whatever went in.
    pub fn unknown_result(&self, callee: Value<'a>, arguments: impl Iterator<Item = Value<'a>>) -> Value<'a> {
        if !self.has_taint {
            return Value::OPAQUE;
        }
        let made = self
            .without(self.made_from(Shape::Unknown, arguments.chain([callee])), Kinds::VERBATIM | VALIDATED);
        Value { opaque: true, ..made }
    }
}

/// What matters only for a client's own structure, before any code has picked from it.
const VALIDATED: Kinds = Kinds::of(&[crate::Rule::MassAssignment, crate::Rule::NosqlInjection]);
