//! What to explore: the programs, the tiles that are allowed, their costs, and how hard to look.

mod format;
mod programs;
mod read;

use super::workload::Workload;
use super::{Error, digest};
use bowyer_model::{Datapath, Target, Unit, UnitType};
use std::ops::RangeInclusive;
use std::path::Path;

pub struct Space {
    pub(super) name: String,
    /// Where the search starts. Every tile has its instruction set, memory and latencies.
    pub(super) base: Target,
    pub(super) programs: Vec<Workload>,
    pub(super) limits: Limits,
    pub(super) costs: Costs,
    pub(super) search: Search,
}

#[derive(Debug)]
pub struct Limits {
    /// By unit type.
    pub units: Vec<RangeInclusive<usize>>,
    pub buses: RangeInclusive<usize>,
    pub registers: RangeInclusive<u16>,
    pub neighbours: usize,
    pub reach: usize,
    /// By unit type. The unit that branches has one place, and must hear of tests from everywhere.
    pub reads_afar: Vec<bool>,
}

#[derive(Debug)]
pub struct Costs {
    /// By unit type.
    pub units: Vec<f64>,
    pub bus: f64,
    pub link: f64,
    pub register: f64,
}

pub struct Search {
    pub seed: u64,
    pub tiles: usize,
    /// Dealt round to the walks.
    pub budgets: Vec<f64>,
    pub walks: usize,
    pub refine: usize,
    /// In hundredths of the exact engine's usual budget.
    pub effort: u32,
}

impl Space {
    /// Reads a space's file and its programs. Its `base` may name one of the `built_in` tiles.
    pub fn load(path: &Path, built_in: &[&Target]) -> Result<Space, Error> {
        read::space(path, built_in)
    }

    /// The JSON Schema of a space's file.
    pub fn schema() -> String {
        bowyer_specgen::yaml::schema::<format::Space>()
    }

    /// The most shards that can have work.
    pub fn walks(&self) -> usize {
        self.search.walks
    }

    /// What must not change under a journal. How far the search goes may.
    pub(super) fn digests(&self) -> Vec<(String, u64)> {
        let (base, search) = (&self.base, &self.search);
        let shares: Vec<_> = self.programs.iter().map(|it| it.share).collect();
        let texts = [
            ("Bowyer's version", env!("CARGO_PKG_VERSION").into()),
            ("`base`", format!("{:?}", (&base.datapath, &base.isa))),
            ("`costs`", format!("{:?}", self.costs)),
            ("`limits`", format!("{:?}", self.limits)),
            ("the programs' number or weights", format!("{shares:?}")),
            (
                "the search's `seed`, `walks` or `budgets`",
                format!("{:?}", (search.seed, search.walks, &search.budgets)),
            ),
        ];
        let settings = texts.map(|(what, text)| (what.to_owned(), digest(&text)));
        let programs = self.programs.iter().zip(1..).map(|(it, number)| {
            let what = format!("the code or arguments of program {number}");
            (what, it.digest)
        });
        settings.into_iter().chain(programs).collect()
    }

    /// The weighted geometric mean. `libm` gives the same bits on every machine of a cluster.
    pub(super) fn mean(&self, cycles: &[u64]) -> f64 {
        let term =
            |(program, &cycles): (&Workload, &u64)| program.share * libm::log(cycles.max(1) as f64);
        libm::exp(self.programs.iter().zip(cycles).map(term).sum())
    }

    pub(super) fn unit_type(&self, unit_type: u16) -> &UnitType {
        &self.base.isa.unit_types[usize::from(unit_type)]
    }

    /// With no links, and the latencies of the base's first unit of its type.
    pub(super) fn new_unit(&self, unit_type: u16) -> Unit {
        let mut units = self.base.datapath.units.iter();
        let model = units.find(|unit| unit.unit_type == unit_type);
        let registers = self.limits.file_size(model.map_or(8, |it| it.registers));
        Unit {
            unit_type,
            neighbours: Vec::new().into(),
            registers: registers * u16::from(self.unit_type(unit_type).has_file),
            latency: model.map_or(1, |it| it.latency),
            latencies: model.map(|it| it.latencies.clone()).unwrap_or_default(),
        }
    }
}

impl Limits {
    pub fn admit(&self, datapath: &Datapath) -> bool {
        let has_count = |(unit_type, counts): (u16, &RangeInclusive<usize>)| {
            counts.contains(&count(datapath, unit_type))
        };
        let is_fit = |(to, unit): (usize, &Unit)| {
            let is_near = |&from: &u16| self.reaches(from.into(), to, unit.unit_type);
            (unit.registers == 0 || self.registers.contains(&unit.registers))
                && unit.neighbours.len() <= self.neighbours
                && unit.neighbours.iter().all(is_near)
        };
        self.buses.contains(&datapath.buses.into())
            && (0..).zip(&self.units).all(has_count)
            && datapath.units.iter().enumerate().all(is_fit)
    }

    pub fn reaches(&self, from: usize, to: usize, reader_type: u16) -> bool {
        from.abs_diff(to) <= self.reach || self.reads_afar[usize::from(reader_type)]
    }

    /// The allowed size that is nearest.
    pub fn file_size(&self, wanted: u16) -> u16 {
        wanted.clamp(*self.registers.start(), *self.registers.end())
    }
}

impl Costs {
    pub fn of(&self, datapath: &Datapath) -> f64 {
        let unit = |unit: &Unit| {
            self.units[usize::from(unit.unit_type)]
                + unit.neighbours.len() as f64 * self.link
                + f64::from(unit.registers) * self.register
        };
        let units: f64 = datapath.units.iter().map(unit).sum();
        // Rounded, so that the order of the units cannot make one of two equal costs the lower.
        ((units + f64::from(datapath.buses) * self.bus) * 1e6).round() / 1e6
    }
}

/// How many units have this type.
pub fn count(datapath: &Datapath, unit_type: u16) -> usize {
    let units = datapath.units.iter();
    units.filter(|unit| unit.unit_type == unit_type).count()
}
