//! The tile as a routing graph, with the resources that instructions compete for.

use super::index::{InputsId, Place, Resource, TransferId, ValueClass, filled};
use super::place::{Cell, PlaceData, PlaceKind, Transfer, first_registers};
use super::reservation::Reservation;
use super::routes::{Inputs, Routes, Subgraph};
use bowyer_machine::lir::Location;
use bowyer_model::{
    ClassId, ClassMember, CopyKind, DataType, Register, StateId, Target, UnitId, Width,
};
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

/// What decides where a value can go.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ValueKind {
    pub width: Width,
    /// That of the widest spill slot that it may be given.
    pub slot_width: Width,
    /// The state that it may lie in.
    pub state: Option<StateId>,
}

#[derive(Default)]
pub struct Network {
    pub places: PrimaryMap<Place, PlaceData>,
    pub transfers: PrimaryMap<TransferId, Transfer>,
    pub memory: Place,
    /// How much of each resource there is in a cycle.
    pub capacities: PrimaryMap<Resource, u16>,
    /// The fields of a bundle for long immediates, if they are limited.
    pub long_immediates: Option<Resource>,
    pub read_ports: usize,
    /// Enough cycles to take a value from any place to any other that it can reach.
    pub diameter: u32,
    joins_clear_buses: bool,
    by_kind: FxHashMap<PlaceKind, Place>,
    classes: FxHashMap<ValueKind, ValueClass>,
    routes: PrimaryMap<ValueClass, Routes>,
    /// For each value class, an entry for each register class and then one for each place.
    inputs: PrimaryMap<InputsId, Inputs>,
    register_classes: usize,
}

impl Network {
    /// The class of the 32-bit values that no state can hold.
    pub const SCALARS: ValueClass = ValueClass::FIRST;

    pub fn new(target: &Target, joins_clear_buses: bool) -> Self {
        let mut network = Network {
            capacities: filled(target.tables.resources.len(), 1),
            read_ports: target.isa.read_ports.into(),
            register_classes: target.tables.classes.len(),
            joins_clear_buses,
            ..Network::default()
        };
        let long = target.datapath.immediates.map(|limit| limit.long);
        network.long_immediates = long.map(|fields| network.capacities.push(fields));
        network.memory = network.intern(target, PlaceKind::Memory);
        let classes: Vec<Vec<Place>> = (target.tables.classes.iter())
            .map(|class| {
                let kinds = class.members.iter().map(|&member| member.into());
                kinds.map(|kind| network.intern(target, kind)).collect()
            })
            .collect();
        network.add_transfers(target, &classes);
        network.add_value_classes(target);
        network.add_inputs(target, &classes);
        network.diameter = 1 + (network.routes.values().map(Routes::longest).max()).unwrap_or(0);
        network
    }

    /// The tile as a function sees it that may use only so many registers of each unit's file.
    pub fn limited_to(mut self, limits: &[u16]) -> Self {
        for place in self.places.values_mut() {
            if let PlaceKind::File(unit) = place.kind
                && let Some(&limit) = limits.get(usize::from(unit))
            {
                place.capacity = place.capacity.min(limit.into());
                place.registers &= first_registers(place.capacity);
            }
        }
        self
    }

    fn intern(&mut self, target: &Target, kind: PlaceKind) -> Place {
        *self.by_kind.entry(kind).or_insert_with(|| {
            let capacity = match kind {
                PlaceKind::File(unit) => target.unit(unit).registers.into(),
                PlaceKind::State(file) => target.isa.state(file.state).registers.into(),
                PlaceKind::Memory => u32::MAX,
                PlaceKind::Result(_) | PlaceKind::Bus(_) => 1,
            };
            self.places.push(PlaceData {
                kind,
                capacity,
                registers: first_registers(capacity),
                expires_each_cycle: matches!(kind, PlaceKind::Bus(_)) && !target.datapath.bus_holds,
                transfers_in: Vec::new(),
            })
        })
    }

    fn add_transfers(&mut self, target: &Target, classes: &[Vec<Place>]) {
        // Slots get their addresses only when the program is linked.
        let last_address = target.datapath.memory.saturating_sub(1);
        let slots_are_far =
            (target.datapath.immediates).is_some_and(|it| it.is_long(DataType::U32, last_address));
        for copy in target.tables.copies.iter() {
            let to = match copy.kind {
                CopyKind::Global(bus) => self.by_kind[&PlaceKind::Bus(bus)],
                _ => classes[usize::from(copy.destination.0)][0],
            };
            let mut sources = classes[usize::from(copy.source.0)].clone();
            // A slow copy onto itself frees the register meanwhile. A quick one does nothing.
            sources.retain(|&source| source != to || copy.latency > 1);
            let mut transfer = Transfer {
                kind: copy.kind,
                resource: copy.resource.into(),
                reservation: Reservation::occupying(copy.resource.into(), copy.occupancy),
                latency: copy.latency.into(),
                width: copy.width,
                sources,
                inputs: copy.source,
                to,
            };
            if let Some(fields) = self.long_immediates {
                let is_long = slots_are_far && transfer.touches_memory();
                transfer.reservation.add(fields, 0, is_long.into());
            }
            let id = self.transfers.push(transfer);
            self.places[to].transfers_in.push(id);
        }
    }

    /// Kinds of value that can use the same places and transfers share a class.
    fn add_value_classes(&mut self, target: &Target) {
        let states = [None].into_iter().chain(target.isa.state_ids().map(Some));
        for (state, width) in states.flat_map(|state| Width::ALL.map(|width| (state, width))) {
            for slot_width in Width::ALL.into_iter().filter(|&it| it >= width) {
                let kind = ValueKind {
                    width,
                    slot_width,
                    state,
                };
                let subgraph = self.subgraph(kind, target);
                let known = self.routes.iter().find(|it| it.1.subgraph == subgraph);
                let class = known.map(|it| it.0).unwrap_or_else(|| {
                    let routes = Routes::new(subgraph, &self.places, &self.transfers, self.memory);
                    self.routes.push(routes)
                });
                self.classes.insert(kind, class);
            }
        }
    }

    fn subgraph(&self, kind: ValueKind, target: &Target) -> Subgraph {
        let admits = |place: &PlaceData| match place.kind {
            PlaceKind::Result(unit) | PlaceKind::File(unit) => {
                target.unit(unit).width >= kind.width
            }
            PlaceKind::State(file) => kind.state == Some(file.state),
            PlaceKind::Bus(_) | PlaceKind::Memory => true,
        };
        let places: PrimaryMap<Place, bool> = self.places.values().map(admits).collect();
        let allows = |transfer: &Transfer| {
            let moved = match transfer.touches_memory() {
                true => kind.slot_width,
                false => kind.width,
            };
            let has_source = transfer.sources.iter().any(|&it| places[it]);
            transfer.width >= moved && has_source && places[transfer.to]
        };
        let transfers = self.transfers.values().map(allows).collect();
        Subgraph { places, transfers }
    }

    fn add_inputs(&mut self, target: &Target, classes: &[Vec<Place>]) {
        let mut is_read = vec![false; classes.len()];
        let placements = target.tables.placements.iter().flat_map(|row| row.iter());
        let writes = self.transfers.values().filter(|it| self.is_file(it.to));
        for class in (placements.map(|it| it.operands)).chain(writes.map(|it| it.inputs)) {
            is_read[usize::from(class.0)] = true;
        }
        for routes in self.routes.values() {
            let registers = (classes.iter().zip(&is_read))
                .map(|(places, is_read)| is_read.then(|| routes.inputs(places, &self.places)));
            let states = (self.places.iter())
                .map(|(place, it)| it.is_state().then(|| routes.inputs(&[place], &self.places)));
            (self.inputs).extend(registers.chain(states).map(Option::unwrap_or_default));
        }
    }

    pub fn per_place<T: Clone>(&self, value: T) -> PrimaryMap<Place, T> {
        filled(self.places.len(), value)
    }

    pub fn class_of(&self, kind: ValueKind) -> ValueClass {
        self.classes[&kind]
    }

    pub fn routes(&self, class: ValueClass) -> &Routes {
        &self.routes[class]
    }

    pub fn inputs(&self, id: InputsId) -> &Inputs {
        &self.inputs[id]
    }

    /// The inputs of an operation or a write to a file, for an operand of this class.
    pub fn register_inputs(&self, registers: ClassId, class: ValueClass) -> InputsId {
        self.inputs_id(registers.0.into(), class)
    }

    /// Likewise, for an operand that is read from this state.
    pub fn state_inputs(&self, state: Place, class: ValueClass) -> InputsId {
        self.inputs_id(self.register_classes + state.index(), class)
    }

    /// The same inputs, for an operand of another class.
    pub fn with_class(&self, inputs: InputsId, class: ValueClass) -> InputsId {
        self.inputs_id(
            inputs.index() % (self.register_classes + self.places.len()),
            class,
        )
    }

    fn inputs_id(&self, entry: usize, class: ValueClass) -> InputsId {
        InputsId::new(class.index() * (self.register_classes + self.places.len()) + entry)
    }

    pub fn is_file(&self, place: Place) -> bool {
        self.places[place].is_file()
    }

    pub fn is_state(&self, place: Place) -> bool {
        self.places[place].is_state()
    }

    /// Whether it is a result register or a bus, where a waiting value blocks other instructions.
    pub fn is_transient(&self, place: Place) -> bool {
        let kind = self.places[place].kind;
        matches!(kind, PlaceKind::Result(_) | PlaceKind::Bus(_))
    }

    /// Whether a block with so many predecessors may expect a value in the place.
    pub fn can_enter_in(&self, place: Place, predecessors: usize) -> bool {
        !(self.joins_clear_buses && self.places[place].expires_each_cycle && predecessors > 1)
    }

    pub fn is_same_unit(&self, result: Place, file: Place) -> bool {
        let kinds = (self.places[result].kind, self.places[file].kind);
        matches!(kinds, (PlaceKind::Result(a), PlaceKind::File(b)) if a == b)
    }

    pub fn place(&self, kind: PlaceKind) -> Option<Place> {
        self.by_kind.get(&kind).copied()
    }

    /// How many registers of the state the whole tile has.
    pub fn registers_of(&self, state: StateId) -> u32 {
        let is_own = |it: &&PlaceData| matches!(it.kind, PlaceKind::State(it) if it.state == state);
        self.places
            .values()
            .filter(is_own)
            .map(|it| it.capacity)
            .sum()
    }

    pub fn file_of(&self, unit: UnitId) -> Option<Place> {
        self.place(PlaceKind::File(unit))
    }

    pub fn cell_of(&self, register: Register) -> Cell {
        let index = match register {
            Register::File(_, index) | Register::State(_, index) => index.into(),
            Register::Result(_) | Register::Bus(_) => 0,
        };
        Cell::new(self.by_kind[&ClassMember::Register(register).into()], index)
    }

    pub fn location(&self, cell: Cell) -> Location {
        Location::Register(match self.places[cell.place].kind {
            PlaceKind::Result(unit) => Register::Result(unit),
            PlaceKind::Bus(bus) => Register::Bus(bus),
            PlaceKind::File(unit) => Register::File(unit, cell.index as u16),
            PlaceKind::State(file) => Register::State(file, cell.index as u16),
            PlaceKind::Memory => return Location::Slot(cell.index),
        })
    }
}
