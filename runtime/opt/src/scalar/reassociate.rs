//! Tree height reduction. Regroups sums, products and the like so that the operand which is
//! ready last is taken last. In a loop that operand comes from the previous iteration, so recurrences
//! get shorter.

use crate::analysis::costs::Costs;
use crate::analysis::{Change, Context};
use bowyer_ir::{Binary, Block, Function, Inst, Op, Operand, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// Iterations that are timed, so that values on a recurrence fall behind all the others.
const ROUNDS: usize = 8;
/// A wider tree would hold too many registers at once.
const MOST_LEAVES: usize = 16;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = context.costs_for_speed() else {
        return Change::None;
    };
    let uses = function.use_counts();
    for block in function.layout.clone() {
        let mut balancer = Balancer {
            costs,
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

/// When each value of a block is ready, if only the accesses have to wait for a unit.
#[derive(Default)]
struct Times {
    ready: FxHashMap<Value, u32>,
    accesses: u32,
    /// When the iteration starts. Each is taken to start a cycle after the one before.
    start: u32,
}

impl Times {
    /// Gives the parameters of a block that repeats their times after a few iterations.
    fn run_to_steady_state(&mut self, function: &Function, block: Block, costs: &Costs) {
        let data = &function.blocks[block];
        let Some(back) = data.terminator.edges().find(|edge| edge.to == block) else {
            return;
        };
        let steps = data.insts.iter().filter(|inst| {
            matches!(inst.op, Op::Binary(Binary::Add)) && inst.args[1].as_const().is_some()
        });
        let stepped: FxHashMap<Operand, Operand> = steps
            .map(|inst| (inst.results[0].into(), inst.args[0]))
            .collect();
        for _ in 0..ROUNDS {
            data.insts.iter().for_each(|inst| self.run(inst, costs));
            let carried = data.params.iter().zip(&back.args);
            // A counter can run as far ahead as it must.
            let waiting = carried.filter(|&(&p, arg)| stepped.get(arg) != Some(&p.into()));
            self.ready = waiting.map(|(&p, &arg)| (p, self.of(arg))).collect();
            (self.accesses, self.start) = (0, self.start + 1);
        }
    }

    fn run(&mut self, inst: &Inst, costs: &Costs) {
        let mut issue = costs.earliest_issue(inst, |arg| self.of(arg));
        if matches!(inst.op, Op::Load(_) | Op::GuardedLoad(_)) {
            issue = issue.max(self.start + costs.access_slot(self.accesses));
            self.accesses += 1;
        }
        self.ready
            .extend(inst.result().map(|r| (r, issue + costs.latency(inst))));
    }

    fn of(&self, operand: Operand) -> u32 {
        operand
            .as_value()
            .and_then(|v| self.ready.get(&v))
            .map_or(0, |&time| time)
    }
}

#[derive(Clone, Copy)]
struct Leaf {
    operand: Operand,
    is_subtracted: bool,
}

struct Balancer<'m> {
    costs: &'m Costs,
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
            if self.soonest(&leaves, self.costs.latency(&inst)) < self.times.of(result.into()) {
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
