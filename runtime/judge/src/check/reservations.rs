//! The units and write ports that instructions take beyond their own cycle.

use super::subject::Verdict;
use bowyer_machine::asm::{Instruction, Kind};
use bowyer_model::{Target, UnitId};

/// Time is counted from the current bundle, so that a loop's state can come round again.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reservations {
    /// Each unit that is busy, with the cycles until it is free.
    units: Vec<(UnitId, u32)>,
    /// Each write on its way to a unit's file, with the cycles until it lands.
    writes: Vec<(UnitId, u32)>,
}

impl Reservations {
    pub fn issue(&mut self, instruction: &Instruction, target: &Target) -> Verdict {
        if let Kind::Main { unit, .. } = instruction.kind {
            if self.units.iter().any(|it| it.0 == unit) {
                return Err("issues on a unit that is still busy".into());
            }
            self.units.push((unit, instruction.occupancy(target)));
        }
        if let Some(write) = instruction.file_write(target) {
            if self.writes.contains(&write) {
                return Err("needs a write port that is taken".into());
            }
            self.writes.push(write);
        }
        Ok(())
    }

    /// Ends a cycle.
    pub fn tick(&mut self) {
        for taken in [&mut self.units, &mut self.writes] {
            taken.retain_mut(|(_, cycles)| {
                *cycles -= 1;
                *cycles > 0
            });
            taken.sort_unstable();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty() && self.writes.is_empty()
    }
}
