//! The proof that no computed address reaches the bytes that a listing owns.
//!
//! Arrays lie somewhere above those bytes, and a program cannot count on where: scheduling it again
//! moves them. So an array's address, plus a number that does not depend on that address, is no way to
//! reach an owned byte. This is a forward dataflow analysis that classifies every value as one or the
//! other, or as unknown.

use super::memory::Slots;
use bowyer_ir::{Function, FunctionId, Inst, Op, Operand, Program, Terminator, TileOp, Value};
use bowyer_model::{Behaviour, BinaryOp, DataType, Expr, Isa};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Provenance {
    #[default]
    Unvisited,
    /// The same wherever the arrays lie.
    Number,
    /// An array's address plus a number.
    Array,
    Unknown,
}

impl Provenance {
    fn join(self, other: Provenance) -> Provenance {
        match (self, other) {
            (Provenance::Unvisited, one) | (one, Provenance::Unvisited) => one,
            _ if self == other => self,
            _ => Provenance::Unknown,
        }
    }

    fn plus(self, other: Provenance) -> Provenance {
        match (self, other) {
            (Provenance::Unvisited, _) | (_, Provenance::Unvisited) => Provenance::Unvisited,
            (Provenance::Number, one) | (one, Provenance::Number) => one,
            _ => Provenance::Unknown,
        }
    }
}

/// Whether every access that is left is to an array, or to a fixed address outside the slots.
pub fn avoids(slots: &Slots, program: &Program, isa: &Isa) -> bool {
    let mut analysis = Analysis {
        program,
        isa,
        slots,
        known: SecondaryMap::new(),
        stored: Provenance::Number,
        changed: false,
        may_reach_slot: false,
    };
    for (&value, parameter) in program.functions[program.entry]
        .params()
        .iter()
        .zip(&program.parameters)
    {
        let is_array = parameter.lies_in_local_memory();
        analysis.widen(
            program.entry,
            value,
            if is_array {
                Provenance::Array
            } else {
                Provenance::Number
            },
        );
    }
    loop {
        program
            .functions
            .iter()
            .rev()
            .for_each(|(id, function)| analysis.function(id, function));
        if analysis.may_reach_slot || !std::mem::take(&mut analysis.changed) {
            return !analysis.may_reach_slot;
        }
    }
}

struct Analysis<'a> {
    program: &'a Program,
    isa: &'a Isa,
    slots: &'a Slots,
    known: SecondaryMap<FunctionId, SecondaryMap<Value, Provenance>>,
    /// The join of everything that is stored.
    stored: Provenance,
    changed: bool,
    may_reach_slot: bool,
}

impl Analysis<'_> {
    fn function(&mut self, id: FunctionId, function: &Function) {
        for &block in &function.layout {
            let data = &function.blocks[block];
            data.insts.iter().for_each(|inst| self.inst(id, inst));
            for edge in data.terminator.edges() {
                self.pass((id, &edge.args), (id, &function.blocks[edge.to].params));
            }
        }
    }

    fn inst(&mut self, id: FunctionId, inst: &Inst) {
        if let Some(callee) = inst.callee() {
            let function = &self.program.functions[callee];
            self.pass((id, &inst.args[1..]), (callee, function.params()));
            for block in function.blocks.values() {
                if let Terminator::Return(results) = &block.terminator {
                    self.pass((callee, results), (id, &inst.results));
                }
            }
            return;
        }
        let args: Vec<_> = inst
            .args
            .iter()
            .map(|&arg| self.provenance(id, arg))
            .collect();
        let provenance = match &inst.op {
            Op::Tile(op) => self.operation(op, &inst.args, &args),
            _ => args[0],
        };
        inst.results
            .iter()
            .for_each(|&result| self.widen(id, result, provenance));
    }

    fn operation(&mut self, op: &TileOp, operands: &[Operand], args: &[Provenance]) -> Provenance {
        let opcode = self
            .isa
            .opcode(&op.name)
            .expect("the listing's reader found it");
        let meaning = &self.isa.operation(opcode).meaning;
        let is_plain_access = [self.isa.roles.load, self.isa.roles.store].contains(&opcode);
        match (&meaning.action, args) {
            (Behaviour::Print(_) | Behaviour::Host { .. }, _) => Provenance::Number,
            (Behaviour::None, _) if meaning.computation().is_some() => {
                let value = &meaning.results[0].value;
                let operand = |id| match meaning.node(id).expr {
                    Expr::Operand(index)
                        if meaning.node(id).element.resolve(op.data_type).bits() == 32 =>
                    {
                        args[usize::from(index)]
                    }
                    _ => of_any(args),
                };
                match meaning.node(*value).expr {
                    _ if !matches!(op.data_type, DataType::S32 | DataType::U32) => of_any(args),
                    Expr::Operand(_) => operand(*value),
                    Expr::Binary(BinaryOp::Add, a, b) => operand(a).plus(operand(b)),
                    Expr::Binary(BinaryOp::Sub, a, b) => operand(a).plus(of_any(&[operand(b)])),
                    Expr::Select(_, a, b) => operand(a).join(operand(b)),
                    Expr::Compare(..) => Provenance::Number,
                    _ => of_any(args),
                }
            }
            (_, [value @ .., base, offset]) if is_plain_access => {
                let address = operands
                    .last_chunk()
                    .and_then(|[a, b]| Some(a.as_const()? + b.as_const()?));
                self.may_reach_slot |= match address {
                    Some(address) => self.slots.overlap(address as u32, op.data_type.bytes()),
                    None => matches!(base.plus(*offset), Provenance::Number | Provenance::Unknown),
                };
                let stored = self.stored.join(of_any(value));
                self.changed |= std::mem::replace(&mut self.stored, stored) != stored;
                stored
            }
            _ => {
                self.may_reach_slot = true;
                Provenance::Unknown
            }
        }
    }

    fn pass(
        &mut self,
        (from, operands): (FunctionId, &[Operand]),
        (to, values): (FunctionId, &[Value]),
    ) {
        for (&operand, &value) in operands.iter().zip(values) {
            self.widen(to, value, self.provenance(from, operand));
        }
    }

    fn widen(&mut self, id: FunctionId, value: Value, provenance: Provenance) {
        let known = &mut self.known[id][value];
        self.changed |= known.join(provenance) != *known;
        *known = known.join(provenance);
    }

    fn provenance(&self, id: FunctionId, operand: Operand) -> Provenance {
        operand
            .as_value()
            .map_or(Provenance::Number, |value| self.known[id][value])
    }
}

/// The provenance of a value that is computed in any way from these.
fn of_any(known: &[Provenance]) -> Provenance {
    known
        .iter()
        .fold(Provenance::Number, |all, &provenance| all.join(provenance))
}
