//! The operators that one operation needs at one type, before any is shared.

use super::bits::{Bit, Bits, ONE, Signal, ZERO, resized, unsigned_width, wires};
use super::operator::{OperatorKind, mode};
use bowyer_model::{BinaryOp, Comparison};
use std::collections::HashMap;

/// A value, lane by lane.
pub type Lanes = Vec<Bits>;

/// One use of an operator. Its outputs are `Signal::Output` with its index in the circuit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub setting: Setting,
    pub lanes: usize,
    /// The lanes of each input, packed. Bits beyond them do not matter.
    pub inputs: Vec<Bits>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub kind: OperatorKind,
    pub mode: u8,
    /// The bits of a lane.
    pub size: usize,
    /// `None` if either will do.
    pub is_signed: Option<bool>,
}

impl Setting {
    pub fn new(kind: OperatorKind, mode: u8, size: usize) -> Self {
        let is_signed = None;
        Setting {
            kind,
            mode,
            size,
            is_signed,
        }
    }

    pub fn signed(mut self, is_signed: bool) -> Self {
        self.is_signed = Some(is_signed);
        self
    }

    /// The bits of a lane of the inputs, and of the outputs.
    fn lane_sizes(self) -> (usize, usize) {
        match self.kind {
            OperatorKind::ToFloat => (self.size, 32),
            OperatorKind::FromFloat => (32, self.size),
            _ => (self.size, self.size),
        }
    }
}

impl Step {
    /// The width that the operator's ports need.
    pub fn bits(&self) -> usize {
        let (input, output) = self.setting.lane_sizes();
        self.lanes * input.max(output)
    }
}

/// The smallest size of lane that holds so many bits.
pub fn lane_size(bits: usize) -> usize {
    bits.max(8).next_power_of_two()
}

/// Steps come after those that they read, and no two are equal.
#[derive(Default)]
pub struct Circuit {
    pub steps: Vec<Step>,
    known: HashMap<Step, u32>,
}

impl Circuit {
    pub fn add(&mut self, step: Step) -> u32 {
        *self.known.entry(step).or_insert_with_key(|step| {
            self.steps.push(step.clone());
            self.steps.len() as u32 - 1
        })
    }

    /// Applies an operator to the low bits of each lane, and gives one of its outputs. Equal lanes
    /// are computed once.
    pub fn lanewise(&mut self, setting: Setting, inputs: &[&[Bits]], output: u8) -> Lanes {
        let (input_size, output_size) = setting.lane_sizes();
        let (mut distinct, mut places) = (Vec::<usize>::new(), Vec::new());
        for k in 0..inputs[0].len() {
            let is_same = |&other: &usize| inputs.iter().all(|it| it[other] == it[k]);
            places.push(distinct.iter().position(is_same).unwrap_or_else(|| {
                distinct.push(k);
                distinct.len() - 1
            }));
        }
        let packed = |lanes: &&[Bits]| {
            let low = distinct.iter().flat_map(|&k| &lanes[k][..input_size]);
            low.copied().collect()
        };
        let step = self.add(Step {
            setting,
            lanes: distinct.len(),
            inputs: inputs.iter().map(packed).collect(),
        });
        let lane = |place| {
            wires(
                Signal::Output(step, output),
                place * output_size,
                output_size,
            )
        };
        places.into_iter().map(lane).collect()
    }

    /// `And`, `Or` or `Xor`, on any number of bits.
    pub fn logic(&mut self, op: BinaryOp, a: &[Bit], b: &[Bit]) -> Bits {
        let folded = a.iter().zip(b).map(|(&a, &b)| match (op, a, b) {
            (BinaryOp::And, ZERO, _) | (BinaryOp::And, _, ZERO) => Some(ZERO),
            (BinaryOp::Or, ONE, _) | (BinaryOp::Or, _, ONE) => Some(ONE),
            (BinaryOp::Xor, ONE, other) | (BinaryOp::Xor, other, ONE) => Some(!other),
            (_, Bit::Constant(_), other) | (_, other, Bit::Constant(_)) => Some(other),
            _ if a == b => Some(if op == BinaryOp::Xor { ZERO } else { a }),
            _ => None,
        });
        let folded: Vec<_> = folded.collect();
        let bytes = (folded.iter().rposition(Option::is_none)).map_or(0, |last| last / 8 + 1);
        let step = (bytes > 0).then(|| {
            // The operator has no lanes, but its width is counted in them.
            let size = (bytes * 8).div_ceil(16).clamp(8, 64).next_power_of_two();
            let lanes = (bytes * 8).div_ceil(size);
            self.add(Step {
                setting: Setting::new(OperatorKind::Logic, mode::of_binary(op), size),
                lanes,
                inputs: [a, b].map(|it| resized(it, lanes * size, false)).into(),
            })
        });
        let computed = wires(Signal::Output(step.unwrap_or(0), 0), 0, a.len());
        (folded.into_iter().zip(computed))
            .map(|(folded, computed)| folded.unwrap_or(computed))
            .collect()
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        self.logic(BinaryOp::And, &[a], &[b])[0]
    }

    /// Whether any of these bits is set.
    pub fn any(&mut self, bits: &[Bit]) -> Bit {
        let mut distinct = Bits::new();
        for &bit in bits {
            if bit != ZERO && !distinct.contains(&bit) {
                distinct.push(bit);
            }
        }
        self.nonzero(&[distinct])[0]
    }

    /// For each lane, whether it is not 0.
    pub fn nonzero(&mut self, lanes: &[Bits]) -> Bits {
        let wired = |bits: &Bits| {
            let mut rest = bits.iter().filter(|&&it| it != ZERO);
            let first = *rest.next().unwrap_or(&ZERO);
            let only = rest.all(|&it| it == first).then_some(first);
            only.or(bits.contains(&ONE).then_some(ONE))
                .map(|it| vec![it])
        };
        let folded = lanes.iter().map(wired).collect();
        let flags = complete(folded, [lanes], |[lanes]| {
            let size = lane_size(widest(lanes, unsigned_width));
            let lanes = Vec::from_iter(lanes.iter().map(|it| resized(it, size, false)));
            if size > 64 {
                let half = |it: &Bits| self.logic(BinaryOp::Or, &it[..size / 2], &it[size / 2..]);
                let halves: Lanes = lanes.iter().map(half).collect();
                return self.nonzero(&halves).chunks(1).map(Vec::from).collect();
            }
            let zeros = vec![vec![ZERO; size]; lanes.len()];
            let setting = Setting::new(
                OperatorKind::Adder,
                mode::of_comparison(Comparison::Ne),
                size,
            );
            self.lanewise(setting, &[&lanes, &zeros], 0)
        });
        flags.iter().map(|it| it[0]).collect()
    }
}

/// The most bits that any lane needs, by this measure.
pub fn widest(lanes: &[Bits], width: fn(&[Bit]) -> usize) -> usize {
    lanes.iter().map(|it| width(it)).max().unwrap_or(0)
}

/// Fills in the lanes that are not known yet. `compute` is given those lanes of the inputs.
pub fn complete<const N: usize>(
    known: Vec<Option<Bits>>,
    inputs: [&[Bits]; N],
    compute: impl FnOnce([&[Bits]; N]) -> Lanes,
) -> Lanes {
    let open = |lanes: &[Bits]| {
        let open = lanes.iter().zip(&known).filter(|it| it.1.is_none());
        Lanes::from_iter(open.map(|it| it.0.clone()))
    };
    let computed = match known.iter().filter(|it| it.is_none()).count() {
        0 => Lanes::new(),
        all if all == known.len() => return compute(inputs),
        _ => compute(inputs.map(open).each_ref().map(Vec::as_slice)),
    };
    let mut computed = computed.into_iter();
    let lanes = known.into_iter().map(|it| it.or_else(|| computed.next()));
    lanes.flatten().collect()
}
