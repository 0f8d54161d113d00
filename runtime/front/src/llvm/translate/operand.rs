//! Reads operands: the names of values, and constants.

use super::literal::{is_literal, is_zero, literal};
use super::reader::{Reader, Typed};
use crate::llvm::code::Val;
use crate::llvm::text::lexer::{Lexer, Token, unescape};
use crate::llvm::text::types::{MAX_NESTING, Ty};
use bowyer_ir::Operand;
use bowyer_ir::diagnostics::Result;

impl<'m> Reader<'m, '_> {
    pub fn ty(&mut self) -> Result<Ty> {
        self.module.value_type(&mut self.lexer)
    }

    pub fn typed(&mut self) -> Result<Typed> {
        let ty = self.ty()?;
        let value = self.value(&ty)?;
        Ok(Typed { ty, value })
    }

    /// A comma and a typed value.
    pub fn next_typed(&mut self) -> Result<Typed> {
        self.lexer.expect(',')?;
        self.typed()
    }

    /// A type, which must be this one, and a value.
    pub fn value_of(&mut self, ty: &Ty) -> Result<Val> {
        self.expect_type(ty)?;
        self.value(ty)
    }

    pub fn expect_type(&mut self, ty: &Ty) -> Result<()> {
        let start = self.lexer.clone();
        let found = self.module.read_type(&mut self.lexer)?;
        found
            .matches(ty)
            .then_some(())
            .ok_or_else(|| start.error("another type is needed here"))
    }

    pub fn pointer(&mut self) -> Result<Operand> {
        Ok(self.value_of(&Ty::POINTER)?.operand())
    }

    pub fn value(&mut self, ty: &Ty) -> Result<Val> {
        let start = self.lexer.clone();
        let found = match self.lexer.advance() {
            Token::Local(name) => match self.values.get(name) {
                Some(found) => found.clone(),
                None => return Err(start.error(format!("`%{name}` is not defined here"))),
            },
            Token::Global(name) => Typed::new(Ty::POINTER, self.address_of(name)?),
            Token::Word(word) if is_zero(word) => return Ok(Val::zero(ty)),
            Token::Word(word) if is_literal(word) => {
                return literal(word, ty)
                    .ok_or_else(|| start.error("this constant does not suit its type"));
            }
            first => {
                if self.depth == MAX_NESTING {
                    return Err(start.error(format!("constants nest more than {MAX_NESTING} deep")));
                }
                self.depth += 1;
                let found = self.compound(first, ty, &start);
                self.depth -= 1;
                found?
            }
        };
        if !found.ty.matches(ty) {
            return Err(start.error("this value has another type"));
        }
        Ok(found.value)
    }

    pub fn address_of(&mut self, name: &str) -> Result<Operand> {
        self.linker.address(self.module, name, self.code.location)
    }

    fn compound(&mut self, first: Token<'m>, ty: &Ty, start: &Lexer<'m>) -> Result<Typed> {
        let mut members = Vec::new();
        match first {
            Token::Word("c") => {
                let bytes = self.string(ty)?;
                members.extend(bytes.into_iter().map(|byte| Val::integer(8, byte.into())));
            }
            Token::Word("splat") if matches!(ty, Ty::Vector(_)) => {
                self.lexer.expect('(')?;
                members.resize(ty.member_count() as usize, self.value_of(ty.scalar())?);
                self.lexer.expect(')')?;
            }
            Token::Word("dso_local_equivalent" | "no_cfi") => {
                return Ok(Typed::new(Ty::POINTER, self.value(&Ty::POINTER)?));
            }
            Token::Word("blockaddress") => {
                self.lexer.expect('(')?;
                self.lexer.advance();
                self.lexer.expect(',')?;
                let number = self.linker.label_number(self.lexer.local()?);
                self.lexer.expect(')')?;
                return Ok(Typed::new(Ty::POINTER, Val::integer(32, number.into())));
            }
            Token::Word(word) => {
                return self
                    .expression(word)?
                    .ok_or_else(|| start.expected("a value"));
            }
            _ => {
                self.lexer = start.clone();
                self.each_member(ty, |reader, member, _| {
                    reader.value(member).map(|value| members.push(value))
                })?;
            }
        }
        Ok(Typed::new(ty.clone(), Val::Many(members.into())))
    }

    /// The quoted bytes of an array of this type.
    pub fn string(&mut self, ty: &Ty) -> Result<Vec<u8>> {
        self.lexer
            .take("a string as long as its array", |token| match (token, ty) {
                (Token::Text(text), Ty::Array(row)) if row.element == Ty::Int(8) => {
                    Some(unescape(text)).filter(|bytes| bytes.len() == row.count as usize)
                }
                _ => None,
            })
    }

    /// Reads a bracketed constant, leaving each member's value to `read`, which gets its offset too.
    pub fn each_member(
        &mut self,
        ty: &Ty,
        mut read: impl FnMut(&mut Self, &Ty, u32) -> Result<()>,
    ) -> Result<()> {
        let is_packed = matches!(ty, Ty::Struct(_)) && self.lexer.eat('<');
        let (open, close) = match ty {
            Ty::Array(_) => ('[', ']'),
            Ty::Vector(_) => ('<', '>'),
            Ty::Struct(_) => ('{', '}'),
            _ => return Err(self.lexer.expected("a scalar")),
        };
        self.lexer.expect(open)?;
        for (index, (member, offset)) in ty.members().enumerate() {
            if index > 0 {
                self.lexer.expect(',')?;
            }
            self.expect_type(member)?;
            read(self, member, offset)?;
        }
        self.lexer.expect(close)?;
        if is_packed {
            self.lexer.expect('>')
        } else {
            Ok(())
        }
    }
}
