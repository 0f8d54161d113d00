//! The cycle-accurate simulator. It reads the declared datapath and the operations' meanings.
//!
//! The listing is decoded once, into steps whose operands are numbered cells. As a run reaches them,
//! runs of bundles are translated to *superblocks* of simple ops, in which no timing is left to do.
//! A stall freezes the whole tile, so it only adds to the count of cycles. While the tile has several
//! streams, the same ops run a bundle at a time.

mod cells;
mod clock;
mod deadlock;
mod decode;
mod fast_path;
mod inner_loop;
mod lane_program;
mod link;
mod liveness;
mod load;
mod machine;
mod memory;
mod ops;
mod port;
mod races;
mod stalls;
mod stop;
mod streams;
mod superblock;
mod system;
#[cfg(test)]
mod tests;
mod tile;
mod trace;
mod unscheduled;
mod vector;
mod watch;

pub use load::{Start, start};
pub use races::{Access, Race};
pub use stalls::{Stall, Stalls};
pub use stop::{Awaited, Cause, Stop, Wait};
pub use streams::Stream;
pub use system::Waits;
pub use watch::{Moment, Settings};

use bowyer_ir::channel::{Channel, Log};
use bowyer_ir::input::{Input, Outputs};
use bowyer_machine::asm::Listing;
use bowyer_model::Target;
use system::System;
use tile::Tile;

#[derive(Debug)]
pub struct Finish {
    /// Those of the tile that ends last. The stalls are among them.
    pub cycles: u64,
    /// These two are the first tile's, but for the arrays in common memory.
    pub stalls: Stalls,
    pub outputs: Outputs,
    /// Each tile's own, if the listing uses the grid.
    pub tiles: Vec<TileFinish>,
    /// The cycles in which common memory has moved bytes.
    pub common_busy: u64,
    /// It is empty unless the listing uses the grid.
    pub common: Vec<u8>,
}

#[derive(Debug)]
pub struct TileFinish {
    pub cycles: u64,
    pub waits: Waits,
    /// Its arrays in common memory are as they were given.
    pub outputs: Outputs,
    pub log: Option<Log>,
}

/// Runs a listing, which must be legal, on each tile of its grid.
pub fn simulate<'a>(
    listing: &'a Listing,
    target: &'a Target,
    inputs: &[Input],
    output: &mut dyn Channel,
    mut settings: Settings,
) -> Result<Finish, Stop<'a>> {
    let mut code = decode::decode(listing, target);
    if settings.is_hardware {
        (code.cells.iter_mut()).for_each(|cell| _ = cell.get_or_insert(0));
    }
    let uses_grid = listing.uses_grid(target);
    let mut tiles = Vec::from_iter((0..listing.grid.tiles()).map(|it| Tile::new(it, &code)));
    let start = start(inputs, listing, target).map_err(Stop::Refused)?;
    let (values, common) = start.load(uses_grid, &mut tiles).map_err(Stop::Refused)?;
    let mut system = System::new(tiles, common, uses_grid && settings.checks_grid);
    system.run(&mut settings, output)?;

    let ends = system.members.iter().map(|it| it.tile.machine.cycle());
    let (cycles, first) = (ends.max().unwrap_or(0), &system.members[0].tile);
    if cycles > settings.cycle_limit {
        return Err(Stop::CycleLimit);
    }
    (system.members.iter()).for_each(|it| settings.show_end(&it.tile));
    (system.members.iter()).try_for_each(|it| it.tile.all_stores_landed())?;
    let collect = |tile: &Tile| {
        Outputs::collect(
            listing.result.as_ref(),
            inputs,
            &values,
            &tile.machine.memory.0,
        )
    };
    let (mut outputs, stalls) = (collect(first), first.machine.clock.stalls);
    if uses_grid {
        outputs.read_common(inputs, &values, &system.common.0);
    }
    let tiles = system.members.into_iter().filter(|_| uses_grid);
    let tiles = tiles.map(|it| TileFinish {
        cycles: it.tile.machine.cycle(),
        waits: it.waits,
        outputs: collect(&it.tile),
        log: it.log,
    });
    Ok(Finish {
        cycles,
        stalls,
        outputs,
        tiles: tiles.collect(),
        common_busy: system.busy,
        common: system.common.0,
    })
}
