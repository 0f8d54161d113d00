//! A listing under construction. Each instruction opens a bundle, unless it is joined to the last.

use super::instruction::{Operand, spell};
use super::stimulus;
use crate::probe::limits::{MAX_LATENCY, MIN_MEMORY};
use crate::probe::outline::{Form, Outline};
use bowyer_model::{Behaviour, OperandKind, UnitId};
use std::fmt::{self, Display, Write};

pub struct Listing<'a> {
    pub outline: &'a Outline,
    /// The bytes that local memory is known to have.
    memory: u32,
    code: String,
    bundles: usize,
    joins: bool,
    reads_local: bool,
    reads_common: bool,
}

/// A branch that is always taken.
#[derive(Clone, Copy)]
pub struct Skip {
    pub form: Form,
    /// Each bit is an operand.
    pub operands: u32,
}

impl<'a> Listing<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        Listing {
            outline,
            memory: MIN_MEMORY,
            code: String::new(),
            bundles: 0,
            joins: false,
            reads_local: false,
            reads_common: false,
        }
    }

    pub fn bundles(&self) -> usize {
        self.bundles
    }

    fn bundle(&mut self, instruction: fmt::Arguments) {
        let is_new = !std::mem::take(&mut self.joins);
        let mark = if is_new { '*' } else { ' ' };
        writeln!(self.code, "{mark} {instruction}").expect("a string takes any text");
        self.bundles += usize::from(is_new);
    }

    /// Puts the next instruction in the bundle of the one before.
    pub fn join(&mut self) {
        self.joins = true;
    }

    /// `fill` gives each operand by its index, a label too, but not a state.
    pub fn issue_filled(&mut self, form: Form, fill: impl Fn(usize) -> Operand) {
        let text = spell(&self.outline.isa, form, fill);
        self.bundle(format_args!("{text}"));
    }

    pub fn issue(&mut self, form: Form, operands: &[Operand]) {
        self.issue_filled(form, |index| operands[index]);
    }

    pub fn issue_immediates(&mut self, form: Form, values: &[u32]) {
        self.issue_filled(form, |index| Operand::Immediate(values[index]));
    }

    /// Issues one of an operation's stimuli, and provides any data that it reads.
    pub fn stimulate(&mut self, form: Form, stimuli: &stimulus::Stimuli, index: usize) {
        let action = &self.outline.isa.operation(form.opcode).meaning.action;
        self.memory = stimuli.memory;
        self.reads_local |= matches!(action, Behaviour::Load(_));
        self.reads_common |= matches!(action, Behaviour::Fetch { .. });
        self.issue_immediates(form, &stimuli.choices[index].operands);
    }

    /// Branches past the next so many bundles. They must be legal, but cannot fault.
    pub fn skip(&mut self, skip: Skip, bundles: usize) {
        let kinds = &self.outline.isa.operation(skip.form.opcode).operands;
        let target = (self.bundles + 1 + bundles) as u32;
        self.issue_filled(skip.form, |index| match kinds[index] {
            OperandKind::Label => Operand::Immediate(target),
            _ => Operand::Immediate(skip.operands >> index & 1),
        });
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

    /// Waits so that the next instruction issues this many cycles after the last.
    pub fn space(&mut self, cycles: u32) {
        self.wait_until(self.bundles + cycles as usize - 1);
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
