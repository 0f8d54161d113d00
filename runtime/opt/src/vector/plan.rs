//! Writes a loop in several ways, and keeps the one that is estimated to be quickest.

use super::build::Builder;
use super::emit::{Layout, Subject};
use super::graph::{Graph, Kind};
use super::legality::{Check, Legality, MOST_ITERATIONS};
use super::machine::Machine;
use super::recurrences::{Class, Recurrences};
use super::region::{Refusal, Region};
use super::shapes::Shapes;
use super::skeleton::{Plan, Skeleton, Task, most_iterations};
use super::streams::Streams;
use super::{idioms, widths};
use crate::analysis::throughput::Timing;
use bowyer_ir::{Block, Function, Unrolling, Vectorising};
use bowyer_model::Isa;
use rustc_hash::FxHashMap;

/// Estimates are rough, and code grows, so a plan must take at most this share of the plain loop's time.
const WORTHWHILE: f32 = 0.85;
const WORTHWHILE_IN_SCALARS: f32 = 0.75;
/// A run of unknown length goes to the plain loop if it is shorter than this, whatever the estimate.
const SHORTEST_RUN: u32 = 9;
/// A loop of unknown length may have runs of this length, in this share of its uses.
const LONG_RUNS: (u32, f32) = (448, 0.25);
/// The registers that one node's lanes may take.
const MOST_PARTS: usize = 8;
/// How many graphs are tried with every number of iterations.
const FINALISTS: usize = 2;

pub struct Choice {
    pub skeleton: Skeleton,
    pub cycles: f32,
    pub has_vectors: bool,
    /// The shortest run that it takes.
    pub least: u32,
}

/// The estimated cycles of a skeleton's parts.
#[derive(Clone, Copy)]
struct Estimate {
    once: f32,
    group: Timing,
}

pub struct Planner<'p, 'a> {
    region: &'p Region<'a>,
    streams: &'p Streams,
    legality: &'p Legality,
    machine: Machine<'p>,
    isa: &'p Isa,
    plain: Timing,
    bounds: [u32; 2],
    trips: f32,
    may_run_long: bool,
}

/// One way to see the loop in lanes.
struct Variant<'v> {
    graph: Graph,
    recurrences: &'v Recurrences,
    realigns_loads: bool,
}

struct Trial {
    skeleton: Skeleton,
    estimate: Estimate,
    cycles: f32,
    variant: usize,
}

/// `plain` is the loop's timing as it is, and the second result is the same with its accesses in order.
pub fn choose(
    region: &Region,
    machine: Machine,
    isa: &Isa,
    plain: &mut Timing,
) -> Result<Choice, Refusal> {
    let induction = region.induction.expect("it is a loop");
    let streams = Streams::new(region);
    let legality =
        Legality::new(region, &streams).inspect_err(|_| *plain = in_sequence(region, *plain))?;
    if legality.checks.iter().any(|it| {
        matches!(it, Check::Distance(_))
            || matches!(*it, Check::Apart(_, other) if !streams.streams[other].is_store)
    }) {
        *plain = in_sequence(region, *plain);
    }
    let strides = streams
        .streams
        .values()
        .filter(|it| !it.is_guarded() && induction.always_runs(it.block))
        .filter_map(|it| it.stride);
    let longest = strides
        .map(i32::unsigned_abs)
        .max()
        .and_then(|it| machine.costs.memory.checked_div(it));
    let test = induction.test.as_ref().expect("the region is counted");
    let mut bounds = test.bounds(|it| region.range(it));
    if bounds[0] < bounds[1] {
        bounds[1] = bounds[1]
            .min(longest.map_or(u32::MAX, |it| it + 1))
            .max(bounds[0] + 1);
    }
    let trips = induction
        .expected_trips(region.function)
        .min(bounds[1] as f32)
        .max(bounds[0] as f32);
    let planner = Planner {
        region,
        streams: &streams,
        legality: &legality,
        machine,
        isa,
        plain: *plain,
        bounds,
        trips,
        may_run_long: region.is_inner_loop()
            && bounds[1] >= LONG_RUNS.0
            && induction.known_trips(region.function).is_none(),
    };
    // The bounds may have changed the count, but the survey compares plans at the expected one.
    let scale = plain.cycles(induction.expected_trips(region.function)) / plain.cycles(trips);
    planner.choose().map(|it| Choice {
        cycles: it.cycles * scale,
        ..it
    })
}

fn in_sequence(region: &Region, plain: Timing) -> Timing {
    if region.is_inner_loop() {
        plain.in_sequence()
    } else {
        plain
    }
}

impl Planner<'_, '_> {
    fn choose(&self) -> Result<Choice, Refusal> {
        let hints = self.region.back_edge().hints;
        let [reordered, sequential] = [true, false].map(|it| Recurrences::new(self.region, it));
        let may_vectorise = self.machine.size > 0 && hints.vectorising != Vectorising::Never;
        let variants = if may_vectorise && self.may_keep_order(&reordered) {
            self.variants(&reordered)
        } else {
            Vec::new()
        };
        let is_asked = !matches!(hints.vectorising, Vectorising::Auto | Vectorising::Never)
            || matches!(hints.unrolling, Unrolling::By(_));
        let limit = |share: f32| self.plain.cycles(self.trips) * if is_asked { 1.0 } else { share };
        if let Some(best) = self
            .best_in_lanes(&variants)
            .filter(|it| it.cycles < limit(WORTHWHILE))
        {
            return Ok(self.admit(&variants[best.variant], best));
        }
        if let Some(variant) = self.in_scalars(&sequential) {
            let counts = self.scalar_counts().into_iter();
            let trials =
                counts.flat_map(|count| self.try_endings(&variant, 0, count, Layout::Sequential));
            if let Some(best) =
                quickest(trials).filter(|it| it.cycles < limit(WORTHWHILE_IN_SCALARS))
            {
                return Ok(self.admit(&variant, best));
            }
        }
        let carried = reordered
            .all
            .iter()
            .filter(|it| matches!(it.kind, Class::Sequential));
        let mut names = carried.map(|it| self.region.function.names[it.param].as_deref());
        Err(match names.next() {
            _ if self.machine.size == 0 => "the tile has no vectors".into(),
            _ if !may_vectorise => "a pragma forbids that".into(),
            Some(Some(name)) => format!("each iteration needs `{name}` from the one before"),
            Some(None) => "each iteration needs a result of the one before".into(),
            None => "that is estimated to gain too little".into(),
        })
    }

    /// Lanes go through an outer loop's blocks together, so only within one can a lane wait for another.
    fn may_keep_order(&self, recurrences: &Recurrences) -> bool {
        let (region, function) = (self.region, self.region.function);
        let mut sequential = recurrences
            .all
            .iter()
            .filter(|it| matches!(it.kind, Class::Sequential));
        region.is_inner_loop()
            || sequential.all(|it| {
                let home = region.site(it.next).filter(|it| {
                    it.inst.is_some() && region.loops_around(it.block).next().is_none()
                });
                let reads = |block: Block| {
                    function.blocks[block]
                        .insts
                        .iter()
                        .flat_map(|inst| &inst.args)
                        .filter(|&&arg| arg == it.param.into())
                        .count()
                };
                home.is_some_and(|home| reads(home.block) == region.uses(it.param.into()) as usize)
            })
    }

    fn variants<'v>(&self, recurrences: &'v Recurrences) -> Vec<Variant<'v>> {
        let shapes = Shapes::new(self.region, self.streams);
        let build = |shapes| {
            Builder::new(self.region, self.streams, self.machine, shapes)
                .of_loop(recurrences, self.bounds[1])
        };
        let packed =
            build(Some(&shapes)).filter(|graph| graph.nodes.values().any(|it| it.members > 1));
        let graphs = build(None)
            .into_iter()
            .chain(packed)
            .flat_map(|it| with_widths(it, self.streams, self.machine));
        let mut variants = Vec::new();
        for graph in graphs {
            // Unaligned loads of overlapping windows can keep the memory ports busier than realigning does the rest.
            let twin = (self.machine.has_unaligned(false) && has_windows(&graph, self.streams))
                .then(|| (graph.clone(), true));
            let variant = |(graph, realigns_loads)| Variant {
                graph,
                recurrences,
                realigns_loads,
            };
            variants.extend([(graph, false)].into_iter().chain(twin).map(variant));
        }
        variants
    }

    fn in_scalars<'v>(&self, recurrences: &'v Recurrences) -> Option<Variant<'v>> {
        (!self.scalar_counts().is_empty() && self.may_keep_order(recurrences)).then_some(())?;
        let machine = Machine {
            size: 0,
            ..self.machine
        };
        let mut graph = Builder::new(self.region, self.streams, machine, None)
            .of_loop(recurrences, self.bounds[1])?;
        widths::assign(&mut graph, &Default::default(), self.streams, machine);
        Some(Variant {
            graph,
            recurrences,
            realigns_loads: false,
        })
    }

    /// A pipeline leaves unrolling little to gain, unless an iteration takes a single cycle. A copy
    /// of one iteration may gain from the checks.
    fn scalar_counts(&self) -> Vec<usize> {
        let checked = (!self.legality.checks.is_empty()).then_some(1);
        match self.region.back_edge().hints.unrolling {
            Unrolling::By(count) => checked.into_iter().chain([count.into()]).collect(),
            Unrolling::Auto if !self.region.is_inner_loop() => vec![2, 4],
            Unrolling::Auto if self.plain.interval < 2.0 + self.machine.costs.stall as f32 => {
                checked.into_iter().chain([2]).collect()
            }
            _ => checked.into_iter().collect(),
        }
    }

    /// Compares the graphs and the layouts at the natural count, and then other counts for the best.
    fn best_in_lanes(&self, variants: &[Variant]) -> Option<Trial> {
        let first = |(index, variant): (usize, &Variant)| {
            let mut counts = self.counts(&variant.graph).into_iter();
            let try_count = |count| {
                quickest(layouts(&variant.graph).flat_map(|layout| {
                    self.try_ending(variant, index, count, layout, true)
                        .or_else(|| self.try_ending(variant, index, count, layout, false))
                }))
            };
            Some((counts.find_map(try_count)?, counts))
        };
        let mut firsts: Vec<_> = variants.iter().enumerate().filter_map(first).collect();
        firsts.sort_by(|a, b| a.0.cycles.total_cmp(&b.0.cycles));
        let limit = 1.6 * firsts.first()?.0.cycles.min(self.plain.cycles(self.trips));
        let finalists = firsts
            .into_iter()
            .take(FINALISTS)
            .filter(|it| it.0.cycles < limit);
        quickest(finalists.flat_map(|(trial, counts)| {
            let (
                index,
                Plan {
                    iterations, layout, ..
                },
            ) = (trial.variant, trial.skeleton.plan);
            let others = counts
                .flat_map(move |count| self.try_endings(&variants[index], index, count, layout));
            let unmasked = (trial.skeleton.plan.masks_rest && self.may_leave_rest(iterations))
                .then(|| self.try_ending(&variants[index], index, iterations, layout, false));
            others.chain(unmasked.flatten()).chain([trial])
        }))
    }

    /// The natural number of iterations comes first: that which fills the narrowest lanes, and moves
    /// each stream by whole vectors.
    fn counts(&self, graph: &Graph) -> Vec<usize> {
        let size = self.machine.size as usize;
        let vectors = || {
            graph
                .live_nodes()
                .filter(|it| !it.1.is_flexible())
                .filter_map(|it| Some(usize::from(it.1.width?) * it.1.members))
        };
        let stored = graph
            .stores
            .iter()
            .map(|it| usize::from(it.access().bytes) * graph.nodes[it.value].members);
        let strides = graph
            .live_nodes()
            .filter(|it| it.1.width.is_some())
            .filter_map(|it| match &it.1.kind {
                Kind::Load(elements) => self.streams.streams[elements.stream]
                    .stride
                    .map(|it| it.unsigned_abs() as usize),
                _ => None,
            });
        let filling = |bytes: usize| size >> (bytes | size).trailing_zeros();
        let natural = vectors()
            .chain(stored)
            .chain(strides)
            .map(filling)
            .max()
            .unwrap_or(size / 4);
        let most = (MOST_PARTS * size / vectors().max().unwrap_or(4)).clamp(1, MOST_ITERATIONS);
        let [least, longest] = self.bounds.map(|it| it as usize);
        let mut counts = vec![natural, 2 * natural, natural / 2];
        counts.extend((!self.region.is_inner_loop()).then_some(4 * natural));
        counts.extend((natural > most).then_some(1 << most.ilog2()));
        if least == longest {
            counts.iter_mut().for_each(|it| *it = longest.min(*it));
            counts.extend(
                [longest, longest / 2]
                    .into_iter()
                    .filter(|it| it % natural == 0 && !self.region.is_inner_loop()),
            );
        }
        if let Vectorising::By(count) = self.region.back_edge().hints.vectorising {
            counts = vec![usize::from(count).min(most)];
        }
        let mut seen = Vec::new();
        counts.retain(|&it| {
            (1..=most.min(longest)).contains(&it) && !seen.contains(&it) && (seen.push(it), true).1
        });
        counts
    }

    fn may_leave_rest(&self, count: usize) -> bool {
        count > 1
            && (self.bounds[0] < self.bounds[1] || !(self.bounds[0] as usize).is_multiple_of(count))
    }

    fn try_endings(
        &self,
        variant: &Variant,
        index: usize,
        count: usize,
        layout: Layout,
    ) -> Vec<Trial> {
        let endings = [true, false]
            .into_iter()
            .take(1 + usize::from(self.may_leave_rest(count)));
        endings
            .filter_map(|masks_rest| self.try_ending(variant, index, count, layout, masks_rest))
            .collect()
    }

    fn task<'t>(&'t self, variant: &'t Variant) -> Task<'t, 't> {
        Task {
            subject: Subject {
                region: self.region,
                streams: self.streams,
                graph: &variant.graph,
            },
            recurrences: variant.recurrences,
            legality: self.legality,
            machine: Machine {
                realigns_loads: variant.realigns_loads,
                ..self.machine
            },
            bounds: self.bounds,
        }
    }

    fn try_ending(
        &self,
        variant: &Variant,
        index: usize,
        iterations: usize,
        layout: Layout,
        masks_rest: bool,
    ) -> Option<Trial> {
        let (task, plan) = (
            self.task(variant),
            Plan {
                iterations,
                layout,
                masks_rest,
            },
        );
        let is_allowed = iterations <= self.legality.most_together
            && most_iterations(task) >= self.bounds[0].max(2 * MOST_ITERATIONS as u32);
        let mut skeleton = is_allowed.then(|| Skeleton::write(task, plan))??;
        skeleton.fragment.remove_dead_code(self.isa);
        let estimate = self.estimate(&skeleton);
        let cycles = self.expected_cycles(&skeleton, estimate);
        let line = self.region.location().line;
        tracing::trace!(
            line,
            index,
            ?plan,
            cycles,
            estimate.once,
            estimate.group.interval,
            plain = self.plain.cycles(self.trips)
        );
        Some(Trial {
            skeleton,
            estimate,
            cycles,
            variant: index,
        })
    }

    fn estimate(&self, skeleton: &Skeleton) -> Estimate {
        let function = &skeleton.fragment.function;
        let estimator = self.machine.estimator(function);
        let copy_cycles = |copies: &FxHashMap<Block, Block>| -> f32 {
            let block_cycles = |block: &Block| {
                let (copy, trips) = (
                    copies[block],
                    self.region
                        .loops_around(*block)
                        .map(|it| it.expected_trips(self.region.function)),
                );
                let mut trips = Vec::from_iter(trips);
                let own = match back_edge(function, copy).filter(|_| !trips.is_empty()) {
                    Some(back) => estimator
                        .repeating(function, &function.blocks[copy], back)
                        .cycles(trips.remove(0)),
                    None => estimator.straight(function, &function.blocks[copy]),
                };
                own * trips.into_iter().product::<f32>()
            };
            self.region
                .blocks
                .iter()
                .filter(|it| copies.contains_key(it))
                .map(block_cycles)
                .sum()
        };
        let group = match skeleton
            .repeated
            .get(&self.region.header())
            .filter(|_| self.region.is_inner_loop())
        {
            Some(&body) => estimator.repeating(
                function,
                &function.blocks[body],
                back_edge(function, body).expect("it repeats"),
            ),
            None => Timing::in_order(copy_cycles(&skeleton.repeated)),
        };
        let blocks = skeleton.before.iter().chain(&skeleton.after);
        let once = blocks
            .map(|&it| estimator.straight(function, &function.blocks[it]))
            .sum::<f32>()
            + copy_cycles(&skeleton.last);
        Estimate { once, group }
    }

    /// Short runs go to the plain loop, so a plan may pay by what it gains on long ones alone.
    fn expected_cycles(&self, skeleton: &Skeleton, estimate: Estimate) -> f32 {
        let is_average = self.bounds[0] < self.bounds[1];
        let usual = self.cycles(skeleton, estimate, self.trips, is_average);
        if !self.may_run_long {
            return usual;
        }
        let (trips, share) = (LONG_RUNS.0 as f32, LONG_RUNS.1);
        let gain = 1.0 - self.cycles(skeleton, estimate, trips, true) / self.plain.cycles(trips);
        usual.min(self.plain.cycles(self.trips) * (1.0 - share * gain))
    }

    /// With `is_average`, the iterations that are left over are those of runs of about this length.
    fn cycles(&self, skeleton: &Skeleton, estimate: Estimate, trips: f32, is_average: bool) -> f32 {
        let size = skeleton.plan.iterations as f32;
        let rest = if is_average {
            ((size - 1.0) / 2.0).min(trips)
        } else {
            trips % size
        };
        let groups = if skeleton.repeated.is_empty() {
            0.0
        } else {
            estimate.group.cycles((trips - rest) / size)
        };
        let rest = if skeleton.plan.masks_rest || rest == 0.0 {
            0.0
        } else {
            self.plain.cycles(rest)
        };
        estimate.once + groups + rest
    }

    fn admit(
        &self,
        variant: &Variant,
        Trial {
            mut skeleton,
            estimate,
            cycles,
            ..
        }: Trial,
    ) -> Choice {
        let size = skeleton.plan.iterations as u32;
        let gains = |&trips: &u32| {
            self.cycles(&skeleton, estimate, trips as f32, false) < self.plain.cycles(trips as f32)
        };
        let least = match self.bounds {
            [least, most] if least == most => least,
            _ => (size.max(SHORTEST_RUN)..2 * MOST_ITERATIONS as u32)
                .find(gains)
                .unwrap_or(2 * MOST_ITERATIONS as u32),
        };
        skeleton.admit(self.task(variant), least);
        Choice {
            skeleton,
            cycles,
            has_vectors: variant.graph.widths().next().is_some(),
            least,
        }
    }
}

/// Whether one iteration loads, as lanes, elements that another loads too.
fn has_windows(graph: &Graph, streams: &Streams) -> bool {
    graph.live_nodes().any(|(_, node)| match &node.kind {
        Kind::Load(elements) if node.width.is_some() => {
            let stream = &streams.streams[elements.stream];
            stream
                .stride
                .is_some_and(|it| it != 0 && stream.span > it.abs())
        }
        _ => false,
    })
}

/// The graph as it is, with the tile's idioms, and in words. One without vectors is left out.
pub fn with_widths(
    plain: Graph,
    streams: &Streams,
    machine: Machine,
) -> impl Iterator<Item = Graph> {
    let assigned = move |mut graph: Graph, candidates| {
        widths::assign(&mut graph, &candidates, streams, machine);
        let has_vectors = graph.widths().next().is_some();
        has_vectors.then_some(graph)
    };
    let mut fused = plain.clone();
    let split = super::words::split(&plain).and_then(|it| assigned(it, Default::default()));
    let plain = assigned(plain, Default::default());
    let fused = plain
        .as_ref()
        .and_then(|_| idioms::find(&mut fused, machine))
        .and_then(|it| assigned(fused, it));
    fused.into_iter().chain(plain).chain(split)
}

/// They differ only if lanes change their width.
pub fn layouts(graph: &Graph) -> impl Iterator<Item = Layout> {
    let is_mixed = graph.widths().min()
        < graph
            .widths()
            .chain(graph.reductions.iter().map(|_| 2))
            .max();
    [Layout::Interleaved, Layout::Sequential]
        .into_iter()
        .take(1 + usize::from(is_mixed))
}

pub fn back_edge(function: &Function, block: Block) -> Option<&bowyer_ir::Edge> {
    function.blocks[block]
        .terminator
        .edges()
        .find(|it| it.to == block)
}

fn quickest(trials: impl Iterator<Item = Trial>) -> Option<Trial> {
    trials.min_by(|a, b| a.cycles.total_cmp(&b.cycles))
}
