//! Scalar promotion: keeps a global or a field in a register throughout a loop of any shape.
//!
//! Accesses of the same bytes at an invariant address share a *cell*. It is loaded before the loop and, if
//! the loop changes it, stored at each exit. Anything else that may touch those bytes is a *conflict*:
//! the cell is stored before it and loaded again after it, which pays only if it seldom runs.

use crate::analysis::bounds::Bounds;
use crate::analysis::chances::USUAL_TRIPS;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::dependence::Dependences;
use crate::analysis::effects::{Effect, ordinary_access};
use crate::analysis::{Change, Context};
use bowyer_ir::writer::block_like;
use bowyer_ir::*;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// How many cells a loop and those around it may keep. More would not stay in registers.
const MOST_CELLS: usize = 16;
/// Each of a loop's heaviest so many cells is compared with all that the loop does.
const MOST_TRIED: usize = 48;
/// An access that is removed must run this much more often than one that is added.
const MARGIN: f64 = 1.25;
/// Without a profile: in what share of a loop's iterations a branch leads to a block.
const BRANCH: f64 = 0.4;

/// An instruction, by its block and its index there.
type Position = (Block, usize);

/// The base and the offset of a footprint, the access without its sign, and the type.
type Key = (u32, i32, Access, Type);

/// An instruction that may touch memory.
#[derive(Clone)]
struct Event {
    index: usize,
    /// Absent for a call or a barrier.
    access: Option<(MemoryOp, Footprint)>,
    key: Option<Key>,
}

#[derive(Clone)]
struct Cell {
    key: Key,
    /// A load of it, whose address is available before the loop.
    load: MemoryOp,
    footprint: Footprint,
    location: Location,
    accesses: Vec<Position>,
    /// Each with whether it may write the cell.
    conflicts: Vec<(Position, bool)>,
    weight: f64,
}

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(function);
    let loops = Vec::from_iter(flow.loops.iter().rev().map(|it| it.0));
    let restores_stack = function.insts().any(|it| it.op == Op::StackRestore);
    if !context.settings.for_speed
        || context.shares_memory
        || restores_stack
        || loops.iter().all(|&id| is_straight(function, &flow, id))
    {
        return Change::None;
    }
    let planner = Planner::new(function, context, &flow);
    let mut chosen = SecondaryMap::<LoopId, Vec<Cell>>::new();
    for &id in loops
        .iter()
        .filter(|&&id| !is_straight(function, &flow, id))
    {
        let around = flow.loops.around(flow.loops[id].header);
        let held = Vec::from_iter(around.flat_map(|it| &chosen[it]));
        chosen[id] = planner.choose(id, &held);
    }
    if chosen.values().all(Vec::is_empty) {
        return Change::None;
    }
    let mut edits = Edits::default();
    for (id, cells) in chosen.iter() {
        (cells.iter()).for_each(|cell| edits.add(function, &flow, id, cell));
    }
    edits.apply(function);
    Change::ControlFlow
}

/// A loop without branches or calls is left to `carry`, so that the passes on nests see its accesses.
fn is_straight(function: &Function, flow: &ControlFlow, id: LoopId) -> bool {
    let blocks = || flow.loops[id].blocks.iter().map(|&it| &function.blocks[it]);
    let forks = blocks().map(|it| it.terminator.edges().count() - 1);
    forks.sum::<usize>() <= 1
        && !blocks()
            .flat_map(|it| &it.insts)
            .any(|it| it.op == Op::Call)
}

/// How often a block runs in one call, going by its loops and by whether every iteration runs it.
fn estimate(flow: &ControlFlow, block: Block) -> f64 {
    let latches = flow
        .loops
        .innermost(block)
        .into_iter()
        .flat_map(|it| flow.latches(it));
    let is_certain = latches
        .take(MOST_TRIED)
        .all(|it| flow.dominators.dominates(block, it));
    USUAL_TRIPS.powi(flow.loops.depth(block).min(15) as i32) * if is_certain { 1.0 } else { BRANCH }
}

struct Planner<'f, 'a> {
    function: &'f Function,
    context: &'f Context<'a>,
    flow: &'f ControlFlow,
    dependences: Rc<Dependences<'a>>,
    bounds: Bounds<'a>,
    frequencies: SecondaryMap<Block, f64>,
    events: SecondaryMap<Block, Vec<Event>>,
    /// The blocks that access each cell.
    users: FxHashMap<Key, Vec<Block>>,
}

impl<'f, 'a> Planner<'f, 'a> {
    fn new(function: &'f Function, context: &'f Context<'a>, flow: &'f ControlFlow) -> Self {
        let dependences = context.dependences(function);
        let (mut events, mut users) = (SecondaryMap::<_, Vec<_>>::new(), FxHashMap::default());
        for &block in &function.layout {
            for (index, inst) in function.blocks[block].insts.iter().enumerate() {
                let access = inst.memory_op().map(|it| (it, dependences.footprint(&it)));
                let key = access.as_ref().and_then(|it| key_of(inst, &it.1, function));
                if let Some(key) = key {
                    users.entry(key).or_insert_with(Vec::new).push(block);
                }
                if access.is_some() || matches!(context.effect(inst), Effect::Load | Effect::Opaque)
                {
                    events[block].push(Event { index, access, key });
                }
            }
        }
        Planner {
            function,
            context,
            flow,
            dependences,
            bounds: context.bounds(function),
            frequencies: function
                .layout
                .iter()
                .map(|&it| (it, estimate(flow, it)))
                .collect(),
            events,
            users,
        }
    }

    fn weight(&self, block: Block) -> f64 {
        (self.function.blocks[block].frequency).unwrap_or(self.frequencies[block])
    }

    fn events_in(&self, id: LoopId) -> impl Iterator<Item = (Block, &Event)> {
        let blocks = self.flow.loops[id].blocks.iter();
        blocks.flat_map(|&block| self.events[block].iter().map(move |it| (block, it)))
    }

    /// The cells to keep in a loop, while the loops around it keep those that are `held`.
    fn choose(&self, id: LoopId, held: &[&Cell]) -> Vec<Cell> {
        let mut chosen = Vec::<Cell>::new();
        for mut cell in self.cells(id).into_iter().take(MOST_TRIED) {
            let mut others = held.iter().copied().chain(&chosen);
            if held.len() + chosen.len() < MOST_CELLS
                && !others.any(|it| self.may_meet(&cell, &it.load, &it.footprint))
                && self.is_accessible(id, &cell)
                && self.find_conflicts(id, &mut cell) * MARGIN < cell.weight
                // `preload` sees to a cell that is only read.
                && (cell.footprint.is_store || !cell.conflicts.is_empty())
            {
                chosen.push(cell);
            }
        }
        chosen
    }

    /// Those whose addresses are invariant, heaviest first.
    fn cells(&self, id: LoopId) -> Vec<Cell> {
        let definitions = self.context.definitions(self.function);
        let is_invariant = |&it: &Operand| definitions.is_invariant(it, &self.flow.loops, id);
        let (mut cells, mut indices) = (Vec::new(), FxHashMap::default());
        for (block, event) in self.events_in(id) {
            if let (Some(key), Some((parts, footprint))) = (event.key, &event.access)
                && parts.address.iter().all(is_invariant)
                && !indices.contains_key(&key)
            {
                indices.insert(key, cells.len());
                cells.push(Cell {
                    key,
                    load: MemoryOp {
                        stored: None,
                        ..*parts
                    },
                    footprint: footprint.clone(),
                    location: self.function.blocks[block].insts[event.index].location,
                    accesses: Vec::new(),
                    conflicts: Vec::new(),
                    weight: 0.0,
                });
            }
        }
        for (block, event) in self.events_in(id) {
            if let Some(&index) = event.key.and_then(|it| indices.get(&it)) {
                let cell = &mut cells[index];
                cell.accesses.push((block, event.index));
                cell.weight += self.weight(block);
                cell.footprint.is_store |= event.access.as_ref().is_some_and(|it| it.1.is_store);
            }
        }
        cells.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        cells
    }

    /// Whether the cell can be loaded before the loop, and stored after it, without adding a fault.
    fn is_accessible(&self, id: LoopId, cell: &Cell) -> bool {
        let header = self.flow.loops[id].header;
        let is_first = |&(block, index): &Position| {
            let mut earlier = self.function.blocks[block].insts[..index].iter();
            block == header && earlier.all(|it| self.context.effect(it) <= Effect::Store)
        };
        let is_earlier = |&it: &Block| it != header && self.flow.dominators.dominates(it, header);
        self.bounds.is_dereferenceable(self.function, &cell.load)
            || is_first(&cell.accesses[0])
            || self.users[&cell.key].iter().any(is_earlier)
    }

    fn may_meet(&self, cell: &Cell, parts: &MemoryOp, footprint: &Footprint) -> bool {
        cell.footprint.may_alias(footprint)
            && !self.bounds.are_apart(self.function, &cell.load, parts)
    }

    /// Returns how often the accesses run that keeping the cell would add.
    fn find_conflicts(&self, id: LoopId, cell: &mut Cell) -> f64 {
        let stores = f64::from(cell.footprint.is_store);
        let mut cost = self.weight(self.flow.preheader(id)) * (1.0 + stores);
        for (block, event) in self.events_in(id).filter(|it| it.1.key != Some(cell.key)) {
            let inst = &self.function.blocks[block].insts[event.index];
            let (mut reads, mut writes, mut spills) = (true, true, false);
            if let Some((parts, footprint)) = &event.access {
                reads = self.may_meet(cell, parts, footprint);
                writes = reads && footprint.is_store;
            } else if inst.op == Op::Call {
                let (callee, caller) = (self.context.mod_ref(inst), &self.dependences.points_to);
                reads = callee.reads.meets(&cell.footprint.pointees, caller);
                writes = callee.writes.meets(&cell.footprint.pointees, caller);
                spills = callee.may_recurse;
            }
            let conflicts = writes || reads && cell.footprint.is_store;
            (cell.conflicts).extend(conflicts.then_some(((block, event.index), writes)));
            if conflicts || spills {
                cost += self.weight(block) * (stores + f64::from(writes || spills));
            }
        }
        cost
    }
}

/// Only an ordinary, unguarded access of a whole value belongs to a cell.
fn key_of(inst: &Inst, footprint: &Footprint, function: &Function) -> Option<Key> {
    let parts = ordinary_access(inst).filter(|it| it.guard.is_none())?;
    let ty = function.type_of(parts.stored.or(inst.result().map(Operand::from))?);
    let plain = Access {
        align: parts.access.align,
        ..Access::plain(parts.access.bytes)
    };
    let unsigned = Access {
        signed: false,
        ..parts.access
    };
    let is_whole = ty != Type::Word || plain.bytes == 16;
    (unsigned == plain && is_whole).then_some((footprint.base, footprint.offset, plain, ty))
}

/// What is to change, by the positions that instructions have before any change.
#[derive(Default)]
struct Edits {
    variables: EntitySet<Value>,
    /// The variable that takes the place of an access.
    replaced: FxHashMap<Position, Value>,
    before: FxHashMap<Position, Vec<Inst>>,
    after: FxHashMap<Position, Vec<Inst>>,
    at_end: SecondaryMap<Block, Vec<Inst>>,
    on_edges: FxHashMap<(Block, Block), Vec<Inst>>,
}

impl Edits {
    fn add(&mut self, function: &mut Function, flow: &ControlFlow, id: LoopId, cell: &Cell) {
        let (.., access, ty) = cell.key;
        let (variable, [base, offset]) = (function.values.push(ty), cell.load.address);
        let load = Inst::new(
            Op::Load(cell.load.access),
            &[base, offset],
            Some(variable),
            cell.location,
        );
        let store = Inst::new(
            Op::Store(access),
            &[variable.into(), base, offset],
            None,
            cell.location,
        );
        self.variables.insert(variable);
        self.at_end[flow.preheader(id)].push(load.clone());
        (self.replaced).extend(cell.accesses.iter().map(|&it| (it, variable)));
        for &(position, writes) in &cell.conflicts {
            let before = self.before.entry(position).or_default();
            before.extend(cell.footprint.is_store.then(|| store.clone()));
            let after = self.after.entry(position).or_default();
            after.extend(writes.then(|| load.clone()));
        }
        for &block in (flow.loops[id].blocks.iter()).filter(|_| cell.footprint.is_store) {
            let successors = FxHashSet::from_iter(function.blocks[block].terminator.successors());
            for to in successors
                .into_iter()
                .filter(|&it| !flow.loops.contains(id, it))
            {
                self.on_edges
                    .entry((block, to))
                    .or_default()
                    .push(store.clone());
            }
        }
    }

    fn apply(mut self, function: &mut Function) {
        for block in function.layout.clone() {
            let old = std::mem::take(&mut function.blocks[block].insts);
            let insts = &mut function.blocks[block].insts;
            for (index, inst) in old.into_iter().enumerate() {
                insts.extend(self.before.remove(&(block, index)).unwrap_or_default());
                insts.push(match self.replaced.get(&(block, index)) {
                    None => inst,
                    Some(&variable) if inst.result().is_some() => inst.reading(variable),
                    Some(&variable) => {
                        Inst::new(Op::Copy, &inst.args[..1], Some(variable), inst.location)
                    }
                });
                insts.extend(self.after.remove(&(block, index)).unwrap_or_default());
            }
            insts.append(&mut self.at_end[block]);
            self.split_exits(function, block);
        }
        function.restore_ssa(&self.variables);
    }

    /// Edges that pass the same values to one block share their stores.
    fn split_exits(&self, function: &mut Function, from: Block) {
        let mut terminator = std::mem::take(&mut function.blocks[from].terminator);
        let mut detours = FxHashMap::default();
        for edge in terminator.edges_mut() {
            let Some(stores) = self.on_edges.get(&(from, edge.to)) else {
                continue;
            };
            let detour = *detours
                .entry((edge.to, edge.args.clone()))
                .or_insert_with(|| {
                    let detour = block_like(function, edge.to);
                    function.layout.push(detour);
                    function.blocks[detour].insts.clone_from(stores);
                    detour
                });
            function.blocks[detour].terminator = Terminator::Jump(edge.divert(detour));
        }
        function.blocks[from].terminator = terminator;
    }
}
