//! An instruction set: unit types and operations, before any tile is chosen.

use crate::{
    Behaviour, BinaryOp, DataType, Element, Expr, Meaning, Name, StateFile, StateId, Storage,
    Table, Width,
};

/// As an occupancy, this stands for all of an operation's latency.
pub const UNPIPELINED: u16 = u16::MAX;

#[derive(Clone, Debug, PartialEq)]
pub struct Isa {
    pub name: Name,
    pub unit_types: Table<UnitType>,
    pub states: Table<State>,
    /// The names of the states that have one bit for each sequencer.
    pub flags: Table<Name>,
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

    pub fn state(&self, id: StateId) -> &State {
        &self.states[usize::from(id.0)]
    }

    /// The registers that a unit means when it names this state.
    pub fn state_file(&self, state: StateId, unit: u16) -> StateFile {
        let owner = (!self.state(state).is_shared).then_some(unit);
        StateFile { state, owner }
    }

    pub fn state_ids(&self) -> impl Iterator<Item = StateId> + use<> {
        (0..self.states.len() as u8).map(StateId)
    }

    /// The width that the compiler gives a value of this type. It must be able to spill it.
    pub fn width_of(&self, data_type: DataType) -> Width {
        let width = Width::of(data_type);
        let has_type = |role| self.operation(role).types.contains(&width.spill_type());
        match has_type(self.roles.load) && has_type(self.roles.store) {
            true => width,
            false => Width::Word,
        }
    }

    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> + use<> {
        (0..self.operations.len() as u16).map(Opcode)
    }

    /// Whether units of this type branch. Each is a sequencer.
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

/// A small register file that operations use by name.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub name: Name,
    pub data_type: DataType,
    /// It is a `u32` that is always 0 or 1.
    pub is_predicate: bool,
    pub registers: u16,
    /// The types of unit that run `get` and `set`.
    pub unit_types: Table<UnitTypeId>,
    /// The tile has one, for all its units. Otherwise each unit of those types has its own.
    pub is_shared: bool,
    /// The cycles until a write is visible, if that is not as for any other destination.
    pub latency: Option<u16>,
    /// Copies one of its registers to the result register.
    pub get: Opcode,
    /// Converts an operand to the state's type, into one of its registers.
    pub set: Opcode,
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
    /// Where a unit's `latencies` give it none, this comes before the unit's own `latency`.
    pub latency: Option<u16>,
    /// For how many cycles it keeps its unit from starting another, up to its latency.
    pub occupancy: u16,
    /// One line of documentation.
    pub summary: Name,
    /// Accepted in listings, but never selected, and no part of the expanded instruction set.
    pub listings_only: bool,
}

impl Operation {
    #[inline]
    pub fn effect(&self) -> Effect {
        match self.meaning.action {
            Behaviour::None => Effect::Pure,
            Behaviour::Load(_) => Effect::Load,
            Behaviour::Store { .. } | Behaviour::Fetch { .. } | Behaviour::Grid { .. } => {
                Effect::Store
            }
            Behaviour::Print(_)
            | Behaviour::Host { .. }
            | Behaviour::SetFlag { .. }
            | Behaviour::Ticket { .. } => Effect::Print,
            Behaviour::Branch { .. } | Behaviour::Fork { .. } => Effect::Branch,
        }
    }

    /// Whether the operation writes its unit's result register.
    #[inline]
    pub fn has_result(&self) -> bool {
        (self.meaning.results.first()).is_some_and(|it| it.storage == Storage::Result)
    }

    pub fn uses_state(&self, id: StateId) -> bool {
        self.operands.contains(&OperandKind::State(id))
            || (self.meaning.results.iter()).any(|it| it.storage == Storage::State(id))
    }

    /// The least width of a unit that can run it at this type.
    pub fn width(&self, data_type: DataType) -> Width {
        let operands = (self.meaning.parameters.iter()).map(|it| it.data_type(data_type));
        let types = operands.chain(self.result_types(data_type));
        types.fold(Width::of(data_type), |widest, it| widest.max(Width::of(it)))
    }

    /// Whether the meaning is `host(a, b)` of its two register operands, as the C library needs.
    pub fn is_host_call(&self) -> bool {
        let is_operand = |id, index| self.meaning.node(id).expr == Expr::Operand(index);
        matches!(self.meaning.action, Behaviour::Host { request, argument }
            if is_operand(request, 0) && is_operand(argument, 1))
            && *self.operands == [OperandKind::Any; 2]
            && matches!(*self.meaning.results, [it] if self.meaning.node(it.value).expr == Expr::Response)
            && self.has_result()
            && !self.listings_only
    }

    pub fn calls_grid(&self) -> bool {
        matches!(self.meaning.action, Behaviour::Grid { .. })
    }

    pub fn draws_ticket(&self) -> bool {
        matches!(self.meaning.action, Behaviour::Ticket { .. })
    }

    /// Whether the meaning is `ticket(a)` of its one register operand, as mapped loops need.
    pub fn is_ticket(&self) -> bool {
        let expr = |id| self.meaning.node(id).expr;
        matches!(self.meaning.action, Behaviour::Ticket { step } if expr(step) == Expr::Operand(0))
            && *self.operands == [OperandKind::Any]
            && matches!(*self.meaning.results, [it] if expr(it.value) == Expr::Response)
            && self.types.contains(&DataType::U32)
            && self.has_result()
            && !self.listings_only
    }

    /// Whether it forks, or reads or writes a flag. What those do depends on the unit that runs them,
    /// so no program can name one.
    pub fn steers_streams(&self) -> bool {
        let mut nodes = self.meaning.nodes.iter();
        matches!(
            self.meaning.action,
            Behaviour::Fork { .. } | Behaviour::SetFlag { .. }
        ) || nodes.any(|it| matches!(it.expr, Expr::Flags(_)))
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
        let never_faults = self.meaning.access().is_some_and(|it| it.never_faults);
        matches!(self.effect(), Effect::Load | Effect::Store) && !never_faults || self.divides()
    }

    /// Whether it divides integers, which faults on 0.
    pub fn divides(&self) -> bool {
        let divides = |expr| matches!(expr, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..));
        let on_floats = self.types.iter().all(|data_type| data_type.is_float());
        let mut nodes = self.meaning.nodes.iter();
        nodes.any(|node| divides(node.expr) && !(on_floats && node.element == Element::Own))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A register or an immediate.
    Any,
    Immediate,
    /// A branch target.
    Label,
    /// A register of this state. It takes no read port.
    State(StateId),
}

/// What an operation does, as far as its order among others is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Only computes results, though it may fault.
    Pure,
    /// Reads local memory into a result.
    Load,
    /// Writes local memory.
    Store,
    /// Prints, or sends the host a request, or signals to other streams. All of these keep their order.
    Print,
    Branch,
}
