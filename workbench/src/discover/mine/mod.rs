//! Makes candidates of the fragments of the programs' hot code, and picks those worth measuring.

mod accesses;
mod candidate;
mod computations;
mod lanes;
mod limits;
mod placement;

pub use candidate::{Candidate, Family};
pub use limits::most_registers;
pub use placement::unit_types;

use super::definition::Definition;
use super::pattern::Pattern;
use bowyer_model::Target;
use bowyer_runtime::inspect::HotCode;
use std::collections::{BTreeMap, HashMap};

/// A candidate that would spare less of a program's operations is not worth a trial there.
const LEAST_PROMISE: f64 = 0.01;
/// The programs share so many places in each class, but have one each at least.
const FAVOURITES: usize = 6;
/// Besides each program's favourites, so many are taken for what they promise over all programs.
const MOST_SHARED: usize = 24;

/// A 32-bit multiplication in one cycle, on the units that a candidate with a product would have.
pub fn multiplication(tile: &Target) -> Option<Definition> {
    let pattern = Pattern::product();
    let mut candidate = Candidate::new(
        pattern.define(vec![pattern.data_type(1)]),
        Family::Fused,
        0,
        0.0,
    );
    (candidate.pattern, candidate.definition.latency) = (Some(pattern), Some(1));
    placement::place(&mut candidate, tile).then_some(candidate.definition)
}

/// Each program comes with its index. `shares` has the weight of every program. Only candidates that are
/// `is_open` compete.
pub fn candidates(
    hot: &[(usize, Vec<HotCode>)],
    tile: &Target,
    shares: &[f64],
    is_open: impl Fn(&Candidate) -> bool,
) -> Vec<Candidate> {
    let mut found = computations::candidates(hot, tile);
    for (program, phases) in hot {
        for code in phases {
            found.extend(accesses::candidates(code, *program, tile));
            found.extend(lanes::candidates(code, *program, tile));
        }
    }
    let mut found = merged(found);
    found.retain_mut(|it| is_open(it) && placement::place(it, tile));
    shortlist(found, shares)
}

/// Joins the candidates that differ only in their types.
fn merged(found: Vec<Candidate>) -> Vec<Candidate> {
    let (mut all, mut places) = (Vec::<Candidate>::new(), HashMap::new());
    for candidate in found {
        let place = *places
            .entry(candidate.definition.identity())
            .or_insert(all.len());
        let Some(same) = all.get_mut(place) else {
            all.push(candidate);
            continue;
        };
        same.definition.add_types(&candidate.definition.types);
        for (program, promise) in candidate.promise {
            *same.promise.entry(program).or_default() += promise;
        }
    }
    all
}

/// How many of its class are tried for each of so many programs.
fn room(candidate: &Candidate, programs: usize) -> usize {
    // Single operators are no variants of each other, nor are the two senses of a branch.
    let is_single = candidate.pattern.as_ref().is_none_or(|it| it.size() <= 1);
    let least = if is_single || candidate.family == Family::Branch {
        6
    } else {
        1
    };
    least.max(FAVOURITES / programs)
}

fn shortlist(found: Vec<Candidate>, shares: &[f64]) -> Vec<Candidate> {
    let mut is_chosen = vec![false; found.len()];
    let best = |promise: &dyn Fn(&Candidate) -> f64| {
        let mut order = Vec::from_iter((0..found.len()).filter(|&it| promise(&found[it]) > 0.0));
        order.sort_by(|&a, &b| promise(&found[b]).total_cmp(&promise(&found[a])));
        order
    };
    for program in 0..shares.len() {
        let own = |it: &Candidate| {
            it.promise
                .get(&program)
                .map_or(0.0, |it| it - LEAST_PROMISE)
        };
        let mut taken = BTreeMap::<_, usize>::new();
        for index in best(&own) {
            let count = taken.entry(found[index].class()).or_default();
            is_chosen[index] |= *count < room(&found[index], shares.len());
            *count += 1;
        }
    }
    let shared = |it: &Candidate| {
        let total: f64 = it
            .promise
            .iter()
            .map(|(&program, it)| shares[program] * it)
            .sum();
        total * (it.promise.len() - 1) as f64
    };
    (best(&shared).into_iter().take(MOST_SHARED)).for_each(|it| is_chosen[it] = true);
    (found.into_iter().zip(is_chosen))
        .filter_map(|(it, is_chosen)| is_chosen.then_some(it))
        .collect()
}
