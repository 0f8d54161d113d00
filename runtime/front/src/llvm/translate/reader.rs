//! The state of reading one function or initialiser. The other files here add their methods to it.

use crate::llvm::code::{Code, Val};
use crate::llvm::link::linker::Linker;
use crate::llvm::text::lexer::Lexer;
use crate::llvm::text::module::Module;
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Error;
use bowyer_ir::{InlinedCallId, Operand, RestrictSet};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Reader<'m, 'l> {
    pub linker: &'m mut Linker<'l>,
    pub module: &'m Rc<Module>,
    pub lexer: Lexer<'m>,
    pub code: Code,
    /// The local values that have been defined so far.
    pub values: FxHashMap<&'m str, Typed>,
    /// How deep inside a constant the lexer is.
    pub depth: u32,
    /// The frame object through which every call passes its variable arguments.
    pub outgoing: Option<Operand>,
    /// Where this function's own variable arguments are.
    pub incoming: Option<Operand>,
    /// The end of the line whose source location is current.
    pub(super) located_until: usize,
    /// The file of each scope that has been looked up.
    pub(super) files: FxHashMap<u32, Option<u32>>,
    /// The calls that clang inlined, by the metadata node of each one's site.
    pub(super) inlined: FxHashMap<u32, InlinedCallId>,
    /// The bit of each `restrict` pointer that clang has inlined, by its scope's metadata node.
    pub(super) scopes: FxHashMap<u32, RestrictSet>,
}

/// A value with its LLVM type.
#[derive(Clone)]
pub struct Typed {
    pub ty: Ty,
    pub value: Val,
}

impl Typed {
    pub fn new(ty: Ty, value: impl Into<Val>) -> Self {
        Typed {
            ty,
            value: value.into(),
        }
    }

    pub fn void() -> Self {
        Typed::new(Ty::Void, Val::zero(&Ty::Void))
    }

    pub fn parts(&self) -> (&Ty, &Val) {
        (&self.ty, &self.value)
    }

    /// The bits of a constant integer that needs no more than an operand.
    pub fn constant(&self) -> Option<u64> {
        match (&self.ty, &self.value) {
            (Ty::Int(bits), Val::One(operand, _)) => {
                Some(operand.as_const()? & u64::MAX >> (64 - bits))
            }
            _ => None,
        }
    }
}

impl<'m, 'l> Reader<'m, 'l> {
    pub fn new(
        linker: &'m mut Linker<'l>,
        module: &'m Rc<Module>,
        start: usize,
        code: Code,
    ) -> Self {
        Reader {
            linker,
            module,
            lexer: module.lexer(start),
            code,
            values: FxHashMap::default(),
            depth: 0,
            outgoing: None,
            incoming: None,
            located_until: 0,
            files: FxHashMap::default(),
            inlined: FxHashMap::default(),
            scopes: FxHashMap::default(),
        }
    }

    pub fn seek(&mut self, start: usize) {
        self.lexer = self.module.lexer(start);
        self.located_until = 0;
    }

    /// Says that the current instruction cannot be compiled.
    pub fn refuse(&self, message: impl Into<String>) -> Error {
        self.linker
            .source_map
            .error(self.code.location, message.into())
    }

    pub fn unsupported(&self, construct: &str) -> Error {
        self.refuse(format!("{construct} is not supported"))
    }

    pub fn ill_typed(&self, operation: &str) -> Error {
        self.refuse(format!("`{operation}` cannot take operands of these types"))
    }
}
