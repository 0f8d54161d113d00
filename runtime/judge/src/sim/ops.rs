//! The operations that a listing is translated to. Each reads cells and writes at most one at once.

use super::cells::Cell;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Op {
    pub kind: OpKind,
    /// It is an access that may meet another of its bundle in a bank.
    pub is_banked: bool,
    /// The bytes of an access, and the low bits that its address must not have.
    pub bytes: u8,
    pub alignment: u8,
    /// The cell that it writes, or the op that it jumps to.
    pub to: u32,
    pub sources: [Cell; 3],
    /// An index into the sites, for an op that may need the general evaluator.
    pub site: u32,
}

impl Op {
    /// The jump that is taken where this one is not.
    pub fn inverted(self) -> Option<Op> {
        let kind = match self.kind {
            OpKind::JumpIfEqual => OpKind::JumpIfUnequal,
            OpKind::JumpIfUnequal => OpKind::JumpIfEqual,
            OpKind::JumpIfLess => OpKind::JumpIfAtMost,
            OpKind::JumpIfAtMost => OpKind::JumpIfLess,
            OpKind::JumpIfSignedLess => OpKind::JumpIfSignedAtMost,
            OpKind::JumpIfSignedAtMost => OpKind::JumpIfSignedLess,
            _ => return None,
        };
        let [a, b, c] = self.sources;
        Some(Op {
            kind,
            sources: [b, a, c],
            ..self
        })
    }

    pub fn new(kind: OpKind, to: u32, sources: [Cell; 3]) -> Op {
        Op {
            kind,
            is_banked: false,
            bytes: 0,
            alignment: 0,
            to,
            sources,
            site: 0,
        }
    }
}

/// Where nothing else is said, it works on the low 32 bits of its first two sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpKind {
    /// All of source 0, its low 32 bits, and its low 64.
    Move,
    Scalar,
    Double,
    Add,
    Sub,
    Mul,
    /// The product, plus source 2.
    MulAdd,
    Div,
    Rem,
    SignedDiv,
    SignedRem,
    And,
    Or,
    Xor,
    Min,
    Max,
    SignedMin,
    SignedMax,
    Shl,
    Shr,
    SignedShr,
    Equal,
    Unequal,
    Less,
    AtMost,
    SignedLess,
    SignedAtMost,
    /// Source 1, or source 2 if source 0 is 0.
    Select,
    /// The function that its step names, of all three sources.
    Vector,
    /// From the sum of its sources, with zeros above or with the sign extended to 32 bits.
    Load1,
    Load2,
    Load4,
    Load8,
    Load16,
    SignedLoad1,
    SignedLoad2,
    /// Checks the sum of its sources as the address of a store, and writes the store's `Extent`.
    Address,
    /// Stores source 1 to the extent in source 0.
    Land,
    /// Faults if the extents in its sources share a byte.
    Apart,
    /// Runs its site's step by its meaning.
    Evaluate,
    /// Raises the fault that its site's step is known to meet.
    Fault,
    JumpIfEqual,
    JumpIfUnequal,
    JumpIfLess,
    JumpIfAtMost,
    JumpIfSignedLess,
    JumpIfSignedAtMost,
    Jump,
    /// Leaves by exit `to`, for the bundle in source 0.
    Dispatch,
    /// The same, if source 0 is defined.
    DispatchIfTaken,
    /// Exit `to` is taken for the first time. Source 0 is the op that jumped here.
    Link,
    /// Runs the moves that follow it, of which `site` is the number. Then it counts source 0's bundles
    /// and source 1's stalls, and goes to the entry that source 2 numbers.
    Enter,
    End,
}

impl OpKind {
    /// The jump that is taken where this comparison gives 1.
    pub fn jump(self) -> Option<OpKind> {
        Some(match self {
            OpKind::Equal => OpKind::JumpIfEqual,
            OpKind::Unequal => OpKind::JumpIfUnequal,
            OpKind::Less => OpKind::JumpIfLess,
            OpKind::AtMost => OpKind::JumpIfAtMost,
            OpKind::SignedLess => OpKind::JumpIfSignedLess,
            OpKind::SignedAtMost => OpKind::JumpIfSignedAtMost,
            _ => return None,
        })
    }
}

/// The time since a superblock was entered.
#[derive(Clone, Copy, Default)]
pub struct Elapsed {
    pub bundles: u32,
    /// Those of taken branches.
    pub stalls: u32,
}

/// The bytes that a store or a fetch in flight will write. It is kept in a cell.
#[derive(Clone, Copy)]
pub enum Extent {
    /// Its guard left nothing.
    None,
    Whole {
        address: u32,
        bytes: u32,
    },
    /// With a bit for each byte.
    Masked {
        address: u32,
        mask: u16,
    },
    /// The value is an address in common memory.
    Fetched {
        address: u32,
        bytes: u32,
    },
}

impl Extent {
    #[inline(always)]
    pub fn bits(self) -> u128 {
        let (tag, address, size) = match self {
            Extent::Whole { address, bytes } => (0, address, bytes),
            Extent::Masked { address, mask } => (1, address, mask.into()),
            Extent::Fetched { address, bytes } => (2, address, bytes),
            Extent::None => (3, 0, 0),
        };
        tag << 64 | u128::from(size) << 32 | u128::from(address)
    }

    #[inline(always)]
    pub fn of(bits: u128) -> Extent {
        let (address, bytes) = (bits as u32, (bits >> 32) as u32);
        match bits >> 64 {
            0 => Extent::Whole { address, bytes },
            1 => Extent::Masked {
                address,
                mask: bytes as u16,
            },
            2 => Extent::Fetched { address, bytes },
            _ => Extent::None,
        }
    }

    /// Each run of bytes, as its address and its length.
    pub fn runs(self) -> SmallVec<[(u32, u32); 8]> {
        match self {
            Extent::None => SmallVec::new(),
            Extent::Whole { address, bytes } | Extent::Fetched { address, bytes } => {
                [(address, bytes)].into_iter().collect()
            }
            Extent::Masked { address, mask } => {
                let (mut mask, mut runs) = (u32::from(mask), SmallVec::new());
                while mask != 0 {
                    let first = mask.trailing_zeros();
                    let count = (mask >> first).trailing_ones();
                    mask &= u32::MAX << (first + count);
                    runs.push((address + first, count));
                }
                runs
            }
        }
    }

    pub fn overlaps(self, other: Extent) -> bool {
        let others = other.runs();
        let meets =
            |&(a, m): &(u32, u32)| others.iter().any(|&(b, n)| a.max(b) < (a + m).min(b + n));
        self.runs().iter().any(meets)
    }
}
