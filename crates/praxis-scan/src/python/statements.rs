//! Runs statements. Each function returns whether control can go on to the next one.

use ruff_python_ast::{self as ast, Expr, Pattern, Stmt};
use ruff_text_size::Ranged;

use super::flow::{Exits, Flow};
use super::heap::{Kind, Moment};
use super::module::imports;
use super::style::header;
use super::value::{Code, Function, Shape, Value, last_name};
use crate::Rule;

/// A loop's body is run twice, to see what one turn leaves for the next, unless it is nested deeper.
const DEEPEST_REPEAT: usize = 3;

impl<'a> Flow<'a> {
    pub fn block(&mut self, body: &'a [Stmt]) -> bool {
        body.iter().all(|statement| {
            self.frame.statement = header(statement);
            self.statement(statement) & !std::mem::take(&mut self.has_exited)
        })
    }

    fn statement(&mut self, statement: &'a Stmt) -> bool {
        match statement {
            Stmt::Expr(statement) => drop(self.eval(&statement.value)),
            Stmt::Assign(assign) => {
                let value = self.eval(&assign.value);
                assign.targets.iter().for_each(|target| self.assign_from(target, value, &assign.value));
            }
            Stmt::AnnAssign(assign) => {
                if let Some(source) = &assign.value {
                    let value = self.eval(source);
                    let value = self.refined(value, &assign.annotation);
                    self.assign_from(&assign.target, value, source);
                }
            }
            Stmt::AugAssign(assign) => {
                let (old, more) = (self.eval(&assign.target), self.eval(&assign.value));
                match old.shape {
                    Shape::Object(id) if !matches!(self.heap.get(id).kind, Kind::Instance(_)) => {
                        self.extend(id, more);
                    }
                    _ => {
                        let value = self.binary(old, assign.op, more);
                        self.assign(&assign.target, value);
                    }
                }
            }
            Stmt::Return(statement) => {
                let value = statement.value.as_ref().map_or(Value::NONE, |expr| self.returned(expr));
                self.frame.returns.leave(&self.heap, Some(value));
                return false;
            }
            Stmt::Raise(statement) => {
                let value = statement.exc.as_ref().map(|expr| self.eval(expr));
                self.attempts.last_mut().into_iter().for_each(|attempt| attempt.leave(&self.heap, value));
                return false;
            }
            Stmt::Break(_) | Stmt::Continue(_) => {
                self.frame.loops.last_mut().into_iter().for_each(|exits| exits.leave(&self.heap, None));
                return false;
            }
            Stmt::If(branch) => return self.branch(branch),
            Stmt::For(repeat) => {
                let iterable = self.eval(&repeat.iter);
                let element = self.element(iterable);
                self.repeat(|flow| {
                    flow.assign(&repeat.target, element);
                    flow.block(&repeat.body)
                });
                // A `break` skips the `else`, so its end is never the only way on.
                self.maybe(|flow| flow.block(&repeat.orelse));
            }
            Stmt::While(repeat) => {
                self.repeat(|flow| {
                    flow.eval(&repeat.test).truth() != Some(false)
                        && flow.assuming(&repeat.test, true)
                        && flow.block(&repeat.body)
                });
                self.maybe(|flow| flow.block(&repeat.orelse));
            }
            Stmt::With(with) => {
                for item in &with.items {
                    let manager = self.eval(&item.context_expr);
                    let entered =
                        self.call_special(manager, "__enter__", &item.context_expr, &[]).unwrap_or(manager);
                    item.optional_vars.iter().for_each(|target| self.assign(target, entered));
                }
                let may_swallow = with.items.iter().any(|item| {
                    matches!(last_name(&item.context_expr), "suppress" | "raises")
                        || last_name(&item.context_expr).starts_with("assert")
                });
                return self.block(&with.body) || may_swallow;
            }
            Stmt::Try(attempt) => return self.attempt(attempt),
            Stmt::Match(choice) => return self.choose(choice),
            Stmt::Assert(assert) => {
                self.eval(&assert.test);
                self.assuming(&assert.test, true);
            }
            Stmt::FunctionDef(def) => self.define(def),
            Stmt::ClassDef(def) => self.define_class(def),
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                for (name, import, _) in imports(statement).filter(|(name, ..)| *name != "*") {
                    let value = self.import(self.frame.module, import, statement.range());
                    self.bind(name, value);
                }
            }
            Stmt::Global(ast::StmtGlobal { names, .. }) | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                self.frame.outer.extend(names.iter().map(ast::Identifier::as_str));
            }
            Stmt::Delete(delete) => delete.targets.iter().for_each(|target| self.delete(target)),
            Stmt::Pass(_) | Stmt::TypeAlias(_) | Stmt::IpyEscapeCommand(_) => {}
        }
        true
    }

    fn branch(&mut self, branch: &'a ast::StmtIf) -> bool {
        let began = self.heap.now();
        let clauses = branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
        let (mut paths, mut may_skip_all) = (Vec::new(), true);
        for (test, body) in [(Some(&*branch.test), &branch.body[..])].into_iter().chain(clauses) {
            self.frame.statement = test.map_or(self.frame.statement, Ranged::range);
            let truth = test.map_or(Some(true), |test| self.decide(test));
            if truth != Some(false) {
                self.explore(began, &mut paths, |flow| {
                    test.is_none_or(|test| flow.assuming(test, true)) && flow.block(body)
                });
            }
            may_skip_all = truth != Some(true) && test.is_some_and(|test| self.assuming(test, false));
            if !may_skip_all {
                break;
            }
        }
        paths.extend(may_skip_all.then(|| self.heap.changes_since(began)));
        self.heap.merge(began, &paths);
        !paths.is_empty()
    }

    /// A test's result, if it is certain. In a loop that is run only once, nothing is.
    pub fn decide(&mut self, test: &'a Expr) -> Option<bool> {
        self.eval(test).truth().filter(|_| self.frame.loops.len() <= DEEPEST_REPEAT)
    }

    /// Runs one path from here, adds it to `paths` if it goes on, and comes back.
    pub fn explore(
        &mut self,
        began: Moment,
        paths: &mut Vec<super::heap::Changes<'a>>,
        path: impl FnOnce(&mut Self) -> bool,
    ) {
        let fork = self.heap.now();
        if path(self) & !std::mem::take(&mut self.has_exited) {
            paths.push(self.heap.changes_since(began));
        }
        self.heap.rewind(fork);
    }

    /// Runs code that may also not run.
    pub fn maybe(&mut self, path: impl FnOnce(&mut Self) -> bool) {
        let began = self.heap.now();
        let mut paths = vec![self.heap.changes_since(began)];
        self.explore(began, &mut paths, path);
        self.heap.merge(began, &paths);
    }

    fn repeat(&mut self, turn: impl Fn(&mut Self) -> bool) {
        let turns = if self.frame.loops.len() < DEEPEST_REPEAT && (self.has_taint || self.stack.is_empty()) {
            2
        } else {
            1
        };
        for _ in 0..turns {
            let began = self.heap.now();
            self.frame.loops.push(Exits::new(began));
            let mut paths = vec![self.heap.changes_since(began)];
            self.explore(began, &mut paths, &turn);
            paths.extend(self.frame.loops.pop().into_iter().flat_map(|exits| exits.paths));
            self.heap.merge(began, &paths);
        }
    }

    fn attempt(&mut self, attempt: &'a ast::StmtTry) -> bool {
        let began = self.heap.now();
        self.attempts.push(Exits::new(began));
        let completes = self.block(&attempt.body);
        let Some(mut raised) = self.attempts.pop() else { return completes };
        // Anything in the block may raise, before its first change or after its last.
        raised.paths.extend([self.heap.changes_since(began), super::heap::Changes::default()]);
        let mut paths = Vec::new();
        self.explore(began, &mut paths, |flow| completes && flow.block(&attempt.orelse));
        self.heap.merge(began, &raised.paths);
        for ast::ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
            self.explore(began, &mut paths, |flow| {
                if let Some(name) = &handler.name {
                    let mut error = raised.value.unwrap_or(Value::HARMLESS);
                    if handler
                        .type_
                        .as_ref()
                        .is_some_and(|kind| matches!(last_name(kind), "Exception" | "BaseException"))
                    {
                        error = flow.tainted(error, Rule::ErrorExposed.into(), name);
                    }
                    flow.bind(name.as_str(), error);
                }
                flow.block(&handler.body)
            });
        }
        if !paths.is_empty() {
            self.heap.merge(began, &paths);
        }
        self.block(&attempt.finalbody) && !paths.is_empty()
    }

    fn choose(&mut self, choice: &'a ast::StmtMatch) -> bool {
        let subject = self.eval(&choice.subject);
        let began = self.heap.now();
        let (mut paths, mut may_skip_all) = (Vec::new(), true);
        for case in &choice.cases {
            let mut matches = None;
            self.explore(began, &mut paths, |flow| {
                matches = flow.matches(&case.pattern, subject);
                if matches!(case.pattern, Pattern::MatchValue(_) | Pattern::MatchOr(_)) {
                    flow.trust(&choice.subject, super::Kinds::ALL);
                }
                matches != Some(false)
                    && case
                        .guard
                        .as_ref()
                        .is_none_or(|guard| flow.decide(guard) != Some(false) && flow.assuming(guard, true))
                    && flow.block(&case.body)
            });
            if matches == Some(true) && case.guard.is_none() {
                may_skip_all = false;
                break;
            }
        }
        paths.extend(may_skip_all.then(|| self.heap.changes_since(began)));
        self.heap.merge(began, &paths);
        !paths.is_empty()
    }

    /// Binds a pattern's names, and says whether it matches, if that is certain.
    fn matches(&mut self, pattern: &'a Pattern, subject: Value<'a>) -> Option<bool> {
        let (name, parts): (_, Vec<&Pattern>) = match pattern {
            Pattern::MatchValue(constant) => {
                let constant = self.eval(&constant.value);
                return (constant.is_constant() && subject.is_constant())
                    .then(|| constant.shape.is_same(subject.shape));
            }
            Pattern::MatchOr(any) => {
                let results: Vec<_> =
                    any.patterns.iter().map(|pattern| self.matches(pattern, subject)).collect();
                return if results.contains(&Some(true)) {
                    Some(true)
                } else {
                    (!results.contains(&None)).then_some(false)
                };
            }
            Pattern::MatchAs(named) => {
                named.name.iter().for_each(|name| self.bind(name.as_str(), subject));
                return named.pattern.as_ref().map_or(Some(true), |inner| self.matches(inner, subject));
            }
            Pattern::MatchSingleton(_) => return None,
            Pattern::MatchStar(star) => (star.name.as_ref(), Vec::new()),
            Pattern::MatchSequence(sequence) => (None, sequence.patterns.iter().collect()),
            Pattern::MatchMapping(mapping) => (mapping.rest.as_ref(), mapping.patterns.iter().collect()),
            Pattern::MatchClass(class) => (
                None,
                class
                    .arguments
                    .patterns
                    .iter()
                    .chain(class.arguments.keywords.iter().map(|keyword| &keyword.pattern))
                    .collect(),
            ),
        };
        let part = self.made_from(Shape::Unknown, [subject]);
        if let Some(name) = name {
            self.bind(name.as_str(), part);
        }
        for pattern in parts {
            self.matches(pattern, part);
        }
        None
    }

    fn define(&mut self, def: &'a ast::StmtFunctionDef) {
        // A class's body is not a scope for its methods.
        let scope = self.frame.class.map_or(Some(self.frame.scope), |class| class.scope);
        let function = Function {
            code: Code::Def(def),
            module: self.frame.module,
            scope,
            class: self.frame.class,
            receiver: None,
        };
        if self.is_outermost() {
            def.decorator_list.iter().for_each(|decorator| self.decorate(&decorator.expression));
            self.pending.push_back(function);
        }
        self.bind(def.name.as_str(), Value::of(Shape::Function(self.arena.alloc(function))));
    }

    fn define_class(&mut self, def: &'a ast::StmtClassDef) {
        let class = self.class(def, self.frame.module, Some(self.frame.scope));
        if self.is_outermost() {
            def.decorator_list.iter().for_each(|decorator| self.decorate(&decorator.expression));
            let mut frame = self.new_frame(self.frame.module, Some(self.frame.scope));
            frame.class = Some(class);
            self.in_frame(frame, |flow| flow.block(&def.body));
        }
        self.bind(def.name.as_str(), Value::of(Shape::Class(class)));
    }

    fn returned(&mut self, expr: &'a Expr) -> Value<'a> {
        let value = self.eval(expr);
        if self.stack.is_empty() {
            self.check_response(value, expr);
        }
        if let Some(function) = self.frame.function {
            self.check_secret(function.code.name(), value, expr);
        }
        if expr.is_name_expr() { value } else { self.through(value, expr, "is returned in") }
    }

    fn assign_from(&mut self, target: &'a Expr, value: Value<'a>, source: &'a Expr) {
        self.check_setting(target, value, source);
        self.assign(target, value);
        if let Expr::Name(name) = target
            && self.has_taint
            && matches!(source, Expr::Call(_) | Expr::Compare(_) | Expr::BoolOp(_) | Expr::UnaryOp(_))
        {
            self.frame.tests.push((name.id.as_str(), source));
        }
    }

    pub fn assign(&mut self, target: &'a Expr, value: Value<'a>) {
        let mut value = value;
        if self.has_taint && !matches!(target, Expr::Tuple(_) | Expr::List(_)) {
            self.check_secret(self.module().text(target), value, target);
            value = self.through(value, target, "is assigned to");
        }
        match target {
            Expr::Name(name) => self.bind(name.id.as_str(), value),
            Expr::Attribute(attribute) => self.set_attribute(attribute, value),
            Expr::Subscript(subscript) => self.set_item(subscript, value),
            Expr::Starred(starred) => self.assign(&starred.value, value),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                let star = elts.iter().position(Expr::is_starred_expr).unwrap_or(elts.len());
                let known = self.items(value).filter(|items| items.len() + 1 >= elts.len());
                for (at, target) in elts.iter().enumerate() {
                    let part = match &known {
                        Some(items) if at < star => items.get(at).copied().unwrap_or(Value::OPAQUE),
                        Some(items) if at == star => {
                            self.sequence(items[at..at + items.len() + 1 - elts.len()].to_vec())
                        }
                        Some(items) => items[items.len() + at - elts.len()],
                        None => self.element(value),
                    };
                    self.assign(target, part);
                }
            }
            _ => {}
        }
    }
}
