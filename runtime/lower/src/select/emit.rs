//! Turns the covers that are needed into the operations of their blocks.

use super::grammar::missing;
use super::joint::{Joiner, Results};
use super::selector::Selector;
use crate::unsupported::Unsupported;
use bowyer_machine::lir::{self, Alternative, Block, Value};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use std::ops::Range;

/// A block, with the range of its nodes.
pub type Span = (Block, Range<usize>);

impl Selector<'_, '_> {
    /// Gives the results of the operations that may go if nothing needs them.
    pub(super) fn emit(&mut self, spans: &[Span]) -> Result<EntitySet<Value>, Unsupported> {
        let mut needed = self.required.clone();
        needed.extend(self.exits.iter().copied());
        let mut reduced = self.labeller.dag.reduce(&mut needed);
        if !self.target.grammar.joint.is_empty() {
            self.join(spans, needed);
            needed = self.required.clone();
            needed.extend(self.exits.iter().copied());
            reduced = self.reduce_joined(&mut needed);
        }
        reduced.map_err(|node| self.uncovered(node))?;
        let mut optional = EntitySet::new();
        for (block, span) in spans.iter().cloned() {
            for node in span.map(Value::new).filter(|&node| needed.contains(node)) {
                let Some(operation) = self.take_operation(node) else {
                    continue;
                };
                if !self.required.contains(node)
                    && operation.results().all(|it| !self.required.contains(it))
                {
                    optional.extend(operation.results());
                }
                self.output.blocks[block].operations.push(operation);
            }
        }
        Ok(optional)
    }

    fn join(&mut self, spans: &[Span], needed: EntitySet<Value>) {
        let (rules, blocks) = (self.labeller.rules.joint(), &self.output.blocks);
        let mut exits = SecondaryMap::<Value, u32>::new();
        self.exits.iter().for_each(|&node| exits[node] += 1);
        let counters = counters(blocks);
        let mut joiner = Joiner {
            dag: &mut self.labeller.dag,
            target: self.target,
            needed,
            is_kept: &|node| self.required.contains(node) || exits[node] > 0,
            may_end_block: &|node| exits[node] == 1 && counters.contains(node),
            users: SecondaryMap::new(),
            hosts: SecondaryMap::new(),
            results: std::mem::take(&mut self.results),
        };
        joiner.find_users();
        for (_, span) in spans {
            joiner.join_block(span.clone(), &rules);
        }
        self.results = joiner.results;
    }

    /// As `Dag::reduce`, where a node may be defined by the cover of a later one.
    fn reduce_joined(&self, needed: &mut EntitySet<Value>) -> Result<(), Value> {
        let mut hosts = SecondaryMap::<Value, Option<Value>>::new();
        for (&host, results) in &self.results {
            results
                .iter()
                .for_each(|&result| hosts[result] = Some(host));
        }
        let (mut pending, mut uncovered) = (Vec::from_iter(needed.iter()), None);
        while let Some(node) = pending.pop() {
            let data = &self.labeller.dag.nodes[node];
            if !data.is_covered() && hosts[node].is_none() && !self.results.contains_key(&node) {
                uncovered = Some(uncovered.map_or(node, |it: Value| it.min(node)));
            }
            let inputs = data.covers.iter().take(1).flat_map(Alternative::values);
            pending.extend(inputs.chain(hosts[node]).filter(|&it| needed.insert(it)));
        }
        uncovered.map_or(Ok(()), Err)
    }

    /// A node that is no host stands for its cover's first result, and nothing reads the others.
    fn take_operation(&mut self, node: Value) -> Option<lir::Operation> {
        let mut alternatives = std::mem::take(&mut self.labeller.dag.nodes[node].covers);
        let isa = &self.target.isa;
        let storages = |form: &Alternative| {
            isa.operation(form.opcode)
                .meaning
                .results
                .iter()
                .map(|it| it.storage)
        };
        let first = alternatives.first()?.clone();
        alternatives.retain(|form| storages(form).eq(storages(&first)));
        let mut results = self.results.remove(&node).unwrap_or_else(|| {
            let values = (0..storages(&first).len()).map(|index| match index {
                0 => node,
                _ => self.labeller.dag.opaque(None),
            });
            values.collect::<Results>()
        });
        let has_result = isa.operation(first.opcode).has_result();
        Some(lir::Operation {
            alternatives,
            result: has_result.then(|| results.remove(0)),
            outputs: results.into_iter().collect(),
            location: self.locations[node.index()],
            footprint: self.footprints.remove(&node),
        })
    }

    fn uncovered(&self, node: Value) -> Unsupported {
        let shape = self.labeller.dag.nodes[node].shape.as_ref();
        let shape = shape.expect("only a node with a shape needs a cover");
        let message = missing::for_operator(self.target, shape.operator, shape.data_type);
        Unsupported::at(self.locations[node.index()], message)
    }
}

/// The values that go round a loop of one block which is entered only from blocks with no other
/// successor. Those blocks can put the first value in the register that the loop's branch writes.
fn counters(blocks: &cranelift_entity::PrimaryMap<Block, lir::BlockData>) -> EntitySet<Value> {
    let mut has_shared_entry = EntitySet::new();
    for (block, data) in blocks.iter().filter(|it| it.1.exit.edges().count() > 1) {
        has_shared_entry.extend(data.exit.edges().map(|it| it.to).filter(|&to| to != block));
    }
    let loops = blocks.iter().filter(|it| !has_shared_entry.contains(it.0));
    let back_edges =
        loops.flat_map(|(block, data)| data.exit.edges().filter(move |it| it.to == block));
    let mut counters = EntitySet::new();
    counters.extend(back_edges.flat_map(|edge| edge.arguments.iter().copied()));
    counters
}
