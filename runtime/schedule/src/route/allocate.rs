//! Global register allocation, which sets the first borders between blocks.
//!
//! Each web gets one register for the whole function, or else lives in its spill slot. Webs go in
//! order of their uses per border crossed, and each takes the file that is nearest to the units that
//! use it. Two webs interfere if both hold a register at the end of some block. Where a value is
//! in a state, it needs neither.

use super::states::{self, StateHomes};
use crate::problem::*;
use cranelift_entity::{PrimaryMap, SecondaryMap};

/// Where each block finds its values on entry. Returns nothing if some branch's results cannot stay
/// where they land.
pub fn entries(
    problem: &Problem,
    webs: &Webs,
    network: &Network,
) -> Option<PrimaryMap<Block, Vec<Binding>>> {
    let StateHomes { cells, taken } = states::allocate(problem, webs, network)?;
    let mut storage = choose_storage(problem);
    for &(block, value) in cells.keys() {
        storage[block][value].in_register = false;
    }
    let mut usages = usages(problem, webs, &storage);
    for (&(block, value), &cell) in cells.iter().filter(|it| network.is_file(it.1.place)) {
        let fixed = &mut usages[webs.of(&problem.blocks[block], value)].fixed;
        fixed.push((block, cell));
    }
    let registers = assign_registers(problem, webs, network, &usages, taken);
    let entry = |(id, block): (Block, &BlockProblem)| {
        let mut entry = block.arrivals.clone();
        for (value, storage) in storage[id].iter().filter(|it| !block.is_arrival(it.0)) {
            if let Some(&cell) = cells.get(&(id, value)) {
                entry.push(Binding { value, cell });
                continue;
            }
            let web = webs.of(block, value);
            let register = registers[web].filter(|_| storage.in_register);
            let slot = Cell::new(network.memory, webs.slot(web));
            let slot = (register.is_none() || storage.in_memory).then_some(slot);
            entry.extend((register.into_iter().chain(slot)).map(|cell| Binding { value, cell }));
        }
        entry
    };
    Some(problem.blocks.iter().map(entry).collect())
}

/// Where a value should be on entry to a block. It can be in both.
#[derive(Clone, Copy)]
struct Storage {
    in_register: bool,
    in_memory: bool,
}

type StorageMap = PrimaryMap<Block, PrimaryMap<Local, Storage>>;

/// A value that lives across a call which loses all registers is in its register only on the way to a use. It is stored once,
/// at its definition, unless the calls run less often than that.
fn choose_storage(problem: &Problem) -> StorageMap {
    let mut call_weights: SecondaryMap<_, Option<Cost>> = SecondaryMap::new();
    let mut definition_weights: SecondaryMap<_, Cost> = SecondaryMap::new();
    for block in problem.blocks.values() {
        let calls = block
            .successors
            .iter()
            .filter(|it| it.loses_all_registers());
        for value in calls.flat_map(Successor::passed) {
            *call_weights[block.values[value].name].get_or_insert(0) += block.weight;
        }
        for (value, data) in &block.values {
            if data.is_param || !block.is_live_in(value) {
                definition_weights[data.name] = block.weight;
            }
        }
    }
    let of_value = |&ValueData { name, is_param, .. }: &ValueData| Storage {
        in_register: call_weights[name].is_none(),
        in_memory: !is_param && Some(definition_weights[name]) <= call_weights[name],
    };
    let of_block = |it: &BlockProblem| it.values.values().take(it.live_in).map(of_value).collect();
    let mut storage: StorageMap = problem.blocks.values().map(of_block).collect();

    let mut uses = Vec::new();
    for (id, block) in &problem.blocks {
        let pinned = block.pins.iter().map(|pin| pin.value);
        let values = block.uses().chain(pinned).chain(problem.phi_arguments(id));
        uses.extend(values.map(|value| (id, value)));
    }
    while let Some((id, value)) = uses.pop() {
        let edges = || problem.blocks[id].predecessors.iter().copied();
        if let Some(storage) = storage[id].get_mut(value)
            && !storage.in_register
            && !edges().any(|edge| problem.edge(edge).loses_all_registers())
        {
            storage.in_register = true;
            uses.extend(edges().filter_map(|it| Some((it.from, problem.edge(it).sources[value]?))));
        }
    }
    storage
}

/// Where one web is used.
#[derive(Clone, Default)]
struct Usage {
    /// The tasks that read or write it, and the sum of their weights.
    tasks: Vec<(Block, TaskId)>,
    weight: f64,
    /// Its arrivals and pins, and the cells that branches leave it in.
    fixed: Vec<(Block, Cell)>,
    /// The places that tasks can write it to as a destination.
    destinations: Vec<Place>,
    /// The blocks at whose end it holds a register.
    exits: Vec<Block>,
}

fn usages(problem: &Problem, webs: &Webs, storage: &StorageMap) -> PrimaryMap<Web, Usage> {
    let mut usages = filled(webs.count(), Usage::default());
    for (id, block) in &problem.blocks {
        for (task, data) in &block.tasks {
            for web in data.values().map(|value| webs.of(block, value)) {
                usages[web].tasks.push((id, task));
                usages[web].weight += block.weight as f64;
            }
            for (value, landing) in data.choices.keys().flat_map(|it| data.destinations(it)) {
                usages[webs.of(block, value)]
                    .destinations
                    .push(landing.place);
            }
        }
        for &Binding { value, cell } in block.arrivals.iter().chain(&block.pins) {
            usages[webs.of(block, value)].fixed.push((id, cell));
        }
        for (value, storage) in &storage[id] {
            if storage.in_register && !block.is_arrival(value) {
                let edges = block.predecessors.iter();
                let edges = edges.filter(|&&edge| !problem.edge(edge).loses_all_registers());
                (usages[webs.of(block, value)].exits).extend(edges.map(|edge| edge.from));
            }
        }
    }
    usages
}

fn assign_registers(
    problem: &Problem,
    webs: &Webs,
    network: &Network,
    usages: &PrimaryMap<Web, Usage>,
    mut taken: PrimaryMap<Block, PrimaryMap<Place, RegisterSet>>,
) -> PrimaryMap<Web, Option<Cell>> {
    let mut order: Vec<_> = usages.iter().filter(|it| !it.1.exits.is_empty()).collect();
    let priority = |usage: &Usage| usage.weight / (usage.exits.len() as f64).sqrt();
    order.sort_by(|a, b| priority(b.1).total_cmp(&priority(a.1)));

    let mut registers = filled(webs.count(), None);
    for (web, usage) in order {
        let mut best: Option<(f64, Place, RegisterSet)> = None;
        let routes = network.routes(webs.class(web));
        // A file that values leave only through memory still suits one that is written there.
        let suits = |&(place, file): &(Place, &PlaceData)| {
            let is_spillable = || routes.distance(place, network.memory) < UNREACHABLE;
            routes.has_register_exit(place)
                || file.is_file() && usage.destinations.contains(&place) && is_spillable()
        };
        for (place, file) in network.places.iter().filter(suits) {
            let (mut held, mut lost) = (0, 0);
            for &exit in &usage.exits {
                held |= taken[exit][place];
                lost |= lost_on_exit(&problem.blocks[exit], place, webs, web);
            }
            // The last registers are left for local values, unless only those outlast a call.
            let (usual, busy) = (file.registers >> local_registers(file), held | lost);
            let free = match usual & !busy {
                0 => file.registers & !busy,
                free => free,
            };
            if free == 0 || held.count_ones() >= usual.count_ones() {
                continue;
            }
            registers[web] = Some(Cell::new(place, 0));
            let mut cost = usage.weight * f64::from((busy & file.registers).count_ones()) / 32.0;
            for &(block, task) in &usage.tasks {
                let block = &problem.blocks[block];
                let file_of = |value| registers[webs.of(block, value)].map(|it: Cell| it.place);
                cost += block.weight as f64
                    * f64::from(block.detour(&block.tasks[task], file_of, network));
            }
            for &(block, cell) in &usage.fixed {
                let distance = routes.distance(cell.place, place);
                cost += problem.blocks[block].weight as f64 * f64::from(distance);
            }
            if best.is_none_or(|best| cost < best.0) {
                best = Some((cost, place, free));
            }
        }
        registers[web] = best.map(|(_, place, free)| {
            let mut fixed = usage.fixed.iter().map(|&(_, cell)| cell);
            let same = fixed.find(|cell| cell.place == place && free & cell.bit() != 0);
            let cell = same.unwrap_or(Cell::new(place, free.ilog2()));
            (usage.exits.iter()).for_each(|&exit| taken[exit][place] |= cell.bit());
            cell
        });
    }
    registers
}

/// Where the block calls or leads into a pipelined loop, the registers that the web cannot keep through it.
fn lost_on_exit(block: &BlockProblem, file: Place, webs: &Webs, web: Web) -> RegisterSet {
    let Some(Clobbers::Registers(written)) = block.successors.first().map(|it| &it.clobbers) else {
        return 0;
    };
    let inputs = block.pins.iter().filter(|pin| pin.cell.place == file);
    let others = inputs.filter(|pin| webs.of(block, pin.value) != web);
    others.fold(written[file], |lost, pin| lost | pin.cell.bit())
}

/// How many registers of a file are left for the values that live within one block.
fn local_registers(file: &PlaceData) -> u32 {
    let size = file.registers.count_ones();
    (size / 4).clamp(2, 4).min(size.div_ceil(2))
}
