//! Reads what the testbench writes for a comparison: a letter and up to two hexadecimal numbers a line.

use crate::process::Process;
use bowyer_runtime::Error;

/// `None` if some bit is x or z.
pub type Value = Option<u128>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Record {
    /// The register with this number has changed.
    Register(usize, Value),
    /// The bundle at this address issues now, or the tile has finished there.
    Issue {
        cycle: u64,
        address: Value,
    },
    Print(Value),
    Request {
        request: Value,
        argument: Value,
    },
    Fault {
        cause: Value,
        address: Value,
    },
    /// The word of an SRAM at this address of local memory is not 0 at the end.
    Word(usize, Value),
    /// The tile has finished, and its memory has been given. The testbench's last line follows as prints.
    Finished,
}

pub struct Trace<'a>(Process<'a>);

impl<'a> Trace<'a> {
    pub fn new(process: Process<'a>) -> Self {
        Trace(process)
    }

    /// `None` once the testbench has stopped. What an edited tile displays is passed over.
    pub fn next(&mut self) -> Result<Option<Record>, Error> {
        while let Some(line) = self.0.line()? {
            if let Some(record) = parse(line) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// What the testbench has said on standard error.
    pub fn messages(&self) -> String {
        self.0.messages()
    }
}

fn parse(line: &[u8]) -> Option<Record> {
    let mut words = line.split(|&byte| byte == b' ');
    let letter = words.next()?;
    let mut value = || {
        let digit =
            |value: u128, &byte: &u8| Some(value << 4 | u128::from(char::from(byte).to_digit(16)?));
        Some(words.next()?.iter().try_fold(0, digit))
    };
    Some(match letter {
        b"r" => Record::Register(value()?? as usize, value()?),
        b"t" => Record::Issue {
            cycle: value()?? as u64,
            address: value()?,
        },
        b"o" => Record::Print(value()?),
        b"h" => Record::Request {
            request: value()?,
            argument: value()?,
        },
        b"f" => Record::Fault {
            cause: value()?,
            address: value()?,
        },
        b"m" => Record::Word(value()?? as usize, value()?),
        b"e" => Record::Finished,
        _ => return None,
    })
}
