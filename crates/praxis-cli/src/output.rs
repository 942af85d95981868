//! How results reach a terminal or a script.

use std::fmt::{Display, Write as _};
use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();

/// How a command that did its job ends. One that could not returns an error.
#[derive(Clone, Copy)]
pub enum Exit {
    Success,
    Negative,
}

impl Exit {
    pub fn unless(negative: bool) -> Self {
        if negative { Self::Negative } else { Self::Success }
    }
}

/// The flags that choose between text and JSON.
#[derive(clap::Args, Clone, Copy)]
pub struct Format {
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Kind::Human, global = true, display_order = 100)]
    format: Kind,
    /// Short for --format json
    #[arg(long, conflicts_with = "format", global = true, display_order = 100)]
    json: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Kind {
    #[value(alias = "text")]
    Human,
    Json,
}

impl Format {
    pub fn is_json(self) -> bool {
        self.json || self.format == Kind::Json
    }

    /// Prints `value` as JSON, or the text that `human` writes. Styles reach only a terminal.
    pub fn print<T: Serialize>(
        self,
        value: &T,
        human: impl FnOnce(&mut String, &T) -> std::fmt::Result,
    ) -> anyhow::Result<()> {
        if self.is_json() {
            return show(&(serde_json::to_string_pretty(value)? + "\n"), false);
        }
        let mut text = String::new();
        human(&mut text, value)?;
        show(&text, true)
    }
}

/// Writes a result to standard output. A reader that has left is no error.
pub fn show(text: &str, is_styled: bool) -> anyhow::Result<()> {
    let mut out: Box<dyn Write> =
        if is_styled { Box::new(anstream::stdout()) } else { Box::new(std::io::stdout()) };
    match out.write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Stored or foreign text, with the control characters that could drive a terminal made visible.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Writes a unified diff, indented and coloured.
pub fn diff(out: &mut String, diff: &str) -> std::fmt::Result {
    for line in plain(diff).lines() {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] | [b'@', ..] => DIM,
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        writeln!(out, "    {style}{line}{style:#}")?;
    }
    Ok(())
}

/// Tells the user something on standard error, beside the result.
pub fn note(message: impl Display) {
    labelled(WARN, "note", &message.to_string());
}

pub fn error(error: &anyhow::Error) {
    labelled(BAD, "error", &describe(error));
}

/// An error with each cause that its message does not already give.
pub fn describe(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}

fn labelled(style: Style, label: &str, message: &str) {
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", plain(message));
}
