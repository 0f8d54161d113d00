//! How often control passes along each edge, which tells how often a branch is taken and stalls.

use bowyer_ir::{Block, Cfg, Function, Op, Terminator};
use bowyer_machine::lir;
use bowyer_model::{Effect, Isa};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

/// The assumed chance of going the way that only leads to a fault.
const FAULT_PROBABILITY: f64 = 0.01;
/// Each sweep over measured blocks settles more edges. What is left after these is estimated.
const MOST_SWEEPS: usize = 8;

pub struct EdgeFrequencies(FxHashMap<(Block, Block), f64>);

pub fn frequency(function: &Function, block: Block) -> f64 {
    function.blocks[block].frequency.unwrap_or(1.0)
}

impl EdgeFrequencies {
    /// If the blocks' frequencies `are_measured`, what enters a block leaves it, which decides most edges.
    pub fn new(function: &Function, cfg: &Cfg, are_measured: bool) -> Self {
        let mut edges = EdgeFrequencies(FxHashMap::default());
        for _ in 0..if are_measured { MOST_SWEEPS } else { 0 } {
            let known = edges.0.len();
            for &block in &cfg.order {
                let leaving = function.blocks[block].terminator.successors();
                edges.balance(function, block, leaving.map(|to| (block, to)).collect());
                let entering = cfg.predecessors[block].iter();
                edges.balance(
                    function,
                    block,
                    entering.map(|&from| (from, block)).collect(),
                );
            }
            if edges.0.len() == known {
                break;
            }
        }
        for &block in &cfg.order {
            edges.estimate(function, block);
        }
        edges
    }

    pub fn of(&self, from: Block, to: Block) -> f64 {
        self.0[&(from, to)]
    }

    /// If only one of the edges on one side of a block is unknown, it takes the rest of the frequency.
    fn balance(&mut self, function: &Function, block: Block, mut side: Vec<(Block, Block)>) {
        side.sort_unstable();
        side.dedup();
        let known: f64 = side.iter().filter_map(|edge| self.0.get(edge)).sum();
        side.retain(|edge| !self.0.contains_key(edge));
        if let [edge] = side[..] {
            let rest = frequency(function, block) - known;
            self.0
                .insert(edge, rest.min(frequency(function, edge.0)).max(0.0));
        }
    }

    /// Shares out a block's frequency among the edges that leave it, unless they are known.
    fn estimate(&mut self, function: &Function, from: Block) {
        let (data, own) = (&function.blocks[from], frequency(function, from));
        if let Some(chances) = data.terminator.chances() {
            let mut shares = FxHashMap::<Block, f64>::default();
            for (to, chance) in data.terminator.successors().zip(chances) {
                *shares.entry(to).or_default() += chance;
            }
            for (to, share) in shares {
                self.0.entry((from, to)).or_insert(own * share);
            }
            return;
        }
        let mut successors: Vec<_> = data.terminator.successors().collect();
        successors.sort_unstable();
        successors.dedup();
        let odds = |&to: &Block| match (data.trips, frequency(function, to) / own) {
            (Some(trips), _) if to == from => trips - 1.0,
            (Some(_), _) => 1.0,
            _ if leads_to_fault(function, to) => FAULT_PROBABILITY,
            // The block runs so much less often because it is seldom chosen.
            (_, share) if share < 0.5 => share / (1.0 - share),
            _ => 1.0,
        };
        let total = successors
            .iter()
            .map(odds)
            .sum::<f64>()
            .max(f64::MIN_POSITIVE);
        for to in &successors {
            self.0
                .entry((from, *to))
                .or_insert(own * (odds(to) / total));
        }
    }

    /// Gives each block of the selected function the frequency with which its closing branch is taken.
    pub fn mark_taken(&self, function: &Function, selected: &mut lir::Function, isa: &Isa) {
        for (data, &block) in selected.blocks.values_mut().zip(&function.layout) {
            let closing = data.operations.last().map(|it| it.alternatives[0].opcode);
            data.taken = match &data.exit {
                _ if closing.is_none_or(|it| isa.operation(it).effect() != Effect::Branch) => 0.0,
                lir::Exit::Local {
                    taken: Some(edge),
                    next: Some(_),
                } => self.of(block, function.layout[edge.to.index()]),
                _ => data.frequency,
            };
        }
    }
}

/// Whether the block ends the program with a fault, at once or after a call such as an assertion makes.
fn leads_to_fault(function: &Function, block: Block) -> bool {
    let mut data = &function.blocks[block];
    if let (Some(Op::Call), Terminator::Jump(resume)) =
        (data.insts.last().map(|it| &it.op), &data.terminator)
    {
        data = &function.blocks[resume.to];
    }
    let probes = matches!(data.insts.last().map(|it| &it.op), Some(Op::Load(it)) if it.volatile);
    probes && matches!(data.terminator, Terminator::Exit(_))
}
