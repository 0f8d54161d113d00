//! Makes separate programs of the code that runs in lockstep and of that which each stream runs, so that
//! each is lowered and scheduled for a tile with one sequencer. They share one layout of memory.
//!
//! | step | what it does |
//! |---|---|
//! | `split` | the workers' arguments go through memory, and their calls become calls of one empty *gate* |
//! | `join` | after scheduling: one program again, in which the gate forks the streams and waits for them |

mod join;
mod renumber;
mod signals;
mod split;

pub use join::{Scheduled, join};
pub use split::split;

use bowyer_ir::TileOp;
use bowyer_machine::lir;
use bowyer_model::{DataType, Target};
use signals::Signals;

/// One stream's share of a program. The first is for the tile's first cluster, and so on.
pub enum Stream {
    Own(lir::Program),
    /// It runs the same code as this earlier one, on its own units and with its own spill slots.
    Like(usize),
}

/// The operation that draws tickets, if so many of the tile's clusters can run mapped loops.
pub fn ticket(target: &Target, streams: usize) -> Option<TileOp> {
    Signals::find(target, streams)?;
    let draws = |&opcode: &_| {
        let mut clusters = target.clusters[..streams].iter();
        target.isa.operation(opcode).is_ticket()
            && clusters.all(|it| {
                it.tables
                    .placements_at(&target.isa, opcode, DataType::U32)
                    .next()
                    .is_some()
            })
    };
    let opcode = target.isa.opcodes().find(draws)?;
    Some(TileOp::of(target.isa.operation(opcode), DataType::U32))
}
