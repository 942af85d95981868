//! `praxis context`: searching and reading documents.

use std::fmt::{self, Write};
use std::path::PathBuf;

use praxis::Praxis;
use praxis::context::{Document, Documents, Excerpt, Found, MAX_EXCERPT_BYTES, Match, Pattern, Syntax, Unit};
use serde_json::json;

use crate::output::{self, BAD, DIM, Exit, Format, plain};

/// Search and read files of any size
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    Grep(Grep),
    /// Print the characters from START up to END, counted from 0 as grep gives them
    Peek {
        /// A file, or - for standard input
        file: PathBuf,
        /// The first to print
        start: u64,
        /// The first not to print
        end: u64,
        /// Count bytes, which is quicker far into a large file
        #[arg(long)]
        bytes: bool,
        /// Count lines instead, from 1, and print line END too
        #[arg(long, conflicts_with = "bytes")]
        lines: bool,
    },
    /// Print the first lines
    Head(Lines),
    /// Print the last lines
    Tail(Lines),
}

/// List the matches of a regular expression, as LINE:OFFSET: text. Exits 1 if there is none
#[derive(clap::Args)]
struct Grep {
    /// It matches within one line, and has no look-around or backreferences
    pattern: String,
    /// Files and folders, or - for standard input. A folder's hidden, ignored and binary files are left out
    #[arg(required_unless_present = "text")]
    paths: Vec<PathBuf>,
    /// Search this text
    #[arg(long)]
    text: Option<String>,
    /// Take upper and lower case as the same
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Print the number of matching lines
    #[arg(short, long)]
    count: bool,
    /// The most matches to list [default: 100]
    #[arg(short, long, value_name = "N", conflicts_with = "count")]
    max_matches: Option<usize>,
    /// Show this many characters on each side of a match, across lines [default: 200, within its line]
    #[arg(long, value_name = "N", conflicts_with = "count")]
    context_chars: Option<usize>,
}

#[derive(clap::Args)]
struct Lines {
    /// A file, or - for standard input
    file: PathBuf,
    /// How many
    #[arg(short = 'n', long, default_value_t = 10)]
    lines: u64,
}

impl Args {
    pub fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let excerpt = match self.action {
            Action::Grep(grep) => return grep.run(praxis, self.format),
            Action::Peek { file, start, end, lines: true, .. } => {
                Document::open(&file)?.peek(Unit::Lines, start.saturating_sub(1)..end)
            }
            Action::Peek { file, start, end, bytes: true, .. } => {
                Document::open(&file)?.peek(Unit::Bytes, start..end)
            }
            Action::Peek { file, start, end, .. } => Document::open(&file)?.peek(Unit::Chars, start..end),
            Action::Head(Lines { file, lines }) => Document::open(&file)?.peek(Unit::Lines, 0..lines),
            Action::Tail(Lines { file, lines }) => Document::open(&file)?.tail(lines),
        }?;
        self.format.print(&excerpt, |out, Excerpt { text, .. }| {
            plain(text).lines().try_for_each(|line| writeln!(out, "{line}"))
        })?;
        if excerpt.truncated {
            output::note(format!(
                "stopped after {} MiB, at byte {}",
                MAX_EXCERPT_BYTES >> 20,
                excerpt.end_byte
            ));
        }
        Ok(Exit::Success)
    }
}

impl Grep {
    fn run(self, praxis: &Praxis, format: Format) -> anyhow::Result<Exit> {
        let pattern =
            Pattern::new(&self.pattern, Syntax { ignore_case: self.ignore_case, fixed: self.fixed_strings })?;
        let mut documents = documents(&self.paths)?;
        documents
            .all
            .extend(self.text.map(|text| Document::from_reader("text", text.as_bytes())).transpose()?);
        let named = documents.all.len() > 1 || self.paths.iter().any(|path| path.is_dir());
        let any = if self.count {
            count(&documents, &pattern, named, format)?
        } else {
            let found = documents
                .grep(&pattern, praxis.settings().repl.search_limits(self.max_matches, self.context_chars))?;
            format.print(&found, |out, found| list(out, found, named, self.context_chars.is_some()))?;
            if found.truncated {
                output::note(format!(
                    "stopped at {} matches; raise --max-matches, or use --count",
                    found.matches.len()
                ));
            }
            found.truncated || !found.matches.is_empty()
        };
        anyhow::ensure!(documents.unread.is_empty(), "not every file could be searched");
        Ok(Exit::unless(!any))
    }
}

/// Opens documents, and tells the user what was left out.
pub fn documents(paths: &[PathBuf]) -> anyhow::Result<Documents> {
    let documents = Documents::open(paths)?;
    documents.omissions().for_each(output::note);
    Ok(documents)
}

fn count(documents: &Documents, pattern: &Pattern, named: bool, format: Format) -> anyhow::Result<bool> {
    let counts = documents.count(pattern)?;
    let total: u64 = counts.iter().sum();
    let matching = || documents.all.iter().map(Document::name).zip(&counts).filter(|(_, count)| **count > 0);
    let each: Vec<_> = matching().map(|(name, count)| json!({"doc_id": name, "count": count})).collect();
    format.print(&json!({"count": total, "documents": each}), |out, _| {
        if named {
            matching().try_for_each(|(name, count)| writeln!(out, "{}:{count}", plain(name)))
        } else {
            writeln!(out, "{total}")
        }
    })?;
    Ok(total > 0)
}

fn list(out: &mut String, found: &Found, named: bool, across_lines: bool) -> fmt::Result {
    for Match { doc_id, line_number, start_char, match_text, context_before, context_after, .. } in
        &found.matches
    {
        let (before, after) = if across_lines {
            (Some(context_before.as_str()), Some(context_after.as_str()))
        } else {
            (context_before.rsplit('\n').next(), context_after.lines().next())
        };
        let [before, text, after] =
            [before, Some(match_text), after].map(|part| plain(part.unwrap_or_default()));
        let name = if named { plain(doc_id) + ":" } else { String::new() };
        writeln!(out, "{DIM}{name}{line_number}:{start_char}:{DIM:#} {before}{BAD}{text}{BAD:#}{after}")?;
    }
    Ok(())
}
