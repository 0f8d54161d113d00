//! The cycles in which the tile is frozen.

use std::fmt;

/// The cycles of a run in which no bundle issued, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stalls {
    pub branch: u64,
    pub bank: u64,
    pub grid: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// A taken branch waits for its latency.
    Branch,
    /// Accesses of one bundle take turns at a bank.
    Bank,
    /// The tile waits for a copy, or at the barrier.
    Grid,
}

impl Stalls {
    #[inline(always)]
    pub fn total(self) -> u64 {
        self.branch + self.bank + self.grid
    }

    /// The cause of each cycle that one bundle has added to `before`. Its accesses come first.
    pub(super) fn since(self, before: Stalls) -> impl Iterator<Item = Stall> {
        let bank = (before.bank..self.bank).map(|_| Stall::Bank);
        bank.chain((before.branch..self.branch).map(|_| Stall::Branch))
            .chain((before.grid..self.grid).map(|_| Stall::Grid))
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Stall::Branch => "taken branch",
            Stall::Bank => "bank conflict",
            Stall::Grid => "grid",
        })
    }
}

/// The accesses of one bundle that wait at each bank.
#[derive(Default)]
pub(super) struct BankQueues {
    tick: u64,
    /// Entry n has a bit for each bank at which more than n accesses wait.
    deeper_than: Vec<u64>,
}

impl BankQueues {
    /// What the accesses of this bundle have stalled for so far.
    pub fn stall_of(&self, tick: u64) -> u64 {
        match self.tick == tick {
            true => self.deeper_than.len().saturating_sub(1) as u64,
            false => 0,
        }
    }

    /// Adds an access to these banks. Returns the cycles by which that makes the stall longer.
    pub fn join(&mut self, tick: u64, mut banks: u64) -> u64 {
        if std::mem::replace(&mut self.tick, tick) != tick {
            self.deeper_than.clear();
        }
        for level in &mut self.deeper_than {
            (*level, banks) = (*level | banks, *level & banks);
        }
        if banks == 0 {
            return 0;
        }
        self.deeper_than.push(banks);
        (self.deeper_than.len() > 1).into()
    }
}
