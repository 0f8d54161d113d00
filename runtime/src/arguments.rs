//! A program's arguments: as the user gives them, and as bytes.

use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::input::Input;
use bowyer_machine::asm::ArgumentType;
use bowyer_model::DataType;
use std::path::PathBuf;
use std::str::FromStr;

/// One argument of a program. It parses from the command line's form: a number, or `@FILE`.
///
/// An integer must fit 32 bits, signed or not, and is converted to its declared type as C does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// A number for an integer parameter, or for a `float`.
    Integer(i64),
    /// A number for a `float` parameter.
    Float(f32),
    /// An array, of which the program gets the address.
    Array(Vec<i64>),
    /// An array, as a file of decimal numbers.
    File(PathBuf),
}

pub fn inputs(arguments: &[Argument], types: &[ArgumentType]) -> Result<Vec<Input>> {
    if arguments.len() != types.len() {
        let names: Vec<_> = types.iter().map(ArgumentType::to_string).collect();
        let takes = match types.len() {
            0 => "no arguments".to_owned(),
            1 => format!("1 argument ({})", names[0]),
            count => format!("{count} arguments ({})", names.join(" ")),
        };
        return Err(Error::new(format!(
            "the program takes {takes}, but got {}",
            arguments.len()
        ))
        .help("arguments follow `--`; each is an integer, or `@FILE` for an array"));
    }
    arguments
        .iter()
        .zip(types)
        .map(|(argument, &declared)| input(argument, declared))
        .collect()
}

fn input(argument: &Argument, declared: ArgumentType) -> Result<Input> {
    // A listing does not say which of its integers MIR left untyped, so each may take an array.
    let (element, common) = match declared {
        ArgumentType::Pointer { element, common } => (element, common),
        ArgumentType::Integer | ArgumentType::Float => (DataType::S32, false),
    };
    let elements = match (argument, declared) {
        (&Argument::Integer(number), ArgumentType::Float) => {
            return bits(number, DataType::F32).map(Input::Scalar);
        }
        (&Argument::Integer(number), _) => return bits(number, DataType::S32).map(Input::Scalar),
        (Argument::Float(number), ArgumentType::Float) => {
            return Ok(Input::Scalar(number.to_bits()));
        }
        (Argument::Float(number), _) => {
            return Err(Error::new(format!("expected an integer, not {number:?}")));
        }
        (_, ArgumentType::Float) => {
            return Err(Error::new("a `float` parameter cannot take an array"));
        }
        (Argument::Array(numbers), _) => numbers
            .iter()
            .map(|&number| bits(number, element))
            .collect(),
        (Argument::File(path), _) => read_array(&Source::read(path)?, element),
    };
    let size = element.bytes() as usize;
    let bytes = elements?
        .into_iter()
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(size))
        .collect();
    Ok(Input::Array { bytes, common })
}

fn bits(number: i64, element: DataType) -> Result<u32> {
    if element.is_float() {
        Ok((number as f32).to_bits())
    } else if (i32::MIN.into()..=u32::MAX.into()).contains(&number) {
        Ok(number as u32)
    } else {
        Err(Error::new(format!("{number} does not fit 32 bits")))
    }
}

/// Numbers with white space, commas or semicolons between them, and `#` comments.
fn read_array(source: &Source, element: DataType) -> Result<Vec<u32>> {
    let mut elements = Vec::new();
    for line in source.text().lines() {
        let line = line
            .split_once('#')
            .map_or(line, |(numbers, _)| numbers)
            .trim();
        let is_separator = |c: char| c.is_whitespace() || c == ';';
        let groups = line
            .split(is_separator)
            .map(|group| group.trim_matches(','));
        let alone = groups.clone().filter(|group| !group.is_empty()).count() == 1;
        for group in groups {
            // In `1,5 2,5`, `"1,200"` and `1,000`, the comma is likely to be part of a number.
            let mut later = group.split(',').skip(1);
            let inside = |part: &str| !alone || part.len() == 3 && part.starts_with('0');
            if later.any(inside) || group.split(',').any(|part| part.matches('"').count() == 1) {
                let error =
                    source.error_in(group, "this comma may separate numbers, or be part of one");
                return Err(
                    error.help("write numbers without commas, and use one kind of separator")
                );
            }
            for word in group
                .split(',')
                .map(|word| word.trim_matches('"'))
                .filter(|word| !word.is_empty())
            {
                elements.push(
                    element_bits(word, element)
                        .map_err(|error| source.error_in(word, error.message()))?,
                );
            }
        }
    }
    Ok(elements)
}

fn element_bits(word: &str, element: DataType) -> Result<u32> {
    match (word.parse(), word.parse::<f32>()) {
        (_, Ok(number)) if element.is_float() => Ok(number.to_bits()),
        (Ok(number), _) => bits(number, element),
        _ if element.is_float() => Err(Error::new("expected a decimal number")),
        _ => Err(Error::new("expected a decimal integer of 32 bits")),
    }
}

impl FromStr for Argument {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_decimal = text.contains(['.', 'e', 'E']);
        match (text.strip_prefix('@'), text.parse(), text.parse()) {
            (Some(path), ..) => Ok(Argument::File(path.into())),
            (_, Ok(integer), _) => Ok(Argument::Integer(integer)),
            (.., Ok(float)) if is_decimal => Ok(Argument::Float(float)),
            _ => Err(Error::new(format!(
                "the argument `{text}` is neither a 32-bit integer nor `@FILE`"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_are_read_as_people_write_them() {
        let read = |text| read_array(&Source::new("a.txt", text), DataType::S32).ok();
        for text in [
            "1 -2\r\n\n30",
            "1,-2,30,",
            "1, -2, 30 # three",
            "\"1\";\"-2\";+30",
            "1\t-2\t30",
        ] {
            assert_eq!(read(text), Some(vec![1, -2i32 as u32, 30]), "{text}");
        }
        for text in ["1,000", "1,5 2,5", "\"1,200\"", "1.5", "x", "4294967296"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
