//! Users' files, and the errors that point into them.

mod error;
mod source;

pub use error::{Error, Result};
pub use source::{InlinedCallId, Location, Source};
