//! Finds tokens that look generated, whoever issued them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// From this length on, a token is held to the whole threshold. A shorter one cannot reach it by chance.
const FULL_LENGTH: f64 = 64.0;

/// Digests that lock files and web pages publish.
const PUBLIC_PREFIXES: &[&str] = &["sha1-", "sha256-", "sha384-", "sha512-"];

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9+/_-]{24,}={0,2}").expect("the pattern is valid"));

pub(super) fn find(text: &str, threshold: f64) -> impl Iterator<Item = Range<usize>> {
    let tokens = TOKEN.find_iter(text);
    let tokens =
        tokens.filter(|token| !PUBLIC_PREFIXES.iter().any(|prefix| token.as_str().starts_with(prefix)));
    tokens.flat_map(move |token| {
        let span_of = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        if is_random(token.as_str(), threshold) {
            return vec![token.range()];
        }
        // Words around a key, as in a path, hide its randomness.
        let parts = token.as_str().split(['/', '_', '-']).filter(|part| part.len() >= 24);
        parts.filter(|part| is_random(part, threshold)).map(span_of).collect()
    })
}

/// Entropy alone would take long names and alphabets for keys. Unlike a key, a name is mostly runs of small
/// letters, and an identifier in hexadecimal has only one case.
#[expect(clippy::cast_precision_loss, reason = "lengths are far below 2^52")]
fn is_random(token: &str, threshold: f64) -> bool {
    let (bytes, length) = (token.as_bytes(), token.len() as f64);
    let share = |count: usize| count as f64 / length;
    let share_of = |class: fn(&u8) -> bool| share(bytes.iter().filter(|byte| class(byte)).count());
    let changes = bytes.windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    });
    let is_word = |run: &&str| run.len() >= 3 && run.contains(['a', 'e', 'i', 'o', 'u']);
    let in_words =
        token.split(|letter: char| !letter.is_ascii_lowercase()).filter(is_word).map(str::len).sum();
    share_of(u8::is_ascii_uppercase).min(share_of(u8::is_ascii_lowercase)) >= 0.12
        && share(changes.count()) >= 0.2
        && share(in_words) < 0.45
        && !is_alphabet(bytes)
        && bits_per_character(bytes) >= threshold - 0.55 * (FULL_LENGTH / length).log2().max(0.0)
}

/// Chance repeats a character in all but one in ten thousand tokens of this length.
fn is_alphabet(bytes: &[u8]) -> bool {
    bytes.len() >= 32 && (1..bytes.len()).all(|index| !bytes[..index].contains(&bytes[index]))
}

#[expect(clippy::cast_precision_loss, reason = "lengths are far below 2^52")]
fn bits_per_character(bytes: &[u8]) -> f64 {
    let mut counts = [0usize; 256];
    for byte in bytes {
        counts[usize::from(*byte)] += 1;
    }
    let shares = counts.iter().filter(|count| **count > 0).map(|count| *count as f64 / bytes.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}

#[cfg(test)]
mod tests {
    use crate::Egress;

    #[test]
    fn nearly_every_random_token_is_replaced_and_nothing_around_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [32, 40, 64, 200] {
            let mut token =
                || std::iter::repeat_with(|| random.alphanumeric()).take(length).collect::<String>();
            let lines = (0..1000).map(|_| Egress::default().redact(&format!("got {} back", token())));
            let replaced =
                lines.filter(|line| line.starts_with("got [REDACTED:") && line.ends_with("] back")).count();
            assert!(replaced >= 950, "{replaced} of length {length}");
        }
    }

    #[test]
    fn names_paths_and_identifiers_stay() {
        for text in [
            "AbstractSingletonProxyFactoryBean2Impl",
            "org/apache/hadoop/mapreduce/v2/app/MRAppMaster",
            "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
            "qAzWsXeDcRfVtGbYhNuJmIkOlP1a2B3C4d",
            "da39a3ee5e6b4b0d3255bfef95601890afd80709",
            "123e4567-e89b-12d3-a456-426614174000",
            "attempt_1445144423722_0020_m_000000_0",
        ] {
            assert_eq!(Egress::default().redact(text), text);
        }
    }
}
