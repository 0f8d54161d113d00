//! Solves one model: raises its bound, and refines it until the best schedule can be coloured.

use super::colour::Conflict;
use super::cores::{Minimiser, Outcome};
use super::extract;
use super::model::{Model, Shape};
use super::sat::Sat;
use crate::Objective;
use crate::budget::Budget;
use crate::network::{Network, Place};
use crate::plan::{BlockPlan, Plan};
use crate::problem::{Cost, Problem};
use crate::webs::Webs;
use rustc_hash::FxHashSet;

/// Models with more variables than about this many are not built; it keeps memory in bounds.
const LARGEST_MODEL: u64 = 300_000;
/// Roughly what building a model and finding a first solution costs, for each variable.
const WORK_PER_VARIABLE: u64 = 100;

pub struct Question<'a> {
    pub problem: &'a Problem,
    pub network: &'a Network,
    pub shapes: &'a [Shape],
    /// The files whose registers the model tells apart.
    pub split: &'a [Place],
    pub webs: Option<&'a Webs>,
    /// Only schedules that cost less than this are of interest.
    pub ceiling: Cost,
    pub scratch_slot: u32,
    pub purpose: Purpose,
    /// A schedule to search near.
    pub known: Option<&'a [BlockPlan]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Bound,
    /// A schedule, with no regard to the bound.
    Schedule,
    /// A schedule of one block in which at most so many tasks land in the last cycle.
    Ease {
        stragglers: usize,
    },
    /// The bound, and a schedule that meets it.
    Proof,
}

#[derive(Default)]
pub struct Finding {
    /// No schedule costs less.
    pub bound: Cost,
    pub plan: Option<Plan>,
    /// Whether the model had nothing more to give.
    pub is_final: bool,
    /// The blocks that the best solution needs a longer horizon for.
    pub overflowing: Vec<usize>,
    /// The files whose pooling made a solution unusable.
    pub troubled: Vec<Place>,
}

impl Question<'_> {
    /// The budget below which the model is not worth building; none if it is too large for any.
    pub fn least_work(&self) -> Option<u64> {
        let split = self
            .split
            .iter()
            .map(|&place| self.network.places[place].capacity as usize);
        let per_cycle = (self.network.links.len() * 2 + split.sum::<usize>() * 2) as u64;
        let mut variables = 0;
        for (block, shape) in self.problem.blocks.iter().zip(self.shapes) {
            let mut spans = vec![(0, 0); block.values.len()];
            for task in &block.tasks {
                task.uses.iter().for_each(|&value| {
                    spans[value].1 = spans[value].1.max(shape.horizon.saturating_sub(task.tail))
                });
                task.result
                    .into_iter()
                    .for_each(|value| spans[value].0 = task.head + 1);
            }
            for (value, (first, last)) in block.values.iter().zip(spans) {
                let last = if value.live_out {
                    shape.horizon + 1
                } else {
                    last
                };
                variables += u64::from(last.saturating_sub(first)) * per_cycle;
            }
        }
        (variables <= LARGEST_MODEL).then_some(variables * WORK_PER_VARIABLE)
    }

    /// Reports each better cost and bound to `watch` as it goes.
    pub fn answer(&self, budget: &mut Budget, watch: &mut dyn FnMut(Cost, Cost)) -> Finding {
        budget.seed += 1;
        let sat = Sat::new(&budget.alarm, budget.left(), budget.seed);
        let model = match Model::new(self.problem, self.network, self.shapes, self.split, sat) {
            Ok(model) => model,
            Err(work) => {
                budget.spent += work;
                return Finding::default();
            }
        };

        let mut solver = Solver {
            question: self,
            model,
            finding: Finding::default(),
            is_restricted: false,
            limited: FxHashSet::default(),
        };
        solver.model.steer(self.known);
        let mut minimiser = solver.model.objective();
        if let Purpose::Ease { stragglers } = self.purpose {
            solver.model.limit_stragglers(stragglers);
        }
        if !matches!(self.purpose, Purpose::Bound | Purpose::Proof) {
            solver.restrict();
            minimiser.is_hasty = self.problem.objective == Objective::Instructions;
        }
        solver.minimise(&mut minimiser, watch);
        budget.spent += solver.model.sat.work();
        solver.finding
    }
}

struct Solver<'a> {
    question: &'a Question<'a>,
    model: Model<'a>,
    finding: Finding,
    /// Whether the model has clauses that a real schedule may break. Its bound then proves nothing.
    is_restricted: bool,
    /// The blocks and banks whose occupancy is limited already.
    limited: FxHashSet<(usize, usize)>,
}

impl Solver<'_> {
    fn minimise(&mut self, minimiser: &mut Minimiser, watch: &mut dyn FnMut(Cost, Cost)) {
        let mut ceiling = self.question.ceiling;
        loop {
            let (is_true, known) = (!self.is_restricted, self.finding.bound);
            let mut on_bound = |bound| watch(ceiling, if is_true { bound } else { known });

            let outcome = minimiser.next(&mut self.model.sat, ceiling, &mut on_bound);
            if is_true {
                self.finding.bound = minimiser.bound.min(ceiling);
            }
            let Outcome::Model { is_best } = outcome else {
                self.finding.is_final = matches!(outcome, Outcome::NoBetter);
                return;
            };
            let overflowing = self.model.overflowing();
            if is_best && (!overflowing.is_empty() || self.question.purpose == Purpose::Bound) {
                (self.finding.overflowing, self.finding.is_final) = (overflowing, true);
                return;
            }
            if overflowing.is_empty() && self.question.purpose != Purpose::Bound {
                let is_usable = self.collect(is_best);
                let found = self
                    .finding
                    .plan
                    .as_ref()
                    .map(|plan| plan.score(self.question.problem).0);
                ceiling = ceiling.min(found.unwrap_or(ceiling));
                watch(ceiling, self.finding.bound);
                if is_best && is_usable {
                    self.finding.is_final = true;
                    return;
                }
            }
        }
    }

    /// Keeps the solver's schedule if it is the best so far, or refines the model against it.
    fn collect(&mut self, may_restrict: bool) -> bool {
        let Question {
            problem,
            network,
            ceiling,
            scratch_slot,
            ..
        } = *self.question;
        match extract::plan(&mut self.model, scratch_slot) {
            Ok(plan) if !plan.can_be_handed_over(problem, network) => {
                self.refine(Vec::new(), may_restrict);
                false
            }
            Ok(mut plan) => {
                let blocks = plan.blocks.iter_mut().zip(&problem.blocks);
                blocks
                    .filter(|(_, block)| !block.frame.is_window)
                    .for_each(|(plan, block)| plan.compact(block, network));
                let best = self
                    .finding
                    .plan
                    .as_ref()
                    .map_or((ceiling, 0), |best| best.score(problem));
                if plan.score(problem) < best {
                    self.finding.plan = Some(plan);
                }
                true
            }
            Err(conflicts) => {
                self.refine(conflicts, may_restrict || self.is_restricted);
                false
            }
        }
    }

    fn refine(&mut self, conflicts: Vec<Conflict>, may_restrict: bool) {
        let mut is_refined = false;
        for conflict in &conflicts {
            if let Conflict::Crowded { block, bank } = *conflict
                && self.limited.insert((block, bank))
            {
                self.model.limit_occupancy(block, bank);
                is_refined = true;
            }
        }
        if is_refined && !self.is_restricted || !may_restrict {
            return;
        }
        self.restrict();
        for conflict in conflicts {
            let bank = match conflict {
                Conflict::Crowded { .. } => continue,
                Conflict::Clash {
                    block,
                    bank,
                    values,
                } => {
                    self.model.take_turns(block, bank, &values);
                    bank
                }
                Conflict::Homeless { bank, stays } => {
                    self.model.forbid(bank, &stays);
                    bank
                }
            };
            let place = self.model.banks.all[bank].place;
            if !self.finding.troubled.contains(&place) {
                self.finding.troubled.push(place);
            }
        }
    }

    /// Gives each web one register in each pooled place, which avoids most conflicts in advance, and
    /// keeps values off the buses where the output's format asks for that.
    fn restrict(&mut self) {
        if std::mem::replace(&mut self.is_restricted, true) {
            return;
        }
        for literal in self.model.barred_entries() {
            self.model.sat.add([-literal]);
        }
        let Some(webs) = self.question.webs else {
            return;
        };
        let pools: Vec<usize> = (0..self.model.banks.all.len())
            .filter(|&b| self.model.banks.all[b].index.is_none())
            .collect();
        for (index, block) in self.question.problem.blocks.iter().enumerate() {
            let web = |&value: &usize| webs.of(block, value);
            let mut values: Vec<usize> = (0..block.values.len()).collect();
            values.sort_by_key(web);
            for members in values
                .chunk_by(|a, b| web(a) == web(b))
                .filter(|members| members.len() > 1)
            {
                pools
                    .iter()
                    .for_each(|&bank| self.model.take_turns(index, bank, members));
            }
        }
    }
}
