//! The intrinsics that move or combine the lanes of a vector.

use super::integer::combining;
use crate::llvm::code::Val;
use crate::llvm::text::types::Ty;
use crate::llvm::translate::reader::{Reader, Typed};
use bowyer_ir::diagnostics::Result;

impl Reader<'_, '_> {
    /// `name` follows `llvm.vector.`.
    pub(super) fn on_vectors(
        &mut self,
        name: &[&str],
        result: &Ty,
        args: &[Typed],
    ) -> Result<Option<Val>> {
        let Some((vector, start)) = args.split_last() else {
            return Ok(None);
        };
        let (Ty::Vector(row), value) = vector.parts() else {
            return Ok(None);
        };
        Ok(match (name, start) {
            (["reverse", ..], []) if result.matches(&vector.ty) => {
                let picks = Vec::from_iter((0..row.count).rev());
                Some(self.code.shuffle(result, &[value], &picks, result))
            }
            _ if row.element != *result => None,
            (["reduce", op, ..], [] | [_]) if result.is_float() => {
                self.reduce_floats(op, start.first(), vector)?
            }
            (["reduce", op, ..], []) => {
                combining(op).and_then(|op| self.code.reduce(op, &vector.ty, value))
            }
            _ => None,
        })
    }

    /// From the first lane to the last, since the order decides the rounding.
    fn reduce_floats(
        &mut self,
        op: &str,
        start: Option<&Typed>,
        vector: &Typed,
    ) -> Result<Option<Val>> {
        let lanes = (0..vector.ty.member_count()).map(|index| self.lane_of(vector, index));
        let terms: Vec<_> = start.cloned().into_iter().chain(lanes).collect();
        let (ty, mut total) = (vector.ty.scalar(), terms[0].clone());
        if total.ty != *ty {
            return Ok(None);
        }
        for term in &terms[1..] {
            let pair = [total, term.clone()];
            let value = match op {
                "fadd" | "fmul" => self.float_arithmetic(op, &pair[0], &pair[1])?,
                _ => self.float_extreme(op, &pair)?,
            };
            let Some(value) = value else {
                return Ok(None);
            };
            total = Typed::new(ty.clone(), value);
        }
        Ok(Some(total.value))
    }

    /// The least or greatest of two floats, by the name that reductions and `atomicrmw` use.
    pub fn float_extreme(&mut self, op: &str, pair: &[Typed; 2]) -> Result<Option<Val>> {
        let intrinsic = match op {
            "fmin" => "minnum",
            "fmax" => "maxnum",
            "fminimum" | "fmaximum" | "fminimumnum" | "fmaximumnum" => &op[1..],
            _ => return Ok(None),
        };
        self.plain_intrinsic(&[intrinsic], &pair[0].ty, pair)
    }
}
