//! `praxis remember`, `recall` and `memory`.

use praxis::Praxis;

use crate::output::Exit;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _praxis: &Praxis) -> anyhow::Result<Exit> {
        match self {}
    }
}
