//! Why a search of a space could not be done.

use std::path::Path;

/// A message that is ready to show.
#[derive(Debug)]
pub struct Error(pub String);

impl Error {
    pub(crate) fn new(message: impl std::fmt::Display) -> Self {
        Error(format!("error: {message}"))
    }

    pub(crate) fn help(self, help: impl std::fmt::Display) -> Self {
        Error(format!("{}\n  = help: {help}", self.0))
    }

    pub(crate) fn on_file(verb: &str, path: &Path, cause: impl std::fmt::Display) -> Self {
        Error::new(format!("cannot {verb} {}: {cause}", path.display()))
    }
}

impl From<bowyer_specgen::Error> for Error {
    fn from(error: bowyer_specgen::Error) -> Self {
        Error(error.to_string())
    }
}

impl From<bowyer_runtime::Error> for Error {
    fn from(error: bowyer_runtime::Error) -> Self {
        Error(error.to_string())
    }
}
