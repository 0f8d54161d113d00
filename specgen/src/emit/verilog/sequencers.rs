//! The part of the top module that sequences: a fetch unit and a decoder for each sequencer, and what
//! their streams share.

use super::module::{Module, Role, any_of, joined, line, number, same};
use super::names;
use crate::hardware::{CodeMemory, Port};
use bowyer_model::{SlotKind, Target, UnitId};

/// Declares `pc`, `at_end`, `taken` and `stall`. `decoders` has one for each sequencer.
pub fn write(top: &mut Module, target: &Target, code: &CodeMemory, decoders: &[Module]) {
    let mut writer = Writer {
        top,
        target,
        address: code.address_bits as usize,
        units: target.branch_units(),
    };
    writer.top.section("Fetch and decode.");
    let forks = (writer.units.iter()).any(|&it| writer.top.has(&port(target, it, Port::Forks)));
    let branches = match forks {
        true => writer.streams(),
        false => vec![writer.only_branch()],
    };
    for ((index, decoder), branch) in (0..).zip(decoders).zip(branches) {
        writer.fetch(index, code, decoder, branch);
    }
    writer.merge(decoders);
    writer.flags();
    writer.tickets();
}

fn port(target: &Target, unit: UnitId, port: Port) -> String {
    format!("{}_{}", names::unit(target, unit), names::port(port))
}

/// Whether it is taken, whether it is computed, and its target.
type Branch = [String; 3];

struct Writer<'a> {
    top: &'a mut Module,
    target: &'a Target,
    address: usize,
    /// By sequencer, the unit that branches.
    units: Vec<UnitId>,
}

impl Writer<'_> {
    /// A port of all the units that branch, the first in the lowest bits.
    fn ports(&mut self, of: Port, bits: usize) -> String {
        let names = self.units.iter().map(|&it| port(self.target, it, of));
        joined(names.map(|it| self.top.fit(&it, bits)))
    }

    fn own(&self, name: &str, sequencer: u16) -> String {
        names::of_sequencer(self.target, name, sequencer)
    }

    fn only_branch(&mut self) -> Branch {
        for (name, of, bits) in [("taken", Port::Taken, 1), ("stall", Port::Stall, 6)] {
            let value = self.ports(of, bits);
            self.top.assign(Role::Wire, name, bits, &value);
        }
        [
            "taken".into(),
            self.ports(Port::IsComputed, 1),
            self.ports(Port::Target, self.address),
        ]
    }

    fn streams(&mut self) -> Vec<Branch> {
        let (count, address) = (self.units.len(), self.address);
        for (name, bits) in [
            ("jumps", count),
            ("looks_up", count),
            ("addresses", count * address),
            ("stall", 6),
        ] {
            self.top.declare(Role::Wire, name, bits);
        }
        let mut ports = same("clk rst advance jumps looks_up addresses stall");
        for (name, of, bits) in [
            ("taken", Port::Taken, 1),
            ("is_computed", Port::IsComputed, 1),
            ("forks", Port::Forks, 1),
            ("masks", Port::Forked, count),
            ("targets", Port::Target, address),
            ("stalls", Port::Stall, 6),
        ] {
            ports.push((name, self.ports(of, bits)));
        }
        let parameters = [("COUNT", count), ("ADDRESS", address)];
        (self.top).instance("tile_streams", &parameters, "streams", &ports);
        self.top.assign(Role::Wire, "taken", 1, "stall != 6'd0");
        let branch = |index: usize| {
            [("jumps", 1), ("looks_up", 1), ("addresses", address)]
                .map(|(name, bits)| self.top.part(name, index * bits, bits))
        };
        (0..count).map(branch).collect()
    }

    fn fetch(&mut self, index: u16, code: &CodeMemory, decoder: &Module, branch: Branch) {
        let parameters = [
            ("ADDRESS", code.address_bits),
            ("BANKS", code.banks),
            ("BANK_BYTES", code.bank_bytes),
            ("ROWS", code.rows),
            ("LONGEST", self.target.encoding.longest),
            ("DECODE_STAGE", code.has_decode_stage.into()),
            ("ENTRIES", code.directory_entries),
            ("FALLING_EDGE", code.directory_on_falling_edge.into()),
        ];
        let mut ports =
            same("clk rst start advance code_write directory_write host_word host_data");
        ports.extend(["taken", "is_computed", "target"].into_iter().zip(branch));
        for (name, bits) in [
            ("bundle", decoder.bits("bundle")),
            ("length", self.address),
            ("step", 1),
            ("pc", self.address),
        ] {
            let own = self.own(name, index);
            ports.push((name, self.top.declare(Role::Wire, &own, bits)));
        }
        let parameters = parameters.map(|(name, it)| (name, it as usize));
        let name = self.own("fetch", index);
        self.top.instance("tile_fetch", &parameters, &name, &ports);
        let mut ports = Vec::new();
        for it in decoder.ports() {
            let is_own =
                ["bundle", "length", "step"].contains(&&*it.name) || self.is_of_bus(&it.name);
            let wire = match is_own {
                true => self.own(&it.name, index),
                false => it.name.clone(),
            };
            ports.push((&*it.name, self.top.declare(Role::Wire, &wire, it.bits)));
        }
        let name = self.own("decode", index);
        self.top.line("");
        self.top.instance(&decoder.name, &[], &name, &ports);
    }

    fn is_of_bus(&self, output: &str) -> bool {
        let prefix = |bus| names::slot(self.target, SlotKind::Global(bus)) + "_";
        (0..self.target.datapath.buses).any(|it| output.starts_with(&prefix(it)))
    }

    /// The program ends when any stream passes its last bundle.
    fn merge(&mut self, decoders: &[Module]) {
        let sequencers = 0..decoders.len() as u16;
        let ends = (sequencers.clone()).map(|it| format!("{} == code_end", self.own("pc", it)));
        line!(
            self.top,
            "assign at_end = {};",
            any_of(Vec::from_iter(ends))
        );
        if decoders.len() == 1 {
            return;
        }
        line!(
            self.top,
            "assign pc = at_end ? code_end : {};",
            self.own("pc", 0)
        );
        self.top
            .section("Any stream may drive a bus. The fields of an empty slot are 0.");
        for output in decoders[0].ports() {
            if self.is_of_bus(&output.name) {
                let all = Vec::from_iter(sequencers.clone().map(|it| self.own(&output.name, it)));
                line!(self.top, "assign {} = {};", output.name, all.join(" | "));
            }
        }
    }

    fn all_units(&self) -> std::ops::Range<UnitId> {
        0..self.target.datapath.units.len() as UnitId
    }

    /// Of two writes to one bit, that of the later unit counts.
    fn flags(&mut self) {
        let (target, count) = (self.target, self.units.len());
        for flag in 0..target.isa.flags.len() as u8 {
            let name = self
                .top
                .declare(Role::Register, &names::flag(target, flag), count);
            self.top.leave_unused(&name);
            self.top.section("A state with a bit for each sequencer.");
            self.top.line("always @(posedge clk)");
            line!(self.top, "  if (rst) {name} <= {};", number(count, 0));
            self.top.line("  else if (advance) begin");
            for unit in self.all_units() {
                let [sets, value] =
                    [Port::SetsFlag(flag), Port::Flag].map(|it| port(target, unit, it));
                if self.top.has(&sets) {
                    let bit = self.top.part(&name, target.unit(unit).sequencer.into(), 1);
                    line!(self.top, "    if ({sets}) {bit} <= {value};");
                }
            }
            self.top.line("  end");
        }
    }

    fn tickets(&mut self) {
        let target = self.target;
        let mut units = Vec::from_iter(self.all_units());
        units.retain(|&it| self.top.has(&port(target, it, Port::TicketStep)));
        if units.is_empty() {
            return;
        }
        self.top
            .section("The ticket counter. The units draw in their order.");
        let mut count = self.top.declare(Role::Register, "tickets", 32);
        for unit in units {
            let ticket = format!("{}_ticket", names::unit(target, unit));
            self.top.assign(Role::Wire, &ticket, 32, &count);
            let step = self.top.fit(&port(target, unit, Port::TicketStep), 32);
            count = format!("{ticket} + {step}");
        }
        self.top.line("always @(posedge clk)");
        self.top.line("  if (rst) tickets <= 32'd0;");
        line!(self.top, "  else if (advance) tickets <= {count};");
    }
}
