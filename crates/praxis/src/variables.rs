//! The `RLM_*` variables, which override `config.yaml` for REPLs and questions.

use std::collections::BTreeMap;
use std::env;
use std::fmt::Display;
use std::num::NonZeroU32;
use std::str::FromStr;

use praxis_agent::ask;
use praxis_agent::repl::{Isolation, Setup};
use praxis_llm::{Catalog, Model};

use crate::dotenv::{self, Dotenv, KEY, PREFIX};
use crate::{Error, Praxis};

/// Each provider's OpenAI-compatible address.
const PROVIDERS: [(&str, &str); 3] = [
    ("openai", "https://api.openai.com/v1"),
    ("anthropic", "https://api.anthropic.com/v1"),
    ("google", "https://generativelanguage.googleapis.com/v1beta/openai"),
];

type Values = BTreeMap<String, String>;

/// The settings, with the variables applied.
pub(crate) struct Tuned {
    pub repl: Setup,
    pub ask: ask::Settings,
    /// Which lines of `.env` await trust.
    pub notice: Option<String>,
    /// From the environment, over those of a trusted `.env`.
    trusted: Values,
    /// From a `.env` that is not trusted, less those that have been applied.
    untrusted: Values,
}

impl Praxis {
    pub(crate) fn tuned(&self) -> Result<Tuned, Error> {
        let dotenv = Dotenv::of(&self.project);
        let (mut trusted, mut untrusted) = (Values::new(), Values::new());
        if let Some(dotenv) = &dotenv {
            let approved = self
                .trust
                .file(dotenv::FILE)
                .is_some_and(|file| file.trusted && file.text == dotenv.approvable());
            for (name, value) in &dotenv.variables {
                let problem = || Error::Settings {
                    path: dotenv.path.clone(),
                    problem: format!("cannot read the value of {name}"),
                };
                (if approved { &mut trusted } else { &mut untrusted })
                    .insert(name.clone(), value.clone().ok_or_else(problem)?);
            }
        }
        let own =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        trusted.extend(own.filter(|(name, _)| name.starts_with(PREFIX)));
        trusted.retain(|_, value| !value.trim().is_empty());
        untrusted.retain(|name, value| !value.trim().is_empty() && !trusted.contains_key(name));

        self.project.create_home()?;
        let repl = Setup {
            settings: self.settings.repl.clone(),
            backend: self.settings.sandbox.backend,
            praxis_home: self.project.home.clone(),
            egress: Some(self.settings.agent.egress()),
        };
        let mut tuned = Tuned { repl, ask: self.settings.ask.clone(), notice: None, trusted, untrusted };
        tuned.apply()?;
        tuned.notice = dotenv.filter(|_| !tuned.untrusted.is_empty()).map(|Dotenv { path, .. }| {
            let names = tuned.untrusted.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            format!("ignoring {names} in {}; read the file, then run `praxis trust`", path.display())
        });
        Ok(tuned)
    }
}

impl Tuned {
    /// The model called `name`, else `RLM_MODEL_NAME`, else the default. It is in `catalog` unless the variables
    /// name a provider.
    pub fn model(&self, catalog: &Catalog, name: Option<&str>) -> Result<Model, Error> {
        let value = |name: &str| self.trusted.get(name).map(|value| value.trim());
        let variable = |name: &str| value(name).map(str::to_owned).or_else(|| env::var(name).ok());
        let (name, provider) = (name.or(value("RLM_MODEL_NAME")), value("RLM_API_PROVIDER"));
        let known = PROVIDERS.iter().find(|(known, _)| Some(*known) == provider).map(|(_, url)| *url);
        let (url, key) = match (value("RLM_API_BASE_URL"), known, provider) {
            (Some(url), ..) => (url, value(KEY).map(|_| KEY)),
            (None, Some(url), _) => (url, Some(KEY)),
            (None, None, None) if value(KEY).is_none() => return Ok(catalog.select(name, &variable)?),
            _ => return Err(invalid("RLM_API_PROVIDER", "it has to be openai, anthropic or google")),
        };
        let name = name.ok_or_else(|| invalid("RLM_MODEL_NAME", "it has to name the provider's model"))?;
        Ok(catalog.only(provider.unwrap_or("RLM_API_BASE_URL"), url, key, name).select(None, &variable)?)
    }

    fn apply(&mut self) -> Result<(), Error> {
        let (mut repl, mut ask) = (self.repl.settings.clone(), self.ask.clone());
        let (mut memory, mut egress) = (Mebibytes(repl.memory_mb), self.repl.egress.unwrap_or_default());
        self.limit("RLM_EXECUTION_TIMEOUT", &mut repl.execution_timeout_seconds)?;
        self.limit("RLM_MEMORY_LIMIT", &mut memory)?;
        self.limit("RLM_COST_LIMIT_USD", &mut ask.max_cost_usd)?;
        self.limit("RLM_MAX_RECURSION_DEPTH", &mut ask.max_steps)?;
        self.limit("RLM_ENTROPY_THRESHOLD", &mut egress.entropy_threshold)?;
        self.choice(
            "RLM_EXECUTION_MODE",
            &[
                ("docker", Isolation::Container),
                ("podman", Isolation::Container),
                ("local", Isolation::Local),
            ],
            &mut repl.isolation,
        )?;
        let switch =
            [("false", false), ("0", false), ("no", false), ("true", true), ("1", true), ("yes", true)];
        self.choice("RLM_NETWORK_ENABLED", &switch, &mut repl.container.network)?;
        repl.container.pids = self.parsed("RLM_PIDS_LIMIT")?.unwrap_or(repl.container.pids);
        repl.container.cpus = self.parsed("RLM_CPU_LIMIT")?.unwrap_or(repl.container.cpus);
        repl.container.image = self.parsed("RLM_DOCKER_IMAGE")?.unwrap_or(repl.container.image);
        if let Some(runtime) = self.parsed::<String>("RLM_DOCKER_RUNTIME")? {
            repl.container.runtime = Some(runtime).filter(|runtime| runtime != "auto");
        }
        repl.memory_mb = memory.0;
        (self.repl.settings, self.repl.egress, self.ask) = (repl, Some(egress), ask);
        Ok(())
    }

    fn parsed<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<Option<T>, Error> {
        parse(name, &self.trusted)
    }

    /// A limit can be lowered without trust.
    fn limit<T: FromStr<Err: Display> + PartialOrd>(
        &mut self,
        name: &'static str,
        limit: &mut T,
    ) -> Result<(), Error> {
        let lower = parse(name, &self.untrusted)?.filter(|asked: &T| *asked <= *limit);
        if let Some(asked) = self.parsed(name)?.or(lower) {
            *limit = asked;
            self.untrusted.remove(name);
        }
        Ok(())
    }

    fn choice<T: Copy>(
        &self,
        name: &'static str,
        choices: &[(&str, T)],
        setting: &mut T,
    ) -> Result<(), Error> {
        let Some(word) = self.parsed::<String>(name)? else { return Ok(()) };
        let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
        let chosen = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(&word));
        *setting = chosen.ok_or_else(|| invalid(name, format!("it has to be one of {}", words())))?.1;
        Ok(())
    }
}

fn parse<T: FromStr<Err: Display>>(name: &'static str, values: &Values) -> Result<Option<T>, Error> {
    let parse =
        |value: &String| value.trim().parse().map_err(|error| invalid(name, format!("`{value}`: {error}")));
    values.get(name).map(parse).transpose()
}

fn invalid(name: &'static str, problem: impl Into<String>) -> Error {
    Error::Variable { name, problem: problem.into() }
}

/// An amount of memory, written as Docker takes it.
#[derive(PartialEq, PartialOrd)]
struct Mebibytes(NonZeroU32);

impl FromStr for Mebibytes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.to_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let power = ["", "k", "m", "g"].iter().position(|known| *known == unit.trim_end_matches(['i', 'b']));
        let bytes = number
            .parse::<u64>()
            .ok()
            .zip(power)
            .and_then(|(number, power)| number.checked_mul(1 << (10 * power)));
        let mebibytes = bytes.and_then(|bytes| NonZeroU32::new((bytes >> 20).try_into().ok()?));
        mebibytes.map(Self).ok_or("write an amount such as 512m or 2g")
    }
}
