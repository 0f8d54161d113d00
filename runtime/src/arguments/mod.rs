//! A program's arguments: from what the user gives to the bytes that its parameters declare.
//!
//! Nothing is guessed. A value that does not fit its type, or a file that could be read in two ways,
//! is refused.

mod argument;
mod array;
mod file;
mod number;
#[cfg(test)]
mod tests;

pub use argument::Argument;
pub use array::Array;
pub use number::as_double;

use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::input::Input;
use bowyer_ir::{Element, Number, Parameter, Scalar};

/// The arguments of one run, with their types applied.
pub struct Bound {
    pub inputs: Vec<Input>,
    /// For each array argument, all but its bytes, which are among the inputs.
    arrays: Vec<Option<Array>>,
}

impl Bound {
    pub fn new(arguments: &[Argument], parameters: &[Parameter]) -> Result<Self> {
        check_count(arguments, parameters)?;
        let (mut inputs, mut arrays) = (Vec::new(), Vec::new());
        for (position, (argument, parameter)) in (1..).zip(arguments.iter().zip(parameters)) {
            let name = format!("argument {position}");
            let mut array = array(argument, parameter, &name)?;
            inputs.push(match &mut array {
                Some(array) => Input::Array {
                    bytes: std::mem::take(&mut array.bytes),
                    common: matches!(parameter, Parameter::Pointer { common: true, .. }),
                },
                None => scalar(argument, parameter, &name)?,
            });
            arrays.push(array);
        }
        let sound = arrays.iter().flatten().find_map(|array| array.sound);
        for array in arrays.iter_mut().flatten() {
            array.sound = array.sound.or(sound);
        }
        Ok(Bound { inputs, arrays })
    }

    /// The array arguments, given the bytes that each input holds after a run.
    pub fn arrays(&self, contents: Vec<Vec<u8>>) -> Vec<Option<Array>> {
        let filled = |(array, bytes): (&Option<Array>, _)| {
            Some(Array {
                bytes,
                ..array.clone()?
            })
        };
        self.arrays.iter().zip(contents).map(filled).collect()
    }
}

fn check_count(arguments: &[Argument], parameters: &[Parameter]) -> Result<()> {
    let names: Vec<_> = parameters.iter().map(Parameter::to_string).collect();
    let takes = match names.len() {
        count if count == arguments.len() => return Ok(()),
        0 => "no arguments".to_owned(),
        1 => format!("1 argument ({})", names[0]),
        count => format!("{count} arguments ({})", names.join(" ")),
    };
    let cause = format!("the program takes {takes}, but got {}", arguments.len());
    Err(Error::new(cause).help("arguments follow `--`; each is a number, or `@FILE` for an array"))
}

/// `None` if the argument is not an array.
fn array(argument: &Argument, parameter: &Parameter, name: &str) -> Result<Option<Array>> {
    let element = || match parameter {
        Parameter::Pointer { element, .. } => Ok(element.clone()),
        Parameter::Untyped => Ok(Element::INT),
        Parameter::Scalar(ty) => Err(mismatch(name, "an array", &number::describe(*ty))),
    };
    Ok(Some(match argument {
        Argument::File(path) => file::read(path, &element()?)?,
        Argument::Zeros(count) => Array::zeros(&element()?, *count)?,
        Argument::Array(integers) => {
            let numbers = integers.iter().map(|&it| Number::Integer(it.into()));
            array::collect(numbers, &element()?, name)?
        }
        _ => return Ok(None),
    }))
}

fn scalar(argument: &Argument, parameter: &Parameter, name: &str) -> Result<Input> {
    let ty = match (parameter, argument) {
        (Parameter::Scalar(ty), Argument::Null) => {
            return Err(mismatch(name, "a null pointer", &number::describe(*ty)));
        }
        (_, Argument::Null) => return Ok(Input::Scalar(0)),
        (Parameter::Pointer { .. }, _) => {
            return Err(mismatch(name, "a number", "a pointer").help(
                "a pointer takes `@FILE`, `zeros:N` or `null`; are the arguments in order?",
            ));
        }
        (Parameter::Untyped, _) => Scalar::INT,
        (Parameter::Scalar(ty), _) => *ty,
    };
    let number = match argument {
        Argument::Integer(integer) => Ok(Number::Integer((*integer).into())),
        Argument::Float(float) => Ok(Number::Float(*float)),
        Argument::Text(text) => number::parse(text, ty),
        _ => unreachable!("the others are arrays"),
    };
    let bits = (number.and_then(|number| number::encode(number, ty)))
        .map_err(|cause| Error::new(format!("in {name}, {cause}")))?;
    Ok(match ty.bytes() {
        8 => Input::Array {
            bytes: bits.to_le_bytes().into(),
            common: false,
        },
        _ => Input::Scalar(bits as u32),
    })
}

fn mismatch(name: &str, given: &str, declared: &str) -> Error {
    Error::new(format!(
        "{name} is {given}, but its parameter is {declared}"
    ))
    .help("arguments come in the order of the entry point's parameters")
}
