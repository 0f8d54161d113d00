//! Every instruction that a block could hold, and the least that it costs to get ready for each.

use super::machine::{Machine, Way};
use super::sketch::{Operation, Sketch, Value};
use bowyer_runtime::Objective;

/// The cost of the impossible. Sums of a few do not overflow.
pub const NEVER: u32 = 1 << 20;

/// A set of a block's operations.
pub type Operations = u16;

/// An instruction, but for the registers that it reads.
pub struct Job {
    pub way: Way,
    pub reads: Vec<Value>,
    pub writes: Option<Value>,
    /// A move is none.
    pub operation: Option<usize>,
    /// What the block has cost at least when the job issues.
    pub ready: u32,
}

pub struct Jobs<'a> {
    pub machine: &'a Machine<'a>,
    pub operations: &'a [Operation],
    pub counts_cycles: bool,
    pub all: Vec<Job>,
    /// By place and value, the jobs that put it there.
    pub writers: Vec<Vec<Vec<usize>>>,
    /// By operation.
    pub forms: Vec<Vec<usize>>,
    /// By operation, those that must issue in later cycles.
    pub followers: Vec<Operations>,
    /// By operation, those that must issue in the same cycle or later.
    pub not_before: Vec<Operations>,
    /// By place and value, the cycles or else the moves that it takes to be there, were nothing in
    /// its way.
    pub soonest: Vec<Vec<u32>>,
}

impl<'a> Jobs<'a> {
    pub fn new(sketch: &'a Sketch, block: usize, machine: &'a Machine, goal: Objective) -> Self {
        let operations = &sketch.blocks[block].operations;
        let (places, values) = (machine.places.len(), sketch.values);
        let mut jobs = Jobs {
            machine,
            operations,
            counts_cycles: goal != Objective::Instructions,
            all: Vec::new(),
            writers: vec![vec![Vec::new(); values]; places],
            forms: vec![Vec::new(); operations.len()],
            followers: Vec::new(),
            not_before: Vec::new(),
            soonest: vec![vec![NEVER; values]; places],
        };
        for (index, operation) in operations.iter().enumerate() {
            for way in machine.ways(operation.name) {
                jobs.add(
                    way,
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
            jobs.not_before.push(faulting.map(|it| 1 << it).sum());
            let waiting = later.filter(|&it| waits(&operations[it], operation));
            jobs.followers.push(waiting.map(|it| 1 << it).sum());
        }
        for way in machine.moves() {
            for value in 0..values as Value {
                jobs.add(way.clone(), vec![value], Some(value), None);
            }
        }
        for value in 0..values {
            if block == 0 && value < sketch.arguments {
                jobs.soonest[machine.arrivals[value]][value] = 0;
            } else if block > 0
                && !operations
                    .iter()
                    .any(|it| it.result == Some(value as Value))
            {
                jobs.soonest.iter_mut().for_each(|place| place[value] = 0);
            }
        }
        while jobs.spread() {}
        jobs
    }

    fn add(
        &mut self,
        way: Way,
        reads: Vec<Value>,
        writes: Option<Value>,
        operation: Option<usize>,
    ) {
        if let Some((place, value)) = way.to.zip(writes) {
            self.writers[place][usize::from(value)].push(self.all.len());
        }
        if let Some(operation) = operation {
            self.forms[operation].push(self.all.len());
        }
        self.all.push(Job {
            way,
            reads,
            writes,
            operation,
            ready: NEVER,
        });
    }

    /// Returns whether some value got somewhere sooner.
    fn spread(&mut self) -> bool {
        let mut has_changed = false;
        for job in &mut self.all {
            let nearest = |&value: &Value| {
                let sources = job.way.from.iter();
                let costs = sources.map(|&place| self.soonest[place][usize::from(value)]);
                costs.min().unwrap_or(NEVER)
            };
            job.ready = job.reads.iter().map(nearest).max().unwrap_or(0);
            if let Some((place, value)) = job.way.to.zip(job.writes) {
                let known = &mut self.soonest[place][usize::from(value)];
                let arrives = job.ready + job.price(self.counts_cycles, job.way.latency);
                has_changed |= arrives < *known;
                *known = arrives.min(*known);
            }
        }
        has_changed
    }
}

impl Job {
    /// What it adds to [`Jobs::soonest`], if it has so many cycles to run.
    pub fn price(&self, counts_cycles: bool, cycles: usize) -> u32 {
        match counts_cycles {
            true => cycles as u32,
            false => self.operation.is_none().into(),
        }
    }
}

fn waits(later: &Operation, earlier: &Operation) -> bool {
    let keeps_order = matches!(
        (earlier.name, later.name),
        ("st", "ld" | "st") | ("ld", "st") | ("printLn", "printLn")
    );
    keeps_order
        || may_fault(earlier) && later.name == "printLn"
        || later.reads().any(|value| Some(value) == earlier.result)
}

/// An address is an access's last two operands. The immediates of a sketch make a valid one.
fn may_fault(operation: &Operation) -> bool {
    let mut address = operation.operands.iter().rev().take(2);
    matches!(operation.name, "ld" | "st") && address.any(Option::is_some)
}
