//! The nodes and edges of the routing graph: places that hold values, and transfers between them.

use super::index::{Place, Resource, TransferId};
use super::reservation::Reservation;
use bowyer_model::{ClassId, ClassMember, CopyKind, Register, StateFile, UnitId, Width};

/// A set of the registers of one place, with a bit for each.
pub type RegisterSet = u64;

/// Schedules use at most this many registers of a file, so that a set of them is one word.
pub const USABLE_REGISTERS: u32 = RegisterSet::BITS;

/// The set of so many registers, from the first up.
pub fn first_registers(count: u32) -> RegisterSet {
    RegisterSet::MAX.unbounded_shr(USABLE_REGISTERS.saturating_sub(count))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PlaceKind {
    Result(UnitId),
    Bus(u16),
    File(UnitId),
    State(StateFile),
    Memory,
}

impl From<ClassMember> for PlaceKind {
    fn from(member: ClassMember) -> Self {
        match member {
            ClassMember::Register(Register::Result(unit)) => PlaceKind::Result(unit),
            ClassMember::Register(Register::Bus(bus)) => PlaceKind::Bus(bus),
            ClassMember::Register(Register::File(unit, _)) | ClassMember::File(unit) => {
                PlaceKind::File(unit)
            }
            ClassMember::Register(Register::State(file, _)) | ClassMember::State(file) => {
                PlaceKind::State(file)
            }
            ClassMember::Memory => PlaceKind::Memory,
        }
    }
}

/// One register or spill slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell {
    pub place: Place,
    /// In memory, this is a [`Slot::index`].
    pub index: u32,
}

impl Cell {
    pub fn new(place: Place, index: u32) -> Self {
        Cell { place, index }
    }

    /// The set of this register alone. A spill slot has an arbitrary bit.
    pub fn bit(self) -> RegisterSet {
        1 << (self.index % USABLE_REGISTERS)
    }
}

/// A spill slot. Slots that differ in either field do not overlap.
#[derive(Clone, Copy)]
pub struct Slot {
    pub number: u32,
    pub width: Width,
}

impl Slot {
    const WIDTHS: u32 = Width::ALL.len() as u32;

    pub fn new(number: u32, width: Width) -> Self {
        Slot { number, width }
    }

    /// The slot that a cell of memory with this index is.
    pub fn at(index: u32) -> Self {
        let width = Width::ALL[(index % Slot::WIDTHS) as usize];
        Slot::new(index / Slot::WIDTHS, width)
    }

    pub fn index(self) -> u32 {
        self.number * Slot::WIDTHS + self.width as u32
    }
}

pub struct PlaceData {
    pub kind: PlaceKind,
    pub capacity: u32,
    pub registers: RegisterSet,
    /// It is a bus that loses its value after one cycle.
    pub expires_each_cycle: bool,
    pub transfers_in: Vec<TransferId>,
}

impl PlaceData {
    pub fn is_file(&self) -> bool {
        matches!(self.kind, PlaceKind::File(_))
    }

    pub fn is_state(&self) -> bool {
        matches!(self.kind, PlaceKind::State(_))
    }
}

/// A move instruction: a copy, a write to a bus or a file, a spill or a reload, or a read or a write
/// of a state.
pub struct Transfer {
    pub kind: CopyKind,
    /// The subunit or the bus that it issues on.
    pub resource: Resource,
    /// It ends by the time that the value lands.
    pub reservation: Reservation,
    pub latency: u32,
    /// The widest value that it moves.
    pub width: Width,
    pub sources: Vec<Place>,
    /// The class of the sources.
    pub inputs: ClassId,
    pub to: Place,
}

impl Transfer {
    pub fn touches_memory(&self) -> bool {
        matches!(self.kind, CopyKind::Store(_) | CopyKind::Load(_))
    }
}
