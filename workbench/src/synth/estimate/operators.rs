//! The area and delay of an operator, word by word as its Verilog builds it.

use super::terms::{Sum, levels, when};
use bowyer_specgen::hardware::OperatorKind::{self, *};
use bowyer_specgen::hardware::{LANE_SIZES, Operator};
use std::ops::Range;

/// The adder's modes, by the logic that they need.
const ADDS: u16 = 0b0101;
const SUMS: u16 = 0b1111 | ABS;
const SATURATES: u16 = 0b1100;
const CHOOSES: u16 = 0b11_0000 | ABS;
const COMPARES: u16 = 0b11_1111 << 6;
const EQUATES: u16 = 0b01_1011 << 6;
const ORDERS: u16 = 0b11_1100 << 6 | 0b11_0000;
const ABS: u16 = 1 << 12;

/// The shifter's.
const LEFT: u16 = 0b00101;
const ROTATES: u16 = 0b01100;
const ROUNDS: u16 = 0b10000;

const HIGH_HALF: u16 = 0b10;

/// Which bits of an operator's ports matter in its unit. Constants and unread outputs cost nothing.
pub struct Wiring {
    /// For its first two inputs.
    pub varies: [Vec<bool>; 2],
    pub is_read: Vec<bool>,
}

/// A lane of the widest size that reaches some bits, which serves the narrower lanes there too.
struct Word {
    bits: Range<usize>,
    sizes: usize,
}

fn words(operator: &Operator) -> Vec<Word> {
    let lanes = || LANE_SIZES.into_iter().zip(operator.lanes);
    let word = |first: usize, sizes: Vec<usize>| {
        let (bits, sizes) = (first..first + sizes.last()?, sizes.len());
        first
            .is_multiple_of(bits.len())
            .then_some(Word { bits, sizes })
    };
    let reaching = |first| lanes().filter(move |(size, lanes)| first < size * lanes);
    let bytes = (0..operator.bits).step_by(8);
    match operator.kind {
        // A lane of any size starts only where its own bits do.
        Divider => {
            let starting = |at| {
                reaching(at)
                    .map(|it| it.0)
                    .filter(move |size| at % size == 0)
            };
            bytes
                .filter_map(|at| word(at, starting(at).collect()))
                .collect()
        }
        ToFloat | FromFloat => {
            let sizes = |lane| lanes().filter(move |it| lane < it.1).map(|it| it.0);
            (0..)
                .map_while(|lane| word(0, sizes(lane).collect()))
                .collect()
        }
        _ => (bytes.filter_map(|at| word(at, reaching(at).map(|it| it.0).collect()))).collect(),
    }
}

/// How a division or a root spreads its steps over the stages.
struct Recurrence {
    /// The bits of a step's subtraction.
    bits: usize,
    /// The steps in the first stage, each middle one, and the last.
    steps: [usize; 3],
}

impl Recurrence {
    fn of(operator: &Operator, word: usize) -> Option<Recurrence> {
        let stages = usize::from(operator.stages);
        let (bits, digits) = match operator.kind {
            Divider => (word, word),
            FloatDivider => (24, 26),
            FloatRoot => (26, 25),
            _ => return None,
        };
        let reserved = if operator.kind != Divider && stages > 7 {
            2
        } else {
            0
        };
        let each = digits.div_ceil(stages - reserved);
        let loops = (digits / each).min(stages - 1);
        let last = if loops == stages - 1 { each } else { 0 };
        Some(Recurrence {
            bits,
            steps: [digits - loops * each, each, last],
        })
    }
}

/// The stages into which it cuts its logic. Any others only delay its result.
fn cuts(operator: &Operator) -> u16 {
    operator.stages.min(match operator.kind {
        Multiplier | FromFloat => 3,
        ToFloat => 4,
        _ => 7,
    })
}

/// Without a wiring, every bit matters.
pub fn area(operator: &Operator, wiring: Option<&Wiring>) -> Sum {
    let (kind, mut sum) = (operator.kind, Sum::new(operator.kind.name()));
    let words = words(operator);
    let reach = words.last().map_or(0, |it| it.bits.end);
    for word in &words {
        let share = |bits: &[bool]| {
            let own = word.bits.clone().filter(|&it| bits.get(it) == Some(&true));
            own.count() as f64 / word.bits.len() as f64
        };
        let scale = wiring.map_or(1.0, |wiring| {
            let ([a, b], read) = (
                wiring.varies.each_ref().map(|it| share(it)),
                share(&wiring.is_read),
            );
            match kind {
                ToFloat | FromFloat => 1.0,
                Logic => read * a.min(b),
                Select | Shuffle => read,
                _ if read == 0.0 => 0.0,
                Adder => (a + b) / 2.0,
                Multiplier => a.max(b) * a.min(b).max(0.3),
                Shifter | Counter => (1.0 + a) / 2.0,
                _ => 1.0,
            }
        });
        sum.add_scaled(&word_area(operator, word, reach), scale);
    }
    sum
}

fn word_area(operator: &Operator, word: &Word, reach: usize) -> Sum {
    let (bits, depth) = (word.bits.len() as f64, levels(word.bits.len()));
    let (group, further_sizes) = (operator.kind.name(), word.sizes as f64 - 1.0);
    let has = |modes| when(operator.modes & modes != 0);
    let further_modes = f64::from(operator.modes.count_ones()) - 1.0;
    let per_bit = match operator.kind {
        Logic => Sum::of(group, [("bits", 1.5), ("modes", further_modes)]),
        Select => Sum::of(group, [("bits", 3.0), ("sizes", further_sizes / 4.0)]),
        Shuffle => {
            let mut sizes = LANE_SIZES.into_iter().zip(operator.lanes);
            let pieces = reach / sizes.find(|it| it.1 > 0).map_or(8, |it| it.0);
            Sum::of(
                group,
                [("inputs", pieces as f64 - 1.0), ("sizes", further_sizes)],
            )
        }
        Adder => Sum::of(
            group,
            [
                ("sums", 8.0 * has(SUMS)),
                ("carries", has(SUMS) * (depth - 3.0)),
                ("orders", 4.0 * has(ORDERS) * (1.0 - has(SUMS))),
                ("equates", 2.0 * has(EQUATES)),
                ("inverts", 2.0 * has(ADDS) * has(!ADDS)),
                ("saturates", 3.0 * has(SATURATES)),
                ("chooses", 3.0 * has(CHOOSES)),
                ("flags", has(COMPARES) * has(!COMPARES)),
                ("sizes", further_sizes),
                (
                    "sized flags",
                    further_sizes * has(SATURATES | CHOOSES | COMPARES),
                ),
            ],
        ),
        Shifter => Sum::of(
            group,
            [
                ("levels", 2.0 * depth),
                ("mirrors", 4.0 * has(LEFT) * has(!LEFT)),
                ("rotates", has(ROTATES) * depth / 2.0),
                ("rounds", 5.0 * has(ROUNDS)),
                ("sizes", further_sizes * depth / 2.0),
            ],
        ),
        Counter => Sum::of(
            group,
            [
                ("zeros", 3.0 * has(0b011)),
                ("ones", 8.0 * has(0b100)),
                ("modes", further_modes),
                ("sizes", further_sizes),
            ],
        ),
        Multiplier => multiplier(operator, bits, further_sizes),
        _ => lane(operator, word),
    };
    let mut sum = Sum::new(group);
    sum.add_scaled(&per_bit, bits);
    sum
}

/// For each bit of a word.
fn multiplier(operator: &Operator, bits: f64, further_sizes: f64) -> Sum {
    let (high, stages) = (
        when(operator.modes & HIGH_HALF != 0),
        f64::from(operator.stages),
    );
    let mut sum = Sum::new(operator.kind.name());
    if operator.is_iterative {
        sum.add("loop", 15.0);
        sum.add("looped rows", 8.0 * (bits / stages).ceil());
        sum.add("looped signs", high * bits / 4.0);
        sum.add("looped sizes", 5.0 * further_sizes);
        sum.add_flip_flops(4.0);
    } else {
        let cuts = cuts(operator);
        let rows = [0.0, 3.0, 2.0 + bits / 4.0][usize::from(cuts) - 1];
        sum.add("low rows", 4.0 * bits * (1.0 - high));
        sum.add("whole rows", 8.0 * bits * high);
        sum.add("sum", 8.0 * (1.0 + high));
        sum.add("sizes", further_sizes * bits * (1.0 + high) / 4.0);
        sum.add_flip_flops((1.0 + high) * (0.7 * rows + stages - f64::from(cuts)));
    }
    sum
}

/// For each bit of a lane of a divider, or of floats.
fn lane(operator: &Operator, word: &Word) -> Sum {
    let (bits, stages) = (word.bits.len() as f64, f64::from(operator.stages));
    let (mut sum, cuts) = (Sum::new(operator.kind.name()), f64::from(cuts(operator)));
    let usual = match operator.kind {
        FloatComparator => 8.0,
        Divider | FromFloat => 25.0,
        _ => 50.0,
    };
    sum.add("bits", usual);
    if let Some(recurrence) = Recurrence::of(operator, word.bits.len()) {
        let (name, steps, states) = match operator.is_iterative {
            true => ("looped steps", recurrence.steps[1] as f64, 1.0),
            false => ("steps", 0.7 * recurrence.bits as f64, stages - 1.0),
        };
        sum.add(name, 10.0 * steps * recurrence.bits as f64 / bits);
        sum.add_flip_flops(2.7 * states);
    } else if operator.kind == FloatMultiplier && operator.is_iterative && stages > 2.0 {
        sum.add("looped rows", 6.0 * (24.0 / (stages - 2.0).max(2.0)).ceil());
        sum.add_flip_flops(7.0);
    } else {
        sum.add("rows", 150.0 * when(operator.kind == FloatMultiplier));
        sum.add("modes", when(operator.modes.count_ones() > 1));
        sum.add("sizes", 2.0 * (word.sizes as f64 - 1.0));
        sum.add_flip_flops(1.6 * (cuts - 1.0) + stages - cuts);
    }
    sum
}

pub struct Delays {
    /// From its inputs to its first registers, between its registers, and from those to its outputs.
    pub stages: Option<[Sum; 3]>,
    /// From its inputs to its outputs. A loop has this way too, though no value takes it.
    pub through: Option<Sum>,
}

impl Delays {
    fn combinational(delay: Sum) -> Delays {
        Delays {
            stages: None,
            through: Some(delay),
        }
    }
}

pub fn delays(operator: &Operator) -> Delays {
    let words = words(operator);
    let widest = words.iter().map(|it| it.bits.len()).max().unwrap_or(8);
    let sizes = when(words.iter().any(|it| it.sizes > 1));
    let (group, depth) = (operator.kind.name(), levels(widest));
    let has = |modes| when(operator.modes & modes != 0);
    let mut sum = Sum::of(group, [("fixed", 2.0), ("sizes", 2.0 * sizes)]);
    sum.add("modes", 2.0 * when(operator.modes.count_ones() > 1));
    match operator.kind {
        Logic | FloatComparator => {}
        Shuffle => sum.add(
            "levels",
            levels(operator.lanes.into_iter().fold(1, usize::max)),
        ),
        Select => sum.add("levels", depth),
        Counter => {
            sum.add("levels", 2.0 * depth);
            sum.add("ones", 2.0 * depth * has(0b100));
        }
        Adder => {
            sum.add("levels", depth);
            sum.add("carries", depth * has(SUMS | ORDERS));
            sum.add("replaces", 5.0 * has(SATURATES | CHOOSES));
            sum.add("flags", 2.0 * has(COMPARES));
        }
        Shifter => {
            sum.add("levels", 2.0 * depth);
            sum.add("rounds", 2.0 * depth * has(ROUNDS));
        }
        _ => return staged_delays(operator, widest),
    }
    sum.add("float", 15.0 * when(operator.kind == FloatComparator));
    Delays::combinational(sum)
}

/// A rough depth in FO4 delays, which the fit scales for each stage.
fn depth(kind: OperatorKind, bits: usize) -> f64 {
    match kind {
        Multiplier => 8.0 * levels(bits) - 4.0,
        ToFloat | FromFloat => 8.0 * levels(bits),
        _ => 80.0,
    }
}

fn staged_delays(operator: &Operator, bits: usize) -> Delays {
    let group = operator.kind.name();
    let (depth, cuts) = (depth(operator.kind, bits), cuts(operator));
    if let Some(Recurrence { bits, steps }) = Recurrence::of(operator, bits) {
        let (step, edge) = (3.0 * levels(bits), 2.0 * levels(bits));
        let part =
            |name, steps: usize| Sum::of(group, [(name, edge), ("steps", step * steps as f64)]);
        let stages = [
            part("first", steps[0]),
            part("middle", steps[1]),
            part("last", steps[2]),
        ];
        let mut through = stages[0].clone();
        through.add("last", edge);
        let passes = operator.stages == 1 || operator.is_iterative && steps[0] * steps[2] > 0;
        return Delays {
            stages: (operator.stages > 1).then_some(stages),
            through: passes.then_some(through),
        };
    }
    if operator.stages == 1 {
        let high = when(operator.kind == Multiplier && operator.modes & HIGH_HALF != 0);
        return Delays::combinational(Sum::of(
            group,
            [("whole", depth), ("high half", 4.0 * high)],
        ));
    }
    let held = || Sum::of(group, [("held", 3.0)]);
    if operator.is_iterative && operator.kind == Multiplier {
        let rows = bits.div_ceil(operator.stages.into());
        let turn = Sum::of(
            group,
            [
                ("loop", 4.0 * levels(bits)),
                ("looped rows", 4.0 * levels(rows)),
            ],
        );
        let through = (bits.div_ceil(rows) == usize::from(operator.stages)).then(|| turn.clone());
        let last = through.clone().unwrap_or_else(held);
        return Delays {
            stages: Some([turn.clone(), turn, last]),
            through,
        };
    }
    let share = depth / f64::from(cuts);
    let part = |fixed, shared| Sum::of(group, [(fixed, 3.0), (shared, share)]);
    let middle = if cuts > 2 {
        part("middle", "middle share")
    } else {
        held()
    };
    let last = if cuts == operator.stages {
        part("last", "last share")
    } else {
        held()
    };
    Delays {
        stages: Some([part("first", "first share"), middle, last]),
        through: None,
    }
}
