//! Division in terms of other operations. That by a constant multiplies by a reciprocal, by the
//! method of Granlund and Montgomery.

use super::term::{Term, negated};
use bowyer_ir::Binary::{self, *};

pub fn identities(op: Binary, a: &Term, b: &Term) -> Vec<Term> {
    let mut terms = Vec::from_iter(match (op, b.as_number()) {
        (_, Some(0)) => None,
        (RemU, Some(divisor)) if divisor.is_power_of_two() => Some(a & (divisor - 1)),
        (RemU, _) => Some(a - a.with(DivU, b) * b),
        (RemS, _) => Some(a - a.with(DivS, b) * b),
        (DivU, Some(divisor)) => Some(unsigned_quotient(a, divisor)),
        (DivS, Some(divisor)) => Some(signed_quotient(a, divisor.cast_signed())),
        // Half the dividend is not negative, and its doubled quotient is at most 1 short.
        (DivU, _) => {
            let estimate = (a >> 1).with(DivS, b) << 1;
            let corrected = &estimate + (a - &estimate * b).with(GeU, b);
            Some(b.with(LtS, 0).select(a.with(GeU, b), corrected))
        }
        _ => None,
    });
    terms.push(match op {
        DivS | RemS => {
            let (a_sign, b_sign) = (a.with(ShrS, 31), b.with(ShrS, 31));
            let with_sign = |x: &Term, sign: &Term| (x ^ sign) - sign;
            let (dividend, divisor) = (with_sign(a, &a_sign), with_sign(b, &b_sign));
            match op {
                DivS => with_sign(&dividend.with(DivU, divisor), &(a_sign ^ b_sign)),
                _ => with_sign(&dividend.with(RemU, divisor), &a_sign),
            }
        }
        _ => Term::routine(op, a, b),
    });
    terms
}

/// The least shift, with its multiplier, for which `n * multiplier >> width + shift` is the quotient of
/// each `n` up to 2 to the power of `bits`. The multiplier may need `bits + 1` bits.
pub fn reciprocal(divisor: u32, bits: u32, width: u32) -> (u64, u32) {
    let candidate = |shift: u32| {
        let scale = 1u128 << (width + shift);
        let multiplier = scale / u128::from(divisor) + 1;
        let excess = multiplier * u128::from(divisor) - scale;
        (excess << bits <= scale).then_some((multiplier as u64, shift))
    };
    (0..=width)
        .find_map(candidate)
        .expect("a shift by the divisor's length will do")
}

fn unsigned_quotient(a: &Term, divisor: u32) -> Term {
    if divisor.is_power_of_two() {
        return a >> divisor.ilog2();
    } else if divisor >> 31 != 0 {
        return a.with(GeU, divisor);
    }
    let (multiplier, shift) = reciprocal(divisor, 32, 32);
    let high = a.with(MulHighU, multiplier as u32);
    match multiplier >> 32 {
        0 => high >> shift,
        // The multiplier's top bit adds the dividend, which is halved so that the sum fits.
        _ => (((a - &high) >> 1) + high) >> (shift - 1),
    }
}

fn signed_quotient(a: &Term, divisor: i32) -> Term {
    let (magnitude, sign) = (divisor.unsigned_abs(), a.with(ShrS, 31));
    let quotient = if magnitude.is_power_of_two() {
        (a + (sign & (magnitude - 1))).with(ShrS, magnitude.ilog2())
    } else {
        let (multiplier, shift) = reciprocal(magnitude, 31, 32);
        let high = a.with(MulHighS, multiplier as u32);
        let high = if multiplier >> 31 == 0 {
            high
        } else {
            high + a
        };
        high.with(ShrS, shift) - sign
    };
    if divisor < 0 {
        negated(quotient)
    } else {
        quotient
    }
}
