//! Each operation on 32-bit scalars in terms of others. The planner picks among these, so they may
//! refer to each other in circles.

use super::division;
use super::term::{Goal, Step, Term, negated};
use bowyer_ir::Binary::{self, *};
use bowyer_ir::Op;

const SIGN: u32 = 1 << 31;
const ONES: u32 = u32::MAX;

/// Terms that equal the goal, over its operands.
pub fn identities((step, constant): &Goal) -> Vec<Term> {
    let (a, b) = (&Term::Arg(0), &constant.map_or(Term::Arg(1), Term::Number));
    match *step {
        Step::Op(Op::Select) => {
            let (then, otherwise, flag) = (b, &Term::Arg(2), &a.with(Ne, 0));
            vec![
                otherwise ^ ((then ^ otherwise) & negated(flag)),
                otherwise + ((then - otherwise) & negated(flag)),
            ]
        }
        Step::Op(Op::Extend { signed, bits }) => {
            let (spare, sign) = (32 - u32::from(bits), 1 << (bits - 1));
            let shifted = (a << spare).with(if signed { ShrS } else { ShrU }, spare);
            match signed {
                true => vec![shifted, (a.extended(false, bits) ^ sign) - sign],
                false => vec![shifted, a & (ONES >> spare)],
            }
        }
        Step::Op(Op::Binary(op)) if op.is_comparison() => comparison(op, a, b),
        Step::Op(Op::Binary(op @ (Shl | ShrS | ShrU))) => match constant {
            Some(count) => shift_by_constant(op, a, count % 32),
            None => shift(op, a, b),
        },
        Step::Op(Op::Binary(op)) if op.is_division() => division::identities(op, a, b),
        Step::Op(Op::Binary(Mul)) => product(a, b),
        Step::Op(Op::Binary(op)) => arithmetic(op, a, b),
        _ => Vec::new(),
    }
}

fn arithmetic(op: Binary, a: &Term, b: &Term) -> Vec<Term> {
    match op {
        Add => vec![a - negated(b)],
        Sub => vec![a + ((b ^ ONES) + 1), a + b * ONES],
        And => vec![a + b - (a | b), (a | b) ^ (a ^ b)],
        Or => vec![a + b - (a & b), (a ^ b) ^ (a & b)],
        Xor if b.as_number() == Some(ONES) => vec![b - a],
        Xor if b.as_number() == Some(SIGN) => vec![a + b],
        Xor => vec![(a | b) - (a & b)],
        MinS => vec![a.with(LtS, b).select(a, b)],
        MinU => vec![a.with(LtU, b).select(a, b)],
        MaxS => vec![a.with(LtS, b).select(b, a)],
        MaxU => vec![a.with(LtU, b).select(b, a)],
        // Division by a constant needs these two.
        MulHighS | MulHighU if b.as_number().is_some() => {
            let shift = if op == MulHighS { ShrS } else { ShrU };
            let digits = |x: &Term| (x & 0xffff, x.with(shift, 16));
            let ((a0, a1), (b0, b1)) = (digits(a), digits(b));
            let middle = &a1 * &b0 + ((&a0 * &b0) >> 16);
            let other = &a0 * &b1 + (&middle & 0xffff);
            vec![a1 * b1 + middle.with(shift, 16) + other.with(shift, 16)]
        }
        _ => Vec::new(),
    }
}

fn comparison(op: Binary, a: &Term, b: &Term) -> Vec<Term> {
    let (swapped, opposite) = (op.swapped(), op.negated());
    let mut terms = Vec::from_iter(swapped.map(|op| b.with(op, a)));
    if let Some(fails) = opposite.map(|op| a.with(op, b)) {
        terms.extend([&fails ^ 1, Term::Number(1) - fails]);
    }
    // Adding the sign bit turns one order into the other.
    let other_sign = Binary::of(op.operator().0, !op.is_signed()).filter(|&it| it != op);
    terms.extend(other_sign.map(|op| (a + SIGN).with(op, b + SIGN)));
    let (difference, is_zero) = (&(a - b), b.as_number() == Some(0));
    terms.extend(match op {
        Eq => vec![difference.with(LtU, 1), difference.select(0, 1)],
        Ne => vec![
            difference.with(Ne, 0),
            difference.with(GtU, 0),
            difference.select(1, 0),
            difference.with(MinU, 1),
            (difference | negated(difference)).with(LtS, 0),
        ],
        LtS if is_zero => vec![a >> 31, negated(a.with(ShrS, 31)), (a & SIGN).with(Ne, 0)],
        // The difference has the right sign unless it overflows, which needs unlike signs.
        LtS => vec![
            a.with(MaxS, b).with(Ne, a),
            (difference ^ ((a ^ b) & (difference ^ a))).with(LtS, 0),
        ],
        LtU => vec![
            a.with(MaxU, b).with(Ne, a),
            (difference ^ ((a ^ b) & (difference ^ b))).with(LtS, 0),
        ],
        _ => Vec::new(),
    });
    terms
}

fn shift_by_constant(op: Binary, a: &Term, count: u32) -> Vec<Term> {
    if count == 0 {
        return vec![a.clone()];
    }
    let mut terms = vec![a.with(op, count), a.with(op, count - 1).with(op, 1)];
    let (kept, sign) = (ONES >> count, SIGN >> count);
    terms.extend(match (op, count) {
        (Shl, 1) => vec![a + a, a * 2],
        (Shl, _) => vec![a * (1 << count)],
        (ShrS, 31) => vec![negated(a.with(LtS, 0))],
        (ShrS, _) => vec![((a >> count) ^ sign) - sign],
        (_, 31) => vec![a.with(LtS, 0)],
        _ => vec![
            a.with(ShrS, count) & kept,
            a.with(RotateRight, count) & kept,
            a.with(DivU, 1 << count),
            a.with(MulHighU, 1 << (32 - count)),
            Term::routine(ShrU, a, &count.into()),
        ],
    });
    terms
}

fn shift(op: Binary, a: &Term, count: &Term) -> Vec<Term> {
    let stage = |x: Term, step: u32| (count & step).select(x.with(op, step), &x);
    let mut terms = vec![[1, 2, 4, 8, 16].into_iter().fold(a.clone(), stage)];
    if op == ShrS {
        let sign = a.with(ShrS, 31);
        terms.push(((a ^ &sign) >> count) ^ sign);
    } else if op == ShrU {
        let copies = Term::Number(SIGN).with(ShrS, count) << 1;
        terms.extend([
            a.with(ShrS, count) & (copies ^ ONES),
            Term::routine(ShrU, a, count),
        ]);
    }
    terms
}

fn product(a: &Term, b: &Term) -> Vec<Term> {
    let mut terms = match b.as_number() {
        Some(0 | 1) => return vec![a * b],
        // Bernstein's method: strip the low zeros, or step to an even neighbour.
        Some(factor) if factor % 2 == 0 => {
            let zeros = factor.trailing_zeros();
            let odd = (factor.cast_signed() >> zeros).cast_unsigned();
            vec![(a * (factor >> zeros)) << zeros, (a * odd) << zeros]
        }
        Some(factor) => vec![a * (factor - 1) + a, a * factor.wrapping_add(1) - a],
        None => vec![Term::routine(Mul, a, b)],
    };
    for signed in [false, true] {
        let half =
            |x: &Term, y: &Term| Term::apply(Step::HalfProduct { signed }, &[x.clone(), y.clone()]);
        // A low half that counts as negative borrows from the high one.
        let high = |x: &Term| (x + if signed { 0x8000 } else { 0 }) >> 16;
        terms.push(half(a, b) + ((half(&high(a), b) + half(a, &high(b))) << 16));
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;

    fn evaluate(term: &Term, args: &[u32]) -> Option<u32> {
        match term {
            &Term::Arg(index) => Some(args[index]),
            &Term::Number(number) => Some(number),
            Term::Apply(step, children) => {
                let children = children.iter().map(|child| evaluate(child, args));
                step.compute(&children.collect::<Option<Vec<_>>>()?)
            }
        }
    }

    fn number(rng: &mut Rng) -> u32 {
        let near = |rng: &mut Rng, centre: u32| centre.wrapping_add(rng.u32(..5)).wrapping_sub(2);
        let magnitude = match rng.u8(..4) {
            0 => rng.u32(..),
            1 => rng.u32(..) >> rng.u32(..32),
            2 => rng.u32(..40),
            _ => {
                let power = 1 << rng.u32(..32);
                near(rng, power)
            }
        };
        if rng.bool() {
            magnitude
        } else {
            magnitude.wrapping_neg()
        }
    }

    #[test]
    fn every_identity_holds_and_faults_when_its_goal_does() {
        let extensions = [(false, 8), (true, 8), (false, 16), (true, 16)];
        let extensions = extensions.map(|(signed, bits)| Op::Extend { signed, bits });
        let binaries = Binary::ALL.iter().map(|&op| Op::Binary(op));
        let mut rng = Rng::with_seed(1);
        for step in binaries.chain(extensions).chain([Op::Select]).map(Step::Op) {
            for round in 0..300 {
                let constant = (step.arity() == 2 && round > 20).then(|| number(&mut rng));
                let goal = (step.clone(), constant);
                let terms = identities(&goal);
                for _ in 0..20 {
                    let mut args = [(); 3].map(|()| number(&mut rng));
                    args[1] = constant.unwrap_or(args[1]);
                    // A dividend next to a multiple of the divisor is where a reciprocal fails.
                    if rng.bool() && args[1] != 0 {
                        args[0] = (args[0] / args[1] * args[1]).wrapping_sub(rng.u32(..2));
                    }
                    let expected = step.compute(&args[..step.arity()]);
                    for term in &terms {
                        assert_eq!(
                            evaluate(term, &args),
                            expected,
                            "{goal:?} {args:x?} {term:?}"
                        );
                    }
                }
            }
        }
    }
}
