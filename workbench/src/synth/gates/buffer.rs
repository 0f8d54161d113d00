//! Keeps every net's load within what its driver can bear: by a stronger cell if that is enough,
//! and else by a tree of buffers. The gates must be sorted, and must be sorted again afterwards.

use super::netlist::{Gate, Netlist};
use crate::synth::liberty::{Cell, CellId, Function};
use crate::synth::mapping::{Net, TRUE};
use crate::synth::part::Part;

/// The FO4 delays that a load may add to its driver's own.
const EFFORT: f64 = 1.5;

#[derive(Clone, Copy)]
enum Reader {
    Gate(usize, usize),
    FlipFlop(usize),
    /// A boundary, and which of all the nets that it reads.
    Boundary(usize, usize),
}

#[derive(Clone, Copy)]
struct Sink {
    reader: Reader,
    load: f64,
    part: Part,
}

struct Buffering<'a, 'b> {
    netlist: &'a mut Netlist<'b>,
    /// By cell, the most that it should drive.
    limits: Vec<f64>,
    /// The most that one buffer of a tree drives.
    branch: f64,
    /// By boundary, the nets that it is to read.
    ends: Vec<Vec<Net>>,
}

pub fn buffer(netlist: &mut Netlist) {
    let (library, technology) = (netlist.library, &netlist.library.technology);
    let (gate_load, fo4) = (technology.gate_pf, technology.fo4_ns);
    let limit = |cell: &Cell| {
        let added = cell.delay(9.0 * gate_load, fo4) - cell.delay(gate_load, fo4);
        (EFFORT * fo4 * 8.0 / added.max(1e-9)).clamp(2.0, 64.0) * gate_load
    };
    let limits = Vec::from_iter(library.cells.iter().map(limit));
    let worth = |id: CellId| limits[id as usize] / library.cell(id).area;
    let buffers = library.families[&Function::BUFFER].iter().copied();
    let best = buffers.max_by(|&a, &b| worth(a).total_cmp(&worth(b)));
    let branch = best.map_or(0.0, |it| limits[it as usize]);

    let (mut sinks, mut ends) = (netlist.by_net(Vec::new()), Vec::new());
    for (index, boundary) in netlist.boundaries.iter().enumerate() {
        ends.push(Vec::from_iter(boundary.reads.values().flatten().copied()));
        for (place, &net) in ends[index].iter().enumerate() {
            sinks[net as usize].push(Sink {
                reader: Reader::Boundary(index, place),
                load: gate_load,
                part: boundary.part,
            });
        }
    }
    let mut buffering = Buffering {
        netlist,
        limits,
        branch,
        ends,
    };
    buffering.run(sinks);
    for (boundary, nets) in buffering.netlist.boundaries.iter_mut().zip(buffering.ends) {
        (boundary.reads.values_mut().flatten().zip(nets)).for_each(|(old, new)| *old = new);
    }
}

fn load(sinks: &[Sink]) -> f64 {
    sinks.iter().map(|it| it.load).sum()
}

impl Buffering<'_, '_> {
    /// Goes against the signals, since a cell's size decides the load on those before it.
    fn run(&mut self, mut sinks: Vec<Vec<Sink>>) {
        let library = self.netlist.library;
        let sink = |gate: &Gate, pin: usize, reader| Sink {
            reader,
            load: library.cell(gate.cell).inputs[pin].load(),
            part: gate.part,
        };
        for (index, gate) in self.netlist.flip_flops.iter().enumerate() {
            sinks[gate.inputs()[0] as usize].push(sink(gate, 0, Reader::FlipFlop(index)));
        }
        for index in (0..self.netlist.gates.len()).rev() {
            let mut gate = self.netlist.gates[index];
            let own = std::mem::take(&mut sinks[gate.output as usize]);
            let function = self.netlist.function(&gate);
            let strongest = library.families[&function].iter();
            let limit = strongest.fold(0.0, |most, &it| self.limits[it as usize].max(most));
            let load = self.tree(gate.output, own, limit.min(self.branch), gate.part);
            gate.cell = self.sized(function, load);
            self.netlist.gates[index].cell = gate.cell;
            for (pin, &net) in gate.inputs().iter().enumerate() {
                sinks[net as usize].push(sink(&gate, pin, Reader::Gate(index, pin)));
            }
        }
        // What is left starts at a flip-flop, or at a boundary, which is taken to be as strong.
        let limit = self.limits[library.flip_flop as usize];
        for (net, own) in (0..).zip(sinks).filter(|it| it.0 > TRUE) {
            self.tree(net, own, limit, Part::Control);
        }
    }

    /// The smallest cell that bears this load, or else the strongest.
    fn sized(&self, function: Function, load: f64) -> CellId {
        let family = self.netlist.library.families[&function].iter().copied();
        let shortfall = |id: CellId| (load - self.limits[id as usize]).max(0.0);
        let best = family.min_by(|&a, &b| shortfall(a).total_cmp(&shortfall(b)));
        best.expect("no family is empty")
    }

    /// Gives the load that is left on the net. A buffer belongs to the first logic that it serves,
    /// or else to `driver`.
    fn tree(&mut self, net: Net, mut sinks: Vec<Sink>, limit: f64, driver: Part) -> f64 {
        while load(&sinks) > limit && sinks.len() > 1 {
            sinks.sort_by_key(|it| it.part);
            let groups = (load(&sinks) / self.branch).ceil() as usize;
            let size = sinks.len().div_ceil(groups).max(2);
            let groups = sinks.chunks(size);
            sinks = groups.map(|it| self.branch(net, it, driver)).collect();
        }
        load(&sinks)
    }

    fn branch(&mut self, net: Net, sinks: &[Sink], driver: Part) -> Sink {
        let output = self.netlist.new_net();
        for sink in sinks {
            *match sink.reader {
                Reader::Gate(index, pin) => &mut self.netlist.gates[index].inputs_mut()[pin],
                Reader::FlipFlop(index) => &mut self.netlist.flip_flops[index].inputs_mut()[0],
                Reader::Boundary(index, place) => &mut self.ends[index][place],
            } = output;
        }
        let logic = (sinks.iter()).find(|it| !matches!(it.reader, Reader::Boundary(..)));
        let part = logic.map_or(driver, |it| it.part);
        let cell = self.sized(Function::BUFFER, load(sinks));
        self.netlist
            .gates
            .push(Gate::new(cell, &[net], output, part));
        Sink {
            reader: Reader::Gate(self.netlist.gates.len() - 1, 0),
            load: self.netlist.library.cell(cell).inputs[0].load(),
            part,
        }
    }
}
