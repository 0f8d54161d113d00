//! The instructions that touch memory. There is one thread, so atomic ones are ordinary ones.

use super::reader::{Reader, Typed};
use crate::llvm::code::{Code, Place, Val};
use crate::llvm::text::header::alignment;
use crate::llvm::text::lexer::Token;
use crate::llvm::text::type_syntax::starts_type;
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::writer::number;
use bowyer_ir::{Binary, Op, Operand, Type};

/// What [`Op::Alloca`] aligns to.
const STACK_ALIGN: u32 = 16;

impl Reader<'_, '_> {
    /// Reads the words before a type, and says whether `volatile` is among them.
    fn is_volatile(&mut self) -> bool {
        let mut is_volatile = false;
        while let Token::Word(word @ ("atomic" | "weak" | "elementwise" | "volatile")) =
            self.lexer.token
        {
            is_volatile |= word == "volatile";
            self.lexer.advance();
        }
        is_volatile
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
            let size = self.linker.checked_size(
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
        let (address, operand) = (self.pointer()?, self.next_typed()?);
        let ty = operand.ty.clone();
        let place = self.place(address, &ty, volatile)?;
        let old = Typed::new(ty.clone(), self.code.load(&ty, place, false));
        let new = self.per_lane(&ty, &[old.clone(), operand], |reader, ty, x| {
            match (word, ty) {
                ("xchg", _) => Ok(Some(x[1].value.clone())),
                (_, &Ty::Int(bits)) => Ok(updated(
                    &mut reader.code,
                    word,
                    bits,
                    &x[0].value,
                    &x[1].value,
                )),
                ("fadd" | "fsub", _) => reader.float_arithmetic(word, &x[0], &x[1]),
                _ => reader.float_extreme(word, &[x[0].clone(), x[1].clone()]),
            }
        })?;
        let new = new.ok_or_else(|| self.unsupported(&format!("the atomic operation `{word}`")))?;
        self.code.store(&ty, place, &new.value);
        Ok(old)
    }
}

/// What an `atomicrmw` on integers stores.
fn updated(code: &mut Code, operation: &str, bits: u32, old: &Val, operand: &Val) -> Option<Val> {
    use Binary::*;
    let ty = &Ty::Int(bits);
    let mut apply = |op| code.integer(op, bits, old, operand);
    Some(match operation {
        "add" => apply(Add),
        "sub" => apply(Sub),
        "and" => apply(And),
        "or" => apply(Or),
        "xor" => apply(Xor),
        "min" => apply(MinS),
        "max" => apply(MaxS),
        "umin" => apply(MinU),
        "umax" => apply(MaxU),
        "nand" => {
            let both = apply(And);
            code.with_constant(Xor, bits, &both, -1)
        }
        "usub_sat" => code.saturating(Sub, false, bits, old, operand),
        "usub_cond" => {
            let [fits, difference] = [GeU, Sub].map(apply);
            code.select(ty, &fits, &difference, old)
        }
        "uinc_wrap" => {
            let (wraps, next) = (apply(GeU), code.with_constant(Add, bits, old, 1));
            code.select(ty, &wraps, &Val::zero(ty), &next)
        }
        // 0 steps to the greatest number, so the minimum is the operand for it too.
        "udec_wrap" => {
            let previous = code.with_constant(Sub, bits, old, 1);
            code.integer(MinU, bits, &previous, operand)
        }
        _ => return None,
    })
}
