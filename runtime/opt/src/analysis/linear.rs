//! Each `I32` as a linear form: a constant plus multiples of other values. Two addresses whose forms
//! have the same terms are a known distance apart, however they were computed.

use super::polynomial::Polynomial;
use super::range::Range;
use bowyer_ir::{Binary, Cfg, Function, Inst, Op, Operand, Type, Value};
use cranelift_entity::SecondaryMap;

/// A longer sum is taken as a term of its own.
const MOST_TERMS: usize = 6;

#[derive(Clone)]
pub struct LinearForms(SecondaryMap<Value, Option<Polynomial>>);

impl LinearForms {
    pub fn new(function: &Function, cfg: &Cfg, range: impl Fn(Operand) -> Range) -> Self {
        let mut forms = LinearForms(SecondaryMap::new());
        for inst in cfg.order.iter().flat_map(|&b| &function.blocks[b].insts) {
            forms.add(function, inst, &range);
        }
        forms
    }

    /// Takes in an instruction whose operands are known.
    pub fn add(&mut self, function: &Function, inst: &Inst, range: impl Fn(Operand) -> Range) {
        if let Some(result) = inst.result().filter(|&it| function.values[it] == Type::I32)
            && let Some(form) = self.derive(inst, range)
            && form.terms.len() <= MOST_TERMS
        {
            self.0[result] = Some(form);
        }
    }

    pub fn of(&self, operand: Operand) -> Polynomial {
        let known = operand.as_value().and_then(|value| self.0[value].clone());
        known.unwrap_or_else(|| Polynomial::of(operand))
    }

    /// The sum of an access's base and offset.
    pub fn address(&self, [base, offset]: [Operand; 2]) -> Polynomial {
        self.of(base).plus(&self.of(offset), 1)
    }

    fn derive(&self, inst: &Inst, range: impl Fn(Operand) -> Range) -> Option<Polynomial> {
        use Binary::*;
        let (op, x, y) = match (&inst.op, &inst.args[..]) {
            (Op::Copy, &[only]) => return Some(self.of(only)),
            (&Op::Binary(op @ (Add | Sub | Mul | Shl | Xor | Or)), &[x, y]) => (op, x, y),
            _ => return None,
        };
        let (a, b) = (self.of(x), self.of(y));
        Some(match (op, a.as_constant(), b.as_constant()) {
            (Add, ..) => a.plus(&b, 1),
            (Sub, ..) => a.plus(&b, -1),
            (Mul, _, Some(scale)) => a.times(scale),
            (Mul, Some(scale), _) => b.times(scale),
            (Shl, _, Some(count)) => a.times(1i32.wrapping_shl(count as u32)),
            (Xor, _, Some(-1)) => b.plus(&a, -1),
            // Clang writes `i + 1` as `i | 1` where it knows that `i` is even.
            (Or, _, Some(bits)) if range(x).possible as i32 & bits == 0 => a.offset(bits),
            _ => return None,
        })
    }
}
