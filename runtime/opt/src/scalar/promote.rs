//! Scalar replacement of aggregates. Turns a frame object into values, one for each piece, if the
//! object is only ever accessed at fixed offsets, in pieces that do not partly overlap.
//!
//! A struct of vectors is copied a word at a time. So in a function with vectors, an object whose long
//! accesses overlap those of words is taken in words, and `regroup` finds the vectors again.

use crate::analysis::{Change, Context};
use bowyer_ir::writer::Writer;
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
    if function.values.values().any(|ty| !ty.is_scalar()) {
        split_long_accesses(function);
    }
    let mut variables = BTreeMap::new();
    let pieces = find_pieces(function, false);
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

/// Only for the objects that can then be promoted, and could not before.
fn split_long_accesses(function: &mut Function) {
    let is_promotable =
        |pieces: &Option<Pieces>, size| pieces.as_ref().is_some_and(|it| are_separate(it, size));
    let (whole, in_words) = (find_pieces(function, false), find_pieces(function, true));
    let mut chosen = EntitySet::new();
    chosen.extend(function.frame.iter().filter_map(|(id, object)| {
        (is_promotable(&in_words[id], object.size) && !is_promotable(&whole[id], object.size))
            .then_some(id)
    }));
    if chosen.is_empty() {
        return;
    }
    for block in function.layout.clone() {
        let (mut writer, insts) = Writer::replacing(function, block);
        for inst in insts {
            match (inst.memory_op(), inst.fixed_address()) {
                (Some(parts), Some((Symbol::Frame(id), offset)))
                    if chosen.contains(id) && parts.access.bytes > 4 =>
                {
                    writer.location = inst.location;
                    access_words(
                        &mut writer,
                        parts,
                        Operand::Address(Symbol::Frame(id), offset),
                        inst.result(),
                    );
                }
                _ => writer.insts.push(inst),
            }
        }
        writer.finish(block);
    }
}

fn access_words(writer: &mut Writer, whole: MemoryOp, address: Operand, result: Option<Value>) {
    let shape = Lanes::new(u32::from(whole.access.bytes) / 4, 32).expect("it is 8 or 16 bytes");
    let stored = whole
        .stored
        .map(|value| writer.bitcast(value, shape.into()));
    let mut word = |lane: u8| {
        let extract =
            |vector| writer.compute(Op::Vector(VectorOp::Extract(lane)), &[vector], Type::I32);
        let part = MemoryOp {
            access: Access::plain(4),
            guard: None,
            stored: stored.map(extract),
            address: [address, Operand::i32(4 * i32::from(lane))],
        };
        writer.access(part, result.map(|_| Type::I32))
    };
    let loaded: Vec<_> = (0..shape.count).filter_map(&mut word).collect();
    if result.is_some() {
        let vector = writer.compute(Op::Vector(VectorOp::Build), &loaded, shape.into());
        writer.push(Op::Bitcast, &[vector], result);
    }
}

/// `None` for an object whose address is used in any other way.
fn find_pieces(function: &Function, in_words: bool) -> SecondaryMap<FrameId, Option<Pieces>> {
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
            let (size, ty) = if in_words && access.bytes > 4 {
                (4, Type::I32)
            } else {
                (access.bytes, ty)
            };
            let starts = (0..access.bytes)
                .step_by(size.into())
                .map(|it| offset.wrapping_add(it.into()));
            let mut sizes = starts.map(|start| pieces.entry(start).or_insert((size, ty)).0);
            if sizes.all(|it| it == size) && !access.volatile && (ty != Type::Word || size == 16) {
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
