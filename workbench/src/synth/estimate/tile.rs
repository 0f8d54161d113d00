//! The area of each part of a tile.

use super::grid;
use super::terms::{Sum, levels, shifter, when};
use super::unit::Kind;
use crate::synth::part::Part;
use bowyer_model::{Slot, SlotKind, Source, StateFile, Target, UnitId};
use bowyer_specgen::design::{constant_bytes, most_constants};
use bowyer_specgen::hardware::{Design, Destination, Port, Signal, Sink, main_slots, state_bits};
use std::collections::BTreeMap;

pub struct Tile<'a> {
    pub target: &'a Target,
    pub design: &'a Design,
    pub kinds: Vec<Kind<'a>>,
}

impl<'a> Tile<'a> {
    pub fn new(target: &'a Target, design: &'a Design) -> Self {
        let kinds = design.kinds.iter().filter_map(|kind| {
            let (_, slot) = main_slots(target).find(|it| it.0 == kind.members[0])?;
            Some(Kind::new(kind, slot))
        });
        let kinds = kinds.collect();
        Tile {
            target,
            design,
            kinds,
        }
    }

    pub fn kind_of(&self, unit: UnitId) -> Option<&Kind<'a>> {
        self.kinds
            .iter()
            .find(|it| it.design.members.contains(&unit))
    }

    /// Each unit that runs operations.
    pub fn units(&self) -> impl Iterator<Item = (UnitId, &Kind<'a>)> {
        let kinds = self.kinds.iter();
        kinds.flat_map(|kind| kind.design.members.iter().map(move |&it| (it, kind)))
    }

    pub fn areas(&self) -> BTreeMap<Part, Sum> {
        let mut areas = BTreeMap::from([
            (Part::Interconnect, self.interconnect()),
            (Part::Fetch, self.fetch()),
            (Part::Decode, self.decode()),
            (Part::MemoryPorts, self.memory_ports()),
            (Part::Control, self.control()),
        ]);
        for kind in &self.kinds {
            let (area, units) = (kind.area(self.target), kind.design.members.iter());
            areas.extend(units.clone().map(|&it| (Part::Unit(it), area.clone())));
            areas.extend(
                units
                    .clone()
                    .map(|&it| (Part::File(it), self.unit_file(it))),
            );
            for index in 0..kind.design.operators.len() {
                let area = kind.operator_area(index);
                areas.extend(
                    units
                        .clone()
                        .map(|&it| (Part::Operator(it, index), area.clone())),
                );
            }
        }
        let states = self.target.state_files().into_iter().enumerate();
        areas.extend(states.map(|(index, it)| (Part::State(index), self.state_file(it))));
        areas
    }

    fn width(&self, unit: UnitId) -> usize {
        self.target.unit(unit).width.bits() as usize
    }

    /// The bits that each read port of a unit's file gives. Those that nothing reads are not built.
    pub fn read_ports(&self, unit: UnitId) -> Vec<usize> {
        let mut operands = self.kind_of(unit).map(Kind::operands).unwrap_or_default();
        operands
            .iter_mut()
            .for_each(|it| *it = self.width(unit).min(*it));
        operands.sort_by(|a, b| b.cmp(a));
        let has_file = self.target.unit(unit).registers > 0;
        operands.truncate(usize::from(self.target.isa.read_ports) * usize::from(has_file));
        operands
    }

    fn unit_file(&self, unit: UnitId) -> Sum {
        file(self.target.unit(unit).registers, &self.read_ports(unit), 1)
    }

    fn state_file(&self, own: StateFile) -> Sum {
        let (state, mut reads, mut writes) = (self.target.isa.state(own.state), Vec::new(), 0);
        for (_, kind) in self
            .units()
            .filter(|it| self.target.state_file(own.state, it.0) == own)
        {
            let is_own = |it: &(Signal, _)| matches!(it.0, Signal::State(id, _) if id == own.state);
            reads.extend(kind.signals().filter(is_own).map(|_| state_bits(state)));
            let is_own =
                |it: &_| matches!(it, Destination::State { state, .. } if *state == own.state);
            writes += kind
                .design
                .destinations()
                .into_keys()
                .filter(is_own)
                .count();
        }
        file(state.registers, &reads, writes)
    }

    fn bus_bits(&self) -> usize {
        let units = 0..self.target.datapath.units.len() as UnitId;
        let drivers = units.filter(|&it| self.target.unit_type(it).drives_buses);
        drivers.map(|it| self.width(it)).max().unwrap_or(0)
    }

    fn interconnect(&self) -> Sum {
        let (mut sum, bus_bits) = (Sum::new("interconnect"), self.bus_bits());
        let mux = |sum: &mut Sum, slot: &Slot, bits: usize| {
            let width = |source: &Source| match *source {
                Source::Result(unit) => Some(self.width(unit).min(bits)),
                Source::Bus(_) => Some(bus_bits.min(bits)),
                Source::File(_) | Source::Immediate(_) => None,
            };
            let widths = Vec::from_iter(slot.sources.iter().filter_map(width));
            if widths.len() > 1 {
                sum.add("inputs", widths.iter().sum::<usize>() as f64);
                sum.add("selects", 4.0 * widths.len() as f64);
            }
        };
        for slot in self.target.encoding.slots.iter() {
            match slot.kind {
                SlotKind::Main(unit) => {
                    let operands = self.kind_of(unit).map(Kind::operands).unwrap_or_default();
                    let ports = self.read_ports(unit);
                    operands.iter().for_each(|&bits| mux(&mut sum, slot, bits));
                    let choices = operands.len() * 2 - ports.len();
                    let bits = ports.iter().sum::<usize>() as f64 / ports.len().max(1) as f64;
                    sum.add("file inputs", 2.0 * bits * choices as f64);
                }
                SlotKind::Write(unit) => {
                    let bits = self.read_ports(unit).into_iter().max().unwrap_or(0);
                    mux(&mut sum, slot, bits);
                    let own = self.kind_of(unit).map(|it| it.design.destinations());
                    let own = when(own.is_some_and(|it| it.contains_key(&Destination::File)));
                    let host = when(self.target.unit_type(unit).takes_arguments);
                    sum.add(
                        "write ports",
                        2.0 * own * bits as f64 + host * (32 + bits) as f64,
                    );
                }
                SlotKind::Global(_) => {
                    mux(&mut sum, slot, bus_bits);
                    sum.add_flip_flops(bus_bits as f64);
                }
            }
        }
        sum
    }

    fn fetch(&self) -> Sum {
        let (code, mut sum) = (&self.design.code, Sum::new("fetch"));
        let (row, address) = (code.banks * code.bank_bytes, f64::from(code.address_bits));
        sum.add("rotation", shifter(self.target.encoding.longest, row, row));
        sum.add("addresses", 20.0 * address);
        sum.add(
            "banks",
            f64::from(code.banks) * (2.0 * levels(code.rows) + f64::from(code.bank_bytes)),
        );
        sum.add_flip_flops(address * (1.0 + when(code.has_decode_stage)));
        let (mut all, copies) = (Sum::new("fetch"), f64::from(code.copies));
        all.add_scaled(&sum, copies);
        // Each sequencer may take its branch from any other.
        all.add("addresses", 3.0 * address * copies * (copies - 1.0));
        all.add_flip_flops(copies * (copies - 1.0));
        all
    }

    fn decode(&self) -> Sum {
        let (target, mut sum) = (self.target, Sum::new("decode"));
        let (slots, address_bytes) = (&target.encoding.slots, target.encoding.address_bytes);
        let fields: u32 = slots.iter().map(|it| u32::from(it.bytes)).sum();
        // Every sequencer's decoder needs all the fields, to find its own slots' constants.
        let (mut before, mut sizes, copies) = (0, 0, f64::from(self.design.code.copies));
        for (index, slot) in slots.iter().enumerate() {
            sum.add(
                "fields",
                copies * shifter(slot.bytes.into(), before + 1, fields),
            );
            before += u32::from(slot.bytes);
            let bytes = constant_bytes(&target.isa, slot, address_bytes, 4);
            let selects = if bytes > 0 {
                slot.selects.len() as u32
            } else {
                0
            };
            if bytes > 0 {
                let earlier = most_constants(
                    &target.isa,
                    &target.datapath,
                    &slots[..index],
                    address_bytes,
                );
                sum.add(
                    "constants",
                    shifter(bytes, fields + earlier + 1, target.encoding.longest),
                );
                let rests = (1..=selects).map(|it| {
                    bytes
                        .saturating_sub(it)
                        .min(bytes + 4 - 4 * it.min(bytes / 4))
                });
                sum.add(
                    "immediates",
                    16.0 * f64::from(rests.sum::<u32>() + 4 * selects),
                );
                sizes += 1;
            }
            let bits = 8 * (u32::from(slot.bytes) + bytes);
            sum.add_flip_flops(f64::from(bits) * when(self.design.code.has_decode_stage));
        }
        let adders = |terms: usize| terms as f64 * levels(terms) * levels(target.encoding.longest);
        sum.add("field sums", copies * adders(slots.len()));
        sum.add("constant sums", 3.0 * copies * adders(sizes + 1));
        sum
    }

    fn memory_ports(&self) -> Sum {
        let (memory, mut sum) = (&self.design.memory, Sum::new("memory ports"));
        let (span, row) = (memory.word * memory.ways, levels(memory.rows));
        let (readers, writers) = (memory.readers.len() as f64, memory.writers.len() as f64);
        sum.add("loads", readers * shifter(memory.bytes, span, span));
        sum.add("stores", writers * shifter(memory.bytes, span, span));
        sum.add(
            "addresses",
            (readers + writers) * (100.0 + 2.0 * row * f64::from(memory.ways)),
        );
        let waits: f64 = memory.writers.iter().map(|it| f64::from(it.1 - 1)).sum();
        sum.add_flip_flops(
            waits * (levels(self.target.datapath.memory) + f64::from(9 * memory.bytes)),
        );
        if let Some(banks) = memory.banks {
            let (srams, bits) = (f64::from(memory.sram().count), f64::from(8 * memory.word));
            sum.add("bank words", srams * readers * bits);
            sum.add("bank addresses", srams * (readers + writers) * row);
            sum.add(
                "turns",
                10.0 * f64::from(banks.count) * memory.units().len() as f64,
            );
            sum.add_flip_flops(
                readers * f64::from(8 * span) * (2.0 - when(memory.on_falling_edge)),
            );
        }
        if let Some(hub) = &self.design.hub {
            let calls = Sink::Port(Port::CallsGrid);
            let callers = self
                .units()
                .filter(|it| it.1.design.muxes.contains_key(&calls));
            sum.add_scaled(&grid::copier(hub, memory, callers.count()), 1.0);
        }
        sum
    }

    fn control(&self) -> Sum {
        let mut sum = Sum::of("control", [("fixed", 800.0)]);
        sum.add_flip_flops(110.0 + 3.0 * f64::from(self.design.code.address_bits));
        for (sink, mux) in self.units().flat_map(|it| &it.1.design.muxes) {
            match sink {
                Sink::Port(Port::RequestData(0)) => sum.add("requests", 2.0 * mux.bits() as f64),
                Sink::Port(Port::Address) => sum.add("faults", 100.0),
                Sink::Port(Port::TicketStep) => sum.add("copies", 300.0),
                Sink::Port(Port::Fetch) => sum.add("copies", 1000.0),
                _ => {}
            }
        }
        sum
    }
}

fn file(registers: u16, reads: &[usize], writes: usize) -> Sum {
    let (registers, mut sum) = (f64::from(registers), Sum::new("file"));
    let bits = reads.iter().copied().max().unwrap_or(0) as f64;
    sum.add_flip_flops(registers * bits);
    sum.add(
        "reads",
        1.5 * (registers - 1.0) * reads.iter().sum::<usize>() as f64,
    );
    sum.add(
        "further writes",
        2.0 * registers * bits * (writes as f64 - 1.0),
    );
    sum
}
