//! The arguments of a random program.

use std::fmt;

/// An argument. It displays as an expression in C.
#[derive(Clone)]
pub enum Input {
    Integer(i32),
    Array(Vec<i32>),
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Input::Integer(number) => number.fmt(f),
            Input::Array(numbers) => {
                let numbers: Vec<_> = numbers.iter().map(i32::to_string).collect();
                write!(f, "(int[]){{{}}}", numbers.join(","))
            }
        }
    }
}

/// The inputs as Bowyer's `Argument`s, a type that this crate cannot name.
pub fn arguments<A: From<i64> + From<Vec<i64>>>(inputs: &[Input]) -> Vec<A> {
    let argument = |input: &Input| match input {
        Input::Integer(number) => i64::from(*number).into(),
        Input::Array(numbers) => Vec::from_iter(numbers.iter().map(|&it| i64::from(it))).into(),
    };
    inputs.iter().map(argument).collect()
}
