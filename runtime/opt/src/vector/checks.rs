//! The tests before a widened loop that its arrays do not overlap.

use super::graph::StreamId;
use super::legality::{Check, Flow};
use super::region::Region;
use super::streams::{Stream, Streams};
use crate::analysis::polynomial::Polynomial;
use crate::nest::expand::Expander;
use bowyer_ir::writer::number;
use bowyer_ir::{Binary, Operand};

pub struct Checker<'c, 'f, 'a> {
    pub code: &'c mut Expander<'f>,
    pub region: &'c Region<'a>,
    pub streams: &'c Streams,
    /// The loop's iterations.
    pub count: Operand,
    pub memory: u32,
    /// Values that are not 0 if the arithmetic of the checks so far might have wrapped.
    pub doubts: Vec<Operand>,
}

impl Checker<'_, '_, '_> {
    /// A value that is 0 if the check passes. Loads must trail stores by `safe(flow)` iterations or more.
    pub fn failure(&mut self, check: Check, safe: impl Fn(Flow) -> u32) -> Option<Operand> {
        Some(match check {
            Check::Distance(flow) => self.trails(flow, safe(flow))?,
            Check::Apart(a, b) => {
                let [(a, a_bytes), (b, b_bytes)] = [self.extent(a)?, self.extent(b)?];
                let reach = a.plus(&a_bytes, 1).plus(&b, -1);
                self.is_between(reach, a_bytes.plus(&b_bytes, 1))
            }
            Check::InMemory(stream) => {
                let (start, bytes) = self.extent(stream)?;
                let [first, end] =
                    [start.clone(), start.plus(&bytes, 1)].map(|it| self.code.expand(&it));
                let farther = self.code.binary(Binary::MaxU, first, end);
                let is_outside = self.code.binary(Binary::GtU, farther, number(self.memory));
                let is_misaligned = self.code.binary(
                    Binary::And,
                    first,
                    number(self.streams.streams[stream].alignment - 1),
                );
                self.code.binary(Binary::Or, is_outside, is_misaligned)
            }
        })
    }

    /// Whether `0 < value < limit`, modulo 2^32.
    fn is_between(&mut self, value: Polynomial, limit: Polynomial) -> Operand {
        let [value, limit] = [value, limit].map(|it| self.code.expand(&it.offset(-1)));
        self.code.binary(Binary::LtU, value, limit)
    }

    /// Whether some load reads a byte that was stored fewer than `safe` iterations before.
    fn trails(&mut self, flow: Flow, safe: u32) -> Option<Operand> {
        let [store, load] = [flow.store, flow.load].map(|it| &self.streams.streams[it]);
        let (stride, ahead) = (
            store.stride?,
            store
                .path
                .as_ref()?
                .start
                .clone()
                .plus(&load.path.as_ref()?.start, -1),
        );
        let last =
            Polynomial::of(self.code.binary(Binary::MinU, self.count, number(safe))).offset(-1);
        let mut ends = [
            Polynomial::constant(flow.distance as i32 * stride),
            last.times(stride),
        ];
        ends.rotate_left(usize::from(stride < 0));
        let [low, high] = ends;
        let (low, high) = (low.offset(-store.span), high.offset(load.span));
        Some(self.is_between(ahead.plus(&low, -1), high.plus(&low, -1)))
    }

    /// The lowest address that the stream touches, and the bytes from there to its end.
    fn extent(&mut self, id: StreamId) -> Option<(Polynomial, Polynomial)> {
        let stream: &Stream = &self.streams.streams[id];
        // Only accesses that happen show that a stride is too short to wrap.
        let path = stream.path.as_ref().filter(|_| {
            !stream.is_guarded() || stream.stride.is_some() && self.region.is_inner_loop()
        })?;
        let (mut start, mut bytes) = (path.start.clone(), Polynomial::constant(stream.span));
        let mut loops = vec![(self.count, &path.step)];
        for (index, step) in &path.inner {
            let count = self
                .code
                .trips(self.region.inductions[*index].test.as_ref()?);
            self.doubts
                .push(self.code.binary(Binary::Eq, count, Operand::ZERO));
            loops.push((count, step));
        }
        for (count, step) in loops {
            let moved = Polynomial::of(count).offset(-1).product(step);
            let back = match step.as_constant() {
                Some(0..) => Polynomial::default(),
                Some(_) => moved.clone(),
                None => {
                    let moved = self.code.expand(&moved);
                    Polynomial::of(self.code.binary(Binary::MinS, moved, Operand::ZERO))
                }
            };
            (start, bytes) = (start.plus(&back, 1), bytes.plus(&moved, 1).plus(&back, -2));
        }
        Some((start, bytes))
    }
}
