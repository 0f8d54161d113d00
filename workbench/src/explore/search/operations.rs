//! The moves that change which operations a unit has.

use super::draft::{Draft, DraftUnit, NEW_PART_LOAD, Use};
use super::moves::Move;
use super::weighted::weighted;
use crate::explore::usage::Usage;
use crate::space::Space;
use bowyer_model::{
    Behaviour, BinaryOp, Comparison, DataType, Datapath, Effect, Expr, Isa, Opcode, Operation,
    Unit, Width,
};
use bowyer_specgen::design::html::counted;
use fastrand::Rng;
use std::collections::BTreeSet;

/// Even an operation that never ran gave the compiler a choice, which is worth this much load.
const LEAST_LOAD: f64 = 0.002;

pub fn all(_: &Draft, space: &Space) -> [(Move, f64); 4] {
    [
        (specialise_unit, 1.0),
        (drop_from_unit, 0.5),
        (drop_from_tile, if space.is_general { 0.0 } else { 0.7 }),
        (add_operation, 0.6),
    ]
}

/// Those among the code's operations that talk to the host or to common memory.
pub fn irreplaceable<'u>(space: &Space, runs: impl Iterator<Item = &'u Usage>) -> BTreeSet<Opcode> {
    let isa = &space.base.isa;
    let opcodes = runs
        .flat_map(|it| it.activity.forms(isa))
        .map(|it| it.0.opcode);
    opcodes
        .filter(|&it| is_outward(isa.operation(it)))
        .collect()
}

fn is_outward(operation: &Operation) -> bool {
    operation.effect() == Effect::Print
        || matches!(
            operation.meaning.action,
            Behaviour::Fetch { .. } | Behaviour::Grid { .. }
        )
        || operation
            .meaning
            .nodes
            .iter()
            .any(|it| it.expr == Expr::Fetching)
}

/// A general tile runs every form that the base does.
pub fn is_general_enough(space: &Space, tile: &Datapath) -> bool {
    let isa = &space.base.isa;
    let runs = |tile: &Datapath, (opcode, data_type)| {
        tile.units.iter().any(|it| it.runs(isa, opcode, data_type))
    };
    let mut forms = isa.opcodes().flat_map(|it| forms(isa, it));
    !space.is_general || forms.all(|it| runs(tile, it) || !runs(&space.base.datapath, it))
}

fn forms(isa: &Isa, opcode: Opcode) -> impl Iterator<Item = (Opcode, DataType)> {
    isa.operation(opcode)
        .types
        .iter()
        .map(move |&it| (opcode, it))
}

/// Whether the compiler moves values with it, so that a unit without it has fewer routes.
fn moves_values(isa: &Isa, opcode: Opcode) -> bool {
    [isa.roles.copy, isa.roles.load, isa.roles.store].contains(&opcode)
        || isa
            .states
            .iter()
            .any(|it| [it.get, it.set].contains(&opcode))
}

/// Whether it is one of the few plain operations from which the compiler can make all others.
fn is_core(operation: &Operation) -> bool {
    let meaning = &operation.meaning;
    let exprs = Vec::from_iter(meaning.nodes.iter().map(|it| it.expr));
    let is_plain = !operation.listings_only
        && operation
            .types
            .iter()
            .any(|it| it.lanes() == 1 && it.bits() == 32 && !it.is_float());
    use BinaryOp::*;
    is_plain
        && match exprs[..] {
            [
                Expr::Operand(_),
                Expr::Operand(_),
                Expr::Binary(Add | Sub | And | Xor | Shl | Shr, ..),
            ]
            | [
                Expr::Operand(_),
                Expr::Operand(_),
                Expr::Compare(Comparison::Lt, ..),
            ] => meaning.computation().is_some(),
            [
                Expr::Operand(_),
                Expr::Constant(0),
                Expr::Compare(Comparison::Eq | Comparison::Ne, ..),
            ] => meaning.plain_branch().is_some(),
            _ => false,
        }
}

impl DraftUnit {
    pub fn operations<'a>(&'a self, isa: &'a Isa) -> impl Iterator<Item = Opcode> + 'a {
        isa.opcodes()
            .filter(move |&it| self.unit.runs_at_some_type(isa, it))
    }

    pub fn load_of(&self, opcode: Opcode) -> f64 {
        self.uses.get(&opcode).map_or(0.0, |it| it.load)
    }

    fn omit(&mut self, isa: &Isa, forms: impl Iterator<Item = (Opcode, DataType)>) {
        let all = BTreeSet::from_iter(forms.chain(self.unit.omitted.iter().copied()));
        self.unit.omitted = all.into_iter().collect();
        self.forget_timing(isa);
    }

    /// A tile's file cannot time an operation that its unit lacks.
    pub fn forget_timing(&mut self, isa: &Isa) {
        let unit = self.unit.clone();
        for exceptions in [&mut self.unit.latencies, &mut self.unit.occupancies] {
            exceptions
                .to_mut()
                .retain(|it| unit.runs_at_some_type(isa, it.0));
        }
    }

    /// It gets the types and the timing that the `model` has, or else all types. So it does with the
    /// moves of any state that the operation uses.
    fn add(&mut self, isa: &Isa, opcode: Opcode, model: Option<&Unit>) {
        let states = isa
            .state_ids()
            .filter(|&it| isa.operation(opcode).uses_state(it));
        let moves = Vec::from_iter(states.flat_map(|it| [isa.state(it).get, isa.state(it).set]));
        let is_lacked =
            |form: &(Opcode, DataType)| model.is_some_and(|it| it.omitted.contains(form));
        (self.unit.omitted.to_mut())
            .retain(|it| (it.0 != opcode || is_lacked(it)) && !moves.contains(&it.0));
        if let Some(model) = model {
            let pairs = [
                (&mut self.unit.latencies, &model.latencies),
                (&mut self.unit.occupancies, &model.occupancies),
            ];
            for (own, others) in pairs {
                own.to_mut().retain(|it| it.0 != opcode);
                own.to_mut()
                    .extend(others.iter().filter(|it| it.0 == opcode));
                own.to_mut().sort();
            }
        }
        self.forget_timing(isa);
        let (load, width) = (NEW_PART_LOAD, self.unit.width);
        self.uses.insert(opcode, Use { load, width });
    }
}

impl Draft {
    fn widest_use(&self, opcode: Opcode) -> Option<Width> {
        self.units
            .iter()
            .filter_map(|it| it.uses.get(&opcode))
            .map(|it| it.width)
            .max()
    }

    fn must_keep(&self, space: &Space, opcode: Opcode) -> bool {
        let isa = &space.base.isa;
        space.is_general && !space.added.contains(&opcode)
            || self.kept.contains(&opcode)
            || *space.sequencers().end() > 1
                && (isa.operation(opcode).steers_streams() || isa.operation(opcode).draws_ticket())
            || [isa.roles.copy, isa.roles.load, isa.roles.store].contains(&opcode)
            || is_core(isa.operation(opcode))
    }

    /// Whether other units run all the forms of it that this one does.
    fn is_shared(&self, isa: &Isa, at: usize, opcode: Opcode) -> bool {
        let runs = |at: usize, data_type| self.units[at].unit.runs(isa, opcode, data_type);
        let mut own = isa
            .operation(opcode)
            .types
            .iter()
            .filter(|&&it| runs(at, it));
        !moves_values(isa, opcode)
            && own.all(|&it| (0..self.units.len()).any(|other| other != at && runs(other, it)))
    }

    fn drop_everywhere(
        &mut self,
        isa: &Isa,
        opcode: Opcode,
        is_dropped: impl Fn(DataType) -> bool,
    ) -> bool {
        let mut has_dropped = false;
        for slot in &mut self.units {
            let own = Vec::from_iter(forms(isa, opcode).filter(|it| is_dropped(it.1)));
            if own.iter().any(|it| slot.unit.runs(isa, opcode, it.1)) {
                slot.omit(isa, own.into_iter());
                has_dropped = true;
            }
        }
        has_dropped
    }
}

/// Drops what no program's code has: operations, the vectors of large ones, and the width of the units.
pub fn drop_unneeded(draft: &mut Draft, space: &Space) -> Option<String> {
    /// A list of types is long to read, so only an operation with this share of a unit's area gets one.
    const LARGE: f64 = 0.1;
    let (isa, mut dropped) = (&space.base.isa, 0);
    let is_needed = |draft: &Draft, opcode| {
        draft.must_keep(space, opcode) || draft.widest_use(opcode).is_some()
    };
    for opcode in isa.opcodes() {
        let state = isa
            .state_ids()
            .find(|&it| [isa.state(it).get, isa.state(it).set].contains(&opcode));
        let mut users = isa.opcodes().filter(|&it| {
            it == opcode || state.is_some_and(|own| isa.operation(it).uses_state(own))
        });
        let is_large = |it: &DraftUnit| {
            it.prices
                .get(&opcode)
                .is_some_and(|own| own.own_area >= LARGE * it.area)
        };
        if !users.any(|it| is_needed(draft, it)) {
            dropped += u64::from(draft.drop_everywhere(isa, opcode, |_| true));
        } else if draft.widest_use(opcode) == Some(Width::Scalar)
            && !space.is_general
            && draft.units.iter().any(is_large)
        {
            draft.drop_everywhere(isa, opcode, |it| it.lanes() > 1);
        }
    }
    let widest = isa
        .opcodes()
        .filter_map(|it| draft.widest_use(it))
        .max()
        .unwrap_or(Width::Scalar);
    for slot in draft.units.iter_mut().filter(|_| !space.is_general) {
        slot.unit.width = slot.unit.width.min(widest);
        slot.forget_timing(isa);
    }
    (dropped > 0).then(|| format!("drop {}", counted(dropped, "unneeded operation")))
}

/// A child of the base usually gets all of them, and the next generation drops those that it does not use.
pub fn add_discovered(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    const PROBABILITY: f64 = 0.8;
    let isa = &space.base.isa;
    if !draft.is_base || space.added.is_empty() || random.f64() >= PROBABILITY {
        return None;
    }
    for slot in &mut draft.units {
        for &opcode in &space.added {
            if isa
                .operation(opcode)
                .unit_types
                .contains(&slot.unit.unit_type)
            {
                slot.add(isa, opcode, None);
            }
        }
    }
    Some("add the new operations".into())
}

/// Takes a large operator from a unit that seldom uses it, with all the operations that share it.
fn specialise_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    const SHARING: f64 = 0.6;
    let isa = &space.base.isa;
    let group = |at: usize, least: f64| {
        let slot = &draft.units[at];
        Vec::from_iter(
            slot.operations(isa)
                .filter(|it| slot.prices.get(it).is_some_and(|own| own.area >= least)),
        )
    };
    let choices = draft.units.iter().enumerate().flat_map(|(at, slot)| {
        (slot.prices.values().filter(|it| it.area > 0.0)).map(move |price| (at, price.area))
    });
    let weights = choices.map(|(at, area)| {
        let group = group(at, SHARING * area);
        let load: f64 = group.iter().map(|&it| draft.units[at].load_of(it)).sum();
        let weight = area / (load + 10.0 * LEAST_LOAD) / group.len().max(1) as f64;
        ((at, group), weight)
    });
    let (at, mut group) = weighted(weights, random)?;
    group.retain(|&it| draft.is_shared(isa, at, it));
    let name = &isa.operation(*group.first()?).name;
    draft.units[at].omit(isa, group.iter().flat_map(|&it| forms(isa, it)));
    Some(format!(
        "take {} with {name} from unit {at}",
        counted(group.len() as u64, "operation")
    ))
}

/// Takes from one unit all that it never ran and others can.
fn drop_from_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let isa = &space.base.isa;
    let idle = |at: usize| {
        let slot = &draft.units[at];
        let is_idle = |&it: &Opcode| slot.load_of(it) < LEAST_LOAD && !is_core(isa.operation(it));
        Vec::from_iter(
            slot.operations(isa)
                .filter(is_idle)
                .filter(|&it| draft.is_shared(isa, at, it)),
        )
    };
    let weights = (0..draft.units.len()).map(|at| {
        let idle = idle(at);
        let area: f64 = idle
            .iter()
            .filter_map(|it| draft.units[at].prices.get(it))
            .map(|it| it.area)
            .sum();
        ((at, idle), area)
    });
    let (at, idle) = weighted(weights, random)?;
    draft.units[at].omit(isa, idle.iter().flat_map(|&it| forms(isa, it)));
    Some(format!(
        "take {} from unit {at}",
        counted(idle.len() as u64, "idle operation")
    ))
}

/// The programs must then do its work in other ways.
fn drop_from_tile(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let isa = &space.base.isa;
    let can_go = |&it: &Opcode| {
        !draft.must_keep(space, it) && !moves_values(isa, it) && !is_outward(isa.operation(it))
    };
    let weights = isa.opcodes().filter(can_go).map(|opcode| {
        let owners = draft
            .units
            .iter()
            .filter(|it| it.unit.runs_at_some_type(isa, opcode));
        let prices = owners.filter_map(|it| it.prices.get(&opcode));
        let area: f64 = prices.map(|it| it.own_area + 0.1 * it.area).sum();
        (
            opcode,
            area / (draft.units.iter().map(|it| it.load_of(opcode)).sum::<f64>() + LEAST_LOAD),
        )
    });
    let opcode = weighted(weights, random)?;
    (draft.drop_everywhere(isa, opcode, |_| true))
        .then(|| format!("drop {}", isa.operation(opcode).name))
}

/// Gives a unit what its fellows are busy with, or gives all of a type what the tile lacks.
fn add_operation(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let isa = &space.base.isa;
    let lacks = |slot: &DraftUnit, opcode| {
        let operation = isa.operation(opcode);
        operation.unit_types.contains(&slot.unit.unit_type)
            && !slot.unit.runs_at_some_type(isa, opcode)
    };
    let load = |opcode| {
        draft
            .units
            .iter()
            .map(|it| it.load_of(opcode).min(1.0))
            .sum::<f64>()
    };
    let weights = isa
        .opcodes()
        .filter(|&it| draft.units.iter().any(|slot| lacks(slot, it)))
        .map(|opcode| {
            let operation = isa.operation(opcode);
            let is_useful =
                !operation.listings_only && !is_outward(operation) && !moves_values(isa, opcode);
            let novelty = if space.added.contains(&opcode) {
                0.1
            } else {
                LEAST_LOAD / 4.0
            };
            (opcode, f64::from(is_useful) * (load(opcode) + novelty))
        });
    let opcode = weighted(weights, random)?;
    let mut takers =
        Vec::from_iter((0..draft.units.len()).filter(|&at| lacks(&draft.units[at], opcode)));
    let has_it = |it: &&Unit| it.runs_at_some_type(isa, opcode);
    let own = draft.units.iter().map(|it| &it.unit).find(has_it);
    if own.is_some() || random.bool() {
        takers = vec![takers[random.usize(..takers.len())]];
    }
    let model = own
        .or(space.base.datapath.units.iter().find(has_it))
        .cloned();
    takers
        .iter()
        .for_each(|&at| draft.units[at].add(isa, opcode, model.as_ref()));
    Some(format!(
        "give {} to {}",
        isa.operation(opcode).name,
        counted(takers.len() as u64, "more unit")
    ))
}
