//! The moves that change latencies and pipelining, and so the clock.

use super::draft::{Draft, DraftUnit};
use super::moves::Move;
use super::weighted::weighted;
use crate::space::Space;
use bowyer_model::{Behaviour, BinaryOp, BranchTarget, Effect, Expr, Isa, Opcode, UNPIPELINED};
use bowyer_specgen::design::LATENCY;
use fastrand::Rng;

/// An operation with less load gains too little from a shorter latency to be worth more logic in a stage.
const BUSY: f64 = 0.002;

pub fn all(draft: &Draft, space: &Space) -> [(Move, f64); 5] {
    let mut prices = draft.units.iter().flat_map(|it| it.prices.values());
    let operation_sets_period = prices.any(|it| it.sets_period);
    let is_free = f64::from(space.period.is_none());
    // Without a register after the decoder, its delay adds to that of the operations.
    let is_decoding_long = operation_sets_period && draft.clock.overhead > 0.3 * draft.clock.period;
    [
        (
            change_stages,
            is_free * if operation_sets_period { 1.5 } else { 0.6 },
        ),
        (
            lengthen_slowest,
            is_free * f64::from(operation_sets_period) * 0.7,
        ),
        (change_branches, if is_decoding_long { 1.5 } else { 0.2 }),
        (change_loads, 0.15),
        (change_pipelining, 0.3),
    ]
}

impl DraftUnit {
    fn set_latency(&mut self, isa: &Isa, opcode: Opcode, latency: u16) {
        let unit = &mut self.unit;
        unit.latencies.to_mut().retain(|it| it.0 != opcode);
        if unit.latency_of(isa, opcode) != latency {
            unit.latencies.to_mut().push((opcode, latency));
            unit.latencies.to_mut().sort();
        }
        for own in unit
            .occupancies
            .to_mut()
            .iter_mut()
            .filter(|it| it.0 == opcode && it.1 > latency)
        {
            own.1 = UNPIPELINED;
        }
    }

    fn set_pipelined(&mut self, isa: &Isa, opcode: Opcode, is_pipelined: bool) {
        let occupancies = self.unit.occupancies.to_mut();
        occupancies.retain(|it| it.0 != opcode);
        if (isa.operation(opcode).occupancy == 1) != is_pipelined {
            occupancies.push((opcode, if is_pipelined { 1 } else { UNPIPELINED }));
            occupancies.sort();
        }
    }

    /// Its operations that only compute, each with the delay of all its stages.
    fn computations(&self, isa: &Isa) -> Vec<(Opcode, f64)> {
        let pure = self
            .operations(isa)
            .filter(|&it| isa.operation(it).effect() == Effect::Pure);
        pure.filter_map(|it| Some((it, self.prices.get(&it)?.delay)))
            .filter(|it| it.1 > 0.0)
            .collect()
    }

    /// Gives its operations of this effect one latency, and the others what they had.
    fn set_unit_latency(&mut self, isa: &Isa, latency: u16, own: impl Fn(Opcode) -> Option<u16>) {
        let before = Vec::from_iter(
            self.operations(isa)
                .map(|it| (it, self.unit.latency_of(isa, it))),
        );
        self.unit.latency = latency;
        for (opcode, old) in before {
            self.set_latency(isa, opcode, own(opcode).unwrap_or(old));
        }
    }
}

/// Whether it has one of these operators, with no constant on either side.
fn has_operator(isa: &Isa, opcode: Opcode, wanted: &[BinaryOp]) -> bool {
    let meaning = &isa.operation(opcode).meaning;
    let varies = |id| !matches!(meaning.node(id).expr, Expr::Constant(_));
    (meaning.nodes.iter()).any(|it| matches!(it.expr, Expr::Binary(op, a, b) if wanted.contains(&op) && varies(a) && varies(b)))
}

/// Gives each computation as many stages as it needs for none to take longer than this.
pub fn retime(draft: &mut Draft, space: &Space, stage_ns: f64) -> Option<String> {
    let (isa, mut has_changed) = (&space.base.isa, false);
    let loads = Vec::from_iter(
        isa.opcodes()
            .map(|opcode| draft.units.iter().map(|it| it.load_of(opcode)).sum::<f64>()),
    );
    for slot in &mut draft.units {
        for (opcode, delay) in slot.computations(isa) {
            let (old, new) = (
                slot.unit.latency_of(isa, opcode),
                (delay / stage_ns).ceil() as u16,
            );
            let new = new.clamp(1, *LATENCY.end());
            if new > old || new < old && loads[usize::from(opcode.0)] >= BUSY {
                slot.set_latency(isa, opcode, new);
                has_changed = true;
            }
            // A pipelined divider has all the logic of the unstaged one, and its registers besides.
            if old == 1 && new > 1 && has_operator(isa, opcode, &[BinaryOp::Div, BinaryOp::Rem]) {
                slot.set_pipelined(isa, opcode, false);
            }
        }
    }
    has_changed.then(|| format!("make stages of at most {stage_ns:.1} ns"))
}

/// Draws a length of stage: shorter than the longest if that sets the clock, and else up to what the clock leaves.
fn change_stages(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    /// About the share of a period that the routes to and from an operation leave it.
    const LOGIC_SHARE: f64 = 0.75;
    let isa = &space.base.isa;
    let stages = draft.units.iter().flat_map(|slot| {
        let stage = |(opcode, delay)| delay / f64::from(slot.unit.latency_of(isa, opcode));
        slot.computations(isa).into_iter().map(stage)
    });
    let mut stages = Vec::from_iter(stages);
    stages.sort_by(f64::total_cmp);
    // Most operations are one adder, which no stage can divide.
    let (shortest, longest) = (1.1 * stages.get(stages.len() / 3)?, *stages.last()?);
    let sets_period = draft
        .units
        .iter()
        .any(|it| it.prices.values().any(|it| it.sets_period));
    let (least, most) = match sets_period {
        true => (shortest, (0.9 * longest).min(4.0 * shortest)),
        false => (longest, LOGIC_SHARE * draft.clock.period),
    };
    retime(draft, space, least + random.f64() * (most - least).max(0.0))
}

fn lengthen_slowest(draft: &mut Draft, space: &Space, _: &mut Rng) -> Option<String> {
    let (isa, mut name) = (&space.base.isa, None);
    let slowest = draft
        .units
        .iter()
        .flat_map(|it| &it.prices)
        .filter(|it| it.1.sets_period);
    for opcode in std::collections::BTreeSet::from_iter(slowest.map(|it| *it.0)) {
        for slot in draft
            .units
            .iter_mut()
            .filter(|it| it.computations(isa).iter().any(|it| it.0 == opcode))
        {
            let latency = slot.unit.latency_of(isa, opcode);
            slot.set_latency(isa, opcode, (latency + 1 + latency / 4).min(*LATENCY.end()));
            name.get_or_insert(&isa.operation(opcode).name);
        }
    }
    Some(format!("give {} a further stage", name?))
}

/// With a latency of 2 a register follows the decoder, and a computed branch then needs a third cycle
/// to keep its directory off the falling edge.
fn change_branches(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let isa = &space.base.isa;
    let slot = draft
        .units
        .iter_mut()
        .find(|it| isa.can_branch(it.unit.unit_type))?;
    let branches = slot
        .operations(isa)
        .filter(|&it| isa.operation(it).effect() == Effect::Branch);
    let latency = if branches.map(|it| slot.unit.latency_of(isa, it)).min()? == 1 {
        2
    } else {
        1
    };
    let computed = latency + u16::from(random.u8(..4) > 0);
    slot.set_unit_latency(isa, latency, |opcode| {
        match isa.operation(opcode).meaning.action {
            Behaviour::Branch {
                target: BranchTarget::Computed(_),
                ..
            } => Some(computed),
            Behaviour::Branch { .. } => Some(latency),
            _ => None,
        }
    });
    Some(format!("give branches a latency of {latency}"))
}

fn change_loads(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let (isa, load) = (&space.base.isa, space.base.isa.roles.load);
    let mut loading = Vec::from_iter(
        draft
            .units
            .iter_mut()
            .filter(|it| it.unit.runs_at_some_type(isa, load)),
    );
    let latency = match loading.first()?.unit.latency_of(isa, load) {
        2 => {
            if random.bool() {
                1
            } else {
                3
            }
        }
        _ => 2,
    };
    for slot in &mut loading {
        slot.set_unit_latency(isa, latency, |it| {
            isa.operation(it).meaning.access().map(|_| latency)
        });
    }
    Some(format!("give accesses a latency of {latency}"))
}

/// A multiplier or a divider that starts nothing until it is done can iterate, and is far smaller.
fn change_pipelining(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    const ITERATIVE_LATENCY: u16 = 4;
    let isa = &space.base.isa;
    let iterates = |opcode| {
        has_operator(
            isa,
            opcode,
            &[
                BinaryOp::Mul,
                BinaryOp::MulHigh,
                BinaryOp::Div,
                BinaryOp::Rem,
            ],
        )
    };
    let choices = draft.units.iter().enumerate().flat_map(|(at, slot)| {
        slot.computations(isa)
            .into_iter()
            .filter(|it| iterates(it.0))
            .map(move |(opcode, _)| {
                let (load, price) = (slot.load_of(opcode), slot.prices[&opcode]);
                let weight = match slot.unit.occupancy_of(isa, opcode) {
                    1 => price.own_area / slot.area * BUSY / (load + BUSY),
                    _ => load,
                };
                ((at, opcode), weight)
            })
    });
    let (at, opcode) = weighted(choices, random)?;
    let slot = &mut draft.units[at];
    let is_pipelined = slot.unit.occupancy_of(isa, opcode) > 1;
    if !is_pipelined {
        slot.set_latency(
            isa,
            opcode,
            slot.unit.latency_of(isa, opcode).max(ITERATIVE_LATENCY),
        );
    }
    slot.set_pipelined(isa, opcode, is_pipelined);
    let verb = if is_pipelined { "pipeline" } else { "iterate" };
    Some(format!(
        "{verb} {} on unit {at}",
        isa.operation(opcode).name
    ))
}
