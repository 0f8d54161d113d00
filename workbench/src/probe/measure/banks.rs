//! Finds the banks of local memory, from the distances at which two accesses of one bundle stall.

use super::clock::Clock;
use crate::probe::error::Result;
use crate::probe::listing::Listing;
use crate::probe::outline::Form;
use crate::probe::session::Session;
use bowyer_model::Banks;
use bowyer_specgen::design::{BANKS, DEFAULT_BANK_BYTES};

/// For address 0 and each power of two from 4 up, whether an access there holds up one at 0. It is
/// empty if no two units access memory, since banks then change nothing.
pub struct Conflicts(Vec<(u32, bool)>);

/// `None` if stalls cannot be counted.
pub fn conflicts(
    session: &mut Session,
    clock: Option<Clock>,
    memory: u32,
) -> Result<Option<Conflicts>> {
    let Some([load, other]) = two_accesses(session) else {
        return Ok(Some(Conflicts(Vec::new())));
    };
    let Some(clock) = clock else {
        return Ok(None);
    };
    let powers = (2..32).map(|power| 1 << power);
    let addresses = Vec::from_iter(
        [0].into_iter()
            .chain(powers.take_while(|it| it + 4 <= memory)),
    );
    let mut listing = Listing::new(session.outline);
    for &address in &addresses {
        clock.read(&mut listing);
        listing.issue_immediates(load, &[address, 0]);
        listing.join();
        listing.issue_immediates(other, &[0; 3]);
        listing.drain();
        clock.read(&mut listing);
    }
    let unstalled = listing.bundles() / addresses.len() - 2 * Clock::BUNDLES;
    let intervals = clock.intervals(session, &listing)?;
    let stalls = intervals.iter().map(|&cycles| cycles as usize > unstalled);
    let is_complete = intervals.len() == addresses.len();
    Ok(is_complete.then(|| Conflicts(addresses.into_iter().zip(stalls).collect())))
}

/// A load, and a load or a store on another unit. Neither is wider than a bank can be narrow.
fn two_accesses(session: &Session) -> Option<[Form; 2]> {
    let (outline, roles) = (session.outline, session.outline.isa.roles);
    let forms = outline
        .units()
        .flat_map(|it| session.repertoire.forms_of(it));
    let forms: Vec<_> = forms.filter(|it| it.data_type.bytes() <= 4).collect();
    let load = *forms.iter().find(|it| it.opcode == roles.load)?;
    let is_other =
        |it: &&Form| it.unit != load.unit && [roles.load, roles.store].contains(&it.opcode);
    Some([load, *forms.iter().find(is_other)?])
}

impl Conflicts {
    /// Addresses in different banks are those from `bytes` up to, but without, `count * bytes`.
    pub fn banks(&self) -> Option<Banks> {
        let mut apart = self.0.iter().filter(|it| !it.1).map(|it| it.0).peekable();
        let bytes = apart.peek().copied().unwrap_or(DEFAULT_BANK_BYTES);
        let count = (1 << apart.count()).min(u32::from(*BANKS.end())) as u16;
        self.0.first()?.1.then_some(Banks { count, bytes })
    }

    /// Whether these banks would stall the same accesses.
    pub fn agree_with(&self, banks: Option<Banks>) -> bool {
        let meets = |address| banks.is_some_and(|it| it.touched(0, 1) == it.touched(address, 1));
        self.0
            .iter()
            .all(|&(address, stalls)| meets(address) == stalls)
    }
}
