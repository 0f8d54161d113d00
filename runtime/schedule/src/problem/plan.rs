//! A schedule as the engines exchange it: each block's instructions, and what it expects on entry.

use super::function::{BlockProblem, COST_UNIT, Cost, Problem};
use super::index::{Block, ChoiceId, Local, TaskId, TransferId};
use super::network::Network;
use super::place::{Cell, Slot};
use super::task::{Binding, Choice, Task, Tasks};
use crate::settings::Objective;
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

#[derive(Clone, Default)]
pub struct Plan {
    pub blocks: PrimaryMap<Block, BlockPlan>,
}

#[derive(Clone, Default)]
pub struct BlockPlan {
    pub length: u32,
    /// Where the block finds its values. Every predecessor leaves them there, arrivals apart.
    pub entry: Vec<Binding>,
    pub issues: Vec<Issue>,
    pub moves: Vec<Move>,
}

/// A task on a unit in a cycle.
#[derive(Clone)]
pub struct Issue {
    pub cycle: u32,
    pub task: TaskId,
    pub choice: ChoiceId,
    /// Where each operand that is a value is read from.
    pub sources: SmallVec<[Cell; 3]>,
    /// The register of each destination.
    pub destinations: SmallVec<[Cell; 2]>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub cycle: u32,
    pub transfer: TransferId,
    pub value: Local,
    pub from: Cell,
    pub to: Cell,
}

impl Issue {
    /// An issue whose operands are not routed yet, and whose destinations have no registers.
    pub fn new(cycle: u32, task: TaskId, choice: ChoiceId) -> Self {
        Issue {
            cycle,
            task,
            choice,
            sources: SmallVec::new(),
            destinations: SmallVec::new(),
        }
    }

    pub fn choice<'a>(&self, tasks: &'a Tasks) -> &'a Choice {
        &tasks[self.task].choices[self.choice]
    }

    /// The cycle by which all that it writes has landed, and its unit is free.
    pub fn lands(&self, tasks: &Tasks) -> u32 {
        self.cycle + self.choice(tasks).span
    }

    pub fn reads<'a>(&'a self, tasks: &'a Tasks) -> impl Iterator<Item = Binding> + 'a {
        let operands = tasks[self.task]
            .reads(self.choice)
            .iter()
            .zip(&self.sources);
        operands.map(|(&value, &cell)| Binding { value, cell })
    }

    /// Each result that has its register, with the cycle in which it lands.
    pub fn writes<'a>(&'a self, tasks: &'a Tasks) -> impl Iterator<Item = (Binding, u32)> + 'a {
        let task = &tasks[self.task];
        let first = usize::from(task.has_result_register);
        let results = task
            .writes(self.choice)
            .take(first + self.destinations.len());
        results
            .enumerate()
            .map(move |(position, (value, landing))| {
                let index =
                    (position.checked_sub(first)).map_or(0, |it| self.destinations[it].index);
                let cell = Cell::new(landing.place, index);
                (Binding { value, cell }, self.cycle + landing.latency)
            })
    }
}

impl Move {
    pub fn lands(&self, network: &Network) -> u32 {
        self.cycle + network.transfers[self.transfer].latency
    }

    pub fn reads(&self) -> Binding {
        let (value, cell) = (self.value, self.from);
        Binding { value, cell }
    }

    pub fn writes(&self) -> Binding {
        let (value, cell) = (self.value, self.to);
        Binding { value, cell }
    }
}

/// Lower is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    pub cost: Cost,
    /// The instructions if the cost counts bundles, and the other way round.
    pub tie_break: Cost,
}

impl std::ops::AddAssign for Score {
    fn add_assign(&mut self, other: Score) {
        self.cost += other.cost;
        self.tie_break += other.tie_break;
    }
}

impl std::ops::SubAssign for Score {
    fn sub_assign(&mut self, other: Score) {
        self.cost -= other.cost;
        self.tie_break -= other.tie_break;
    }
}

impl BlockPlan {
    pub fn empty(length: u32, entry: Vec<Binding>) -> Self {
        BlockPlan {
            length,
            entry,
            ..BlockPlan::default()
        }
    }

    pub fn instructions(&self) -> usize {
        self.issues.len() + self.moves.len()
    }

    /// Removes the cycles in which nothing issues and nothing is in flight.
    pub fn compact(&mut self, tasks: &Tasks, network: &Network) {
        let issues = self.issues.iter().map(|it| (it.cycle, it.lands(tasks)));
        let moves = self.moves.iter().map(|it| (it.cycle, it.lands(network)));
        let mut is_busy = vec![false; self.length as usize];
        for (cycle, lands) in issues.chain(moves) {
            is_busy[cycle as usize..lands as usize].fill(true);
        }
        self.length = 0;
        let renumber = |is_busy| {
            self.length += u32::from(is_busy);
            self.length.saturating_sub(1)
        };
        let cycles: Vec<u32> = is_busy.into_iter().map(renumber).collect();
        self.retime(|cycle| cycles[cycle as usize]);
    }

    /// Gives every instruction a new cycle.
    pub fn retime(&mut self, new: impl Fn(u32) -> u32) {
        let issues = self.issues.iter_mut().map(|issue| &mut issue.cycle);
        for cycle in issues.chain(self.moves.iter_mut().map(|step| &mut step.cycle)) {
            *cycle = new(*cycle);
        }
    }

    /// The cycles that the tile stands still when the block's branch is taken.
    pub fn stall(&self, tasks: &Tasks) -> u32 {
        let stalls = |(_, last): &(TaskId, &Task)| last.most(|choice| choice.stall) > 0;
        let branch = tasks.last().filter(stalls);
        let issue = branch.and_then(|(id, _)| self.issues.iter().rfind(|it| it.task == id));
        issue.map_or(0, |it| it.choice(tasks).stall)
    }

    pub fn score(&self, block: &BlockProblem, objective: Objective) -> Score {
        let stalls = Cost::from(self.stall(&block.tasks)) * block.taken;
        let time = Cost::from(self.length) * block.weight + stalls;
        let size = self.instructions() as Cost * COST_UNIT;
        let (cost, tie_break) = match objective {
            Objective::Instructions => (size, time),
            _ => (time, size),
        };
        Score { cost, tie_break }
    }
}

impl Plan {
    pub fn score_of(&self, problem: &Problem, blocks: impl IntoIterator<Item = Block>) -> Score {
        let mut sum = Score::default();
        for block in blocks {
            sum += self.blocks[block].score(&problem.blocks[block], problem.objective);
        }
        sum
    }

    pub fn score(&self, problem: &Problem) -> Score {
        self.score_of(problem, self.blocks.keys())
    }

    /// Where the block must leave its values, for its pins and its successors. Sorted.
    pub fn exit(&self, problem: &Problem, block: Block) -> Vec<Binding> {
        self.exit_towards(problem, block, |_| true)
    }

    /// The same, for its pins and only those successors that `counts` accepts.
    pub fn exit_towards(
        &self,
        problem: &Problem,
        block: Block,
        counts: impl Fn(Block) -> bool,
    ) -> Vec<Binding> {
        let block = &problem.blocks[block];
        let mut exit = block.pins.clone();
        for successor in block.successors.iter().filter(|it| counts(it.block)) {
            for &Binding { value, cell } in &self.blocks[successor.block].entry {
                exit.extend(successor.sources[value].map(|value| Binding { value, cell }));
            }
        }
        exit.sort_unstable();
        exit.dedup();
        exit
    }

    /// Whether every block expects its values in places that [`Network::can_enter_in`] allows.
    pub fn has_legal_entries(&self, problem: &Problem, network: &Network) -> bool {
        self.blocks.iter().all(|(block, code)| {
            let predecessors = problem.blocks[block].predecessors.len();
            (code.entry.iter()).all(|it| network.can_enter_in(it.cell.place, predecessors))
        })
    }

    /// The number of a spill slot above all that the plan and the problem use.
    pub fn first_free_slot(&self, problem: &Problem, network: &Network) -> u32 {
        let cells = self.blocks.values().flat_map(|block| {
            let written = block.moves.iter().map(|step| step.to);
            block.entry.iter().map(|it| it.cell).chain(written)
        });
        let slots = cells.filter(|cell| cell.place == network.memory);
        let ends = slots.map(|cell| Slot::at(cell.index).number + 1);
        ends.fold(problem.pinned_slots, u32::max)
    }
}
