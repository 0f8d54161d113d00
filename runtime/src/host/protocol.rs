//! The words that pass between a program and its host. docs/library.md describes them, and the C
//! library's `src/stream.c` is the other end.

use bowyer_model::{ASK_TILE_COUNT, ASK_TILE_NUMBER};
use std::io::{self, ErrorKind, SeekFrom};

/// A stream's number: bits 8 to 31 of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stream(pub u32);

impl Stream {
    pub const INPUT: Stream = Stream(0);
    pub const OUTPUT: Stream = Stream(1);
    pub const ERRORS: Stream = Stream(2);
}

/// The answer to `Read` when no byte is left.
pub const END_OF_FILE: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Write(u8),
    Read,
    Flush,
    Close,
    Seek(SeekFrom),
    /// Adds a byte to the name that the next `Open`, `Remove` or `Rename` takes.
    Name(u8),
    Open(Mode),
    Remove,
    Rename,
    /// The host of one tile alone gives this answer.
    Known(u32),
    Unknown,
}

pub fn decode(request: u32, argument: u32) -> (Request, Stream) {
    let offset = argument.cast_signed().into();
    let kind = match request & 0xff {
        1 => Request::Write(argument as u8),
        2 => Request::Read,
        3 => Request::Flush,
        4 => Request::Close,
        5 => Request::Seek(SeekFrom::Start(argument.into())),
        6 => Request::Seek(SeekFrom::Current(offset)),
        7 => Request::Seek(SeekFrom::End(offset)),
        8 => Request::Name(argument as u8),
        9 => Request::Open(Mode(argument)),
        10 => Request::Remove,
        11 => Request::Rename,
        ASK_TILE_NUMBER => Request::Known(0),
        ASK_TILE_COUNT => Request::Known(1),
        _ => Request::Unknown,
    };
    (kind, Stream(request >> 8))
}

/// How a file is opened, as a set of bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(u32);

impl Mode {
    pub const READ: Mode = Mode(1);
    pub const WRITE: Mode = Mode(2);
    pub const CREATE: Mode = Mode(4);
    pub const TRUNCATE: Mode = Mode(8);
    pub const APPEND: Mode = Mode(16);
    pub const EXCLUSIVE: Mode = Mode(32);
    pub const TEMPORARY: Mode = Mode(64);

    pub fn has(self, bit: Mode) -> bool {
        self.0 & bit.0 != 0
    }
}

/// Why a request was not carried out.
pub enum Failure {
    /// The program is told this `errno`, numbered as on Linux, and goes on.
    Errno(u32),
    /// The run stops with this message.
    Fatal(String),
}

impl Failure {
    pub const BAD_STREAM: Failure = Failure::Errno(9);
    pub const DENIED: Failure = Failure::Errno(13);
    pub const TOO_MANY_STREAMS: Failure = Failure::Errno(24);
    pub const TOO_FAR: Failure = Failure::Errno(75);
}

impl From<ErrorKind> for Failure {
    fn from(kind: ErrorKind) -> Self {
        Failure::Errno(match kind {
            ErrorKind::NotFound => 2,
            ErrorKind::PermissionDenied => return Failure::DENIED,
            ErrorKind::AlreadyExists => 17,
            ErrorKind::CrossesDevices => 18,
            ErrorKind::NotADirectory => 20,
            ErrorKind::IsADirectory => 21,
            ErrorKind::InvalidInput => 22,
            ErrorKind::FileTooLarge => 27,
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => 28,
            ErrorKind::NotSeekable => 29,
            ErrorKind::ReadOnlyFilesystem => 30,
            ErrorKind::InvalidFilename => 36,
            ErrorKind::Unsupported => 38,
            ErrorKind::DirectoryNotEmpty => 39,
            _ => 5,
        })
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        error.kind().into()
    }
}
