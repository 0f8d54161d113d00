//! Reading YAML with errors that point into the file. Bowyer's other crates use it too.

mod document;
mod nesting;
mod reader;
mod schema;

pub(crate) use document::NodeId;
pub use document::{Document, Node, Value, read_text, scalar};
pub(crate) use reader::{Entry, is_identifier};
pub use reader::{Fields, Reader};
pub(crate) use schema::help;
pub use schema::{keys, schema};
