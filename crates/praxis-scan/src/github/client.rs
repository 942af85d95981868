use std::time::{Duration, SystemTime};

use praxis_http::ureq::{self, http};
use serde_json::Value;

use crate::Error;

const PUBLIC: &str = "https://api.github.com";
const MOST_ATTEMPTS: u32 = 4;
/// A limit that lasts longer is reported, not waited for.
const LONGEST_WAIT: Duration = Duration::from_mins(2);
const MOST_PAGES: usize = 200;

pub struct Client {
    url: String,
    token: Option<String>,
    http: ureq::Agent,
}

impl Client {
    pub fn new(url: Option<&str>, token: Option<String>) -> Self {
        let url = url.unwrap_or(PUBLIC).trim_end_matches('/').to_owned();
        Self {
            http: praxis_http::config(&url).timeout_global(Some(Duration::from_mins(1))).build().into(),
            url,
            token,
        }
    }

    /// Whose token it is. An Action's token belongs to no user, and may not ask.
    pub fn author(&self) -> Option<String> {
        self.send("GET", "user", &Value::Null).ok()?.0["login"].as_str().map(str::to_owned)
    }

    /// Every page of a list. Pages are counted here, so that the token never follows a link elsewhere.
    pub fn list(&self, path: &str) -> Result<Vec<Value>, Error> {
        let mut items = Vec::new();
        for page in 1..=MOST_PAGES {
            let (Value::Array(more), has_next) =
                self.send("GET", &format!("{path}?per_page=100&page={page}"), &Value::Null)?
            else {
                return Err(Error::GitHub(format!("{path} did not answer with a list")));
            };
            items.extend(more);
            if !has_next {
                break;
            }
        }
        Ok(items)
    }

    /// The answer, and whether it has a next page.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<(Value, bool), Error> {
        let failed = |problem: &dyn std::fmt::Display| {
            Error::GitHub(format!("{method} {}/{path}: {problem}", self.url))
        };
        let mut attempt = 0;
        loop {
            attempt += 1;
            let mut request = http::Request::builder().method(method).uri(format!("{}/{path}", self.url));
            request = request
                .header("accept", "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28");
            if let Some(token) = &self.token {
                request = request.header("authorization", format!("Bearer {}", token.trim()));
            }
            let response = if body.is_null() {
                self.http.run(request.body(()).map_err(|error| failed(&error))?)
            } else {
                self.http.run(
                    request
                        .header("content-type", "application/json")
                        .body(body.to_string())
                        .map_err(|error| failed(&error))?,
                )
            };
            let (head, mut content) = response.map_err(|error| failed(&error))?.into_parts();
            let answer: Value =
                serde_json::from_reader(content.with_config().limit(256 << 20).reader()).unwrap_or_default();
            let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
            if head.status.is_success() {
                return Ok((answer, header("link").is_some_and(|links| links.contains("rel=\"next\""))));
            }
            // A POST that failed on the server may have taken effect, and must not be made twice.
            let retry = (head.status.is_server_error() && method != "POST")
                .then(|| Duration::from_millis(250 << attempt));
            match rate_limit(header).filter(|_| matches!(head.status.as_u16(), 403 | 429)).or(retry) {
                Some(wait) if wait <= LONGEST_WAIT && attempt < MOST_ATTEMPTS => std::thread::sleep(wait),
                wait => {
                    let hint = match (head.status.as_u16(), wait) {
                        (403 | 429, Some(wait)) => format!("; the rate limit ends in {} s", wait.as_secs()),
                        (401, _) => "; check GITHUB_TOKEN".to_owned(),
                        (403, _) => "; the token needs `pull-requests: write`, which a fork's does not have"
                            .to_owned(),
                        _ => answer["errors"]
                            .as_array()
                            .map(|errors| format!(" {}", Value::from(errors.clone())))
                            .unwrap_or_default(),
                    };
                    return Err(failed(&format!(
                        "{} {}{hint}",
                        head.status.as_u16(),
                        answer["message"].as_str().unwrap_or_default()
                    )));
                }
            }
        }
    }
}

/// How long a rate limit asks to be left alone.
fn rate_limit<'h>(header: impl Fn(&str) -> Option<&'h str>) -> Option<Duration> {
    let seconds = |name| header(name)?.parse().ok().map(Duration::from_secs);
    seconds("retry-after").or_else(|| {
        let reset = seconds("x-ratelimit-reset").filter(|_| header("x-ratelimit-remaining") == Some("0"))?;
        Some(reset.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?) + Duration::from_secs(1))
    })
}
