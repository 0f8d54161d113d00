//! An argument as the user gives it.

use super::number;
use bowyer_ir::diagnostics::{Error, Result};
use std::path::PathBuf;
use std::str::FromStr;

/// One argument of a program. It parses from the command line's forms: a number, `@FILE`, `zeros:N`
/// or `null`.
///
/// An integer must fit the signed or the unsigned form of its declared type, and is then converted
/// as C does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// A number for a parameter of any arithmetic type.
    Integer(i64),
    /// A number for a `float` or a `double` parameter.
    Float(f32),
    /// A number as text, such as `0.1`, which is rounded only when its type is known.
    Text(String),
    /// An array, of which the program gets the address. A struct's members come one after another.
    Array(Vec<i64>),
    /// An array in a file: text, or by its extension `.bin`, `.raw`, `.pcm`, `.npy` or `.wav`.
    File(PathBuf),
    /// An array of this many elements that are all zero, for the program to fill.
    Zeros(usize),
    /// A null pointer.
    Null,
}

impl FromStr for Argument {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // Short enough that the text is exactly the float, and not only nearest to it.
        let is_exact = |float: &f32| text.len() < 16 && text.parse() == Ok(f64::from(*float));
        if let Some(path) = text.strip_prefix('@') {
            Ok(Argument::File(path.into()))
        } else if let Some(Ok(count)) = text.strip_prefix("zeros:").map(str::parse) {
            Ok(Argument::Zeros(count))
        } else if text.eq_ignore_ascii_case("null") {
            Ok(Argument::Null)
        } else if let Some(integer) = text.parse().ok().filter(|_| text != "-0") {
            Ok(Argument::Integer(integer))
        } else if let Some(float) = text.parse().ok().filter(is_exact) {
            Ok(Argument::Float(float))
        } else if number::is_number(text) {
            Ok(Argument::Text(text.into()))
        } else {
            Err(Error::new(format!(
                "the argument `{text}` is not a number, `@FILE`, `zeros:N` or `null`"
            )))
        }
    }
}

impl From<i64> for Argument {
    fn from(integer: i64) -> Self {
        Argument::Integer(integer)
    }
}

impl From<Vec<i64>> for Argument {
    fn from(integers: Vec<i64>) -> Self {
        Argument::Array(integers)
    }
}
