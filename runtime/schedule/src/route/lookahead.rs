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
            let cells = task.result.map_or(&[][..], |it| &this.exit_cells[it]);
            let tails = task.choices.values().map(|choice| {
                let route = |to: &Cell| Some(network.distance(choice.result?, to.place));
                choice.latency + cells.iter().filter_map(route).max().unwrap_or(0)
            });
            this.tails.push(tails.collect());
        }
        for (id, task) in block.tasks.iter().rev() {
            let own: SmallVec<[u32; 16]> = this.tails[id].values().copied().collect();
            for &Dependence { on, kind } in &task.after {
                for (choice, from) in &block.tasks[on].choices {
                    let onward = task
                        .choices
                        .values()
                        .zip(&own)
                        .map(|(to, rest)| match kind {
                            DependenceKind::Data => {
                                from.latency + from.route_to(to, network) + rest
                            }
                            _ => kind.min_delay(from.latency) + rest,
                        });
                    let tail = &mut this.tails[on][choice];
                    *tail = onward.min().unwrap_or(0).max(*tail);
                }
            }
        }
        this
    }
}
