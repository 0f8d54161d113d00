//! The register files and the states, as instances in the top module.

use super::interconnect::address_bits;
use super::module::{Module, Role, joined, number};
use super::names;
use crate::hardware::{Design, Destination, Signal, state_bits};
use bowyer_model::{StateFile, Target, UnitId};

/// Each of its signals, with all the ports side by side.
struct File {
    name: String,
    bits: usize,
    registers: u16,
    reads: usize,
    writes: usize,
    ports: Vec<(&'static str, String)>,
}

impl File {
    /// A file that nothing reads still has a port, and so has one that nothing writes.
    fn instantiate(mut self, top: &mut Module) {
        let address = address_bits(self.registers);
        if self.reads == 0 {
            let unread = top.declare(Role::Wire, &format!("{}_unread", self.name), self.bits);
            self.ports
                .extend([("read_address", number(address, 0)), ("read_data", unread)]);
        }
        if self.writes == 0 {
            let signals = [
                ("write", 1),
                ("write_address", address),
                ("write_data", self.bits),
            ];
            self.ports
                .extend(signals.map(|(port, bits)| (port, number(bits, 0))));
        }
        self.ports.insert(0, ("clk", "clk".into()));
        let parameters = [
            ("BITS", self.bits),
            ("REGISTERS", self.registers.into()),
            ("ADDRESS", address),
            ("READS", self.reads.max(1)),
            ("WRITES", self.writes.max(1)),
        ];
        top.instance("tile_file", &parameters, &self.name, &self.ports);
    }
}

/// The interconnect has decided how many read ports it needs.
pub fn unit_file(top: &mut Module, target: &Target, unit: UnitId) {
    let (name, own) = (names::file(unit), target.unit(unit));
    let (bits, read) = (own.width.bits() as usize, format!("{name}_read_address"));
    let reads = if top.has(&read) {
        top.bits(&read) / address_bits(own.registers)
    } else {
        0
    };
    let mut ports = vec!["write", "write_address", "write_data"];
    if reads > 0 {
        ports.splice(..0, ["read_address", "read_data"]);
    }
    top.section(&format!("The file of unit {unit}."));
    let file = File {
        ports: ports
            .into_iter()
            .map(|it| (it, format!("{name}_{it}")))
            .collect(),
        name,
        bits,
        registers: own.registers,
        reads,
        writes: 1,
    };
    file.instantiate(top);
}

/// It has a port for each operand and each destination of each unit that uses it.
pub fn state_file(top: &mut Module, target: &Target, design: &Design, file: StateFile) {
    let state = target.isa.state(file.state);
    let (bits, address) = (state_bits(state), address_bits(state.registers));
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for kind in &design.kinds {
        let (signals, destinations) = (kind.reads(), kind.destinations());
        for &unit in kind
            .members
            .iter()
            .filter(|&&it| target.state_file(file.state, it) == file)
        {
            let unit = names::unit(target, unit);
            for signal in signals.keys() {
                if let Signal::State(id, field) = *signal
                    && id == file.state
                {
                    let register = top.fit(&format!("{unit}_index{field}"), address);
                    reads.push([
                        register,
                        format!("{unit}_{}", names::state_operand(target, id, field)),
                    ]);
                }
            }
            for &it in destinations.keys() {
                if matches!(it, Destination::State { state, .. } if state == file.state) {
                    let name = format!("{unit}_{}", names::destination(target, it));
                    let register = top.fit(&format!("{name}_register"), address);
                    writes.push([
                        format!("advance && {name}_valid"),
                        register,
                        format!("{name}_value"),
                    ]);
                }
            }
        }
    }
    let read = ["read_address", "read_data"]
        .into_iter()
        .enumerate()
        .filter(|_| !reads.is_empty());
    let write = ["write", "write_address", "write_data"]
        .into_iter()
        .enumerate()
        .filter(|_| !writes.is_empty());
    let read = read.map(|(index, port)| (port, joined(reads.iter().map(|it| it[index].clone()))));
    let write =
        write.map(|(index, port)| (port, joined(writes.iter().map(|it| it[index].clone()))));
    top.section(&format!("The state {}.", state.name));
    let file = File {
        name: names::state_file(target, file),
        bits,
        registers: state.registers,
        reads: reads.len(),
        writes: writes.len(),
        ports: read.chain(write).collect(),
    };
    file.instantiate(top);
}
