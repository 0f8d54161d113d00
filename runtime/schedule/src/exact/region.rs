//! Cuts a few blocks out of a scheduled function as a problem of their own, and puts them back.

use crate::Objective;
use crate::network::Network;
use crate::plan::Plan;
use crate::problem::{Fact, Problem};
use rustc_hash::{FxHashMap, FxHashSet};

/// One block with nothing asked of its borders, apart from its own arrivals and pins.
pub fn relaxed(problem: &Problem, block: usize) -> Problem {
    let mut block = problem.blocks[block].clone();
    block.successors.clear();
    block.mark_live_out();
    Problem::linked(vec![block], problem.objective)
}

/// Some blocks, with their borders to all others fixed as the plan has them.
pub struct Region {
    pub problem: Problem,
    members: Vec<usize>,
    /// For each member, the entry facts of the values that are left out.
    bystanders: Vec<Vec<Fact>>,
}

impl Region {
    pub fn new(
        problem: &Problem,
        plan: &Plan,
        members: &[usize],
        objective: Objective,
        network: &Network,
    ) -> Self {
        let position: FxHashMap<usize, usize> =
            members.iter().enumerate().map(|(at, &b)| (b, at)).collect();
        let is_inner = |block: usize| {
            let edges = &problem.blocks[block].predecessors;
            position.contains_key(&block)
                && !edges.is_empty()
                && edges.iter().all(|edge| position.contains_key(&edge.0))
        };
        // A value that only lies still in the region would make the model large for nothing.
        let mut involved = FxHashSet::default();
        for &index in members {
            let (block, code) = (&problem.blocks[index], &plan.blocks[index]);
            let tasks = block
                .tasks
                .iter()
                .flat_map(|task| task.uses.iter().copied().chain(task.result));
            let transient = code
                .entry
                .iter()
                .filter(|fact| network.is_transient(fact.spot.place));
            let facts = transient.chain(&block.arrivals).map(|fact| fact.value);
            let params = (0..block.live_in).filter(|&value| block.values[value].is_param);
            let passed = block.successors.iter().flat_map(|successor| {
                let sources = successor
                    .sources
                    .iter()
                    .zip(&problem.blocks[successor.block].values);
                sources
                    .filter(|(_, value)| value.is_param)
                    .filter_map(|(source, _)| *source)
            });
            let values = tasks
                .chain(code.moves.iter().map(|step| step.value))
                .chain(facts)
                .chain(params)
                .chain(passed);
            involved.extend(values.map(|value| block.values[value].name));
        }
        let (mut blocks, mut bystanders) = (Vec::new(), Vec::new());
        for &index in members {
            let original = &problem.blocks[index];
            let is_involved = |value: usize| involved.contains(&original.values[value].name);
            let (entry, still): (Vec<Fact>, Vec<Fact>) = plan.blocks[index]
                .entry
                .iter()
                .partition(|fact| is_involved(fact.value));
            let mut block = original.clone();
            if !is_inner(index) && !original.predecessors.is_empty() {
                block.arrivals = entry;
            }
            block.pins = plan.demands(problem, index, |successor| !is_inner(successor));
            block.pins.retain(|fact| is_involved(fact.value));
            block.reserved = still.iter().map(|fact| fact.spot).collect();
            block
                .successors
                .retain(|successor| is_inner(successor.block));
            for successor in &mut block.successors {
                successor.block = position[&successor.block];
                successor
                    .sources
                    .iter_mut()
                    .for_each(|source| *source = source.filter(|&value| is_involved(value)));
            }
            block.mark_live_out();
            blocks.push(block);
            bystanders.push(still);
        }
        Region {
            problem: Problem::linked(blocks, objective),
            members: members.to_vec(),
            bystanders,
        }
    }

    pub fn put_back(self, solution: Plan, plan: &mut Plan) {
        for ((block, mut code), bystanders) in self
            .members
            .into_iter()
            .zip(solution.blocks)
            .zip(self.bystanders)
        {
            code.entry.extend(bystanders);
            plan.blocks[block] = code;
        }
    }
}
