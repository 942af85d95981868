//! The OSV service. It is told the names and versions of the dependencies, and nothing else.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use praxis_http::ureq::{self, http::Response};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::advisory::Record;
use crate::Error;
use crate::finding::fingerprint;

const PUBLIC: &str = "https://api.osv.dev";
const QUERIES_A_BATCH: usize = 1_000;
const PARALLEL_REQUESTS: usize = 8;
/// How long an answer is used without asking again, and how long it may stand in when asking fails.
const FRESH: Duration = Duration::from_hours(1);
const USABLE: Duration = Duration::from_hours(24);

type Pin = (String, String);
type Failure = Box<dyn std::error::Error + Send + Sync>;

/// One version of one record.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Reference {
    id: String,
    #[serde(default)]
    modified: String,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    vulns: Vec<Reference>,
    next_page_token: Option<String>,
}

struct Service<'a> {
    url: &'a str,
    cache: &'a Path,
    http: ureq::Agent,
}

pub fn fetch(
    url: Option<&str>,
    cache: &Path,
    pins: &[&Pin],
    notes: &mut Vec<String>,
) -> Result<Vec<Record>, Error> {
    let url = url.unwrap_or(PUBLIC).trim_end_matches('/');
    let service = Service {
        url,
        cache,
        http: praxis_http::config(url).timeout_global(Some(Duration::from_mins(1))).build().into(),
    };
    let mut fetch = || -> Result<_, Failure> {
        let stale: Vec<_> = pins.iter().copied().filter(|pin| service.cached(pin, FRESH).is_none()).collect();
        let mut references = BTreeSet::new();
        let asked = stale.chunks(QUERIES_A_BATCH).try_for_each(|batch| service.query(batch, &mut references));
        for pin in pins {
            match (service.cached(pin, USABLE), &asked) {
                (None, Err(problem)) => return Err(problem.to_string().into()),
                (cached, _) => references.extend(cached.unwrap_or_default()),
            }
        }
        notes.extend(asked.err().map(|problem| {
            format!("{url} could not be reached ({problem}), so its answers from the last day were used")
        }));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(PARALLEL_REQUESTS).build()?;
        pool.install(|| references.par_iter().map(|reference| service.record(reference)).collect())
    };
    fetch().map_err(|problem| Error::Osv { url: url.to_owned(), problem: problem.to_string() })
}

impl Service<'_> {
    /// Each query has pages of its own, so those with more are asked again until none has.
    fn query(&self, pins: &[&Pin], all: &mut BTreeSet<Reference>) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Batch {
            results: Vec<Answer>,
        }
        let mut open: Vec<(&Pin, Option<String>, Vec<Reference>)> =
            pins.iter().map(|pin| (*pin, None, Vec::new())).collect();
        while !open.is_empty() {
            let queries = open.iter().map(|((name, version), token, _)| {
                let mut query = json!({"package": {"ecosystem": "PyPI", "name": name}, "version": version});
                if let Some(token) = token {
                    query["page_token"] = json!(token);
                }
                query
            });
            let body = json!({"queries": queries.collect::<Vec<_>>()}).to_string();
            let (Batch { results }, _) = answer(|| {
                self.http
                    .post(format!("{}/v1/querybatch", self.url))
                    .content_type("application/json")
                    .send(&body)
            })?;
            if results.len() != open.len() {
                return Err("it did not answer every query".into());
            }
            for ((pin, asked_with, mut found), answer) in std::mem::take(&mut open).into_iter().zip(results) {
                found.extend(answer.vulns);
                match answer.next_page_token.filter(|token| !token.is_empty()) {
                    Some(token) if asked_with.as_ref() == Some(&token) => {
                        return Err("it gave the same page twice".into());
                    }
                    Some(token) => open.push((pin, Some(token), found)),
                    None => {
                        self.keep(&[&pin.0, &pin.1], &json!(found).to_string());
                        all.extend(found);
                    }
                }
            }
        }
        Ok(())
    }

    fn record(&self, reference: &Reference) -> Result<Record, Failure> {
        let key = [reference.id.as_str(), &reference.modified];
        if let Some(record) =
            fs::read(self.file(&key)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
        {
            return Ok(record);
        }
        if !pattern!(r"^[A-Za-z0-9][A-Za-z0-9:._-]*$").is_match(&reference.id) {
            return Err(format!("`{}` is not the id of a record", reference.id).into());
        }
        let (record, text) =
            answer(|| self.http.get(format!("{}/v1/vulns/{}", self.url, reference.id)).call())?;
        self.keep(&key, &text);
        Ok(record)
    }

    fn cached(&self, (name, version): &Pin, within: Duration) -> Option<Vec<Reference>> {
        let file = self.file(&[name, version]);
        fs::metadata(&file).ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < within)?;
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    /// A cache that cannot be written, or is cut short, only means asking again.
    fn keep(&self, key: &[&str], json: &str) {
        let _ = fs::create_dir_all(self.cache).and_then(|()| fs::write(self.file(key), json));
    }

    fn file(&self, key: &[&str]) -> PathBuf {
        self.cache.join(fingerprint(&[self.url, &key.join("\0")]))
    }
}

/// A request's JSON and its text. A busy or failing server is tried three times.
fn answer<T: DeserializeOwned>(
    send: impl Fn() -> Result<Response<ureq::Body>, ureq::Error>,
) -> Result<(T, String), Failure> {
    let mut response = send()?;
    for wait in [250, 1_000] {
        if response.status() == 429 || response.status().is_server_error() {
            std::thread::sleep(Duration::from_millis(wait));
            response = send()?;
        }
    }
    if !response.status().is_success() {
        return Err(format!("it answered {}", response.status()).into());
    }
    let text = response.body_mut().with_config().limit(64 << 20).read_to_string()?;
    Ok((serde_json::from_str(&text)?, text))
}
