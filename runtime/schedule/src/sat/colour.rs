//! Register assignment: gives each live range in a pooled file or state, or in memory, a cell of its own.
//!
//! Ranges that continue one another across an edge form a class, which needs one register. Classes
//! that an arrival or a pin names take that register. The others are coloured greedily: first those
//! that span blocks, by their number of neighbours, and then the rest in order of their start, which
//! is optimal for intervals. A failure says what the model should rule out.

use super::banks::BankId;
use super::model::Model;
use crate::problem::*;
use bowyer_model::Width;
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use std::cmp::Reverse;

index_types! {
    RangeId;
}

/// A value's unbroken time in one bank.
#[derive(Clone)]
pub struct LiveRange {
    pub block: Block,
    pub value: Local,
    pub bank: BankId,
    pub from: u32,
    pub until: u32,
    /// The registers that pins require it to be in.
    pub pinned: SmallVec<[u32; 1]>,
    /// The registers that it arrives in, of which it can use any.
    pub arrives_in: SmallVec<[u32; 1]>,
}

pub type LiveRanges = PrimaryMap<RangeId, LiveRange>;

pub enum Conflict {
    /// The file holds more values at once than it has registers.
    OverCapacity(Block, BankId),
    /// Two values that need the same register are in the file at once.
    SameRegister(Block, BankId, [Local; 2]),
    /// No one register suits all these ranges.
    NoRegister(Vec<LiveRange>),
}

#[derive(Clone, Default)]
struct Class {
    ranges: Vec<RangeId>,
    /// The classes that are live at the same time.
    neighbours: Vec<RangeId>,
    colour: Option<u32>,
}

struct Colouring<'a> {
    model: &'a Model<'a>,
    ranges: &'a LiveRanges,
    /// A class goes by one of its ranges.
    class_of: PrimaryMap<RangeId, RangeId>,
    classes: PrimaryMap<RangeId, Class>,
    conflicts: Vec<Conflict>,
}

/// Returns each range's cell. New spill slots start at `free_slot`.
pub fn colour(
    model: &Model,
    ranges: &LiveRanges,
    mut joined: UnionFind<RangeId>,
    free_slot: u32,
) -> Result<PrimaryMap<RangeId, Cell>, Vec<Conflict>> {
    let mut this = Colouring {
        model,
        ranges,
        class_of: ranges.keys().map(|id| joined.find(id)).collect(),
        classes: filled(ranges.len(), Class::default()),
        conflicts: Vec::new(),
    };
    let mut pooled: Vec<RangeId> = ranges.keys().collect();
    pooled.retain(|&id| model.banks.is_pool(ranges[id].bank));
    let group = |&id: &RangeId| (ranges[id].block, ranges[id].bank);
    pooled.sort_by_key(|id| (group(id), ranges[*id].from));
    for &id in &pooled {
        this.classes[this.class_of[id]].ranges.push(id);
    }
    ranges.keys().for_each(|class| this.precolour(class));
    for group in pooled.chunk_by(|a, b| group(a) == group(b)) {
        this.find_neighbours(group);
    }
    if !this.conflicts.is_empty() {
        return Err(this.conflicts);
    }
    this.colour_greedily(pooled, free_slot)
        .map_err(|it| vec![it])?;
    let cell = |(id, range): (RangeId, &LiveRange)| {
        let bank = model.banks.all[range.bank];
        let index = bank.register.or(this.classes[this.class_of[id]].colour);
        Cell::new(bank.place, index.unwrap_or(0))
    };
    Ok(ranges.iter().map(cell).collect())
}

impl Colouring<'_> {
    fn members(&self, class: RangeId) -> impl Iterator<Item = &LiveRange> {
        self.classes[class]
            .ranges
            .iter()
            .map(|&it| &self.ranges[it])
    }

    fn place(&self, range: RangeId) -> Place {
        self.model.banks.place(self.ranges[range].bank)
    }

    fn width(&self, class: RangeId) -> Width {
        let blocks = &self.model.problem.blocks;
        let widths = self
            .members(class)
            .map(|it| blocks[it.block].values[it.value].width);
        widths.max().unwrap_or(Width::Scalar)
    }

    /// The registers that keep their contents on every edge that the class crosses.
    fn allowed(&self, class: RangeId) -> RegisterSet {
        let (
            Model {
                problem, network, ..
            },
            place,
        ) = (self.model, self.place(class));
        let entering = self
            .members(class)
            .filter(|it| it.from == 0 && it.arrives_in.is_empty());
        let edges = entering.flat_map(|range| &problem.blocks[range.block].predecessors);
        let preserved = edges.map(|&edge| problem.edge(edge).preserved(place, network));
        preserved.fold(network.places[place].registers, |all, it| all & it)
    }

    fn no_register(&self, class: RangeId) -> Conflict {
        Conflict::NoRegister(self.members(class).cloned().collect())
    }

    fn precolour(&mut self, class: RangeId) {
        let named = || (self.members(class)).flat_map(|it| it.pinned.iter().chain(&it.arrives_in));
        let suits = |&colour: &u32| {
            let cell = Cell::new(self.place(class), colour);
            let is_slot = cell.place == self.model.network.memory;
            !(is_slot && Slot::at(colour).width < self.width(class))
                && self.allowed(class) & cell.bit() != 0
                && self.members(class).all(|range| {
                    range.pinned.iter().all(|&it| it == colour)
                        && (range.arrives_in.is_empty() || range.arrives_in.contains(&colour))
                })
        };
        let colour = named().copied().find(suits);
        if colour.is_none() && named().next().is_some() {
            self.conflicts.push(self.no_register(class));
        }
        self.classes[class].colour = colour;
    }

    /// Sweeps the ranges of one bank in one block, which are in order of their start.
    fn find_neighbours(&mut self, group: &[RangeId]) {
        let (ranges, place) = (self.ranges, self.place(group[0]));
        let LiveRange { block, bank, .. } = ranges[group[0]];
        let reserved: Vec<Cell> = self.model.problem.blocks[block]
            .reserved_in(place)
            .collect();
        let (mut live, mut most) = (Vec::<RangeId>::new(), 0);
        for &id in group {
            live.retain(|&other| ranges[other].until >= ranges[id].from);
            let own = self.class_of[id];
            let colour = self.classes[own].colour;
            for &other in &live {
                let neighbour = self.class_of[other];
                if own == neighbour || colour.is_some() && colour == self.classes[neighbour].colour
                {
                    let values = [ranges[id].value, ranges[other].value];
                    self.conflicts
                        .push(Conflict::SameRegister(block, bank, values));
                }
                self.classes[own].neighbours.push(neighbour);
                self.classes[neighbour].neighbours.push(own);
            }
            if reserved.iter().any(|cell| Some(cell.index) == colour) {
                self.conflicts
                    .push(Conflict::NoRegister(vec![ranges[id].clone()]));
            }
            live.push(id);
            most = most.max(live.len());
        }
        if most + reserved.len() > self.model.network.places[place].capacity as usize {
            self.conflicts.push(Conflict::OverCapacity(block, bank));
        }
    }

    fn colour_greedily(&mut self, mut order: Vec<RangeId>, mut slot: u32) -> Result<(), Conflict> {
        order.sort_by_key(|&id| {
            let class = &self.classes[self.class_of[id]];
            Reverse((class.ranges.len() > 1).then_some(class.neighbours.len()))
        });
        for id in order {
            let (class, place) = (self.class_of[id], self.place(id));
            if self.classes[class].colour.is_some() {
                continue;
            }
            if place == self.model.network.memory {
                self.classes[class].colour = Some(Slot::new(slot, self.width(class)).index());
                slot += 1;
                continue;
            }
            let blocks = self
                .members(class)
                .map(|it| &self.model.problem.blocks[it.block]);
            let reserved = blocks
                .flat_map(|it| it.reserved_in(place))
                .map(|it| it.index);
            let neighbours = self.classes[class].neighbours.iter();
            let taken = neighbours.filter_map(|&it| self.classes[it].colour);
            let free =
                (taken.chain(reserved)).fold(self.allowed(class), |free, it| free & !(1 << it));
            if free == 0 {
                return Err(self.no_register(class));
            }
            self.classes[class].colour = Some(free.trailing_zeros());
        }
        Ok(())
    }
}
