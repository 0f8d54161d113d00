//! The state of reading the blocks of one function.

use super::reader::Reader;
use crate::llvm::text::header::Header;
use crate::llvm::text::lexer::Lexer;
use crate::llvm::text::outline::Outline;
use crate::llvm::text::types::Ty;
use bowyer_ir::{Block, Location};
use std::ops::Range;

pub struct Body<'m, 'l> {
    pub reader: Reader<'m, 'l>,
    pub header: Header<'m>,
    pub outline: Outline<'m>,
    pub blocks: Vec<Blocks>,
    pub phis: Vec<Phi<'m>>,
}

/// The blocks of the IR that one LLVM block became.
#[derive(Clone)]
pub struct Blocks {
    pub first: Block,
    /// Its part of the layout, which is empty if it is unreachable.
    pub layout: Range<usize>,
}

/// A `phi` whose incoming values are read once every block has been.
pub struct Phi<'m> {
    pub block: usize,
    pub ty: Ty,
    pub incoming: Lexer<'m>,
    pub location: Location,
}
