//! Moves stores and arithmetic below a branch that need not wait for them. Each way on that needs
//! the instruction gets a copy, which then overlaps with the work there.

use super::graph::Graph;
use crate::analysis::effects::{Effect, ordinary_access};
use crate::analysis::{Change, Context};
use bowyer_ir::{Block, Function, Inst, Op, Operand, Terminator, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

const MOST_SUNK: usize = 12;
/// The cycles that sinking must save, for each run of the branch.
const LEAST_GAIN: f64 = 0.3;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = Graph::costs_for(function, context) else {
        return Change::None;
    };
    let graph = Graph::new(function, context, costs);
    let mut sinker = Sinker {
        users: SecondaryMap::new(),
        graph,
    };
    let order = sinker.graph.flow.cfg.order.clone();
    for &block in &order {
        sinker.graph.function.blocks[block]
            .for_each_operand(|it| note_use(&mut sinker.users, it, block));
    }
    let sunk = order.into_iter().filter(|&it| sinker.shorten(it)).count();
    sinker.graph.finish();
    if sunk > 0 {
        function.restore_ssa(&EntitySet::new());
        function.remove_dead_code(|it| context.effect(it).is_needed());
    }
    Change::ControlFlow
}

/// For each value, the blocks that use it, and perhaps some that no longer do.
type Users = SecondaryMap<Value, SmallVec<[Block; 2]>>;

fn note_use(users: &mut Users, operand: Operand, block: Block) {
    if let Some(value) = operand
        .as_value()
        .filter(|&it| users[it].last() != Some(&block))
    {
        users[value].push(block);
    }
}

/// A value that is sunk along both edges is defined twice, for SSA construction to mend.
struct Sinker<'f> {
    graph: Graph<'f>,
    users: Users,
}

impl Sinker<'_> {
    /// Returns whether anything has moved.
    fn shorten(&mut self, block: Block) -> bool {
        let Terminator::Branch {
            then, otherwise, ..
        } = &self.graph.function.blocks[block].terminator
        else {
            return false;
        };
        let ways = [then.to, otherwise.to];
        if ways
            .iter()
            .chain([&block])
            .any(|&it| self.graph.is_frozen(it))
        {
            return false;
        }
        let start = self.graph.mark();
        let (mut best, least_gain) = (start, LEAST_GAIN * self.graph.frequencies[block]);
        for _ in 0..MOST_SUNK {
            let (insts, slots) = (
                &self.graph.function.blocks[block].insts,
                &self.graph.schedules[block].slots,
            );
            let last =
                (0..insts.len()).filter(|&it| slots[it].is_last && self.can_move(&insts[it]));
            let Some(position) = last.max_by_key(|&it| slots[it].lands) else {
                break;
            };
            let inst = self.graph.edit(block).insts.remove(position);
            for to in ways {
                if inst
                    .result()
                    .is_none_or(|it| self.may_need(it, to, block, ways))
                {
                    inst.args
                        .iter()
                        .for_each(|&it| note_use(&mut self.users, it, to));
                    self.graph.edit(to).insts.insert(0, inst.clone());
                }
            }
            self.graph.update([block].into_iter().chain(ways));
            if self.graph.cost < best.cost.min(start.cost - least_gain) {
                best = self.graph.mark();
            }
        }
        self.graph.roll_back(best);
        self.graph.commit();
        best.cost < start.cost
    }

    fn can_move(&self, inst: &Inst) -> bool {
        let is_plain = match inst.op {
            Op::Binary(_) | Op::Unary(_) | Op::Extend { .. } | Op::Select => {
                self.graph.effect(inst) == Effect::Pure
            }
            Op::Store(_) | Op::GuardedStore(_) => {
                ordinary_access(inst).is_some_and(|it| !it.access.writes_back)
            }
            _ => false,
        };
        is_plain
            && inst
                .args
                .iter()
                .all(|&it| self.graph.function.type_of(it) == Type::I32)
    }

    /// Whether a value that `block` makes may be used after the way that leads to `to`.
    fn may_need(&self, value: Value, to: Block, block: Block, ways: [Block; 2]) -> bool {
        let other = if to == ways[0] { ways[1] } else { ways[0] };
        let is_elsewhere =
            |&user: &Block| user == block || self.graph.flow.dominators.dominates(other, user);
        !self.users[value].iter().all(is_elsewhere)
    }
}
