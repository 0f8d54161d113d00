//! Live variables, across procedures. The operands of a dead statement do not count as live.

use super::flow::{Exit, Flow, Node, ProcedureId, Statement, Variable};
use bowyer_model::{Effect, Isa};
use cranelift_entity::SecondaryMap;
use std::collections::BTreeSet;

pub type Variables = BTreeSet<Variable>;

#[derive(Default)]
pub struct Liveness {
    pub live_in: SecondaryMap<Node, Variables>,
    /// What a procedure may write and some caller then reads.
    pub returned: SecondaryMap<ProcedureId, Variables>,
}

impl Liveness {
    pub fn new(flow: &Flow, isa: &Isa) -> Self {
        let entries = flow
            .procedures
            .values()
            .map(|procedure| procedure.entry)
            .chain([Flow::START]);
        let nodes: Vec<_> = entries.flat_map(|entry| flow.reachable(entry)).collect();
        let mut readers = SecondaryMap::<Node, Vec<usize>>::new();
        let mut returns = SecondaryMap::<ProcedureId, Vec<usize>>::new();
        for (index, &node) in nodes.iter().enumerate() {
            let exit = &flow.nodes[node].exit;
            exit.successors().for_each(|to| readers[to].push(index));
            match *exit {
                Exit::Call { procedure, .. } => {
                    readers[flow.procedures[procedure].entry].push(index)
                }
                Exit::Return(procedure) => returns[procedure].push(index),
                _ => {}
            }
        }
        let mut liveness = Liveness::default();
        let (mut waiting, mut last) = (BTreeSet::from_iter(0..nodes.len()), nodes.len());
        // The worklist is taken in backward sweeps over the layout, which converges quickly.
        while let Some(&index) = waiting.range(..last).next_back().or(waiting.last()) {
            waiting.remove(&index);
            last = index;
            let node = nodes[index];
            if let Exit::Call { procedure, resume } = flow.nodes[node].exit {
                for &variable in &liveness.live_in[resume] {
                    if flow.procedures[procedure].writes.contains(variable)
                        && liveness.returned[procedure].insert(variable)
                    {
                        waiting.extend(&returns[procedure]);
                    }
                }
            }
            let (live, _) = liveness.needed(flow, node, isa);
            if live != liveness.live_in[node] {
                liveness.live_in[node] = live;
                waiting.extend(&readers[node]);
            }
        }
        liveness
    }

    /// What is live on entering a node, and its statements that are needed, last first.
    pub fn needed<'a>(
        &self,
        flow: &'a Flow,
        node: Node,
        isa: &Isa,
    ) -> (Variables, Vec<&'a Statement>) {
        let mut live = self.live_out(flow, &flow.nodes[node].exit);
        let mut needed = Vec::new();
        for statement in flow.nodes[node].statements.iter().rev() {
            let is_read = statement
                .written()
                .is_some_and(|variable| live.remove(&variable));
            if is_read || has_effect(statement, isa) {
                live.extend(statement.reads());
                needed.push(statement);
            }
        }
        (live, needed)
    }

    fn live_out(&self, flow: &Flow, exit: &Exit) -> Variables {
        let mut live: Variables = exit
            .successors()
            .flat_map(|to| &self.live_in[to])
            .copied()
            .collect();
        match exit {
            Exit::Branch { operation, .. } => live.extend(operation.reads()),
            Exit::Call { procedure, .. } => {
                let procedure = &flow.procedures[*procedure];
                live.retain(|&variable| !procedure.writes.contains(variable));
                live.extend(&self.live_in[procedure.entry]);
            }
            Exit::Return(procedure) => live.extend(&self.returned[*procedure]),
            Exit::End => live.extend(&flow.result),
            Exit::Jump(_) | Exit::Trap => {}
        }
        live
    }
}

fn has_effect(statement: &Statement, isa: &Isa) -> bool {
    let Statement::Operation { operation, .. } = statement else {
        return false;
    };
    let declared = isa.operation(operation.opcode);
    declared.effect() != Effect::Pure || declared.can_fault()
}
