//! Makes a unit name a register as an operand without a fault, though the register is undefined.
//!
//! The machine then refuses the listing only if the unit cannot reach that register. A unit with a
//! file copies the register there. Any other runs an operation that accepts undefined operands, or
//! else holds one that a branch skips.

use crate::probe::listing::{Listing, Operand, evaluate};
use crate::probe::outline::Outline;
use crate::probe::session::Session;
use bowyer_model::{Opcode, OperandKind, Outcome, UnitId};

pub struct Reader {
    pub unit: UnitId,
    /// An operation and which of its operands to use, for a unit with no file to write.
    operation: Option<(Opcode, usize)>,
    /// A branch past that operation, if it needs a defined operand.
    skip: Option<Skip>,
}

/// A branch, and an operand with which it is taken.
#[derive(Clone, Copy)]
struct Skip {
    unit: UnitId,
    opcode: Opcode,
    operand: u32,
}

impl Reader {
    /// `None` if the unit runs nothing that reads a register.
    pub fn of(session: &Session, unit: UnitId) -> Option<Reader> {
        let outline = session.outline;
        let reader = |operation, skip| Reader {
            unit,
            operation,
            skip,
        };
        if outline.unit_type(unit).has_file {
            return Some(reader(None, None));
        }
        let with_register = |opcode| {
            let mut kinds = outline.isa.operation(opcode).operands.iter();
            Some((opcode, kinds.position(|&kind| kind == OperandKind::Any)?))
        };
        let own = (outline.opcodes_of(unit)).filter(|&opcode| session.runs(unit, opcode));
        let candidates: Vec<_> = own.filter_map(with_register).collect();
        match candidates.iter().find(|&&it| takes_undefined(outline, it)) {
            Some(&harmless) => Some(reader(Some(harmless), None)),
            None => Some(reader(
                Some(*candidates.first()?),
                Some(Skip::find(session)?),
            )),
        }
    }

    pub fn read(&self, listing: &mut Listing, source: Operand) {
        let Some((opcode, position)) = self.operation else {
            return listing.write_file(self.unit, 0, source);
        };
        if let Some(skip) = self.skip {
            let fill = |_| Operand::Immediate(skip.operand);
            listing.issue_filled(skip.unit, skip.opcode, 1, fill);
        }
        listing.issue_filled(self.unit, opcode, 0, |index| match index == position {
            true => source,
            false => Operand::Immediate(1),
        });
    }
}

fn takes_undefined(outline: &Outline, (opcode, position): (Opcode, usize)) -> bool {
    let operands = |index| (index != position).then_some(1);
    let outcome = evaluate(outline.isa.operation(opcode), operands);
    matches!(outcome, Ok(Outcome::Value(_)))
}

impl Skip {
    fn find(session: &Session) -> Option<Skip> {
        let outline = session.outline;
        let working = (outline.isa.opcodes()).filter(|opcode| !session.refused.contains(opcode));
        let mut tries = working.flat_map(|opcode| [(opcode, 0), (opcode, 1)]);
        tries.find_map(|(opcode, operand)| {
            let outcome = evaluate(outline.isa.operation(opcode), |_| Some(operand));
            let unit = outline.first_with(opcode)?;
            (outcome == Ok(Outcome::Branch(true))).then_some(Skip {
                unit,
                opcode,
                operand,
            })
        })
    }
}
