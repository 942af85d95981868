//! What queries and memories say about time. Only English is understood, and ISO dates.

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, ToSpan};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// A longer query is a pasted text, whose dates are not a request.
const LONGEST_QUESTION: usize = 40;
/// Things are often written down some days after they happen.
const DAYS_TO_TELL: i64 = 7;

/// The microseconds in which a memory of the time that `query` names would have been made.
pub(super) fn named_in(query: &str, today: Date) -> Option<Range<i64>> {
    let days = days_named_in(query, today)?;
    let start_of = |day: Date| Some(TimeZone::UTC.to_timestamp(day.into()).ok()?.as_microsecond());
    Some(start_of(days.start)?..start_of(days.end)?)
}

/// Whether the query wants a time for an answer.
pub(super) fn asks_when(query: &str) -> bool {
    let query = query.trim_start().to_lowercase();
    ["when ", "since when", "how long ", "what date", "what year", "which year"]
        .iter()
        .any(|start| query.starts_with(start))
}

/// Whether the text places something in time.
pub(crate) fn tells_when(text: &str) -> bool {
    const WORDS: [&str; 18] = [
        "yesterday",
        "today",
        "tomorrow",
        "tonight",
        "ago",
        "last",
        "next",
        "recently",
        "weekend",
        "week",
        "month",
        "year",
        "monday",
        "tuesday",
        "wednesday",
        "thursday",
        "friday",
        "saturday",
    ];
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| {
        let singular = word.strip_suffix('s').unwrap_or(word);
        let names = WORDS.iter().chain(&["sunday"]).chain(MONTHS.iter().filter(|month| **month != "may"));
        year(word).is_some() || names.into_iter().any(|name| singular.eq_ignore_ascii_case(name))
    })
}

fn days_named_in(query: &str, today: Date) -> Option<Range<Date>> {
    let query = query.to_lowercase();
    let words: Vec<&str> = query
        .split(|c: char| !c.is_alphanumeric() && c != '-')
        .filter(|word| !matches!(*word, "" | "of"))
        .collect();
    if words.len() > LONGEST_QUESTION {
        return None;
    }
    let told = |start: Date, length: Span| {
        Some(start.yesterday().ok()?..start.checked_add(length).ok()?.checked_add(DAYS_TO_TELL.days()).ok()?)
    };
    let recent = |days: i64| Some(today.checked_sub(days.days()).ok()?..today.tomorrow().ok()?);
    (0..words.len()).find_map(|at| {
        let word = |offset: usize| words.get(at + offset).copied().unwrap_or_default();
        let date =
            |day_at, month_at| Date::new(year(word(2))?, month(word(month_at))?, day(word(day_at))?).ok();
        if let Some(date) =
            date(0, 1).or_else(|| date(1, 0)).or_else(|| word(0).parse().ok().filter(|_| word(0).len() == 10))
        {
            return told(date, 1.day());
        }
        match (word(0), word(1)) {
            ("yesterday", _) => recent(1),
            ("this" | "last", "week") => recent(14),
            ("this" | "last", "month") => recent(62),
            ("in" | "during", number) => told(Date::new(year(number)?, 1, 1).ok()?, 1.year()),
            (name, number) => told(Date::new(year(number)?, month(name)?, 1).ok()?, 1.month()),
        }
    })
}

fn year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1900..2100).contains(year))
}

fn month(word: &str) -> Option<i8> {
    (1..).zip(MONTHS).find_map(|(number, name)| (word.len() >= 3 && name.starts_with(word)).then_some(number))
}

fn day(word: &str) -> Option<i8> {
    word.trim_end_matches(char::is_alphabetic).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_time_reaches_from_the_day_before_to_a_week_after() {
        for (query, expected) in [
            ("what broke on the 3rd of March, 2026?", Some("2026-03-02..2026-03-11")),
            ("what broke on Mar 3, 2026", Some("2026-03-02..2026-03-11")),
            ("what broke on 2026-03-03", Some("2026-03-02..2026-03-11")),
            ("decisions in February 2026", Some("2026-01-31..2026-03-08")),
            ("decisions in 2025", Some("2024-12-31..2026-01-08")),
            ("what did we try yesterday", Some("2026-06-09..2026-06-11")),
            ("may I listen on 2020 or 20260303", None),
        ] {
            let days = days_named_in(query, Date::constant(2026, 6, 10));
            assert_eq!(
                days.map(|days| format!("{}..{}", days.start, days.end)).as_deref(),
                expected,
                "{query}"
            );
        }
    }
}
