//! Turns guarded loads and stores into plain ones, which go to scratch memory if the guard fails.

use bowyer_ir::layout::Layout;
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Binary, Function, Inst, MemoryOp, Op, Operand, Symbol, Type};
use rustc_hash::FxHashMap;

/// Accesses keep their footprints, which leave the scratch bytes out. Two stores to one byte must not
/// land together, even from different iterations, so each store has scratch bytes of its own. Only
/// earlier loads with the same guard, address and size share them.
pub fn remove_guards(function: &mut Function, layout: &mut Layout) {
    let guarded = |inst: &Inst| inst.memory_op().filter(|parts| parts.guard.is_some());
    if function.insts().all(|inst| guarded(inst).is_none()) {
        return;
    }
    for block in function.layout.clone() {
        let (mut writer, insts) = Writer::replacing(function, block);
        let mut redirected = FxHashMap::default();
        for mut inst in insts {
            if let Some(mut parts) = guarded(&inst) {
                writer.location = inst.location;
                let key = (parts.guard, parts.address, parts.access.bytes);
                let shared = redirected.remove(&key);
                parts.address = shared.unwrap_or_else(|| redirect(&mut writer, parts, layout));
                if parts.stored.is_none() {
                    redirected.insert(key, parts.address);
                }
                parts.guard = None;
                inst.set_memory_op(parts);
            }
            writer.insts.push(inst);
        }
        writer.finish(block);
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
