//! Reads and links LLVM's textual IR, with typed or opaque pointers, for a 32-bit target.
//!
//! Most of a module is never needed: the library is large, and so is debug information. So a
//! [`Module`] is only an index of its text, and there is no syntax tree. Reading starts at the entry
//! point, and each function or variable is translated straight into the IR when it is first used.
//!
//! | part | job |
//! |---|---|
//! | `text` | tokens, types, headers and metadata |
//! | `code` | the IR for an operation on LLVM's values |
//! | `link` | which definition a name means |
//! | `translate` | one function or variable, from its text to the IR |
//! | `entry`, `start`, `program` | where the program starts, and the loop that reads all it needs |

mod code;
mod entry;
mod link;
mod program;
mod start;
mod text;
mod translate;

pub use code::{RESTRICT_END, RESTRICT_START};
pub use entry::Entry;
pub use link::definition::Library;
pub use program::link;
pub use text::module::{Module, ModuleKind, TRIPLE};
