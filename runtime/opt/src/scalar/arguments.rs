//! Interprocedural constant propagation: replaces a parameter by what every call passes for it.

use crate::analysis::arguments::Argument;
use crate::analysis::{Change, Context};
use bowyer_ir::{Function, Operand, Substitution, Symbol, Value};

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let mut substitution = Substitution::default();
    for (param, constant) in replacements(function, context.arguments) {
        substitution.insert(param, constant);
    }
    Change::Instructions.when(function.substitute(substitution))
}

/// The parameters that are in use and can be replaced, each with its constant.
pub fn replacements(function: &Function, arguments: &[Argument]) -> Vec<(Value, Operand)> {
    let uses = function.use_counts();
    let params = function.params().iter().zip(arguments);
    let replaced = params.filter_map(|(&param, argument)| match argument.constant? {
        _ if uses[param] == 0 => None,
        // A new mention of a function would make a direct call that the analyses of the whole
        // program have not seen.
        Operand::Address(Symbol::Function(_), _) => None,
        constant => Some((param, constant)),
    });
    replaced.collect()
}
