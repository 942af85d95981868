//! All the modules of a scan, and how imports lead from one to another.

use std::path::Path;

use rayon::prelude::*;
use ruff_python_ast::{Stmt, StmtClassDef};
use rustc_hash::{FxHashMap, FxHashSet};

use super::module::{Import, Module, Source, Symbol};
use crate::model::{Model, ModelFile};

pub struct Program<'a> {
    pub modules: Vec<Module<'a>>,
    pub model: Model,
    /// The first part of every absolute import.
    pub packages: FxHashSet<&'a str>,
    by_stem: FxHashMap<&'a str, usize>,
    /// Every folder above a module.
    folders: FxHashSet<&'a str>,
    /// The outermost packages, by name.
    roots: FxHashMap<&'a str, &'a str>,
    /// For each name of a method, the classes that define it.
    methods: FxHashMap<&'a str, Vec<(usize, &'a StmtClassDef)>>,
    routes: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Program<'a> {
    pub fn new(sources: &'a [Source], own_models: &[ModelFile]) -> Self {
        let modules: Vec<_> = sources.par_iter().map(Module::of).collect();
        let packages: FxHashSet<_> = modules.iter().flat_map(|module| &module.packages).copied().collect();
        let mut program = Self {
            model: Model::new(&packages, own_models),
            packages,
            by_stem: modules.iter().enumerate().map(|(index, module)| (module.stem, index)).collect(),
            folders: modules
                .iter()
                .filter_map(|module| module.source.file.path.to_str())
                .flat_map(|path| path.match_indices('/').map(|(slash, _)| &path[..slash]))
                .collect(),
            roots: FxHashMap::default(),
            methods: FxHashMap::default(),
            routes: FxHashMap::default(),
            modules: Vec::new(),
        };
        for (index, module) in modules.iter().enumerate() {
            let (parent, name) = module.stem.rsplit_once('/').unwrap_or_default();
            if program.is_package(module.stem) && !program.is_package(parent) {
                program.roots.entry(name).or_insert(module.stem);
            }
            for (view, route) in &module.routes {
                program.routes.entry(view).or_default().push(route);
            }
            for symbol in module.symbols.values().filter(|_| !module.source.file.is_test) {
                let Symbol::Class(class) = symbol else { continue };
                for method in class.body.iter().filter_map(Stmt::as_function_def_stmt) {
                    program.methods.entry(method.name.as_str()).or_default().push((index, class));
                }
            }
        }
        Self { modules, ..program }
    }

    pub fn module_at(&self, stem: &str) -> Option<usize> {
        self.by_stem.get(stem).copied()
    }

    /// The program's own copy of `stem`, if a module or a folder of modules is there.
    pub fn find(&self, stem: &str) -> Option<&'a str> {
        self.by_stem.get_key_value(stem).map(|(stem, _)| stem).or_else(|| self.folders.get(stem)).copied()
    }

    /// The stem of the module that an import names, if it is the project's.
    pub fn resolve(&self, from: &Module, import: Import) -> Option<&'a str> {
        let found = candidates(from.folder(), import, |folder| self.is_package(folder))
            .find_map(|stem| self.find(&stem));
        // A folder that merely has a library's name, such as `examples/flask`, is not that library.
        let found = found.filter(|stem| {
            import.level > 0 || self.by_stem.contains_key(stem) || !self.model.knows(import.module)
        });
        found.or_else(|| {
            let (first, rest) =
                import.module.split_at(import.module.find('.').unwrap_or(import.module.len()));
            self.find(&format!(
                "{}{}",
                self.roots.get(first).filter(|_| import.level == 0)?,
                rest.replace('.', "/")
            ))
        })
    }

    /// The name under which others import the module at `stem`.
    pub fn dotted_name(&self, stem: &str) -> String {
        let mut parts: Vec<_> = stem.rmatch_indices('/').map(|(slash, _)| slash).collect();
        parts.retain(|slash| !self.is_package(&stem[..*slash]));
        stem[parts.first().map_or(0, |slash| slash + 1)..].replace('/', ".")
    }

    /// The class that defines a method, if only one does.
    pub fn only_class_with(&self, method: &str) -> Option<(usize, &'a StmtClassDef)> {
        self.methods
            .get(method)
            .and_then(|classes| <[_; 1]>::try_from(&classes[..]).ok())
            .map(|[class]| class)
    }

    /// The routes that URL tables give a function or class of this name.
    pub fn routes_of(&self, view: &str) -> &[&'a str] {
        self.routes.get(view).map_or(&[], Vec::as_slice)
    }

    fn is_package(&self, folder: &str) -> bool {
        self.by_stem.contains_key(folder) && self.folders.contains(folder)
    }
}

/// Where an import could lead, likeliest first. The import path is not known, so any folder above
/// the importer that is not itself a package may be on it.
pub fn candidates<'i>(
    from: &'i Path,
    import: Import<'i>,
    is_package: impl Fn(&str) -> bool + 'i,
) -> impl Iterator<Item = String> + 'i {
    let path = import.module.replace('.', "/");
    let folders = std::iter::successors(from.to_str(), |folder| Some(folder.rsplit_once('/')?.0)).enumerate();
    let folders = folders.filter(move |(up, folder)| {
        if import.level == 0 { !is_package(folder) } else { *up + 1 == import.level as usize }
    });
    folders.flat_map(move |(_, folder)| {
        let beside = format!("{folder}/{path}").trim_end_matches('/').to_owned();
        [Some(beside), (import.level == 0).then(|| format!("{folder}/src/{path}"))].into_iter().flatten()
    })
}
