//! How a running program reaches its host. The interpreter and the simulator share this interface.

use std::io::{Sink, Write};

/// The answer to a request that the host does not serve: minus `ENOSYS`.
pub const NOT_SERVED: u32 = -38_i32 as u32;

/// Takes a program's prints, as a writer, and answers its requests.
pub trait Channel: Write {
    /// Serves the meaning `host(request, argument)`. An error stops the run.
    fn request(&mut self, _request: u32, _argument: u32) -> Result<u32, String> {
        Ok(NOT_SERVED)
    }
}

impl Channel for Vec<u8> {}
impl Channel for Sink {}
