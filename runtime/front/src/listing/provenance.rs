//! The proof that no computed address reaches the bytes that a listing owns.
//!
//! Arrays lie somewhere above those bytes, and a program cannot count on where: scheduling it again
//! moves them. So an array's address, plus a number that owes nothing to that address, is no way to
//! reach an owned byte.

use super::memory::Slots;
use bowyer_ir::{Function, FunctionId, Inst, Op, Operand, Program, Terminator, TileOp, Value};
use bowyer_model::{Behaviour, BinaryOp, DataType, Expr, Isa};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    NotYetSeen,
    /// The same wherever the arrays lie.
    Number,
    /// An array's address plus a number.
    Array,
    Anything,
}

impl Origin {
    fn join(self, other: Origin) -> Origin {
        match (self, other) {
            (Origin::NotYetSeen, one) | (one, Origin::NotYetSeen) => one,
            _ if self == other => self,
            _ => Origin::Anything,
        }
    }

    fn plus(self, other: Origin) -> Origin {
        match (self, other) {
            (Origin::NotYetSeen, _) | (_, Origin::NotYetSeen) => Origin::NotYetSeen,
            (Origin::Number, one) | (one, Origin::Number) => one,
            _ => Origin::Anything,
        }
    }
}

/// Whether every access that is left is to an array, or to a fixed address outside the slots.
pub fn avoids(slots: &Slots, program: &Program, isa: &Isa) -> bool {
    let mut search = Search {
        program,
        isa,
        slots,
        origins: SecondaryMap::new(),
        stored: Origin::Number,
        changed: false,
        strays: false,
    };
    for (&value, parameter) in program.functions[program.entry]
        .params()
        .iter()
        .zip(&program.parameters)
    {
        let is_array = parameter.lies_in_local_memory();
        search.raise(
            program.entry,
            value,
            if is_array {
                Origin::Array
            } else {
                Origin::Number
            },
        );
    }
    loop {
        program
            .functions
            .iter()
            .rev()
            .for_each(|(id, function)| search.function(id, function));
        if search.strays || !std::mem::take(&mut search.changed) {
            return !search.strays;
        }
    }
}

struct Search<'a> {
    program: &'a Program,
    isa: &'a Isa,
    slots: &'a Slots,
    origins: SecondaryMap<FunctionId, SecondaryMap<Value, Origin>>,
    /// Of all that memory may hold.
    stored: Origin,
    changed: bool,
    strays: bool,
}

impl Search<'_> {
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
        let args: Vec<_> = inst.args.iter().map(|&arg| self.origin(id, arg)).collect();
        let origin = match &inst.op {
            Op::Tile(op) => self.operation(op, &inst.args, &args),
            _ => args[0],
        };
        inst.results
            .iter()
            .for_each(|&result| self.raise(id, result, origin));
    }

    fn operation(&mut self, op: &TileOp, operands: &[Operand], args: &[Origin]) -> Origin {
        let opcode = self
            .isa
            .opcode(&op.name)
            .expect("the listing's reader found it");
        let meaning = &self.isa.operation(opcode).meaning;
        let is_plain_access = [self.isa.roles.load, self.isa.roles.store].contains(&opcode);
        match (&meaning.action, args) {
            (Behaviour::Print(_) | Behaviour::Host { .. }, _) => Origin::Number,
            (Behaviour::Compute { value, .. }, _) => {
                let operand = |id| match meaning.node(id).expr {
                    Expr::Operand(index)
                        if meaning.node(id).element.resolve(op.data_type).bits() == 32 =>
                    {
                        args[usize::from(index)]
                    }
                    _ => mixture(args),
                };
                match meaning.node(*value).expr {
                    _ if !matches!(op.data_type, DataType::S32 | DataType::U32) => mixture(args),
                    Expr::Operand(_) => operand(*value),
                    Expr::Binary(BinaryOp::Add, a, b) => operand(a).plus(operand(b)),
                    Expr::Binary(BinaryOp::Sub, a, b) => operand(a).plus(mixture(&[operand(b)])),
                    Expr::Select(_, a, b) => operand(a).join(operand(b)),
                    Expr::Compare(..) => Origin::Number,
                    _ => mixture(args),
                }
            }
            (_, [value @ .., base, offset]) if is_plain_access => {
                let address = operands
                    .last_chunk()
                    .and_then(|[a, b]| Some(a.as_const()? + b.as_const()?));
                self.strays |= match address {
                    Some(address) => self.slots.overlap(address as u32, op.data_type.bytes()),
                    None => matches!(base.plus(*offset), Origin::Number | Origin::Anything),
                };
                let stored = self.stored.join(mixture(value));
                self.changed |= std::mem::replace(&mut self.stored, stored) != stored;
                stored
            }
            _ => {
                self.strays = true;
                Origin::Anything
            }
        }
    }

    fn pass(
        &mut self,
        (from, operands): (FunctionId, &[Operand]),
        (to, values): (FunctionId, &[Value]),
    ) {
        for (&operand, &value) in operands.iter().zip(values) {
            self.raise(to, value, self.origin(from, operand));
        }
    }

    fn raise(&mut self, id: FunctionId, value: Value, origin: Origin) {
        let known = &mut self.origins[id][value];
        self.changed |= known.join(origin) != *known;
        *known = known.join(origin);
    }

    fn origin(&self, id: FunctionId, operand: Operand) -> Origin {
        operand
            .as_value()
            .map_or(Origin::Number, |value| self.origins[id][value])
    }
}

/// Of any function of these.
fn mixture(origins: &[Origin]) -> Origin {
    origins
        .iter()
        .fold(Origin::Number, |all, &origin| all.join(origin))
}
