//! The module `tile`, which joins all the others.
//!
//! The ports of the generated modules are named after the wires that they take, and a unit's after
//! what follows the unit's name.

use super::module::{Module, Role, line, same};
use super::{events, files, grid, names, sequencers};
use crate::hardware::{Design, Signal, state_bits};
use bowyer_model::{Register, Target, UnitId};

/// The generated modules below the top.
pub struct Parts {
    /// One for each sequencer.
    pub decoders: Vec<Module>,
    pub interconnect: Module,
    pub memory: Module,
    /// One for each of the design's kinds.
    pub units: Vec<Module>,
}

pub fn module(target: &Target, design: &Design, parts: &Parts) -> Module {
    let about = format!(
        "The tile {}, with the instruction set {}.",
        target.name, target.isa.name
    );
    let mut writer = Writer {
        top: Module::new("tile", &about),
        target,
        design,
        parts,
    };
    writer.declare();
    writer.host();
    sequencers::write(&mut writer.top, target, &design.code, &parts.decoders);
    if let Some(hub) = &design.hub {
        grid::copier(&mut writer.top, target, design, hub);
    }
    writer.top.section("The interconnect and local memory.");
    for (part, name) in [(&parts.interconnect, "links"), (&parts.memory, "memory")] {
        writer.connect(part, name, |port| port.into());
        writer.top.line("");
    }
    (0..target.datapath.units.len() as UnitId).for_each(|unit| writer.unit(unit));
    for file in target.state_files() {
        files::state_file(&mut writer.top, target, design, file);
    }
    let item_bits = writer.top.bits("item");
    events::requests(&mut writer.top, target, design, item_bits);
    events::faults(&mut writer.top, target);
    writer.control();
    writer.top
}

struct Writer<'a> {
    top: Module,
    target: &'a Target,
    design: &'a Design,
    parts: &'a Parts,
}

/// The wire at one of a unit's ports.
fn wire(target: &Target, unit: UnitId, port: &str) -> String {
    match port {
        "clk" | "rst" | "advance" | "cycle" | "fetching" | "item" | "host_data" => port.into(),
        _ if port.starts_with("flags") => port.into(),
        "result" => Register::Result(unit).to_string(),
        _ => format!("{}_{port}", names::unit(target, unit)),
    }
}

impl<'a> Writer<'a> {
    fn module_of(&self, unit: UnitId) -> Option<&'a Module> {
        let kind = self
            .design
            .kinds
            .iter()
            .position(|it| it.members.contains(&unit))?;
        Some(&self.parts.units[kind])
    }

    fn declare(&mut self) {
        let (target, parts, address) = (
            self.target,
            self.parts,
            self.design.code.address_bits as usize,
        );
        for name in ["clk", "rst", "wb_cyc_i", "wb_stb_i", "wb_we_i"] {
            self.top.input(name, 1);
        }
        self.top.declare_from(Role::Input, "wb_adr_i", 30, 2);
        self.top.input("wb_sel_i", 4);
        self.top.input("wb_dat_i", 32);
        for (name, bits) in [("wb_dat_o", 32), ("wb_ack_o", 1), ("irq", 1)] {
            self.top.declare(Role::Output, name, bits);
        }
        let items = parts
            .units
            .iter()
            .filter(|it| it.has("item"))
            .map(|it| it.bits("item"));
        let flags = "advance issuing counting waiting is_live is_free at_end start answered memory_read memory_write \
            code_write directory_write argument_write common_write";
        let wires = [
            (flags, 1),
            ("status first_fault", 3),
            ("first_fault_address", 32),
            ("cycles cycle", 64),
            ("pc shown_pc code_end bundles", address),
            ("item", items.max().unwrap_or(1)),
            ("fetching", 1),
        ];
        for (names, bits) in wires {
            names
                .split_whitespace()
                .for_each(|it| _ = self.top.declare(Role::Wire, it, bits));
        }
        for part in (parts.decoders.iter()).chain([&parts.interconnect, &parts.memory]) {
            let from_files = |name: &str| name.starts_with("file") && name.ends_with("_read_data");
            let outputs = part
                .ports()
                .filter(|it| it.role != Role::Input && it.name != "length" || from_files(&it.name));
            outputs.for_each(|it| _ = self.top.declare(Role::Wire, &it.name, it.bits));
        }
        for unit in 0..target.datapath.units.len() as UnitId {
            if target.unit_type(unit).has_result {
                self.top.declare(
                    Role::Wire,
                    &wire(self.target, unit, "result"),
                    target.unit(unit).width.bits() as usize,
                );
            }
            let ports = self.module_of(unit).into_iter().flat_map(Module::ports);
            for port in ports.filter(|it| it.role != Role::Input || it.name == "answered") {
                self.top
                    .declare(Role::Wire, &wire(self.target, unit, &port.name), port.bits);
            }
            for signal in self
                .design
                .kind_of(unit)
                .into_iter()
                .flat_map(|it| it.reads().into_keys())
            {
                if let Signal::State(id, field) = signal {
                    let name = wire(self.target, unit, &names::state_operand(target, id, field));
                    self.top
                        .declare(Role::Wire, &name, state_bits(target.isa.state(id)));
                }
            }
        }
    }

    fn connect(&mut self, module: &Module, instance: &str, wire: impl Fn(&str) -> String) {
        let ports = Vec::from_iter(
            module
                .ports()
                .map(|it| (it.name.as_str(), self.top.fit(&wire(&it.name), it.bits))),
        );
        self.top.instance(&module.name, &[], instance, &ports);
    }

    fn host(&mut self) {
        let address = self.design.code.address_bits as usize;
        self.top.section("The host's port.");
        self.top
            .assign(Role::Wire, "host_word", 28, "wb_adr_i[29:2]");
        self.top
            .assign(Role::Wire, "host_address", 30, "{wb_adr_i[29:2], 2'd0}");
        self.top.assign(Role::Wire, "host_mask", 4, "wb_sel_i");
        self.top.assign(Role::Wire, "host_data", 32, "wb_dat_i");
        let mut ports = same(
            "clk rst wb_cyc_i wb_stb_i wb_we_i wb_adr_i wb_dat_o wb_ack_o irq memory_read memory_write code_write \
            directory_write argument_write common_write start answered code_end bundles memory_data status cycles \
            request request_data",
        );
        ports.extend([
            ("size", self.top.fit("host_data", address)),
            ("fault", "first_fault".into()),
            ("fault_address", "first_fault_address".into()),
            ("pc", "shown_pc".into()),
        ]);
        let parameters = [
            ("ADDRESS", address),
            ("MEMORY", self.target.datapath.memory as usize),
        ];
        self.top.instance("tile_host", &parameters, "host", &ports);
    }

    fn unit(&mut self, unit: UnitId) {
        let (target, result) = (self.target, wire(self.target, unit, "result"));
        self.top.section(&format!(
            "Unit {unit}, from {}.",
            target.origins.units[usize::from(unit)]
        ));
        let module = self.module_of(unit);
        if let Some(module) = module {
            self.connect(module, &names::unit(target, unit), |port| {
                wire(target, unit, port)
            });
        }
        if self.top.has(&result) && !module.is_some_and(|it| it.has("result")) {
            line!(self.top, "assign {result} = 0;");
        }
        if target.unit(unit).registers > 0 {
            files::unit_file(&mut self.top, target, unit);
        }
    }

    fn control(&mut self) {
        self.top.section(
            "Control. An instruction reads the cycle in which its bundle had its first turn.",
        );
        match self.top.has("turn") {
            true => line!(
                self.top,
                "assign cycle = cycles - {};",
                self.top.fit("turn", 64)
            ),
            false => self.top.line("assign cycle = cycles;"),
        }
        let mut ports = same(
            "clk rst start pc at_end taken stall fault fault_address requests serving item is_last_item answered waiting issuing \
            advance counting is_live is_free status cycles first_fault first_fault_address shown_pc",
        );
        let optional = [
            ("contended", 1),
            ("grid_frozen", 1),
            ("blocked", 1),
            ("copy_fault", 3),
            ("copy_fault_address", 32),
        ];
        ports.extend(optional.map(|(name, bits)| (name, self.top.fit(name, bits))));
        let parameters = [
            ("ADDRESS", self.design.code.address_bits as usize),
            ("DECODE_STAGE", self.design.code.has_decode_stage.into()),
            ("REQUESTERS", self.top.bits("requests")),
            ("ITEM", self.top.bits("item")),
        ];
        self.top
            .instance("tile_control", &parameters, "control", &ports);
    }
}
