//! Where findings are made: a harmful value in a call, or a wrong value in a setting.

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

use super::calls::{Argument, Call, Place};
use super::flow::{Flow, Render, path_to};
use super::heap::Kind;
use super::taint::Taint;
use super::value::{Class, HOLE, Shape, Value, last_name, literal};
use super::{Kinds, fixes};
use crate::finding::{Confidence, Edit};
use crate::model::{Conditions, Fact, Scalar, Sink, Untraced};
use crate::{Rule, Severity};

impl<'a> Flow<'a> {
    /// Reports what is wrong with a call to `owner.name`. Says whether the call is a sink for
    /// outside input, whose result is then what the input asked for, and not the input.
    pub fn check_sinks(&mut self, owner: &'a str, name: &'a str, call: &Call<'a>) -> bool {
        let mut is_sink = false;
        for fact in self.model.facts(owner, name) {
            let Fact::Sink(sink) = fact else { continue };
            if (!sink.args.is_empty() && sink.untraced == Untraced::Never && !self.has_taint)
                || !self.applies(sink, call)
            {
                continue;
            }
            is_sink |= !sink.args.is_empty() && Kinds::REMOTE.has(sink.rule);
            let arguments: Vec<_> = sink.args.iter().flat_map(|wanted| self.select(wanted, call)).collect();
            let taints = arguments.iter().map(|argument| self.heap.flatten(argument.value).taint);
            let mark = taints
                .flat_map(Taint::marks)
                .find(|mark| mark.kinds.has(sink.rule) && !(sink.remote_only && mark.kinds.is_local()));
            let step = mark.map(|mark| mark.step);
            let is_doubtful = |argument: &Argument<'a>| match sink.untraced {
                Untraced::Never => false,
                Untraced::Built => {
                    argument.value.opaque
                        && matches!(argument.value.shape, Shape::Built(text) if text.contains(HOLE) && text.len() > 1)
                }
                Untraced::Always => self.heap.flatten(argument.value).opaque,
            };
            let sure = sink.severity.unwrap_or(sink.rule.about().severity);
            let (severity, confidence) = match step {
                None if sink.args.is_empty() => (sure, Confidence::High),
                None if arguments.iter().any(is_doubtful) => (sure.min(Severity::Medium), Confidence::Low),
                None => continue,
                Some(_) if mark.is_some_and(|mark| mark.kinds.is_local()) => {
                    (sure.min(Severity::High), Confidence::High)
                }
                Some(_) => (sure, Confidence::High),
            };
            let fix = call.node.map(|node| {
                fixes::for_call(
                    self.module(),
                    sink,
                    node,
                    arguments.first().and_then(|argument| argument.node),
                )
            });
            if let Some(hit) = self.report(sink.rule, severity, call.range, step) {
                (hit.confidence, hit.fix) = (confidence, fix.unwrap_or_default());
            }
        }
        is_sink
    }

    fn applies(&self, sink: &Sink, call: &Call<'a>) -> bool {
        let receiver = || {
            call.node
                .and_then(|node| node.func.as_attribute_expr())
                .map_or("", |method| self.module().text(&*method.value))
                .to_lowercase()
        };
        self.all_hold(&sink.when, call)
            && !sink.unless.iter().any(|(argument, values)| self.holds(argument, values, call))
            && (sink.receiver.is_empty() || sink.receiver.iter().any(|word| receiver().contains(word)))
    }

    pub fn all_hold(&self, conditions: &Conditions, call: &Call<'a>) -> bool {
        conditions.iter().all(|(argument, values)| self.holds(argument, values, call))
    }

    fn holds(&self, argument: &str, values: &[Scalar], call: &Call<'a>) -> bool {
        let find = |name: &str| match name.split_once('.') {
            _ if name == "self" => call.receiver,
            Some((outer, key)) => match call.get(None, outer)?.value.shape {
                Shape::Object(id) => self.heap.get(id).fields.get(key).copied(),
                _ => None,
            },
            None => call.get(name.parse().ok(), name).map(|argument| argument.value),
        };
        let given: Vec<_> = argument.split('|').filter_map(find).collect();
        let may_be_unpacked =
            call.arguments.iter().any(|argument| matches!(argument.place, Place::Unpacked { .. }));
        let is_absent = given.is_empty() && !may_be_unpacked;
        values.iter().any(|wanted| {
            (is_absent && *wanted == Scalar::Absent(())) || given.iter().any(|value| self.is(*value, wanted))
        })
    }

    /// Whether a value is `wanted`, or is a list that holds it.
    fn is(&self, value: Value<'a>, wanted: &Scalar) -> bool {
        let text = value.outline().unwrap_or_default();
        match (wanted, value.shape) {
            (Scalar::Text(wanted), _) if wanted.starts_with('<') => match wanted.as_str() {
                "<given>" => true,
                "<input>" => value.taint.kinds().meets(Kinds::REMOTE),
                "<sql>" => pattern!(r"(?is-u:^[\s(]*(select\s|insert\s+(or\s+\w+\s+)?into\s|update\s+[!-~\x01]+\s+set\s|delete\s+from\s|(create|drop|alter|truncate)\s+(table|database|schema|index|view|user|role)\s|with\s+\w+\s+as\s|replace\s+into\s|(call|exec|grant|pragma)\s))").is_match(text),
                "<write>" => pattern!(r"(?i-u)^\s*(insert|update)\s").is_match(text),
                "<ldap>" => pattern!(r"(?-u)^\((&|\||\w+=)").is_match(text),
                "<plain>" => !text.contains("html") && !text.contains("svg"),
                "<secret>" => is_secret(text),
                _ => false,
            },
            (Scalar::Bool(wanted), Shape::Bool(truth) | Shape::Flag(truth)) => *wanted == truth,
            (Scalar::Bool(wanted), Shape::Int(number)) => i64::from(*wanted) == number,
            (Scalar::Int(wanted), Shape::Int(number)) => *wanted == number,
            (Scalar::Text(wanted), Shape::Text(text)) => wanted.eq_ignore_ascii_case(text),
            (Scalar::Text(wanted), Shape::OneOf(texts)) => texts.iter().any(|text| wanted.eq_ignore_ascii_case(text)),
            (Scalar::Text(wanted), Shape::External(name)) => name.strip_suffix(wanted.as_str()).is_some_and(|owner| owner.is_empty() || owner.ends_with('.')),
            (Scalar::Text(wanted), Shape::Class(class)) => class.def.name.as_str() == wanted,
            (_, Shape::Object(id)) => self.heap.get(id).values().take(50).any(|inner| self.is_directly(inner, wanted)),
            _ => false,
        }
    }

    fn is_directly(&self, value: Value<'a>, wanted: &Scalar) -> bool {
        match value.shape {
            Shape::Object(id) => self
                .heap
                .get(id)
                .fields
                .values()
                .any(|inner| !matches!(inner.shape, Shape::Object(_)) && self.is(*inner, wanted)),
            _ => self.is(value, wanted),
        }
    }

    /// The arguments that a model's `args` entry means.
    fn select(&self, wanted: &Scalar, call: &Call<'a>) -> Vec<Argument<'a>> {
        let plain = |value| Argument { place: Place::Positional, value, node: None };
        match wanted {
            Scalar::Int(position) => Vec::from_iter(call.get(usize::try_from(*position).ok(), "")),
            Scalar::Text(name) => match name.as_str() {
                "*" => call.arguments.clone(),
                "**" => call
                    .arguments
                    .iter()
                    .filter(|argument| argument.place == Place::Unpacked { by_name: true })
                    .copied()
                    .collect(),
                "self" => Vec::from_iter(call.receiver.map(plain)),
                "program" => call
                    .get(Some(0), "args")
                    .map(|argument| self.commands(argument.value))
                    .unwrap_or_default()
                    .into_iter()
                    .map(plain)
                    .collect(),
                "body" if call.get(None, name).is_none() => Vec::from_iter(
                    call.get(Some(0), "response").and_then(|argument| self.page(argument.value)).map(plain),
                ),
                _ => Vec::from_iter(call.get(None, name)),
            },
            _ => Vec::new(),
        }
    }

    /// Of a list of arguments, the program, and what a shell among them is told to run.
    fn commands(&self, arguments: Value<'a>) -> Vec<Value<'a>> {
        let Shape::Object(id) = arguments.shape else {
            // A command line that was split starts with its program.
            return Vec::from_iter(
                Some(arguments).filter(|line| line.outline().is_none_or(|text| text.starts_with(HOLE))),
            );
        };
        let list = self.heap.get(id);
        let is_script_flag = |item: &Value<'a>| {
            ["-c", "/c", "-command", "-e"]
                .iter()
                .any(|flag| self.is(*item, &Scalar::Text((*flag).to_owned())))
        };
        let is_interpreter =
            list.items.first().and_then(|program| program.outline()).is_some_and(|program| {
                pattern!(r"(?i-u)(sh|cmd|python[0-9.]*|perl|ruby|node)(\.exe)?$").is_match(program)
            });
        let script = list
            .items
            .iter()
            .position(is_script_flag)
            .filter(|_| is_interpreter)
            .and_then(|flag| list.items.get(flag + 1).or(list.rest.as_ref()));
        list.items.first().or(list.rest.as_ref()).into_iter().chain(script).copied().collect()
    }

    /// The HTML in a handler's result: text, alone or before a status and headers, and not data for JSON.
    pub fn page(&self, response: Value<'a>) -> Option<Value<'a>> {
        let items = self.items(response).filter(|items| items.len() > 1);
        let has_type = |items: &Vec<Value<'a>>| {
            let type_of = |headers: &Value<'a>| {
                if let Shape::Object(id) = headers.shape {
                    self.heap.get(id).fields.get("Content-Type").and_then(|kind| kind.text())
                } else {
                    None
                }
            };
            items[1..].iter().filter_map(type_of).any(|kind| !kind.contains("html"))
        };
        let body = items.as_ref().map_or(response, |items| items[0]);
        let is_input = body.external().is_some_and(|name| {
            name.contains("Request")
                && !pattern!(r"(json|to_dict|args|form|values|headers|cookies|getlist|arguments)$")
                    .is_match(name)
        });
        let is_decoded = body.external().is_some_and(|name| {
            pattern!(r"^(urllib|base64|re|html|codecs|jinja2|textwrap|string)\.").is_match(name)
        });
        ((body.outline().is_some() || is_input || is_decoded) && !items.is_some_and(|items| has_type(&items)))
            .then_some(body)
    }

    /// A decorator without arguments is a call too.
    pub fn decorate(&mut self, decorator: &'a Expr) {
        self.frame.statement = decorator.range();
        let value = self.eval(decorator);
        let wrapped = decorator
            .as_call_expr()
            .and_then(|call| call.arguments.args.first())
            .filter(|_| last_name(decorator) == "method_decorator");
        let named =
            wrapped.map(|inner| self.peek(inner)).or(Some(value).filter(|_| !decorator.is_call_expr()));
        if let Some((owner, name)) = named.and_then(Value::external).and_then(|path| path.rsplit_once('.')) {
            let call = Call::of_values(decorator.range(), Value::NONE, &[]);
            if name == "exempt" && owner.to_lowercase().contains("csrf") {
                self.report(Rule::CsrfDisabled, Severity::Medium, decorator, None);
            }
            self.check_sinks(owner, name, &call);
        }
    }

    pub fn check_setting(&mut self, target: &'a Expr, value: Value<'a>, source: &'a Expr) {
        let name = match target {
            Expr::Subscript(entry) => literal(&entry.slice).unwrap_or_default(),
            Expr::Name(_) if self.frame.function.is_some() => return,
            _ => last_name(target),
        };
        self.check_entry(name, value, source);
        // Some names mean something only on one type, or in one class.
        let owner = match (target, self.frame.class) {
            (Expr::Attribute(attribute), _) if matches!(value.shape, Shape::Bool(_)) => {
                self.peek(&attribute.value).external()
            }
            (Expr::Name(_), Some(class)) => Some(class.def.name.as_str()),
            _ => None,
        };
        if let Some(owner) = owner {
            self.check_entry(&format!("{owner}.{name}"), value, source);
        }
    }

    pub fn check_entry(&mut self, name: &str, value: Value<'a>, source: &'a Expr) {
        for setting in self.model.settings(name) {
            // Of a list, the first is the one in use.
            let value = self.items(value).and_then(|items| items.first().copied()).unwrap_or(value);
            let in_development = self
                .frame
                .class
                .is_some_and(|class| pattern!(r"^(Dev|Test|Local|Debug)").is_match(class.def.name.as_str()));
            let severity = if in_development {
                Severity::Low
            } else {
                setting.severity.unwrap_or(setting.rule.about().severity)
            };
            if setting.values.iter().any(|wrong| self.is_directly(value, wrong))
                && let Some(hit) =
                    self.report(setting.rule, severity, self.frame.statement.cover(source.range()), None)
            {
                hit.range = if hit.statement.len() > ruff_text_size::TextSize::new(120) {
                    source.range()
                } else {
                    hit.range
                };
                hit.fix.extend(
                    setting.fix.iter().map(|text| Edit { span: source.range().into(), text: text.clone() }),
                );
            }
        }
    }

    /// A predictable value that is kept under, or returned by, a name that says it is a secret.
    pub fn check_secret(&mut self, name: &str, value: Value<'a>, node: &'a Expr) {
        let Some(step) = value.taint.path(Rule::WeakRandom).filter(|_| is_secret(name)) else { return };
        // The finding is where the value is made, however many secrets it becomes.
        let (origin, step) =
            (step.backwards().last().unwrap_or(step), self.through(value, node, "is a secret in"));
        let fix = fixes::secure_random(&self.program.modules[origin.module], origin.range);
        if let Some(hit) =
            self.report(Rule::WeakRandom, Severity::Medium, origin.range, step.taint.path(Rule::WeakRandom))
        {
            (hit.module, hit.statement, hit.confidence, hit.fix) =
                (origin.module, origin.range, Confidence::Medium, fix);
        }
    }

    /// `user.password = form["password"]`
    pub fn check_stored_password(
        &mut self,
        owner: Value<'a>,
        target: &'a ast::ExprAttribute,
        value: Value<'a>,
    ) {
        let Some(step) = value.taint.path(Rule::PasswordStored).filter(|_| is_password(target.attr.as_str()))
        else {
            return;
        };
        let is_record = match owner.shape {
            // A property may hash what it is given.
            Shape::Object(id) => {
                let kind = self.heap.get(id).kind;
                matches!(kind, Kind::Instance(class) if self.is_record(class) && !self.has_method(class, target.attr.as_str()))
            }
            _ => pattern!(r"(?i-u)user|account|member").is_match(last_name(&target.value)),
        };
        if is_record {
            self.report(Rule::PasswordStored, Severity::High, target, Some(step));
        }
    }

    /// `User(**request.json)`, or `User(password=form["password"])`
    pub fn check_record(&mut self, class: &'a Class<'a>, call: &Call<'a>) {
        if !self.is_record(class) {
            return;
        }
        for argument in &call.arguments {
            let rule = match argument.place {
                Place::Unpacked { by_name: true } => Rule::MassAssignment,
                Place::Named(name) if is_password(name) && !self.has_method(class, name) => {
                    Rule::PasswordStored
                }
                _ => continue,
            };
            if let Some(step) = argument.value.taint.path(rule) {
                self.report(rule, rule.about().severity, call.range, Some(step));
            }
        }
    }

    fn has_method(&mut self, class: &'a Class<'a>, name: &str) -> bool {
        matches!(self.find_member(class, 0, name), Some((_, super::value::Member::Method(_))))
    }

    /// Whether a class's instances are rows in a database.
    fn is_record(&mut self, class: &'a Class<'a>) -> bool {
        let (own, foreign) = self.lineage(class);
        let names_model = |class: &&Class| {
            class
                .def
                .bases()
                .iter()
                .any(|base| matches!(last_name(base), "Model" | "Base" | "Document" | "AbstractUser"))
        };
        own.iter().any(names_model) && !foreign.iter().any(|base| base.starts_with("pydantic"))
    }

    /// Notes outside input that is given to a template, which may leave it unescaped.
    pub fn note_render(&mut self, name: &str, call: &Call<'a>) {
        if !self.has_taint || self.muted > 0 || !(name.starts_with("render") || name == "TemplateResponse") {
            return;
        }
        let Some(template) = call.values().find_map(|value| value.text().filter(|text| text.contains('.')))
        else {
            return;
        };
        let contexts = call.values().filter_map(|value| {
            if let Shape::Object(id) = value.shape { Some(self.heap.get(id)) } else { None }
        });
        let variables = call
            .named()
            .chain(contexts.flat_map(|context| context.fields.iter().map(|(name, value)| (*name, *value))));
        let tainted = variables.filter_map(|(variable, value)| {
            Some((
                variable,
                self.heap
                    .flatten(value)
                    .taint
                    .through(self.arena, self.frame.module, call.range, "is rendered by")
                    .path(Rule::Xss)?,
            ))
        });
        let renders: Vec<_> = tainted
            .map(|(variable, step)| Render {
                template: template.to_owned(),
                variable: variable.to_owned(),
                path: path_to(step),
            })
            .collect();
        self.renders.extend(renders);
    }
}

pub fn is_password(name: &str) -> bool {
    let name = name.trim_end_matches(['1', '2']).as_bytes();
    let ends_with = |end: &str| {
        name.len() >= end.len() && name[name.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
    };
    (ends_with("password") || ends_with("passwd"))
        && !pattern!(r"(?i-u)hash|crypt|^(has|is|set|get|check|validate|no|reset|change|make)_")
            .is_match(&String::from_utf8_lossy(name))
}

fn is_secret(name: &str) -> bool {
    pattern!(r"(?i)token|secret|passw|session|cookie|nonce|salt|otp|csrf|auth|captcha|(^|[^a-z])(pin|sid|iv|pwd)([^a-z]|$)|(api|access|private|license|reset|verif\w*|confirm\w*|activation|invite|recovery|security)_?(key|code)").is_match(name)
}
