//! Gives the base the local memory that the programs need, since a tile's memories are most of its area.

use crate::space::{Effort, Ending, Error, Space, Workload, catch_failure, reread};
use bowyer_model::{Datapath, Target};
use bowyer_specgen::design::TileFile;
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

const LEAST_BYTES: u32 = 1 << 10;

/// Unless the space says otherwise, it is the least power of two that the programs run in with an
/// eighth to spare, for the spills of other tiles.
pub fn fit(space: &mut Space, interrupt: &Arc<AtomicBool>) -> Result<(), Error> {
    let bytes = match space.limits.physical.memory {
        Some(bytes) => bytes,
        None if space.is_general => return Ok(()),
        None => {
            let needs: Vec<_> = space
                .programs
                .par_iter()
                .map(|it| need(it, &space.base, interrupt))
                .collect();
            if interrupt.load(Ordering::Relaxed) {
                return Err(Error::new("interrupted before any tile was measured"));
            }
            needs
                .into_iter()
                .try_fold(0, |most, it| it.map(|it| it.max(most)))?
        }
    };
    let base = with_memory(&space.base, bytes)?;
    for workload in &mut space.programs {
        workload.program = workload.text.prepare(&base)?;
    }
    space.base = base;
    Ok(())
}

/// A program with too small a heap may still finish, so its run must also show the same.
fn need(workload: &Workload, base: &Target, interrupt: &Arc<AtomicBool>) -> Result<u32, Error> {
    let run = |tile: &Target, base_cycles| -> Result<(u64, Ending), String> {
        catch_failure(|| {
            let program = workload
                .text
                .prepare(tile)?
                .compile(tile, &Effort::Draft.options(interrupt))?;
            workload.run(&program, Workload::run_options(base_cycles, interrupt))
        })
    };
    let (cycles, ending) = run(base, None).map_err(|error| workload.fails_on(base, &error))?;
    let is_enough = |&bytes: &u32| {
        let tile = with_memory(base, bytes - bytes / 8);
        tile.is_ok_and(|it| run(&it, Some(cycles)).is_ok_and(|it| it.1 == ending))
    };
    let sizes = (LEAST_BYTES.ilog2()..u32::BITS).map(|it| 1 << it);
    let mut smaller = sizes.take_while(|&it| it < base.datapath.memory);
    Ok(smaller.find(is_enough).unwrap_or(base.datapath.memory))
}

fn with_memory(tile: &Target, memory: u32) -> Result<Target, Error> {
    let datapath = &Datapath {
        memory,
        ..tile.datapath.clone()
    };
    Ok(reread(TileFile {
        datapath,
        ..TileFile::of(tile)
    })?
    .into_target())
}
