//! The variables of a flow, and what an assignment of them says.

use super::banks::BankId;
use super::clauses::{IssueTime, Lit};
use super::solver::Sat;
use crate::problem::{ChoiceId, Local, TaskId, TransferId};
use cranelift_entity::{EntityRef, PrimaryMap};

pub struct FlowVars {
    pub values: PrimaryMap<Local, ValueVars>,
    pub tasks: PrimaryMap<TaskId, TaskVars>,
}

#[derive(Clone, Default)]
pub struct ValueVars {
    pub first: u32,
    pub banks: usize,
    /// That the value is in a bank, with a row of `banks` variables for each cycle from `first`.
    pub at: Vec<Lit>,
    /// It is a loop invariant, whose one row stands for all cycles.
    pub is_invariant: bool,
    /// In order of landing, then of bank.
    pub moves: Vec<MoveVar>,
}

/// That a move of the value lands in a bank in a cycle.
#[derive(Clone, Copy)]
pub struct MoveVar {
    pub lands: u32,
    pub bank: BankId,
    pub transfer: TransferId,
    pub literal: Lit,
}

#[derive(Clone, Default)]
pub struct TaskVars {
    pub issues: Vec<IssueVar>,
    pub time: IssueTime,
}

/// That the task issues with a choice in a cycle.
#[derive(Clone, Copy)]
pub struct IssueVar {
    pub cycle: u32,
    pub choice: ChoiceId,
    pub literal: Lit,
}

impl ValueVars {
    pub fn at(&self, bank: BankId, cycle: u32) -> Lit {
        let row = if self.is_invariant {
            Some(0)
        } else {
            cycle.checked_sub(self.first)
        };
        let literal = row.and_then(|row| self.at.get(row as usize * self.banks + bank.index()));
        literal.copied().unwrap_or_default()
    }

    /// The cycles that it has variables for.
    pub fn cycles(&self) -> std::ops::Range<u32> {
        self.first..self.first + (self.at.len() / self.banks.max(1)) as u32
    }

    /// If the assignment has the value in the bank in `cycle`, the cycle in which it came there.
    /// A bank that `expires` gets its value anew in each cycle, except in a block's padding.
    pub fn since(&self, sat: &mut Sat, bank: BankId, cycle: u32, expires: bool) -> Option<u32> {
        let there = (0..=cycle)
            .rev()
            .take_while(|&it| sat.holds(self.at(bank, it)));
        let first = there.last()?;
        let is_renewed = expires && self.move_into(sat, bank, cycle).is_some();
        Some(if is_renewed { cycle } else { first })
    }

    /// A transfer by which the assignment lands the value in the bank in that cycle.
    pub fn move_into(&self, sat: &mut Sat, bank: BankId, lands: u32) -> Option<TransferId> {
        let mut moves = self.moves.iter();
        let found = moves.find(|it| (it.lands, it.bank) == (lands, bank) && sat.holds(it.literal));
        found.map(|it| it.transfer)
    }
}

impl TaskVars {
    /// The issues that the assignment has. They are all in one cycle.
    pub fn chosen(&self, sat: &mut Sat) -> smallvec::SmallVec<[IssueVar; 2]> {
        let chosen = self.issues.iter().filter(|it| sat.holds(it.literal));
        chosen.copied().collect()
    }
}
