//! The bottom-up search: core-guided minimisation (OLL), whose bound is true at every step.

use super::sat::{Answer, Counter, Lit, Sat};
use crate::problem::Cost;
use std::cmp::Reverse;

/// A sequence of ever weaker wishes. Each one that fails costs the scale's weight.
pub enum Scale {
    Ladder(Vec<Lit>),
    /// Wishes for a count of at most this many, then one more, and so on.
    Count(Counter, usize),
}

struct Wish {
    literal: Lit,
    weight: Cost,
    scale: usize,
    step: usize,
}

pub enum Outcome {
    /// The solver holds a model. It costs exactly the bound if it `is_best`.
    Model {
        is_best: bool,
    },
    /// Nothing costs less than the ceiling.
    NoBetter,
    Stopped,
}

#[derive(Default)]
pub struct Minimiser {
    pub bound: Cost,
    scales: Vec<Scale>,
    wishes: Vec<Wish>,
    /// Cores that are paid for but not yet counted; waiting keeps the next ones small and disjoint.
    uncounted: Vec<(Vec<Lit>, Cost)>,
    /// Wishes lighter than this wait until the heavier ones are settled.
    level: Cost,
    has_model: bool,
    /// Takes cores as they come: quicker to a first model, slower to a proof.
    pub is_hasty: bool,
}

impl Minimiser {
    pub fn new(bound: Cost) -> Self {
        Minimiser {
            bound,
            ..Minimiser::default()
        }
    }

    pub fn add(&mut self, sat: &mut Sat, scale: Scale, weight: Cost) {
        self.scales.push(scale);
        self.wish(sat, self.scales.len() - 1, 0, weight);
    }

    fn wish(&mut self, sat: &mut Sat, scale: usize, step: usize, weight: Cost) {
        if let Some(wish) = self
            .wishes
            .iter_mut()
            .rfind(|w| (w.scale, w.step) == (scale, step) && step > 0)
        {
            wish.weight += weight;
            return;
        }
        let literal = match &mut self.scales[scale] {
            Scale::Ladder(literals) => literals.get(step).copied(),
            Scale::Count(counter, least) => counter.at_most(sat, *least + step),
        };
        self.wishes.extend(literal.map(|literal| Wish {
            literal,
            weight,
            scale,
            step,
        }));
    }

    /// Raises the bound until there is a model. After one, call again for a better one or, if
    /// clauses were added, for another.
    pub fn next(
        &mut self,
        sat: &mut Sat,
        ceiling: Cost,
        on_bound: &mut dyn FnMut(Cost),
    ) -> Outcome {
        if std::mem::take(&mut self.has_model) {
            self.deepen(sat);
        }
        loop {
            if self.bound >= ceiling {
                return Outcome::NoBetter;
            }
            // Failing such a wish would already cost as much as the ceiling.
            for wish in self
                .wishes
                .iter_mut()
                .filter(|wish| wish.weight >= ceiling - self.bound)
            {
                sat.add([wish.literal]);
                wish.weight = 0;
            }
            self.wishes.retain(|wish| wish.weight > 0);
            self.wishes.sort_by_key(|wish| Reverse(wish.weight));
            let active = self.wishes.iter().filter(|wish| wish.weight >= self.level);
            let assumptions: Vec<Lit> = active.map(|wish| wish.literal).collect();
            match sat.solve(&assumptions) {
                Answer::Unknown => return Outcome::Stopped,
                Answer::Sat => {
                    self.has_model = true;
                    let is_best =
                        self.uncounted.is_empty() && assumptions.len() == self.wishes.len();
                    return Outcome::Model { is_best };
                }
                Answer::Unsat => {
                    let core = if self.is_hasty {
                        sat.core(&assumptions)
                    } else {
                        shrink(sat, &assumptions)
                    };
                    if core.is_empty() {
                        self.bound = ceiling;
                    } else {
                        self.pay(sat, core);
                    }
                    on_bound(self.bound.min(ceiling));
                }
            }
        }
    }

    fn deepen(&mut self, sat: &mut Sat) {
        if self.uncounted.is_empty() {
            let lighter = self
                .wishes
                .iter()
                .map(|wish| wish.weight)
                .filter(|&weight| weight < self.level);
            self.level = lighter.max().unwrap_or(0);
        }
        for (core, weight) in std::mem::take(&mut self.uncounted) {
            let failures = Counter::new(core.iter().map(|&literal| -literal).collect());
            self.add(sat, Scale::Count(failures, 1), weight);
        }
    }

    /// One wish of the core must fail: that much of each one's weight moves into the bound.
    fn pay(&mut self, sat: &mut Sat, core: Vec<Lit>) {
        let members: Vec<usize> = (0..self.wishes.len())
            .filter(|&w| core.contains(&self.wishes[w].literal))
            .collect();
        let weight = members
            .iter()
            .map(|&w| self.wishes[w].weight)
            .min()
            .unwrap_or(0);
        self.bound += weight;
        for &member in &members {
            self.wishes[member].weight -= weight;
        }
        for member in members {
            let Wish { scale, step, .. } = self.wishes[member];
            self.wish(sat, scale, step + 1, weight);
        }
        sat.add(core.iter().map(|&literal| -literal));
        if core.len() > 1 {
            self.uncounted.push((core, weight));
        }
    }
}

/// The failed assumptions, less those that a short search shows to be innocent, lightest first.
fn shrink(sat: &mut Sat, assumptions: &[Lit]) -> Vec<Lit> {
    let mut core = sat.core(assumptions);
    for suspect in core.clone().into_iter().rev() {
        if core.len() == 1 || sat.is_spent() {
            break;
        }
        let others: Vec<Lit> = core
            .iter()
            .copied()
            .filter(|&literal| literal != suspect)
            .collect();
        if others.len() < core.len() && sat.refutes(&others) {
            core = sat.core(&others);
        }
    }
    core
}
