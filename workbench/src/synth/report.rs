//! A tile's area and clock, as data and as JSON.

use super::liberty::Technology;
use super::part::{Figures, Part, Path};
use super::sram::Memory;
use bowyer_model::{Target, UnitId};
use bowyer_specgen::design::operator_instance;
use bowyer_specgen::hardware::{Design, FormUse};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const FORMAT: u32 = 1;

/// docs/synthesis.md describes the keys. Areas are in the library's unit.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub format: u32,
    pub tile: String,
    pub library: String,
    /// The figures come from the model, and not from synthesis.
    pub estimate: bool,
    /// Of the logic, without the memories.
    pub area: f64,
    pub period_ns: f64,
    pub flip_flops: u64,
    pub areas: Areas,
    pub units: Vec<UnitArea>,
    pub memory_area: f64,
    pub memories: Vec<MemoryFigures>,
    pub critical_path: CriticalPath,
    /// Only if a grid was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grid: Option<GridFigures>,
    /// Only an estimate has these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<OperationPrice>,
}

/// So many of the tile, round their hub and common memory.
#[derive(Clone, Debug, Serialize)]
pub struct GridFigures {
    pub tiles: usize,
    /// Of all the logic, with the hub's.
    pub area: f64,
    pub hub_area: f64,
    /// Of all the memories.
    pub memory_area: f64,
    pub common_memory: MemoryFigures,
}

/// They add up to the report's `area`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Areas {
    pub units: f64,
    pub files: f64,
    pub states: f64,
    pub interconnect: f64,
    pub fetch: f64,
    pub decode: f64,
    pub memory_ports: f64,
    pub control: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct UnitArea {
    pub unit: UnitId,
    pub r#type: String,
    /// With its operators, and without its file.
    pub area: f64,
    pub file: f64,
    pub operators: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct MemoryFigures {
    pub name: String,
    pub banks: u32,
    /// Of each bank.
    pub words: u32,
    pub bits: u32,
    pub ports: u32,
    pub area: f64,
    pub access_ns: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct CriticalPath {
    /// The unit in whose operators it spends the longest, if it passes any.
    pub unit: Option<UnitId>,
    /// The operation that uses most of those.
    pub operation: Option<String>,
    /// Others that use as much.
    pub shared_with: Vec<String>,
    /// The part in which it spends the longest.
    pub part: String,
    pub half_period: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub part: String,
    pub ns: f64,
}

/// One operation, at all its types, on the units that are built alike.
#[derive(Clone, Debug, Serialize)]
pub struct OperationPrice {
    pub operation: String,
    pub units: Vec<UnitId>,
    /// In each unit: of the operators that it uses.
    pub area: f64,
    /// Of the operators and the inputs of multiplexers that no other operation uses.
    pub own_area: f64,
    /// Through its operators and their multiplexers, in its longest stage.
    pub delay_ns: f64,
}

/// Leaves out the noise of floating point.
pub(super) fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4 + 0.0
}

impl Report {
    pub(super) fn new(
        target: &Target,
        design: &Design,
        technology: &Technology,
        figures: &Figures,
        estimate: bool,
    ) -> Report {
        let total = |is_counted: &dyn Fn(Part) -> bool| {
            let own = figures.sizes.iter().filter(|it| is_counted(*it.0));
            rounded(own.map(|it| it.1.area).sum())
        };
        let area = |part| total(&|it| it == part);
        let unit = |unit| {
            let operators = design.kind_of(unit).into_iter().flat_map(|kind| {
                let named = move |it| (operator_instance(kind, it), area(Part::Operator(unit, it)));
                (0..kind.operators.len()).map(named)
            });
            UnitArea {
                unit,
                r#type: target.unit_type(unit).name.to_string(),
                area: total(
                    &|it| matches!(it, Part::Unit(id) | Part::Operator(id, _) if id == unit),
                ),
                file: area(Part::File(unit)),
                operators: operators.collect(),
            }
        };
        let memory = |it| MemoryFigures::new(it, target, design, technology);
        let memories = Vec::from_iter(Memory::all(design).into_iter().map(memory));
        Report {
            format: FORMAT,
            tile: target.name.to_string(),
            library: technology.library.clone(),
            estimate,
            area: total(&|_| true),
            period_ns: rounded(figures.critical.period()),
            flip_flops: figures.sizes.values().map(|it| it.flip_flops).sum::<f64>() as u64,
            areas: Areas {
                units: total(&|it| matches!(it, Part::Unit(_) | Part::Operator(..))),
                files: total(&|it| matches!(it, Part::File(_))),
                states: total(&|it| matches!(it, Part::State(_))),
                interconnect: area(Part::Interconnect),
                fetch: area(Part::Fetch),
                decode: area(Part::Decode),
                memory_ports: area(Part::MemoryPorts),
                control: area(Part::Control),
            },
            units: (0..target.datapath.units.len() as UnitId)
                .map(unit)
                .collect(),
            memory_area: rounded(memories.iter().map(|it| it.area).sum()),
            memories,
            critical_path: CriticalPath::new(target, design, &figures.critical),
            grid: None,
            operations: Vec::new(),
        }
    }

    /// The design must have a hub, whose logic has this area.
    pub(super) fn with_grid(
        self,
        (target, design, technology): (&Target, &Design, &Technology),
        tiles: usize,
        hub_area: f64,
    ) -> Report {
        let common = Memory::of(design, Part::CommonMemory).expect("a hub has common memory");
        let common_memory = MemoryFigures::new(common, target, design, technology);
        let grid = Some(GridFigures {
            tiles,
            area: rounded(tiles as f64 * self.area + hub_area),
            hub_area: rounded(hub_area),
            memory_area: rounded(tiles as f64 * self.memory_area + common_memory.area),
            common_memory,
        });
        Report { grid, ..self }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }
}

impl MemoryFigures {
    fn new(memory: Memory, target: &Target, design: &Design, technology: &Technology) -> Self {
        MemoryFigures {
            name: memory.part.name(target, design),
            banks: memory.sram.count,
            words: memory.sram.words,
            bits: memory.sram.bits,
            ports: memory.ports,
            area: rounded(memory.area(technology)),
            access_ns: rounded(memory.access_ns(technology)),
        }
    }
}

fn longest<T: Copy>(times: impl IntoIterator<Item = (T, f64)>) -> Option<(T, f64)> {
    times.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
}

impl CriticalPath {
    fn new(target: &Target, design: &Design, path: &Path) -> CriticalPath {
        let (mut by_part, mut by_unit) = (BTreeMap::new(), BTreeMap::new());
        for &(part, time) in &path.steps {
            *by_part.entry(part).or_insert(0.0) += time;
            if let Part::Operator(unit, _) = part {
                *by_unit.entry(unit).or_insert(0.0) += time;
            }
        }
        let (unit, mut names) = (longest(by_unit).map(|it| it.0), Vec::new());
        if let Some((unit, kind)) = unit.and_then(|it| Some((it, design.kind_of(it)?))) {
            let share = |form: &FormUse| -> f64 {
                let own =
                    BTreeSet::from_iter(form.operators.iter().map(|&it| Part::Operator(unit, it)));
                own.iter().filter_map(|it| by_part.get(it)).sum()
            };
            let most = kind.forms.iter().map(share).fold(0.0, f64::max);
            let mut forms = Vec::from_iter(kind.forms.iter().filter(|it| share(it) == most));
            forms.sort_by_key(|it| (it.operators.len(), it.opcode));
            for name in forms
                .iter()
                .map(|it| target.isa.operation(it.opcode).name.to_string())
            {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        let step = |&(part, time): &(Part, f64)| Step {
            part: part.name(target, design),
            ns: rounded(time),
        };
        let mut names = names.into_iter();
        CriticalPath {
            unit,
            operation: names.next(),
            shared_with: names.collect(),
            part: longest(by_part)
                .map_or(Part::Control, |it| it.0)
                .name(target, design),
            half_period: path.has_half_period,
            steps: path.steps.iter().map(step).collect(),
        }
    }
}
