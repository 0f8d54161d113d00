//! A recursive-descent parser.

mod declaration;
mod expression;
mod parser;
mod statement;

use super::dialect::STANDARD_TYPES;
use super::lex::{Kind, tokens};
use super::scopes::Scopes;
use super::syntax::Item;
use bowyer_ir::diagnostics::{Result, Source};
use parser::Parser;
use rustc_hash::FxHashSet;

pub fn parse(source: &Source) -> Result<Vec<Item<'_>>> {
    let mut parser = Parser {
        source,
        tokens: tokens(source)?,
        position: 0,
        depth: 0,
        is_type: Scopes::new(),
        addressed: FxHashSet::default(),
    };
    for (name, _) in STANDARD_TYPES {
        parser.is_type.declare(name, true);
    }
    let mut items = Vec::new();
    while parser.peek().kind != Kind::End {
        if !parser.eat(";") {
            items.push(parser.item()?);
        }
    }
    Ok(items)
}
