//! The frames of functions that are never entered twice at once. They lie at constant addresses.

use super::call_graph::CallGraph;
use bowyer_ir::layout::Layout;
use bowyer_ir::writer::number;
use bowyer_ir::{FrameId, Function, Operand, Program, Symbol};
use cranelift_entity::{PrimaryMap, SecondaryMap};

/// Functions that are never active together share their bytes.
pub fn place_static_frames(program: &mut Program, calls: &CallGraph, layout: &mut Layout) {
    let first = u64::from(layout.allocate(0, 1));
    let mut starts = SecondaryMap::with_default(first);
    let mut last = first;
    for component in calls.components() {
        let mut end = component.iter().map(|&id| starts[id]).fold(first, u64::max);
        if let &[id] = component
            && !calls.is_recursive(id)
        {
            let function = &mut program.functions[id];
            let addresses = pack_frame(function, &mut end, u32::MAX);
            function.map_operands(|operand| match operand {
                Operand::Address(Symbol::Frame(object), offset) => {
                    number(addresses[object].wrapping_add_signed(offset))
                }
                other => other,
            });
            function.frame.clear();
        }
        for &callee in component.iter().flat_map(|&id| &calls.callees[id]) {
            starts[callee] = starts[callee].max(end);
        }
        last = last.max(end);
    }
    layout.allocate(u32::try_from(last - first).unwrap_or(u32::MAX), 1);
}

/// Gives the offsets of a frame's objects, put one after another from `end`, which moves past them.
pub fn pack_frame(
    function: &Function,
    end: &mut u64,
    most_aligned: u32,
) -> PrimaryMap<FrameId, u32> {
    let objects = function.frame.values();
    let place = |object: &bowyer_ir::FrameObject| {
        let start = end.next_multiple_of(object.align.clamp(1, most_aligned).into());
        *end = start + u64::from(object.size);
        start as u32
    };
    objects.map(place).collect()
}
