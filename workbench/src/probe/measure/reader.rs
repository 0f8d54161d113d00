//! Makes a unit name a register as an operand without a fault, though the register is undefined.
//!
//! The machine then refuses the listing only if the unit cannot reach that register. A unit with a
//! file copies the register there. Any other runs an operation that accepts undefined operands, or
//! else holds one that a branch skips.

use crate::probe::listing::{Listing, Operand, Skip, contents};
use crate::probe::outline::{Form, Outline};
use crate::probe::session::Session;
use bowyer_model::{OperandKind, UnitId};

pub struct Reader {
    pub unit: UnitId,
    /// An operation and which of its operands to use, for a unit with no file to write.
    operation: Option<(Form, usize)>,
    /// A branch past that operation, if it needs a defined operand.
    skip: Option<Skip>,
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
        let with_register = |form| {
            let mut kinds = outline.operation(form).operands.iter();
            Some((form, kinds.position(|&kind| kind == OperandKind::Any)?))
        };
        let own = (outline.isa.opcodes()).filter_map(|it| session.repertoire.simplest(unit, it));
        let candidates: Vec<_> = own.filter_map(with_register).collect();
        match candidates.iter().find(|&&it| takes_undefined(outline, it)) {
            Some(&harmless) => Some(reader(Some(harmless), None)),
            None => Some(reader(Some(*candidates.first()?), Some(session.skip?))),
        }
    }

    pub fn read(&self, listing: &mut Listing, source: Operand) {
        let Some((form, position)) = self.operation else {
            return listing.write_file(self.unit, 0, source);
        };
        if let Some(skip) = self.skip {
            listing.skip(skip, 1);
        }
        listing.issue_filled(form, |index| match index == position {
            true => source,
            false => Operand::Immediate(1),
        });
        if self.skip.is_none() {
            listing.drain();
        }
    }
}

fn takes_undefined(outline: &Outline, (form, position): (Form, usize)) -> bool {
    let operands = contents(&outline.isa, form, |index| (index != position).then_some(1));
    matches!(
        outline.operation(form).compute(form.data_type, &operands),
        Some(Ok(_))
    )
}
