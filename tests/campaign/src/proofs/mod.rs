//! Checks the compiler's lower bounds and proofs of optimality against an exhaustive search.
//!
//! The search shares no code with the schedulers. It has its own form of the program (`program`) and
//! reads the tile's declaration for itself (`machine`). `block` finds every schedule of one block,
//! and `function` combines those so that the blocks agree on where values are.
//!
//! It covers the schedules in which:
//! - each operation issues in one cycle of its block, on one unit or, if it is pure, on several;
//! - latencies end within the block, and so does the time for which an operation occupies its unit;
//! - the address of a spill slot is a long immediate;
//! - accesses and prints keep their order;
//! - values move by any route through any registers and spill slots.

mod block;
mod candidates;
mod function;
mod machine;
mod program;
#[cfg(test)]
mod tests;

use crate::driver::{self, Case, Failure, Tally};
use block::TooLarge;
use bowyer_random::isa::Operation;
use bowyer_random::tile::{SMALL, Tile};
use bowyer_random::{Feature, Features};
use bowyer_runtime::{Objective, OptLevel, Options, Report, Solver, Source, compile};
use fastrand::Rng;
use machine::Machine;
use program::{Program, STEPPING_LOAD};

pub const USUAL_STEPS: u64 = 4_000_000;
/// The search gets the larger number only if it cannot match the compiler's cost with the smaller.
const SPILL_SLOTS: [usize; 2] = [1, 3];

#[derive(Clone)]
pub struct Proof {
    program: Program,
    tile: Tile,
    features: Features,
    objective: Objective,
    steps: u64,
}

fn machine_of(tile: &Tile, slots: usize) -> Machine<'_> {
    Machine::new(&tile.design, tile.target.isa.hidden_arguments.len(), slots)
}

/// The search knows one stepping load, and one latency for all branches.
fn searchable_tile(features: Features, rng: &mut Rng) -> Tile {
    let of_tile = features.iter().filter(|&it| it != Feature::Stepping);
    let mut design = Tile::with(of_tile.collect(), rng, &SMALL).design;
    let branch_units = design.units.iter_mut().filter(|it| it.kind == "BR");
    branch_units.for_each(|it| it.latencies.clear());
    if features.has(Feature::Stepping) {
        design.extension.operations.push(Operation {
            name: STEPPING_LOAD.into(),
            units: "MEM",
            types: "1s32",
            operands: "address base, address step".into(),
            meaning: "load(base + step); base = base + step".into(),
            ..Operation::default()
        });
    }
    Tile::valid(design).expect("neither change needs another route")
}

/// Features that the search does not know are left out, and one tile in four has none.
pub fn cases(steps: u64, allowed: Features) -> impl FnMut(u64) -> Proof {
    use Feature::*;
    let known = [Occupancy, SlowBranch, Immediates, Stepping].into_iter();
    let known: Features = known.filter(|&it| allowed.has(it)).collect();
    let mut tiles = driver::tiles(move |rng| {
        let is_plain = known == Features::NONE || rng.u8(..4) == 0;
        let features = if is_plain {
            Features::NONE
        } else {
            known.some(rng)
        };
        (searchable_tile(features, rng), features)
    });
    move |seed| {
        let (rng, (tile, features)) = (&mut Rng::with_seed(seed), tiles(seed));
        let arguments = machine_of(&tile, 0).arrivals.len();
        let objectives = [Objective::Time, Objective::Bundles, Objective::Instructions];
        Proof {
            program: Program::random(rng, arguments, features),
            tile,
            features,
            objective: objectives[seed as usize % objectives.len()],
            steps,
        }
    }
}

impl Case for Proof {
    fn check(&self, tally: &mut Tally) -> Result<(), Failure> {
        let (fast, best) = (self.compile(Solver::Fast)?, self.compile(Solver::Optimal)?);
        let Ok(least) = self.least_cost(best.cost.unwrap_or_default() as u32) else {
            tally.add("too large to search", 1);
            return Ok(());
        };
        let details = format!("the search finds {least:?}\nfast: {fast}\noptimal: {best}");
        let Some(least) = least.map(f64::from) else {
            return Err(Failure::new("the search cannot reach the cost", details));
        };
        for report in [&fast, &best] {
            if report.lower_bound > Some(least) || report.optimal && report.cost > Some(least) {
                return Err(Failure::new("a bound is false", details));
            }
        }
        let shape = self.program.shape();
        tally.add(&format!("searched, {shape}"), 1);
        tally.add(&format!("searched, for {:?}", self.objective), 1);
        for feature in self.features.iter() {
            tally.add(&format!("searched, with `{feature}`"), 1);
        }
        tally.note("proved at the search's optimum", best.optimal);
        tally.note("not proved, with a true bound", !best.optimal);
        tally.note("not proved, and not the best", best.cost > Some(least));
        tally.note("beyond the router's proof", !fast.optimal);
        Ok(())
    }

    fn smaller(&self, skip: usize) -> impl Iterator<Item = Option<Proof>> {
        let with_design = |design| {
            let tile = Tile::valid(design)?;
            let fits = machine_of(&tile, 0).arrivals.len() >= self.program.arguments;
            let kinds = |kind| tile.design.units.iter().any(|unit| unit.kind == kind);
            let has_its_operations = tile.design.extension == self.tile.design.extension;
            (fits && has_its_operations && kinds("ALU") && kinds("SHIFT")).then(|| Proof {
                tile,
                ..self.clone()
            })
        };
        let designs = self.tile.design.simpler();
        designs.into_iter().skip(skip).map(with_design)
    }

    fn files(&self) -> Vec<(String, String)> {
        let objective = format!("{:?}", self.objective).to_lowercase();
        let command = "bowyer compile program.mir --target tile.yaml -O0 --objective";
        let mut files = driver::tile_files(&self.tile);
        files.push(("program.mir".into(), self.program.to_string()));
        files.push(("run.sh".into(), format!("{command} {objective} \"$@\"\n")));
        files
    }
}

impl Proof {
    fn compile(&self, solver: Solver) -> Result<Report, Failure> {
        let mut options = Options::default();
        (options.opt_level, options.objective) = (OptLevel::O0, self.objective);
        (options.solver, options.effort) = (solver, Some(0.1));
        let source = Source::new("program.mir", self.program.to_string());
        let program = compile(&[source], &self.tile.target, &options);
        let program = program.map_err(|error| Failure::of(&format!("{solver:?}"), error))?;
        Ok(program.report())
    }

    /// The least cost of any schedule, if it is at most `limit`.
    fn least_cost(&self, limit: u32) -> Result<Option<u32>, TooLarge> {
        for slots in SPILL_SLOTS {
            let machine = machine_of(&self.tile, slots);
            let found =
                function::least_cost(&self.program, &machine, self.objective, limit, self.steps)?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
