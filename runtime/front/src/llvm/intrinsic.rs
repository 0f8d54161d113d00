//! LLVM's own intrinsics.

use super::call::Argument;
use super::code::{Code, Counted, Place, Val};
use super::reader::{Reader, Typed};
use super::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Binary, FloatBinary, Op, Operand, Terminator, Type};

/// Those that only inform an optimiser or a debugger.
const HINTS: [&str; 10] = [
    "dbg",
    "lifetime",
    "assume",
    "invariant",
    "prefetch",
    "donothing",
    "sideeffect",
    "va_end",
    "var",
    "codeview",
];

impl Reader<'_, '_> {
    /// `name` follows `llvm.`, and ends with the types at which it is used.
    pub fn intrinsic(&mut self, name: &str, result: Ty) -> Result<Typed> {
        let parts: Vec<_> = name.split('.').collect();
        if HINTS.contains(&parts[0]) || name.starts_with("experimental.noalias") {
            self.lexer.skip_group()?;
            return Ok(Typed::new(result.clone(), Val::zero(&result)));
        }
        if parts[0] == "experimental" {
            return Err(self.unsupported(&format!("the intrinsic `llvm.{name}`")));
        }
        let args = self.arguments()?;
        let typed: Vec<_> = args.iter().map(|argument| argument.typed.parts()).collect();
        let value = match (&parts[..], &typed[..]) {
            (["memcpy" | "memmove" | "memset", ..], _) => self
                .block_operation(parts[0], &args)?
                .then(|| Val::zero(&result)),
            (
                [
                    "expect" | "threadlocal" | "ptr" | "annotation" | "launder" | "strip" | "ssa",
                    ..,
                ],
                [(ty, value), ..],
            ) => ty.matches(&result).then(|| (*value).clone()),
            (["is", "constant", ..], _) => Some(Val::zero(&result)),
            (["objectsize", ..], [_, _, ..]) => {
                let unknown = if args[1].typed.constant() == Some(0) {
                    -1
                } else {
                    0
                };
                matches!(result, Ty::Int(_)).then(|| Val::integer(result.bits(), unknown))
            }
            (["vector", "reduce", op, ..], _) => reduce(&mut self.code, op, &result, &typed),
            (_, [(ty, _), ..]) if matches!(ty.scalar(), Ty::Float(_)) => {
                self.on_floats(&parts, &result, &typed)?
            }
            _ => self
                .on_stack(&parts, &result, &typed)
                .or_else(|| on_integers(&mut self.code, &parts, &result, &typed)),
        };
        let value =
            value.ok_or_else(|| self.unsupported(&format!("the intrinsic `llvm.{name}`")))?;
        Ok(Typed::new(result, value))
    }

    /// Whether the operands were right for a `memcpy`, `memmove` or `memset`.
    fn block_operation(&mut self, name: &str, args: &[Argument]) -> Result<bool> {
        let [to, from, size, volatile] = args else {
            return Ok(false);
        };
        let second = if name == "memset" {
            Ty::Int(8)
        } else {
            Ty::POINTER
        };
        let (Ty::Int(32), true, &Ty::Int(bits)) =
            (&to.typed.ty, from.typed.ty == second, &size.typed.ty)
        else {
            return Ok(false);
        };
        let place = |argument: &Argument| {
            let mut place = Place::new(
                argument.typed.value.operand(),
                argument.attributes.align.unwrap_or(1),
            );
            place.volatile = volatile.typed.constant() != Some(0);
            place
        };
        let size = self.code.resize(bits, 32, &size.typed.value, false);
        match (name, size.operand().as_const().map(|size| size as u32)) {
            ("memset", Some(size)) => self.code.fill(place(to), &from.typed.value, size),
            ("memcpy", Some(size)) => self.code.copy(place(to), place(from), size),
            (_, Some(size)) if self.code.try_move(place(to), place(from), size) => {}
            _ => {
                let args = [
                    to.typed.clone(),
                    from.typed.clone(),
                    Typed::new(Ty::Int(32), size),
                ];
                self.call_library(name, &args.map(Argument::from), &Ty::Void)?;
            }
        }
        Ok(true)
    }

    fn on_stack(&mut self, name: &[&str], result: &Ty, args: &[(&Ty, &Val)]) -> Option<Val> {
        let pointer = |(ty, value): &(&Ty, &Val)| (**ty == Ty::POINTER).then(|| value.operand());
        let code = &mut self.code;
        match (name[0], args) {
            ("trap" | "debugtrap" | "ubsantrap", _) => code.stop(Terminator::Trap),
            ("stacksave", []) if *result == Ty::POINTER => {
                return Some(code.emit(Op::StackSave, &[], &[Type::I32])[0].into());
            }
            ("stackrestore", [mark]) => drop(code.emit(Op::StackRestore, &[pointer(mark)?], &[])),
            ("va_start", [list]) => code.store(
                &Ty::POINTER,
                Place::new(pointer(list)?, 4),
                &self.incoming?.into(),
            ),
            ("va_copy", [to, from]) => code.copy(
                Place::new(pointer(to)?, 4),
                Place::new(pointer(from)?, 4),
                4,
            ),
            _ => return None,
        }
        Some(Val::zero(result))
    }

    fn on_floats(
        &mut self,
        name: &[&str],
        result: &Ty,
        args: &[(&Ty, &Val)],
    ) -> Result<Option<Val>> {
        let (first, code) = (args[0].0, &mut self.code);
        let &Ty::Float(ty) = first.scalar() else {
            return Ok(None);
        };
        if let (["is", "fpclass", ..], [value, (Ty::Int(32), classes)]) = (name, args) {
            let classes = classes
                .operand()
                .as_const()
                .filter(|_| result.matches(&first.with_scalar(Ty::BOOL)));
            return Ok(code.each_lane(result, &[*value], |code, x| {
                Some(code.is_in_class(ty, &x[0], classes?))
            }));
        }
        if !result.matches(first)
            || name[0] != "ldexp" && args.iter().any(|(ty, _)| !ty.matches(first))
        {
            return Ok(None);
        }
        let function = match name[0] {
            "minnum" => "fmin",
            "maxnum" => "fmax",
            "roundeven" => "rint",
            "sqrt" | "floor" | "ceil" | "trunc" | "round" | "rint" | "nearbyint" | "sin"
            | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "pow"
            | "exp" | "exp2" | "log" | "log2" | "log10" | "ldexp" => name[0],
            _ => {
                return Ok(code.each_lane(result, args, |code, x| match (name[0], x) {
                    ("fabs", [x]) => Some(code.copy_sign(ty, x, &Operand::Const(ty, 0).into())),
                    ("copysign", [x, sign]) => Some(code.copy_sign(ty, x, sign)),
                    ("fmuladd", [a, b, c]) => {
                        let product = code.compute(
                            Op::Float(FloatBinary::Mul),
                            &[a.operand(), b.operand()],
                            ty,
                        );
                        Some(
                            code.compute(Op::Float(FloatBinary::Add), &[product, c.operand()], ty)
                                .into(),
                        )
                    }
                    _ => None,
                }));
            }
        };
        self.math_call(function, result, args)
    }
}

fn combining(name: &str) -> Option<Binary> {
    Some(match name {
        "add" => Binary::Add,
        "sub" => Binary::Sub,
        "mul" => Binary::Mul,
        "and" | "ptrmask" => Binary::And,
        "or" => Binary::Or,
        "xor" => Binary::Xor,
        "smin" => Binary::MinS,
        "smax" => Binary::MaxS,
        "umin" => Binary::MinU,
        "umax" => Binary::MaxU,
        _ => return None,
    })
}

fn reduce(code: &mut Code, name: &str, result: &Ty, args: &[(&Ty, &Val)]) -> Option<Val> {
    let (&(ty, vector), start) = args.split_last()?;
    if !matches!(ty, Ty::Vector(row) if row.element == *result) {
        return None;
    }
    let lanes = code.members(ty, vector).into_iter();
    match (result, start, name) {
        (&Ty::Int(bits), [], _) => {
            let op = combining(name)?;
            lanes.reduce(|a, b| code.integer(op, bits, &a, &b))
        }
        (&Ty::Float(float), [(ty, start)], "fadd" | "fmul") if *ty == result => {
            let op = Op::Float(if name == "fadd" {
                FloatBinary::Add
            } else {
                FloatBinary::Mul
            });
            Some(
                lanes
                    .fold(start.operand(), |a, b| {
                        code.compute(op.clone(), &[a, b.operand()], float)
                    })
                    .into(),
            )
        }
        _ => None,
    }
}

fn on_integers(code: &mut Code, name: &[&str], result: &Ty, args: &[(&Ty, &Val)]) -> Option<Val> {
    let &(ty, first) = args.first()?;
    let &Ty::Int(bits) = ty.scalar() else {
        return None;
    };
    // These end with a flag, which only makes one case undefined.
    let args = if matches!(name[0], "abs" | "ctlz" | "cttz") {
        &args[..1]
    } else {
        args
    };
    let signed = name[0].starts_with('s');
    let arithmetic = name[0]
        .get(1..)
        .and_then(combining)
        .filter(|op| *op <= Binary::Mul);
    match (name, args) {
        _ if args.iter().any(|(other, _)| !other.matches(ty)) => None,
        ([_, "with", "overflow", ..], [_, (_, second)]) => {
            let fields = result.members().map(|(field, _)| field);
            let is_pair = matches!(ty, Ty::Int(_)) && fields.eq([ty, &Ty::BOOL]);
            let op = arithmetic.filter(|_| is_pair)?;
            Some(
                code.overflowing(op, signed, bits, first, second)
                    .into_iter()
                    .collect(),
            )
        }
        (["scmp" | "ucmp", ..], [_, _]) => {
            let &Ty::Int(to) = result.scalar() else {
                return None;
            };
            code.each_lane(result, args, |code, x| {
                Some(code.three_way(signed, bits, to, &x[0], &x[1]))
            })
        }
        _ if !result.matches(ty) => None,
        (["abs", ..], _) => Some(code.absolute(ty, first)),
        ([word, ..], [_, (_, second)]) if combining(word).is_some() => {
            Some(code.arithmetic(combining(word)?, ty, first, second))
        }
        _ => code.each_lane(result, args, |code, x| {
            Some(match (name, x) {
                (["ctpop", ..], [x]) => code.count_bits(Counted::Ones, bits, x),
                (["ctlz", ..], [x]) => code.count_bits(Counted::LeadingZeros, bits, x),
                (["cttz", ..], [x]) => code.count_bits(Counted::TrailingZeros, bits, x),
                (["bswap", ..], [x]) => code.reverse(bits, 8, x),
                (["bitreverse", ..], [x]) => code.reverse(bits, 1, x),
                (["fshl" | "fshr", ..], [high, low, count]) => {
                    code.funnel_shift(name[0] == "fshl", bits, [high, low, count])
                }
                ([_, "sat", ..], [a, b]) => code.saturating(
                    arithmetic.filter(|&op| op != Binary::Mul)?,
                    signed,
                    bits,
                    a,
                    b,
                ),
                _ => return None,
            })
        }),
    }
}
