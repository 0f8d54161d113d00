//! The accesses that are not plain: guarded ones, under-aligned ones, speculative loads, and loads that a
//! pipelined loop should run ahead of its exit test. Each becomes the tile's own operation, by name, if
//! it has one.

use super::guards::Redirector;
use bowyer_ir::forms::{AccessForm, AccessForms, Guard};
use bowyer_ir::layout::Layout;
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{
    Binary, Function, Inst, MemoryOp, Op, Operand, Speculation, Symbol, TileOp, Type, Value,
    tested_values,
};
use bowyer_model::{OperandKind, Target};
use cranelift_entity::EntitySet;
use std::sync::Arc;

/// Accesses keep their footprints. The tile must have an operation for each that is under-aligned.
pub fn name_accesses(
    function: &mut Function,
    forms: &AccessForms,
    target: &Target,
    layout: &mut Layout,
) {
    let mut comparisons = EntitySet::new();
    let compares = |inst: &&Inst| matches!(inst.op, Op::Binary(op) if op.is_comparison());
    comparisons.extend(function.insts().filter(compares).filter_map(Inst::result));
    let margin = Speculation::NEAR.end().unsigned_abs() + 16;
    let has_margin =
        (layout.size()).is_ok_and(|it| target.datapath.memory.saturating_sub(it) >= margin);
    for block in function.layout.clone() {
        let tested = function.blocks[block]
            .trips
            .map(|_| tested_values(function, block));
        let (writer, insts) = Writer::replacing(function, block);
        let mut namer = Namer {
            writer,
            forms,
            target,
            comparisons: &comparisons,
        };
        let mut redirector = Redirector::default();
        for mut inst in insts {
            if let Some(mut parts) = inst.memory_op() {
                namer.writer.location = inst.location;
                let runs_ahead =
                    (tested.as_ref().zip(inst.result())).is_some_and(|(all, it)| all.contains(it));
                if parts.guard.is_some() && forms.guarded(&parts).is_none() {
                    redirector.remove_guard(&mut namer.writer, &mut parts, layout);
                    inst.set_memory_op(parts);
                }
                let may_stray = match parts.access.speculation {
                    Some(Speculation::Near) if has_margin && reads_globals(&inst) => {
                        mark_safe(&mut inst);
                        false
                    }
                    Some(Speculation::Near | Speculation::Anywhere) => true,
                    Some(Speculation::InMemory) | None => false,
                };
                match namer.choose(&parts, runs_ahead || may_stray) {
                    Some(form) if form.never_faults || !may_stray => {
                        namer.name(&mut inst, parts, form)
                    }
                    _ if may_stray => namer.mask(&mut inst, parts),
                    _ => {}
                }
            }
            namer.writer.insts.push(inst);
        }
        namer.writer.finish(block);
    }
}

fn reads_globals(load: &Inst) -> bool {
    (load.footprint.as_ref()).is_some_and(|it| it.pointees.are_globals())
}

fn mark_safe(load: &mut Inst) {
    if let Some(footprint) = &mut load.footprint {
        let footprint = Arc::make_mut(footprint);
        (footprint.cannot_fault, footprint.never_faults) = (true, true);
    }
}

struct Namer<'a> {
    writer: Writer<'a>,
    forms: &'a AccessForms,
    target: &'a Target,
    /// The values that are known to be 0 or 1.
    comparisons: &'a EntitySet<Value>,
}

impl<'a> Namer<'a> {
    fn choose(&self, parts: &MemoryOp, runs_ahead: bool) -> Option<&'a AccessForm> {
        let (forms, access) = (self.forms, parts.access);
        if parts.guard.is_some() {
            return forms.guarded(parts);
        }
        let early = forms.speculative(access).filter(|_| runs_ahead);
        let unaligned = || forms.unaligned(access, parts.stored.is_some());
        early.or_else(|| access.is_under_aligned().then(unaligned)?)
    }

    /// Makes any address one that is aligned and within memory, and leaves such a one as it is.
    fn mask(&mut self, load: &mut Inst, mut parts: MemoryOp) {
        let (memory, access) = (self.target.datapath.memory, parts.access);
        let aligned = !(access.alignment() - 1);
        let mut address = match parts.address {
            [only, Operand::ZERO] | [Operand::ZERO, only] => only,
            [base, offset] => self.writer.binary(Binary::Add, base, offset),
        };
        let mask = (memory.next_power_of_two() - 1) & aligned;
        address = self.writer.binary(Binary::And, address, number(mask));
        let highest = memory.saturating_sub(access.bytes.into()) & aligned;
        if highest < mask {
            address = self.writer.binary(Binary::MinU, address, number(highest));
        }
        parts.address = [address, Operand::ZERO];
        load.set_memory_op(parts);
        if let Some(form) = self.choose(&parts, false) {
            self.name(load, parts, form);
        }
        mark_safe(load);
    }

    fn name(&mut self, inst: &mut Inst, parts: MemoryOp, form: &AccessForm) {
        let operation = self.target.isa.operation(form.opcode);
        inst.op = Op::Tile(TileOp::new(&operation.name, form.data_type));
        inst.args = std::iter::repeat_n(Operand::ZERO, operation.operands.len()).collect();
        let [mut base, mut offset] = parts.address;
        let is_fixed = |it| {
            matches!(
                it,
                Operand::Const(..) | Operand::Address(Symbol::Global(_), _)
            )
        };
        if is_fixed(base) {
            std::mem::swap(&mut base, &mut offset);
        }
        let fits =
            |&index: &usize| operation.operands[index] == OperandKind::Any || is_fixed(offset);
        match form.address.offset.filter(fits) {
            Some(index) => inst.args[index] = offset,
            None if offset == Operand::ZERO => {}
            None => base = self.writer.binary(Binary::Add, base, offset),
        }
        inst.args[form.address.base] = base;
        if let Some((index, value)) = form.stored.zip(parts.stored) {
            inst.args[index] = match inst.op.needs_register_for(value) || form.data_type.bytes() > 4
            {
                true => self.in_register(value),
                false => value,
            };
        }
        if let Some(guard) = form.guard {
            let is_state = matches!(operation.operands[guard.operand], OperandKind::State(_));
            let read = operation.meaning.parameters[guard.operand].data_type(form.data_type);
            let given = parts.guard.unwrap_or(number(1));
            let given = self.condition(given, guard, is_state || read.bits() < 32);
            inst.args[guard.operand] = if is_state {
                self.in_register(given)
            } else {
                given
            };
        }
    }

    /// The guard as the operation wants it. A predicate or a narrow operand needs 0 or 1.
    fn condition(&mut self, given: Operand, guard: Guard, needs_flag: bool) -> Operand {
        let is_flag = (given.as_value()).is_some_and(|it| self.comparisons.contains(it));
        match guard.is_negated {
            true => self.writer.binary(Binary::Eq, given, Operand::ZERO),
            false if needs_flag && !is_flag => self.writer.binary(Binary::Ne, given, Operand::ZERO),
            false => given,
        }
    }

    fn in_register(&mut self, operand: Operand) -> Operand {
        let ty: Type = self.writer.function.type_of(operand);
        match operand {
            Operand::Value(_) => operand,
            _ => self.writer.compute(Op::Copy, &[operand], ty),
        }
    }
}
