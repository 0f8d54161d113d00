//! Reads a schedule out of a model, keeping only what some operation or pin depends on.

use super::colour::{self, Conflict, Stay};
use super::model::Model;
use crate::network::Spot;
use crate::plan::{BlockPlan, Issue, Move, Plan};
use crate::problem::{Fact, Local};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The blocks keep their horizons, idle cycles included. New spill slots start at `scratch_slot`.
pub fn plan(model: &mut Model, scratch_slot: u32) -> Result<Plan, Vec<Conflict>> {
    let mut tracer = Tracer {
        model,
        stays: Vec::new(),
        known: FxHashMap::default(),
        steps: Vec::new(),
        joins: Vec::new(),
    };
    tracer.trace();
    let Tracer {
        model,
        stays,
        steps,
        joins,
        ..
    } = tracer;
    let indices = colour::colour(model, &stays, &joins, scratch_slot)?;
    let spot = |stay: usize| Spot {
        place: model.banks.all[stays[stay].bank].place,
        index: indices[stay],
    };
    let blocks = model.blocks.iter().map(|vars| BlockPlan {
        length: vars.horizon,
        ..BlockPlan::default()
    });
    let mut plan = Plan {
        blocks: blocks.collect(),
    };
    for (id, stay) in stays.iter().enumerate().filter(|(_, stay)| stay.from == 0) {
        plan.blocks[stay.block].entry.push(Fact {
            value: stay.value,
            spot: spot(id),
        });
    }
    for (block, cycle, step) in steps {
        let code = &mut plan.blocks[block];
        match step {
            Step::Issue {
                task,
                choice,
                sources,
            } => {
                code.issues.push(Issue {
                    cycle,
                    task,
                    choice,
                    sources: sources.into_iter().map(spot).collect(),
                });
            }
            Step::Move { link, from, to } => {
                code.moves.push(Move {
                    cycle,
                    link,
                    value: stays[to].value,
                    from: spot(from),
                    to: spot(to),
                });
            }
        }
    }
    Ok(plan)
}

/// An instruction, with stays in place of registers.
enum Step {
    Issue {
        task: usize,
        choice: usize,
        sources: SmallVec<[usize; 3]>,
    },
    Move {
        link: usize,
        from: usize,
        to: usize,
    },
}

struct Tracer<'m, 'a> {
    model: &'m mut Model<'a>,
    stays: Vec<Stay>,
    /// Each stay by its block, value, bank and first cycle.
    known: FxHashMap<(usize, Local, usize, u32), usize>,
    steps: Vec<(usize, u32, Step)>,
    /// Stays that continue one another across an edge.
    joins: Vec<(usize, usize)>,
}

impl Tracer<'_, '_> {
    fn trace(&mut self) {
        let problem = self.model.problem;
        let mut producers = Vec::new();
        for (index, block) in problem.blocks.iter().enumerate() {
            let results = block
                .tasks
                .iter()
                .enumerate()
                .filter_map(|(task, data)| Some((data.result?, task)));
            producers.push(results.collect::<FxHashMap<Local, usize>>());
            for (fact, early) in block.timed_pins() {
                let cycle = self.model.blocks[index].horizon - early;
                let stay = self.need(index, fact.value, self.model.banks.at(fact.spot), cycle);
                self.stays[stay].fixed.push(fact.spot.index);
            }
        }
        // A task whose result is read is issued when its readers are traced, on the units they
        // read. Later tasks go first, so any other is known to be unread when its turn comes.
        let mut is_issued: Vec<Vec<bool>> = problem
            .blocks
            .iter()
            .map(|b| vec![false; b.tasks.len()])
            .collect();
        let mut roots: Vec<(bool, usize, usize)> = Vec::new();
        for (index, block) in problem.blocks.iter().enumerate() {
            roots.extend(block.tasks.iter().enumerate().map(|(task, data)| {
                let is_read = |value: Local| block.values[value].live_out;
                (!data.result.is_some_and(is_read), index, task)
            }));
        }
        roots.sort_unstable();
        let mut explained = 0;
        loop {
            while explained < self.stays.len() {
                let Stay { block, value, .. } = self.stays[explained];
                let producer = producers[block].get(&value).copied();
                if let Some(task) = self.explain(explained, producer) {
                    is_issued[block][task] = true;
                }
                explained += 1;
            }
            let Some((_, block, task)) = roots.pop() else {
                return;
            };
            if !std::mem::replace(&mut is_issued[block][task], true) {
                let (cycle, choice) = self.issues(block, task)[0];
                let data = &problem.blocks[block].tasks[task];
                let bank = self.model.banks.of(data.choices[choice].result).next();
                match data.result.zip(bank) {
                    Some((value, bank)) => {
                        _ = self.stay(block, value, bank, cycle + data.choices[choice].latency)
                    }
                    None => self.issue(block, task, cycle, choice),
                }
            }
        }
    }

    fn issues(&mut self, block: usize, task: usize) -> SmallVec<[(u32, usize); 2]> {
        let Model { blocks, sat, .. } = &mut *self.model;
        let chosen = blocks[block].tasks[task]
            .issues
            .iter()
            .filter(|issue| sat.holds(issue.2));
        chosen.map(|&(cycle, choice, _)| (cycle, choice)).collect()
    }

    /// The first cycle of the value's unbroken stay in the bank, if it is there in `cycle`.
    fn since(&mut self, block: usize, value: Local, bank: usize, cycle: u32) -> Option<u32> {
        let Model {
            blocks,
            sat,
            network,
            banks,
            ..
        } = &mut *self.model;
        let vars = &blocks[block].values[value];
        let first = (0..=cycle)
            .rev()
            .take_while(|&cycle| sat.holds(vars.at(bank, cycle)))
            .last()?;
        if !network.places[banks.all[bank].place].is_fleeting {
            return Some(first);
        }
        // Each cycle on such a bus is a stay of its own, apart from those that pad the block.
        let renewal = vars
            .moves
            .iter()
            .find(|step| (step.lands, step.bank) == (cycle, bank) && sat.holds(step.literal));
        Some(renewal.map_or(first, |step| step.lands))
    }

    fn need(&mut self, block: usize, value: Local, bank: usize, cycle: u32) -> usize {
        let from = self.since(block, value, bank, cycle).unwrap_or(cycle);
        let stay = self.stay(block, value, bank, from);
        self.stays[stay].until = self.stays[stay].until.max(cycle);
        stay
    }

    fn stay(&mut self, block: usize, value: Local, bank: usize, from: u32) -> usize {
        *self
            .known
            .entry((block, value, bank, from))
            .or_insert_with(|| {
                let (fixed, given) = Default::default();
                self.stays.push(Stay {
                    block,
                    value,
                    bank,
                    from,
                    until: from,
                    fixed,
                    given,
                });
                self.stays.len() - 1
            })
    }

    /// Of the banks that hold the value, one that is read anyway, or else has held it longest.
    fn choose(&mut self, block: usize, value: Local, banks: &[usize], cycle: u32) -> Option<usize> {
        let ranked = banks.iter().filter_map(|&bank| {
            let from = self.since(block, value, bank, cycle)?;
            Some((
                !self.known.contains_key(&(block, value, bank, from)),
                from,
                bank,
            ))
        });
        ranked.min().map(|(.., bank)| bank)
    }

    /// Finds what brought a stay about. Returns the task, if that is what it was.
    fn explain(&mut self, id: usize, producer: Option<usize>) -> Option<usize> {
        let (problem, network) = (self.model.problem, self.model.network);
        let Stay {
            block,
            value,
            bank,
            from,
            ..
        } = self.stays[id];
        let data = &problem.blocks[block];
        let arrivals = data.timed_arrivals().filter(|&(fact, cycle)| {
            (fact.value, self.model.banks.at(fact.spot), cycle) == (value, bank, from)
        });
        self.stays[id].given = arrivals.map(|(fact, _)| fact.spot.index).collect();
        if !self.stays[id].given.is_empty() {
            return None;
        }
        if from == 0 {
            for &edge in &data.predecessors {
                let Some(source) = problem.edge(edge).sources[value] else {
                    continue;
                };
                let before = self.need(edge.0, source, bank, self.model.blocks[edge.0].horizon);
                self.joins.push((before, id));
            }
            return None;
        }
        let place = Some(self.model.banks.all[bank].place);
        for (cycle, index) in producer
            .map(|task| self.issues(block, task))
            .unwrap_or_default()
        {
            let choice = data.tasks[producer?].choices[index];
            if (choice.result, cycle + choice.latency) == (place, from) {
                self.issue(block, producer?, cycle, index);
                return producer;
            }
        }
        let Model {
            blocks, sat, banks, ..
        } = &mut *self.model;
        let mut moves = blocks[block].values[value].moves.iter();
        let link = moves
            .find(|step| (step.lands, step.bank) == (from, bank) && sat.holds(step.literal))?
            .link;
        let cycle = from - network.links[link].latency;
        let sources: Vec<usize> = banks
            .of(network.links[link].sources.iter().copied())
            .collect();
        let source = self.choose(block, value, &sources, cycle)?;
        let from = self.need(block, value, source, cycle);
        self.steps
            .push((block, cycle, Step::Move { link, from, to: id }));
        None
    }

    fn issue(&mut self, block: usize, task: usize, cycle: u32, choice: usize) {
        let (network, data) = (
            self.model.network,
            &self.model.problem.blocks[block].tasks[task],
        );
        let reader = network.reader(data.choices[choice].reader);
        let operands = &data.operands[usize::from(data.choices[choice].alternative)];
        let direct: Vec<usize> = self.model.banks.of(reader.direct.iter().copied()).collect();
        let all: Vec<usize> = self.model.banks.of(reader.places()).collect();
        let bypasses: SmallVec<[Option<usize>; 3]> = operands
            .iter()
            .map(|&value| self.choose(block, value, &direct, cycle))
            .collect();
        let mut spare_ports =
            network.read_ports - bypasses.iter().filter(|bank| bank.is_none()).count();
        let mut sources = SmallVec::new();
        for (&value, bypass) in operands.iter().zip(bypasses) {
            let mut bank = self.choose(block, value, &all, cycle);
            if bypass.is_some() && bank.is_some_and(|bank| !direct.contains(&bank)) {
                match spare_ports.checked_sub(1) {
                    Some(left) => spare_ports = left,
                    None => bank = bypass,
                }
            }
            sources.extend(bank.map(|bank| self.need(block, value, bank, cycle)));
        }
        self.steps.push((
            block,
            cycle,
            Step::Issue {
                task,
                choice,
                sources,
            },
        ));
    }
}
