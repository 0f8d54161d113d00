//! One instruction of a listing.

use bowyer_ir::Location;
use bowyer_model::{
    DataType, Effect, Environment, Expr, Opcode, OperandKind, Operation, Outcome, Register, Target,
    UnitId,
};
use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub kind: Kind,
    pub operands: SmallVec<[Operand; 3]>,
    /// In the listing that it was read from, or in the files that it was compiled from.
    pub location: Location,
    pub claim: Option<Claim>,
}

/// Which subunit or bus an instruction takes, and what it does there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Main {
        unit: UnitId,
        opcode: Opcode,
        data_type: DataType,
    },
    /// `wreg`
    Write { unit: UnitId, register: u16 },
    /// `gl`
    Global { bus: u16 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// `r`: a register of the unit's own file.
    File(u16),
    /// `b`
    Result(UnitId),
    /// `G`
    Bus(u16),
    /// `g`: what a result register held one cycle ago.
    Earlier(UnitId),
    /// `i`
    Immediate(u32),
}

/// Which operation of its block the linker says that an instruction is. The checker verifies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub operation: u32,
    pub alternative: u8,
}

impl Kind {
    pub fn unit(self) -> Option<UnitId> {
        match self {
            Kind::Main { unit, .. } | Kind::Write { unit, .. } => Some(unit),
            Kind::Global { .. } => None,
        }
    }

    /// Equal for two instructions exactly when they cannot share a bundle.
    pub fn subunit(self) -> (bool, u16, bool) {
        match self {
            Kind::Main { unit, .. } => (false, unit, false),
            Kind::Write { unit, .. } => (false, unit, true),
            Kind::Global { bus } => (true, bus, false),
        }
    }
}

impl Instruction {
    pub fn effect(&self, target: &Target) -> Effect {
        match self.kind {
            Kind::Main { opcode, .. } => target.isa.operation(opcode).effect(),
            Kind::Write { .. } | Kind::Global { .. } => Effect::Pure,
        }
    }

    pub fn latency(&self, target: &Target) -> u32 {
        match self.kind {
            Kind::Main { unit, opcode, .. } => target.unit(unit).latency_of(opcode).into(),
            Kind::Write { .. } | Kind::Global { .. } => 1,
        }
    }

    pub fn destination(&self, target: &Target) -> Option<Register> {
        match self.kind {
            Kind::Main { unit, opcode, .. } => target
                .isa
                .operation(opcode)
                .has_result()
                .then_some(Register::Result(unit)),
            Kind::Write { unit, register } => Some(Register::File(unit, register)),
            Kind::Global { bus } => Some(Register::Bus(bus)),
        }
    }

    /// The register that an `r`, `b` or `G` operand of this instruction reads.
    pub fn register(&self, operand: Operand) -> Option<Register> {
        match operand {
            Operand::File(index) => Some(Register::File(self.kind.unit()?, index)),
            Operand::Result(unit) => Some(Register::Result(unit)),
            Operand::Bus(bus) => Some(Register::Bus(bus)),
            Operand::Earlier(_) | Operand::Immediate(_) => None,
        }
    }

    /// The bundle that a branch names.
    pub fn branch_target(&self, target: &Target) -> Option<u32> {
        let Kind::Main { opcode, .. } = self.kind else {
            return None;
        };
        let kinds = target.isa.operation(opcode).operands.iter();
        kinds.zip(&self.operands).find_map(|pair| match pair {
            (OperandKind::Label, Operand::Immediate(bundle)) => Some(*bundle),
            _ => None,
        })
    }

    /// Whether a branch is taken, if its immediates, and what is known of fetches, decide that.
    pub fn fixed_direction(&self, target: &Target, fetching: Option<bool>) -> Option<bool> {
        let Kind::Main {
            opcode, data_type, ..
        } = self.kind
        else {
            return None;
        };
        let operation = target.isa.operation(opcode);
        if reads(operation, Expr::Cycle) || fetching.is_none() && reads(operation, Expr::Fetching) {
            return None;
        }
        let known = |(index, operand): (usize, &Operand)| match operand {
            Operand::Immediate(value) => Some(operation.immediate(data_type, index, *value)),
            _ => None,
        };
        let operands: SmallVec<[_; 3]> = self.operands.iter().enumerate().map(known).collect();
        let environment = Environment {
            cycle: 0,
            fetching: fetching.unwrap_or(false),
        };
        match operation.evaluate(data_type, &operands, environment) {
            Ok(Outcome::Branch(taken)) => Some(taken),
            _ => None,
        }
    }
}

/// Whether the operation's meaning depends on more of the machine than its operands.
pub fn reads_machine(operation: &Operation) -> bool {
    reads(operation, Expr::Cycle) || reads(operation, Expr::Fetching)
}

fn reads(operation: &Operation, state: Expr) -> bool {
    operation
        .meaning
        .nodes
        .iter()
        .any(|node| node.expr == state)
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        match register {
            Register::Result(unit) => Operand::Result(unit),
            Register::Bus(bus) => Operand::Bus(bus),
            Register::File(_, index) => Operand::File(index),
        }
    }
}
