//! Regroups each address as an invariant base plus one scaled value, since an access adds those two
//! for nothing. `a[row * n + k + 1]` becomes `(a + 4 * (row * n + 1)) + 4 * k`, which leaves the
//! first part to `hoist` and the second to `strength`. Outside loops only constants are invariant.

use crate::analysis::definitions::Definitions;
use crate::analysis::{Change, Context};
use bowyer_ir::writer::Writer;
use bowyer_ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// How many operations deep an address is taken apart.
const DEPTH: usize = 8;
/// Beyond this many bases for one array and index, accesses share a pointer and differ in offset.
const MOST_BASES: usize = 4;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let (flow, definitions) = (context.flow(function), context.definitions(function));
    let ids = flow.loops.iter().map(|(id, _)| id);
    let has_calls: SecondaryMap<_, _> = ids
        .map(|id| (id, context.has_calls(function, id)))
        .collect();
    let mut constants_seen = FxHashMap::<_, Vec<i32>>::default();
    let mut changed = false;
    for &block in &flow.cfg.order {
        let around = flow.loops.innermost(block).filter(|&id| !has_calls[id]);
        let is_fixed = |operand: Operand| match around {
            Some(id) => definitions.is_invariant(operand, &flow.loops, id),
            None => operand.as_value().is_none(),
        };
        let (mut writer, insts) = Writer::replacing(function, block);
        for mut inst in insts {
            if let Some(mut parts) = inst.memory_op()
                && let Some(address) = Address::new(parts.address, &definitions, is_fixed)
            {
                let array = address.terms.first().map(|term| term.0);
                let seen = constants_seen
                    .entry((around, address.index, array))
                    .or_default();
                if seen.len() < MOST_BASES && !seen.contains(&address.constant) {
                    seen.push(address.constant);
                }
                writer.location = inst.location;
                parts.address = address.emit(&mut writer, seen.contains(&address.constant));
                inst.set_memory_op(parts);
                changed = true;
            }
            writer.insts.push(inst);
        }
        writer.finish(block);
    }
    Change::Instructions.when(changed)
}

/// A constant times some invariant values.
#[derive(Clone)]
struct Factor(i32, Vec<Operand>);

/// `terms + constant + index * scale`
struct Address {
    terms: Vec<(Operand, Factor)>,
    constant: i32,
    index: Value,
    scale: Factor,
}

impl Address {
    /// `None` unless exactly one side varies, and there is something to regroup.
    fn new(
        [base, offset]: [Operand; 2],
        definitions: &Definitions,
        is_fixed: impl Fn(Operand) -> bool,
    ) -> Option<Self> {
        let split = |a: Operand, b: Operand| match (is_fixed(a), is_fixed(b)) {
            (false, true) => Some((a.as_value()?, b)),
            (true, false) => Some((b.as_value()?, a)),
            _ => None,
        };
        let (index, fixed) = split(base, offset)?;
        let mut address = Self {
            terms: Vec::new(),
            constant: 0,
            index,
            scale: Factor(1, Vec::new()),
        };
        address.add(fixed);
        let (mut steps, mut last) = (0, Binary::Mul);
        while let Some((op, a, b)) = definitions.binaries[address.index].filter(|_| steps < DEPTH)
            && let Some((inner, fixed)) = split(a, b)
        {
            match (op, fixed) {
                (Binary::Add, _) => address.add(fixed),
                (Binary::Sub, _) if fixed == a => {
                    address.add(fixed);
                    address.scale_by(-1);
                }
                (Binary::Sub, _) => {
                    address.scale_by(-1);
                    address.add(fixed);
                    address.scale_by(-1);
                }
                (Binary::Mul, Operand::Const(_, bits)) => address.scale_by(bits as i32),
                (Binary::Mul, _) => address.scale.1.push(fixed),
                (Binary::Shl, Operand::Const(_, count)) if fixed == b => {
                    address.scale_by(1i32.wrapping_shl(count as u32))
                }
                _ => break,
            }
            (address.index, steps, last) = (inner, steps + 1, op);
        }
        (steps > 1 || matches!(last, Binary::Add | Binary::Sub)).then_some(address)
    }

    fn add(&mut self, term: Operand) {
        match term {
            Operand::Const(_, bits) if self.scale.1.is_empty() => {
                self.constant = self
                    .constant
                    .wrapping_add(self.scale.0.wrapping_mul(bits as i32))
            }
            _ => self.terms.push((term, self.scale.clone())),
        }
    }

    fn scale_by(&mut self, number: i32) {
        self.scale.0 = self.scale.0.wrapping_mul(number);
    }

    /// Returns base and offset, and leaves it to `simplify` to fold what is constant.
    fn emit(&self, writer: &mut Writer, may_have_own_base: bool) -> [Operand; 2] {
        let mut emit = |op, a, b| writer.binary(op, a, b);
        let mut scaled = |operand, Factor(constant, values): &Factor| {
            let factor = values
                .iter()
                .fold(Operand::i32(*constant), |product, &value| {
                    emit(Binary::Mul, product, value)
                });
            emit(Binary::Mul, operand, factor)
        };
        let offset = scaled(self.index.into(), &self.scale);
        let terms: Vec<_> = self
            .terms
            .iter()
            .map(|(term, factor)| scaled(*term, factor))
            .collect();
        let base = terms
            .into_iter()
            .fold(Operand::ZERO, |sum, term| emit(Binary::Add, sum, term));
        let constant = Operand::i32(self.constant);
        let is_immediate = self
            .terms
            .iter()
            .all(|(term, factor)| term.as_value().is_none() && factor.1.is_empty());
        if may_have_own_base || is_immediate {
            [emit(Binary::Add, base, constant), offset]
        } else {
            [emit(Binary::Add, base, offset), constant]
        }
    }
}
