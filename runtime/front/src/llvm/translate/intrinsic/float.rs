//! The intrinsics on floating-point numbers. Most are functions of the library.

use crate::llvm::code::{Place, Val};
use crate::llvm::text::types::{Half, Ty};
use crate::llvm::translate::reader::{Reader, Typed};
use bowyer_ir::Binary;
use bowyer_ir::diagnostics::Result;

/// The library's name for an intrinsic whose arguments and result have one type, and how many
/// arguments it takes.
fn library_function(name: &str) -> Option<(&str, usize)> {
    Some(match name {
        "sqrt" | "floor" | "ceil" | "trunc" | "round" | "rint" | "nearbyint" | "sin" | "cos"
        | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp" | "exp2" | "log"
        | "log2" | "log10" => (name, 1),
        "roundeven" => ("rint", 1),
        "exp10" => ("__exp10", 1),
        "pow" | "atan2" => (name, 2),
        "minnum" => ("fmin", 2),
        "maxnum" => ("fmax", 2),
        "minimum" => ("__minimum", 2),
        "maximum" => ("__maximum", 2),
        "minimumnum" => ("__minimum_number", 2),
        "maximumnum" => ("__maximum_number", 2),
        "fma" => (name, 3),
        _ => return None,
    })
}

impl Reader<'_, '_> {
    /// For one lane. The first argument is a float.
    pub(super) fn on_floats(
        &mut self,
        name: &[&str],
        result: &Ty,
        args: &[Typed],
    ) -> Result<Option<Val>> {
        let (ty, x) = args[0].parts();
        let is_uniform = result == ty && args.iter().all(|arg| arg.ty == *ty);
        let code = &mut self.code;
        Ok(match (name, args) {
            (["is", "fpclass", ..], [_, classes]) if *result == Ty::BOOL => {
                (classes.constant()).map(|classes| code.is_in_class(ty, x, classes))
            }
            (["fabs", ..], [_]) if is_uniform => Some(code.copy_sign(ty, x, &Val::zero(ty))),
            (["copysign", ..], [_, sign]) if is_uniform => Some(code.copy_sign(ty, x, &sign.value)),
            (["fmuladd", ..], [a, b, c]) if is_uniform => {
                let product = self.float_arithmetic("fmul", a, b)?;
                let product = Typed::new(ty.clone(), product.expect("the types were checked"));
                self.float_arithmetic("fadd", &product, c)?
            }
            ([name @ ("fptosi" | "fptoui"), "sat", ..], [x]) => {
                self.convert_saturating(x, result, *name == "fptosi")?
            }
            ([name, ..], _) if matches!(ty, Ty::Half(_)) => self.on_halves(name, result, args)?,
            ([name, ..], _) => self.in_library(name, result, args)?,
            _ => None,
        })
    }

    /// For a `float` or a `double`.
    fn in_library(&mut self, name: &str, result: &Ty, args: &[Typed]) -> Result<Option<Val>> {
        let (x, ty) = (&args[0], &args[0].ty);
        if let Some((function, count)) = library_function(name) {
            let suits = args.len() == count && result == ty && args.iter().all(|it| it.ty == *ty);
            return (suits.then(|| self.call_math(function, args, result))).transpose();
        }
        let fields: Vec<_> = result.members().map(|(field, _)| field).collect();
        Ok(Some(match (name, args, &fields[..]) {
            ("canonicalize", [_], _) if result == ty => self.call_math("__quiet", args, ty)?,
            ("ldexp" | "powi", [_, power], _) if result == ty => {
                let Ty::Int(bits @ ..=32) = power.ty else {
                    return Ok(None);
                };
                let power = Typed::new(Ty::Int(32), self.code.resize(bits, 32, &power.value, true));
                let function = if name == "powi" { "__powi" } else { name };
                self.call_math(function, &[x.clone(), power], ty)?
            }
            // The names say nothing of the width: `llvm.lround.i64` exists.
            ("lround" | "llround" | "lrint" | "llrint", [_], _) => {
                let stem = name.trim_start_matches('l');
                match result {
                    Ty::Int(32) => self.call_math(&format!("l{stem}"), args, result)?,
                    Ty::Int(64) => self.call_math(&format!("ll{stem}"), args, result)?,
                    _ => return Ok(None),
                }
            }
            ("frexp", [_], &[first, &Ty::Int(bits)]) if first == ty => {
                let [fraction, exponent] = self.call_with_second_result(name, x, &Ty::Int(32))?;
                Val::from_iter([fraction, self.code.resize(32, bits, &exponent, true)])
            }
            ("modf", [_], _) if fields == [ty, ty] => {
                Val::from_iter(self.call_with_second_result(name, x, ty)?)
            }
            ("sincos", [_], _) if fields == [ty, ty] => Val::from_iter([
                self.call_math("sin", args, ty)?,
                self.call_math("cos", args, ty)?,
            ]),
            _ => return Ok(None),
        }))
    }

    /// Calls a function that gives a second result through a pointer.
    fn call_with_second_result(&mut self, name: &str, x: &Typed, second: &Ty) -> Result<[Val; 2]> {
        let size = second.bits() / 8;
        let slot = self.code.frame_object(size, size);
        let args = [x.clone(), Typed::new(Ty::POINTER, slot)];
        let first = self.call_math(name, &args, &x.ty)?;
        Ok([first, self.code.load(second, Place::new(slot, size), false)])
    }

    fn on_halves(&mut self, name: &str, result: &Ty, args: &[Typed]) -> Result<Option<Val>> {
        let wide = args.iter().map(|arg| self.widen(arg));
        let wide = wide.collect::<Result<Vec<_>>>()?;
        if let ("fma", [_, _, _], Ty::Half(_)) = (name, args, result) {
            // Even a `double` cannot hold every such sum, so this one keeps a sticky bit.
            let sum = self.call_math("__fma_to_odd", &wide, &Ty::DOUBLE)?;
            return self.narrow(Typed::new(Ty::DOUBLE, sum), result).map(Some);
        }
        let widened = |ty: &Ty| match ty {
            Ty::Half(_) => Ty::FLOAT,
            _ => ty.clone(),
        };
        let fields = result.members().map(|(field, _)| widened(field)).collect();
        let wide_result = (self.module.layout.record(fields, false))
            .filter(|_| matches!(result, Ty::Struct(_)))
            .unwrap_or(widened(result));
        let round = |reader: &mut Self, ty: &Ty, value: &Val| {
            reader.narrow(Typed::new(widened(ty), value.clone()), ty)
        };
        match (self.in_library(name, &wide_result, &wide)?, result) {
            (Some(Val::Many(values)), Ty::Struct(_)) => (result.members().zip(&*values))
                .map(|((field, _), value)| round(self, field, value).map(Some))
                .collect(),
            (value, _) => value.map(|value| round(self, result, &value)).transpose(),
        }
    }

    /// The IR's conversions saturate at 32 and 64 bits, so only other widths need a clamp.
    fn convert_saturating(&mut self, x: &Typed, to: &Ty, signed: bool) -> Result<Option<Val>> {
        let &Ty::Int(bits) = to else {
            return Ok(None);
        };
        let wide = bits.next_multiple_of(32);
        let whole = self.convert(x, &Ty::Int(wide), signed)?;
        let Some(mut whole) = whole.clone().filter(|_| bits < wide) else {
            return Ok(whole);
        };
        let most = (1 << (bits - u32::from(signed))) - 1;
        if signed {
            whole = self.code.with_constant(Binary::MaxS, wide, &whole, !most);
        }
        let least_of = if signed { Binary::MinS } else { Binary::MinU };
        Ok(Some(self.code.with_constant(least_of, wide, &whole, most)))
    }

    /// `convert.to.fp16` and `convert.from.fp16`, to which a `half` is an `i16`.
    pub(super) fn convert_half_bits(&mut self, x: &Typed, to: &Ty) -> Result<Option<Val>> {
        let half = Ty::Half(Half::Ieee);
        match (&x.ty, to) {
            (Ty::Int(16), Ty::Float(_)) => {
                self.convert(&Typed::new(half, x.value.clone()), to, false)
            }
            (Ty::Float(_), Ty::Int(16)) => self.convert(x, &half, false),
            _ => Ok(None),
        }
    }

    /// The forms that `#pragma STDC FENV_ACCESS` gives operations. They are the plain ones here,
    /// since arithmetic always rounds to nearest and raises no flags.
    pub(super) fn constrained(
        &mut self,
        name: &[&str],
        result: &Ty,
        args: &[Typed],
        strings: &[&str],
    ) -> Result<Option<Val>> {
        let mode = strings.iter().find_map(|text| text.strip_prefix("round."));
        if let Some(mode) = mode.filter(|mode| !matches!(*mode, "dynamic" | "tonearest")) {
            return Err(self.unsupported(&format!("the rounding mode `{mode}`")));
        }
        let lane = |reader: &mut Self, result: &Ty, args: &[Typed]| match (name, args, strings) {
            ([name @ ("fadd" | "fsub" | "fmul" | "fdiv" | "frem"), ..], [a, b], _)
                if a.ty == *result =>
            {
                reader.float_arithmetic(name, a, b)
            }
            (["fcmp" | "fcmps", ..], [a, b], [predicate, ..]) if *result == Ty::BOOL => {
                reader.compare_floats(predicate, a, b)
            }
            (["fptosi" | "sitofp", ..], [x], _) => reader.convert(x, result, true),
            (["fptoui" | "uitofp" | "fptrunc" | "fpext", ..], [x], _) => {
                reader.convert(x, result, false)
            }
            (_, [x, ..], _) if x.ty.is_float() => reader.on_floats(name, result, args),
            _ => Ok(None),
        };
        Ok(self.per_lane(result, args, lane)?.map(|it| it.value))
    }
}
