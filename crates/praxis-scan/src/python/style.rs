//! Rules that need only the syntax, and the comments that suppress a finding.

use ruff_python_ast::{self as ast, CmpOp, Expr, Number, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Hit;
use super::module::{Module, Source, blocks};
use super::sinks::is_password;
use super::value::last_name;
use crate::finding::{Confidence, Edit};
use crate::{Rule, Severity};

const SHORTEST_PASSWORD: i64 = 8;

pub fn check(module: &Module, index: usize, hits: &mut Vec<Hit>) {
    let text = &module.source.file.text;
    let is_script =
        ["argparse", "click", "typer", "optparse"].iter().any(|name| module.packages.contains(name))
            || text.starts_with("#!")
            || module.stem.ends_with("__main__")
            || memchr::memmem::find(text.as_bytes(), b"sys.argv").is_some();
    let mut report = |rule: Rule, severity, statement: TextRange, range: TextRange, fix: Option<Edit>| {
        hits.push(Hit {
            rule,
            severity,
            confidence: Confidence::High,
            module: index,
            range,
            statement,
            path: Vec::new(),
            fix: fix.into_iter().collect(),
        });
    };
    let mut pending = vec![&module.source.body[..]];
    while let Some(body) = pending.pop() {
        for statement in body {
            match statement {
                Stmt::If(main) if module.text(&*main.test).starts_with("__name__") => continue,
                Stmt::If(ast::StmtIf { test, .. })
                | Stmt::Assert(ast::StmtAssert { test, .. })
                | Stmt::Return(ast::StmtReturn { value: Some(test), .. })
                    if allows_short_password(test) =>
                {
                    report(Rule::WeakPasswordRule, Severity::Medium, header(statement), test.range(), None);
                }
                Stmt::Expr(ast::StmtExpr { value, .. }) if let Expr::Call(call) = &**value => {
                    match module.text(&*call.func) {
                        "print" | "pprint" | "pprint.pprint"
                            if !is_script && call.arguments.find_keyword("file").is_none() =>
                        {
                            report(Rule::DebugPrint, Severity::Low, call.range(), call.range(), None);
                        }
                        "breakpoint" | "pdb.set_trace" | "ipdb.set_trace" => {
                            report(
                                Rule::DebugPrint,
                                Severity::Medium,
                                call.range(),
                                call.range(),
                                Some(Edit { span: call.range().into(), text: "pass".into() }),
                            );
                        }
                        _ => {}
                    }
                }
                Stmt::Try(attempt) => {
                    for ast::ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
                        let keyword = TextRange::at(handler.start(), TextSize::of("except"));
                        let range =
                            handler.type_.as_ref().map_or(keyword, |kind| keyword.cover(kind.range()));
                        let fix = handler
                            .type_
                            .is_none()
                            .then(|| Edit { span: keyword.into(), text: "except Exception".into() });
                        let is_broad = handler
                            .type_
                            .as_ref()
                            .is_none_or(|kind| matches!(last_name(kind), "Exception" | "BaseException"));
                        if is_broad
                            && handler
                                .body
                                .iter()
                                .all(|statement| matches!(statement, Stmt::Pass(_) | Stmt::Continue(_)))
                        {
                            report(Rule::SilencedException, Severity::Low, handler.range(), range, None);
                        }
                        if is_broad && !handler.body.iter().any(Stmt::is_raise_stmt) {
                            report(
                                Rule::BroadExcept,
                                if fix.is_some() { Severity::Medium } else { Severity::Low },
                                range,
                                range,
                                fix,
                            );
                        }
                    }
                }
                _ => {}
            }
            pending.extend(blocks(statement));
        }
    }
}

/// `len(password) < 6`, or `len(password) >= 4`
fn allows_short_password(test: &Expr) -> bool {
    match test {
        Expr::BoolOp(chain) => chain.values.iter().any(allows_short_password),
        Expr::UnaryOp(not) => allows_short_password(&not.operand),
        Expr::Compare(comparison) => {
            let measured = comparison
                .left
                .as_call_expr()
                .filter(|call| last_name(&call.func) == "len")
                .and_then(|call| call.arguments.args.first());
            let Some(Expr::NumberLiteral(ast::ExprNumberLiteral { value: Number::Int(limit), .. })) =
                comparison.comparators.first()
            else {
                return false;
            };
            let shortest = match comparison.ops[0] {
                CmpOp::Lt | CmpOp::GtE => limit.as_i64(),
                CmpOp::LtE | CmpOp::Gt => limit.as_i64().map(|limit| limit.saturating_add(1)),
                _ => None,
            };
            measured.is_some_and(|text| is_password(last_name(text)))
                && shortest.is_some_and(|shortest| (2..SHORTEST_PASSWORD).contains(&shortest))
        }
        _ => false,
    }
}

/// A simple statement, or a compound one without its blocks.
pub fn header(statement: &Stmt) -> TextRange {
    let last = match statement {
        Stmt::If(ast::StmtIf { test, .. }) | Stmt::While(ast::StmtWhile { test, .. }) => test.end(),
        Stmt::For(repeat) => repeat.iter.end(),
        Stmt::With(with) => with.items.last().map_or(with.start(), Ranged::end),
        Stmt::Match(choice) => choice.subject.end(),
        Stmt::FunctionDef(def) => def.parameters.end(),
        Stmt::ClassDef(def) => def.name.end(),
        Stmt::Try(attempt) => attempt.start(),
        simple => simple.end(),
    };
    TextRange::new(statement.start(), last)
}

/// Whether a `# nosec` or `# noqa` on any line of `statement` covers `rule`.
pub fn is_suppressed(source: &Source, statement: TextRange, rule: Rule) -> bool {
    let text = &source.file.text;
    let end = usize::from(statement.end());
    let last_line_end = text[end..].find('\n').map_or(text.len(), |newline| end + newline);
    let from = source.pragmas.partition_point(|comment| comment.start() < statement.start());
    let comments =
        source.pragmas[from..].iter().take_while(|comment| usize::from(comment.start()) < last_line_end);
    comments
        .flat_map(|comment| pattern!(r"(?i)#\s*(nosec|noqa)\b(:?)([^#]*)").captures_iter(&text[*comment]))
        .any(|pragma| {
            let codes: Vec<_> = pragma[3]
                .split([' ', ',', ':'])
                .filter(|code| code.parse::<Rule>().is_ok() || pattern!(r"^[A-Z]+[0-9]+$").is_match(code))
                .collect();
            let is_other_tools = |code: &str| match rule {
                Rule::BroadExcept => matches!(code, "E722" | "BLE001" | "B001"),
                Rule::DebugPrint => code.starts_with("T10") || code.starts_with("T20"),
                _ => {
                    code.strip_prefix(['S', 'B']).and_then(|number| number.parse().ok()).and_then(bandit_rule)
                        == Some(rule)
                }
            };
            codes.is_empty() || codes.iter().any(|code| *code == rule.about().id || is_other_tools(code))
        })
}

/// The rule that stands for one of Bandit's numbers, which Ruff's security codes share.
fn bandit_rule(number: u16) -> Option<Rule> {
    Some(match number {
        102 | 307 => Rule::CodeInjection,
        105..=107 => Rule::HardcodedSecret,
        110 | 112 => Rule::SilencedException,
        201 => Rule::DebugMode,
        202 => Rule::PathTraversal,
        301 | 302 | 506 | 614 => Rule::UnsafeDeserialization,
        303 | 324 => Rule::WeakHash,
        304 | 305 | 502 => Rule::WeakCipher,
        308 | 701..=704 => Rule::Xss,
        310 => Rule::Ssrf,
        311 => Rule::WeakRandom,
        313..=320 => Rule::Xxe,
        323 | 501 | 507 => Rule::TlsUnverified,
        505 => Rule::WeakKey,
        601..=607 => Rule::CommandInjection,
        608 | 610 | 611 => Rule::SqlInjection,
        _ => return None,
    })
}
