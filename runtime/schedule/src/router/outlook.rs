//! What lies ahead of each task in a block, worked out once for all attempts at given demands.

use super::search::CYCLE;
use crate::network::{Network, Spot};
use crate::problem::{BlockProblem, Fact, Local};
use crate::tasks::Wait;
use smallvec::{SmallVec, smallvec};

pub struct Outlook {
    followers: Vec<SmallVec<[usize; 2]>>,
    users: Vec<SmallVec<[usize; 2]>>,
    demands: Vec<SmallVec<[Spot; 1]>>,
    /// For each task and choice, the cycles from issue to the block's end if nothing competed.
    tails: Vec<SmallVec<[u32; 8]>>,
}

impl Outlook {
    pub fn new(block: &BlockProblem, demands: &[Fact], network: &Network) -> Self {
        let mut outlook = Outlook {
            followers: vec![SmallVec::new(); block.tasks.len()],
            users: vec![SmallVec::new(); block.values.len()],
            demands: vec![SmallVec::new(); block.values.len()],
            tails: Vec::with_capacity(block.tasks.len()),
        };
        for demand in demands {
            outlook.demands[demand.value].push(demand.spot);
        }
        for (index, task) in block.tasks.iter().enumerate() {
            task.uses
                .iter()
                .for_each(|&value| outlook.users[value].push(index));
            task.after
                .iter()
                .for_each(|wait| outlook.followers[wait.on].push(index));
            let spots = task
                .result
                .map_or(&[][..], |result| &outlook.demands[result]);
            let tails = task.choices.iter().map(|choice| {
                let trips = spots
                    .iter()
                    .filter_map(|to| Some(network.distance(choice.result?, to.place)));
                choice.latency + trips.max().unwrap_or(0)
            });
            outlook.tails.push(tails.collect());
        }
        for (index, task) in block.tasks.iter().enumerate().rev() {
            let own = outlook.tails[index].clone();
            let least = own.iter().copied().min().unwrap_or(1);
            for wait in &task.after {
                for (tail, from) in outlook.tails[wait.on]
                    .iter_mut()
                    .zip(&block.tasks[wait.on].choices)
                {
                    let onward: SmallVec<[u32; 8]> = match (wait.kind, from.result) {
                        (Wait::Value, Some(place)) => (task.choices.iter().zip(&own))
                            .map(|(to, rest)| {
                                from.latency + network.reader(to.reader).delay[place] + rest
                            })
                            .collect(),
                        (Wait::Landed, _) => smallvec![from.latency + least],
                        (Wait::NotBefore, _) => smallvec![least],
                        _ => smallvec![1 + least],
                    };
                    *tail = onward.into_iter().min().unwrap_or(0).max(*tail);
                }
            }
        }
        outlook
    }

    pub fn tail(&self, task: usize, choice: usize) -> u32 {
        self.tails[task][choice]
    }

    pub fn urgency(&self, task: usize) -> u32 {
        self.tails[task].iter().min().map_or(0, |tail| tail * CYCLE)
    }

    /// The tasks that wait for this one, once for each reason.
    pub fn followers(&self, task: usize) -> &[usize] {
        &self.followers[task]
    }

    pub fn users_of(&self, value: Local) -> &[usize] {
        &self.users[value]
    }

    pub fn demands_of(&self, value: Local) -> &[Spot] {
        &self.demands[value]
    }
}
