//! Copies of one loop, as inlining and unrolling make them, which share one search for a kernel.

use super::candidate::Loop;
use crate::budget::Budget;
use crate::problem::Network;
use bowyer_machine::lir::FunctionId;
use std::cmp::Reverse;

pub struct Family<'f, 'a> {
    network: &'f Network,
    members: Vec<(FunctionId, &'f mut Loop<'a>)>,
}

impl<'f, 'a> Family<'f, 'a> {
    pub fn all(
        loops: impl Iterator<Item = (FunctionId, &'f mut Loop<'a>, &'f Network)>,
    ) -> Vec<Self> {
        let mut families = Vec::<Self>::new();
        for (function, member, network) in loops {
            let is_its = |it: &&mut Self| {
                std::ptr::eq(it.network, network) && it.members[0].1.is_like(member)
            };
            match families.iter_mut().find(is_its) {
                Some(family) => family.members.push((function, member)),
                None => families.push(Family {
                    network,
                    members: vec![(function, member)],
                }),
            }
        }
        families
    }

    /// What better kernels could at most save.
    pub fn gap(&self) -> f64 {
        self.members.iter().map(|it| it.1.gap()).sum()
    }

    pub fn has_vectors(&self) -> bool {
        self.members[0].1.has_vectors()
    }

    /// As [`Loop::route`]. A member tries only what the first has left open for it.
    pub fn route(&mut self) -> bool {
        let (network, mut is_due) = (self.network, false);
        self.share(|it| is_due = it.route(network));
        for (_, member) in &mut self.members[1..] {
            is_due |= member.route(network);
        }
        is_due
    }

    pub fn improve(&mut self, budget: &mut Budget) {
        let network = self.network;
        self.share(|it| it.improve(network, budget));
    }

    /// Returns the functions in which some member got a cheaper pipeline.
    pub fn search(&mut self, budget: &mut Budget) -> Vec<FunctionId> {
        let network = self.network;
        self.share(|it| it.search(network, budget))
    }

    /// Runs the job on the member with the most IIs left, and offers its kernel to the others. Returns
    /// the functions of those that have gained.
    fn share(&mut self, job: impl FnOnce(&mut Loop<'a>)) -> Vec<FunctionId> {
        (self.members)
            .sort_by_key(|(_, it)| Reverse((it.open_intervals().len(), it.gap() as u128)));
        let before = Vec::from_iter(self.members.iter().map(|it| it.1.cost()));
        if let [(_, leader), others @ ..] = &mut self.members[..] {
            job(leader);
            others
                .iter_mut()
                .for_each(|it| it.1.follow(leader, self.network));
        }
        let members = self.members.iter().zip(before);
        let gainers = members.filter(|((_, it), before)| it.cost() != *before);
        gainers.map(|(it, _)| it.0).collect()
    }
}
