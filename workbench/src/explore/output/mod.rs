//! What an exploration found, as text for the terminal and as files.

mod differences;
mod findings;
mod folder;
mod page;
mod plot;
mod sheet;
mod table;

pub use findings::Findings;
pub use folder::{Results, check_folder, replaceable_files};
