//! Why a command failed, and so its exit status.

use super::terminal;

pub enum Failure {
    /// Bad input or a fault in the program, ready to show.
    Input(String),
    /// Why the command line makes no sense.
    Usage(String),
}

impl Failure {
    pub fn message(cause: String) -> Self {
        Failure::Input(format!("error: {cause}"))
    }
}

impl From<bowyer::Error> for Failure {
    fn from(error: bowyer::Error) -> Self {
        Failure::Input(if terminal::wants_colour() {
            error.coloured()
        } else {
            error.to_string()
        })
    }
}

impl From<bowyer_workbench::space::Error> for Failure {
    fn from(error: bowyer_workbench::space::Error) -> Self {
        Failure::Input(error.0)
    }
}
