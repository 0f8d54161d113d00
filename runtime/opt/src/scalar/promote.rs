//! Scalar replacement of aggregates. Turns a frame object into values, one for each piece, if the object is only ever accessed at
//! fixed offsets, in pieces that do not partly overlap.

use crate::analysis::{Change, Context};
use bowyer_ir::*;
use cranelift_entity::{EntitySet, SecondaryMap};
use std::collections::BTreeMap;

/// More would not stay in registers.
const MOST_PIECES: usize = 32;

/// By offset: each piece's size, and the type of its first access.
type Pieces = BTreeMap<i32, (u8, Type)>;

pub fn run(function: &mut Function, _: &mut Context) -> Change {
    if function.frame.values().all(|object| object.size == 0) {
        return Change::None;
    }
    let mut variables = BTreeMap::new();
    let pieces = find_pieces(function);
    for (id, object) in function.frame.iter_mut() {
        if let Some(pieces) = pieces[id]
            .as_ref()
            .filter(|pieces| are_separate(pieces, object.size))
        {
            variables.extend(pieces.iter().map(|(&offset, &(_, ty))| {
                ((Symbol::Frame(id), offset), function.values.push(ty))
            }));
            object.size = 0;
        }
    }
    if variables.is_empty() {
        return Change::None;
    }
    for &block in &function.layout {
        for inst in &mut function.blocks[block].insts {
            if let Some(&variable) = inst
                .fixed_address()
                .and_then(|address| variables.get(&address))
            {
                *inst = match inst.op {
                    Op::Load(_) => inst.reading(variable),
                    _ => Inst::new(Op::Bitcast, &inst.args[..1], Some(variable), inst.location),
                };
            }
        }
    }
    function.restore_ssa(&EntitySet::new());
    Change::Instructions
}

/// `None` for an object whose address is used in any other way.
fn find_pieces(function: &Function) -> SecondaryMap<FrameId, Option<Pieces>> {
    let mut objects = SecondaryMap::with_default(Some(Pieces::new()));
    let mut other_uses = SecondaryMap::<FrameId, u32>::new();
    function.for_each_operand(|operand| {
        if let Operand::Address(Symbol::Frame(id), _) = operand {
            other_uses[id] += 1;
        }
    });
    for inst in function.insts() {
        if let (Op::Load(access) | Op::Store(access), Some((Symbol::Frame(id), offset))) =
            (&inst.op, inst.fixed_address())
            && let Some(pieces) = &mut objects[id]
        {
            let ty = function.type_of(inst.result().map_or(inst.args[0], Operand::from));
            let (bytes, _) = *pieces.entry(offset).or_insert((access.bytes, ty));
            if !access.volatile && bytes == access.bytes && (ty != Type::Word || bytes == 16) {
                other_uses[id] -= 1;
            }
        }
    }
    other_uses
        .iter()
        .filter(|&(_, &count)| count > 0)
        .for_each(|(id, _)| objects[id] = None);
    objects
}

fn are_separate(pieces: &Pieces, size: u32) -> bool {
    let end = pieces.iter().try_fold(0, |end, (&offset, &(bytes, _))| {
        (i64::from(offset) >= end).then_some(i64::from(offset) + i64::from(bytes))
    });
    pieces.len() <= MOST_PIECES && end.is_some_and(|end| end <= size.into())
}
