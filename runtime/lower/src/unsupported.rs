//! The error of every step here. It becomes a diagnostic once the program's files are at hand.

use bowyer_ir::diagnostics::Error;
use bowyer_ir::{self as ir, Location};

/// Why a program cannot run on the tile.
pub struct Unsupported {
    location: Location,
    message: String,
}

impl Unsupported {
    pub fn at(location: Location, message: String) -> Self {
        Unsupported { location, message }
    }

    pub fn into_error(self, program: &ir::Program) -> Error {
        self.location.error(&program.files, &[], self.message)
    }
}
