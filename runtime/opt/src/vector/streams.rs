//! Groups a region's accesses into *streams*: neighbours in memory that move together.

use super::graph::{Elements, StreamId};
use super::region::Region;
use crate::analysis::congruence::{Congruence, power_dividing};
use crate::analysis::effects::ordinary_access;
use crate::analysis::polynomial::Polynomial;
use bowyer_ir::{Block, Location, MemoryOp, Operand, Pointees, Restrictions};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

/// Loads that are further apart than this, and than their stride, share no vector.
const LARGEST_GAP: i64 = 16;
/// Keeps the arithmetic on offsets far from overflow.
const LARGEST_STRIDE: u32 = 1 << 20;

/// An instruction's block and its index there.
pub type Position = (Block, usize);

#[derive(Default)]
pub struct Streams {
    pub streams: PrimaryMap<StreamId, Stream>,
    /// Each access's stream, and its offset in that.
    places: FxHashMap<Position, (StreamId, i32)>,
}

pub struct Stream {
    pub is_store: bool,
    pub block: Block,
    /// The first of them is at offset 0.
    pub accesses: Vec<Member>,
    /// The bytes from there to the end of the last.
    pub span: i32,
    /// `None` unless the address is affine in all the loops around it.
    pub path: Option<Path>,
    /// The bytes that it moves by in an iteration, if that is a constant. Otherwise it has one access.
    pub stride: Option<i32>,
    /// Of the address in the first iteration, throughout the inner loops.
    pub congruence: Congruence,
    /// What each address is a multiple of, if its access happens and does not fault.
    pub alignment: u32,
    pub pointees: Pointees,
    pub restrictions: Restrictions,
}

#[derive(Clone)]
pub struct Member {
    pub index: usize,
    pub offset: i32,
    pub parts: MemoryOp,
    pub location: Location,
}

/// An address as `start`, plus a multiple of a step for each loop. All of these are invariant.
#[derive(Clone, PartialEq)]
pub struct Path {
    pub start: Polynomial,
    pub step: Polynomial,
    /// For each inner loop, its index among the function's and its step.
    pub inner: Vec<(usize, Polynomial)>,
}

impl Streams {
    pub fn new(region: &Region) -> Self {
        let mut streams = Streams::default();
        for &block in &region.blocks {
            let insts = region.function.blocks[block].insts.iter().enumerate();
            let single = |(index, inst): (usize, &bowyer_ir::Inst)| {
                let (parts, location) = (ordinary_access(inst)?, inst.location);
                Some(Stream::new(
                    region,
                    block,
                    Member {
                        index,
                        offset: 0,
                        parts,
                        location,
                    },
                ))
            };
            let mut singles: Vec<_> = insts.filter_map(single).collect();
            singles.sort_by_key(|it| it.path.as_ref().map(|path| path.start.constant));
            let first = streams.streams.len();
            for single in singles {
                let mut known = streams.streams.values_mut().skip(first).rev();
                match known.find_map(|it| Some((it.offset_for(&single)?, it))) {
                    Some((offset, stream)) => stream.join(single, offset),
                    None => _ = streams.streams.push(single),
                }
            }
        }
        for (id, stream) in &streams.streams {
            let places = stream
                .accesses
                .iter()
                .map(|it| ((stream.block, it.index), (id, it.offset)));
            streams.places.extend(places);
        }
        streams
    }

    /// The access's stream, and its offset in that.
    pub fn place_of(&self, position: Position) -> (StreamId, i32) {
        self.places[&position]
    }

    /// `None` unless the accesses are all in one stream with a constant stride.
    pub fn elements(&self, positions: &[Position], access: bowyer_ir::Access) -> Option<Elements> {
        let stream = self.place_of(positions[0]).0;
        self.streams[stream].stride?;
        let offset = |it| {
            Some(self.places[it])
                .filter(|it| it.0 == stream)
                .map(|it| it.1)
        };
        let offsets = positions.iter().map(offset).collect::<Option<_>>()?;
        Some(Elements {
            stream,
            offsets,
            access,
        })
    }

    /// An unguarded load of the same bytes as this access, in each of its iterations.
    pub fn load_beside(&self, position: Position) -> Option<Position> {
        let (id, offset) = self.places[&position];
        let own = &self.streams[id];
        let (path, bytes) = (
            own.path.as_ref()?,
            own.member(position.1).parts.access.bytes,
        );
        let mut loads = self
            .streams
            .values()
            .filter(|it| !it.is_store && it.block == own.block);
        loads.find_map(|other| {
            let gap = other.path.as_ref()?.distance_to(path)?.wrapping_add(offset);
            let is_same = |it: &&Member| {
                (it.offset, it.parts.access.bytes, it.parts.guard) == (gap, bytes, None)
            };
            Some((own.block, other.accesses.iter().find(is_same)?.index))
        })
    }
}

impl Path {
    fn new(region: &Region, block: Block, address: [Operand; 2]) -> Option<Self> {
        let (mut start, mut inner) = (region.dependences.forms.address(address), Vec::new());
        let mut step = Polynomial::default();
        if let Some(own) = region.induction {
            for induction in region.loops_around(block) {
                let affine = induction
                    .affine(&start)
                    .filter(|it| region.is_invariant(&it.step))?;
                inner.push((
                    cranelift_entity::EntityRef::index(induction.id),
                    affine.step,
                ));
                start = affine.start;
            }
            let affine = own.affine(&start)?;
            (start, step) = (affine.start, affine.step);
        }
        let is_plain = !region.dependences.points_to.is_misleading(address, &start);
        is_plain.then_some(Path { start, step, inner })
    }

    /// The constant number of bytes by which the other is always further on.
    pub fn distance_to(&self, other: &Path) -> Option<i32> {
        let is_parallel = (&self.start.terms, &self.step, &self.inner)
            == (&other.start.terms, &other.step, &other.inner);
        is_parallel.then(|| other.start.constant.wrapping_sub(self.start.constant))
    }
}

impl Stream {
    fn new(region: &Region, block: Block, member: Member) -> Self {
        let parts = member.parts;
        let path = Path::new(region, block, parts.address);
        let of = |polynomial| Congruence::of(polynomial, |it| region.range(it));
        let congruence = path.as_ref().map_or(Congruence::new(1, 0), |path| {
            path.inner
                .iter()
                .fold(of(&path.start), |known, (_, step)| known.stepped(of(step)))
        });
        let stride = path.as_ref().and_then(|it| it.step.as_constant());
        let stride = stride.filter(|it| it.unsigned_abs() <= LARGEST_STRIDE);
        let address = region.dependences.forms.address(parts.address);
        let pointees = (region.dependences.points_to).pointees(
            parts.address,
            path.as_ref().map_or(&address, |it| &it.start),
        );
        let restrictions = region.function.blocks[block].insts[member.index].restrictions;
        let around = region
            .induction
            .map(|it| (it.header, it.hints(region.function)));
        let alignment = parts.access.alignment().min(4);
        Stream {
            is_store: parts.stored.is_some(),
            block,
            span: parts.access.bytes.into(),
            pointees: pointees.restricted(restrictions, region.function, around),
            restrictions,
            alignment: alignment.min(power_dividing(stride.unwrap_or(0) as u32)),
            accesses: vec![member],
            path,
            stride,
            congruence,
        }
    }

    /// Where a single access, which is not below any of this stream's, would lie in it.
    fn offset_for(&self, single: &Stream) -> Option<i32> {
        let offset = self.path.as_ref()?.distance_to(single.path.as_ref()?)?;
        let (gap, stride) = (
            i64::from(offset) - i64::from(self.span),
            i64::from(self.stride?).abs(),
        );
        let [own, other] = [self, single].map(|it| it.accesses[0].parts.access.bytes);
        let fits = match self.is_store {
            // The stores of a stream never meet.
            true if stride == 0 => own == other && gap == 0,
            true => {
                own == other
                    && gap >= 0
                    && gap % i64::from(own) == 0
                    && i64::from(offset) + i64::from(own) <= stride
            }
            false => gap < LARGEST_GAP.max(stride.min(4 * LARGEST_GAP)),
        };
        (fits
            && offset >= 0
            && self.is_store == single.is_store
            && self.pointees == single.pointees)
            .then_some(offset)
    }

    fn join(&mut self, single: Stream, offset: i32) {
        self.restrictions = self.restrictions.common(single.restrictions);
        self.span = self.span.max(offset + single.span);
        self.alignment = self
            .alignment
            .min(single.alignment)
            .min(power_dividing(offset as u32));
        self.accesses.push(Member {
            offset,
            ..single.accesses[0].clone()
        });
    }

    pub fn member(&self, index: usize) -> &Member {
        let mut members = self.accesses.iter();
        members
            .find(|it| it.index == index)
            .expect("the access is in the stream")
    }

    pub fn is_guarded(&self) -> bool {
        self.accesses.iter().all(|it| it.parts.guard.is_some())
    }

    /// Of the address in each iteration that is a multiple of this count.
    pub fn congruence_every(&self, iterations: usize) -> Congruence {
        let step = self.stride.unwrap_or(1) * iterations as i32;
        self.congruence.stepped(Congruence::exactly(step))
    }
}
