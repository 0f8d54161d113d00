//! The order in which a block's tasks are placed, and looking ahead before placing them.

use super::block::Attempt;
use super::board::OPEN;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A rehearsal places this many tasks, of which the best rehearsal's first few are kept.
pub const REHEARSED: usize = 30;
pub const KEPT: usize = 4;

/// The tasks whose dependences are all placed. The branch is never among them.
struct Agenda {
    ranks: Vec<Reverse<u32>>,
    waits: Vec<usize>,
    by_rank: BTreeSet<(Reverse<u32>, usize)>,
    by_source: BTreeSet<usize>,
}

impl Agenda {
    fn list(&mut self, task: usize) {
        self.by_rank.insert((self.ranks[task], task));
        self.by_source.insert(task);
    }

    fn unlist(&mut self, task: usize) {
        self.by_rank.remove(&(self.ranks[task], task));
        self.by_source.remove(&task);
    }
}

impl Attempt<'_, '_> {
    pub fn place_all(&mut self) -> Option<()> {
        let (tasks, style) = (&self.request.block.tasks, self.request.style);
        let rank =
            |task| Reverse(self.request.outlook.urgency(task) + self.rng.u32(0..=3 * style.noise));
        let mut agenda = Agenda {
            ranks: (0..tasks.len()).map(rank).collect(),
            waits: tasks
                .iter()
                .map(|task| task.after.len() + usize::from(task.is_branch()))
                .collect(),
            by_rank: BTreeSet::new(),
            by_source: BTreeSet::new(),
        };
        for task in 0..tasks.len() {
            if agenda.waits[task] == 0 {
                agenda.list(task);
            }
        }
        let (mut seeds, alarm) = (self.rng.fork(), self.alarm);
        while !agenda.by_source.is_empty() {
            // The last winner's seed goes first: it is known to place the next tasks well.
            let mut best = (u64::MAX, self.rng.get_seed());
            for rehearsal in (0..style.rehearsals).take_while(|_| !alarm.rings()) {
                let seed = if rehearsal == 0 {
                    best.1
                } else {
                    seeds.u64(..)
                };
                best = best.min((self.rehearse(&mut agenda, seed).unwrap_or(u64::MAX), seed));
            }
            self.rng.seed(best.1);
            for _ in 0..KEPT {
                if let Some(task) = self.next(&agenda) {
                    self.place(task)?;
                    self.advance(&mut agenda, task);
                }
            }
            self.board.settle();
        }
        Some(())
    }

    fn next(&self, agenda: &Agenda) -> Option<usize> {
        // Source order keeps few values alive, which matters more once registers run short.
        let havens = self
            .network
            .places
            .iter()
            .enumerate()
            .filter(|(_, data)| data.is_haven);
        let spare: u32 = havens
            .map(|(place, _)| self.board.free(place, OPEN..=OPEN).count_ones())
            .sum();
        if self.request.style.in_source_order || spare < 2 {
            return agenda.by_source.first().copied();
        }
        agenda.by_rank.first().map(|&(_, task)| task)
    }

    fn advance(&self, agenda: &mut Agenda, task: usize) {
        agenda.unlist(task);
        for &later in self.request.outlook.followers(task) {
            agenda.waits[later] -= 1;
            if agenda.waits[later] == 0 {
                agenda.list(later);
            }
        }
    }

    /// What the next tasks cost when placed with this seed's noise.
    fn rehearse(&mut self, agenda: &mut Agenda, seed: u64) -> Option<u64> {
        let (mark, expected) = (self.board.mark(), self.expected);
        let (mut placed, mut cost) = (Vec::new(), Some(0));
        self.rng.seed(seed);
        while let Some(task) = self.next(agenda).filter(|_| placed.len() < REHEARSED) {
            let Some(price) = self.place(task) else {
                cost = None;
                break;
            };
            self.advance(agenda, task);
            placed.push(task);
            cost = cost.map(|cost| cost + u64::from(price));
        }
        for task in placed.into_iter().rev() {
            for &later in self.request.outlook.followers(task) {
                agenda.waits[later] += 1;
                agenda.unlist(later);
            }
            agenda.list(task);
            self.request.block.tasks[task]
                .uses
                .iter()
                .for_each(|&value| self.pending[value] += 1);
            self.issues[task] = None;
        }
        self.board.roll_back(mark);
        self.expected = expected;
        cost
    }
}
