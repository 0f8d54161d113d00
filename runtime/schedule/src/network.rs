//! The datapath as the engines see it: places that hold values, and links that move them.

use bowyer_machine::lir::Location;
use bowyer_model::{ClassId, ClassMember, CopyKind, Register, Target, UnitId};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Index into [`Network::places`].
pub type Place = usize;

/// The distance between places that no route joins. Sums of a few do not overflow.
pub const FAR: u32 = 1 << 24;

/// The engines use this many registers of a file at most, so that a set of them is one word.
pub const USABLE_REGISTERS: u32 = u64::BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PlaceKind {
    Result(UnitId),
    Bus(u16),
    File(UnitId),
    Memory,
}

/// One register or spill slot. Odd slots hold a whole word, even ones 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Spot {
    pub place: Place,
    pub index: u32,
}

pub struct PlaceData {
    pub kind: PlaceKind,
    pub capacity: u32,
    /// One bit for each usable register.
    pub registers: u64,
    /// A file that a value can leave again without a detour through memory.
    pub is_haven: bool,
    /// A bus that loses its value after one cycle.
    pub is_fleeting: bool,
    pub links_in: Vec<usize>,
}

pub struct Link {
    pub kind: CopyKind,
    pub resource: usize,
    pub latency: u32,
    pub sources: Vec<Place>,
    /// The class of the sources, which [`Network::reader`] knows for a link into a file.
    pub reader: ClassId,
    pub to: Place,
}

/// The places that an operand class covers.
#[derive(Default)]
pub struct Reader {
    pub direct: Vec<Place>,
    pub file: Option<Place>,
    /// For each place, the cycles until a value there can be read.
    pub delay: Vec<u32>,
    /// For each place, whether a value there can be read with no move but a write to the file.
    pub is_near: Vec<bool>,
}

impl Reader {
    pub fn places(&self) -> impl Iterator<Item = Place> + '_ {
        self.direct.iter().copied().chain(self.file)
    }
}

pub struct Network {
    pub places: Vec<PlaceData>,
    pub links: Vec<Link>,
    pub memory: Place,
    pub resources: usize,
    pub read_ports: usize,
    /// Enough cycles to take a value from anywhere to anywhere that it can go.
    pub span: u32,
    /// The code will name a bus's value by the unit that it came from, as Bach's format does. Where
    /// paths join that could be two units, so no value may then be on a bus.
    pub names_bus_sources: bool,
    readers: Vec<Reader>,
    by_kind: FxHashMap<PlaceKind, Place>,
    distances: Vec<Vec<u32>>,
    /// For each place: itself, and the files that a value there can be written to.
    vicinities: Vec<Vec<Place>>,
    /// For each place, the resources that can take a value out of its vicinity.
    carriers: Vec<Vec<usize>>,
}

impl Network {
    pub fn new(target: &Target, names_bus_sources: bool) -> Self {
        let mut network = Network {
            places: Vec::new(),
            links: Vec::new(),
            memory: 0,
            resources: target.tables.resources.len(),
            read_ports: target.isa.read_ports.into(),
            span: 0,
            names_bus_sources,
            readers: Vec::new(),
            by_kind: FxHashMap::default(),
            distances: Vec::new(),
            vicinities: Vec::new(),
            carriers: Vec::new(),
        };
        network.memory = network.intern(target, PlaceKind::Memory);
        let classes: Vec<Vec<Place>> = (target.tables.classes.iter())
            .map(|class| {
                let kinds = class.members.iter().map(|&member| kind_of(member));
                kinds.map(|kind| network.intern(target, kind)).collect()
            })
            .collect();
        network.add_links(target, &classes);
        network.measure();
        network.find_carriers();
        network.add_readers(target, &classes);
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
                is_haven: false,
                is_fleeting: matches!(kind, PlaceKind::Bus(_)) && !target.datapath.bus_holds,
                links_in: Vec::new(),
            });
            self.places.len() - 1
        })
    }

    fn add_links(&mut self, target: &Target, classes: &[Vec<Place>]) {
        for copy in target.tables.copies.iter() {
            let to = match copy.kind {
                CopyKind::Global(bus) => self.by_kind[&PlaceKind::Bus(bus)],
                _ => classes[usize::from(copy.destination.0)][0],
            };
            let mut sources = classes[usize::from(copy.source.0)].clone();
            // A slow copy onto itself frees the register meanwhile; a quick one does nothing.
            sources.retain(|&source| source != to || copy.latency > 1);
            for &source in &sources {
                let in_file = self.is_file(source);
                self.places[source].is_haven |= in_file && to != self.memory;
            }
            self.places[to].links_in.push(self.links.len());
            self.links.push(Link {
                kind: copy.kind,
                resource: copy.resource.0.into(),
                latency: copy.latency.into(),
                sources,
                reader: copy.source,
                to,
            });
        }
    }

    fn measure(&mut self) {
        let (exits, mut table) = (self.exits(), Vec::new());
        for start in 0..self.places.len() {
            let mut distances = vec![FAR; self.places.len()];
            distances[start] = 0;
            let mut queue = BinaryHeap::from([Reverse((0, start))]);
            while let Some(Reverse((distance, place))) = queue.pop() {
                for &&Link { to, latency, .. } in &exits[place] {
                    if distance + latency < distances[to] {
                        distances[to] = distance + latency;
                        queue.push(Reverse((distances[to], to)));
                    }
                }
            }
            table.push(distances);
        }
        self.distances = table;
        let finite = self.distances.iter().flatten().filter(|&&d| d < FAR);
        self.span = finite.max().map_or(1, |longest| longest + 1);
    }

    fn find_carriers(&mut self) {
        let (exits, mut vicinities, mut carriers) = (self.exits(), Vec::new(), Vec::new());
        for place in 0..self.places.len() {
            let written = exits[place]
                .iter()
                .map(|link| link.to)
                .filter(|&to| self.is_file(to));
            let vicinity: Vec<Place> = written.chain([place]).collect();
            let ways = vicinity.iter().flat_map(|&near| &exits[near]);
            let ways_out = ways.filter(|link| !vicinity.contains(&link.to));
            carriers.push(ways_out.map(|link| link.resource).collect());
            vicinities.push(vicinity);
        }
        (self.vicinities, self.carriers) = (vicinities, carriers);
    }

    /// For each place, the links that read it.
    fn exits(&self) -> Vec<Vec<&Link>> {
        let mut exits = vec![Vec::new(); self.places.len()];
        for link in &self.links {
            link.sources
                .iter()
                .for_each(|&source| exits[source].push(link));
        }
        exits
    }

    fn add_readers(&mut self, target: &Target, classes: &[Vec<Place>]) {
        self.readers.resize_with(classes.len(), Reader::default);
        let placements = target.tables.placements.iter().flat_map(|row| row.iter());
        let writes = self.links.iter().filter(|link| self.is_file(link.to));
        let read: Vec<ClassId> = placements
            .map(|it| it.operands)
            .chain(writes.map(|link| link.reader))
            .collect();
        for class in read {
            let class = usize::from(class.0);
            if !self.readers[class].delay.is_empty() {
                continue;
            }
            let places = classes[class].iter().copied();
            let nearest = |from| places.clone().map(|to| self.distance(from, to)).min();
            self.readers[class] = Reader {
                direct: places.clone().filter(|&p| !self.is_file(p)).collect(),
                file: places.clone().find(|&p| self.is_file(p)),
                delay: (0..self.places.len())
                    .map(|from| nearest(from).unwrap_or(FAR))
                    .collect(),
                is_near: (self.vicinities.iter())
                    .map(|near| near.iter().any(|place| classes[class].contains(place)))
                    .collect(),
            };
        }
    }

    pub fn distance(&self, from: Place, to: Place) -> u32 {
        self.distances[from][to]
    }

    pub fn carriers(&self, from: Place) -> impl Iterator<Item = usize> {
        self.carriers[from].iter().copied()
    }

    pub fn reader(&self, class: ClassId) -> &Reader {
        &self.readers[usize::from(class.0)]
    }

    pub fn is_file(&self, place: Place) -> bool {
        matches!(self.places[place].kind, PlaceKind::File(_))
    }

    /// A result register or a bus: holding a value there keeps a unit or a bus from its work.
    pub fn is_transient(&self, place: Place) -> bool {
        place != self.memory && !self.is_file(place)
    }

    /// Whether a block with so many predecessors may find a value in the place.
    pub fn can_hand_over(&self, place: Place, predecessors: usize) -> bool {
        !(self.names_bus_sources && self.places[place].is_fleeting && predecessors > 1)
    }

    pub fn is_same_unit(&self, result: Place, file: Place) -> bool {
        let kinds = (self.places[result].kind, self.places[file].kind);
        matches!(kinds, (PlaceKind::Result(a), PlaceKind::File(b)) if a == b)
    }

    pub fn place_of(&self, member: ClassMember) -> Place {
        self.by_kind[&kind_of(member)]
    }

    pub fn spot_of(&self, register: Register) -> Spot {
        let index = match register {
            Register::File(_, index) => index.into(),
            _ => 0,
        };
        let place = self.place_of(ClassMember::Register(register));
        Spot { place, index }
    }

    pub fn location(&self, spot: Spot) -> Location {
        Location::Register(match self.places[spot.place].kind {
            PlaceKind::Result(unit) => Register::Result(unit),
            PlaceKind::Bus(bus) => Register::Bus(bus),
            PlaceKind::File(unit) => Register::File(unit, spot.index as u16),
            PlaceKind::Memory => return Location::Slot(spot.index),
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
