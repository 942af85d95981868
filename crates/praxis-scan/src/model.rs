//! What is known about libraries: where outside input comes from, where it does harm, and what
//! makes it safe. All of it is data, in `models/` and in a project's own files.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use crate::python::Kinds;
use crate::{Rule, Severity};

/// Each with the modules that bring it into force; the first, with none, always is.
const BUNDLED: [(&[&str], &str); 8] = [
    (&[], include_str!("../models/python.yaml")),
    (&[], include_str!("../models/libraries.yaml")),
    (&["flask", "quart", "werkzeug", "bottle"], include_str!("../models/flask.yaml")),
    (&["django", "rest_framework", "ninja"], include_str!("../models/django.yaml")),
    (&["fastapi", "starlette"], include_str!("../models/fastapi.yaml")),
    (&["aiohttp"], include_str!("../models/aiohttp.yaml")),
    (&["tornado"], include_str!("../models/tornado.yaml")),
    (&["pymongo", "motor", "flask_pymongo", "mongoengine", "bson"], include_str!("../models/mongodb.yaml")),
];

/// One model file. A name in it is dotted, may hold `{a,b}` for alternatives, and may have `*` for
/// any receiver or any member. A call's result has the name of what was called.
#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelFile {
    /// The type of a parameter named `request`, in code that imports that type's package.
    request: Option<String>,
    /// Names that stand for another.
    types: BTreeMap<String, String>,
    /// Text from a remote client.
    sources: Vec<String>,
    /// The same, but it can also be a list or an object.
    json_sources: Vec<String>,
    /// Text from whoever runs the program.
    local_sources: Vec<String>,
    /// Sources that are constant in a handler whose routes have no variable part.
    route_values: Vec<String>,
    /// Calls whose results only one rule follows.
    labels: BTreeMap<Rule, Vec<String>>,
    sinks: Vec<Sink>,
    /// What makes a value safe for one rule.
    sanitizers: BTreeMap<Rule, Vec<String>>,
    /// What has a result that is safe for every rule.
    safe: Vec<String>,
    /// What finds a stored value, so that its arguments are not in its result.
    lookups: Vec<String>,
    /// What computes its result from its arguments alone.
    pure: Vec<String>,
    /// What removes `..` from a path, so that a test of its start means something.
    normalizers: Vec<String>,
    /// What undoes an escape.
    unescapers: Vec<String>,
    /// What parses JSON.
    decoders: Vec<String>,
    /// What never returns.
    exits: Vec<String>,
    /// Classes that behave like a `dict`, and like a `list`.
    mappings: Vec<String>,
    sequences: Vec<String>,
    /// Calls that give their result and their receiver another type.
    states: Vec<State>,
    /// Settings that are wrong with some value.
    settings: Vec<Setting>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sink {
    pub rule: Rule,
    call: String,
    /// The arguments that do the harm: positions, names, `self`, `*` for all, or `**` for an unpacked
    /// mapping. With none, the call itself is the finding.
    #[serde(default)]
    pub args: Vec<Scalar>,
    #[serde(default)]
    pub when: Conditions,
    #[serde(default)]
    pub unless: Conditions,
    /// Words of which the receiver's source must hold one.
    #[serde(default)]
    pub receiver: Vec<String>,
    /// When to report a value whose origin is unknown.
    #[serde(default)]
    pub untraced: Untraced,
    /// Whether it is harmless when its value comes from whoever runs the program.
    #[serde(default)]
    pub remote_only: bool,
    pub severity: Option<Severity>,
    pub fix: Option<Repair>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Untraced {
    #[default]
    Never,
    /// When it is a string put together from parts.
    Built,
    Always,
}

/// A mechanical fix.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Repair {
    /// Keyword arguments to set, as source text.
    pub set: BTreeMap<String, String>,
    /// What to call instead, by its full name.
    pub call: Option<String>,
    /// How many arguments to keep.
    pub keep: Option<usize>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    call: String,
    pub when: Conditions,
    pub becomes: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub rule: Rule,
    name: String,
    pub values: Vec<Scalar>,
    pub severity: Option<Severity>,
    pub fix: Option<String>,
}

/// For each argument, written `name|position`, the values that it may have. `null` is "not given".
pub type Conditions = BTreeMap<String, Vec<Scalar>>;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Scalar {
    Absent(()),
    Bool(bool),
    Int(i64),
    Text(String),
}

/// One thing that a model says about a name.
#[derive(Debug, Clone)]
pub enum Fact {
    Type(String),
    Source(Kinds),
    Label(Rule),
    RouteValue,
    Sink(Box<Sink>),
    Removes(Kinds),
    Lookup,
    Pure,
    Decoder,
    Unescaper,
    Exits,
    Mapping,
    Sequence,
    State(State),
}

/// The models in force, indexed by name.
#[derive(Default)]
pub struct Model {
    /// By a name's last part, with the part before it.
    facts: FxHashMap<String, Vec<(String, Fact)>>,
    /// Every name with a fact, and every name above one.
    known: FxHashSet<String>,
    /// Every name above a source.
    carriers: FxHashSet<String>,
    settings: FxHashMap<String, Vec<Setting>>,
    /// Each request type, with the modules that bring it in.
    requests: Vec<(Vec<String>, String)>,
}

impl Model {
    /// The bundled models that code with these imports needs, and the project's own.
    pub fn new(imports: &FxHashSet<&str>, own: &[ModelFile]) -> Self {
        use rayon::prelude::*;
        let needed = BUNDLED.par_iter().filter(|(modules, _)| {
            modules.is_empty() || modules.iter().any(|module| imports.contains(module))
        });
        let bundled: Vec<(_, ModelFile)> = needed
            .map(|(modules, yaml)| {
                (*modules, serde_saphyr::from_str(yaml).expect("a bundled model is valid"))
            })
            .collect();
        let mut model = Self::default();
        for (modules, file) in bundled.into_iter().chain(own.iter().map(|file| (&[][..], file.clone()))) {
            model.add(modules, file);
        }
        model
    }

    /// The facts about `owner.name`. A builtin's owner is empty, and an unknown receiver's is `?`.
    pub fn facts<'m>(
        &'m self,
        owner: &'m str,
        name: &str,
    ) -> impl Iterator<Item = &'m Fact> + Clone + use<'m> {
        let by_name = self.facts.get(name).into_iter().flatten();
        let by_name =
            by_name.filter(move |(wanted, _)| wanted == owner || (wanted == "*" && !owner.is_empty()));
        let members = if owner.len() > 1 { self.facts.get(owner) } else { None };
        by_name
            .chain(members.into_iter().flatten().filter(|(wanted, _)| wanted == MEMBERS))
            .map(|(_, fact)| fact)
    }

    pub fn knows(&self, name: &str) -> bool {
        self.known.contains(name)
    }

    /// Whether outside input can be read from a value of this type.
    pub fn carries_input(&self, name: &str) -> bool {
        self.carriers.contains(name)
    }

    pub fn settings(&self, name: &str) -> &[Setting] {
        self.settings.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn request_type(&self, imports: &FxHashSet<&str>) -> Option<&str> {
        let found = self
            .requests
            .iter()
            .find(|(modules, _)| modules.iter().any(|module| imports.contains(module.as_str())));
        found.map(|(_, name)| name.as_str())
    }

    fn add(&mut self, modules: &[&str], file: ModelFile) {
        if let Some(name) = file.request {
            let own = name.split('.').next().unwrap_or_default();
            self.requests
                .push((modules.iter().chain([&own]).map(|module| (*module).to_owned()).collect(), name));
        }
        let lists = [
            (file.sources, Fact::Source(Kinds::REMOTE)),
            (file.json_sources, Fact::Source(Kinds::REMOTE | Rule::NosqlInjection.into())),
            (file.local_sources, Fact::Source(Kinds::LOCAL)),
            (file.route_values, Fact::RouteValue),
            (file.safe, Fact::Removes(Kinds::ALL)),
            (file.lookups, Fact::Lookup),
            (file.pure, Fact::Pure),
            (file.normalizers, Fact::Removes(Kinds::DOTS)),
            (file.decoders, Fact::Decoder),
            (file.unescapers, Fact::Unescaper),
            (file.exits, Fact::Exits),
            (file.mappings, Fact::Mapping),
            (file.sequences, Fact::Sequence),
        ];
        let labels = file.labels.into_iter().map(|(rule, names)| (names, Fact::Label(rule)));
        let sanitizers = file.sanitizers.into_iter().map(|(rule, names)| (names, Fact::Removes(rule.into())));
        let types = file.types.into_iter().map(|(name, other)| (vec![name], Fact::Type(other)));
        let sinks = file.sinks.into_iter().map(|sink| (vec![sink.call.clone()], Fact::Sink(Box::new(sink))));
        let states = file.states.into_iter().map(|state| (vec![state.call.clone()], Fact::State(state)));
        for (patterns, fact) in
            lists.into_iter().chain(labels).chain(sanitizers).chain(types).chain(sinks).chain(states)
        {
            for name in patterns.iter().flat_map(|pattern| expand(pattern)) {
                self.insert(&name, fact.clone());
            }
        }
        for setting in file.settings {
            for name in expand(&setting.name) {
                self.settings.entry(name).or_default().push(setting.clone());
            }
        }
    }

    fn insert(&mut self, name: &str, fact: Fact) {
        let above = || name.match_indices('.').map(|(dot, _)| name[..dot].to_owned());
        if matches!(fact, Fact::Source(kinds) if kinds.has(Rule::Xss)) {
            self.carriers.extend(above().next_back());
        }
        self.known.extend(above().chain([name.to_owned()]));
        let (key, owner) = match name.rsplit_once('.').unwrap_or(("", name)) {
            (owner, "*") => (owner, MEMBERS),
            (owner, last) => (last, owner),
        };
        self.facts.entry(key.to_owned()).or_default().push((owner.to_owned(), fact));
    }
}

/// Stands for the owner of a fact about every member of its key.
const MEMBERS: &str = ".*";

/// `a.{b,c}` is `a.b` and `a.c`.
fn expand(pattern: &str) -> Vec<String> {
    let group = pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let Some((before, (choices, after))) = group else { return vec![pattern.to_owned()] };
    let rest = expand(after);
    choices
        .split(',')
        .flat_map(|choice| rest.iter().map(move |rest| format!("{before}{}{rest}", choice.trim())))
        .collect()
}
