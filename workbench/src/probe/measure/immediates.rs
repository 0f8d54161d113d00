//! Finds the limit on immediates, from which bundles are legal.

use super::search::largest;
use crate::probe::error::Result;
use crate::probe::listing::Operand;
use crate::probe::outline::Form;
use crate::probe::session::Session;
use bowyer_model::{Effect, Immediates, OperandKind};

pub struct ImmediateRoom {
    pub limit: Option<Immediates>,
    /// The most 32-bit immediates that the units can take in one bundle. A limit that allows so
    /// many does not show. It is 0 if no branch could skip such a bundle.
    pub operands: u32,
}

pub fn immediates(session: &mut Session) -> Result<ImmediateRoom> {
    const WIDEST: u32 = 1 << 30;
    let (bundle, Some(skip)) = (fullest_bundle(session), session.skip) else {
        return Ok(ImmediateRoom {
            limit: None,
            operands: 0,
        });
    };
    let operands = bundle.iter().map(|it| it.1.len() as u32).sum();
    let mut allows = |count: u32, value: u32| {
        session.accepts(|listing| {
            listing.skip(skip, 1);
            let mut left = count as usize;
            for (position, (form, slots)) in bundle.iter().enumerate() {
                let filled = &slots[..left.min(slots.len())];
                left -= filled.len();
                if position > 0 {
                    listing.join();
                }
                let fill = |index| Operand::Immediate(value * u32::from(filled.contains(&index)));
                listing.issue_filled(*form, fill);
            }
        })
    };
    if operands < 2 || allows(operands, WIDEST)? {
        return Ok(ImmediateRoom {
            limit: None,
            operands,
        });
    }
    let long = largest(1..=operands - 1, |count| allows(count, WIDEST))?;
    let bits = largest(2..=31, |bits| allows(long + 1, (1 << (bits - 1)) - 1))?;
    let limit = Some(Immediates {
        bits: bits as u8,
        long: long as u16,
    });
    Ok(ImmediateRoom { limit, operands })
}

/// For each unit, the form with the most operands that read all of an immediate, and their indices.
fn fullest_bundle(session: &Session) -> Vec<(Form, Vec<usize>)> {
    let outline = session.outline;
    let with_slots = |form: Form| {
        let operation = outline.operation(form);
        let is_slot = |&index: &usize| {
            matches!(
                operation.operands[index],
                OperandKind::Any | OperandKind::Immediate
            ) && operation.meaning.parameters[index]
                .data_type(form.data_type)
                .bits()
                >= 32
        };
        // A machine may refuse an immediate that leads outside the program.
        let is_allowed = operation.effect() != Effect::Branch
            || operation.operands.contains(&OperandKind::Label);
        is_allowed.then(|| {
            (
                form,
                Vec::from_iter((0..operation.operands.len()).filter(is_slot)),
            )
        })
    };
    let fullest = |unit| {
        (session.repertoire.forms_of(unit).filter_map(with_slots)).max_by_key(|it| it.1.len())
    };
    outline.units().filter_map(fullest).collect()
}
