//! Under-aligned accesses that no operation of the tile can do.
//!
//! A vector is loaded from the two aligned blocks that it lies in, which a select and a permutation
//! merge. Anything else goes in pieces as large as its alignment.

mod merge;
mod pieces;
mod spans;

use crate::select::Rules;
use bowyer_ir::forms::AccessForms;
use bowyer_ir::writer::Writer;
use bowyer_ir::{
    Binary, Cfg, Function, Inst, Lanes, MemoryOp, Op, Operand, Substitution, Type, VectorOp,
};
use bowyer_model::{Effect, Isa};
use rustc_hash::FxHashMap;
use spans::{Run, Sums};

/// It may leave 64-bit values and vector operations, for the later steps to legalise.
pub fn expand(function: &mut Function, rules: &mut Rules) {
    let under_aligned = |inst: &Inst| inst.memory_op().filter(|it| it.access.is_under_aligned());
    if function.insts().all(|inst| under_aligned(inst).is_none()) {
        return;
    }
    let forms = AccessForms::of_tile(rules.target);
    let (sums, isa) = (Sums::new(function), &rules.target.isa);
    let first_new = function.values.next_key();
    let (mut substitution, mut pieces) = (Substitution::default(), FxHashMap::default());
    for block in Cfg::new(function).order {
        let (writer, insts) = Writer::replacing(function, block);
        let mut expander = Expander {
            writer,
            rules,
            forms: &forms,
            sums: &sums,
            pieces: &mut pieces,
            run: Run::default(),
        };
        for run in insts.split_inclusive(|inst| has_effect(inst, isa)) {
            expander.run = Run::new(run, &sums);
            for inst in run {
                expander.writer.location = inst.location;
                match under_aligned(inst).filter(|it| !expander.is_native(inst, it)) {
                    Some(parts) => expander.access(inst, parts, &mut substitution),
                    None => expander.writer.insts.push(inst.clone()),
                }
            }
        }
        expander.writer.finish(block);
    }
    function.substitute(substitution);
    // What is only copied need not be put together.
    function.remove_dead_code(|inst| {
        inst.memory_op().is_some() || inst.result().is_none_or(|it| it < first_new)
    });
}

fn has_effect(inst: &Inst, isa: &Isa) -> bool {
    match (inst.memory_op(), &inst.op) {
        (Some(parts), _) => parts.stored.is_some() || parts.access.volatile,
        (_, Op::Tile(op)) => op.find(isa).is_none_or(|it| it.effect() != Effect::Pure),
        (_, op) => matches!(op, Op::Call | Op::Fence),
    }
}

struct Expander<'a, 't> {
    writer: Writer<'a>,
    rules: &'a mut Rules<'t>,
    forms: &'a AccessForms,
    sums: &'a Sums,
    /// The pieces in which values were loaded, by value, size and piece size. A store takes them as they are.
    pieces: &'a mut FxHashMap<(Operand, u8, u8), Vec<Operand>>,
    run: Run,
}

impl Expander<'_, '_> {
    fn is_native(&self, inst: &Inst, parts: &MemoryOp) -> bool {
        let form = self.forms.unaligned(parts.access, parts.stored.is_some());
        form.is_some() && !self.moved_type(inst, parts).is_wide_scalar()
    }

    fn moved_type(&self, inst: &Inst, parts: &MemoryOp) -> Type {
        let moved = parts.stored.unwrap_or_else(|| inst.results[0].into());
        self.writer.function.type_of(moved)
    }

    fn access(&mut self, inst: &Inst, parts: MemoryOp, substitution: &mut Substitution) {
        let ty = self.moved_type(inst, &parts);
        if let Some(value) = parts.stored {
            return self.store_pieces(parts, value);
        }
        let loaded = match self.merging_shape(&parts).filter(|_| !ty.is_scalar()) {
            Some(shape) => self.load_merged(parts, shape),
            None => self.load_pieces(parts, inst.results[0].into(), ty),
        };
        substitution.insert(inst.results[0], self.writer.bitcast(loaded, ty));
    }

    /// The address as a base and a constant.
    fn split_address(&mut self, [base, offset]: [Operand; 2]) -> (Operand, u32) {
        match offset.as_const() {
            Some(offset) => (base, offset as u32),
            None => (self.writer.binary(Binary::Add, base, offset), 0),
        }
    }

    fn vector(&mut self, op: VectorOp, args: &[Operand], shape: Lanes) -> Operand {
        self.writer.compute(Op::Vector(op), args, shape.into())
    }
}
