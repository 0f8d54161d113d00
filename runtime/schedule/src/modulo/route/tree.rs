//! The routes of one value: a tree of stays in places, from where it lands to where it is read.

use super::congestion::Congestion;
use crate::problem::{Network, Place, TaskId, TransferId};
use smallvec::{SmallVec, smallvec};

/// A value's unbroken time in one place. It lasts at most the II, since the next iteration then needs the register.
#[derive(Clone, Copy)]
pub struct Stay {
    pub place: Place,
    pub from: u32,
    pub to: u32,
    /// The move that starts it, and the earlier stay which that reads.
    pub source: Option<(TransferId, usize)>,
}

/// An operand, by its position among those of its task.
pub type Operand = (TaskId, usize);

#[derive(Clone, Copy)]
pub struct Read {
    pub operand: Operand,
    pub stay: usize,
    /// Counted from the start of the iteration that makes the value.
    pub cycle: u32,
}

/// Empty while the value's task is not placed.
#[derive(Clone, Default)]
pub struct Tree {
    /// The first starts with the result itself.
    pub stays: SmallVec<[Stay; 4]>,
    pub reads: SmallVec<[Read; 3]>,
    /// The result keeps its register until this cycle, even if nothing reads it.
    kept_until: u32,
}

impl Stay {
    /// The stay that its move reads, and in which cycle.
    pub fn departure(&self, network: &Network) -> Option<(usize, u32)> {
        let (transfer, before) = self.source?;
        Some((before, self.from - network.transfers[transfer].latency))
    }

    fn book(&self, sign: i32, table: &mut Congestion, network: &Network) {
        for cycle in self.from..=self.to {
            table.take(table.slot(self.place, cycle), sign);
        }
        if let Some((id, _)) = self.source {
            let transfer = &network.transfers[id];
            table.reserve(&transfer.reservation, self.from - transfer.latency, sign);
        }
    }

    /// Whether its move, or its register up to cycle `last`, is overbooked.
    fn is_contested(&self, last: u32, table: &Congestion, network: &Network) -> bool {
        (self.from..=last).any(|cycle| table.is_overbooked(self.place, cycle))
            || self.source.is_some_and(|(id, _)| {
                let transfer = &network.transfers[id];
                table.is_contested(&transfer.reservation, self.from - transfer.latency)
            })
    }
}

impl Tree {
    pub fn add(&mut self, stay: Stay, table: &mut Congestion, network: &Network) -> usize {
        if self.stays.is_empty() {
            self.kept_until = stay.to;
        }
        stay.book(1, table, network);
        self.stays.push(stay);
        self.stays.len() - 1
    }

    /// Makes a stay last until `cycle` at least.
    pub fn extend(&mut self, index: usize, cycle: u32, table: &mut Congestion) {
        let stay = &mut self.stays[index];
        while stay.to < cycle {
            stay.to += 1;
            table.take(table.slot(stay.place, stay.to), 1);
        }
    }

    pub fn clear(&mut self, table: &mut Congestion, network: &Network) {
        self.reads.clear();
        (self.stays.drain(..)).for_each(|stay| stay.book(-1, table, network));
    }

    /// Gives back all that only this task's operands need.
    pub fn remove_reader(&mut self, task: TaskId, table: &mut Congestion, network: &Network) {
        let count = self.reads.len();
        self.reads.retain(|it| it.operand.0 != task);
        if self.reads.len() == count {
            return;
        }
        let needed = self.last_needs(network);
        let mut numbers: SmallVec<[usize; 8]> = SmallVec::new();
        for (mut stay, last) in std::mem::take(&mut self.stays).into_iter().zip(needed) {
            numbers.push(self.stays.len());
            let Some(last) = last else {
                stay.book(-1, table, network);
                continue;
            };
            (last + 1..=stay.to).for_each(|cycle| table.take(table.slot(stay.place, cycle), -1));
            stay.to = last;
            stay.source = stay
                .source
                .map(|(transfer, before)| (transfer, numbers[before]));
            self.stays.push(stay);
        }
        self.reads
            .iter_mut()
            .for_each(|it| it.stay = numbers[it.stay]);
    }

    /// For each stay, the last cycle in which anything needs it.
    fn last_needs(&self, network: &Network) -> SmallVec<[Option<u32>; 8]> {
        let mut needed: SmallVec<[_; 8]> = smallvec![None; self.stays.len()];
        needed[0] = Some(self.kept_until);
        for read in &self.reads {
            needed[read.stay] = needed[read.stay].max(Some(read.cycle));
        }
        for (index, stay) in self.stays.iter().enumerate().rev() {
            if let Some((before, cycle)) = needed[index].and(stay.departure(network)) {
                needed[before] = needed[before].max(Some(cycle));
            }
        }
        needed
    }

    pub fn read_by(&self, operand: Operand) -> Option<&Read> {
        self.reads.iter().find(|it| it.operand == operand)
    }

    pub fn is_contested(&self, table: &Congestion, network: &Network) -> bool {
        self.stays
            .iter()
            .any(|it| it.is_contested(it.to, table, network))
    }

    pub fn is_route_contested(&self, read: &Read, table: &Congestion, network: &Network) -> bool {
        let earlier = |&(stay, _): &(usize, u32)| self.stays[stay].departure(network);
        let mut route = std::iter::successors(Some((read.stay, read.cycle)), earlier);
        route.any(|(stay, last)| self.stays[stay].is_contested(last, table, network))
    }
}
