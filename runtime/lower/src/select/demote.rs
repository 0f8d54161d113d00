//! Keeps values in memory where far more are live between blocks than the tile has registers.
//!
//! The scheduler and the checker list every live value at every border, which costs values times
//! blocks. A value beyond the tile's registers would be spilled anyway. So here it gets a slot, a store
//! after its definition and a load in each block that reads it, and it crosses no border. Phis and
//! their arguments share a slot, and the phis vanish, if no two of them are ever live together.

use super::extents::{Extents, Point};
use super::recompute::count_registers;
use crate::call_tables::private_footprint;
use bowyer_ir::layout::Layout;
use bowyer_ir::{Footprint, Location};
use bowyer_machine::lir::{Alternative, Block, Exit, Function, Operand, Operation, Value, Width};
use bowyer_model::Target;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// A function is left alone unless its borders would list more values than this in all.
const MOST_CROSSINGS: usize = 200_000;
/// At least this many values may pass through a block, however few registers there are.
const LEAST_CROWD: usize = 128;
/// A value that is live into no more blocks than this costs little, and is left alone.
const SHORT_LIFE: usize = 16;
/// A store may write back all of an aligned run of this many bytes, so slots share none with data.
const AREA_ALIGNMENT: u32 = 16;

/// `order` lists the blocks in reverse postorder.
pub fn demote(function: &mut Function, order: &[Block], target: &Target, layout: &mut Layout) {
    let crowd = count_registers(target).max(LEAST_CROWD);
    if function.values.len() * function.blocks.len() <= MOST_CROSSINGS {
        return;
    }
    let extents = Extents::new(function, order);
    let (mut crossings, mut last_visit) = (0, SecondaryMap::new());
    let is_modest = function.values.keys().all(|value| {
        extents.walk(value, &mut last_visit, |_| {
            crossings += 1;
            true
        });
        crossings <= MOST_CROSSINGS
    });
    if is_modest {
        return;
    }
    let movable = movable(function, target);
    let excess = excess(function, &extents, &movable, crowd);
    if !excess.is_empty() {
        let slots = Slots::new(function, &extents, &movable, &excess, layout);
        slots.rewrite(function, target);
    }
}

/// A value stays if it is meant for a state, or if a branch makes it, since no store can follow that.
fn movable(function: &Function, target: &Target) -> EntitySet<Value> {
    let mut movable = EntitySet::new();
    movable.extend(
        function
            .values
            .keys()
            .filter(|&it| function.states[it].is_none()),
    );
    let branching = function
        .blocks
        .values()
        .filter(|it| it.branches(&target.isa));
    for value in branching
        .flat_map(|it| it.operations.last())
        .flat_map(Operation::results)
    {
        movable.remove(value);
    }
    movable
}

/// The long-lived values that meet a block through which `crowd` others pass, which are used more.
/// Each block is passed at most that often, so the work is linear.
fn excess(
    function: &Function,
    extents: &Extents,
    movable: &EntitySet<Value>,
    crowd: usize,
) -> Vec<Value> {
    let weight = |value: Value| {
        let uses = extents.uses[value].iter();
        uses.map(|it| function.blocks[it.block].frequency)
            .sum::<f64>()
    };
    let mut values: Vec<_> = movable.iter().map(|it| (weight(it), it)).collect();
    values.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut passing = SecondaryMap::<Block, usize>::new();
    let mut last_visit = SecondaryMap::<Block, Option<Value>>::new();
    let mut is_excess = |&value: &Value| {
        let (mut visited, mut is_crowded) = (Vec::new(), false);
        extents.walk(value, &mut last_visit, |block| {
            is_crowded |= passing[block] >= crowd;
            visited.push(block);
            !is_crowded || visited.len() <= SHORT_LIFE
        });
        let is_long = visited.len() > SHORT_LIFE;
        visited
            .iter()
            .for_each(|&it| passing[it] += usize::from(is_long));
        is_long && is_crowded
    };
    values
        .into_iter()
        .map(|it| it.1)
        .filter(&mut is_excess)
        .collect()
}

/// Phis that are arguments of one another, with their other arguments.
fn webs(function: &Function) -> Vec<Vec<Value>> {
    let (mut phis, mut links) = (EntitySet::new(), SecondaryMap::<Value, Vec<Value>>::new());
    for edge in function.blocks.values().flat_map(|it| it.exit.edges()) {
        for (&phi, &argument) in function.blocks[edge.to].params.iter().zip(&edge.arguments) {
            phis.insert(phi);
            links[phi].push(argument);
            links[argument].push(phi);
        }
    }
    let (mut webs, mut seen) = (Vec::new(), EntitySet::new());
    for first in function.blocks.values().flat_map(|it| &it.params) {
        let (mut web, mut pending) = (Vec::new(), vec![*first]);
        while let Some(value) = pending.pop() {
            if !phis.contains(value) {
                web.push(value);
            } else if seen.insert(value) {
                web.push(value);
                pending.extend(&links[value]);
            }
        }
        web.sort_unstable();
        web.dedup();
        webs.push(web);
    }
    webs
}

struct Slots {
    /// The addresses that a value is stored to when it is defined. It is loaded from the first.
    addresses: SecondaryMap<Value, SmallVec<[u32; 1]>>,
    /// The values that other blocks load.
    demoted: EntitySet<Value>,
    /// The phis whose arguments are all stored to their slot.
    vanishing: EntitySet<Value>,
}

impl Slots {
    fn new(
        function: &Function,
        extents: &Extents,
        movable: &EntitySet<Value>,
        excess: &[Value],
        layout: &mut Layout,
    ) -> Self {
        let mut slots = Slots {
            addresses: SecondaryMap::new(),
            demoted: EntitySet::new(),
            vanishing: EntitySet::new(),
        };
        slots.demoted.extend(excess.iter().copied());
        let mut size: u32 = 0;
        let mut add = |slots: &mut Slots, values: &[Value]| {
            let bytes = function.values[values[0]].spill_type().bytes();
            size = size.next_multiple_of(bytes);
            values.iter().for_each(|&it| slots.addresses[it].push(size));
            size += bytes;
        };
        for web in webs(function) {
            let is_alike = |&it: &Value| {
                movable.contains(it) && function.values[it] == function.values[web[0]]
            };
            if web.iter().any(|&it| slots.demoted.contains(it))
                && web.iter().all(is_alike)
                && extents.are_disjoint(&web)
            {
                add(&mut slots, &web);
                let is_phi = |&it: &Value| extents.definitions[it].is_some_and(Point::is_phi);
                slots.vanishing.extend(web.iter().copied().filter(is_phi));
            }
        }
        for &value in excess {
            if slots.addresses[value].is_empty() {
                add(&mut slots, &[value]);
            }
        }
        let start = layout.allocate(size.next_multiple_of(AREA_ALIGNMENT), AREA_ALIGNMENT);
        let addresses = slots.addresses.values_mut().flatten();
        addresses.for_each(|it| *it = it.wrapping_add(start));
        slots
    }

    fn rewrite(&self, function: &mut Function, target: &Target) {
        let stays = |&phi: &Value| !self.vanishing.contains(phi);
        let params: PrimaryMap<Block, _> = function
            .blocks
            .values()
            .map(|it| it.params.clone())
            .collect();
        for data in function.blocks.values_mut() {
            data.params.retain(stays);
            for edge in data.exit.edges_mut() {
                let mut phis = params[edge.to].iter();
                edge.arguments.retain(|_| phis.next().is_some_and(stays));
            }
            let branch = data
                .branches(&target.isa)
                .then(|| data.operations.pop())
                .flatten();
            let first = data.operations.first().or(branch.as_ref());
            let mut writer = Writer {
                slots: self,
                target,
                widths: &mut function.values,
                names: FxHashMap::default(),
                location: first.map_or(Location::default(), |it| it.location),
                operations: Vec::new(),
            };
            let arrivals = data.arrivals.iter().map(|pin| pin.value);
            (data.params.iter().copied().chain(arrivals)).for_each(|it| writer.define(it));
            for operation in std::mem::take(&mut data.operations) {
                writer.push(operation);
            }
            if let Exit::Call { pins, .. } | Exit::Return { pins, .. } = &mut data.exit {
                pins.iter_mut().for_each(|pin| writer.read(&mut pin.value));
            }
            let arguments = data.exit.edges_mut().flat_map(|edge| &mut edge.arguments);
            arguments.for_each(|it| writer.read(it));
            branch.into_iter().for_each(|it| writer.push(it));
            data.operations = writer.operations;
        }
    }
}

/// Writes one block again, with its loads and stores.
struct Writer<'a> {
    slots: &'a Slots,
    target: &'a Target,
    widths: &'a mut PrimaryMap<Value, Width>,
    /// What stands for each value that the block has defined or loaded.
    names: FxHashMap<Value, Value>,
    location: Location,
    operations: Vec<Operation>,
}

impl Writer<'_> {
    fn push(&mut self, mut operation: Operation) {
        self.location = operation.location;
        for operand in operation
            .alternatives
            .iter_mut()
            .flat_map(|it| &mut it.operands)
        {
            if let Operand::Value(value) = operand {
                self.read(value);
            }
        }
        let results: SmallVec<[Value; 2]> = operation.results().collect();
        self.operations.push(operation);
        results.into_iter().for_each(|it| self.define(it));
    }

    fn define(&mut self, value: Value) {
        self.names.insert(value, value);
        for &address in &self.slots.addresses[value] {
            self.access(value, address, true);
        }
    }

    fn read(&mut self, value: &mut Value) {
        if let Some(&name) = self.names.get(value) {
            *value = name;
        } else if self.slots.demoted.contains(*value) || self.slots.vanishing.contains(*value) {
            let name = self.widths.push(self.widths[*value]);
            self.access(name, self.slots.addresses[*value][0], false);
            self.names.insert(std::mem::replace(value, name), name);
        }
    }

    fn access(&mut self, value: Value, address: u32, is_store: bool) {
        let (roles, data_type) = (&self.target.isa.roles, self.widths[value].spill_type());
        let stored = is_store.then_some(Operand::Value(value)).into_iter();
        self.operations.push(Operation {
            alternatives: smallvec![Alternative {
                opcode: if is_store { roles.store } else { roles.load },
                data_type,
                operands: stored.chain([address, 0].map(Operand::Immediate)).collect(),
            }],
            result: (!is_store).then_some(value),
            outputs: Default::default(),
            location: self.location,
            footprint: Some(Arc::new(Footprint {
                offset: address as i32,
                size: data_type.bytes() as u8,
                stride: Some(0),
                cannot_fault: true,
                is_store,
                ..private_footprint()
            })),
        });
    }
}
