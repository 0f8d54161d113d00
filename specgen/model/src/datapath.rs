//! The tile as its designer declared it.

use crate::{
    Behaviour, CommonMemory, DataType, Effect, Isa, Meaning, Opcode, Operation, StateFile, Storage,
    Table, UnitTypeId, Width,
};
use std::fmt;
use std::str::FromStr;

/// A unit's place in the tile's list.
pub type UnitId = u16;

pub const DEFAULT_CODE_MEMORY: u32 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Datapath {
    pub buses: u16,
    /// Whether a bus keeps its value until it is overwritten. If not, what a `gl` writes in one
    /// cycle can be read in the next only.
    pub bus_holds: bool,
    /// Bytes of local memory.
    pub memory: u32,
    /// Bytes of code memory, if the tile's file gives them.
    pub code_memory: Option<u32>,
    /// The part of local memory where the compiler and the loader put nothing. It may be empty.
    pub reserved: AddressRange,
    /// `None` if every immediate has 32 bits.
    pub immediates: Option<Immediates>,
    /// `None` if accesses never hold each other up.
    pub banks: Option<Banks>,
    /// `None` unless the tile's file describes it.
    pub common_memory: Option<CommonMemory>,
    pub units: Table<Unit>,
}

/// The room that a bundle has for immediates. Labels have fields of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Immediates {
    /// The width of a short immediate, whose sign is extended.
    pub bits: u8,
    /// How many immediates of one bundle may be long, with all 32 bits. It is at least 1.
    pub long: u16,
}

impl Immediates {
    /// Whether an immediate is long as an operand of this type, which may read only its low bits.
    pub fn is_long(self, operand: DataType, value: u32) -> bool {
        let extended = |bits: u32| value.cast_signed() << (32 - bits) >> (32 - bits);
        let read = operand.bits().clamp(1, 32);
        extended(read) != extended(read.min(self.bits.into()))
    }
}

/// Local memory as interleaved banks, each of which serves one access a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Banks {
    /// A power of two, up to 64.
    pub count: u16,
    /// The bytes in a row that lie in one bank. A power of two.
    pub bytes: u32,
}

impl Banks {
    /// A bit for each bank that an access touches.
    #[inline]
    pub fn touched(self, address: u32, bytes: u32) -> u64 {
        let (first, last) = (
            u64::from(address),
            u64::from(address) + u64::from(bytes) - 1,
        );
        let rows = first / u64::from(self.bytes)..=last / u64::from(self.bytes);
        rows.fold(0, |set, row| set | 1 << (row % u64::from(self.count)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AddressRange {
    pub start: u32,
    pub bytes: u32,
}

impl AddressRange {
    pub fn end(self) -> u32 {
        self.start + self.bytes
    }

    pub fn overlaps(self, start: u64, bytes: u64) -> bool {
        start.max(self.start.into()) < (start + bytes).min(self.end().into())
    }

    /// The lowest aligned address, from `from` up, where so many bytes keep clear of this range.
    pub fn first_fit(self, from: u64, bytes: u64, align: u64) -> u64 {
        match from.next_multiple_of(align) {
            start if self.overlaps(start, bytes) => u64::from(self.end()).next_multiple_of(align),
            start => start,
        }
    }
}

impl Datapath {
    /// The bytes of code memory that the hardware has.
    pub fn code_capacity(&self) -> u32 {
        self.code_memory.unwrap_or(DEFAULT_CODE_MEMORY)
    }

    /// The most bytes in a row that local memory has free from this address up.
    pub fn room_from(&self, address: u32) -> u32 {
        let below = self.reserved.start.saturating_sub(address);
        below.max(self.memory.saturating_sub(address.max(self.reserved.end())))
    }

    /// Every state's registers that the tile has, by state and then by unit. A unit that leaves out
    /// every operation on a state, or is too narrow for them, has none.
    pub fn state_files(&self, isa: &Isa) -> Vec<StateFile> {
        let mut files = Vec::new();
        for state in isa.state_ids() {
            let users = Vec::from_iter(
                isa.opcodes()
                    .filter(|&it| isa.operation(it).uses_state(state)),
            );
            let uses_it = |unit: &Unit| users.iter().any(|&it| unit.runs_at_some_type(isa, it));
            let owners = (0..).zip(&*self.units).filter(|it| uses_it(it.1));
            files.extend(owners.map(|(unit, _)| isa.state_file(state, unit)));
        }
        files.dedup();
        files
    }

    /// How many register operands a unit can be given at once, wherever they were computed: one for
    /// each read port of its file, and one on each bus. If no bus holds its value, only the last
    /// operand to arrive can come from outside the file.
    pub fn operand_capacity(&self, isa: &Isa, unit: &Unit) -> usize {
        let outside = if self.bus_holds { self.buses.max(1) } else { 1 };
        usize::from(unit.registers.min(isa.read_ports.into()) + outside)
    }

    /// An operation of the unit that has more register operands than the unit can be given at once.
    pub fn operation_over_capacity<'i>(&self, isa: &'i Isa, unit: &Unit) -> Option<&'i Operation> {
        let own = isa.opcodes().filter(|&it| unit.runs_at_some_type(isa, it));
        own.map(|opcode| isa.operation(opcode))
            .find(|it| it.register_operands() > self.operand_capacity(isa, unit))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub unit_type: UnitTypeId,
    /// The one whose bundle it runs. Sequencers count from 0, in the order of the units that branch.
    pub sequencer: u16,
    /// The units whose result registers this one reads.
    pub neighbours: Table<UnitId>,
    /// Size of the register file; 0 for a type that has none.
    pub registers: u16,
    pub latency: u16,
    /// Exceptions to `latency`, and to an operation's own.
    pub latencies: Table<(Opcode, u16)>,
    /// Exceptions to an operation's own occupancy.
    pub occupancies: Table<(Opcode, u16)>,
    /// What its file and its result register hold.
    pub width: Width,
    /// The forms of its type's operations that it leaves out, sorted.
    pub omitted: Table<(Opcode, DataType)>,
}

impl Unit {
    /// Whether it runs the operation at one of that operation's types.
    pub fn runs(&self, isa: &Isa, opcode: Opcode, data_type: DataType) -> bool {
        let operation = isa.operation(opcode);
        // A copy of a word takes the whole register, however narrow that is.
        let fits = || {
            (opcode, data_type) == (isa.roles.copy, DataType::Word)
                || self.width == Width::Word
                || operation.width(data_type) <= self.width
        };
        operation.unit_types.contains(&self.unit_type)
            && self.omitted.binary_search(&(opcode, data_type)).is_err()
            && fits()
    }

    pub fn runs_at_some_type(&self, isa: &Isa, opcode: Opcode) -> bool {
        let mut types = isa.operation(opcode).types.iter();
        types.any(|&data_type| self.runs(isa, opcode, data_type))
    }

    pub fn branches(&self, isa: &Isa) -> bool {
        let is_branch = |&it: &Opcode| isa.operation(it).effect() == Effect::Branch;
        (isa.opcodes().filter(is_branch)).any(|it| self.runs_at_some_type(isa, it))
    }

    /// The widest value that it can spill or reload, if `role` is the store or the load. It can do
    /// the same for every narrower one.
    pub fn spill_width(&self, isa: &Isa, role: Opcode) -> Option<Width> {
        let in_use = (Width::ALL.into_iter()).filter(|it| isa.width_of(it.spill_type()) == *it);
        (in_use.take_while(|it| self.runs(isa, role, it.spill_type()))).last()
    }

    /// The cycles until its result or its store is visible. A taken branch stalls for one less.
    pub fn latency_of(&self, isa: &Isa, opcode: Opcode) -> u16 {
        // Every earlier store has then landed when the grid is called.
        if isa.operation(opcode).calls_grid() {
            return 1;
        }
        let own = exception(&self.latencies, opcode).or(isa.operation(opcode).latency);
        own.unwrap_or(self.latency)
    }

    /// The cycles until the operation's write to this storage is visible. Beside an action it takes
    /// one, as a stepped address must, unless it waits for what is loaded. So does every result of
    /// a branch, which the next bundle may need.
    pub fn destination_latency(&self, isa: &Isa, opcode: Opcode, storage: Storage) -> u16 {
        let meaning = &isa.operation(opcode).meaning;
        if matches!(meaning.action, Behaviour::Branch { .. }) {
            return 1;
        }
        let declared = match storage {
            Storage::State(state) => isa.state(state).latency,
            _ => None,
        };
        let mut assignments = meaning.results.iter().filter(|it| it.storage == storage);
        if storage == Storage::Result || assignments.any(|it| meaning.reads_response(it.value)) {
            return self.latency_of(isa, opcode);
        }
        declared.unwrap_or(match meaning.action {
            Behaviour::None => self.latency_of(isa, opcode),
            _ => 1,
        })
    }

    /// For how many cycles the operation keeps the unit from starting another. That ends once
    /// all that it writes is visible.
    pub fn occupancy_of(&self, isa: &Isa, opcode: Opcode) -> u16 {
        let own = exception(&self.occupancies, opcode).unwrap_or(isa.operation(opcode).occupancy);
        if own == 1 {
            return own;
        }
        let Meaning {
            results, action, ..
        } = &isa.operation(opcode).meaning;
        let landings = (results.iter()).map(|it| self.destination_latency(isa, opcode, it.storage));
        let last = landings.max().filter(|_| *action == Behaviour::None);
        own.min(last.unwrap_or(self.latency_of(isa, opcode)))
    }
}

fn exception(exceptions: &[(Opcode, u16)], opcode: Opcode) -> Option<u16> {
    let found = exceptions.iter().find(|(other, _)| *other == opcode);
    found.map(|&(_, cycles)| cycles)
}

/// A unit's result register (written `e1`), a bus (`g0`), a register of a unit's file (`r2_0`), or
/// one of a state. [`Target::register_name`](crate::Target::register_name) gives the last its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Register {
    Result(UnitId),
    Bus(u16),
    File(UnitId, u16),
    State(StateFile, u16),
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Register::Result(unit) => write!(f, "e{unit}"),
            Register::Bus(bus) => write!(f, "g{bus}"),
            Register::File(unit, index) => write!(f, "r{unit}_{index}"),
            Register::State(file, index) => match file.owner {
                Some(unit) => write!(f, "s{}_{unit}_{index}", file.state.0),
                None => write!(f, "s{}_{index}", file.state.0),
            },
        }
    }
}

impl FromStr for Register {
    type Err = String;

    fn from_str(text: &str) -> Result<Register, String> {
        let parse = || match text.split_at_checked(1)? {
            ("e" | "E", unit) => Some(Register::Result(unit.parse().ok()?)),
            ("g" | "G", bus) => Some(Register::Bus(bus.parse().ok()?)),
            ("r" | "R", rest) => {
                let (unit, index) = rest.split_once('_')?;
                Some(Register::File(unit.parse().ok()?, index.parse().ok()?))
            }
            _ => None,
        };
        parse().ok_or_else(|| format!("`{text}` is not a register such as e1, g0 or r2_0"))
    }
}
