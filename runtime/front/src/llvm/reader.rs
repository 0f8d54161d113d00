//! The state of reading one function or initialiser, and its operands.

use super::code::{Code, Val};
use super::debug::last_attachment;
use super::lexer::{Lexer, Token, unescape};
use super::link::Linker;
use super::literal::{is_literal, literal};
use super::module::{Module, Origin};
use super::types::{DEEPEST, Ty};
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::{InlinedCall, InlinedCallId, Location, Operand};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Reader<'m, 'l> {
    pub linker: &'m mut Linker<'l>,
    pub module: &'m Rc<Module>,
    pub lexer: Lexer<'m>,
    pub code: Code,
    pub values: FxHashMap<&'m str, Typed>,
    /// How deep inside a constant the lexer is.
    pub depth: u32,
    /// The frame object through which every call passes its variable arguments.
    pub outgoing: Option<Operand>,
    /// Where this function's own variable arguments are.
    pub incoming: Option<Operand>,
    located_until: usize,
    files: FxHashMap<u32, Option<u32>>,
    /// The calls that clang inlined, by the metadata node of each one's site.
    inlined: FxHashMap<u32, InlinedCallId>,
}

#[derive(Clone)]
pub struct Typed {
    pub ty: Ty,
    pub value: Val,
}

impl Typed {
    pub fn new(ty: Ty, value: impl Into<Val>) -> Self {
        Typed {
            ty,
            value: value.into(),
        }
    }

    pub fn void() -> Self {
        Typed::new(Ty::Void, Val::zero(&Ty::Void))
    }

    pub fn parts(&self) -> (&Ty, &Val) {
        (&self.ty, &self.value)
    }

    /// The bits of a constant integer that needs no more than an operand.
    pub fn constant(&self) -> Option<u64> {
        match (&self.ty, &self.value) {
            (Ty::Int(bits), Val::One(operand, _)) => {
                Some(operand.as_const()? & u64::MAX >> (64 - bits))
            }
            _ => None,
        }
    }
}

impl<'m, 'l> Reader<'m, 'l> {
    pub fn new(
        linker: &'m mut Linker<'l>,
        module: &'m Rc<Module>,
        start: usize,
        code: Code,
    ) -> Self {
        Reader {
            linker,
            module,
            lexer: module.lexer(start),
            code,
            values: FxHashMap::default(),
            depth: 0,
            outgoing: None,
            incoming: None,
            located_until: 0,
            files: FxHashMap::default(),
            inlined: FxHashMap::default(),
        }
    }

    pub fn seek(&mut self, start: usize) {
        self.lexer = self.module.lexer(start);
        self.located_until = 0;
    }

    /// Takes the source line of the instruction that starts here.
    pub fn locate(&mut self) {
        if self.module.origin == Origin::Library || self.lexer.start < self.located_until {
            return;
        }
        let line = self.lexer.rest_of_line();
        self.located_until = self.lexer.start + line.len();
        let (module, linker) = (self.module, &mut *self.linker);
        if module.origin == Origin::Given
            && self.code.function.location.file == linker.file_of(module)
        {
            self.code.location.line = module.line_of(self.lexer.start);
        } else if let Some(node) = last_attachment(line)
            && let Some(location) = self.source_line(node, module.scope(node))
        {
            let inlined = self.inlined_call(node, DEEPEST).into();
            self.code.location = Location {
                inlined,
                ..location
            };
        }
    }

    /// The line of a metadata node, in the file of `scope`.
    fn source_line(&mut self, node: u32, scope: Option<u32>) -> Option<Location> {
        let (line, scope) = (self.module.line(node)?, scope?);
        let find = || self.module.file(scope).map(|path| self.linker.file(path));
        let file = (*self.files.entry(scope).or_insert_with(find))?;
        Some(Location::new(file, line))
    }

    /// The inlined call that holds the location `node`. Up to `depth` calls are followed outwards.
    fn inlined_call(&mut self, node: u32, depth: u32) -> Option<InlinedCallId> {
        let site = self.module.inlined_at(node)?;
        if let Some(&known) = self.inlined.get(&site) {
            return Some(known);
        }
        let (callee, name) = self.module.function_around(node)?;
        let call = InlinedCall {
            callee: name.into(),
            definition: self.source_line(callee, Some(callee)).unwrap_or_default(),
            site: Location {
                inlined: self.inlined_call(site, depth.checked_sub(1)?).into(),
                ..self
                    .source_line(site, self.module.scope(site))
                    .unwrap_or_default()
            },
        };
        let id = self.code.function.inlined.add(call);
        self.inlined.insert(site, id);
        Some(id)
    }

    /// Says that the current instruction cannot be compiled.
    pub fn refuse(&self, message: impl Into<String>) -> Error {
        self.linker.error(self.code.location, message.into())
    }

    pub fn unsupported(&self, construct: &str) -> Error {
        self.refuse(format!("{construct} is not supported"))
    }

    pub fn ill_typed(&self, operation: &str) -> Error {
        self.refuse(format!("`{operation}` cannot take operands of these types"))
    }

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
                if self.depth == DEEPEST {
                    return Err(start.error(format!("constants nest more than {DEEPEST} deep")));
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

/// Undefined values are 0 too.
pub fn is_zero(word: &str) -> bool {
    matches!(word, "zeroinitializer" | "undef" | "poison" | "null")
}

/// Whether a value starts with this word, which no attribute does.
pub fn starts_value(word: &str) -> bool {
    is_zero(word)
        || is_literal(word)
        || matches!(
            word,
            "c" | "splat" | "blockaddress" | "asm" | "dso_local_equivalent" | "no_cfi"
        )
        || super::expression::is_operation(word)
}
