//! The command line: arguments in, files and an exit status out.

mod build_options;
mod commands;
mod cost;
mod failure;
mod files;
mod host;
mod logging;
mod outputs;
mod program;
mod synthesis;
mod terminal;
mod tile;
mod verilog;

use clap::{CommandFactory, Parser};
use commands::Command;
use failure::Failure;
use std::process::ExitCode;

/// A retargetable compiler and simulator for exposed-datapath VLIW tiles.
#[derive(Parser)]
#[command(name = "bowyer", version, args_override_self = true)]
struct Invocation {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Logging,
}

pub fn main() -> ExitCode {
    let Invocation { command, logging } = Invocation::parse();
    let done = logging.around(|| commands::execute(command, Invocation::command));
    let (text, status) = match done {
        Ok(status) => return ExitCode::from(status),
        Err(Failure::Input(text)) => (text, 1),
        Err(Failure::Usage(cause)) => (format!("error: {cause}"), 2),
    };
    terminal::tell(text);
    ExitCode::from(status)
}
