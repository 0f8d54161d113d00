//! The parser's state, and how it moves through the tokens.

use crate::kudzul::lex::{Kind, Token};
use crate::kudzul::scopes::Scopes;
use bowyer_ir::diagnostics::{Error, Result, Source};
use rustc_hash::FxHashSet;

/// How deeply statements, expressions, declarators and initialisers may nest, all together.
const NESTING_LIMIT: usize = 256;

pub struct Parser<'a> {
    pub source: &'a Source,
    pub tokens: Vec<Token<'a>>,
    pub position: usize,
    pub depth: usize,
    /// Whether each name in scope is a type, which C's grammar needs to know.
    pub is_type: Scopes<'a, bool>,
    /// The names to which the current function applies `&`.
    pub addressed: FxHashSet<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = parse(self);
        self.depth = depth;
        parsed
    }

    /// Counts a level of nesting, until the enclosing [`Self::nested`] ends.
    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > NESTING_LIMIT {
            return Err(self.source.error_in(
                self.peek().site,
                format!("this is nested more than {NESTING_LIMIT} levels deep"),
            ));
        }
        Ok(())
    }

    pub fn peek(&self) -> Token<'a> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += 1;
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.position += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Result<Token<'a>> {
        if self.peek().text == text {
            Ok(self.advance())
        } else if text == ";" {
            // What follows is often on a later line, and not at fault.
            Err(self.source.error_in(
                self.tokens[self.position - 1].site,
                "expected `;` after this",
            ))
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    pub fn expected(&self, what: &str) -> Error {
        let token = self.peek();
        let found = if token.kind == Kind::End {
            "the end of the file".into()
        } else {
            format!("`{}`", token.text)
        };
        self.source
            .error_in(token.site, format!("expected {what}, found {found}"))
    }
}
