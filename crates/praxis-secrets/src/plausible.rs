//! Tells real credentials from placeholders, names and expressions that stand where one might.

/// Words that mark a value as an illustration.
const PLACEHOLDERS: &[&str] =
    &["example", "your", "placeholder", "changeme", "redacted", "xxxx", "****", "..."];

/// A value in an issuer's own format is real unless it is masked.
pub(crate) fn issued(value: &str) -> bool {
    let masked = value.bytes().filter(|byte| byte.eq_ignore_ascii_case(&b'x')).count();
    masked * 2 < value.len()
}

/// Whether the value looks generated: it changes between letters and digits, or into capitals, far more
/// often than a name made of words does.
pub(crate) fn random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let changes = bytes.windows(2).filter(|pair| changes_class(pair[0], pair[1])).count();
    let in_words: usize = value
        .split(|c: char| !c.is_ascii_lowercase())
        .filter(|run| run.len() >= 4 && run.contains(['a', 'e', 'i', 'o', 'u']) && !is_hex(run))
        .map(|run| run.len() + 1)
        .sum();
    let has_digit = bytes.iter().any(u8::is_ascii_digit);
    let needed = if has_digit { bytes.len() / 12 } else { bytes.len() / 6 };
    changes >= needed.max(3) && in_words * 5 < bytes.len() * 3
}

/// A value assigned to a name such as `token` or `api_key`.
pub(crate) fn token(value: &str) -> bool {
    random(value) && !is_placeholder(value) && !is_location(value) && !is_type_or_call(value)
}

/// A value assigned to a name such as `password`. People choose these, so they need not look random.
pub(crate) fn password(value: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '*', '+']);
    let is_code = value.contains(['(', '[', '<'])
        || is_member_access(value)
        || is_concatenation(value)
        || value
            .strip_prefix('*')
            .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_'));
    let names_itself = ["passw", "pwd"].iter().any(|word| value.to_ascii_lowercase().contains(word))
        && value.bytes().filter(u8::is_ascii_digit).count() < 2
        && !has_symbol;
    value.len() >= 6
        && !is_placeholder(value)
        && !is_location(value)
        && !is_code
        && (random(value) || (has_digit || has_symbol) && !names_itself)
}

/// Whatever stands between `user:` and `@` in a URL.
pub(crate) fn url_password(value: &str) -> bool {
    let illustrative = ["password", "pass", "passwd", "pwd", "pw", "secret", "token"];
    !is_placeholder(value) && !illustrative.iter().any(|word| value.eq_ignore_ascii_case(word))
}

fn changes_class(before: u8, after: u8) -> bool {
    // No name has a plus in it, but Base64 does.
    after == b'+'
        || before.is_ascii_alphanumeric()
            && after.is_ascii_alphanumeric()
            && (before.is_ascii_digit() != after.is_ascii_digit()
                || before.is_ascii_lowercase() && after.is_ascii_uppercase())
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    });
    let is_template = value.starts_with(['<', '{']) && value.ends_with(['>', '}'])
        || ["%s", "%("].iter().any(|start| value.starts_with(start))
        || value.starts_with('%') && value.ends_with('%');
    is_variable
        || is_template
        || value.bytes().all(|byte| byte == b'*')
        || PLACEHOLDERS.iter().any(|word| lower.contains(word))
}

fn is_location(value: &str) -> bool {
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    value.contains("://") || is_path && !random(value)
}

/// Code such as `Ed25519PrivateKey` or `readToken(` changes class as often as a short secret does.
fn is_type_or_call(value: &str) -> bool {
    let is_name = value.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'));
    let numbers = value.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).count();
    let names_a_secret = ["Key", "Token", "Secret", "Credential"].iter().any(|word| value.contains(word));
    value.ends_with('(') || is_name && names_a_secret && numbers <= 2
}

/// The end of one string literal, an operand, and the start of the next: `"+name+"`.
fn is_concatenation(value: &str) -> bool {
    let closes_literal =
        value.strip_prefix(['"', '\'']).is_some_and(|rest| rest.starts_with(['+', '.', '%', '|', '&']));
    let operand = value.strip_prefix('+').map(|rest| rest.trim_end_matches('+'));
    closes_literal
        || operand
            .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !random(name))
}

fn is_member_access(value: &str) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    value.contains('.') && value.split('.').all(is_name) && !random(value)
}
