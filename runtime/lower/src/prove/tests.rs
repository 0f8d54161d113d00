//! The circuits against the model's evaluator, and the proofs against trying every input.

use super::netlist::{Bit, Netlist, Word};
use super::words::{as_constant, constant, resize};
use bowyer_model::BinaryOp::{self, *};
use bowyer_model::UnaryOp::{self, *};
use bowyer_model::{Comparison, DataType, convert};
use fastrand::Rng;
use rustc_hash::FxHashMap;

const BINARY: [BinaryOp; 18] = [
    Add,
    Sub,
    Mul,
    MulHigh,
    Div,
    Rem,
    AddSat,
    SubSat,
    Min,
    Max,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    RotateLeft,
    RotateRight,
    ShrRound,
];
const UNARY: [UnaryOp; 8] = [
    Not,
    Neg,
    Abs,
    LeadingZeros,
    TrailingZeros,
    Popcount,
    BitReverse,
    ByteSwap,
];
const COMPARISONS: [Comparison; 6] = {
    use Comparison::*;
    [Eq, Ne, Lt, Le, Gt, Ge]
};

#[test]
fn each_circuit_computes_what_the_evaluator_does() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..400 {
        let (signed, width) = (rng.bool(), 8 << rng.usize(..4));
        let element = DataType::int(signed, width as u8);
        let [x, y] = [(); 2].map(|()| {
            let near = (1u64 << rng.usize(..width)).wrapping_add_signed(rng.i64(-1..=1));
            [near, !near, rng.u64(..)][rng.usize(..3)] & u64::MAX >> (64 - width)
        });
        let [a, b] = [x, y].map(|number| constant(number.into(), width));
        let number = |word: Word| as_constant(&word).map(|bits| bits as u64);
        let mut netlist = Netlist::new();
        for op in BINARY {
            if let Some(word) = netlist.binary(op, signed, &a, &b) {
                assert_eq!(
                    number(word),
                    op.apply(element, x, y),
                    "{x} {op:?} {y} at {element}"
                );
            }
        }
        for op in UNARY {
            let word = netlist.unary(op, signed, &a).unwrap();
            assert_eq!(
                number(word),
                Some(op.apply(element, x)),
                "{op:?} {x} at {element}"
            );
        }
        for it in COMPARISONS {
            assert_eq!(
                netlist.compare(it, signed, &a, &b),
                it.holds(element, x, y).into()
            );
        }
    }
}

/// A word of 8 bits, and its value for each setting of two small unknowns.
#[derive(Clone)]
struct Sampled {
    word: Word,
    values: Vec<u64>,
}

/// Some operator on two of the words, at 8 bits, or at 16 and then cut to one of its bytes.
fn combine(netlist: &mut Netlist, rng: &mut Rng, a: &Sampled, b: &Sampled) -> Option<Sampled> {
    let (op, signed, width) = (
        BINARY[rng.usize(..BINARY.len())],
        rng.bool(),
        8 << rng.usize(..2),
    );
    let (narrow, element) = (DataType::int(signed, 8), DataType::int(signed, width as u8));
    let [x, y] = [a, b].map(|it| resize(&it.word, width, signed));
    let shift = rng.usize(..=width - 8);
    let word = netlist.binary(op, signed, &x, &y)?[shift..][..8].to_vec();
    let values = a.values.iter().zip(&b.values).map(|(&x, &y)| {
        let [x, y] = [x, y].map(|it| convert(narrow, element, it));
        Some(op.apply(element, x, y)? >> shift & 0xff)
    });
    Some(Sampled {
        word,
        values: values.collect::<Option<_>>()?,
    })
}

#[test]
fn only_equal_words_are_proved_equal() {
    let (mut proved, mut refused) = (0, 0);
    for seed in 0..60 {
        let (mut rng, mut netlist) = (Rng::with_seed(seed), Netlist::new());
        let bounds = [(); 2].map(|()| [rng.i128(-9..=0), rng.i128(1..12)]);
        let [xs, ys] = bounds.map(|[least, most]| least..=most);
        let inputs: Vec<_> = xs.flat_map(|x| ys.clone().map(move |y| [x, y])).collect();
        let mut words = Vec::from_iter((0..2).map(|k| Sampled {
            word: netlist.bounded(8, bounds[k], |it, _| it.unknown()),
            values: inputs.iter().map(|it| it[k] as u64 & 0xff).collect(),
        }));
        words.extend([0, 1, 3, 4, rng.u8(..)].map(|number| Sampled {
            word: constant(number.into(), 8),
            values: vec![number.into(); inputs.len()],
        }));
        for _ in 0..40 {
            let [a, b] = [(); 2].map(|()| words[rng.usize(..words.len().min(14))].clone());
            words.extend(combine(&mut netlist, &mut rng, &a, &b));
        }
        // Single bits that agree on the first inputs are the ones that a wrong proof would confuse.
        let mut classes = FxHashMap::<Vec<u64>, (Bit, Vec<u64>)>::default();
        for (word, k) in words.iter().flat_map(|word| (0..8).map(move |k| (word, k))) {
            let (bit, values) = (
                word.word[k],
                Vec::from_iter(word.values.iter().map(|it| it >> k & 1)),
            );
            let class = values[..values.len() / 2].to_vec();
            if let Some((other, expected)) = classes.insert(class, (bit, values.clone())) {
                let is_proved = netlist.proves_equal(&[bit], &[other], &mut 100_000);
                assert!(!is_proved || values == expected, "seed {seed}");
                proved += usize::from(is_proved && bit != other);
                refused += usize::from(values != expected);
            }
        }
    }
    assert!(proved > 500 && refused > 100, "{proved} {refused}");
}
