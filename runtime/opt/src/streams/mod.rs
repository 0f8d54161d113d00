//! Iteration mapping: gives the iterations of a loop to several instruction streams.
//!
//! The loop becomes a *worker*, a function that every stream runs at once. A worker draws the number
//! of its next iteration from the tile's ticket counter, so uneven iterations even out. One stream
//! alone would draw them all in order, which keeps the IR's meaning sequential.
//!
//! | step | file |
//! |---|---|
//! | the loop's form, and what its calls do | `body`, `callees`, `extents` |
//! | what passes from one iteration to another | `variables`, `conflicts`, `pattern` |
//! | the parts that must keep their order, as in a DOACROSS loop | `sections` |
//! | whether it pays | `estimate`, `plan` |
//! | the worker and its call | `worker`, `launch` |

mod body;
mod callees;
mod conflicts;
mod estimate;
mod extents;
mod launch;
mod machine;
mod pattern;
mod plan;
mod sections;
mod variables;
mod worker;

pub use conflicts::forget_scopes;
pub use machine::Streams;

use crate::analysis::effects::draws_ticket;
use crate::analysis::summaries::Summaries;
use crate::analysis::{Context, Settings};
use crate::nest::remarks;
use bowyer_ir::{Block, FunctionId, LoopId, Program, Remark};
use callees::Copies;
use cranelift_entity::{EntityRef, SecondaryMap};
use estimate::{Estimates, Verdict};
use plan::Plan;

pub struct Mapper<'a> {
    settings: Settings<'a>,
    streams: &'a Streams<'a>,
    estimates: Estimates<'a>,
    copies: Copies,
}

/// What is to be done with a function's loops.
#[derive(Default)]
pub struct Choice {
    /// By header. None lies within another.
    pub loops: Vec<(Block, Verdict)>,
    pub refusals: Vec<Remark>,
}

impl<'a> Mapper<'a> {
    /// `None` if the program draws tickets itself, which a mapped loop would disturb.
    pub fn new(
        program: &Program,
        settings: Settings<'a>,
        streams: &'a Streams<'a>,
    ) -> Option<Self> {
        let mut insts = program.functions.values().flat_map(|it| it.insts());
        (!insts.any(|it| draws_ticket(it, settings.isa))).then(|| Mapper {
            settings,
            streams,
            estimates: Estimates::new(settings, streams),
            copies: Copies::default(),
        })
    }

    /// Takes a loop unless those within it would together gain more. The function must have preheaders.
    pub fn choose(&mut self, program: &Program, id: FunctionId, summaries: &Summaries) -> Choice {
        let function = &program.functions[id];
        let context = Context::new(self.settings, &program.globals, id, Some(summaries));
        let (flow, inductions) = (context.flow(function), context.inductions(function));
        let plans = inductions
            .iter()
            .map(|it| Plan::new(program, summaries, it, &context, self.streams));
        let mut verdicts = self
            .estimates
            .judge(program, id, summaries, plans.collect());
        let mut inner_gains = SecondaryMap::<LoopId, f32>::new();
        for (id, data) in flow.loops.iter() {
            let verdict = &mut verdicts[id.index()];
            let gain = verdict.as_ref().map_or(0.0, |it| it.gain);
            if verdict.is_ok() && gain < inner_gains[id] {
                *verdict = Err("the loops within it gain more".into());
            }
            if let Some(parent) = data.parent {
                inner_gains[parent] += gain.max(inner_gains[id]);
            }
        }
        let mut choice = Choice::default();
        for (induction, verdict) in inductions.iter().zip(verdicts).rev() {
            let mut around = flow
                .loops
                .around(induction.header)
                .map(|it| flow.loops[it].header);
            match verdict {
                _ if around.any(|header| choice.loops.iter().any(|it| it.0 == header)) => {}
                Ok(verdict) => choice.loops.push((induction.header, verdict)),
                Err(cause) => choice.refusals.push(Remark {
                    location: function.blocks[induction.latches[0]].location,
                    text: format!("It is not mapped to streams: {cause}."),
                }),
            }
        }
        choice
    }

    /// Gives the worker. Loops that were mapped since the choice may have blurred what is known of this one.
    pub fn map(
        &mut self,
        program: &mut Program,
        id: FunctionId,
        summaries: &Summaries,
        (header, verdict): (Block, Verdict),
    ) -> Option<FunctionId> {
        let globals = program.globals.clone();
        let context = Context::new(self.settings, &globals, id, Some(summaries));
        let inductions = context.inductions(&program.functions[id]);
        let induction = inductions.iter().find(|it| it.header == header)?;
        let plan = Plan::new(program, summaries, induction, &context, self.streams).ok()?;
        let remark = Remark {
            location: program.functions[id].blocks[plan.body.latch].location,
            text: plan.describe(self.streams.count, verdict.least),
        };
        let worker = launch::replace_loop(program, id, &plan, &verdict, self.streams);
        self.copies.redirect_calls(program, worker);
        remarks::add(&mut program.functions[worker], remark);
        Some(worker)
    }
}
