//! Turns a finished plan into the code that the linker takes.

use super::modulo::{Loop, Pipeline};
use super::network::{Network, Spot};
use super::plan::{BlockPlan, Plan};
use super::problem::{BlockProblem, Problem};
use bowyer_machine::lir::{
    Action, Block, BlockCode, FunctionCode, Hop, Location, PipelineCode, Step, Width,
};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

/// `plan` solves `grafted`, which is `original` with `pipelines` taken out.
pub fn function(
    original: &Problem,
    loops: &[Loop],
    grafted: &Problem,
    plan: &Plan,
    pipelines: &[(usize, Pipeline)],
    network: &Network,
) -> FunctionCode {
    let mut writer = Writer {
        network,
        slots: FxHashMap::default(),
        code: FunctionCode::default(),
    };
    for (plan, block) in plan.blocks.iter().zip(&original.blocks) {
        let index = writer.code.blocks.push(BlockCode::default());
        writer.append(index, plan, block);
    }
    for ((index, pipeline), after) in pipelines.iter().zip(original.blocks.len()..) {
        let block = Block::new(*index);
        let start = writer.code.blocks[block].length;
        writer.append(block, &pipeline.code, &original.blocks[*index]);
        writer.append(block, &plan.blocks[after], &grafted.blocks[after]);
        let shift = |&hop: &Hop| match hop {
            Hop::Branch { cycle, to } => Hop::Branch {
                cycle: start + cycle,
                to: start + to,
            },
            Hop::Leave { cycle, unit, to } => Hop::Leave {
                cycle: start + cycle,
                unit,
                to: start + to,
            },
        };
        let BlockProblem {
            arrivals, values, ..
        } = &grafted.blocks[after];
        let mut outputs = plan.demands(grafted, after, |_| true);
        outputs.retain(|fact| arrivals.iter().any(|export| export.value == fact.value));
        let outputs = outputs
            .iter()
            .map(|fact| (values[fact.value].name, writer.locate(fact.spot)))
            .collect();
        let hops = pipeline.hops.iter().map(shift).collect();
        writer.code.blocks[block].pipeline = Some(PipelineCode { hops, outputs });
    }
    for it in loops {
        let interval = pipelines
            .iter()
            .find(|(block, _)| *block == it.block)
            .map(|(_, pipeline)| pipeline.interval);
        writer.code.blocks[Block::new(it.block)].outcome = Some(it.outcome(interval));
    }
    writer.code
}

struct Writer<'a> {
    network: &'a Network,
    /// The plan's slots are sparse; the code numbers them as they appear.
    slots: FxHashMap<u32, u32>,
    code: FunctionCode,
}

impl Writer<'_> {
    fn locate(&mut self, spot: Spot) -> Location {
        match self.network.location(spot) {
            Location::Slot(index) => {
                Location::Slot(*self.slots.entry(index).or_insert_with(|| {
                    self.code.slots.push(if index % 2 == 1 {
                        Width::Word
                    } else {
                        Width::Scalar
                    });
                    self.code.slots.len() as u32 - 1
                }))
            }
            register => register,
        }
    }

    fn append(&mut self, index: Block, plan: &BlockPlan, block: &BlockProblem) {
        let (network, start) = (self.network, self.code.blocks[index].length);
        let register = |&spot| match network.location(spot) {
            Location::Register(register) => Some(register),
            Location::Slot(_) => None,
        };
        let issues = plan.issues.iter().map(|issue| {
            let action = Action::Issue {
                operation: issue.task as u32,
                alternative: issue.choice(block).alternative,
                unit: issue.choice(block).unit,
                sources: issue.sources.iter().filter_map(register).collect(),
            };
            (issue.cycle, action)
        });
        let moves = plan.moves.iter().map(|step| {
            let (kind, from, to) = (
                network.links[step.link].kind,
                self.locate(step.from),
                self.locate(step.to),
            );
            (step.cycle, Action::Move { kind, from, to })
        });
        let mut steps: Vec<Step> = issues
            .chain(moves)
            .map(|(cycle, action)| Step {
                cycle: start + cycle,
                action,
            })
            .collect();
        steps.sort_by_key(|step| step.cycle);
        let code = &mut self.code.blocks[index];
        code.steps.extend(steps);
        code.length += plan.length;
    }
}
