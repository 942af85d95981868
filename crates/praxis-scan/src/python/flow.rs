//! The interpreter's state, and the order in which a module's code is run.

use std::collections::VecDeque;

use bumpalo::Bump;
use ruff_python_ast::Expr;
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;

use super::handlers::{Handler, Route};
use super::heap::{Changes, Heap, Id, Kind, Moment, Object};
use super::module::Module;
use super::program::Program;
use super::taint::{Kinds, Step, Taint};
use super::value::{Class, Function, Shape, Value};
use super::{Hit, style};
use crate::finding::Confidence;
use crate::model::Model;
use crate::{Rule, Severity};

/// How many expressions one function may evaluate in the functions that it calls.
const FUEL: usize = 20_000;

pub struct Flow<'a> {
    pub arena: &'a Bump,
    pub program: &'a Program<'a>,
    pub model: &'a Model,
    pub heap: Heap<'a>,
    pub frame: Frame<'a>,
    /// The code of each call that has been followed from the function under analysis.
    pub stack: Vec<usize>,
    pub fuel: usize,
    /// Whether any value has been tainted since the current function began. Until then, much can be skipped.
    pub has_taint: bool,
    /// Above zero while code is evaluated only for its value.
    pub muted: usize,
    /// Set when a call never returns, to end the statement that made it.
    pub has_exited: bool,
    /// The `try` blocks in progress, each with the paths that have raised in it.
    pub attempts: Vec<Exits<'a>>,
    /// The route that the current function serves.
    pub handler: Option<Handler>,
    /// Functions that have been defined, and are still to be run by themselves.
    pub pending: VecDeque<Function<'a>>,
    pub classes: FxHashMap<usize, &'a Class<'a>>,
    /// Other modules' globals, and classes' attributes, that have been worked out.
    pub constants: FxHashMap<usize, Value<'a>>,
    pub routes: Vec<Route<'a>>,
    pub hits: Vec<Hit>,
    pub renders: Vec<Render>,
}

/// One call in progress, or the body of a module or a class.
pub struct Frame<'a> {
    pub module: usize,
    pub scope: Id,
    pub function: Option<Function<'a>>,
    /// The class whose body this is.
    pub class: Option<&'a Class<'a>>,
    /// The names that belong to an outer scope.
    pub outer: Vec<&'a str>,
    /// Variables that hold the result of a test, with that test.
    pub tests: Vec<(&'a str, &'a Expr)>,
    pub statement: TextRange,
    pub returns: Exits<'a>,
    pub yielded: Option<Value<'a>>,
    /// For each loop in progress, the paths that have left its body early.
    pub loops: Vec<Exits<'a>>,
}

/// The paths that leave a block early, and the values that they leave with.
pub struct Exits<'a> {
    pub began: Moment,
    pub paths: Vec<Changes<'a>>,
    pub value: Option<Value<'a>>,
}

/// Outside input that is given to a template.
pub struct Render {
    pub template: String,
    pub variable: String,
    pub path: Vec<(usize, TextRange, &'static str)>,
}

/// Runs a module's body, and then each of its functions as if called from outside.
pub fn run(program: &Program, module: usize) -> (Vec<Hit>, Vec<Render>) {
    let arena = Bump::new();
    let mut heap = Heap::new(&arena);
    let scope = heap.add(Object::new(Kind::Scope(None)));
    let mut flow = Flow {
        arena: &arena,
        program,
        model: &program.model,
        frame: Frame::new(module, scope, heap.now()),
        heap,
        stack: Vec::new(),
        fuel: FUEL,
        has_taint: false,
        muted: 0,
        has_exited: false,
        attempts: Vec::new(),
        handler: None,
        pending: VecDeque::new(),
        classes: FxHashMap::default(),
        constants: FxHashMap::default(),
        routes: Vec::new(),
        hits: Vec::new(),
        renders: Vec::new(),
    };
    flow.block(&program.modules[module].source.body);
    let mutable = &program.modules[module].mutable;
    for (name, value) in &mut flow.heap.get_mut(scope).fields {
        *value =
            if mutable.contains(name) && value.is_constant() { Value::OPAQUE } else { value.as_setting() };
    }
    flow.run_pending();
    flow.report_unguarded_routes();
    style::check(&program.modules[module], module, &mut flow.hits);
    (flow.hits, flow.renders)
}

impl<'a> Flow<'a> {
    /// An inner function runs on what its outer one has left, before that is undone.
    fn run_pending(&mut self) {
        let had_taint = self.has_taint;
        let mut done = Vec::new();
        for function in std::mem::take(&mut self.pending) {
            // A loop's body is run more than once, and so are the definitions in it.
            if done.iter().rev().take(64).any(|address| *address == function.code.address()) {
                continue;
            }
            done.push(function.code.address());
            let began = self.heap.now();
            (self.fuel, self.has_taint, self.has_exited) = (FUEL, had_taint, false);
            self.enter_from_outside(function);
            self.run_pending();
            self.heap.rewind(began);
        }
    }

    pub fn module(&self) -> &'a Module<'a> {
        &self.program.modules[self.frame.module]
    }

    /// Whether the code being run is the function under analysis, and not one that it called.
    pub fn is_outermost(&self) -> bool {
        self.stack.is_empty() && self.muted == 0
    }

    /// Runs `work` in another frame, which is returned with its result.
    pub fn in_frame<T>(&mut self, frame: Frame<'a>, work: impl FnOnce(&mut Self) -> T) -> (T, Frame<'a>) {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = work(self);
        (result, std::mem::replace(&mut self.frame, outer))
    }

    /// A frame with no variables yet, inside `parent`.
    pub fn new_frame(&mut self, module: usize, parent: Option<Id>) -> Frame<'a> {
        let began = self.heap.now();
        Frame::new(module, self.heap.add(Object::new(Kind::Scope(parent))), began)
    }

    /// An expression's value where it was written, with nothing reported and nothing changed.
    pub fn peek_in(&mut self, module: usize, scope: Option<Id>, expr: &'a Expr) -> Value<'a> {
        let frame = self.new_frame(module, scope);
        self.in_frame(frame, |flow| flow.peek(expr)).0
    }

    pub fn peek(&mut self, expr: &'a Expr) -> Value<'a> {
        let (began, has_exited) = (self.heap.now(), self.has_exited);
        self.muted += 1;
        let value = self.eval(expr);
        self.muted -= 1;
        self.has_exited = has_exited;
        self.heap.rewind(began);
        value
    }

    /// `value`, now also dangerous for `kinds` because of what is at `node`.
    pub fn tainted(&mut self, value: Value<'a>, kinds: Kinds, node: impl Ranged) -> Value<'a> {
        self.has_taint = true;
        let step =
            Step { module: self.frame.module, range: node.range(), verb: "comes from", previous: None };
        Value { taint: value.taint.union(self.arena, Taint::new(self.arena, kinds, step)), ..value }
    }

    pub fn without(&self, value: Value<'a>, kinds: Kinds) -> Value<'a> {
        Value { taint: value.taint.without(self.arena, kinds), ..value }
    }

    pub fn through(&self, value: Value<'a>, node: impl Ranged, verb: &'static str) -> Value<'a> {
        Value { taint: value.taint.through(self.arena, self.frame.module, node.range(), verb), ..value }
    }

    /// A value of this shape that is made from all of `parts`.
    pub fn made_from(&self, shape: Shape<'a>, parts: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        parts.into_iter().map(|part| self.heap.flatten(part)).fold(Value::of(shape), |made, part| Value {
            taint: made.taint.union(self.arena, part.taint),
            opaque: made.opaque || part.opaque,
            ..made
        })
    }

    /// Records a finding at `node`, and gives it for a fix to be added. One without a path is
    /// recorded only from the function under analysis, since each function gets its own turn.
    pub fn report(
        &mut self,
        rule: Rule,
        severity: Severity,
        node: impl Ranged,
        step: Option<&'a Step<'a>>,
    ) -> Option<&mut Hit> {
        if self.muted > 0 || (step.is_none() && !self.is_outermost()) {
            return None;
        }
        let (module, statement) = (self.frame.module, self.frame.statement);
        let path = step.map(path_to).unwrap_or_default();
        self.hits.push(Hit {
            rule,
            severity,
            confidence: Confidence::High,
            module,
            range: node.range(),
            statement,
            path,
            fix: Vec::new(),
        });
        self.hits.last_mut()
    }

    pub fn concat(&self, parts: &[&str]) -> &'a str {
        self.arena.alloc_str(&parts.concat())
    }
}

pub fn path_to<'a>(step: &'a Step<'a>) -> Vec<(usize, TextRange, &'static str)> {
    let mut path: Vec<_> = step.backwards().map(|step| (step.module, step.range, step.verb)).collect();
    path.reverse();
    path.dedup();
    path
}

impl Frame<'_> {
    fn new(module: usize, scope: Id, began: Moment) -> Self {
        Self {
            module,
            scope,
            function: None,
            class: None,
            outer: Vec::new(),
            tests: Vec::new(),
            statement: TextRange::default(),
            returns: Exits::new(began),
            yielded: None,
            loops: Vec::new(),
        }
    }
}

impl<'a> Exits<'a> {
    pub fn new(began: Moment) -> Self {
        Self { began, paths: Vec::new(), value: None }
    }

    /// Notes that the current path leaves here.
    pub fn leave(&mut self, heap: &Heap<'a>, value: Option<Value<'a>>) {
        self.paths.push(heap.changes_since(self.began));
        self.value = heap.join_all(self.value.into_iter().chain(value));
    }
}
