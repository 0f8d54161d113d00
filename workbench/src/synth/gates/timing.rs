//! Static timing analysis from the library's tables, with an ideal clock and wires of no load.
//!
//! A signal has an arrival time for each edge of the clock that may have launched it, and for each
//! of its own directions. Its slew is the worst of any way to it. The gates must be sorted.

use super::netlist::{Gate, Netlist};
use crate::synth::liberty::{Edges, Function};
use crate::synth::mapping::Net;
use crate::synth::part::{Part, Path};
use crate::synth::sram::Memory;
use std::collections::BTreeMap;

const NEVER: f64 = f64::NEG_INFINITY;

/// A net and one of its directions.
type Transition = (Net, u8);

#[derive(Clone, Copy)]
struct Arrival {
    /// From the launching edge.
    time: f64,
    /// `None` where a path starts.
    cause: Option<Transition>,
}

#[derive(Clone, Copy)]
struct Signal {
    /// Its driver's. A buffer has none, since its time belongs to whatever the path goes on to.
    part: Option<Part>,
    load: Edges<f64>,
    slew: Edges<f64>,
    /// By the clock's edge, and then by its own.
    arrivals: Edges<Edges<Arrival>>,
}

/// Where a path ends.
#[derive(Clone, Copy)]
struct End {
    period: f64,
    transition: Transition,
    launch: usize,
    setup: f64,
    has_half_period: bool,
}

pub struct Timing {
    signals: Vec<Signal>,
    /// The worst in each part.
    ends: BTreeMap<Part, End>,
}

impl Timing {
    /// `start` says how long after its clock edge each boundary gives its signals.
    pub fn new(netlist: &Netlist, start: &dyn Fn(Part) -> f64) -> Timing {
        let (library, technology) = (netlist.library, &netlist.library.technology);
        let never = Arrival {
            time: NEVER,
            cause: None,
        };
        let mut timing = Timing {
            signals: netlist.by_net(Signal {
                part: None,
                load: [0.0; 2],
                slew: [0.0; 2],
                arrivals: [[never; 2]; 2],
            }),
            ends: BTreeMap::new(),
        };
        for gate in netlist.cells() {
            for (pin, &net) in library.cell(gate.cell).inputs.iter().zip(gate.inputs()) {
                timing.add_load(net, pin.capacitance);
            }
        }
        (netlist.ends()).for_each(|net| timing.add_load(net, [technology.gate_pf; 2]));
        for boundary in &netlist.boundaries {
            let time = start(boundary.part);
            for &net in boundary.gives.values().flatten() {
                let signal = &mut timing.signals[net as usize];
                signal.part = Some(boundary.part);
                signal.arrivals[usize::from(boundary.on_falling_edge)] =
                    [Arrival { time, ..never }; 2];
            }
        }
        netlist.cells().for_each(|it| timing.propagate(netlist, it));
        for gate in &netlist.flip_flops {
            let (net, clocking) = (gate.inputs()[0], &library.cell(gate.cell).clocking);
            let (slew, setup) = (timing.signals[net as usize].slew, clocking.as_ref());
            let setup =
                [0, 1].map(|edge| setup.map_or(0.0, |it| it.setup[edge].at(0.0, slew[edge])));
            timing.check(gate.part, net, setup, false);
        }
        for boundary in &netlist.boundaries {
            let setup = (boundary.sram.as_ref()).map_or(0.0, |_| Memory::setup_ns(technology));
            for &net in boundary.reads.values().flatten() {
                timing.check(boundary.part, net, [setup; 2], boundary.on_falling_edge);
            }
        }
        timing
    }

    fn add_load(&mut self, net: Net, load: Edges<f64>) {
        let sum = &mut self.signals[net as usize].load;
        *sum = [sum[0] + load[0], sum[1] + load[1]];
    }

    fn propagate(&mut self, netlist: &Netlist, gate: &Gate) {
        let cell = netlist.library.cell(gate.cell);
        let mut output = self.signals[gate.output as usize];
        let is_buffer = cell.function == Function::BUFFER && cell.clocking.is_none();
        output.part = (!is_buffer).then_some(gate.part);
        for (pin, &net) in cell.triggers().iter().zip(gate.inputs()) {
            let input = &self.signals[net as usize];
            for (arc, from) in pin.arcs.iter().flat_map(|it| [(it, 0), (it, 1)]) {
                let (slew, times, cause) = match cell.clocking {
                    Some(_) => (0.0, [0.0, NEVER], None),
                    None if !arc.from[from] => continue,
                    None => {
                        let times = input.arrivals.map(|it| it[from].time);
                        (input.slew[from], times, Some((net, from as u8)))
                    }
                };
                let load = output.load[arc.to];
                output.slew[arc.to] = arc.slew.at(load, slew).max(output.slew[arc.to]);
                let delay = arc.delay.at(load, slew);
                for (arrivals, time) in output.arrivals.iter_mut().zip(times.map(|it| it + delay)) {
                    if time > arrivals[arc.to].time {
                        arrivals[arc.to] = Arrival { time, cause };
                    }
                }
            }
        }
        self.signals[gate.output as usize] = output;
    }

    fn check(&mut self, part: Part, net: Net, setup: Edges<f64>, on_falling_edge: bool) {
        for (launch, edge) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let time = self.signals[net as usize].arrivals[launch][edge].time + setup[edge];
            let has_half_period = launch != usize::from(on_falling_edge);
            let end = End {
                period: if has_half_period { 2.0 * time } else { time },
                transition: (net, edge as u8),
                launch,
                setup: setup[edge],
                has_half_period,
            };
            if end.period > self.ends.get(&part).map_or(NEVER, |it| it.period) {
                self.ends.insert(part, end);
            }
        }
    }

    /// For each part in which paths end, the one that needs the longest period.
    pub fn worst_paths(&self) -> BTreeMap<Part, Path> {
        let path = |(&part, end): (&Part, &End)| {
            let (mut steps, mut next) = (Vec::new(), Some(end.transition));
            while let Some((net, edge)) = next {
                let signal = &self.signals[net as usize];
                let arrival = signal.arrivals[end.launch][usize::from(edge)];
                let served = steps.last().map_or(part, |&(part, _)| part);
                steps.push((signal.part.unwrap_or(served), arrival.time));
                next = arrival.cause;
            }
            let mut path = Path {
                has_half_period: end.has_half_period,
                ..Path::default()
            };
            steps.iter().rev().fold(0.0, |before, &(part, time)| {
                path.push(part, time - before);
                time
            });
            path.push(part, end.setup);
            (part, path)
        };
        self.ends.iter().map(path).collect()
    }

    /// The picojoules that one change of a gate's output takes, within it and in its load.
    pub fn switching_pj(&self, netlist: &Netlist, gate: &Gate) -> f64 {
        let technology = &netlist.library.technology;
        let load = self.signals[gate.output as usize].load[0];
        let within = netlist
            .library
            .cell(gate.cell)
            .energy(load, technology.fo4_ns);
        within + load * technology.volts.powi(2) / 2.0
    }
}
