//! Random tiles, down to the least that `check` accepts.

mod design;
mod keys;
mod scale;
mod sequencers;

pub use design::{Design, ISA_FILE, Unit};
pub use scale::{ANY, EXTREME, ROOMY, SMALL, Scale};

use crate::choice::{percent, pick};
use crate::features::{Feature, Features};
use bowyer_model::Target;
use bowyer_specgen::{Error, Spec};
use fastrand::Rng;
use std::sync::{Arc, LazyLock};

static BLACK_ARROW: LazyLock<Tile> =
    LazyLock::new(|| Tile::built_in(include_str!("../../../../specs/tiles/black-arrow.yaml")));
static DSP: LazyLock<Tile> =
    LazyLock::new(|| Tile::built_in(include_str!("../../../../specs/tiles/dsp.yaml")));
static XIMD: LazyLock<Tile> =
    LazyLock::new(|| Tile::built_in(include_str!("../../../../specs/tiles/ximd.yaml")));

/// A valid tile, as declared and as expanded.
#[derive(Clone)]
pub struct Tile {
    pub design: Design,
    pub target: Arc<Target>,
}

impl Tile {
    /// With the built-in instruction set, and none of the [`Features`].
    pub fn random(rng: &mut Rng, scale: &Scale) -> Tile {
        // Drawn once, since tiles with no bus are refused more often than the rest.
        let buses = pick(rng, scale.buses);
        loop {
            if let Some(tile) = Tile::valid(Design::random(rng, scale, buses)) {
                return tile;
            }
        }
    }

    /// # Panics
    /// If the loader refuses a random instruction set, or every tile with these features.
    pub fn with(features: Features, rng: &mut Rng, scale: &Scale) -> Tile {
        const BASES: usize = 50;
        const TRIES_PER_BASE: usize = 6;
        let mut refusal = String::new();
        for _ in 0..BASES {
            let base = Tile::random(rng, scale);
            if features == Features::NONE {
                return base;
            }
            for _ in 0..TRIES_PER_BASE {
                let mut design = base.design.clone();
                keys::add(&mut design, features, rng, scale);
                match Tile::load(design) {
                    Ok(tile) => return tile,
                    Err(error) => refusal = error.to_string(),
                }
                assert!(!refusal.contains(&format!("{ISA_FILE}:")), "{refusal}");
            }
        }
        panic!("no valid tile was found; the last refusal was\n{refusal}")
    }

    /// A tile for loop nests, with its features. Most keep their wide vectors, and some are built in.
    pub fn for_vectors(allowed: Features, rng: &mut Rng) -> (Tile, Features) {
        let some = allowed.some(rng);
        let gains_vectors = allowed.has(Feature::Simd) && percent(rng, 60);
        let more = some.iter().chain(gains_vectors.then_some(Feature::Simd));
        let (features, scale) = match rng.u8(..10) {
            0 | 1 => return (BLACK_ARROW.clone(), Features::NONE),
            2 | 3 => return (DSP.clone(), Features::NONE),
            4 | 5 => (more.collect(), &ANY),
            _ => (more.filter(|&it| it != Feature::Narrow).collect(), &ROOMY),
        };
        (Tile::with(features, rng, scale), features)
    }

    /// A tile with several sequencers, and its features. Some are built in.
    pub fn for_streams(allowed: Features, rng: &mut Rng) -> (Tile, Features) {
        if percent(rng, 15) {
            return (XIMD.clone(), Features::NONE);
        }
        loop {
            let features = if percent(rng, 25) {
                Features::NONE
            } else {
                allowed.some(rng)
            };
            let scale = pick(rng, &[&ROOMY, &ROOMY, &ANY, &SMALL]);
            let one = Tile::with(features, rng, scale).design;
            if let Some(tile) = Tile::valid(sequencers::repeated(&one, rng)) {
                return (tile, features);
            }
        }
    }

    /// With what only its hardware feels: memories of other sizes, and often operations on floats. It
    /// always has an instruction set of its own.
    pub fn for_hardware(&self, rng: &mut Rng) -> Tile {
        loop {
            let mut design = self.design.clone();
            let local = pick(rng, &[1 << 16, 1 << 17, 70_001]);
            design.memories = Some((local, pick(rng, &[1 << 18, 300_007])));
            if design.isa_file().is_none() || percent(rng, 30) {
                crate::isa::add_floats(&mut design.extension, rng);
            }
            if let Some(tile) = Tile::valid(design) {
                return tile;
            }
        }
    }

    fn built_in(file: &'static str) -> Tile {
        let design = Design {
            built_in: Some(file),
            bus_holds: true,
            ..Design::default()
        };
        Tile::valid(design).expect("a built-in tile is valid")
    }

    pub fn valid(design: Design) -> Option<Tile> {
        Tile::load(design).ok()
    }

    fn load(design: Design) -> Result<Tile, Error> {
        let folder = tempfile::tempdir().expect("a temporary folder can be made");
        if let Some(text) = design.isa_file() {
            std::fs::write(folder.path().join(ISA_FILE), text).expect("it can be written to");
        }
        let spec = Spec::parse(&design.to_string(), folder.path().join("random.yaml"))?;
        let target = Arc::new(spec.into_target());
        Ok(Tile { design, target })
    }
}
