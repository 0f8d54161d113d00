//! What an exploration found, as text for the terminal and as files.

mod findings;
mod folder;
mod plot;
mod sheet;
mod table;

pub use findings::Findings;
pub use folder::{Results, check_folder, replaceable_files};
