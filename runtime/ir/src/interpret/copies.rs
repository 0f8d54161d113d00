//! The copies between local and common memory that a tile of a grid has in flight.

use super::bounds::Reach;
use super::memory::{Memory, Step};
use bowyer_model::{GridCall, Transfer};
use std::collections::VecDeque;

/// The oldest comes first. Each has the bytes that it brings in.
#[derive(Default)]
pub struct Copies(VecDeque<(Transfer, Vec<u8>)>);

impl Copies {
    pub fn start(&mut self, transfer: Transfer, received: Vec<u8>) {
        self.0.push_back((transfer, received));
    }

    /// Completes all but the last so many.
    pub fn complete(&mut self, left: usize, memory: &mut Memory) -> Step<()> {
        let count = self.0.len().saturating_sub(left);
        for (transfer, bytes) in self.0.drain(..count).filter(|it| !it.1.is_empty()) {
            (memory.bytes(transfer.local, transfer.bytes)?).copy_from_slice(&bytes);
        }
        Ok(())
    }

    /// An access races with a copy of the same local bytes, unless both only read them.
    pub fn check(&self, reach: Reach, writes: bool) -> Step<()> {
        let end = |start: u32, bytes: u32| u64::from(start) + u64::from(bytes);
        let meets = |it: &Transfer| {
            u64::from(it.local.max(reach.address))
                < end(it.local, it.bytes).min(end(reach.address, reach.bytes))
        };
        let mut transfers = self.0.iter().map(|it| it.0);
        match transfers.find(|it| (writes || !it.is_outward) && meets(it)) {
            Some(it) => Err(format!(
                "a race: this {} touches local memory while the tile still {}",
                reach.kind,
                GridCall::Copy(it)
            )),
            None => Ok(()),
        }
    }
}
