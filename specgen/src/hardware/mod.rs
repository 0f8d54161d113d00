//! Derives a tile's hardware from its meanings, for `emit/verilog` to print and the cost model to price.
//!
//! Each operation at each type is a *form*. `form` and `lower` make a circuit of it, `stages` spreads
//! that over its latency, and `bind` merges the circuits of all a unit's forms into one [`UnitDesign`].
//! docs/internals/hardware.md gives the reasons.

mod arithmetic;
mod bind;
mod bits;
mod circuit;
mod form;
mod hub;
mod lower;
mod memories;
mod mux;
mod operator;
mod paths;
pub(crate) mod request;
mod sink;
mod stages;
mod unit;

pub(crate) use bits::resized;
pub use bits::{Bit, Bits, Signal};
pub use hub::Hub;
pub use memories::{CodeMemory, LocalMemory, Sram};
pub use mux::Mux;
pub use operator::{LANE_SIZES, OperatorKind};
pub use sink::{Destination, Port, Sink, state_bits};
pub use unit::{FormUse, Operator, UnitDesign, Write};

use bowyer_model::{Slot, SlotKind, Target, Unit, UnitId};

/// All that is decided about a tile's hardware, beyond its encoding.
pub struct Design {
    /// A unit that runs no operation is in none.
    pub kinds: Vec<UnitDesign>,
    pub memory: LocalMemory,
    pub code: CodeMemory,
    /// `None` if the tile cannot be part of a grid.
    pub hub: Option<Hub>,
}

impl Design {
    pub fn of(target: &Target) -> Design {
        let hub = Hub::of(target);
        let memory = LocalMemory::of(target, hub.map(|it| it.bytes));
        let (mut kinds, mut keys) = (Vec::<UnitDesign>::new(), Vec::new());
        for (unit, slot) in main_slots(target) {
            let key = kind_key(target.unit(unit), slot);
            match keys.iter().position(|it| *it == key) {
                Some(index) => kinds[index].members.push(unit),
                None => {
                    keys.push(key);
                    kinds.push(bind::bind(
                        target,
                        unit,
                        slot,
                        u16::from(!memory.on_falling_edge),
                    ));
                }
            }
        }
        Design {
            kinds,
            memory,
            code: CodeMemory::of(target),
            hub,
        }
    }

    pub fn kind_of(&self, unit: UnitId) -> Option<&UnitDesign> {
        self.kinds.iter().find(|it| it.members.contains(&unit))
    }
}

/// Each unit that runs operations, with their slot.
pub fn main_slots(target: &Target) -> impl Iterator<Item = (UnitId, &Slot)> {
    target
        .encoding
        .slots
        .iter()
        .filter_map(|slot| match slot.kind {
            SlotKind::Main(unit) => Some((unit, slot)),
            _ => None,
        })
}

/// Equal for units that are built alike. Their links and files lie outside them.
fn kind_key(unit: &Unit, slot: &Slot) -> Unit {
    let names_registers = !slot.indices.is_empty();
    Unit {
        sequencer: 0,
        neighbours: Default::default(),
        registers: if names_registers { unit.registers } else { 0 },
        ..unit.clone()
    }
}
