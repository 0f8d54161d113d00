//! An under-aligned vector from the two aligned blocks that it lies in.

use super::Expander;
use super::spans::Span;
use crate::select::vector_terminal;
use bowyer_ir::writer::number;
use bowyer_ir::{Access, Binary, Lanes, MemoryOp, Op, Operand, VectorOp};

impl Expander<'_, '_> {
    /// The lanes in which the tile can merge two blocks, if that is safe and beats the pieces.
    pub(super) fn merging_shape(&mut self, parts: &MemoryOp) -> Option<Lanes> {
        let (access, bytes) = (parts.access, u32::from(parts.access.bytes));
        // A block that holds a byte of memory must lie wholly within it.
        let is_safe = self.rules.target.datapath.memory.is_multiple_of(bytes);
        if bytes < 8 || !is_safe || access.volatile || parts.guard.is_some() {
            return None;
        }
        let sizes = [1, 2, 4].into_iter().filter(|&it| it <= access.alignment());
        let mut shapes = sizes.filter_map(|size| Lanes::new(bytes / size, 8 * size));
        let needed = [Binary::Add, Binary::LtU].map(VectorOp::Binary);
        shapes.find(|&shape| {
            let mut needed = needed.iter().chain(&[VectorOp::Select, VectorOp::Permute]);
            needed.all(|op| {
                let covers = |operator, ty| self.rules.can_cover(operator, ty);
                vector_terminal(op, shape, shape.into(), covers).is_some()
            })
        })
    }

    /// Both blocks hold a byte of a vector that the program loads, so they fault only where it would.
    pub(super) fn load_merged(&mut self, parts: MemoryOp, shape: Lanes) -> Operand {
        let (terms, offset, size) = self.sums.span(&parts);
        let ((base, more), bytes) = (self.split_address(terms), u32::from(size));
        // Loads at whole vectors from one another then share all their arithmetic.
        let (start, whole) = (offset % bytes, offset - offset % bytes);
        let start = self.writer.offset(base, start.wrapping_add(more) as i32);
        let low = self.block((terms, offset, size), start, whole, shape);
        let next = (terms, offset.wrapping_add(bytes), size);
        let high = if self.run.loaded.contains(&next) {
            self.block(next, start, whole.wrapping_add(bytes), shape)
        } else {
            let last = (self.writer).offset(start, (bytes - parts.access.alignment()) as i32);
            self.load_aligned(last, whole, shape)
        };
        let mut skipped = self.writer.binary(Binary::And, start, number(bytes - 1));
        if shape.bits > 8 {
            let shift = number((shape.bits / 8).ilog2());
            skipped = self.writer.binary(Binary::ShrU, skipped, shift);
        }
        let skipped = self.vector(VectorOp::Splat, &[skipped], shape);
        let lanes = Vec::from_iter((0..shape.count.into()).map(number));
        let lanes = self.vector(VectorOp::Build, &lanes, shape);
        let [is_high, indices] = [Binary::LtU, Binary::Add]
            .map(|op| self.vector(VectorOp::Binary(op), &[lanes, skipped], shape));
        let rotated = self.vector(VectorOp::Select, &[is_high, high, low], shape);
        self.vector(VectorOp::Permute, &[rotated, indices], shape)
    }

    /// The block in which a span starts.
    fn block(&mut self, span: Span, start: Operand, offset: u32, shape: Lanes) -> Operand {
        let known = self.run.blocks.get(&span).copied();
        let block = known.unwrap_or_else(|| self.load_aligned(start, offset, shape));
        self.run.blocks.insert(span, block);
        self.writer.bitcast(block, shape.into())
    }

    fn load_aligned(&mut self, within: Operand, offset: u32, shape: Lanes) -> Operand {
        let bytes = shape.total_bits() / 8;
        let base = (self.writer).binary(Binary::And, within, number(bytes.wrapping_neg()));
        let load = Op::Load(Access::plain(bytes as u8));
        (self.writer).compute(load, &[base, number(offset)], shape.into())
    }
}
