//! What lies ahead of each task and value in a block, given where the values must end.

use crate::problem::*;
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

pub struct Lookahead {
    /// The tasks that wait for each task, once for each reason.
    pub dependents: PrimaryMap<TaskId, SmallVec<[TaskId; 2]>>,
    pub users: PrimaryMap<Local, SmallVec<[TaskId; 2]>>,
    /// The cells that each value must end the block in.
    pub exit_cells: PrimaryMap<Local, SmallVec<[Cell; 1]>>,
    /// For each task and choice, the cycles from its issue to the block's end if nothing competed.
    pub tails: PrimaryMap<TaskId, PrimaryMap<ChoiceId, u32>>,
}

impl Lookahead {
    pub fn new(block: &BlockProblem, exit: &[Binding], network: &Network) -> Self {
        let mut this = Lookahead {
            dependents: filled(block.tasks.len(), SmallVec::new()),
            users: block.per_value(SmallVec::new()),
            exit_cells: block.per_value(SmallVec::new()),
            tails: PrimaryMap::new(),
        };
        for binding in exit {
            this.exit_cells[binding.value].push(binding.cell);
        }
        for (id, task) in &block.tasks {
            task.uses.iter().for_each(|&it| this.users[it].push(id));
            (task.after.iter()).for_each(|it| this.dependents[it.on].push(id));
            let tails = task.choices.iter().map(|(id, choice)| {
                let deliveries = task.writes(id).flat_map(|(value, from)| {
                    let (routes, cells) = (block.routes(value, network), &this.exit_cells[value]);
                    (cells.iter())
                        .map(move |to| from.latency + routes.distance(from.place, to.place))
                });
                deliveries.fold(choice.span, u32::max)
            });
            this.tails.push(tails.collect());
        }
        for (id, task) in block.tasks.iter().rev() {
            let own: SmallVec<[u32; 16]> = this.tails[id].values().copied().collect();
            for &Dependence { on, kind } in &task.after {
                let gaps = task
                    .choices
                    .keys()
                    .map(|it| task.gap_before(it, kind, network));
                let gaps: SmallVec<[_; 16]> = gaps.collect();
                for (choice, from) in &block.tasks[on].choices {
                    let onward = gaps.iter().zip(&own).map(|(gap, rest)| gap(from) + rest);
                    let tail = &mut this.tails[on][choice];
                    *tail = onward.min().unwrap_or(0).max(*tail);
                }
            }
        }
        this
    }
}
