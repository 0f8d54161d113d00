//! How often each bundle issues.

use bowyer_runtime::inspect::{self, Block, Code, Moment, Pipeline};
use bowyer_runtime::{Argument, Error, Program, Report, RunOptions};
use std::io::Write;
use std::ops::Range;

pub struct Counts {
    pub issues: Vec<f64>,
    /// How often control went on to another bundle than the next.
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

    /// From the frequencies that the compiler gave the blocks. Only pipelines' jumps are counted.
    pub fn estimate(code: &Code) -> Counts {
        let mut counts = Counts::zero(code.bundles.len());
        for block in &code.blocks {
            match &block.pipeline {
                Some(it) => {
                    counts.estimate_pipeline(code, block.bundles.clone(), block.frequency, it)
                }
                None => counts.issues[block.bundles.clone()].fill(block.frequency),
            }
        }
        counts
    }

    /// Each entry is taken to pass the whole prologue, and to leave from the kernel.
    fn estimate_pipeline(&mut self, code: &Code, block: Range<usize>, trips: f64, it: &Pipeline) {
        let mut bundle = block.start;
        while bundle < block.end {
            self.issues[bundle] = it.entries;
            let branch = code.bundles[bundle].iter().find_map(|it| it.branch);
            let ahead = branch.map(|it| it.to).filter(|&to| to > bundle);
            self.jumps[bundle] = ahead.map_or(0.0, |_| it.entries);
            bundle = ahead.unwrap_or(bundle + 1);
        }
        let repeats = (trips - it.entries * it.tests.len() as f64).max(0.0);
        self.issues[it.kernel.clone()].fill(it.entries + repeats);
        self.jumps[it.kernel.end - 1] = repeats;
    }

    fn zero(bundles: usize) -> Counts {
        Counts {
            issues: vec![0.0; bundles],
            jumps: vec![0.0; bundles],
        }
    }

    /// Of a pipelined loop, its iterations. A block in which the run stopped was not run.
    pub fn runs(&self, block: &Block) -> f64 {
        match &block.pipeline {
            Some(it) => it.tests.iter().map(|&test| self.issues[test]).sum(),
            None => (block.bundles.clone().last()).map_or(0.0, |last| self.issues[last]),
        }
    }

    /// Those spent in these bundles.
    pub fn cycles(&self, bundles: Range<usize>) -> f64 {
        self.issues[bundles].iter().fold(0.0, |sum, it| sum + it)
    }
}
