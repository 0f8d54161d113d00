//! The measurements that one compiler has made.

use super::candidate::{Cycles, Failure, Outcome, TileId};
use super::space::Space;
use super::usage::Usage;
use super::workload::{Engine, Measurement};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Default)]
pub struct Measurements(pub HashMap<Key, Measurement>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Key {
    /// The tile's digest, as text, since many readers of JSON round large numbers.
    tile: String,
    program: usize,
    solver: Engine,
}

impl Key {
    pub fn new(tile: TileId, program: usize, solver: Engine) -> Self {
        Key {
            tile: format!("{:016x}", tile.0),
            program,
            solver,
        }
    }
}

impl Measurements {
    pub fn get(&self, tile: TileId, program: usize, engine: Engine) -> Option<&Measurement> {
        self.0.get(&Key::new(tile, program, engine))
    }

    /// Whether any program has been measured on this tile.
    pub fn has_tried(&self, space: &Space, tile: TileId) -> bool {
        (0..space.programs.len()).any(|program| self.get(tile, program, Engine::Fast).is_some())
    }

    /// There is none until every program has been measured on the tile.
    pub fn outcome(&self, space: &Space, tile: TileId, engine: Engine) -> Option<Outcome> {
        let result = |program| match self.get(tile, program, engine)? {
            Measurement::Ran {
                cycles, returned, ..
            } => Some(Ok((*cycles, returned.clone()))),
            Measurement::Failed(error) => Some(Err(Failure {
                program,
                error: error.clone(),
            })),
        };
        let results: Option<Vec<_>> = (0..space.programs.len()).map(result).collect();
        let runs: Result<(Vec<u64>, Vec<_>), Failure> = results?.into_iter().collect();
        Some(runs.map(|(by_program, returned)| Cycles {
            returned,
            mean: space.mean(&by_program),
            by_program,
            solver: engine.solver(),
        }))
    }

    /// What each screening run used, with the factor that makes its counts shares of the whole time.
    pub fn usage(&self, space: &Space, tile: TileId) -> Vec<(f64, Usage)> {
        let programs = space.programs.iter().enumerate();
        let runs = programs.filter_map(|(program, workload)| {
            match self.get(tile, program, Engine::Fast)? {
                Measurement::Ran { cycles, usage, .. } => {
                    Some((workload.share / (*cycles).max(1) as f64, usage.clone()))
                }
                Measurement::Failed(_) => None,
            }
        });
        runs.collect()
    }
}
