//! Redundant load elimination: removes loads of what every path has already loaded or stored.
//!
//! Accesses with the same address, type and guard share a *cell*. A forward data-flow analysis finds
//! the cells whose contents are available at each point. Each cell that is loaded while available gets
//! a variable, which every access to it assigns, and SSA construction then places the phis.

use crate::analysis::dependence::Dependences;
use crate::analysis::effects::Effect;
use crate::analysis::mod_ref::Reach;
use crate::analysis::{Change, Context};
use bowyer_ir::*;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How many cells can be available at once. More would not stay in registers.
const MOST_AVAILABLE: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CellId(u32);
entity_impl!(CellId);

struct Cell {
    footprint: Footprint,
    ty: Type,
    /// No callee can change it.
    survives_calls: bool,
}

/// The most recently used is last.
type Available = Vec<CellId>;

/// What an instruction does to the cells.
#[derive(Clone, Copy)]
enum Event<'a> {
    None,
    Load(CellId),
    Store(CellId),
    /// A store whose value no load can reuse.
    Clobber(CellId),
    /// With what it may write, unless it loses every register.
    Call(Option<&'a Reach>),
    Barrier,
}

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    if !function
        .insts()
        .any(|inst| context.effect(inst) == Effect::Load)
    {
        return Change::None;
    }
    let cfg = &context.flow(function).cfg;
    let memory = Memory::new(function, cfg, context);
    let leaving = memory.solve(cfg);
    let (mut redundant, mut variables) = (EntitySet::new(), SecondaryMap::<_, Option<_>>::new());
    for &block in &cfg.order {
        let mut available = entering(cfg, &leaving, block);
        for (inst, &event) in function.blocks[block]
            .insts
            .iter()
            .zip(&memory.events[block])
        {
            if let Event::Load(cell) = event
                && available.contains(&cell)
            {
                redundant.insert(inst.results[0]);
                variables[cell].get_or_insert_with(|| function.values.push(memory.cells[cell].ty));
            }
            memory.apply(event, &mut available);
        }
    }
    if redundant.is_empty() {
        return Change::None;
    }
    for &block in &cfg.order {
        let insts = &mut function.blocks[block].insts;
        for (inst, &event) in std::mem::take(insts).into_iter().zip(&memory.events[block]) {
            let variable = match event {
                Event::Load(cell) | Event::Store(cell) => variables[cell],
                _ => None,
            };
            match (variable, inst.result()) {
                (Some(variable), Some(result)) if redundant.contains(result) => {
                    insts.push(inst.reading(variable))
                }
                (Some(variable), _) => {
                    let assignment =
                        Inst::new(Op::Copy, &[moved(&inst)], Some(variable), inst.location);
                    insts.extend([inst, assignment]);
                }
                (None, _) => insts.push(inst),
            }
        }
    }
    let mut free = EntitySet::new();
    free.extend(variables.values().flatten().copied());
    function.restore_ssa(&free);
    Change::Instructions
}

/// What an access loads or stores.
fn moved(access: &Inst) -> Operand {
    let stored = access.memory_op().and_then(|parts| parts.stored);
    stored.unwrap_or_else(|| access.results[0].into())
}

struct Memory<'a> {
    dependences: Rc<Dependences<'a>>,
    cells: PrimaryMap<CellId, Cell>,
    events: SecondaryMap<Block, Vec<Event<'a>>>,
}

impl<'a> Memory<'a> {
    fn new(function: &Function, cfg: &Cfg, context: &Context<'a>) -> Self {
        let dependences = context.dependences(function);
        let (mut cells, mut ids) = (PrimaryMap::<CellId, Cell>::new(), FxHashMap::default());
        let survives_calls = |pointees: &Pointees| {
            let survives = |&object: &Object| match object {
                Object::Global(id) => context.globals[id].constant,
                _ => dependences.points_to.is_private(object),
            };
            !pointees.has_unknown && pointees.objects.iter().all(survives)
        };
        let mut event = |inst: &Inst| {
            let Some(parts) = inst.memory_op() else {
                return match inst.op {
                    Op::Call => {
                        let callee = Some(context.mod_ref(inst)).filter(|it| !it.may_recurse);
                        Event::Call(callee.map(|it| &it.writes))
                    }
                    _ if context.effect(inst) == Effect::Opaque => Event::Barrier,
                    _ => Event::None,
                };
            };
            let (mut footprint, ty) =
                (dependences.footprint(&parts), function.type_of(moved(inst)));
            let promised = inst.restrictions.limited_to(function.restrict_once);
            footprint.pointees.restrictions = promised;
            let key = (
                footprint.base,
                footprint.offset,
                footprint.size,
                ty,
                parts.guard,
            );
            let cell = *ids.entry(key).or_insert_with(|| {
                let survives_calls = survives_calls(&footprint.pointees);
                cells.push(Cell {
                    footprint,
                    ty,
                    survives_calls,
                })
            });
            // A cell has the promises that all its accesses have.
            let common = &mut cells[cell].footprint.pointees.restrictions;
            *common = common.common(promised);
            // Storing part of a word leaves no value that equals what a load would give.
            let is_reusable = !parts.access.volatile
                && !parts.access.writes_back
                && (ty != Type::Word || parts.access.bytes == 16);
            match (parts.stored, is_reusable) {
                (None, true) => Event::Load(cell),
                (None, false) => Event::None,
                (Some(_), true) => Event::Store(cell),
                (Some(_), false) => Event::Clobber(cell),
            }
        };
        let mut events = SecondaryMap::new();
        for &block in &cfg.order {
            events[block] = function.blocks[block]
                .insts
                .iter()
                .map(&mut event)
                .collect();
        }
        Memory {
            dependences,
            cells,
            events,
        }
    }

    /// What is available at the end of each block. It starts as everything, and only shrinks.
    fn solve(&self, cfg: &Cfg) -> SecondaryMap<Block, Option<Available>> {
        let mut leaving = SecondaryMap::<Block, Option<Available>>::new();
        let mut entered = leaving.clone();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                let mut available = entering(cfg, &leaving, block);
                if entered[block].as_ref() == Some(&available) {
                    continue;
                }
                entered[block] = Some(available.clone());
                for &event in &self.events[block] {
                    self.apply(event, &mut available);
                }
                leaving[block]
                    .get_or_insert_with(|| available.clone())
                    .retain(|cell| available.contains(cell));
                changed = true;
            }
        }
        leaving
    }

    fn apply(&self, event: Event, available: &mut Available) {
        match event {
            Event::None => {}
            Event::Load(cell) => available.retain(|&other| other != cell),
            Event::Store(cell) | Event::Clobber(cell) => {
                let written = &self.cells[cell].footprint;
                available.retain(|&other| !written.may_alias(&self.cells[other].footprint))
            }
            Event::Call(writes) => available.retain(|&other| {
                let (cell, caller) = (&self.cells[other], &self.dependences.points_to);
                cell.survives_calls
                    || writes.is_some_and(|it| !it.meets(&cell.footprint.pointees, caller))
            }),
            Event::Barrier => available.clear(),
        }
        if let Event::Load(cell) | Event::Store(cell) = event {
            if available.len() == MOST_AVAILABLE {
                available.remove(0);
            }
            available.push(cell);
        }
    }
}

fn entering(
    cfg: &Cfg,
    leaving: &SecondaryMap<Block, Option<Available>>,
    block: Block,
) -> Available {
    let mut sets = cfg.predecessors[block]
        .iter()
        .filter_map(|&from| leaving[from].as_ref());
    let mut available = sets.next().cloned().unwrap_or_default();
    sets.for_each(|other| available.retain(|cell| other.contains(cell)));
    available
}
