//! An instruction set under construction.

use super::extension::{Extension, Function, Operation, State};
use crate::choice::{pick, several};
use fastrand::Rng;

pub struct Writer<'r> {
    pub rng: &'r mut Rng,
    pub extension: Extension,
    /// How many register operands every unit but BR can be given at once.
    pub capacity: usize,
}

impl<'r> Writer<'r> {
    pub fn new(rng: &'r mut Rng, capacity: usize) -> Self {
        Writer {
            rng,
            extension: Extension::default(),
            capacity,
        }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(self.rng, choices)
    }

    /// `form` is `OPERANDS: MEANING` or `OPERANDS -> RESULTS: MEANING`. The name says nothing, so
    /// that only the meaning can lead the compiler to the operation.
    pub fn add(
        &mut self,
        kind: &'static str,
        units: &'static str,
        types: &'static str,
        form: &str,
    ) -> &mut Operation {
        let (signature, meaning) = form.split_once(": ").expect("a form has a meaning");
        let (operands, results) = signature.split_once(" -> ").unwrap_or((signature, ""));
        let operations = &mut self.extension.operations;
        let at = operations.len();
        operations.push(Operation {
            name: format!("op{at}"),
            kind,
            units,
            types,
            operands: operands.into(),
            results: results.into(),
            meaning: meaning.into(),
            ..Operation::default()
        });
        &mut operations[at]
    }

    /// Adds from one to `most` of these forms, each with its types.
    pub fn add_some(
        &mut self,
        kind: &'static str,
        units: &'static str,
        forms: &[(&'static str, &str)],
        most: usize,
    ) {
        for (types, form) in several(self.rng, forms, most) {
            self.add(kind, units, types, form);
        }
    }

    /// Gives the function's name.
    pub fn function(&mut self, operands: &str, meaning: &str) -> String {
        let name = format!("helper{}", self.extension.functions.len());
        self.extension.functions.push(Function {
            name: name.clone(),
            operands: operands.into(),
            meaning: meaning.into(),
        });
        name
    }

    pub fn state(
        &mut self,
        name: &'static str,
        data_type: &'static str,
        units: &'static str,
        shared: bool,
    ) {
        let state = State {
            name,
            data_type,
            units,
            shared,
            count: self.pick(&[1, 1, 2, 4]),
            latency: self.pick(&[None, None, None, Some(1), Some(1), Some(2)]),
        };
        self.extension.states.push(state);
    }

    /// The unit types for a computation.
    pub fn computers(&mut self) -> &'static str {
        self.pick(&["ALU", "ALU", "ALU", "SHIFT", "ALU, SHIFT", "MAC"])
    }
}
