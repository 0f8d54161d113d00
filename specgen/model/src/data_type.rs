//! The types that instructions work at, and their two spellings.

use std::fmt;
use std::str::FromStr;

/// `Display` gives the thesis's spelling (`1s32`, `w`), and its alternate form `{:#}` that of
/// listings (`s32`, `u128`). `FromStr` reads both, in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DataType {
    None,
    /// All 128 bits of a register.
    Word,
    Int {
        lanes: u8,
        signed: bool,
        bits: u8,
    },
    Float {
        lanes: u8,
        bits: u8,
    },
}

impl DataType {
    pub const S32: DataType = DataType::int(true, 32);
    pub const U32: DataType = DataType::int(false, 32);
    pub const F32: DataType = DataType::float(32);

    /// A scalar integer type.
    #[inline]
    pub const fn int(signed: bool, bits: u8) -> DataType {
        DataType::Int {
            lanes: 1,
            signed,
            bits,
        }
    }

    /// A scalar floating-point type.
    #[inline]
    pub const fn float(bits: u8) -> DataType {
        DataType::Float { lanes: 1, bits }
    }

    /// The type with the same element and this many lanes.
    #[inline]
    pub const fn with_lanes(mut self, count: u32) -> DataType {
        if let DataType::Int { lanes, .. } | DataType::Float { lanes, .. } = &mut self {
            *lanes = count as u8;
        }
        self
    }

    #[inline]
    pub fn lanes(self) -> u32 {
        match self {
            DataType::Int { lanes, .. } | DataType::Float { lanes, .. } => lanes.into(),
            DataType::None | DataType::Word => 1,
        }
    }

    /// The width of one lane.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            DataType::Int { bits, .. } | DataType::Float { bits, .. } => bits.into(),
            DataType::Word => 128,
            DataType::None => 0,
        }
    }

    /// The size in memory.
    #[inline]
    pub fn bytes(self) -> u32 {
        self.lanes() * self.bits() / 8
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, DataType::Int { signed: true, .. })
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, DataType::Float { .. })
    }

    /// The type of one lane.
    #[inline]
    pub fn element(self) -> DataType {
        self.with_lanes(1)
    }

    /// What a register holds for the value of this type in the low bits of `raw`, as after a load.
    #[inline]
    pub fn to_register(self, raw: u128) -> u128 {
        if self.lanes() == 1 && self.is_signed() && self.bits() < 32 {
            let unused = 32 - self.bits();
            u128::from(((raw as i32) << unused >> unused) as u32)
        } else {
            raw & low_bits(self.lanes() * self.bits())
        }
    }
}

/// How much of a register a value fills, or a unit has. All bits above are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    Scalar,
    Double,
    Word,
}

impl Width {
    pub const ALL: [Width; 3] = [Width::Scalar, Width::Double, Width::Word];

    /// The least that holds a value of this type.
    #[inline]
    pub fn of(data_type: DataType) -> Width {
        match data_type.bytes() {
            ..=4 => Width::Scalar,
            8 => Width::Double,
            _ => Width::Word,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        32 << self as u32
    }

    /// The type at which a value of this width is stored to a spill slot and loaded again.
    pub fn spill_type(self) -> DataType {
        match self {
            Width::Scalar => DataType::U32,
            Width::Double => DataType::U32.with_lanes(2),
            Width::Word => DataType::Word,
        }
    }
}

/// A mask of up to 128 ones.
#[inline]
pub(crate) fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let letter = match *self {
            DataType::None => return f.write_str("none"),
            DataType::Word => return f.write_str(if f.alternate() { "u128" } else { "w" }),
            DataType::Int { signed: true, .. } => 's',
            DataType::Int { .. } => 'u',
            DataType::Float { .. } => 'f',
        };
        if self.lanes() > 1 || !f.alternate() {
            write!(f, "{}", self.lanes())?;
        }
        write!(f, "{letter}{}", self.bits())
    }
}

impl FromStr for DataType {
    type Err = String;

    fn from_str(text: &str) -> Result<DataType, String> {
        parse(&text.to_ascii_lowercase()).ok_or_else(|| format!("`{text}` is not a data type"))
    }
}

fn parse(text: &str) -> Option<DataType> {
    match text {
        "none" => return Some(DataType::None),
        "w" | "u128" | "1u128" => return Some(DataType::Word),
        _ if text.contains('+') => return None,
        _ => {}
    }
    let (count, element) = text.split_at(text.find(['s', 'u', 'f'])?);
    let lanes: u8 = if count.is_empty() {
        1
    } else {
        count.parse().ok()?
    };
    let bits: u8 = element[1..].parse().ok()?;
    let data_type = match (&element[..1], bits) {
        ("f", 32) => DataType::Float { lanes, bits },
        (letter @ ("s" | "u"), 8 | 16 | 32 | 64) => DataType::Int {
            lanes,
            signed: letter == "s",
            bits,
        },
        _ => return None,
    };
    (lanes.is_power_of_two() && data_type.bytes() <= 16).then_some(data_type)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_read_back() {
        let spellings = [
            ("1s32", "s32"),
            ("16u8", "16u8"),
            ("1f32", "f32"),
            ("w", "u128"),
            ("none", "none"),
        ];
        for (thesis, listing) in spellings {
            let data_type: DataType = thesis.parse().unwrap();
            assert_eq!(listing.to_uppercase().parse(), Ok(data_type));
            assert_eq!(
                format!("{data_type} {data_type:#}"),
                format!("{thesis} {listing}")
            );
        }
    }

    #[test]
    fn types_that_no_register_holds_are_refused() {
        for text in ["", "s", "0s8", "3s8", "8s32", "4s64", "f16", "+1s8", "é"] {
            assert!(text.parse::<DataType>().is_err(), "{text}");
        }
    }
}
