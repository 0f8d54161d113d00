//! A tile that is being changed. Each part carries its *load*: the share of the cycles in which the
//! runs on the parent tile used it.

use crate::explore::usage::Usage;
use crate::space::{Costs, Measure, Space};
use bowyer_model::{Banks, Datapath, Immediates, Isa, Opcode, Unit, UnitId, Width};
use std::collections::{BTreeMap, BTreeSet};

/// The load given to a part that a move has just added, so that it is the last to be removed.
pub const NEW_PART_LOAD: f64 = 1e3;

/// Identifies a unit while others come, go and change places.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitKey(usize);

#[derive(Clone)]
pub struct Draft {
    pub units: Vec<DraftUnit>,
    pub buses: Vec<f64>,
    /// By producer and consumer: the values that took a bus or a copy because there was no link.
    pub detours: BTreeMap<(UnitKey, UnitKey), f64>,
    /// By unit type: the share of the time that more such units would save.
    pub scarcity: BTreeMap<u16, f64>,
    pub spills: f64,
    pub immediates: Option<Immediates>,
    pub banks: Option<Banks>,
    pub costs: Costs,
    pub clock: Clock,
    /// Operations that it must keep, though no program that is searched on may need them.
    pub kept: BTreeSet<Opcode>,
    pub is_base: bool,
    next_key: usize,
}

#[derive(Clone)]
pub struct DraftUnit {
    pub key: UnitKey,
    /// Its neighbours are in `links` instead. Its sequencer is only a name, which it shares with a unit that branches.
    pub unit: Unit,
    /// The load of the program's own operations, and that of added moves.
    pub work: f64,
    pub moves: f64,
    pub registers_used: u16,
    pub links: BTreeMap<UnitKey, f64>,
    /// The operations that the programs' code has on it.
    pub uses: BTreeMap<Opcode, Use>,
    /// Only the measure of area has these.
    pub area: f64,
    pub prices: BTreeMap<Opcode, Price>,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub load: f64,
    /// That of its widest form.
    pub width: Width,
}

/// What the cost model says of one operation on one unit.
#[derive(Clone, Copy, Default)]
pub struct Price {
    /// Of the operators that it uses, and of what only it uses.
    pub area: f64,
    pub own_area: f64,
    /// The delay of its longest stage, times its latency.
    pub delay: f64,
    pub sets_period: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub period: f64,
    /// What the longest path takes outside units, as in decoding.
    pub overhead: f64,
}

impl Draft {
    /// `runs` has each program's counts, with the factor that makes them shares of the time.
    pub fn new(space: &Space, datapath: &Datapath, runs: &[(f64, &Usage)]) -> Self {
        let slot = |(index, unit): (usize, &Unit)| DraftUnit {
            key: UnitKey(index),
            unit: unit.clone(),
            work: 0.0,
            moves: 0.0,
            registers_used: 0,
            uses: BTreeMap::new(),
            area: 0.0,
            prices: BTreeMap::new(),
            links: (unit
                .neighbours
                .iter()
                .map(|&from| (UnitKey(from.into()), 0.0)))
            .collect(),
        };
        let mut draft = Draft {
            units: datapath.units.iter().enumerate().map(slot).collect(),
            buses: vec![0.0; datapath.buses.into()],
            detours: BTreeMap::new(),
            scarcity: BTreeMap::new(),
            spills: 0.0,
            immediates: datapath.immediates,
            banks: datapath.banks,
            costs: space.costs.clone(),
            clock: Clock::default(),
            kept: BTreeSet::new(),
            is_base: datapath.units == space.base.datapath.units,
            next_key: datapath.units.len(),
        };
        for (factor, usage) in runs {
            draft.add_usage(usage, |count| factor * count as f64);
            draft.add_uses(&space.base.isa, usage, *factor);
        }
        draft
    }

    fn add_uses(&mut self, isa: &Isa, usage: &Usage, factor: f64) {
        for (form, issues) in usage.activity.forms(isa) {
            // A copy of a whole register needs no more width than the unit happens to have.
            let width = match form.opcode == isa.roles.copy {
                true => Width::Scalar,
                false => isa.operation(form.opcode).width(form.data_type),
            };
            if let Some(slot) = self.units.get_mut(usize::from(form.unit)) {
                let own = slot
                    .uses
                    .entry(form.opcode)
                    .or_insert(Use { load: 0.0, width });
                (own.load, own.width) = (own.load + factor * issues, own.width.max(width));
            }
        }
    }

    fn add_usage(&mut self, usage: &Usage, load: impl Fn(u64) -> f64) {
        for (slot, &(work, moves, registers)) in self.units.iter_mut().zip(&usage.units) {
            slot.work += load(work);
            slot.moves += load(moves);
            slot.registers_used = slot.registers_used.max(registers);
        }
        for &(from, to, count) in &usage.links {
            let slot = self.units.get_mut(usize::from(to));
            if let Some(link) = slot.and_then(|slot| slot.links.get_mut(&UnitKey(from.into()))) {
                *link += load(count);
            }
        }
        for &(from, to, count) in &usage.detours {
            *self
                .detours
                .entry((UnitKey(from.into()), UnitKey(to.into())))
                .or_default() += load(count);
        }
        for (bus, &count) in self.buses.iter_mut().zip(&usage.buses) {
            *bus += load(count);
        }
        for (unit_type, &count) in (0..).zip(&usage.scarcity) {
            *self.scarcity.entry(unit_type).or_default() += load(count);
        }
        self.spills += load(usage.spills);
    }

    pub fn datapath(&self, space: &Space) -> Datapath {
        let unit = |(slot, sequencer): (&DraftUnit, u16)| {
            let places = self.units.iter().zip(0 as UnitId..);
            let read = places.filter(|(other, _)| slot.links.contains_key(&other.key));
            Unit {
                neighbours: read.map(|(_, place)| place).collect(),
                sequencer,
                ..slot.unit.clone()
            }
        };
        let (base, is_by_area) = (&space.base.datapath, space.measure == Measure::Area);
        Datapath {
            immediates: self.immediates,
            banks: self
                .banks
                .filter(|_| !is_by_area || self.memory_ports(space) > 1),
            code_memory: base.code_memory.filter(|_| !is_by_area),
            buses: self.buses.len() as u16,
            units: self
                .units
                .iter()
                .zip(self.sequencers(space))
                .map(unit)
                .collect(),
            ..base.clone()
        }
    }

    /// By unit, the number of its sequencer. One whose sequencer has gone takes the last before it.
    pub fn sequencers(&self, space: &Space) -> Vec<u16> {
        let branches = |slot: &&DraftUnit| slot.unit.branches(&space.base.isa);
        let (leaders, mut passed) = (Vec::from_iter(self.units.iter().filter(branches)), 0);
        let number = |slot: &DraftUnit| {
            passed += usize::from(branches(&slot));
            let named = (leaders.iter()).position(|it| it.unit.sequencer == slot.unit.sequencer);
            named
                .filter(|_| !branches(&slot))
                .unwrap_or(passed.saturating_sub(1)) as u16
        };
        self.units.iter().map(number).collect()
    }

    /// Puts copies of a unit's sequencer and of all its units after the last of them, with a share of the buses.
    pub fn copy_sequencer(&mut self, space: &Space, model: usize) {
        let numbers = self.sequencers(space);
        let count = numbers.iter().max().map_or(1, |last| last + 1);
        let own = Vec::from_iter((0..numbers.len()).filter(|&it| numbers[it] == numbers[model]));
        for (slot, number) in self.units.iter_mut().zip(numbers) {
            slot.unit.sequencer = number;
        }
        let keys = own.iter().map(|&it| self.units[it].key);
        let keys = BTreeMap::from_iter(keys.zip((self.next_key..).map(UnitKey)));
        self.next_key += own.len();
        let copy = |&at: &usize| {
            let mut slot = self.units[at].clone();
            let inner = slot
                .links
                .iter()
                .filter_map(|(key, &load)| Some((*keys.get(key)?, load)));
            (slot.links, slot.key, slot.unit.sequencer) = (inner.collect(), keys[&slot.key], count);
            slot
        };
        let (copies, end) = (Vec::from_iter(own.iter().map(copy)), own[own.len() - 1] + 1);
        self.units.splice(end..end, copies);
        let buses = self.buses.len() + self.buses.len().div_ceil(count.into());
        self.buses.resize(buses, NEW_PART_LOAD);
    }

    pub fn cost(&self, space: &Space) -> f64 {
        self.costs.of(&self.datapath(space))
    }

    pub fn memory_ports(&self, space: &Space) -> usize {
        let isa = &space.base.isa;
        self.units
            .iter()
            .filter(|it| it.unit.runs_at_some_type(isa, isa.roles.load))
            .count()
    }

    pub fn count(&self, unit_type: u16) -> usize {
        self.of_type(unit_type).count()
    }

    pub fn of_type(&self, unit_type: u16) -> impl Iterator<Item = usize> {
        (0..self.units.len()).filter(move |&at| self.units[at].unit.unit_type == unit_type)
    }

    pub fn can_add(&self, space: &Space, unit_type: u16) -> bool {
        self.count(unit_type) < *space.limits.units[usize::from(unit_type)].end()
    }

    /// The last unit of a type that has work stays, as the programs may need its operations.
    pub fn can_remove(&self, space: &Space, at: usize) -> bool {
        let slot = &self.units[at];
        let least = *space.limits.units[usize::from(slot.unit.unit_type)].start();
        self.count(slot.unit.unit_type) > least.max(usize::from(slot.work > 0.0))
    }

    /// Every link that could be added, by the places of its source and its reader.
    pub fn open_links(&self, space: &Space) -> Vec<(usize, usize)> {
        let places = 0..self.units.len();
        let pairs = (places.clone()).flat_map(|to| places.clone().map(move |from| (from, to)));
        let is_open = |&(from, to): &(usize, usize)| self.can_link(space, from, to);
        pairs.filter(is_open).collect()
    }

    fn can_link(&self, space: &Space, from: usize, to: usize) -> bool {
        let (source, reader) = (&self.units[from], &self.units[to]);
        space.unit_type(source.unit.unit_type).has_result
            && !reader.links.contains_key(&source.key)
            && reader.links.len() < space.limits.neighbours
            && space.limits.reaches(from, to, reader.unit.unit_type)
    }

    /// Does nothing if the limits forbid the link.
    pub fn link(&mut self, space: &Space, from: usize, to: usize, load: f64) {
        if self.can_link(space, from, to) {
            let key = self.units[from].key;
            self.units[to].links.insert(key, load);
        }
    }

    pub fn detour(&self, from: usize, to: usize) -> f64 {
        let keys = (self.units[from].key, self.units[to].key);
        self.detours.get(&keys).copied().unwrap_or(0.0)
    }

    /// Puts a unit beside `model`, linked to it and to all that it is linked to. A unit that branches
    /// comes with all that it needs for a stream.
    pub fn add_unit(&mut self, space: &Space, unit_type: u16, model: usize, after: bool) {
        // A copied link gets less load than its original, so that it is removed first.
        const COPIED_SHARE: f64 = 0.5;
        const LEAST_LOAD: f64 = 0.02;
        if space.base.isa.can_branch(unit_type) && self.count(unit_type) > 0 {
            let kin = self.of_type(unit_type).min_by_key(|it| it.abs_diff(model));
            return self.copy_sequencer(space, kin.unwrap_or(model));
        }
        let original = self.units[model].clone();
        // Where units have their own operations and timing, a new one has those of its kin.
        let mut kin = std::iter::once(&original)
            .chain(&self.units)
            .filter(|_| space.measure == Measure::Area);
        let kin = kin.find(|it| it.unit.unit_type == unit_type).cloned();
        let kin = kin.as_ref();
        let mut unit = kin.map_or_else(|| space.new_unit(unit_type), |it| it.unit.clone());
        if unit.registers > 0 && original.unit.registers > 0 {
            unit.registers = original.unit.registers;
        }
        unit.sequencer = original.unit.sequencer;
        let at = model + usize::from(after);
        let slot = DraftUnit {
            key: UnitKey(self.next_key),
            unit,
            work: NEW_PART_LOAD,
            moves: 0.0,
            registers_used: original.registers_used,
            links: BTreeMap::new(),
            uses: kin.map(|it| it.uses.clone()).unwrap_or_default(),
            area: kin.map_or(0.0, |it| it.area),
            prices: kin.map(|it| it.prices.clone()).unwrap_or_default(),
        };
        self.next_key += 1;
        self.units.insert(at, slot);
        for other in 0..self.units.len() {
            let key = self.units[other].key;
            let near = (other == at || key == original.key).then_some(0.0);
            let inward = original.links.get(&key).copied().or(near);
            let outward = self.units[other].links.get(&original.key).copied().or(near);
            for (from, to, load) in [(other, at, inward), (at, other, outward)] {
                if let Some(load) = load {
                    self.link(space, from, to, LEAST_LOAD + COPIED_SHARE * load);
                }
            }
        }
    }

    /// Its work falls to another unit of its type, if there is one.
    pub fn remove_unit(&mut self, at: usize) {
        let gone = self.units.remove(at);
        for slot in &mut self.units {
            slot.links.remove(&gone.key);
        }
        let successor = self.of_type(gone.unit.unit_type).next();
        if let Some(successor) = successor {
            self.units[successor].work += gone.work;
        }
    }
}

impl DraftUnit {
    pub fn load(&self) -> f64 {
        self.work + self.moves
    }
}
