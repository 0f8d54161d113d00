//! The order in which a block's tasks issue, for the model that has no cycles.
//!
//! Each question gives a literal that, in the assignment that stands for a real schedule, holds only if
//! the answer is yes. In a large block it is a constant, which says what the dependences force.

use super::clauses::{ClauseSink, Lit};
use super::solver::Sat;
use crate::problem::*;
use cranelift_entity::PrimaryMap;

/// Transitivity takes a clause for every three tasks, so larger blocks go without variables.
const MOST_ORDERED: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Task(TaskId),
    Exit,
}

type Table<T> = PrimaryMap<TaskId, PrimaryMap<TaskId, T>>;

pub struct Order<'a> {
    tasks: &'a Tasks,
    /// For each task and each other, the cycles by which the other surely issues earlier.
    leads: Table<Option<u32>>,
    /// That one task issues in an earlier cycle than another. Empty for a large block.
    is_before: Table<Lit>,
}

impl<'a> Order<'a> {
    pub fn new(
        tasks: &'a Tasks,
        choices: &PrimaryMap<TaskId, PrimaryMap<ChoiceId, Lit>>,
        sat: &mut Sat,
    ) -> Self {
        let mut order = Order {
            tasks,
            leads: leads(tasks),
            is_before: Table::new(),
        };
        if tasks.len() <= MOST_ORDERED {
            order.add_variables(choices, sat);
        }
        order
    }

    fn add_variables(
        &mut self,
        choices: &PrimaryMap<TaskId, PrimaryMap<ChoiceId, Lit>>,
        sat: &mut Sat,
    ) {
        let tasks = self.tasks;
        for a in tasks.keys() {
            let literal = |b: TaskId| match (self.leads[a][b], self.leads[b][a]) {
                (Some(_), _) => Lit::FALSE,
                (_, Some(1..)) => Lit::TRUE,
                _ => sat.variable(),
            };
            let row = tasks.keys().map(literal).collect();
            self.is_before.push(row);
        }
        let before = &self.is_before;
        for (a, b) in tasks.keys().flat_map(|a| tasks.keys().map(move |b| (a, b))) {
            (tasks.keys()).for_each(|c| sat.implies(before[a][b], [before[a][c], before[c][b]]));
            if a >= b {
                continue;
            }
            sat.implies(before[a][b], [!before[b][a]]);
            for (own, data) in &tasks[a].choices {
                for (other, _) in tasks[b]
                    .choices
                    .iter()
                    .filter(|it| it.1.resource == data.resource)
                {
                    sat.add([
                        !choices[a][own],
                        !choices[b][other],
                        before[a][b],
                        before[b][a],
                    ]);
                }
            }
        }
    }

    /// That `a` issues at least so many cycles before `b`, and at least one.
    fn leads_by(&self, a: TaskId, b: TaskId, cycles: u32) -> Lit {
        match self.is_before.get(a) {
            _ if self.leads[b][a] >= Some(cycles.max(1)) => Lit::TRUE,
            Some(row) if cycles <= 1 => row[b],
            _ => Lit::FALSE,
        }
    }

    pub fn is_not_after(&self, a: Reader, b: Reader) -> Lit {
        match (a, b) {
            (_, Reader::Exit) => Lit::TRUE,
            (Reader::Exit, _) => Lit::FALSE,
            (Reader::Task(a), Reader::Task(b)) if self.leads[b][a].is_some() => Lit::TRUE,
            (Reader::Task(a), Reader::Task(b)) => {
                self.is_before.get(b).map_or(Lit::FALSE, |it| !it[a])
            }
        }
    }

    /// That a result of the task with this latency has landed when the reader reads.
    pub fn has_landed(&self, task: TaskId, latency: u32, reader: Reader) -> Lit {
        match reader {
            Reader::Task(reader) => self.leads_by(task, reader, latency),
            Reader::Exit => Lit::TRUE,
        }
    }

    /// The same for all its results, on any unit.
    pub fn is_done(&self, task: TaskId, reader: Reader) -> Lit {
        self.has_landed(task, self.longest_latency(task), reader)
    }

    /// That a result of the task with this latency lands after all those of `other`.
    pub fn lands_later(&self, task: TaskId, latency: u32, other: TaskId) -> Lit {
        self.leads_by(
            other,
            task,
            (self.longest_latency(other) + 1).saturating_sub(latency),
        )
    }

    fn longest_latency(&self, task: TaskId) -> u32 {
        self.tasks[task].most(|it| it.landings.iter().map(|it| it.latency).max().unwrap_or(0))
    }
}

/// Longest paths through the dependences. A branch issues in the last cycle.
fn leads(tasks: &Tasks) -> Table<Option<u32>> {
    let mut leads: Table<Option<u32>> = Table::new();
    for (id, task) in tasks {
        let mut row = filled(tasks.len(), None);
        let waits = task
            .after
            .iter()
            .map(|it| (it.on, it.kind.min_delay(&tasks[it.on])));
        let others = tasks.iter().filter(|it| task.is_branch() && it.0 != id);
        for (on, delay) in waits.chain(others.map(|(on, it)| (on, it.min_span() - 1))) {
            for (lead, &known) in row.values_mut().zip(leads[on].values()) {
                *lead = known.map(|it: u32| it + delay).max(*lead);
            }
        }
        row[id] = Some(0);
        leads.push(row);
    }
    leads
}
