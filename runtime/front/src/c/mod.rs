//! C, C++ and LLVM IR. A stock clang compiles each source file to textual IR, which is read and
//! linked with Bowyer's own library. Running clang as a program keeps LLVM out of Bowyer's build, and
//! lets users bring any recent version.

mod clang;
mod copy;
pub mod dependencies;
mod driver;
mod headers;
mod job;
mod language;
mod library;
mod locate;
mod marks;
mod tile_header;
mod units;

pub use driver::{may_have_promises, read};
pub use language::Language;
pub use library::cache_folder;
