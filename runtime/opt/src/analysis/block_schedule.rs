//! An estimate of a block's schedule: a list schedule on the tile's memory ports and arithmetic units,
//! in which values pass from any unit to any other at once.

use super::costs::Costs;
use super::effects::Effect;
use bowyer_ir::{Inst, Op, Operand, Terminator, Value};
use bowyer_model::Isa;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// Values that are still in flight at a border, each with the cycles until it lands.
pub type InFlight = SmallVec<[(Value, u32); 2]>;

/// No result is taken to land more cycles than this after its block.
const LONGEST_OVERHANG: u32 = 2;

#[derive(Clone, Default)]
pub struct BlockSchedule {
    pub length: u32,
    /// The cycle by which everything has landed.
    pub finish: u32,
    pub operations: u32,
    pub in_flight: InFlight,
    pub slots: Vec<Slot>,
}

/// What is known of one instruction.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    /// When its operands have all landed.
    pub ready: u32,
    pub lands: u32,
    /// The cycles from its issue until all that waits for it has landed.
    pub tail: u32,
    /// It waits for nothing in the block.
    pub is_first: bool,
    /// Nothing in the block waits for it, not even the branch.
    pub is_last: bool,
    /// It takes no cycle: a copy, or a comparison that the branch makes.
    pub is_free: bool,
}

/// An earlier instruction, and the cycles from its issue that a later one waits.
type Wait = (usize, u32);

/// A block's instructions with their dependences.
struct Dag<'b> {
    insts: &'b [Inst],
    costs: &'b Costs,
    producers: FxHashMap<Value, usize>,
    latencies: Vec<u32>,
    waits: Vec<SmallVec<[Wait; 4]>>,
    slots: Vec<Slot>,
}

impl BlockSchedule {
    /// Accesses without footprints are taken to overlap.
    pub fn new(
        insts: &[Inst],
        terminator: &Terminator,
        arriving: &InFlight,
        costs: &Costs,
        isa: &Isa,
    ) -> Self {
        let mut dag = Dag::new(insts, costs, isa);
        dag.add_terminator(terminator);
        dag.find_tails();
        let cycles = dag.place(arriving);
        let (lookup, overhang) = match terminator {
            Terminator::Jump(_) | Terminator::Branch { .. } => (0, LONGEST_OVERHANG),
            // A table's entry is loaded first.
            Terminator::Switch { .. } => (costs.load_latency(), 0),
            _ => (0, 0),
        };
        let tested = terminator.operands().iter();
        let least = tested.fold(cycles, |most, &it| {
            most.max(dag.ready(it, arriving) + lookup + 1)
        });
        let slots = dag.slots;
        let finish = slots.iter().map(|it| it.lands).fold(least, u32::max);
        let length = least.max(finish.saturating_sub(overhang));
        let results = insts
            .iter()
            .zip(&slots)
            .filter_map(|(it, slot)| Some((it.result()?, slot.lands)));
        let late = arriving
            .iter()
            .copied()
            .chain(results)
            .filter(|it| it.1 > length);
        BlockSchedule {
            length,
            finish,
            operations: slots.iter().filter(|it| !it.is_free).count() as u32,
            in_flight: late.map(|(value, lands)| (value, lands - length)).collect(),
            slots,
        }
    }
}

impl<'b> Dag<'b> {
    fn new(insts: &'b [Inst], costs: &'b Costs, isa: &Isa) -> Self {
        let mut dag = Dag {
            insts,
            costs,
            producers: FxHashMap::with_capacity_and_hasher(insts.len(), FxBuildHasher),
            latencies: Vec::with_capacity(insts.len()),
            waits: Vec::with_capacity(insts.len()),
            slots: Vec::with_capacity(insts.len()),
        };
        let mut impure = SmallVec::<[(usize, Effect); 16]>::new();
        for (index, inst) in insts.iter().enumerate() {
            let effect = Effect::of(inst, isa);
            let landed = |earlier: usize| (earlier, dag.latencies[earlier]);
            let read = inst.args.iter().filter_map(|&it| dag.producer(it));
            let mut waits = SmallVec::from_iter(read.map(landed));
            match effect {
                Effect::Opaque => waits.extend((0..index).map(landed)),
                _ => waits.extend(impure.iter().filter_map(|&(earlier, own)| {
                    let must_land = order((&insts[earlier], own), (inst, effect))?;
                    Some(if must_land {
                        landed(earlier)
                    } else {
                        (earlier, 1)
                    })
                })),
            }
            impure.extend((effect != Effect::Pure).then_some((index, effect)));
            waits
                .iter()
                .for_each(|it: &Wait| dag.slots[it.0].is_last = false);
            let is_free = inst.op == Op::Copy && inst.args[0].as_value().is_some();
            dag.latencies
                .push(if is_free { 0 } else { costs.latency(inst) });
            dag.slots.push(Slot {
                is_first: waits.is_empty(),
                is_last: true,
                is_free,
                ..Slot::default()
            });
            dag.waits.push(waits);
            (dag.producers).extend(inst.results.iter().map(|&it| (it, index)));
        }
        dag
    }

    fn producer(&self, operand: Operand) -> Option<usize> {
        self.producers.get(&operand.as_value()?).copied()
    }

    fn add_terminator(&mut self, terminator: &Terminator) {
        let is_branch = matches!(terminator, Terminator::Branch { .. });
        for &operand in terminator.operands() {
            let Some(index) = self.producer(operand) else {
                continue;
            };
            let slot = &mut self.slots[index];
            if is_branch && slot.is_last && self.costs.is_branch_test(&self.insts[index]) {
                (slot.is_free, self.latencies[index]) = (true, 0);
            }
            (slot.is_last, slot.tail) = (false, self.latencies[index] + 1);
        }
    }

    fn find_tails(&mut self) {
        for (index, inst) in self.insts.iter().enumerate().rev() {
            // Operations that lowering puts before it lengthen the paths through it.
            let tail = self.slots[index].tail.max(self.latencies[index])
                + self.costs.earliest_issue(inst, |_| 0);
            self.slots[index].tail = tail;
            for &(earlier, cycles) in &self.waits[index] {
                self.slots[earlier].tail = self.slots[earlier].tail.max(tail + cycles);
            }
        }
    }

    /// Places the instructions, the longest tails first. Returns the cycles up to the last issue.
    fn place(&mut self, arriving: &InFlight) -> u32 {
        let mut order = Vec::from_iter(0..self.insts.len());
        order.sort_by_key(|&it| Reverse(self.slots[it].tail));
        let (widths, mut used) = (self.costs.issue_widths(), SmallVec::<[[u32; 2]; 32]>::new());
        for index in order {
            let (inst, ready) = (&self.insts[index], |it| self.ready(it, arriving));
            let issue = |earlier: usize| self.slots[earlier].lands - self.latencies[earlier];
            let after = self.waits[index].iter().map(|it| issue(it.0) + it.1);
            let mut cycle = after.fold(self.costs.earliest_issue(inst, ready), u32::max) as usize;
            self.slots[index].ready = inst.args.iter().copied().map(ready).max().unwrap_or(0);
            if !self.slots[index].is_free {
                let kind = usize::from(inst.memory_op().is_none());
                while used.get(cycle).is_some_and(|it| it[kind] >= widths[kind]) {
                    cycle += 1;
                }
                used.resize(used.len().max(cycle + 1), [0; 2]);
                used[cycle][kind] += 1;
            }
            self.slots[index].lands = cycle as u32 + self.latencies[index];
        }
        used.len() as u32
    }

    /// When an operand lands, once what computes it is placed.
    fn ready(&self, operand: Operand, arriving: &InFlight) -> u32 {
        let late = || {
            arriving
                .iter()
                .find(|it| operand == it.0.into())
                .map_or(0, |it| it.1)
        };
        self.producer(operand)
            .map_or_else(late, |it| self.slots[it].lands)
    }
}

/// If the later must follow the earlier for their effects, whether it also waits for that to land.
fn order((earlier, first): (&Inst, Effect), (later, second): (&Inst, Effect)) -> Option<bool> {
    use Effect::*;
    match (first, second) {
        (Opaque, _) => Some(true),
        (_, Pure) => None,
        (Visible, _) | (_, Visible) => Some(false),
        (MayFault, _) | (_, MayFault) | (Load, Load) => None,
        _ => may_overlap(earlier, later).then_some((first, second) == (Store, Load)),
    }
}

/// Whether two accesses may share a byte, going by the footprints that they carry.
pub fn may_overlap(one: &Inst, other: &Inst) -> bool {
    let both = one.footprint.as_ref().zip(other.footprint.as_ref());
    both.is_none_or(|(one, other)| one.may_alias(other))
}
