//! A first look at a function's body: its blocks, their order, and how its values are used.

use super::lexer::{Lexer, Token};
use super::module::{Item, Module};
use bowyer_ir::diagnostics::Result;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Outline<'m> {
    /// Each block's name and the start of its instructions. The entry's name may be empty.
    pub blocks: Vec<(&'m str, usize)>,
    pub by_name: FxHashMap<&'m str, usize>,
    /// The reachable blocks, each after those that dominate it.
    pub order: Vec<usize>,
    /// The narrow values that are extended by their sign.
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
                // Elsewhere it could be a field of metadata.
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
        let mut successors = vec![Vec::new(); outline.blocks.len()];
        for (from, mut label) in edges {
            successors[from].push(outline.target(&mut label)?);
        }
        outline.order = reverse_postorder(&successors);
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

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; successors.len()]);
    let mut stack = vec![(0, false)];
    while let Some((block, finished)) = stack.pop() {
        if finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block], true) {
            stack.push((block, true));
            stack.extend(successors[block].iter().map(|&next| (next, false)));
        }
    }
    order.reverse();
    order
}

/// The local names that occur more than once in a body: those that are used.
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
