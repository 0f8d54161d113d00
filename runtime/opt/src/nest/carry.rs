//! Scalar replacement across iterations, in loops of one block.
//!
//! A load of what an earlier iteration loaded or stored takes the value from a register instead, and
//! the first iterations' values are loaded before the loop. A store to a fixed address that nothing
//! else touches moves after the loop.

use super::expand::{add_variable, before_loop};
use crate::analysis::dependence::Reference;
use crate::analysis::effects::{is_barrier, is_print};
use crate::analysis::induction::{Affine, Induction};
use crate::analysis::{Change, Context};
use bowyer_ir::writer::block_like;
use bowyer_ir::{
    Access, Edge, Function, Inst, LoopHints, LoopRole, Op, Operand, Substitution, Terminator, Type,
};
use rustc_hash::FxHashMap;

/// Each iteration that a value waits costs a register and a copy. Past this, a load is cheaper.
const LONGEST_DISTANCE: u32 = 3;
/// How many iterations one loaded value may serve, handed from load to load.
const LONGEST_CHAIN: u32 = 7;
/// Each pair of a loop's accesses is compared.
const MOST_ACCESSES: usize = 128;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = context.costs_for_speed() else {
        return Change::None;
    };
    let inductions = context.inductions(function);
    let suits = |it: &&Induction| {
        it.is_one_block()
            && !context.has_calls(function, it.id)
            && !it
                .insts(function)
                .any(|inst| is_barrier(inst, context.settings.isa))
    };
    let analyse = |induction| Body {
        references: context.dependences(function).references_of_loop(
            function,
            induction,
            costs.memory,
        ),
        first_print: induction
            .insts(function)
            .position(|inst| is_print(inst, context.settings.isa)),
        induction,
    };
    let bodies: Vec<_> = inductions.iter().filter(suits).map(analyse).collect();
    let (mut substitution, mut change) = (Substitution::default(), Change::None);
    for body in bodies
        .iter()
        .filter(|body| body.references.len() <= MOST_ACCESSES)
    {
        let mut removed = Vec::new();
        let reuses = body.choose_reuses(costs.registers as u32 / 3, function);
        let earliest = reuses.iter().map(Reuse::advance).max().unwrap_or(0);
        let header = body.induction.header;
        for edge in function.blocks[header].terminator.edges_mut() {
            if edge.to == header && edge.hints.safe_distance != LoopHints::INDEPENDENT {
                edge.hints.safe_distance = edge.hints.safe_distance.saturating_sub(earliest as u16);
            }
        }
        for reuse in reuses {
            let loaded = reuse.load.value.as_value().expect("a load has a result");
            substitution.insert(loaded, reuse.apply(function, body.induction));
            removed.push(reuse.load.position);
        }
        removed.extend(body.sink_stores(function, &removed));
        change = change.max(Change::ControlFlow.when(!removed.is_empty()));
        let mut positions = 0..;
        let stays = |_: &Inst| positions.next().is_some_and(|it| !removed.contains(&it));
        function.blocks[body.induction.header].insts.retain(stays);
    }
    function.substitute(substitution);
    change
}

struct Body<'i> {
    induction: &'i Induction,
    references: Vec<Reference>,
    /// An access may fault, so none may move across a print.
    first_print: Option<usize>,
}

impl Body<'_> {
    fn choose_reuses(&self, mut registers: u32, function: &Function) -> Vec<Reuse<'_>> {
        let loads = self
            .references
            .iter()
            .filter(|it| !it.is_store() && !it.is_guarded());
        let loads = loads.filter(|load| self.first_print.is_none_or(|print| load.position < print));
        let mut loads: Vec<_> = loads
            .filter_map(|it| Some((it, it.affine.as_ref()?, it.footprint.stride?)))
            .collect();
        // The loads that reach a byte first are the sources of the others.
        loads.sort_by_key(|(load, _, stride)| {
            -i64::from(load.footprint.offset) * i64::from(stride.signum())
        });
        let knows_later_iterations = self.induction.test.is_some() && self.first_print.is_none();
        let longest = if knows_later_iterations {
            LONGEST_DISTANCE
        } else {
            1
        };
        let header = self.induction.header;
        let is_widened = (function.blocks[header].terminator.edges())
            .any(|it| it.to == header && matches!(it.hints.role, LoopRole::Widened(_)));
        let (mut ages, mut chosen) = (FxHashMap::default(), Vec::new());
        for (load, address, _) in loads {
            let mut candidates = (1..=longest.min(registers)).flat_map(|distance| {
                let (sources, ages) = (self.references.iter().rev(), &ages);
                sources.map(move |source| Reuse {
                    load,
                    address,
                    source,
                    distance,
                    age: distance + ages.get(&source.position).unwrap_or(&0),
                    is_widened,
                })
            });
            let Some(reuse) = candidates.find(|it| it.is_sound(&self.references, function)) else {
                continue;
            };
            if reuse.age <= LONGEST_CHAIN {
                ages.insert(load.position, reuse.age);
                registers -= reuse.distance;
                chosen.push(reuse);
            }
        }
        chosen
    }

    /// Copies to the loop's exit each store to a fixed address that no remaining access can touch,
    /// and returns their positions.
    fn sink_stores(&self, function: &mut Function, removed: &[usize]) -> Vec<usize> {
        let meet = |a: &Reference, b: &Reference| a.footprint.overlap(&b.footprint, 0).is_some();
        let is_alone = |store: &&Reference| {
            let is_other =
                |it: &&Reference| it.position != store.position && !removed.contains(&it.position);
            store.is_store()
                && !store.is_guarded()
                && store.footprint.stride == Some(0)
                && !self
                    .references
                    .iter()
                    .filter(is_other)
                    .any(|it| meet(store, it) || meet(it, store))
        };
        let sunk: Vec<_> = self
            .references
            .iter()
            .filter(is_alone)
            .map(|it| it.position)
            .collect();
        let block = self.induction.header;
        let has_one_exit = function.blocks[block]
            .terminator
            .successors()
            .filter(|&to| to != block)
            .count()
            == 1;
        if sunk.is_empty() || !has_one_exit || self.first_print.is_some() {
            return Vec::new();
        }
        let exit = block_like(function, self.induction.preheader);
        let data = &mut function.blocks[block];
        let stores = sunk
            .iter()
            .map(|&position| data.insts[position].clone())
            .collect();
        let leaving = data.terminator.edges_mut().find(|edge| edge.to != block);
        let onward = std::mem::replace(leaving.expect("the loop has an exit"), Edge::to(exit));
        function.blocks[exit].insts = stores;
        function.blocks[exit].terminator = Terminator::Jump(onward);
        function.layout.push(exit);
        sunk
    }
}

/// A load that reads what `source` loaded or stored `distance` iterations before.
struct Reuse<'r> {
    load: &'r Reference,
    address: &'r Affine,
    source: &'r Reference,
    distance: u32,
    /// The same for the first access of the chain that hands the value on.
    age: u32,
    is_widened: bool,
}

impl Reuse<'_> {
    /// The iterations by which it shortens the loop's safe distance. The source may be speculated, so
    /// that the promise is not about it. The vectoriser has allowed for all that its vectors hold.
    fn advance(&self) -> u32 {
        let is_covered =
            self.source.is_store() || self.is_widened && self.source.footprint.size > 4;
        if is_covered { 0 } else { self.age }
    }

    fn is_sound(&self, references: &[Reference], function: &Function) -> bool {
        let Reuse {
            load,
            source,
            distance,
            ..
        } = *self;
        let comes_between = |store: &Reference| {
            let least = u32::from(store.position > load.position);
            let nearest = store.footprint.overlap(&load.footprint, least);
            nearest.is_some_and(|own| {
                let is_promised = (2..=self.advance()).contains(&store.footprint.safe_distance);
                own < distance || own == distance && store.position > source.position || is_promised
            })
        };
        let (own, other, ty) = (
            &load.footprint,
            &source.footprint,
            function.type_of(load.value),
        );
        !source.is_guarded()
            && (other.base, other.size, other.stride) == (own.base, own.size, own.stride)
            && other.offset == self.address.at(distance as i32).constant
            && function.type_of(source.value) == ty
            && (ty == Type::I32 || u32::from(own.size) * 8 == ty.bits())
            && (own.stride != Some(0) || source.is_store() || source.position == load.position)
            && !references
                .iter()
                .filter(|it| it.is_store())
                .any(comes_between)
    }

    /// Returns what stands for the load.
    fn apply(&self, function: &mut Function, induction: &Induction) -> Operand {
        let initial = self.load_first_iterations(function, induction);
        if self.source.position == self.load.position {
            return initial[0];
        }
        let mut value = self.source.value;
        let Access { bytes, signed, .. } = self.load.parts.access;
        if bytes < 4 && (self.source.is_store() || self.source.parts.access.signed != signed) {
            let extended = function.values.push(Type::I32);
            let insts = &mut function.blocks[induction.header].insts;
            let (op, location) = (
                Op::Extend {
                    signed,
                    bits: bytes * 8,
                },
                insts[self.load.position].location,
            );
            insts.push(Inst::new(op, &[value], Some(extended), location));
            value = extended.into();
        }
        let delay = |later, &initial| add_variable(function, induction, initial, later).into();
        initial.iter().rev().fold(value, delay)
    }

    fn load_first_iterations(
        &self,
        function: &mut Function,
        induction: &Induction,
    ) -> Vec<Operand> {
        let ty = function.type_of(self.load.value);
        let Inst {
            location,
            restrictions,
            ..
        } = function.blocks[induction.header].insts[self.load.position];
        before_loop(function, induction, |code| {
            code.0.location = location;
            let (first, mut runs) = (code.expand(&self.address.start), Operand::i32(1));
            let load = |iteration: i32| {
                let mut address = first;
                // The load of an iteration that will not run could fault, so it repeats the first.
                if let Some(test) = induction.test.as_ref().filter(|_| iteration > 0) {
                    let [counter, limit] =
                        [&test.at(iteration - 1), &test.limit].map(|it| code.expand(it));
                    let repeats = code.binary(test.op, counter, limit);
                    runs = code.select(runs, repeats, Operand::ZERO);
                    let own = code.expand(&self.address.at(iteration));
                    address = code.select(runs, own, first);
                }
                let op = Op::Load(self.load.parts.access);
                let loaded = code.0.compute(op, &[address, Operand::ZERO], ty);
                if let Some(inst) = code.0.insts.last_mut() {
                    inst.restrictions = restrictions;
                }
                loaded
            };
            (0..self.distance as i32).map(load).collect()
        })
    }
}
