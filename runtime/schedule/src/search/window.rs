//! Cuts some cycles out of a scheduled block as a problem of their own, and puts them back.
//!
//! The instructions that both issue and land within the window are free to change. One that is in
//! flight at its start keeps its distance from the start, and one in flight at its end keeps its
//! distance from the end, so the window can change its length between them.

use super::neighbourhood::Neighbourhood;
use crate::problem::*;
use crate::settings::Objective;
use cranelift_entity::{EntityRef, PrimaryMap};
use std::ops::Range;

pub struct Window<'a> {
    pub inside: Neighbourhood<'a>,
    cycles: Range<u32>,
    /// The block's number for each task of the window, in order.
    tasks: Vec<TaskId>,
}

/// A block's instructions, sorted by where they lie in relation to a window.
struct Cut {
    cycles: Range<u32>,
    inside: BlockPlan,
    surroundings: Surroundings,
    /// For each task of the block, the cycles from its issue to its last landing.
    times: PrimaryMap<TaskId, Range<u32>>,
    /// The tasks that are inside, in order.
    tasks: Vec<TaskId>,
}

impl<'a> Window<'a> {
    /// Returns nothing if some instruction would tie the window's length.
    pub fn new(
        block: &BlockProblem,
        code: &BlockPlan,
        exit: &[Binding],
        cycles: Range<u32>,
        objective: Objective,
        network: &'a Network,
    ) -> Option<Self> {
        let mut cut = Cut::new(&block.tasks, code, cycles.clone(), network)?;
        let mut walk = Liveness::new(code, &block.tasks, exit, network);
        walk.back_to(cycles.end);
        let pins = walk.bindings();
        walk.back_to(cycles.start);
        let mut window = BlockProblem {
            values: block.values.clone(),
            tasks: cut.tasks_inside(&block.tasks)?,
            arrivals: walk.bindings(),
            pins,
            weight: block.weight,
            taken: block.taken,
            surroundings: std::mem::take(&mut cut.surroundings),
            ..BlockProblem::default()
        };
        reserve_still_values(&mut window, &cut.inside, network);
        // What is in flight at the start must land before what is in flight at the end issues.
        let margins = window.surroundings.last_landing + window.surroundings.first_issue;
        window.min_length = min_length(&mut window.tasks, &window.values, network).max(margins);

        let mut code = std::mem::take(&mut cut.inside);
        code.retime(|cycle| cycle - cycles.start);
        for issue in &mut code.issues {
            issue.task = cut.number(issue.task)?;
        }
        let inside = Neighbourhood {
            problem: Problem::from_blocks(vec![window].into(), objective),
            plan: Plan {
                blocks: vec![code].into(),
            },
            webs: None,
            network,
        };
        let tasks = cut.tasks;
        Some(Window {
            inside,
            cycles,
            tasks,
        })
    }

    /// The window as a block, and its present code.
    pub fn block(&self) -> (&BlockProblem, &BlockPlan) {
        let only = Block::new(0);
        (
            &self.inside.problem.blocks[only],
            &self.inside.plan.blocks[only],
        )
    }

    pub fn put_back(&self, mut solution: BlockPlan, tasks: &Tasks, code: &mut BlockPlan) {
        let (Range { start, end }, network) = (self.cycles.clone(), self.inside.network);
        let window = self.block().0;
        if window.surroundings.last_landing == 0 && window.surroundings.first_issue == 0 {
            solution.compact(&window.tasks, network);
        }
        (code.issues).retain(|it| it.cycle < start || it.lands(tasks) > end);
        (code.moves).retain(|it| it.cycle < start || it.lands(network) > end);
        let new_end = start + solution.length;
        code.retime(|cycle| {
            if cycle < start {
                cycle
            } else {
                cycle + new_end - end
            }
        });
        code.length = code.length + new_end - end;
        solution.retime(|cycle| cycle + start);
        for issue in &mut solution.issues {
            issue.task = self.tasks[issue.task.index()];
        }
        code.issues.extend(solution.issues);
        code.moves.extend(solution.moves);
    }
}

impl Cut {
    fn new(tasks: &Tasks, code: &BlockPlan, cycles: Range<u32>, network: &Network) -> Option<Self> {
        let mut cut = Cut {
            inside: BlockPlan::empty(cycles.len() as u32, Vec::new()),
            cycles,
            surroundings: Surroundings::default(),
            times: filled(tasks.len(), 0..0),
            tasks: Vec::new(),
        };
        cut.surroundings.is_window = true;
        let mut is_outside = filled(tasks.len(), false);
        for issue in &code.issues {
            let time = issue.cycle..issue.lands(tasks);
            cut.times[issue.task] = time.start..time.end.max(cut.times[issue.task].end);
            let claims = (&issue.choice(tasks).reservation, tasks[issue.task].access);
            if cut.classify(time, claims, issue.reads(tasks), issue.writes(tasks))? {
                cut.inside.issues.push(issue.clone());
                cut.tasks.push(issue.task);
            } else {
                is_outside[issue.task] = true;
            }
        }
        for step in &code.moves {
            let (lands, transfer) = (step.lands(network), &network.transfers[step.transfer]);
            let (claims, writes) = ((&transfer.reservation, None), [(step.writes(), lands)]);
            if cut.classify(step.cycle..lands, claims, [step.reads()], writes)? {
                cut.inside.moves.push(*step);
            }
        }
        cut.tasks.sort_unstable();
        cut.tasks.dedup();
        // A task on two units, of which only one finishes inside, cannot move as one.
        (!cut.tasks.iter().any(|&task| is_outside[task])).then_some(cut)
    }

    /// Returns whether an instruction is inside, and notes it if it is in flight at one end. Returns
    /// nothing if it is at both.
    fn classify(
        &mut self,
        time: Range<u32>,
        (reservation, access): (&Reservation, Option<Access>),
        reads: impl IntoIterator<Item = Binding>,
        writes: impl IntoIterator<Item = (Binding, u32)>,
    ) -> Option<bool> {
        let (Range { start, end }, around) = (self.cycles.clone(), &mut self.surroundings);
        let is_in_flight_at = |cycle| time.start < cycle && cycle < time.end;
        let is_at_start = is_in_flight_at(start);
        match (is_at_start, is_in_flight_at(end)) {
            (true, true) => return None,
            (true, false) => around.last_landing = around.last_landing.max(time.end - start),
            (false, true) => {
                let early = end - time.start;
                around.reads.extend(reads.into_iter().map(|it| (it, early)));
                around.accesses.extend(access.map(|it| (it, early)));
                around.first_issue = around.first_issue.max(early);
            }
            (false, false) => return Some(self.cycles.contains(&time.start)),
        }
        let moment = |cycle: u32| match is_at_start {
            true => Moment::AfterStart(cycle - start),
            false => Moment::BeforeEnd(end - cycle),
        };
        let landings = writes
            .into_iter()
            .filter(|it| (start + 1..=end).contains(&it.1));
        (around.landings).extend(landings.map(|(it, cycle)| (it, moment(cycle))));
        let claims = reservation
            .at(time.start)
            .filter(|it| (start..end).contains(&it.0));
        (around.busy).extend(claims.map(|(cycle, it)| (it.resource, it.amount, moment(cycle))));
        Some(false)
    }

    /// The window's number for a task of the block, if it is inside.
    fn number(&self, task: TaskId) -> Option<TaskId> {
        self.tasks.binary_search(&task).ok().map(TaskId::new)
    }

    /// The tasks inside, with their dependences on those outside turned into heads and tails.
    fn tasks_inside(&self, all: &Tasks) -> Option<Tasks> {
        let Range { start, end } = self.cycles;
        let mut tasks: Tasks = self.tasks.iter().map(|&it| all[it].clone()).collect();
        for task in tasks.values_mut() {
            (task.head, task.tail) = (0, 1);
            (task.after).retain(|it| self.number(it.on).map(|on| it.on = on).is_some());
        }
        for (id, task) in all {
            for &Dependence { on, kind } in &task.after {
                let (first, second) = (&self.times[on], &self.times[id]);
                match (self.number(on), self.number(id), kind) {
                    // A load that lands after the window is tied to its end, which a head cannot say.
                    (None, Some(_), DependenceKind::Order(_)) if first.start >= start => {
                        return None;
                    }
                    (None, Some(later), DependenceKind::Order(wait)) => {
                        let earliest =
                            first.start + wait.delay(first.len() as u32, task.min_latency());
                        tasks[later].head = earliest.saturating_sub(start).max(tasks[later].head);
                    }
                    (Some(earlier), None, _) if second.start < end => {
                        // A store lands after the window, unless only a destination of it does.
                        let latency = match task.has_destinations() {
                            true => task.min_latency(),
                            false => u32::MAX,
                        };
                        let delay = match kind {
                            DependenceKind::Data { .. } => 1,
                            DependenceKind::Order(it) => it.delay(all[on].max_latency(), latency),
                        };
                        tasks[earlier].tail = tasks[earlier].tail.max(end - second.start + delay);
                    }
                    _ => {}
                }
            }
        }
        Some(tasks)
    }
}

/// Leaves out the values that lie in a file, a state or memory throughout, and reserves their registers.
fn reserve_still_values(window: &mut BlockProblem, code: &BlockPlan, network: &Network) {
    let Surroundings {
        landings, reads, ..
    } = &window.surroundings;
    let transient = (window.arrivals.iter()).filter(|it| network.is_transient(it.cell.place));
    let active = (window.tasks.values().flat_map(Task::values))
        .chain(code.moves.iter().map(|step| step.value))
        .chain(landings.iter().map(|it| it.0.value))
        .chain(reads.iter().map(|it| it.0.value))
        .chain(transient.map(|it| it.value));
    let mut is_active = window.per_value(false);
    active.for_each(|value| is_active[value] = true);
    let still = window.arrivals.extract_if(.., |it| !is_active[it.value]);
    window.reserved = still.map(|it| it.cell).collect();
    window.pins.retain(|pin| is_active[pin.value]);
}
