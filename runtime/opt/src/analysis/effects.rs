//! What an instruction does besides giving its result.

use bowyer_ir::{Inst, MemoryOp, Op, VectorOp};
use bowyer_model::{Behaviour, Effect as TileEffect, Isa, Operation};

/// In order of how much each constrains a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// May run anywhere.
    Pure,
    /// Depends only on its operands, but may fault, so it must not be speculated.
    MayFault,
    Load,
    /// Writes at an address that the instruction's operands give.
    Store,
    /// Must run as written, but changes no memory: a print or a volatile load.
    Visible,
    /// May do anything.
    Opaque,
}

impl Effect {
    pub fn of(inst: &Inst, isa: &Isa) -> Self {
        if let Some(parts) = inst.memory_op() {
            return match parts.stored {
                Some(_) => Effect::Store,
                None if is_ordinary(&parts) => Effect::Load,
                None => Effect::Visible,
            };
        }
        let may_be_zero =
            |divisor: usize| inst.args[divisor].as_const().is_none_or(|bits| bits == 0);
        match &inst.op {
            Op::Binary(op) if op.is_division() && may_be_zero(1) => Effect::MayFault,
            Op::Vector(VectorOp::Binary(op)) if op.is_division() => Effect::MayFault,
            Op::Alloca | Op::StackSave | Op::StackRestore | Op::Call | Op::Fence => Effect::Opaque,
            Op::Tile(op) => match op.find(isa).map(|it| (it.effect(), it.can_fault())) {
                Some((TileEffect::Pure, false)) => Effect::Pure,
                Some((TileEffect::Pure, true)) => Effect::MayFault,
                Some((TileEffect::Load, _)) => Effect::Load,
                Some((TileEffect::Print, _)) => Effect::Visible,
                _ => Effect::Opaque,
            },
            _ => Effect::Pure,
        }
    }

    /// Whether the instruction stays even if its result is not used.
    pub fn is_needed(self) -> bool {
        self > Effect::Load
    }
}

/// The parts of a load or a store that may move as far as its address allows.
pub fn ordinary_access(inst: &Inst) -> Option<MemoryOp> {
    inst.memory_op().filter(is_ordinary)
}

fn is_ordinary(parts: &MemoryOp) -> bool {
    // Code for the tile faults on purpose by loading from a fixed, misaligned address.
    let [base, offset] = parts.address.map(|operand| operand.as_const());
    let alignment = parts.access.alignment().min(4).into();
    let is_misaligned = |(base, offset): (u64, u64)| !(base + offset).is_multiple_of(alignment);
    let is_trap = parts.stored.is_none() && base.zip(offset).is_some_and(is_misaligned);
    !parts.access.volatile && !is_trap
}

/// Whether the instruction may touch memory other than by an ordinary access, or end the program.
pub fn is_barrier(inst: &Inst, isa: &Isa) -> bool {
    match inst.memory_op() {
        Some(parts) => !is_ordinary(&parts),
        None => matches!(Effect::of(inst, isa), Effect::Load | Effect::Opaque),
    }
}

/// Whether the instruction prints, or makes another request to the host.
pub fn is_print(inst: &Inst, isa: &Isa) -> bool {
    inst.memory_op().is_none() && Effect::of(inst, isa) == Effect::Visible
}

pub fn draws_ticket(inst: &Inst, isa: &Isa) -> bool {
    matches!(&inst.op, Op::Tile(op) if op.find(isa).is_some_and(|it| it.draws_ticket()))
}

/// Whether the instruction may start a copy that touches local memory while the program goes on.
pub fn fetches(inst: &Inst, isa: &Isa) -> bool {
    let is_fetch = |it: &Operation| {
        matches!(
            it.meaning.action,
            Behaviour::Fetch { .. } | Behaviour::Grid { .. }
        )
    };
    matches!(&inst.op, Op::Tile(op) if op.find(isa).is_some_and(is_fetch))
}
