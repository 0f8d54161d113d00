//! Function definitions and statements.

use super::parser::Parser;
use crate::kudzul::dialect::unsupported;
use crate::kudzul::lex::{Kind, Token};
use crate::kudzul::syntax::*;
use bowyer_ir::diagnostics::Result;

impl<'a> Parser<'a> {
    pub(super) fn item(&mut self) -> Result<Item<'a>> {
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
}
