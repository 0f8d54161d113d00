//! How often each bundle issues, and how long it stalls the tile.
//!
//! Time is charged to the first stream, whose bundles and stalls add up to the run's cycles.

use bowyer_model::{MOST_SEQUENCERS, Sequencers};
use bowyer_runtime::inspect::{self, Block, Code, Moment, Pipeline, Stall};
use bowyer_runtime::{Argument, Error, Program, Report, RunOptions};
use serde::Serialize;
use std::io::Write;
use std::ops::Range;

pub struct Counts {
    /// By bundle.
    pub issues: Vec<f64>,
    /// By bundle, those of its issues that were not the first stream's.
    pub alongside: Vec<f64>,
    /// By bundle, how often control went from it to any bundle but the next.
    pub jumps: Vec<f64>,
    /// By bundle, the cycles for which it has stalled the tile.
    pub stalls: Vec<StallCycles>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct StallCycles {
    pub branch: f64,
    pub bank: f64,
    #[serde(skip_serializing_if = "is_zero")]
    pub grid: f64,
}

fn is_zero(cycles: &f64) -> bool {
    *cycles == 0.0
}

impl StallCycles {
    pub fn total(self) -> f64 {
        self.branch + self.bank + self.grid
    }

    pub fn plus(self, other: StallCycles) -> StallCycles {
        StallCycles {
            branch: self.branch + other.branch,
            bank: self.bank + other.bank,
            grid: self.grid + other.grid,
        }
    }
}

impl Counts {
    /// Runs the program, which prints to `output`.
    pub fn measure(
        program: &Program,
        arguments: &[Argument],
        output: &mut dyn Write,
        options: &RunOptions,
    ) -> Result<(Counts, Report), Error> {
        let (counts, ending) = Counts::until_stopped(program, arguments, output, options, |_| {});
        Ok((counts, ending?))
    }

    /// Also counts a run that faults, as far as it got. `on_cycle` is shown each cycle.
    pub fn until_stopped(
        program: &Program,
        arguments: &[Argument],
        output: &mut dyn Write,
        options: &RunOptions,
        mut on_cycle: impl FnMut(&Moment),
    ) -> (Counts, Result<Report, Error>) {
        let bundles = program.report().bundles;
        let (mut counts, mut last) = (Counts::zero(bundles), LastBundles::default());
        let mut count = |moment: Moment| {
            let bundle = moment.bundle;
            if moment.stall.is_none() {
                last.follow(&moment, &mut counts.jumps);
            }
            if bundle < bundles {
                for other in moment.streams[1..]
                    .iter()
                    .filter(|_| moment.stall.is_none())
                {
                    counts.issues[other.bundle] += 1.0;
                    counts.alongside[other.bundle] += 1.0;
                }
                *match moment.stall {
                    None => &mut counts.issues[bundle],
                    Some(Stall::Branch) => &mut counts.stalls[bundle].branch,
                    Some(Stall::Bank) => &mut counts.stalls[bundle].bank,
                    Some(Stall::Grid) => &mut counts.stalls[bundle].grid,
                } += 1.0;
                on_cycle(&moment);
            }
        };
        let ending = inspect::watch(program, arguments, output, options, &mut count);
        (counts, ending)
    }

    /// Estimates the counts from the frequencies that the compiler gave the blocks. The only jumps
    /// that it counts are those within a loop of one block, and the only stalls those of branches.
    pub fn estimate(code: &Code) -> Counts {
        let mut counts = Counts::zero(code.bundles.len());
        for block in &code.blocks {
            let entries = block
                .repetition
                .as_ref()
                .map_or(block.frequency, |it| it.entries);
            if let Some(pipeline) = &block.pipeline {
                counts.estimate_pipeline(code, block, pipeline, entries);
            } else if let Some(last) = block.bundles.clone().last() {
                counts.issues[block.bundles.clone()].fill(block.frequency);
                counts.jumps[last] = block.frequency - entries;
            }
            if block.stream.is_some_and(|it| it > 0) {
                let bundles = block.bundles.clone();
                counts.alongside[bundles.clone()].copy_from_slice(&counts.issues[bundles]);
            }
        }
        counts.estimate_branch_stalls(code);
        counts
    }

    fn estimate_branch_stalls(&mut self, code: &Code) {
        for block in &code.blocks {
            for bundle in block.bundles.clone() {
                let taken = block
                    .pipeline
                    .as_ref()
                    .map_or(block.taken, |_| self.jumps[bundle]);
                let stall = code.branch(bundle).map_or(0, |(_, stall)| stall);
                self.stalls[bundle].branch = taken * f64::from(stall);
            }
        }
    }

    /// Each entry is taken to pass through the whole prologue, and to leave from the kernel.
    fn estimate_pipeline(&mut self, code: &Code, block: &Block, pipeline: &Pipeline, entries: f64) {
        let mut bundle = block.bundles.start;
        while bundle < block.bundles.end {
            self.issues[bundle] = entries;
            let label = code.branch(bundle).and_then(|it| it.0.label);
            // A branch that passes over the next test leaves the loop.
            let next_test = pipeline.tests.iter().find(|&&it| it > bundle);
            let ahead = label.filter(|to| *to > bundle && Some(to) <= next_test);
            self.jumps[bundle] = ahead.map_or(0.0, |_| entries);
            bundle = ahead.unwrap_or(bundle + 1);
        }
        let repeats = (block.frequency - entries * pipeline.tests.len() as f64).max(0.0);
        self.issues[pipeline.kernel.clone()].fill(entries + repeats);
        self.jumps[pipeline.kernel.end - 1] = repeats;
    }

    fn zero(bundles: usize) -> Counts {
        Counts {
            issues: vec![0.0; bundles],
            alongside: vec![0.0; bundles],
            jumps: vec![0.0; bundles],
            stalls: vec![StallCycles::default(); bundles],
        }
    }

    /// How often a block ran to its end. A pipelined loop counts once for each iteration.
    pub fn runs(&self, block: &Block) -> f64 {
        let closings = closing_bundles(block).map(|it| self.issues[it]);
        closings.sum::<f64>() + self.kept_iterations(block)
    }

    /// How many of a block's runs were followed at once by another, which may overlap them.
    pub fn repeats(&self, block: &Block) -> f64 {
        let jumps = closing_bundles(block).map(|it| self.jumps[it]);
        let repeats = jumps.sum::<f64>() + self.kept_iterations(block);
        block.repetition.as_ref().map_or(0.0, |_| repeats)
    }

    /// The first iterations of a pipeline that may start again count only in the runs that do not.
    fn kept_iterations(&self, block: &Block) -> f64 {
        let kept = block.pipeline.as_ref().and_then(|pipeline| {
            let (earlier, _) = pipeline.restart?;
            Some(earlier as f64 * self.jumps[pipeline.tests[earlier - 1]])
        });
        kept.unwrap_or(0.0)
    }

    /// The cycles spent in these bundles, their stalls included.
    pub fn cycles(&self, bundles: Range<usize>) -> f64 {
        let stalls = self.stalled(bundles.clone()).total();
        bundles.fold(stalls, |sum, it| sum + self.issues[it] - self.alongside[it])
    }

    pub fn stalled(&self, bundles: Range<usize>) -> StallCycles {
        (self.stalls[bundles].iter().copied()).fold(StallCycles::default(), StallCycles::plus)
    }
}

/// What each stream has issued in the cycle before, by its lowest sequencer.
#[derive(Default)]
struct LastBundles {
    bundles: [usize; MOST_SEQUENCERS as usize],
    leaders: Sequencers,
}

impl LastBundles {
    fn follow(&mut self, moment: &Moment, jumps: &mut [f64]) {
        let known = std::mem::take(&mut self.leaders);
        for stream in moment.streams {
            let leader = stream.sequencers.trailing_zeros();
            let last = std::mem::replace(&mut self.bundles[leader as usize], stream.bundle);
            if known >> leader & 1 == 1 && last + 1 != stream.bundle {
                jumps[last] += 1.0;
            }
            self.leaders |= 1 << leader;
        }
    }
}

/// The bundles of which one issues in each run of a block: its last, or in a pipeline each copy of
/// the loop's branch after which it cannot start again.
fn closing_bundles(block: &Block) -> impl Iterator<Item = usize> {
    match &block.pipeline {
        Some(Pipeline {
            tests,
            restart: Some((earlier, own)),
            ..
        }) => [&tests[*earlier..], &[*own]].concat().into_iter(),
        Some(pipeline) => pipeline.tests.clone().into_iter(),
        None => Vec::from_iter(block.bundles.clone().last()).into_iter(),
    }
}
