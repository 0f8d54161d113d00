//! Gives each spill slot a place, and proves that slots overlap neither each other nor the program's data.

use super::subject::{Place, Subject, Verdict};
use bowyer_machine::lir::FunctionId;
use std::collections::BTreeMap;

/// The spill slots met so far, which are known only by the addresses that moves use.
#[derive(Default)]
pub struct Slots {
    /// By first byte: the end, the owner and the place.
    bytes: BTreeMap<u32, (u32, FunctionId, Place)>,
    /// How many of them the current function has.
    pub count: u32,
}

impl Slots {
    pub fn place(
        &mut self,
        subject: &Subject,
        owner: FunctionId,
        address: u32,
        size: u32,
    ) -> Verdict<Place> {
        let end = address.saturating_add(size);
        let top = subject.listing.reserved.min(subject.target.datapath.memory);
        let is_kept = subject
            .target
            .datapath
            .reserved
            .overlaps(address.into(), size.into());
        if is_kept
            || address < subject.program.reserved
            || end > top
            || !address.is_multiple_of(size)
        {
            return Err(format!("address {address} is no place for a spill"));
        }
        match self.bytes.range(..end).next_back() {
            Some((&start, &(until, user, place))) if until > address => {
                let same = (start, until, user) == (address, end, owner);
                same.then_some(place)
                    .ok_or_else(|| format!("the spill slots at {start} and {address} overlap"))
            }
            _ => {
                let place = Place::from_u32(subject.first_slot().as_u32() + self.count);
                self.bytes.insert(address, (end, owner, place));
                self.count += 1;
                Ok(place)
            }
        }
    }
}
