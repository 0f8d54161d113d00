//! Reads and links clang's textual IR, with typed or opaque pointers, for a 32-bit target.
//!
//! A [`Module`] is only an index of its text. The linker starts at the entry point, and has each
//! function and variable read when it is first needed, straight into the IR.

mod access;
mod builtin;
mod call;
mod code;
mod debug;
mod declared;
mod entry;
mod expression;
mod float;
mod format;
mod function;
mod global;
mod header;
mod intrinsic;
mod lanes;
mod lexer;
mod link;
mod literal;
mod long_jump;
mod module;
mod names;
mod outline;
mod reader;
mod types;

pub use builtin::{parameters_of, result_of};
pub use entry::Entry;
pub use module::{Module, Origin};

use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::{self as ir, Program};
use bowyer_model::Target;
use link::Linker;
use std::rc::Rc;

/// The target that C is compiled for. Its calling convention is the simplest to carry over:
/// structs and variable arguments lie in memory, and nothing needs more than four-byte alignment.
pub const TRIPLE: &str = "i386-unknown-none-elf";

pub trait Library {
    fn module_defining(&mut self, name: &str) -> Result<Option<Rc<Module>>>;
    /// Whether the module that defines the name has been asked for.
    fn has_loaded(&self, name: &str) -> bool;
}

/// `sources` are the files that the modules came from. Simple library calls are done in line if
/// it `optimises`.
pub fn link(
    modules: &[Rc<Module>],
    sources: &[Source],
    entry: &Entry,
    library: &mut dyn Library,
    target: &Target,
    optimises: bool,
) -> Result<Program> {
    let mut linker = Linker::new(modules, sources, library, target)?;
    linker.optimises = optimises;
    let (entry, parameters, result) = entry.link(&mut linker, modules)?;
    linker.finish(entry)?;
    let Linker {
        functions,
        globals,
        files,
        ..
    } = linker;
    let mut program = Program {
        common: Vec::new(),
        functions,
        globals,
        entry,
        parameters,
        result,
        reserved: 0,
        data: Vec::new(),
        files,
    };
    // Reading does not notice a value that is used where its definition may not have run.
    if let Some(given) = modules.iter().find(|module| module.origin == Origin::Given) {
        ir::verify(&program).map_err(|cause| {
            let (path, cause) = (
                given.source.path().display(),
                cause.lines().next().unwrap_or_default(),
            );
            Error::new(format!("{path} is not valid LLVM IR")).note(cause)
        })?;
    }
    crate::entry::pass_words(&mut program);
    Ok(program)
}
