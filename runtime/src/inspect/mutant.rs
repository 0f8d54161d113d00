//! Damaged copies of a compiled program, with the checker's verdict on each.

use crate::Program;
use bowyer_ir::diagnostics::Source;
use bowyer_judge::check;
use bowyer_lower::link;

pub struct Mutant {
    /// What was done to one instruction.
    pub way: &'static str,
    pub listing: Source,
    pub is_accepted: bool,
}

/// Up to `attempts` copies, each with one instruction damaged. A listing that was not compiled has
/// none, since the checker has nothing to compare it with.
pub fn mutants(program: &Program, seed: u64, attempts: usize) -> Vec<Mutant> {
    let Some(compiled) = &program.compiled else {
        return Vec::new();
    };
    let target = program.target;
    let (listing, layout) = link::link(&compiled.lowered, &compiled.schedule.functions, target)
        .expect("it was linked when it was compiled");
    let mut rng = fastrand::Rng::with_seed(seed);
    let mutate = |_| {
        let mut damaged = listing.clone();
        let way = check::mutate(&mut damaged, 0..listing.bundles.len(), target, &mut rng)?;
        (damaged.bundles != listing.bundles).then(|| Mutant {
            way,
            is_accepted: check::check(&compiled.lowered, &damaged, &layout, target).is_ok(),
            listing: Source::new("mutant.s", damaged.display(target).to_string()),
        })
    };
    (0..attempts).filter_map(mutate).collect()
}
