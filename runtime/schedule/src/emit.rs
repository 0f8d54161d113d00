//! Turns a finished plan into the code that the linker takes.

use crate::modulo::Embedded;
use crate::problem::{Block, BlockPlan, Cell, Network, Slot, Tasks};
use crate::search::SearchState;
use crate::variant::{Original, Variant};
use bowyer_machine::lir::{Action, BlockCode, FunctionCode, Hop, Location, PipelineCode, Step};
use rustc_hash::FxHashMap;

/// The code of a function, from the best schedule of one of its variants.
pub fn function(original: &Original, variant: &Variant, state: &SearchState) -> FunctionCode {
    let mut writer = Writer {
        network: state.network,
        slots: FxHashMap::default(),
        code: FunctionCode::default(),
    };
    for (id, block) in &original.problem.blocks {
        writer.code.blocks.push(BlockCode::default());
        writer.append(id, &state.plan.blocks[id], &block.tasks);
    }
    for it in &original.loops {
        writer.code.blocks[it.block].outcome = Some(it.bounds.clone());
    }
    for it in &variant.pipelines {
        writer.append_pipeline(it, &original.problem.blocks[it.before].tasks, state);
    }
    writer.code
}

struct Writer<'a> {
    network: &'a Network,
    /// The plan's spill slots are sparse. The code numbers them as they appear.
    slots: FxHashMap<u32, u32>,
    code: FunctionCode,
}

impl Writer<'_> {
    fn locate(&mut self, cell: Cell) -> Location {
        match self.network.location(cell) {
            Location::Slot(index) => {
                Location::Slot(*self.slots.entry(index).or_insert_with(|| {
                    self.code.slots.push(Slot::at(index).width);
                    self.code.slots.len() as u32 - 1
                }))
            }
            register => register,
        }
    }

    /// The loop's block so far has the moves that deliver its inputs. This adds the pipeline, and the
    /// moves that take its outputs away.
    fn append_pipeline(&mut self, embedded: &Embedded, tasks: &Tasks, state: &SearchState) {
        let (before, after, pipeline) = (embedded.before, embedded.after, &embedded.pipeline);
        let start = self.code.blocks[before].length;
        let (plan, mut hops) = embedded.assemble(state.problem, &state.plan);
        hops.iter_mut()
            .flat_map(Hop::ends_mut)
            .for_each(|cycle| *cycle += start);
        self.append(before, &plan, tasks);
        let (block, exit) = (
            &state.problem.blocks[after],
            state.plan.exit(state.problem, after),
        );
        // A restart may take a value that only passes through by another way than the pipeline does.
        let outputs = exit
            .iter()
            .filter(|it| block.is_arrival(it.value) || pipeline.restart.is_some());
        let outputs = outputs.map(|it| (block.values[it.value].name, self.locate(it.cell)));
        let outputs = outputs.collect();
        let (code, restart) = (
            &mut self.code.blocks[before],
            pipeline.restart.map(|it| start + it.cycle),
        );
        code.pipeline = Some(PipelineCode {
            hops,
            restart,
            outputs,
        });
        if let Some(outcome) = &mut code.outcome {
            outcome.interval = Some(pipeline.interval);
            outcome.restarted_trips = pipeline.restart.map_or(0, |it| it.trips);
        }
    }

    fn append(&mut self, block: Block, plan: &BlockPlan, tasks: &Tasks) {
        let (network, start) = (self.network, self.code.blocks[block].length);
        let register = |&cell| match network.location(cell) {
            Location::Register(register) => Some(register),
            Location::Slot(_) => None,
        };
        let landings = tasks.values().filter(|it| it.is_landing()).count() as u32;
        let issues = plan.issues.iter().filter(|it| !tasks[it.task].is_landing());
        let issues = issues.map(|issue| Step {
            cycle: start + issue.cycle,
            action: Action::Issue {
                operation: issue.task.as_u32() - landings,
                alternative: issue.choice(tasks).alternative,
                unit: issue.choice(tasks).unit,
                sources: issue.sources.iter().filter_map(register).collect(),
                destinations: issue.destinations.iter().filter_map(register).collect(),
            },
        });
        let moves = plan.moves.iter().map(|step| Step {
            cycle: start + step.cycle,
            action: Action::Move {
                kind: network.transfers[step.transfer].kind,
                from: self.locate(step.from),
                to: self.locate(step.to),
            },
        });
        let mut steps: Vec<Step> = issues.chain(moves).collect();
        steps.sort_by_key(|step| step.cycle);
        let code = &mut self.code.blocks[block];
        code.steps.extend(steps);
        code.length += plan.length;
    }
}
