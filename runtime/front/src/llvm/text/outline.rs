//! A scan of a function's tokens, made before the function is translated.
//!
//! LLVM's text may name a block or a value before it defines it. The scan finds the blocks, and an
//! order for them in which definitions come first. It also notes how values are used later.

use super::lexer::{Lexer, Token};
use super::module::{Item, Module};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Block, postorder};
use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Outline<'m> {
    /// Each block's name and the start of its instructions. The entry's name may be empty.
    pub blocks: Vec<(&'m str, usize)>,
    pub by_name: FxHashMap<&'m str, usize>,
    /// The reachable blocks, each after those that dominate it.
    pub order: Vec<usize>,
    /// The values that some instruction reads as signed. A narrow load of one extends the sign at
    /// once, which saves an operation. This is only a hint.
    pub signed: FxHashSet<&'m str>,
}

impl<'m> Outline<'m> {
    pub fn new(module: &'m Module, function: &Item) -> Result<Self> {
        let mut lexer = module.lexer(function.body.start + 1);
        let mut outline = Outline {
            blocks: Vec::new(),
            by_name: FxHashMap::default(),
            order: Vec::new(),
            signed: FxHashSet::default(),
        };
        if !matches!(lexer.token, Token::Label(_)) {
            outline.blocks.push(("", lexer.start));
        }
        let mut edges = Vec::new();
        while lexer.start < function.body.end {
            let (start, opens_line) = (lexer.start, lexer.opens_line);
            match lexer.advance() {
                // In the middle of a line, `name:` is a field of metadata and not a label.
                Token::Label(name) if opens_line || outline.blocks.is_empty() => {
                    if outline.by_name.insert(name, outline.blocks.len()).is_some() {
                        return Err(module
                            .lexer(start)
                            .error(format!("there are two blocks `{name}`")));
                    }
                    outline.blocks.push((name, lexer.start));
                }
                Token::Word("label") => edges.push((outline.blocks.len() - 1, lexer.clone())),
                Token::Word("sext" | "slt" | "sgt" | "sle" | "sge" | "ashr" | "sitofp") => {
                    if let Token::Local(name) = lexer.peek() {
                        outline.signed.insert(name);
                    }
                }
                _ => {}
            }
        }
        // The IR's blocks do not exist yet, so here a `Block` is only an index into `blocks`.
        let mut successors = vec![Vec::new(); outline.blocks.len()];
        for (from, mut label) in edges {
            successors[from].push(Block::new(outline.target(&mut label)?));
        }
        let order = postorder(Block::new(0), |it| successors[it.index()].iter().copied());
        outline.order = order.into_iter().rev().map(Block::index).collect();
        Ok(outline)
    }

    /// Reads the name of a block that is branched to.
    pub fn target(&self, lexer: &mut Lexer) -> Result<usize> {
        lexer.take(
            "the name of a block other than the entry",
            |token| match token {
                Token::Local(name) => self.by_name.get(name).copied().filter(|&index| index > 0),
                _ => None,
            },
        )
    }
}

/// The local names that a body uses. A definition is one occurrence, so these occur more than once.
pub fn used_names<'m>(module: &'m Module, function: &Item) -> FxHashSet<&'m str> {
    let (mut seen, mut used) = (FxHashSet::default(), FxHashSet::default());
    let mut lexer = module.lexer(function.body.start);
    while lexer.start < function.body.end {
        if let Token::Local(name) = lexer.advance()
            && !seen.insert(name)
        {
            used.insert(name);
        }
    }
    used
}
