//! Turns what the induction analysis describes back into code, in a loop's preheader.

use crate::analysis::induction::Induction;
use crate::analysis::polynomial::Polynomial;
use bowyer_ir::writer::Writer;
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
