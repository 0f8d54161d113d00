//! The first borders: each web gets one register for the whole function, or else lives in memory.

use crate::network::{Network, Place, Spot};
use crate::problem::{BlockProblem, Fact, Local, Problem};
use crate::tasks::Task;
use crate::webs::Webs;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

/// What each block finds on entry.
pub fn entries(problem: &Problem, webs: &Webs, network: &Network) -> Vec<Vec<Fact>> {
    let residences = residences(problem);
    let homes = assign(problem, webs, network, &residences);
    let entry = |(block, residences): (&BlockProblem, &Vec<Residence>)| {
        let mut facts = block.arrivals.clone();
        for (value, residence) in residences.iter().enumerate() {
            if block.arrivals.iter().any(|arrival| arrival.value == value) {
                continue;
            }
            let web = webs.of(block, value);
            let home = homes[web].filter(|_| residence.in_register);
            let slot = Spot {
                place: network.memory,
                index: webs.slot(web),
            };
            let slot = (home.is_none() || residence.in_memory).then_some(slot);
            facts.extend(
                home.into_iter()
                    .chain(slot)
                    .map(|spot| Fact { value, spot }),
            );
        }
        facts
    };
    problem.blocks.iter().zip(&residences).map(entry).collect()
}

#[derive(Clone, Copy)]
struct Residence {
    in_register: bool,
    in_memory: bool,
}

/// A value that lives across a call is stored once, and is in its register only on the way to a use.
fn residences(problem: &Problem) -> Vec<Vec<Residence>> {
    let blocks = &problem.blocks;
    let name = |block: &BlockProblem, value: Local| block.values[value].name.index();
    let (mut call_weights, mut birth_weights) = (FxHashMap::default(), FxHashMap::default());
    let mut resumes = vec![false; blocks.len()];
    for block in blocks {
        for successor in block
            .successors
            .iter()
            .filter(|successor| successor.is_call)
        {
            resumes[successor.block] = true;
            for &value in successor.sources.iter().flatten() {
                *call_weights.entry(name(block, value)).or_insert(0) += block.weight;
            }
        }
        for value in
            (0..block.values.len()).filter(|&v| v >= block.live_in || block.values[v].is_param)
        {
            birth_weights.insert(name(block, value), block.weight);
        }
    }
    let mut residences: Vec<Vec<Residence>> = Vec::new();
    let mut used = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        let residence = |value| {
            let calls = call_weights.get(&name(block, value));
            let birth = birth_weights.get(&name(block, value)).unwrap_or(&0);
            Residence {
                in_register: calls.is_none(),
                in_memory: !block.values[value].is_param
                    && calls.is_some_and(|calls| birth <= calls),
            }
        };
        residences.push((0..block.live_in).map(residence).collect());
        let reads = block
            .tasks
            .iter()
            .flat_map(|task| task.uses.iter().copied());
        let passed = block.successors.iter().flat_map(|successor| {
            let is_param =
                |(value, _): &(usize, _)| blocks[successor.block].values[*value].is_param;
            successor
                .sources
                .iter()
                .enumerate()
                .filter(is_param)
                .filter_map(|(_, source)| *source)
        });
        let reads = reads
            .chain(block.pins.iter().map(|pin| pin.value))
            .chain(passed);
        used.extend(reads.map(|value| (index, value)));
    }
    while let Some((index, value)) = used.pop() {
        let block = &blocks[index];
        if value >= block.live_in || resumes[index] || residences[index][value].in_register {
            continue;
        }
        residences[index][value].in_register = true;
        let sources = block
            .predecessors
            .iter()
            .map(|&edge| Some((edge.0, problem.edge(edge).sources[value]?)));
        used.extend(sources.flatten());
    }
    residences
}

/// The places where a web is read or written, and the blocks at whose end it holds a register.
#[derive(Default)]
struct Life {
    tasks: Vec<(usize, usize)>,
    fixed: Vec<(usize, Spot)>,
    exits: Vec<usize>,
    weight: f64,
}

fn assign(
    problem: &Problem,
    webs: &Webs,
    network: &Network,
    residences: &[Vec<Residence>],
) -> Vec<Option<Spot>> {
    let mut lives: Vec<Life> = (0..webs.count).map(|_| Life::default()).collect();
    for (index, block) in problem.blocks.iter().enumerate() {
        for (number, task) in block.tasks.iter().enumerate() {
            for value in task.uses.iter().copied().chain(task.result) {
                let life = &mut lives[webs.of(block, value)];
                life.tasks.push((index, number));
                life.weight += block.weight as f64;
            }
        }
        for fact in block.arrivals.iter().chain(&block.pins) {
            lives[webs.of(block, fact.value)]
                .fixed
                .push((index, fact.spot));
        }
        let has_arrived = |value| block.arrivals.iter().any(|fact| fact.value == value);
        for value in (0..block.live_in)
            .filter(|&value| residences[index][value].in_register && !has_arrived(value))
        {
            let exits = block
                .predecessors
                .iter()
                .filter(|&&edge| !problem.edge(edge).is_call);
            lives[webs.of(block, value)]
                .exits
                .extend(exits.map(|edge| edge.0));
        }
    }
    let mut order: Vec<usize> = (0..webs.count)
        .filter(|&web| !lives[web].exits.is_empty())
        .collect();
    let density = |web: usize| lives[web].weight / (lives[web].exits.len() as f64).sqrt();
    order.sort_by(|&a, &b| density(b).total_cmp(&density(a)));

    let files: Vec<Place> = (0..network.places.len())
        .filter(|&p| network.places[p].is_haven)
        .collect();
    let mut taken = vec![0u64; problem.blocks.len() * files.len()];
    let mut homes: Vec<Option<Spot>> = vec![None; webs.count];
    for web in order {
        let life = &lives[web];
        let mut best: Option<(f64, usize, u64)> = None;
        for (column, &place) in files.iter().enumerate() {
            let unavailable = |&exit: &usize| {
                taken[exit * files.len() + column]
                    | forfeited(&problem.blocks[exit], place, webs, web)
            };
            let busy = life
                .exits
                .iter()
                .map(unavailable)
                .fold(0, |busy, more| busy | more);
            let free = network.places[place].registers >> scratch_registers(network, place) & !busy;
            if free == 0 {
                continue;
            }
            homes[web] = Some(Spot { place, index: 0 });
            let mut cost = life.weight * f64::from(busy.count_ones()) / 32.0;
            for &(index, task) in &life.tasks {
                let block = &problem.blocks[index];
                let home = |value| homes[webs.of(block, value)].map(|spot| spot.place);
                cost += block.weight as f64 * f64::from(detour(&block.tasks[task], home, network));
            }
            for &(index, spot) in &life.fixed {
                cost += problem.blocks[index].weight as f64
                    * f64::from(network.distance(spot.place, place));
            }
            if best.is_none_or(|best| cost < best.0) {
                best = Some((cost, column, free));
            }
        }
        homes[web] = best.map(|(_, column, free)| {
            let place = files[column];
            let mut fixed = life.fixed.iter().map(|(_, spot)| spot);
            let same = fixed.find(|spot| spot.place == place && free >> spot.index & 1 == 1);
            let index = same.map_or(free.ilog2(), |spot| spot.index);
            life.exits
                .iter()
                .for_each(|exit| taken[exit * files.len() + column] |= 1 << index);
            Spot { place, index }
        });
    }
    homes
}

/// Where the block leads into a pipelined loop, the registers that the web cannot keep through it.
fn forfeited(block: &BlockProblem, file: Place, webs: &Webs, web: usize) -> u64 {
    let Some(&clobbered) = block
        .successors
        .first()
        .and_then(|edge| edge.clobbered.get(file))
    else {
        return 0;
    };
    let others = block
        .pins
        .iter()
        .filter(|pin| pin.spot.place == file && webs.of(block, pin.value) != web);
    others.fold(clobbered, |lost, pin| lost | 1 << pin.spot.index)
}

/// How many registers of a file are left for the values that live within one block.
fn scratch_registers(network: &Network, file: Place) -> u32 {
    let size = network.places[file].registers.count_ones();
    (size / 4).clamp(2, 4).min(size.div_ceil(2))
}

/// The cycles that a task spends, on its best unit, on trips from and to the homes known so far.
fn detour(task: &Task, home: impl Fn(Local) -> Option<Place>, network: &Network) -> u32 {
    let detours = task.choices.iter().map(|choice| {
        let delays = &network.reader(choice.reader).delay;
        let fetch = task
            .uses
            .iter()
            .filter_map(|&value| Some(delays[home(value)?]))
            .max();
        let save = task.result.and_then(&home).zip(choice.result);
        fetch.unwrap_or(0) + save.map_or(0, |(home, from)| network.distance(from, home))
    });
    detours.min().unwrap_or(0)
}
