//! A function's header, and the attributes that parameters and arguments share.

use super::lexer::{Lexer, Token};
use super::module::{Item, Module};
use super::type_syntax::{eat_pointer, starts_type};
use super::types::Ty;
use bowyer_ir::diagnostics::Result;

/// The most scalars that an array or a struct may hold where it is one value.
const MAX_VALUE_MEMBERS: u32 = 4096;

pub struct Header<'m> {
    pub result: Ty,
    pub result_attributes: Attributes,
    pub params: Vec<Param<'m>>,
    pub is_variadic: bool,
}

pub struct Param<'m> {
    /// `None` for an unnamed parameter, which LLVM numbers implicitly.
    pub name: Option<&'m str>,
    pub ty: Ty,
    /// For a pointer, the first token of its type.
    pub pointee: Option<Token<'m>>,
    pub attributes: Attributes,
}

#[derive(Clone, Default)]
pub struct Attributes {
    /// Whether a narrow integer is extended by its sign, if it is extended at all.
    pub extension: Option<bool>,
    /// For a `byval` pointer, the type of the object that the callee gets a copy of.
    pub by_value: Option<Ty>,
    /// For an `sret` pointer, the type of the result that the callee stores through it.
    pub result: Option<Ty>,
    pub is_restrict: bool,
    pub align: Option<u32>,
}

impl Module {
    pub fn header(&self, item: &Item) -> Result<Header<'_>> {
        let lexer = &mut self.lexer(item.start);
        // A declaration starts with its metadata.
        while let Token::Meta(_) = lexer.token {
            lexer.advance();
        }
        let result_attributes = self.attributes(lexer, starts_type)?;
        let result = self.value_type(lexer)?;
        lexer.take("the function's name", |token| {
            matches!(token, Token::Global(_)).then_some(())
        })?;
        lexer.expect('(')?;
        let (mut params, mut is_variadic) = (Vec::new(), false);
        while lexer.has_item(')', params.is_empty() && !is_variadic)? {
            if lexer.eat_word("...") {
                is_variadic = true;
                continue;
            }
            let pointee = eat_pointer(&mut lexer.clone())?.then_some(lexer.token);
            let ty = self.value_type(lexer)?;
            let attributes = self.attributes(lexer, |_| false)?;
            let name = matches!(lexer.token, Token::Local(_))
                .then(|| lexer.local())
                .transpose()?;
            params.push(Param {
                name,
                ty,
                pointee,
                attributes,
            });
        }
        Ok(Header {
            result,
            result_attributes,
            params,
            is_variadic,
        })
    }

    /// Whether the function is declared as C declares one that is called without a declaration.
    pub fn lacks_prototype(&self, name: &str) -> bool {
        let header = self.item(name).and_then(|item| self.header(item).ok());
        header.is_some_and(|header| header.is_variadic && header.params.is_empty())
    }

    /// Whether a defined function has an attribute such as `noinline`, itself or through a group.
    pub fn has_attribute(&self, function: &Item, attribute: &str) -> bool {
        let words = |start: usize, end: usize| {
            let mut lexer = self.lexer(start);
            std::iter::from_fn(move || (lexer.start < end).then(|| lexer.advance()))
                .filter_map(Token::word)
        };
        words(function.start, function.body.start).any(|word| match self.groups.get(word) {
            Some(group) => words(group.start, group.end).any(|word| word == attribute),
            None => word == attribute,
        })
    }

    /// A type small enough for its values to be kept in registers.
    pub fn value_type(&self, lexer: &mut Lexer) -> Result<Ty> {
        let start = lexer.clone();
        let ty = self.read_type(lexer)?;
        if ty.nested_members() > MAX_VALUE_MEMBERS {
            return Err(start.error(format!(
                "a value may have at most {MAX_VALUE_MEMBERS} members"
            )));
        }
        Ok(ty)
    }

    /// Reads words up to one that `ends` them, and passes over those that do not matter.
    pub fn attributes(&self, lexer: &mut Lexer, ends: fn(&str) -> bool) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            let word = match lexer.token {
                Token::Word(word) if !ends(word) => word,
                // One with a quoted name, and perhaps a value.
                Token::Text(_) | Token::Sign('=') => "",
                _ => return Ok(attributes),
            };
            lexer.advance();
            match word {
                "signext" | "zeroext" => attributes.extension = Some(word == "signext"),
                "noalias" => attributes.is_restrict = true,
                "align" => {
                    let is_bracketed = lexer.eat('(');
                    attributes.align = Some(alignment(lexer)?);
                    if is_bracketed {
                        lexer.expect(')')?;
                    }
                }
                "byval" | "sret" => {
                    lexer.expect('(')?;
                    let ty = Some(self.read_type(lexer)?);
                    lexer.expect(')')?;
                    match word {
                        "byval" => attributes.by_value = ty,
                        _ => attributes.result = ty,
                    }
                }
                "inalloca" | "preallocated" => {
                    return Err(lexer.error(format!("`{word}` is not supported")));
                }
                _ => {}
            }
            if lexer.token == Token::Sign('(') {
                lexer.skip_group()?;
            }
        }
    }
}

pub fn alignment(lexer: &mut Lexer) -> Result<u32> {
    lexer.take("a power of two", |token| {
        let align = token.word()?.parse::<u64>().ok()?;
        // Clang gives a null pointer more alignment than an address has bits.
        align.is_power_of_two().then_some(align.min(1 << 30) as u32)
    })
}
