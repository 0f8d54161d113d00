//! The module of one kind of unit.

use super::controls::{Control, Decoder};
use super::module::{Module, Role, any_of, anything, line, number};
use super::names::{self, INPUTS, OUTPUTS, UnitNames};
use super::{wiring, writeback};
use crate::encoding::bits_for;
use crate::hardware::request::{DATA_BITS, DESCRIPTOR_BITS};
use crate::hardware::{Mux, Operator, Port, Signal, Sink, UnitDesign};
use bowyer_model::{Slot, Target};
use std::collections::{BTreeMap, BTreeSet};

pub fn module(target: &Target, slot: &Slot, design: &UnitDesign) -> Module {
    let first = design.members[0];
    let origins = design
        .members
        .iter()
        .map(|&it| format!("unit {it} ({})", target.origins.units[usize::from(it)]));
    let about = format!(
        "The {} of {}. An instruction is in stage 0 in the cycle in which it issues. A select of 0 leaves its multiplexer idle.",
        target.unit_type(first).name,
        Vec::from_iter(origins).join(", ")
    );
    let names = UnitNames::new(target, design);
    let mut writer = Writer {
        module: Module::new(&format!("tile_{}", names::unit(target, first)), &about),
        decoder: Decoder {
            target,
            slot,
            design,
            names: &names,
        },
        design,
        names: &names,
        reads: design.reads(),
        controls: Vec::new(),
    };
    writer.inputs(slot);
    writer.datapath();
    writeback::write(&mut writer.module, target, design, &names);
    writer.decoder.write(&mut writer.module, &writer.controls);
    writer.module
}

struct Writer<'a> {
    module: Module,
    decoder: Decoder<'a>,
    design: &'a UnitDesign,
    names: &'a UnitNames<'a>,
    reads: BTreeMap<Signal, Vec<Vec<bool>>>,
    controls: Vec<Control>,
}

impl Writer<'_> {
    fn inputs(&mut self, slot: &Slot) {
        for name in ["clk", "rst", "advance", "valid"] {
            self.module.input(name, 1);
        }
        self.module.input("opcode", slot.opcode.bits.into());
        self.module.input("data_type", slot.data_type.bits.into());
        for (&signal, delays) in &self.reads {
            let (name, bits) = (self.names.signal(signal), delays[0].len());
            match signal {
                Signal::Output(..) | Signal::Unshaped(_) => continue,
                Signal::Operand(select) => {
                    self.module.input(&format!("source{select}"), bits);
                    self.module.input(&format!("is_immediate{select}"), 1);
                    self.module.declare(Role::Wire, &name, bits)
                }
                Signal::Answer => {
                    self.module.input("answered", 1);
                    self.module.input("host_data", bits);
                    self.module
                        .section("The host's answer waits here until the bundle issues.");
                    self.module
                        .line("always @(posedge clk) if (answered) answer <= host_data;");
                    self.module.start_at_zero(&name);
                    self.module.declare(Role::Register, &name, bits)
                }
                _ => self.module.input(&name, bits),
            };
        }
    }

    fn datapath(&mut self) {
        let design = self.design;
        for (&sink, mux) in &design.muxes {
            let is_output = matches!(sink, Sink::Port(port) if !matches!(port, Port::Request(_) | Port::RequestData(_)));
            let is_fixed = fixed_value(sink, mux).is_some();
            let bits = match sink {
                Sink::Input(operator, _) => design.operators[operator as usize].bits,
                _ => mux.bits(),
            };
            self.module
                .declare(Role::of(is_output, !is_fixed), &self.names.sink(sink), bits);
        }
        for (index, operator) in (0..).zip(&design.operators) {
            for output in 0..operator.kind.outputs() {
                self.module.declare(
                    Role::Wire,
                    &self.names.signal(Signal::Output(index, output)),
                    operator.bits,
                );
            }
        }
        self.delays();
        for (&sink, mux) in &design.muxes {
            if let Sink::Spread(select) = sink {
                self.operand(select, mux);
            }
        }
        (0..)
            .zip(&design.operators)
            .for_each(|(index, it)| self.operator(index, it));
        self.module.section("What leaves the datapath.");
        for (&sink, mux) in design.muxes.range(Sink::Writes(0)..) {
            self.mux(sink, mux);
        }
        self.requests();
        let faults = design
            .muxes
            .keys()
            .filter(|it| matches!(it, Sink::DividesByZero(_)));
        if faults.clone().next().is_some() {
            let any = any_of(faults.map(|&it| self.names.sink(it)));
            self.module.assign(Role::Output, "divides_by_zero", 1, &any);
        }
    }

    fn delayed(&self, signal: Signal, delay: u16) -> String {
        match delay {
            0 => self.names.signal(signal),
            _ => format!(
                "{}_stage{}",
                self.names.signal(signal),
                self.design.stage_of(signal) + delay
            ),
        }
    }

    /// The registers that carry signals to later stages.
    fn delays(&mut self) {
        let mut taps = BTreeSet::new();
        for mux in self.design.muxes.values() {
            let signals = mux.arms.iter().flatten().filter_map(|it| it.signal());
            taps.extend(
                signals.flat_map(|it| [(it, 0), (it, mux.stage - self.design.stage_of(it))]),
            );
        }
        if taps.iter().any(|it| it.1 > 0) {
            self.module.section("Pipeline registers.");
        }
        let mut before = 0;
        for (signal, delay) in taps {
            let (name, read) = (
                self.delayed(signal, delay),
                &self.reads[&signal][usize::from(delay)],
            );
            if delay > 0 {
                let earlier = self.module.fit(&self.delayed(signal, before), read.len());
                self.module
                    .delay(&earlier, &name, read.len(), delay - before);
            }
            if read.contains(&false) || read.len() < self.module.bits(&name) {
                self.module.leave_unused(&name);
            }
            before = delay;
        }
    }

    fn operand(&mut self, select: u8, mux: &Mux) {
        self.module.section(&format!(
            "Operand {select}. An immediate is repeated in each lane."
        ));
        self.mux(Sink::Spread(select), mux);
        let name = self.names.signal(Signal::Operand(select));
        let lanes = self.module.fit(
            &self.names.sink(Sink::Spread(select)),
            self.module.bits(&name),
        );
        line!(
            self.module,
            "assign {name} = is_immediate{select} ? {lanes} : source{select};"
        );
    }

    fn operator(&mut self, index: u32, operator: &Operator) {
        let (name, isa) = (self.names.operator(index), &self.decoder.target.isa);
        let users = self
            .design
            .forms
            .iter()
            .filter(|it| it.operators.contains(&(index as usize)));
        let users = BTreeSet::from_iter(users.map(|it| it.opcode));
        let users = Vec::from_iter(users.into_iter().map(|it| &*isa.operation(it).name));
        let stages = match operator.stages {
            1 => format!("stage {}", operator.first),
            _ => format!("stages {} to {}", operator.first, operator.last()),
        };
        self.module.section(&format!(
            "{name}, in {stages}, serves {}.",
            users.join(", ")
        ));
        let mut sinks = vec![
            ("size", Sink::Size(index), 2),
            ("is_signed", Sink::IsSigned(index), 1),
            ("mode", Sink::Mode(index), 4),
        ];
        sinks.extend((0..operator.kind.inputs()).map(|it| {
            (
                INPUTS[usize::from(it)],
                Sink::Input(index, it),
                operator.bits,
            )
        }));
        let mut ports = Vec::new();
        if operator.kind.is_staged() {
            ports.extend([("clk", "clk".into()), ("enable", "advance".into())]);
            sinks.insert(0, ("start", Sink::Start(index), 1));
        }
        for (port, sink, bits) in sinks {
            self.design
                .muxes
                .get(&sink)
                .into_iter()
                .for_each(|mux| self.mux(sink, mux));
            ports.push((port, self.module.fit(&self.names.sink(sink), bits)));
        }
        let outputs = (0..operator.kind.outputs()).map(|it| {
            (
                OUTPUTS[usize::from(it)],
                self.names.signal(Signal::Output(index, it)),
            )
        });
        ports.extend(outputs);
        let parameters = operator.parameters();
        let parameters = Vec::from_iter(
            parameters
                .iter()
                .map(|(name, value)| (name.as_str(), *value)),
        );
        self.module.instance(
            &format!("tile_{}", operator.kind.name()),
            &parameters,
            name,
            &ports,
        );
    }

    fn mux(&mut self, sink: Sink, mux: &Mux) {
        let name = self.names.sink(sink);
        let bits = self.module.bits(&name);
        if let Some(value) = fixed_value(sink, mux) {
            return line!(self.module, "assign {name} = {};", number(bits, value));
        }
        if let Some(values) = mux.constants() {
            return self
                .controls
                .push(self.decoder.control(&name, bits, sink, mux, &values));
        }
        let (select, control) = self.decoder.select(&mut self.module, sink, mux);
        self.controls.push(control);
        let signal = |signal| {
            let name = self.delayed(signal, mux.stage - self.design.stage_of(signal));
            let bits = self.module.bits(&name);
            (name, bits)
        };
        let arm = |(code, arm): (u128, &Vec<_>)| {
            let value = match bits - arm.len() {
                0 => wiring::expression(arm, &signal),
                rest if sink.ignores_upper_bits() => format!(
                    "{{{}, {}}}",
                    anything(rest),
                    wiring::expression(arm, &signal)
                ),
                _ => wiring::expression(&crate::hardware::resized(arm, bits, false), &signal),
            };
            (number(self.module.bits(&select), code), value)
        };
        let arms = Vec::from_iter((1..).zip(&mux.arms).map(arm));
        let idle = if sink.is_strobe() {
            number(bits, 0)
        } else {
            anything(bits)
        };
        if let [(_, only)] = &arms[..] {
            return line!(
                self.module,
                "always @* {name} = {select} ? {only} : {idle};"
            );
        }
        self.module.line("always @*");
        self.module.choice(2, &name, &select, &arms, &idle);
    }

    /// The host takes an instruction's requests one by one.
    fn requests(&mut self) {
        let has = |item: &u16| {
            self.design
                .muxes
                .contains_key(&Sink::Port(Port::Request(*item)))
        };
        let count = (0..).take_while(has).count() as u16;
        if count == 0 {
            return;
        }
        let item = self.module.input("item", bits_for(count.into()).into());
        let outputs = [
            ("request", DESCRIPTOR_BITS, Port::Request as fn(_) -> _),
            ("request_data", DATA_BITS, Port::RequestData),
        ];
        for (name, bits, port) in outputs {
            self.module.declare(Role::OutputRegister, name, bits);
            let arm = |it: u16| {
                (
                    number(self.module.bits(&item), it.into()),
                    self.module.fit(&names::port(port(it)), bits),
                )
            };
            let arms = Vec::from_iter((0..count).map(arm));
            self.module.line("always @*");
            self.module.choice(2, name, &item, &arms, &anything(bits));
        }
    }
}

/// The value of a signal that no instruction needs to change.
fn fixed_value(sink: Sink, mux: &Mux) -> Option<u128> {
    match mux.constants()?[..] {
        [only] if !sink.is_strobe() => Some(only),
        _ => None,
    }
}
