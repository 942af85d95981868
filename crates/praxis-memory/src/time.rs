//! Times as people and other tools write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::{Error, Result};

/// Reads an ISO 8601 time. One without an offset is in UTC, and a bare date is its first moment.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    text.parse().or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?)).map_err(|_| {
        Error::Invalid(format!("`{text}` is not an ISO 8601 time, such as 2026-03-01T09:30:00Z"))
    })
}

/// Reads the time to look back to. A bare date is its last moment, so that what happened on it counts.
pub fn parse_as_of(text: &str) -> Result<Timestamp> {
    let is_date = !text.trim().contains(['T', 't', ' ']);
    let time = parse_time(text)?;
    if is_date { parse_time(&format!("{}T23:59:59.999999Z", text.trim())) } else { Ok(time) }
}

/// Deserializes an ISO 8601 time, seconds since the epoch, an empty string or null.
pub(crate) fn optional<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(None),
        Value::String(text) if text.is_empty() => Ok(None),
        Value::String(text) => parse_time(&text).map(Some).map_err(de::Error::custom),
        other => other
            .as_f64()
            .and_then(|seconds| jiff::SignedDuration::try_from_secs_f64(seconds).ok())
            .and_then(|since_epoch| Timestamp::from_duration(since_epoch).ok())
            .map(Some)
            .ok_or_else(|| {
                de::Error::custom(format!("{other} is neither an ISO 8601 time nor seconds since 1970"))
            }),
    }
}
