//! A program's arguments: as the user gives them, as bytes, and in the machine.

use super::machine::Machine;
use crate::asm::{ArgumentType, HIDDEN_ARGUMENTS, Listing, RegisterNumbers, argument_registers};
use crate::error::{Error, Result};
use crate::source::Source;
use bowyer_model::{DataType, Target};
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

/// An argument with its type applied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Scalar(u32),
    Array { bytes: Vec<u8>, common: bool },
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
pub(super) fn read_array(source: &Source, element: DataType) -> Result<Vec<u32>> {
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

/// Loads the listing's data and the arrays, and deals the arguments.
pub(super) fn deliver(
    inputs: &[Input],
    listing: &Listing,
    target: &Target,
    machine: &mut Machine,
) -> std::result::Result<(), String> {
    for (address, bytes) in &listing.data {
        machine.memory.write(*address, bytes);
    }
    let (memory, common) = (&mut machine.memory.0, &mut machine.common.0);
    common.clone_from(&listing.common);
    let values = [
        vec![0; HIDDEN_ARGUMENTS],
        place_inputs(inputs, listing.reserved, memory, common)?,
    ]
    .concat();
    let (numbers, mut values) = (RegisterNumbers::new(target), values.into_iter());
    for (register, value) in argument_registers(target).zip(&mut values) {
        machine.cells[numbers.of(register) as usize] = Some(value.into());
    }
    let rest: Vec<_> = values.flat_map(u32::to_le_bytes).collect();
    copy_into(memory, 0, &rest)
}

/// Puts the arrays in memory, local ones above `reserved`, and returns each argument's value.
pub fn place_inputs(
    inputs: &[Input],
    reserved: u32,
    local: &mut [u8],
    common: &mut Vec<u8>,
) -> std::result::Result<Vec<u32>, String> {
    // A gap keeps each array away from address 0, and from the one before.
    let after = |end: usize| (end + 16).next_multiple_of(16);
    let mut free = reserved as usize;
    let place = |input: &Input| match input {
        Input::Scalar(bits) => Ok(*bits),
        Input::Array {
            bytes,
            common: true,
        } => {
            let address = after(common.len());
            common.resize(address, 0);
            common.extend(bytes);
            Ok(address as u32)
        }
        Input::Array { bytes, .. } => {
            let address = after(free);
            free = address + bytes.len();
            copy_into(local, address, bytes).map(|()| address as u32)
        }
    };
    inputs.iter().map(place).collect()
}

fn copy_into(memory: &mut [u8], address: usize, bytes: &[u8]) -> std::result::Result<(), String> {
    let (needed, size) = (address + bytes.len(), memory.len());
    let room = memory.get_mut(address..needed).ok_or_else(|| {
        format!(
            "the program and its arguments need {needed} bytes of memory, but the tile has {size}"
        )
    })?;
    room.copy_from_slice(bytes);
    Ok(())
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
