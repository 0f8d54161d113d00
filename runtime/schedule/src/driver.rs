//! The stages of scheduling, in order: find kernels for the loops, route, and search.
//!
//! Whether a pipeline pays depends on the code around it. So a function may be scheduled in several
//! variants, with more or fewer of its loops pipelined, and the cheapest is emitted.

use crate::budget::{self, Budget, Cancellation, SECOND, TotalBudget};
use crate::modulo::{Family, Loop};
use crate::problem::{Cost, CostRange, Network, Problem};
use crate::search::{self, Reported, SearchState};
use crate::settings::{Progress, Settings, Solver};
use crate::variant::{self, Original, RouterEffort, Variant};
use crate::{emit, parallel, sat};
use bowyer_machine::lir::{Function, FunctionCode, FunctionId, Program};
use bowyer_model::Target;
use cranelift_entity::{EntityRef, PrimaryMap};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

/// The share of the budget that the search for better kernels may take.
const KERNEL_SHARE: f64 = 0.6;
/// A program of more operations needs all its budget for one variant of each function.
const SMALL_PROGRAM: usize = 400;
/// What both solvers let the router spend at most on better kernels. Loops on vectors are larger, and hotter
/// than their estimated counts say.
const SCALAR_LOOPS_WORK: u64 = SECOND / 10;
const VECTOR_LOOPS_WORK: u64 = SECOND;
/// Within that, what it spends on a loop that could save all of the program's cost.
const WORK_PER_GAP: u64 = 3 * SECOND;

pub struct Schedule {
    pub functions: PrimaryMap<FunctionId, FunctionCode>,
    pub cost: f64,
    pub lower_bound: f64,
    pub optimal: bool,
}

pub fn schedule(
    program: &Program,
    target: &Target,
    settings: &Settings,
) -> Result<Schedule, String> {
    if settings.solver == Solver::Optimal {
        sat::check_environment()?;
    }
    let started = Instant::now();
    let mut networks = BTreeMap::new();
    for limits in program.functions.values().map(|it| &it.register_limits) {
        let whole = || Network::new(target, settings.joins_clear_buses);
        (networks.entry(limits)).or_insert_with(|| whole().limited_to(limits));
    }
    let network_of = |function: &Function| &networks[&function.register_limits];
    let attempt = |overlaps: bool| {
        let mut has_flights = false;
        let problem = |function| {
            let network = network_of(function);
            let mut problem = Problem::new(program, function, target, network, settings.objective)?;
            has_flights |= overlaps && problem.add_flights(function, network);
            Ok(problem)
        };
        let problems = program.functions.values().map(problem);
        let problems = problems.collect::<Result<Vec<_>, String>>()?;
        let functions = program.functions.iter().zip(&problems);
        let functions = functions.map(|((id, function), problem)| {
            let network = network_of(function);
            let loops = Loop::all(function, problem, target, network);
            Original {
                id,
                problem,
                network,
                loops,
            }
        });
        let budget = TotalBudget {
            settings,
            started,
            spent: 0,
        };
        Ok::<_, String>((run(&mut functions.collect::<Vec<_>>(), budget), has_flights))
    };
    // A tile with few paths may have no way to issue a branch and a load together.
    let schedule = match attempt(settings.overlaps_blocks)? {
        (None, true) => attempt(false)?.0,
        (schedule, _) => schedule,
    };
    schedule.ok_or_else(|| format!("the tile `{}` has no route for some value", target.name))
}

fn run(functions: &mut [Original], mut budget: TotalBudget) -> Option<Schedule> {
    let searches = budget.settings.solver == Solver::Optimal;
    let whole = functions
        .iter()
        .map(Original::min_cost)
        .sum::<Cost>()
        .max(1) as f64;
    let effort = RouterEffort {
        whole,
        share: if searches {
            1.0
        } else {
            budget.settings.effort
        },
    };
    route_loops(functions, effort);
    let safe: Vec<_> = functions.iter().map(|it| it.safe_pipelining()).collect();
    let mut candidates = Candidates::new(&safe, effort)?;
    let progress = Progress::total(&candidates.ranges(functions));
    tracing::debug!(?progress, "routed");
    if searches {
        (budget.settings.on_progress)(progress);
    }

    // The other loops now have plain schedules, which a pipeline may still beat.
    for (function, state) in functions.iter_mut().zip(&candidates.states) {
        for it in (function.loops.iter_mut()).filter(|it| !it.is_surely_profitable()) {
            it.plain_length = state.plan.blocks[it.block].length;
        }
    }
    route_loops(functions, effort);
    let (mut promising, mut marginal) = (Vec::new(), Vec::new());
    for (function, safe) in functions.iter().zip(&safe) {
        match function.is_worth_speculating(safe, whole) {
            true => promising.extend(function.speculative_pipelining(safe)),
            false => marginal.extend(function.speculative_pipelining(safe)),
        }
    }
    candidates.add(&promising)?;
    // So far both solvers agree, which is why the search is never worse than the router.
    if !searches {
        return Some(candidates.emit(functions, &candidates.ranges(functions)));
    }

    candidates.add(&marginal)?;
    let mut improved = Vec::new();
    for id in search_kernels(functions, &mut budget) {
        candidates.drop_alternative(id);
        let safe = functions[id.index()].safe_pipelining();
        let speculative = functions[id.index()].speculative_pipelining(&safe);
        improved.extend([Some(safe), speculative].into_iter().flatten());
    }
    candidates.add(&improved)?;

    let tasks: usize = functions.iter().map(|it| it.problem.task_count()).sum();
    let mut relaxations = Vec::new();
    if tasks <= SMALL_PROGRAM {
        let with_loops = functions.iter().filter(|it| it.may_pipeline());
        relaxations.extend(with_loops.map(Original::relaxation));
    } else {
        candidates.states.truncate(functions.len());
    }
    let ranges = candidates.search(functions, &relaxations, &budget)?;
    Some(candidates.emit(functions, &ranges))
}

/// Variants with their schedules: the cheapest of each function, in order, and then the alternatives.
struct Candidates<'a> {
    variants: Vec<&'a Variant<'a>>,
    states: Vec<SearchState<'a>>,
    functions: usize,
    effort: RouterEffort,
}

impl<'a> Candidates<'a> {
    fn new(variants: &'a [Variant], effort: RouterEffort) -> Option<Self> {
        Some(Candidates {
            variants: variants.iter().collect(),
            states: variant::route(variants, effort)?,
            effort,
            functions: variants.len(),
        })
    }

    fn add(&mut self, variants: &'a [Variant]) -> Option<()> {
        self.states.extend(variant::route(variants, self.effort)?);
        self.variants.extend(variants);
        self.put_cheapest_first();
        Some(())
    }

    fn drop_alternative(&mut self, function: FunctionId) {
        let mut alternatives = self.functions..self.variants.len();
        if let Some(found) = alternatives.find(|&it| self.variants[it].function == function) {
            self.variants.remove(found);
            self.states.remove(found);
        }
    }

    fn cost(&self, candidate: usize) -> Cost {
        self.states[candidate].cost() + self.variants[candidate].loop_cost
    }

    fn put_cheapest_first(&mut self) {
        for alternative in self.functions..self.states.len() {
            let first = self.variants[alternative].function.index();
            if self.cost(alternative) < self.cost(first) {
                self.variants.swap(first, alternative);
                self.states.swap(first, alternative);
            }
        }
    }

    /// How the cheapest variant of a function stands for all of them.
    fn reported(&self, function: &Original) -> Reported {
        let loop_cost = self.variants[function.id.index()].loop_cost;
        let bound = function.bound_over_all_variants(&self.states[function.id.index()]);
        bound.map_or(Reported::Own, |bound| Reported::WithLoops {
            loop_cost,
            bound,
        })
    }

    fn ranges(&self, functions: &[Original]) -> Vec<CostRange> {
        let range = |(it, state): (_, &SearchState)| self.reported(it).of(state.range());
        functions.iter().zip(&self.states).map(range).collect()
    }

    /// Searches on all the variants, and on the relaxations for their bounds alone.
    fn search(
        &mut self,
        functions: &[Original],
        relaxations: &'a [Variant],
        budget: &TotalBudget,
    ) -> Option<Vec<CostRange>> {
        for function in functions {
            self.states[function.id.index()].reported = self.reported(function);
        }
        let count = self.states.len();
        self.states
            .extend(variant::route(relaxations, self.effort)?);
        search::search(&mut self.states, budget);
        let relaxed = self.states.split_off(count);
        self.put_cheapest_first();
        let mut ranges = self.ranges(functions);
        for (variant, state) in relaxations.iter().zip(relaxed) {
            let bound = &mut ranges[variant.function.index()].bound;
            *bound = (state.proof.bound + variant.loop_cost).max(*bound);
        }
        Some(ranges)
    }

    fn emit(&self, functions: &[Original], ranges: &[CostRange]) -> Schedule {
        let Progress { cost, lower_bound } = Progress::total(ranges);
        tracing::debug!(cost, lower_bound, "scheduled");
        let cheapest = functions.iter().zip(&self.variants).zip(&self.states);
        let code = |((it, &variant), state)| emit::function(it, variant, state);
        Schedule {
            functions: cheapest.map(code).collect(),
            cost,
            lower_bound,
            optimal: ranges.iter().all(|it| it.cost == it.bound),
        }
    }
}

fn families<'f, 'a>(
    functions: &'f mut [Original<'a>],
    with_remainders: bool,
) -> Vec<Family<'f, 'a>> {
    Family::all(functions.iter_mut().flat_map(|function| {
        let (id, network) = (function.id, function.network);
        let loops = function.loops.iter_mut();
        (loops.filter(move |it| with_remainders || !it.is_remainder))
            .map(move |it| (id, it, network))
    }))
}

fn weighed<'f, 'a>(families: Vec<Family<'f, 'a>>) -> impl Iterator<Item = (Family<'f, 'a>, f64)> {
    families.into_iter().map(|it| {
        let weight = it.gap().sqrt();
        (it, weight)
    })
}

/// Finds first kernels for the loops that have IIs left to try, and then better ones where that gains
/// most of the program's cost.
fn route_loops(functions: &mut [Original], effort: RouterEffort) {
    let mut routed = families(functions, effort.share > 0.0);
    routed.retain_mut(Family::route);
    routed.retain(|_| effort.share > 0.0);
    let (vectors, scalars): (Vec<_>, Vec<_>) = routed.into_iter().partition(Family::has_vectors);
    let mut jobs = Vec::new();
    for (families, work) in [(vectors, VECTOR_LOOPS_WORK), (scalars, SCALAR_LOOPS_WORK)] {
        jobs.extend(budget::shares(weighed(families), work, work / 64));
    }
    let improve = |(mut it, work): (Family, u64), _: &dyn Fn(())| {
        let most = (WORK_PER_GAP as f64 * it.gap() / effort.whole) as u64;
        let work = (work.min(most) as f64 * effort.share) as u64;
        it.improve(&mut Budget::new(&Cancellation::default(), work, 0));
    };
    if !jobs.is_empty() {
        parallel::parallel_map(jobs.into_iter(), improve, drop);
    }
}

/// Returns the functions in which some loop got a better kernel.
fn search_kernels(functions: &mut [Original], total: &mut TotalBudget) -> BTreeSet<FunctionId> {
    let work = (total.work() as f64 * KERNEL_SHARE) as u64;
    let jobs = budget::shares(weighed(families(functions, true)), work, SECOND / 4);
    let cancellation = total.cancellation(KERNEL_SHARE);
    let search = |(mut it, work): (Family, u64), _: &dyn Fn(())| {
        let mut budget = Budget::new(&cancellation, work, 1);
        (it.search(&mut budget), budget.spent)
    };
    let outcomes = parallel::parallel_map(jobs.into_iter(), search, drop);
    total.spent += parallel::makespan(outcomes.iter().map(|&(_, spent)| spent));
    outcomes.into_iter().flat_map(|(ids, _)| ids).collect()
}
