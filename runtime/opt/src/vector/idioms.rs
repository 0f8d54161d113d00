//! Finds the tile's vector instructions that compute several nodes of the lane graph at once.
//!
//! One lane of the graph is written as a scalar function, and selection matches that against what
//! each instruction does in a lane. So a new instruction is used with no knowledge of its name.

use super::graph::*;
use super::machine::Machine;
use bowyer_ir::selection::{Idiom, IdiomOperand, IdiomOutcome};
use bowyer_ir::{Binary, Function, Inst, Operand, Terminator, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

/// For each node, the best first.
pub type Candidates = FxHashMap<NodeId, Vec<Fused>>;

const MOST_NODES: usize = 400;

/// Gives the terms of sums their instructions, and returns those for other nodes. `None` if there are none at all.
pub fn find(graph: &mut Graph, machine: Machine) -> Option<Candidates> {
    (graph.nodes.len() <= MOST_NODES).then_some(())?;
    let lane = Lane::new(graph);
    let idioms = machine.selection.idioms(&lane.function, &lane.ranges);
    let (mut lanewise, mut sums) = (Candidates::default(), Candidates::default());
    for (id, value) in lane
        .values
        .iter()
        .filter_map(|(id, it)| Some((id, it.as_ref()?.as_value()?)))
    {
        for idiom in idioms.get(&value).into_iter().flatten() {
            let found = if idiom.outcome == IdiomOutcome::Sum {
                &mut sums
            } else {
                &mut lanewise
            };
            if let Some(fused) = lane.fused(graph, id, idiom, machine) {
                found.entry(id).or_default().push(fused);
            }
        }
    }
    for (&id, all) in lanewise.iter_mut().chain(&mut sums) {
        all.sort_by_key(|it| {
            (
                it.width,
                std::cmp::Reverse(covered(graph, id, it)),
                it.result.is_scalar(),
            )
        });
    }
    let additions = graph
        .reductions
        .iter_mut()
        .filter(|it| it.op == Binary::Add);
    for term in additions.flat_map(|it| &mut it.terms) {
        term.fused = sums.get(&term.node).map(|all| all[0].clone());
    }
    let mut terms = graph.reductions.iter().flat_map(|it| &it.terms);
    (!lanewise.is_empty() || terms.any(|it| it.fused.is_some())).then_some(lanewise)
}

/// How many nodes lie between the instruction's inputs and its result.
fn covered(graph: &Graph, root: NodeId, fused: &Fused) -> usize {
    let (mut seen, mut pending) = (EntitySet::new(), vec![root]);
    seen.extend(fused.nodes());
    let mut count = 0;
    while let Some(id) = pending.pop() {
        if seen.insert(id) && matches!(graph.nodes[id].kind, Kind::Op(_)) {
            count += 1;
            pending.extend(&graph.nodes[id].args);
        }
    }
    count
}

struct Lane {
    function: Function,
    ranges: Vec<crate::analysis::range::Range>,
    values: SecondaryMap<NodeId, Option<Operand>>,
    nodes: FxHashMap<Value, NodeId>,
}

impl Lane {
    fn new(graph: &Graph) -> Self {
        let mut lane = Lane {
            function: Function::default(),
            ranges: Vec::new(),
            values: SecondaryMap::new(),
            nodes: FxHashMap::default(),
        };
        let block = lane.function.add_block();
        lane.function.layout.push(block);
        for (id, node) in &graph.nodes {
            let value = match (&node.kind, node.constant()) {
                (_, Some(bits)) => Operand::Const(node.ty, bits),
                (Kind::Op(op), _) if !matches!(op, bowyer_ir::Op::Tile(_)) => {
                    let args = Vec::from_iter(node.args.iter().filter_map(|&it| lane.values[it]));
                    let result = lane.function.values.push(node.ty);
                    lane.function.blocks[block].insts.push(Inst::new(
                        op.clone(),
                        &args,
                        Some(result),
                        node.location,
                    ));
                    result.into()
                }
                _ => {
                    lane.ranges.push(node.range);
                    lane.function.add_param(block, node.ty).into()
                }
            };
            lane.values[id] = Some(value);
            lane.nodes.extend(value.as_value().map(|it| (it, id)));
        }
        let terms = graph
            .reductions
            .iter()
            .flat_map(|it| &it.terms)
            .map(|it| it.node);
        let roots = terms.chain(graph.stores.iter().map(|it| it.value));
        let roots = roots.chain(
            graph
                .nodes
                .values()
                .filter(|it| !matches!(it.kind, Kind::Op(_)))
                .flat_map(|it| it.args.clone()),
        );
        lane.function.blocks[block].terminator =
            Terminator::Return(roots.filter_map(|it| lane.values[it]).collect());
        lane
    }

    /// `None` unless the instruction works on whole vectors of one shape.
    fn fused(
        &self,
        graph: &mut Graph,
        root: NodeId,
        idiom: &Idiom,
        machine: Machine,
    ) -> Option<Fused> {
        let width = Some(machine.size as u8 / idiom.count).filter(|it| (1..=4).contains(it))?;
        let fits = match idiom.outcome {
            IdiomOutcome::Lanewise => idiom.result == machine.shape(width).into(),
            IdiomOutcome::Sum => [Type::I32, machine.shape(4).into()].contains(&idiom.result),
        };
        let input = |operand: &IdiomOperand| match *operand {
            IdiomOperand::Lanes(_, shape) if shape != machine.shape(width) => None,
            IdiomOperand::Lanes(Operand::Value(value), _) => Some(Input::Lanes(self.nodes[&value])),
            IdiomOperand::Lanes(constant, _) => {
                Some(Input::Lanes(graph.constant_like(root, constant)))
            }
            IdiomOperand::Scalar(Operand::Value(value)) => {
                match &graph.nodes[self.nodes[&value]].kind {
                    Kind::Uniform(pack)
                        if pack.len() == 1 && self.function.values[value] == Type::I32 =>
                    {
                        Some(Input::Scalar(pack[0]))
                    }
                    _ => None,
                }
            }
            IdiomOperand::Scalar(constant) => Some(Input::Scalar(constant)),
            IdiomOperand::Immediate(number) => Some(Input::Scalar(Operand::i32(number))),
            IdiomOperand::Total => Some(Input::Total),
        };
        let inputs = fits.then(|| idiom.operands.iter().map(input).collect::<Option<_>>())??;
        Some(Fused {
            op: idiom.op.clone(),
            inputs,
            width,
            result: idiom.result,
        })
    }
}
