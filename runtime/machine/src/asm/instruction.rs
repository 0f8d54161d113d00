//! One instruction of a listing.

use bowyer_ir::Location;
use bowyer_model::{
    Behaviour, BranchTarget, DataType, Effect, Environment, Expr, NodeId, Opcode, OperandKind,
    Operation, Outcome, Register, StateId, Target, UnitId,
};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub kind: Kind,
    pub operands: SmallVec<[Operand; 3]>,
    /// A register of the unit's file, or of a state, for each destination of the operation.
    pub destinations: SmallVec<[Operand; 2]>,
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
    /// A register of a state, which is written with the state's name.
    State(StateId, u16),
}

/// A register that an instruction writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    pub register: Register,
    pub latency: u32,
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
    /// `None` for `wreg` and `gl`.
    pub fn operation<'t>(&self, target: &'t Target) -> Option<&'t Operation> {
        match self.kind {
            Kind::Main { opcode, .. } => Some(target.isa.operation(opcode)),
            Kind::Write { .. } | Kind::Global { .. } => None,
        }
    }

    pub fn effect(&self, target: &Target) -> Effect {
        (self.operation(target)).map_or(Effect::Pure, Operation::effect)
    }

    /// The cycles until its result register or its store is visible. A taken branch stalls for one
    /// less. A destination may have another latency, which [`writes`](Self::writes) gives.
    pub fn latency(&self, target: &Target) -> u32 {
        match self.kind {
            Kind::Main { unit, opcode, .. } => target.latency(unit, opcode).into(),
            Kind::Write { .. } | Kind::Global { .. } => 1,
        }
    }

    /// For how many cycles, its own included, it takes its subunit or bus.
    pub fn occupancy(&self, target: &Target) -> u32 {
        match self.kind {
            Kind::Main { unit, opcode, .. } => target.occupancy(unit, opcode).into(),
            Kind::Write { .. } | Kind::Global { .. } => 1,
        }
    }

    /// What a legal instruction writes, in the order of its meaning's results.
    pub fn writes(&self, target: &Target) -> SmallVec<[Write; 2]> {
        let moved = |register| {
            let latency = 1;
            smallvec![Write { register, latency }]
        };
        let (unit, opcode) = match self.kind {
            Kind::Main { unit, opcode, .. } => (unit, opcode),
            Kind::Write { unit, register } => return moved(Register::File(unit, register)),
            Kind::Global { bus } => return moved(Register::Bus(bus)),
        };
        let operation = target.isa.operation(opcode);
        let named = (self.destinations.iter()).filter_map(|&it| self.register(it, target));
        let result = operation.has_result().then_some(Register::Result(unit));
        (result.into_iter().chain(named))
            .zip(operation.meaning.results.iter())
            .map(|(register, assignment)| Write {
                register,
                latency: (target.destination_latency(unit, opcode, assignment.storage)).into(),
            })
            .collect()
    }

    /// The unit whose file it writes, and the latency. That takes the file's one write port in the
    /// cycle before it lands.
    pub fn file_write(&self, target: &Target) -> Option<(UnitId, u32)> {
        match self.kind {
            Kind::Write { unit, .. } => Some((unit, 1)),
            _ if self.destinations.is_empty() => None,
            _ => self.writes(target).iter().find_map(|it| match it.register {
                Register::File(unit, _) => Some((unit, it.latency)),
                _ => None,
            }),
        }
    }

    /// The register that an operand or a destination of this instruction names. `g` and `i` name none.
    pub fn register(&self, operand: Operand, target: &Target) -> Option<Register> {
        match operand {
            Operand::File(index) => Some(Register::File(self.kind.unit()?, index)),
            Operand::Result(unit) => Some(Register::Result(unit)),
            Operand::Bus(bus) => Some(Register::Bus(bus)),
            Operand::State(state, index) => {
                let file = target.state_file(state, self.kind.unit()?);
                Some(Register::State(file, index))
            }
            Operand::Earlier(_) | Operand::Immediate(_) => None,
        }
    }

    /// Whether it is a branch that computes its target, and so has no label.
    pub fn is_computed_branch(&self, target: &Target) -> bool {
        self.operation(target).is_some_and(|operation| {
            matches!(
                operation.meaning.action,
                Behaviour::Branch {
                    target: BranchTarget::Computed(_),
                    ..
                }
            )
        })
    }

    /// The bundle that a branch names.
    pub fn branch_target(&self, target: &Target) -> Option<u32> {
        let kinds = self.operation(target)?.operands.iter();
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
        let is_unknown =
            |expr: Expr| expr.is_volatile() && (expr != Expr::Fetching || fetching.is_none());
        if operation.meaning.nodes.iter().any(|it| is_unknown(it.expr)) {
            return None;
        }
        let known = |(index, operand): (usize, &Operand)| match operand {
            Operand::Immediate(value) => Some(operation.immediate(data_type, index, *value)),
            _ => None,
        };
        let operands: SmallVec<[_; 3]> = self.operands.iter().enumerate().map(known).collect();
        let environment = Environment {
            fetching: fetching.unwrap_or(false),
            ..Environment::default()
        };
        let Behaviour::Branch { condition, .. } = operation.meaning.action else {
            return None;
        };
        if depends_on(operation, condition, Expr::ReturnAddress) {
            return None;
        }
        match operation.evaluate(data_type, &operands, environment) {
            Ok(Outcome::Branch(taken)) => Some(taken),
            Ok(Outcome::BranchTo(_)) => Some(true),
            // It may be only a computed target that is unknown.
            _ if reads(operation, Expr::Fetching) => None,
            _ => (operation
                .meaning
                .lane_of(condition, 0, data_type, &operands))
            .ok()?
            .map(|value| value != 0),
        }
    }
}

fn depends_on(operation: &Operation, id: NodeId, leaf: Expr) -> bool {
    let mut depends: Vec<bool> = Vec::new();
    for node in &operation.meaning.nodes[..=usize::from(id)] {
        let below = node.expr.children().any(|it| depends[usize::from(it)]);
        depends.push(below || node.expr == leaf);
    }
    depends[usize::from(id)]
}

/// Whether the operation's meaning depends on more of the machine than its operands.
pub fn reads_machine(operation: &Operation) -> bool {
    operation.meaning.is_volatile() || reads(operation, Expr::ReturnAddress)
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
            Register::State(file, index) => Operand::State(file.state, index),
        }
    }
}
