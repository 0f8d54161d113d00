//! Finds an instruction that picks the lanes of two vectors by a third, whatever its meaning looks like.
//!
//! With the indices as constants, each lane of the meaning must fold to the lane that is wanted.

use super::lanes::copied_lanes;
use bowyer_ir::Lanes;
use bowyer_model::{DataType, Expr, Opcode, OperandKind, Target};
use std::cell::OnceCell;

pub struct Permuters<'t> {
    target: &'t Target,
    /// The operations that read lanes by number, and have three operands of their result's shape.
    candidates: OnceCell<Vec<(Opcode, DataType, Lanes)>>,
}

/// The two vectors are the other operands, in order.
pub struct Permuter {
    pub opcode: Opcode,
    pub data_type: DataType,
    pub shape: Lanes,
    pub index_operand: usize,
    pub indices: Vec<u8>,
}

impl<'t> Permuters<'t> {
    pub fn new(target: &'t Target) -> Self {
        let candidates = OnceCell::new();
        Permuters { target, candidates }
    }

    /// For the listed lanes of two vectors of this shape, where those of the second come after the first's.
    pub fn find(&self, wanted: Lanes, lanes: &[u8]) -> Option<Permuter> {
        let candidates = self
            .candidates
            .get_or_init(|| candidates(self.target))
            .iter();
        let mut fitting = candidates
            .filter(|it| it.2.total_bits() == wanted.total_bits() && it.2.bits <= wanted.bits);
        fitting.find_map(|&(opcode, data_type, shape)| {
            let parts = wanted.bits / shape.bits;
            let index = |k: u8| lanes[usize::from(k / parts)] * parts + k % parts;
            let indices = Vec::from_iter((0..shape.count).map(index));
            let serves = |&operand: &u8| {
                let source = |&index: &u8| {
                    let side = index / shape.count;
                    (
                        side + u8::from(side >= operand),
                        u32::from(index % shape.count),
                    )
                };
                copied_lanes(
                    self.target.isa.operation(opcode),
                    data_type,
                    operand,
                    &indices,
                )
                .is_some_and(|it| it.into_iter().eq(indices.iter().map(source)))
            };
            Some(Permuter {
                opcode,
                data_type,
                shape,
                index_operand: (0..3).find(serves)?.into(),
                indices,
            })
        })
    }
}

fn candidates(target: &Target) -> Vec<(Opcode, DataType, Lanes)> {
    let mut found = Vec::new();
    for opcode in target.isa.opcodes() {
        let operation = target.isa.operation(opcode);
        let meaning = &operation.meaning;
        if *operation.operands != [OperandKind::Any; 3]
            || operation.listings_only
            || !meaning
                .nodes
                .iter()
                .any(|it| matches!(it.expr, Expr::Extract(..)))
        {
            continue;
        }
        for &own in operation.types.iter() {
            let shape_of = |ty: DataType| Lanes::new(ty.lanes(), ty.bits());
            let shape = shape_of(operation.result_type(own)).filter(|&shape| {
                (meaning.parameters.iter()).all(|it| shape_of(it.data_type(own)) == Some(shape))
                    && target.placements(opcode, own).next().is_some()
            });
            found.extend(shape.map(|shape| (opcode, own, shape)));
        }
    }
    found
}
