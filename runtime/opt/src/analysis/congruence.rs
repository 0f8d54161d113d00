//! What is known of an address's low bits.

use super::polynomial::Polynomial;
use super::range::Range;
use bowyer_ir::Operand;

/// The numbers that leave this remainder when divided by a power of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Congruence {
    pub modulus: u32,
    pub remainder: u32,
}

/// No access needs more alignment than this.
const LARGEST_MODULUS: u32 = 16;

impl Congruence {
    pub fn of(polynomial: &Polynomial, range: impl Fn(Operand) -> Range) -> Self {
        let factor = |&operand: &Operand| {
            let Range {
                possible, certain, ..
            } = range(operand);
            Self::new(power_dividing((possible ^ certain) as u32), certain as u32)
        };
        let terms = polynomial.terms.iter().map(|(factors, coefficient)| {
            factors
                .iter()
                .map(factor)
                .fold(Self::exactly(*coefficient), Self::times)
        });
        terms.fold(Self::exactly(polynomial.constant), Self::plus)
    }

    pub fn offset(self, amount: i32) -> Self {
        self.plus(Self::exactly(amount))
    }

    /// With any multiple of the step added.
    pub fn stepped(self, step: Congruence) -> Self {
        Self::new(self.modulus.min(step.alignment()), self.remainder)
    }

    /// The greatest power of two that divides all the numbers.
    pub fn alignment(self) -> u32 {
        self.modulus.min(power_dividing(self.remainder))
    }

    pub fn exactly(number: i32) -> Self {
        Self::new(LARGEST_MODULUS, number as u32)
    }

    pub fn new(modulus: u32, number: u32) -> Self {
        let remainder = number % modulus;
        Congruence { modulus, remainder }
    }

    fn plus(self, other: Self) -> Self {
        Self::new(
            self.modulus.min(other.modulus),
            self.remainder + other.remainder,
        )
    }

    fn times(self, other: Self) -> Self {
        let modulus = (self.modulus * other.alignment()).min(other.modulus * self.alignment());
        Self::new(
            modulus.min(LARGEST_MODULUS),
            self.remainder * other.remainder,
        )
    }
}

pub fn power_dividing(number: u32) -> u32 {
    1 << (number | LARGEST_MODULUS).trailing_zeros()
}
