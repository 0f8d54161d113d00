//! One run's channel to the host.
//!
//! A live connection carries out the program's requests, and may keep a transcript of the answers.
//! A later run of the same program is answered from that transcript and changes nothing, so input
//! is read once and files are written once. Writes have no answer and stay out of the transcript:
//! runs are compared by a digest of them.

use super::protocol::{self, Failure, Request, Stream};
use super::system::System;
use bowyer_ir::channel::Channel;
use std::cell::RefMut;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::rc::Rc;

/// Bounds a transcript's memory. Each byte that is read is one exchange.
const MOST_EXCHANGES: usize = 1 << 26;

#[derive(Clone, Copy)]
pub struct Exchange {
    request: u32,
    argument: u32,
    answer: u32,
}

pub type Transcript = Rc<Vec<Exchange>>;

pub enum Peer<'a> {
    Live {
        system: RefMut<'a, System>,
        /// `None` if no run will follow.
        exchanges: Option<Vec<Exchange>>,
    },
    Replay {
        transcript: Transcript,
        next: usize,
    },
}

pub struct Connection<'a> {
    peer: Peer<'a>,
    /// Standard output.
    output: &'a mut dyn Write,
    /// Whether the program has opened a file in place of standard output.
    is_redirected: bool,
    /// Whether standard error was written more recently than standard output. Each is flushed
    /// before the other is written, which keeps their order.
    errors_are_latest: bool,
    written: DefaultHasher,
}

/// What is left of a connection when its run has ended.
pub struct Record {
    pub transcript: Option<Transcript>,
    /// A digest of all that went to standard error and to files.
    pub written: u64,
}

impl<'a> Connection<'a> {
    pub fn new(peer: Peer<'a>, output: &'a mut dyn Write) -> Self {
        Connection {
            peer,
            output,
            is_redirected: false,
            errors_are_latest: false,
            written: DefaultHasher::new(),
        }
    }

    /// Writes out all that is buffered, however the run ended.
    pub fn close(self) -> io::Result<Record> {
        let transcript = match self.peer {
            Peer::Live {
                mut system,
                exchanges,
            } => {
                system.close_files().and(system.errors.flush())?;
                exchanges.map(Rc::new)
            }
            Peer::Replay { transcript, .. } => Some(transcript),
        };
        Ok(Record {
            transcript,
            written: self.written.finish(),
        })
    }

    fn write_to(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        if stream == Stream::OUTPUT && !self.is_redirected {
            if std::mem::take(&mut self.errors_are_latest) {
                self.flush()?;
            }
            return self.output.write_all(bytes);
        }
        for byte in bytes {
            (stream.0, byte).hash(&mut self.written);
        }
        if let Peer::Live { system, .. } = &mut self.peer {
            if system.is_standard_error(stream) && !self.errors_are_latest {
                self.errors_are_latest = true;
                self.output.flush()?;
            }
            system.write(stream, bytes)?;
        }
        Ok(())
    }

    /// Whether a person may be waiting to see the output: it was flushed, or it is a prompt.
    fn shows_output(&self, request: Request, stream: Stream) -> bool {
        match (&self.peer, request) {
            (Peer::Live { system, .. }, Request::Read) => {
                stream == Stream::INPUT && system.input.buffer().is_empty()
            }
            (Peer::Live { .. }, Request::Flush) => stream <= Stream::ERRORS,
            _ => false,
        }
    }
}

impl Peer<'_> {
    fn answer(&mut self, request: u32, argument: u32) -> Result<u32, String> {
        match self {
            Peer::Replay { transcript, next } => {
                let same = |it: &&Exchange| (it.request, it.argument) == (request, argument);
                let exchange = transcript.get(*next).filter(same);
                *next += 1;
                exchange.map(|it| it.answer).ok_or_else(|| {
                    "the program uses its input or files differently from its first run".into()
                })
            }
            Peer::Live { system, exchanges } => {
                let (kind, stream) = protocol::decode(request, argument);
                let answer = match system.serve(kind, stream) {
                    Ok(answer) => answer,
                    Err(Failure::Errno(number)) => number.wrapping_neg(),
                    Err(Failure::Fatal(message)) => return Err(message),
                };
                match exchanges {
                    Some(exchanges) if exchanges.len() == MOST_EXCHANGES => {
                        return Err("a run that is repeated can read at most 64 MiB".into());
                    }
                    Some(exchanges) => exchanges.push(Exchange {
                        request,
                        argument,
                        answer,
                    }),
                    None => {}
                }
                Ok(answer)
            }
        }
    }
}

impl Channel for Connection<'_> {
    fn request(&mut self, request: u32, argument: u32) -> Result<u32, String> {
        let cannot_write = |cause| format!("cannot write the program's output: {cause}");
        let (kind, stream) = protocol::decode(request, argument);
        if let Request::Write(byte) = kind {
            self.write_to(stream, &[byte]).map_err(cannot_write)?;
            return Ok(0);
        }
        if self.shows_output(kind, stream) {
            self.flush().map_err(cannot_write)?;
        }
        let answer = self.peer.answer(request, argument)?;
        self.is_redirected |= matches!(
            (kind, stream, answer),
            (Request::Open(_), Stream::OUTPUT, 0)
        );
        Ok(answer)
    }
}

impl Write for Connection<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_to(Stream::OUTPUT, bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Peer::Live { system, .. } = &mut self.peer {
            system.errors.flush()?;
        }
        self.output.flush()
    }
}
