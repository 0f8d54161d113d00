//! The command line: arguments in, files and an exit status out.

mod analyze;
mod arguments;
mod editors;
mod explore;
mod failure;
mod files;
mod host;
mod new;
mod outputs;
mod probe;
mod program;
mod terminal;
mod tile;
mod view;

use arguments::Command;
use clap::Parser;
use failure::Failure;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    let done = match Command::parse() {
        Command::Targets => tile::list(),
        Command::Check { tile } => tile::check(&tile),
        Command::Gen { tile, emit, output } => tile::generate(&tile, emit, &output),
        Command::New(job) => new::new(&job),
        Command::Probe(job) => probe::probe(&job),
        Command::Schema(job) => editors::schema(&job),
        Command::Completions(job) => editors::completions(&job),
        Command::Compile(job) => program::compile(&job),
        Command::Run(job) => match program::run(&job) {
            Ok(status) => return ExitCode::from(status),
            Err(failure) => Err(failure),
        },
        Command::Explore(job) => explore::explore(&job),
        Command::View(job) => view::view(&job),
        Command::Analyze(job) => analyze::analyze(&job),
    };
    let (text, status) = match done {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Input(text)) => (text, 1),
        Err(Failure::Usage(cause)) => (format!("error: {cause}"), 2),
    };
    terminal::tell(text);
    ExitCode::from(status)
}
