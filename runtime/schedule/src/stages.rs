//! The stages of scheduling, in order: fold loops, route, then search.

use super::budget::{self, Budget, SECOND};
use super::draft::{Draft, route};
use super::exact::{self, Allowance, Ledger, Shown};
use super::modulo::{self, Loop};
use super::network::Network;
use super::problem::{Cost, Problem};
use super::{Progress, Schedule, Settings, Solver, code, lanes};
use bowyer_machine::lir::Program;
use bowyer_model::Target;
use std::time::Instant;

/// The share of the budget that the search for better kernels may take.
const KERNEL_SHARE: f64 = 0.6;
/// A program of more operations needs all its budget for one draft of each function.
const SMALL_PROGRAM: usize = 400;

pub fn schedule(
    program: &Program,
    target: &Target,
    settings: &Settings,
) -> Result<Schedule, String> {
    if settings.solver == Solver::Optimal {
        exact::check_environment()?;
    }
    let mut allowance = Allowance {
        settings,
        started: Instant::now(),
        spent: 0,
    };
    let network = &Network::new(target, settings.names_bus_sources);
    let no_route = || format!("the tile `{}` has no route for some value", target.name);
    let problems = (program.functions.values())
        .map(|function| Problem::new(function, target, network, settings.objective))
        .collect::<Result<Vec<_>, _>>()?;
    let mut loops: Vec<Vec<Loop>> = (program.functions.values().zip(&problems))
        .map(|(function, problem)| modulo::loops(function, problem, network))
        .collect();
    let (searches, functions) = (settings.solver == Solver::Optimal, 0..problems.len());

    // A loop is first pipelined only where no plain schedule could be as good.
    loops.iter_mut().flatten().for_each(|it| it.route(network));
    let cautious = |function: usize, loops: &[Vec<Loop>]| {
        let sure = loops[function].iter().filter(|it| it.surely_pays());
        Draft::new(function, &problems[function], sure, network)
    };
    let drafts: Vec<Draft> = functions.clone().map(|f| cautious(f, &loops)).collect();
    let ledgers = route(&drafts, network).ok_or_else(no_route)?;
    let mut field = Field {
        drafts: drafts.iter().collect(),
        ledgers,
    };
    if searches {
        (settings.on_progress)(Progress::of(&field.standings(&problems, &loops)));
    }

    // The others then compete with the plain schedules that they got.
    for (loops, ledger) in loops.iter_mut().zip(&field.ledgers) {
        for it in loops.iter_mut().filter(|it| !it.surely_pays()) {
            it.compete(ledger.plan.blocks[it.block].length, network);
        }
    }
    let bold = |function: usize, loops: &[Vec<Loop>]| {
        let is_doubtful = |it: &Loop| it.cost().is_some() && !it.surely_pays();
        (loops[function].iter().any(is_doubtful)).then(|| {
            Draft::new(
                function,
                &problems[function],
                loops[function].iter(),
                network,
            )
        })
    };
    let rivals: Vec<Draft> = functions.clone().filter_map(|f| bold(f, &loops)).collect();
    field
        .admit(&rivals, problems.len(), network)
        .ok_or_else(no_route)?;

    // So far both solvers agree, which is why the search is never worse than the router.
    let mut refolded = Vec::new();
    if searches {
        for function in search_kernels(&mut loops, network, &mut allowance) {
            field.dismiss_rival(function, problems.len());
            refolded.push(cautious(function, &loops));
            refolded.extend(bold(function, &loops));
        }
    }
    field
        .admit(&refolded, problems.len(), network)
        .ok_or_else(no_route)?;

    let blocks = problems.iter().flat_map(|problem| &problem.blocks);
    let is_small = blocks.map(|block| block.tasks.len()).sum::<usize>() <= SMALL_PROGRAM;
    let relaxed: Vec<Draft> = (functions.clone())
        .filter(|&f| searches && is_small && loops[f].iter().any(Loop::is_eligible))
        .map(|f| Draft::relaxed(f, &problems[f], &loops[f]))
        .collect();
    let mut witnesses = route(&relaxed, network).ok_or_else(no_route)?;
    if searches {
        if !is_small {
            field.ledgers.truncate(problems.len());
        }
        field.show(&problems, &loops);
        let count = field.ledgers.len();
        field.ledgers.append(&mut witnesses);
        exact::search(&mut field.ledgers, network, &allowance);
        witnesses = field.ledgers.split_off(count);
        field.put_cheapest_first(problems.len());
    }

    let mut standings = field.standings(&problems, &loops);
    for (draft, witness) in relaxed.iter().zip(witnesses) {
        let bound = &mut standings[draft.function].1;
        *bound = (*bound).max(witness.bound + draft.loop_cost);
    }
    let Progress { cost, lower_bound } = Progress::of(&standings);
    let code = |function: usize| {
        let Ledger { problem, plan, .. } = &field.ledgers[function];
        code::function(
            &problems[function],
            &loops[function],
            problem,
            plan,
            &field.drafts[function].pipelines,
            network,
        )
    };
    Ok(Schedule {
        functions: functions.map(code).collect(),
        cost,
        lower_bound,
        optimal: standings.iter().all(|(cost, bound)| cost == bound),
    })
}

/// Drafts with their schedules: one for each function, in order, and then their rivals.
struct Field<'a> {
    drafts: Vec<&'a Draft<'a>>,
    ledgers: Vec<Ledger<'a>>,
}

impl<'a> Field<'a> {
    fn admit(&mut self, rivals: &'a [Draft], functions: usize, network: &'a Network) -> Option<()> {
        self.ledgers.extend(route(rivals, network)?);
        self.drafts.extend(rivals);
        self.put_cheapest_first(functions);
        Some(())
    }

    fn dismiss_rival(&mut self, function: usize, functions: usize) {
        let mut rivals = functions..self.drafts.len();
        if let Some(rival) = rivals.find(|&it| self.drafts[it].function == function) {
            self.drafts.remove(rival);
            self.ledgers.remove(rival);
        }
    }

    fn cost(&self, index: usize) -> Cost {
        self.ledgers[index].cost() + self.drafts[index].loop_cost
    }

    fn put_cheapest_first(&mut self, functions: usize) {
        for rival in functions..self.ledgers.len() {
            let first = self.drafts[rival].function;
            if self.cost(rival) < self.cost(first) {
                self.drafts.swap(first, rival);
                self.ledgers.swap(first, rival);
            }
        }
    }

    /// Each function's cost, and a bound that holds whichever loops are pipelined.
    fn standings(&self, problems: &[Problem], loops: &[Vec<Loop>]) -> Vec<(Cost, Cost)> {
        let standing = |function: usize| {
            let ledger = &self.ledgers[function];
            let bound = block_by_block(&problems[function], &loops[function], ledger);
            (self.cost(function), bound.unwrap_or(ledger.bound))
        };
        (0..problems.len()).map(standing).collect()
    }

    /// Has the search report on the first draft of each function.
    fn show(&mut self, problems: &[Problem], loops: &[Vec<Loop>]) {
        for (function, ledger) in self.ledgers[..problems.len()].iter_mut().enumerate() {
            let bound = block_by_block(&problems[function], &loops[function], ledger);
            ledger.shown = bound.map_or(Shown::Own, |bound| Shown::AroundLoops {
                cost: self.drafts[function].loop_cost,
                bound,
            });
        }
    }
}

/// Where a loop may be pipelined, the ledger's own bound says nothing of other kernels than those
/// of its draft. But the floor of each other block still holds.
fn block_by_block(problem: &Problem, loops: &[Loop], ledger: &Ledger) -> Option<Cost> {
    let mut eligible = loops.iter().filter(|it| it.is_eligible()).peekable();
    eligible.peek()?;
    let mut floors = ledger.floors[..problem.blocks.len()].to_vec();
    eligible.for_each(|it| floors[it.block] = it.floor());
    Some(floors.iter().sum())
}

/// Returns the functions in which some loop got a better kernel.
fn search_kernels(
    loops: &mut [Vec<Loop>],
    network: &Network,
    allowance: &mut Allowance,
) -> Vec<usize> {
    let all = loops
        .iter_mut()
        .enumerate()
        .flat_map(|(function, loops)| loops.iter_mut().map(move |it| Some((function, it))));
    let mut all: Vec<_> = all.collect();
    let (work, alarm) = (
        (allowance.total() as f64 * KERNEL_SHARE) as u64,
        allowance.alarm(KERNEL_SHARE),
    );
    let shares = budget::shares(
        all.iter().flatten().map(|(_, it)| it.gap().sqrt()),
        work,
        SECOND / 4,
    );
    let jobs: Vec<_> = shares
        .into_iter()
        .filter_map(|(index, work)| Some((all[index].take()?, work)))
        .collect();
    let search = |((function, it), limit): ((usize, &mut Loop), u64), _: &dyn Fn(())| {
        let mut budget = Budget {
            alarm: alarm.clone(),
            limit,
            spent: 0,
            seed: 0,
        };
        (
            it.search(network, &mut budget).then_some(function),
            budget.spent,
        )
    };
    let outcomes = lanes::in_lanes(jobs.into_iter(), search, drop);
    allowance.spent += lanes::makespan(outcomes.iter().map(|outcome| outcome.1));
    let mut improved: Vec<usize> = outcomes
        .into_iter()
        .filter_map(|outcome| outcome.0)
        .collect();
    improved.sort_unstable();
    improved.dedup();
    improved
}
