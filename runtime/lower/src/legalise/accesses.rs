//! The accesses that are not plain: guarded ones, under-aligned ones, and loads that a pipelined loop
//! should run ahead of its exit test. Each becomes the tile's own operation, by name, if it has one.

use super::guards::Redirector;
use bowyer_ir::forms::{AccessForm, AccessForms, Guard};
use bowyer_ir::layout::Layout;
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{
    Binary, Block, Function, Inst, MemoryOp, Op, Operand, Symbol, Terminator, TileOp, Type, Value,
};
use bowyer_model::{DataType, OperandKind, Target};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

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
    for block in function.layout.clone() {
        let tested = tested_values(function, block);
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
                let runs_ahead = inst.result().is_some_and(|it| tested.contains(it));
                if parts.guard.is_some() && forms.guarded(&parts).is_none() {
                    redirector.remove_guard(&mut namer.writer, &mut parts, layout);
                    inst.set_memory_op(parts);
                }
                if let Some(form) = namer.choose(&parts, runs_ahead) {
                    namer.name(&mut inst, parts, form);
                }
            }
            namer.writer.insts.push(inst);
        }
        namer.writer.finish(block);
    }
}

/// If the block is a loop to pipeline, the values on which its exit test depends.
fn tested_values(function: &Function, block: Block) -> EntitySet<Value> {
    let (data, mut tested) = (&function.blocks[block], EntitySet::new());
    let (Some(_), Terminator::Branch { condition, .. }) = (data.trips, &data.terminator) else {
        return tested;
    };
    let mut inputs = FxHashMap::<Value, &[Operand]>::default();
    for inst in &data.insts {
        inputs.extend(inst.results.iter().map(|&it| (it, &inst.args[..])));
    }
    if let Some(back) = data.terminator.edges().find(|edge| edge.to == block) {
        inputs.extend(data.params.iter().copied().zip(back.args.chunks(1)));
    }
    let mut pending = vec![*condition];
    while let Some(operand) = pending.pop() {
        if let Some(value) = operand.as_value().filter(|&it| tested.insert(it)) {
            pending.extend(inputs.get(&value).copied().unwrap_or_default());
        }
    }
    tested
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
        let plain = self
            .target
            .placements(self.target.isa.roles.load, DataType::U32);
        let latency = plain.map(|it| it.latency).min();
        let early =
            (forms.nonfaulting(access)).filter(|it| runs_ahead && Some(it.latency) <= latency);
        let unaligned = || forms.unaligned(access, parts.stored.is_some());
        early.or_else(|| access.is_under_aligned().then(unaligned)?)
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
