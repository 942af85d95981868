use std::fmt::Write;

use praxis::{Project, Trust};

use crate::output::{BOLD, Exit, Format, plain};

/// Let this project's .praxis/ settings run commands, name hosts and widen the sandbox
///
/// Approval covers the files as they are now. After any change, it has to be given again.
#[derive(clap::Args)]
pub struct Args {
    /// Withdraw the approval
    #[arg(long)]
    revoke: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        let project = Project::locate()?;
        let mut trust = Trust::of(&project)?;
        trust.set(!self.revoke)?;
        self.format.print(&trust, |out, trust| {
            if trust.files.is_empty() {
                writeln!(out, "{} has no settings that need trust.", project.root.display())?;
            }
            for file in &trust.files {
                if file.trusted {
                    writeln!(out, "{BOLD}Trusted {}:{BOLD:#}", file.path.display())?;
                    plain(&file.text).lines().try_for_each(|line| writeln!(out, "    {line}"))?;
                } else {
                    writeln!(out, "No longer trusted: {}", file.path.display())?;
                }
            }
            Ok(())
        })?;
        Ok(Exit::Success)
    }
}
