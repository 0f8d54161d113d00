//! How a running program reaches its host. The interpreter and the simulator share this interface.

use bowyer_model::GridCall;
use std::io::{Sink, Write};

/// The answer to a request that the host does not serve: minus `ENOSYS`.
pub const NOT_SERVED: u32 = -38_i32 as u32;

/// Takes a program's prints, as a writer, and answers its requests.
pub trait Channel: Write {
    /// Serves the meaning `host(request, argument)`. An error stops the run.
    fn request(&mut self, _request: u32, _argument: u32) -> Result<u32, String> {
        Ok(NOT_SERVED)
    }

    /// Serves the interpreter's call of the grid, which sends these bytes. Gives those that come back.
    fn call(&mut self, _call: GridCall, _sent: &[u8]) -> Result<Vec<u8>, String> {
        Err("it calls the grid, which only a simulation has".into())
    }
}

/// All that has passed between one tile and the rest of a grid.
#[derive(Debug, Default)]
pub struct Log {
    pub printed: Vec<u8>,
    /// Each with how many bytes were printed before it.
    pub exchanges: Vec<(usize, Exchange)>,
}

#[derive(Clone, Debug)]
pub enum Exchange {
    Request {
        request: u32,
        argument: u32,
        answer: u32,
    },
    /// With the bytes that it has moved.
    Call(GridCall, Vec<u8>),
}

impl Log {
    pub fn push(&mut self, exchange: Exchange) {
        self.exchanges.push((self.printed.len(), exchange));
    }
}

impl Channel for Vec<u8> {}
impl Channel for Sink {}
