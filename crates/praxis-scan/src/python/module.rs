//! One Python file: its syntax tree, and what other files need to know about it.

use std::path::Path;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, PySourceType, Stmt, StmtClassDef, StmtFunctionDef, Suite};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{last_name, literal};
use crate::files::File;

/// CPython itself gives up on far less.
const DEEPEST: usize = 1_000;

/// A parsed file.
pub struct Source {
    pub file: File,
    pub body: Suite,
    /// The comments that may suppress a finding.
    pub pragmas: Vec<TextRange>,
}

/// A module's names, found without running it.
pub struct Module<'a> {
    pub source: &'a Source,
    /// Its path without `.py`; for `__init__.py`, its folder.
    pub stem: &'a str,
    pub symbols: FxHashMap<&'a str, Symbol<'a>>,
    /// The modules whose names it takes with `*`.
    pub stars: Vec<Import<'a>>,
    /// Every import in it, at any depth.
    pub imports: Vec<Import<'a>>,
    /// The first part of each absolute import.
    pub packages: FxHashSet<&'a str>,
    /// The names that some function declares `global`.
    pub mutable: FxHashSet<&'a str>,
    /// Each view that a URL table names, with its route.
    pub routes: Vec<(&'a str, &'a str)>,
}

#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    Import(Import<'a>),
    Function(&'a StmtFunctionDef),
    Class(&'a StmtClassDef),
    Value(&'a Expr),
    /// Assigned more than once.
    Varying,
}

/// `from ..module import name`, or `import module` when there is no name.
#[derive(Clone, Copy)]
pub struct Import<'a> {
    pub level: u32,
    pub module: &'a str,
    pub name: Option<&'a str>,
}

impl Source {
    /// The error is a byte position and what is wrong there.
    pub fn parse(file: File) -> Result<Self, Box<(File, usize, String)>> {
        let parsed = ruff_python_parser::parse_unchecked_source(&file.text, PySourceType::Python);
        let mut depth = Depth { depth: 0, too_deep: None };
        depth.visit_body(parsed.suite());
        if let Some(at) = depth.too_deep {
            // Dropping the tree would recurse as deep as it is.
            std::mem::forget(parsed);
            return Err((file, at, format!("the code is nested more than {DEEPEST} levels deep")).into());
        }
        if let Some(error) = parsed.errors().first() {
            return Err(
                (file, error.location.start().into(), format!("syntax error: {}", error.error)).into()
            );
        }
        let comments =
            parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment).map(Ranged::range);
        let is_pragma = |range: &TextRange| {
            file.text[*range]
                .as_bytes()
                .windows(4)
                .any(|word| word.eq_ignore_ascii_case(b"noqa") || word.eq_ignore_ascii_case(b"nose"))
        };
        let pragmas = comments.filter(is_pragma).collect();
        Ok(Self { file, body: parsed.into_suite(), pragmas })
    }

    /// Whether this byte is in a docstring.
    pub fn is_documentation(&self, at: usize) -> bool {
        statement_at(&self.body, at)
            .and_then(Stmt::as_expr_stmt)
            .is_some_and(|statement| statement.value.is_string_literal_expr())
    }
}

impl<'a> Module<'a> {
    pub fn of(source: &'a Source) -> Self {
        let path = source.file.path.to_str().unwrap_or_default();
        let stem = path.strip_suffix("/__init__.py").or(path.strip_suffix(".py")).unwrap_or(path);
        let mut module = Self {
            source,
            stem,
            symbols: FxHashMap::default(),
            stars: Vec::new(),
            imports: Vec::new(),
            packages: FxHashSet::default(),
            mutable: FxHashSet::default(),
            routes: Vec::new(),
        };
        module.read(&source.body, true);
        module.packages = module
            .imports
            .iter()
            .filter(|import| import.level == 0)
            .filter_map(|import| import.module.split('.').next())
            .collect();
        module
    }

    pub fn text(&self, node: impl Ranged) -> &'a str {
        &self.source.file.text[node.range()]
    }

    pub fn folder(&self) -> &'a Path {
        self.source.file.path.parent().unwrap_or(Path::new("/"))
    }

    fn read(&mut self, body: &'a [Stmt], is_top: bool) {
        for statement in body {
            let mut bound = Vec::new();
            match statement {
                Stmt::Import(_) | Stmt::ImportFrom(_) => {
                    self.imports.extend(imports(statement).map(|(_, _, whole)| whole));
                    bound.extend(imports(statement).map(|(name, import, _)| (name, Symbol::Import(import))));
                }
                Stmt::FunctionDef(def) => {
                    bound.push((def.name.as_str(), Symbol::Function(def)));
                    self.read(&def.body, false);
                }
                Stmt::ClassDef(def) => {
                    bound.push((def.name.as_str(), Symbol::Class(def)));
                    self.read(&def.body, false);
                }
                Stmt::Assign(assign) => {
                    bound.extend(
                        assign
                            .targets
                            .iter()
                            .filter_map(Expr::as_name_expr)
                            .map(|name| (name.id.as_str(), Symbol::Value(&assign.value))),
                    );
                    self.find_routes(&assign.value);
                }
                Stmt::AnnAssign(assign) => {
                    bound.extend(
                        assign
                            .target
                            .as_name_expr()
                            .zip(assign.value.as_deref())
                            .map(|(name, value)| (name.id.as_str(), Symbol::Value(value))),
                    );
                }
                Stmt::AugAssign(assign) => self.find_routes(&assign.value),
                Stmt::Expr(statement) => self.find_routes(&statement.value),
                Stmt::Global(global) => {
                    self.mutable.extend(global.names.iter().map(ruff_python_ast::Identifier::as_str));
                }
                other => blocks(other).for_each(|block| self.read(block, is_top)),
            }
            for (name, symbol) in bound.into_iter().filter(|_| is_top) {
                match (name, symbol, self.symbols.get(name)) {
                    ("*", Symbol::Import(import), _) => self.stars.push(Import { name: None, ..import }),
                    (_, Symbol::Value(_), Some(Symbol::Value(_) | Symbol::Varying)) => {
                        self.symbols.extend([(name, Symbol::Varying)]);
                    }
                    // What follows a failed import is a stand-in for it.
                    (_, _, Some(Symbol::Import(_))) => {}
                    _ => self.symbols.extend([(name, symbol)]),
                }
            }
        }
    }

    fn find_routes(&mut self, expr: &'a Expr) {
        match expr {
            Expr::List(list) => list.iter().for_each(|item| self.find_routes(item)),
            Expr::BinOp(sum) => [&sum.left, &sum.right].into_iter().for_each(|side| self.find_routes(side)),
            Expr::Call(call)
                if matches!(
                    last_name(&call.func),
                    "path" | "re_path" | "url" | "add_url_rule" | "add_api_route" | "add_resource"
                ) =>
            {
                let arguments = || {
                    call.arguments
                        .args
                        .iter()
                        .chain(call.arguments.keywords.iter().map(|keyword| &keyword.value))
                };
                let view = arguments().find(|argument| literal(argument).is_none()).map(view_name);
                self.routes.extend(view.zip(arguments().find_map(literal)));
            }
            _ => {}
        }
    }
}

/// The function or class in `views.detail`, `Detail.as_view()` or `login_required(detail)`.
fn view_name(expr: &Expr) -> &str {
    match expr {
        Expr::Call(call) => match (&*call.func, call.arguments.args.first()) {
            (Expr::Attribute(method), _) if method.attr.as_str() == "as_view" => last_name(&method.value),
            (_, Some(inner)) => view_name(inner),
            _ => "",
        },
        other => last_name(other),
    }
}

/// For each name that an import statement binds: the name, what it is bound to, and what is loaded.
pub fn imports(statement: &Stmt) -> impl Iterator<Item = (&str, Import<'_>, Import<'_>)> {
    let (aliases, from) = match statement {
        Stmt::Import(import) => (&import.names[..], None),
        Stmt::ImportFrom(from) => (&from.names[..], Some(from)),
        _ => (&[][..], None),
    };
    aliases.iter().map(move |alias| {
        let (name, renamed) =
            (alias.name.as_str(), alias.asname.as_ref().map(ruff_python_ast::Identifier::as_str));
        if let Some(from) = from {
            let import = Import {
                level: from.level,
                module: from.module.as_ref().map_or("", |module| module.as_str()),
                name: Some(name),
            };
            return (renamed.unwrap_or(name), import, import);
        }
        let (whole, first) =
            (Import { level: 0, module: name, name: None }, name.split('.').next().unwrap_or(name));
        (
            renamed.unwrap_or(first),
            if renamed.is_some() { whole } else { Import { module: first, ..whole } },
            whole,
        )
    })
}

/// The innermost statement that holds the byte `at`.
pub fn statement_at(body: &[Stmt], at: usize) -> Option<&Stmt> {
    let statement = body.get(body.partition_point(|statement| usize::from(statement.end()) <= at))?;
    let inner = blocks(statement).find_map(|block| statement_at(block, at));
    inner.or(Some(statement).filter(|statement| usize::from(statement.start()) <= at))
}

/// The blocks directly inside a compound statement.
pub fn blocks(statement: &Stmt) -> impl Iterator<Item = &[Stmt]> {
    let blocks: Vec<&[Stmt]> = match statement {
        Stmt::FunctionDef(def) => vec![&def.body],
        Stmt::ClassDef(def) => vec![&def.body],
        Stmt::If(branch) => [&branch.body[..]]
            .into_iter()
            .chain(branch.elif_else_clauses.iter().map(|clause| &clause.body[..]))
            .collect(),
        Stmt::For(repeat) => vec![&repeat.body, &repeat.orelse],
        Stmt::While(repeat) => vec![&repeat.body, &repeat.orelse],
        Stmt::With(with) => vec![&with.body],
        Stmt::Match(choice) => choice.cases.iter().map(|case| &case.body[..]).collect(),
        Stmt::Try(attempt) => {
            let handlers =
                attempt.handlers.iter().filter_map(|handler| Some(&handler.as_except_handler()?.body[..]));
            [&attempt.body[..]]
                .into_iter()
                .chain(handlers)
                .chain([&attempt.orelse[..], &attempt.finalbody])
                .collect()
        }
        _ => Vec::new(),
    };
    blocks.into_iter()
}

/// Finds where a tree is too deep for any later pass to recurse through it.
struct Depth {
    depth: usize,
    too_deep: Option<usize>,
}

impl Depth {
    fn descend(&mut self, node: impl Ranged, walk: impl FnOnce(&mut Self)) {
        if self.depth == DEEPEST {
            self.too_deep.get_or_insert(node.start().into());
            return;
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }
}

impl<'a> Visitor<'a> for Depth {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.descend(statement, |depth| visitor::walk_stmt(depth, statement));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.descend(expr, |depth| visitor::walk_expr(depth, expr));
    }

    fn visit_pattern(&mut self, pattern: &'a ruff_python_ast::Pattern) {
        self.descend(pattern, |depth| visitor::walk_pattern(depth, pattern));
    }
}
