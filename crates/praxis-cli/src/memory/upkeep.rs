//! Counting, moving and tidying the store.

use std::collections::BTreeMap;
use std::fmt::{Display, Result, Write};
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Context;
use praxis::memory::{CompactOptions, Compacted, Error, Imported, Memory, Reindexed, Stats};
use serde_json::json;

use super::render::{self, done, memories};
use crate::output::{self, DIM, Exit, Format};

/// A file with nothing but bad lines should not bury the summary.
const REJECTIONS_SHOWN: usize = 100;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Count this project's memories
    Stats,
    /// Add memories from JSON Lines, or from rec-praxis-rlm's or Prax's files
    ///
    /// Exits 1 if a line could not be used. The other lines are imported, and importing again adds nothing.
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Write this project's memories as JSON Lines
    Export {
        /// The file to write [default: standard output]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Merge near-duplicates, and archive the least useful notes and experiences
    Compact {
        /// Only show what would be done
        #[arg(long)]
        dry_run: bool,
        /// Keep at most this many in recall
        #[arg(long, value_name = "N")]
        max_size: Option<usize>,
        /// How alike two texts must be for the longer to stand for both [default: 0.92]
        #[arg(long, value_name = "X")]
        min_similarity: Option<f64>,
        /// Bring back what the latest compaction archived
        #[arg(long, conflicts_with_all = ["dry_run", "max_size", "min_similarity"])]
        undo: bool,
    },
    /// Embed what the configured model has not embedded yet, and rebuild the index
    Reindex {
        /// Then drop this project's vectors from other models
        #[arg(long)]
        prune: bool,
    },
}

impl Action {
    pub fn run(self, memory: &Memory, format: Format) -> anyhow::Result<Exit> {
        match self {
            Self::Stats => format.print(&memory.stats()?, stats)?,
            Self::Import { file } => return import(memory, &file, format),
            Self::Export { output: Some(path) } => {
                let count = export_to(memory, &path)
                    .with_context(|| format!("cannot export to {}", path.display()))?;
                format.print(&json!({"exported": count}), |out, _| done(out, "exported", memories(count)))?;
            }
            Self::Export { output: None } => {
                anyhow::ensure!(
                    !format.is_json(),
                    "an export is JSON Lines already; drop --json, or add --output FILE"
                );
                match memory.export(BufWriter::new(io::stdout().lock())) {
                    Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => {}
                    result => drop(result?),
                }
            }
            Self::Compact { undo: true, .. } => {
                let count = memory.undo_compact()?;
                format.print(&json!({"restored": count}), |out, _| done(out, "restored", memories(count)))?;
            }
            Self::Compact { dry_run, max_size, min_similarity, .. } => {
                format.print(
                    &memory.compact(CompactOptions { dry_run, max_size, min_similarity })?,
                    compacted,
                )?;
            }
            Self::Reindex { prune } => {
                format.print(&memory.reindex(prune)?, |out, Reindexed { model, embedded, pruned }| {
                    done(out, "embedded", format_args!("{} with {model}", memories(*embedded)))?;
                    render::field(out, "vectors of other models dropped", prune.then_some(pruned))
                })?;
            }
        }
        Ok(Exit::Success)
    }
}

fn import(memory: &Memory, file: &Path, format: Format) -> anyhow::Result<Exit> {
    let outcome = if file == "-" {
        memory.import(io::stdin().lock())?
    } else {
        let context = || format!("cannot import {}", file.display());
        memory.import(File::open(file).with_context(context)?).with_context(context)?
    };
    outcome.rejected.iter().take(REJECTIONS_SHOWN).for_each(output::note);
    outcome.notice.iter().for_each(output::note);
    format.print(&outcome, |out, Imported { imported, duplicates, redacted, rejected, .. }| {
        let others = [(*duplicates, "already stored"), (rejected.len(), "rejected")];
        let others =
            others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
        let parts: Vec<String> = std::iter::once(memories(*imported)).chain(others).collect();
        done(out, "imported", parts.join(", ") + &render::redactions(*redacted))
    })?;
    Ok(Exit::unless(!outcome.rejected.is_empty()))
}

/// An earlier export at `path` is replaced only by a whole one.
fn export_to(memory: &Memory, path: &Path) -> anyhow::Result<usize> {
    if path.exists() && !path.is_file() {
        return Ok(memory.export(BufWriter::new(File::create(path)?))?);
    }
    let file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    let count = memory.export(BufWriter::new(&file))?;
    file.persist(path)?.sync_all()?;
    Ok(count)
}

fn stats(out: &mut String, stats: &Stats) -> Result {
    fn counts(counts: &BTreeMap<impl Display, usize>) -> Option<String> {
        counts
            .iter()
            .map(|(name, count)| format!("{name} {count}"))
            .reduce(|all, next| format!("{all}, {next}"))
    }
    writeln!(out, "{} in this project", memories(stats.total_memories))?;
    render::field(out, "kinds", counts(&stats.by_kind))?;
    render::field(out, "statuses", counts(&stats.by_status))?;
    render::field(out, "categories", counts(&stats.by_category))?;
    for (name, count) in [
        ("archived", stats.archived),
        ("shared by other projects", stats.from_other_projects),
        ("contexts", stats.contexts),
        ("snapshots", stats.snapshots),
        ("not yet embedded", stats.unembedded),
    ] {
        render::field(out, name, (count > 0).then_some(count))?;
    }
    render::field(out, "model", Some(&stats.model))
}

fn compacted(out: &mut String, Compacted { dry_run, merged, archived }: &Compacted) -> Result {
    for duplicate in merged {
        writeln!(
            out,
            "merge {} into {}  {DIM}{}{DIM:#}",
            duplicate.id,
            duplicate.into,
            render::summary(&duplicate.content)
        )?;
        writeln!(out, "  stays: {}", render::summary(&duplicate.kept))?;
    }
    for memory in archived {
        writeln!(
            out,
            "archive {}  {DIM}utility {:.2}  {}{DIM:#}",
            memory.id,
            memory.utility,
            render::summary(&memory.content)
        )?;
    }
    match (merged.len(), archived.len(), dry_run) {
        (0, 0, _) => writeln!(out, "nothing to compact"),
        (merged, archived, true) => writeln!(out, "would merge {merged} and archive {archived}"),
        (merged, archived, false) => done(
            out,
            "merged",
            format_args!("{merged} and archived {archived}; `praxis memory compact --undo` brings them back"),
        ),
    }
}
