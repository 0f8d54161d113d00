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
