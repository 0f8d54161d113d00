//! The tile as a routing graph: places that hold values, and transfers that move values between them.

use super::index::{Place, Resource, TransferId, filled};
use bowyer_machine::lir::Location;
use bowyer_model::{ClassId, ClassMember, CopyKind, Register, Target, UnitId};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The distance between places that no route joins. Sums of a few do not overflow.
pub const UNREACHABLE: u32 = 1 << 24;

/// A set of the registers of one place, with a bit for each.
pub type RegisterSet = u64;

/// Schedules use at most this many registers of a file, so that a set of them is one word.
pub const USABLE_REGISTERS: u32 = RegisterSet::BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PlaceKind {
    Result(UnitId),
    Bus(u16),
    File(UnitId),
    Memory,
}

/// One register or spill slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell {
    pub place: Place,
    /// Spill slots come in pairs: the even one holds 32 bits, and the odd one a whole vector.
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

pub struct PlaceData {
    pub kind: PlaceKind,
    pub capacity: u32,
    pub registers: RegisterSet,
    /// It is a file that a value can leave again without going through memory.
    pub has_register_exit: bool,
    /// It is a bus that loses its value after one cycle.
    pub expires_each_cycle: bool,
    pub transfers_in: Vec<TransferId>,
    /// The place itself, and the files that a value there can be written to directly.
    nearby: Vec<Place>,
    /// The resources that can take a value beyond those.
    pub onward_resources: Vec<Resource>,
    distances: PrimaryMap<Place, u32>,
}

/// A move instruction: a copy, a write to a bus or a file, a spill or a reload.
pub struct Transfer {
    pub kind: CopyKind,
    pub resource: Resource,
    pub latency: u32,
    pub sources: Vec<Place>,
    /// The class of the sources. [`Network::inputs`] describes it if the move writes a file.
    pub inputs: ClassId,
    pub to: Place,
}

/// The places that an instruction can read its operands from.
#[derive(Default)]
pub struct Inputs {
    /// Result registers and buses, which take no read port.
    pub bypasses: Vec<Place>,
    pub file: Option<Place>,
    /// The cycles until a value in a given place can be read.
    pub delay: PrimaryMap<Place, u32>,
    /// Whether a value in a given place can be read with no move but a write to the file.
    pub is_near: PrimaryMap<Place, bool>,
}

impl Inputs {
    pub fn places(&self) -> impl Iterator<Item = Place> + '_ {
        self.places_given_port(true)
    }

    /// The bypasses, and then the file if one of its read ports is free.
    pub fn places_given_port(&self, has_port: bool) -> impl Iterator<Item = Place> + '_ {
        let file = self.file.filter(|_| has_port);
        self.bypasses.iter().copied().chain(file)
    }
}

#[derive(Default)]
pub struct Network {
    pub places: PrimaryMap<Place, PlaceData>,
    pub transfers: PrimaryMap<TransferId, Transfer>,
    pub memory: Place,
    pub resources: usize,
    pub read_ports: usize,
    /// Enough cycles to take a value from any place to any other that it can reach.
    pub diameter: u32,
    joins_clear_buses: bool,
    inputs: Vec<Inputs>,
    by_kind: FxHashMap<PlaceKind, Place>,
}

impl Network {
    pub fn new(target: &Target, joins_clear_buses: bool) -> Self {
        let mut network = Network {
            resources: target.tables.resources.len(),
            read_ports: target.isa.read_ports.into(),
            joins_clear_buses,
            ..Network::default()
        };
        network.memory = network.intern(target, PlaceKind::Memory);
        let classes: Vec<Vec<Place>> = (target.tables.classes.iter())
            .map(|class| {
                let kinds = class.members.iter().map(|&member| kind_of(member));
                kinds.map(|kind| network.intern(target, kind)).collect()
            })
            .collect();
        network.add_transfers(target, &classes);
        network.find_routes();
        network.add_inputs(target, &classes);
        network
    }

    fn intern(&mut self, target: &Target, kind: PlaceKind) -> Place {
        *self.by_kind.entry(kind).or_insert_with(|| {
            let capacity = match kind {
                PlaceKind::File(unit) => target.datapath.units[usize::from(unit)].registers.into(),
                PlaceKind::Memory => u32::MAX,
                _ => 1,
            };
            self.places.push(PlaceData {
                kind,
                capacity,
                registers: u64::MAX.unbounded_shr(USABLE_REGISTERS.saturating_sub(capacity)),
                has_register_exit: false,
                expires_each_cycle: matches!(kind, PlaceKind::Bus(_)) && !target.datapath.bus_holds,
                transfers_in: Vec::new(),
                nearby: Vec::new(),
                onward_resources: Vec::new(),
                distances: PrimaryMap::new(),
            })
        })
    }

    fn add_transfers(&mut self, target: &Target, classes: &[Vec<Place>]) {
        for copy in target.tables.copies.iter() {
            let to = match copy.kind {
                CopyKind::Global(bus) => self.by_kind[&PlaceKind::Bus(bus)],
                _ => classes[usize::from(copy.destination.0)][0],
            };
            let mut sources = classes[usize::from(copy.source.0)].clone();
            // A slow copy onto itself frees the register meanwhile. A quick one does nothing.
            sources.retain(|&source| source != to || copy.latency > 1);
            for &source in &sources {
                self.places[source].has_register_exit |= self.is_file(source) && to != self.memory;
            }
            self.places[to].transfers_in.push(self.transfers.next_key());
            self.transfers.push(Transfer {
                kind: copy.kind,
                resource: Resource::from_u32(copy.resource.0.into()),
                latency: copy.latency.into(),
                sources,
                inputs: copy.source,
                to,
            });
        }
    }

    /// Fills in the distances, by Dijkstra's algorithm from each place, and what lies near each.
    fn find_routes(&mut self) {
        let mut exits: PrimaryMap<Place, Vec<&Transfer>> = self.per_place(Vec::new());
        for transfer in self.transfers.values() {
            for &source in &transfer.sources {
                exits[source].push(transfer);
            }
        }
        for start in self.places.keys() {
            let mut distances = self.per_place(UNREACHABLE);
            distances[start] = 0;
            let mut queue = BinaryHeap::from([Reverse((0, start))]);
            while let Some(Reverse((distance, place))) = queue.pop() {
                self.diameter = self.diameter.max(distances[place] + 1);
                for &&Transfer { to, latency, .. } in &exits[place] {
                    if distance + latency < distances[to] {
                        distances[to] = distance + latency;
                        queue.push(Reverse((distances[to], to)));
                    }
                }
            }
            let next = exits[start].iter().map(|transfer| transfer.to);
            let nearby: Vec<Place> = next.filter(|&to| self.is_file(to)).chain([start]).collect();
            let onward = nearby.iter().flat_map(|&near| &exits[near]);
            let onward = onward.filter(|transfer| !nearby.contains(&transfer.to));
            let data = &mut self.places[start];
            data.onward_resources = onward.map(|transfer| transfer.resource).collect();
            (data.nearby, data.distances) = (nearby, distances);
        }
    }

    fn add_inputs(&mut self, target: &Target, classes: &[Vec<Place>]) {
        let mut all = Vec::new();
        all.resize_with(classes.len(), Inputs::default);
        let placements = target.tables.placements.iter().flat_map(|row| row.iter());
        let writes = self.transfers.values().filter(|it| self.is_file(it.to));
        for class in (placements.map(|it| it.operands)).chain(writes.map(|it| it.inputs)) {
            let class = usize::from(class.0);
            if !all[class].delay.is_empty() {
                continue;
            }
            let places = || classes[class].iter().copied();
            let nearest = |from: &PlaceData| places().map(|to| from.distances[to]).min();
            let delay = |from| nearest(from).unwrap_or(UNREACHABLE);
            let is_near = |from: &PlaceData| places().any(|to| from.nearby.contains(&to));
            all[class] = Inputs {
                bypasses: places().filter(|&it| !self.is_file(it)).collect(),
                file: places().find(|&it| self.is_file(it)),
                delay: self.places.values().map(delay).collect(),
                is_near: self.places.values().map(is_near).collect(),
            };
        }
        self.inputs = all;
    }

    pub fn per_place<T: Clone>(&self, value: T) -> PrimaryMap<Place, T> {
        filled(self.places.len(), value)
    }

    /// The cycles of the quickest route, if nothing is in its way.
    pub fn distance(&self, from: Place, to: Place) -> u32 {
        self.places[from].distances[to]
    }

    pub fn inputs(&self, class: ClassId) -> &Inputs {
        &self.inputs[usize::from(class.0)]
    }

    pub fn is_file(&self, place: Place) -> bool {
        matches!(self.places[place].kind, PlaceKind::File(_))
    }

    /// Whether it is a result register or a bus, where a waiting value blocks other instructions.
    pub fn is_transient(&self, place: Place) -> bool {
        place != self.memory && !self.is_file(place)
    }

    /// Whether a block with so many predecessors may expect a value in the place.
    pub fn can_enter_in(&self, place: Place, predecessors: usize) -> bool {
        !(self.joins_clear_buses && self.places[place].expires_each_cycle && predecessors > 1)
    }

    pub fn is_same_unit(&self, result: Place, file: Place) -> bool {
        let kinds = (self.places[result].kind, self.places[file].kind);
        matches!(kinds, (PlaceKind::Result(a), PlaceKind::File(b)) if a == b)
    }

    pub fn place_of(&self, member: ClassMember) -> Place {
        self.by_kind[&kind_of(member)]
    }

    pub fn cell_of(&self, register: Register) -> Cell {
        let index = match register {
            Register::File(_, index) => index.into(),
            _ => 0,
        };
        Cell::new(self.place_of(ClassMember::Register(register)), index)
    }

    pub fn location(&self, cell: Cell) -> Location {
        Location::Register(match self.places[cell.place].kind {
            PlaceKind::Result(unit) => Register::Result(unit),
            PlaceKind::Bus(bus) => Register::Bus(bus),
            PlaceKind::File(unit) => Register::File(unit, cell.index as u16),
            PlaceKind::Memory => return Location::Slot(cell.index),
        })
    }
}

fn kind_of(member: ClassMember) -> PlaceKind {
    match member {
        ClassMember::Register(Register::Result(unit)) => PlaceKind::Result(unit),
        ClassMember::Register(Register::Bus(bus)) => PlaceKind::Bus(bus),
        ClassMember::Register(Register::File(unit, _)) | ClassMember::File(unit) => {
            PlaceKind::File(unit)
        }
        ClassMember::Memory => PlaceKind::Memory,
    }
}
