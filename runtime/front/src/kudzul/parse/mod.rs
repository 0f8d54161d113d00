//! A recursive-descent parser: files and statements here, the rest in its submodules.

mod declaration;
mod expression;

use super::lex::{Kind, Token, tokens};
use super::syntax::*;
use super::{STANDARD_TYPES, unsupported};
use bowyer_ir::diagnostics::{Error, Result, Source};
use rustc_hash::FxHashSet;

/// How deeply statements, expressions, declarators and initialisers may nest, all together.
pub const NESTING_LIMIT: usize = 256;

const STATEMENT_KEYWORDS: [&str; 12] = [
    "if", "else", "while", "do", "for", "switch", "case", "default", "break", "continue", "return",
    "sizeof",
];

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

struct Parser<'a> {
    source: &'a Source,
    tokens: Vec<Token<'a>>,
    position: usize,
    depth: usize,
    is_type: Scopes<'a, bool>,
    addressed: FxHashSet<&'a str>,
}

impl<'a> Parser<'a> {
    fn item(&mut self) -> Result<Item<'a>> {
        let specifiers = self.specifiers()?;
        if self.peek().text == ";" {
            return self
                .declaration_from(specifiers, None)
                .map(Item::Declaration);
        }
        let declarator = self.named_declarator(&specifiers)?;
        let Some(parameters) = declarator
            .parameters
            .as_ref()
            .filter(|_| self.peek().text == "{")
        else {
            return self
                .declaration_from(specifiers, Some(declarator))
                .map(Item::Declaration);
        };
        self.is_type.open();
        for parameter in parameters
            .iter()
            .filter(|parameter| parameter.declarator.is_named)
        {
            self.is_type.declare(parameter.declarator.at.text, false);
        }
        let body = self.block()?;
        self.is_type.close();
        let addressed = std::mem::take(&mut self.addressed);
        Ok(Item::Function(FunctionDefinition {
            head: TypeName {
                specifiers,
                declarator,
            },
            body,
            addressed,
        }))
    }

    fn block(&mut self) -> Result<Vec<Statement<'a>>> {
        let brace = self.expect("{")?;
        let mut statements = Vec::new();
        self.is_type.open();
        while !self.eat("}") {
            if self.peek().kind == Kind::End {
                return Err(self.source.error_in(brace.site, "this `{` is never closed"));
            }
            statements.push(self.nested(Self::block_item)?);
        }
        self.is_type.close();
        Ok(statements)
    }

    /// A statement, with any labels before it.
    fn statement(&mut self) -> Result<Statement<'a>> {
        let mut items = vec![self.nested(Self::block_item)?];
        while let Some(Statement::Case(..)) = items.last() {
            items.push(self.nested(Self::block_item)?);
        }
        Ok(Statement::Block(items))
    }

    fn block_item(&mut self) -> Result<Statement<'a>> {
        let keyword = self.peek();
        let parse = match keyword.text {
            "{" => return self.block().map(Statement::Block),
            "if" => Self::if_statement,
            "while" | "do" => Self::while_statement,
            "for" => Self::for_statement,
            "switch" => Self::switch_statement,
            "case" | "default" | "break" | "continue" | "return" => Self::short_statement,
            "goto" => return Err(unsupported(self.source, keyword.site, "`goto`")),
            _ => return self.simple_statement(),
        };
        self.advance();
        parse(self, keyword)
    }

    fn simple_statement(&mut self) -> Result<Statement<'a>> {
        let is_two_names = self.is_name(self.peek()) && self.is_name(self.peek_at(1));
        if self.starts_type(0) || is_two_names {
            let specifiers = self.specifiers()?;
            return self
                .declaration_from(specifiers, None)
                .map(Statement::Declaration);
        }
        Ok(self
            .expression_until(";")?
            .map_or(Statement::Block(Vec::new()), Statement::Expr))
    }

    fn short_statement(&mut self, keyword: Token<'a>) -> Result<Statement<'a>> {
        match keyword.text {
            "case" => {
                let value = self.conditional()?;
                self.expect(":")
                    .map(|_| Statement::Case(keyword, Some(value)))
            }
            "default" => self.expect(":").map(|_| Statement::Case(keyword, None)),
            "return" => Ok(Statement::Return(keyword, self.expression_until(";")?)),
            _ => self.expect(";").map(|_| Statement::Leave(keyword)),
        }
    }

    fn if_statement(&mut self, _: Token<'a>) -> Result<Statement<'a>> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.parenthesised()?, self.statement()?));
            if !self.eat("else") {
                return Ok(Statement::If(arms, None));
            } else if !self.eat("if") {
                return Ok(Statement::If(arms, Some(self.statement()?.into())));
            }
        }
    }

    fn switch_statement(&mut self, _: Token<'a>) -> Result<Statement<'a>> {
        Ok(Statement::Switch(
            self.parenthesised()?,
            self.statement()?.into(),
        ))
    }

    fn while_statement(&mut self, keyword: Token<'a>) -> Result<Statement<'a>> {
        let (condition, body);
        if keyword.text == "do" {
            body = self.statement()?;
            self.expect("while")?;
            condition = Some(self.parenthesised()?);
            self.expect(";")?;
        } else {
            condition = Some(self.parenthesised()?);
            body = self.statement()?;
        }
        Ok(Statement::Loop(
            Loop {
                keyword,
                condition,
                step: None,
                body,
            }
            .into(),
        ))
    }

    fn for_statement(&mut self, keyword: Token<'a>) -> Result<Statement<'a>> {
        self.expect("(")?;
        self.is_type.open();
        let start = self.simple_statement()?;
        let (condition, step) = (self.expression_until(";")?, self.expression_until(")")?);
        let body = self.statement()?;
        self.is_type.close();
        Ok(Statement::Block(vec![
            start,
            Statement::Loop(
                Loop {
                    keyword,
                    condition,
                    step,
                    body,
                }
                .into(),
            ),
        ]))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = parse(self);
        self.depth = depth;
        parsed
    }

    /// Counts a level of nesting, until the enclosing [`Self::nested`] ends.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > NESTING_LIMIT {
            return Err(self.source.error_in(
                self.peek().site,
                format!("this is nested more than {NESTING_LIMIT} levels deep"),
            ));
        }
        Ok(())
    }

    fn peek(&self) -> Token<'a> {
        self.peek_at(0)
    }

    fn peek_at(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += 1;
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.position += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<Token<'a>> {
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

    fn expected(&self, what: &str) -> Error {
        let token = self.peek();
        let found = if token.kind == Kind::End {
            "the end of the file".into()
        } else {
            format!("`{}`", token.text)
        };
        self.source
            .error_in(token.site, format!("expected {what}, found {found}"))
    }

    fn is_name(&self, token: Token) -> bool {
        token.kind == Kind::Word
            && !STATEMENT_KEYWORDS.contains(&token.text)
            && !declaration::is_keyword(token.text)
    }
}
