//! What a name or an attribute refers to: in scopes, modules, classes and libraries.

use std::cell::OnceCell;

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::flow::Flow;
use super::heap::{Id, Kind, Object};
use super::module::{Import, Symbol};
use super::value::{Class, Code, Function, Member, Shape, Value, last_name};
use crate::model::Fact;

/// How long a chain of re-exports or of base classes is followed.
const LONGEST_CHAIN: usize = 12;
/// A library's name stops growing here, as in a long chain of calls.
const LONGEST_NAME: usize = 120;

impl<'a> Flow<'a> {
    pub fn look_up(&mut self, name: &'a str, at: TextRange) -> Value<'a> {
        match self.scope_with(name).and_then(|scope| self.heap.get(scope).fields.get(name)) {
            Some(value) => *value,
            None => self
                .global(self.frame.module, name, at)
                .unwrap_or_else(|| self.external(Value::HARMLESS, "", name, at)),
        }
    }

    pub fn bind(&mut self, name: &'a str, value: Value<'a>) {
        self.frame.tests.retain(|(variable, _)| *variable != name);
        let outer = if self.frame.outer.contains(&name) {
            self.scope_with(name).or(self.scopes().last())
        } else {
            None
        };
        self.heap.get_mut(outer.unwrap_or(self.frame.scope)).fields.insert(name, value);
    }

    /// Changes what is known about a variable, wherever it lives.
    pub fn revise(&mut self, name: &'a str, value: Value<'a>) {
        let scope = self.scope_with(name).unwrap_or(self.frame.scope);
        self.heap.get_mut(scope).fields.insert(name, value);
    }

    fn scope_with(&self, name: &str) -> Option<Id> {
        self.scopes().find(|scope| self.heap.get(*scope).fields.contains_key(name))
    }

    fn scopes(&self) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(self.frame.scope), |scope| {
            if let Kind::Scope(parent) = self.heap.get(*scope).kind { parent } else { None }
        })
    }

    /// A module's global, worked out from its definition.
    fn global(&mut self, index: usize, name: &'a str, at: TextRange) -> Option<Value<'a>> {
        let module = &self.program.modules[index];
        let symbol = module.symbols.get(name);
        if (symbol.is_none() && module.stars.is_empty()) || self.muted > LONGEST_CHAIN {
            return None;
        }
        let function =
            |def| Function { code: Code::Def(def), module: index, scope: None, class: None, receiver: None };
        self.muted += 1;
        let value = match symbol {
            Some(Symbol::Import(import)) => Some(self.import(index, *import, at)),
            Some(Symbol::Function(def)) => Some(Value::of(Shape::Function(self.arena.alloc(function(def))))),
            Some(Symbol::Class(def)) => Some(Value::of(Shape::Class(self.class(def, index, None)))),
            Some(Symbol::Value(expr)) if !module.mutable.contains(name) => {
                Some(self.constant(index, None, expr))
            }
            Some(_) => Some(Value::OPAQUE),
            None => module.stars.iter().find_map(|star| match self.import(index, *star, at).shape {
                // Two modules that take each other's names must not send the search back and forth.
                Shape::Module(stem) => self
                    .program
                    .module_at(stem)
                    .filter(|other| self.muted < 4 && *other != index)
                    .and_then(|other| self.global(other, name, at)),
                Shape::External(owner) if self.model.knows(&format!("{owner}.{name}")) => {
                    Some(self.external(Value::HARMLESS, owner, name, at))
                }
                _ => None,
            }),
        };
        self.muted -= 1;
        value
    }

    /// The value of an expression in the body of a module or a class.
    fn constant(&mut self, module: usize, scope: Option<Id>, expr: &'a Expr) -> Value<'a> {
        let key = std::ptr::from_ref(expr).addr();
        if let Some(known) = self.constants.get(&key) {
            self.has_taint |= !known.taint.is_empty();
            return *known;
        }
        self.constants.insert(key, Value::OPAQUE);
        let value = self.peek_in(module, scope, expr).as_setting();
        self.constants.insert(key, value);
        value
    }

    pub fn import(&mut self, from: usize, import: Import<'a>, at: TextRange) -> Value<'a> {
        let module = match self.program.resolve(&self.program.modules[from], import) {
            Some(stem) => Value::of(Shape::Module(stem)),
            None if import.level > 0 => Value::OPAQUE,
            None => import.module.split('.').fold(Value::of(Shape::External("")), |owner, name| {
                self.external(Value::HARMLESS, owner.external().unwrap_or_default(), name, at)
            }),
        };
        import.name.map_or(module, |name| self.attribute(module, name, at))
    }

    pub fn attribute(&mut self, owner: Value<'a>, name: &'a str, at: TextRange) -> Value<'a> {
        match owner.shape {
            Shape::External(path) => self.external(owner, path, name, at),
            Shape::Module(stem) => self.export(stem, name, at),
            Shape::Class(class) => self.member(class, 0, owner, name, at).unwrap_or(Value::OPAQUE),
            Shape::Object(id) => {
                let object = self.heap.get(id);
                let (kind, rest) = (object.kind, object.rest);
                let found = match (object.fields.get(name), kind) {
                    (Some(value), _) => Some(*value),
                    (None, _) if name == "__dict__" => Some(owner),
                    (None, Kind::Instance(class)) => self.member(class, 0, owner, name, at),
                    (None, _) => None,
                };
                let value = self.heap.join_all(found.into_iter().chain(rest)).unwrap_or(Value::OPAQUE);
                Value { taint: value.taint.union(self.arena, owner.taint), ..value }
            }
            Shape::Unknown if name.ends_with("ed_data") => self.external(owner, "?", name, at),
            _ => owner.as_shape(Shape::Unknown),
        }
    }

    /// A member of something from a library, which is input if a model says so.
    pub fn external(&mut self, of: Value<'a>, owner: &'a str, name: &'a str, at: TextRange) -> Value<'a> {
        let path = match owner.len() {
            0 => name,
            LONGEST_NAME.. => return of.as_shape(Shape::Unknown),
            _ => self.concat(&[owner, ".", name]),
        };
        // What is read from a library, such as `os.environ` or a setting, has an origin out of sight.
        let mut value =
            Value { shape: Shape::External(path), opaque: of.opaque || of.taint.is_empty(), ..of };
        let facts = self.model.facts(owner, name);
        let is_fixed = self.handler.is_some_and(|handler| handler.is_static)
            && facts.clone().any(|fact| matches!(fact, Fact::RouteValue));
        for fact in facts.clone() {
            match fact {
                Fact::Type(other) => value.shape = Shape::External(other),
                Fact::Source(_) if is_fixed => value = Value::of(Shape::Built("\u{1}")),
                Fact::Source(kinds) => value = Value { opaque: false, ..self.tainted(value, *kinds, at) },
                _ => {}
            }
        }
        facts.fold(
            value,
            |value, fact| if let Fact::Removes(kinds) = fact { self.without(value, *kinds) } else { value },
        )
    }

    fn export(&mut self, stem: &'a str, name: &'a str, at: TextRange) -> Value<'a> {
        // When a framework's own source is scanned, its model still says best what its names do.
        let dotted = self.program.dotted_name(stem);
        if self.model.knows(&dotted)
            && self.model.facts(&dotted, name).any(|fact| !matches!(fact, Fact::Lookup))
        {
            return self.external(Value::HARMLESS, self.arena.alloc_str(&dotted), name, at);
        }
        let submodule =
            self.program.find(&format!("{stem}/{name}")).map(|stem| Value::of(Shape::Module(stem)));
        let index = self.program.module_at(stem);
        // `from . import name` in a package's `__init__` would lead back to itself.
        let is_own_import = |index: &usize| {
            matches!(
                self.program.modules[*index].symbols.get(name),
                None | Some(Symbol::Import(Import { module: "", .. }))
            )
        };
        let index = index.filter(|index| submodule.is_none() || !is_own_import(index));
        index.and_then(|index| self.global(index, name, at)).or(submodule).unwrap_or(Value::OPAQUE)
    }

    pub fn class(&mut self, def: &'a ast::StmtClassDef, module: usize, scope: Option<Id>) -> &'a Class<'a> {
        let make = || {
            &*self.arena.alloc(Class {
                def,
                module,
                scope,
                lineage: OnceCell::new(),
                members: OnceCell::new(),
            })
        };
        self.classes.entry(std::ptr::from_ref(def).addr()).or_insert_with(make)
    }

    pub fn instance(&mut self, class: &'a Class<'a>) -> Value<'a> {
        Value::of(Shape::Object(self.heap.add(Object::new(Kind::Instance(class)))))
    }

    /// The class and its ancestors in the project, and the names of those outside it.
    pub fn lineage(&mut self, class: &'a Class<'a>) -> (&'a [&'a Class<'a>], &'a [&'a str]) {
        if let Some(known) = class.lineage.get() {
            return *known;
        }
        let (mut own, mut foreign, mut next) = (vec![class], Vec::new(), 0);
        while let Some(class) = own.get(next).copied().filter(|_| next < LONGEST_CHAIN * 2) {
            next += 1;
            for base in class.def.bases() {
                let base = if let Expr::Subscript(generic) = base { &generic.value } else { base };
                // `class Form(Form)` means the one from before.
                let is_shadowed = base.as_name_expr().is_some_and(|name| name.id == class.def.name.id);
                match self.peek_in(class.module, class.scope.filter(|_| !is_shadowed), base).shape {
                    Shape::Class(base) if !own.iter().any(|known| std::ptr::eq(*known, base)) => {
                        own.push(base);
                    }
                    Shape::External(name) if name.contains('.') => foreign.push(name),
                    _ => {}
                }
            }
        }
        *class
            .lineage
            .get_or_init(|| (self.arena.alloc_slice_copy(&own), self.arena.alloc_slice_copy(&foreign)))
    }

    /// The definition of `name` nearest to `class`, leaving out the first `skip` classes.
    pub fn find_member(
        &mut self,
        class: &'a Class<'a>,
        skip: usize,
        name: &str,
    ) -> Option<(&'a Class<'a>, Member<'a>)> {
        self.lineage(class).0.iter().skip(skip).find_map(|class| {
            let members = class.members.get_or_init(|| self.arena.alloc_slice_copy(&members(class.def)));
            members
                .get(members.partition_point(|(own, _)| *own < name))
                .filter(|(own, _)| *own == name)
                .map(|(_, member)| (*class, *member))
        })
    }

    pub fn member(
        &mut self,
        class: &'a Class<'a>,
        skip: usize,
        receiver: Value<'a>,
        name: &'a str,
        at: TextRange,
    ) -> Option<Value<'a>> {
        let found = self.find_member(class, skip, name);
        let Some((owner, member)) =
            found.filter(|(_, member)| name != "request" || matches!(member, Member::Method(_)))
        else {
            let foreign = self.lineage(class).1;
            if name == "kwargs"
                && foreign.iter().any(|base| base.ends_with("View") || base.ends_with("ViewSet"))
            {
                return Some(self.tainted(Value::HARMLESS, super::Kinds::REMOTE, at));
            } else if name == "dict" || name.starts_with("model_dump") {
                return Some(self.heap.flatten(receiver));
            }
            return match foreign.iter().find(|base| self.model.carries_input(base)).or(foreign.first()) {
                Some(base) if name != "request" || self.model.carries_input(base) => {
                    Some(self.external(Value::HARMLESS, base, name, at))
                }
                _ => self.request().filter(|_| name == "request"),
            };
        };
        Some(match member {
            Member::Constant(expr) => {
                let value = self.constant(owner.module, owner.scope, expr);
                // A subclass or an instance may have another value.
                if value.is_constant() && value.text().is_none() {
                    Value::HARMLESS
                } else {
                    value.text().map_or(value, |text| Value::of(Shape::OneOf(self.arena.alloc([text]))))
                }
            }
            Member::Hint(expr) => {
                let hinted = self.constant(owner.module, owner.scope, expr);
                match hinted.shape {
                    Shape::Class(class) => self.instance(class),
                    Shape::External(_) => Value { opaque: true, ..hinted },
                    Shape::Object(id) if matches!(self.heap.get(id).kind, Kind::Instance(_)) => hinted,
                    _ => Value::OPAQUE,
                }
            }
            Member::Method(def) => {
                let code = Code::Def(def);
                let is_instance = matches!(receiver.shape, Shape::Object(_));
                let receiver = match () {
                    () if code.has_decorator("staticmethod") => None,
                    () if code.has_decorator("classmethod") => Some(Value::of(Shape::Class(class))),
                    () => Some(receiver).filter(|_| is_instance),
                };
                let method = self.arena.alloc(Function {
                    code,
                    module: owner.module,
                    scope: owner.scope,
                    class: Some(owner),
                    receiver,
                });
                if is_instance && code.has_decorator("property") {
                    self.call_function(method, &[], at)
                } else {
                    Value::of(Shape::Function(method))
                }
            }
        })
    }

    /// The request of whichever web framework this code uses.
    pub fn request(&self) -> Option<Value<'a>> {
        let name = self
            .model
            .request_type(&self.module().packages)
            .or_else(|| self.model.request_type(&self.program.packages));
        name.map(|name| Value { opaque: true, ..Value::of(Shape::External(name)) })
    }

    /// `value`, with the type that an annotation gives it if its own is not known.
    pub fn refined(&mut self, value: Value<'a>, annotation: &'a Expr) -> Value<'a> {
        let annotation = match annotation {
            Expr::BinOp(union) => return self.refined(value, &union.left),
            Expr::Subscript(generic) if matches!(last_name(annotation), "Optional" | "Annotated") => {
                return self.refined(
                    value,
                    generic
                        .slice
                        .as_tuple_expr()
                        .and_then(|tuple| tuple.elts.first())
                        .unwrap_or(&generic.slice),
                );
            }
            Expr::Name(name)
                if let Some(Symbol::Value(alias)) = self.module().symbols.get(name.id.as_str())
                    && last_name(alias) == "Annotated"
                    && self.muted < LONGEST_CHAIN =>
            {
                self.muted += 1;
                let refined = self.refined(value, alias);
                self.muted -= 1;
                return refined;
            }
            Expr::Name(_) | Expr::Attribute(_) if matches!(value.shape, Shape::Unknown) => annotation,
            _ => return value,
        };
        match self.peek(annotation).shape {
            Shape::External("int" | "float" | "bool") if value.taint.is_empty() => Value::HARMLESS,
            Shape::External(name) if name.contains('.') && !name.starts_with("typing") => {
                value.as_shape(Shape::External(name))
            }
            Shape::Class(class) => Value { taint: value.taint, ..self.instance(class) },
            _ => value,
        }
    }

    pub fn set_attribute(&mut self, target: &'a ast::ExprAttribute, value: Value<'a>) {
        let owner = self.eval(&target.value);
        self.check_stored_password(owner, target, value);
        match owner.shape {
            Shape::Object(id) => drop(self.heap.get_mut(id).fields.insert(target.attr.as_str(), value)),
            _ => self.store_beside(&target.value, owner, target.attr.as_str(), value),
        }
    }

    /// Keeps a tainted attribute of something that is not on the heap, such as `flask.g`, under a
    /// variable named for the whole expression.
    fn store_beside(&mut self, owner_node: &'a Expr, owner: Value<'a>, name: &str, value: Value<'a>) {
        if owner_node.is_name_expr() && self.has_taint && !matches!(owner.shape, Shape::Function(_)) {
            let key = self.concat(&[self.module().text(owner_node.range()), ".", name]);
            self.revise(key, value);
        }
    }

    /// What `store_beside` or a guard has recorded for this very expression.
    pub fn recorded(&self, expr: &Expr) -> Option<Value<'a>> {
        let key = self.module().text(expr);
        self.scope_with(key).and_then(|scope| self.heap.get(scope).fields.get(key)).copied()
    }
}

/// A class's members by name. What `__init__` assigns comes before what the body does.
fn members(def: &ast::StmtClassDef) -> Vec<(&str, Member<'_>)> {
    let mut members = Vec::new();
    let functions = def.body.iter().filter_map(Stmt::as_function_def_stmt);
    for init in functions.filter(|method| matches!(method.name.as_str(), "__init__" | "setUp" | "initialize"))
    {
        for assign in init.body.iter().filter_map(Stmt::as_assign_stmt) {
            let Some(target) =
                assign.targets[0].as_attribute_expr().filter(|target| last_name(&target.value) == "self")
            else {
                continue;
            };
            let parameter = assign
                .value
                .as_name_expr()
                .map(|name| init.parameters.find(name.id.as_str()).and_then(|found| found.annotation()));
            let hint = parameter.unwrap_or(Some(&*assign.value).filter(|value| value.is_call_expr()));
            members.push((target.attr.as_str(), Member::Hint(hint.unwrap_or(&target.value))));
        }
    }
    for statement in &def.body {
        match statement {
            Stmt::FunctionDef(method) if !Code::Def(method).has_decorator("overload") => {
                members.push((method.name.as_str(), Member::Method(method)));
            }
            Stmt::Assign(assign) => {
                members.push((last_name(&assign.targets[0]), Member::Constant(&assign.value)));
            }
            Stmt::AnnAssign(assign) => {
                members.push((
                    last_name(&assign.target),
                    assign.value.as_deref().map_or(Member::Hint(&assign.annotation), Member::Constant),
                ));
            }
            _ => {}
        }
    }
    members.sort_by_key(|(name, _)| *name);
    members
}
