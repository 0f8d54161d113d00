//! Applies a scalar operation to each lane of vectors.

use super::reader::{Reader, Typed};
use crate::llvm::code::Val;
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Result;

impl Reader<'_, '_> {
    /// `operation` gets the result's type and the arguments for one lane, all of them scalars. A
    /// scalar among `args` goes to every lane. `result` may be a struct of vectors, for which the
    /// operation gives a struct of scalars. `None` stands for types that do not go together.
    pub fn per_lane(
        &mut self,
        result: &Ty,
        args: &[Typed],
        mut operation: impl FnMut(&mut Self, &Ty, &[Typed]) -> Result<Option<Val>>,
    ) -> Result<Option<Typed>> {
        let fields: Vec<_> = match result {
            Ty::Struct(_) => result.members().map(|(field, _)| field).collect(),
            _ => vec![result],
        };
        let count = fields.first().map_or(0, |field| field.member_count());
        let suits = |ty: &Ty| ty.bits() > 0 && ty.member_count() == count;
        let is_scalar = |ty: &Ty| ty.bits() > 0 && ty.member_count() == 0;
        if !fields.iter().all(|field| suits(field))
            || !args.iter().all(|arg| suits(&arg.ty) || is_scalar(&arg.ty))
        {
            return Ok(None);
        }
        if count == 0 {
            let value = operation(self, result, args)?;
            return Ok(value.map(|value| Typed::new(result.clone(), value)));
        }
        let scalars = fields.iter().map(|field| field.scalar().clone()).collect();
        let pair =
            (self.module.layout.record(scalars, false)).filter(|_| matches!(result, Ty::Struct(_)));
        let lane_type = pair.as_ref().unwrap_or(result.scalar());
        let mut lanes = Vec::new();
        for index in 0..count {
            let args: Vec<_> = args.iter().map(|arg| self.lane_of(arg, index)).collect();
            match operation(self, lane_type, &args)? {
                Some(lane) => lanes.push(lane),
                None => return Ok(None),
            }
        }
        let value = if pair.is_some() {
            let vector = |(index, field): (u32, &Ty)| {
                let of_field = |lane| self.code.member(lane, index);
                let lanes = lanes.iter().map(of_field).collect();
                self.code.gather(field, lanes)
            };
            (0..).zip(fields).map(vector).collect()
        } else {
            self.code.gather(result, lanes)
        };
        Ok(Some(Typed::new(result.clone(), value)))
    }

    /// A scalar stands for itself in every lane.
    pub fn lane_of(&mut self, x: &Typed, index: u32) -> Typed {
        match &x.ty {
            Ty::Vector(row) => Typed::new(row.element.clone(), self.code.member(&x.value, index)),
            _ => x.clone(),
        }
    }
}
