//! Offers the labeller the instructions that are proved to do what a piece of the program does.

use super::cover::label::Candidate;
use super::selector::Selector;
use crate::cuts::{Goal, Input, Match, Piece, Role, Slot};
use bowyer_ir::{self as ir, Op, Type};
use bowyer_machine::lir::{Alternative, Operand, Value};
use bowyer_model::{ISSUE_COST, OperandKind, Storage};
use cranelift_entity::EntityRef;
use smallvec::smallvec;

/// Of moving a value into a state or out of it.
const TRANSFER: i64 = 1 + ISSUE_COST as i64;

impl<'t> Selector<'_, 't> {
    /// `node` does the instruction, and is the last of its nodes from `first` on. Gives that node,
    /// or a new one with a cheaper cover.
    pub(super) fn improve(&mut self, inst: &ir::Inst, first: usize, node: Value) -> Value {
        let node = match (&inst.op, inst.result()) {
            (Op::Store(access), _) if !access.volatile => self.offer(
                inst.args[0],
                Goal::Store(access.bytes),
                &inst.args[1..],
                first,
                node,
            ),
            (_, Some(result)) => {
                self.offer(result.into(), self.cuts.goal(result), &[], first, node)
            }
            _ => node,
        };
        let spent = self.spent_on(node, first);
        self.spent
            .extend(inst.result().map(|result| (result, spent)));
        node
    }

    /// The same for a branch that is taken if the condition is 0, or else if it is not.
    pub(super) fn improve_branch(
        &mut self,
        condition: ir::Operand,
        if_zero: bool,
        first: usize,
        node: Value,
    ) -> Value {
        self.offer(condition, Goal::Branch { if_zero }, &[], first, node)
    }

    /// The cost of the nodes from `first` on that this one needs.
    fn spent_on(&self, node: Value, first: usize) -> i64 {
        let nodes = &self.labeller.dag.nodes;
        let (mut pending, mut seen, mut cost) = (vec![node], Vec::new(), 0);
        while let Some(node) = pending.pop() {
            if node.index() >= first && !seen.contains(&node) {
                seen.push(node);
                cost += nodes[node].cost;
                let inputs = nodes[node].shape.iter().flat_map(|shape| &shape.inputs);
                pending.extend(inputs.filter_map(|it| {
                    if let Operand::Value(it) = it {
                        Some(*it)
                    } else {
                        None
                    }
                }));
            }
        }
        cost
    }

    fn offer(
        &mut self,
        root: ir::Operand,
        goal: Goal,
        address: &[ir::Operand],
        first: usize,
        node: Value,
    ) -> Value {
        let Some(root) = root.as_value() else {
            return node;
        };
        let (spent, mut candidates, mut footprint) = (self.spent_on(node, first), Vec::new(), None);
        let reads_root = matches!(goal, Goal::Store(_) | Goal::Branch { .. });
        let mut best = spent;
        let has_loads = self
            .labeller
            .rules
            .matcher
            .forms()
            .any(|it| matches!(it.role, Role::Loads(..)));
        let least = self
            .labeller
            .rules
            .matcher
            .forms()
            .next()
            .map_or(spent, |form| form.cost);
        let may_gain = |piece: &Piece| {
            let below = self.cuts.spared(piece).into_iter().chain([root]);
            let loads = piece.leaves.iter().filter_map(|it| it.as_value());
            let loads = loads.filter(|&it| {
                has_loads
                    && self
                        .cuts
                        .definition(it)
                        .is_some_and(|it| it.memory_op().is_some())
            });
            spent
                + below
                    .chain(loads)
                    .filter_map(|it| self.spent.get(&it))
                    .sum::<i64>()
                > least
        };
        let mut matches = self
            .cuts
            .matches(root, goal, &mut self.labeller.rules.matcher, may_gain);
        // A proof takes a leaf to hold what the IR says, which a load with another sign does not.
        matches.retain(|found| {
            found.inputs.iter().all(|input| match *input {
                Input::Leaf(ir::Operand::Value(it)) => {
                    !self.sign_changed.contains(it) || found.loaded() == Some(it)
                }
                _ => true,
            })
        });
        let mut matches = Vec::from_iter(
            matches
                .into_iter()
                .map(|it| (self.cost(&it, root, reads_root), it)),
        );
        matches.sort_by_key(|it| it.0);
        for (cost, found) in matches {
            let load = found.loaded().and_then(|it| self.cuts.definition(it));
            // Only plain computations can stand in for each other on different units.
            let is_plain = !found.form.uses_state() && load.is_none();
            if cost >= spent || cost > best {
                break;
            } else if !is_plain && !candidates.is_empty()
                || !self.labeller.rules.matcher.proves(&found.guess)
            {
                continue;
            }
            let cover = self.cover(&found, load.map_or(address, |it| &it.args));
            if self.labeller.delays_loop(&cover, node) {
                continue;
            }
            (best, footprint) = (cost, load.and_then(|it| it.footprint.clone()));
            let own = cost - (spent - self.labeller.dag.nodes[node].cost);
            candidates.push(Candidate {
                cost: own,
                folded: found.spared.len() as u32,
                covers: smallvec![cover],
            });
            if !is_plain {
                break;
            }
        }
        let better = self.labeller.add_again(node, candidates);
        self.footprints.extend(footprint.map(|it| (better, it)));
        better
    }

    /// As the labeller counts it. A store or a branch `reads_root`, and does not give it.
    fn cost(&self, found: &Match, root: ir::Value, reads_root: bool) -> i64 {
        let spared = found.spared.iter().copied().chain(found.loaded());
        let spared = spared
            .chain(reads_root.then_some(root))
            .filter(|_| !reads_root || self.cuts.uses(root) == 1);
        let saved: i64 = spared.filter_map(|it| self.spent.get(&it)).sum();
        found.form.cost + self.transfers(found) - saved
    }

    /// A result that goes to a state pays for being taken out, and a user that reads it there is
    /// paid that back. A parameter can stay in a state too.
    fn transfers(&self, found: &Match) -> i64 {
        let writes_state = |cover: &Alternative| {
            let results = &self.target.isa.operation(cover.opcode).meaning.results;
            results
                .iter()
                .any(|it| matches!(it.storage, Storage::State(_)))
        };
        let is_in_state = |input: &Input| match *input {
            Input::Leaf(leaf @ ir::Operand::Value(value))
                if let Operand::Value(node) = self.scalar(leaf) =>
            {
                self.cuts.definition(value).is_none()
                    || self.labeller.dag.nodes[node]
                        .covers
                        .iter()
                        .any(writes_state)
            }
            _ => false,
        };
        let slots = found.form.slots.iter().zip(&found.inputs);
        let reads = slots.filter(|(slot, _)| matches!(slot.kind, OperandKind::State(_)));
        let reads: i64 = reads
            .map(|(_, input)| if is_in_state(input) { -1 } else { 1 })
            .sum();
        TRANSFER
            * (reads + i64::from(matches!(found.form.role, Role::Computes(Storage::State(_)))))
                .max(0)
    }

    fn cover(&mut self, found: &Match, address: &[ir::Operand]) -> Alternative {
        let form = &found.form;
        let mut operands = smallvec![Operand::Target; form.operation.operands.len()];
        for (slot, &input) in form.slots.iter().zip(&found.inputs) {
            if let Some(index) = slot.operand {
                operands[usize::from(index)] = self.input(slot, input);
            }
        }
        if let Role::Loads(base, offset) | Role::Stores(base, offset) = form.role {
            operands[usize::from(base)] = match offset {
                Some(offset) => {
                    operands[usize::from(offset)] = self.scalar(address[1]);
                    self.scalar(address[0])
                }
                None => self.address(address[0], address[1]),
            };
        }
        Alternative {
            opcode: form.opcode,
            data_type: form.data_type,
            operands,
        }
    }

    fn input(&mut self, slot: &Slot, input: Input) -> Operand {
        let is_state = matches!(slot.kind, OperandKind::State(_));
        let held = match input {
            Input::Constant(it) if !is_state && i32::try_from(it).is_ok() => {
                return Operand::Immediate(it as u32);
            }
            Input::Constant(it) if slot.is_wide_scalar() => {
                ir::Operand::Const(Type::I64, it as u64)
            }
            Input::Constant(it) => ir::Operand::i32(it as i32),
            Input::Leaf(leaf)
                if !is_state && slot.data_type.lanes() == 1 && !slot.is_wide_scalar() =>
            {
                return self.scalar(leaf);
            }
            Input::Leaf(leaf) => leaf,
        };
        Operand::Value(self.register(held))
    }
}
