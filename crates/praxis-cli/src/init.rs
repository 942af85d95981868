use std::fmt::Write;
use std::path::PathBuf;

use praxis::Praxis;
use serde_json::{Value, json};

use crate::memory::progress_bar;
use crate::output::{BAD, Exit, Format, GOOD, plain};

/// Fetch the embedding model, test this machine, and print the entry for .mcp.json
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let steps = praxis.init(progress_bar())?;
        let (ok, entry) = (steps.iter().all(|step| step.ok), mcp_entry(praxis)?);
        self.format.print(&json!({"ok": ok, "steps": steps, "mcp": entry}), |out, _| {
            for step in &steps {
                let (style, mark) = if step.ok { (GOOD, "ok") } else { (BAD, "FAILED") };
                writeln!(out, "{style}{mark:6}{style:#} {:8} {}", step.name, plain(&step.detail))?;
            }
            writeln!(out, "\nTo give an agent these tools, put this in the project's .mcp.json:\n\n{entry:#}")
        })?;
        Ok(Exit::unless(!ok))
    }
}

/// An entry that starts this binary with this store, and that others can share where that is possible.
fn mcp_entry(praxis: &Praxis) -> anyhow::Result<Value> {
    let binary = std::env::current_exe()?.canonicalize()?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).find_map(|folder| folder.join("praxis").canonicalize().ok());
    let command = if on_path.as_ref() == Some(&binary) { PathBuf::from("praxis") } else { binary };
    let mut server = json!({"command": command.to_string_lossy(), "args": ["serve"]});
    if !praxis.project().has_default_home() {
        server["env"] = json!({"PRAXIS_HOME": praxis.project().home.to_string_lossy()});
    }
    Ok(json!({"mcpServers": {"praxis": server}}))
}
