//! The instructions that touch memory. There is one thread, so atomic ones are ordinary ones.

use super::code::{Place, Val, number};
use super::header::alignment;
use super::lexer::Token;
use super::reader::{Reader, Typed};
use super::types::{Ty, starts_type};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Binary, FloatBinary, Op, Operand, Type};

/// What [`Op::Alloca`] aligns to.
const STACK_ALIGN: u32 = 16;

impl Reader<'_, '_> {
    /// Reads the words before a type, and says whether `volatile` is among them.
    fn is_volatile(&mut self) -> bool {
        self.lexer.eat_word("atomic");
        self.lexer.eat_word("weak");
        self.lexer.eat_word("volatile")
    }

    /// Reads an ordering and an alignment, where they follow.
    fn alignment_for(&mut self, ty: &Ty) -> Result<u32> {
        while !self.lexer.opens_line
            && let Token::Word(
                "syncscope" | "unordered" | "monotonic" | "acquire" | "release" | "acq_rel"
                | "seq_cst",
            )
            | Token::Sign('(') = self.lexer.token
        {
            self.lexer.skip_group()?;
        }
        if self.lexer.token != Token::Sign(',') || self.lexer.peek() != Token::Word("align") {
            return Ok(self.module.layout.align(ty));
        }
        self.lexer.advance();
        self.lexer.advance();
        alignment(&mut self.lexer)
    }

    fn place(&mut self, address: Operand, ty: &Ty, volatile: bool) -> Result<Place> {
        let mut place = Place::new(address, self.alignment_for(ty)?);
        place.volatile = volatile;
        Ok(place)
    }

    pub fn load(&mut self, signed: bool) -> Result<Typed> {
        let (volatile, ty) = (self.is_volatile(), self.ty()?);
        self.lexer.expect(',')?;
        let address = self.pointer()?;
        let place = self.place(address, &ty, volatile)?;
        let value = self.code.load(&ty, place, signed);
        Ok(Typed { ty, value })
    }

    pub fn store(&mut self) -> Result<Typed> {
        let (volatile, Typed { ty, value }) = (self.is_volatile(), self.typed()?);
        self.lexer.expect(',')?;
        let address = self.pointer()?;
        let place = self.place(address, &ty, volatile)?;
        self.code.store(&ty, place, &value);
        Ok(Typed::void())
    }

    /// One of constant size in the entry block, which runs once, is an object in the frame.
    pub fn alloca(&mut self, in_entry: bool) -> Result<Typed> {
        let ty = self.module.read_type(&mut self.lexer)?;
        let has_count = self.lexer.token == Token::Sign(',')
            && self.lexer.peek().word().is_some_and(starts_type);
        let count = if has_count {
            self.next_typed()?
        } else {
            Typed::new(Ty::Int(32), number(1))
        };
        let (size, align) = (self.module.layout.size(&ty), self.alignment_for(&ty)?);
        let Ty::Int(bits) = count.ty else {
            return Err(self.ill_typed("alloca"));
        };
        if let Some(count) = count.constant().filter(|_| in_entry) {
            let size = self.linker.fitting(
                count.saturating_mul(size.into()),
                "a local variable",
                self.code.location,
            )?;
            return Ok(Typed::new(Ty::POINTER, self.code.frame_object(size, align)));
        }
        let code = &mut self.code;
        let count = code.resize(bits, 32, &count.value, false).operand();
        let slack = align.saturating_sub(STACK_ALIGN);
        let size = code.binary(Binary::Mul, count, number(size));
        let size = code.binary(Binary::Add, size, number(slack));
        let mut address = code.emit(Op::Alloca, &[size], &[Type::I32])[0];
        if slack > 0 {
            address = code.binary(Binary::Add, address, number(slack));
            address = code.binary(Binary::And, address, number(align.wrapping_neg()));
        }
        Ok(Typed::new(Ty::POINTER, address))
    }

    pub fn variable_argument(&mut self) -> Result<Typed> {
        let list = Place::new(self.pointer()?, 4);
        self.lexer.expect(',')?;
        let ty = self.ty()?;
        let (size, align) = self.module.argument_slot(&ty);
        let code = &mut self.code;
        let next = code.load(&Ty::POINTER, list, false).operand();
        let next = code.binary(Binary::Add, next, number(align - 1));
        let slot = code.binary(Binary::And, next, number(align.wrapping_neg()));
        let next = code.binary(Binary::Add, slot, number(size));
        code.store(&Ty::POINTER, list, &next.into());
        let value = code.load(&ty, Place::new(slot, align), false);
        Ok(Typed { ty, value })
    }

    pub fn compare_and_exchange(&mut self) -> Result<Typed> {
        let (volatile, address) = (self.is_volatile(), self.pointer()?);
        let (expected, Typed { ty, value: new }) = (self.next_typed()?, self.next_typed()?);
        let place = self.place(address, &ty, volatile)?;
        let result = self.module.layout.record(vec![ty.clone(), Ty::BOOL], false);
        let (&Ty::Int(bits), Some(result), true) = (&ty, result, expected.ty == ty) else {
            return Err(self.ill_typed("cmpxchg"));
        };
        let old = self.code.load(&ty, place, false);
        let equal = self.code.integer(Binary::Eq, bits, &old, &expected.value);
        let kept = self.code.select(&ty, &equal, &new, &old);
        self.code.store(&ty, place, &kept);
        Ok(Typed::new(result, Val::from_iter([old, equal])))
    }

    pub fn read_modify_write(&mut self) -> Result<Typed> {
        let (volatile, word) = (self.is_volatile(), self.lexer.word("an operation")?);
        let (address, Typed { ty, value }) = (self.pointer()?, self.next_typed()?);
        let place = self.place(address, &ty, volatile)?;
        let old = self.code.load(&ty, place, false);
        let integer = match word {
            "add" => Some(Binary::Add),
            "sub" => Some(Binary::Sub),
            "and" | "nand" => Some(Binary::And),
            "or" => Some(Binary::Or),
            "xor" => Some(Binary::Xor),
            "min" => Some(Binary::MinS),
            "max" => Some(Binary::MaxS),
            "umin" => Some(Binary::MinU),
            "umax" => Some(Binary::MaxU),
            _ => None,
        };
        let new = match (word, integer, &ty) {
            ("xchg", ..) => value,
            (_, Some(op), &Ty::Int(bits)) => {
                let new = self.code.integer(op, bits, &old, &value);
                if word == "nand" {
                    self.code.with(Binary::Xor, bits, &new, -1)
                } else {
                    new
                }
            }
            ("fadd" | "fsub", _, &Ty::Float(ty)) => {
                let op = if word == "fadd" {
                    FloatBinary::Add
                } else {
                    FloatBinary::Sub
                };
                self.code
                    .compute(Op::Float(op), &[old.operand(), value.operand()], ty)
                    .into()
            }
            _ => return Err(self.unsupported(&format!("the atomic operation `{word}`"))),
        };
        self.code.store(&ty, place, &new);
        Ok(Typed::new(ty, old))
    }
}
