//! Polynomials over `I32` values and symbols' addresses, modulo 2^32.

use bowyer_ir::Operand;
use smallvec::SmallVec;

/// The sorted factors of a term, each a value or a symbol's address. Most terms have one.
pub type Monomial = SmallVec<[Operand; 1]>;

/// Sorted, each with a coefficient other than 0.
pub type Terms = SmallVec<[(Monomial, i32); 1]>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Polynomial {
    pub terms: Terms,
    pub constant: i32,
}

impl Polynomial {
    pub fn constant(number: i32) -> Self {
        Polynomial::default().offset(number)
    }

    /// The operand itself, without looking at how it is defined.
    pub fn of(operand: Operand) -> Self {
        let (factor, constant) = match operand {
            Operand::Const(_, bits) => return Self::constant(bits as i32),
            Operand::Address(symbol, offset) => (Operand::Address(symbol, 0), offset),
            Operand::Value(_) => (operand, 0),
        };
        let terms = [([factor].into(), 1)].into();
        Polynomial { terms, constant }
    }

    pub fn as_constant(&self) -> Option<i32> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn factors(&self) -> impl Iterator<Item = Operand> {
        self.terms.iter().flat_map(|term| &term.0).copied()
    }

    /// The operands that are added as they are, among which is any pointer.
    pub fn summands(&self) -> impl Iterator<Item = Operand> {
        let is_plain = |term: &&(Monomial, i32)| term.0.len() == 1 && term.1 == 1;
        self.terms.iter().filter(is_plain).map(|term| term.0[0])
    }

    pub fn offset(mut self, amount: i32) -> Self {
        self.constant = self.constant.wrapping_add(amount);
        self
    }

    pub fn times(&self, scale: i32) -> Self {
        Polynomial::default().plus(self, scale)
    }

    /// Adds `scale` times the other.
    pub fn plus(mut self, other: &Polynomial, scale: i32) -> Self {
        for (monomial, coefficient) in &other.terms {
            self.add_term(monomial, coefficient.wrapping_mul(scale));
        }
        self.offset(other.constant.wrapping_mul(scale))
    }

    pub fn product(&self, other: &Polynomial) -> Self {
        let mut product = self.times(other.constant);
        for (factors, scale) in &other.terms {
            product.add_term(factors, self.constant.wrapping_mul(*scale));
            for (own, coefficient) in &self.terms {
                let mut monomial: Monomial = own.iter().chain(factors).copied().collect();
                monomial.sort_unstable();
                product.add_term(&monomial, coefficient.wrapping_mul(*scale));
            }
        }
        product
    }

    fn add_term(&mut self, monomial: &Monomial, coefficient: i32) {
        match self.terms.binary_search_by(|term| term.0.cmp(monomial)) {
            Ok(index) => match self.terms[index].1.wrapping_add(coefficient) {
                0 => drop(self.terms.remove(index)),
                sum => self.terms[index].1 = sum,
            },
            Err(_) if coefficient == 0 => {}
            Err(index) => self.terms.insert(index, (monomial.clone(), coefficient)),
        }
    }
}

/// It is never negative.
pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
