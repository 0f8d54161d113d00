//! Counts a schedule's cycles from how often each block runs, which no schedule changes.

use crate::analyze::Counts;
use bowyer_runtime::inspect::{Block, Code};

/// By block.
#[derive(Debug, PartialEq)]
pub struct Profile(Vec<BlockProfile>);

#[derive(Debug, PartialEq)]
struct BlockProfile {
    runs: f64,
    /// How often its closing branch is taken. That of a loop of one block leads back to it.
    taken: f64,
}

impl Profile {
    /// From a run of any schedule. It serves those with the same blocks, of which the same are empty.
    pub fn of(code: &Code, counts: &Counts) -> Self {
        let block = |block: &Block| {
            let (runs, first) = (counts.runs(block), block.bundles.start);
            let taken = match &block.pipeline {
                None => (block.bundles.clone().last()).map_or(0.0, |last| counts.jumps[last]),
                Some(it) if it.kernel.start == first => {
                    runs - counts.issues[first] + counts.jumps[it.kernel.end - 1]
                }
                Some(_) => runs - counts.issues[first],
            };
            BlockProfile { runs, taken }
        };
        Profile(code.blocks.iter().map(block).collect())
    }

    /// It is an estimate: each run of a pipelined loop is taken to pass the whole prologue.
    pub fn count(&self, code: &mut Code) -> Counts {
        for (block, own) in code.blocks.iter_mut().zip(&self.0) {
            (block.frequency, block.taken) = (own.runs, own.taken);
            if let Some(repetition) = &mut block.repetition {
                repetition.entries = own.runs - own.taken;
            }
        }
        Counts::estimate(code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Effort;
    use bowyer_runtime::{Argument, Prepared, RunOptions, Source, inspect};
    use bowyer_specgen::Spec;

    /// Its loops run from 0 to 39 times, and one ends on its data.
    const PROGRAM: &str = "int x[64]; int y[64];
        int main(int n) {
          int i, k, sum = 0;
          for (k = 0; k < n; k++) {
            for (i = 0; i < k; i++) y[i] = x[i] * k + y[i] + i;
            for (i = 0; y[i] > 100; i++) sum += y[i] / 7;
            if (sum & 1) printLn(sum);
            for (i = 0; i < 60; i++) sum = sum * 3 + (x[i] += y[i] & 7);
          }
          return sum;
        }";

    #[test]
    fn schedules_of_the_same_code_have_one_profile_which_counts_each_closely() {
        let tile = |links: &str| {
            let units = "[BR, {type: MEM, latency: 3}, ALU, DIST, ALU, SHIFT, ALU]";
            let text =
                format!("{{name: t, isa: black-arrow-0.5, registers: 8, {links}, units: {units}}}");
            Spec::parse(&text, "t.yaml").unwrap().into_target()
        };
        let tiles = [
            "buses: 3, neighbours: all",
            "buses: 2, neighbours: thesis",
            "buses: 1, neighbours: line",
        ]
        .map(tile);
        let (draft, sources) = (
            Effort::Draft.options(&Default::default()),
            [Source::new("p.kc", PROGRAM)],
        );
        let optimised = Prepared::new(&sources, &tiles[0], &draft)
            .unwrap()
            .optimise(&tiles[0], &draft)
            .unwrap();
        let mut runs = Vec::new();
        for (tile, effort) in tiles
            .iter()
            .flat_map(|it| [(it, Effort::Draft), (it, Effort::Fast)])
        {
            let options = effort.options(&Default::default());
            let program = optimised
                .lower(tile, &options)
                .unwrap()
                .schedule(tile, &options)
                .unwrap();
            let run = Counts::measure(
                &program,
                &[Argument::Integer(40)],
                &mut std::io::sink(),
                &RunOptions::default(),
            );
            let (mut code, (counts, report)) = (inspect::code(&program), run.unwrap());
            assert!(code.blocks.iter().any(|it| it.pipeline.is_some()));
            let profile = Profile::of(&code, &counts);
            let counted = profile.count(&mut code).cycles(0..code.bundles.len());
            assert!(
                (counted / report.cycles.unwrap() as f64 - 1.0).abs() < 0.03,
                "{counted} {:?}",
                report.cycles
            );
            runs.push((profile, code));
        }
        for (profile, code) in &runs[1..] {
            for (block, own) in profile.0.iter().enumerate() {
                let is_empty = [code, &runs[0].1]
                    .iter()
                    .any(|it| it.blocks[block].bundles.is_empty());
                assert!(
                    is_empty || *own == runs[0].0.0[block],
                    "{own:?} {:?}",
                    runs[0].0.0[block]
                );
            }
        }
    }
}
