//! The module of local memory, with a port for each unit that loads or stores.

use super::module::{Module, Role, any_of, joined, number, same};
use super::names;
use crate::encoding::bits_for;
use crate::hardware::{Hub, LocalMemory, Port};
use bowyer_model::{Target, UnitId};

pub fn module(target: &Target, memory: &LocalMemory) -> Module {
    let LocalMemory {
        word, ways, rows, ..
    } = *memory;
    let edge = if memory.on_falling_edge {
        "falling"
    } else {
        "rising"
    };
    let about = format!(
        "Local memory: {} bytes, in {ways} by {rows} words of {word} bytes, on the {edge} edge. The host uses \
        the first ports while the tile stands still.",
        target.datapath.memory
    );
    let mut writer = Writer {
        module: Module::new("tile_memory", &about),
        target,
        memory,
        row: bits_for(rows).max(1).into(),
        offset: (word * ways).ilog2() as usize,
    };
    for name in [
        "clk",
        "rst",
        "issuing",
        "advance",
        "memory_read",
        "memory_write",
    ] {
        writer.module.input(name, 1);
    }
    for (name, bits) in [("host_address", 30), ("host_mask", 4), ("host_data", 32)] {
        writer.module.input(name, bits);
    }
    memory
        .units()
        .into_iter()
        .for_each(|unit| writer.check(unit));
    writer.turns();
    memory
        .readers
        .iter()
        .for_each(|&unit| writer.load_port(unit));
    memory
        .writers
        .iter()
        .for_each(|&(unit, latency)| writer.store_port(unit, latency));
    (memory.copy_bytes.iter()).for_each(|&bytes| writer.copy_ports(bytes as usize));
    (0..ways as usize).for_each(|way| writer.way(way));
    writer.module
}

/// One SRAM, for a testbench to look into.
pub struct MemoryArray {
    /// The array of its words, below some module.
    pub path: String,
    pub words: u32,
    /// An expression for the address of the word with the number `index`.
    pub address: String,
}

/// Those of local memory, below the module `tile`.
pub fn memory_arrays(target: &Target) -> Vec<MemoryArray> {
    let memory = LocalMemory::of(target, Hub::of(target).map(|it| it.bytes));
    let (low, bits) = memory.bank_bits();
    let array = |(way, bank): (u32, u32)| {
        let (sram, row) = match memory.banks {
            Some(_) => (
                format!("way{way}.banks[{bank}].sram"),
                format!(
                    "((index >> {low} << {bits} | {bank}) << {low} | index % {})",
                    1 << low
                ),
            ),
            None => (format!("way{way}"), "index".into()),
        };
        MemoryArray {
            path: format!("memory.{sram}.words"),
            words: memory.sram().words,
            address: format!("({row} * {} + {way}) * {}", memory.ways, memory.word),
        }
    };
    let banks = |way| (0..1 << bits).map(move |bank| (way, bank));
    (0..memory.ways).flat_map(banks).map(array).collect()
}

struct Writer<'a> {
    module: Module,
    target: &'a Target,
    memory: &'a LocalMemory,
    /// The bits of an address that number a way's words, and those below them.
    row: usize,
    offset: usize,
}

impl Writer<'_> {
    fn name(&self, unit: UnitId, signal: &str) -> String {
        format!("{}_{signal}", names::unit(self.target, unit))
    }

    fn port(&mut self, unit: UnitId, port: Port, bits: usize) -> String {
        self.module
            .input(&self.name(unit, &names::port(port)), bits)
    }

    /// The parameters of a port of so many bytes.
    fn shape(&self, bytes: usize, last: (&'static str, usize)) -> [(&'static str, usize); 6] {
        [
            ("BYTES", bytes),
            ("WORD", self.memory.word as usize),
            ("WAYS", self.memory.ways as usize),
            ("ROW", self.row),
            ("OFFSET", self.offset),
            last,
        ]
    }

    fn check(&mut self, unit: UnitId) {
        let loads = self.memory.readers.contains(&unit).then_some(Port::Loads);
        let stores = self
            .memory
            .writers
            .iter()
            .filter(|it| it.0 == unit)
            .map(|it| Port::Stores(it.1));
        let wanted = any_of(
            loads
                .into_iter()
                .chain(stores)
                .map(|it| self.port(unit, it, 1)),
        );
        let mut ports = vec![("wanted", wanted)];
        for (name, port, bits) in [
            ("address", Port::Address, 32),
            ("size", Port::AccessSize, 3),
            ("any_address", Port::AnyAddress, 1),
            ("never_faults", Port::NeverFaults, 1),
        ] {
            ports.push((name, self.port(unit, port, bits)));
        }
        for (name, role) in [
            ("happens", Role::Wire),
            ("misaligned", Role::Output),
            ("outside", Role::Output),
        ] {
            ports.push((name, self.module.declare(role, &self.name(unit, name), 1)));
        }
        self.module.section(&format!("The access of unit {unit}."));
        let size = [("MEMORY", self.target.datapath.memory as usize)];
        self.module
            .instance("tile_access", &size, &self.name(unit, "access"), &ports);
    }

    fn turn_bits(&self) -> usize {
        bits_for(self.memory.units().len() as u32 + 1).into()
    }

    fn turns(&mut self) {
        let Some(banks) = self.memory.banks else {
            return;
        };
        let (units, mut ports) = (self.memory.units(), same("clk issuing turn contended"));
        for (port, signal) in [
            ("happens", "happens"),
            ("addresses", "address"),
            ("sizes", "access_size"),
        ] {
            ports.push((port, joined(units.iter().map(|&it| self.name(it, signal)))));
        }
        if self.memory.copy_bytes.is_some() {
            self.module.input("grid_frozen", 1);
        }
        ports.push(("frozen", self.module.fit("grid_frozen", 1)));
        self.module.declare(Role::Output, "turn", self.turn_bits());
        self.module.declare(Role::Output, "contended", 1);
        let parameters = [
            ("ACCESSES", units.len()),
            ("BANKS", banks.count.into()),
            ("BANK_SHIFT", banks.bytes.ilog2() as usize),
            ("TURN", self.turn_bits()),
        ];
        self.module
            .section("Accesses that meet in a bank take turns.");
        self.module
            .instance("tile_turns", &parameters, "turns", &ports);
    }

    fn load_port(&mut self, unit: UnitId) {
        let (bytes, bits) = (self.memory.bytes as usize, self.offset + self.row);
        let mut loads = format!(
            "issuing && {} && {}",
            self.name(unit, "loads"),
            self.name(unit, "happens")
        );
        let (mut address, mut size) = (
            self.module.fit(&self.name(unit, "address"), bits),
            self.name(unit, "access_size"),
        );
        let mut advance = "advance".to_owned();
        let loaded = self
            .module
            .declare(Role::Output, &self.name(unit, "loaded"), 8 * bytes);
        self.module.section(&format!("The loads of unit {unit}."));
        if unit == self.memory.readers[0] {
            (loads, advance) = (
                format!("memory_read || {loads}"),
                "advance || memory_read".into(),
            );
            address = format!(
                "memory_read ? {} : {address}",
                self.module.fit("host_address", bits)
            );
            size = format!("memory_read ? 3'd2 : {size}");
            let low = self.module.fit(&loaded, 32);
            self.module.assign(Role::Output, "memory_data", 32, &low);
        }
        let mut ports = same("clk");
        ports.extend([
            ("advance", advance),
            ("loads", loads),
            ("address", address),
            ("size", size),
            ("loaded", loaded),
        ]);
        self.reader(&self.name(unit, "load"), bytes, ports);
    }

    /// Adds a load port, whose wires to the ways start with its name.
    fn reader(&mut self, name: &str, bytes: usize, mut ports: Vec<(&str, String)>) {
        self.wires(name, ("reads", self.memory.ways as usize), &mut ports);
        let parameters = self.shape(bytes, ("FALLING_EDGE", self.memory.on_falling_edge.into()));
        (self.module).instance(
            "tile_load_port",
            &parameters,
            &format!("{name}_port"),
            &ports,
        );
    }

    fn writer(&mut self, name: &str, bytes: usize, latency: u16, mut ports: Vec<(&str, String)>) {
        self.wires(name, ("writes", 1 << self.offset), &mut ports);
        let parameters = self.shape(bytes, ("LATENCY", latency.into()));
        (self.module).instance(
            "tile_store_port",
            &parameters,
            &format!("{name}_port"),
            &ports,
        );
    }

    fn wires<'p>(
        &mut self,
        name: &str,
        enables: (&'p str, usize),
        ports: &mut Vec<(&'p str, String)>,
    ) {
        let rows = self.memory.ways as usize * self.row;
        for (port, bits) in [enables, ("rows", rows), ("words", 8 << self.offset)] {
            let wire = self
                .module
                .declare(Role::Wire, &format!("{name}_{port}"), bits);
            ports.push((port, wire));
        }
    }

    fn store_port(&mut self, unit: UnitId, latency: u16) {
        let (bytes, bits) = (self.memory.bytes as usize, self.offset + self.row);
        let stores = format!(
            "{} && {}",
            self.port(unit, Port::Stores(latency), 1),
            self.name(unit, "happens")
        );
        let is_first = self.memory.writers[0] == (unit, latency);
        let mut ports = same("clk rst advance host_data");
        ports.extend([
            ("stores", stores),
            (
                "address",
                self.module.fit(&self.name(unit, "address"), bits),
            ),
            ("mask", self.port(unit, Port::Mask, bytes)),
            ("data", self.port(unit, Port::Stored, 8 * bytes)),
            (
                "host_write",
                if is_first {
                    "memory_write".into()
                } else {
                    number(1, 0)
                },
            ),
            ("host_address", self.module.fit("host_address", bits)),
            ("host_mask", self.module.fit("host_mask", bytes)),
        ]);
        self.module.section(&format!(
            "The stores of unit {unit} whose latency is {latency}."
        ));
        self.writer(
            &self.name(unit, &format!("store{latency}")),
            bytes,
            latency,
            ports,
        );
    }

    fn copy_ports(&mut self, bytes: usize) {
        let bits = self.offset + self.row;
        let advance = (
            "advance",
            format!("!{}", self.module.input("grid_frozen", 1)),
        );
        self.module.section("The copies to and from common memory.");
        let mut ports = same("clk");
        ports.extend([
            advance.clone(),
            ("loads", self.module.input("copy_loads", 1)),
            ("address", self.module.input("copy_source", bits)),
            ("size", number(3, 4)),
            (
                "loaded",
                self.module.declare(Role::Output, "copy_loaded", 8 * bytes),
            ),
        ]);
        self.reader("copy_load", bytes, ports);
        let mut ports = same("clk rst");
        ports.extend([
            advance,
            ("stores", self.module.input("copy_stores", 1)),
            ("address", self.module.input("copy_target", bits)),
            ("mask", self.module.input("copy_mask", bytes)),
            ("data", self.module.input("grid_fetched", 8 * bytes)),
        ]);
        let host = [
            ("host_write", 1),
            ("host_address", bits),
            ("host_mask", bytes),
            ("host_data", 32),
        ];
        ports.extend(host.map(|(port, bits)| (port, number(bits, 0))));
        self.writer("copy_store", bytes, 1, ports);
    }

    fn way(&mut self, way: usize) {
        let (memory, word) = (self.memory, self.memory.word as usize);
        let copy = |name: &str| memory.copy_bytes.map(|_| name.to_owned());
        let readers = memory.readers.iter().map(|&it| self.name(it, "load"));
        let readers = Vec::from_iter(readers.chain(copy("copy_load")));
        let writers = (memory.writers.iter()).map(|it| self.name(it.0, &format!("store{}", it.1)));
        let writers = Vec::from_iter(writers.chain(copy("copy_store")));
        let mut ports = Vec::new();
        for (port, owners, signal, bits) in [
            ("read", &readers, "reads", 1),
            ("read_address", &readers, "rows", self.row),
            ("read_data", &readers, "words", 8 * word),
            ("write", &writers, "writes", word),
            ("write_address", &writers, "rows", self.row),
            ("write_data", &writers, "words", 8 * word),
        ] {
            let own = |owner| match memory.ways {
                1 => format!("{owner}_{signal}"),
                _ => super::module::part(&format!("{owner}_{signal}"), way * bits, bits),
            };
            ports.push((port, joined(owners.iter().map(own))));
        }
        let mut parameters = vec![
            ("WORDS", memory.sram().words as usize),
            ("WRITES", writers.len()),
        ];
        let module = if memory.banks.is_some() {
            let (low, bank) = memory.bank_bits();
            parameters.extend([
                ("READS", memory.readers.len()),
                ("COPIES", memory.copy_bytes.is_some().into()),
                ("WORD", word),
                ("ROW", self.row),
                ("LOW", low as usize),
                ("BANK", bank as usize),
            ]);
            parameters.extend([
                ("TURN", self.turn_bits()),
                ("FALLING_EDGE", memory.on_falling_edge.into()),
            ]);
            ports.extend(same("clk turn"));
            ports.push(("advance", "advance || memory_read".into()));
            "tile_banked_way"
        } else {
            parameters.extend([
                ("READS", readers.len()),
                ("LANES", word),
                ("ADDRESS", self.row),
            ]);
            ports.push((
                "clk",
                if memory.on_falling_edge {
                    "!clk"
                } else {
                    "clk"
                }
                .into(),
            ));
            "tile_sram"
        };
        self.module.section(&format!("Way {way}."));
        self.module
            .instance(module, &parameters, &format!("way{way}"), &ports);
    }
}
