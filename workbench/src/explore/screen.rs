//! Measures a program on a tile. Screening does no work twice that two tiles have in common:
//!
//! | work | is shared by the tiles with |
//! |---|---|
//! | reading and scalar optimisation | any datapath |
//! | the rest of optimisation | the same outline |
//! | a run, to count the blocks | the same optimised code |
//!
//! What is shared depends only on what the tiles have in common, so their order changes no figure.

use super::candidate::{Candidate, TileId};
use super::counting::Profile;
use super::measurements::Measurement;
use super::outline::outline;
use super::usage::Usage;
use crate::analyze::Counts;
use crate::space::{Effort, Space, Workload, catch_failure, digest};
use bowyer_model::Target;
use bowyer_runtime::inspect::{self, Code};
use bowyer_runtime::{Error, Lowered, Optimised, Program, RunOptions};
use rayon::prelude::*;
use std::collections::HashMap;
use std::hash::Hash;
use std::io::sink;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// With more than so many programs in the cache of outlines or of profiles, it starts afresh.
const MOST_KEPT: usize = 2000;

pub struct Screen<'s> {
    space: &'s Space,
    interrupt: Arc<AtomicBool>,
    tiles: Cache<TileId, Tile>,
    outlines: Cache<TileId, Outline>,
    profiles: Mutex<HashMap<(usize, u64, u64), Arc<Profile>>>,
}

type Cache<Key, Value> = Mutex<HashMap<Key, Arc<OnceLock<Arc<Value>>>>>;

pub struct Tile {
    pub target: Result<Target, String>,
    outline: OnceLock<Arc<Outline>>,
    /// By program, from the test of a proposal until it is scheduled.
    lowered: Vec<Mutex<Option<(Lowered, u64)>>>,
}

struct Outline {
    target: Result<Target, String>,
    /// By program, with a digest of its IR.
    programs: Vec<OnceLock<Result<(Optimised, u64), String>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|it| it.into_inner())
}

fn cached<Key: Eq + Hash, Value>(
    cache: &Cache<Key, Value>,
    key: Key,
    make: impl FnOnce() -> Value,
) -> Arc<Value> {
    let cell = lock(cache).entry(key).or_default().clone();
    cell.get_or_init(|| Arc::new(make())).clone()
}

impl<'s> Screen<'s> {
    pub fn new(space: &'s Space, interrupt: &Arc<AtomicBool>) -> Self {
        Screen {
            space,
            interrupt: interrupt.clone(),
            tiles: Mutex::default(),
            outlines: Mutex::default(),
            profiles: Mutex::default(),
        }
    }

    pub fn tile(&self, tile: &Candidate) -> Arc<Tile> {
        cached(&self.tiles, tile.id, || Tile {
            target: (tile.target(self.space))
                .map(|it| self.with_room(it))
                .map_err(|it| it.to_string()),
            outline: OnceLock::new(),
            lowered: self
                .space
                .programs
                .iter()
                .map(|_| Mutex::default())
                .collect(),
        })
    }

    /// Where code memory is sized to the programs, one that overflows it must compile, to show by how much.
    fn with_room(&self, mut target: Target) -> Target {
        target
            .datapath
            .code_memory
            .take_if(|_| self.space.fits_code_memory());
        target
    }

    /// Frees the tiles so far, and the rest if it has grown large.
    pub fn forget(&self) {
        lock(&self.tiles).clear();
        let (mut outlines, mut profiles) = (lock(&self.outlines), lock(&self.profiles));
        if outlines.len() * self.space.programs.len() > MOST_KEPT {
            outlines.clear();
        }
        if profiles.len() > MOST_KEPT {
            profiles.clear();
        }
    }

    /// Selects the operations of every program that is searched on. Scheduling those succeeds on every
    /// valid tile. An error comes with its program.
    pub fn try_compiling(&self, tile: &Candidate) -> Result<(), (usize, String)> {
        let built = self.tile(tile);
        let lower = |program: usize| {
            let lowered = self
                .lower(tile, &built, program)
                .map_err(|it| (program, it))?;
            *lock(&built.lowered[program]) = Some(lowered);
            Ok(())
        };
        let outcomes: Vec<_> = (0..self.space.searched().len())
            .into_par_iter()
            .map(lower)
            .collect();
        outcomes.into_iter().collect()
    }

    /// With the digest of the IR that it comes from.
    fn lower(
        &self,
        tile: &Candidate,
        built: &Tile,
        program: usize,
    ) -> Result<(Lowered, u64), String> {
        if let Some(lowered) = lock(&built.lowered[program]).take() {
            return Ok(lowered);
        }
        let (target, options) = (
            built.target.as_ref()?,
            Effort::Draft.options(&self.interrupt),
        );
        let shared = built.outline.get_or_init(|| {
            let rough = Candidate::new(
                self.space,
                outline(self.space, &tile.datapath),
                String::new(),
            );
            cached(&self.outlines, rough.id, || Outline {
                target: rough.target(self.space).map_err(|it| it.to_string()),
                programs: self
                    .space
                    .programs
                    .iter()
                    .map(|_| OnceLock::new())
                    .collect(),
            })
        });
        let optimise = |target: &Target| {
            let optimised = catch_failure(|| {
                self.space.programs[program]
                    .program
                    .optimise(target, &options)
            })?;
            let digest = digest(&optimised.content());
            Ok((optimised, digest))
        };
        let lower = |(optimised, digest): &(Optimised, u64)| {
            Ok((
                catch_failure(|| optimised.lower(target, &options))?,
                *digest,
            ))
        };
        // Whether a loop is mapped depends on the tile's own clusters.
        if tile.datapath.sequencers() > 1 {
            return lower(&optimise(target)?);
        }
        let rough = shared.programs[program].get_or_init(|| optimise(shared.target.as_ref()?));
        // An error must be that of the tile itself.
        (rough.as_ref().map_err(String::clone).and_then(lower))
            .or_else(|_| lower(&optimise(target)?))
    }

    /// `base_cycles` limit the run, if they are known.
    pub fn measure(
        &self,
        tile: &Candidate,
        program: usize,
        effort: Effort,
        base_cycles: Option<u64>,
    ) -> Measurement {
        let (built, run) = (
            self.tile(tile),
            Workload::run_options(base_cycles, &self.interrupt),
        );
        let measure = || {
            let (target, options) = (built.target.as_ref()?, effort.options(&self.interrupt));
            if effort == Effort::Draft {
                let (lowered, code) = self.lower(tile, &built, program)?;
                return catch_failure(|| {
                    self.count(&lowered.schedule(target, &options)?, (program, code), &run)
                });
            }
            let workload = &self.space.programs[program];
            catch_failure(|| verify(&workload.program.compile(target, &options)?, workload, run))
        };
        measure().unwrap_or_else(Measurement::Failed)
    }

    fn count(
        &self,
        compiled: &Program,
        (program, ir): (usize, u64),
        run: &RunOptions,
    ) -> Result<Measurement, Error> {
        let (mut code, arguments) = (
            inspect::code(compiled),
            &self.space.programs[program].arguments,
        );
        let simulate = || Counts::measure(compiled, arguments, &mut sink(), run).map(|it| it.0);
        // No profile tells the stalls at banks or for the grid, or each stream's share of a loop.
        let has_streams = code.blocks.iter().any(|it| it.stream.is_some());
        if has_streams
            || inspect::uses_grid(compiled)
            || inspect::target(compiled).datapath.banks.is_some()
        {
            return Ok(measurement(compiled, &code, &simulate()?, None));
        }
        let sizes = String::from_iter(
            code.blocks
                .iter()
                .map(|it| if it.bundles.is_empty() { '0' } else { '1' }),
        );
        let key = (
            program,
            ir,
            digest(&(inspect::control_flow(compiled) + &sizes)),
        );
        let known = lock(&self.profiles).get(&key).cloned();
        let profile = match known {
            Some(profile) => profile,
            None => Arc::new(Profile::of(&code, &simulate()?)),
        };
        lock(&self.profiles).insert(key, profile.clone());
        let counts = profile.count(&mut code);
        Ok(measurement(compiled, &code, &counts, None))
    }
}

/// Simulates, and compares the run with the interpreter's.
fn verify(
    compiled: &Program,
    workload: &Workload,
    mut run: RunOptions,
) -> Result<Measurement, Error> {
    run.verify = true;
    let (counts, report) = Counts::measure(compiled, &workload.arguments, &mut sink(), &run)?;
    let returned = report.result.map(|it| it.to_string());
    Ok(measurement(
        compiled,
        &inspect::code(compiled),
        &counts,
        returned,
    ))
}

fn measurement(
    compiled: &Program,
    code: &Code,
    counts: &Counts,
    returned: Option<String>,
) -> Measurement {
    Measurement::Ran {
        cycles: counts.cycles(0..code.bundles.len()) as u64,
        usage: Box::new(Usage::new(compiled, code, counts)),
        returned,
    }
}
