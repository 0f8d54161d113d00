//! The intrinsics on integers, and on vectors of them lane by lane.

use crate::llvm::code::{Counted, Val};
use crate::llvm::text::types::Ty;
use crate::llvm::translate::reader::{Reader, Typed};
use bowyer_ir::Binary;
use bowyer_ir::diagnostics::Result;

/// The operation that an intrinsic or a reduction of this name applies.
pub fn combining(name: &str) -> Option<Binary> {
    Some(match name {
        "add" => Binary::Add,
        "sub" => Binary::Sub,
        "mul" => Binary::Mul,
        "and" | "ptrmask" => Binary::And,
        "or" => Binary::Or,
        "xor" => Binary::Xor,
        "smin" => Binary::MinS,
        "smax" => Binary::MaxS,
        "umin" => Binary::MinU,
        "umax" => Binary::MaxU,
        _ => return None,
    })
}

impl Reader<'_, '_> {
    pub(super) fn on_integers(
        &mut self,
        name: &[&str],
        result: &Ty,
        args: &[Typed],
    ) -> Result<Option<Val>> {
        let args = match (name, args) {
            // These end with a flag, which only makes one case undefined.
            (["abs" | "ctlz" | "cttz", ..], [_, _]) => &args[..1],
            _ => args,
        };
        let Some((ty, &Ty::Int(bits))) = args.first().map(|x| (&x.ty, x.ty.scalar())) else {
            return Ok(None);
        };
        Ok(match (combining(name[0]), args) {
            _ if args.iter().any(|other| !other.ty.matches(ty)) => None,
            // These two have forms for whole vectors.
            (Some(op), [a, b]) if result.matches(ty) => {
                Some(self.code.arithmetic(op, ty, &a.value, &b.value))
            }
            (_, [x]) if name[0] == "abs" && result.matches(ty) => {
                Some(self.code.absolute(ty, &x.value))
            }
            _ => {
                let lane = |it: &mut Self, ty: &Ty, x: &[Typed]| it.integer_lane(name, bits, ty, x);
                self.per_lane(result, args, lane)?.map(|it| it.value)
            }
        })
    }

    /// Every argument is an integer of `bits`.
    fn integer_lane(
        &mut self,
        name: &[&str],
        bits: u32,
        result: &Ty,
        args: &[Typed],
    ) -> Result<Option<Val>> {
        let (ty, code) = (Ty::Int(bits), &mut self.code);
        let values: Vec<_> = args.iter().map(|arg| &arg.value).collect();
        // As in `sadd` and `uadd`.
        let (signed, operation) = (
            name[0].starts_with('s'),
            name[0].get(1..).unwrap_or_default(),
        );
        let is_pair = result.members().map(|it| it.0).eq([&ty, &Ty::BOOL]);
        Ok(Some(match (name, &values[..], combining(operation)) {
            (
                [_, "with", "overflow", ..],
                [a, b],
                Some(op @ (Binary::Add | Binary::Sub | Binary::Mul)),
            ) if is_pair => Val::from_iter(code.overflowing(op, signed, bits, a, b)),
            (["scmp" | "ucmp", ..], [a, b], _) if matches!(result, Ty::Int(_)) => {
                code.three_way(signed, bits, result.bits(), a, b)
            }
            _ if *result != ty => return Ok(None),
            (["ctpop", ..], [x], _) => code.count_bits(Counted::Ones, bits, x),
            (["ctlz", ..], [x], _) => code.count_bits(Counted::LeadingZeros, bits, x),
            (["cttz", ..], [x], _) => code.count_bits(Counted::TrailingZeros, bits, x),
            (["bswap", ..], [x], _) => code.reverse(bits, 8, x),
            (["bitreverse", ..], [x], _) => code.reverse(bits, 1, x),
            (["fshl" | "fshr", ..], &[high, low, count], _) => {
                code.funnel_shift(name[0] == "fshl", bits, [high, low, count])
            }
            ([_, "sat", ..], [a, b], Some(op @ (Binary::Add | Binary::Sub))) => {
                code.saturating(op, signed, bits, a, b)
            }
            (["sshl" | "ushl", "sat", ..], [a, count], _) => {
                code.saturating_shift(signed, bits, a, count)
            }
            ([name @ ("clmul" | "pdep" | "pext"), ..], &[a, b], _) if bits <= 64 => {
                let long = Ty::Int(64);
                let args =
                    [a, b].map(|x| Typed::new(long.clone(), code.resize(bits, 64, x, false)));
                let value =
                    self.call_library(&format!("__{name}"), &args.map(Into::into), &long)?;
                self.code.resize(64, bits, &value, false)
            }
            _ => return Ok(None),
        }))
    }
}
