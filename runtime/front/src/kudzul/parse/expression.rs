//! Expressions, by precedence climbing.

use super::parser::Parser;
use crate::kudzul::dialect::unsupported;
use crate::kudzul::lex::Kind;
use crate::kudzul::literal;
use crate::kudzul::syntax::*;
use crate::kudzul::types::Integer;
use bowyer_ir::diagnostics::Result;

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 0,
        "&&" => 1,
        "|" => 2,
        "^" => 3,
        "&" => 4,
        "==" | "!=" => 5,
        "<" | "<=" | ">" | ">=" => 6,
        "<<" | ">>" => 7,
        "+" | "-" => 8,
        "*" | "/" | "%" => 9,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    /// An expression that may be left out, and then `end`.
    pub(super) fn expression_until(&mut self, end: &str) -> Result<Option<Expr<'a>>> {
        let expression = (self.peek().text != end)
            .then(|| self.expression())
            .transpose()?;
        self.expect(end)?;
        Ok(expression)
    }

    pub(super) fn parenthesised(&mut self) -> Result<Expr<'a>> {
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")")?;
        Ok(expression)
    }

    fn expression(&mut self) -> Result<Expr<'a>> {
        let (first, at) = (self.assignment()?, self.peek());
        if at.text != "," {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat(",") {
            operands.push(self.assignment()?);
        }
        Ok(Expr {
            kind: ExprKind::Comma(operands),
            at,
        })
    }

    pub(super) fn assignment(&mut self) -> Result<Expr<'a>> {
        self.nested(|parser| {
            let (target, at) = (parser.conditional()?, parser.peek());
            if !at.text.ends_with('=') {
                return Ok(target);
            }
            parser.advance();
            Ok(Expr {
                kind: ExprKind::Assign([target, parser.assignment()?].into()),
                at,
            })
        })
    }

    pub(super) fn conditional(&mut self) -> Result<Expr<'a>> {
        let (condition, at) = (self.binary(0)?, self.peek());
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.expression()?;
        self.expect(":")?;
        Ok(Expr {
            kind: ExprKind::Conditional([condition, then, self.nested(Self::conditional)?].into()),
            at,
        })
    }

    fn binary(&mut self, weakest: u8) -> Result<Expr<'a>> {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.peek().text).filter(|&level| level >= weakest) {
            let at = self.advance();
            let right = self.nested(|parser| parser.binary(level + 1))?;
            let is_logical = matches!(at.text, "&&" | "||");
            match &mut left.kind {
                ExprKind::Logical(operands) if left.at.text == at.text => operands.push(right),
                ExprKind::Chain(_, rest) if !is_logical => rest.push((at, right)),
                _ if is_logical => {
                    left = Expr {
                        kind: ExprKind::Logical(vec![left, right]),
                        at,
                    }
                }
                _ => {
                    left = Expr {
                        kind: ExprKind::Chain(left.into(), vec![(at, right)]),
                        at,
                    }
                }
            }
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr<'a>> {
        let at = self.peek();
        let kind = match at.text {
            "(" if self.starts_type(1) => {
                ExprKind::Cast(self.parenthesised_type()?, self.nested(Self::unary)?.into())
            }
            "sizeof" if self.peek_at(1).text == "(" && self.starts_type(2) => {
                self.advance();
                ExprKind::SizeOf(self.parenthesised_type()?)
            }
            "++" | "--" | "+" | "-" | "~" | "!" | "*" | "&" | "sizeof" => {
                self.advance();
                let target = Box::new(self.nested(Self::unary)?);
                if let ("&", ExprKind::Name) = (at.text, &target.kind) {
                    self.addressed.insert(target.at.text);
                }
                match at.text {
                    "++" | "--" => ExprKind::Step {
                        target,
                        is_postfix: false,
                    },
                    _ => ExprKind::Prefix(target),
                }
            }
            _ => return self.postfix(),
        };
        Ok(Expr { kind, at })
    }

    fn parenthesised_type(&mut self) -> Result<Box<TypeName<'a>>> {
        self.advance();
        let name = self.type_name()?;
        self.expect(")")?;
        Ok(name.into())
    }

    fn postfix(&mut self) -> Result<Expr<'a>> {
        let mut operand = self.primary()?;
        let depth = self.depth;
        loop {
            let at = self.peek();
            let kind = if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                ExprKind::Index([operand, index].into())
            } else if self.eat("++") || self.eat("--") {
                ExprKind::Step {
                    target: operand.into(),
                    is_postfix: true,
                }
            } else if matches!(at.text, "." | "->") {
                return Err(unsupported(self.source, at.site, "structures or unions"));
            } else {
                self.depth = depth;
                return Ok(operand);
            };
            self.deepen()?;
            operand = Expr { kind, at };
        }
    }

    fn primary(&mut self) -> Result<Expr<'a>> {
        let at = self.peek();
        let kind = match at.kind {
            Kind::Number => {
                let (value, ty) = literal::integer(self.source, self.advance())?;
                ExprKind::Number(value, ty)
            }
            Kind::Character => ExprKind::Number(
                literal::character(self.source, self.advance())? as u64,
                Integer::INT,
            ),
            Kind::String => {
                let mut bytes = Vec::new();
                while self.peek().kind == Kind::String {
                    bytes.extend(literal::string(self.source, self.advance())?);
                }
                ExprKind::String(bytes)
            }
            Kind::Word if self.is_name(at) => {
                self.advance();
                if self.eat("(") {
                    ExprKind::Call(self.list_until(")", Self::assignment)?)
                } else {
                    ExprKind::Name
                }
            }
            _ if at.text == "(" => return self.parenthesised(),
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expr { kind, at })
    }
}
