//! The module that carries values between units: the operands' multiplexers, the buses, and the
//! ports of the register files.

use super::module::{Module, Role, any_of, anything, first_of, joined, line, number};
use super::names;
use crate::encoding::bits_for;
use crate::hardware::{Design, Destination, Signal};
use bowyer_model::{Register, Slot, SlotKind, Source, Target, UnitId};

pub fn module(target: &Target, design: &Design) -> Module {
    let about = "The links between units, the buses, and the ports of the register files. `e2` is the result \
        register of unit 2, and `g0` is bus 0.";
    let mut writer = Writer {
        module: Module::new("tile_interconnect", about),
        target,
        design,
    };
    writer.module.input("clk", 1);
    writer.module.input("advance", 1);
    for bus in 0..target.datapath.buses {
        writer.bus(bus);
    }
    for unit in 0..target.datapath.units.len() as UnitId {
        let (name, origin) = (
            names::unit(target, unit),
            &target.origins.units[usize::from(unit)],
        );
        writer
            .module
            .section(&format!("What {name} reads, from {origin}."));
        writer.operands(unit);
        if target.unit(unit).registers > 0 {
            writer.write_port(unit);
        }
    }
    writer.module
}

/// The selects whose registers a unit reads, each with the bits that it reads.
pub fn operands(design: &Design, unit: UnitId) -> Vec<(u8, usize)> {
    let reads = design
        .kind_of(unit)
        .map(|it| it.reads())
        .unwrap_or_default();
    let operand = |(signal, delays): (Signal, Vec<Vec<bool>>)| match signal {
        Signal::Operand(select) => Some((select, delays[0].len())),
        _ => None,
    };
    reads.into_iter().filter_map(operand).collect()
}

/// A bus is as wide as the widest unit that can drive it.
pub fn bus_bits(target: &Target) -> usize {
    let units = (0..).zip(target.datapath.units.iter());
    let drivers = units.filter(|it| target.unit_type(it.0).drives_buses);
    drivers
        .map(|it| it.1.width.bits() as usize)
        .max()
        .unwrap_or(1)
}

pub fn address_bits(registers: u16) -> usize {
    bits_for(registers.into()).max(1).into()
}

struct Writer<'a> {
    module: Module,
    target: &'a Target,
    design: &'a Design,
}

impl<'a> Writer<'a> {
    fn slot(&self, kind: SlotKind) -> Option<&'a Slot> {
        self.target.encoding.slots.iter().find(|it| it.kind == kind)
    }

    fn field(&mut self, slot: &Slot, name: &str, bits: u8) -> String {
        self.module.input(
            &format!("{}_{name}", names::slot(self.target, slot.kind)),
            bits.into(),
        )
    }

    fn width(&self, unit: UnitId) -> usize {
        self.target.unit(unit).width.bits() as usize
    }

    /// The arms of a multiplexer for the results and buses that a slot can read.
    fn arms(&mut self, slot: &Slot, select: &str, bits: usize) -> Vec<(String, String)> {
        let mut arms = Vec::new();
        for (code, source) in (u128::from(slot.registers)..).zip(slot.sources.iter()) {
            let name = match *source {
                Source::Result(unit) => self
                    .module
                    .input(&Register::Result(unit).to_string(), self.width(unit)),
                Source::Bus(bus) => Register::Bus(bus).to_string(),
                Source::File(_) | Source::Immediate(_) => continue,
            };
            arms.push((
                number(self.module.bits(select), code),
                self.module.fit(&name, bits),
            ));
        }
        arms
    }

    /// What a `wreg` or a `gl` moves. Gives whether there is one, and the value.
    fn moved(&mut self, slot: &Slot, bits: usize) -> (String, String) {
        let (valid, select) = (
            self.field(slot, "valid", 1),
            self.field(slot, "select0", slot.selects[0].bits),
        );
        let value = self.module.declare(
            Role::Register,
            &format!("{}_value", names::slot(self.target, slot.kind)),
            bits,
        );
        let arms = self.arms(slot, &select, bits);
        self.module.line("always @*");
        self.module
            .choice(2, &value, &select, &arms, &anything(bits));
        (valid, value)
    }

    fn bus(&mut self, bus: u16) {
        let (name, bits) = (Register::Bus(bus).to_string(), bus_bits(self.target));
        self.module.section(&format!("Bus {bus}."));
        let Some(slot) = self.slot(SlotKind::Global(bus)) else {
            self.module
                .assign(Role::Output, &name, bits, &number(bits, 0));
            return;
        };
        self.module.declare(Role::OutputRegister, &name, bits);
        let (valid, value) = self.moved(slot, bits);
        line!(
            self.module,
            "always @(posedge clk) if (advance && {valid}) {name} <= {value};"
        );
        self.module.start_at_zero(&name);
    }

    fn operands(&mut self, unit: UnitId) {
        let (read, slot) = (operands(self.design, unit), self.slot(SlotKind::Main(unit)));
        let Some(slot) = slot.filter(|_| !read.is_empty()) else {
            return;
        };
        let select =
            |it: &(u8, _)| self.field(slot, &format!("select{}", it.0), slot.selects[0].bits);
        let selects = Vec::from_iter(read.iter().map(select));
        let from_file = (slot.registers > 0).then(|| self.read_ports(unit, slot, &selects));
        for (index, (select, bits)) in read.into_iter().enumerate() {
            let name = format!("{}_source{select}", names::unit(self.target, unit));
            self.module.declare(Role::OutputRegister, &name, bits);
            let arms = self.arms(slot, &selects[index], bits);
            self.module.line("always @*");
            if let Some(values) = &from_file {
                let value = self.module.fit(&values[index], bits);
                line!(
                    self.module,
                    "  if ({}_in_file) {name} = {value};",
                    selects[index]
                );
                self.module.line("  else");
            }
            let indent = if from_file.is_some() { 4 } else { 2 };
            self.module
                .choice(indent, &name, &selects[index], &arms, &anything(bits));
        }
    }

    /// Gives what the file has for each select. If there are more selects than ports, those that
    /// name the file take the ports in order.
    fn read_ports(&mut self, unit: UnitId, slot: &Slot, selects: &[String]) -> Vec<String> {
        let (file, width, address) = (
            names::file(unit),
            self.width(unit),
            address_bits(slot.registers),
        );
        let ports = selects.len().min(self.target.isa.read_ports.into());
        let data = self
            .module
            .input(&format!("{file}_read_data"), ports * width);
        let (mut before, mut claims, mut values) =
            (Vec::new(), vec![Vec::new(); ports], Vec::new());
        for (index, select) in selects.iter().enumerate() {
            let test = format!(
                "{select} < {}",
                number(self.module.bits(select), slot.registers.into())
            );
            let in_file = self
                .module
                .assign(Role::Wire, &format!("{select}_in_file"), 1, &test);
            let candidates = if ports == selects.len() {
                index..=index
            } else {
                0..=index.min(ports - 1)
            };
            let rank = format!("{select}_port");
            if candidates.start() != candidates.end() {
                self.module
                    .assign(Role::Wire, &rank, 3, &before.join(" + "));
            }
            let mut choices = Vec::new();
            for port in candidates.clone() {
                let has_rank = format!("{rank} == 3'd{port}");
                let takes = if index == 0 {
                    in_file.clone()
                } else {
                    format!("{in_file} && {has_rank}")
                };
                claims[port].push((takes, self.module.fit(select, address)));
                choices.push((has_rank, self.module.part(&data, port * width, width)));
            }
            let chosen = first_of(choices).unwrap_or_default();
            values.push(
                self.module
                    .assign(Role::Wire, &format!("{select}_file"), width, &chosen),
            );
            before.push(format!("{{2'd0, {in_file}}}"));
        }
        let addresses = joined(claims.into_iter().filter_map(first_of));
        self.module.assign(
            Role::Output,
            &format!("{file}_read_address"),
            ports * address,
            &addresses,
        );
        values
    }

    /// A `wreg`, a destination of the unit's own, or the host's argument.
    fn write_port(&mut self, unit: UnitId) {
        let (file, width) = (names::file(unit), self.width(unit));
        let address = address_bits(self.target.unit(unit).registers);
        let mut writers = Vec::from_iter(self.arguments(unit, address));
        if self
            .design
            .kind_of(unit)
            .is_some_and(|it| it.destinations().contains_key(&Destination::File))
        {
            let name = format!("{}_file", names::unit(self.target, unit));
            let valid = self.module.input(&format!("{name}_valid"), 1);
            let register = self.module.input(&format!("{name}_register"), address);
            writers.push((
                valid,
                register,
                self.module.input(&format!("{name}_value"), width),
            ));
        }
        if let Some(slot) = self.slot(SlotKind::Write(unit)) {
            let (valid, value) = self.moved(slot, width);
            writers.push((
                valid,
                self.field(slot, "index0", slot.indices[0].bits),
                value,
            ));
        }
        let by_host = |valid: &String| valid.ends_with("_argument");
        let enables = writers.iter().map(|it| {
            if by_host(&it.0) {
                it.0.clone()
            } else {
                format!("advance && {}", it.0)
            }
        });
        self.module
            .assign(Role::Output, &format!("{file}_write"), 1, &any_of(enables));
        let addresses = first_of(writers.iter().map(|it| (it.0.clone(), it.1.clone())));
        let values = first_of(writers.into_iter().map(|it| (it.0, it.2)));
        for (name, bits, value) in [("address", address, addresses), ("data", width, values)] {
            self.module.assign(
                Role::Output,
                &format!("{file}_write_{name}"),
                bits,
                &value.unwrap_or(number(bits, 0)),
            );
        }
    }

    /// Whether the host writes an argument to this file, the register, and the value.
    fn arguments(&mut self, unit: UnitId, address: usize) -> Option<(String, String, String)> {
        let own =
            (0..)
                .zip(self.target.tables.arguments.iter())
                .filter_map(|(number, register)| match *register {
                    Register::File(owner, index) if owner == unit => Some((number, index)),
                    _ => None,
                });
        let arms = Vec::from_iter(own.map(|(at, index)| {
            (
                number(27, at),
                format!("{{1'b1, {}}}", number(address, index.into())),
            )
        }));
        arms.first()?;
        let file = names::file(unit);
        let (strobe, word) = (
            self.module.input("argument_write", 1),
            self.module.input("host_word", 27),
        );
        self.module.input("host_data", 32);
        let valid = self
            .module
            .declare(Role::Register, &format!("{file}_argument"), 1);
        let register = self.module.declare(
            Role::Register,
            &format!("{file}_argument_register"),
            address,
        );
        let both = format!("{{{valid}, {register}}}");
        self.module.line("always @*");
        line!(self.module, "  if (!{strobe}) {both} = 0;");
        self.module.line("  else");
        self.module.choice(4, &both, &word, &arms, "0");
        Some((
            valid,
            register,
            self.module.fit("host_data", self.width(unit)),
        ))
    }
}
