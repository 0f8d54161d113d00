//! Expressions over 32-bit scalars, written with Rust's operators.

use bowyer_ir::{Binary, Op, Type};
use std::rc::Rc;

/// What a term computes from its children.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Op(Op),
    /// The product of the low 16 bits of each side, extended with this sign.
    HalfProduct {
        signed: bool,
    },
    /// A call of the support routine for this operator.
    Routine(Binary),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// The operand with this index.
    Arg(usize),
    Number(u32),
    Apply(Step, Rc<[Term]>),
}

/// A step, and its second operand if that is a constant.
pub type Goal = (Step, Option<u32>);

impl Step {
    pub fn arity(&self) -> usize {
        match self {
            Step::Op(Op::Select) => 3,
            Step::Op(Op::Extend { .. } | Op::Unary(_)) => 1,
            _ => 2,
        }
    }

    /// `None` for a division by zero.
    pub fn compute(&self, args: &[u32]) -> Option<u32> {
        let wide: Vec<u128> = args.iter().map(|&it| it.into()).collect();
        let compute = |op: &Op, args: &[u128]| op.compute(Type::I32, Type::I32, args);
        let bits = match *self {
            Step::Op(ref op) => compute(op, &wide)?,
            Step::Routine(op) => compute(&Op::Binary(op), &wide)?,
            Step::HalfProduct { signed } => {
                let half = |k: usize| compute(&Op::Extend { signed, bits: 16 }, &wide[k..]);
                half(0)? * half(1)?
            }
        };
        Some(bits as u32)
    }
}

impl Term {
    /// Folds constants, and leaves out an operation that changes nothing.
    pub fn apply(step: Step, args: &[Term]) -> Term {
        use Binary::*;
        let numbers: Option<Vec<_>> = args.iter().map(Term::as_number).collect();
        if let Some(number) = numbers.and_then(|numbers| step.compute(&numbers)) {
            return Term::Number(number);
        }
        match (&step, args) {
            (Step::Op(Op::Binary(op)), [a, Term::Number(number)]) => match (op, number) {
                (Add | Sub | Or | Xor | Shl | ShrS | ShrU, 0) | (Mul | DivS | DivU, 1) => a.clone(),
                (And | Mul, 0) => Term::Number(0),
                _ => Term::Apply(step, args.into()),
            },
            (Step::Op(Op::Binary(Add | Or | Xor)), [Term::Number(0), b]) => b.clone(),
            _ => Term::Apply(step, args.into()),
        }
    }

    pub fn as_number(&self) -> Option<u32> {
        match *self {
            Term::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The goal of the term's own step.
    pub fn goal(&self) -> Option<Goal> {
        let Term::Apply(step, args) = self else {
            return None;
        };
        let constant = args.get(1).and_then(Term::as_number);
        Some((step.clone(), constant.filter(|_| args.len() == 2)))
    }

    /// Each distinct term that has a step, children first.
    pub fn steps(&self) -> Vec<&Term> {
        fn visit<'a>(term: &'a Term, found: &mut Vec<&'a Term>) {
            if let Term::Apply(_, args) = term
                && !found.contains(&term)
            {
                args.iter().for_each(|arg| visit(arg, found));
                found.push(term);
            }
        }
        let mut found = Vec::new();
        visit(self, &mut found);
        found
    }

    pub fn with(&self, op: Binary, other: impl Into<Term>) -> Term {
        Term::apply(Step::Op(Op::Binary(op)), &[self.clone(), other.into()])
    }

    pub fn routine(op: Binary, a: &Term, b: &Term) -> Term {
        Term::apply(Step::Routine(op), &[a.clone(), b.clone()])
    }

    pub fn extended(&self, signed: bool, bits: u8) -> Term {
        Term::apply(
            Step::Op(Op::Extend { signed, bits }),
            std::slice::from_ref(self),
        )
    }

    pub fn select(&self, a: impl Into<Term>, b: impl Into<Term>) -> Term {
        Term::apply(Step::Op(Op::Select), &[self.clone(), a.into(), b.into()])
    }
}

impl From<u32> for Term {
    fn from(number: u32) -> Term {
        Term::Number(number)
    }
}

impl From<&Term> for Term {
    fn from(term: &Term) -> Term {
        term.clone()
    }
}

/// `>>` is the unsigned shift.
macro_rules! operators {
    ($($trait:ident::$method:ident = $op:ident;)*) => {$(
        impl<T: Into<Term>> std::ops::$trait<T> for &Term {
            type Output = Term;
            fn $method(self, other: T) -> Term {
                self.with(Binary::$op, other)
            }
        }

        impl<T: Into<Term>> std::ops::$trait<T> for Term {
            type Output = Term;
            fn $method(self, other: T) -> Term {
                self.with(Binary::$op, other)
            }
        }
    )*};
}

operators! {
    Add::add = Add;
    Sub::sub = Sub;
    Mul::mul = Mul;
    BitAnd::bitand = And;
    BitOr::bitor = Or;
    BitXor::bitxor = Xor;
    Shl::shl = Shl;
    Shr::shr = ShrU;
}

pub fn negated(term: impl Into<Term>) -> Term {
    Term::Number(0) - term
}
