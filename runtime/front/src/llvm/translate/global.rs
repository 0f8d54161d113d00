//! A global variable: its size, and its initialiser as bytes and relocations.

use super::literal::is_zero;
use super::reader::Reader;
use crate::llvm::code::{Code, Val, raised_alignment};
use crate::llvm::link::definition::Definition;
use crate::llvm::link::linker::Linker;
use crate::llvm::text::header::alignment;
use crate::llvm::text::lexer::Token;
use crate::llvm::text::module::ModuleKind;
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Global, Location, Operand, Relocation};

/// Errors in what clang compiled are shown at `used_at`: line tables do not cover variables.
pub fn read_variable(
    linker: &mut Linker,
    definition: &Definition,
    used_at: Location,
) -> Result<Global> {
    let Definition { module, item } = definition;
    let location = if module.kind == ModuleKind::UserIr {
        linker.source_map.location(definition)
    } else {
        used_at
    };
    let mut reader = Reader::new(linker, module, item.start, Code::new("", location));
    let global = reader.variable(&module.readable(&item.name));
    global.map_err(|error| linker.source_map.in_source(module, location, error))
}

impl Reader<'_, '_> {
    fn variable(&mut self, name: &str) -> Result<Global> {
        let constant = self.lexer.advance() == Token::Word("constant");
        let ty = self.module.read_type(&mut self.lexer)?;
        let size = self.module.layout.size(&ty).into();
        let size = self
            .linker
            .checked_size(size, &format!("`{name}`"), self.code.location)?;
        let is_state = self.module.kind == ModuleKind::Library
            && !constant
            && !name.starts_with(Global::LIBRARY_PREFIX);
        let mut global = Global {
            name: [if is_state { Global::LIBRARY_PREFIX } else { "" }, name].concat(),
            size,
            constant,
            ..Global::default()
        };
        self.initialise(&mut global, &ty, 0)?;
        let mut align = self.module.layout.align(&ty);
        while !self.lexer.opens_line && self.lexer.token != Token::End {
            if self.lexer.advance() == Token::Word("align") {
                align = alignment(&mut self.lexer)?;
            }
        }
        global.align = raised_alignment(size, align);
        Ok(global)
    }

    fn initialise(&mut self, global: &mut Global, ty: &Ty, offset: u32) -> Result<()> {
        match (self.lexer.token, ty) {
            (Token::Word(word), _) if is_zero(word) => drop(self.lexer.advance()),
            (Token::Word("c"), _) => {
                self.lexer.advance();
                write(global, offset, &self.string(ty)?);
            }
            (_, Ty::Array(_) | Ty::Struct(_)) => {
                self.each_member(ty, |reader, member, start| {
                    reader.initialise(global, member, offset + start)
                })?;
            }
            (_, Ty::Void) => return Err(self.lexer.expected("a value")),
            _ => {
                let value = self.value(ty)?;
                let integer = Ty::Int(ty.bits());
                let value = match value {
                    Val::Many(lanes) if ty.scalar().bits() == 32 => Val::Many(lanes),
                    // A vector in a register is too wide to be a constant.
                    Val::Many(_) if ty.lanes().is_some() => self.code.concatenate(ty, &value),
                    _ => self.code.bitcast(ty, &integer, &value),
                };
                self.write_integer(global, offset, ty.bits().div_ceil(8), &value)?;
            }
        }
        Ok(())
    }

    fn write_integer(
        &mut self,
        global: &mut Global,
        offset: u32,
        size: u32,
        value: &Val,
    ) -> Result<()> {
        match *value {
            Val::Many(ref limbs) => {
                for (start, limb) in (0..size).step_by(4).zip(&**limbs) {
                    self.write_integer(global, offset + start, (size - start).min(4), limb)?;
                }
            }
            Val::One(Operand::Const(_, bits), _) => {
                write(global, offset, &bits.to_le_bytes()[..size as usize])
            }
            Val::One(Operand::Address(symbol, addend), _) if size == 4 => {
                global.relocations.push(Relocation {
                    offset,
                    symbol,
                    addend,
                });
            }
            _ => {
                let cause = format!(
                    "`{}` starts with a value that is neither a number nor an address",
                    global.name
                );
                return Err(self.refuse(cause));
            }
        }
        Ok(())
    }
}

fn write(global: &mut Global, offset: u32, bytes: &[u8]) {
    global.bytes.resize(offset as usize, 0);
    global.bytes.extend(bytes);
}
