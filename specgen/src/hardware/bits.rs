//! Values inside a unit, bit by bit.
//!
//! Whatever only moves, repeats or inverts bits costs no operator: conversions, shifts by constants,
//! the choice of a known lane. The bits also show how narrow a value is.

use bowyer_model::StateId;

/// A bundle of wires in a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Signal {
    /// What this select chose: a register, or an immediate in each lane.
    Operand(u8),
    /// This select's immediate, of 32 bits.
    Immediate(u8),
    /// The operation's fixed constants.
    Constants,
    /// This index field.
    Index(u8),
    /// The register of a state that this index field names.
    State(StateId, u8),
    Cycle,
    Fetching,
    /// One of the flags, with a bit for each sequencer.
    Flags(u8),
    /// What the ticket counter gives this unit.
    Ticket,
    Loaded,
    /// The host's answer.
    Answer,
    /// An operator, and which of its outputs.
    Output(u32, u8),
    /// The lanes of this write, before the bits above them are cleared.
    Unshaped(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bit {
    Constant(bool),
    Wire {
        signal: Signal,
        index: u16,
        is_inverted: bool,
    },
}

pub const ZERO: Bit = Bit::Constant(false);
pub const ONE: Bit = Bit::Constant(true);

/// The least significant bit comes first.
pub type Bits = Vec<Bit>;

impl Bit {
    pub fn signal(self) -> Option<Signal> {
        match self {
            Bit::Constant(_) => None,
            Bit::Wire { signal, .. } => Some(signal),
        }
    }
}

impl std::ops::Not for Bit {
    type Output = Bit;

    fn not(mut self) -> Bit {
        let (Bit::Constant(flag)
        | Bit::Wire {
            is_inverted: flag, ..
        }) = &mut self;
        *flag = !*flag;
        self
    }
}

pub fn wires(signal: Signal, first: usize, count: usize) -> Bits {
    let wire = |index| Bit::Wire {
        signal,
        index: index as u16,
        is_inverted: false,
    };
    (first..first + count).map(wire).collect()
}

pub fn constant(value: u128, count: usize) -> Bits {
    let bit = |index| Bit::Constant(index < 128 && value >> index & 1 == 1);
    (0..count).map(bit).collect()
}

/// `None` unless every bit is a constant.
pub fn value_of(bits: &[Bit]) -> Option<u128> {
    bits.iter().rev().try_fold(0, |value, bit| match *bit {
        Bit::Constant(bit) => Some(value << 1 | u128::from(bit)),
        Bit::Wire { .. } => None,
    })
}

/// Cuts the bits to this count, or extends them.
pub fn resized(bits: &[Bit], count: usize, is_signed: bool) -> Bits {
    let fill = bits.last().filter(|_| is_signed).unwrap_or(&ZERO);
    let extended = bits.iter().chain(std::iter::repeat(fill));
    extended.take(count).copied().collect()
}

/// So many bits from `first` up, with zeros past the end.
pub fn slice(bits: &[Bit], first: usize, count: usize) -> Bits {
    resized(bits.get(first..).unwrap_or_default(), count, false)
}

/// The fewest low bits from which zeros extend to all.
pub fn unsigned_width(bits: &[Bit]) -> usize {
    bits.iter()
        .rposition(|&it| it != ZERO)
        .map_or(0, |it| it + 1)
}

/// The fewest low bits from which the sign extends to all.
pub fn signed_width(bits: &[Bit]) -> usize {
    let differs = |pair: &[Bit]| pair[0] != pair[1];
    bits.windows(2).rposition(differs).map_or(1, |it| it + 2)
}

/// The signal of each run of wires. One may come more than once.
pub fn signals(bits: &[Bit]) -> impl Iterator<Item = Signal> {
    let runs = bits.chunk_by(|a, b| a.signal() == b.signal());
    runs.filter_map(|run| run[0].signal())
}
