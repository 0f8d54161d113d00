//! Weighted MaxSAT by the core-guided OLL algorithm, with hardening.
//!
//! The cost is a constant plus the weights of the soft literals that are false. The solver is asked
//! to make them all true. If it cannot, it names a *core*, a set of them of which one must be false.
//! The least weight in the core then moves into the lower bound, and the core is relaxed to "at most
//! one is false", which becomes a soft literal itself.
//!
//! Searching from below suits scheduling, since most blocks meet their simple bound and the cores
//! are few. It also means that the bound is true whenever the budget ends.

use super::clauses::{ClauseSink, Counter, Lit};
use super::solver::{Answer, Sat};
use crate::problem::{Cost, index_types};
use cranelift_entity::PrimaryMap;
use std::cmp::Reverse;

index_types! {
    SequenceId;
}

/// Ever weaker soft literals of one weight. Each comes into play once the one before is in a core.
pub enum Sequence {
    Given(Vec<Lit>),
    /// That the count is at most this many, then one more, and so on.
    AtMost(Counter, usize),
}

struct SoftLiteral {
    literal: Lit,
    weight: Cost,
    /// Its sequence, and its position there.
    origin: (SequenceId, usize),
}

pub enum Outcome {
    /// The solver holds an assignment. If it `is_optimal`, it costs exactly the bound.
    Assignment {
        is_optimal: bool,
    },
    /// Nothing costs less than the ceiling.
    NoBetter,
    Stopped,
}

#[derive(Default)]
pub struct Minimiser {
    pub bound: Cost,
    /// Takes cores without shrinking them: quicker to a first assignment, but slower to a proof.
    pub keeps_large_cores: bool,
    /// Literals of no weight, which hold unless they are in the way of an optimum.
    pub preferred: Vec<Lit>,
    sequences: PrimaryMap<SequenceId, Sequence>,
    soft: Vec<SoftLiteral>,
    /// Cores whose weight is in the bound, but which have no counter yet. Putting that off until the
    /// next assignment keeps the cores meanwhile small and disjoint.
    uncounted: Vec<(Vec<Lit>, Cost)>,
    has_assignment: bool,
}

impl Minimiser {
    pub fn add(&mut self, sat: &mut Sat, sequence: Sequence, weight: Cost) {
        let id = self.sequences.push(sequence);
        self.add_soft(sat, (id, 0), weight);
    }

    fn add_soft(&mut self, sat: &mut Sat, origin: (SequenceId, usize), weight: Cost) {
        let (sequence, position) = origin;
        if position > 0
            && let Some(known) = self.soft.iter_mut().rfind(|it| it.origin == origin)
        {
            known.weight += weight;
            return;
        }
        let literal = match &mut self.sequences[sequence] {
            Sequence::Given(literals) => literals.get(position).copied(),
            Sequence::AtMost(counter, least) => counter.at_most(sat, *least + position),
        };
        (self.soft).extend(literal.map(|literal| SoftLiteral {
            literal,
            weight,
            origin,
        }));
    }

    /// Raises the bound until there is an assignment. After one, call again for a better one or, if
    /// clauses were added, for another.
    pub fn next(
        &mut self,
        sat: &mut Sat,
        ceiling: Cost,
        mut on_bound: impl FnMut(Cost),
    ) -> Outcome {
        if std::mem::take(&mut self.has_assignment) {
            self.count_cores(sat);
        }
        while self.bound < ceiling {
            self.harden(sat, ceiling - self.bound);
            self.soft.sort_by_key(|soft| Reverse(soft.weight));
            let soft = self.soft.iter().map(|soft| soft.literal);
            let assumed: Vec<Lit> = soft.chain(self.preferred.iter().copied()).collect();
            let core = match sat.solve(&assumed) {
                Answer::Unknown => return Outcome::Stopped,
                Answer::Sat => {
                    self.has_assignment = true;
                    let is_optimal = self.uncounted.is_empty();
                    return Outcome::Assignment { is_optimal };
                }
                Answer::Unsat if self.keeps_large_cores => sat.core(&assumed),
                Answer::Unsat => small_core(sat, &assumed),
            };
            if core.is_empty() {
                self.bound = ceiling;
            } else if core.iter().any(|it| self.preferred.contains(it)) {
                self.preferred.retain(|it| !core.contains(it));
            } else {
                self.relax_core(sat, core);
            }
            on_bound(self.bound.min(ceiling));
        }
        Outcome::NoBetter
    }

    /// Requires each soft literal whose loss alone would use up the gap to the ceiling.
    fn harden(&mut self, sat: &mut Sat, gap: Cost) {
        self.soft.retain(|soft| {
            if soft.weight >= gap {
                sat.add([soft.literal]);
            }
            (1..gap).contains(&soft.weight)
        });
    }

    fn count_cores(&mut self, sat: &mut Sat) {
        for (core, weight) in std::mem::take(&mut self.uncounted) {
            let lost = Counter::new(core.iter().map(|&literal| !literal).collect());
            self.add(sat, Sequence::AtMost(lost, 1), weight);
        }
    }

    fn relax_core(&mut self, sat: &mut Sat, core: Vec<Lit>) {
        let members = self.soft.iter_mut().filter(|it| core.contains(&it.literal));
        let members: Vec<_> = members.collect();
        let weight = members.iter().map(|it| it.weight).min().unwrap_or(0);
        let successors = members.into_iter().map(|soft| {
            soft.weight -= weight;
            (soft.origin.0, soft.origin.1 + 1)
        });
        for origin in successors.collect::<Vec<_>>() {
            self.add_soft(sat, origin, weight);
        }
        self.bound += weight;
        sat.add(core.iter().map(|&literal| !literal));
        if core.len() > 1 {
            self.uncounted.push((core, weight));
        }
    }
}

/// The solver's core, less the literals that a short search shows it can do without, lightest first.
fn small_core(sat: &mut Sat, assumptions: &[Lit]) -> Vec<Lit> {
    let mut core = sat.core(assumptions);
    for candidate in core.clone().into_iter().rev() {
        if core.len() == 1 || sat.is_spent() {
            break;
        }
        let mut others = core.clone();
        others.retain(|&literal| literal != candidate);
        if others.len() < core.len() && sat.refutes(&others) {
            core = sat.core(&others);
        }
    }
    core
}
