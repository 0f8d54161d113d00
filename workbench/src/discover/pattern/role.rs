//! A term, with what an operation does with it.

use super::term::{Element, Kind, Term};
use bowyer_runtime::inspect::dataflow::Binary;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub(super) term: Term,
    /// The type of a lane of the instruction.
    pub element: Element,
    pub role: Role,
}

/// What the operation does with the term.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Value,
    /// Adds it, for each narrow lane, to the 32-bit lane of a total that lies in the same place.
    Sum,
    Branch {
        if_zero: bool,
    },
    /// Adds it to a base, and accesses memory there.
    Address {
        is_store: bool,
    },
}

impl Pattern {
    /// Of two 32-bit operands.
    pub fn product() -> Pattern {
        let element = Element::Int(32);
        let factors = vec![Term::operand(0, element), Term::operand(1, element)];
        Pattern {
            term: Term::apply(Kind::Binary(Binary::Mul), element, factors),
            element,
            role: Role::Value,
        }
    }

    /// How many of the operation's operands may be registers.
    pub fn registers(&self) -> usize {
        let operands = self.term.operands();
        let own = operands.iter().filter(|it| !it.0.is_immediate).count();
        own + match self.role {
            Role::Value | Role::Branch { .. } => 0,
            Role::Sum => 1,
            Role::Address { is_store } => 1 + usize::from(is_store),
        }
    }

    /// Its distinct operators, conversions aside.
    pub fn size(&self) -> usize {
        self.term.operators().len()
    }

    pub fn multiplies(&self) -> bool {
        use Binary::{Mul, MulHighS, MulHighU};
        (self.term.operators().iter())
            .any(|it| matches!(it.kind, Kind::Binary(Mul | MulHighS | MulHighU)))
    }
}
