//! Reads what the testbench writes for a comparison: on each line a letter, a tile's number, and up to two more
//! numbers in hexadecimal.

use crate::process::{Process, cannot_write};
use bowyer_runtime::Error;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use tempfile::NamedTempFile;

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
    /// The word of an SRAM at this address is not 0 at the end.
    Word(usize, Value),
    /// The tile has finished, and its memory has been given. The testbench's last line follows as prints.
    Finished,
}

pub struct Trace<'a> {
    process: Process<'a>,
    /// By tile, and then for common memory.
    backlogs: Vec<Option<Backlog>>,
}

/// A tile's lines that have come before they were wanted. The simulator takes the tiles in turns of any
/// length, so there may be too many to keep in memory.
struct Backlog {
    writer: BufWriter<NamedTempFile>,
    reader: BufReader<File>,
    lines: u64,
}

impl Backlog {
    fn push(place: &mut Option<Backlog>, line: &[u8]) -> io::Result<()> {
        let backlog = match place {
            Some(backlog) => backlog,
            None => {
                let file = NamedTempFile::with_prefix("bowyer-")?;
                place.insert(Backlog {
                    reader: BufReader::new(file.reopen()?),
                    writer: BufWriter::new(file),
                    lines: 0,
                })
            }
        };
        backlog.lines += 1;
        backlog.writer.write_all(&[line, b"\n"].concat())
    }

    fn pop(&mut self) -> io::Result<Option<Record>> {
        let mut line = Vec::new();
        self.writer.flush()?;
        self.reader.read_until(b'\n', &mut line)?;
        self.lines -= 1;
        Ok(parse(line.trim_ascii_end()).map(|it| it.1))
    }
}

impl<'a> Trace<'a> {
    pub fn new(process: Process<'a>, tiles: usize) -> Self {
        let backlogs = (0..=tiles).map(|_| None).collect();
        Trace { process, backlogs }
    }

    /// A tile's next record, or `None` once the testbench has stopped. What an edited tile displays is passed over.
    pub fn next(&mut self, tile: usize) -> Result<Option<Record>, Error> {
        if let Some(backlog) = self.backlogs[tile].as_mut().filter(|it| it.lines > 0) {
            return backlog.pop().map_err(cannot_write);
        }
        while let Some(line) = self.process.line()? {
            match parse(line) {
                Some((owner, record)) if owner == tile => return Ok(Some(record)),
                Some((owner, _)) if owner < self.backlogs.len() => {
                    Backlog::push(&mut self.backlogs[owner], line).map_err(cannot_write)?;
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// What the testbench has said on standard error.
    pub fn messages(&self) -> String {
        self.process.messages()
    }
}

fn parse(line: &[u8]) -> Option<(usize, Record)> {
    let mut words = line.split(|&byte| byte == b' ');
    let letter = words.next()?;
    let mut value = || {
        let digit =
            |value: u128, &byte: &u8| Some(value << 4 | u128::from(char::from(byte).to_digit(16)?));
        Some(words.next()?.iter().try_fold(0, digit))
    };
    let tile = value()?? as usize;
    let record = match letter {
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
    };
    Some((tile, record))
}
