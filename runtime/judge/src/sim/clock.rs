//! How far a run has come.

use super::ops::Elapsed;
use super::stalls::{BankQueues, Stalls};
use bowyer_model::Banks;

/// A superblock's bundles and branches are counted when it is left, and its bank conflicts at once.
#[derive(Default)]
pub struct Clock {
    /// The bundles that have issued. A stall freezes the tile, so all its timing is counted in these.
    pub tick: u64,
    pub stalls: Stalls,
    banks: Option<Banks>,
    queues: BankQueues,
}

impl Clock {
    pub fn new(banks: Option<Banks>) -> Clock {
        Clock {
            banks,
            ..Clock::default()
        }
    }

    pub fn tick_at(&self, elapsed: Elapsed) -> u64 {
        self.tick + u64::from(elapsed.bundles)
    }

    /// The cycle in which the bundle starts that is so far into the current superblock.
    pub fn cycle_at(&self, elapsed: Elapsed) -> u64 {
        let tick = self.tick_at(elapsed);
        tick + u64::from(elapsed.stalls) + self.stalls.total() - self.queues.stall_of(tick)
    }

    #[inline(never)]
    pub fn visit_banks(&mut self, elapsed: Elapsed, address: u32, bytes: u32) {
        if let Some(banks) = self.banks {
            self.stalls.bank += self
                .queues
                .join(self.tick_at(elapsed), banks.touched(address, bytes));
        }
    }
}
