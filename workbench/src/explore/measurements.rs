//! What one compiler has proposed and measured.

use super::candidate::{Failure, Figures, Outcome, TileId};
use super::usage::Usage;
use crate::space::{Effort, Space};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

pub struct Measurements {
    /// How the tiles were screened. Version 1 of the journal has the fast solver's runs, and no proposals.
    pub screening: Effort,
    pub runs: HashMap<Key, Measurement>,
    /// By turn.
    pub proposals: BTreeMap<usize, Proposal>,
    pub syntheses: HashMap<TileId, Synthesis>,
    /// The tiles whose Verilog has run every program, or else the first difference.
    pub comparisons: HashMap<TileId, Result<(), String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Key {
    pub tile: TileId,
    pub program: usize,
    #[serde(rename = "solver")]
    pub effort: Effort,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measurement {
    Ran {
        cycles: u64,
        usage: Box<Usage>,
        /// The result, as `run` shows it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        returned: Option<String>,
    },
    Failed(String),
}

/// What came of one turn of the search.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Proposal {
    Tile {
        /// Its YAML, without a name and an instruction set.
        datapath: String,
        origin: String,
    },
    /// No tile was new and valid. If some could not compile a program, this has the first error.
    Skipped(Option<Failure>),
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Synthesis {
    pub library: String,
    pub logic_area: f64,
    /// It is an estimate, even here.
    pub memory_area: f64,
    pub period_ns: f64,
}

impl Measurement {
    pub fn usage(&self) -> Option<&Usage> {
        match self {
            Measurement::Ran { usage, .. } => Some(usage),
            Measurement::Failed(_) => None,
        }
    }

    pub fn cycles(&self) -> Result<u64, String> {
        match self {
            Measurement::Ran { cycles, .. } => Ok(*cycles),
            Measurement::Failed(error) => Err(error.clone()),
        }
    }
}

impl Measurements {
    pub fn new(screening: Effort) -> Self {
        Measurements {
            screening,
            runs: HashMap::new(),
            proposals: BTreeMap::new(),
            syntheses: HashMap::new(),
            comparisons: HashMap::new(),
        }
    }

    pub fn get(&self, tile: TileId, program: usize, effort: Effort) -> Option<&Measurement> {
        self.runs.get(&Key {
            tile,
            program,
            effort,
        })
    }

    /// Whether any program has been screened on this tile.
    pub fn has_tried(&self, space: &Space, tile: TileId) -> bool {
        (0..space.searched().len()).any(|program| self.get(tile, program, self.screening).is_some())
    }

    /// There is none until every program that is searched on has been measured on the tile.
    pub fn outcome(&self, space: &Space, tile: TileId, effort: Effort) -> Option<Outcome> {
        let all = (0..space.searched().len()).map(|program| self.get(tile, program, effort));
        let (mut by_program, mut results, mut code_bytes) = (Vec::new(), Vec::new(), 0);
        for (program, measurement) in all.collect::<Option<Vec<_>>>()?.into_iter().enumerate() {
            match measurement {
                Measurement::Ran {
                    cycles,
                    usage,
                    returned,
                } => {
                    by_program.push(*cycles);
                    results.push(returned.clone());
                    code_bytes = usage.code_bytes.max(code_bytes);
                }
                Measurement::Failed(error) => {
                    let error = error.clone();
                    return Some(Err(Failure { program, error }));
                }
            }
        }
        Some(Ok(Figures {
            mean: space.mean(by_program.iter().map(|&it| it as f64)),
            by_program,
            returned: results,
            code_bytes,
            energy_pj: None,
            effort,
        }))
    }

    /// What each of these programs used, with the factor that makes its counts shares of the whole time.
    pub fn usage(&self, space: &Space, tile: TileId, effort: Effort) -> Vec<(f64, &Usage)> {
        let programs = space.searched().iter().enumerate();
        let runs =
            programs.filter_map(
                |(program, workload)| match self.get(tile, program, effort)? {
                    Measurement::Ran { cycles, usage, .. } => {
                        Some((workload.share / (*cycles).max(1) as f64, &**usage))
                    }
                    Measurement::Failed(_) => None,
                },
            );
        runs.collect()
    }

    /// What the programs that are only checked use of the base.
    pub fn checked_usage(&self, space: &Space, base: TileId) -> impl Iterator<Item = &Usage> {
        let checked = space.searched().len()..space.programs.len();
        checked.filter_map(move |program| self.get(base, program, Effort::Draft)?.usage())
    }
}
