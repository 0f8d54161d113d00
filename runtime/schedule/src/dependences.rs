//! The schedulers' view of each operation, for those who only look at it.

use super::Objective;
use super::network::Network;
use super::problem::Problem;
use super::tasks::{self, Task};
use bowyer_machine::lir::Program;
use bowyer_model::{Target, UnitId};

pub struct Dependences {
    /// Each with the operation's latency there.
    pub units: Vec<(UnitId, u32)>,
    pub after: Vec<(usize, Wait)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Until the result or the store has landed.
    Landed,
    /// Until the cycle after the issue.
    Issued,
    /// Likewise, and so as to land later.
    InOrder,
    /// Only until the cycle of the issue.
    NotBefore,
}

/// By block, through all the functions, and then by operation.
pub fn dependences(program: &Program, target: &Target) -> Result<Vec<Vec<Dependences>>, String> {
    let network = Network::new(target, false);
    let mut blocks = Vec::new();
    for function in program.functions.values() {
        for block in Problem::new(function, target, &network, Objective::Time)?.blocks {
            blocks.push(block.tasks.iter().map(describe).collect());
        }
    }
    Ok(blocks)
}

fn describe(task: &Task) -> Dependences {
    let wait = |kind| match kind {
        tasks::Wait::Value | tasks::Wait::Landed => Wait::Landed,
        tasks::Wait::Issued => Wait::Issued,
        tasks::Wait::InOrder => Wait::InOrder,
        tasks::Wait::NotBefore => Wait::NotBefore,
    };
    Dependences {
        units: (task.choices.iter().map(|it| (it.unit, it.latency))).collect(),
        after: (task.after.iter().map(|it| (it.on, wait(it.kind)))).collect(),
    }
}
