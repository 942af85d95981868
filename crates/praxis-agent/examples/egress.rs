//! Measures how much ordinary text the egress filter changes: `cargo run --example egress -- PATH…`
#![expect(clippy::print_stdout, reason = "it reports to a terminal")]

use std::error::Error;
use std::path::PathBuf;

use praxis_agent::Egress;
use praxis_context::{Documents, Unit};

fn main() -> Result<(), Box<dyn Error>> {
    let documents = Documents::open(&std::env::args_os().skip(1).map(PathBuf::from).collect::<Vec<_>>())?;
    let (mut changed_files, mut lines, mut changed_lines) = (0, 0, 0);
    for document in &documents.all {
        let text = document.peek(Unit::Bytes, 0..u64::MAX)?.text;
        let spans = Egress::default().find(&text);
        let mut line_starts: Vec<_> = spans.iter().map(|(span, _)| text[..span.start].rfind('\n')).collect();
        line_starts.dedup();
        lines += text.lines().count();
        changed_lines += line_starts.len();
        if let Some((span, kind)) = spans.first() {
            changed_files += 1;
            let first: String = text[span.clone()].chars().take(60).collect();
            println!("{}: {} lines, first {kind} {first:?}", document.name(), line_starts.len());
        }
    }
    println!(
        "changed {changed_files} of {} files, and {changed_lines} of {lines} lines",
        documents.all.len()
    );
    Ok(())
}
