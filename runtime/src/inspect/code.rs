//! A listing with what the compiler knows of each instruction, block and loop.

use super::location::Location;
use super::regions::{RegionId, Regions};
use crate::report::LoopReport;
use bowyer_machine::asm::{Kind, Write};
use bowyer_model::{Register, UnitId};
use std::ops::Range;

pub struct Code {
    /// The paths that locations index.
    pub files: Vec<String>,
    pub bundles: Vec<Vec<Instruction>>,
    /// In order of address. Some may be empty.
    pub blocks: Vec<Block>,
    /// The innermost loops of a compiled program, in source order.
    pub loops: Vec<Loop>,
    /// A listing that runs as it stands is one function without a name.
    pub regions: Regions,
    /// For each of the program's own arguments, its register, unless it arrives in memory.
    pub arguments: Vec<Option<Register>>,
}

impl Code {
    /// A bundle's branch, with the cycles that it stalls for when it is taken.
    pub fn branch(&self, bundle: usize) -> Option<(&Branch, u32)> {
        let mut instructions = self.bundles[bundle].iter();
        instructions.find_map(|it| Some((it.branch.as_ref()?, it.latency - 1)))
    }

    /// The bundles that may issue right after this one, as far as they are known.
    pub fn successors(&self, bundle: usize) -> impl Iterator<Item = usize> {
        let branch = self.branch(bundle).map(|it| it.0);
        let jumps = branch.filter(|it| it.taken != Some(false));
        let falls = branch.is_none_or(|it| it.taken != Some(true));
        (jumps.into_iter().flat_map(|it| it.targets.iter().copied()))
            .chain(falls.then_some(bundle + 1))
            .filter(|&to| to < self.bundles.len())
    }

    /// Whether some computed branch leads to bundles that are not known.
    pub fn has_unknown_targets(&self) -> bool {
        let mut branches = (0..self.bundles.len()).filter_map(|it| self.branch(it));
        branches.any(|(branch, _)| branch.targets.is_empty())
    }
}

pub struct Instruction {
    pub kind: Kind,
    pub role: Role,
    /// As the listing spells it.
    pub text: String,
    pub operands: Vec<Operand>,
    /// The result register comes first, and then the destinations.
    pub writes: Vec<Write>,
    /// That of the result register, the store or the branch.
    pub latency: u32,
    /// For how many cycles, its own included, it keeps its unit from starting another.
    pub occupancy: u32,
    pub branch: Option<Branch>,
    pub location: Option<Location>,
    /// The innermost function, inlined call or loop that it comes from.
    pub region: RegionId,
    /// The source's variable that takes the result, where that is known.
    pub variable: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The program's own work.
    Operation,
    /// Only passes a value from one register to another.
    Move,
    /// Stores its first operand in the spill slot at this address.
    Spill(u32),
    /// Loads the spill slot at this address.
    Reload(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    /// What a result register held one cycle ago.
    Earlier(UnitId),
    Immediate(u32),
}

pub struct Branch {
    /// The bundle that it names. A computed branch names none.
    pub label: Option<usize>,
    /// Where it may lead. That is unknown for a computed branch of a listing that runs as it stands.
    pub targets: Vec<usize>,
    /// Whether it is taken, if that never varies.
    pub taken: Option<bool>,
}

pub struct Block {
    /// Such as `main bb2`. In a listing that runs as it stands, it is empty.
    pub name: String,
    pub bundles: Range<usize>,
    /// How often the compiler expects it to run; of a pipelined loop, its iterations.
    pub frequency: f64,
    /// How often it expects the closing branch to be taken.
    pub taken: f64,
    /// The innermost loop that holds it, or else its function.
    pub region: RegionId,
    /// The stream that runs it, unless the tile runs it in lockstep.
    pub stream: Option<u16>,
    pub exit: Exit,
    pub repetition: Option<Repetition>,
    pub pipeline: Option<Pipeline>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Local,
    /// Control comes back at the block with this index.
    Call(usize),
    Return,
}

pub struct Pipeline {
    pub kernel: Range<usize>,
    /// The bundles that hold the loop's own branch, which issues once in each iteration.
    pub tests: Vec<usize>,
    /// If short runs start again in a plain loop: how many of `tests` lead there, and its own test.
    pub restart: Option<(usize, usize)>,
}

/// Describes a block that is a whole loop, and whose iterations may overlap.
pub struct Repetition {
    /// How often the compiler expects the loop to be entered.
    pub entries: f64,
    /// No interval is shorter, even if every result reaches every unit at once.
    pub recurrence_bound: u32,
    /// Whether the pipeliner tries this loop, and so might succeed on a better tile.
    pub is_pipelinable: bool,
}

pub struct Loop {
    pub report: LoopReport,
    /// Indices into [`Code::blocks`], the header first.
    pub blocks: Vec<usize>,
}
