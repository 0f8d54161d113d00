//! Turns `c ? s + x : s` into `s + (c ? x : 0)` in a loop of one block. That takes the select
//! off the recurrence through `s`, which becomes a cycle shorter.

use crate::analysis::{Change, Context};
use bowyer_ir::{Binary, Block, Function, Inst, Op, Operand, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let repeats =
        |&block: &Block| (function.blocks[block].terminator.successors()).any(|to| to == block);
    let loops: Vec<Block> = function.layout.iter().copied().filter(repeats).collect();
    if loops.is_empty() || context.costs_for_speed().is_none() {
        return Change::None;
    }
    let (uses, mut changed) = (function.use_counts(), false);
    for block in loops {
        let params = function.blocks[block].params.iter();
        let mut body = Body {
            uses: &uses,
            roots: params
                .zip(0..u64::BITS)
                .map(|(&it, bit)| (it, 1 << bit))
                .collect(),
            updates: FxHashMap::default(),
            insts: Vec::new(),
        };
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let Some((op, total, amounts)) = body.conditional_update(&inst) else {
                body.push(inst, function);
                continue;
            };
            let amount = function.values.push(Type::I32);
            let choice = [inst.args[0], amounts[0], amounts[1]];
            body.push(
                Inst::new(Op::Select, &choice, Some(amount), inst.location),
                function,
            );
            let args = [total, amount.into()];
            body.push(
                Inst::new(Op::Binary(op), &args, inst.result(), inst.location),
                function,
            );
            changed = true;
        }
        function.blocks[block].insts = body.insts;
    }
    Change::Instructions.when(changed)
}

struct Body<'a> {
    uses: &'a SecondaryMap<Value, u32>,
    /// For each value, a bit for each of the block's parameters that it depends on.
    roots: FxHashMap<Value, u64>,
    /// The operations on `I32`s whose results have one use.
    updates: FxHashMap<Value, (Binary, [Operand; 2])>,
    insts: Vec<Inst>,
}

impl Body<'_> {
    fn push(&mut self, inst: Inst, function: &Function) {
        for &result in &inst.results {
            let roots = inst
                .args
                .iter()
                .fold(0, |all, &arg| all | self.roots_of(arg));
            self.roots.insert(result, roots);
            if let (&Op::Binary(op), &[a, b]) = (&inst.op, &inst.args[..])
                && self.uses[result] == 1
                && function.values[result] == Type::I32
            {
                self.updates.insert(result, (op, [a, b]));
            }
        }
        self.insts.push(inst);
    }

    fn roots_of(&self, operand: Operand) -> u64 {
        let known = operand.as_value().and_then(|value| self.roots.get(&value));
        known.copied().unwrap_or(0)
    }

    /// The operation, the running total, and what each side of a select combines that with.
    fn conditional_update(&self, inst: &Inst) -> Option<(Binary, Operand, [Operand; 2])> {
        let (Op::Select, &[condition, then, otherwise]) = (&inst.op, &inst.args[..]) else {
            return None;
        };
        let updates = [then, otherwise]
            .into_iter()
            .filter_map(|side| self.updates.get(&side.as_value()?));
        let mut guesses = updates.flat_map(|&(op, args)| args.map(|total| (op, total)));
        guesses.find_map(|(op, total)| {
            let amounts = [
                self.amount(then, op, total)?,
                self.amount(otherwise, op, total)?,
            ];
            // A condition that waits for the total would only lengthen the chain.
            let roots = self.roots_of(total);
            (roots & !self.roots_of(condition) != 0).then_some((op, total, amounts))
        })
    }

    /// The `x` for which the side is `total op x`.
    fn amount(&self, side: Operand, op: Binary, total: Operand) -> Option<Operand> {
        let neutral = match op {
            Binary::Add | Binary::Sub | Binary::Or | Binary::Xor => 0,
            Binary::Mul => 1,
            Binary::And | Binary::MinU => -1,
            Binary::MaxU => 0,
            Binary::MinS => i32::MAX,
            Binary::MaxS => i32::MIN,
            _ => return None,
        };
        if side == total {
            return Some(Operand::i32(neutral));
        }
        match *self.updates.get(&side.as_value()?)? {
            (own, [a, b]) if own == op && a == total => Some(b),
            (own, [a, b]) if own == op && b == total && op != Binary::Sub => Some(a),
            _ => None,
        }
    }
}
