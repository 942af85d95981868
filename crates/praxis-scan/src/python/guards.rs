//! What a test tells about the values in it: after `if name in ALLOWED`, `name` is harmless.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, UnaryOp};

use super::Kinds;
use super::calls::{Argument, Place};
use super::flow::Flow;
use super::heap::{Id, Kind};
use super::taint::Step;
use super::value::{Code, Function, Member, Shape, Value, last_name, literal};
use crate::Rule;

impl<'a> Flow<'a> {
    /// Goes on as if `test` gave `truth`. Always true, so that it can lead a chain of `&&`.
    pub fn assuming(&mut self, test: &'a Expr, truth: bool) -> bool {
        if !self.has_taint && !self.is_outermost() {
            return true;
        }
        match test {
            Expr::UnaryOp(not) if not.op == UnaryOp::Not => return self.assuming(&not.operand, !truth),
            Expr::BoolOp(chain) if (chain.op == BoolOp::And) == truth => {
                chain.values.iter().for_each(|operand| _ = self.assuming(operand, truth));
            }
            Expr::BoolOp(chain) => {
                let (began, mut paths) = (self.heap.now(), Vec::new());
                chain.values.iter().for_each(|operand| {
                    self.explore(began, &mut paths, |flow| flow.assuming(operand, truth));
                });
                self.heap.merge(began, &paths);
            }
            Expr::Compare(comparison) => self.assume_comparison(comparison, truth),
            Expr::Call(call) if truth => self.assume_call(call),
            Expr::Named(named) => {
                return self.assuming(&named.value, truth) && self.assuming(&named.target, truth);
            }
            Expr::Name(_) => self.assume_variable(test, truth),
            _ => {}
        }
        true
    }

    /// The value of `expr` where these tests are known to have given these results.
    pub fn eval_assuming(&mut self, tests: &[(&'a Expr, bool)], expr: &'a Expr) -> Value<'a> {
        if tests.is_empty() {
            return self.eval(expr);
        }
        let mut value = Value::OPAQUE;
        self.maybe(|flow| {
            for (test, truth) in tests {
                flow.assuming(test, *truth);
            }
            value = flow.eval(expr);
            true
        });
        value
    }

    fn assume_comparison(&mut self, comparison: &'a ast::ExprCompare, truth: bool) {
        let ([operator], [right], left) =
            (&comparison.ops[..], &comparison.comparators[..], &*comparison.left)
        else {
            return;
        };
        let holds = truth == matches!(operator, CmpOp::Eq | CmpOp::In | CmpOp::Is);
        match (operator, literal(left)) {
            (CmpOp::Is | CmpOp::IsNot, _) if right.is_none_literal_expr() && !holds => {
                _ = self.assuming(left, true);
            }
            (CmpOp::In | CmpOp::NotIn, None)
                if holds
                    && let Expr::Attribute(parents) = right
                    && parents.attr.as_str() == "parents"
                    && !self.peek(&parents.value).taint.kinds().meets(Kinds::DOTS) =>
            {
                self.trust(&parents.value, Rule::PathTraversal.into());
            }
            (CmpOp::In | CmpOp::NotIn, Some(part)) if !holds => {
                let inner = right
                    .as_subscript_expr()
                    .filter(|part| part.slice.is_slice_expr())
                    .map(|part| &*part.value);
                let ruled_out = match part {
                    // With no quote between its ends, a value that starts and ends with one is a single literal.
                    "'" | "\"" if inner.is_some() => {
                        Kinds::of(&[Rule::SqlInjection, Rule::XpathInjection, Rule::CodeInjection])
                    }
                    "'" | "\"" => Kinds::of(&[Rule::SqlInjection, Rule::XpathInjection]),
                    "<" => Rule::Xss.into(),
                    "/" => Rule::PathTraversal.into(),
                    _ if part.contains("..") => Rule::PathTraversal.into(),
                    _ => return,
                };
                self.trust(inner.unwrap_or(right), ruled_out);
            }
            (CmpOp::Eq | CmpOp::NotEq | CmpOp::In | CmpOp::NotIn, None)
                if holds && (self.has_taint || left.is_name_expr()) =>
            {
                let other = self.peek(right);
                if !self.heap.flatten(other).taint.kinds().meets(Kinds::REMOTE) {
                    match last_name(left) {
                        "netloc" | "hostname" | "host" => self.trust_origin(left, Kinds::ADDRESS, usize::MAX),
                        "commonpath" | "commonprefix" => {
                            self.trust_origin(left, Rule::PathTraversal.into(), 1);
                        }
                        _ => self.trust(left, Kinds::ALL),
                    }
                }
            }
            _ => {}
        }
    }

    fn assume_call(&mut self, call: &'a ast::ExprCall) {
        let receiver = call.func.as_attribute_expr().map(|method| &*method.value);
        let (name, arguments) = (last_name(&call.func), &call.arguments.args[..]);
        match (name, receiver, arguments) {
            ("isdigit" | "isdecimal" | "isnumeric" | "isalnum" | "isalpha" | "isidentifier", Some(text), _) | ("match" | "fullmatch", _, [.., text]) => self.trust(text, Kinds::ALL),
            ("isinstance", _, [value, kind]) => match last_name(kind) {
                "int" | "float" | "bool" => self.trust(value, Kinds::ALL),
                "str" => self.trust(value, Rule::NosqlInjection.into()),
                _ => {}
            },
            ("startswith" | "is_relative_to", Some(text), [start]) if self.has_taint => {
                let is_resolved = !self.peek(text).taint.kinds().meets(Kinds::DOTS);
                let names_host = self.peek(start).outline().is_none_or(|start| start.matches('/').count() > 2 || (start.starts_with('/') && start.len() > 1));
                let kinds = [(is_resolved, Rule::PathTraversal.into()), (names_host, Kinds::ADDRESS)];
                kinds.into_iter().filter(|(holds, _)| *holds).for_each(|(_, kinds)| self.trust_origin(text, kinds, 2));
            }
            _ if pattern!(r"(?i-u)^_?(is_?|has_?|url_has_|check_?)\w*(safe|valid|allow|trusted|permitted|local|internal|own)|^_?(validate|allowed|whitelisted)").is_match(name) => {
                for argument in arguments.iter().chain(call.arguments.keywords.iter().map(|keyword| &keyword.value)) { self.trust(argument, Kinds::ALL); }
            }
            _ => {}
        }
    }

    /// After `ok = is_safe(url)`, a test of `ok` is a test of `url`.
    fn assume_variable(&mut self, variable: &'a Expr, truth: bool) {
        if let Some(at) = self.frame.tests.iter().position(|(name, _)| *name == last_name(variable)) {
            // It is set aside meanwhile, since the test may name the variable itself.
            let known = self.frame.tests.remove(at);
            self.assuming(known.1, truth);
            self.frame.tests.push(known);
        }
        // A string that is false is empty.
        if !truth && self.has_taint {
            self.trust(variable, Kinds::ALL);
        }
    }

    /// A function that returns only for harmless values vouches for what it was given. `scope` holds
    /// its variables as they were when it returned.
    pub fn trust_checked(&mut self, function: &Function<'a>, arguments: &[Argument<'a>], scope: Id) {
        let Code::Def(def) = function.code else { return };
        let text = self.program.modules[function.module].text(def);
        let parameters = def
            .parameters
            .args
            .iter()
            .skip(function.receiver.is_some().into())
            .map(|parameter| parameter.name().as_str());
        for (name, argument) in
            parameters.zip(arguments).filter(|(_, argument)| argument.place == Place::Positional)
        {
            let left = self.heap.get(scope).fields.get(name).map_or(Kinds::ALL, |value| value.taint.kinds());
            let ruled_out = argument.value.taint.kinds() & !left;
            if let Some(node) =
                argument.node.filter(|_| ruled_out != Kinds::NONE && !text.contains(&format!("{name} =")))
            {
                self.trust(node, ruled_out);
            }
        }
    }

    /// Whether `data[key]` is a field of a form or a serializer whose type leaves no room for an attack.
    pub fn is_validated(&mut self, data: &'a Expr, key: Option<&str>) -> bool {
        let form = data
            .as_attribute_expr()
            .filter(|data| matches!(data.attr.as_str(), "cleaned_data" | "validated_data"));
        let Some(Shape::Object(id)) = form.map(|form| self.peek(&form.value).shape) else { return false };
        let Kind::Instance(class) = self.heap.get(id).kind else { return false };
        let field = key.and_then(|key| self.find_member(class, 0, key));
        matches!(field, Some((_, Member::Constant(field))) if pattern!(r"Integer|Float|Decimal|Boolean|Choice|Date|Time|UUID|Slug|Related|IPAddress|Regex").is_match(last_name(field)))
    }

    /// Makes the variable, attribute or entry that `expr` reads harmless for `kinds`.
    pub fn trust(&mut self, expr: &'a Expr, kinds: Kinds) {
        let key = match expr {
            Expr::Call(call) => {
                // `str(path)`, or `name.lower()`
                let inner = call
                    .func
                    .as_attribute_expr()
                    .map(|method| &*method.value)
                    .filter(|_| call.arguments.is_empty());
                let inner = inner.or(call.arguments.args.first().filter(|_| last_name(expr) == "str"));
                return inner.into_iter().for_each(|inner| self.trust(inner, kinds));
            }
            Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_) => self.module().text(expr),
            _ => return,
        };
        let value = self.peek(expr);
        let is_plain = matches!(value.shape, Shape::Unknown | Shape::Built(_) | Shape::External(_));
        if is_plain
            && (value.taint.kinds().meets(kinds)
                || (value.opaque && kinds == Kinds::ALL && expr.is_name_expr()))
        {
            self.revise(key, Value { opaque: false, ..self.without(value, kinds & !Kinds::VERBATIM) });
        }
    }

    /// The same for every variable that `expr` was made from, up to `steps` assignments back.
    fn trust_origin(&mut self, expr: &'a Expr, kinds: Kinds, steps: usize) {
        let marks = self.peek(expr).taint.marks();
        self.trust(expr, kinds);
        let origins: Vec<*const Step> =
            marks.iter().flat_map(|mark| mark.step.backwards().take(steps)).map(std::ptr::from_ref).collect();
        let variables = self.heap.get(self.frame.scope).fields.iter();
        let derived = variables.filter(|(_, value)| {
            value.taint.marks().iter().any(|mark| origins.contains(&std::ptr::from_ref(mark.step)))
        });
        for (name, value) in derived.map(|(name, value)| (*name, *value)).collect::<Vec<_>>() {
            self.revise(name, self.without(value, kinds));
        }
    }
}
