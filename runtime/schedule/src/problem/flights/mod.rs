//! Lets results and stores stay in flight across the borders between blocks.
//!
//! Such an operation is cut in two. The half that issues keeps its place in its block. Each successor
//! gets a *landing*: a task without an instruction, which starts in its first cycle and takes the rest of
//! the latency, the unit if that stays busy, and the result register. The engines then schedule every block
//! by itself, as before.
//!
//! A store may issue at any time, since landing early does no harm. A result must land in a known cycle,
//! so its operation is tied to one unit and to the block's end. What is in flight is settled here, by the
//! blocks' least lengths and their weights.

mod cut;
mod results;
mod stores;

use super::function::Problem;
use super::index::Block;
use super::network::Network;
use crate::settings::Objective;
use bowyer_machine::lir::{Exit, Function};

/// A longer block gains too little.
const MOST_TASKS: usize = 96;

impl Problem {
    /// Returns whether anything is now in flight.
    pub fn add_flights(&mut self, function: &Function, network: &Network) -> bool {
        // A pipeline starts and ends with nothing in flight.
        let is_plain = |block: Block| function.blocks[block].repeat.is_none();
        let is_open = |block: Block| {
            let exit = &function.blocks[block].exit;
            matches!(exit, Exit::Local { .. })
                && function.blocks[block].operations.len() <= MOST_TASKS
                && is_plain(block)
                && exit.edges().all(|it| is_plain(it.to))
        };
        let mut has_flights = false;
        for block in self.blocks.keys().filter(|&it| is_open(it)) {
            if self.objective == Objective::Time {
                has_flights |= stores::add(self, block, function, network);
                while results::add(self, block, &is_open, network) {
                    has_flights = true;
                }
            }
        }
        has_flights
    }
}
