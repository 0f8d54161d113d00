//! The tile as expanded: register classes, resources and the instructions tied to each unit.

use crate::{Name, Opcode, Register, Table, UnitId};

#[derive(Clone, Debug, PartialEq)]
pub struct Tables {
    pub classes: Table<RegisterClass>,
    /// Each can start one instruction a cycle.
    pub resources: Table<Resource>,
    /// For each opcode, the units that run it.
    pub placements: Table<Table<Placement>>,
    /// Every way to move a value.
    pub copies: Table<CopyInstruction>,
    /// Where arguments arrive, in order, `local_base` and `self` included.
    pub arguments: Table<Register>,
    pub stack_pointer: Option<Register>,
}

impl Tables {
    pub fn class(&self, class: ClassId) -> &RegisterClass {
        &self.classes[usize::from(class.0)]
    }

    pub fn resource(&self, resource: ResourceId) -> &Resource {
        &self.resources[usize::from(resource.0)]
    }

    pub fn placements_of(&self, opcode: Opcode) -> &[Placement] {
        &self.placements[usize::from(opcode.0)]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId(pub u16);

#[derive(Clone, Debug, PartialEq)]
pub struct RegisterClass {
    pub name: Name,
    pub members: Table<ClassMember>,
}

/// A run of registers. Files and memory belong to a class whole, or by one named register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassMember {
    Register(Register),
    File(UnitId),
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResourceId(pub u16);

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub name: Name,
}

/// An operation on one unit's main subunit. The row serves all its types and operand forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub unit: UnitId,
    pub resource: ResourceId,
    pub latency: u16,
    /// The class of `reg` operands. Those beyond the read ports must avoid its file.
    pub operands: ClassId,
    pub result: Option<ClassId>,
}

/// One row of the thesis's Tables 5.2 and 5.3, on one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyInstruction {
    pub kind: CopyKind,
    pub resource: ResourceId,
    pub latency: u16,
    pub source: ClassId,
    /// For [`CopyKind::Global`], all the buses, of which the kind names one.
    pub destination: ClassId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CopyKind {
    /// Through a main subunit into its result register.
    Copy(UnitId),
    /// Into a unit's file.
    Write(UnitId),
    /// Onto a bus.
    Global(u16),
    /// Into a spill slot.
    Store(UnitId),
    /// From a spill slot into a result register.
    Load(UnitId),
}
