//! Keeps in registers what one iteration of a loop loads or stores and a later one would load.

use super::Context;
use super::induction::{Affine, Induction};

use super::setup::Setup;
use super::survey::{Site, Survey};
use bowyer_ir::writer::block_like;
use bowyer_ir::{Edge, Function, Inst, Op, Operand, Substitution, Terminator};
use rustc_hash::FxHashMap;

/// Each iteration that a value waits costs a register and a copy. Past this, a load is cheaper.
const LONGEST_WAIT: u32 = 3;
/// How many iterations one loaded value may serve, handed from load to load.
const LONGEST_LIFE: u32 = 7;
/// Each pair of a loop's accesses is compared.
const MOST_ACCESSES: usize = 128;

/// Returns whether any access left its loop.
pub fn carry_values(function: &mut Function, context: &Context) -> bool {
    let mut changed = false;
    let mut survey = Survey::new(function, context);
    let mut substitution = Substitution::default();
    for induction in survey.inner_loops(function) {
        let block = induction.header;
        let is_barrier = |inst| context.is_barrier(inst);
        if !induction.is_one_block() || function.blocks[block].insts.iter().any(is_barrier) {
            continue;
        }
        let mut sites = survey.sites(function, block, Some(&induction));
        if sites.len() > MOST_ACCESSES {
            continue;
        }
        let mut gone = Vec::new();
        let registers = context.machine.registers as u32 / 3;
        for reuse in choose(&sites, registers, &induction, function) {
            let value = reuse.apply(function, &induction);
            substitution.insert(
                function.blocks[block].insts[reuse.load.index].results[0],
                value,
            );
            gone.push(reuse.load.index);
        }
        sites.retain(|site| !gone.contains(&site.index));
        gone.extend(sink_stores(function, &induction, &sites));
        changed |= !gone.is_empty();
        let mut indices = 0..;
        let stays = |_: &Inst| indices.next().is_some_and(|index| !gone.contains(&index));
        function.blocks[block].insts.retain(stays);
    }
    function.substitute(substitution);
    changed
}

/// A load that reads what `source` had `distance` iterations before.
struct Reuse<'s> {
    load: &'s Site,
    address: &'s Affine,
    source: &'s Site,
    distance: u32,
}

fn choose<'s>(
    sites: &'s [Site],
    mut registers: u32,
    induction: &Induction,
    function: &Function,
) -> Vec<Reuse<'s>> {
    let loads = sites.iter().filter(|s| !s.is_store && s.guarded.is_none());
    let mut loads: Vec<_> = loads
        .filter_map(|s| Some((s, s.affine.as_ref()?)))
        .collect();
    // Those that reach a byte first come first.
    loads.sort_by_key(|(_, at)| -i64::from(at.start.constant) * i64::from(at.step.signum()));
    let longest = if induction.test.is_some() {
        LONGEST_WAIT
    } else {
        1
    };
    let mut ages = FxHashMap::default();
    let mut chosen = Vec::new();
    for (load, address) in loads {
        let mut candidates = (1..=longest.min(registers)).flat_map(|distance| {
            sites.iter().rev().map(move |source| Reuse {
                load,
                address,
                source,
                distance,
            })
        });
        let Some(reuse) = candidates.find(|reuse| reuse.is_sound(sites, function)) else {
            continue;
        };
        let age = ages.get(&reuse.source.index).unwrap_or(&0) + reuse.distance;
        if age <= LONGEST_LIFE {
            ages.insert(load.index, age);
            registers -= reuse.distance;
            chosen.push(reuse);
        }
    }
    chosen
}

impl Reuse<'_> {
    fn is_sound(&self, sites: &[Site], function: &Function) -> bool {
        let Reuse {
            load,
            source,
            distance,
            ..
        } = *self;
        let comes_between = |store: &Site| {
            let least = u32::from(store.index > load.index);
            let nearest = store.footprint.overlap(&load.footprint, least);
            nearest
                .is_some_and(|own| own < distance || own == distance && store.index > source.index)
        };
        source.can_serve(load, function)
            && source.footprint.stride == load.footprint.stride
            && source.footprint.offset == self.address.at(distance as i32).constant
            && (self.address.step != 0 || source.is_store || source.index == load.index)
            && !sites.iter().filter(|site| site.is_store).any(comes_between)
    }

    /// Loads what the first iterations need before the loop. Returns what stands for the load.
    fn apply(&self, function: &mut Function, induction: &Induction) -> Operand {
        let ty = function.type_of(self.load.value);
        let location = function.blocks[induction.header].insts[self.load.index].location;
        let mut setup = Setup::new(function, induction);
        setup.writer.location = location;
        let mut initial = Vec::new();
        let (first, mut runs) = (setup.sum(&self.address.start), Operand::i32(1));
        for iteration in 0..self.distance as i32 {
            let mut address = first;
            // An iteration that will not run must not have its load run: repeat the first instead.
            if let Some(test) = induction.test.as_ref().filter(|_| iteration > 0) {
                let [moving, limit] =
                    [&test.moving.at(iteration - 1), &test.limit].map(|x| setup.sum(x));
                let passes = setup.writer.binary(test.op, moving, limit);
                runs = setup.select(runs, passes, Operand::ZERO);
                let own = setup.sum(&self.address.at(iteration));
                address = setup.select(runs, own, first);
            }
            let load = Op::Load(self.load.access);
            initial.push(setup.writer.compute(load, &[address, Operand::ZERO], ty));
        }
        setup.finish();
        if self.source.index == self.load.index {
            return initial[0];
        }
        let mut value = self.source.value;
        if let Some(op) = self.source.extension(self.load) {
            let extended = function.values.push(ty);
            let insts = &mut function.blocks[induction.header].insts;
            insts.push(Inst::new(op, &[value], Some(extended), location));
            value = extended.into();
        }
        for &initial in initial.iter().rev() {
            let param = induction.carry(function, initial);
            induction.renew(function, value);
            value = param.into();
        }
        value
    }
}

/// Copies to the loop's exit each store to a fixed address that no other access can touch, and
/// returns their indices.
fn sink_stores(function: &mut Function, induction: &Induction, sites: &[Site]) -> Vec<usize> {
    let is_alone = |store: &&Site| {
        let meet = |a: &Site, b: &Site| a.footprint.overlap(&b.footprint, 0).is_some();
        let mut others = sites.iter().filter(|other| other.index != store.index);
        store.is_store
            && store.guarded.is_none()
            && store.footprint.stride == Some(0)
            && !others.any(|other| meet(store, other) || meet(other, store))
    };
    let sunk: Vec<usize> = sites
        .iter()
        .filter(is_alone)
        .map(|site| site.index)
        .collect();
    let block = induction.header;
    if sunk.is_empty() || function.blocks[block].terminator.edges().count() != 2 {
        return Vec::new();
    }
    let exit = block_like(function, induction.preheader);
    let data = &mut function.blocks[block];
    let stores = sunk
        .iter()
        .map(|&index| data.insts[index].clone())
        .collect();
    let leaving = data.terminator.edges_mut().find(|edge| edge.to != block);
    let leaving = leaving.expect("only one edge leads back");
    let onward = Terminator::Jump(std::mem::replace(leaving, Edge::to(exit)));
    (
        function.blocks[exit].insts,
        function.blocks[exit].terminator,
    ) = (stores, onward);
    function.layout.push(exit);
    sunk
}
