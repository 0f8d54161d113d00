//! The command line's grammar.

use bowyer::{Objective, OptLevel, Solver};
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;
use std::time::Duration;

/// A retargetable compiler and simulator for exposed-datapath VLIW tiles.
#[derive(Parser)]
#[command(name = "bowyer", version, args_override_self = true)]
pub struct Invocation {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub logging: super::logging::Logging,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the built-in tiles
    Targets,
    /// Write a new tile's description
    New(super::new::New),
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
        emit: TileFormat,
        /// Write to this file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Compile a program for a tile, or schedule a listing again
    Compile(Compile),
    /// Compile a program and simulate it; a listing runs as it stands
    Run(Run),
    /// Write a web page that shows a program's schedule on its tile, and steps through a run
    View(super::view::View),
    /// Show how parallel each block is on an ideal machine, and where a tile's cycles go
    Analyze(super::analyze::Analyze),
    /// Search for the tiles that run some programs best for their cost
    Explore(super::explore::Explore),
    /// Recover a tile's description by running listings, or time this processor
    Probe(super::probe::Probe),
    /// Print the JSON Schema of a kind of YAML file, for an editor
    Schema(super::editors::Schema),
    /// Print a script that completes these commands in a shell
    Completions(super::editors::Completions),
}

/// How a program is compiled, for every command that compiles one.
#[derive(Args)]
pub struct Build {
    /// The program's files: .kc, .c, .cpp, .ll, .mir, .il, .ir or .s
    #[arg(required = true, value_name = "PROGRAM")]
    pub programs: Vec<PathBuf>,
    /// A built-in tile's name, or the path of a YAML file [default: black-arrow]
    #[arg(long, short, value_name = "TILE")]
    pub target: Option<PathBuf>,
    /// How far to optimise
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2")]
    pub level: Level,
    /// Which engine schedules
    #[arg(long, default_value = "optimal", ignore_case = true)]
    pub solver: Engine,
    /// What to minimise
    #[arg(long, default_value = "time", ignore_case = true)]
    pub objective: Goal,
    /// Search for this long, instead of on the deterministic budget
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub time_limit: Option<Duration>,
    /// The function to start in [default: main, or else the last]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Look for C headers in this folder
    #[arg(short = 'I', value_name = "FOLDER")]
    pub include_folders: Vec<PathBuf>,
    /// Define a C macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub definitions: Vec<String>,
    /// The tile that a listing was written for [default: found by its header]
    #[arg(long, value_name = "TILE")]
    pub from: Option<PathBuf>,
    /// Take the block counts that `run --profile` wrote as frequencies
    #[arg(long, value_name = "FILE")]
    pub use_profile: Option<PathBuf>,
    /// Print each function that this pass changes, on standard error; `all` for every pass
    #[arg(
        long,
        value_name = "PASS",
        value_delimiter = ',',
        help_heading = "Looking inside"
    )]
    pub dump_after: Vec<String>,
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub build: Build,
    /// The form of the code
    #[arg(long, value_name = "FORMAT", default_value = "asm", ignore_case = true)]
    pub emit: CodeFormat,
    /// Write the code to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write the figures to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Say how fast each inner loop runs, and what holds it there
    #[arg(long)]
    pub explain: bool,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub compile: Compile,
    #[command(flatten)]
    pub access: super::host::Access,
    /// Show each instruction as it issues, on standard error
    #[arg(long)]
    pub trace: bool,
    /// Compare the run with the interpreter's run of the unoptimised program
    #[arg(long)]
    pub verify: bool,
    /// Write how often each block ran to this file
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
    /// After the run, write the array that is argument N, counted from 1, to a file
    #[arg(long, value_name = "N=FILE", value_parser = saving)]
    pub save: Vec<(usize, PathBuf)>,
    /// Exit with the low byte of what the program returned
    #[arg(long)]
    pub status: bool,
    /// Fault if the program needs more cycles than this
    #[arg(long, alias = "cycle-limit", value_name = "CYCLES", default_value_t = bowyer::RunOptions::default().cycle_limit)]
    pub max_cycles: u64,
    /// The program's arguments: numbers, and @FILE, zeros:N or null for a pointer
    #[arg(last = true, value_name = "ARG")]
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TileFormat {
    /// The tables that a build generates
    Rust,
    /// Every instruction's name
    Instructions,
    /// The register classes
    Classes,
    /// The tile in its explicit form
    Tile,
    /// The YAML that Unison's specsgen reads
    Specsgen,
    /// A drawing of the datapath
    Svg,
    /// The tree grammar for instruction selection
    Grammar,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum CodeFormat {
    /// The assembly that the simulator runs
    #[value(alias = "assembly")]
    Asm,
    /// That assembly as Bach writes it, with `g` operands and no `gl`
    Bach,
    /// Bundled MIR
    Mir,
    /// The optimised IR, before instruction selection
    Ir,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Level {
    /// Schedule the input's operations as they are
    #[value(name = "0")]
    None,
    /// Add scalar optimisation
    #[value(name = "1")]
    Scalar,
    /// Add loop transformations
    #[value(name = "2")]
    Loops,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Engine {
    /// A good schedule at once
    Fast,
    /// Search for the best schedule of the chosen operations, and a proof
    Optimal,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Goal {
    /// Bundles, weighted by how often each block runs
    Time,
    /// Bundles
    Bundles,
    /// Instructions, moves included
    Instructions,
}

impl Build {
    pub fn options<'a>(&self) -> bowyer::Options<'a> {
        let mut options = bowyer::Options::default();
        options.opt_level = match self.level {
            Level::None => OptLevel::O0,
            Level::Scalar => OptLevel::O1,
            Level::Loops => OptLevel::O2,
        };
        options.solver = match self.solver {
            Engine::Fast => Solver::Fast,
            Engine::Optimal => Solver::Optimal,
        };
        options.objective = match self.objective {
            Goal::Time => Objective::Time,
            Goal::Bundles => Objective::Bundles,
            Goal::Instructions => Objective::Instructions,
        };
        options.time_limit = self.time_limit;
        options.include_folders.clone_from(&self.include_folders);
        options.definitions.clone_from(&self.definitions);
        options.known_tiles = bowyer::targets();
        options.dump_after.clone_from(&self.dump_after);
        options.on_dump = Some(&|text| super::terminal::tell(text));
        options.entry.clone_from(&self.entry);
        options
    }
}

fn saving(text: &str) -> Result<(usize, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
    (parts.and_then(|(position, path)| Some((position.parse().ok()?, path.into()))))
        .ok_or("expected an argument's position and a file, as in `2=out.csv`")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.0..=YEAR).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("expected a number of seconds, from 0 up to a year")
}
