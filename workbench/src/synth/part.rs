//! The parts of a tile that area and time are put down to, and what is known of them.

use bowyer_model::{Target, UnitId};
use bowyer_specgen::design;
use bowyer_specgen::hardware::Design;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// Its decoder, multiplexers and registers.
    Unit(UnitId),
    /// An index into the unit's operators.
    Operator(UnitId, usize),
    File(UnitId),
    /// An index into the target's state files.
    State(usize),
    Interconnect,
    Fetch,
    Decode,
    /// With the copier, on a tile of a grid.
    MemoryPorts,
    /// With the host's port, requests and faults.
    Control,
    LocalMemory,
    CodeMemory,
    Directory,
    CommonMemory,
}

impl Part {
    pub fn name(self, target: &Target, design: &Design) -> String {
        let unit = |id| format!("unit {id} ({})", target.unit_type(id).name);
        match self {
            Part::Unit(id) => unit(id),
            Part::Operator(id, index) => {
                let kind = design
                    .kind_of(id)
                    .expect("a unit with operators has a kind");
                format!("{} of {}", design::operator_instance(kind, index), unit(id))
            }
            Part::File(id) => format!("file {id}"),
            Part::State(index) => {
                let file = target.state_files()[index];
                let owner = file.owner.map(|id| format!(" of {}", unit(id)));
                let name = &target.isa.state(file.state).name;
                format!("state {name}{}", owner.unwrap_or_default())
            }
            Part::Interconnect => "interconnect".into(),
            Part::Fetch => "fetch".into(),
            Part::Decode => "decode".into(),
            Part::MemoryPorts => "memory ports".into(),
            Part::Control => "control".into(),
            Part::LocalMemory => "local memory".into(),
            Part::CodeMemory => "code memory".into(),
            Part::Directory => "directory".into(),
            Part::CommonMemory => "common memory".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub area: f64,
    pub flip_flops: f64,
}

/// The way of a signal from one clock edge to another.
#[derive(Clone, Debug, Default)]
pub struct Path {
    /// The nanoseconds that it spends in each part, in order.
    pub steps: Vec<(Part, f64)>,
    /// It runs between a rising and a falling edge.
    pub has_half_period: bool,
}

impl Path {
    pub fn push(&mut self, part: Part, time: f64) {
        match self.steps.last_mut() {
            Some(last) if last.0 == part => last.1 += time,
            _ => self.steps.push((part, time)),
        }
    }

    /// The shortest that it allows.
    pub fn period(&self) -> f64 {
        let time: f64 = self.steps.iter().map(|it| it.1).sum();
        time * if self.has_half_period { 2.0 } else { 1.0 }
    }
}

/// What synthesis measures, and the model estimates.
pub struct Figures {
    /// Of the logic.
    pub sizes: BTreeMap<Part, Size>,
    pub critical: Path,
}
