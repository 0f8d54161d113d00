//! What an instruction does besides giving its result.

use super::Context;
use bowyer_ir::{Inst, Op};
use bowyer_model::Effect as TileEffect;

/// In order of how much each constrains a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// May run anywhere.
    Pure,
    /// Depends only on its operands, but must stay behind its guard.
    MayFault,
    Load,
    /// Writes at an address that the instruction shows.
    Store,
    /// Must run as written, but changes no memory.
    Visible,
    /// May do anything.
    Opaque,
}

impl Context<'_> {
    pub fn effect(&self, inst: &Inst) -> Effect {
        let may_be_zero =
            |divisor: usize| inst.args[divisor].as_const().is_none_or(|bits| bits == 0);
        match &inst.op {
            Op::Binary(op) if op.is_division() && may_be_zero(1) => Effect::MayFault,
            Op::Lanewise(op, _) if op.is_division() => Effect::MayFault,
            Op::Load(access) if access.volatile || is_trap(inst, access.bytes) => Effect::Visible,
            Op::Load(_) => Effect::Load,
            Op::Store(_) => Effect::Store,
            Op::GuardedLoad(_) | Op::GuardedStore(_) => Effect::Opaque,
            Op::Alloca | Op::StackSave | Op::StackRestore | Op::Call | Op::Fence => Effect::Opaque,
            Op::Tile(op) => match op
                .find(self.isa)
                .map(|operation| (operation.effect(), operation.can_fault()))
            {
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
    pub fn is_needed(&self, inst: &Inst) -> bool {
        self.effect(inst) > Effect::Load
    }
}

/// Code for the tile faults on purpose by loading from a fixed, misaligned address.
fn is_trap(load: &Inst, bytes: u8) -> bool {
    let parts = load.args[0].as_const().zip(load.args[1].as_const());
    parts.is_some_and(|(base, offset)| !(base + offset).is_multiple_of(bytes.min(4).into()))
}
