//! Puts values that lie anywhere in some registers into the lanes of one. All that moves data between
//! lanes comes down to this: widening, narrowing, and strided, reversed or sliding accesses.

use super::code::Code;
use bowyer_ir::writer::number;
use bowyer_ir::{Binary, Op, Operand, VectorOp};

/// A byte of a register, or a value that starts there.
#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub register: Operand,
    pub byte: u8,
}

/// Values of one size. One that is `None` does not matter.
#[derive(Clone)]
pub struct Fields {
    pub places: Vec<Option<Field>>,
    pub size: u8,
    /// Whether they have a sign, if the bits above them matter.
    pub extension: Option<bool>,
}

impl Field {
    pub fn plus(self, bytes: u8) -> Field {
        Field {
            byte: self.byte + bytes,
            ..self
        }
    }
}

impl Code<'_> {
    /// A vector with one of the values in each lane of this width.
    pub fn gather(&mut self, fields: &Fields, width: u8) -> Operand {
        let (places, size) = (&fields.places[..], fields.size);
        let Some(signed) = fields.extension.filter(|_| size < width) else {
            return self.place_in_lanes(places, 0, size.min(width), width);
        };
        let mut positions = places.iter().flatten().map(|it| it.byte % width);
        let first = positions.next().unwrap_or(0);
        if first + size <= width && positions.all(|it| it == first) {
            // The other values of these lanes can then share the move.
            let whole = Vec::from_iter(places.iter().map(|it| {
                it.map(|it| Field {
                    byte: it.byte - first,
                    ..it
                })
            }));
            let whole = self.place_in_lanes(&whole, 0, width, width);
            return self.extend_in_lanes(whole, first, size, signed, width);
        } else if let Some(widened) = self.widen(places, size, signed, width) {
            return widened;
        }
        let raised = self.place_in_lanes(places, width - size, size, width);
        self.extend_in_lanes(raised, width - size, size, signed, width)
    }

    /// By the tile's own instruction, if the values are neighbours in one register.
    fn widen(
        &mut self,
        places: &[Option<Field>],
        size: u8,
        signed: bool,
        width: u8,
    ) -> Option<Operand> {
        let (from, to) = (self.machine.shape(size), self.machine.shape(width));
        let start = places[0]
            .filter(|it| it.byte % size == 0 && it.byte / size + to.count <= from.count)?;
        let mut expected = (0..).step_by(size.into()).map(|it| start.plus(it));
        let is_run = places
            .iter()
            .zip(&mut expected)
            .all(|(place, expected)| place.is_none_or(|it| it == expected));
        let op = Op::Vector(VectorOp::Widen {
            signed,
            first: start.byte / size,
        });
        (is_run
            && self
                .machine
                .is_single(op.clone(), &[from.into()], to.into()))
        .then(|| {
            let source = self.cast(start.register, from);
            self.compute(op, &[source], to.into())
        })
    }

    fn place_in_lanes(&mut self, places: &[Option<Field>], at: u8, size: u8, width: u8) -> Operand {
        let byte = |index: u8| {
            let within = (index % width).checked_sub(at).filter(|&it| it < size)?;
            Some((*places.get(usize::from(index / width))?)?.plus(within))
        };
        let bytes = Vec::from_iter((0..self.machine.size as u8).map(byte));
        let moved = self.route(&bytes);
        self.cast(moved, self.machine.shape(width))
    }

    /// Extends the value of `size` bytes that starts at byte `at` of each lane.
    pub fn extend_in_lanes(
        &mut self,
        mut vector: Operand,
        at: u8,
        size: u8,
        signed: bool,
        width: u8,
    ) -> Operand {
        let [below, above] = [at, width - at - size].map(|it| 8 * u32::from(it));
        let mut apply = |op, each, is_needed: bool| {
            vector = if is_needed {
                self.with_number(op, vector, each, width)
            } else {
                vector
            };
        };
        if signed {
            apply(Binary::Shl, above, above > 0);
            apply(Binary::ShrS, above + below, true);
        } else {
            apply(Binary::ShrU, below, below > 0);
            apply(Binary::And, (1 << (8 * size)) - 1, above > 0);
        }
        vector
    }

    /// A register with these bytes.
    pub fn route(&mut self, bytes: &[Option<Field>]) -> Operand {
        let mut sources = Vec::new();
        for field in bytes.iter().flatten() {
            if !sources.contains(&field.register) {
                sources.push(field.register);
            }
        }
        match sources[..] {
            [] => self.splat(number(0), 4),
            [only] => self
                .shifted(bytes, only)
                .or_else(|| self.permute_again(bytes, only))
                .unwrap_or_else(|| self.shuffle(bytes, &sources)),
            [_, _] => self.shuffle(bytes, &sources),
            _ => self
                .route_merged(bytes)
                .unwrap_or_else(|| self.route_halves(bytes, &sources[..sources.len() / 2])),
        }
    }

    /// If all bytes move equally far, and stay within lanes.
    fn shifted(&mut self, bytes: &[Option<Field>], source: Operand) -> Option<Operand> {
        let moves = || {
            (0i32..)
                .zip(bytes)
                .filter_map(|(to, from)| Some((i32::from((*from)?.byte), to)))
        };
        let distance = moves().next().map(|(from, to)| to - from)?;
        moves()
            .all(|(from, to)| to - from == distance)
            .then_some(())?;
        if distance == 0 {
            return Some(source);
        }
        let width = [2, 4]
            .into_iter()
            .find(|it| moves().all(|(from, to)| from / it == to / it))?;
        let op = if distance > 0 {
            Binary::Shl
        } else {
            Binary::ShrU
        };
        Some(self.with_number(op, source, 8 * distance.unsigned_abs(), width as u8))
    }

    /// If the source is itself a permutation, the indices can be moved in its place, before the loop.
    fn permute_again(&mut self, bytes: &[Option<Field>], source: Operand) -> Option<Operand> {
        let &(vector, register, width) = self.permutations.get(&source)?;
        let keeps_lanes = (0..)
            .zip(bytes)
            .all(|(to, from): (u8, _)| from.is_none_or(|it| it.byte % width == to % width));
        let is_whole = bytes
            .chunks(width.into())
            .all(|lane| lane.iter().all(|it| it.is_some() == lane[0].is_some()));
        (keeps_lanes && is_whole).then(|| {
            let indices = self.route(&Vec::from_iter(
                bytes.iter().map(|it| it.map(|it| Field { register, ..it })),
            ));
            self.vector(VectorOp::Permute, &[vector, indices], width)
        })
    }

    /// If no two bytes come from the same position, selects put them in one register first.
    fn route_merged(&mut self, bytes: &[Option<Field>]) -> Option<Operand> {
        let mut in_place = vec![None; bytes.len()];
        for &field in bytes.iter().flatten() {
            (*in_place[usize::from(field.byte)].get_or_insert(field) == field).then_some(())?;
        }
        (in_place != bytes).then_some(())?;
        let register = self.route(&in_place);
        let register = self.origin(register);
        Some(self.route(&Vec::from_iter(
            bytes.iter().map(|it| it.map(|it| Field { register, ..it })),
        )))
    }

    fn route_halves(&mut self, bytes: &[Option<Field>], first: &[Operand]) -> Operand {
        let is_first = |it: &Field| first.contains(&it.register);
        let halves = [true, false].map(|wanted| {
            let half = self.route(&Vec::from_iter(
                bytes
                    .iter()
                    .map(|it| it.filter(|it| is_first(it) == wanted)),
            ));
            self.origin(half)
        });
        let in_place = |(byte, field): (u8, &Option<Field>)| {
            Some(Field {
                register: halves[usize::from(!is_first(&(*field)?))],
                byte,
            })
        };
        self.route(&Vec::from_iter((0..).zip(bytes).map(in_place)))
    }

    /// In the widest lanes that move as a whole.
    fn shuffle(&mut self, bytes: &[Option<Field>], sources: &[Operand]) -> Operand {
        let lanes_of = |width: u8| {
            let count = bytes.len() as u8 / width;
            let lane = |lane: &[Option<Field>]| {
                let known = (0..)
                    .zip(lane)
                    .filter_map(|(within, field): (u8, _)| Some((within, (*field)?)));
                let mut starts = known.map(|(within, it)| {
                    (it.byte % width == within).then_some((it.register, it.byte / width))
                });
                let Some(first) = starts.next() else {
                    return Some(None);
                };
                let (register, index) = first.filter(|_| starts.all(|it| it == first))?;
                Some(Some(index + count * u8::from(register != sources[0])))
            };
            Some((
                width,
                bytes
                    .chunks(width.into())
                    .map(lane)
                    .collect::<Option<Vec<_>>>()?,
            ))
        };
        let (width, lanes) = [4, 2, 1]
            .into_iter()
            .find_map(lanes_of)
            .expect("bytes move as a whole");
        let count = lanes.len() as u8;
        // A lane that does not matter is taken from where it costs nothing more.
        let stays = |source: &u8| {
            (0..)
                .zip(&lanes)
                .all(|(k, it)| it.is_none_or(|it| it / count != *source || it % count == k))
        };
        let spare = (0..sources.len() as u8).find(stays);
        let any = lanes.iter().flatten().next().copied().unwrap_or(0);
        let filled = (0..)
            .zip(&lanes)
            .map(|(k, it): (u8, _)| it.unwrap_or(spare.map_or(any, |source| source * count + k)));
        self.vector(VectorOp::Shuffle(filled.collect()), sources, width)
    }

    /// The bytes that start `skip` bytes into `low`, and go on in `high`. `skip` is a multiple of
    /// `alignment`, and at most a whole vector.
    pub fn join(&mut self, low: Operand, high: Operand, skip: Operand, alignment: u32) -> Operand {
        let size = self.machine.size as u8;
        if let Some(skip) = skip.as_const() {
            let sources = [low, high].map(|it| self.origin(it));
            let byte = |it: u8| {
                Some(Field {
                    register: sources[usize::from(it / size)],
                    byte: it % size,
                })
            };
            return self.route(&Vec::from_iter((skip as u8..skip as u8 + size).map(byte)));
        }
        let permutes = |&width: &u8| {
            let ty = self.machine.shape(width).into();
            self.machine
                .is_single(Op::Vector(VectorOp::Permute), &[ty; 2], ty)
        };
        let width = [1, 2, 4]
            .into_iter()
            .filter(|&it| u32::from(it) <= alignment)
            .find(permutes)
            .unwrap_or(1);
        let skip = match width {
            1 => skip,
            _ => self.scalar(Binary::ShrU, skip, number(width.ilog2())),
        };
        let (skip, lanes) = (self.splat(skip, width), self.numbers(width, |k| k as i32));
        let [is_high, indices] =
            [Binary::LtU, Binary::Add].map(|op| self.lanewise(op, lanes, skip, width));
        let rotated = self.select(is_high, high, low, width);
        let joined = self.vector(VectorOp::Permute, &[rotated, indices], width);
        if self.varies(joined) && !self.varies(indices) {
            self.permutations.insert(joined, (rotated, indices, width));
        }
        joined
    }
}
