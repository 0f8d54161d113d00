//! A file that a program has open. The host does all the buffering, so the tile needs no memory for
//! it, and nothing is lost if the program faults.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};

const BUFFER_BYTES: usize = 1 << 13;

pub struct OpenFile {
    reader: BufReader<File>,
    unwritten: Vec<u8>,
    /// A failed write, which the next flush reports.
    error: Option<io::Error>,
}

impl OpenFile {
    pub fn new(file: File) -> Self {
        OpenFile {
            reader: BufReader::new(file),
            unwritten: Vec::new(),
            error: None,
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.unwritten.extend(bytes);
        if self.unwritten.len() >= BUFFER_BYTES {
            self.error = self.flush().err();
        }
    }

    pub fn read(&mut self) -> io::Result<Option<u8>> {
        if !self.unwritten.is_empty() {
            self.flush()?;
        }
        read_byte(&mut self.reader)
    }

    pub fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.flush()?;
        self.reader.seek(to)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let unwritten = std::mem::take(&mut self.unwritten);
        if !unwritten.is_empty() {
            // Seeking drops what was read ahead, so that the bytes go where the program is.
            let position = self.reader.stream_position()?;
            self.reader.seek(SeekFrom::Start(position))?;
            self.reader.get_mut().write_all(&unwritten)?;
        }
        self.error.take().map_or(Ok(()), Err)
    }
}

pub fn read_byte(reader: &mut impl BufRead) -> io::Result<Option<u8>> {
    let byte = reader.fill_buf()?.first().copied();
    reader.consume(byte.is_some().into());
    Ok(byte)
}
