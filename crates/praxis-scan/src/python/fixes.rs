//! Mechanical fixes. Each is only a proposal, kept once a new scan and the project's check agree.

use ruff_python_ast::{self as ast, Expr, InterpolatedStringElement, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::module::{Import, Module, Symbol};
use crate::Rule;
use crate::finding::Edit;
use crate::model::{Repair, Sink};

/// `argument` is the harmful one.
pub fn for_call(module: &Module, sink: &Sink, call: &ast::ExprCall, argument: Option<&Expr>) -> Vec<Edit> {
    let file = &module.source.file;
    let line = &file.text[file.line_around(call.start().into())];
    let edits = match (&sink.fix, sink.rule, argument) {
        // An expression that is put together is no literal, and a password needs more than a longer hash.
        (_, Rule::CodeInjection, Some(Expr::BinOp(_) | Expr::FString(_))) => None,
        (_, Rule::WeakHash, _) if pattern!(r"(?i-u)passw|pwd|pw_|avatar|email|==|!=").is_match(line) => None,
        (Some(repair), ..) => Some(repaired(module, repair, call)),
        (None, Rule::SqlInjection, Some(query))
            if call.arguments.len() == 1 && module.text(&*call.func).ends_with(".execute") =>
        {
            parameterised(module, query)
        }
        (None, Rule::CommandInjection, Some(command)) => quoted(module, command),
        _ => None,
    };
    edits.unwrap_or_default()
}

/// `random.choice` becomes `secrets.SystemRandom().choice`.
pub fn secure_random(module: &Module, function: TextRange) -> Vec<Edit> {
    let Some(name) = module.text(function).strip_prefix("random.") else { return Vec::new() };
    [edit(function, format!("secrets.SystemRandom().{name}"))]
        .into_iter()
        .chain(import(module, "secrets"))
        .collect()
}

fn repaired(module: &Module, repair: &Repair, call: &ast::ExprCall) -> Vec<Edit> {
    let mut edits = Vec::new();
    if let Some(function) = &repair.call {
        edits.push(edit(call.func.range(), function.clone()));
        edits.extend(function.rsplit_once('.').and_then(|(package, _)| import(module, package)));
    }
    let given: Vec<_> = call.arguments.iter_source_order().map(|argument| argument.range()).collect();
    if let (Some(kept), Some(last)) =
        (repair.keep.and_then(|keep| given.get(keep.checked_sub(1)?)), given.last())
        && kept != last
    {
        edits.push(edit(TextRange::new(kept.end(), last.end()), String::new()));
    }
    for (name, value) in &repair.set {
        edits.push(match (call.arguments.find_keyword(name), given.first()) {
            (Some(keyword), _) => edit(keyword.value.range(), value.clone()),
            (None, None) => edit(call.arguments.range(), format!("({name}={value})")),
            (None, Some(_)) => {
                let close = call.end() - ruff_text_size::TextSize::of(')');
                let has_comma = module.text(TextRange::new(call.start(), close)).trim_end().ends_with(',');
                edit(TextRange::empty(close), format!("{}{name}={value}", if has_comma { "" } else { ", " }))
            }
        });
    }
    edits
}

/// A query whose values are all where a parameter may stand, with parameters in their place.
fn parameterised(module: &Module, query: &Expr) -> Option<Vec<Edit>> {
    let uses = |drivers: &[&str]| drivers.iter().any(|driver| module.packages.contains(driver));
    let marker = match (
        uses(&["sqlite3", "aiosqlite", "pyodbc"]),
        uses(&["psycopg", "psycopg2", "pymysql", "MySQLdb", "mysql", "django"]),
    ) {
        (true, false) => "?",
        (false, true) => "%s",
        _ => return None,
    };
    let (mut text, mut values, mut in_quotes) = (String::new(), Vec::new(), false);
    for part in parts(query)? {
        match part {
            Ok(literal) if marker == "%s" && literal.contains('%') => return None,
            Ok(literal) => text.push_str(if std::mem::take(&mut in_quotes) {
                literal.strip_prefix('\'')?
            } else {
                literal
            }),
            Err(value) => {
                in_quotes = text.ends_with('\'');
                text.truncate(text.len() - usize::from(in_quotes));
                // Elsewhere it is part of a longer string, or a name, which no parameter can be.
                if text.matches('\'').count() % 2 == 1
                    || !pattern!(r"(?i)([=<>]|\b(like|limit|offset)|\bvalues\s*\((.*,)?)\s*$").is_match(&text)
                {
                    return None;
                }
                text.push_str(marker);
                values.push(module.text(value));
            }
        }
    }
    let comma = if values.len() == 1 { "," } else { "" };
    let takes_parameters = pattern!(r"(?i-u)^\s*(select|insert|update|delete)\s").is_match(&text);
    (takes_parameters && !in_quotes).then(|| {
        vec![edit(
            query.range(),
            format!("{}, ({}{comma})", serde_json::Value::from(text), values.join(", ")),
        )]
    })
}

/// A command line with each of its values quoted, if none is inside quotes already.
fn quoted(module: &Module, command: &Expr) -> Option<Vec<Edit>> {
    let parts = parts(command)?;
    let is_plain =
        parts.iter().flatten().all(|literal| !literal.contains(['\'', '"'])) && parts.first()?.is_ok();
    let values = parts
        .into_iter()
        .filter_map(Result::err)
        .map(|value| edit(value.range(), format!("shlex.quote(str({}))", module.text(value))));
    is_plain.then(|| values.chain(import(module, "shlex")).collect())
}

/// The literal text and the values of an f-string, a sum, or a `%` with only `%s` in it.
fn parts<'e>(expr: &'e Expr) -> Option<Vec<Result<&'e str, &'e Expr>>> {
    match expr {
        Expr::StringLiteral(literal) => Some(vec![Ok(literal.value.to_str())]),
        Expr::FString(string) if string.value.iter().all(ast::FStringPart::is_f_string) => {
            let part = |element: &'e InterpolatedStringElement| match element {
                InterpolatedStringElement::Literal(literal) => Some(Ok(&*literal.value)),
                InterpolatedStringElement::Interpolation(field) => (field.format_spec.is_none()
                    && field.conversion.is_none())
                .then_some(Err(&*field.expression)),
            };
            string.value.elements().map(part).collect()
        }
        Expr::BinOp(sum) if sum.op.is_add() => {
            let side = |side: &'e Expr| {
                if side.is_bin_op_expr() || side.is_string_literal_expr() || side.is_f_string_expr() {
                    parts(side)
                } else {
                    Some(vec![Err(side)])
                }
            };
            Some([side(&sum.left)?, side(&sum.right)?].concat())
        }
        Expr::BinOp(format) if format.op.is_mod() => {
            let literals: Vec<_> = super::value::literal(&format.left)?.split("%s").collect();
            let values = format
                .right
                .as_tuple_expr()
                .map_or(std::slice::from_ref(&*format.right), |tuple| &tuple.elts);
            let fits =
                literals.len() == values.len() + 1 && literals.iter().all(|literal| !literal.contains('%'));
            fits.then(|| {
                literals
                    .iter()
                    .enumerate()
                    .flat_map(|(at, literal)| [Some(Ok(*literal)), values.get(at).map(Err)])
                    .flatten()
                    .collect()
            })
        }
        _ => None,
    }
}

/// An import of `package` above the module's first statement, unless it has one.
fn import(module: &Module, package: &str) -> Option<Edit> {
    if matches!(module.symbols.get(package), Some(Symbol::Import(Import { name: None, .. }))) {
        return None;
    }
    let comes_first = |statement: &&Stmt| {
        statement.as_expr_stmt().is_some_and(|docs| docs.value.is_string_literal_expr())
            || module.text(*statement).starts_with("from __future__")
    };
    let first = module.source.body.iter().find(|statement| !comes_first(statement))?;
    let newline = if module.source.file.text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(edit(TextRange::empty(first.start()), format!("import {package}{newline}")))
}

fn edit(range: TextRange, text: String) -> Edit {
    Edit { span: range.into(), text }
}
