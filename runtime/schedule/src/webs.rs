//! Groups the values that phis join into webs, each of which can keep one register at all borders.

use super::problem::{BlockProblem, Local, Problem};
use crate::sets::DisjointSets;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

pub struct Webs {
    /// For each member, its web. A phi is two members: on entry to its own block, and afterwards.
    /// They differ when its old value is still needed on another edge than the one that renews it.
    of_member: Vec<usize>,
    pub count: usize,
    first_slot: u32,
    pub is_wide: Vec<bool>,
}

fn member(block: &BlockProblem, value: Local) -> usize {
    let data = block.values[value];
    2 * data.name.index() + usize::from(data.is_param)
}

impl Webs {
    pub fn new(problem: &Problem) -> Self {
        let names = problem.blocks.iter().flat_map(|block| &block.values);
        let members = names
            .map(|value| 2 * value.name.index() + 2)
            .max()
            .unwrap_or(0);
        // What each member must hold at the end of each block before one where it is alive, and,
        // by keys after those, at the start of each block.
        let mut contents: Vec<FxHashMap<usize, Local>> = vec![FxHashMap::default(); members];
        let mut wishes = Vec::new();
        for (index, block) in problem.blocks.iter().enumerate() {
            // Two values of one entry may be equal, but each needs a spot of its own.
            for value in 0..block.live_in {
                contents[member(block, value)].insert(problem.blocks.len() + index, value);
            }
            for successor in &block.successors {
                let next = &problem.blocks[successor.block];
                for (value, &source) in successor.sources.iter().enumerate() {
                    let Some(source) = source else { continue };
                    contents[member(next, value)].insert(index, source);
                    if member(next, value) != member(block, source) {
                        wishes.push((block.weight, member(next, value), member(block, source)));
                    }
                }
            }
        }
        wishes.sort_by_key(|wish| std::cmp::Reverse(wish.0));
        let mut sets = DisjointSets::new(members);
        for (_, a, b) in wishes {
            let (mut small, mut large) = (sets.find(a), sets.find(b));
            if contents[small].len() > contents[large].len() {
                (small, large) = (large, small);
            }
            let agrees = |(block, source)| {
                contents[large]
                    .get(block)
                    .is_none_or(|other| other == source)
            };
            if small != large && contents[small].iter().all(agrees) {
                let moved = std::mem::take(&mut contents[small]);
                contents[large].extend(moved);
                sets.attach(small, large);
            }
        }
        let mut numbers = vec![usize::MAX; members];
        let mut webs = Webs {
            of_member: vec![0; members],
            count: 0,
            first_slot: problem.pinned_slots,
            is_wide: Vec::new(),
        };
        for block in &problem.blocks {
            for (value, data) in block.values.iter().enumerate() {
                let number = &mut numbers[sets.find(member(block, value))];
                if *number == usize::MAX {
                    *number = webs.count;
                    webs.count += 1;
                    webs.is_wide.push(false);
                }
                webs.of_member[member(block, value)] = *number;
                webs.is_wide[*number] |= data.is_wide;
            }
        }
        webs
    }

    pub fn of(&self, block: &BlockProblem, value: Local) -> usize {
        self.of_member[member(block, value)]
    }

    /// The spill slot that holds the web at borders.
    pub fn slot(&self, web: usize) -> u32 {
        self.first_slot + 2 * web as u32 + u32::from(self.is_wide[web])
    }

    /// The first slot that belongs to no web.
    pub fn scratch_slot(&self) -> u32 {
        self.first_slot + 2 * self.count as u32
    }
}
