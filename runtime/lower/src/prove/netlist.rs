//! A circuit of gates on single bits. Constants are folded, and equal gates are made once.

use rustc_hash::FxHashMap;
use std::ops::Not;

/// A gate's index, doubled, plus 1 for its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bit(u32);

/// The lowest bit comes first.
pub type Word = Vec<Bit>;

impl Bit {
    pub const ZERO: Bit = Bit(0);
    pub const ONE: Bit = Bit(1);

    pub fn gate(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_complemented(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn as_constant(self) -> Option<bool> {
        (self.gate() == 0).then_some(self.is_complemented())
    }

    fn flipped_if(self, flip: bool) -> Bit {
        Bit(self.0 ^ u32::from(flip))
    }
}

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        self.flipped_if(true)
    }
}

impl From<bool> for Bit {
    fn from(value: bool) -> Bit {
        Bit(value.into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gate {
    Zero,
    Unknown,
    And([Bit; 2]),
    Xor([Bit; 2]),
    /// The carry into an adder comes first.
    Majority([Bit; 3]),
    /// `then, otherwise, condition`
    Choice([Bit; 3]),
}

impl Gate {
    pub fn inputs(&self) -> &[Bit] {
        match self {
            Gate::Zero | Gate::Unknown => &[],
            Gate::And(inputs) | Gate::Xor(inputs) => inputs,
            Gate::Majority(inputs) | Gate::Choice(inputs) => inputs,
        }
    }
}

/// One term of a sum.
#[derive(Clone)]
pub struct Addend {
    pub word: Word,
    pub is_subtracted: bool,
}

/// Something that is always true of a word.
pub struct Fact {
    pub subject: Word,
    pub holds: Bit,
}

pub struct Netlist {
    /// A gate comes after those that it reads.
    pub gates: Vec<Gate>,
    /// Each gate's values for 64 arbitrary settings of the unknowns. They only guide the search.
    signatures: Vec<u64>,
    random: fastrand::Rng,
    made: FxHashMap<Gate, Bit>,
    /// The terms of each word that is a sum.
    pub sums: FxHashMap<Word, Vec<Addend>>,
    /// For two factors of one length, the highest bit of their product at that length.
    pub product_bits: FxHashMap<[Word; 2], Bit>,
    pub facts: Vec<Fact>,
    /// The bits that decide where other bits go, as those of a shift's count do.
    pub controls: Vec<Bit>,
}

impl Netlist {
    pub fn new() -> Self {
        Netlist {
            gates: vec![Gate::Zero],
            signatures: vec![0],
            random: fastrand::Rng::with_seed(1),
            made: FxHashMap::default(),
            sums: FxHashMap::default(),
            product_bits: FxHashMap::default(),
            facts: Vec::new(),
            controls: Vec::new(),
        }
    }

    pub fn unknown(&mut self) -> Bit {
        let signature = self.random.u64(..);
        self.push(Gate::Unknown, signature)
    }

    pub fn signature(&self, bit: Bit) -> u64 {
        self.signatures[bit.gate()] ^ u64::from(bit.is_complemented()).wrapping_neg()
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (a, b) if a == Bit::ZERO || a == !b => Bit::ZERO,
            (a, b) if a == Bit::ONE || a == b => b,
            (a, b) => self.gate(Gate::And([a, b]), self.signature(a) & self.signature(b)),
        }
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let flip = a.is_complemented() != b.is_complemented();
        let [a, b] = [a, b].map(|bit| bit.flipped_if(bit.is_complemented()));
        let plain = match (a.min(b), a.max(b)) {
            (a, b) if a == b => Bit::ZERO,
            (Bit::ZERO, b) => b,
            (a, b) => self.gate(Gate::Xor([a, b]), self.signature(a) ^ self.signature(b)),
        };
        plain.flipped_if(flip)
    }

    pub fn majority(&mut self, carry: Bit, a: Bit, b: Bit) -> Bit {
        let (a, b) = (a.min(b), a.max(b));
        for [x, y, z] in [[carry, a, b], [a, b, carry], [b, carry, a]] {
            match x {
                Bit::ZERO => return self.and(y, z),
                Bit::ONE => return self.or(y, z),
                _ if x == y => return x,
                _ if x == !y => return z,
                _ => {}
            }
        }
        let [x, y, z] = [carry, a, b].map(|bit| self.signature(bit));
        self.gate(Gate::Majority([carry, a, b]), x & y | z & (x | y))
    }

    pub fn choice(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Bit {
        if condition.is_complemented() {
            return self.choice(!condition, otherwise, then);
        } else if condition == Bit::ZERO || then == otherwise {
            return otherwise;
        }
        let [a, b, c] = [then, otherwise, condition].map(|bit| self.signature(bit));
        self.gate(Gate::Choice([then, otherwise, condition]), c & a | !c & b)
    }

    fn gate(&mut self, gate: Gate, signature: u64) -> Bit {
        if let Some(&bit) = self.made.get(&gate) {
            return bit;
        }
        let bit = self.push(gate, signature);
        self.made.insert(gate, bit);
        bit
    }

    fn push(&mut self, gate: Gate, signature: u64) -> Bit {
        self.gates.push(gate);
        self.signatures.push(signature);
        Bit(2 * (self.gates.len() as u32 - 1))
    }
}
