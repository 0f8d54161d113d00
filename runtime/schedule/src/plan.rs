//! A schedule in the form that the engines exchange: code, and what each block expects on entry.

use super::Objective;
use super::liveness::Liveness;
use super::network::{Network, Spot};
use super::problem::{BlockProblem, COST_UNIT, Cost, Fact, Local, Problem};
use super::tasks::Choice;

use smallvec::SmallVec;

#[derive(Clone, Default)]
pub struct Plan {
    pub blocks: Vec<BlockPlan>,
}

#[derive(Clone, Default)]
pub struct BlockPlan {
    pub length: u32,
    /// Every predecessor leaves these true, apart from the block's arrivals.
    pub entry: Vec<Fact>,
    pub issues: Vec<Issue>,
    pub moves: Vec<Move>,
}

#[derive(Clone)]
pub struct Issue {
    pub cycle: u32,
    pub task: usize,
    pub choice: usize,
    /// One for each value operand.
    pub sources: SmallVec<[Spot; 3]>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub cycle: u32,
    pub link: usize,
    pub value: Local,
    pub from: Spot,
    pub to: Spot,
}

impl Issue {
    pub fn choice(&self, block: &BlockProblem) -> Choice {
        block.tasks[self.task].choices[self.choice]
    }

    pub fn lands(&self, block: &BlockProblem) -> u32 {
        self.cycle + self.choice(block).latency
    }

    pub fn reads<'a>(&'a self, block: &'a BlockProblem) -> impl Iterator<Item = Fact> + 'a {
        let values = &block.tasks[self.task].operands[usize::from(self.choice(block).alternative)];
        values
            .iter()
            .zip(&self.sources)
            .map(|(&value, &spot)| Fact { value, spot })
    }

    pub fn writes(&self, block: &BlockProblem) -> Option<Fact> {
        let (value, place) = block.tasks[self.task]
            .result
            .zip(self.choice(block).result)?;
        Some(Fact {
            value,
            spot: Spot { place, index: 0 },
        })
    }
}

impl Move {
    pub fn lands(&self, network: &Network) -> u32 {
        self.cycle + network.links[self.link].latency
    }

    pub fn reads(&self) -> Fact {
        Fact {
            value: self.value,
            spot: self.from,
        }
    }

    pub fn writes(&self) -> Fact {
        Fact {
            value: self.value,
            spot: self.to,
        }
    }
}

/// Lower is better: the objective, then what breaks its ties.
pub type Score = (Cost, Cost);

impl BlockPlan {
    pub fn instructions(&self) -> usize {
        self.issues.len() + self.moves.len()
    }

    /// Removes the cycles in which nothing issues and nothing is on its way.
    pub fn compact(&mut self, block: &BlockProblem, network: &Network) {
        let issues = self
            .issues
            .iter()
            .map(|issue| (issue.cycle, issue.lands(block)));
        let mut is_busy = vec![false; self.length as usize];
        for (cycle, lands) in issues.chain(
            self.moves
                .iter()
                .map(|step| (step.cycle, step.lands(network))),
        ) {
            is_busy[cycle as usize..lands as usize].fill(true);
        }
        self.length = 0;
        let renumber = |is_busy| {
            self.length += u32::from(is_busy);
            self.length.saturating_sub(1)
        };
        let cycles: Vec<u32> = is_busy.into_iter().map(renumber).collect();
        self.for_each_cycle(|cycle| *cycle = cycles[*cycle as usize]);
    }

    pub fn for_each_cycle(&mut self, change: impl FnMut(&mut u32)) {
        let issues = self.issues.iter_mut().map(|issue| &mut issue.cycle);
        issues
            .chain(self.moves.iter_mut().map(|step| &mut step.cycle))
            .for_each(change);
    }

    pub fn score(&self, block: &BlockProblem, objective: Objective) -> Score {
        let time = Cost::from(self.length) * block.weight;
        let size = self.instructions() as Cost * COST_UNIT;
        match objective {
            Objective::Instructions => (size, time),
            _ => (time, size),
        }
    }
}

impl Plan {
    pub fn score_of(&self, problem: &Problem, blocks: impl IntoIterator<Item = usize>) -> Score {
        let score = |b: usize| self.blocks[b].score(&problem.blocks[b], problem.objective);
        let scores = blocks.into_iter().map(score);
        scores.fold((0, 0), |sum, score| (sum.0 + score.0, sum.1 + score.1))
    }

    pub fn score(&self, problem: &Problem) -> Score {
        self.score_of(problem, 0..self.blocks.len())
    }

    /// What must hold when `block` ends, for its pins and the successors that `counts` accepts.
    pub fn demands(
        &self,
        problem: &Problem,
        block: usize,
        counts: impl Fn(usize) -> bool,
    ) -> Vec<Fact> {
        let mut demands = problem.blocks[block].pins.clone();
        for successor in problem.blocks[block]
            .successors
            .iter()
            .filter(|s| counts(s.block))
        {
            for &Fact { value, spot } in &self.blocks[successor.block].entry {
                demands.extend(successor.sources[value].map(|value| Fact { value, spot }));
            }
        }
        demands.sort_unstable();
        demands.dedup();
        demands
    }

    /// Drops the moves and entry facts that no operation or pin depends on, around loops too.
    pub fn prune(&mut self, problem: &Problem, network: &Network) {
        let offered: Vec<_> = (self.blocks.iter_mut())
            .map(|block| std::mem::take(&mut block.entry))
            .collect();
        let mut useful = vec![Vec::new(); self.blocks.len()];
        let mut pending: Vec<usize> = (0..self.blocks.len()).collect();
        let mut is_pending = vec![true; self.blocks.len()];
        while let Some(block) = pending.pop() {
            is_pending[block] = false;
            let demands = self.demands(problem, block, |_| true);
            let mut walk = Liveness::new(
                &self.blocks[block],
                &problem.blocks[block],
                network,
                &demands,
            );
            walk.back_to(0);
            useful[block] = walk.useful_moves();
            let entry = offered[block].iter().filter(|fact| walk.is_live(fact.spot));
            let entry: Vec<Fact> = entry.copied().collect();
            if entry.len() > self.blocks[block].entry.len() {
                self.blocks[block].entry = entry;
                for &(from, _) in &problem.blocks[block].predecessors {
                    if !std::mem::replace(&mut is_pending[from], true) {
                        pending.push(from);
                    }
                }
            }
        }
        for ((plan, block), moves) in self.blocks.iter_mut().zip(&problem.blocks).zip(useful) {
            plan.moves = moves;
            plan.compact(block, network);
        }
    }

    pub fn can_be_handed_over(&self, problem: &Problem, network: &Network) -> bool {
        self.blocks
            .iter()
            .zip(&problem.blocks)
            .all(|(code, block)| {
                code.entry
                    .iter()
                    .all(|fact| network.can_hand_over(fact.spot.place, block.predecessors.len()))
            })
    }

    /// A spill slot above all that the plan uses.
    pub fn scratch_slot(&self, network: &Network) -> u32 {
        let spots = self.blocks.iter().flat_map(|block| {
            block
                .entry
                .iter()
                .map(|fact| fact.spot)
                .chain(block.moves.iter().map(|step| step.to))
        });
        let slots = spots.filter(|spot| spot.place == network.memory);
        slots
            .map(|spot| (spot.index + 1).next_multiple_of(2))
            .max()
            .unwrap_or(0)
    }
}
