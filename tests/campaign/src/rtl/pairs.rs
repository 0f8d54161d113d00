//! Each seed has a tile of its own, which is linted, exercised, and given a random program.

use super::steps;
use crate::driver::{Case, Failure, SEEDS_PER_TILE, Tally};
use crate::pairs::{self, Pair, Rates};
use bowyer_model::Operation;
use bowyer_random::exercise::{Exercise, exercise};
use bowyer_random::{Features, arguments};
use bowyer_runtime::inspect::hardware::Ending;
use bowyer_runtime::{RunOptions, Solver};
use bowyer_workbench::rtl::{Bench, Options, Run, Tool};
use fastrand::Rng;
use std::num::NonZeroUsize;

#[derive(clap::Args, Clone, Copy)]
pub struct Effort {
    /// How often each unit runs each of the tile's own operations at each type
    #[arg(long, default_value_t = 3, value_name = "N")]
    pub rounds: usize,
    /// Run one in N of the built-in operations' types too
    #[arg(long, default_value = "16", value_name = "N")]
    pub built_in: NonZeroUsize,
    /// Compare a program's longest run of at most N cycles, or else the first N cycles of one
    #[arg(long, default_value_t = 5000, value_name = "N")]
    pub cycles: u64,
    /// Give one tile in N several sequencers
    #[arg(long, default_value_t = 7, value_name = "N")]
    pub streams: u64,
    /// icarus or verilator
    #[arg(long, default_value = "icarus", value_parser = steps::parse_tool)]
    pub tool: Tool,
    /// Leave out `verilator --lint-only -Wall`
    #[arg(long)]
    pub no_lint: bool,
}

#[derive(Clone)]
pub struct HardwarePair {
    pair: Pair,
    seed: u64,
    effort: Effort,
}

pub fn cases(effort: Effort, features: Features) -> impl FnMut(u64) -> HardwarePair {
    let rates = Rates {
        optimal: 0,
        host: 0,
        clang: 0,
        full_c: 5,
        nests: 0,
        control: 3,
        streams: effort.streams,
        again: 0,
        effort: 0.0,
    };
    let mut pairs = pairs::cases(rates, features);
    move |seed| {
        let mut pair = pairs(seed * SEEDS_PER_TILE);
        pair.tile = pair.tile.for_hardware(&mut Rng::with_seed(seed));
        HardwarePair { pair, seed, effort }
    }
}

impl HardwarePair {
    fn exercise(&self) -> Exercise {
        let (tile, effort) = (&self.pair.tile, self.effort);
        let rounds = |rng: &mut Rng, it: &Operation| match tile.design.extension.operation(&it.name)
        {
            Some(_) => effort.rounds,
            None => usize::from(rng.usize(..effort.built_in.get()) == 0),
        };
        exercise(&mut Rng::with_seed(self.seed), &tile.target, &rounds)
    }

    /// The features of hardware that a tile has, beyond those that it was drawn with.
    fn count(&self, tally: &mut Tally) {
        let (target, design) = (&self.pair.tile.target, &self.pair.tile.design);
        let units = 0..target.datapath.units.len() as u16;
        let loads = units.filter(|&it| {
            target
                .unit(it)
                .runs_at_some_type(&target.isa, target.isa.roles.load)
        });
        let latencies = Vec::from_iter(loads.map(|it| target.latency(it, target.isa.roles.load)));
        let has_floats = target
            .isa
            .operations
            .iter()
            .any(|it| it.types[0].is_float());
        for (what, is_so) in [
            ("an instruction set of its own", design.isa_file().is_some()),
            ("a load of latency 1", latencies.contains(&1)),
            (
                "a load of latency 4 or more",
                latencies.iter().any(|&it| it >= 4),
            ),
            ("a computed branch", target.encoding.has_directory),
            ("floats", has_floats),
            ("one-cycle buses", !design.bus_holds),
        ] {
            tally.note(&format!("on a tile with {what}"), is_so);
        }
        for feature in self.pair.features.iter() {
            tally.add(&format!("on a tile with `{feature}`"), 1);
        }
    }
}

impl Case for HardwarePair {
    fn check(&self, tally: &mut Tally) -> Result<(), Failure> {
        let (pair, target) = (&self.pair, &*self.pair.tile.target);
        if !self.effort.no_lint {
            steps::lint(target)?;
        }
        let options = Options {
            tool: Some(self.effort.tool),
            ..Options::default()
        };
        let bench = Bench::new(target, 0, &options).map_err(|it| Failure::of("the build", it))?;
        steps::operations(&bench, target, &self.exercise(), tally)?;

        let program = pair.compile(&pair.source(), Solver::Fast, pair.objective)?;
        let start = |inputs: &Vec<_>| {
            let mut limits = RunOptions::default();
            limits.cycle_limit = self.effort.cycles;
            Run::new(&program, &arguments(inputs), &mut std::io::sink(), limits)
                .map_err(|it| Failure::of("the run", it))
        };
        let runs = pair
            .sample
            .runs
            .iter()
            .map(start)
            .collect::<Result<Vec<_>, _>>()?;
        let worth = |it: &&Run| {
            (
                !matches!(it.ending, Ending::CycleLimit(_)),
                it.ending.cycles(),
            )
        };
        let run = runs.iter().max_by_key(worth).expect("a sample has a run");
        steps::compare("programs", &bench, run, tally)?;
        self.count(tally);
        Ok(())
    }

    fn smaller(&self, skip: usize) -> impl Iterator<Item = Option<Self>> {
        (self.pair.smaller(skip)).map(|pair| {
            Some(HardwarePair {
                pair: pair?,
                ..*self
            })
        })
    }

    fn files(&self) -> Vec<(String, String)> {
        let mut files = self.pair.files();
        let (_, mut commands) = files.pop().expect("the last file has the commands");
        commands = commands.replace("--verify", "--solver fast --rtl");
        for (number, text) in self.exercise().listings.into_iter().enumerate() {
            commands +=
                &format!("bowyer run exercise-{number}.s --target tile.yaml --rtl \"$@\"\n");
            files.push((format!("exercise-{number}.s"), text));
        }
        files.push(("run.sh".into(), commands));
        files
    }
}
