//! The types of values.

use bowyer_model::DataType;
use std::fmt;
use std::str::FromStr;

/// Narrow integers live in an `I32`, and so do addresses. No integer type has a sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    I32,
    I64,
    F32,
    F64,
    /// A whole register of unknown shape, for the tile's own operations. An `I32` may be passed or
    /// copied to a word, and is then zero-extended.
    Word,
    /// In a register, lane 0 is lowest and there are zeros above the last lane.
    Vector(Lanes),
}

/// The shape of a vector: `count` lanes of 8, 16 or 32 `bits`. The count is a power of two from 2
/// up, and all lanes together fit a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lanes {
    pub count: u8,
    pub bits: u8,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 => 64,
            Type::Word => 128,
            Type::Vector(lanes) => lanes.total_bits(),
        }
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self, Type::Word | Type::Vector(_))
    }

    /// Whether lowering splits it into two `I32`s.
    pub fn is_wide_scalar(self) -> bool {
        matches!(self, Type::I64 | Type::F64)
    }

    pub fn lanes(self) -> Option<Lanes> {
        match self {
            Type::Vector(lanes) => Some(lanes),
            _ => None,
        }
    }

    /// The type that holds a tile operation's result.
    pub fn of_tile_result(data_type: DataType) -> Self {
        match data_type {
            DataType::Int {
                lanes: 1, bits: 64, ..
            } => Lanes::HALVES.into(),
            DataType::None | DataType::Int { lanes: 1, .. } => Type::I32,
            DataType::Int { lanes, bits, .. } => {
                Lanes::new(lanes.into(), bits.into()).map_or(Type::Word, Type::Vector)
            }
            DataType::F32 => Type::F32,
            DataType::Float { lanes: 2, .. } => Lanes::HALVES.into(),
            _ => Type::Word,
        }
    }
}

impl Lanes {
    /// How 64 bits lie in one register.
    pub const HALVES: Lanes = Lanes { count: 2, bits: 32 };

    /// `None` if there is no such vector.
    pub fn new(count: u32, bits: u32) -> Option<Self> {
        let exists = matches!(bits, 8 | 16 | 32) && count.is_power_of_two();
        (exists && (2..=128 / bits).contains(&count)).then_some(Lanes {
            count: count as u8,
            bits: bits as u8,
        })
    }

    pub fn total_bits(self) -> u32 {
        u32::from(self.count) * u32::from(self.bits)
    }

    /// The instruction set's name for a vector of integers of this shape.
    pub fn data_type(self, signed: bool) -> DataType {
        DataType::int(signed, self.bits).with_lanes(self.count.into())
    }

    /// One lane of a vector's bits, zero-extended.
    pub fn get(self, vector: u128, lane: u8) -> u64 {
        (vector >> (lane * self.bits)) as u64 & self.lane_mask()
    }

    /// The vector whose lanes are the low bits of these numbers.
    pub fn pack(self, numbers: impl IntoIterator<Item = u64>) -> u128 {
        let place = |(lane, number)| u128::from(number & self.lane_mask()) << (lane * self.bits);
        (0..self.count).zip(numbers).map(place).sum()
    }

    fn lane_mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }
}

impl From<Lanes> for Type {
    fn from(lanes: Lanes) -> Self {
        Type::Vector(lanes)
    }
}

pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value as i64) << (64 - bits) >> (64 - bits)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::I32 | Type::I64 => write!(f, "i{}", self.bits()),
            Type::F32 | Type::F64 => write!(f, "f{}", self.bits()),
            Type::Word => f.write_str("word"),
            Type::Vector(Lanes { count, bits }) => write!(f, "i{bits}x{count}"),
        }
    }
}

impl FromStr for Type {
    type Err = ();

    fn from_str(word: &str) -> Result<Self, ()> {
        let vector = || {
            let (bits, count) = word.strip_prefix('i')?.split_once('x')?;
            Lanes::new(count.parse().ok()?, bits.parse().ok()?)
        };
        Ok(match word {
            "i32" => Type::I32,
            "i64" => Type::I64,
            "f32" => Type::F32,
            "f64" => Type::F64,
            "word" => Type::Word,
            _ => vector().ok_or(())?.into(),
        })
    }
}
