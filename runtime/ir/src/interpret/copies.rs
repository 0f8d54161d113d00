//! The copies between local and common memory that a tile of a grid has in flight.

use super::Interpreter;
use super::bounds::Reach;
use super::memory::Step;
use bowyer_model::{GridCall, Transfer};
use std::collections::VecDeque;

/// The oldest comes first. Each has the bytes that it brings in.
#[derive(Default)]
pub struct Copies(VecDeque<(Transfer, Vec<u8>)>);

impl Copies {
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

impl Interpreter<'_> {
    /// The copies that it waits for must have been completed.
    pub(super) fn call_grid(&mut self, call: GridCall) -> Step<()> {
        let sent = match call {
            GridCall::Copy(it) if it.is_outward && it.bytes > 0 => {
                self.memory.bytes(it.local, it.bytes)?
            }
            _ => &mut [],
        };
        let received = self.output.call(call, sent)?;
        if let GridCall::Copy(transfer) = call {
            self.copies.0.push_back((transfer, received));
        }
        Ok(())
    }

    /// Completes all but the last so many.
    pub(super) fn complete_copies(&mut self, left: usize) -> Step<()> {
        let count = self.copies.0.len().saturating_sub(left);
        for (transfer, bytes) in self.copies.0.drain(..count).filter(|it| !it.1.is_empty()) {
            (self.memory.bytes(transfer.local, transfer.bytes)?).copy_from_slice(&bytes);
        }
        Ok(())
    }
}
