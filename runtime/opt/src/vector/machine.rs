//! What the vectoriser needs to know of the tile and the program.

use crate::analysis::Context;
use crate::analysis::costs::Costs;
use crate::analysis::throughput::{Estimator, price_of};
use bowyer_ir::selection::Selection;
use bowyer_ir::{Access, Binary, Function, Lanes, Op, Type, VectorOp};

#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub costs: &'a Costs,
    pub selection: &'a dyn Selection,
    /// The bytes of a vector. It is 0 if the tile has none to speak of.
    pub size: u32,
    /// Whether a store may write bytes back as they were. A fetch in flight could be changing them.
    pub may_write_back: bool,
    /// Whether vectors are put together from aligned blocks, even if the tile loads from any address.
    pub realigns_loads: bool,
}

impl<'a> Machine<'a> {
    pub fn new(context: &Context<'a>) -> Option<Self> {
        let mut machine = Machine {
            costs: context.costs_for_speed()?,
            selection: context.settings.selection,
            size: 0,
            realigns_loads: false,
            may_write_back: !context.shares_memory,
        };
        let has_vectors = |&size: &u32| {
            let shapes = [8, 16, 32].map(|bits| Lanes::new(8 * size / bits, bits).map(Type::from));
            let adds =
                |ty| machine.is_single(Op::Vector(VectorOp::Binary(Binary::Add)), &[ty; 2], ty);
            let load = Op::Load(Access::plain(size as u8));
            // A block that holds a byte of memory must lie wholly within it.
            machine.costs.memory.is_multiple_of(size)
                && shapes[2].is_some_and(|ty| machine.is_single(load, &[Type::I32; 2], ty))
                && shapes.into_iter().flatten().any(adds)
        };
        machine.size = [16, 8].into_iter().find(has_vectors).unwrap_or(0);
        Some(machine)
    }

    /// A whole vector, in lanes of so many bytes.
    pub fn shape(self, width: u8) -> Lanes {
        Lanes {
            count: self.size as u8 / width,
            bits: 8 * width,
        }
    }

    pub fn operations(self, op: Op, args: &[Type], result: Type) -> Option<usize> {
        price_of(self.selection, op, args, result).map(|it| it.operations.len())
    }

    pub fn is_single(self, op: Op, args: &[Type], result: Type) -> bool {
        self.operations(op, args, result) == Some(1)
    }

    pub fn has_unaligned(self, is_store: bool) -> bool {
        let access = Access {
            align: Some(1),
            ..Access::plain(self.size as u8)
        };
        (is_store || !self.realigns_loads)
            && self.costs.accesses.unaligned(access, is_store).is_some()
    }

    pub fn estimator(self, function: &Function) -> Estimator<'a> {
        Estimator::new(function, self.costs, self.selection)
    }
}
