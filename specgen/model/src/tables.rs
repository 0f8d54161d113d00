//! The tile as expanded: register classes, resources and the instructions tied to each unit.

use crate::{DataType, Isa, Name, Opcode, Register, StateFile, StateId, Table, UnitId, Width};

#[derive(Clone, Debug, PartialEq)]
pub struct Tables {
    pub classes: Table<RegisterClass>,
    /// Each can start one instruction a cycle. A bus is one resource. A unit is up to two, which the
    /// thesis calls subunits: `main` computes, and `write` fills the register file.
    pub resources: Table<Resource>,
    /// For each opcode, the units that run it.
    pub placements: Table<Table<Placement>>,
    /// Every way to move a value.
    pub copies: Table<CopyInstruction>,
    /// Where arguments arrive, in order, the hidden ones first.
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

    /// The units that run the operation at some type. [`Target::placements`](crate::Target::placements)
    /// gives those for one type.
    pub fn placements_of(&self, opcode: Opcode) -> &[Placement] {
        &self.placements[usize::from(opcode.0)]
    }

    /// The units that run the operation at this type.
    pub fn placements_at(
        &self,
        isa: &Isa,
        opcode: Opcode,
        data_type: DataType,
    ) -> impl Iterator<Item = &Placement> + Clone + use<'_> {
        let mut types = isa.operation(opcode).types.iter();
        let bit = (types.position(|&it| it == data_type)).map_or(0, |index| 1 << index);
        (self.placements_of(opcode).iter()).filter(move |it| it.types & bit != 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId(pub u16);

#[derive(Clone, Debug, PartialEq)]
pub struct RegisterClass {
    pub name: Name,
    pub members: Table<ClassMember>,
}

/// One register, all of a unit's register file or of a state's, or all of the spill slots in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassMember {
    Register(Register),
    File(UnitId),
    State(StateFile),
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResourceId(pub u16);

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub name: Name,
}

/// An operation on one unit that runs it. One row serves all its types and operand forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub unit: UnitId,
    /// A bit for each of the operation's types that the unit has, by its index there.
    pub types: u64,
    pub resource: ResourceId,
    pub latency: u16,
    /// For how many cycles it takes `resource`.
    pub occupancy: u16,
    /// If it has a destination in the file: what that takes, in the cycle before it lands.
    pub write_port: Option<ResourceId>,
    /// Where its register operands may lie. No more may be in the file than there are read ports.
    pub operands: ClassId,
    pub result: Option<ClassId>,
}

/// One way to move a value between register classes, as in the thesis's Tables 5.2 and 5.3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyInstruction {
    pub kind: CopyKind,
    pub resource: ResourceId,
    pub latency: u16,
    /// For how many cycles it takes `resource`.
    pub occupancy: u16,
    /// The widest value that it moves whole.
    pub width: Width,
    pub source: ClassId,
    /// For [`CopyKind::Global`], all the buses, of which the kind names one.
    pub destination: ClassId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CopyKind {
    /// Through a unit into its result register.
    Copy(UnitId),
    /// Into a unit's file.
    Write(UnitId),
    /// Onto a bus.
    Global(u16),
    /// Into a spill slot.
    Store(UnitId),
    /// From a spill slot into a result register.
    Load(UnitId),
    /// From a state into a unit's result register.
    Get(StateId, UnitId),
    /// Through a unit into a state. Only a value that fits the state comes through unchanged.
    Set(StateId, UnitId),
}
