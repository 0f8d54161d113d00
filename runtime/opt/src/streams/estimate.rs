//! Estimates a loop's cycles in lockstep and on streams.

use super::body::{Point, Span};
use super::machine::{Refusal, Streams};
use super::plan::Plan;
use crate::analysis::chances::USUAL_TRIPS;
use crate::analysis::frequencies::propagate;
use crate::analysis::induction::Induction;
use crate::analysis::summaries::Summaries;
use crate::analysis::{Context, Settings};
use crate::nest::close;
use crate::pipeline::{self, Pass, Runner};
use crate::region::predict;
use crate::vector::{Machine, Survey};
use bowyer_ir::{Block, Function, FunctionId, Inst, Program};
use cranelift_entity::SecondaryMap;

/// The cycles to fork and join, to pass a value in or out, and to combine the streams' totals.
const START: f32 = 24.0;
const VALUE: f32 = 3.0;
const COMBINE: f32 = 16.0;
/// To draw a ticket and to find the induction variables from it.
const TICKET: f32 = 3.0;
/// For an iteration to enter and leave a section, and for the next to learn of that.
const SECTION: f32 = 8.0;
const HANDOVER: f32 = 6.0;
/// The share of cycles in which some stream takes a branch, and so stalls them all.
const BRANCHING: f32 = 0.7;
/// Streams must be estimated to take at most this share of the cycles, and less if they take turns.
const MOST_SHARE: f32 = 0.75;
const MOST_SHARE_IN_TURNS: f32 = 0.6;

pub struct Verdict {
    /// The cycles saved in one call of the function.
    pub gain: f32,
    pub trips: f32,
    /// If the count is not a constant, the least that pays.
    pub least: Option<u32>,
}

pub struct Estimates<'a> {
    streams: &'a Streams<'a>,
    lockstep: Timer<'a>,
    cluster: Timer<'a>,
}

/// Times functions on the whole tile, or on one cluster.
struct Timer<'a> {
    settings: Settings<'a>,
    is_cluster: bool,
    /// The cycles of a call.
    calls: SecondaryMap<FunctionId, Option<f32>>,
}

/// Of one call of a function.
#[derive(Default)]
struct Times {
    frequencies: SecondaryMap<Block, f32>,
    /// On a cluster, how each block's cycles are shared among its instructions.
    shares: SecondaryMap<Block, Vec<f32>>,
    /// Whether the block is free of calls, even once the tile's routines are called.
    is_plain: SecondaryMap<Block, bool>,
    /// The cycles in each block, with what it calls.
    cycles: SecondaryMap<Block, f32>,
    /// By header, the cycles that each block takes in an iteration that overlaps no other.
    iterations: SecondaryMap<Block, Vec<(Block, f32)>>,
    /// By header, how many instructions the loop has.
    sizes: SecondaryMap<Block, usize>,
}

impl<'a> Estimates<'a> {
    pub fn new(settings: Settings<'a>, streams: &'a Streams<'a>) -> Self {
        let timer = |settings, is_cluster| Timer {
            settings,
            is_cluster,
            calls: SecondaryMap::new(),
        };
        Estimates {
            streams,
            lockstep: timer(settings, false),
            cluster: timer(streams.settings, true),
        }
    }

    /// For each of a function's loops.
    pub fn judge(
        &mut self,
        program: &Program,
        id: FunctionId,
        summaries: &Summaries,
        plans: Vec<Result<Plan, Refusal>>,
    ) -> Vec<Result<Verdict, Refusal>> {
        if !plans.iter().any(Result::is_ok) {
            return plans.into_iter().filter_map(Result::err).map(Err).collect();
        }
        let times = [
            self.lockstep.time(program, id, summaries, &[]),
            self.lockstep
                .time(program, id, summaries, pipeline::RESHAPING),
            self.cluster.time(program, id, summaries, &[]),
        ];
        let judge = |plan: Result<Plan, _>| self.verdict(&program.functions[id], &plan?, &times);
        plans.into_iter().map(judge).collect()
    }

    fn verdict(
        &self,
        function: &Function,
        plan: &Plan,
        [lockstep, reshaped, cluster]: &[Times; 3],
    ) -> Result<Verdict, Refusal> {
        let (induction, count) = (plan.body.induction, self.streams.count as f32);
        let (trips, runs) = (
            induction.expected_trips(function),
            lockstep.frequencies[induction.preheader],
        );
        if function.blocks[induction.header].frequency == Some(0.0) {
            return Err("it never ran".into());
        }
        let (header, own) = (induction.header, induction.blocks().iter());
        // If reshaping touches this loop, all that it saves the function is put down to it.
        let is_reshaped = lockstep.sizes[header] != reshaped.sizes[header];
        let saving = (lockstep.total() - reshaped.total()).max(0.0) * f32::from(is_reshaped);
        let plain = (own.map(|&it| lockstep.cycles[it]).sum::<f32>() - saving)
            / lockstep.frequencies[header].max(f32::MIN_POSITIVE);
        let stalls = 1.0 + BRANCHING * self.streams.settings.costs.map_or(0, |it| it.stall) as f32;
        let iteration =
            stalls * (cluster.iteration(header) + TICKET + SECTION * plan.sections.len() as f32);
        let turns = plan.sections.iter().map(|it| {
            let inside = self.within(function, plan, cluster, it.span) + SECTION;
            (stalls * (inside / it.distance as f32 + HANDOVER), it)
        });
        let slowest = turns.max_by(|a, b| a.0.total_cmp(&b.0));
        let interval = slowest.map_or(0.0, |it| it.0).max(iteration / count);
        let values =
            plan.variables.live_in.len() + plan.variables.live_out.len() + plan.variables.all.len();
        // The streams end half an iteration apart, or further if the last round is not full.
        let idle = induction
            .known_trips(function)
            .map_or(0.0, |it| (count - it as f32 % count) % count);
        let tail = idle.max((count - 1.0) / 2.0) / count;
        let overhead = stalls
            * (START + VALUE * values as f32 + COMBINE * plan.reductions().min(1) as f32)
            + iteration * tail;
        let allowed = plain
            * if slowest.is_some() {
                MOST_SHARE_IN_TURNS
            } else {
                MOST_SHARE
            };
        let least = (overhead / (allowed - interval)).ceil().max(2.0);
        match slowest {
            _ if self.streams.is_eager => Ok(Verdict {
                // An arbitrary factor lets tests meet both outer and inner loops.
                gain: runs * plain * trips / (1 + values % 2) as f32,
                trips,
                least: induction.trips().is_none().then_some(1),
            }),
            Some((turn, section)) if interval >= allowed && turn == interval => Err(format!(
                "its iterations would have to take turns for {}",
                section.cause
            )),
            // A pipeline overlaps such iterations too, and hands over at no cost.
            _ if interval >= allowed
                || slowest.is_some() && induction.is_one_block() && cluster.is_plain[header] =>
            {
                Err("the whole tile should be about as quick".into())
            }
            _ if induction
                .known_trips(function)
                .is_some_and(|it| it < least.into()) =>
            {
                Err("it is too short to pay for starting them".into())
            }
            _ => Ok(Verdict {
                // A loop around this one was timed with these frequencies, and the two gains are compared.
                gain: (plain - interval) * lockstep.frequencies[header].max(runs * least)
                    - runs * overhead,
                trips,
                least: induction.trips().is_none().then_some(least as u32),
            }),
        }
    }

    /// The cycles of one iteration on a cluster that lie in a span.
    fn within(&self, function: &Function, plan: &Plan, times: &Times, span: Span) -> f32 {
        let body = &plan.body;
        let call = |inst: &Inst| {
            inst.callee()
                .and_then(|it| self.cluster.calls[it])
                .unwrap_or(0.0)
        };
        let share =
            |&(block, cycles): &(Block, f32)| match body.spine.iter().position(|&it| it == block) {
                Some(place) => {
                    let insts = &function.blocks[block].insts;
                    let own = cycles - insts.iter().map(call).sum::<f32>();
                    let is_inside = |index| {
                        (span.start..span.end).contains(&Point {
                            block: place,
                            index,
                        })
                    };
                    let all = insts.iter().zip(&times.shares[block]).enumerate();
                    let inside = all.filter(|it| is_inside(it.0));
                    inside
                        .map(|(_, (inst, share))| own * share + call(inst))
                        .sum()
                }
                // Closing the loops has added blocks that the plan does not know.
                None if !function.blocks.is_valid(block) => 0.0,
                None => cycles * f32::from(span.hull(body.span(function, block, 0)) == span),
            };
        times.iterations[body.induction.header]
            .iter()
            .map(share)
            .sum()
    }
}

impl Timer<'_> {
    /// Of the function as these passes leave it.
    fn time(
        &mut self,
        program: &Program,
        id: FunctionId,
        summaries: &Summaries,
        passes: &[&Pass],
    ) -> Times {
        let mut context = Context::new(self.settings, &program.globals, id, Some(summaries));
        context.shares_memory |= self.is_cluster;
        let (mut function, mut runner) = (program.functions[id].clone(), Runner::new(passes));
        super::conflicts::forget_scopes(&mut function);
        while runner.next_change(&mut function, &mut context).is_some() {}
        let (mut function, mut context) = close::closed(&function, &context);
        predict::run(&mut function, &mut context);
        let (flow, mut times) = (context.flow(&function), Times::default());
        let Some(machine) = Machine::new(&context) else {
            return times;
        };
        let (frequencies, estimator) = (propagate(&function, &flow), machine.estimator(&function));
        for &block in &function.layout {
            let data = &function.blocks[block];
            let calls = data.insts.iter().filter_map(Inst::callee);
            let calls: f32 = calls.map(|it| self.call(program, it, summaries)).sum();
            if self.is_cluster {
                let alone =
                    Vec::from_iter(data.insts.iter().map(|it| estimator.alone(&function, it)));
                let sum: f32 = alone.iter().map(|it| it.0).sum();
                times.shares[block] = alone.iter().map(|it| it.0 / sum).collect();
                times.is_plain[block] = alone.iter().all(|it| it.1);
            }
            times.frequencies[block] = frequencies[block] as f32;
            times.cycles[block] =
                times.frequencies[block] * (estimator.straight(&function, data) + calls);
        }
        let mut survey = Survey::new(&function, &context, machine);
        for induction in context.inductions(&function).iter() {
            times.add_loop(&function, induction, &mut survey, &context);
        }
        times
    }

    fn call(&mut self, program: &Program, callee: FunctionId, summaries: &Summaries) -> f32 {
        /// To pass arguments, and to jump there and back.
        const CALL: f32 = 4.0;
        if self.calls[callee].is_none() {
            // A function that calls itself is taken to do so as often as a loop runs.
            self.calls[callee] = Some(USUAL_TRIPS as f32 * CALL);
            let passes = [pipeline::BEFORE_MAPPING, pipeline::RESHAPING].concat();
            self.calls[callee] =
                Some(CALL + self.time(program, callee, summaries, &passes).total());
        }
        self.calls[callee].unwrap_or(CALL)
    }
}

impl Times {
    fn total(&self) -> f32 {
        self.cycles.values().sum()
    }

    fn iteration(&self, header: Block) -> f32 {
        self.iterations[header].iter().map(|it| it.1).sum()
    }

    /// Takes in what pipelining or widening will save of a loop. Those within it come first.
    fn add_loop(
        &mut self,
        function: &Function,
        induction: &Induction,
        survey: &mut Survey,
        context: &Context,
    ) {
        let (header, blocks) = (induction.header, induction.blocks());
        let repeats = self.frequencies[header].max(f32::MIN_POSITIVE);
        self.iterations[header] = blocks
            .iter()
            .map(|&it| (it, self.cycles[it] / repeats))
            .collect();
        self.sizes[header] = induction.insts(function).count();
        if context.has_calls(function, induction.id) {
            return;
        }
        let best = survey.cycles(induction.id) / induction.expected_trips(function);
        if induction.is_one_block() || survey.choices[&induction.id].is_ok() {
            let scale = (best / self.iteration(header).max(f32::MIN_POSITIVE)).min(1.0);
            blocks.iter().for_each(|&it| self.cycles[it] *= scale);
        }
    }
}
