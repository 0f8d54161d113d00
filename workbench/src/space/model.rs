//! What to explore: the programs, the tiles that are allowed, their costs, and how hard to look.

use super::format::{DEFAULT_REFINE, DEFAULT_REFINE_BY_WEIGHTS};
use super::workload::Workload;
use bowyer_model::{Datapath, Opcode, Target, Unit, UnitType, Width};
use bowyer_specgen::Spec;
use bowyer_specgen::design::{TileFile, TypeSets};
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::path::PathBuf;

pub struct Space {
    pub(crate) name: String,
    /// Where the search starts. Every tile has its instruction set and its size of local memory.
    pub(crate) base: Target,
    pub(crate) type_sets: TypeSets,
    /// The operations of that instruction set which the base was not written with, and leaves out.
    pub(crate) added: Vec<Opcode>,
    /// Those that are searched on, and then those that are only checked.
    pub(crate) programs: Vec<Workload>,
    pub(crate) measure: Measure,
    /// Whether the file has a key that only its measure has.
    pub(crate) is_measure_given: bool,
    pub(crate) is_general: bool,
    /// In nanoseconds.
    pub(crate) period: Option<f64>,
    pub(crate) limits: Limits,
    pub(crate) costs: Costs,
    pub(crate) search: Search,
    /// The space's own file, and those of its base.
    pub(super) files: Vec<PathBuf>,
}

/// What tiles are compared by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// Cycles against a sum of the space's [`Costs`].
    #[default]
    Weights,
    /// Run time against area, by the cost model.
    Area,
}

pub struct Limits {
    /// By unit type.
    pub units: Vec<RangeInclusive<usize>>,
    pub buses: RangeInclusive<usize>,
    pub registers: RangeInclusive<u16>,
    pub neighbours: usize,
    pub reach: usize,
    /// By unit type. A stream has only one unit that branches, so that may read conditions from anywhere.
    pub ignores_reach: Vec<bool>,
    pub physical: PhysicalLimits,
}

/// The limits that only the measure of area has.
#[derive(Debug, Default)]
pub struct PhysicalLimits {
    pub area: Option<f64>,
    pub energy: Option<f64>,
    pub code_bytes: Option<u32>,
    pub memory: Option<u32>,
    pub code_memory: Option<u32>,
}

#[derive(Clone)]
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
    /// The costs that the walks aim at. The walks take them in turn.
    pub budgets: Vec<f64>,
    pub walks: usize,
    pub refine: Option<usize>,
    /// A percentage of the optimal solver's usual budget.
    pub effort: u32,
}

impl Space {
    /// Every file that it was read from.
    pub fn files(&self) -> Vec<&PathBuf> {
        let programs = self.programs.iter().flat_map(|it| &it.files);
        self.files.iter().chain(programs).collect()
    }

    /// The most shards that can have work.
    pub fn walks(&self) -> usize {
        self.search.walks
    }

    pub(crate) fn searched(&self) -> &[Workload] {
        &self.programs[..self.programs.partition_point(|it| it.share > 0.0)]
    }

    pub(crate) fn checked(&self) -> &[Workload] {
        &self.programs[self.searched().len()..]
    }

    /// Whether each tile gets the code memory that the programs need on it.
    pub(crate) fn fits_code_memory(&self) -> bool {
        self.measure == Measure::Area
            && !self.is_general
            && self.limits.physical.code_memory.is_none()
    }

    /// How many tiles the optimal solver compiles for, besides the base.
    pub(crate) fn refined_tiles(&self) -> usize {
        self.search.refine.unwrap_or(match self.measure {
            Measure::Weights => DEFAULT_REFINE_BY_WEIGHTS,
            Measure::Area => DEFAULT_REFINE,
        })
    }

    /// The weighted geometric mean of a figure of each program. `libm` gives the same bits on every
    /// machine of a cluster.
    pub(crate) fn mean(&self, figures: impl IntoIterator<Item = f64>) -> f64 {
        let term = |(program, figure): (&Workload, f64)| program.share * libm::log(figure.max(1.0));
        libm::exp(self.searched().iter().zip(figures).map(term).sum())
    }

    pub(crate) fn unit_type(&self, unit_type: u16) -> &UnitType {
        &self.base.isa.unit_types[usize::from(unit_type)]
    }

    /// The least and the most units that branch.
    pub(crate) fn sequencers(&self) -> RangeInclusive<usize> {
        let counts = (0..).zip(&self.limits.units);
        let own = counts.filter(|it| self.base.isa.can_branch(it.0));
        own.fold(0..=0, |all, (_, it)| {
            all.start() + it.start()..=all.end() + it.end()
        })
    }

    /// With no links, and otherwise like the base's first unit of its type.
    pub(crate) fn new_unit(&self, unit_type: u16) -> Unit {
        let mut units = self.base.datapath.units.iter();
        let widest = units.clone().map(|unit| unit.width).max();
        let model = units.find(|unit| unit.unit_type == unit_type);
        let registers = self.limits.file_size(model.map_or(8, |it| it.registers));
        Unit {
            unit_type,
            sequencer: 0,
            neighbours: Vec::new().into(),
            registers: registers * u16::from(self.unit_type(unit_type).has_file),
            latency: model.map_or(1, |it| it.latency),
            latencies: model.map(|it| it.latencies.clone()).unwrap_or_default(),
            occupancies: model.map(|it| it.occupancies.clone()).unwrap_or_default(),
            width: (model.map(|it| it.width).or(widest)).unwrap_or(Width::Word),
            omitted: model.map(|it| it.omitted.clone()).unwrap_or_default(),
        }
    }
}

impl Limits {
    pub fn admit(&self, datapath: &Datapath) -> bool {
        let has_count = |(unit_type, counts): (u16, &RangeInclusive<usize>)| {
            counts.contains(&count(datapath, unit_type))
        };
        let is_allowed = |(to, unit): (usize, &Unit)| {
            let is_near = |&from: &u16| self.reaches(from.into(), to, unit.unit_type);
            (unit.registers == 0 || self.registers.contains(&unit.registers))
                && unit.neighbours.len() <= self.neighbours
                && unit.neighbours.iter().all(is_near)
        };
        self.buses.contains(&datapath.buses.into())
            && (0..).zip(&self.units).all(has_count)
            && datapath.units.iter().enumerate().all(is_allowed)
    }

    pub fn reaches(&self, from: usize, to: usize, reader_type: u16) -> bool {
        from.abs_diff(to) <= self.reach || self.ignores_reach[usize::from(reader_type)]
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

/// A tile through its text, so that it is what a user would get from the same file.
pub fn reread(file: TileFile) -> Result<Spec, bowyer_specgen::Error> {
    Spec::parse(&file.plain(), "the base tile")
}
