//! The intrinsics that touch memory or the stack.

use crate::llvm::code::{Place, Val};
use crate::llvm::text::types::Ty;
use crate::llvm::translate::call::Argument;
use crate::llvm::translate::reader::{Reader, Typed};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::writer::number;
use bowyer_ir::{Binary, Op, Type};

impl Reader<'_, '_> {
    /// Whether the operands were right for a `memcpy`, `memmove` or `memset`.
    pub(super) fn block_operation(&mut self, name: &str, args: &[Argument]) -> Result<bool> {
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
        let isa = &self.linker.target.isa;
        let place = |argument: &Argument| {
            let mut place = Place::new(
                argument.typed.value.operand(),
                argument.attributes.align.unwrap_or(1),
            );
            place.volatile = volatile.typed.constant() != Some(0);
            place.for_block_operation(isa)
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

    pub(super) fn on_stack(&mut self, name: &str, result: &Ty, args: &[Typed]) -> Option<Val> {
        let pointer = |arg: &Typed| (arg.ty == Ty::POINTER).then(|| arg.value.operand());
        let place = |arg| Some(Place::new(pointer(arg)?, 4));
        let code = &mut self.code;
        match (name, args) {
            ("stacksave", []) if *result == Ty::POINTER => {
                return Some(code.emit(Op::StackSave, &[], &[Type::I32])[0].into());
            }
            ("stackrestore", [mark]) => drop(code.emit(Op::StackRestore, &[pointer(mark)?], &[])),
            ("va_start", [list]) => code.store(&Ty::POINTER, place(list)?, &self.incoming?.into()),
            ("va_copy", [to, from]) => code.copy(place(to)?, place(from)?, 4),
            _ => return None,
        }
        Some(Val::zero(result))
    }

    /// A load or a store of the lanes that a mask selects. No other lane's address is touched.
    pub(super) fn masked_access(
        &mut self,
        name: &str,
        result: &Ty,
        mut args: Vec<Argument>,
    ) -> Option<Val> {
        let is_load = match name {
            "load" | "gather" | "expandload" => true,
            "store" | "scatter" | "compressstore" => false,
            _ => return None,
        };
        // Up to LLVM 21, the alignment is an argument after the address, and not its attribute.
        let stated = (args.len() == 4).then(|| args.remove(if is_load { 1 } else { 2 }));
        let (address, mask, data) = match (is_load, &args[..]) {
            (true, [address, mask, data]) | (false, [data, address, mask]) => {
                (address, &mask.typed, &data.typed)
            }
            _ => return None,
        };
        let align = match stated {
            Some(stated) => u32::try_from(stated.typed.constant()?).ok()?,
            None => address.attributes.align.unwrap_or(1),
        };
        let (address, Ty::Vector(row)) = (&address.typed, &data.ty) else {
            return None;
        };
        let has_addresses = address.ty.matches(&data.ty.with_scalar(Ty::POINTER));
        let suits = (has_addresses || address.ty == Ty::POINTER)
            && mask.ty.matches(&data.ty.with_scalar(Ty::BOOL))
            && result.matches(if is_load { &data.ty } else { &Ty::Void })
            && row.element.bits().is_multiple_of(8)
            && align.is_power_of_two();
        if !suits {
            return None;
        }
        let is_packed = matches!(name, "expandload" | "compressstore");
        let align = 1 << (align | row.stride).trailing_zeros();
        let (mut offset, mut lanes) = (number(0), Vec::new());
        for index in 0..row.count {
            let [base, is_on, lane] = [address, mask, data].map(|x| self.lane_of(x, index).value);
            let (code, ty) = (&mut self.code, &row.element);
            let place = Place::new(code.binary(Binary::Add, base.operand(), offset), align);
            lanes.push(code.when(&is_on, (ty, &lane), |code| {
                if is_load {
                    return code.load(ty, place, false);
                }
                code.store(ty, place, &lane);
                lane.clone()
            }));
            let count = match is_packed {
                true => code.extended(1, &is_on, false),
                false => number((!has_addresses).into()),
            };
            let step = code.binary(Binary::Mul, count, number(row.stride));
            offset = code.binary(Binary::Add, offset, step);
        }
        Some(match is_load {
            true => self.code.gather(result, lanes),
            false => Val::zero(result),
        })
    }
}
