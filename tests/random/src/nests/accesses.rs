//! Chooses the kernel's loads and stores, and records exactly which elements each call touches.

use super::element::Element;
use super::index::Index;
use super::scope::{Loop, Scope};
use crate::choice::{percent, pick, weighted};
use fastrand::Rng;
use std::collections::BTreeSet;
use std::ops::Range;

/// The entries of a table that is indexed by data.
const TABLE_LENGTH: i32 = 16;
/// A kernel with this many pointers uses them again, if it can.
const MANY_POINTERS: usize = 5;

/// A pointer that the kernel is given. Number N is called `aN`.
pub struct Pointer {
    pub element: Element,
    /// One for each call.
    pub footprints: Vec<Footprint>,
    pub is_written: bool,
}

/// The indices that one call may use with a pointer.
#[derive(Clone, Default)]
pub struct Footprint {
    pub touched: BTreeSet<i32>,
    pub written: BTreeSet<i32>,
    /// What its array must hold. Pointers that are only computed must stay inside too.
    pub reach: Range<i32>,
}

/// An element, or without a pointer the index itself. Until its loop is spelled, the text of a
/// statement has its number between backquotes.
pub struct Reference {
    pub pointer: Option<usize>,
    pub index: Index,
}

/// How some accesses of a loop walk through an array.
#[derive(Clone)]
struct Stream {
    pointer: usize,
    index: Index,
    /// Each counter in the index, with the distance between its values.
    pitches: Vec<(char, Index)>,
    /// How many elements lie interleaved.
    members: i32,
    is_output: bool,
}

pub struct Accesses {
    /// The type that most arrays have.
    pub usual: Element,
    pub pointers: Vec<Pointer>,
    pub references: Vec<Reference>,
    streams: Vec<Stream>,
    walks_columns: bool,
    calls: usize,
}

impl Accesses {
    pub fn new(usual: Element, calls: usize) -> Accesses {
        Accesses {
            usual,
            pointers: Vec::new(),
            references: Vec::new(),
            streams: Vec::new(),
            walks_columns: false,
            calls,
        }
    }

    pub fn start_nest(&mut self, rng: &mut Rng) {
        self.streams.clear();
        self.walks_columns = percent(rng, 25);
    }

    /// What has been written so far is there for the next loop to read.
    pub fn end_loop(&mut self) {
        self.streams.iter_mut().for_each(|it| it.is_output = false);
    }

    pub fn load(&mut self, rng: &mut Rng, scope: &Scope) -> String {
        if percent(rng, 8)
            && let Some(stream) = self.existing(rng, scope, true)
        {
            let distance = pick(rng, &[0, 0, 0, 1, 1, 2, 3, 4, 7, 8, 15, 16, 17]);
            let index = match rng.bool() {
                true => stream.index.plus(distance * pick(rng, &[1, -1])),
                false => stream.neighbour(rng),
            };
            return self.refer(scope, stream.pointer, index, false);
        }
        let known = percent(rng, 50).then(|| self.existing(rng, scope, false));
        let (pointer, index) = match known.flatten() {
            Some(stream) if percent(rng, 55) => (stream.pointer, stream.neighbour(rng)),
            Some(stream) => (
                stream.pointer,
                stream.index.plus(rng.i32(0..stream.members)),
            ),
            None => {
                let is_inner = |it: &Loop| {
                    scope
                        .loops
                        .last()
                        .is_some_and(|last| last.counter == it.counter)
                };
                let loops = (scope.loops.iter())
                    .filter(|it| percent(rng, if is_inner(it) { 93 } else { 70 }));
                let loops = Vec::from_iter(loops);
                let stream = self.stream(rng, scope, loops, false);
                (stream.pointer, stream.index)
            }
        };
        self.refer(scope, pointer, index, false)
    }

    /// The places that an iteration stores to: one, or several that are interleaved.
    pub fn outputs(&mut self, rng: &mut Rng, scope: &Scope) -> (Element, Vec<String>) {
        let again = percent(rng, 22).then(|| {
            let is_output = percent(rng, 20);
            self.existing(rng, scope, is_output)
        });
        let stream = match again.flatten() {
            Some(stream) => {
                let same = self
                    .streams
                    .iter_mut()
                    .filter(|it| it.pointer == stream.pointer);
                same.for_each(|it| it.is_output = true);
                let index = if percent(rng, 25) {
                    stream.neighbour(rng)
                } else {
                    stream.index.clone()
                };
                Stream { index, ..stream }
            }
            None => self.stream(rng, scope, scope.loops.iter().collect(), true),
        };
        let mut members = Vec::from_iter(0..stream.members);
        if percent(rng, 35) {
            rng.shuffle(&mut members);
            members.truncate(rng.usize(1..=members.len()));
        }
        let place = |member| self.refer(scope, stream.pointer, stream.index.plus(member), true);
        let places = members.into_iter().map(place).collect();
        (self.pointers[stream.pointer].element, places)
    }

    /// A place that stays the same throughout one of the loops, for a sum in memory.
    pub fn total(&mut self, rng: &mut Rng, scope: &Scope) -> String {
        let mut loops = Vec::from_iter(&scope.loops);
        if percent(rng, 65) || loops.len() < 2 {
            loops.pop();
        } else {
            loops.remove(rng.usize(..loops.len() - 1));
        }
        let stream = self.stream(rng, scope, loops, true);
        self.refer(scope, stream.pointer, stream.index, true)
    }

    /// The name of a pointer that may take any index below 16.
    pub fn table(&mut self, rng: &mut Rng, scope: &Scope, is_written: bool) -> String {
        let pointer = self.pointer(rng, is_written);
        for entry in 0..TABLE_LENGTH {
            self.touch(scope, pointer, &entry.into(), is_written);
        }
        format!("a{pointer}")
    }

    /// The value of one of the counters, mostly the innermost.
    pub fn counter(&mut self, rng: &mut Rng, scope: &Scope) -> String {
        let chosen = if percent(rng, 80) {
            scope.loops.last()
        } else {
            rng.choice(&scope.loops)
        };
        self.number(None, chosen.map_or('n', |it| it.counter).into())
    }

    /// Notes that the kernel computes the address of this element.
    pub fn point_at(&mut self, scope: &Scope, pointer: usize, index: &Index) {
        for point in &scope.points {
            let reach = &mut self.pointers[pointer].footprints[point.call].reach;
            let at = index.value(point);
            *reach = reach.start.min(at)..reach.end.max(at);
        }
    }

    fn touch(&mut self, scope: &Scope, pointer: usize, index: &Index, is_written: bool) {
        self.pointers[pointer].is_written |= is_written;
        for point in &scope.points {
            let (own, at) = (
                &mut self.pointers[pointer].footprints[point.call],
                index.value(point),
            );
            own.touched.insert(at);
            own.written.extend(is_written.then_some(at));
            own.reach = own.reach.start.min(at)..own.reach.end.max(at + 1);
        }
    }

    fn refer(
        &mut self,
        scope: &Scope,
        pointer: usize,
        mut index: Index,
        is_written: bool,
    ) -> String {
        if scope.has_unsigned_counter() {
            index = index.minus(scope.least(&index).min(0));
        }
        self.touch(scope, pointer, &index, is_written);
        self.number(Some(pointer), index)
    }

    fn number(&mut self, pointer: Option<usize>, index: Index) -> String {
        self.references.push(Reference { pointer, index });
        format!("`{}`", self.references.len() - 1)
    }

    /// One that moves with the innermost loop, and names no counter of a loop inside that.
    fn existing(&self, rng: &mut Rng, scope: &Scope, is_output: bool) -> Option<Stream> {
        let innermost = scope.loops.last().map(|it| it.counter);
        let fits = |it: &&Stream| {
            it.is_output == is_output && it.pitches.iter().map(|it| it.0).max() == innermost
        };
        rng.choice(Vec::from_iter(self.streams.iter().filter(fits)))
            .cloned()
    }

    fn pointer(&mut self, rng: &mut Rng, is_written: bool) -> usize {
        let alike =
            (0..self.pointers.len()).filter(|&it| self.pointers[it].is_written == is_written);
        let old = rng.choice(Vec::from_iter(alike));
        if let Some(old) = old.filter(|_| self.pointers.len() >= MANY_POINTERS || percent(rng, 6)) {
            return old;
        }
        self.pointers.push(Pointer {
            element: if percent(rng, 68) {
                self.usual
            } else {
                Element::random(rng)
            },
            footprints: vec![Footprint::default(); self.calls],
            is_written,
        });
        self.pointers.len() - 1
    }

    /// A new one, whose index has the counters of `loops`: as rows and columns, or as a sliding window.
    fn stream(
        &mut self,
        rng: &mut Rng,
        scope: &Scope,
        mut loops: Vec<&Loop>,
        is_output: bool,
    ) -> Stream {
        if self.walks_columns == percent(rng, 12) {
            loops.reverse();
        }
        let members = match loops.len() {
            1 => weighted(rng, &[(30, 1), (5, 2), (2, 3), (2, 4)]),
            2 => weighted(rng, &[(12, 1), (1, 2)]),
            _ => 1,
        };
        let (mut index, mut pitch) = (
            Index::from(weighted(rng, &[(9, 0), (1, 1), (1, 3)])),
            Index::from(members),
        );
        let mut pitches = Vec::new();
        for own in loops {
            let place = match percent(rng, 9) {
                true => own.span.minus(own.counter).minus(1),
                false => own.counter.into(),
            };
            index = index.plus(pitch.times(place));
            pitches.push((own.counter, pitch.clone()));
            pitch = pitch.times(row_length(rng, scope, own, is_output));
        }
        let pointer = self.pointer(rng, is_output);
        let stream = Stream {
            pointer,
            index,
            pitches,
            members,
            is_output,
        };
        self.streams.push(stream.clone());
        stream
    }
}

/// How far a step of the next loop goes, in steps of this one.
fn row_length(rng: &mut Rng, scope: &Scope, own: &Loop, is_output: bool) -> Index {
    let longest = scope.greatest(&own.span).max(1);
    match rng.u8(..8) {
        _ if percent(rng, if is_output { 4 } else { 30 }) => pick(rng, &[1, 1, 1, 2, 3]).into(),
        0 => own.span.plus(rng.i32(1..4)),
        1 => longest.into(),
        2 | 3 if longest > 2 => ((longest + 3) / 4 * 4).into(),
        _ => own.span.clone(),
    }
}

impl Stream {
    /// The index of an element nearby, as in a stencil.
    fn neighbour(&self, rng: &mut Rng) -> Index {
        let own = self.index.plus(rng.i32(0..self.members));
        let steps = [-2, -1, -1, 0, 0, 1, 1, 1, 2, 3];
        (self.pitches.iter()).fold(own, |index, (_, pitch)| {
            index.plus(pitch.times(pick(rng, &steps)))
        })
    }
}
