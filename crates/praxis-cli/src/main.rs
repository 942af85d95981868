//! The `praxis` binary. It translates arguments and renders results; the `praxis` crate does the work.

mod ask;
mod check;
mod context;
mod exec;
mod init;
mod mcp;
mod memory;
mod output;
mod prompt;
mod scan;
mod trust;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use praxis::Praxis;

use crate::output::Exit;

/// A memory of what has been shown to work, for AI agents and the people who work with them.
#[derive(Parser)]
#[command(name = "praxis", version, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 for success, 1 for a negative verdict, 2 when the job could not be done."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Check(check::Args),
    #[command(flatten)]
    Memory(memory::Command),
    Prompt(prompt::Args),
    #[command(flatten)]
    Scan(scan::Command),
    Context(context::Args),
    Exec(exec::Args),
    Ask(ask::Args),
    /// Serve memory and checks to an agent over MCP, on standard input and output
    Serve,
    Trust(trust::Args),
}

fn main() -> ExitCode {
    praxis::sandbox::enter_if_asked();
    match run(Cli::parse().command) {
        Ok(Exit::Success) => ExitCode::SUCCESS,
        Ok(Exit::Negative) => ExitCode::from(1),
        Err(error) => {
            output::error(&error);
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Init(args) => args.run(&open()?),
        Command::Check(args) => args.run(&open()?),
        Command::Memory(command) => command.run(&open()?),
        Command::Prompt(args) => args.run(&open()?),
        Command::Scan(command) => command.run(&open()?),
        Command::Context(args) => args.run(&open()?),
        Command::Exec(args) => args.run(&open()?),
        Command::Ask(args) => args.run(&open()?),
        Command::Serve => mcp::serve(open()?),
        Command::Trust(args) => args.run(),
    }
}

fn open() -> anyhow::Result<Praxis> {
    let praxis = Praxis::open()?;
    praxis.notices().iter().for_each(output::note);
    Ok(praxis)
}
