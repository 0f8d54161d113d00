//! Finds two loops that may be fused.

use crate::analysis::Context;
use crate::analysis::counted::{Counted, is_plain};
use crate::analysis::dependence::{Reference, most_trips};
use crate::analysis::trip_count::ExitTest;
use bowyer_ir::{Block, Function, Operand, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Limits on what lies between the loops and in each, which bound the time.
const MOST_BLOCKS: usize = 3;
const MOST_INSTRUCTIONS: usize = 64;

pub type ByPreheader<'a> = FxHashMap<Block, &'a Counted<'a>>;

pub struct Pair<'a> {
    pub first: &'a Counted<'a>,
    pub second: &'a Counted<'a>,
    /// The blocks that lead straight from one to the other.
    pub between: Vec<Block>,
    /// The values that the second loop needs. Those that are computed in between move before the first.
    pub early: FxHashSet<Value>,
}

impl<'a> Pair<'a> {
    pub fn new(
        function: &Function,
        first: &'a Counted<'a>,
        loops: &ByPreheader<'a>,
        context: &Context,
    ) -> Option<Self> {
        let between = straight_run(function, first.exit.to, context);
        let second = *loops.get(between.last()?)?;
        let blocks = between
            .iter()
            .copied()
            .chain([first.header(), second.header()]);
        let is_small = |block| function.blocks[block].insts.len() <= MOST_INSTRUCTIONS;
        if !blocks.into_iter().all(is_small) || !run_equally_often(first, second, context) {
            return None;
        }
        let early = needed_values(function, second, &between);
        let pair = Pair {
            first,
            second,
            between,
            early,
        };
        (pair.keeps_promises(function, context)
            && pair.keeps_values(function, context)
            && pair.keeps_memory(function, context))
        .then_some(pair)
    }

    /// Each access of the first loop with each of the second, if one of the two is a store.
    pub fn conflicts(&self) -> impl Iterator<Item = (&Reference, &Reference)> {
        conflicts(&self.first.references, &self.second.references)
    }

    /// Whether the fused loop may have the `restrict` pointers of both. Two loops that name the same
    /// pointer could lie in different executions of its scope, unless all around them lies in one.
    fn keeps_promises(&self, function: &Function, context: &Context) -> bool {
        let flow = context.flow(function);
        let around = flow.loops[self.first.induction.id].parent;
        let hints = around.map(|it| function.loop_hints(flow.loops[it].header, flow.latches(it)));
        let lasting = function.restrict_once | hints.map_or(0, |it| it.restrict);
        let respects = |one: &Counted, other: &Counted| {
            let mut named = other.induction.insts(function).map(|it| it.restrictions);
            named.all(|it| (it.through | it.avoids) & one.back.hints.restrict & !lasting == 0)
        };
        respects(self.first, self.second) && respects(self.second, self.first)
    }

    /// Whether the second loop needs nothing from the first, and all in between can move.
    fn keeps_values(&self, function: &Function, context: &Context) -> bool {
        let data = &function.blocks[self.first.header()];
        let results = data.insts.iter().flat_map(|it| &it.results);
        let mut between = self
            .between
            .iter()
            .flat_map(|&it| &function.blocks[it].insts);
        !data
            .params
            .iter()
            .chain(results)
            .any(|it| self.early.contains(it))
            && between.all(|it| is_plain(it, context))
    }

    /// Whether all accesses that may touch the same bytes keep their order.
    fn keeps_memory(&self, function: &Function, context: &Context) -> bool {
        let dependences = context.dependences(function);
        let between =
            (self.between.iter()).flat_map(|&it| dependences.references(function, it, None));
        let is_early = |it: &Reference| {
            !it.is_store()
                && it
                    .value
                    .as_value()
                    .is_some_and(|it| self.early.contains(&it))
        };
        let (early, late): (Vec<_>, Vec<_>) = between.partition(is_early);
        let passing = (conflicts(&early, &self.first.references))
            .chain(conflicts(&early, &late))
            .chain(conflicts(&late, &self.second.references));
        let is_reversed =
            |(a, b): (&Reference, &Reference)| b.footprint.overlap(&a.footprint, 1).is_some();
        !passing
            .into_iter()
            .any(|(a, b)| a.footprint.pointees.intersects(&b.footprint.pointees))
            && !self.conflicts().any(is_reversed)
    }
}

pub fn conflicts<'r>(
    these: &'r [Reference],
    those: &'r [Reference],
) -> impl Iterator<Item = (&'r Reference, &'r Reference)> {
    let pairs = these
        .iter()
        .flat_map(move |a| those.iter().map(move |b| (a, b)));
    pairs.filter(|(a, b)| a.is_store() || b.is_store())
}

/// The blocks from `start` on that have one way in, without arguments, and end with a jump.
pub fn straight_run(function: &Function, start: Block, context: &Context) -> Vec<Block> {
    let (flow, mut run, mut block) = (context.flow(function), Vec::new(), start);
    while run.len() < MOST_BLOCKS
        && flow.cfg.predecessors[block].len() == 1
        && function.blocks[block].params.is_empty()
        && let Terminator::Jump(edge) = &function.blocks[block].terminator
    {
        run.push(std::mem::replace(&mut block, edge.to));
    }
    run
}

/// What the loop reads, and what that is computed from in these blocks before it.
fn needed_values(function: &Function, of: &Counted, blocks: &[Block]) -> FxHashSet<Value> {
    let values =
        |operands: &[Operand]| Vec::from_iter(operands.iter().filter_map(|it| it.as_value()));
    let read = of.induction.insts(function).map(|it| &it.args[..]);
    let mut needed = FxHashSet::from_iter(
        read.chain([&of.entry.args[..], &of.back.args])
            .flat_map(values),
    );
    for inst in blocks
        .iter()
        .flat_map(|&it| &function.blocks[it].insts)
        .rev()
    {
        if inst.results.iter().any(|it| needed.contains(it)) {
            needed.extend(values(&inst.args));
        }
    }
    needed
}

pub fn run_equally_often(first: &Counted, second: &Counted, context: &Context) -> bool {
    let (Some(a), Some(b)) = (&first.induction.test, &second.induction.test) else {
        return false;
    };
    if a.trips().is_some() || b.trips().is_some() {
        return a.trips() == b.trips();
    }
    let memory = context.costs().map_or(u32::MAX, |it| it.memory);
    // The coarser counter could wrap round to its limit early, but not before the other loop has faulted.
    let is_multiple = |fine: &ExitTest, coarse: &ExitTest, accesses: &[Reference]| {
        let (step, coarse_step) = (fine.step.unsigned_abs(), coarse.step.unsigned_abs());
        let cannot_wrap =
            || most_trips(accesses, memory).is_some_and(|it| it.checked_mul(coarse_step).is_some());
        let scaled = fine
            .distance()
            .map(|it| it.times((coarse_step / step) as i32));
        coarse_step % step == 0
            && scaled.is_some_and(|it| Some(it) == coarse.distance())
            && (step == coarse_step || cannot_wrap())
    };
    (a.op, a.step, &a.start, &a.limit) == (b.op, b.step, &b.start, &b.limit)
        || is_multiple(a, b, &first.references)
        || is_multiple(b, a, &second.references)
}
