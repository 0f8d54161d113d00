//! Runs listings on one machine, after checking that its exit status and output can be trusted.

use super::error::Result;
use super::limits::MAX_BUSES;
use super::listing::{Listing, Operand, simplest_type};
use super::machine::{Answer, Machine};
use super::outline::Outline;
use bowyer_model::{Behaviour, DataType, Element, Expr, Opcode, OperandKind, PrintItem, UnitId};
use std::collections::BTreeSet;

pub struct Session<'a> {
    pub outline: &'a Outline,
    machine: &'a mut dyn Machine,
    on_listing: &'a dyn Fn(usize),
    /// How many have been run.
    pub listings: usize,
    /// An operation that prints a 32-bit operand on a line, if the machine has one.
    pub print: Option<Opcode>,
    /// The operations of the instruction set that the machine does not run.
    pub refused: BTreeSet<Opcode>,
}

impl<'a> Session<'a> {
    pub fn open(
        outline: &'a Outline,
        machine: &'a mut dyn Machine,
        on_listing: &'a dyn Fn(usize),
    ) -> Result<Self> {
        let mut session = Session {
            outline,
            machine,
            on_listing,
            listings: 0,
            print: None,
            refused: BTreeSet::new(),
        };
        if !session.accepts(|listing| listing.wait_until(1))? {
            let (units, said) = (outline.unit_list(), session.machine.error_output());
            let said: String = said.lines().map(|line| format!("\n  | {line}")).collect();
            return Err(format!(
                "the machine fails even on a listing of one empty bundle; \
                 check the command, and that its units are {units}{said}"
            ));
        }
        if session.accepts(|listing| listing.drive_bus(MAX_BUSES, outline.units().end))? {
            return Err(
                "the machine exits with status 0 on a listing that no tile could run, \
                        so its status shows nothing"
                    .into(),
            );
        }
        session.print = session.working_print()?;
        Ok(session)
    }

    pub fn run(&mut self, listing: &Listing) -> Result<Answer> {
        let answer = self.machine.run(&listing.to_string())?;
        self.listings += 1;
        (self.on_listing)(self.listings);
        Ok(answer)
    }

    pub fn accepts(&mut self, write: impl FnOnce(&mut Listing)) -> Result<bool> {
        let mut listing = Listing::new(self.outline);
        write(&mut listing);
        Ok(self.run(&listing)?.accepted)
    }

    /// Whether the unit has the operation, and the machine has not refused it.
    pub fn runs(&self, unit: UnitId, opcode: Opcode) -> bool {
        self.outline.runs(unit, opcode) && !self.refused.contains(&opcode)
    }

    fn working_print(&mut self) -> Result<Option<Opcode>> {
        const NUMBER: u32 = 1_234_567_890;
        let outline = self.outline;
        for opcode in (outline.isa.opcodes()).filter(|&opcode| prints_line(outline, opcode)) {
            let Some(unit) = outline.first_with(opcode) else {
                continue;
            };
            let mut listing = Listing::new(outline);
            listing.issue_filled(unit, opcode, 0, |_| Operand::Immediate(NUMBER));
            let answer = self.run(&listing)?;
            if !answer.accepted {
                continue;
            }
            if answer.output.trim() != NUMBER.to_string() {
                let start: String = answer.output.chars().take(80).collect();
                return Err(format!(
                    "a listing that prints {NUMBER} gave {start:?}: \
                     the machine's standard output must be the listing's alone"
                ));
            }
            return Ok(Some(opcode));
        }
        Ok(None)
    }
}

impl Answer {
    /// The lines of the output, as far as they are numbers.
    pub(super) fn numbers(&self) -> Vec<u32> {
        let number = |line: &str| Some(line.trim().parse::<i64>().ok()? as u32);
        self.output.lines().map_while(number).collect()
    }
}

fn prints_line(outline: &Outline, opcode: Opcode) -> bool {
    let operation = outline.isa.operation(opcode);
    let Behaviour::Print(items) = &operation.meaning.action else {
        return false;
    };
    let [PrintItem::Number(value), PrintItem::Literal(b'\n')] = **items else {
        return false;
    };
    let value = operation.meaning.node(value);
    let data_type = simplest_type(operation);
    (value.expr, value.element) == (Expr::Operand(0), Element::Own)
        && *operation.operands == [OperandKind::Any]
        && [DataType::U32, DataType::S32].contains(&data_type)
}
