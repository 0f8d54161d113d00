//! The borders at which a value could lie in a state, and what speaks for and against that.
//!
//! A block leaves a value in the same cell for all its successors, or pays for a second copy. So
//! entries that share a predecessor are decided together, as a *bundle*.

use crate::problem::*;
use bowyer_model::StateId;
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

index_types! {
    BundleId;
}

/// A value of one block.
pub type BlockValue = (Block, Local);

#[derive(Default)]
pub struct Bundle {
    pub entries: Vec<BlockValue>,
    pub exits: Vec<BlockValue>,
    /// Where a predecessor's branch leaves the value, which is then where it must enter.
    pub forced: Option<Place>,
    /// The weight of the moves that are saved if the value is in its state here, less those added.
    pub bias: i128,
    /// The bundles at the other end of a block that the value passes through, each with the weight
    /// of the move that it takes if the two differ.
    pub links: Vec<(BundleId, i128)>,
}

pub type Bundles = PrimaryMap<BundleId, Bundle>;

/// The bundles of the values that may lie in a state or come from a branch.
pub fn bundles(problem: &Problem, network: &Network) -> Bundles {
    let mut bundles = join(problem);
    let mut ends: FxHashMap<Block, FxHashMap<Local, [Option<BundleId>; 2]>> = FxHashMap::default();
    for (id, bundle) in &bundles {
        for (side, values) in [&bundle.entries, &bundle.exits].into_iter().enumerate() {
            for &(block, value) in values {
                ends.entry(block).or_default().entry(value).or_default()[side] = Some(id);
            }
        }
    }
    for (id, block) in &problem.blocks {
        if let Some(ends) = ends.get(&id) {
            weigh(block, ends, &mut bundles, network);
        }
    }
    bundles
}

/// Where the block's branch writes the value, if it does.
fn branch_destination(block: &BlockProblem, value: Local) -> Option<Place> {
    let (_, branch) = block.tasks.last().filter(|it| it.1.is_branch())?;
    let mut destinations = branch.destinations(ChoiceId::new(0));
    destinations.find(|it| it.0 == value).map(|it| it.1.place)
}

fn join(problem: &Problem) -> Bundles {
    let sources = |(id, value): BlockValue| {
        let edges = problem.blocks[id].predecessors.iter();
        edges.filter_map(move |&edge| Some((edge.from, problem.edge(edge).sources[value]?)))
    };
    let destination = |(id, value): BlockValue| branch_destination(&problem.blocks[id], value);
    let mut entries: PrimaryMap<BundleId, BlockValue> = PrimaryMap::new();
    let writes = |it: &Task| it.is_branch() && it.has_destinations();
    let branch_writes = |block: Block| {
        problem.blocks[block]
            .tasks
            .last()
            .is_some_and(|it| writes(it.1))
    };
    for (id, block) in &problem.blocks {
        let may_be_forced = block
            .predecessors
            .iter()
            .any(|edge| branch_writes(edge.from));
        entries.extend(block.live_ins().map(|value| (id, value)).filter(|&entry| {
            block.values[entry.1].state.is_some() && !block.is_arrival(entry.1)
                || may_be_forced && sources(entry).any(|it| destination(it).is_some())
        }));
    }
    let (mut sets, mut first_entries) = (UnionFind::new(entries.len()), FxHashMap::default());
    for (id, &(block, value)) in &entries {
        let data = &problem.blocks[block];
        for &edge in &data.predecessors {
            let sources = &problem.edge(edge).sources;
            let Some(source) = sources[value] else {
                continue;
            };
            // Two values of one entry need a cell each, so a phi of a value that lives on is a copy.
            let is_twice = || sources.values().filter(|&&it| it == Some(source)).count() > 1;
            let exit = (edge.from, source);
            if !(data.values[value].is_param && is_twice()) || destination(exit).is_some() {
                sets.union(id, *first_entries.entry(exit).or_insert(id));
            }
        }
    }
    let (mut bundles, mut numbers) = (Bundles::new(), FxHashMap::default());
    for (id, &entry) in &entries {
        let number = numbers.entry(sets.find(id));
        let number = *number.or_insert_with(|| bundles.push(Bundle::default()));
        let bundle = &mut bundles[number];
        bundle.entries.push(entry);
        bundle.exits.extend(sources(entry));
        bundle.forced = bundle.forced.or(sources(entry).find_map(destination));
    }
    for bundle in bundles.values_mut() {
        bundle.exits.sort_unstable();
        bundle.exits.dedup();
    }
    bundles
}

/// Adds what one block says of the bundles at its two ends.
fn weigh(
    block: &BlockProblem,
    ends: &FxHashMap<Local, [Option<BundleId>; 2]>,
    bundles: &mut Bundles,
    network: &Network,
) {
    let (weight, usage) = (block.weight.max(1) as i128, Usage::new(block, network));
    let mut passing: FxHashMap<StateId, u32> = FxHashMap::default();
    for (value, data) in &block.values {
        let Some(&[entry, exit]) = ends.get(&value) else {
            continue;
        };
        let mut add = |bundle: Option<BundleId>, is_wanted: bool| {
            let bias = if is_wanted { weight } else { -weight };
            bundle.into_iter().for_each(|it| bundles[it].bias += bias);
        };
        let is_in_state = usage.in_state[value].is_some();
        if !block.is_live_in(value) || block.is_arrival(value) {
            add(exit, usage.starts_in_state[value]);
            continue;
        }
        if is_in_state || usage.is_read[value] || exit.is_none() {
            add(entry, is_in_state);
        }
        let is_in_the_way = data.state.filter(|_| !is_in_state).is_some_and(|state| {
            let others = passing.entry(state).or_default();
            let demand = usage.peak(block, state);
            *others += 1;
            demand > 0 && demand + *others > network.registers_of(state)
        });
        match entry.zip(exit) {
            _ if is_in_the_way => [entry, exit].into_iter().for_each(|it| add(it, false)),
            Some((entry, exit)) if entry != exit => {
                bundles[entry].links.push((exit, weight));
                bundles[exit].links.push((entry, weight));
            }
            Some(_) => {}
            None if entry.is_none() => add(exit, false),
            None => {}
        }
    }
}

/// What a block does with each value.
struct Usage {
    is_read: PrimaryMap<Local, bool>,
    starts_in_state: PrimaryMap<Local, bool>,
    /// The first and the last position at which a task or a pin needs it in a state. The task with
    /// index `k` reads at `2 * k` and writes just after.
    in_state: PrimaryMap<Local, Option<(u32, u32)>>,
}

impl Usage {
    fn new(block: &BlockProblem, network: &Network) -> Self {
        let (mut is_read, mut starts_in_state) = (block.per_value(false), block.per_value(false));
        let mut in_state = block.per_value(None);
        let mut touch = |value: Local, position: u32| {
            in_state[value].get_or_insert((position, position)).1 = position;
        };
        let is_state = |it: &&Binding| network.is_state(it.cell.place);
        (block.arrivals.iter().filter(is_state)).for_each(|it| starts_in_state[it.value] = true);
        for (id, task) in &block.tasks {
            for (value, inputs) in task.inputs(ChoiceId::new(0), network) {
                is_read[value] = true;
                inputs
                    .state
                    .iter()
                    .for_each(|_| touch(value, 2 * id.as_u32()));
            }
            for (value, landing) in task.destinations(ChoiceId::new(0)) {
                if network.is_state(landing.place) {
                    starts_in_state[value] = true;
                    touch(value, 2 * id.as_u32() + 1);
                }
            }
        }
        for pin in &block.pins {
            is_read[pin.value] = true;
            (is_state(&pin)).then(|| touch(pin.value, 2 * block.tasks.len() as u32));
        }
        Usage {
            is_read,
            starts_in_state,
            in_state,
        }
    }

    /// The most registers of the state that the block's tasks need at once, in source order.
    fn peak(&self, block: &BlockProblem, state: StateId) -> u32 {
        let spans = self
            .in_state
            .iter()
            .filter(|it| block.values[it.0].state == Some(state));
        let spans = spans.filter_map(|(_, span)| *span);
        let mut events: Vec<(u32, i32)> =
            spans.flat_map(|it| [(it.0, 1), (it.1 + 1, -1)]).collect();
        events.sort_unstable();
        let counts = events.iter().scan(0, |count, &(_, change)| {
            *count += change;
            Some(*count as u32)
        });
        counts.max().unwrap_or(0)
    }
}
