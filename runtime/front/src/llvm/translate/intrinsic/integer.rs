//! The intrinsics on integers, and on vectors of them lane by lane.

use crate::llvm::code::{Val, saturating};
use crate::llvm::text::types::Ty;
use crate::llvm::translate::reader::{Reader, Typed};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Binary, Unary};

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

fn unary(name: &str) -> Option<Unary> {
    Some(match name {
        "ctpop" => Unary::Popcount,
        "ctlz" => Unary::LeadingZeros,
        "cttz" => Unary::TrailingZeros,
        "bswap" => Unary::ByteSwap,
        "bitreverse" => Unary::BitReverse,
        _ => return None,
    })
}

/// The one operator that does an intrinsic at a type that fills a 32-bit scalar or a lane.
fn whole_operator(name: &[&str], args: &[Typed]) -> Option<Binary> {
    let is_same = |a: &Typed, b: &Typed| matches!((&a.value, &b.value), (Val::One(a, _), Val::One(b, _)) if a == b);
    match (name, args) {
        (["fshl", ..], [high, low, _]) if is_same(high, low) => Some(Binary::RotateLeft),
        (["fshr", ..], [high, low, _]) if is_same(high, low) => Some(Binary::RotateRight),
        ([name @ ("sadd" | "uadd" | "ssub" | "usub"), "sat", ..], [_, _]) => {
            Some(saturating(combining(&name[1..])?, name.starts_with('s')))
        }
        _ => None,
    }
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
            // These have forms for whole vectors.
            (_, [a, .., b])
                if result.matches(ty)
                    && (ty.lanes().is_some() || *ty == Ty::Int(32))
                    && let Some(op) = whole_operator(name, args) =>
            {
                Some(self.code.arithmetic(op, ty, &a.value, &b.value))
            }
            (_, [x])
                if result.matches(ty)
                    && ty.lanes().is_some()
                    && let Some(op) = unary(name[0]) =>
            {
                Some(self.code.unary(op, ty, &x.value))
            }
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
            (&[name, ..], [x], _) if let Some(op) = unary(name) => code.unary(op, &ty, x),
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
