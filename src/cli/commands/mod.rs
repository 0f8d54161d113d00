//! The commands. Each module has the options of its commands, and carries them out.

mod analyze;
mod compile;
mod discover;
mod editors;
mod explore;
mod new;
mod probe;
mod rtl;
mod run;
mod synth;
mod tiles;
mod view;

use super::failure::Failure;
use clap::Subcommand;
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum Command {
    /// List the built-in tiles
    Targets,
    /// Write a new tile's description
    New(new::New),
    /// Check a tile's description
    Check {
        /// A built-in tile's name, or the path of a YAML file
        tile: PathBuf,
    },
    /// Print what a tile expands to
    Gen {
        /// A built-in tile's name, or the path of a YAML file
        tile: PathBuf,
        /// What to print
        #[arg(long, value_name = "FORMAT", ignore_case = true)]
        emit: tiles::TileFormat,
        /// Write to this file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Compile a program for a tile, schedule a listing again, or disassemble an image
    Compile {
        #[command(flatten)]
        job: compile::Compile,
        /// Take a listing as it stands; with `--emit image`, this assembles it
        #[arg(long, conflicts_with = "from")]
        as_is: bool,
    },
    /// Compile a program and simulate it; a listing runs as it stands
    Run(run::Run),
    /// Write the tile's Verilog, a testbench and a program's memory images to a folder
    Rtl(rtl::Rtl),
    /// Write a web page that shows a program's schedule on its tile, and steps through a run
    View(view::View),
    /// Show how parallel each block is on an ideal machine, and where a tile's cycles go
    Analyze(analyze::Analyze),
    /// Find the operations that would speed up some programs most, and write them as an instruction set
    Discover(discover::Discover),
    /// Search for the tiles that run some programs in the least time for their area
    Explore(explore::Explore),
    /// Find a tile's area and clock period, by synthesis or as an estimate
    Synth(synth::Synth),
    /// Recover a tile's description by running listings, or time this processor
    Probe(probe::Probe),
    /// Print the JSON Schema of a kind of YAML file, for an editor
    Schema(editors::Schema),
    /// Print a script that completes these commands in a shell
    Completions(editors::Completions),
}

/// Gives the exit status. `grammar` describes the whole command line, for completions.
pub fn execute(command: Command, grammar: fn() -> clap::Command) -> Result<u8, Failure> {
    let done = match command {
        Command::Targets => tiles::list(),
        Command::Check { tile } => tiles::check(&tile),
        Command::Gen { tile, emit, output } => tiles::generate(&tile, emit, &output),
        Command::New(job) => new::new(&job),
        Command::Probe(job) => probe::probe(&job),
        Command::Schema(job) => editors::schema(&job),
        Command::Completions(job) => editors::completions(&job, grammar()),
        Command::Compile { job, as_is } => compile::compile(&job, as_is),
        Command::Run(job) => return run::run(&job),
        Command::Rtl(job) => rtl::rtl(&job),
        Command::Discover(job) => discover::discover(&job),
        Command::Explore(job) => explore::explore(&job),
        Command::Synth(job) => synth::synth(&job),
        Command::View(job) => view::view(&job),
        Command::Analyze(job) => analyze::analyze(&job),
    };
    done.map(|()| 0)
}
