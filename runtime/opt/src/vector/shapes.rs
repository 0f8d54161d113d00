//! Tells which scalars are computed alike, and so might share a vector.

use super::region::Region;
use super::streams::Streams;
use crate::analysis::effects::ordinary_access;
use bowyer_ir::{Op, Operand, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// How many operations deep two computations are compared.
const DEPTH: usize = 5;

pub struct Shapes(FxHashMap<Value, Shape>);

#[derive(Clone, Copy, Default)]
struct Shape {
    /// A hash of the operations down to each depth. It is 0 for a value from outside.
    hashes: [u64; DEPTH],
    /// Of the first load that it depends on, in that load's stream.
    offset: Option<i32>,
}

impl Shapes {
    pub fn new(region: &Region, streams: &Streams) -> Self {
        let mut shapes = Shapes(FxHashMap::default());
        for &block in &region.blocks {
            for (index, inst) in region.function.blocks[block].insts.iter().enumerate() {
                let Some(result) = inst.result() else {
                    continue;
                };
                let shape = if ordinary_access(inst).is_some() {
                    let (stream, offset) = streams.place_of((block, index));
                    let stream = streams.streams[stream].stride.map(|_| stream);
                    let hashes = [FxBuildHasher.hash_one((&inst.op, stream)); DEPTH];
                    Shape {
                        hashes,
                        offset: Some(offset),
                    }
                } else if region.is_varying(result.into()) {
                    shapes.computed(&inst.op, &inst.args)
                } else {
                    continue;
                };
                shapes.0.insert(result, shape);
            }
        }
        shapes
    }

    fn computed(&self, op: &Op, args: &[Operand]) -> Shape {
        let mut args = Vec::from_iter(args.iter().map(|&it| self.shape(it)));
        if op.binary().is_some_and(|it| it.swapped() == Some(it)) {
            args.sort_by_key(|it| (it.hashes[DEPTH - 1], it.offset));
        }
        let hash = |depth: usize| {
            let mut below = Vec::from_iter(
                depth
                    .checked_sub(1)
                    .iter()
                    .flat_map(|&it| args.iter().map(move |arg| arg.hashes[it])),
            );
            below.sort_unstable();
            FxBuildHasher.hash_one((op, below))
        };
        Shape {
            hashes: std::array::from_fn(hash),
            offset: args.iter().find_map(|it| it.offset),
        }
    }

    fn shape(&self, operand: Operand) -> Shape {
        let known = operand.as_value().and_then(|it| self.0.get(&it));
        known.copied().unwrap_or_default()
    }

    /// Equal for scalars that seem alike.
    pub fn of(&self, operand: Operand) -> u64 {
        self.shape(operand).hashes[DEPTH - 1]
    }

    /// Orders like scalars as their inputs lie in memory.
    pub fn first_offset(&self, operand: Operand) -> Option<i32> {
        self.shape(operand).offset
    }
}
