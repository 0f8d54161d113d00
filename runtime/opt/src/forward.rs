//! Removes loads of what every path has already loaded or stored, loops included.
//!
//! Each region of memory gets a variable, which every access to it assigns. Where the region is
//! known to be unchanged since, a load reads the variable instead.

use super::Context;
use super::alias::{Aliases, Region};
use super::effects::Effect;
use bowyer_ir::*;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

/// How many regions are followed at once. More would not stay in registers.
const FOLLOWED: usize = 24;

/// Indices of regions, the latest last.
type Known = Vec<u32>;

/// What an instruction means to the regions, by their indices.
#[derive(Clone, Copy)]
enum Event {
    None,
    Load(u32),
    Store(u32),
    VolatileStore(u32),
    Call,
    Barrier,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    if !function.insts().any(|inst| matches!(inst.op, Op::Load(_))) {
        return false;
    }
    let cfg = Cfg::new(function);
    let memory = Memory::new(function, &cfg, context);
    let leaving = memory.solve(&cfg);
    let (mut redundant, mut variables) = (EntitySet::new(), vec![None; memory.regions.len()]);
    for &block in &cfg.order {
        let mut known = entering(&cfg, &leaving, block);
        for (inst, &event) in function.blocks[block]
            .insts
            .iter()
            .zip(&memory.events[block])
        {
            if let Event::Load(region) = event
                && known.contains(&region)
            {
                redundant.insert(inst.results[0]);
                variables[region as usize]
                    .get_or_insert_with(|| function.values.push(memory.regions[region as usize].1));
            }
            memory.apply(event, &mut known);
        }
    }
    if redundant.is_empty() {
        return false;
    }
    for &block in &cfg.order {
        let insts = &mut function.blocks[block].insts;
        for (inst, &event) in std::mem::take(insts).into_iter().zip(&memory.events[block]) {
            let variable = match event {
                Event::Load(region) | Event::Store(region) => variables[region as usize],
                _ => None,
            };
            match (variable, inst.result()) {
                (Some(variable), Some(result)) if redundant.contains(result) => {
                    insts.push(inst.reading(variable))
                }
                (Some(variable), loaded) => {
                    let assignment = Inst::new(
                        Op::Copy,
                        &[loaded.map_or(inst.args[0], Operand::from)],
                        Some(variable),
                        inst.location,
                    );
                    insts.extend([inst, assignment]);
                }
                (None, _) => insts.push(inst),
            }
        }
    }
    let mut free = EntitySet::new();
    free.extend(variables.into_iter().flatten());
    function.restore_ssa(&free);
    true
}

struct Memory<'a> {
    context: &'a Context<'a>,
    aliases: Aliases,
    /// Each with the type that it is accessed as.
    regions: Vec<(Region, Type)>,
    events: SecondaryMap<Block, Vec<Event>>,
}

impl<'a> Memory<'a> {
    fn new(function: &Function, cfg: &Cfg, context: &'a Context) -> Self {
        let aliases = Aliases::new(function, cfg);
        let (mut regions, mut indices, mut events) =
            (Vec::new(), FxHashMap::default(), SecondaryMap::new());
        let mut event = |inst: &Inst| {
            let (Some(region), Op::Load(access) | Op::Store(access)) =
                (aliases.region(inst), &inst.op)
            else {
                return match inst.op {
                    Op::Call => Event::Call,
                    _ if context.effect(inst) == Effect::Opaque => Event::Barrier,
                    _ => Event::None,
                };
            };
            let ty = function.type_of(inst.result().map_or(inst.args[0], Operand::from));
            let index = *indices.entry((region, ty)).or_insert_with_key(|key| {
                regions.push(key.clone());
                regions.len() as u32 - 1
            });
            // Storing part of a word leaves no value that equals what a load would give.
            let is_opaque = access.volatile || ty == Type::Word && access.bytes < 16;
            match (inst.result(), is_opaque) {
                (Some(_), false) => Event::Load(index),
                (Some(_), true) => Event::None,
                (None, false) => Event::Store(index),
                (None, true) => Event::VolatileStore(index),
            }
        };
        for &block in &cfg.order {
            events[block] = function.blocks[block]
                .insts
                .iter()
                .map(&mut event)
                .collect();
        }
        Self {
            context,
            aliases,
            regions,
            events,
        }
    }

    /// What is known at the end of each block. It starts as everything, and only shrinks.
    fn solve(&self, cfg: &Cfg) -> SecondaryMap<Block, Option<Known>> {
        let mut leaving = SecondaryMap::<Block, Option<Known>>::new();
        let mut entered = leaving.clone();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                let mut known = entering(cfg, &leaving, block);
                if entered[block].as_ref() == Some(&known) {
                    continue;
                }
                entered[block] = Some(known.clone());
                self.events[block]
                    .iter()
                    .for_each(|&event| self.apply(event, &mut known));
                leaving[block]
                    .get_or_insert_with(|| known.clone())
                    .retain(|region| known.contains(region));
                changed = true;
            }
        }
        leaving
    }

    fn apply(&self, event: Event, known: &mut Known) {
        let region = |index: u32| &self.regions[index as usize].0;
        match event {
            Event::None => {}
            Event::Load(index) => known.retain(|&other| other != index),
            Event::Store(index) | Event::VolatileStore(index) => {
                known.retain(|&other| !self.aliases.may_overlap(region(index), region(other)))
            }
            Event::Call => {
                known.retain(|&other| !self.aliases.is_exposed(region(other), self.context))
            }
            Event::Barrier => known.clear(),
        }
        if let Event::Load(index) | Event::Store(index) = event {
            if known.len() == FOLLOWED {
                known.remove(0);
            }
            known.push(index);
        }
    }
}

fn entering(cfg: &Cfg, leaving: &SecondaryMap<Block, Option<Known>>, block: Block) -> Known {
    let mut sets = cfg.predecessors[block]
        .iter()
        .filter_map(|&from| leaving[from].as_ref());
    let mut known = sets.next().cloned().unwrap_or_default();
    sets.for_each(|other| known.retain(|region| other.contains(region)));
    known
}
