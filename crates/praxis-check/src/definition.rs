//! Finds the test functions in a source file, by their layout alone. Every caller treats a
//! function that is not found as one that it knows nothing about.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    Rust,
    Go,
    JavaScript,
}

/// One test, as byte positions in its file.
#[derive(Debug, Clone)]
pub struct Definition {
    pub name: String,
    /// From its first decorator or attribute to its end.
    pub span: Range<usize>,
    /// Its statements.
    pub body: Range<usize>,
    /// Whether `body` is known to end where the function does.
    pub is_delimited: bool,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" => Self::Python,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Self::JavaScript,
            _ => return None,
        })
    }

    pub fn definitions(self, text: &str) -> Vec<Definition> {
        let header = match self {
            Self::Python => pattern!(
                r"(?m)^(?:[ \t]*@.*\n)*(?<line>[ \t]*)(?:async )?def (?<name>test\w*)\((?s:.*?)\)(?: *->.*?)? *:"
            ),
            Self::Rust => pattern!(
                r"(?m)(?:#\[.*\]\s*)*#\[(?:\w+::)*test\b.*?\]\s*(?:#\[.*\]\s*)*?(?<line>)(?:pub )?(?:async )?fn (?<name>\w+)\(\)[^{;]*\{"
            ),
            Self::Go => pattern!(r"(?m)^(?<line>)func (?<name>Test\w*)\(\w+ \*testing\.T\) *\{"),
            Self::JavaScript => pattern!(
                r#"(?m)^(?<line>[ \t]*)(?:await )?(?:t\.)?(?:test|it)(?:\.only|\.concurrent)?\(\s*(?<name>'(?:\\.|[^'\n])*'|"(?:\\.|[^"\n])*"|`[^`\n]*`)\s*,\s*(?:async\s*)?(?:function\s*\w*\s*\([^()]*\)|(?:\([^()]*\)|\w+)\s*=>)\s*\{"#
            ),
        };
        let define = |found: regex::Captures| {
            let (header, line) = (found.get_match(), found.name("line")?.start());
            let line = text[..line].rfind('\n').map_or(0, |newline| newline + 1);
            let rest = text[header.end()..].lines().next().unwrap_or_default();
            let is_one_line = !(rest.trim().is_empty() || rest.trim().starts_with(['#', '/']));
            let end = match self {
                _ if is_one_line => None,
                Self::Python => Some(indented_block(text, line).end),
                _ => closing_line(text, line, header.end()),
            };
            let body = header.end()..end.unwrap_or(header.end() + rest.len()).max(header.end());
            let name = found["name"].trim_matches(['\'', '"', '`']).replace('\\', "");
            Some(Definition { name, span: header.start()..body.end, body, is_delimited: end.is_some() })
        };
        header.captures_iter(text).filter_map(define).collect()
    }
}

/// The Python statement that starts on the line at `start`, with all that is indented under it,
/// up to the end of its last line of code.
pub fn indented_block(text: &str, start: usize) -> Range<usize> {
    let margin = indent(&text[start..]).len();
    let token = pattern!(
        r#"(?s)""".*?"""|'''.*?'''|"(?:\\.|[^"\n])*"|'(?:\\.|[^'\n])*'|#[^\n]*|\\\r?\n|[(\[{]|[)\]}]|\n"#
    );
    let (mut depth, mut line, mut end) = (0usize, start, start);
    for token in token.find_iter(&text[start..]) {
        match token.as_str() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            "\n" if depth == 0 => {
                let next = start + token.end();
                if is_code(&text[line..next]) {
                    end = next;
                }
                line = next;
                if is_code(&text[next..]) && indent(&text[next..]).len() <= margin {
                    return start..end;
                }
            }
            _ => {}
        }
    }
    start..if is_code(&text[line..]) { text.len() } else { end }
}

/// Where the line starts that closes a braced block: the first that is indented no more than `line`.
fn closing_line(text: &str, line: usize, body: usize) -> Option<usize> {
    let margin = indent(&text[line..]).len();
    let mut starts = text[body..].match_indices('\n').map(|(newline, _)| body + newline + 1);
    let close = starts.find(|start| is_code(&text[*start..]) && indent(&text[*start..]).len() <= margin)?;
    let in_string = text[body..close].matches('`').count() % 2 == 1;
    (text[close..].trim_start().starts_with('}') && !in_string).then_some(close)
}

/// The white space at the start of `text`'s first line.
pub fn indent(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches([' ', '\t']).len()]
}

/// Whether `text`'s first line is more than white space or a comment.
pub fn is_code(text: &str) -> bool {
    text.trim_start_matches([' ', '\t']).starts_with(|first| !matches!(first, '\n' | '\r' | '#'))
}
