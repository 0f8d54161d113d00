//! Recognises loops that differ only in the names of their values, so that one's kernel serves another.

use super::body::{Body, LoopEdge};
use super::kernel::Kernel;
use crate::problem::{DependenceKind, Local, Task};
use rustc_hash::FxHashMap;

/// Pairs each value that one body's tasks read or write with its like in another.
#[derive(Default)]
pub struct Renaming {
    forward: FxHashMap<Local, Local>,
    backward: FxHashMap<Local, Local>,
}

impl Renaming {
    /// Returns nothing unless the two have the same tasks and edges, in the same order.
    pub fn between(from: &Body, to: &Body) -> Option<Self> {
        let mut this = Renaming::default();
        let outline = |it: &Body| (it.tasks.len(), it.edges.len(), it.branch);
        let mut tasks = from.tasks.values().zip(to.tasks.values());
        let mut edges = from.edges.iter().zip(&to.edges);
        let is_alike = outline(from) == outline(to)
            && tasks.all(|(own, other)| this.pair_tasks(own, other))
            && edges.all(|(own, other)| this.is_like_edge(own, other))
            && this.pair(&from.left_in_place, &to.left_in_place)
            && (this.forward.iter())
                .all(|(&own, &other)| this.is_like_value((from, own), (to, other)));
        is_alike.then_some(this)
    }

    pub fn apply(&self, kernel: &Kernel) -> Option<Kernel> {
        let mut kernel = kernel.clone();
        let entered = kernel.code.entry.iter_mut().map(|it| &mut it.value);
        let moved = kernel.code.moves.iter_mut().map(|it| &mut it.value);
        for value in entered.chain(moved) {
            *value = *self.forward.get(value)?;
        }
        Some(kernel)
    }

    /// Returns false if a value of either list already has another partner.
    fn pair(&mut self, own: &[Local], others: &[Local]) -> bool {
        own.len() == others.len()
            && own.iter().zip(others).all(|(&own, &other)| {
                *self.forward.entry(own).or_insert(other) == other
                    && *self.backward.entry(other).or_insert(own) == own
            })
    }

    fn pair_tasks(&mut self, own: &Task, other: &Task) -> bool {
        let outline = |it: &Task| {
            let flags = [it.can_speculate, it.may_fault, it.has_result_register];
            (it.effect, flags, it.access, it.anchor, it.operands.len())
        };
        outline(own) == outline(other)
            && own.choices == other.choices
            && self.pair(&own.results, &other.results)
            && self.pair(&own.uses, &other.uses)
            && (own.operands.iter().zip(&other.operands)).all(|(own, other)| self.pair(own, other))
    }

    fn is_like_edge(&self, own: &LoopEdge, other: &LoopEdge) -> bool {
        let mut renamed = *own;
        if let DependenceKind::Data { operand, .. } = &mut renamed.kind {
            *operand = self.forward[operand];
        }
        renamed == *other
    }

    fn is_like_value(&self, (from, own): (&Body, Local), (to, other): (&Body, Local)) -> bool {
        let outline = |body: &Body, value: Local| {
            let (data, producer) = (&body.block.values[value], body.producers[value]);
            let origin = producer.map(|it| (it.task, it.result, it.source.distance));
            let mut carried = body
                .producers
                .values()
                .flatten()
                .filter(|it| it.source.distance > 0);
            let is_carried = carried.any(|it| it.source.value == value);
            (data.class, data.width, data.state, origin, is_carried)
        };
        outline(from, own) == outline(to, other)
    }
}
