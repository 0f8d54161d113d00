//! Cuts some cycles out of a scheduled block as a problem of their own, and puts them back.

use crate::liveness::Liveness;
use crate::network::Network;
use crate::plan::{BlockPlan, Issue};
use crate::problem::{BlockProblem, Fact, Frame, Problem};
use crate::tasks::Wait;
use crate::{Objective, floor};
use std::ops::Range;

pub struct Window {
    pub problem: Problem,
    /// What the window's present instructions are.
    pub present: BlockPlan,
    cycles: Range<u32>,
    /// For each task of the window, its number in the block.
    tasks: Vec<usize>,
}

impl Window {
    /// Frees the instructions that issue and land within `cycles`. Returns nothing if one passes
    /// over all of them, as it would tie the window's length.
    pub fn new(
        block: &BlockProblem,
        code: &BlockPlan,
        demands: &[Fact],
        cycles: Range<u32>,
        objective: Objective,
        network: &Network,
    ) -> Option<Self> {
        let Range { start, end } = cycles;
        let mut walk = Liveness::new(code, block, network, demands);
        walk.back_to(end);
        let mut pins = walk.facts();
        walk.back_to(start);
        let mut arrivals = walk.facts();

        let mut frame = Frame::default();
        let mut present = BlockPlan {
            length: end - start,
            ..BlockPlan::default()
        };
        // Sorts an instruction, and says whether it is inside.
        let mut sort = |cycle: u32,
                        lands: u32,
                        resource,
                        reads: &mut dyn Iterator<Item = Fact>,
                        writes: Option<Fact>| {
            match (cycle < start && lands > start, cycle < end && lands > end) {
                (true, true) => return None,
                (true, false) => frame
                    .inbound
                    .extend(writes.map(|fact| (fact, lands - start))),
                (false, true) => {
                    frame.outbound.extend(reads.map(|fact| (fact, end - cycle)));
                    frame.busy.push((resource, end - cycle));
                }
                (false, false) => return Some(cycles.contains(&cycle)),
            }
            Some(false)
        };
        let mut issued = vec![(0, 0); block.tasks.len()];
        let mut straddles = vec![false; block.tasks.len()];
        for issue in &code.issues {
            let (lands, resource) = (issue.lands(block), issue.choice(block).resource);
            issued[issue.task] = (issue.cycle, lands.max(issued[issue.task].1));
            if sort(
                issue.cycle,
                lands,
                resource,
                &mut issue.reads(block),
                issue.writes(block),
            )? {
                present.issues.push(issue.clone());
            } else {
                straddles[issue.task] = true;
            }
        }
        for step in &code.moves {
            let resource = network.links[step.link].resource;
            if sort(
                step.cycle,
                step.lands(network),
                resource,
                &mut [step.reads()].into_iter(),
                Some(step.writes()),
            )? {
                present.moves.push(*step);
            }
        }
        let mut numbers: Vec<usize> = present.issues.iter().map(|issue| issue.task).collect();
        numbers.sort_unstable();
        numbers.dedup();
        // A task on two units, of which only one finishes inside, cannot move as one.
        if numbers.iter().any(|&task| straddles[task]) {
            return None;
        }

        let inside = |task: usize| numbers.binary_search(&task).ok();
        let mut tasks: Vec<_> = numbers
            .iter()
            .map(|&task| block.tasks[task].clone())
            .collect();
        tasks
            .iter_mut()
            .for_each(|task| (task.head, task.tail) = (0, 1));
        let (mut lead, mut trail) = (0, 0);
        for (later, task) in block.tasks.iter().enumerate() {
            let (cycle, lands) = issued[later];
            lead = lead.max(if cycle < start {
                lands.saturating_sub(start)
            } else {
                0
            });
            for wait in &task.after {
                let slowest = block.tasks[wait.on].most_latency();
                match (inside(wait.on), inside(later)) {
                    // A load that lands after the window is tied to its end, which a head cannot say.
                    (None, Some(_)) if issued[wait.on].0 >= start => return None,
                    (None, Some(later)) if wait.kind != Wait::Value => {
                        let (head, landed) =
                            (tasks[later].head, issued[wait.on].1.saturating_sub(start));
                        tasks[later].head = head.max(match wait.kind {
                            Wait::InOrder => (landed + 1).saturating_sub(task.least_latency()),
                            Wait::Issued | Wait::NotBefore => 0,
                            _ => landed,
                        });
                    }
                    (Some(earlier), None) if cycle < end => {
                        let gap = if wait.kind == Wait::Landed {
                            slowest
                        } else {
                            u32::from(wait.kind != Wait::NotBefore)
                        };
                        tasks[earlier].tail = tasks[earlier].tail.max(end - cycle + gap);
                    }
                    _ => {}
                }
            }
        }
        for task in &mut tasks {
            task.after
                .retain(|wait| inside(wait.on).map(|on| wait.on = on).is_some());
        }
        lead = frame
            .inbound
            .iter()
            .map(|&(_, cycle)| cycle)
            .fold(lead, u32::max);
        trail = frame
            .busy
            .iter()
            .map(|&(_, early)| early)
            .fold(trail, u32::max);

        let mut is_involved = vec![false; block.values.len()];
        let moved = present.moves.iter().map(|step| step.value);
        let framed = frame
            .inbound
            .iter()
            .chain(&frame.outbound)
            .map(|(fact, _)| fact.value);
        let used = tasks
            .iter()
            .flat_map(|task| task.uses.iter().copied().chain(task.result));
        let exposed = arrivals
            .iter()
            .filter(|fact| network.is_transient(fact.spot.place))
            .map(|fact| fact.value);
        moved
            .chain(framed)
            .chain(used)
            .chain(exposed)
            .for_each(|value| is_involved[value] = true);
        let reserved = arrivals
            .extract_if(.., |fact| !is_involved[fact.value])
            .map(|fact| fact.spot)
            .collect();
        pins.retain(|fact| is_involved[fact.value]);

        present
            .issues
            .iter_mut()
            .for_each(|issue| issue.task = inside(issue.task).unwrap_or(0));
        present.for_each_cycle(|cycle| *cycle -= start);
        let floor = floor::of_block(&mut tasks, network).max(lead + trail);
        (frame.is_window, frame.lead) = (true, lead);
        let (values, weight) = (block.values.clone(), block.weight);
        let mut cut = BlockProblem {
            values,
            tasks,
            arrivals,
            pins,
            weight,
            floor,
            reserved,
            frame,
            ..BlockProblem::default()
        };
        cut.mark_live_out();
        Some(Window {
            problem: Problem::linked(vec![cut], objective),
            present,
            cycles,
            tasks: numbers,
        })
    }

    pub fn put_back(
        &self,
        mut solution: BlockPlan,
        block: &BlockProblem,
        code: &mut BlockPlan,
        network: &Network,
    ) {
        let Range { start, end } = self.cycles;
        let cut = &self.problem.blocks[0];
        if cut.frame.lead == 0 && cut.frame.busy.is_empty() {
            solution.compact(cut, network);
        }
        let is_inside = |cycle: u32, lands: u32| cycle >= start && lands <= end;
        code.issues
            .retain(|issue| !is_inside(issue.cycle, issue.lands(block)));
        code.moves
            .retain(|step| !is_inside(step.cycle, step.lands(network)));
        let new_end = start + solution.length;
        code.for_each_cycle(|cycle| {
            if *cycle >= start {
                *cycle = *cycle + new_end - end;
            }
        });
        code.length = code.length + new_end - end;
        solution.for_each_cycle(|cycle| *cycle += start);
        code.issues
            .extend(solution.issues.into_iter().map(|issue| Issue {
                task: self.tasks[issue.task],
                ..issue
            }));
        code.moves.extend(solution.moves);
    }
}
