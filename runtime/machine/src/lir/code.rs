//! A scheduled function: what issues where and when, and which registers it reads.

use super::{Alternative, Block, Value, Width};
use bowyer_model::{CopyKind, Expr, Opcode, Register, Target, UnitId};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionCode {
    pub blocks: PrimaryMap<Block, BlockCode>,
    /// The function's own spill slots, which [`Location::Slot`] indexes.
    pub slots: Vec<Width>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockCode {
    /// The number of bundles, possibly 0. Every latency ends within it.
    pub length: u32,
    /// In order of cycle.
    pub steps: Vec<Step>,
    pub pipeline: Option<PipelineCode>,
    /// For a block that repeats, what limits it.
    pub outcome: Option<LoopOutcome>,
}

/// A pipelined loop is one block with branches inside. It is entered at its first bundle and left
/// after its last, with nothing in flight at either. Along any path, an operation's nth issue belongs
/// to the nth iteration. Those that change no memory and cannot fault may run ahead of the branch that
/// decides whether their iteration happens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PipelineCode {
    /// In order of cycle.
    pub hops: Vec<Hop>,
    /// A run that ends before it has stored or printed anything may come to this cycle, where a plain
    /// loop starts again from the first iteration.
    pub restart: Option<u32>,
    /// Where the last iteration's values, parameters included, are when the block ends.
    pub outputs: Vec<(Value, Location)>,
}

/// A branch within a pipelined block, with cycles counted from the block's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hop {
    /// The loop's own branch, which is among the steps, goes on to the next iteration.
    Branch { cycle: u32, to: u32 },
    /// The same is issued as its [`Alternative::inverse`], and leaves the loop.
    Exit { cycle: u32, to: u32 },
    /// The loop's [`super::Repeat::jump`], which is not among the steps, leads on after an early exit.
    Leave { cycle: u32, unit: UnitId, to: u32 },
}

/// The bounds on the bundles per iteration of a loop, so without its stalls. Operations go by their index in the block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopOutcome {
    /// The initiation interval, if the loop is pipelined. Otherwise it is the block's length.
    pub interval: Option<u32>,
    /// Runs of up to this many iterations are left to a plain copy of the loop.
    pub restarted_trips: u32,
    /// The least II whose kernel was refused, since its epilogues would take too many bundles.
    pub oversized: Option<u32>,
    pub resource_bound: u32,
    pub shortage: Shortage,
    pub recurrence_bound: u32,
    /// The cycle of dependences that sets that bound; empty if it is 1.
    pub recurrence: Vec<Precedence>,
    /// The recurrence bound if every result reached every unit at once.
    pub unrouted_recurrence_bound: u32,
}

/// What sets a loop's resource bound, and the operations that need it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortage {
    pub scarce: Scarce,
    pub operations: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scarce {
    /// No others can run the operations, each of which keeps one busy for at least so many cycles.
    Units {
        units: Vec<UnitId>,
        occupancies: Vec<u32>,
    },
    /// The operations have at least so many between them.
    LongImmediates { count: u32 },
    /// Any two of the operations meet in a bank.
    Bank,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Precedence {
    pub from: u32,
    pub to: u32,
    /// In iterations.
    pub distance: u32,
    /// It keeps two effects in order. Otherwise it passes a value, or waits for the branch.
    pub through_memory: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub cycle: u32,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// One of the block's operations. A pure one or a load may issue on several units at once.
    Issue {
        operation: u32,
        alternative: u8,
        unit: UnitId,
        /// One register for each of the alternative's value operands.
        sources: SmallVec<[Register; 3]>,
        /// One register for each of the operation's outputs.
        destinations: SmallVec<[Register; 1]>,
    },
    /// A move that the scheduler added. It keeps all the bits that its slot or register holds.
    Move {
        kind: CopyKind,
        from: Location,
        to: Location,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Location {
    Register(Register),
    Slot(u32),
}

impl BlockCode {
    pub fn hops(&self) -> &[Hop] {
        self.pipeline.as_ref().map_or(&[], |it| &it.hops)
    }

    /// The branch in this cycle, if it stays within a pipelined block.
    pub fn hop_at(&self, cycle: u32) -> Option<Hop> {
        self.hops()
            .iter()
            .copied()
            .find(|hop| hop.ends().0 == cycle)
    }

    /// The form in which an alternative issues in this cycle.
    pub fn form_at(&self, cycle: u32, form: &Alternative, target: &Target) -> Alternative {
        let is_exit = matches!(self.hop_at(cycle), Some(Hop::Exit { .. }));
        let inverse = is_exit.then(|| form.inverse(target)).flatten();
        inverse.unwrap_or_else(|| form.clone())
    }
}

impl Hop {
    /// Its cycle and its target.
    pub fn ends(mut self) -> (u32, u32) {
        let [cycle, to] = self.ends_mut();
        (*cycle, *to)
    }

    pub fn ends_mut(&mut self) -> [&mut u32; 2] {
        let (Hop::Branch { cycle, to } | Hop::Exit { cycle, to } | Hop::Leave { cycle, to, .. }) =
            self;
        [cycle, to]
    }
}

impl Alternative {
    /// The branch on the same operands that is taken exactly when this one is not.
    pub fn inverse(&self, target: &Target) -> Option<Alternative> {
        let own = target.isa.operation(self.opcode);
        let condition = usize::from(own.meaning.plain_branch()?);
        let mut nodes = own.meaning.nodes.to_vec();
        let Expr::Compare(comparison, a, b) = nodes[condition].expr else {
            return None;
        };
        if own
            .meaning
            .node(a)
            .element
            .resolve(self.data_type)
            .is_float()
        {
            return None;
        }
        nodes[condition].expr = Expr::Compare(comparison.negated(), a, b);
        let is_inverse = |&opcode: &Opcode| {
            let other = target.isa.operation(opcode);
            (&other.operands, &other.meaning.action) == (&own.operands, &own.meaning.action)
                && *other.meaning.nodes == nodes
                && other.meaning.results.is_empty()
                && other.types.contains(&self.data_type)
                && !other.listings_only
        };
        let opcode = target.isa.opcodes().find(is_inverse)?;
        Some(Alternative {
            opcode,
            ..self.clone()
        })
    }
}
