//! Every instruction that a block could hold, with a lower bound on what must come before each.

use super::machine::{Machine, Placement};
use super::program::{Operation, Program, STEP, Value};
use bowyer_runtime::Objective;

/// The cost of the impossible. Sums of a few do not overflow.
pub const NEVER: u32 = 1 << 20;

/// A set of a block's operations.
pub type Operations = u16;

/// An instruction whose operands are known as values, but not yet as the places that hold them.
pub struct Candidate {
    pub placement: Placement,
    pub reads: Vec<Value>,
    pub writes: Option<Value>,
    /// `None` for a move.
    pub operation: Option<usize>,
    /// A lower bound on the cost of the block before this issues.
    pub ready: u32,
}

pub struct Candidates<'a> {
    pub machine: &'a Machine<'a>,
    pub operations: &'a [Operation],
    pub counts_cycles: bool,
    pub all: Vec<Candidate>,
    /// By place and value, the candidates that put it there.
    pub writers: Vec<Vec<Vec<usize>>>,
    /// By operation, the candidates that run it.
    pub forms: Vec<Vec<usize>>,
    /// By operation, those that must issue in later cycles.
    pub dependents: Vec<Operations>,
    /// By operation, those that must issue in the same cycle or later.
    pub not_before: Vec<Operations>,
    /// The operations that are only the second result of the one before.
    pub steps: Operations,
    /// By place and value, a lower bound on the cost of getting the value there: cycles, or moves if
    /// instructions are counted.
    pub earliest: Vec<Vec<u32>>,
}

impl<'a> Candidates<'a> {
    pub fn new(program: &'a Program, block: usize, machine: &'a Machine, goal: Objective) -> Self {
        let operations = &program.blocks[block].operations;
        let (places, values) = (machine.places.len(), program.values);
        let mut candidates = Candidates {
            machine,
            operations,
            counts_cycles: goal != Objective::Instructions,
            all: Vec::new(),
            writers: vec![vec![Vec::new(); values]; places],
            forms: vec![Vec::new(); operations.len()],
            dependents: Vec::new(),
            not_before: Vec::new(),
            steps: (operations.iter().zip(0..))
                .map(|(it, at)| u16::from(it.name == STEP) << at)
                .sum(),
            earliest: vec![vec![NEVER; values]; places],
        };
        for (index, operation) in operations.iter().enumerate() {
            for mut placement in machine.placements(operation.name) {
                placement.is_long = operation.is_long;
                candidates.add(
                    placement,
                    operation.reads().collect(),
                    operation.result,
                    Some(index),
                );
            }
            let later = index + 1..operations.len();
            let prints = operation.name == "printLn";
            let faulting = later
                .clone()
                .filter(|&it| prints && may_fault(&operations[it]));
            candidates.not_before.push(faulting.map(|it| 1 << it).sum());
            let waiting = later.filter(|&it| waits(&operations[it], operation));
            candidates.dependents.push(waiting.map(|it| 1 << it).sum());
        }
        for placement in machine.moves() {
            for value in 0..values as Value {
                candidates.add(placement.clone(), vec![value], Some(value), None);
            }
        }
        for value in 0..values {
            if block == 0 && value < program.arguments {
                candidates.earliest[machine.arrivals[value]][value] = 0;
            } else if block > 0
                && !operations
                    .iter()
                    .any(|it| it.result == Some(value as Value))
            {
                candidates
                    .earliest
                    .iter_mut()
                    .for_each(|place| place[value] = 0);
            }
        }
        while candidates.relax() {}
        candidates
    }

    fn add(
        &mut self,
        placement: Placement,
        reads: Vec<Value>,
        writes: Option<Value>,
        operation: Option<usize>,
    ) {
        if let Some((place, value)) = placement.to.zip(writes) {
            self.writers[place][usize::from(value)].push(self.all.len());
        }
        if let Some(operation) = operation {
            self.forms[operation].push(self.all.len());
        }
        self.all.push(Candidate {
            placement,
            reads,
            writes,
            operation,
            ready: NEVER,
        });
    }

    /// One round of Bellman-Ford. Returns whether any bound fell.
    fn relax(&mut self) -> bool {
        let mut has_changed = false;
        for candidate in &mut self.all {
            let nearest = |&value: &Value| {
                let sources = candidate.placement.from.iter();
                let costs = sources.map(|&place| self.earliest[place][usize::from(value)]);
                costs.min().unwrap_or(NEVER)
            };
            candidate.ready = candidate.reads.iter().map(nearest).max().unwrap_or(0);
            if let Some((place, value)) = candidate.placement.to.zip(candidate.writes) {
                let known = &mut self.earliest[place][usize::from(value)];
                let arrives = candidate.ready
                    + candidate.added_cost(self.counts_cycles, candidate.placement.latency);
                has_changed |= arrives < *known;
                *known = arrives.min(*known);
            }
        }
        has_changed
    }
}

impl Candidate {
    /// What it adds to [`Candidates::earliest`] when it takes this many cycles.
    pub fn added_cost(&self, counts_cycles: bool, cycles: usize) -> u32 {
        match counts_cycles {
            true => cycles as u32,
            false => self.operation.is_none().into(),
        }
    }
}

fn waits(later: &Operation, earlier: &Operation) -> bool {
    let keeps_order = match (earlier.name, later.name) {
        ("st", "st") | ("printLn", "printLn") => true,
        ("st", _) => later.is_load(),
        (_, "st") => earlier.is_load(),
        _ => false,
    };
    keeps_order
        || may_fault(earlier) && later.name == "printLn"
        || later.reads().any(|value| Some(value) == earlier.result)
}

/// An address is an access's last two operands. The immediates of a program make a valid one.
fn may_fault(operation: &Operation) -> bool {
    let mut address = operation.operands.iter().rev().take(2);
    (operation.is_load() || operation.name == "st") && address.any(Option::is_some)
}
