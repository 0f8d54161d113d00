//! The integer types of arrays and variables, and data for them.

use crate::choice::{pick, weighted};
use fastrand::Rng;
use std::fmt;

/// It displays as a type in C.
#[derive(Clone, Copy, PartialEq)]
pub struct Element {
    pub bytes: i32,
    pub is_signed: bool,
}

impl Element {
    pub const INT: Element = Element::signed(4);

    pub const fn signed(bytes: i32) -> Element {
        Element {
            bytes,
            is_signed: true,
        }
    }

    pub fn random(rng: &mut Rng) -> Element {
        Element {
            bytes: weighted(rng, &[(10, 1), (10, 2), (9, 4), (1, 8)]),
            is_signed: rng.u8(..5) < 3,
        }
    }

    /// Its least and greatest value in C, or those of 32 bits if it is wider.
    pub fn limits(self) -> (&'static str, &'static str) {
        match (self.bytes, self.is_signed) {
            (1, true) => ("-128", "127"),
            (1, false) => ("0", "255"),
            (2, true) => ("-32768", "32767"),
            (2, false) => ("0", "65535"),
            (_, true) => ("~2147483647", "2147483647"),
            (_, false) => ("0", "4294967295u"),
        }
    }

    /// The statement that adds every bit of a value of this type to the checksum `r`.
    pub fn mixed_in(self, value: &str) -> String {
        match self.bytes {
            8 => format!("r = r * 31 + (int){value} + 7 * (int)({value} >> 32);"),
            _ => format!("r = r * 31 + {value};"),
        }
    }

    /// Signed numbers of its width: any, small, extreme, or so few that they tie.
    pub fn data(self, rng: &mut Rng, length: i32) -> Vec<i64> {
        let unused = 64 - 8 * self.bytes;
        // C has no literal for the least number of 64 bits.
        let (least, greatest) = ((i64::MIN >> unused).max(-i64::MAX), i64::MAX >> unused);
        let few = [(); 4].map(|()| rng.i64(least..=greatest));
        let style = rng.u8(..8);
        let number = |_| match if style < 5 { style } else { rng.u8(..5) } {
            0 => rng.i64(-4..20),
            1 => pick(
                rng,
                &[least, least, least + 1, -1, 0, 1, greatest - 1, greatest],
            ),
            2 => pick(rng, &few),
            _ => rng.i64(least..=greatest),
        };
        (0..length).map(number).collect()
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = match (self.is_signed, self.bytes) {
            (false, _) => "unsigned ",
            (true, 1) => "signed ",
            (true, _) => "",
        };
        let name = ["char", "short", "int", "long long"][self.bytes.ilog2() as usize];
        write!(f, "{sign}{name}")
    }
}
