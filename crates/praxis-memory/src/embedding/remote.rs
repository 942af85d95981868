//! An OpenAI-compatible `/embeddings` endpoint.

use std::fmt::Display;
use std::time::Duration;

use praxis_http::ureq;
use serde::Deserialize;
use serde_json::json;

use super::vector::normalized;
use crate::{Error, Result};

const TEXTS_PER_REQUEST: usize = 64;
const TIMEOUT: Duration = Duration::from_mins(1);
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const MAX_REPLY_BYTES: u64 = 64 << 20;

pub(super) struct Remote {
    agent: ureq::Agent,
    url: String,
    model: String,
    key: Option<String>,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Remote {
    pub fn new(base_url: &str, model: &str, key_variable: Option<&str>) -> Result<Self> {
        let key = key_variable.map(|name| {
            std::env::var(name)
                .map_err(|_| Error::Model(format!("its key belongs in ${name}, which is not set")))
        });
        let url = format!("{}/embeddings", base_url.trim_end_matches('/').trim_end_matches("/embeddings"));
        let agent = praxis_http::config(&url).timeout_global(Some(TIMEOUT)).build().into();
        Ok(Self { agent, url, model: model.to_owned(), key: key.transpose()? })
    }

    pub fn embed_all(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(TEXTS_PER_REQUEST) {
            let reply = self.post(batch)?;
            let mut items = serde_json::from_str::<Reply>(&reply).map_err(|cause| self.failure(cause))?.data;
            if items.len() != batch.len() {
                return Err(self.failure(format!("{} vectors came for {} texts", items.len(), batch.len())));
            }
            items.sort_by_key(|item| item.index);
            vectors.extend(items.into_iter().map(|item| normalized(item.embedding)));
        }
        Ok(vectors)
    }

    fn post(&self, texts: &[String]) -> Result<String> {
        // Stored text is redacted already, but a query is not.
        let input: Vec<_> = texts.iter().map(|text| praxis_secrets::redact(text).text).collect();
        let body = json!({"model": self.model, "input": input, "encoding_format": "float"}).to_string();
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let mut request = self.agent.post(&self.url).content_type("application/json");
            if let Some(key) = &self.key {
                request = request.header("authorization", format!("Bearer {key}"));
            }
            let mut response = request.send(&body).map_err(|cause| self.failure(cause))?;
            let status = response.status();
            let reply = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_string();
            let reply = reply.map_err(|cause| self.failure(cause))?;
            if status.is_success() {
                return Ok(reply);
            }
            match delays.next().filter(|_| status == 429 || status.is_server_error()) {
                Some(delay) => std::thread::sleep(delay),
                None => {
                    return Err(
                        self.failure(format!("{status} {}", &reply[..reply.floor_char_boundary(200)]))
                    );
                }
            }
        }
    }

    fn failure(&self, cause: impl Display) -> Error {
        Error::Model(praxis_secrets::redact(&format!("{}: {cause}", self.url)).text.into_owned())
    }
}
