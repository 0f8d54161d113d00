//! Turns what the induction analysis describes back into code, in a loop's preheader.

use crate::analysis::induction::Induction;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::trip_count::ExitTest;
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Binary, Block, Function, Op, Operand, Type, Value};

/// How many of the preheader's last instructions are searched for one to reuse.
const REUSE_WINDOW: usize = 32;

/// Appends to the preheader what `write` writes.
pub fn before_loop<T>(
    function: &mut Function,
    of: &Induction,
    write: impl FnOnce(&mut Expander) -> T,
) -> T {
    append_to(function, of.preheader, write)
}

pub fn append_to<T>(
    function: &mut Function,
    block: Block,
    write: impl FnOnce(&mut Expander) -> T,
) -> T {
    let mut expander = Expander(Writer::appending(function, block));
    let result = write(&mut expander);
    expander.0.finish(block);
    result
}

/// Adds a parameter to the header. It starts as `initial`, and then holds the last iteration's `next`.
pub fn add_variable(
    function: &mut Function,
    of: &Induction,
    initial: Operand,
    next: Operand,
) -> Value {
    let mut pass = |from: Block, argument| {
        let edges = function.blocks[from].terminator.edges_mut();
        edges
            .filter(|edge| edge.to == of.header)
            .for_each(|edge| edge.args.push(argument));
    };
    pass(of.preheader, initial);
    of.latches.iter().for_each(|&latch| pass(latch, next));
    function.add_param(of.header, function.type_of(initial))
}

pub struct Expander<'f>(pub Writer<'f>);

impl Expander<'_> {
    /// Adds the plain terms first, while the others are being scaled.
    pub fn expand(&mut self, polynomial: &Polynomial) -> Operand {
        let mut terms = polynomial.terms.clone();
        let symbol = terms
            .iter()
            .position(|it| matches!((&it.0[..], it.1), ([Operand::Address(..)], 1)));
        let mut sum = match symbol.map(|index| terms.remove(index).0[0]) {
            Some(Operand::Address(symbol, _)) => Operand::Address(symbol, polynomial.constant),
            _ => Operand::i32(polynomial.constant),
        };
        terms.sort_by_key(|&(_, coefficient)| (coefficient != 1, coefficient != -1));
        for (monomial, coefficient) in terms {
            let subtracts = coefficient == -1 || coefficient < 0 && sum != Operand::ZERO;
            let scale = if subtracts {
                coefficient.wrapping_neg()
            } else {
                coefficient
            };
            let factors = monomial[1..]
                .iter()
                .copied()
                .chain((scale != 1).then_some(Operand::i32(scale)));
            let term = factors.fold(monomial[0], |product, factor| {
                self.binary(Binary::Mul, product, factor)
            });
            sum = match sum {
                _ if subtracts => self.binary(Binary::Sub, sum, term),
                Operand::ZERO => term,
                _ => self.binary(Binary::Add, term, sum),
            };
        }
        sum
    }

    /// How many iterations the test allows, or 0 if the counter might wrap past its limit.
    pub fn trips(&mut self, test: &ExitTest) -> Operand {
        let (size, is_exact) = (test.step.unsigned_abs(), test.op == Binary::Ne);
        let rounding = if is_exact {
            0
        } else {
            size - u32::from(test.is_strict())
        };
        let ahead = test
            .limit
            .clone()
            .plus(&test.start, -1)
            .times(test.step.signum());
        let mut trips = match size {
            1 => self.expand(&ahead.clone().offset(rounding as i32 + 1)),
            _ => {
                let covered = self.expand(&ahead.clone().offset(rounding as i32));
                let repeats = self.binary(Binary::DivU, covered, number(size));
                self.binary(Binary::Add, repeats, number(1))
            }
        };
        let may_wrap = if is_exact {
            let ahead = self.expand(&ahead);
            if size == 1 {
                Operand::ZERO
            } else {
                self.binary(Binary::RemU, ahead, number(size))
            }
        } else {
            let (sign, limit) = (u32::from(test.is_signed()) << 31, self.expand(&test.limit));
            let (farthest, beyond) = match test.rises() {
                true => (!sign - rounding, Binary::GtU),
                false => (sign + rounding, Binary::LtU),
            };
            let beyond = Binary::of(beyond.operator().0, test.is_signed()).unwrap_or(beyond);
            if rounding == 0 {
                Operand::ZERO
            } else {
                self.binary(beyond, limit, number(farthest))
            }
        };
        if !is_exact && !test.is_guarded {
            let [start, limit] = [&test.start, &test.limit].map(|it| self.expand(it));
            let repeats = self.binary(test.op, start, limit);
            trips = self.select(repeats, trips, number(1));
        }
        self.select(may_wrap, Operand::ZERO, trips)
    }

    pub fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        match condition.as_const() {
            Some(0) => otherwise,
            Some(_) => then,
            None => self
                .0
                .compute(Op::Select, &[condition, then, otherwise], Type::I32),
        }
    }

    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        let mut recent = self.0.insts.iter().rev().take(REUSE_WINDOW);
        match recent.find(|inst| inst.op == Op::Binary(op) && *inst.args == [a, b]) {
            Some(same) => same.results[0].into(),
            None => self.0.binary(op, a, b),
        }
    }
}
