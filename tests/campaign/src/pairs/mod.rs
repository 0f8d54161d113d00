//! Compiles a random program for a random tile, compares its runs with the interpreter's, and checks
//! that no schedule beats a reported bound.

mod coverage;
mod shrink;

use crate::driver::{self, Case, Failure, Tally};
use bowyer_random::tile::{ANY, Tile};
use bowyer_random::{Features, Input, Sample, host, pick};
use bowyer_runtime::{
    Objective, OptLevel, Options, Program, Report, RunOptions, Solver, Source, compile,
};
use fastrand::Rng;

/// Far more than a generated program that ends needs.
const CYCLE_LIMIT: u64 = 2_000_000;

/// How often the slower checks are made: for one seed in N, or never if N is 0.
#[derive(clap::Args, Clone, Copy)]
pub struct Rates {
    /// Compile one program in N with the optimal solver too
    #[arg(long, default_value_t = 9, value_name = "N")]
    pub optimal: u64,
    /// Compare one in N with the host's C compiler
    #[arg(long, default_value_t = 23, value_name = "N")]
    pub host: u64,
    /// Compile one in N as C, with clang, if it is Kudzul-C
    #[arg(long, default_value_t = 29, value_name = "N")]
    pub clang: u64,
    /// Let one in N of the programs that are aimed at a tile's features, and half as many loop nests
    /// and control programs, use C beyond Kudzul-C
    #[arg(long, default_value_t = 3, value_name = "N")]
    pub full_c: u64,
    /// Give one tile in N loop nests to vectorise, and no other programs; 1 runs only those
    #[arg(long, default_value_t = 4, value_name = "N")]
    pub nests: u64,
    /// Let one in N of the other programs be control code, with branches, calls and recursion
    #[arg(long, default_value_t = 3, value_name = "N")]
    pub control: u64,
    /// Give one tile in N several sequencers, and map most loops that can be, whether or not that pays
    #[arg(long, default_value_t = 7, value_name = "N")]
    pub streams: u64,
    /// Schedule one listing in N again
    #[arg(long, default_value_t = 13, value_name = "N")]
    pub again: u64,
    /// The optimal solver's share of its usual budget
    #[arg(long, default_value_t = 0.012)]
    pub effort: f64,
}

#[derive(Clone)]
pub struct Pair {
    pub sample: Sample,
    is_nest: bool,
    maps_eagerly: bool,
    pub tile: Tile,
    pub features: Features,
    level: OptLevel,
    pub objective: Objective,
    /// The optimal solver's share of its usual budget, if it is to run.
    pub effort: Option<f64>,
    asks_host: bool,
    reschedules: bool,
}

pub fn cases(rates: Rates, allowed: Features) -> impl FnMut(u64) -> Pair {
    use {Objective::*, OptLevel::*};
    let mut tiles = driver::tiles(move |rng| {
        let features = allowed.some(rng);
        (Tile::with(features, rng, &ANY), features)
    });
    let mut vector_tiles = driver::tiles(move |rng| Tile::for_vectors(allowed, rng));
    let mut stream_tiles = driver::tiles(move |rng| Tile::for_streams(allowed, rng));
    move |seed| {
        let rng = &mut Rng::with_seed(seed);
        let is_turn_of = |period: u64| seed.checked_rem(period) == Some(0);
        let is_tiles_turn_of =
            |period| (seed / driver::SEEDS_PER_TILE).checked_rem(period) == Some(0);
        let (is_nest, has_streams) = (
            is_tiles_turn_of(rates.nests),
            is_tiles_turn_of(rates.streams),
        );
        let is_mapped = has_streams && rng.u8(..4) > 0;
        let (tile, features) = if has_streams {
            stream_tiles(seed)
        } else if is_nest {
            vector_tiles(seed)
        } else {
            tiles(seed)
        };
        let isa = &tile.target.isa;
        let is_control = !is_nest && rates.control > 0 && rng.u64(..rates.control) == 0;
        let mut sample = if is_mapped {
            Sample::mapped(rng, is_turn_of(rates.full_c))
        } else if is_nest {
            Sample::nests(rng, is_turn_of(2 * rates.full_c))
        } else if is_control {
            Sample::control(rng, is_turn_of(2 * rates.full_c))
        } else if features != Features::NONE && rng.u8(..5) < 3 {
            Sample::kernels(rng, isa, features, is_turn_of(rates.full_c))
        } else {
            Sample::any(rng, isa)
        };
        if sample.language == "kc" && is_turn_of(rates.clang) {
            sample.language = "c";
        }
        let (level, objective) =
            match has_streams || is_nest && rng.u8(..20) > 0 || is_control && rng.u8(..3) > 0 {
                true => (O2, Time),
                false => (
                    pick(rng, &[O0, O1, O2, O2]),
                    pick(rng, &[Time, Time, Time, Bundles, Instructions]),
                ),
            };
        Pair {
            sample,
            is_nest: is_nest || is_mapped,
            maps_eagerly: has_streams && rng.u8(..8) > 0,
            tile,
            features,
            level,
            objective,
            effort: is_turn_of(rates.optimal).then_some(rates.effort),
            asks_host: is_turn_of(rates.host),
            reschedules: is_turn_of(rates.again),
        }
    }
}

/// The arguments of a run that ends well, and what it prints.
pub type Run<'a> = (&'a [Input], String);

impl Case for Pair {
    fn check(&self, tally: &mut Tally) -> Result<(), Failure> {
        let source = self.source();
        let fast = self.compile(&source, Solver::Fast, self.objective)?;
        let runs = self.verify(&fast)?;
        let report = fast.report();
        tally.add(&format!("as .{}", self.sample.language), 1);
        tally.add(&format!("at -{:?}", self.level), 1);
        tally.add("runs beside the interpreter", runs.len() as u64);
        tally.note("with one-cycle buses", !self.tile.design.bus_holds);
        let pipelines = report.loops.iter().any(|it| it.pipelined);
        tally.note("with a pipelined loop", pipelines);
        check_bound(&report, report.cost)?;
        let remarks = (report.loops.iter().flat_map(|it| &it.remarks))
            .chain(report.reshaped.iter().flat_map(|it| &it.remarks));
        let mapped = Vec::from_iter(remarks.filter(|it| it.starts_with("It is mapped")));
        tally.note(
            "on a tile with several sequencers",
            self.tile.target.datapath.sequencers() > 1,
        );
        for words in [
            "mapped",
            "reduction",
            "take turns",
            "iterations apart",
            "the output",
        ] {
            tally.note(
                &format!("with a mapped loop whose remark says `{words}`"),
                mapped.iter().any(|it| it.contains(words)),
            );
        }
        for feature in self.features.iter() {
            tally.add(&format!("on a tile with `{feature}`"), 1);
        }
        for kind in coverage::issued(&fast, &self.tile, &runs) {
            tally.add(&format!("issued {kind}"), 1);
            if self.is_nest && kind.starts_with(coverage::VECTOR) {
                tally.add(&format!("loop nests that issued {kind}"), 1);
            }
        }
        if self.is_nest {
            tally.add("loop nests", 1);
            tally.note(
                "loop nests on a built-in tile",
                self.tile.design.built_in.is_some(),
            );
            tally.note(
                "loop nests with a run left out",
                runs.len() < self.sample.runs.len(),
            );
        }

        if let (true, Some(in_c), Some((inputs, printed))) =
            (self.asks_host, &self.sample.in_c, runs.last())
        {
            let expected = host::output(in_c, inputs).map_err(|it| Failure::new("the host", it))?;
            check_output("the host", printed, &expected)?;
            tally.add("compared with the host", 1);
        }
        let listing = Source::new("listing.s", fast.assembly());
        let reread = Program::from_assembly(&listing, &self.tile.target);
        let reread = reread.map_err(|error| Failure::of("the listing", error))?;
        check_runs("the listing", &reread, &runs[..runs.len().min(1)])?;
        if self.reschedules {
            match self.compile(&listing, Solver::Fast, self.objective) {
                // The manual excepts listings with computed branches, destinations or narrow units.
                Err(it) if it.kind.ends_with("cannot be scheduled again") => {}
                again => {
                    check_runs("the listing scheduled again", &again?, &runs)?;
                    tally.add("scheduled again", 1);
                }
            }
        }
        if self.effort.is_some() {
            self.check_optimal(&source, &report, &runs, tally)?;
        }
        Ok(())
    }

    fn smaller(&self, skip: usize) -> impl Iterator<Item = Option<Pair>> {
        let texts = shrink::smaller_texts(&self.sample.text);
        let designs = self.tile.design.simpler();
        let runs = self
            .sample
            .runs
            .iter()
            .filter(|_| self.sample.runs.len() > 1);
        let past_runs = skip.saturating_sub(runs.clone().count());
        let past_designs = past_runs.saturating_sub(designs.len());
        let with_run = |run: &Vec<Input>| {
            let mut pair = self.clone();
            pair.sample.runs = vec![run.clone()];
            Some(pair)
        };
        let with_text = |text: String| {
            let mut pair = self.clone();
            // The C version of a MIR program cannot be shrunk along with it.
            pair.sample.in_c = (pair.sample.language != "mir").then(|| text.clone());
            pair.sample.text = text;
            Some(pair)
        };
        let with_design = |design| {
            let tile = Tile::valid(design)?;
            Some(Pair {
                tile,
                ..self.clone()
            })
        };
        let programs = texts.into_iter().skip(past_designs).map(with_text);
        let tiles = designs.into_iter().skip(past_runs).map(with_design);
        runs.skip(skip).map(with_run).chain(tiles).chain(programs)
    }

    fn files(&self) -> Vec<(String, String)> {
        let mut files = driver::tile_files(&self.tile);
        files.push((self.file_name(), self.sample.text.clone()));
        let objective = format!("{:?}", self.objective).to_lowercase();
        let mut commands = String::new();
        for inputs in &self.sample.runs {
            let (file, level) = (self.file_name(), self.level);
            commands += &format!("bowyer run {file} --target tile.yaml -{level:?} --verify");
            commands += if self.maps_eagerly {
                " --map-eagerly"
            } else {
                ""
            };
            commands += &format!(" --objective {objective} \"$@\" --");
            for input in inputs {
                commands += &match input {
                    Input::Integer(number) => format!(" {number}"),
                    Input::Array(numbers) => {
                        let name = format!("array-{}.txt", files.len());
                        let text = numbers.iter().map(|it| format!("{it}\n")).collect();
                        files.push((name.clone(), text));
                        format!(" @{name}")
                    }
                };
            }
            commands.push('\n');
        }
        files.push(("run.sh".into(), commands));
        files
    }
}

impl Pair {
    fn file_name(&self) -> String {
        format!("program.{}", self.sample.language)
    }

    pub fn source(&self) -> Source {
        Source::new(self.file_name(), &*self.sample.text)
    }

    pub fn compile(
        &self,
        source: &Source,
        solver: Solver,
        objective: Objective,
    ) -> Result<Program<'_>, Failure> {
        let mut options = Options::default();
        (options.opt_level, options.objective) = (self.level, objective);
        options.solver = solver;
        options.effort = self.effort.filter(|_| solver == Solver::Optimal);
        options.maps_eagerly = self.maps_eagerly;
        options.listing_tile = source
            .path()
            .ends_with("listing.s")
            .then(|| &*self.tile.target);
        let input = if options.listing_tile.is_some() {
            "listing"
        } else {
            "program"
        };
        let stage = format!("{solver:?} on the {input}");
        compile(std::slice::from_ref(source), &self.tile.target, &options)
            .map_err(|error| Failure::of(&stage, error))
    }

    /// Leaves out the runs that the interpreter cannot finish either.
    pub fn verify(&self, program: &Program) -> Result<Vec<Run<'_>>, Failure> {
        let mut runs = Vec::new();
        for inputs in &self.sample.runs {
            let mut limits = RunOptions::default();
            // The interpreter takes many steps for each cycle that it is allowed.
            limits.cycle_limit = CYCLE_LIMIT / if self.is_nest { 200 } else { 1000 };
            if program
                .profile(&bowyer_random::arguments(inputs), &limits)
                .is_ok()
            {
                runs.push((&inputs[..], output("the run", program, inputs, true)?));
            }
        }
        Ok(runs)
    }

    fn check_optimal(
        &self,
        source: &Source,
        fast: &Report,
        runs: &[Run],
        tally: &mut Tally,
    ) -> Result<(), Failure> {
        let program = self.compile(source, Solver::Optimal, self.objective)?;
        for (inputs, _) in runs {
            output("the optimal run", &program, inputs, true)?;
        }
        let best = program.report();
        if best.cost > fast.cost {
            let details = format!("{best}\n{fast}");
            return Err(Failure::new("optimal is worse than fast", details));
        }
        check_bound(&best, best.cost)?;
        check_bound(fast, best.cost)?;
        // Only at this level is every objective given the same operations to schedule.
        if self.level == OptLevel::O0 && self.objective != Objective::Time {
            let rival = self.compile(source, Solver::Optimal, Objective::Time)?;
            check_bound(&best, size(&rival.report(), self.objective))?;
        }
        if self.objective != Objective::Time && size(&best, self.objective) != best.cost {
            return Err(Failure::new("the cost is not the size", best));
        }
        tally.add("with the optimal solver", 1);
        tally.note("with the optimal solver, proved", best.optimal);
        tally.note("with the optimal solver, improved", best.cost < fast.cost);
        Ok(())
    }
}

fn size(report: &Report, objective: Objective) -> Option<f64> {
    Some(match objective {
        Objective::Bundles => report.bundles as f64,
        _ => report.instructions as f64,
    })
}

/// `achieved` is the cost of some schedule of the same problem.
fn check_bound(report: &Report, achieved: Option<f64>) -> Result<(), Failure> {
    if achieved < report.lower_bound || report.optimal && achieved < report.cost {
        let details = format!("a cost of {achieved:?} against {report}");
        return Err(Failure::new("a schedule beats a bound", details));
    }
    Ok(())
}

pub fn check_runs(stage: &str, program: &Program, runs: &[Run]) -> Result<(), Failure> {
    (runs.iter())
        .try_for_each(|run| check_output(stage, &run.1, &output(stage, program, run.0, false)?))
}

fn check_output(stage: &str, ours: &str, theirs: &str) -> Result<(), Failure> {
    let details = || format!("{theirs}instead of\n{ours}");
    let differs = || Failure::new(&format!("{stage} prints something else"), details());
    (ours == theirs).then_some(()).ok_or_else(differs)
}

fn output(
    stage: &str,
    program: &Program,
    inputs: &[Input],
    verify: bool,
) -> Result<String, Failure> {
    let (mut options, mut printed) = (RunOptions::default(), Vec::new());
    (options.verify, options.cycle_limit) = (verify, CYCLE_LIMIT);
    let outcome = program.run(&bowyer_random::arguments(inputs), &mut printed, options);
    outcome.map_err(|error| Failure::of(stage, error))?;
    Ok(String::from_utf8_lossy(&printed).into())
}
