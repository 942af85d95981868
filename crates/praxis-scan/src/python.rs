//! Analysis of Python code.
//!
//! Every function is interpreted on abstract values: constants where they are known, and otherwise
//! a shape and a taint. A call is followed into the project's own code when outside input goes in
//! or may come out, so each call is judged with its own arguments.

mod calls;
mod containers;
mod expressions;
mod fixes;
mod flow;
mod guards;
mod handlers;
mod heap;
mod library;
mod module;
mod names;
mod program;
mod sinks;
mod statements;
mod strings;
mod style;
mod taint;
mod templates;
mod value;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use ruff_text_size::TextRange;

pub use self::module::Source;
use self::module::{Import, Module};
use self::program::{Program, candidates};
pub use self::taint::Kinds;
pub use self::templates::is_template;
use crate::files::File;
use crate::finding::{Confidence, Draft, Edit, Place};
use crate::model::ModelFile;
use crate::{Rule, Severity};

/// How much code that was not asked for is read, so that calls into it can be followed.
const CONTEXT_BYTES: usize = 256 << 10;

/// A finding, by positions in the program's modules.
struct Hit {
    rule: Rule,
    severity: Severity,
    confidence: Confidence,
    module: usize,
    range: TextRange,
    /// The statement, or its header, on any line of which a comment can suppress the finding.
    statement: TextRange,
    /// From the source on.
    path: Vec<(usize, TextRange, &'static str)>,
    fix: Vec<Edit>,
}

/// What is wrong in `sources`, and in the templates among `others`.
pub fn analyse<'a>(sources: &'a [Source], others: &'a [File], models: &[ModelFile]) -> Vec<Draft<'a>> {
    let program = Program::new(sources, models);
    let modules = (0..sources.len()).into_par_iter().with_max_len(1);
    let results: Vec<_> = modules
        .filter(|index| sources[*index].file.is_wanted)
        .map(|index| flow::run(&program, index))
        .collect();
    let (hits, renders): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    let path = |steps: &[(usize, TextRange, &'static str)]| -> Vec<_> {
        steps
            .iter()
            .map(|(module, range, verb)| {
                (Place { file: &sources[*module].file, span: (*range).into() }, *verb)
            })
            .collect()
    };
    let hits = hits.into_iter().flatten().map(|hit| Draft {
        rule: hit.rule,
        severity: hit.severity,
        confidence: hit.confidence,
        place: Place { file: &sources[hit.module].file, span: hit.range.into() },
        path: path(&hit.path),
        is_suppressed: style::is_suppressed(&sources[hit.module], hit.statement, hit.rule),
        fix: hit.fix,
        note: None,
    });
    let renders: Vec<_> = renders
        .iter()
        .flatten()
        .map(|render| (render.template.as_str(), render.variable.as_str(), path(&render.path)))
        .collect();
    hits.chain(templates::unescaped(others, &renders)).collect()
}

/// Whether a comment in `source` suppresses `rule` at this byte.
pub fn is_suppressed_at(source: &Source, at: usize, rule: Rule) -> bool {
    let header =
        module::statement_at(&source.body, at).map(style::header).filter(|header| at < header.end().into());
    let line = TextRange::empty(source.file.line_around(at).start.try_into().unwrap_or_default());
    style::is_suppressed(source, header.unwrap_or(line), rule)
}

/// Adds the project's modules that `sources` import, nearest first, as far as the limit allows.
pub fn add_context(sources: &mut Vec<Source>, root: &Path, read: impl Fn(&Path) -> Option<File>) {
    let mut seen: BTreeSet<PathBuf> = sources.iter().map(|source| source.file.path.clone()).collect();
    let (mut budget, mut next) = (CONTEXT_BYTES, 0);
    while let Some(source) = sources.get(next) {
        next += 1;
        let module = Module::of(source);
        let is_package = |folder: &str| Path::new(folder).join("__init__.py").exists();
        let mut found = Vec::new();
        for import in &module.imports {
            let inner = import.name.map(|name| format!("{}.{name}", import.module));
            for module_name in
                [Some(import.module), inner.as_deref().map(|name| name.trim_start_matches('.'))]
                    .into_iter()
                    .flatten()
            {
                let stems =
                    candidates(module.folder(), Import { module: module_name, ..*import }, is_package);
                let mut paths = stems
                    .take_while(|stem| Path::new(stem).starts_with(root))
                    .flat_map(|stem| [format!("{stem}.py"), format!("{stem}/__init__.py")]);
                found.extend(
                    paths
                        .find(|path| Path::new(path).is_file())
                        .map(PathBuf::from)
                        .filter(|path| seen.insert(path.clone())),
                );
            }
        }
        for mut file in found.iter().filter_map(|path| read(path)) {
            file.is_wanted = false;
            let Some(left) = budget.checked_sub(file.text.len()) else { return };
            budget = left;
            sources.extend(Source::parse(file).ok());
        }
    }
}
