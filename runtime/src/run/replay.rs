//! Lets the interpreter run as one tile of a grid, by answering it from that tile's log.

use super::compare::Recording;
use bowyer_ir::channel::{Channel, Exchange, Log};
use bowyer_ir::interpret::STACK_START;
use bowyer_model::GridCall;
use std::io::{self, Write};
use std::vec;

pub struct Replay {
    pub output: Recording,
    printed: usize,
    exchanges: vec::IntoIter<(usize, Exchange)>,
}

impl Replay {
    /// Also gives what the simulated tile has printed.
    pub fn new(log: Log) -> (Self, Recording) {
        let mut simulated = Recording::default();
        simulated.add(&log.printed);
        let replay = Replay {
            output: Recording::default(),
            printed: 0,
            exchanges: log.exchanges.into_iter(),
        };
        (replay, simulated)
    }

    /// An error if the simulated tile has done more.
    pub fn finish(&mut self) -> Result<(), String> {
        self.exchanges
            .next()
            .map_or(Ok(()), |it| Err(mismatch("ends", Some(it.1))))
    }

    fn next(&mut self) -> Result<Option<Exchange>, String> {
        match self.exchanges.next() {
            Some((printed, _)) if printed != self.printed => {
                Err("it has printed another number of bytes by this request".into())
            }
            next => Ok(next.map(|it| it.1)),
        }
    }
}

fn mismatch(own: &str, simulated: Option<Exchange>) -> String {
    let simulated = simulated.map_or("ends".into(), |it| match it {
        Exchange::Request {
            request, argument, ..
        } => asks(request, argument),
        Exchange::Call(call, _) => call.to_string(),
    });
    format!("it {own}, where the simulated one {simulated}")
}

fn asks(request: u32, argument: u32) -> String {
    format!("calls the host with {request:#x} and {argument:#x}")
}

impl Write for Replay {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.add(bytes);
        self.printed += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Channel for Replay {
    fn request(&mut self, own: u32, given: u32) -> Result<u32, String> {
        match self.next()? {
            Some(Exchange::Request {
                request,
                argument,
                answer,
            }) if (request, argument) == (own, given) => Ok(answer),
            other => Err(mismatch(&asks(own, given), other)),
        }
    }

    fn call(&mut self, own: GridCall, sent: &[u8]) -> Result<Vec<u8>, String> {
        let anywhere = |mut call| {
            if let GridCall::Copy(transfer) = &mut call {
                transfer.local = 0;
            }
            call
        };
        // The interpreter's frames start as zeros. So that is what it has for padding, where a tile has anything.
        let is_in_frame = matches!(own, GridCall::Copy(it) if it.local >= STACK_START);
        let is_same = |bytes: &[u8]| {
            bytes
                .iter()
                .zip(sent)
                .all(|(a, b)| a == b || is_in_frame && *b == 0)
        };
        match self.next()? {
            Some(Exchange::Call(call, bytes)) if anywhere(call) == anywhere(own) => match call {
                GridCall::Copy(it) if !it.is_outward => Ok(bytes),
                _ if is_same(&bytes) => Ok(Vec::new()),
                _ => Err(format!("it {own}, but other bytes than the simulated one")),
            },
            other => Err(mismatch(&own.to_string(), other)),
        }
    }
}
