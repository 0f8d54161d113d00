//! Timing analysis of a tile's structure, with a delay for each operator, multiplexer and decoder.
//!
//! As in an analysis of gates, a path may join the operators of different operations.

use super::operators;
use super::terms::{Arrival, Sum, Weights, levels, when};
use super::tile::Tile;
use super::unit::Kind;
use crate::synth::liberty::Technology;
use crate::synth::part::Part;
use crate::synth::sram::Memory;
use bowyer_model::{Slot, SlotKind, UnitId};
use bowyer_specgen::hardware::{Destination, Mux, Port, Signal, Sink, main_slots};
use std::collections::{BTreeMap, BTreeSet};

/// For each part in which paths end, the one that needs the longest period.
pub fn worst_paths(
    tile: &Tile,
    weights: &Weights,
    technology: &Technology,
) -> BTreeMap<Part, Arrival> {
    let mut analysis = Analysis {
        tile,
        weights,
        technology,
        ports: BTreeMap::new(),
        ends: BTreeMap::new(),
    };
    let (instructions, length) = analysis.decode();
    for ((unit, slot), Instruction { fields, constants }) in
        main_slots(tile.target).zip(instructions)
    {
        if let Some(kind) = tile.kind_of(unit) {
            let (tile, sinks) = (&mut analysis, BTreeMap::new());
            UnitAnalysis {
                tile,
                unit,
                slot,
                kind,
                fields,
                constants,
                sinks,
            }
            .run();
        }
    }
    let advance = analysis.memory_and_control();
    analysis.fetch(&length, &advance);
    analysis.ends
}

/// From its data, and so from its select too.
pub fn mux_delay(mux: &Mux) -> Sum {
    let count = when(mux.arms.len() > 1);
    Sum::of(
        "unit",
        [
            ("multiplexer", 1.5 * count),
            ("arms", levels(mux.arms.len())),
        ],
    )
}

/// When a unit has the parts of its instruction.
struct Instruction {
    fields: Arrival,
    constants: Arrival,
}

struct Analysis<'a> {
    tile: &'a Tile<'a>,
    weights: &'a Weights,
    technology: &'a Technology,
    /// The latest from any unit.
    ports: BTreeMap<Port, Arrival>,
    ends: BTreeMap<Part, Arrival>,
}

fn keep_later<K: Ord>(all: &mut BTreeMap<K, Arrival>, key: K, arrival: Arrival) {
    let known = all.entry(key).or_default();
    if arrival.period() > known.period() {
        *known = arrival;
    }
}

impl Analysis<'_> {
    fn after<const N: usize>(
        &self,
        from: &Arrival,
        part: Part,
        counts: [(&'static str, f64); N],
    ) -> Arrival {
        let group = match part {
            Part::File(_) | Part::State(_) => "file",
            Part::Interconnect => "interconnect",
            Part::Fetch => "fetch",
            Part::Decode => "decode",
            Part::MemoryPorts => "memory ports",
            Part::Control => "control",
            _ => "unit",
        };
        from.then(part, &Sum::of(group, counts), self.weights)
    }

    fn launch(&self, part: Part) -> Arrival {
        Arrival::default().then(part, &Sum::of("register", [("output", 3.0)]), self.weights)
    }

    fn capture(&mut self, part: Part, arrival: &Arrival) {
        let arrival = arrival.then(part, &Sum::of("register", [("input", 3.0)]), self.weights);
        keep_later(&mut self.ends, part, arrival);
    }

    fn is_falling(&self, memory: Part) -> bool {
        match memory {
            Part::LocalMemory => self.tile.design.memory.on_falling_edge,
            Part::Directory => self.tile.design.code.directory_on_falling_edge,
            _ => false,
        }
    }

    fn read(&self, memory: Part) -> Arrival {
        let access = Memory::of(self.tile.design, memory).map(|it| it.access_ns(self.technology));
        let access = access.unwrap_or(0.0) / self.technology.fo4_ns;
        Arrival::default().through_sram(memory, access, self.is_falling(memory))
    }

    fn set_up(&mut self, memory: Part, arrival: Arrival) {
        let setup = Memory::setup_ns(self.technology) / self.technology.fo4_ns;
        let arrival = arrival.through_sram(memory, setup, self.is_falling(memory));
        keep_later(&mut self.ends, memory, arrival);
    }

    fn port(&self, is_wanted: impl Fn(Port) -> bool) -> Arrival {
        let own = self
            .ports
            .iter()
            .filter(|it| is_wanted(*it.0))
            .map(|it| it.1);
        own.reduce(Arrival::later).cloned().unwrap_or_default()
    }

    /// Gives when each unit's instruction and the bundle's length are known. A slot's fields wait
    /// for the sizes of the fields before them. Its constants wait for all the fields' sizes, and
    /// for those of the constants before them.
    fn decode(&mut self) -> (Vec<Instruction>, Arrival) {
        let (code, encoding) = (&self.tile.design.code, &self.tile.target.encoding);
        let rotation = 1.5 * levels(code.banks * code.bank_bytes);
        let bundle = self.after(
            &self.read(Part::CodeMemory),
            Part::Fetch,
            [("rotation", rotation)],
        );
        // A level of sums takes longer the wider its numbers are.
        let sums = |terms: usize| 0.8 * levels(terms) * levels(encoding.longest);
        let fields = |index: usize| {
            let terms = [
                ("fields", 2.0),
                ("windows", 5.0 * when(index > 0)),
                ("field sums", sums(index)),
            ];
            self.after(&bundle, Part::Decode, terms)
        };
        let (mut instructions, mut end) = (Vec::new(), fields(encoding.slots.len()));
        for (index, slot) in encoding.slots.iter().enumerate() {
            if let SlotKind::Main(_) = slot.kind {
                let bytes = [("constants", 2.0 * levels(encoding.longest))];
                let (fields, constants) = (fields(index), self.after(&end, Part::Decode, bytes));
                let sizes = [
                    ("sizes", 10.0),
                    ("constant sums", 2.0 * sums(instructions.len() + 2)),
                ];
                end = end.later(&self.after(&fields, Part::Decode, sizes)).clone();
                instructions.push(Instruction { fields, constants });
            }
        }
        for it in instructions.iter_mut().filter(|_| code.has_decode_stage) {
            self.capture(Part::Decode, &it.constants);
            (it.fields, it.constants) = (self.launch(Part::Decode), self.launch(Part::Decode));
        }
        (instructions, end)
    }

    /// Gives when it is known whether the bundle issues.
    fn memory_and_control(&mut self) -> Arrival {
        let memory = &self.tile.design.memory;
        let requests = self.port(|it| it == Port::Requests);
        let mut advance = self.after(&requests, Part::Control, [("requests", 8.0)]);
        let address = self.port(|it| it == Port::Address);
        let checked = self.after(&address, Part::MemoryPorts, [("check", 6.0)]);
        let ways = [
            ("enables", 4.0),
            ("ways", levels(memory.ways * memory.word)),
        ];
        let mut access = self.after(checked.later(&advance), Part::MemoryPorts, ways);
        if let Some(banks) = memory.banks {
            let accesses = 3.0 * levels(memory.units().len());
            access = self.after(&access, Part::MemoryPorts, [("banks", 5.0 + accesses)]);
            let turns = [("turns", 8.0 + levels(banks.count) + accesses)];
            advance = self
                .after(&checked, Part::MemoryPorts, turns)
                .later(&advance)
                .clone();
        }
        self.set_up(Part::LocalMemory, access);
        self.set_up(
            Part::LocalMemory,
            self.after(&advance, Part::MemoryPorts, ways),
        );
        if memory.writers.iter().any(|it| it.1 == 1) {
            let stored = self.port(|it| matches!(it, Port::Stored | Port::Mask));
            self.set_up(
                Part::LocalMemory,
                self.after(&stored, Part::MemoryPorts, ways),
            );
        }
        let copy = self.after(
            &self.port(|it| it == Port::Fetch),
            Part::Control,
            [("copies", 15.0)],
        );
        let fault = self.after(copy.later(&checked), Part::Control, [("faults", 6.0)]);
        let enable = self.after(&advance, Part::Control, [("enables", 10.0)]);
        self.capture(Part::Control, &fault);
        // Every register waits for `advance`.
        for part in Vec::from_iter(self.ends.keys().copied()) {
            if part != Part::LocalMemory {
                self.capture(part, &enable);
            }
        }
        advance
    }

    fn fetch(&mut self, length: &Arrival, advance: &Arrival) {
        let code = &self.tile.design.code;
        let bits = levels(code.address_bits);
        let branch = self.port(|it| matches!(it, Port::Taken | Port::Target | Port::IsComputed));
        let branch = self.after(
            &branch,
            Part::Fetch,
            [("choice", 3.0 * levels(code.copies))],
        );
        let mut causes = vec![self.after(length, Part::Fetch, [("sum", 2.0 * bits)])];
        causes.extend([branch, advance.clone()]);
        if code.directory_entries > 0 {
            causes.push(self.read(Part::Directory));
            let number = self.port(|it| matches!(it, Port::Target | Port::IsComputed));
            self.set_up(Part::Directory, number);
        }
        for cause in causes {
            let next = self.after(&cause, Part::Fetch, [("choice", 5.0), ("rows", 1.5 * bits)]);
            self.set_up(Part::CodeMemory, next);
        }
    }
}

struct UnitAnalysis<'a, 'b> {
    tile: &'a mut Analysis<'b>,
    unit: UnitId,
    slot: &'a Slot,
    kind: &'a Kind<'a>,
    fields: Arrival,
    constants: Arrival,
    sinks: BTreeMap<Sink, Arrival>,
}

impl UnitAnalysis<'_, '_> {
    fn run(&mut self) {
        let design = self.kind.design;
        for &sink in design.muxes.keys() {
            let arrival = self.sink(sink);
            match sink {
                Sink::Port(port) => keep_later(&mut self.tile.ports, port, arrival),
                Sink::Value(write) => {
                    let write = design.writes[write as usize];
                    let (part, merges) = match write.destination {
                        Destination::File if write.wait == 0 => (Part::File(self.unit), 2.0),
                        _ => (Part::Unit(self.unit), 1.0),
                    };
                    let merges = merges * levels(design.writes.len() + 1);
                    let arrival = self.tile.after(&arrival, part, [("merges", merges)]);
                    self.tile.capture(part, &arrival);
                }
                _ => {}
            }
        }
        for (index, operator) in design.operators.iter().enumerate() {
            let Some([first, middle, _]) = operators::delays(operator).stages else {
                continue;
            };
            let (part, weights) = (Part::Operator(self.unit, index), self.tile.weights);
            let first = self.inputs(index as u32).then(part, &first, weights);
            let middle = Arrival::default().then(part, &middle, weights);
            keep_later(&mut self.tile.ends, part, first.later(&middle).clone());
        }
    }

    fn inputs(&mut self, operator: u32) -> Arrival {
        let data = (0..3).map(|it| Sink::Input(operator, it));
        let sinks = data.chain([Sink::Mode(operator), Sink::Size(operator)]);
        let arrivals = Vec::from_iter(sinks.map(|it| self.sink(it)));
        arrivals
            .iter()
            .fold(&Arrival::default(), Arrival::later)
            .clone()
    }

    fn sink(&mut self, sink: Sink) -> Arrival {
        let (design, part) = (self.kind.design, Part::Unit(self.unit));
        let (Some(mux), None) = (design.muxes.get(&sink), self.sinks.get(&sink)) else {
            return self.sinks.get(&sink).cloned().unwrap_or_default();
        };
        let launch = self.tile.launch(part);
        let mut latest = Arrival::default();
        if mux.arms.len() > 1 || sink.is_strobe() {
            let instruction = if mux.stage == 0 {
                &self.fields
            } else {
                &launch
            };
            let decoder = [
                ("decoder", 1.5 * levels(design.forms.len())),
                ("selects", levels(mux.bits())),
            ];
            latest = self.tile.after(instruction, part, decoder);
        }
        let runs = mux
            .arms
            .iter()
            .flat_map(|arm| arm.chunk_by(|a, b| a.signal() == b.signal()));
        for signal in BTreeSet::from_iter(runs.filter_map(|it| it[0].signal())) {
            let mut arrival = self.signal(signal);
            if mux.stage > design.stage_of(signal) {
                self.tile.capture(part, &arrival);
                arrival = launch.clone();
            }
            latest = latest.later(&arrival).clone();
        }
        let arrival = latest.then(part, &mux_delay(mux), self.tile.weights);
        self.sinks.insert(sink, arrival.clone());
        arrival
    }

    fn signal(&mut self, signal: Signal) -> Arrival {
        let (tile, part) = (&*self.tile, Part::Unit(self.unit));
        let file = |part, registers: u16| {
            tile.after(&self.fields, part, [("read", 1.5 * levels(registers))])
        };
        match signal {
            Signal::Operand(select) => {
                let links = [
                    ("select", 5.0),
                    ("sources", levels(self.slot.sources.len())),
                ];
                let source = file(Part::File(self.unit), self.slot.registers);
                let source = tile.after(&source, Part::Interconnect, links);
                let lanes = self.sink(Sink::Spread(select));
                self.tile
                    .after(source.later(&lanes), part, [("operand", 3.0)])
            }
            Signal::Immediate(_) | Signal::Constants => self.constants.clone(),
            Signal::Index(_) => self.fields.clone(),
            Signal::State(state, _) => file(part, tile.tile.target.isa.state(state).registers),
            Signal::Cycle | Signal::Fetching | Signal::Flags(_) | Signal::Answer => {
                tile.launch(Part::Control)
            }
            // It waits for the sum of the steps of the units before this one.
            Signal::Ticket => {
                let steps = tile.port(|it| it == Port::TicketStep);
                tile.after(&steps, Part::Control, [("copies", 15.0)])
            }
            Signal::Loaded => {
                let memory = &tile.tile.design.memory;
                let rotation = 1.5 * levels(memory.word * memory.ways);
                let banks = when(memory.banks.is_some()) * (3.0 + levels(memory.sram().count));
                let load = [("rotation", 2.0 + rotation), ("bank words", banks)];
                tile.after(&tile.read(Part::LocalMemory), Part::MemoryPorts, load)
            }
            Signal::Unshaped(write) => self.sink(Sink::Unshaped(write)),
            Signal::Output(index, _) => {
                let delays = operators::delays(&self.kind.design.operators[index as usize]);
                let (part, weights) = (Part::Operator(self.unit, index as usize), tile.weights);
                let last = delays
                    .stages
                    .map(|[.., last]| Arrival::default().then(part, &last, weights));
                let through = delays
                    .through
                    .map(|it| self.inputs(index).then(part, &it, weights));
                last.unwrap_or_default()
                    .later(&through.unwrap_or_default())
                    .clone()
            }
        }
    }
}
