//! How often each bundle issues.

use bowyer_runtime::inspect::{self, Block, Code, Moment, Pipeline};
use bowyer_runtime::{Argument, Error, Program, Report, RunOptions};
use std::io::Write;
use std::ops::Range;

pub struct Counts {
    /// By bundle.
    pub issues: Vec<f64>,
    /// By bundle, how often control went from it to any bundle but the next.
    pub jumps: Vec<f64>,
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

    /// Also counts a run that faults, as far as it got. `on_issue` is told each cycle's bundle.
    pub fn until_stopped(
        program: &Program,
        arguments: &[Argument],
        output: &mut dyn Write,
        options: &RunOptions,
        mut on_issue: impl FnMut(usize),
    ) -> (Counts, Result<Report, Error>) {
        let bundles = program.report().bundles;
        let (mut counts, mut last) = (Counts::zero(bundles), None);
        let mut count = |Moment { bundle, .. }: Moment| {
            if let Some(last) = last.replace(bundle).filter(|last| last + 1 != bundle) {
                counts.jumps[last] += 1.0;
            }
            if bundle < bundles {
                counts.issues[bundle] += 1.0;
                on_issue(bundle);
            }
        };
        let ending = inspect::watch(program, arguments, output, options, &mut count);
        (counts, ending)
    }

    /// Estimates the counts from the frequencies that the compiler gave the blocks. The only jumps
    /// that it counts are those within a loop of one block.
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
        }
        counts
    }

    /// Each entry is taken to pass through the whole prologue, and to leave from the kernel.
    fn estimate_pipeline(&mut self, code: &Code, block: &Block, pipeline: &Pipeline, entries: f64) {
        let mut bundle = block.bundles.start;
        while bundle < block.bundles.end {
            self.issues[bundle] = entries;
            let branch = code.bundles[bundle].iter().find_map(|it| it.branch);
            let ahead = branch.map(|it| it.to).filter(|&to| to > bundle);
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
            jumps: vec![0.0; bundles],
        }
    }

    /// How often a block ran to its end. A pipelined loop counts once for each iteration.
    pub fn runs(&self, block: &Block) -> f64 {
        closing_bundles(block).fold(0.0, |sum, it| sum + self.issues[it])
    }

    /// How many of a block's runs were followed at once by another, which may overlap them.
    pub fn repeats(&self, block: &Block) -> f64 {
        let jumps = closing_bundles(block).map(|it| self.jumps[it]);
        block.repetition.as_ref().map_or(0.0, |_| jumps.sum())
    }

    /// The cycles spent in these bundles.
    pub fn cycles(&self, bundles: Range<usize>) -> f64 {
        self.issues[bundles].iter().fold(0.0, |sum, it| sum + it)
    }
}

/// The bundles of which one issues in each run of a block: its last, or in a pipeline each copy of
/// the loop's branch.
fn closing_bundles(block: &Block) -> impl Iterator<Item = usize> {
    match &block.pipeline {
        Some(pipeline) => pipeline.tests.clone().into_iter(),
        None => Vec::from_iter(block.bundles.clone().last()).into_iter(),
    }
}
