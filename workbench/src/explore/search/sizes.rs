//! The moves that change how large a tile's parts are: its units' widths, its files, its immediates and its banks.

use super::draft::Draft;
use super::fit;
use super::moves::{self, Move};
use super::weighted::weighted;
use crate::space::Space;
use bowyer_model::{Banks, Immediates, Width};
use bowyer_specgen::design::DEFAULT_BANK_BYTES;
use fastrand::Rng;

pub fn all(draft: &Draft, space: &Space) -> [(Move, f64); 7] {
    [
        (trim, 1.2),
        (moves::drop_unused, 0.3),
        (shrink_files, 0.7),
        (narrow_unit, 0.7),
        (widen_unit, 0.1),
        (change_immediates, 0.4),
        (
            change_banks,
            if draft.memory_ports(space) > 1 {
                0.3
            } else {
                0.0
            },
        ),
    ]
}

fn trim(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let budget = draft.cost(space) * (0.98 - 0.15 * random.f64() * random.f64());
    fit::trim_to_budget(draft, space, budget, random)
}

/// Every file of one type of unit, or of all.
fn shrink_files(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let unit_type = random.bool().then(|| {
        draft.units[random.usize(..draft.units.len())]
            .unit
            .unit_type
    });
    let (share, mut has_shrunk) = (0.5 + 0.4 * random.f64(), false);
    for slot in draft
        .units
        .iter_mut()
        .filter(|it| unit_type.is_none_or(|own| own == it.unit.unit_type))
    {
        let old = slot.unit.registers;
        if old > 0 {
            slot.unit.registers = space
                .limits
                .file_size((f64::from(old) * share).round() as u16)
                .min(old);
            has_shrunk |= slot.unit.registers < old;
        }
    }
    has_shrunk.then(|| "shrink some files".into())
}

/// The less wide work a unit does, the likelier it is.
fn narrow_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let choices = draft.units.iter().enumerate().flat_map(|(at, slot)| {
        let narrower = Width::ALL.into_iter().filter(|&it| it < slot.unit.width);
        narrower.map(move |width| {
            let load: f64 = slot
                .uses
                .values()
                .filter(|it| it.width > width)
                .map(|it| it.load)
                .sum();
            let saving = 1.0 - f64::from(width.bits()) / f64::from(slot.unit.width.bits());
            ((at, width), saving * saving / (load + 0.02))
        })
    });
    let (at, width) = weighted(choices, random)?;
    Some(set_width(draft, space, at, width))
}

fn widen_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let choices = draft.units.iter().enumerate().flat_map(|(at, slot)| {
        let wider = Width::ALL.into_iter().filter(|&it| it > slot.unit.width);
        wider.map(move |width| ((at, width), slot.work))
    });
    let (at, width) = weighted(choices, random)?;
    Some(set_width(draft, space, at, width))
}

fn set_width(draft: &mut Draft, space: &Space, at: usize, width: Width) -> String {
    draft.units[at].unit.width = width;
    draft.units[at].forget_timing(&space.base.isa);
    format!("give unit {at} {} bits", width.bits())
}

fn change_immediates(draft: &mut Draft, _: &Space, random: &mut Rng) -> Option<String> {
    let (bits, long) = (*random.choice(&[8, 8, 16])?, random.u16(1..=4));
    draft.immediates = (random.u8(..8) > 0).then_some(Immediates { bits, long });
    Some(match draft.immediates {
        Some(_) => format!("allow {long} immediates of more than {bits} bits"),
        None => "allow any immediates".into(),
    })
}

fn change_banks(draft: &mut Draft, _: &Space, random: &mut Rng) -> Option<String> {
    let (count, bytes) = (1 << random.u8(1..=3), DEFAULT_BANK_BYTES);
    draft.banks = (draft.banks.is_none() || random.bool()).then_some(Banks { count, bytes });
    Some(match draft.banks {
        Some(_) => format!("make {count} banks"),
        None => "give each memory port a way of its own".into(),
    })
}
