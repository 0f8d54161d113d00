//! The dependence graphs that the scheduler works from, for tools that only look at them.

use crate::problem::{Network, Problem, Task, Wait};
use crate::settings::Objective;
use bowyer_machine::lir::Program;
use bowyer_model::{Target, UnitId};
use cranelift_entity::EntityRef;

/// What limits one operation.
pub struct Dependences {
    /// The units that can run it, each with its latency there.
    pub units: Vec<(UnitId, u32)>,
    /// The earlier operations of its block that it waits for.
    pub after: Vec<(usize, Wait)>,
}

/// By block, through all the functions, and then by operation.
pub fn dependences(program: &Program, target: &Target) -> Result<Vec<Vec<Dependences>>, String> {
    let network = Network::new(target, false);
    let mut blocks = Vec::new();
    for function in program.functions.values() {
        for (_, block) in Problem::new(program, function, target, &network, Objective::Time)?.blocks
        {
            blocks.push(block.tasks.values().map(describe).collect());
        }
    }
    Ok(blocks)
}

fn describe(task: &Task) -> Dependences {
    let (choices, after) = (task.choices.values(), task.after.iter());
    Dependences {
        units: choices.map(|it| (it.unit, it.latency)).collect(),
        after: after.map(|it| (it.on.index(), it.kind.wait())).collect(),
    }
}
