//! `models.yaml`: the only source of hosts, keys and model names.

use std::collections::BTreeMap;

use praxis_http::ureq::http::{HeaderValue, Uri};
use serde::Deserialize;

use crate::Error;

/// Assumed of a model whose entry does not say.
const DEFAULT_CONTEXT_WINDOW: usize = 128_000;

/// The contents of a `models.yaml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    default_model: Option<String>,
    /// Read so that a file written for Prax loads. No other model is ever tried.
    #[serde(rename = "upgrade_chain")]
    _upgrade_chain: Vec<String>,
    providers: BTreeMap<String, Provider>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Provider {
    base_url: Option<String>,
    base_url_env: Option<String>,
    api_key_env: Option<String>,
    format: Option<Format>,
    models: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    Openai,
    Anthropic,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    api_model: Option<String>,
    #[serde(default)]
    aliases: Vec<String>,
    request_mode: Option<RequestMode>,
    cost_per_1m_tokens: Option<Price>,
    context_window: Option<usize>,
    max_output_tokens: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RequestMode {
    ChatCompletions,
    Responses,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a number of dollars, or `input` and `output` prices")]
pub enum Price {
    /// The same in both directions.
    Flat(f64),
    /// One price for each direction.
    Split {
        /// For tokens sent.
        input: f64,
        /// For tokens received.
        output: f64,
    },
}

impl Price {
    #[expect(clippy::cast_precision_loss, reason = "token counts are far below 2^52")]
    pub(crate) fn of(self, input_tokens: u64, output_tokens: u64) -> f64 {
        let (input, output) = match self {
            Self::Flat(both) => (both, both),
            Self::Split { input, output } => (input, output),
        };
        (input * input_tokens as f64 + output * output_tokens as f64) / 1e6
    }
}

/// A model that is ready to be called. Its key shows in no `Debug` output.
#[derive(Clone, Debug)]
pub struct Model {
    /// Its name in `models.yaml`.
    pub name: String,
    /// The tokens that it can take at once.
    pub context_window: usize,
    pub(crate) max_output_tokens: Option<u32>,
    pub(crate) provider: String,
    pub(crate) api_name: String,
    pub(crate) url: Uri,
    pub(crate) authorization: Option<HeaderValue>,
    /// What it costs, if its entry says.
    pub price: Option<Price>,
}

impl Catalog {
    /// A catalog with one model, at an OpenAI-compatible address. A price or window that this catalog has for a
    /// model of that name is kept.
    #[must_use]
    pub fn only(&self, provider: &str, base_url: &str, api_key_env: Option<&str>, model: &str) -> Self {
        let listed = self.find(Some(model)).map(|(_, _, entry)| entry.clone());
        let models = vec![listed.unwrap_or_else(|_| Entry { name: model.to_owned(), ..Entry::default() })];
        let (base_url, api_key_env) = (Some(base_url.to_owned()), api_key_env.map(str::to_owned));
        let only = Provider { base_url, api_key_env, models, ..Provider::default() };
        Self { providers: [(provider.to_owned(), only)].into(), ..Self::default() }
    }

    /// Lays a project's file over this one: providers merge field by field, and models replace by name.
    pub fn merge(&mut self, project: Self) {
        self.default_model = project.default_model.or(self.default_model.take());
        for (name, over) in project.providers {
            let provider = self.providers.entry(name).or_default();
            if over.base_url.is_some() || over.base_url_env.is_some() {
                (provider.base_url, provider.base_url_env) = (over.base_url, over.base_url_env);
            }
            provider.api_key_env = over.api_key_env.or(provider.api_key_env.take());
            provider.format = over.format.or(provider.format);
            provider.models.retain(|entry| over.models.iter().all(|other| other.name != entry.name));
            provider.models.extend(over.models);
        }
    }

    /// The model called `name`, else the default, else the only one. `variable` looks up the environment.
    pub fn select(
        &self,
        name: Option<&str>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Model, Error> {
        let (provider_name, provider, entry) = self.find(name.or(self.default_model.as_deref()))?;
        let unusable =
            |problem: String| Error::Settings(format!("provider `{provider_name}` in models.yaml {problem}"));
        if provider.format == Some(Format::Anthropic) || entry.request_mode == Some(RequestMode::Responses) {
            return Err(unusable(
                "needs a protocol that Praxis does not speak; use `format: openai` with chat completions"
                    .to_owned(),
            ));
        }
        let variable = |name: &str| {
            variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        Ok(Model {
            name: entry.name.clone(),
            context_window: entry.context_window.unwrap_or(DEFAULT_CONTEXT_WINDOW),
            max_output_tokens: entry.max_output_tokens,
            provider: provider_name.to_owned(),
            api_name: entry.api_model.clone().unwrap_or_else(|| entry.name.clone()),
            url: provider.url(&variable).map_err(unusable)?,
            authorization: provider.authorization(&variable).map_err(unusable)?,
            price: entry.cost_per_1m_tokens,
        })
    }

    fn find(&self, name: Option<&str>) -> Result<(&str, &Provider, &Entry), Error> {
        let all = self.providers.iter().flat_map(|(provider_name, provider)| {
            provider.models.iter().map(move |entry| (provider_name.as_str(), provider, entry))
        });
        let is_meant = |(provider, _, entry): &(&str, _, &Entry)| {
            name.is_none_or(|name| {
                entry.names().any(|own| own == name || format!("{provider}/{own}") == name)
            })
        };
        let found: Vec<_> = all.clone().filter(is_meant).collect();
        let problem = match (&found[..], name) {
            ([only], _) => return Ok(*only),
            ([], _) => {
                let known = all.flat_map(|(_, _, entry)| entry.names());
                match name.zip(known.min_by_key(|known| strsim::levenshtein(known, name.unwrap_or_default())))
                {
                    Some((name, nearest)) => {
                        format!("models.yaml has no model `{name}`; the nearest is `{nearest}`")
                    }
                    None => include_str!("no_models.txt").trim_end().to_owned(),
                }
            }
            (several, _) => {
                let names: Vec<_> =
                    several.iter().map(|(provider, _, entry)| format!("{provider}/{}", entry.name)).collect();
                format!(
                    "choose a model with --model, or `default_model` in models.yaml: {}",
                    names.join(", ")
                )
            }
        };
        Err(Error::Settings(problem))
    }
}

impl Entry {
    fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }
}

impl Provider {
    fn url(&self, variable: &dyn Fn(&str) -> Option<String>) -> Result<Uri, String> {
        let from_variable = self.base_url_env.as_deref().and_then(variable);
        let base =
            from_variable.or_else(|| self.base_url.clone()).ok_or_else(|| match &self.base_url_env {
                Some(name) => format!("takes its address from {name}, which is not set"),
                None => "needs `base_url` or `base_url_env`".to_owned(),
            })?;
        let (base, query) = base.split_at(base.find('?').unwrap_or(base.len()));
        let base = base.trim_end_matches('/').trim_end_matches("/chat/completions");
        let url = format!("{base}/chat/completions{query}").parse::<Uri>().ok();
        url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
            .ok_or_else(|| "has an address that is not an http:// or https:// URL".to_owned())
    }

    fn authorization(
        &self,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<HeaderValue>, String> {
        let Some(name) = &self.api_key_env else { return Ok(None) };
        // A key pasted here by mistake must not be printed.
        if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
            return Err("must give a variable's name as `api_key_env`, not the key itself".to_owned());
        }
        let key = variable(name).ok_or_else(|| format!("takes its key from {name}, which is not set"))?;
        let header = HeaderValue::try_from(format!("Bearer {key}")).ok().filter(|_| key.is_ascii());
        let mut header =
            header.ok_or_else(|| format!("takes its key from {name}, which holds a stray character"))?;
        header.set_sensitive(true);
        Ok(Some(header))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USERS: &str = "
default_model: big
providers:
  hosted:
    base_url_env: URL
    api_key_env: KEY
    models: [{name: big, api_model: big-2, aliases: [b], cost_per_1m_tokens: 2}, {name: shared}]
  local:
    base_url: http://localhost:1/v1/
    models: [{name: small, cost_per_1m_tokens: {input: 1, output: 2.5}}, {name: shared}]
";

    fn catalog(yaml: &str) -> Catalog {
        serde_saphyr::from_str(yaml).unwrap()
    }

    fn variables(name: &str) -> Option<String> {
        let values =
            [("URL", "https://llm.example/v1?version=2"), ("KEY", "hunter2\n"), ("ODD", "a\r\nb: c")];
        values.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
    }

    fn problem(yaml: &str, name: Option<&str>) -> String {
        catalog(yaml).select(name, &variables).unwrap_err().to_string()
    }

    #[test]
    fn a_model_is_found_by_default_name_alias_or_provider() {
        for name in [None, Some("big"), Some("b"), Some("hosted/big")] {
            let model = catalog(USERS).select(name, &variables).unwrap();
            assert_eq!(model.url, "https://llm.example/v1/chat/completions?version=2");
            assert!(!format!("{model:?}").contains("hunter2"));
            assert_eq!((model.api_name.as_str(), model.price), ("big-2", Some(Price::Flat(2.0))));
            assert_eq!(model.authorization.unwrap(), "Bearer hunter2");
        }
        let local = catalog(USERS).select(Some("local/shared"), &variables).unwrap();
        assert!(local.url == "http://localhost:1/v1/chat/completions" && local.authorization.is_none());
    }

    #[test]
    fn nothing_is_guessed() {
        assert!(problem(USERS, Some("smal")).contains("the nearest is `small`"));
        assert!(problem(USERS, Some("shared")).contains("hosted/shared, local/shared"));
        assert!(problem("{}", None).contains("providers:"));
    }

    #[test]
    fn an_unusable_provider_says_what_it_lacks() {
        for (fields, expected) in [
            ("format: openai", "needs `base_url`"),
            ("base_url_env: UNSET", "UNSET, which is not set"),
            ("base_url: 'localhost:80'", "not an http://"),
            ("base_url_env: URL, api_key_env: UNSET", "UNSET, which is not set"),
            ("base_url_env: URL, api_key_env: ODD", "stray character"),
            ("base_url_env: URL, api_key_env: sk-abc", "not the key itself"),
            ("base_url_env: URL, format: anthropic", "does not speak"),
        ] {
            let problem = problem(&format!("providers: {{p: {{{fields}, models: [{{name: m}}]}}}}"), None);
            assert!(problem.contains(expected), "{problem}");
        }
    }

    #[test]
    fn a_projects_file_merges_over_the_users() {
        let mut merged = catalog(USERS);
        merged.merge(catalog(
            "providers: {hosted: {base_url: 'https://other.example', models: [{name: big}]}}",
        ));
        let model = merged.select(None, &variables).unwrap();
        assert!(model.url == "https://other.example/chat/completions" && model.authorization.is_some());
        assert_eq!(model.api_name, "big");
        assert!(merged.select(Some("small"), &variables).is_ok());
    }
}
