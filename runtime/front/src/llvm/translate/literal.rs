//! Numbers, in every spelling that LLVM 14 to 23 has for them.

use crate::llvm::code::Val;
use crate::llvm::text::types::{Half, Ty};
use bowyer_ir::{Operand, Type};
use rustc_apfloat::ieee::{self, BFloat, Double, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

pub fn is_literal(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '-' | '+'))
        || matches!(word.get(..3), Some("f0x" | "u0x" | "s0x"))
        || matches!(word, "true" | "false")
}

/// `None` if the word is no number of this type.
pub fn literal(word: &str, ty: &Ty) -> Option<Val> {
    match (ty, word) {
        (Ty::Int(1), "true" | "false") => Some(Val::integer(1, (word == "true").into())),
        (&Ty::Int(bits), _) => integer(word, bits),
        (&Ty::Float(ty), _) => {
            let bits = match ty {
                Type::F32 => float::<Single>(word)?,
                _ => float::<Double>(word)?,
            };
            Some(Operand::Const(ty, bits).into())
        }
        (Ty::Half(Half::Ieee), _) => Some(Val::integer(16, float::<ieee::Half>(word)?.into())),
        (Ty::Half(Half::Brain), _) => Some(Val::integer(16, float::<BFloat>(word)?.into())),
        _ => None,
    }
}

fn integer(word: &str, bits: u32) -> Option<Val> {
    let (sign, digits, radix) = match word.split_at_checked(3) {
        Some(("u0x" | "s0x", digits)) => (1, digits, 16),
        _ => match word.strip_prefix('-') {
            Some(digits) => (-1, digits, 10),
            None => (1, word, 10),
        },
    };
    let mut limbs = smallvec::SmallVec::<[u32; 2]>::from_elem(0, bits.div_ceil(32) as usize);
    for digit in Some(digits).filter(|it| !it.is_empty())?.chars() {
        let mut carry = sign * i64::from(digit.to_digit(radix)?);
        for limb in &mut limbs {
            carry += i64::from(radix) * i64::from(*limb);
            *limb = carry as u32;
            carry >>= 32;
        }
    }
    if word.starts_with('s') {
        extend_highest_one(&mut limbs);
    }
    Some(match limbs[..] {
        [low] => Val::integer(bits, low.into()),
        [low, high] => Val::integer(bits, i128::from(high) << 32 | i128::from(low)),
        _ => Val::from_iter(limbs.iter().map(|&limb| Val::integer(32, limb.into()))),
    })
}

/// After `s0x`, the highest bit that is set is the sign.
fn extend_highest_one(limbs: &mut [u32]) {
    if let Some(top) = limbs.iter().rposition(|&limb| limb != 0) {
        limbs[top] |= u32::MAX << limbs[top].ilog2();
        limbs[top + 1..].fill(u32::MAX);
    }
}

/// The bits of a floating-point constant.
fn float<F: Float>(word: &str) -> Option<u64>
where
    Double: FloatConvert<F>,
{
    let exact = |digits: &str| hex(digits).filter(|_| digits.len() == F::BITS / 4);
    let number: F = match word.split_at_checked(3) {
        Some(("f0x" | "0xH" | "0xR", digits)) => return exact(digits),
        _ if word.starts_with("0x") && !word.contains(['p', 'P']) => from_double(hex(&word[2..])?),
        _ => match word.split_at_checked(1)? {
            ("-", rest) => -magnitude::<F>(rest)?,
            ("+", rest) => magnitude(rest)?,
            _ => magnitude(word)?,
        },
    };
    Some(number.to_bits() as u64)
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// Up to LLVM 22, a constant of any precision may be given by the bits of the equal `double`.
fn from_double<F: Float>(bits: u64) -> F
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(bits.into());
    if !double.is_signaling() {
        return double.convert(&mut false).value;
    }
    // A conversion would make it quiet.
    let payload = u128::from(bits) >> (Double::PRECISION - F::PRECISION);
    let nan = F::snan(Some(payload));
    if double.is_negative() { -nan } else { nan }
}

fn magnitude<F: Float>(text: &str) -> Option<F> {
    let payload = |rest: &str| Some(hex(rest.strip_suffix(')')?)?.into());
    match text.split_once("(0x") {
        Some(("nan", rest)) => Some(F::qnan(Some(payload(rest)?))),
        Some(("snan", rest)) => Some(F::snan(Some(payload(rest)?))),
        _ if text == "inf" => Some(F::INFINITY),
        _ if text == "qnan" => Some(F::NAN),
        _ if text.starts_with(|first: char| first.is_ascii_digit()) => {
            let rounded = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
            (!rounded.status.contains(Status::OVERFLOW)).then_some(rounded.value)
        }
        _ => None,
    }
}

/// Undefined values are 0 too.
pub fn is_zero(word: &str) -> bool {
    matches!(word, "zeroinitializer" | "undef" | "poison" | "null")
}
