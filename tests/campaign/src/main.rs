//! Tests the compiler against independent references, on seeded random programs and tiles.
//!
//! See docs/internals/testing.md.

mod driver;
mod mutants;
mod pairs;
mod proofs;
mod richer;
mod rtl;
#[cfg(test)]
mod tests;

use bowyer_random::Features;
use bowyer_workbench::rtl::Tool;
use clap::{Parser, Subcommand};
use driver::Driver;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// Tests the compiler against independent references, on seeded random programs and tiles.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    kind: Kind,
    /// A count, or a range such as 100..500. A seed and the features always give the same case
    #[arg(long, global = true, default_value = "1000", value_parser = bowyer_random::parse_seeds)]
    seeds: Range<u64>,
    /// What tiles may have beyond black-arrow's kind: names or groups with commas between, as in
    /// `state,occupancy` or `all,no-calls`. Each tile has some of them. A wrong name lists them all
    #[arg(long, global = true, default_value = "all")]
    features: Features,
    /// Where failures are written
    #[arg(long, global = true, default_value = "target/campaign")]
    out: PathBuf,
    /// Seconds after which a case counts as hung
    #[arg(long, global = true, default_value_t = 120)]
    timeout: u64,
    /// How many smaller cases to try for each failure
    #[arg(long, global = true, default_value_t = 800)]
    shrink: usize,
}

#[derive(Subcommand)]
enum Kind {
    /// Compile and run programs, against the interpreter and the host's C compiler
    Pairs(pairs::Rates),
    /// Damage the schedules of such programs, and run those that the checker accepts
    Mutants(pairs::Rates),
    /// Check bounds and proofs against an exhaustive search
    Proofs {
        /// The search gives a case up after this many steps
        #[arg(long, default_value_t = proofs::USUAL_STEPS)]
        steps: u64,
    },
    /// Count how often `--solver fast` is slower on a strictly richer tile
    Richer,
    /// Lint the Verilog of random tiles, and compare it with the simulator
    Rtl(rtl::Effort),
    /// Do the same for random grids, with listings that copy and wait at random
    RtlGrids {
        /// icarus or verilator
        #[arg(long, default_value = "icarus", value_parser = rtl::parse_tool)]
        tool: Tool,
    },
    /// Compare the Verilog of the project's tiles, on every operation and every test program
    RtlTiles(rtl::Selection),
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let driver = Driver {
        out: arguments.out,
        timeout: Duration::from_secs(arguments.timeout),
        attempts: arguments.shrink,
    };
    driver::record_panics();
    let (seeds, features) = (arguments.seeds, arguments.features);
    let tally = match arguments.kind {
        Kind::Pairs(rates) => driver.run(seeds, pairs::cases(rates, features)),
        Kind::Mutants(rates) => driver.run(seeds, mutants::cases(rates, features)),
        Kind::Proofs { steps } => driver.run(seeds, proofs::cases(steps, features)),
        Kind::Richer => driver.run(seeds, richer::cases()),
        Kind::Rtl(effort) => driver.run(seeds, rtl::cases(effort, features)),
        Kind::RtlGrids { tool } => driver.run(seeds, rtl::grid_cases(tool)),
        Kind::RtlTiles(ref selection) => rtl::run_tiles(selection, &driver.out),
    };
    println!("{tally}");
    let passes = match arguments.kind {
        Kind::Richer => richer::meets_goal(&tally),
        _ => tally.count(driver::FAILED) == 0,
    };
    ExitCode::from(u8::from(!passes))
}
