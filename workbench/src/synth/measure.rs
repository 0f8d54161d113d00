//! Synthesises a tile, and measures its parts.

use super::gates::{self, Netlist, Timing};
use super::mapping::{Flow, Instance, SRAM, Source, Variant};
use super::part::{Figures, Part, Path, Size};
use super::report::Report;
use super::sram::Memory;
use bowyer_model::{Grid, Register, Target, UnitId};
use bowyer_runtime::Error;
use bowyer_specgen::hardware::Design;
use bowyer_specgen::{Format, design, emit};
use std::collections::{BTreeMap, HashMap};

/// A tile as a library's cells.
pub struct Synthesis<'a> {
    target: &'a Target,
    pub(super) design: Design,
    pub(super) netlist: Netlist<'a>,
    pub(super) timing: Timing,
}

impl<'a> Synthesis<'a> {
    pub fn new(target: &'a Target, flow: &Flow<'a>) -> Result<Self, Error> {
        let design = Design::of(target);
        let top = Variant {
            module: "tile".into(),
            parameters: BTreeMap::new(),
        };
        let source = Source::new(&emit(target, Format::Verilog));
        let modules = flow.map(&source, std::slice::from_ref(&top))?;
        let parts = parts(target, &design);
        let part_of = |outer, instance: &Instance| match outer {
            Part::MemoryPorts if instance.variant.module == SRAM => Part::LocalMemory,
            Part::Fetch if instance.name.ends_with(".directory") => Part::Directory,
            Part::Fetch if instance.variant.module == SRAM => Part::CodeMemory,
            _ => *parts.get(&(outer, instance.name.clone())).unwrap_or(&outer),
        };
        let netlist = gates::link(flow.library, &modules, (&top, Part::Control), &part_of)?;
        let timing = Timing::new(&netlist, &|part| {
            Memory::of(&design, part).map_or(0.0, |it| it.access_ns(&flow.library.technology))
        });
        flow.check_interrupt()?;
        Ok(Synthesis {
            target,
            design,
            netlist,
            timing,
        })
    }

    pub fn report(&self) -> Report {
        let figures = Figures {
            sizes: sizes(&self.netlist),
            critical: critical(&self.timing),
        };
        let technology = &self.netlist.library.technology;
        Report::new(self.target, &self.design, technology, &figures, false)
    }

    /// The same with the figures of a grid, for which it synthesises the hub.
    pub fn report_grid(&self, grid: Grid, flow: &Flow) -> Result<Report, Error> {
        let own = crate::hub::of(self.target)?.parameters();
        let parameters = own.into_iter().chain([("TILES", grid.tiles() as u32)]);
        let hub = Variant {
            module: "tile_hub".into(),
            parameters: parameters.map(|it| (it.0.into(), it.1.into())).collect(),
        };
        let source = Source::new(&emit(self.target, Format::Verilog));
        let modules = flow.map(&source, std::slice::from_ref(&hub))?;
        let netlist = gates::link(flow.library, &modules, (&hub, Part::Control), &|it, _| it)?;
        let area = sizes(&netlist).values().map(|it| it.area).sum();
        let about = (self.target, &self.design, &flow.library.technology);
        Ok(self.report().with_grid(about, grid.tiles(), area))
    }

    /// The netlist that was measured, as structural Verilog.
    pub fn verilog(&self) -> String {
        gates::verilog(&self.netlist)
    }
}

pub(super) fn sizes(netlist: &Netlist) -> BTreeMap<Part, Size> {
    let mut sizes = BTreeMap::<Part, Size>::new();
    for gate in netlist.cells() {
        let size = sizes.entry(gate.part).or_default();
        size.area += netlist.library.cell(gate.cell).area;
        size.flip_flops += f64::from(gate.cell == netlist.library.flip_flop);
    }
    sizes
}

fn critical(timing: &Timing) -> Path {
    let paths = timing.worst_paths().into_values();
    (paths.max_by(|a, b| a.period().total_cmp(&b.period()))).unwrap_or_default()
}

/// The instances that are parts of their own, by the part round them and their name.
fn parts(target: &Target, design: &Design) -> HashMap<(Part, String), Part> {
    let mut parts = HashMap::new();
    let mut tops = vec![
        ("streams".to_owned(), Part::Fetch),
        ("links".to_owned(), Part::Interconnect),
        ("memory".to_owned(), Part::MemoryPorts),
        ("copier".to_owned(), Part::MemoryPorts),
    ];
    for sequencer in 0..target.datapath.sequencers() {
        let own = [("fetch", Part::Fetch), ("decode", Part::Decode)];
        tops.extend(own.map(|(name, part)| (design::of_sequencer(target, name, sequencer), part)));
    }
    let holder = |register| {
        let path = design::register_path(target, register).unwrap_or_default();
        path.split('.').next().unwrap_or_default().to_owned()
    };
    for unit in 0..target.datapath.units.len() as UnitId {
        tops.push((design::unit_instance(target, unit), Part::Unit(unit)));
        tops.push((holder(Register::File(unit, 0)), Part::File(unit)));
        let Some(kind) = design.kind_of(unit) else {
            continue;
        };
        for index in 0..kind.operators.len() {
            let name = design::operator_instance(kind, index);
            parts.insert((Part::Unit(unit), name), Part::Operator(unit, index));
        }
    }
    for (index, file) in target.state_files().into_iter().enumerate() {
        tops.push((holder(Register::State(file, 0)), Part::State(index)));
    }
    parts.extend((tops.into_iter()).map(|(name, part)| ((Part::Control, name), part)));
    parts
}
