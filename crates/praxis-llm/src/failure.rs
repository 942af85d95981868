//! Sorts a failed request: worth another try, too large, or final.

use std::io::ErrorKind;
use std::time::Duration;

use jiff::Timestamp;
use praxis_http::ureq::{self, http::HeaderMap};
use serde_json::Value;

const MAX_MESSAGE_CHARS: usize = 400;

/// These come as a 429 too, but waiting does not help.
const OUT_OF_CREDIT: &[&str] =
    &["insufficient_quota", "insufficient balance", "credit_balance", "spend_limit"];

const OVERFLOW: &[&str] = &[
    "context_length",
    "context length",
    "context_size",
    "context window",
    "prompt is too long",
    "input token count",
];

#[derive(Debug)]
pub(crate) struct Failure {
    pub kind: Kind,
    pub reason: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It may pass, after the time that the server asked for, if it did.
    Passing(Option<Duration>),
    Overflow,
    Final,
}

impl Failure {
    /// A response with no reply in it. Gateways also report errors under status 200.
    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = json.get(0).unwrap_or(&json).get("error").or_else(|| json["choices"][0].get("error"));
        let message = error.and_then(|error| error["message"].as_str().or(error.as_str())).unwrap_or(body);
        let mentions = |words: &[&str]| {
            let body = body.to_lowercase();
            words.iter().any(|word| body.contains(word))
        };
        let inner_status = error.and_then(|error| error["code"].as_u64()).filter(|_| status == 200);
        let passing = Kind::Passing(retry_after(headers, Timestamp::now()));
        let (kind, advice) = match inner_status.unwrap_or(status.into()) {
            _ if mentions(OUT_OF_CREDIT) => (Kind::Final, "; add credit to the account"),
            408 | 409 | 429 => (passing, ""),
            413 => (Kind::Overflow, ""),
            _ if mentions(OVERFLOW) => (Kind::Overflow, ""),
            500.. => (passing, ""),
            200 if mentions(&["rate_limit", "rate limit", "overloaded", "server_error"]) => (passing, ""),
            200 if error.is_none() => (Kind::Final, "; that is not a chat completion, so check `base_url`"),
            300..=399 => {
                (Kind::Final, "; redirects are not followed, so set `base_url` to the final address")
            }
            401 | 403 => (Kind::Final, "; check the key that `api_key_env` names"),
            404 => (Kind::Final, "; check the model's name, and `base_url`, which often ends in /v1"),
            _ => (Kind::Final, ""),
        };
        let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        let message: String =
            message.chars().filter(|letter| !letter.is_control()).take(MAX_MESSAGE_CHARS).collect();
        Self { kind, reason: format!("HTTP {status} {}{advice}", message.trim_end_matches('.')) }
    }

    /// No whole response arrived.
    pub fn of_transport(error: &ureq::Error, host: &str) -> Self {
        let dropped = [
            ErrorKind::ConnectionReset,
            ErrorKind::ConnectionAborted,
            ErrorKind::BrokenPipe,
            ErrorKind::UnexpectedEof,
        ];
        let (kind, advice) = match error {
            ureq::Error::Io(error) if dropped.contains(&error.kind()) => (Kind::Passing(None), ""),
            ureq::Error::Timeout(ureq::Timeout::Connect) => (Kind::Passing(None), ""),
            _ => (Kind::Final, "; check `base_url`, and that the server is up"),
        };
        Self { kind, reason: format!("no answer from {host} ({error}){advice}") }
    }
}

/// The wait that a server asks for, in milliseconds, in seconds or as a date.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |name: &str| Duration::try_from_secs_f64(header(name)?.parse().ok()?).ok();
    seconds("retry-after-ms").map(|wait| wait / 1000).or_else(|| seconds("retry-after")).or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
        Some(date.duration_since(now).try_into().unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn responses_are_sorted_by_status_and_body() {
        for (status, body, kind) in [
            (429, r#"{"error": {"code": "rate_limit_exceeded"}}"#, Kind::Passing(None)),
            (429, r#"{"error": {"code": "insufficient_quota"}}"#, Kind::Final),
            (502, "<html>Bad Gateway</html>", Kind::Passing(None)),
            (200, r#"{"error": {"code": 429, "message": "slow down"}}"#, Kind::Passing(None)),
            (200, r#"{"choices": [{"error": {"code": 502}}]}"#, Kind::Passing(None)),
            (200, "<html>Welcome</html>", Kind::Final),
            (400, r#"{"error": {"type": "exceed_context_size_error"}}"#, Kind::Overflow),
            (400, r#"{"error": {"code": "context_length_exceeded"}}"#, Kind::Overflow),
            (401, r#"[{"error": {"message": "bad key"}}]"#, Kind::Final),
        ] {
            assert_eq!(Failure::of_response(status, &HeaderMap::new(), body).kind, kind, "{body}");
        }
    }

    #[test]
    fn every_form_of_retry_after_is_read() {
        for (name, value, milliseconds) in [
            ("retry-after", "2", Some(2000)),
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "Thu, 01 Jan 1970 00:00:30 GMT", Some(30_000)),
            ("retry-after", "Wed, 31 Dec 1969 00:00:00 GMT", Some(0)),
            ("retry-after", "-1", None),
            ("retry-after", "NaN", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(retry_after(&headers, Timestamp::UNIX_EPOCH), milliseconds.map(Duration::from_millis));
        }
    }
}
