//! Coalesces the values that phis join into webs, each of which can keep one register at all borders.
//!
//! Phi arguments are merged with their phis, hottest edge first, unless the two interfere: that is,
//! unless they must hold different values at some border.

use super::function::{BlockProblem, Cost, Problem, ValueData};
use super::index::{Block, Local, ValueClass, Web, filled, index_types};
use super::place::Slot;
use super::union_find::UnionFind;
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

index_types! {
    /// A value before coalescing. A phi is two members: one on entry to its own block, and one
    /// afterwards. They differ when its old value is still needed on another edge than the back edge.
    Member;
}

fn member(block: &BlockProblem, value: Local) -> Member {
    let data = block.values[value];
    Member::new(2 * data.name.index() + usize::from(data.is_param))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Border {
    Start(Block),
    End(Block),
}

pub struct Webs {
    of_member: PrimaryMap<Member, Option<Web>>,
    widest: PrimaryMap<Web, ValueData>,
    first_slot: u32,
}

impl Webs {
    pub fn new(problem: &Problem) -> Self {
        let values = problem.blocks.values().flat_map(|it| it.values.values());
        let members = values.map(|it| 2 * it.name.index() + 2).max().unwrap_or(0);
        let mut sets = coalesce(problem, members);
        let (mut of_member, mut widest) = (filled(members, None), PrimaryMap::new());
        for block in problem.blocks.values() {
            for (value, &data) in &block.values {
                let member = member(block, value);
                let web = *of_member[sets.find(member)].get_or_insert_with(|| widest.push(data));
                of_member[member] = Some(web);
                if data.width > widest[web].width {
                    widest[web] = data;
                }
            }
        }
        let first_slot = problem.pinned_slots;
        Webs {
            of_member,
            widest,
            first_slot,
        }
    }

    pub fn count(&self) -> usize {
        self.widest.len()
    }

    pub fn of(&self, block: &BlockProblem, value: Local) -> Web {
        self.of_member[member(block, value)].unwrap_or_default()
    }

    /// The spill slot that holds the web at borders.
    pub fn slot(&self, web: Web) -> u32 {
        Slot::new(self.first_slot + web.as_u32(), self.widest[web].width).index()
    }

    /// A class whose files can hold every value of the web.
    pub fn class(&self, web: Web) -> ValueClass {
        self.widest[web].class
    }

    /// The number of the first spill slot that belongs to no web.
    pub fn first_free_slot(&self) -> u32 {
        self.first_slot + self.count() as u32
    }
}

fn coalesce(problem: &Problem, members: usize) -> UnionFind<Member> {
    // What each member must hold at the borders where it is live.
    let mut contents: PrimaryMap<Member, FxHashMap<Border, Local>> =
        filled(members, FxHashMap::default());
    let mut copies: Vec<(Cost, Member, Member)> = Vec::new();
    for (id, block) in &problem.blocks {
        // Two values of one entry may be equal, but each needs a cell of its own.
        for value in block.live_ins() {
            contents[member(block, value)].insert(Border::Start(id), value);
        }
        for successor in &block.successors {
            for (value, &source) in &successor.sources {
                let Some(source) = source else { continue };
                let to = member(&problem.blocks[successor.block], value);
                contents[to].insert(Border::End(id), source);
                if to != member(block, source) {
                    copies.push((block.weight, to, member(block, source)));
                }
            }
        }
    }
    copies.sort_by_key(|&(weight, ..)| std::cmp::Reverse(weight));
    let mut sets = UnionFind::new(members);
    for (_, a, b) in copies {
        let (mut small, mut large) = (sets.find(a), sets.find(b));
        if contents[small].len() > contents[large].len() {
            (small, large) = (large, small);
        }
        let agrees = |(border, value)| contents[large].get(border).is_none_or(|it| it == value);
        if small != large && contents[small].iter().all(agrees) {
            let moved = std::mem::take(&mut contents[small]);
            contents[large].extend(moved);
            sets.union(small, large);
        }
    }
    sets
}
