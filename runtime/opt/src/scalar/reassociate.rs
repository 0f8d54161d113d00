//! Tree height reduction. Regroups sums, products and the like so that the operand which is
//! ready last is taken last. In a loop that operand comes from the previous iteration, so recurrences
//! get shorter.

use super::chain;
use crate::analysis::costs::Costs;
use crate::analysis::timing::Times;
use crate::analysis::{Change, Context};
use bowyer_ir::{Accumulations, Binary, Function, Inst, Op, Operand, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// A wider tree would hold too many registers at once.
const MOST_LEAVES: usize = 16;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = context.costs_for_speed() else {
        return Change::None;
    };
    let fused = context.accumulations(function);
    chain::regroup(function, context, &fused);
    let uses = function.use_counts();
    for block in function.layout.clone() {
        let mut balancer = Balancer {
            costs,
            fused: &fused,
            times: Times::default(),
            trees: FxHashMap::default(),
        };
        balancer.times.run_to_steady_state(function, block, costs);
        let old = std::mem::take(&mut function.blocks[block].insts);
        function.blocks[block].insts = balancer.rewrite(old, &uses, function);
    }
    function.remove_dead_code(|inst| context.effect(inst).is_needed());
    Change::Instructions
}

#[derive(Clone, Copy)]
struct Leaf {
    operand: Operand,
    is_subtracted: bool,
}

struct Balancer<'m> {
    costs: &'m Costs,
    /// A sum with one of these terms has been made a chain, and stays one.
    fused: &'m Accumulations,
    times: Times,
    /// The operation and the leaves of each value that has one use.
    trees: FxHashMap<Value, (Binary, Vec<Leaf>)>,
}

impl Balancer<'_> {
    /// What a new tree replaces is left for the removal of dead code.
    fn rewrite(
        &mut self,
        old: Vec<Inst>,
        uses: &SecondaryMap<Value, u32>,
        function: &mut Function,
    ) -> Vec<Inst> {
        let mut insts = Vec::with_capacity(old.len());
        for inst in old {
            self.times.run(&inst, self.costs);
            let Some((op, leaves)) = self.tree(&inst, function) else {
                insts.push(inst);
                continue;
            };
            let result = inst.results[0];
            let is_fused = |leaf: &Leaf| {
                leaf.operand
                    .as_value()
                    .is_some_and(|it| self.fused.contains_key(&it))
            };
            if op == Binary::Add && leaves.iter().any(is_fused) {
                insts.push(inst);
            } else if self.soonest(&leaves, self.costs.latency(&inst))
                < self.times.of(result.into())
            {
                insts.extend(self.regroup(op, leaves.clone(), &inst, function));
            } else {
                insts.push(inst);
            }
            if uses[result] == 1 && leaves.len() < MOST_LEAVES {
                self.trees.insert(result, (op, leaves));
            }
        }
        insts
    }

    fn tree(&mut self, inst: &Inst, function: &Function) -> Option<(Binary, Vec<Leaf>)> {
        use Binary::*;
        let op = match inst.op {
            Op::Binary(Sub) => Add,
            Op::Binary(op @ (Add | Mul | And | Or | Xor | MinS | MinU | MaxS | MaxU)) => op,
            _ => return None,
        };
        let mut leaves = Vec::new();
        for (&operand, negates) in inst.args.iter().zip([false, inst.op == Op::Binary(Sub)]) {
            let below = operand
                .as_value()
                .and_then(|value| self.trees.remove(&value));
            let own = [Leaf {
                operand,
                is_subtracted: false,
            }];
            let below = below
                .filter(|tree| tree.0 == op)
                .map_or(own.into(), |tree| tree.1);
            leaves.extend(below.into_iter().map(|leaf| Leaf {
                is_subtracted: leaf.is_subtracted != negates,
                ..leaf
            }));
        }
        (function.values[inst.results[0]] == Type::I32).then_some((op, leaves))
    }

    /// When the result is ready if the two earliest operands are always joined first.
    fn soonest(&self, leaves: &[Leaf], latency: u32) -> u32 {
        let mut times: Vec<u32> = leaves
            .iter()
            .map(|leaf| self.times.of(leaf.operand))
            .collect();
        while let [_, .., _] = times[..] {
            times.sort_unstable();
            times.remove(0);
            times[0] += latency;
        }
        times[0]
    }

    /// The first leaf of a tree is never subtracted, so neither is the root.
    fn regroup(
        &mut self,
        op: Binary,
        mut leaves: Vec<Leaf>,
        root: &Inst,
        function: &mut Function,
    ) -> Vec<Inst> {
        let mut insts = Vec::new();
        while leaves.len() > 1 {
            leaves.sort_by_key(|leaf| self.times.of(leaf.operand));
            let mut pair = [leaves.remove(0), leaves.remove(0)];
            pair.sort_by_key(|leaf| (leaf.is_subtracted, leaf.operand.as_value().is_none()));
            let op = if pair[0].is_subtracted == pair[1].is_subtracted {
                op
            } else {
                Binary::Sub
            };
            let result = match leaves.is_empty() {
                true => root.results[0],
                false => function.values.push(Type::I32),
            };
            let args = pair.map(|leaf| leaf.operand);
            let inst = Inst::new(Op::Binary(op), &args, Some(result), root.location);
            self.times.run(&inst, self.costs);
            insts.push(inst);
            leaves.push(Leaf {
                operand: result.into(),
                ..pair[0]
            });
        }
        insts
    }
}
