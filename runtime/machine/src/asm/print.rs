//! A listing as text.

use super::instruction::{Instruction, Kind, Operand};
use super::listing::{DESTINATIONS, FORMAT, Listing};
use super::stamp::{STAMP, stamp};
use bowyer_ir::Element;
use bowyer_model::{Target, UnitId};
use std::fmt::{self, Display, Formatter};

/// The bytes on one `.data` line.
const DATA_LINE: usize = 32;

impl Listing {
    pub fn display(&self, target: &Target) -> impl Display {
        fmt::from_fn(move |f| {
            self.write_header(f, target)?;
            let mut labels = self.labels.iter().peekable();
            for (address, bundle) in (0..).zip(&self.bundles) {
                while let Some((_, name)) = labels.next_if(|(at, _)| *at == address) {
                    writeln!(f, "# {address}: {}", name.escape_default())?;
                }
                if bundle.is_empty() {
                    writeln!(f, "*")?;
                }
                for (index, instruction) in bundle.iter().enumerate() {
                    let opening = if index == 0 { '*' } else { ' ' };
                    writeln!(f, "{opening} {}", instruction.display(target))?;
                }
            }
            Ok(())
        })
    }

    fn write_header(&self, f: &mut Formatter, target: &Target) -> fmt::Result {
        let units = target.datapath.units.len() as UnitId;
        let [across, down] = self.grid.sides();
        write!(f, "{across} {down}\n{units}")?;
        for unit in 0..units {
            write!(f, " {}", target.unit_type(unit).name)?;
        }
        write!(f, "\n{}", self.arguments.len())?;
        for argument in &self.arguments {
            write!(f, " {argument}")?;
        }
        writeln!(f)?;
        writeln!(f, ".format {FORMAT}")?;
        writeln!(f, "{STAMP}{:08x}", stamp(target))?;
        if self.reserved > 0 {
            writeln!(f, ".reserve {}", self.reserved)?;
        }
        for (start, bytes) in &self.data {
            for (address, line) in (*start..).step_by(DATA_LINE).zip(bytes.chunks(DATA_LINE)) {
                write!(f, ".data {address} ")?;
                line.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
                writeln!(f)?;
            }
        }
        for line in self.common.chunks(DATA_LINE) {
            write!(f, ".common ")?;
            line.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            writeln!(f)?;
        }
        match &self.result {
            None => Ok(()),
            Some(area) if area.ty == Element::INT => writeln!(f, ".result {}", area.address),
            Some(area) => writeln!(f, ".result {} {}", area.address, area.ty),
        }
    }
}

impl Instruction {
    pub fn display(&self, target: &Target) -> impl Display {
        fmt::from_fn(move |f| {
            let mut signed = false;
            match self.kind {
                Kind::Main {
                    unit,
                    opcode,
                    data_type,
                } => {
                    let name = &target.isa.operation(opcode).name;
                    write!(f, "{unit} {name} {data_type:#} {}", self.operands.len())?;
                    // A lane of 64 bits extends an immediate's sign.
                    signed = data_type.is_signed() || data_type.bits() == 64;
                }
                Kind::Write { unit, register } => write!(f, "{unit} wreg {register}")?,
                Kind::Global { bus } => write!(f, "gl {bus}")?,
            }
            self.operands.iter().try_for_each(|operand| match operand {
                Operand::Immediate(value) if signed => write!(f, " i {}", value.cast_signed()),
                _ => write!(f, " {}", operand.display(target)),
            })?;
            if !self.destinations.is_empty() {
                write!(f, " {DESTINATIONS}")?;
            }
            (self.destinations.iter()).try_for_each(|it| write!(f, " {}", it.display(target)))
        })
    }
}

impl Operand {
    pub fn display(self, target: &Target) -> impl Display {
        fmt::from_fn(move |f| match self {
            Operand::File(index) => write!(f, "r {index}"),
            Operand::Result(unit) => write!(f, "b {unit}"),
            Operand::Bus(bus) => write!(f, "G {bus}"),
            Operand::Earlier(unit) => write!(f, "g {unit}"),
            Operand::Immediate(value) => write!(f, "i {value}"),
            Operand::State(state, index) => write!(f, "{} {index}", target.isa.state(state).name),
        })
    }
}
