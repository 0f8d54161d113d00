//! A listing as data: what the linker makes, the checker examines and the simulator runs.

mod fault;
mod legal;
mod print;
mod read;
mod registers;
mod stamp;

pub use fault::FaultAddress;
pub use legal::{legal, read_legal};
pub use read::{is_for, read};
pub use registers::{RegisterNumbers, argument_registers};
pub use stamp::{stamp, stamp_in};

use bowyer_ir::{Location, Parameter, ResultArea};
use bowyer_model::{
    DataType, Effect, Environment, Expr, Opcode, OperandKind, Operation, Outcome, Register, Target,
    UnitId,
};
use smallvec::SmallVec;

/// The version of the text form, as `.format` gives it.
const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub arguments: Vec<Parameter>,
    /// Bytes from address 0 that are the program's. Array arguments go above.
    pub reserved: u32,
    /// Initial bytes, by address.
    pub data: Vec<(u32, Vec<u8>)>,
    /// The first bytes of common memory. Array arguments go above.
    pub common: Vec<u8>,
    /// Where the return value lies at the end.
    pub result: Option<ResultArea>,
    pub bundles: Vec<Vec<Instruction>>,
    /// Names for people, by ascending bundle. They are printed as comments.
    pub labels: Vec<(u32, String)>,
}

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

/// The linker's word that an instruction is an operation of its block. The checker verifies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub operation: u32,
    pub alternative: u8,
}

impl Listing {
    /// Puts each bundle in unit order, which is the order of its prints, with the buses last.
    pub fn sort_bundles(&mut self) {
        for bundle in &mut self.bundles {
            bundle.sort_by_key(|instruction| instruction.kind.subunit());
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.bundles.iter().flatten()
    }

    /// The units whose result registers are on their way during `bundle`, for a `g` operand of a
    /// bundle that may come next.
    pub fn sent_ahead(&self, bundle: usize, target: &Target) -> Vec<UnitId> {
        earlier_units(
            self.successors(bundle, target)
                .flat_map(|next| &self.bundles[next]),
        )
    }

    /// The buses that are undefined after `bundle`, though a bundle that may come next reads them.
    pub fn lapsing_buses(&self, bundle: usize, target: &Target) -> Vec<u16> {
        if target.datapath.bus_holds {
            return Vec::new();
        }
        let read = self
            .successors(bundle, target)
            .flat_map(|next| self.buses_read(next));
        let mut buses: Vec<_> = read.filter(|&bus| !self.writes_bus(bundle, bus)).collect();
        buses.sort_unstable();
        buses.dedup();
        buses
    }

    pub fn writes_bus(&self, bundle: usize, bus: u16) -> bool {
        self.bundles[bundle]
            .iter()
            .any(|it| it.kind == Kind::Global { bus })
    }

    pub(crate) fn buses_read(&self, bundle: usize) -> impl Iterator<Item = u16> {
        let operands = self.bundles[bundle].iter().flat_map(|it| &it.operands);
        operands.filter_map(|operand| match operand {
            Operand::Bus(bus) => Some(*bus),
            _ => None,
        })
    }

    /// The bundles that may run right after this one.
    pub(crate) fn successors(&self, bundle: usize, target: &Target) -> impl Iterator<Item = usize> {
        let branch = self.bundles[bundle].iter().find_map(|it| {
            Some((
                it.branch_target(target)? as usize,
                it.fixed_direction(target, None),
            ))
        });
        let (taken, falls) = match branch {
            None | Some((_, Some(false))) => (None, true),
            Some((to, direction)) => (Some(to), direction.is_none()),
        };
        let next = taken.into_iter().chain(falls.then_some(bundle + 1));
        next.filter(|&next| next < self.bundles.len())
    }
}

/// The distinct units that the `g` operands of these instructions name.
pub fn earlier_units<'a>(instructions: impl IntoIterator<Item = &'a Instruction>) -> Vec<UnitId> {
    let operands = instructions
        .into_iter()
        .flat_map(|instruction| &instruction.operands);
    let mut units: Vec<_> = operands
        .filter_map(|operand| match operand {
            Operand::Earlier(unit) => Some(*unit),
            _ => None,
        })
        .collect();
    units.sort_unstable();
    units.dedup();
    units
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
