//! A listing under construction. Each bundle holds one instruction or none.

use super::instruction::{Operand, simplest_type, spell};
use super::stimulus;
use crate::probe::limits::{MAX_LATENCY, MIN_MEMORY};
use crate::probe::outline::Outline;
use bowyer_model::{DataType, Effect, Opcode, OperandKind, UnitId};
use std::fmt::{self, Display, Write};

pub struct Listing<'a> {
    pub outline: &'a Outline,
    /// The bytes that local memory is known to have.
    memory: u32,
    code: String,
    bundles: usize,
    reads_local: bool,
    reads_common: bool,
}

impl<'a> Listing<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        Listing {
            outline,
            memory: MIN_MEMORY,
            code: String::new(),
            bundles: 0,
            reads_local: false,
            reads_common: false,
        }
    }

    pub fn bundles(&self) -> usize {
        self.bundles
    }

    fn bundle(&mut self, instruction: fmt::Arguments) {
        writeln!(self.code, "* {instruction}").expect("a string takes any text");
        self.bundles += 1;
    }

    pub fn issue(
        &mut self,
        unit: UnitId,
        opcode: Opcode,
        data_type: DataType,
        operands: &[Operand],
    ) {
        let text = spell(self.outline.isa.operation(opcode), data_type, operands);
        self.bundle(format_args!("{unit} {text}"));
    }

    /// Issues one of an operation's stimuli, and provides any data that it reads.
    pub fn stimulate(&mut self, unit: UnitId, stimuli: &stimulus::Stimuli, index: usize) {
        self.memory = stimuli.memory;
        self.reads_local |= stimuli.effect == Effect::Load;
        self.reads_common |= stimuli.fetches;
        self.bundle(format_args!("{unit} {}", stimuli.choices[index].text));
    }

    /// Issues an operation with `fill` for each operand. A branch leads past `skipped` bundles.
    pub fn issue_filled(
        &mut self,
        unit: UnitId,
        opcode: Opcode,
        skipped: usize,
        fill: impl Fn(usize) -> Operand,
    ) {
        let operation = self.outline.isa.operation(opcode);
        let target = Operand::Immediate((self.bundles + 1 + skipped) as u32);
        let operand = |(index, kind): (usize, &OperandKind)| match kind {
            OperandKind::Label => target,
            _ => fill(index),
        };
        let operands: Vec<_> = operation.operands.iter().enumerate().map(operand).collect();
        self.issue(unit, opcode, simplest_type(operation), &operands);
    }

    pub fn write_file(&mut self, unit: UnitId, register: u32, source: Operand) {
        self.bundle(format_args!("{unit} wreg {register} {source}"));
    }

    pub fn drive_bus(&mut self, bus: u32, source: UnitId) {
        self.bundle(format_args!("gl {bus} b {source}"));
    }

    /// Adds empty bundles until there are this many in all.
    pub fn wait_until(&mut self, bundles: usize) {
        let missing = bundles.saturating_sub(self.bundles);
        self.code += &"*\n".repeat(missing);
        self.bundles += missing;
    }

    /// Waits until whatever has been issued must have landed.
    pub fn drain(&mut self) {
        self.wait_until(self.bundles + MAX_LATENCY);
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (count, units) = (self.outline.units().len(), self.outline.unit_list());
        let table = stimulus::table(self.memory);
        writeln!(f, "1 1\n{count} {units}\n0\n.reserve {}", table.end)?;
        let hex = |addresses: std::ops::Range<u32>| -> String {
            (addresses.map(|at| format!("{:02x}", stimulus::byte_at(at)))).collect()
        };
        if self.reads_local {
            writeln!(f, ".data {} {}", table.start, hex(table.clone()))?;
        }
        if self.reads_common {
            writeln!(f, ".common {}", hex(0..stimulus::TABLE_END))?;
        }
        f.write_str(&self.code)
    }
}
