//! Where the values of a selected function are defined and read, and whether some are live together.
//!
//! It keeps no live sets, whose size would be values times blocks. In reverse postorder a value is
//! live only from its definition to its last use, or to the end of a loop around that use.

use bowyer_machine::lir::{Block, Exit, Function, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// A search for a later use gives up after this many blocks, and takes the value to be live.
const LONGEST_SEARCH: usize = 32;
/// Likewise if more values than this may be live at a definition.
const MOST_RIVALS: usize = 8;

/// A moment in a block. An operation reads before it writes.
#[derive(Clone, Copy)]
pub struct Point {
    pub block: Block,
    step: usize,
}

const PHIS: usize = 0;
const ARRIVALS: usize = 1;
const EXIT: usize = usize::MAX;

impl Point {
    pub fn is_phi(self) -> bool {
        self.step == PHIS
    }
}

#[derive(Default)]
pub struct Extents {
    pub definitions: SecondaryMap<Value, Option<Point>>,
    /// In reverse postorder.
    pub uses: SecondaryMap<Value, SmallVec<[Point; 2]>>,
    predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    successors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    positions: SecondaryMap<Block, usize>,
    /// A sparse table. Entry `i` of row `k` is the last position with an edge to one of the `2^k`
    /// positions from `i`.
    last_sources: Vec<Vec<usize>>,
}

impl Extents {
    /// `order` lists the blocks in reverse postorder.
    pub fn new(function: &Function, order: &[Block]) -> Self {
        let mut this = Extents::default();
        for (position, &block) in order.iter().enumerate() {
            this.positions[block] = position;
            this.add_block(function, block);
        }
        let last_source = |&block: &Block| {
            let sources = this.predecessors[block].iter();
            sources.map(|&it| this.positions[it]).max().unwrap_or(0)
        };
        let mut rows = vec![Vec::from_iter(order.iter().map(last_source))];
        for level in 0..order.len().ilog2() as usize {
            let pairs = rows[level].iter().zip(&rows[level][1 << level..]);
            rows.push(pairs.map(|(&a, &b)| a.max(b)).collect());
        }
        this.last_sources = rows;
        this
    }

    fn add_block(&mut self, function: &Function, block: Block) {
        let (data, at) = (&function.blocks[block], |step| Point { block, step });
        (data.params.iter()).for_each(|&it| self.definitions[it] = Some(at(PHIS)));
        (data.arrivals.iter()).for_each(|it| self.definitions[it.value] = Some(at(ARRIVALS)));
        for (operation, step) in data.operations.iter().zip(ARRIVALS + 1..) {
            (operation.alternatives[0].values()).for_each(|it| self.uses[it].push(at(step)));
            (operation.results()).for_each(|it| self.definitions[it] = Some(at(step)));
        }
        let arguments = data
            .exit
            .edges()
            .flat_map(|edge| edge.arguments.iter().copied());
        for value in arguments.chain(data.exit.pins().iter().map(|pin| pin.value)) {
            self.uses[value].push(at(EXIT));
        }
        let resume = match data.exit {
            Exit::Call { resume, .. } => Some(resume),
            _ => None,
        };
        for to in data.exit.edges().map(|edge| edge.to).chain(resume) {
            self.successors[block].push(to);
            self.predecessors[to].push(block);
        }
    }

    /// Visits the blocks that the value is live into, for as long as `visit` returns true.
    /// `last_visit` is shared by the walks of different values.
    pub fn walk(
        &self,
        value: Value,
        last_visit: &mut SecondaryMap<Block, Option<Value>>,
        mut visit: impl FnMut(Block) -> bool,
    ) {
        let home = self.definitions[value].map(|it| it.block);
        let mut pending: Vec<Block> = self.uses[value].iter().map(|it| it.block).collect();
        while let Some(block) = pending.pop() {
            if Some(block) != home && last_visit[block].replace(value) != Some(value) {
                if !visit(block) {
                    return;
                }
                pending.extend(&self.predecessors[block]);
            }
        }
    }

    /// A position after which the value, defined at position `first`, is never live.
    fn end(&self, value: Value, first: usize) -> usize {
        let mut last = self.uses[value]
            .last()
            .map_or(first, |it| self.positions[it.block]);
        while last > first {
            let level = (last - first).ilog2() as usize;
            let row = &self.last_sources[level];
            match row[first + 1].max(row[last + 1 - (1 << level)]) {
                source if source > last => last = source,
                _ => break,
            }
        }
        last
    }

    /// Whether it is sure that none of the values is live where another is defined.
    pub fn are_disjoint(&self, values: &[Value]) -> bool {
        let defined = |&value: &Value| Some((self.definitions[value]?, value));
        let mut members: Vec<_> = values.iter().filter_map(defined).collect();
        members.sort_by_key(|(at, _)| (self.positions[at.block], at.step));
        let mut rivals: Vec<(Value, Point, usize)> = Vec::new();
        members.into_iter().all(|(at, value)| {
            let position = self.positions[at.block];
            rivals.retain(|&(.., end)| end >= position);
            let is_apart = |&(rival, home, end): &(Value, Point, usize)| {
                (home.block, home.step) != (at.block, at.step)
                    && !self.may_be_read_after(rival, home.block, end, at)
            };
            let is_alone = rivals.len() <= MOST_RIVALS && rivals.iter().all(is_apart);
            rivals.push((value, at, self.end(value, position)));
            is_alone
        })
    }

    /// Whether a path from the point may reach a use of the value without entering its `home` block.
    fn may_be_read_after(&self, value: Value, home: Block, end: usize, point: Point) -> bool {
        let uses = &self.uses[value];
        let last_use_in = |block: Block| {
            let after =
                uses.partition_point(|it| self.positions[it.block] <= self.positions[block]);
            uses[..after].last().filter(|it| it.block == block)
        };
        if last_use_in(point.block).is_some_and(|it| it.step > point.step) {
            return true;
        }
        let (mut pending, mut seen) = (self.successors[point.block].to_vec(), Vec::new());
        while let Some(block) = pending.pop() {
            let may_be_live = (self.positions[home] + 1..=end).contains(&self.positions[block]);
            if may_be_live && !seen.contains(&block) {
                if last_use_in(block).is_some() || seen.len() == LONGEST_SEARCH {
                    return true;
                }
                seen.push(block);
                pending.extend(&self.successors[block]);
            }
        }
        false
    }
}
