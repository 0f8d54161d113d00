//! The front ends. Each turns one source language into the IR, and a file's extension chooses it.
//!
//! | module | reads |
//! |---|---|
//! | `c`, with `llvm` | C and C++ through clang, and LLVM IR |
//! | `kudzul` | Kudzul-C |
//! | `mir`, `il`, with `tile_code` | the tile's own operations, before scheduling |
//! | `listing` | assembly that has been scheduled already, to compile it again |

mod c;
mod entry;
mod il;
mod intrinsic;
mod kudzul;
mod listing;
mod llvm;
mod mir;
mod options;
mod pragma;
mod routines;
mod tile_code;

pub use c::dependencies::{clang_version, headers};
pub use c::{cache_folder, may_have_promises};
pub use options::{HeaderCheck, Options};
pub use routines::support_routine;

use bowyer_ir::Program;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_model::Target;

/// Reads a program in the language that its files' extension names.
pub fn read(sources: &[Source], options: &Options, target: &Target) -> Result<Program> {
    let (entry, isa) = (options.entry, &target.isa);
    let [first, others @ ..] = sources else {
        return Err(Error::new("there is no file to compile"));
    };
    match (&*first.extension(), others) {
        _ if c::Language::of(first).is_some() => c::read(sources, options, target),
        ("ll", _) => c::read(sources, options, target),
        ("kc", _) => kudzul::read(sources, entry, isa),
        ("mir", []) => mir::read(first, entry, isa),
        ("il", []) => il::read(first, entry, isa),
        ("ir", []) => bowyer_ir::text::parse(first, entry, isa),
        ("mir" | "il" | "ir", _) => Err(Error::new("a program in MIR, IL or IR is one file")),
        ("s", []) => listing::read(first, options, target),
        ("s", _) => Err(Error::new("a listing is one file")),
        _ => Err(Error::new(format!(
            "the language of {} is unknown",
            first.path().display()
        ))
        .help("a program's name ends in .kc, .mir, .il, .ir, .c, .cpp, .ll or .s")),
    }
}
