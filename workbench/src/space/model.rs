//! What to explore: the programs, the tiles that are allowed, their costs, and how hard to look.

use crate::explore::digest::digest;
use crate::explore::workload::Workload;
use bowyer_model::{Datapath, Target, Unit, UnitType, Width};
use std::ops::RangeInclusive;
use std::path::PathBuf;

pub struct Space {
    pub(crate) name: String,
    /// Where the search starts. Every tile has its instruction set, memory and limit on immediates.
    pub(crate) base: Target,
    pub(crate) programs: Vec<Workload>,
    pub(crate) limits: Limits,
    pub(crate) costs: Costs,
    pub(crate) search: Search,
    /// The space's own file, and those of its base.
    pub(super) files: Vec<PathBuf>,
}

pub struct Limits {
    /// By unit type.
    pub units: Vec<RangeInclusive<usize>>,
    pub buses: RangeInclusive<usize>,
    pub registers: RangeInclusive<u16>,
    pub neighbours: usize,
    pub reach: usize,
    /// By unit type. There is only one unit that branches, so it may read conditions from anywhere.
    pub ignores_reach: Vec<bool>,
}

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
    pub refine: usize,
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

    /// The settings that must not change under a journal, each with its name in messages. How far
    /// the search goes may change. Stored journals hold digests of these very texts.
    pub(crate) fn settings(&self) -> [(&'static str, String); 4] {
        let (costs, limits, search) = (&self.costs, &self.limits, &self.search);
        let shares: Vec<_> = self.programs.iter().map(|it| it.share).collect();
        let costs = format!(
            "Costs {{ units: {:?}, bus: {:?}, link: {:?}, register: {:?} }}",
            costs.units, costs.bus, costs.link, costs.register
        );
        let limits = format!(
            "Limits {{ units: {:?}, buses: {:?}, registers: {:?}, neighbours: {}, reach: {}, \
             reads_afar: {:?} }}",
            limits.units,
            limits.buses,
            limits.registers,
            limits.neighbours,
            limits.reach,
            limits.ignores_reach
        );
        let search = format!("{:?}", (search.seed, search.walks, &search.budgets));
        [
            ("`costs`", costs),
            ("`limits`", limits),
            ("the programs' number or weights", format!("{shares:?}")),
            ("the search's `seed`, `walks` or `budgets`", search),
        ]
    }

    /// Digests of the base and the programs, as this compiler has read them.
    pub(crate) fn input_digests(&self) -> impl Iterator<Item = (String, u64)> {
        let base = digest(&format!("{:?}", (&self.base.datapath, &self.base.isa)));
        let programs = self.programs.iter().zip(1..).map(|(it, number)| {
            let what = format!("the code or arguments of program {number}");
            (what, it.digest)
        });
        programs.chain([("`base`".into(), base)])
    }

    /// The weighted geometric mean. `libm` gives the same bits on every machine of a cluster.
    pub(crate) fn mean(&self, cycles: &[u64]) -> f64 {
        let term =
            |(program, &cycles): (&Workload, &u64)| program.share * libm::log(cycles.max(1) as f64);
        libm::exp(self.programs.iter().zip(cycles).map(term).sum())
    }

    pub(crate) fn unit_type(&self, unit_type: u16) -> &UnitType {
        &self.base.isa.unit_types[usize::from(unit_type)]
    }

    /// With no links, and otherwise like the base's first unit of its type.
    pub(crate) fn new_unit(&self, unit_type: u16) -> Unit {
        let mut units = self.base.datapath.units.iter();
        let widest = units.clone().map(|unit| unit.width).max();
        let model = units.find(|unit| unit.unit_type == unit_type);
        let registers = self.limits.file_size(model.map_or(8, |it| it.registers));
        Unit {
            unit_type,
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
