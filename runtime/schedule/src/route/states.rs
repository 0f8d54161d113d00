//! Allocates the registers of states at the borders of blocks, before those of files.
//!
//! They are few, so a web does not get one for the whole function, but only at the borders where it
//! pays. What a branch writes comes first, since no move can follow it. The other webs go by the
//! weight of their uses, which puts inner loops first. Each picks a register, and then the bundles
//! that use it, by letting every bundle side with its bias and its neighbours until none changes.

use super::bundles::{BlockValue, Bundle, BundleId, Bundles, bundles};
use crate::problem::*;
use cranelift_entity::PrimaryMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub struct StateHomes {
    /// The values that enter a block in a state, or in the file that a branch wrote them to.
    pub cells: BTreeMap<BlockValue, Cell>,
    /// The registers that are spoken for at the end of each block.
    pub taken: PrimaryMap<Block, PrimaryMap<Place, RegisterSet>>,
}

/// The bundles of one web.
#[derive(Default)]
struct Group {
    /// Those that a branch leaves in a given place, and the register that they have there.
    forced: Vec<(BundleId, Place)>,
    cell: Option<Cell>,
    others: Vec<BundleId>,
}

struct Allocator<'a> {
    problem: &'a Problem,
    network: &'a Network,
    bundles: &'a Bundles,
    /// 1 if the bundle is in its register, -1 if it is not, and 0 if that is still open.
    sides: PrimaryMap<BundleId, i128>,
    homes: StateHomes,
}

/// Returns nothing if the results of some branch cannot stay where they land.
pub fn allocate(problem: &Problem, webs: &Webs, network: &Network) -> Option<StateHomes> {
    let bundles = &bundles(problem, network);
    let mut this = Allocator {
        problem,
        network,
        bundles,
        sides: filled(bundles.len(), 0),
        homes: StateHomes {
            cells: BTreeMap::new(),
            taken: filled(problem.blocks.len(), network.per_place(0)),
        },
    };
    let mut groups: BTreeMap<Web, Group> = BTreeMap::new();
    for (id, bundle) in bundles {
        let (block, value) = bundle.entries[0];
        let group = groups
            .entry(webs.of(&problem.blocks[block], value))
            .or_default();
        match bundle.forced {
            Some(place) => group.forced.push((id, place)),
            None => group.others.push(id),
        }
    }
    let mut groups: Vec<Group> = groups.into_values().collect();
    groups.sort_by_cached_key(|group| Reverse(this.gain(group)));
    for group in &mut groups {
        for &(id, place) in &group.forced {
            group.cell = Some(this.force(id, place, group)?);
        }
    }
    problem
        .blocks
        .keys()
        .for_each(|block| this.reserve_for_branch(block));
    for Group { others, cell, .. } in groups {
        if let Some(cell) = cell.or_else(|| this.best_cell(&others)) {
            this.settle(&others, cell);
        }
    }
    Some(this.homes)
}

impl Allocator<'_> {
    fn gain(&self, group: &Group) -> i128 {
        let members = (group.forced.iter().map(|it| &it.0)).chain(&group.others);
        members.map(|&it| self.bundles[it].bias.max(0)).sum()
    }

    /// The registers of the place in which the bundle can cross its borders.
    fn free(&self, id: BundleId, place: Place) -> RegisterSet {
        let Bundle { entries, exits, .. } = &self.bundles[id];
        let mut free = self.network.places[place].registers;
        for &(block, value) in entries {
            let data = &self.problem.blocks[block];
            for &edge in &data.predecessors {
                free &= self.problem.edge(edge).preserved(place, self.network);
            }
            if !data.routes(value, self.network).admits(place) {
                return 0;
            }
        }
        for &(block, value) in exits {
            let pins = self.problem.blocks[block].pins.iter();
            let others = pins.filter(|pin| pin.cell.place == place && pin.value != value);
            free &= !others.fold(self.homes.taken[block][place], |all, it| {
                all | it.cell.bit()
            });
        }
        // Two values of one entry each need a cell of their own.
        let is_shared = entries.windows(2).any(|pair| pair[0].0 == pair[1].0);
        if is_shared { 0 } else { free }
    }

    fn assign(&mut self, id: BundleId, cell: Cell) {
        let Bundle { entries, exits, .. } = &self.bundles[id];
        (self.homes.cells).extend(entries.iter().map(|&entry| (entry, cell)));
        for &(block, _) in exits {
            self.homes.taken[block][cell.place] |= cell.bit();
        }
        self.sides[id] = 1;
    }

    /// Takes the register that the web has, or else the one that most of its other bundles could use.
    fn force(&mut self, id: BundleId, place: Place, group: &Group) -> Option<Cell> {
        let free = self.free(id, place);
        let others: Vec<_> = group
            .others
            .iter()
            .map(|&it| self.free(it, place))
            .collect();
        let rank = |&cell: &Cell| {
            let barred = others.iter().filter(|&it| it & cell.bit() == 0);
            (group.cell != Some(cell), barred.count())
        };
        let indices = (0..USABLE_REGISTERS).filter(|index| free >> index & 1 == 1);
        let cell = indices
            .map(|index| Cell::new(place, index))
            .min_by_key(rank)?;
        self.assign(id, cell);
        Some(cell)
    }

    /// A branch issues when all else is delivered, so it needs a register wherever it has a state
    /// operand or a destination. One that it passes on serves for the operand too.
    fn reserve_for_branch(&mut self, id: Block) {
        let (block, network) = (&self.problem.blocks[id], self.network);
        let Some((_, branch)) = block.tasks.last().filter(|it| it.1.is_branch()) else {
            return;
        };
        let (mut wanted, mut served) = (Vec::new(), Vec::new());
        for choice in branch.choices.keys() {
            wanted.extend(branch.inputs(choice, network).filter_map(|it| it.1.state));
            for (value, Landing { place, .. }) in branch.destinations(choice) {
                wanted.push(place);
                served.extend(block.values[value].live_out.then_some(place));
            }
        }
        for place in wanted {
            if !served.contains(&place) {
                let taken = &mut self.homes.taken[id][place];
                let pins = block.pins.iter().filter(|pin| pin.cell.place == place);
                let busy = pins.fold(*taken, |all, pin| all | pin.cell.bit());
                let free = network.places[place].registers & !busy;
                *taken |= free & free.wrapping_neg();
                served.push(place);
            }
        }
    }

    /// The register of a state that loses least to other webs and to routes.
    fn best_cell(&self, members: &[BundleId]) -> Option<Cell> {
        let mut best: Option<(i128, Cell)> = None;
        for (place, data) in self.network.places.iter().filter(|it| it.1.is_state()) {
            let free: Vec<_> = members.iter().map(|&it| self.free(it, place)).collect();
            let usable = free.iter().fold(0, |all, it| all | it);
            for index in (0..data.registers.count_ones()).filter(|it| usable >> it & 1 == 1) {
                let cell = Cell::new(place, index);
                let costs = members
                    .iter()
                    .zip(&free)
                    .map(|(&id, free)| match free & cell.bit() {
                        0 => 8 * self.bundles[id].bias.max(0),
                        _ => self.cost_in(id, cell),
                    });
                let cost = costs.sum();
                best = best.filter(|best| best.0 <= cost).or(Some((cost, cell)));
            }
        }
        best.map(|(_, cell)| cell)
    }

    /// In half cycles, what it costs that the bundle is in this cell rather than where it is wanted.
    /// Sharing a unit's state with other webs counts a little, as they then share the unit.
    fn cost_in(&self, id: BundleId, cell: Cell) -> i128 {
        let (Bundle { entries, exits, .. }, network) = (&self.bundles[id], self.network);
        let mut cost = 0;
        for &(id, value) in entries.iter().chain(exits) {
            let block = &self.problem.blocks[id];
            let place_of = |it: Local| (it == value).then_some(cell.place);
            let tasks = block
                .tasks
                .values()
                .filter(|task| task.values().any(|it| it == value));
            let detours: u32 = tasks
                .map(|it| block.detour(it, place_of, network).min(4))
                .sum();
            let fixed = block.pins.iter().chain(&block.arrivals);
            let misses = fixed
                .filter(|it| it.value == value && it.cell != cell)
                .count() as u32;
            let sharers = self.homes.taken[id][cell.place].count_ones();
            cost += block.weight.max(1) as i128 * i128::from(2 * detours + 4 * misses + sharers);
        }
        cost
    }

    /// Decides which of the bundles use the cell.
    fn settle(&mut self, members: &[BundleId], cell: Cell) {
        let is_free = |this: &Self, id| this.free(id, cell.place) & cell.bit() != 0;
        let (open, barred): (Vec<_>, Vec<_>) = members.iter().partition(|&&it| is_free(self, it));
        barred.into_iter().for_each(|it| self.sides[it] = -1);
        // Every change saves weight, so this ends.
        let mut pending: Vec<BundleId> = open.iter().rev().copied().collect();
        while let Some(id) = pending.pop() {
            let Bundle { bias, links, .. } = &self.bundles[id];
            let pulls = links
                .iter()
                .map(|&(other, weight)| self.sides[other] * weight);
            let side = (bias + pulls.sum::<i128>()).signum();
            if side != 0 && side != self.sides[id] {
                self.sides[id] = side;
                let neighbours = links.iter().map(|link| link.0);
                pending.extend(neighbours.filter(|it| open.binary_search(it).is_ok()));
            }
        }
        for id in open {
            match self.sides[id] == 1 && is_free(self, id) {
                true => self.assign(id, cell),
                false => self.sides[id] = -1,
            }
        }
    }
}
