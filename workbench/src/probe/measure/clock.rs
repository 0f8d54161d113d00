//! Counts stalls, which change no result, with an operation that prints the cycle.

use crate::probe::error::Result;
use crate::probe::listing::Listing;
use crate::probe::outline::Form;
use crate::probe::session::Session;
use bowyer_model::{Behaviour, Expr, PrintItem};

#[derive(Clone, Copy)]
pub struct Clock {
    tell: Form,
    /// If `tell` does not end its line, this prints a 0 that does.
    end: Option<Form>,
}

impl Clock {
    /// The bundles that one reading takes.
    pub const BUNDLES: usize = 2;

    pub fn find(session: &Session) -> Option<Clock> {
        session
            .repertoire
            .simplest_forms()
            .into_iter()
            .find_map(|tell| {
                let operation = session.outline.operation(tell);
                let Behaviour::Print(items) = &operation.meaning.action else {
                    return None;
                };
                let (value, end) = match **items {
                    [PrintItem::Number(value)] => (value, Some(*session.prints.first()?)),
                    [PrintItem::Number(value), PrintItem::Literal(b'\n')] => (value, None),
                    _ => return None,
                };
                (operation.meaning.node(value).expr == Expr::Cycle).then_some(Clock { tell, end })
            })
    }

    pub fn read(self, listing: &mut Listing) {
        let next = listing.bundles() + Clock::BUNDLES;
        listing.issue(self.tell, &[]);
        if let Some(end) = self.end {
            listing.issue_immediates(end, &[0]);
        }
        listing.wait_until(next);
    }

    /// Runs a listing whose readings come in pairs. For each pair, gives the cycles between the end
    /// of the first reading and the start of the second. There are none if the listing fails.
    pub fn intervals(self, session: &mut Session, listing: &Listing) -> Result<Vec<u32>> {
        let answer = session.run(listing)?;
        let scale = if self.end.is_some() { 10 } else { 1 };
        let between =
            |pair: &[u32]| (pair[1] / scale).checked_sub(pair[0] / scale + Clock::BUNDLES as u32);
        let readings = if answer.accepted {
            answer.numbers()
        } else {
            Vec::new()
        };
        Ok(readings.chunks_exact(2).map_while(between).collect())
    }
}
