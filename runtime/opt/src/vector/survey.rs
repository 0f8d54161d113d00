//! The least estimated cycles of each loop, whether it is widened itself or the loops within it are.

use super::machine::Machine;
use super::plan::{self, Choice, back_edge};
use super::region::{Refusal, Region, check_contents};
use super::straight;
use crate::analysis::Context;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::induction::Induction;
use crate::analysis::throughput::{Estimator, Timing};
use bowyer_ir::{Block, Function, LoopId, LoopRole, Unrolling};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The function's loops must be [closed](crate::nest::close).
pub struct Survey<'s, 'a> {
    function: &'s Function,
    context: &'s Context<'a>,
    machine: Machine<'a>,
    estimator: Estimator<'a>,
    pub flow: Rc<ControlFlow>,
    pub inductions: Rc<[Induction]>,
    cycles: FxHashMap<LoopId, f32>,
    pub choices: FxHashMap<LoopId, Result<Choice, Refusal>>,
}

impl<'s, 'a> Survey<'s, 'a> {
    pub fn new(function: &'s Function, context: &'s Context<'a>, machine: Machine<'a>) -> Self {
        Survey {
            function,
            context,
            machine,
            estimator: machine.estimator(function),
            flow: context.flow(function),
            inductions: context.inductions(function),
            cycles: FxHashMap::default(),
            choices: FxHashMap::default(),
        }
    }

    /// Of one run of the function.
    pub fn total(&mut self) -> f32 {
        let flow = self.flow.clone();
        self.once_through(&flow.cfg.order, None)
    }

    /// Of one run of the loop.
    pub fn cycles(&mut self, id: LoopId) -> f32 {
        if let Some(&known) = self.cycles.get(&id) {
            return known;
        }
        let inductions = self.inductions.clone();
        let (induction, function) = (&inductions[id.index()], self.function);
        let trips = induction.expected_trips(function);
        let mut plain =
            match back_edge(function, induction.header).filter(|_| induction.is_one_block()) {
                Some(back) => {
                    self.estimator
                        .repeating(function, &function.blocks[induction.header], back)
                }
                None => Timing::in_order(self.once_through(induction.blocks(), Some(induction))),
            };
        let choice = may_widen(function, induction, self.context).and_then(|()| {
            let region = Region::of_loop(function, induction, &inductions, self.context)?;
            plan::choose(&region, self.machine, self.context.settings.isa, &mut plain)
        });
        let unwidened = match induction.is_one_block() {
            true => straight::packed_cycles(
                function,
                induction.header,
                trips,
                self.context,
                self.machine,
            ),
            false => None,
        };
        let unwidened = unwidened
            .unwrap_or(plain.cycles(trips))
            .min(self.written_out(induction, plain));
        let choice = choice.and_then(|it| match it.cycles < unwidened {
            true => Ok(it),
            false => Err("its statements are better packed, or written out".into()),
        });
        let cycles = choice.as_ref().map_or(unwidened, |it| it.cycles);
        self.choices.insert(id, choice);
        self.cycles.insert(id, cycles);
        cycles
    }

    /// A short loop will be written out if it is left alone, and its iterations then overlap at once.
    fn written_out(&self, induction: &Induction, plain: Timing) -> f32 {
        let is_short = crate::nest::unroll::is_short(self.function, induction, self.context);
        let trips = induction.trips().filter(|_| is_short);
        trips.map_or(f32::INFINITY, |it| {
            plain.setup + plain.length + plain.interval * (it - 1) as f32
        })
    }

    /// Of the blocks that are in no inner loop, and of those loops.
    fn once_through(&mut self, blocks: &[Block], around: Option<&Induction>) -> f32 {
        let (flow, own) = (self.flow.clone(), around.map(|it| it.id));
        let cycles = |&block: &Block| {
            let chance = if around.is_none_or(|it| it.always_runs(block)) {
                1.0
            } else {
                0.75
            };
            chance
                * match flow.loops.innermost(block) {
                    id if id == own => self
                        .estimator
                        .straight(self.function, &self.function.blocks[block]),
                    Some(id) if flow.loops[id].header == block && flow.loops[id].parent == own => {
                        self.cycles(id)
                    }
                    _ => 0.0,
                }
        };
        blocks.iter().map(cycles).sum()
    }
}

/// What rules the loop out at a glance. An empty refusal is one that needs no word.
pub fn may_widen(
    function: &Function,
    induction: &Induction,
    context: &Context,
) -> Result<(), Refusal> {
    let hints = induction.hints(function);
    let is_cold = function.blocks[induction.header].frequency == Some(0.0);
    if hints.role != LoopRole::Whole
        || hints.unrolling == Unrolling::Full && induction.trips().is_some()
    {
        Err(Refusal::new())
    } else if is_cold {
        Err("it never ran".into())
    } else if induction.is_innermost() && !induction.is_one_block() {
        check_contents(function, induction, context).and(Err("it has a branch inside".into()))
    } else {
        check_contents(function, induction, context)
    }
}
