//! The options that say how a program is compiled, which several commands share.

use bowyer::{Objective, OptLevel, Solver};
use clap::{Args, ValueEnum};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
pub struct Build {
    /// The program's files: .kc, .c, .cpp, .ll, .mir, .il, .ir, .s or an image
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
    /// Map loops to at most this many instruction streams; 1 is lockstep
    #[arg(long, value_name = "N")]
    pub streams: Option<NonZeroU16>,
    /// Run the program on a grid of so many tiles across and down, such as 2x2
    #[arg(long, value_name = "AxD")]
    pub tiles: Option<bowyer::Grid>,
    /// Repeats a failure of the campaign
    #[arg(long, hide = true)]
    pub map_eagerly: bool,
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
        (options.streams, options.maps_eagerly) = (self.streams, self.map_eagerly);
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
