//! An estimate of a block's schedule: a list schedule on the tile's memory ports and arithmetic units,
//! in which values pass from any unit to any other at once.

use super::costs::Costs;
use super::effects::Effect;
use bowyer_ir::{Inst, Op, Operand, Terminator, Value};
use bowyer_model::Isa;
use smallvec::SmallVec;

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

/// How a later instruction waits for an earlier one, if it does.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Data,
    Landed,
    Issued,
}

impl BlockSchedule {
    /// Accesses without footprints are taken to overlap. The work is quadratic in the instructions.
    pub fn new(
        insts: &[Inst],
        terminator: &Terminator,
        arriving: &InFlight,
        costs: &Costs,
        isa: &Isa,
    ) -> Self {
        let effects = Vec::from_iter(insts.iter().map(|it| Effect::of(it, isa)));
        let mut waits = vec![SmallVec::<[(usize, Wait); 4]>::new(); insts.len()];
        let mut slots = vec![
            Slot {
                is_last: true,
                ..Slot::default()
            };
            insts.len()
        ];
        for (later, waits) in waits.iter_mut().enumerate() {
            for (earlier, slot) in slots[..later].iter_mut().enumerate() {
                let wait = wait([earlier, later].map(|it| (&insts[it], effects[it])));
                waits.extend(wait.map(|it| (earlier, it)));
                slot.is_last &= wait.is_none();
            }
            slots[later].is_first = waits.is_empty();
        }
        let is_tested = |inst: &Inst| defines_any(inst, terminator.operands());
        let is_branch = matches!(terminator, Terminator::Branch { .. });
        for (slot, inst) in slots.iter_mut().zip(insts) {
            slot.is_free = inst.op == Op::Copy && inst.args[0].as_value().is_some()
                || is_branch && slot.is_last && is_tested(inst) && costs.is_branch_test(inst);
            slot.is_last &= !is_tested(inst);
        }
        let latencies = slots.iter().zip(insts);
        let latencies = Vec::from_iter(
            latencies.map(|(slot, it)| if slot.is_free { 0 } else { costs.latency(it) }),
        );
        let delay = |(earlier, wait): (usize, Wait)| match wait {
            Wait::Issued => 1,
            _ => latencies[earlier],
        };
        for (index, inst) in insts.iter().enumerate().rev() {
            let own = latencies[index] + u32::from(is_tested(inst));
            let tail = slots[index].tail.max(own);
            // Operations that lowering puts before it lengthen the paths through it.
            slots[index].tail = tail + costs.earliest_issue(inst, |_| 0);
            for &wait in &waits[index] {
                slots[wait.0].tail = slots[wait.0].tail.max(slots[index].tail + delay(wait));
            }
        }

        let mut order = Vec::from_iter(0..insts.len());
        order.sort_by_key(|&it| std::cmp::Reverse(slots[it].tail));
        let (widths, mut used) = (costs.issue_widths(), Vec::<[u32; 2]>::new());
        let (mut issues, mut operations) = (vec![0; insts.len()], 0);
        let ready = |issues: &[u32], operand: Operand| {
            let made = insts.iter().position(|it| defines_any(it, &[operand]));
            let arrives = || {
                arriving
                    .iter()
                    .find(|it| operand == it.0.into())
                    .map(|it| it.1)
            };
            made.map(|it| issues[it] + latencies[it])
                .or_else(arrives)
                .unwrap_or(0)
        };
        for index in order {
            let inst = &insts[index];
            let after = waits[index].iter().map(|&it| issues[it.0] + delay(it));
            let mut cycle = after.fold(
                costs.earliest_issue(inst, |it| ready(&issues, it)),
                u32::max,
            );
            slots[index].ready = inst
                .args
                .iter()
                .map(|&it| ready(&issues, it))
                .max()
                .unwrap_or(0);
            if !slots[index].is_free {
                let kind = usize::from(inst.memory_op().is_none());
                while used
                    .get(cycle as usize)
                    .is_some_and(|it| it[kind] >= widths[kind])
                {
                    cycle += 1;
                }
                used.resize(used.len().max(cycle as usize + 1), [0; 2]);
                used[cycle as usize][kind] += 1;
                operations += 1;
            }
            (issues[index], slots[index].lands) = (cycle, cycle + latencies[index]);
        }

        // A table's entry is loaded first.
        let lookup = match terminator {
            Terminator::Switch { .. } => costs.load_latency(),
            _ => 0,
        };
        let tested = terminator
            .operands()
            .iter()
            .map(|&it| ready(&issues, it) + lookup + 1);
        let least = tested.fold(used.len() as u32, u32::max);
        let finish = slots.iter().map(|it| it.lands).fold(least, u32::max);
        let overhang = match terminator {
            Terminator::Jump(_) | Terminator::Branch { .. } => LONGEST_OVERHANG,
            _ => 0,
        };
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
        let in_flight = late.map(|(value, lands)| (value, lands - length)).collect();
        BlockSchedule {
            length,
            finish,
            operations,
            in_flight,
            slots,
        }
    }
}

fn defines_any(inst: &Inst, operands: &[Operand]) -> bool {
    inst.results.iter().any(|&it| operands.contains(&it.into()))
}

fn wait([(earlier, first), (later, second)]: [(&Inst, Effect); 2]) -> Option<Wait> {
    use Effect::*;
    match (first, second) {
        _ if defines_any(earlier, &later.args) => Some(Wait::Data),
        (Opaque, _) | (_, Opaque) => Some(Wait::Landed),
        (Pure, _) | (_, Pure) => None,
        (Visible, _) | (_, Visible) => Some(Wait::Issued),
        (MayFault, _) | (_, MayFault) | (Load, Load) => None,
        _ if !may_overlap(earlier, later) => None,
        (Store, Load) => Some(Wait::Landed),
        _ => Some(Wait::Issued),
    }
}

/// Whether two accesses may share a byte, going by the footprints that they carry.
pub fn may_overlap(one: &Inst, other: &Inst) -> bool {
    let both = one.footprint.as_ref().zip(other.footprint.as_ref());
    both.is_none_or(|(one, other)| one.may_alias(other))
}
