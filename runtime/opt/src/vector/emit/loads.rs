//! Loads a stream's elements, at any alignment.
//!
//! Memory is one range, and a whole number of blocks. So a load cannot fault where the source would
//! not, if it is aligned and holds a byte that the source loads, or lies between two such bytes.

use super::arrange::Field;
use super::code::Code;
use super::emitter::{Emitter, Key};
use crate::analysis::congruence::Congruence;
use crate::vector::graph::{Elements, Kind, NodeId, StreamId};
use bowyer_ir::writer::number;
use bowyer_ir::{Access, Binary, Lanes, MemoryOp, Operand, Type};
use std::ops::Range;

/// Stands for the size in the key of a vector that is joined from two blocks.
const JOINED: u8 = 0;

#[derive(Clone)]
enum Method {
    /// In aligned blocks of this size. The stream's offset 0 is so many bytes into one.
    Aligned {
        unit: u8,
        skip: i32,
    },
    /// By the tile's own unaligned loads, within these bytes.
    Unaligned(Range<i32>),
    /// Each vector from two blocks, of which the earlier was loaded for the vector before.
    Carried(Range<i32>),
    Joined(Range<i32>),
}

impl Emitter<'_, '_> {
    pub fn load(&mut self, id: NodeId, elements: &Elements) -> Option<Vec<Option<Field>>> {
        let (node, stream) = (&self.graph.nodes[id], elements.stream);
        let (stride, bytes) = (self.streams.streams[stream].stride?, elements.access.bytes);
        self.code.location = node.location;
        let method = self.method(elements)?;
        if matches!(method, Method::Aligned { .. }) && self.shares_blocks(stream) {
            self.skewed.insert(stream);
        }
        let lanes = 0..self.group.count * node.members;
        let place = |lane: usize| {
            let offset =
                (lane / node.members) as i32 * stride + elements.offsets[lane % node.members];
            let (register, start, size) =
                self.register_for(stream, offset..offset + i32::from(bytes), &method)?;
            let byte = u8::try_from(offset - start)
                .ok()
                .filter(|&it| it + bytes <= size)?;
            Some(Some(Field {
                register: self.code.origin(register),
                byte,
            }))
        };
        lanes.map(place).collect()
    }

    pub fn load_element(
        &mut self,
        id: NodeId,
        elements: &Elements,
        lane: usize,
    ) -> Option<Operand> {
        self.group.remaining.is_none().then_some(())?;
        let (node, stream) = (&self.graph.nodes[id], elements.stream);
        let offset = (lane / node.members) as i32 * self.streams.streams[stream].stride?
            + elements.offsets[lane % node.members];
        let address = [self.pointer(stream)?, Operand::i32(offset)];
        self.code.location = node.location;
        Some(self.code.access(
            MemoryOp {
                access: elements.access,
                guard: None,
                stored: None,
                address,
            },
            Some(node.ty),
        ))
    }

    /// Of the stream's offset 0 in each group, given that its accesses do not fault.
    pub fn congruence(&self, id: StreamId) -> Congruence {
        let stream = &self.streams.streams[id];
        let known = if self.most_groups == 1 {
            stream.congruence
        } else {
            stream.congruence_every(self.iterations)
        };
        let modulus = known.modulus.min(self.size().into());
        match modulus < stream.alignment {
            true => Congruence::new(stream.alignment, 0),
            false => Congruence::new(modulus, known.remainder),
        }
    }

    /// The bytes that the group's iterations cover, given those of the first.
    pub fn swept(&self, stream: StreamId, first: Range<i32>) -> Range<i32> {
        let moved =
            self.streams.streams[stream].stride.unwrap_or(0) * (self.group.count as i32 - 1);
        first.start + moved.min(0)..first.end + moved.max(0)
    }

    /// The bytes that one iteration loads of the stream, as far as vectors take them.
    fn extent(&self, stream: StreamId) -> Range<i32> {
        let loads = self
            .graph
            .live_nodes()
            .filter_map(|(_, node)| match &node.kind {
                Kind::Load(elements) if elements.stream == stream && node.width.is_some() => {
                    Some(elements.bytes())
                }
                _ => None,
            });
        loads
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or(0..0)
    }

    fn method(&self, elements: &Elements) -> Option<Method> {
        let (id, size) = (elements.stream, i32::from(self.size()));
        let (stride, known) = (self.streams.streams[id].stride?, self.congruence(id));
        let (own, window) = (
            self.swept(id, elements.bytes()),
            self.swept(id, self.extent(id)),
        );
        let is_run = own.len()
            == self.group.count * elements.offsets.len() * usize::from(elements.access.bytes);
        let (unit, skip) = (known.modulus as i32, known.remainder as i32);
        let is_partial = self.group.remaining.is_some();
        let is_unaligned = !is_partial && self.code.machine.has_unaligned(false);
        let is_short = unit >= 4
            && !is_partial
            && (window.end - 1 + skip).div_euclid(unit) - (window.start + skip).div_euclid(unit)
                < 2 - i32::from(is_unaligned);
        let step = stride * self.iterations as i32;
        Some(match () {
            _ if is_unaligned
                && is_run
                && own.len() >= size as usize
                && known.offset(own.start).alignment() < size as u32 =>
            {
                Method::Unaligned(own)
            }
            _ if unit == size || is_short => Method::Aligned {
                unit: unit as u8,
                skip,
            },
            _ if is_unaligned && window.len() >= 4 => Method::Unaligned(window),
            _ if self.may_carry(id) && window.len() as i32 > step.abs() - size => {
                Method::Carried(window)
            }
            _ => Method::Joined(window),
        })
    }

    /// Whether a group's aligned blocks may hold bytes that only a later group needs.
    fn shares_blocks(&self, id: StreamId) -> bool {
        let stream = &self.streams.streams[id];
        let stride = stream.stride.unwrap_or(0);
        let edge = self.congruence(id).offset(-stride.min(0));
        stream.span > stride.abs() || edge.alignment() < self.size().into()
    }

    /// Whether each group's blocks follow on those of the group before, in a loop.
    pub fn may_carry(&self, stream: StreamId) -> bool {
        let step = self.streams.streams[stream].stride.unwrap_or(0) * self.iterations as i32;
        self.group.header.is_some()
            && self.region.is_inner_loop()
            && step != 0
            && step % i32::from(self.size()) == 0
    }

    /// A register that has the element, with the offset and the number of the bytes that it holds.
    fn register_for(
        &mut self,
        stream: StreamId,
        element: Range<i32>,
        method: &Method,
    ) -> Option<(Operand, i32, u8)> {
        let from = |start: i32, size: i32| start + (element.start - start).div_euclid(size) * size;
        let whole = i32::from(self.size());
        let (start, size, tag) = match method {
            &Method::Aligned { unit, skip } => (from(-skip, unit.into()), unit, unit),
            Method::Unaligned(window) => {
                let size = whole.min(1 << window.len().ilog2());
                (
                    from(window.start, size).min(window.end - size),
                    size as u8,
                    size as u8,
                )
            }
            Method::Carried(window) if self.streams.streams[stream].stride > Some(0) => {
                (from(window.end, whole), whole as u8, JOINED)
            }
            Method::Carried(window) | Method::Joined(window) => {
                (from(window.start, whole), whole as u8, JOINED)
            }
        };
        if !self.loaded.contains_key(&(stream, start, tag)) {
            let pointer = self.pointer(stream)?;
            let register = match method {
                Method::Aligned { .. } => self.load_block(stream, pointer, start, size)?,
                Method::Unaligned(_) => {
                    let alignment = self.congruence(stream).offset(start).alignment();
                    let access = Access {
                        align: (alignment < size.into()).then_some(alignment as u8),
                        ..Access::plain(size)
                    };
                    self.code
                        .load_vector(access, [pointer, Operand::i32(start)])
                }
                Method::Carried(window) => {
                    self.load_carried(stream, pointer, window.clone(), start)
                }
                Method::Joined(window) => {
                    self.load_joined(stream, pointer, window.clone(), start)?
                }
            };
            self.loaded.insert((stream, start, tag), register);
        }
        Some((self.loaded[&(stream, start, tag)], start, size))
    }

    /// In a group that may be cut short, it is the last block that is needed if this one is beyond that.
    fn load_block(
        &mut self,
        stream: StreamId,
        base: Operand,
        offset: i32,
        size: u8,
    ) -> Option<Operand> {
        let mut address = [base, Operand::i32(offset)];
        let stride = self.streams.streams[stream].stride?;
        if let Some(remaining) = self.group.remaining.filter(|_| stride != 0) {
            let (pointer, moved) = (
                self.pointer(stream)?,
                self.code
                    .scalar(Binary::Mul, remaining, Operand::i32(stride)),
            );
            let end = self.code.scalar(Binary::Add, pointer, moved);
            let extent = self.extent(stream);
            let (farthest, nearer) = if stride > 0 {
                (extent.end - 1, Binary::MinU)
            } else {
                (extent.start, Binary::MaxS)
            };
            let last = self.code.offset(end, farthest - stride);
            let last = self
                .code
                .scalar(Binary::And, last, Operand::i32(-i32::from(size)));
            let own = self.code.offset(base, offset);
            address = [self.code.scalar(nearer, own, last), Operand::ZERO];
        }
        Some(self.code.load_vector(Access::plain(size), address))
    }

    /// How far into a block this offset of the stream lies. A misaligned element's own low bits are
    /// left out, so that they stay in the block's address and it faults as the element would.
    pub fn skip(&mut self, id: StreamId, pointer: Operand, offset: i32) -> Operand {
        let (stream, size, known) = (
            &self.streams.streams[id],
            i32::from(self.size()),
            self.congruence(id),
        );
        let is_whole = |step: Option<i32>| step.is_some_and(|it| it % size == 0);
        let is_fixed = self.region.induction.is_some()
            && is_whole(stream.stride.map(|it| it * self.iterations as i32));
        let address = match &stream.path {
            _ if known.modulus == size as u32 => return number(known.offset(offset).remainder),
            Some(path) if is_fixed && path.inner.iter().all(|it| is_whole(it.1.as_constant())) => {
                self.code.expand(&path.start.clone().offset(offset))
            }
            _ => self.code.offset(pointer, offset),
        };
        self.code.scalar(
            Binary::And,
            address,
            Operand::i32(size - stream.alignment as i32),
        )
    }

    fn load_joined(
        &mut self,
        stream: StreamId,
        pointer: Operand,
        window: Range<i32>,
        start: i32,
    ) -> Option<Operand> {
        let (size, alignment) = (self.size(), self.streams.streams[stream].alignment);
        let block = |this: &mut Self, within: i32, further: i32| {
            let skip = this.skip(stream, pointer, within);
            let key = (stream, within + further, size + 1);
            if !this.loaded.contains_key(&key) {
                let base = this.code.scalar(Binary::Sub, pointer, skip);
                let block = this.load_block(stream, base, within + further, size)?;
                this.loaded.insert(key, block);
            }
            Some(this.loaded[&key])
        };
        let (further, last) = (start - window.start, window.end - alignment as i32);
        let low = block(self, window.start, further)?;
        let high = match start + i32::from(size) <= last {
            true => block(self, window.start, further + i32::from(size))?,
            false => block(self, last, 0)?,
        };
        let skip = self.skip(stream, pointer, window.start);
        Some(self.code.join(low, high, skip, alignment))
    }

    /// Makes all the window's vectors, and gives the one at `wanted`. They and their blocks are numbered
    /// in the order in which the stream meets them, and the last ends just where the window does.
    fn load_carried(
        &mut self,
        id: StreamId,
        pointer: Operand,
        window: Range<i32>,
        wanted: i32,
    ) -> Operand {
        let (stream, size) = (&self.streams.streams[id], i32::from(self.size()));
        let (step, alignment) = (
            stream.stride.unwrap_or(0) * self.iterations as i32,
            stream.alignment,
        );
        let (count, fresh) = (
            window.len().div_ceil(size as usize),
            (step.abs() / size) as usize,
        );
        let block = |index: usize| match step > 0 {
            true => window.end - size * (count - index) as i32,
            false => window.start + size * (count - index) as i32,
        };
        let ends = [window.start, window.end - alignment as i32];
        let [low, high] = ends.map(|it| self.skip(id, pointer, it));
        let skip = if step > 0 {
            self.code.offset(high, alignment as i32)
        } else {
            low
        };
        let join = |code: &mut Code, old, new| match step > 0 {
            true => code.join(old, new, skip, alignment),
            false => code.join(new, old, skip, alignment),
        };
        // Only the first block may hold no byte of the window. It is then not needed.
        let limit = if step > 0 {
            (Binary::MaxS, low, ends[0])
        } else {
            (Binary::MinU, high, ends[1])
        };
        let start = self
            .code
            .expand(&stream.path.as_ref().expect("it has a stride").start);
        let early = |code: &mut Code, index: usize| {
            let [own, nearest] =
                [(skip, block(index)), (limit.1, limit.2)].map(|(skip, offset)| {
                    let base = code.scalar(Binary::Sub, start, skip);
                    code.offset(base, offset)
                });
            let address = if index == 0 {
                code.scalar(limit.0, own, nearest)
            } else {
                own
            };
            code.load_vector(Access::plain(size as u8), [address, Operand::ZERO])
        };
        let kept = count - fresh;
        let early: Vec<_> = self
            .code
            .in_setup(|code| (0..=kept).map(|index| early(code, index)).collect());
        let old = |index: usize| {
            self.inherited(Key::Window(id, index), |code| {
                join(code, early[index], early[index + 1])
            })
        };
        let mut vectors = Vec::from_iter((0..kept).map(old));
        let mut last = self.inherited(Key::Block(id), |_| early[kept]);
        let base = self.code.scalar(Binary::Sub, pointer, skip);
        for index in kept..count {
            let new = self.code.load_vector(
                Access::plain(size as u8),
                [base, Operand::i32(block(index + 1))],
            );
            vectors.push(join(&mut self.code, std::mem::replace(&mut last, new), new));
        }
        self.update(Key::Block(id), last);
        (0..kept).for_each(|index| self.update(Key::Window(id, index), vectors[index + fresh]));
        let place = |(index, &vector): (usize, _)| {
            ((id, block(index).min(block(index + 1)), JOINED), vector)
        };
        self.loaded.extend(vectors.iter().enumerate().map(place));
        self.skewed.insert(id);
        self.loaded[&(id, wanted, JOINED)]
    }
}

impl Code<'_> {
    /// As a whole register, whatever the size of the access.
    pub fn load_vector(&mut self, access: Access, address: [Operand; 2]) -> Operand {
        let ty = Lanes::new(u32::from(access.bytes) / 4, 32).map_or(Type::I32, Type::from);
        let loaded = self.access(
            MemoryOp {
                access,
                guard: None,
                stored: None,
                address,
            },
            Some(ty),
        );
        self.cast(loaded, self.machine.shape(4))
    }
}
