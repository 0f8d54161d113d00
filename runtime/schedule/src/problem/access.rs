//! Which accesses are known to meet in a bank of local memory, and so do not share a cycle.

use bowyer_machine::lir::{Alternative, Operand, Operation};
use bowyer_model::{Banks, Outcome, Target};
use smallvec::SmallVec;

/// What is known of the address of a load or a store.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    banks: Banks,
    size: u32,
    /// Present if immediates alone give it.
    address: Option<u32>,
    relative: Option<Relative>,
}

/// In iteration `k` the address is `base + offset + k * stride`, as in a footprint.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Relative {
    base: u32,
    offset: i32,
    stride: Option<i32>,
}

impl Access {
    /// Returns nothing on a tile without banks, or if the operation need not touch local memory.
    pub fn of(operation: &Operation, target: &Target) -> Option<Self> {
        let banks = target.datapath.banks?;
        let is_certain = |form: &Alternative| {
            let access = target.isa.operation(form.opcode).meaning.access();
            access.is_some_and(|it| it.guard.is_none())
        };
        let forms = || operation.alternatives.iter();
        let size = forms().map(|form| form.data_type.bytes()).min()?;
        forms().all(is_certain).then(|| Access {
            banks,
            size,
            address: forms().find_map(|form| address(form, target)),
            relative: operation.footprint.as_ref().map(|it| Relative {
                base: it.base,
                offset: it.offset,
                stride: it.stride,
            }),
        })
    }

    /// The same as [`Access::meets`], for two that issue in one row of a reservation table. In a
    /// kernel with this period, the one that is earlier in its iteration is of a later iteration.
    pub fn meets_at(&self, cycle: u32, other: (&Access, u32), period: Option<u32>) -> bool {
        let distance = period.map_or(0, |period| (cycle as i32 - other.1 as i32) / period as i32);
        self.meets(other.0, distance)
    }

    /// Whether it surely shares a bank with `other` of any iteration.
    pub fn always_meets(&self, other: &Access) -> bool {
        // An access has at most 16 bytes, so a gap that changes at all has left them within 32 steps.
        (0..=32).all(|distance| self.meets(other, distance))
    }

    /// Whether it surely shares a bank with `other` of `distance` iterations later.
    pub fn meets(&self, other: &Access, distance: i32) -> bool {
        let Banks { count, bytes } = self.banks;
        // An access that reaches into every bank meets all others.
        if self.size.max(other.size) > bytes.saturating_mul(u32::from(count) - 1) {
            return true;
        }
        if let (Some(own), Some(theirs)) = (self.address, other.address) {
            return self.banks.touched(own, self.size) & self.banks.touched(theirs, other.size)
                != 0;
        }
        // Whatever the base is, bytes that lie a whole number of periods apart are in one bank.
        let period = i64::from(bytes) * i64::from(count);
        self.gap_to(other, distance, period).is_some_and(|gap| {
            let gap = gap.rem_euclid(period);
            gap < self.size.into() || period - gap < other.size.into()
        })
    }

    /// How far `other` starts above this access, if that is always the same modulo `period`.
    fn gap_to(&self, other: &Access, distance: i32, period: i64) -> Option<i64> {
        let (own, other) = self.relative.zip(other.relative)?;
        let advance = match (own.stride, other.stride) {
            (Some(a), Some(b)) if (i64::from(a) - i64::from(b)) % period == 0 => {
                i64::from(b) * i64::from(distance)
            }
            (None, None) if distance == 0 => 0,
            _ => return None,
        };
        (own.base == other.base).then(|| i64::from(other.offset) - i64::from(own.offset) + advance)
    }
}

fn address(form: &Alternative, target: &Target) -> Option<u32> {
    let operation = target.isa.operation(form.opcode);
    let known = |(index, operand): (usize, &Operand)| match *operand {
        Operand::Immediate(number) => Some(operation.immediate(form.data_type, index, number)),
        _ => None,
    };
    let operands: SmallVec<[_; 4]> = form.operands.iter().enumerate().map(known).collect();
    match operation.evaluate(form.data_type, &operands, Default::default()) {
        Ok(Outcome::Load { address, .. } | Outcome::Store { address, .. }) => Some(address),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BANKS: Banks = Banks { count: 4, bytes: 4 };

    fn relative(offset: i32, stride: i32, size: u32) -> Access {
        let (base, stride) = (0, Some(stride));
        Access {
            banks: BANKS,
            size,
            address: None,
            relative: Some(Relative {
                base,
                offset,
                stride,
            }),
        }
    }

    #[test]
    fn accesses_meet_exactly_when_they_do_for_every_base_and_iteration() {
        let offsets = [-16, -3, 0, 1, 4, 8, 13, 32];
        let shapes = offsets.map(|at| [1, 2, 4].map(|size| [4, 20].map(|by| (at, by, size))));
        let shapes = shapes.as_flattened().as_flattened();
        let touched = |(at, by, size): (i32, i32, u32), base: i32, iteration: i32| {
            BANKS.touched((256 + base + at + by * iteration) as u32, size)
        };
        for (&a, &b) in shapes
            .iter()
            .flat_map(|a| shapes.iter().map(move |b| (a, b)))
        {
            for distance in -2..=2 {
                let meet = |base, k| touched(a, base, k) & touched(b, base, k + distance) != 0;
                let always = (0..16).all(|base| (0..4).all(|k| meet(base, k)));
                let known = relative(a.0, a.1, a.2).meets(&relative(b.0, b.1, b.2), distance);
                assert_eq!(known, always, "{a:?} and {b:?}, {distance} later");
            }
        }
    }

    #[test]
    fn strides_that_drift_apart_are_not_known_to_meet() {
        assert!(!relative(0, 4, 4).meets(&relative(0, 8, 4), 0));
        assert!(relative(0, 4, 4).meets(&relative(0, 8, 16), 0));
    }
}
