//! Computes the nodes, on demand: as vectors of any width, or one lane at a time.

use super::arrange::{Field, Fields};
use super::emitter::{Emitter, Key};
use crate::vector::graph::{Fused, Input, Kind, Node, NodeId};
use crate::vector::widths::operand_range;
use bowyer_ir::{Binary, Inst, MemoryOp, Op, Operand, Type, VectorOp};

impl Emitter<'_, '_> {
    /// The node's lanes at this width.
    pub fn parts(&mut self, id: NodeId, width: u8) -> Option<Vec<Operand>> {
        if let Some(known) = self.parts.get(&(id, width)) {
            return Some(known.clone());
        }
        let node = &self.graph.nodes[id];
        let parts = match node.kind {
            _ if node.width.is_none() && !node.is_flexible() => {
                self.built(id, width, |lane| lane)?
            }
            Kind::Uniform(_) => self.built(id, width, |lane| lane % node.members)?,
            Kind::Strided(..) | Kind::Iteration => self.counted(id, width)?,
            _ if is_identity(node, width) => self.parts(node.args[0], width)?,
            _ => {
                let mut fields = self.fields(id)?;
                let narrower = fields.size.max(self.base_width(node.members));
                // Scattered elements are brought together once, and then widened as any vector is.
                if narrower < width && !self.is_regular(&fields, node.members, width) {
                    let parts = self.parts(id, narrower)?;
                    fields = Fields {
                        places: self.places(&parts, node.members, narrower),
                        size: narrower,
                        ..fields
                    };
                }
                self.code.location = node.location;
                let arrangement = self.arrangement(node.members, width);
                let part = |lanes: Vec<Option<usize>>| {
                    let places = lanes.iter().map(|&it| fields.places[it?]).collect();
                    self.code.gather(&Fields { places, ..fields }, width)
                };
                arrangement.into_iter().map(part).collect()
            }
        };
        self.parts.insert((id, width), parts.clone());
        Some(parts)
    }

    /// Whether each part's values lie a lane apart, or side by side in one register.
    fn is_regular(&self, fields: &Fields, members: usize, width: u8) -> bool {
        self.arrangement(members, width).iter().all(|lanes| {
            let places = Vec::from_iter(lanes.iter().filter_map(|&it| fields.places[it?]));
            let is_spaced = places
                .windows(2)
                .all(|it| (it[0].byte + width) % self.size() == it[1].byte);
            is_spaced || places.windows(2).all(|it| it[0].plus(fields.size) == it[1])
        })
    }

    /// From scalars. `source` gives the lane whose value each lane has.
    fn built(
        &mut self,
        id: NodeId,
        width: u8,
        source: impl Fn(usize) -> usize,
    ) -> Option<Vec<Operand>> {
        let arrangement = self.arrangement(self.graph.nodes[id].members, width);
        let part = |lanes: Vec<Option<usize>>| {
            let first = lanes[0]?;
            let scalar = |lane: Option<usize>| self.word(id, source(lane.unwrap_or(first)));
            let scalars: Vec<_> = lanes.into_iter().map(scalar).collect::<Option<_>>()?;
            Some(match scalars.iter().all(|&it| it == scalars[0]) {
                true => self.code.splat(scalars[0], width),
                false => self.code.compute(
                    Op::Vector(VectorOp::Build),
                    &scalars,
                    self.code.machine.shape(width).into(),
                ),
            })
        };
        arrangement.into_iter().map(part).collect()
    }

    /// The low bits of a lane, as an `I32`.
    pub fn word(&mut self, id: NodeId, lane: usize) -> Option<Operand> {
        let scalar = self.lane(id, lane)?;
        Some(self.as_word(scalar))
    }

    fn as_word(&mut self, scalar: Operand) -> Operand {
        match self.code.type_of(scalar) {
            Type::I32 => scalar,
            Type::I64 => self
                .code
                .compute(Op::Convert { signed: false }, &[scalar], Type::I32),
            _ => self.code.compute(Op::Bitcast, &[scalar], Type::I32),
        }
    }

    /// The first iteration's values, plus a multiple of the step in each lane.
    fn counted(&mut self, id: NodeId, width: u8) -> Option<Vec<Operand>> {
        let members = self.graph.nodes[id].members;
        let (firsts, step) = (self.built(id, width, |lane| lane % members)?, self.step(id));
        let step = self.code.splat(step, width);
        let arrangement = self.arrangement(members, width);
        let part = |(first, lanes): (Operand, Vec<Option<usize>>)| {
            let iterations = self
                .code
                .numbers(width, |k| (lanes[k].unwrap_or(0) / members) as i32);
            let steps = self.code.lanewise(Binary::Mul, iterations, step, width);
            self.code.lanewise(Binary::Add, first, steps, width)
        };
        Some(firsts.into_iter().zip(arrangement).map(part).collect())
    }

    fn step(&mut self, id: NodeId) -> Operand {
        match &self.graph.nodes[id].kind {
            Kind::Strided(_, step) => self.code.expand(step),
            _ => Operand::i32(1),
        }
    }

    /// Where a vector node's lanes lie once it is computed.
    pub fn fields(&mut self, id: NodeId) -> Option<Fields> {
        if let Some(known) = self.fields.get(&id) {
            return Some(known.clone());
        }
        let (node, width) = (&self.graph.nodes[id], self.own_width(id));
        let (places, size, signed) = match node.kind {
            Kind::Load(ref elements) => (
                self.accessing(elements.stream, |it| it.load(id, elements))?,
                elements.access.bytes,
                elements.access.signed,
            ),
            Kind::Op(Op::Extend { signed, bits })
                if node.fused.is_none() && node.demand > bits.into() =>
            {
                let width = self
                    .own_width(node.args[0])
                    .max(self.base_width(node.members))
                    .max(bits / 8);
                let parts = self.parts(node.args[0], width)?;
                (self.places(&parts, node.members, width), bits / 8, signed)
            }
            _ => {
                let parts = self.compute(id, width)?;
                (self.places(&parts, node.members, width), width, node.signed)
            }
        };
        let extension = (node.demand > 8 * u32::from(size)).then_some(signed);
        let fields = Fields {
            places,
            size,
            extension,
        };
        self.fields.insert(id, fields.clone());
        Some(fields)
    }

    fn compute(&mut self, id: NodeId, width: u8) -> Option<Vec<Operand>> {
        let node = &self.graph.nodes[id];
        let count = self.arrangement(node.members, width).len();
        match (&node.kind, &node.fused) {
            (_, Some(fused)) => (0..count)
                .map(|part| self.apply(fused, part, None, node.location))
                .collect(),
            (Kind::Previous(initial), _) => self.previous(id, *initial, width),
            (&Kind::Variable(initial), _) => Some(
                (0..count)
                    .map(|part| self.variable(id, part, initial))
                    .collect(),
            ),
            _ if is_identity(node, width) => self.parts(node.args[0], width),
            (Kind::Op(op), _) => {
                let args: Vec<_> = node
                    .args
                    .iter()
                    .map(|&it| self.parts(it, width))
                    .collect::<Option<_>>()?;
                let op = self.lanewise(op, node, width)?;
                self.code.location = node.location;
                let shape = self.code.machine.shape(width);
                let part = |part: usize| {
                    let args =
                        Vec::from_iter(args.iter().map(|it| self.code.cast(it[part], shape)));
                    self.code.compute(op.clone(), &args, shape.into())
                };
                Some((0..count).map(part).collect())
            }
            _ => None,
        }
    }

    pub fn variable(&mut self, id: NodeId, part: usize, initial: Operand) -> Operand {
        let width = self.own_width(id);
        self.inherited(Key::Node(id, part), |code| code.splat(initial, width))
    }

    /// The operation on lanes that may be narrower than the scalars.
    fn lanewise(&self, op: &Op, node: &Node, width: u8) -> Option<Op> {
        use Binary::*;
        let op = match *op {
            Op::Binary(op) => op,
            Op::Float(op) => return Some(Op::Vector(VectorOp::Float(op))),
            Op::Select => return Some(Op::Vector(VectorOp::Select)),
            Op::Unary(op) => return Some(Op::Unary(op)),
            _ => return None,
        };
        let [a, b] = [0, 1].map(|index| &self.graph.nodes[node.args[index]]);
        // A lane that does not count could hold a divisor of 0.
        (!op.is_division()
            || matches!(b.kind, Kind::Uniform(_))
            || self.is_full(node.members, width))
        .then_some(())?;
        let op = match op {
            _ if 8 * u32::from(width) == a.ty.bits() => op,
            ShrS | ShrU if a.range.min < 0 => ShrS,
            ShrS => ShrU,
            _ if operand_range(self.graph, node).min >= 0 => Binary::of(op.operator().0, false)?,
            _ => op,
        };
        Some(Op::Vector(VectorOp::Binary(op)))
    }

    /// The tile's own instruction, on one part of its inputs.
    pub fn apply(
        &mut self,
        fused: &Fused,
        part: usize,
        total: Option<Operand>,
        location: bowyer_ir::Location,
    ) -> Option<Operand> {
        let shape = self.code.machine.shape(fused.width);
        let arg = |input: &Input| match *input {
            Input::Lanes(node) => {
                let vector = self.parts(node, fused.width)?[part];
                Some(self.code.cast(vector, shape))
            }
            Input::Scalar(operand) => self.scalar(operand),
            Input::Total => total,
        };
        let args: Vec<_> = fused.inputs.iter().map(arg).collect::<Option<_>>()?;
        self.code.location = location;
        Some(
            self.code
                .compute(Op::Tile(fused.op.clone()), &args, fused.result),
        )
    }

    /// The source's lanes, moved up by one. The first comes from the group before.
    fn previous(&mut self, id: NodeId, initial: Operand, width: u8) -> Option<Vec<Operand>> {
        let source = self.parts(self.graph.nodes[id].args[0], width)?;
        let initial = self.as_word(initial);
        let carried = self.inherited(Key::Node(id, 0), |code| code.splat(initial, width));
        let (last, position) = self.slot(1, width, self.iterations - 1);
        self.update(Key::Node(id, 0), *source.get(last).unwrap_or(&carried));
        let mut places = self.places(&source, 1, width);
        places.insert(
            0,
            Some(Field {
                register: self.code.origin(carried),
                byte: position as u8 * width,
            }),
        );
        let arrangement = self.arrangement(1, width);
        let part = |lanes: Vec<Option<usize>>| {
            let places = lanes.iter().map(|&it| places[it?]).collect();
            self.code.gather(
                &Fields {
                    places,
                    size: width,
                    extension: None,
                },
                width,
            )
        };
        Some(arrangement.into_iter().map(part).collect())
    }

    /// One lane, as a scalar of the node's type.
    pub fn lane(&mut self, id: NodeId, lane: usize) -> Option<Operand> {
        let node = &self.graph.nodes[id];
        let (iteration, member) = (lane / node.members, lane % node.members);
        let first = match &node.kind {
            Kind::Uniform(pack) => return self.scalar(pack[member]),
            Kind::Strided(pack, _) => self.scalar(pack[member])?,
            Kind::Iteration => self.inherited(Key::Iteration, |_| Operand::ZERO),
            _ if node.width.is_some() => return self.extract(id, lane),
            _ => return self.scalar_lane(id, lane),
        };
        let step = self.step(id);
        let steps = self
            .code
            .scalar(Binary::Mul, step, Operand::i32(iteration as i32));
        Some(self.code.scalar(Binary::Add, first, steps))
    }

    fn extract(&mut self, id: NodeId, lane: usize) -> Option<Operand> {
        let (
            Fields {
                places,
                size,
                extension,
            },
            ty,
        ) = (self.fields(id)?, self.graph.nodes[id].ty);
        let field = places[lane].filter(|it| it.byte % size == 0)?;
        let vector = self
            .code
            .cast(field.register, self.code.machine.shape(size));
        let mut scalar = self.code.compute(
            Op::Vector(VectorOp::Extract(field.byte / size)),
            &[vector],
            Type::I32,
        );
        let signed = extension == Some(true);
        if signed && size < 4 {
            scalar = self.code.compute(
                Op::Extend {
                    signed,
                    bits: 8 * size,
                },
                &[scalar],
                Type::I32,
            );
        }
        Some(match ty {
            Type::I32 => scalar,
            Type::I64 => self.code.compute(Op::Convert { signed }, &[scalar], ty),
            _ => self.code.compute(Op::Bitcast, &[scalar], ty),
        })
    }

    fn scalar_lane(&mut self, id: NodeId, lane: usize) -> Option<Operand> {
        if let Some(&known) = self.lanes.get(&(id, lane)) {
            return Some(known);
        }
        let node = &self.graph.nodes[id];
        let scalar = match node.kind {
            Kind::Previous(initial) if lane == 0 => self.inherited(Key::Node(id, 0), |_| initial),
            Kind::Previous(_) => self.lane(node.args[0], lane - 1)?,
            Kind::Load(ref elements) => {
                self.accessing(elements.stream, |it| it.load_element(id, elements, lane))?
            }
            Kind::Gather(_) | Kind::Op(_) => {
                let args: Vec<_> = node
                    .args
                    .iter()
                    .map(|&it| self.lane(it, lane))
                    .collect::<Option<_>>()?;
                self.code.location = node.location;
                self.scalar_operation(node, &args)?
            }
            _ => return None,
        };
        self.lanes.insert((id, lane), scalar);
        Some(scalar)
    }

    fn scalar_operation(&mut self, node: &Node, args: &[Operand]) -> Option<Operand> {
        let may_fault = match &node.kind {
            Kind::Op(Op::Binary(op)) => {
                op.is_division() && args[1].as_const().is_none_or(|it| it == 0)
            }
            Kind::Op(op) => matches!(op, Op::Tile(_)),
            _ => true,
        };
        (!may_fault || self.group.remaining.is_none()).then_some(())?;
        Some(match node.kind {
            Kind::Gather(access) => {
                let (guard, address) = args.split_last_chunk()?;
                let parts = MemoryOp {
                    access,
                    guard: guard.first().copied(),
                    stored: None,
                    address: *address,
                };
                self.code.access(parts, Some(node.ty))
            }
            Kind::Op(ref op) => self.code.compute(op.clone(), args, node.ty),
            _ => return None,
        })
    }

    /// Copies a scalar instruction for the group's first iteration, if its operands are there.
    pub fn copy(&mut self, inst: &Inst) -> Option<()> {
        let result = inst.result().filter(|it| !self.scalars.contains_key(it))?;
        let ty = self.region.function.values[result];
        let mut copy = inst.clone();
        copy.args = inst
            .args
            .iter()
            .map(|&it| self.scalar(it))
            .collect::<Option<_>>()?;
        self.code.location = inst.location;
        let scalar = match copy.memory_op() {
            Some(_) if self.region.is_varying(result.into()) => return None,
            Some(parts) => self.code.access(parts, Some(ty)),
            None => self.code.compute(copy.op, &copy.args, ty),
        };
        self.scalars.insert(result, scalar);
        Some(())
    }
}

/// Whether lanes of this width are those of its operand.
fn is_identity(node: &Node, width: u8) -> bool {
    match node.kind {
        _ if node.fused.is_some() => false,
        Kind::Op(Op::Bitcast | Op::Convert { .. }) => true,
        Kind::Op(Op::Extend { bits, .. }) => node.demand.min(8 * u32::from(width)) <= bits.into(),
        _ => false,
    }
}
