//! Finds a term's type and number of lanes from the operands in it. A term that is made only of
//! numbers has neither, and takes those that its parent wants.

use super::signature::{Function, Signature, element_named, function};
use super::syntax::{Form, Operator, Term};
use bowyer_model::{Element, LaneCount, Name};
use std::collections::HashMap;
use std::rc::Rc;

pub const S32: Element = Element::Int {
    signed: true,
    bits: 32,
};

#[derive(Clone, Copy, Default)]
pub struct Inferred {
    pub element: Option<Element>,
    pub lanes: Option<LaneCount>,
}

pub struct Inference<'s> {
    pub signature: &'s Signature,
    flags: &'s [Name],
    known: HashMap<usize, Inferred>,
}

impl<'s> Inference<'s> {
    pub fn new(signature: &'s Signature, flags: &'s [Name]) -> Self {
        let known = HashMap::new();
        Inference {
            signature,
            flags,
            known,
        }
    }

    pub fn operand(&self, term: &Term) -> Option<usize> {
        let Form::Name(name) = term.form else {
            return None;
        };
        (self.signature.parameters.iter()).position(|parameter| parameter.name == name)
    }

    /// An operand hides a flag of the same name.
    pub fn flag(&self, name: &str) -> Option<u8> {
        let is_hidden = self.signature.parameters.iter().any(|it| it.name == name);
        let index = self.flags.iter().position(|it| it == name && !is_hidden)?;
        Some(index as u8)
    }

    pub fn is_float(&self, element: Element) -> bool {
        element.resolve(self.signature.types[0]).is_float()
    }

    pub fn of(&mut self, term: &Term) -> Inferred {
        if let Some(&known) = self.known.get(&term.id) {
            return known;
        }
        let inferred = Inferred {
            element: self.element(term),
            lanes: self.lanes(term),
        };
        self.known.insert(term.id, inferred);
        inferred
    }

    fn first_element(&mut self, terms: &[Rc<Term>]) -> Option<Element> {
        terms.iter().find_map(|term| self.of(term).element)
    }

    fn element(&mut self, term: &Term) -> Option<Element> {
        if let Some(index) = self.operand(term) {
            return Some(self.signature.parameters[index].element);
        }
        match &term.form {
            Form::Name("cycle" | "fetching" | "return_address")
            | Form::Call("host" | "ticket", _) => Some(Element::ADDRESS),
            Form::Name(name) if self.flag(name).is_some() => Some(Element::ADDRESS),
            Form::Name(_) | Form::Integer(_) | Form::Real(_) | Form::Text(_) => None,
            Form::Access(_) => Some(Element::Own),
            Form::Prefix(_, inner) => self.of(inner).element,
            Form::Infix(Operator::Binary(_), sides) => self.first_element(sides),
            Form::Infix(Operator::Index, sides) => self.first_element(&sides[..1]),
            Form::Infix(Operator::Compare(_), sides) => (self.first_element(sides))
                .map(|element| if self.is_float(element) { S32 } else { element }),
            Form::Call("select", given) => self.first_element(&given[1..]),
            Form::Call(name, given) => element_named(name).or_else(|| self.first_element(given)),
        }
    }

    fn lanes(&mut self, term: &Term) -> Option<LaneCount> {
        if let Some(index) = self.operand(term) {
            let parameter = &self.signature.parameters[index];
            return (!parameter.scalar).then_some(parameter.lanes);
        }
        match &term.form {
            Form::Access(_) => Some(LaneCount::Own),
            Form::Infix(Operator::Index, [_, index]) => self.of(index).lanes,
            Form::Call("lanes", given) => Some(LaneCount::Fixed(given.len() as u8)),
            Form::Call(name, _) if matches!(function(name), Some(Function::Reduce(_))) => None,
            form => form.children().find_map(|child| self.of(child).lanes),
        }
    }
}
