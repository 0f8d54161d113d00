//! Writes one copy of a loop's body, with the inner loops that it has.

use super::arrange::Fields;
use super::emitter::{Emitter, Group, Key};
use crate::vector::graph::{Kind, NodeId, Store, Target};
use crate::vector::recurrences::{Class, Recurrences};
use bowyer_ir::{Binary, Block, Edge, LoopHints, Operand, Terminator};
use rustc_hash::FxHashMap;

impl Emitter<'_, '_> {
    /// Starts in the current block, and leaves the last one open. Returns each block's copy.
    /// `safe_distance` is what the copies of inner loops may promise.
    pub fn write_group(
        &mut self,
        group: Group,
        recurrences: &Recurrences,
        safe_distance: u16,
    ) -> Option<FxHashMap<Block, Block>> {
        self.start(group, recurrences);
        let region = self.region;
        let mut copies = FxHashMap::from_iter([(region.header(), self.code.block)]);
        copies.extend(
            region.blocks[1..]
                .iter()
                .map(|&it| (it, self.code.add_block())),
        );
        for &block in &region.blocks {
            self.code.block = copies[&block];
            self.parts.clear();
            if block != region.header() {
                self.add_params(block);
            }
            region.function.blocks[block]
                .insts
                .iter()
                .for_each(|inst| _ = self.copy(inst));
            let stores = self.graph.stores.iter().filter(|it| it.block == block);
            let (sunk, stores): (Vec<_>, Vec<_>) =
                stores.partition(|it| safe_distance > 0 && self.may_sink(it));
            self.write_block(block, &stores)?;
            if block != region.latch() {
                self.end_block(block, &copies, &sunk, safe_distance)?;
            }
        }
        (0..self.graph.reductions.len()).try_for_each(|index| self.accumulate(index))?;
        self.advance(recurrences)?;
        Some(copies)
    }

    fn start(&mut self, group: Group, recurrences: &Recurrences) {
        self.group = group;
        self.entered = self.state.clone();
        let region = self.region;
        self.scalars
            .retain(|&value, _| region.is_inner_loop() && !region.is_varying(value.into()));
        self.fields.clear();
        self.lanes.clear();
        self.loaded.clear();
        for recurrence in recurrences
            .all
            .iter()
            .filter(|it| matches!(it.kind, Class::Induction(_)))
        {
            let value = self.current(Key::Induction(recurrence.param), |_| recurrence.initial);
            self.scalars.insert(recurrence.param, value);
        }
    }

    /// All its loads, and then all its stores.
    pub fn write_block(&mut self, block: Block, stores: &[&Store]) -> Option<()> {
        // What other blocks read must be computed where the source has it.
        let is_alone = self.region.blocks.len() == 1;
        for (id, node) in self
            .graph
            .live_nodes()
            .filter(|it| it.1.block == block && !it.1.is_flexible())
        {
            if !is_alone
                || matches!(
                    node.kind,
                    Kind::Load(_) | Kind::Gather(_) | Kind::Previous(_)
                )
            {
                match node.width {
                    Some(_) => _ = self.fields(id)?,
                    None => (0..self.group.count * node.members)
                        .try_for_each(|lane| self.lane(id, lane).map(drop))?,
                }
            }
        }
        self.store_all(stores)
    }

    fn advance(&mut self, recurrences: &Recurrences) -> Option<()> {
        self.advance_variables()?;
        for (id, node) in self.graph.live_nodes() {
            if matches!(node.kind, Kind::Previous(_)) && node.width.is_none() {
                let last = self.lane(node.args[0], self.group.count - 1)?;
                self.update(Key::Node(id, 0), last);
            }
        }
        self.code.location = self.region.location();
        let count = self.group.count as i32;
        for recurrence in &recurrences.all {
            if let Class::Induction(step) = &recurrence.kind {
                let (key, step) = (
                    Key::Induction(recurrence.param),
                    self.code.expand(&step.times(count)),
                );
                let next = self.code.scalar(Binary::Add, self.state[&key], step);
                self.update(key, next);
            }
        }
        let first = self.inherited(Key::Iteration, |_| Operand::ZERO);
        let next = self.code.offset(first, count);
        self.update(Key::Iteration, next);
        Some(())
    }

    fn phis(&self, block: Block) -> Vec<NodeId> {
        let phis = self
            .graph
            .live_nodes()
            .filter(|it| it.1.block == block && matches!(it.1.kind, Kind::Phi));
        phis.map(|it| it.0).collect()
    }

    /// The scalars of the first iteration come first, and then the lanes.
    fn add_params(&mut self, block: Block) {
        let function = self.region.function;
        for &param in &function.blocks[block].params {
            let copy = self.code.add_param(self.code.block, function.values[param]);
            self.scalars.insert(param, copy);
        }
        for id in self.phis(block) {
            let (node, width) = (&self.graph.nodes[id], self.own_width(id));
            if width == 0 {
                for lane in 0..self.group.count {
                    self.lanes
                        .insert((id, lane), self.code.add_param(self.code.block, node.ty));
                }
                continue;
            }
            let (ty, count) = (
                self.code.machine.shape(width).into(),
                self.arrangement(1, width).len(),
            );
            let parts =
                Vec::from_iter((0..count).map(|_| self.code.add_param(self.code.block, ty)));
            let extension = (node.demand > 8 * u32::from(width)).then_some(node.signed);
            self.fields.insert(
                id,
                Fields {
                    places: self.places(&parts, 1, width),
                    size: width,
                    extension,
                },
            );
        }
    }

    /// Whether each iteration of an inner loop stores to the same bytes, so that only the last need.
    fn may_sink(&self, store: &Store) -> bool {
        let (Target::Stream(elements), None) = (&store.target, store.guard) else {
            return false;
        };
        let steps = self.streams.streams[elements.stream]
            .path
            .iter()
            .flat_map(|it| it.inner.first());
        steps.into_iter().any(|(index, step)| {
            self.region.inductions[*index].is_one_block() && step.as_constant() == Some(0)
        })
    }

    fn end_block(
        &mut self,
        block: Block,
        copies: &FxHashMap<Block, Block>,
        sunk: &[&Store],
        safe_distance: u16,
    ) -> Option<()> {
        let data = &self.region.function.blocks[block];
        let (mut terminator, own) = (data.terminator.clone(), self.code.block);
        if let Terminator::Branch { condition, .. } = &mut terminator {
            *condition = self.scalar(*condition)?;
        }
        for (index, edge) in terminator.edges_mut().enumerate() {
            let (to, hints) = (edge.to, edge.hints);
            *edge = Edge::new(copies[&to], self.arguments(block, index, edge)?);
            if to == block {
                edge.hints = LoopHints {
                    safe_distance,
                    // Its lanes may belong to different executions of a scope within the outer loop.
                    restrict: hints.restrict & self.region.back_edge().hints.restrict,
                    ..hints
                };
            } else if !sunk.is_empty() {
                self.code.block = self.code.add_block();
                self.store_all(sunk)?;
                let onward = std::mem::replace(edge, Edge::to(self.code.block));
                self.code.function.blocks[self.code.block].terminator = Terminator::Jump(onward);
                self.code.block = own;
                self.parts.clear();
            }
        }
        let copy = &mut self.code.function.blocks[own];
        (copy.terminator, copy.location) = (terminator, data.location);
        Some(())
    }

    fn arguments(&mut self, from: Block, index: usize, edge: &Edge) -> Option<Vec<Operand>> {
        // A scalar that could not be copied is not needed.
        let scalar = |&it: &Operand| {
            self.scalar(it)
                .unwrap_or(Operand::Const(self.code.type_of(it), 0))
        };
        let mut args = Vec::from_iter(edge.args.iter().map(scalar));
        for phi in self.phis(edge.to) {
            let arg = self
                .graph
                .passes
                .iter()
                .find(|it| (it.0, it.1, it.2) == (from, index, phi))?
                .3;
            match self.own_width(phi) {
                0 => (0..self.group.count)
                    .try_for_each(|lane| self.lane(arg, lane).map(|it| args.push(it)))?,
                width => args.extend(self.parts(arg, width)?),
            }
        }
        Some(args)
    }
}
