//! What the checker is given, and the terms that all its parts use.

use super::filter::Filter;
use bowyer_machine::asm::{Instruction, Listing, RegisterNumbers};
use bowyer_machine::link_map::LinkMap;
use bowyer_machine::lir::Program;
use bowyer_model::{Register, Target};
use cranelift_entity::entity_impl;

/// An `Err` says why the listing is refused.
pub type Verdict<T = ()> = Result<T, String>;

/// A register or a spill slot. The registers come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(u32);
entity_impl!(Place, "place");

/// A listing, and the program that it should implement.
pub struct Subject<'a> {
    pub program: &'a Program,
    pub listing: &'a Listing,
    pub layout: &'a LinkMap,
    pub target: &'a Target,
    pub numbers: RegisterNumbers,
}

impl Subject<'_> {
    pub fn place(&self, register: Register) -> Place {
        Place(self.numbers.of(register))
    }

    /// The values that a register can hold.
    pub fn capacity(&self, register: Register) -> Filter {
        match register {
            Register::Result(unit) | Register::File(unit, _) => {
                Filter::up_to(self.target.unit(unit).width)
            }
            Register::Bus(_) => Filter::ALL,
            Register::State(file, _) => Filter::fitting(file.state),
        }
    }

    pub fn first_slot(&self) -> Place {
        Place(self.numbers.count())
    }

    /// The buses that are empty once this bundle has run.
    pub fn expiring_buses(&self, bundle: u32) -> impl Iterator<Item = Place> {
        let datapath = &self.target.datapath;
        let buses = if datapath.bus_holds {
            0
        } else {
            datapath.buses
        };
        (0..buses)
            .filter(move |&bus| !self.listing.writes_bus(bundle as usize, bus))
            .map(|bus| self.place(Register::Bus(bus)))
    }

    pub fn describe(&self, instruction: &Instruction, bundle: u32, cause: &str) -> String {
        let text = instruction.display(self.target);
        format!("`{text}` in bundle {bundle} {cause}")
    }
}
