//! Evaluates expressions.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, Number, Operator, UnaryOp};
use ruff_text_size::Ranged;

use super::Kinds;
use super::flow::Flow;
use super::heap::{Kind, Object};
use super::sinks::is_password;
use super::value::{Code, Function, Shape, Value, literal};
use crate::Rule;

const PATH: &str = "pathlib.Path";

impl<'a> Flow<'a> {
    pub fn eval(&mut self, expr: &'a Expr) -> Value<'a> {
        self.fuel = self.fuel.saturating_sub(usize::from(!self.stack.is_empty()));
        match expr {
            Expr::Name(name) => {
                let value = self.look_up(name.id.as_str(), name.range);
                self.labelled(value, name.id.as_str(), expr)
            }
            Expr::Attribute(attribute) => {
                let owner = self.eval(&attribute.value);
                let recorded = if self.has_taint { self.recorded(expr) } else { None };
                let value = recorded
                    .unwrap_or_else(|| self.attribute(owner, attribute.attr.as_str(), attribute.range));
                self.labelled(value, attribute.attr.as_str(), expr)
            }
            Expr::Subscript(entry) if self.is_validated(&entry.value, literal(&entry.slice)) => {
                Value::HARMLESS
            }
            Expr::Subscript(subscript) => {
                let recorded = if self.has_taint { self.recorded(expr) } else { None };
                let value = recorded.unwrap_or_else(|| self.get_item(subscript));
                self.labelled(value, literal(&subscript.slice).unwrap_or_default(), expr)
            }
            Expr::Call(call) => self.call(call),
            Expr::StringLiteral(text) => Value::of(Shape::Text(text.value.to_str())),
            Expr::BytesLiteral(bytes) => Value::of(Shape::Text(
                self.arena.alloc_str(&String::from_utf8_lossy(&bytes.value.bytes().collect::<Vec<_>>())),
            )),
            Expr::NumberLiteral(ast::ExprNumberLiteral { value: Number::Int(number), .. }) => {
                Value::of(number.as_i64().map_or(Shape::Unknown, Shape::Int))
            }
            Expr::BooleanLiteral(truth) => Value::of(Shape::Bool(truth.value)),
            Expr::NoneLiteral(_) => Value::NONE,
            Expr::FString(string) => self.interpolate(string),
            Expr::BinOp(operation) => {
                let (left, right) = (self.eval(&operation.left), self.eval(&operation.right));
                self.binary(left, operation.op, right)
            }
            Expr::UnaryOp(operation) => self.unary(operation),
            Expr::BoolOp(chain) => self.short_circuit(chain),
            Expr::Compare(comparison) => self.compare(comparison),
            Expr::If(choice) => {
                let truth = self.decide(&choice.test);
                let sides = [(true, &choice.body), (false, &choice.orelse)]
                    .into_iter()
                    .filter(|(side, _)| truth != Some(!side));
                let values: Vec<_> =
                    sides.map(|(side, expr)| self.eval_assuming(&[(&choice.test, side)], expr)).collect();
                self.heap.join_all(values).unwrap_or(Value::OPAQUE)
            }
            Expr::Named(named) => {
                let value = self.eval(&named.value);
                self.assign(&named.target, value);
                value
            }
            Expr::Lambda(lambda) => {
                let function = Function {
                    code: Code::Lambda(lambda),
                    module: self.frame.module,
                    scope: Some(self.frame.scope),
                    class: None,
                    receiver: None,
                };
                self.pending.extend(self.is_outermost().then_some(function));
                Value::of(Shape::Function(self.arena.alloc(function)))
            }
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => self.display(elts),
            Expr::Dict(dict) => self.dictionary(dict),
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                self.comprehension(generators, None, elt)
            }
            Expr::DictComp(comprehension) => self.comprehension(
                &comprehension.generators,
                comprehension.key.as_deref(),
                &comprehension.value,
            ),
            Expr::Await(ast::ExprAwait { value, .. }) | Expr::Starred(ast::ExprStarred { value, .. }) => {
                self.eval(value)
            }
            Expr::Yield(ast::ExprYield { value: Some(value), .. })
            | Expr::YieldFrom(ast::ExprYieldFrom { value, .. }) => {
                let value = self.eval(value);
                let value = if expr.is_yield_from_expr() { self.element(value) } else { value };
                self.frame.yielded = self.heap.join_all(self.frame.yielded.into_iter().chain([value]));
                Value::OPAQUE
            }
            Expr::NumberLiteral(_)
            | Expr::EllipsisLiteral(_)
            | Expr::Slice(_)
            | Expr::Yield(_)
            | Expr::TString(_)
            | Expr::IpyEscapeCommand(_) => Value::HARMLESS,
        }
    }

    /// Marks a value that goes by the name of a password as one, unless it is a constant or a hash.
    pub fn labelled(&mut self, value: Value<'a>, name: &str, node: impl Ranged) -> Value<'a> {
        let is_text = matches!(value.shape, Shape::Unknown | Shape::Built(_) | Shape::External(_));
        if !is_text || !is_password(name) || (!value.opaque && value.taint.is_empty()) {
            return value;
        }
        let is_typed = value.taint.kinds().has(Rule::TrustBoundary);
        self.tainted(
            value,
            Kinds::from(Rule::PasswordLogged)
                | if is_typed { Rule::PasswordStored.into() } else { Kinds::NONE },
            node,
        )
    }

    fn unary(&mut self, operation: &'a ast::ExprUnaryOp) -> Value<'a> {
        let operand = self.eval(&operation.operand);
        Value::of(match operation.op {
            UnaryOp::Not => operand.truth().map_or(Shape::Unknown, |truth| Shape::Bool(!truth)),
            UnaryOp::USub => operand.int().and_then(i64::checked_neg).map_or(Shape::Unknown, Shape::Int),
            UnaryOp::UAdd | UnaryOp::Invert => Shape::Unknown,
        })
    }

    pub fn binary(&mut self, left: Value<'a>, operator: Operator, right: Value<'a>) -> Value<'a> {
        if let Some((a, b)) = left.int().zip(right.int()) {
            let result = match operator {
                Operator::Add => a.checked_add(b),
                Operator::Sub => a.checked_sub(b),
                Operator::Mult => a.checked_mul(b),
                Operator::FloorDiv if b > 0 => a.checked_div_euclid(b),
                Operator::Mod if b > 0 => a.checked_rem_euclid(b),
                _ => None,
            };
            return Value::of(result.map_or(Shape::Unknown, Shape::Int));
        }
        let is_text = left.outline().or(right.outline()).is_some();
        match (left.shape, operator, right.shape) {
            (Shape::Object(id), Operator::Add | Operator::BitOr, _)
                if !matches!(self.heap.get(id).kind, Kind::Instance(_)) =>
            {
                let copy = self.heap.add(self.heap.get(id).clone());
                self.extend(copy, right);
                left.as_shape(Shape::Object(copy))
            }
            (_, Operator::Add, _) if is_text || !right.taint.is_empty() => self.join_text(&[left, right]),
            (_, Operator::Mod, _) if left.outline().is_some() => self.percent_format(left, right),
            (_, Operator::Div, _)
                if is_text
                    || left.external() == Some(PATH)
                    || right.taint.kinds().has(Rule::PathTraversal) =>
            {
                self.made_from(Shape::External(PATH), [left, right])
            }
            (_, Operator::Add | Operator::Mod | Operator::Mult | Operator::BitOr, _) => {
                self.made_from(Shape::Unknown, [left, right])
            }
            // Only numbers are left, and a number is harmless, but may be predictable.
            _ => Value {
                opaque: false,
                ..self.without(self.made_from(Shape::Unknown, [left, right]), !Kinds::from(Rule::WeakRandom))
            },
        }
    }

    fn short_circuit(&mut self, chain: &'a ast::ExprBoolOp) -> Value<'a> {
        let goes_on = chain.op == BoolOp::And;
        let (mut results, mut known) = (Vec::new(), Vec::new());
        for (at, operand) in chain.values.iter().enumerate() {
            let value = self.eval_assuming(&known, operand);
            let is_last = at + 1 == chain.values.len() || value.truth() == Some(!goes_on);
            // What stops an `and` is false, and so empty.
            let result = if goes_on && !is_last { Value::HARMLESS } else { value };
            results.extend((is_last || value.truth().is_none()).then_some(result));
            if is_last {
                break;
            }
            known = vec![(operand, goes_on)];
        }
        self.heap.join_all(results).unwrap_or(Value::OPAQUE)
    }

    fn compare(&mut self, comparison: &'a ast::ExprCompare) -> Value<'a> {
        let left = self.eval(&comparison.left);
        let right: Vec<_> = comparison.comparators.iter().map(|operand| self.eval(operand)).collect();
        let ([operator], [right]) = (&comparison.ops[..], &right[..]) else { return Value::HARMLESS };
        let equal = || match (left.shape, right.shape) {
            (Shape::Bool(_), Shape::Int(_)) | (Shape::Int(_), Shape::Bool(_)) => None,
            _ => (left.is_constant() && right.is_constant()).then(|| left.shape.is_same(right.shape)),
        };
        let within = || Some(right.text()?.contains(left.text()?));
        let order = left.int().zip(right.int()).map(|(a, b)| a.cmp(&b));
        let result = match operator {
            CmpOp::Eq | CmpOp::Is => equal(),
            CmpOp::NotEq | CmpOp::IsNot => equal().map(|equal| !equal),
            CmpOp::In => within(),
            CmpOp::NotIn => within().map(|within| !within),
            CmpOp::Lt => order.map(std::cmp::Ordering::is_lt),
            CmpOp::LtE => order.map(std::cmp::Ordering::is_le),
            CmpOp::Gt => order.map(std::cmp::Ordering::is_gt),
            CmpOp::GtE => order.map(std::cmp::Ordering::is_ge),
        };
        Value::of(result.map_or(Shape::Unknown, Shape::Bool))
    }

    fn comprehension(
        &mut self,
        generators: &'a [ast::Comprehension],
        key: Option<&'a Expr>,
        element: &'a Expr,
    ) -> Value<'a> {
        let outer = self.frame.scope;
        self.frame.scope = self.heap.add(Object::new(Kind::Scope(Some(outer))));
        for generator in generators {
            let iterable = self.eval(&generator.iter);
            let item = self.element(iterable);
            self.assign(&generator.target, item);
            for test in &generator.ifs {
                self.eval(test);
                self.assuming(test, true);
            }
        }
        let (keys, rest) = (key.map(|key| self.eval(key)), Some(self.eval(element)));
        self.frame.scope = outer;
        let kind = if key.is_some() { Kind::Mapping } else { Kind::Sequence };
        Value::of(Shape::Object(self.heap.add(Object { rest, keys, ..Object::new(kind) })))
    }
}
