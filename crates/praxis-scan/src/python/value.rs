//! What is known about a Python value without running anything.

use std::cell::OnceCell;

use ruff_python_ast::{Expr, ExprLambda, Parameters, StmtClassDef, StmtFunctionDef};

use super::heap::Id;
use super::taint::Taint;

/// Stands in a string for a part that is not a constant.
pub const HOLE: char = '\u{1}';

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub shape: Shape<'a>,
    pub taint: Taint<'a>,
    /// Some of it has an origin that cannot be seen, such as the parameter of a library's function.
    pub opaque: bool,
}

#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Unknown,
    None,
    Bool(bool),
    /// A setting: it has this value in the source, but may be changed, so it rules out no branch.
    Flag(bool),
    Int(i64),
    Text(&'a str),
    /// One of a few constant strings.
    OneOf(&'a [&'a str]),
    /// A string that is not constant, with a [`HOLE`] for each part that is not.
    Built(&'a str),
    /// Something from outside the project, or the result of calling it, by its dotted name.
    External(&'a str),
    Object(Id),
    Function(&'a Function<'a>),
    Class(&'a Class<'a>),
    /// A module or package of the project, by its path without `.py`.
    Module(&'a str),
}

#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub code: Code<'a>,
    pub module: usize,
    /// The variables that it closes over.
    pub scope: Option<Id>,
    pub class: Option<&'a Class<'a>>,
    /// `self`, once it is bound.
    pub receiver: Option<Value<'a>>,
}

#[derive(Clone, Copy)]
pub enum Code<'a> {
    Def(&'a StmtFunctionDef),
    Lambda(&'a ExprLambda),
}

pub struct Class<'a> {
    pub def: &'a StmtClassDef,
    pub module: usize,
    pub scope: Option<Id>,
    /// Itself and its ancestors in the project, nearest first, and the names of those outside it.
    pub lineage: OnceCell<(&'a [&'a Class<'a>], &'a [&'a str])>,
    /// Sorted by name.
    pub members: OnceCell<&'a [(&'a str, Member<'a>)]>,
}

#[derive(Clone, Copy)]
pub enum Member<'a> {
    Method(&'a StmtFunctionDef),
    /// A value in the class's body.
    Constant(&'a Expr),
    /// What `__init__` assigns to an attribute, or how the attribute is annotated.
    Hint(&'a Expr),
}

impl<'a> Value<'a> {
    /// A value that could be anything.
    pub const OPAQUE: Self = Self { shape: Shape::Unknown, taint: Taint::CLEAN, opaque: true };
    /// A value that is not known, but can do no harm.
    pub const HARMLESS: Self = Self::of(Shape::Unknown);
    pub const NONE: Self = Self::of(Shape::None);

    pub const fn of(shape: Shape<'a>) -> Self {
        Self { shape, taint: Taint::CLEAN, opaque: false }
    }

    /// Something made from this value.
    pub fn as_shape(self, shape: Shape<'a>) -> Self {
        Self { shape, ..self }
    }

    pub fn text(self) -> Option<&'a str> {
        if let Shape::Text(text) = self.shape { Some(text) } else { None }
    }

    pub fn int(self) -> Option<i64> {
        if let Shape::Int(number) = self.shape { Some(number) } else { None }
    }

    pub fn external(self) -> Option<&'a str> {
        if let Shape::External(name) = self.shape { Some(name) } else { None }
    }

    /// The string as far as it is known, if it is known to be a string.
    pub fn outline(self) -> Option<&'a str> {
        match self.shape {
            Shape::Text(text) | Shape::Built(text) | Shape::OneOf(&[text, ..]) => Some(text),
            _ => None,
        }
    }

    pub fn is_constant(self) -> bool {
        matches!(self.shape, Shape::None | Shape::Bool(_) | Shape::Int(_) | Shape::Text(_))
    }

    /// What `bool()` would give, if that is certain.
    pub fn truth(self) -> Option<bool> {
        match self.shape {
            Shape::None => Some(false),
            Shape::Bool(truth) => Some(truth),
            Shape::Int(number) => Some(number != 0),
            Shape::Text(text) => Some(!text.is_empty()),
            _ => None,
        }
    }

    /// The value of a variable that other code can change at any time.
    pub fn as_setting(self) -> Self {
        self.as_shape(match self.shape {
            Shape::Bool(truth) => Shape::Flag(truth),
            Shape::None | Shape::Text("") | Shape::Int(0) => Shape::Unknown,
            shape => shape,
        })
    }
}

impl Shape<'_> {
    /// Whether the two are certainly one value, or one kind of thing.
    pub fn is_same(self, other: Self) -> bool {
        match (self, other) {
            (Self::Unknown, Self::Unknown) | (Self::None, Self::None) => true,
            (Self::Bool(a), Self::Bool(b)) | (Self::Flag(a), Self::Flag(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Text(a), Self::Text(b))
            | (Self::Built(a), Self::Built(b))
            | (Self::External(a), Self::External(b))
            | (Self::Module(a), Self::Module(b)) => a == b,
            (Self::OneOf(a), Self::OneOf(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Function(a), Self::Function(b)) => std::ptr::eq(a, b),
            (Self::Class(a), Self::Class(b)) => std::ptr::eq(a, b),
            _ => false,
        }
    }
}

impl<'a> Code<'a> {
    pub fn parameters(self) -> Option<&'a Parameters> {
        match self {
            Self::Def(def) => Some(&def.parameters),
            Self::Lambda(lambda) => lambda.parameters.as_deref(),
        }
    }

    pub fn name(self) -> &'a str {
        if let Self::Def(def) = self { def.name.as_str() } else { "" }
    }

    /// Tells it from all other code.
    pub fn address(self) -> usize {
        match self {
            Self::Def(def) => std::ptr::from_ref(def).addr(),
            Self::Lambda(lambda) => std::ptr::from_ref(lambda).addr(),
        }
    }

    pub fn has_decorator(self, name: &str) -> bool {
        matches!(self, Self::Def(def) if def.decorator_list.iter().any(|decorator| last_name(&decorator.expression).ends_with(name)))
    }
}

/// The last identifier of `a.b`, `a.b()` or `a.b[c]`.
pub fn last_name(expr: &Expr) -> &str {
    match expr {
        Expr::Name(name) => name.id.as_str(),
        Expr::Attribute(attribute) => attribute.attr.as_str(),
        Expr::Call(call) => last_name(&call.func),
        Expr::Subscript(subscript) => last_name(&subscript.value),
        _ => "",
    }
}

pub fn literal(expr: &Expr) -> Option<&str> {
    expr.as_string_literal_expr().map(|literal| literal.value.to_str())
}
