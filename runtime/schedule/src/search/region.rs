//! Cuts a few blocks out of a scheduled function as a problem of their own, and puts them back.
//!
//! A block's entry is free to change if all its predecessors are in the region. The other borders
//! become arrivals and pins. A value that only lies still would make the model large for nothing, so
//! it is left out and its register is reserved.

use super::neighbourhood::Neighbourhood;
use super::state::SearchState;
use crate::problem::*;
use crate::settings::Objective;
use bowyer_machine::lir::Value;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

pub struct Region<'a> {
    pub inside: Neighbourhood<'a>,
    /// Each block of the region, with the entry bindings of the values that are left out.
    members: Vec<(Block, Vec<Binding>)>,
}

impl<'a> Region<'a> {
    pub fn new(
        state: &SearchState<'a>,
        members: &[Block],
        objective: Objective,
        network: &'a Network,
    ) -> Self {
        let (problem, plan) = (state.problem, &state.plan);
        // A block's number in the region, if its entry is free.
        let inner = |block: Block| {
            let edges = &problem.blocks[block].predecessors;
            let is_free = !edges.is_empty() && edges.iter().all(|it| members.contains(&it.from));
            let position = members.iter().position(|&it| it == block);
            position.filter(|_| is_free).map(Block::new)
        };
        let active = active_values(problem, plan, members, network);
        let cut = |&id: &Block| {
            let original = &problem.blocks[id];
            let is_active = |value: Local| active.contains(&original.values[value].name);
            let (entry, still): (Vec<Binding>, Vec<Binding>) =
                (plan.blocks[id].entry.iter()).partition(|it| is_active(it.value));
            let mut block = original.clone();
            if inner(id).is_none() && !original.predecessors.is_empty() {
                block.arrivals = entry;
            }
            block.pins = plan.exit_towards(problem, id, |it| inner(it).is_none());
            block.pins.retain(|pin| is_active(pin.value));
            block.reserved = still.iter().map(|it| it.cell).collect();
            (block.successors).retain(|it| inner(it.block).map(|to| it.block = to).is_some());
            for source in (block.successors.iter_mut()).flat_map(|it| it.sources.values_mut()) {
                *source = source.filter(|&value| is_active(value));
            }
            (block, (id, still))
        };
        let known = members.iter().map(|&id| plan.blocks[id].clone()).collect();
        let (blocks, members): (Vec<_>, _) = members.iter().map(cut).unzip();
        let inside = Neighbourhood {
            problem: Problem::from_blocks(blocks.into(), objective),
            plan: Plan { blocks: known },
            webs: Some(state.webs),
            network,
        };
        Region { inside, members }
    }

    pub fn put_back(self, solution: Plan, plan: &mut Plan) {
        for ((block, still), (_, mut code)) in self.members.into_iter().zip(solution.blocks) {
            code.entry.extend(still);
            plan.blocks[block] = code;
        }
    }
}

/// The values that do more in these blocks than lie in a file, a state or memory.
fn active_values(
    problem: &Problem,
    plan: &Plan,
    members: &[Block],
    network: &Network,
) -> FxHashSet<Value> {
    let mut active = FxHashSet::default();
    for &id in members {
        let (block, code) = (&problem.blocks[id], &plan.blocks[id]);
        let transient = (code.entry.iter()).filter(|it| network.is_transient(it.cell.place));
        let values = (block.tasks.values().flat_map(Task::values))
            .chain(code.moves.iter().map(|step| step.value))
            .chain(transient.chain(&block.arrivals).map(|it| it.value))
            .chain(block.live_ins().filter(|&it| block.values[it].is_param))
            .chain(problem.phi_arguments(id));
        active.extend(values.map(|value| block.values[value].name));
    }
    active
}
