//! The command line: arguments in, files and an exit status out.

mod analyze;
mod arguments;
mod editors;
mod explore;
mod failure;
mod files;
mod host;
mod logging;
mod new;
mod outputs;
mod probe;
mod program;
mod terminal;
mod tile;
mod view;

use arguments::{Command, Invocation};
use clap::Parser;
use failure::Failure;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    let Invocation { command, logging } = Invocation::parse();
    let done = logging.around(|| execute(command));
    let (text, status) = match done {
        Ok(status) => return ExitCode::from(status),
        Err(Failure::Input(text)) => (text, 1),
        Err(Failure::Usage(cause)) => (format!("error: {cause}"), 2),
    };
    terminal::tell(text);
    ExitCode::from(status)
}

/// Gives the exit status.
fn execute(command: Command) -> Result<u8, Failure> {
    let done = match command {
        Command::Targets => tile::list(),
        Command::Check { tile } => tile::check(&tile),
        Command::Gen { tile, emit, output } => tile::generate(&tile, emit, &output),
        Command::New(job) => new::new(&job),
        Command::Probe(job) => probe::probe(&job),
        Command::Schema(job) => editors::schema(&job),
        Command::Completions(job) => editors::completions(&job),
        Command::Compile(job) => program::compile(&job),
        Command::Run(job) => return program::run(&job),
        Command::Explore(job) => explore::explore(&job),
        Command::View(job) => view::view(&job),
        Command::Analyze(job) => analyze::analyze(&job),
    };
    done.map(|()| 0)
}
