//! Which accesses cannot fault, and so may run where the source would not have run them.

use super::linear::LinearForms;
use super::polynomial::Polynomial;
use super::range::Range;
use super::ranges::Ranges;
use bowyer_ir::{Binary, Function, Global, GlobalId, Inst, MemoryOp, Operand, Symbol};
use cranelift_entity::PrimaryMap;
use std::rc::Rc;

pub struct Bounds<'a> {
    pub forms: Rc<LinearForms>,
    pub ranges: Rc<Ranges<'a>>,
    pub globals: &'a PrimaryMap<GlobalId, Global>,
}

impl Bounds<'_> {
    /// Takes in an instruction that was made after the analysis.
    pub fn add(&mut self, function: &Function, inst: &Inst) {
        let range = |operand| self.ranges.of(operand, &function.values);
        Rc::make_mut(&mut self.forms).add(function, inst, range);
        if let Some(result) = inst.result() {
            let found =
                Range::of_result(&inst.op, function.values[result], |it| range(inst.args[it]));
            Rc::make_mut(&mut self.ranges).values[result] = Some(found);
        }
    }

    /// Whether the access is sure to be aligned and within one object, so that it cannot fault.
    pub fn is_dereferenceable(&self, function: &Function, parts: &MemoryOp) -> bool {
        let Some((object, offset)) = self.split(function, &self.forms.address(parts.address))
        else {
            return false;
        };
        let (size, align) = match object {
            Some(Symbol::Global(id)) => (self.globals[id].size, self.globals[id].align),
            Some(Symbol::Frame(id)) => (function.frame[id].size, function.frame[id].align),
            _ => return false,
        };
        let (bytes, needed) = (parts.access.bytes, parts.access.alignment());
        let is_aligned = align >= needed && offset.trailing_zeros() >= needed.trailing_zeros();
        is_aligned && offset.min >= 0 && offset.max + i64::from(bytes) <= size.into()
    }

    /// Whether the distance between two addresses is sure to keep the accesses apart, as that between a
    /// structure's field and an element of its array is.
    pub fn are_apart(&self, function: &Function, a: &MemoryOp, b: &MemoryOp) -> bool {
        let gap = (self.forms.address(b.address)).plus(&self.forms.address(a.address), -1);
        self.split(function, &gap).is_some_and(|(object, gap)| {
            object.is_none()
                && (gap.min >= a.access.bytes.into() || gap.max <= -i64::from(b.access.bytes))
        })
    }

    /// The symbol in a sum, if it has one, and the range of the rest.
    fn split(&self, function: &Function, address: &Polynomial) -> Option<(Option<Symbol>, Range)> {
        let ranges = &self.ranges;
        let number = |number: i32| ranges.of(Operand::i32(number), &function.values);
        let (mut offset, mut object) = (number(address.constant), None);
        for (monomial, coefficient) in &address.terms {
            match (&monomial[..], coefficient, object) {
                ([Operand::Address(symbol, _)], 1, None) => object = Some(*symbol),
                ([Operand::Value(_)], ..) => {
                    let factor = ranges.of(monomial[0], &function.values);
                    offset =
                        offset.apply(Binary::Add, factor.apply(Binary::Mul, number(*coefficient)));
                }
                _ => return None,
            }
        }
        Some((object, offset))
    }
}
