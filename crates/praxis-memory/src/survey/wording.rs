//! Whether two texts say the same or the opposite, judged by their wording. No model is involved: an
//! embedding barely notices a changed number, a `not` or a reversed direction.

use std::collections::BTreeSet;

use crate::words::{is_stop_word, is_unspaced, stem, without_accents};

const MAX_SENTENCES: usize = 40;
/// Words whose absence changes nothing.
const FILLERS: &str = "a an the is are be do does that this our we it its of please just also";
/// The only words that one text may have over another and still be merged with it. Any other, such as
/// `formerly` or `sometimes`, can turn its meaning.
const EMPHASES: &str =
    "really very simply basically actually currently now note remember project repo repository";
const NEGATIONS: &str = "not no never none nor neither cannot without avoid stop stopped rarely seldom hardly \
    不 没 无 非 别 勿 未 nicht kein keine pas jamais nunca не нет";
/// Words that set an order, a bound, a direction or a condition.
const DIRECTIONS: &str = "to from into onto before after above below over under up down in out on off left right \
    more less fewer than least most min max first last until since and or if unless except only all always \
    can may must should was were will";
/// Words that announce a value or its change, and do not say what it is the value of.
const ANNOUNCERS: &str = "now currently longer anymore always must set changed raised lowered increased decreased \
    reduced updated bumped new actually still all";
/// A whole number after one of these names a thing. It is not a quantity that could change.
const LABELS: &str = "# issue ticket bug pr step phase sprint server node host worker user customer order item note \
    task room chapter section rule test case shard";
const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve";
const OTHER_AMOUNTS: &str = "once twice half double twenty thirty forty fifty sixty hundred thousand million billion \
    一 二 两 三 四 五 六 七 八 九 十 百 千 万";
/// The spellings of each unit, and its size in milliseconds or kilobytes.
const UNITS: [(&str, f64); 9] = [
    ("ms millisecond milliseconds kb", 1.0),
    ("s sec secs second seconds", 1e3),
    ("min mins minute minutes", 6e4),
    ("h hr hrs hour hours", 3.6e6),
    ("day days", 8.64e7),
    ("week weeks", 6.048e8),
    ("mb", 1024.0),
    ("gb", 1024.0 * 1024.0),
    ("tb", 1024.0 * 1024.0 * 1024.0),
];
/// The second of each pair is the first, negated.
const OPPOSITES: [(&str, &str); 14] = [
    ("enabled", "disabled"),
    ("allowed", "forbidden"),
    ("allowed", "disallowed"),
    ("allowed", "denied"),
    ("allowed", "prohibited"),
    ("true", "false"),
    ("required", "optional"),
    ("supported", "unsupported"),
    ("safe", "unsafe"),
    ("valid", "invalid"),
    ("passes", "fails"),
    ("included", "excluded"),
    ("available", "unavailable"),
    ("compatible", "incompatible"),
];

/// How two sentences about the same thing disagree.
#[derive(Debug, PartialEq)]
pub(super) struct Conflict<'a> {
    pub sentences: [&'a str; 2],
    /// The numbers that differ, or `None` when one sentence denies the other.
    pub numbers: Option<[String; 2]>,
    /// The share of their other words that they have in common.
    pub overlap: f32,
}

/// The clearest disagreement between a sentence of `a` and one of `b`.
pub(super) fn conflict<'a>(a: &'a str, b: &'a str) -> Option<Conflict<'a>> {
    let (ours, theirs) = (claims(a), claims(b));
    // A text that makes both claims itself, such as a table of limits, contradicts neither.
    let pairs = ours.iter().filter(|claim| !theirs.contains(claim)).flat_map(|claim| {
        theirs.iter().filter(|other| !ours.contains(other)).map(move |other| (claim, other))
    });
    pairs.filter_map(|(a, b)| a.conflict(b)).max_by(|a, b| a.overlap.total_cmp(&b.overlap))
}

/// How many words `longer` adds to `shorter`, if it says the same in the same order and adds nothing
/// but emphasis.
pub(super) fn words_added(shorter: &str, longer: &str) -> Option<usize> {
    let significant = |text| {
        let words = tokens(text).into_iter().filter(|word| !listed(FILLERS, word));
        words
            .map(|word| {
                (
                    if is_decisive(&word) { word.clone() } else { stem(&word).into_owned() },
                    !listed(EMPHASES, &word),
                )
            })
            .collect::<Vec<_>>()
    };
    let (shorter, longer) = (significant(shorter), significant(longer));
    let mut wanted = shorter.iter().peekable();
    let adds_nothing_decisive = longer.iter().all(|word| wanted.next_if_eq(&word).is_some() || !word.1);
    let added = longer.len().saturating_sub(shorter.len());
    (adds_nothing_decisive && wanted.next().is_none() && !shorter.is_empty() && added * 4 <= shorter.len())
        .then_some(added)
}

/// What one sentence asserts.
struct Claim<'a> {
    sentence: &'a str,
    subject: BTreeSet<String>,
    numbers: Vec<Amount>,
    is_negated: bool,
}

/// A number, with its unit if it has one.
struct Amount {
    written: String,
    /// The same for `60 seconds` and `1 minute`.
    value: String,
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Amount {
    fn new(written: String) -> Self {
        let (count, unit) = written
            .split_at(written.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(written.len()));
        let scaled = unit_size(unit.trim())
            .zip(count.parse::<f64>().ok())
            .map(|(size, count)| format!("{:.0} units", size * count));
        Self { value: scaled.unwrap_or_else(|| written.clone()), written }
    }
}

fn unit_size(word: &str) -> Option<f64> {
    UNITS.iter().find(|(spellings, _)| listed(spellings, word)).map(|&(_, size)| size)
}

impl PartialEq for Claim<'_> {
    fn eq(&self, other: &Self) -> bool {
        (&self.subject, &self.numbers, self.is_negated) == (&other.subject, &other.numbers, other.is_negated)
    }
}

fn claims(text: &str) -> Vec<Claim<'_>> {
    let sentences = text.split(['\n', '。', ';']).flat_map(|line| line.split_inclusive(". ")).map(str::trim);
    sentences.filter(|sentence| !sentence.ends_with('?')).take(MAX_SENTENCES).map(Claim::new).collect()
}

impl<'a> Claim<'a> {
    fn new(sentence: &'a str) -> Self {
        let mut claim = Self { sentence, subject: BTreeSet::new(), numbers: Vec::new(), is_negated: false };
        let words = tokens(sentence);
        let mut rest = words.iter().enumerate().peekable();
        while let Some((at, word)) = rest.next() {
            let root = stem(word);
            let is_name = at > 0 && listed(LABELS, &words[at - 1]) && !word.contains('.');
            if let Some(number) = number(word).filter(|_| !is_name) {
                let unit =
                    rest.next_if(|(_, next)| unit_size(next).is_some()).map(|(_, unit)| format!(" {unit}"));
                claim.numbers.push(Amount::new(number + &unit.unwrap_or_default()));
            } else if listed(NEGATIONS, word) {
                claim.is_negated = !claim.is_negated;
            } else if let Some((positive, _)) = OPPOSITES.iter().find(|(_, negative)| stem(negative) == root)
            {
                claim.is_negated = !claim.is_negated;
                claim.subject.insert(stem(positive).into_owned());
            } else if word.starts_with(char::is_alphanumeric)
                && !is_stop_word(word)
                && !listed(ANNOUNCERS, word)
            {
                claim.subject.insert(root.into_owned());
            }
        }
        claim
    }

    #[expect(clippy::cast_precision_loss, reason = "a sentence has few words")]
    fn conflict(&self, other: &Self) -> Option<Conflict<'a>> {
        // When each has a word of its own, as `staging` and `production`, they are about different things.
        let shared = self.subject.intersection(&other.subject).count();
        let overlap = shared as f32 / self.subject.len().max(other.subject.len()).max(1) as f32;
        if shared < self.subject.len().min(other.subject.len()) || overlap < 0.5 {
            return None;
        }
        let only_in = |a: &Self, b: &Self| {
            a.numbers
                .iter()
                .filter(|number| !b.numbers.contains(number))
                .map(|number| number.written.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let changed = [only_in(self, other), only_in(other, self)];
        let has_changed = changed.iter().all(|numbers| !numbers.is_empty());
        let conflict =
            |numbers| Some(Conflict { sentences: [self.sentence, other.sentence], numbers, overlap });
        match (self.is_negated, other.is_negated, has_changed) {
            (false, false, true) => conflict(Some(changed)),
            (true, false, false) | (false, true, false) => conflict(None),
            _ => None,
        }
    }
}

/// Words, numbers and meaningful symbols, in lower case. `don't` gives `do` and `not`.
fn tokens(text: &str) -> Vec<String> {
    let text = without_accents(text).to_lowercase().replace('’', "'");
    let text = text
        .replace("can't", "can not")
        .replace("won't", "will not")
        .replace("n't", " not")
        .replace("'s ", " ");
    let characters: Vec<char> = text.chars().collect();
    let is_letter = |at: usize| characters.get(at).is_some_and(|&c| c.is_alphanumeric() && !is_unspaced(c));
    let is_digit = |at: usize| characters.get(at).is_some_and(char::is_ascii_digit);
    let (mut tokens, mut word) = (Vec::new(), String::new());
    for (at, &c) in characters.iter().enumerate() {
        let before = at.wrapping_sub(1);
        let in_number = matches!(c, '.' | ',' | ':') && is_digit(before) && is_digit(at + 1);
        if is_letter(at) || in_number {
            word.push(c);
            continue;
        }
        tokens.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
        let is_hyphen = c == '-' && is_letter(before) && is_letter(at + 1);
        let ends_clause = ".,;:!".contains(c)
            && characters.get(at + 1).is_none_or(|next| next.is_whitespace() || *next == c);
        if !(c.is_whitespace() || is_hyphen || ends_clause || "\"'`“”。、".contains(c)) {
            tokens.push(c.to_string());
        }
    }
    tokens.extend((!word.is_empty()).then_some(word));
    tokens
}

fn number(word: &str) -> Option<String> {
    let digits = word.strip_prefix('v').unwrap_or(word);
    if digits.starts_with(|c: char| c.is_ascii_digit()) {
        return Some(digits.replace(',', ""));
    }
    NUMBER_WORDS.split(' ').position(|name| name == word).map(|value| value.to_string())
}

fn is_decisive(word: &str) -> bool {
    !word.chars().all(char::is_alphabetic)
        || word.starts_with(is_unspaced)
        || [NEGATIONS, DIRECTIONS, NUMBER_WORDS, OTHER_AMOUNTS].iter().any(|list| listed(list, word))
        || OPPOSITES.iter().any(|(_, negative)| stem(negative) == stem(word))
}

fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_numbers_and_denials_conflict() {
        let numbers = |a, b| conflict(a, b).map(|conflict| conflict.numbers);
        let changed = |a: &str, b: &str| Some(Some([a.to_owned(), b.to_owned()]));
        assert_eq!(
            numbers("The rate limit is 100 per minute", "We raised the rate limit to 500 per minute."),
            changed("100", "500")
        );
        assert_eq!(
            numbers("Hi. Python 3.11 is required", "Python 3.12 is required. Bye"),
            changed("3.11", "3.12")
        );
        assert_eq!(numbers("The timeout is 30s", "The timeout is 2 minutes"), changed("30s", "2 minutes"));
        assert_eq!(numbers("超时是30秒", "超时是60秒"), changed("30", "60"));
        for (a, b) in [
            ("The API requires authentication", "The API doesn't require authentication"),
            ("Caching is enabled in production", "Caching is disabled in production"),
            ("Always squash commits", "Never squash commits"),
            ("We use Redis for sessions", "We no longer use Redis for sessions"),
        ] {
            assert_eq!(numbers(a, b), Some(None), "{a}");
        }
    }

    #[test]
    fn statements_about_different_things_do_not_conflict() {
        for (a, b) in [
            ("The staging pool size is 10", "The production pool size is 50"),
            ("Issue 12 is fixed", "Issue 13 is fixed"),
            ("The limit is 1,000 requests", "The limit is 1000 requests"),
            ("The timeout is 60 seconds", "The timeout is 1 minute"),
            ("Retry three times", "Retry 3 times"),
            ("Caching is not enabled", "Caching is disabled"),
            ("The port is not 80", "The port is 8080"),
            ("Is the cache shared?", "The cache is not shared"),
        ] {
            assert_eq!(conflict(a, b), None, "{a}");
        }
    }

    #[test]
    fn only_a_rewording_is_the_same() {
        assert_eq!(words_added("Use pnpm to install packages", "use pnpm to install the packages."), Some(0));
        assert_eq!(
            words_added("Run the linter before each commit", "Run the project linter before each commit"),
            Some(1)
        );
        for (a, b) in [
            ("Convert celsius to fahrenheit", "Convert fahrenheit to celsius"),
            ("Use the retry flag for large uploads", "Deprecated: use the retry flag for large uploads"),
            ("Payment tests pass on the CI server", "Payment tests sometimes pass on the CI server"),
            ("Copy the files to the server", "Copy the files from the server"),
            ("Run the migrations before the deploy", "Run the migrations after the deploy"),
            ("The offset of the first row is 1", "The offset of the first row is -1"),
            ("The request timeout is 1.5 s", "The request timeout is 15 s"),
            ("Restart the worker when memory runs low", "Don't restart the worker when memory runs low"),
            ("Alert the team when load > limit", "Alert the team when load < limit"),
            ("Indent all source files with tabs", "Indent all source files with spaces"),
            ("The client calls the billing server", "The billing server calls the client"),
            ("部署之前运行迁移脚本", "部署之前不运行迁移脚本"),
        ] {
            assert_eq!((words_added(a, b), words_added(b, a)), (None, None), "{a}");
        }
    }
}
