//! Writes the code that runs once, before a loop.

use super::induction::Induction;
use super::linear::Linear;
use bowyer_ir::writer::Writer;
use bowyer_ir::{Binary, Block, Function, Op, Operand, Type};

pub struct Setup<'f> {
    pub writer: Writer<'f>,
    preheader: Block,
}

impl<'f> Setup<'f> {
    pub fn new(function: &'f mut Function, induction: &Induction) -> Self {
        Setup {
            writer: Writer::appending(function, induction.preheader),
            preheader: induction.preheader,
        }
    }

    pub fn finish(self) {
        self.writer.finish(self.preheader);
    }

    /// Adds the plain terms first, while the others are being scaled.
    pub fn sum(&mut self, form: &Linear) -> Operand {
        let mut terms = form.terms.clone();
        let symbol = terms
            .iter()
            .position(|&(a, factor)| factor == 1 && a.as_value().is_none());
        let mut sum = match symbol.map(|index| terms.remove(index).0) {
            Some(Operand::Address(symbol, _)) => Operand::Address(symbol, form.constant),
            _ => Operand::i32(form.constant),
        };
        terms.sort_by_key(|&(_, factor)| (factor != 1, factor != -1));
        for (atom, factor) in terms {
            let subtracts = factor == -1 || factor < 0 && sum != Operand::ZERO;
            let term = match if subtracts {
                factor.wrapping_neg()
            } else {
                factor
            } {
                1 => atom,
                factor => self.pure(Op::Binary(Binary::Mul), &[atom, Operand::i32(factor)]),
            };
            sum = match sum {
                _ if subtracts => self.pure(Op::Binary(Binary::Sub), &[sum, term]),
                Operand::ZERO => term,
                _ => self.pure(Op::Binary(Binary::Add), &[term, sum]),
            };
        }
        sum
    }

    pub fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        match condition.as_const() {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.pure(Op::Select, &[condition, then, otherwise]),
        }
    }

    /// Computes an `I32`, unless the block has lately done so.
    pub fn pure(&mut self, op: Op, args: &[Operand]) -> Operand {
        let mut recent = self.writer.insts.iter().rev().take(32);
        match recent.find(|inst| inst.op == op && *inst.args == *args) {
            Some(same) => same.results[0].into(),
            None => self.writer.compute(op, args, Type::I32),
        }
    }
}
