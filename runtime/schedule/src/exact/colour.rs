//! Gives each stay in a pooled file, or in memory, a register or slot of its own.

use super::model::Model;
use crate::problem::Local;
use crate::sets::DisjointSets;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::ops::RangeInclusive;

/// A value's unbroken time in one bank.
pub struct Stay {
    pub block: usize,
    pub value: Local,
    pub bank: usize,
    pub from: u32,
    pub until: u32,
    /// The registers that pins require it to be in.
    pub fixed: SmallVec<[u32; 1]>,
    /// The registers that it arrives in, of which it can use any.
    pub given: SmallVec<[u32; 1]>,
}

pub enum Conflict {
    /// The file holds more values at once than it has registers.
    Crowded { block: usize, bank: usize },
    /// Two values that need the same register are in the file at once.
    Clash {
        block: usize,
        bank: usize,
        values: [Local; 2],
    },
    /// No one register suits all these stays.
    Homeless {
        bank: usize,
        stays: Vec<(usize, Local, RangeInclusive<u32>)>,
    },
}

/// Stays that edges join, and that must therefore share a register.
#[derive(Clone, Default)]
struct Class {
    stays: Vec<usize>,
    rivals: Vec<usize>,
    colour: Option<u32>,
}

/// Returns each stay's index within its place.
pub fn colour(
    model: &Model,
    stays: &[Stay],
    joins: &[(usize, usize)],
    mut scratch_slot: u32,
) -> Result<Vec<u32>, Vec<Conflict>> {
    let mut sets = DisjointSets::new(stays.len());
    joins.iter().for_each(|&(a, b)| sets.attach(a, b));
    let class_of: Vec<usize> = (0..stays.len()).map(|stay| sets.find(stay)).collect();
    let mut pooled: Vec<usize> = (0..stays.len())
        .filter(|&s| model.banks.all[stays[s].bank].index.is_none())
        .collect();
    pooled.sort_by_key(|&s| (stays[s].block, stays[s].bank, stays[s].from));
    let mut classes = vec![Class::default(); stays.len()];
    pooled
        .iter()
        .for_each(|&stay| classes[class_of[stay]].stays.push(stay));

    let is_slot = |stay: usize| model.banks.all[stays[stay].bank].place == model.network.memory;
    let is_wide = |class: &Class| {
        class
            .stays
            .iter()
            .any(|&s| model.problem.blocks[stays[s].block].values[stays[s].value].is_wide)
    };
    // The registers that a class can use, where it lives through pipelined loops.
    let allowed = |class: &Class| {
        let inherited = class
            .stays
            .iter()
            .map(|&s| &stays[s])
            .filter(|stay| stay.from == 0 && stay.given.is_empty());
        let place = model.banks.all[stays[class.stays[0]].bank].place;
        let edges = inherited.flat_map(|stay| &model.problem.blocks[stay.block].predecessors);
        let survivors = edges.map(|&edge| model.problem.edge(edge).survivors(place, model.network));
        survivors.fold(model.network.places[place].registers, |allowed, more| {
            allowed & more
        })
    };
    let homeless = |class: &Class| Conflict::Homeless {
        bank: stays[class.stays[0]].bank,
        stays: class
            .stays
            .iter()
            .map(|&s| {
                (
                    stays[s].block,
                    stays[s].value,
                    stays[s].from..=stays[s].until,
                )
            })
            .collect(),
    };
    let mut conflicts = Vec::new();
    for class in classes.iter_mut().filter(|class| !class.stays.is_empty()) {
        let members = || class.stays.iter().map(|&s| &stays[s]);
        let named = || {
            members()
                .flat_map(|stay| stay.fixed.iter().chain(&stay.given))
                .copied()
        };
        let suits = |colour: &u32| {
            let is_too_narrow =
                is_slot(class.stays[0]) && colour.is_multiple_of(2) && is_wide(class);
            !is_too_narrow
                && allowed(class) >> (colour % u64::BITS) & 1 == 1
                && members().all(|stay| {
                    stay.fixed.iter().all(|fixed| fixed == colour)
                        && (stay.given.is_empty() || stay.given.contains(colour))
                })
        };
        let colour = named().find(suits);
        if colour.is_none() && named().next().is_some() {
            conflicts.push(homeless(class));
        }
        class.colour = colour;
    }
    for group in
        pooled.chunk_by(|&a, &b| (stays[a].block, stays[a].bank) == (stays[b].block, stays[b].bank))
    {
        find_rivals(model, stays, group, &class_of, &mut classes, &mut conflicts);
    }
    if !conflicts.is_empty() {
        return Err(conflicts);
    }

    // Within a block the stays are intervals, which colour best in order of their start.
    pooled.sort_by_key(|&stay| {
        let class = &classes[class_of[stay]];
        Reverse(if class.stays.len() > 1 {
            class.rivals.len() + 1
        } else {
            0
        })
    });
    for stay in pooled {
        let class = &classes[class_of[stay]];
        if class.colour.is_some() {
            continue;
        }
        let colour = if is_slot(stay) {
            scratch_slot += 2;
            scratch_slot - 2 + u32::from(is_wide(class))
        } else {
            let place = model.banks.all[stays[stay].bank].place;
            let reserved = class
                .stays
                .iter()
                .flat_map(|&s| &model.problem.blocks[stays[s].block].reserved);
            let reserved = reserved
                .filter(|spot| spot.place == place)
                .map(|spot| spot.index);
            let taken = class
                .rivals
                .iter()
                .filter_map(|&rival| classes[rival].colour)
                .chain(reserved);
            let free = taken.fold(allowed(class), |free, index| free & !(1 << index));
            if free == 0 {
                return Err(vec![homeless(class)]);
            }
            free.trailing_zeros()
        };
        classes[class_of[stay]].colour = Some(colour);
    }
    let index = |stay: usize| {
        model.banks.all[stays[stay].bank]
            .index
            .or(classes[class_of[stay]].colour)
    };
    Ok((0..stays.len())
        .map(|stay| index(stay).unwrap_or(0))
        .collect())
}

/// Sweeps the stays of one bank in one block, which are in order of their start.
fn find_rivals(
    model: &Model,
    stays: &[Stay],
    group: &[usize],
    class_of: &[usize],
    classes: &mut [Class],
    conflicts: &mut Vec<Conflict>,
) {
    let Stay { block, bank, .. } = stays[group[0]];
    let place = model.banks.all[bank].place;
    let reserved: Vec<_> = model.problem.blocks[block]
        .reserved
        .iter()
        .filter(|spot| spot.place == place)
        .collect();
    let (mut present, mut most) = (Vec::<usize>::new(), 0);
    for &stay in group {
        present.retain(|&other| stays[other].until >= stays[stay].from);
        let own = class_of[stay];
        for &other in &present {
            let rival = class_of[other];
            if own == rival
                || classes[own].colour.is_some() && classes[own].colour == classes[rival].colour
            {
                conflicts.push(Conflict::Clash {
                    block,
                    bank,
                    values: [stays[stay].value, stays[other].value],
                });
            }
            classes[own].rivals.push(rival);
            classes[rival].rivals.push(own);
        }
        if reserved
            .iter()
            .any(|spot| Some(spot.index) == classes[own].colour)
        {
            let Stay {
                value, from, until, ..
            } = stays[stay];
            conflicts.push(Conflict::Homeless {
                bank,
                stays: vec![(block, value, from..=until)],
            });
        }
        present.push(stay);
        most = most.max(present.len());
    }
    if most + reserved.len() > model.network.places[place].capacity as usize {
        conflicts.push(Conflict::Crowded { block, bank });
    }
}
