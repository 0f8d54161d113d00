//! Finds the cheapest way for a tile to do each operation on 32-bit scalars.
//!
//! The goals that an operation's identities lead to are gathered, and their costs are lowered until
//! none changes, as in the Bellman-Ford algorithm. A term costs more than each of its steps, so the
//! chosen identities form no circle.

use super::identities::identities;
use super::native;
use super::term::{Goal, Step, Term};
use crate::select::Rules;
use bowyer_ir::{Binary, Cost, Op};
use rustc_hash::FxHashMap;

/// What a routine is taken to cost, besides the operations that it needs the tile to have.
const ROUTINE: Cost = Cost {
    operations: 40,
    latency: 60,
    work: 120,
    interval: 60.0,
    is_call: true,
};
/// What the routines are written with.
const ROUTINES_NEED: [Binary; 6] = {
    use Binary::*;
    [Add, Sub, And, Ne, LtS, LtU]
};
/// The work of two quick operations, which is the least that a product by a constant can be made of.
const TWO_OPERATIONS: u32 = 4;

#[derive(Clone)]
pub struct Plan {
    pub cost: Cost,
    /// `None` if the step is done as it is.
    pub term: Option<Term>,
}

#[derive(Default)]
pub struct Planner {
    /// Whether a product or a quotient by a constant is replaced even though the tile has it, if
    /// other operations are quicker.
    for_speed: bool,
    /// `None` if the tile has no way.
    plans: FxHashMap<Goal, Option<Plan>>,
}

impl Planner {
    pub fn new(for_speed: bool) -> Self {
        let plans = FxHashMap::default();
        Planner { for_speed, plans }
    }

    /// Whether the goal may be replaced on a tile that has it.
    pub fn may_improve(&self, (step, constant): &Goal) -> bool {
        let is_dear = |op: Binary| op == Binary::Mul || op.is_division();
        self.for_speed
            && constant.is_some()
            && matches!(*step, Step::Op(Op::Binary(op)) if is_dear(op))
    }

    pub fn plan(&mut self, goal: &Goal, rules: &mut Rules) -> Option<Plan> {
        if !self.plans.contains_key(goal) {
            let open = self.gather(goal, rules);
            while open
                .iter()
                .rev()
                .fold(false, |any, (goal, terms)| self.improve(goal, terms) | any)
            {}
        }
        self.plans[goal].clone()
    }

    /// Gives each new goal its cost on the tile, and lists the identities of those that may get a lower one.
    fn gather(&mut self, first: &Goal, rules: &mut Rules) -> Vec<(Goal, Vec<Term>)> {
        let (mut pending, mut open) = (vec![first.clone()], Vec::new());
        while let Some(goal) = pending.pop() {
            if self.plans.contains_key(&goal) {
                continue;
            }
            let cost = native::cost(rules, &goal);
            let plan = cost.map(|cost| Plan { cost, term: None });
            self.plans.insert(goal.clone(), plan);
            let is_product = goal.0 == Step::Op(Op::Binary(Binary::Mul));
            let least = if is_product {
                TWO_OPERATIONS
            } else {
                TWO_OPERATIONS / 2
            };
            if cost.is_none_or(|cost| cost.work > least && self.may_improve(&goal)) {
                let terms = identities(&goal);
                pending.extend(terms.iter().flat_map(Term::steps).filter_map(Term::goal));
                if matches!(goal.0, Step::Routine(_)) {
                    pending.extend(needs_of_routines());
                }
                open.push((goal, terms));
            }
        }
        open
    }

    fn improve(&mut self, goal: &Goal, terms: &[Term]) -> bool {
        let plan_of = |term: &Term| {
            let (cost, term) = (self.cost_of(term)?, Some(term.clone()));
            Some(Plan { cost, term })
        };
        let others = terms
            .iter()
            .filter(|term| term.goal().as_ref() != Some(goal));
        let best = match goal.0 {
            Step::Routine(_) => self.plan_of_routine(),
            _ => others.filter_map(plan_of).min_by_key(|plan| plan.cost.work),
        };
        let known = self.plans[goal].as_ref();
        let best = best.filter(|best| known.is_none_or(|it| best.cost.work < it.cost.work));
        best.is_some_and(|best| self.plans.insert(goal.clone(), Some(best)).is_some())
    }

    fn plan_of_routine(&self) -> Option<Plan> {
        let mut cost = ROUTINE;
        for need in needs_of_routines() {
            cost.work += self.plans[&need].as_ref()?.cost.work;
        }
        Some(Plan { cost, term: None })
    }

    fn cost_of(&self, term: &Term) -> Option<Cost> {
        let steps = term.steps();
        let (mut total, mut ready) = (Cost::default(), Vec::<u32>::new());
        for step in &steps {
            let own = self.plans[&step.goal()?].as_ref()?.cost;
            let inputs = steps.iter().zip(&ready);
            let is_input =
                |input: &Term| matches!(step, Term::Apply(_, args) if args.contains(input));
            let start = inputs
                .filter(|(input, _)| is_input(input))
                .map(|it| *it.1)
                .max();
            ready.push(start.unwrap_or(0) + own.latency);
            total = total.and(own, ready[ready.len() - 1]);
        }
        Some(total)
    }
}

fn needs_of_routines() -> impl Iterator<Item = Goal> {
    let ops = ROUTINES_NEED.map(Op::Binary).into_iter();
    ops.chain([Op::Select]).map(|op| (Step::Op(op), None))
}
