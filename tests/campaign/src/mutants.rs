//! Mutation testing of the checker. A schedule is damaged in small ways, and each mutant that the
//! checker accepts must behave as the original does.

use crate::driver::{Case, Failure, Tally};
use crate::pairs::{self, Pair, Rates, check_runs};
use bowyer_random::Features;
use bowyer_runtime::{Program, Solver, inspect};

const ATTEMPTS_PER_PAIR: usize = 30;

#[derive(Clone)]
pub struct Mutants {
    pair: Pair,
    seed: u64,
}

pub fn cases(rates: Rates, features: Features) -> impl FnMut(u64) -> Mutants {
    let mut pairs = pairs::cases(rates, features);
    move |seed| Mutants {
        pair: pairs(seed),
        seed,
    }
}

impl Case for Mutants {
    fn check(&self, tally: &mut Tally) -> Result<(), Failure> {
        let pair = &self.pair;
        let source = pair.source();
        let solver = pair.effort.map_or(Solver::Fast, |_| Solver::Optimal);
        let program = pair.compile(&source, solver, pair.objective)?;
        let runs = pair.verify(&program)?;
        for mutant in inspect::mutants(&program, self.seed, ATTEMPTS_PER_PAIR) {
            let reread = Program::from_assembly(&mutant.listing, &pair.tile.target);
            tally.note("mutants that the tile can issue", reread.is_ok());
            let behaves = reread
                .map_err(|error| Failure::of("the mutant", error))
                .and_then(|it| check_runs("the mutant", &it, &runs));
            tally.add("mutants", 1);
            tally.add(&format!("mutants with an instruction {}", mutant.way), 1);
            match (mutant.is_accepted, behaves) {
                (true, Ok(())) => tally.add("accepted and harmless", 1),
                (false, Ok(())) => tally.add("refused, though harmless in these runs", 1),
                (false, Err(_)) => tally.add("refused and harmful", 1),
                (true, Err(Failure { kind, details })) => {
                    let (before, after) = (program.assembly(), mutant.listing.text());
                    let details = format!("{kind}\n{details}\n{after}\ninstead of\n{before}");
                    return Err(Failure::new("a harmful mutant is accepted", details));
                }
            }
        }
        Ok(())
    }

    fn smaller(&self, skip: usize) -> impl Iterator<Item = Option<Self>> {
        let seed = self.seed;
        (self.pair.smaller(skip)).map(move |pair| Some(Mutants { pair: pair?, seed }))
    }

    fn files(&self) -> Vec<(String, String)> {
        self.pair.files()
    }
}
