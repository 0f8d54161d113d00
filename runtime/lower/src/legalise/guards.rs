//! Guarded loads and stores on a tile that has none: plain ones go to scratch memory if the guard fails.

use bowyer_ir::layout::Layout;
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Binary, MemoryOp, Op, Operand, Symbol, Type};
use rustc_hash::FxHashMap;

/// Removes the guards of one block's accesses.
///
/// Their footprints leave the scratch bytes out. Two stores to one byte must not land together, even
/// from different iterations, so each store has scratch bytes of its own. Only earlier loads with the
/// same guard, address and size share them.
#[derive(Default)]
pub struct Redirector {
    loaded: FxHashMap<(Option<Operand>, [Operand; 2], u8), [Operand; 2]>,
}

impl Redirector {
    pub fn remove_guard(&mut self, writer: &mut Writer, parts: &mut MemoryOp, layout: &mut Layout) {
        let key = (parts.guard, parts.address, parts.access.bytes);
        let shared = self.loaded.remove(&key);
        parts.address = shared.unwrap_or_else(|| redirect(writer, *parts, layout));
        if parts.stored.is_none() {
            self.loaded.insert(key, parts.address);
        }
        parts.guard = None;
    }
}

/// A base and an offset that add up to the access's address or, if its guard fails, to new scratch
/// bytes. A constant part stays as the offset, which saves an addition.
fn redirect(writer: &mut Writer, parts: MemoryOp, layout: &mut Layout) -> [Operand; 2] {
    let bytes = parts.access.bytes.into();
    let scratch = layout.allocate(bytes, bytes);
    let constant = |operand| match operand {
        Operand::Const(_, bits) => Some(bits as u32),
        Operand::Address(symbol @ Symbol::Global(_), offset) => {
            Some(layout.address(symbol).wrapping_add_signed(offset))
        }
        _ => None,
    };
    let [a, b] = parts.address;
    let (base, offset) = match (constant(a), constant(b)) {
        (_, Some(offset)) => (a, offset),
        (Some(offset), _) => (b, offset),
        _ => (writer.binary(Binary::Add, a, b), 0),
    };
    let guard = parts.guard.expect("the access is guarded");
    let choices = [guard, base, number(scratch.wrapping_sub(offset))];
    [
        writer.compute(Op::Select, &choices, Type::I32),
        number(offset),
    ]
}
