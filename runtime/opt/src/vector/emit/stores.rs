//! Stores a stream's elements, at any alignment, with gaps and with conditions.
//!
//! Where only some bytes of an aligned block change, the block is loaded, merged and written back.
//! That is skipped if none does, since the block might then lie outside memory.

use super::arrange::Field;
use super::emitter::{Emitter, Key};
use crate::analysis::polynomial::Polynomial;
use crate::vector::graph::{Kind, NodeId, Store, StreamId, Target};
use crate::vector::widths::is_dense;
use bowyer_ir::writer::number;
use bowyer_ir::{Access, Binary, Lanes, MemoryOp, Operand, Type};
use std::ops::Range;

/// What one group stores to a stream.
struct Image {
    stream: StreamId,
    /// The bytes of an element.
    width: u8,
    window: Range<i32>,
    /// For each element of the window.
    cells: Vec<Option<Cell>>,
}

#[derive(Clone, Copy)]
struct Cell {
    value: Field,
    guard: Option<Field>,
    iteration: usize,
}

enum Method {
    /// Plain stores, as long as their alignment allows.
    Pieces,
    /// Aligned blocks, whose places are known.
    Blocks,
    /// Each aligned block is joined from two vectors, and the last bytes wait for the next group.
    Realigned,
}

impl Image {
    fn cell(&self, offset: i32) -> Option<Cell> {
        let index = usize::try_from(offset - self.window.start).ok()? / usize::from(self.width);
        *self.cells.get(index)?
    }

    fn is_solid(&self) -> bool {
        self.cells
            .iter()
            .all(|it| it.is_some_and(|it| it.guard.is_none()))
    }
}

impl Emitter<'_, '_> {
    /// Those of a block. A realigned stream's first store writes back bytes that were loaded before
    /// the loop, so such streams go before any other can have changed them.
    pub fn store_all(&mut self, stores: &[&Store]) -> Option<()> {
        let stream = |store: &Store| match &store.target {
            Target::Stream(elements) => Some(elements.stream),
            Target::Scatter(..) => None,
        };
        let mut planned = Vec::new();
        for group in stores.chunk_by(|a, b| stream(a).is_some() && stream(a) == stream(b)) {
            let image = stream(group[0]).and_then(|it| self.image(it, group));
            planned.push((
                group,
                image.and_then(|it| Some((self.store_method(&it)?, it))),
            ));
        }
        planned.sort_by_key(
            |it| !matches!(&it.1, Some((Method::Realigned, image)) if self.is_seamless(image)),
        );
        for (group, plan) in planned {
            self.code.location = group[0].location;
            let store = |this: &mut Self| match &plan {
                Some((Method::Pieces, image)) => this.store_pieces(image),
                Some((Method::Blocks, image)) => this.store_blocks(image),
                Some((Method::Realigned, image)) => this.store_realigned(image),
                None => this.store_elements(group),
            };
            match stream(group[0]) {
                Some(id) => self.accessing(id, store)?,
                None => store(self)?,
            }
        }
        Some(())
    }

    /// `None` if the elements are better stored one by one.
    fn image(&mut self, id: StreamId, stores: &[&Store]) -> Option<Image> {
        let (stream, width) = (&self.streams.streams[id], stores[0].access().bytes);
        let has_vectors = stores
            .iter()
            .all(|it| self.graph.nodes[it.value].width.is_some());
        let stride = stream.stride.filter(|it| {
            has_vectors && it % i32::from(width) == 0 && is_dense(stream, self.code.machine)
        })?;
        let window = self.swept(id, 0..stream.span);
        let mut cells = vec![None; window.len() / usize::from(width)];
        for store in stores {
            let Target::Stream(elements) = &store.target else {
                return None;
            };
            let values = self.narrow_fields(store.value, width)?;
            let guards = match store.guard {
                Some(guard) => self.narrow_fields(guard, width)?,
                None => vec![None; values.len()],
            };
            for (lane, (value, guard)) in values.into_iter().zip(guards).enumerate() {
                let (iteration, member) =
                    (lane / elements.offsets.len(), lane % elements.offsets.len());
                let offset = iteration as i32 * stride + elements.offsets[member] - window.start;
                cells[offset as usize / usize::from(width)] = Some(Cell {
                    value: value?,
                    guard,
                    iteration,
                });
            }
        }
        Some(Image {
            stream: id,
            width,
            window,
            cells,
        })
    }

    /// Where the low bytes of each lane lie.
    fn narrow_fields(&mut self, id: NodeId, bytes: u8) -> Option<Vec<Option<Field>>> {
        let node = &self.graph.nodes[id];
        if node.width.is_some() && matches!(&node.kind, Kind::Load(it) if it.access.bytes >= bytes)
        {
            return Some(self.fields(id)?.places);
        }
        let width = self
            .own_width(id)
            .max(self.base_width(node.members))
            .max(bytes);
        let parts = self.parts(id, width)?;
        Some(self.places(&parts, node.members, width))
    }

    fn carries_stores(&self, stream: StreamId) -> bool {
        self.may_carry(stream) && self.streams.streams[stream].stride > Some(0)
    }

    /// Whether each group of a loop stores every byte up to where the next one starts.
    fn is_seamless(&self, image: &Image) -> bool {
        let stride = self.streams.streams[image.stream].stride.unwrap_or(0);
        self.carries_stores(image.stream)
            && image.is_solid()
            && image.window.len() == stride as usize * self.iterations
    }

    fn store_method(&self, image: &Image) -> Option<Method> {
        let (stream, machine) = (&self.streams.streams[image.stream], self.code.machine);
        let (start, size) = (
            self.congruence(image.stream).offset(image.window.start),
            machine.size,
        );
        let (is_known, stride) = (
            self.congruence(image.stream).modulus == size,
            stream.stride?,
        );
        let may_merge = machine.may_write_back && stream.alignment == image.width.into();
        let may_carry = may_merge && self.carries_stores(image.stream);
        let straddles = start.remainder % size + image.window.len() as u32
            > stride.unsigned_abs() * self.iterations as u32;
        let is_plain =
            is_known && start.remainder % size == 0 || machine.has_unaligned(true) || !may_carry;
        match () {
            _ if self.unflushed.iter().any(|it| it.0 == image.stream) => Some(Method::Realigned),
            _ if image.is_solid() && self.group.remaining.is_none() && is_plain => {
                Some(Method::Pieces)
            }
            _ if may_merge && is_known && !(may_carry && straddles) => Some(Method::Blocks),
            _ => may_merge.then_some(Method::Realigned),
        }
    }

    /// A register with so many of the image's bytes, from this offset on.
    fn data(&mut self, image: &Image, start: i32, count: i32) -> Operand {
        let byte = |offset: i32| {
            let within = (offset - image.window.start).rem_euclid(image.width.into());
            Some(
                image
                    .cell(offset)
                    .filter(|_| offset < start + count)?
                    .value
                    .plus(within as u8),
            )
        };
        let bytes = Vec::from_iter((start..start + i32::from(self.size())).map(byte));
        self.code.route(&bytes)
    }

    /// A vector that is not 0 in the lanes that are stored.
    fn mask(&mut self, image: &Image, start: i32) -> Operand {
        let (width, offsets) = (image.width, start..start + i32::from(self.size()));
        let cells = Vec::from_iter(offsets.step_by(width.into()).map(|it| image.cell(it)));
        let running = self.running(
            &Vec::from_iter(cells.iter().map(|it| it.map(|it| it.iteration))),
            width,
        );
        if cells.iter().flatten().all(|it| it.guard.is_none()) {
            return running;
        }
        let ones = self.code.splat(number(1), width);
        let flag = |(lane, cell): (u8, &Option<Cell>)| {
            Some((*cell)?.guard.unwrap_or(Field {
                register: ones,
                byte: lane * width,
            }))
        };
        let places = (0..).zip(&cells).map(flag).collect();
        let flags = self.code.gather(
            &super::arrange::Fields {
                places,
                size: width,
                extension: None,
            },
            width,
        );
        let zeros = self.code.splat(number(0), width);
        self.code.select(running, flags, zeros, width)
    }

    fn store_pieces(&mut self, image: &Image) -> Option<()> {
        let (pointer, mut start) = (self.pointer(image.stream)?, image.window.start);
        while start < image.window.end {
            let alignment = self.congruence(image.stream).offset(start).alignment();
            let longest = if self.code.machine.has_unaligned(true) {
                self.size().into()
            } else {
                alignment
            };
            let bytes = longest
                .min(self.size().into())
                .min(1 << (image.window.end - start).ilog2());
            let data = self.data(image, start, bytes as i32);
            let stored = Some(self.code.cast(
                data,
                Lanes::new(bytes / 4, 32).map_or(Type::I32, Type::from),
            ));
            let access = Access {
                align: (alignment < bytes).then_some(alignment as u8),
                ..Access::plain(bytes as u8)
            };
            self.code.access(
                MemoryOp {
                    access,
                    guard: None,
                    stored,
                    address: [pointer, Operand::i32(start)],
                },
                None,
            );
            start += bytes as i32;
        }
        Some(())
    }

    fn store_blocks(&mut self, image: &Image) -> Option<()> {
        let (pointer, size) = (self.pointer(image.stream)?, i32::from(self.size()));
        let skip = self
            .congruence(image.stream)
            .offset(image.window.start)
            .remainder as i32
            % size;
        for start in (image.window.start - skip..image.window.end).step_by(size as usize) {
            let (data, mask) = (self.data(image, start, size), self.mask(image, start));
            self.store_masked(
                [pointer, Operand::i32(start)],
                data,
                mask,
                image.width,
                false,
            );
        }
        Some(())
    }

    fn store_realigned(&mut self, image: &Image) -> Option<()> {
        let (id, width, size) = (image.stream, image.width, i32::from(self.size()));
        let (pointer, alignment, first) = (self.pointer(id)?, u32::from(width), image.window.start);
        let into_block = self.skip(id, pointer, first);
        let base = self.code.scalar(Binary::Sub, pointer, into_block);
        let skip = self
            .code
            .scalar(Binary::Sub, Operand::i32(size), into_block);
        let (is_seamless, is_carried) = (self.is_seamless(image), self.carries_stores(id));
        let [zeros, ones] = [0, 1].map(|it| self.code.splat(number(it), width));
        let (mut data, mut mask) = (zeros, zeros);
        if is_seamless {
            let start = self
                .code
                .expand(&self.streams.streams[id].path.as_ref()?.start);
            data = self.current(Key::Data(id), |code| {
                let address = [
                    code.scalar(Binary::Sub, start, into_block),
                    Operand::i32(first),
                ];
                let access = Access {
                    writes_back: true,
                    ..Access::plain(size as u8)
                };
                let head = code.load_vector(access, address);
                code.join(head, head, into_block, alignment)
            });
            mask = ones;
        } else if is_carried || self.unflushed.iter().any(|it| it.0 == id) {
            data = self.current(Key::Data(id), |_| zeros);
            mask = if is_carried {
                self.current(Key::Mask(id), |_| zeros)
            } else {
                self.state[&Key::Mask(id)]
            };
        }
        let step = self.streams.streams[id].stride? * self.iterations as i32;
        let end = if is_carried {
            first + step
        } else {
            first + image.window.len().next_multiple_of(size as usize) as i32
        };
        for start in (first..end).step_by(size as usize) {
            let (own_data, own_mask) = (self.data(image, start, size), self.mask(image, start));
            let [joined_data, joined_mask] = [(data, own_data), (mask, own_mask)]
                .map(|it| self.code.join(it.0, it.1, skip, alignment));
            let joined_mask = if is_seamless { ones } else { joined_mask };
            self.store_masked(
                [base, Operand::i32(start)],
                joined_data,
                joined_mask,
                width,
                is_seamless && start == first,
            );
            (data, mask) = (own_data, own_mask);
        }
        self.unflushed.retain(|it| it.0 != id);
        if is_carried {
            self.update(Key::Data(id), data);
            self.update(Key::Mask(id), mask);
            self.unflushed.push((id, into_block));
            self.skewed.insert(id);
        } else {
            self.flush([base, Operand::i32(end)], [data, mask], skip, width);
        }
        Some(())
    }

    /// After a loop, stores the bytes that still wait for a next group.
    pub fn flush_all(&mut self) -> Option<()> {
        for (id, into_block) in std::mem::take(&mut self.unflushed) {
            let stream = &self.streams.streams[id];
            let (path, member) = (stream.path.as_ref()?, &stream.accesses[0]);
            self.code.location = member.location;
            let moved = path
                .step
                .product(&Polynomial::of(self.state[&Key::Iteration]));
            let next = self.code.expand(&moved.plus(&path.start, 1));
            let [base, skip] = [next, number(self.size().into())]
                .map(|it| self.code.scalar(Binary::Sub, it, into_block));
            let last = [Key::Data(id), Key::Mask(id)].map(|it| self.state[&it]);
            self.flush([base, Operand::ZERO], last, skip, member.parts.access.bytes);
        }
        Some(())
    }

    /// Stores the bytes of a vector from `skip` on.
    fn flush(
        &mut self,
        address: [Operand; 2],
        [data, mask]: [Operand; 2],
        skip: Operand,
        width: u8,
    ) {
        let zeros = self.code.splat(number(0), width);
        let [data, mask] =
            [(data, data), (mask, zeros)].map(|it| self.code.join(it.0, it.1, skip, width.into()));
        self.store_masked(address, data, mask, width, false);
    }

    /// With `has_old_bytes`, a whole block may start with bytes that are being written back.
    fn store_masked(
        &mut self,
        address: [Operand; 2],
        data: Operand,
        mask: Operand,
        width: u8,
        has_old_bytes: bool,
    ) {
        let shape = self.code.machine.shape(width);
        let known = self.code.constant_of(mask);
        let is_whole = known.is_some_and(|bits| (0..shape.count).all(|k| shape.get(bits, k) != 0));
        let access = Access {
            writes_back: has_old_bytes || !is_whole,
            ..Access::plain(self.size())
        };
        let mut parts = MemoryOp {
            access,
            guard: None,
            stored: None,
            address,
        };
        let stored = match known {
            Some(0) => return,
            _ if is_whole => self.code.cast(data, shape),
            _ => {
                parts.guard = known
                    .is_none()
                    .then(|| self.code.reduce(Binary::MaxU, mask, width));
                let old = self.code.access(parts, Some(shape.into()));
                self.code.select(mask, data, old, width)
            }
        };
        self.code.access(
            MemoryOp {
                stored: Some(stored),
                ..parts
            },
            None,
        );
    }

    /// In the source's order.
    fn store_elements(&mut self, stores: &[&Store]) -> Option<()> {
        self.group.remaining.is_none().then_some(())?;
        for (iteration, store) in
            (0..self.group.count).flat_map(|it| stores.iter().map(move |store| (it, store)))
        {
            let members = self.graph.nodes[store.value].members;
            for (member, lane) in (iteration * members..(iteration + 1) * members).enumerate() {
                let address = match &store.target {
                    Target::Scatter(_, [base, offset]) => {
                        [self.lane(*base, lane)?, self.lane(*offset, lane)?]
                    }
                    Target::Stream(elements) => {
                        let stride = self.streams.streams[elements.stream].stride?;
                        [
                            self.pointer(elements.stream)?,
                            Operand::i32(iteration as i32 * stride + elements.offsets[member]),
                        ]
                    }
                };
                let guard = store
                    .guard
                    .map_or(Some(None), |it| self.lane(it, lane).map(Some))?;
                let stored = Some(self.lane(store.value, lane)?);
                self.code.location = store.location;
                self.code.access(
                    MemoryOp {
                        access: store.access(),
                        guard,
                        stored,
                        address,
                    },
                    None,
                );
            }
        }
        Some(())
    }
}
