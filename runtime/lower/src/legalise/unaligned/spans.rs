//! Which loads lie next to each other, and so can share aligned blocks.

use bowyer_ir::{Binary, Function, Inst, MemoryOp, Op, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many additions an address is followed through.
const DEEPEST_SUM: usize = 4;

/// The two terms of a base, a constant offset and a size.
pub type Span = ([Operand; 2], u32, u8);

/// The operands of each addition.
pub struct Sums(FxHashMap<Operand, [Operand; 2]>);

impl Sums {
    pub fn new(function: &Function) -> Self {
        let additions = function
            .insts()
            .filter(|it| it.op == Op::Binary(Binary::Add));
        Sums(
            additions
                .map(|it| (it.results[0].into(), [it.args[0], it.args[1]]))
                .collect(),
        )
    }

    /// What an access covers, with the constants that its address was summed from gathered.
    pub fn span(&self, parts: &MemoryOp) -> Span {
        let (mut terms, mut offset) = (parts.address, 0u32);
        for _ in 0..DEEPEST_SUM {
            for term in &mut terms {
                let (rest, constant) = match *term {
                    Operand::Const(_, bits) => (Operand::ZERO, bits as u32),
                    Operand::Address(symbol, bytes) => (Operand::Address(symbol, 0), bytes as u32),
                    value => (value, 0),
                };
                (*term, offset) = (rest, offset.wrapping_add(constant));
            }
            terms = match terms {
                [sum, Operand::ZERO] | [Operand::ZERO, sum] if self.0.contains_key(&sum) => {
                    self.0[&sum]
                }
                _ => break,
            };
        }
        (terms, offset, parts.access.bytes)
    }
}

/// Instructions with no effect between them, whose loads can share aligned blocks.
#[derive(Default)]
pub struct Run {
    pub loaded: FxHashSet<Span>,
    pub blocks: FxHashMap<Span, Operand>,
}

impl Run {
    pub fn new(insts: &[Inst], sums: &Sums) -> Self {
        let accesses = insts.iter().filter_map(Inst::memory_op);
        let loads = accesses.filter(|it| it.stored.is_none() && it.guard.is_none());
        Run {
            loaded: loads.map(|it| sums.span(&it)).collect(),
            blocks: FxHashMap::default(),
        }
    }
}
