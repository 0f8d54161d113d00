//! What a run prints, kept for the page.

use serde::{Serialize, Serializer};
use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::rc::Rc;

/// The page's data is one string, of which Chromium allows just under 512 Mi characters, and JSON
/// may spend six on a byte.
const MOST_BYTES: usize = 64 << 20;

/// Keeps what is written to it.
#[derive(Default, Serialize)]
pub struct Output {
    #[serde(serialize_with = "as_latin1")]
    bytes: Vec<u8>,
    /// How many bytes were written. It exceeds those kept only past [`MOST_BYTES`].
    length: u64,
}

/// A character for each byte, since the page cuts the output at any byte before it decodes it.
fn as_latin1<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&bytes.iter().copied().map(char::from).collect::<String>())
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = MOST_BYTES - self.bytes.len();
        self.bytes.extend(bytes.iter().take(room));
        self.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// An [`Output`] that a run's host can own while the page keeps a handle on it.
#[derive(Clone, Default)]
pub struct SharedOutput(pub Rc<RefCell<Output>>);

impl Write for SharedOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Only counts what is written to it, where the run's watcher can read the count.
pub struct ByteCounter<'a>(pub &'a Cell<usize>);

impl Write for ByteCounter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.set(self.0.get() + bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
