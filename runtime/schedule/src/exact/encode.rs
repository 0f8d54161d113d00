//! The clauses of one block.
//!
//! A value is in a bank only if it was there a cycle before or something wrote it; a register holds
//! one value; a subunit starts one thing. Variables that no schedule could use are left out.

use super::model::{Bank, Banks, BlockVars, MoveVar, Shape, TaskVars, ValueVars};
use super::sat::{Ladder, Lit, Sat};
use crate::network::Network;
use crate::problem::{BlockProblem, Local, Problem};
use crate::tasks::{Task, Wait};
use bowyer_model::CopyKind;
use smallvec::SmallVec;
use std::ops::Range;

/// Returns nothing if the budget ends first.
pub fn block(
    problem: &Problem,
    index: usize,
    shape: Shape,
    network: &Network,
    banks: &Banks,
    sat: &mut Sat,
) -> Option<BlockVars> {
    let block = &problem.blocks[index];
    let cycles = shape.horizon as usize + 1;
    let vars = BlockVars {
        horizon: shape.horizon,
        overflows: shape.overflow.map_or(0, |_| sat.fresh()),
        idle: (shape.least..shape.horizon).map(|_| sat.fresh()).collect(),
        values: vec![ValueVars::default(); block.values.len()],
        tasks: Vec::new(),
    };

    if let Some(&idle) = vars.idle.first() {
        sat.implies(vars.overflows, [-idle]);
    }
    let needs_padding =
        !block.frame.is_window && network.places.iter().any(|place| place.is_fleeting);
    let padding: Vec<Lit> = (0..shape.horizon)
        .filter(|_| needs_padding)
        .map(|_| sat.fresh())
        .collect();
    for pair in vars.idle.windows(2).chain(padding.windows(2)) {
        sat.implies(pair[1], [pair[0]]);
    }
    let mut encoder = Encoder {
        padding,
        block,
        network,
        banks,
        sat,
        vars,
        last_use: last_uses(block, shape.horizon, network),
        issued_by: Vec::new(),
        starters: vec![Vec::new(); cycles * network.resources],
        holders: vec![Vec::new(); cycles * banks.all.len()],
    };
    let mut is_result = vec![false; block.values.len()];
    block
        .tasks
        .iter()
        .filter_map(|task| task.result)
        .for_each(|value| is_result[value] = true);
    let survives = |&bank: &usize| {
        let Bank { place, index } = banks.all[bank];
        let registers = index.map_or(u64::MAX, |index| 1 << index);
        block
            .predecessors
            .iter()
            .all(|&edge| problem.edge(edge).survivors(place, network) & registers != 0)
    };
    let open: Vec<usize> = (0..banks.all.len()).filter(survives).collect();
    for value in (0..block.values.len()).filter(|&value| !is_result[value]) {
        encoder.incoming(value, &open);
    }
    for (index, task) in block.tasks.iter().enumerate() {
        if index % 64 == 0 && encoder.sat.is_spent() {
            return None;
        }
        encoder.task(task);
    }
    encoder.close();
    Some(encoder.vars)
}

/// For each value and place, the last cycle in which being there can serve anything.
fn last_uses(block: &BlockProblem, horizon: u32, network: &Network) -> Vec<Vec<Option<u32>>> {
    let mut last = vec![Vec::new(); block.values.len()];
    let mut raise = |value: Local, cycle: u32, delay: &dyn Fn(usize) -> u32| {
        let row: &mut Vec<Option<u32>> = &mut last[value];
        row.resize(network.places.len(), None);
        for (place, last) in row.iter_mut().enumerate() {
            *last = (*last).max(cycle.checked_sub(delay(place)));
        }
    };
    for task in &block.tasks {
        for (&value, choice) in task
            .uses
            .iter()
            .flat_map(|v| task.choices.iter().map(move |c| (v, c)))
        {
            let delays = &network.reader(choice.reader).delay;
            raise(value, horizon.saturating_sub(task.tail), &|place| {
                delays[place]
            });
        }
    }
    for successor in &block.successors {
        let delay = |place| {
            if successor.is_call {
                network.distance(place, network.memory)
            } else {
                0
            }
        };
        successor
            .sources
            .iter()
            .flatten()
            .for_each(|&value| raise(value, horizon, &delay));
    }
    for (fact, early) in block.timed_pins() {
        raise(fact.value, horizon - early, &|place| {
            network.distance(place, fact.spot.place)
        });
    }
    last
}

struct Encoder<'a> {
    block: &'a BlockProblem,
    network: &'a Network,
    banks: &'a Banks,
    sat: &'a mut Sat,
    vars: BlockVars,
    last_use: Vec<Vec<Option<u32>>>,
    issued_by: Vec<Ladder>,
    /// For each cycle: it comes before all instructions, so it will be cut, and no bus fades in it.
    padding: Vec<Lit>,
    /// For each cycle and resource, what may start there.
    starters: Vec<Vec<Lit>>,
    /// For each cycle and single register, the values that may be in it.
    holders: Vec<Vec<Lit>>,
}

/// A way for a value to appear in a bank in a cycle, other than by a move; without a literal, for free.
type Birth = (u32, usize, Option<Lit>);

impl Encoder<'_> {
    fn is_useful(&self, value: Local, bank: usize, cycle: u32) -> bool {
        self.last_use[value]
            .get(self.banks.all[bank].place)
            .is_some_and(|&last| Some(cycle) <= last)
    }

    /// A value that does not arrive in a given spot may start in any `open` bank.
    fn incoming(&mut self, value: Local, open: &[usize]) {
        let fixed = self
            .block
            .timed_arrivals()
            .filter(|(fact, _)| fact.value == value);
        let mut births: Vec<Birth> = fixed
            .map(|(fact, cycle)| (cycle, self.banks.at(fact.spot), None))
            .collect();
        if births.is_empty() && !self.last_use[value].is_empty() {
            births.extend(open.iter().map(|&bank| (0, bank, None)));
        }
        births.sort_unstable();
        self.flow(value, &births);
        // What was issued before the block's window lands whether it is wanted or not.
        for &(cycle, bank, _) in births.iter().filter(|birth| birth.0 > 0) {
            self.sat.add([self.vars.values[value].at(bank, cycle)]);
        }
    }

    fn task(&mut self, task: &Task) {
        let horizon = self.vars.horizon;
        let end = (horizon + 1).saturating_sub(task.tail);
        let first = if task.is_branch() {
            end.saturating_sub(1).max(task.head)
        } else {
            task.head
        };
        let (mut vars, mut births) = (TaskVars::default(), Vec::new());
        let mut ladder = Ladder::new(first);
        for cycle in first..end {
            let known = vars.issues.len();
            for index in 0..task.choices.len() {
                let Some(literal) = self.issue(task, index, cycle) else {
                    continue;
                };
                let choice = task.choices[index];
                vars.issues.push((cycle, index, literal));
                births.extend(
                    self.banks
                        .of(choice.result)
                        .map(|bank| (cycle + choice.latency, bank, Some(literal))),
                );
            }
            let ways: SmallVec<[Lit; 16]> =
                vars.issues[known..].iter().map(|issue| issue.2).collect();
            let by_now = ladder.extend(self.sat, &ways);
            self.keep_busy(by_now, cycle - task.head);
        }
        self.sat
            .add([self.vars.overflows, ladder.by(Some(horizon))]);
        self.order(task, &vars, &ladder, first..end);
        self.issued_by.push(ladder);
        self.vars.tasks.push(vars);
        if let Some(value) = task.result {
            births.sort_unstable();
            self.flow(value, &births);
        }
    }

    /// The variable for one choice in one cycle, if it is of any use.
    fn issue(&mut self, task: &Task, choice: usize, cycle: u32) -> Option<Lit> {
        let choice = task.choices[choice];
        let (reader, lands) = (self.network.reader(choice.reader), cycle + choice.latency);
        let is_wasted = |(value, bank): (Local, usize)| {
            !self.last_use[value].is_empty() && !self.is_useful(value, bank, lands)
        };
        if lands > self.vars.horizon
            || task
                .result
                .zip(self.banks.of(choice.result).next())
                .is_some_and(is_wasted)
        {
            return None;
        }
        let (values, banks) = (&self.vars.values, self.banks);
        let within_reach = |value: Local| {
            banks
                .of(reader.places())
                .map(move |bank| values[value].at(bank, cycle))
        };
        if task
            .uses
            .iter()
            .any(|&value| within_reach(value).all(|literal| literal == 0))
        {
            return None;
        }
        let literal = self.sat.fresh();
        task.uses
            .iter()
            .for_each(|&value| self.sat.implies(literal, within_reach(value)));
        for crowd in task.crowds(choice.alternative, self.network) {
            let direct = |value: Local| {
                banks
                    .of(reader.direct.iter().copied())
                    .map(move |bank| values[value].at(bank, cycle))
            };
            self.sat.implies(literal, crowd.flat_map(direct));
        }
        self.starters[cycle as usize * self.network.resources + choice.resource].push(literal);
        self.end_padding(literal, cycle);
        Some(literal)
    }

    fn end_padding(&mut self, instruction: Lit, cycle: u32) {
        if let Some(&padding) = self.padding.get(cycle as usize) {
            self.sat.implies(instruction, [-padding]);
        }
    }

    /// The variable that says a value is in a bank in `cycle` because it was there before.
    fn waiting(&mut self, vars: &ValueVars, bank: usize, cycle: u32) -> Lit {
        let before = cycle
            .checked_sub(1)
            .map_or(0, |before| vars.at(bank, before));
        if before == 0 || !self.network.places[self.banks.all[bank].place].is_fleeting {
            return before;
        }
        let Some(&padding) = self.padding.get(cycle as usize - 1) else {
            return 0;
        };
        let waits = self.sat.fresh();
        self.sat.implies(waits, [before]);
        self.sat.implies(waits, [padding]);
        waits
    }

    /// Something that happens this many cycles later than it could leaves at most as many idle.
    fn keep_busy(&mut self, literal: Lit, delay: u32) {
        if let Some(&idle) = self.vars.idle.get(delay as usize) {
            self.sat.implies(literal, [-idle]);
        }
    }

    fn order(&mut self, task: &Task, vars: &TaskVars, ladder: &Ladder, cycles: Range<u32>) {
        for wait in &task.after {
            let (earlier, before) = (&self.block.tasks[wait.on], &self.issued_by[wait.on]);
            let gap = task.gap(earlier, wait.kind, self.network);
            for cycle in cycles.clone() {
                self.sat
                    .implies(ladder.by(Some(cycle)), [before.by(cycle.checked_sub(gap))]);
            }
            // The gap is that of the quickest units; a slower one needs more.
            for &(issued, choice, literal) in &self.vars.tasks[wait.on].issues {
                let latency = earlier.choices[choice].latency;
                match wait.kind {
                    Wait::Landed if latency > gap => {
                        self.sat
                            .implies(ladder.by(Some(issued + latency - 1)), [-literal]);
                    }
                    Wait::InOrder if latency > task.least_latency() => {
                        let overtakes = |issue: &&(u32, usize, Lit)| {
                            issue.0 > issued
                                && issue.0 + task.choices[issue.1].latency <= issued + latency
                        };
                        vars.issues
                            .iter()
                            .filter(overtakes)
                            .for_each(|issue| self.sat.add([-literal, -issue.2]));
                    }
                    _ => {}
                }
            }
        }
    }

    /// The value's variables, cycle by cycle from its births, which are in order.
    fn flow(&mut self, value: Local, mut births: &[Birth]) {
        let (horizon, banks) = (self.vars.horizon, self.banks.all.len());
        let overflows = if self.block.values[value].live_out {
            self.vars.overflows
        } else {
            0
        };
        let first = births.first().map_or(horizon, |birth| birth.0);
        let useful = self.last_use[value].iter().copied().flatten();
        let last = useful
            .chain(births.last().map(|birth| birth.0))
            .chain((overflows != 0).then_some(horizon));
        let Some(last) = last.max() else { return };
        let mut vars = ValueVars {
            first,
            banks,
            at: Vec::new(),
            moves: Vec::new(),
        };
        for (cycle, bank) in
            (first..=last).flat_map(|cycle| (0..banks).map(move |bank| (cycle, bank)))
        {
            let born;
            (born, births) = births
                .split_at(births.partition_point(|birth| (birth.0, birth.1) <= (cycle, bank)));
            let mut causes: SmallVec<[Lit; 8]> = born.iter().filter_map(|birth| birth.2).collect();
            let is_useful = self.is_useful(value, bank, cycle);
            let is_given = born.iter().any(|birth| birth.2.is_none()) && (is_useful || cycle > 0);
            if is_useful && !is_given {
                causes.push(self.waiting(&vars, bank, cycle));
                self.moves_into(&mut vars, bank, cycle, &mut causes);
            }
            causes.push(if cycle == horizon { overflows } else { 0 });
            if self.is_reserved(bank) || !is_given && causes.iter().all(|&cause| cause == 0) {
                vars.at.push(0);
                continue;
            }
            let here = self.sat.fresh();
            vars.at.push(here);
            if !is_given {
                self.sat.implies(here, causes);
            }
            born.iter()
                .filter_map(|birth| birth.2)
                .for_each(|issue| self.sat.implies(issue, [here]));
            if self.banks.all[bank].index.is_some() {
                self.holders[cycle as usize * banks + bank].push(here);
            }
        }
        self.vars.values[value] = vars;
    }

    fn is_reserved(&self, bank: usize) -> bool {
        self.banks.all[bank].index.is_some()
            && self
                .block
                .reserved
                .iter()
                .any(|&spot| self.banks.at(spot) == bank)
    }

    fn moves_into(
        &mut self,
        vars: &mut ValueVars,
        bank: usize,
        lands: u32,
        causes: &mut SmallVec<[Lit; 8]>,
    ) {
        for &index in &self.network.places[self.banks.all[bank].place].links_in {
            let link = &self.network.links[index];
            let Some(cycle) = lands.checked_sub(link.latency) else {
                continue;
            };
            let sources = self
                .banks
                .of(link.sources.iter().copied())
                .map(|source| vars.at(source, cycle));
            let sources: SmallVec<[Lit; 16]> = sources.filter(|&literal| literal != 0).collect();
            if sources.is_empty() {
                continue;
            }
            let literal = self.sat.fresh();
            self.sat.implies(literal, sources);
            self.keep_busy(literal, cycle - vars.first);
            self.end_padding(literal, cycle);
            // A bus has one writer, so holding one value already limits it to one start.
            if !matches!(link.kind, CopyKind::Global(_)) {
                self.starters[cycle as usize * self.network.resources + link.resource]
                    .push(literal);
            }
            vars.moves.push(MoveVar {
                lands,
                bank,
                link: index,
                literal,
            });
            causes.push(literal);
        }
    }

    fn close(&mut self) {
        let horizon = self.vars.horizon;
        for &(resource, early) in &self.block.frame.busy {
            let starters =
                &self.starters[(horizon - early) as usize * self.network.resources + resource];
            starters
                .iter()
                .for_each(|&literal| self.sat.add([-literal]));
        }
        for (fact, early) in self.block.timed_pins() {
            self.sat
                .add([self.vars.values[fact.value].at(self.banks.at(fact.spot), horizon - early)]);
        }
        for rivals in self.starters.iter().chain(&self.holders) {
            self.sat.at_most_one(rivals);
        }
    }
}
