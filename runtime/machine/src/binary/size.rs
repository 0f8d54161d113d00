//! How much code memory a program takes.

use bowyer_ir::diagnostics::{Error, Result};
use bowyer_model::{BYTES_PER_DIRECTORY_ENTRY, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeSize {
    /// The bytes of all bundles.
    pub code: u64,
    /// The entries of the directory, or 0 if the tile has none.
    pub entries: u64,
}

impl CodeSize {
    /// The bytes of the code and its directory together.
    pub fn total(self, target: &Target) -> u64 {
        self.code + self.entries * u64::from(target.encoding.address_bytes)
    }

    /// The least code memory that holds both.
    pub fn capacity(self) -> u64 {
        (self.code).max(self.entries * u64::from(BYTES_PER_DIRECTORY_ENTRY))
    }

    /// Refuses a program that the tile's hardware could not hold.
    pub fn check(self, target: &Target) -> Result<()> {
        let capacity = u64::from(target.datapath.code_capacity());
        let needed = self.capacity();
        if needed <= capacity {
            return Ok(());
        }
        let error = Error::new(format!(
            "the program needs {needed} bytes of code memory, {} more than the {capacity} of `{}`",
            needed - capacity,
            target.name
        ))
        .help("raise `code_memory` in the tile's file, or try `-O1` or `--objective instructions`");
        Err(match needed > self.code {
            true => error.note(format!(
                "its directory has {} entries, and the tile has room for one for every \
                 {BYTES_PER_DIRECTORY_ENTRY} bytes of code memory",
                self.entries
            )),
            false => error,
        })
    }
}
