//! Floating-point operations on scalars, some of which call the library.
//!
//! A 16-bit float is widened to a `float`, operated on, and rounded back. Rounding twice does no
//! harm there, because a `float` has more than twice as many digits.

use super::call::Argument;
use super::reader::{Reader, Typed};
use crate::llvm::code::Val;
use crate::llvm::text::types::{Half, Ty};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::writer::number;
use bowyer_ir::{Binary, FloatBinary, Op, Type};

impl Reader<'_, '_> {
    /// `name` is that of the instruction, such as `fadd`.
    pub fn float_arithmetic(&mut self, name: &str, a: &Typed, b: &Typed) -> Result<Option<Val>> {
        if !a.ty.is_float() || a.ty != b.ty {
            return Ok(None);
        }
        let wide = [self.widen(a)?, self.widen(b)?];
        let ty = wide[0].ty.clone();
        let op = match name {
            "fadd" => Some(FloatBinary::Add),
            "fsub" => Some(FloatBinary::Sub),
            "fmul" => Some(FloatBinary::Mul),
            "fdiv" => Some(FloatBinary::Div),
            _ => None,
        };
        let value = match (op, &ty) {
            (Some(op), &Ty::Float(float)) => {
                let args = wide.map(|arg| arg.value.operand());
                self.code.compute(Op::Float(op), &args, float).into()
            }
            _ => self.call_math("fmod", &wide, &ty)?,
        };
        self.narrow(Typed { ty, value }, &a.ty).map(Some)
    }

    pub fn compare_floats(&mut self, predicate: &str, a: &Typed, b: &Typed) -> Result<Option<Val>> {
        if !a.ty.is_float() || a.ty != b.ty {
            return Ok(None);
        }
        let [a, b] = [self.widen(a)?, self.widen(b)?].map(|arg| arg.value.operand());
        Ok(self.code.compare_floats(predicate, a, b))
    }

    /// An integer to or from a float, or one float to another.
    pub fn convert(&mut self, from: &Typed, to: &Ty, signed: bool) -> Result<Option<Val>> {
        if from.ty.bits().max(to.bits()) > 64 {
            return Err(
                self.unsupported("conversion between floats and integers wider than 64 bits")
            );
        }
        if from.ty == *to || !(from.ty.is_float() || to.is_float()) {
            return Ok(None);
        }
        let from = self.widen(from)?;
        Ok(match (&from.ty, to) {
            (Ty::Float(_), Ty::Half(_)) => Some(self.narrow(from, to)?),
            // Such an integer may not fit a `float`, and would be rounded twice.
            (&Ty::Int(bits @ 25..), Ty::Half(Half::Brain)) => {
                let long = Typed::new(Ty::Int(64), self.code.resize(bits, 64, &from.value, signed));
                let routine = if signed {
                    "__floatdibf"
                } else {
                    "__floatundibf"
                };
                Some(self.call_library(routine, &[long.into()], to)?)
            }
            (_, Ty::Half(_)) => {
                let float = self.code.convert(&from.ty, &Ty::FLOAT, &from.value, signed);
                let round = |float| self.narrow(Typed::new(Ty::FLOAT, float), to);
                float.map(round).transpose()?
            }
            _ if from.ty == *to => Some(from.value),
            _ => self.code.convert(&from.ty, to, &from.value, signed),
        })
    }

    /// A 16-bit float as a `float`, and any other value as it is.
    pub fn widen(&mut self, x: &Typed) -> Result<Typed> {
        let value = match x.ty {
            Ty::Half(Half::Ieee) => {
                self.call_library("__extendhfsf2", &[x.clone().into()], &Ty::FLOAT)?
            }
            Ty::Half(Half::Brain) => {
                let bits = self.code.binary(Binary::Shl, x.value.operand(), number(16));
                self.code.reinterpret(bits, Type::F32).into()
            }
            _ => return Ok(x.clone()),
        };
        Ok(Typed::new(Ty::FLOAT, value))
    }

    /// Rounds a `float` or a `double` if `to` is a 16-bit float, and leaves any other value.
    pub fn narrow(&mut self, x: Typed, to: &Ty) -> Result<Val> {
        let routine = match (&x.ty, to) {
            (Ty::Float(Type::F32), Ty::Half(Half::Ieee)) => "__truncsfhf2",
            (Ty::Float(Type::F32), Ty::Half(Half::Brain)) => "__truncsfbf2",
            (_, Ty::Half(Half::Ieee)) => "__truncdfhf2",
            (_, Ty::Half(Half::Brain)) => "__truncdfbf2",
            _ => return Ok(x.value),
        };
        self.call_library(routine, &[x.into()], to)
    }

    /// Calls the `float` or `double` version of a library function, as the first argument needs.
    pub fn call_math(&mut self, name: &str, args: &[Typed], result: &Ty) -> Result<Val> {
        let suffix = if args[0].ty == Ty::FLOAT { "f" } else { "" };
        let args: Vec<_> = args.iter().cloned().map(Argument::from).collect();
        self.call_library(&format!("{name}{suffix}"), &args, result)
    }
}
