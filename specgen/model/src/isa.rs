//! An instruction set: unit types and operations, before any tile is chosen.

use crate::{Behaviour, BinaryOp, DataType, Element, Expr, Meaning, Name, Table};

#[derive(Clone, Debug, PartialEq)]
pub struct Isa {
    pub name: Name,
    pub unit_types: Table<UnitType>,
    /// The moves into a register file (`wreg`) and onto a bus (`gl`) belong to the datapath, and are
    /// not listed.
    pub operations: Table<Operation>,
    /// How many operands of one instruction may come from the register file.
    pub read_ports: u8,
    pub roles: Roles,
    /// The names of the arguments that come before a program's own. Each is 0.
    pub hidden_arguments: Table<Name>,
}

impl Isa {
    #[inline]
    pub fn operation(&self, opcode: Opcode) -> &Operation {
        &self.operations[usize::from(opcode.0)]
    }

    pub fn unit_type(&self, id: UnitTypeId) -> &UnitType {
        &self.unit_types[usize::from(id)]
    }

    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> + use<> {
        (0..self.operations.len() as u16).map(Opcode)
    }

    /// Whether units of this type branch. A tile has exactly one such unit.
    pub fn can_branch(&self, unit_type: u16) -> bool {
        let mut operations = self.operations.iter();
        operations.any(|it| it.effect() == Effect::Branch && it.unit_types.contains(&unit_type))
    }

    /// The operation with this name, in any letter case.
    pub fn opcode(&self, name: &str) -> Option<Opcode> {
        self.opcodes()
            .find(|&opcode| self.operation(opcode).name.eq_ignore_ascii_case(name))
    }
}

/// The operations that the compiler inserts by itself, to move values and to print.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Roles {
    pub copy: Opcode,
    /// Takes `base, offset`.
    pub load: Opcode,
    /// Takes `value, base, offset`.
    pub store: Opcode,
    /// Prints an integer in decimal.
    pub print: Option<Opcode>,
    /// Prints a number and then a newline.
    pub print_line: Option<Opcode>,
    /// Prints one byte.
    pub print_char: Option<Opcode>,
}

/// Index into [`Isa::unit_types`].
pub type UnitTypeId = u16;

#[derive(Clone, Debug, PartialEq)]
pub struct UnitType {
    pub name: Name,
    pub has_result: bool,
    pub has_file: bool,
    /// Whether a bus can read the result register.
    pub drives_buses: bool,
    pub takes_arguments: bool,
    pub holds_stack: bool,
}

/// Index into [`Isa::operations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(pub u16);

#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub name: Name,
    /// The types of unit that run it.
    pub unit_types: Table<UnitTypeId>,
    pub types: Table<DataType>,
    pub operands: Table<OperandKind>,
    pub meaning: Meaning,
    /// One line of documentation.
    pub summary: Name,
    /// Accepted in listings, but never selected, and no part of the expanded instruction set.
    pub listings_only: bool,
}

impl Operation {
    #[inline]
    pub fn effect(&self) -> Effect {
        match self.meaning.action {
            Behaviour::Compute { .. } => Effect::Pure,
            Behaviour::Load { .. } => Effect::Load,
            Behaviour::Store { .. } | Behaviour::Fetch { .. } => Effect::Store,
            Behaviour::Print(_) | Behaviour::Host { .. } => Effect::Print,
            Behaviour::Branch { .. } => Effect::Branch,
        }
    }

    /// Whether the operation writes its unit's result register.
    #[inline]
    pub fn has_result(&self) -> bool {
        matches!(
            self.meaning.action,
            Behaviour::Compute { .. } | Behaviour::Load { .. } | Behaviour::Host { .. }
        )
    }

    /// Whether the meaning is `host(a, b)` of its two register operands, as the C library needs.
    pub fn is_host_call(&self) -> bool {
        let is_operand = |id, index| self.meaning.node(id).expr == Expr::Operand(index);
        matches!(self.meaning.action, Behaviour::Host { request, argument }
            if is_operand(request, 0) && is_operand(argument, 1))
            && *self.operands == [OperandKind::Any; 2]
            && !self.listings_only
    }

    /// How many of its operands may be registers.
    pub fn register_operands(&self) -> usize {
        self.operands
            .iter()
            .filter(|&&kind| kind == OperandKind::Any)
            .count()
    }

    /// Whether it can fault even if all its operands are defined.
    pub fn can_fault(&self) -> bool {
        let divides = |expr| matches!(expr, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..));
        let on_floats = self.types.iter().all(|data_type| data_type.is_float());
        matches!(self.effect(), Effect::Load | Effect::Store)
            || self
                .meaning
                .nodes
                .iter()
                .any(|node| divides(node.expr) && !(on_floats && node.element == Element::Own))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A register or an immediate.
    Any,
    Immediate,
    /// A branch target.
    Label,
}

/// What an operation does, as far as its order among others is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Only computes a result, though it may fault.
    Pure,
    /// Reads local memory into a result.
    Load,
    /// Writes local memory.
    Store,
    /// Prints, or sends the host a request. All of these keep their order.
    Print,
    Branch,
}
