//! A time limit, as users write it.

use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

const PROBLEM: &str = "a time limit is a number of seconds, above 0 and at most 1000000";

/// A number of seconds, above zero and small enough to add to the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        (seconds > 0.0 && seconds <= 1e6).then(|| Self(Duration::from_secs_f64(seconds))).ok_or(PROBLEM)
    }
}

impl FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<f64>().map_err(|_| PROBLEM)?.try_into()
    }
}
