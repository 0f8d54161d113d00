//! How often each block runs in one call, from the chances on the edges, after Wu and Larus.
//!
//! Inner loops go first. One run of a loop's header is followed round the loop to find how likely control
//! is to come back, and the header then runs `1 / (1 - that)` times for each entry.

use super::control_flow::ControlFlow;
use bowyer_ir::{Block, Function, HIGHEST_FREQUENCY};
use cranelift_entity::SecondaryMap;

/// A loop that seems never to end is taken to run this often.
const ENDLESS: f64 = 1e3;

pub type Frequencies = SecondaryMap<Block, f64>;

/// Edges without chances are equally likely.
pub fn propagate(function: &Function, flow: &ControlFlow) -> Frequencies {
    let (mut trips, mut frequencies) = (SecondaryMap::with_default(1.0), Frequencies::new());
    for (_, data) in flow.loops.iter() {
        let leaving = 1.0 - spread(function, flow, &data.blocks, &trips, &mut frequencies);
        trips[data.header] = if leaving > 1e-9 {
            1.0 / leaving
        } else {
            ENDLESS
        };
    }
    spread(function, flow, &flow.cfg.order, &trips, &mut frequencies);
    frequencies
}

/// Follows one run of the first of these blocks through them. Returns how much of it comes back there.
fn spread(
    function: &Function,
    flow: &ControlFlow,
    blocks: &[Block],
    trips: &SecondaryMap<Block, f64>,
    frequencies: &mut Frequencies,
) -> f64 {
    blocks.iter().for_each(|&it| frequencies[it] = 0.0);
    frequencies[blocks[0]] = 1.0;
    let mut returning = 0.0;
    for &block in blocks {
        let own = (frequencies[block] * trips[block]).min(HIGHEST_FREQUENCY);
        frequencies[block] = own;
        let terminator = &function.blocks[block].terminator;
        let count = terminator.edges().count();
        let chances = (terminator.chances()).unwrap_or_else(|| vec![1.0 / count as f64; count]);
        for (to, chance) in terminator.successors().zip(chances) {
            if flow.cfg.rank(to) > flow.cfg.rank(block) {
                frequencies[to] += own * chance;
            } else if to == blocks[0] {
                returning += own * chance;
            }
        }
    }
    returning
}
