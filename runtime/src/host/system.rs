//! Carries out a program's requests on real streams and files.

use super::file::{OpenFile, read_byte};
use super::folder::Folder;
use super::protocol::{END_OF_FILE, Failure, Mode, Request, Stream};
use std::collections::BTreeMap;
use std::io::{self, BufReader, ErrorKind, LineWriter, Read, Write};
use std::path::Path;

const MOST_STREAMS: u32 = 256;
/// Enough for the two names of a `Rename`.
const MOST_NAME_BYTES: usize = 8192;

pub struct System {
    pub input: BufReader<Box<dyn Read>>,
    pub errors: LineWriter<Box<dyn Write>>,
    pub folder: Option<Folder>,
    /// Whether the program asked for a file when there was no folder.
    pub lacked_folder: bool,
    /// A file that is opened as a standard stream takes its place.
    files: BTreeMap<Stream, OpenFile>,
    name: Vec<u8>,
}

impl Default for System {
    fn default() -> Self {
        System {
            input: BufReader::new(Box::new(io::empty())),
            errors: LineWriter::new(Box::new(io::sink())),
            folder: None,
            lacked_folder: false,
            files: BTreeMap::new(),
            name: Vec::new(),
        }
    }
}

impl System {
    /// Whether bytes for this stream go to standard error.
    pub fn is_standard_error(&self, stream: Stream) -> bool {
        stream == Stream::ERRORS && !self.files.contains_key(&stream)
    }

    /// Bytes for a stream that is not open are dropped.
    pub fn write(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        match self.files.get_mut(&stream) {
            Some(file) => file.write(bytes),
            None if stream == Stream::ERRORS => self.errors.write_all(bytes)?,
            None => {}
        }
        Ok(())
    }

    /// Answers any request but a write.
    pub fn serve(&mut self, request: Request, stream: Stream) -> Result<u32, Failure> {
        let is_standard = stream <= Stream::ERRORS;
        match (request, self.files.get_mut(&stream)) {
            (Request::Read, Some(file)) => return Ok(file.read()?.map_or(END_OF_FILE, u32::from)),
            (Request::Read, None) if stream == Stream::INPUT => return self.read_input(),
            (Request::Seek(to), Some(file)) => {
                let position = i32::try_from(file.seek(to)?).or(Err(Failure::TOO_FAR))?;
                return Ok(position.cast_unsigned());
            }
            (Request::Seek(_), None) if is_standard => return Err(ErrorKind::NotSeekable.into()),
            (Request::Flush, Some(file)) => file.flush()?,
            (Request::Close, Some(file)) => {
                let flushed = file.flush();
                self.files.remove(&stream);
                flushed?;
            }
            (Request::Flush | Request::Close, None) if is_standard => {}
            (Request::Name(byte), _) if self.name.len() <= MOST_NAME_BYTES => self.name.push(byte),
            (Request::Name(_), _) => {}
            (Request::Open(mode), _) => self.open(stream, mode)?,
            (Request::Remove, _) => {
                let (folder, name) = self.take_name()?;
                folder.remove(name.as_ref())?;
            }
            (Request::Rename, _) => {
                let (folder, names) = self.take_name()?;
                let (old, new) = names.split_once('\0').ok_or(ErrorKind::InvalidInput)?;
                folder.rename(old.as_ref(), new.as_ref())?;
            }
            (Request::Known(answer), _) => return Ok(answer),
            (Request::Unknown, _) => return Err(ErrorKind::Unsupported.into()),
            _ => return Err(Failure::BAD_STREAM),
        }
        Ok(0)
    }

    /// Writes what the program left in its open files, and closes them.
    pub fn close_files(&mut self) -> io::Result<()> {
        self.name.clear();
        let files = std::mem::take(&mut self.files).into_values();
        let results: Vec<_> = files.map(|mut file| file.flush()).collect();
        results.into_iter().collect()
    }

    fn read_input(&mut self) -> Result<u32, Failure> {
        match read_byte(&mut self.input) {
            Err(error) if error.kind() == ErrorKind::Interrupted => Err(Failure::Fatal(
                "the run was interrupted while it waited for input".into(),
            )),
            byte => Ok(byte?.map_or(END_OF_FILE, u32::from)),
        }
    }

    fn open(&mut self, stream: Stream, mode: Mode) -> Result<(), Failure> {
        let is_taken = self.files.contains_key(&stream);
        // The bits above these tell the tiles of a grid apart.
        let is_too_many = (stream.0 & 0xffff).max(self.files.len() as u32) >= MOST_STREAMS;
        let (folder, name) = self.take_name()?;
        if is_too_many {
            return Err(Failure::TOO_MANY_STREAMS);
        } else if is_taken {
            return Err(Failure::BAD_STREAM);
        }
        let file = folder.open(Path::new(&name), mode)?;
        self.files.insert(stream, OpenFile::new(file));
        Ok(())
    }

    fn take_name(&mut self) -> Result<(&Folder, String), Failure> {
        let name = std::mem::take(&mut self.name);
        self.lacked_folder |= self.folder.is_none();
        let folder = self.folder.as_ref().ok_or(Failure::DENIED)?;
        if name.len() > MOST_NAME_BYTES {
            return Err(ErrorKind::InvalidFilename.into());
        }
        let name = String::from_utf8(name).or(Err(ErrorKind::InvalidInput))?;
        Ok((folder, name))
    }
}
