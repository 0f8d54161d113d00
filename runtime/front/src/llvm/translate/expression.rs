//! The operations without effects, which are both instructions and constant expressions.

use super::reader::{Reader, Typed};
use crate::llvm::code::Val;
use crate::llvm::text::lexer::Token;
use crate::llvm::text::type_syntax::starts_type;
use crate::llvm::text::types::Ty;
use bowyer_ir::Binary;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::writer::number;

#[derive(Clone, Copy)]
enum Operation {
    Integer(Binary),
    Float,
    Compare,
    Unary,
    Cast,
    Address,
    Select,
    Lane,
    Shuffle,
    Member,
}

fn operation_named(word: &str) -> Option<Operation> {
    use Operation::*;
    Some(match word {
        "add" => Integer(Binary::Add),
        "sub" => Integer(Binary::Sub),
        "mul" => Integer(Binary::Mul),
        "sdiv" => Integer(Binary::DivS),
        "udiv" => Integer(Binary::DivU),
        "srem" => Integer(Binary::RemS),
        "urem" => Integer(Binary::RemU),
        "and" => Integer(Binary::And),
        "or" => Integer(Binary::Or),
        "xor" => Integer(Binary::Xor),
        "shl" => Integer(Binary::Shl),
        "ashr" => Integer(Binary::ShrS),
        "lshr" => Integer(Binary::ShrU),
        "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => Float,
        "icmp" | "fcmp" => Compare,
        "fneg" | "freeze" => Unary,
        "trunc" | "zext" | "sext" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast"
        | "addrspacecast" | "fptrunc" | "fpext" | "fptosi" | "fptoui" | "sitofp" | "uitofp" => Cast,
        "getelementptr" => Address,
        "select" => Select,
        "extractelement" | "insertelement" => Lane,
        "shufflevector" => Shuffle,
        "extractvalue" | "insertvalue" => Member,
        _ => return None,
    })
}

pub fn is_operation(word: &str) -> bool {
    operation_named(word).is_some()
}

fn comparison_named(predicate: &str) -> Option<Binary> {
    Some(match predicate {
        "eq" => Binary::Eq,
        "ne" => Binary::Ne,
        "slt" => Binary::LtS,
        "ult" => Binary::LtU,
        "sle" => Binary::LeS,
        "ule" => Binary::LeU,
        "sgt" => Binary::GtS,
        "ugt" => Binary::GtU,
        "sge" => Binary::GeS,
        "uge" => Binary::GeU,
        _ => return None,
    })
}

impl Reader<'_, '_> {
    /// What follows the word, or `None` if it names no such operation.
    pub fn expression(&mut self, word: &str) -> Result<Option<Typed>> {
        let Some(operation) = operation_named(word) else {
            return Ok(None);
        };
        // Flags only promise things, so they are skipped. A comparison's last is its predicate.
        let mut predicate = "";
        while let Some(flag) = self.lexer.token.word().filter(|word| !starts_type(word)) {
            predicate = flag;
            self.lexer.advance();
            if flag == "inrange" {
                self.lexer.skip_group()?;
            }
        }
        if self.depth > 0 {
            self.lexer.expect('(')?;
        }
        let result = match operation {
            Operation::Integer(op) => self.integer_operation(op)?,
            Operation::Compare if word == "icmp" => match comparison_named(predicate) {
                Some(op) => self.integer_operation(op)?,
                None => return Err(self.lexer.expected("a predicate before this")),
            },
            Operation::Compare => self.float_comparison(predicate)?,
            Operation::Float => self.float_operation(word)?,
            Operation::Unary => self.unary(word)?,
            Operation::Cast => self.cast(word)?,
            Operation::Address => self.element_address()?,
            Operation::Select => self.selection()?,
            Operation::Lane => self.lane(word == "insertelement")?,
            Operation::Shuffle => self.shuffle()?,
            Operation::Member => self.member(word == "insertvalue")?,
        };
        if self.depth > 0 {
            self.lexer.expect(')')?;
        }
        result.map(Some).ok_or_else(|| self.ill_typed(word))
    }

    /// Two operands of one type, which a constant expression repeats.
    fn pair(&mut self) -> Result<(Ty, Val, Val)> {
        let Typed { ty, value } = self.typed()?;
        self.lexer.expect(',')?;
        let second = if self.depth > 0 {
            self.value_of(&ty)
        } else {
            self.value(&ty)
        }?;
        Ok((ty, value, second))
    }

    fn integer_operation(&mut self, op: Binary) -> Result<Option<Typed>> {
        let (ty, a, b) = self.pair()?;
        let &Ty::Int(bits) = ty.scalar() else {
            return Ok(None);
        };
        if bits > 64 && op.is_division() {
            return Err(self.unsupported("division of integers wider than 64 bits"));
        }
        let value = self.code.arithmetic(op, &ty, &a, &b);
        Ok(Some(Typed::new(
            if op.is_comparison() {
                ty.with_scalar(Ty::BOOL)
            } else {
                ty
            },
            value,
        )))
    }

    fn float_comparison(&mut self, predicate: &str) -> Result<Option<Typed>> {
        let (ty, a, b) = self.pair()?;
        let args = [a, b].map(|value| Typed::new(ty.clone(), value));
        self.per_lane(&ty.with_scalar(Ty::BOOL), &args, |reader, _, x| {
            reader.compare_floats(predicate, &x[0], &x[1])
        })
    }

    fn float_operation(&mut self, word: &str) -> Result<Option<Typed>> {
        let (ty, a, b) = self.pair()?;
        let args = [a, b].map(|value| Typed::new(ty.clone(), value));
        self.per_lane(&ty, &args, |reader, _, x| {
            reader.float_arithmetic(word, &x[0], &x[1])
        })
    }

    fn unary(&mut self, word: &str) -> Result<Option<Typed>> {
        let operand = self.typed()?;
        if word == "freeze" {
            return Ok(Some(operand));
        }
        self.per_lane(&operand.ty.clone(), &[operand], |reader, ty, x| {
            Ok((ty.is_float()).then(|| reader.code.negate_float(ty, &x[0].value)))
        })
    }

    fn cast(&mut self, word: &str) -> Result<Option<Typed>> {
        let operand = self.typed()?;
        self.lexer.expect_word("to")?;
        let ((from, value), to) = (operand.parts(), self.ty()?);
        let signed = matches!(word, "sext" | "sitofp" | "fptosi");
        let value = match (from.scalar(), to.scalar()) {
            _ if from.bits() == 0 || to.bits() == 0 => None,
            _ if word == "bitcast" => {
                (from.bits() == to.bits()).then(|| self.code.bitcast(from, &to, value))
            }
            (Ty::Int(_), Ty::Int(_)) => self.code.resize_lanes(from, &to, value, signed),
            _ => {
                return self.per_lane(&to, &[operand], |reader, to, x| {
                    reader.convert(&x[0], to, signed)
                });
            }
        };
        Ok(value.map(|value| Typed::new(to, value)))
    }

    /// Whether a comma and another operand follow, rather than an attachment.
    pub fn has_operand(&mut self) -> bool {
        self.lexer.token == Token::Sign(',')
            && !matches!(self.lexer.peek(), Token::Meta(_))
            && self.lexer.eat(',')
    }

    fn element_address(&mut self) -> Result<Option<Typed>> {
        let outermost = self.module.read_type(&mut self.lexer)?;
        let mut terms = vec![self.next_typed()?];
        let (mut inner, mut strides, mut offset) = (None::<&Ty>, Vec::new(), 0u32);
        while self.has_operand() {
            // Up to LLVM 18, this promise stands before an index.
            self.lexer.eat_word("inrange");
            let index = self.typed()?;
            let element = match inner {
                None => &outermost,
                Some(Ty::Array(row) | Ty::Vector(row)) => &row.element,
                Some(record) => {
                    let field = index
                        .constant()
                        .and_then(|index| record.member(index as u32));
                    let Some((field, start)) = field else {
                        return Ok(None);
                    };
                    (inner, offset) = (Some(field), offset.wrapping_add(start));
                    continue;
                }
            };
            inner = Some(element);
            strides.push(self.module.layout.size(element));
            terms.push(index);
        }
        if *terms[0].ty.scalar() != Ty::POINTER
            || terms
                .iter()
                .any(|term| !matches!(term.ty.scalar(), Ty::Int(_)))
        {
            return Ok(None);
        }
        let vector = terms.iter().find(|term| matches!(term.ty, Ty::Vector(_)));
        let result = vector.map_or(Ty::POINTER, |term| term.ty.with_scalar(Ty::POINTER));
        let args: Vec<_> = terms.iter().map(Typed::parts).collect();
        let value = self.code.each_lane(&result, &args, |code, x| {
            let (mut address, mut offset) = (x[0].operand(), number(offset));
            for ((index, term), &stride) in x.iter().zip(&terms).skip(1).zip(&strides) {
                let index = code
                    .resize(term.ty.scalar().bits(), 32, index, true)
                    .operand();
                let scaled = code.binary(Binary::Mul, index, number(stride));
                let sum = if scaled.as_const().is_some() {
                    &mut offset
                } else {
                    &mut address
                };
                *sum = code.binary(Binary::Add, *sum, scaled);
            }
            Some(code.binary(Binary::Add, address, offset).into())
        });
        Ok(value.map(|value| Typed::new(result, value)))
    }

    fn selection(&mut self) -> Result<Option<Typed>> {
        let (condition, a, b) = (self.typed()?, self.next_typed()?, self.next_typed()?);
        let value = match condition.ty {
            _ if !a.ty.matches(&b.ty) => None,
            Ty::Int(1) => Some(
                self.code
                    .select(&a.ty, &condition.value, &a.value, &b.value),
            ),
            ty if ty.matches(&a.ty.with_scalar(Ty::BOOL)) => {
                self.code.blend(&a.ty, &condition.value, &a.value, &b.value)
            }
            _ => None,
        };
        Ok(value.map(|value| Typed::new(a.ty, value)))
    }

    fn lane(&mut self, inserts: bool) -> Result<Option<Typed>> {
        let Typed { ty, value: vector } = self.typed()?;
        let new = if inserts {
            Some(self.next_typed()?)
        } else {
            None
        };
        let index = self.next_typed()?;
        let (Ty::Vector(row), &Ty::Int(bits)) = (&ty, &index.ty) else {
            return Ok(None);
        };
        let (code, element) = (&mut self.code, &row.element);
        let index = code.resize(bits, 32, &index.value, false);
        let fixed = index
            .operand()
            .as_const()
            .map(|index| index as u32 % row.count);
        Ok(Some(match (new, fixed) {
            (Some(new), _) if new.ty != *element => return Ok(None),
            (None, Some(index)) => Typed::new(element.clone(), code.member(&vector, index)),
            (Some(new), Some(index)) => {
                Typed::new(ty.clone(), code.with_member(&ty, &vector, index, new.value))
            }
            (new, None) => {
                let mut lanes = code.members(&ty, &vector);
                let mut chosen = lanes[0].clone();
                for (position, lane) in (0..).zip(&mut lanes) {
                    let here = code.with_constant(Binary::Eq, 32, &index, position);
                    match &new {
                        Some(new) => *lane = code.select(element, &here, &new.value, lane),
                        None => chosen = code.select(element, &here, lane, &chosen),
                    }
                }
                match new {
                    Some(_) => Typed::new(ty.clone(), code.gather(&ty, lanes)),
                    None => Typed::new(element.clone(), chosen),
                }
            }
        }))
    }

    fn shuffle(&mut self) -> Result<Option<Typed>> {
        let (a, b, mask) = (self.typed()?, self.next_typed()?, self.next_typed()?);
        let (Ty::Vector(row), Val::Many(indices), true) = (&a.ty, &mask.value, a.ty.matches(&b.ty))
        else {
            return Ok(None);
        };
        if mask.ty.member_count() == 0 || *mask.ty.scalar() != Ty::Int(32) {
            return Ok(None);
        }
        let pick = |index: &Val| {
            let index = u32::try_from(index.operand().as_const()?).ok();
            index.filter(|index| index / row.count < 2)
        };
        let Some(picks) = indices.iter().map(pick).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let ty = mask.ty.with_scalar(row.element.clone());
        let value = self.code.shuffle(&a.ty, &[&a.value, &b.value], &picks, &ty);
        Ok(Some(Typed::new(ty, value)))
    }

    fn member(&mut self, inserts: bool) -> Result<Option<Typed>> {
        let mut current = self.typed()?;
        let new = if inserts {
            Some(self.next_typed()?)
        } else {
            None
        };
        let mut path = Vec::new();
        while self.has_operand() {
            let index = self.lexer.number()?;
            let Some((ty, _)) = current.ty.member(index) else {
                return Ok(None);
            };
            let member = Typed::new(ty.clone(), self.code.member(&current.value, index));
            path.push((std::mem::replace(&mut current, member), index));
        }
        let Some(new) = new else {
            return Ok(Some(current));
        };
        let enclose = |member: Typed, (whole, index): (Typed, u32)| {
            let value = self
                .code
                .with_member(&whole.ty, &whole.value, index, member.value);
            Typed::new(whole.ty, value)
        };
        Ok(new
            .ty
            .matches(&current.ty)
            .then(|| path.into_iter().rev().fold(new, enclose)))
    }
}
