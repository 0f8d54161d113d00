//! Builds the lane graph, from its roots down.

use super::graph::*;
use super::machine::Machine;
use super::recurrences::{Chain, Choice, Class, Recurrences};
use super::region::Region;
use super::rewrite::{self, Place};
use super::shapes::Shapes;
use super::streams::{Position, Streams};
use crate::analysis::effects::ordinary_access;
use crate::analysis::range::Range;
use bowyer_ir::{Binary, Block, Inst, Location, Op, Operand, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

pub struct Builder<'r, 'a> {
    pub graph: Graph,
    /// The loads that the graph has taken over.
    pub loads: Vec<Position>,
    region: &'r Region<'a>,
    streams: &'r Streams,
    machine: Machine<'r>,
    recurrences: Option<&'r Recurrences>,
    /// Present if like statements are packed together.
    shapes: Option<&'r Shapes>,
    nodes: FxHashMap<Pack, NodeId>,
    /// The phis whose arguments are yet to be built.
    open: Vec<(Value, NodeId)>,
}

impl<'r, 'a> Builder<'r, 'a> {
    pub fn new(
        region: &'r Region<'a>,
        streams: &'r Streams,
        machine: Machine<'r>,
        shapes: Option<&'r Shapes>,
    ) -> Self {
        Builder {
            graph: Graph::default(),
            loads: Vec::new(),
            region,
            streams,
            machine,
            recurrences: None,
            shapes,
            nodes: FxHashMap::default(),
            open: Vec::new(),
        }
    }

    /// `None` if the statements that seemed alike are not.
    pub fn of_loop(mut self, recurrences: &'r Recurrences, most_trips: u32) -> Option<Graph> {
        self.recurrences = Some(recurrences);
        for (id, stream) in self.streams.streams.iter().filter(|it| it.1.is_store) {
            if !(self.region.is_inner_loop() && stream.stride == Some(0)) {
                self.add_stores(id)?;
            }
        }
        let mut outputs: Vec<Operand> = self.region.outputs().collect();
        for recurrence in &recurrences.all {
            match &recurrence.kind {
                Class::Reduction(chain) => self.add_chain(recurrence.param, chain)?,
                Class::Sequential => {
                    outputs.push(recurrence.next);
                    continue;
                }
                Class::Induction(_) | Class::Chosen(_) => {}
            }
            outputs.retain(|&it| it != recurrence.next);
        }
        for (index, choice) in recurrences.choices.iter().enumerate() {
            self.add_selection(index, choice, most_trips)?;
        }
        for output in outputs
            .into_iter()
            .filter(|&it| self.region.affine(it).is_none())
        {
            let node = self.single(output)?;
            self.graph.outputs.push((output, node));
        }
        while let Some((param, node)) = self.open.pop() {
            self.close(param, node)?;
        }
        Some(self.graph)
    }

    pub fn add_stores(&mut self, id: StreamId) -> Option<()> {
        let stream = &self.streams.streams[id];
        let stored = |member: &super::streams::Member| (member.parts.stored, member.parts.guard);
        let key = |index: usize| {
            let (value, guard) = stored(&stream.accesses[index]);
            self.shapes.map(|it| {
                (
                    value.map(|value| it.of(value)),
                    guard.map(|guard| it.of(guard)),
                )
            })
        };
        for class in classes(stream.accesses.len(), key) {
            let members = Vec::from_iter(class.iter().map(|&it| &stream.accesses[it]));
            let (parts, place) = (members[0].parts, (stream.block, members[0].location));
            let positions = Vec::from_iter(members.iter().map(|it| (stream.block, it.index)));
            let mut value = self.node(members.iter().filter_map(|it| it.parts.stored).collect())?;
            let mut guard = match parts.guard {
                Some(_) => Some(self.flag(
                    members.iter().filter_map(|it| it.parts.guard).collect(),
                    place,
                )?),
                None => None,
            };
            if let Some((flag, old)) =
                guard.and_then(|it| Some((it, self.loaded_beside(&positions, value)?)))
            {
                (value, guard) = (
                    self.graph.operation(Op::Select, &[flag, value, old], place),
                    None,
                );
            }
            let target = match self.elements(&positions, parts.access) {
                Some(elements) => Target::Stream(elements),
                None => Target::Scatter(
                    parts.access,
                    [
                        self.single(parts.address[0])?,
                        self.single(parts.address[1])?,
                    ],
                ),
            };
            let (block, location) = place;
            self.graph.stores.push(Store {
                target,
                value,
                guard,
                block,
                location,
            });
        }
        Some(())
    }

    /// What conditional stores would overwrite, if the loop loads that anyway and they may write it back.
    fn loaded_beside(&mut self, stores: &[Position], value: NodeId) -> Option<NodeId> {
        let function = self.region.function;
        let loaded = |&it: &Position| {
            let (block, index) = self.streams.load_beside(it)?;
            Some(Operand::from(
                function.blocks[block].insts[index].results[0],
            ))
        };
        let pack: Pack = stores.iter().map(loaded).collect::<Option<_>>()?;
        let ty = self.graph.nodes[value].ty;
        // The load may be speculated, and then no promise keeps another store from its bytes.
        let stores = self.streams.streams.values().filter(|it| it.is_store);
        let suits = self.machine.may_write_back
            && stores.count() == 1
            && self.region.is_inner_loop()
            && pack.iter().all(|&it| function.type_of(it) == ty);
        suits.then(|| self.node(pack))?
    }

    /// The condition as 1 or 0, which any lane can hold.
    fn flag(&mut self, pack: Pack, place: (Block, Location)) -> Option<NodeId> {
        let node = self.node(pack)?;
        let Range { min, max, .. } = self.graph.nodes[node].range;
        Some(match min >= 0 && max <= 1 {
            true => node,
            false => self.graph.with_constant(Binary::Ne, node, 0, place),
        })
    }

    fn add_chain(&mut self, total: Value, chain: &Chain) -> Option<()> {
        let demand = match chain.after {
            Some(Op::Extend { bits, .. }) => bits.into(),
            _ => 32,
        };
        self.add_reduction(total, chain.op, &chain.terms, demand)
    }

    pub fn add_reduction(
        &mut self,
        total: Value,
        op: Binary,
        terms: &[(Operand, bool)],
        demand: u32,
    ) -> Option<()> {
        let reduction = self.reduction(total, op, terms, demand)?;
        if self.region.function.values[total] != Type::I64 {
            self.graph.reductions.push(reduction);
            return Some(());
        }
        let is_narrow = |it: &Term| bits_to_hold(self.graph.nodes[it.node].range) <= 32;
        let is_narrow = reduction.terms.iter().all(is_narrow);
        let mut add = |of: &Reduction, part: &dyn Fn(&mut Graph, NodeId, Place) -> NodeId| {
            let mut reduction = of.clone();
            for term in &mut reduction.terms {
                let node = &self.graph.nodes[term.node];
                let place = (node.block, node.location);
                term.node = part(&mut self.graph, term.node, place);
            }
            self.graph.reductions.push(reduction.clone());
            reduction
        };
        let shifted = |op, count: u32| {
            move |graph: &mut Graph, it, place| graph.with_constant(op, it, count.into(), place)
        };
        if is_narrow {
            add(&reduction, &|_, it, _| it);
            add(&reduction, &shifted(Binary::ShrS, HIGH_SHIFT));
        } else {
            let low = add(&reduction, &Graph::low_word);
            add(&low, &shifted(Binary::ShrU, HIGH_SHIFT));
            add(&reduction, &shifted(Binary::ShrS, 32));
        }
        Some(())
    }

    fn reduction(
        &mut self,
        total: Value,
        op: Binary,
        terms: &[(Operand, bool)],
        demand: u32,
    ) -> Option<Reduction> {
        let mut terms = terms.to_vec();
        terms.sort_by_key(|it| self.shapes.map(|shapes| shapes.first_offset(it.0)));
        let key = |index: usize| {
            self.shapes
                .map(|it| (it.of(terms[index].0), terms[index].1))
        };
        let classes = classes(terms.len(), key);
        let term = |class: Vec<usize>| {
            let node = self.node(class.iter().map(|&it| terms[it].0).collect())?;
            Some(Term {
                node,
                is_negated: terms[class[0]].1,
                fused: None,
            })
        };
        let terms = classes.into_iter().map(term).collect::<Option<_>>()?;
        let location = self
            .region
            .definition(total.into())
            .map_or(self.region.location(), |it| it.location);
        Some(Reduction {
            total,
            op,
            terms,
            demand,
            location,
        })
    }

    fn add_selection(&mut self, index: usize, choice: &Choice, most_trips: u32) -> Option<()> {
        let place = (self.region.latch(), self.region.location());
        let [none, last] = [u32::MAX, most_trips.min(i32::MAX as u32)]
            .map(|it| Range::constant(Type::I32, it.into()));
        let range = Range::full(Type::I32)
            .satisfying(Binary::GeS, none)
            .satisfying(Binary::LeS, last);
        let [now, when] = [Kind::Iteration, Kind::Variable(Operand::i32(-1))].map(|kind| {
            self.graph.nodes.push(Node::new(
                kind,
                Type::I32,
                range,
                (self.region.header(), place.1),
            ))
        });
        let mut args = [self.single(choice.condition)?, now, when];
        args[1..].rotate_left(usize::from(!choice.if_true));
        self.graph.nodes[when].args = smallvec![self.graph.operation(Op::Select, &args, place)];
        let mut selection = Selection {
            key: None,
            keeps_first: choice.keeps_first,
            when,
            payloads: Vec::new(),
        };
        for member in self
            .recurrences?
            .all
            .iter()
            .filter(|it| matches!(it.kind, Class::Chosen(own) if own == index))
        {
            let node = self.single(member.param.into())?;
            match choice.key.filter(|it| it.0 == member.param) {
                Some((param, op)) => selection.key = Some((param, node, op)),
                None => selection.payloads.push((member.param, node)),
            }
        }
        self.graph.selections.push(selection);
        Some(())
    }

    /// Gives a phi its arguments.
    fn close(&mut self, param: Value, node: NodeId) -> Option<()> {
        if let Some(recurrence) = self.recurrences?.of(param) {
            let next = self.single(recurrence.next)?;
            self.graph.nodes[node].args.push(next);
            return Some(());
        }
        let (function, block) = (self.region.function, self.graph.nodes[node].block);
        let position = function.blocks[block]
            .params
            .iter()
            .position(|&it| it == param)?;
        for &from in &self.region.blocks {
            let edges = function.blocks[from].terminator.edges().enumerate();
            for (index, edge) in edges.filter(|it| it.1.to == block) {
                let arg = self.single(edge.args[position])?;
                self.graph.nodes[node].args.push(arg);
                self.graph.passes.push((from, index, node, arg));
            }
        }
        Some(())
    }

    fn single(&mut self, operand: Operand) -> Option<NodeId> {
        self.node(smallvec![operand])
    }

    fn node(&mut self, pack: Pack) -> Option<NodeId> {
        if let Some(&known) = self.nodes.get(&pack) {
            return Some(known);
        }
        let (region, first) = (self.region, pack[0]);
        let ty = region.function.type_of(first);
        pack.iter()
            .all(|&it| region.function.type_of(it) == ty)
            .then_some(())?;
        let range = pack
            .iter()
            .map(|&it| region.range(it))
            .reduce(Range::union)?;
        let block = region.site(first).map_or(region.header(), |it| it.block);
        let location = region
            .definition(first)
            .map_or(region.location(), |it| it.location);
        let mut node = Node::new(Kind::Uniform(pack.clone()), ty, range, (block, location));
        node.members = pack.len();
        let is_straight = region.induction.is_none();
        let is_repeated = pack.iter().all(|&it| it == first);
        let id = if !pack.iter().any(|&it| region.is_varying(it)) || is_straight && is_repeated {
            // Neighbours in memory are better loaded as a vector, even if they never change.
            let is_loaded = !is_repeated
                && region
                    .definition(first)
                    .is_some_and(|it| matches!(it.op, Op::Load(_)));
            (is_loaded
                .then(|| self.computed(&pack, node.clone()))
                .flatten())
            .unwrap_or_else(|| self.graph.nodes.push(node))
        } else if let Some(step) = self.common_step(&pack) {
            node.kind = Kind::Strided(pack.clone(), step);
            self.graph.nodes.push(node)
        } else if let ([Operand::Value(param)], None) = (&pack[..], region.definition(first)) {
            self.phi(*param, node)?
        } else {
            let computed = self.computed(&pack, node.clone());
            computed.or_else(|| is_straight.then(|| self.graph.nodes.push(node)))?
        };
        self.nodes.insert(pack, id);
        Some(id)
    }

    fn common_step(&self, pack: &Pack) -> Option<crate::analysis::polynomial::Polynomial> {
        let is_word = self.region.function.type_of(pack[0]) == Type::I32;
        let mut steps = pack
            .iter()
            .map(|&it| self.region.affine(it).map(|it| it.step));
        let first = steps.next().flatten().filter(|_| is_word)?;
        steps.all(|it| it.as_ref() == Some(&first)).then_some(first)
    }

    fn phi(&mut self, param: Value, mut node: Node) -> Option<NodeId> {
        node.kind = match self.recurrences?.of(param) {
            None => Kind::Phi,
            Some(it) if matches!(it.kind, Class::Chosen(_)) => Kind::Variable(it.initial),
            Some(it) => {
                node.block = self.region.site(it.next).map_or(node.block, |it| it.block);
                Kind::Previous(it.initial)
            }
        };
        let id = self.graph.nodes.push(node);
        self.open.push((param, id));
        Some(id)
    }

    /// The node for instructions that are all alike.
    fn computed(&mut self, pack: &Pack, mut node: Node) -> Option<NodeId> {
        let site = |&it: &Operand| {
            self.region
                .site(it)
                .filter(|it| it.block == node.block)?
                .inst
        };
        let insts: Vec<(usize, &Inst)> = pack.iter().map(site).collect::<Option<_>>()?;
        let first = insts[0].1;
        insts
            .iter()
            .all(|it| it.1.op == first.op && it.1.results.len() == 1)
            .then_some(())?;
        let is_straight = self.region.induction.is_none();
        node.kind = match first.memory_op() {
            Some(parts) => {
                let positions = Vec::from_iter(insts.iter().map(|it| (node.block, it.0)));
                // In an inner loop, a test beforehand shows that guarded loads cannot fault.
                let is_safe = insts.iter().all(|it| ordinary_access(it.1).is_some())
                    && (parts.guard.is_none() || self.region.is_inner_loop());
                if let Some(elements) = is_safe
                    .then(|| self.elements(&positions, parts.access))
                    .flatten()
                {
                    self.loads.extend(positions);
                    node.kind = Kind::Load(elements);
                    return Some(self.graph.nodes.push(node));
                }
                (!is_straight).then_some(Kind::Gather(parts.access))?
            }
            None if is_straight && !rewrite::is_lanewise(first, self.region.function) => {
                return None;
            }
            None => Kind::Op(first.op.clone()),
        };
        let operands = Vec::from_iter(insts.iter().map(|it| self.in_order(it.1)));
        for index in 0..first.args.len() {
            node.args
                .push(self.node(operands.iter().map(|it| it[index]).collect())?);
        }
        Some(rewrite::add(&mut self.graph, node, self.machine))
    }

    /// The operands, in an order that is the same for like instructions.
    fn in_order(&self, inst: &Inst) -> Pack {
        let mut args = inst.args.clone();
        if let (Op::Binary(op), Some(shapes)) = (&inst.op, self.shapes)
            && op.swapped() == Some(*op)
            && args[1].as_const().is_none()
        {
            args.sort_by_key(|&it| (shapes.of(it), shapes.first_offset(it)));
        }
        args
    }

    fn elements(&mut self, positions: &[Position], access: bowyer_ir::Access) -> Option<Elements> {
        let elements = self.streams.elements(positions, access)?;
        self.graph
            .anchors
            .entry(elements.stream)
            .or_insert(positions[0].1);
        Some(elements)
    }
}

/// Groups the indices that have equal keys. One without a key stays alone.
fn classes<K: PartialEq>(count: usize, key: impl Fn(usize) -> Option<K>) -> Vec<Vec<usize>> {
    const MOST_MEMBERS: usize = 64;
    let mut classes: Vec<(Option<K>, Vec<usize>)> = Vec::new();
    for (index, own) in (0..count).map(|it| (it, key(it))) {
        match classes
            .iter_mut()
            .find(|it| own.is_some() && it.0 == own && it.1.len() < MOST_MEMBERS)
        {
            Some(class) => class.1.push(index),
            None => classes.push((own, vec![index])),
        }
    }
    classes.into_iter().map(|it| it.1).collect()
}
