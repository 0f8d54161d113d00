//! The functions that the compiler supplies in line, unless the program defines them.

use super::call::Argument;
use super::reader::{Reader, Typed};
use crate::llvm::code::{Mark, RESTRICT_END, RESTRICT_START, Val};
use crate::llvm::link::format::{self, Piece};
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::writer::number;
use bowyer_ir::{Op, Operand, Terminator, TileOp, Type};
use bowyer_model::DataType;

/// Longer text is printed by a loop.
const MAX_INLINE_TEXT: usize = 12;

impl Reader<'_, '_> {
    /// `None` if the call has to be made after all.
    pub fn builtin(
        &mut self,
        name: &str,
        result: &Ty,
        args: &[Argument],
        is_used: &dyn Fn() -> bool,
    ) -> Result<Option<Val>> {
        let word = |argument: &Argument| {
            (argument.typed.ty == Ty::Int(32)).then(|| argument.typed.value.operand())
        };
        let words: Option<Vec<_>> = args.iter().map(word).collect();
        let optimises = self.linker.optimises;
        match (name, words.as_deref()) {
            ("print" | "printLn", _) => self.print(name, args)?,
            ("__print_char", Some(&[byte])) => self.tile("printChar", DataType::S32, byte),
            ("__print_int", Some(&[x])) => self.tile("print", DataType::S32, x),
            ("__print_unsigned", Some(&[x])) => self.tile("print", DataType::U32, x),
            ("__printLn_int", Some(&[x])) => self.tile("printLn", DataType::S32, x),
            ("__printLn_unsigned", Some(&[x])) => self.tile("printLn", DataType::U32, x),
            ("__host_call" | "__host_call_if_any", Some(words @ [_, _])) => {
                return self.host_call(words, name == "__host_call").map(Some);
            }
            (RESTRICT_START, Some(&[value])) if *result == Ty::POINTER => {
                return Ok(Some(self.start_scope(value).into()));
            }
            (RESTRICT_END, Some([])) => self.mark(Mark::End),
            ("sync", Some([])) => drop(self.code.emit(Op::Fence, &[], &[])),
            ("abort", _) if !self.linker.handles_signals => self.code.stop(Terminator::Trap),
            ("__halt", Some(&[status])) => self.code.stop(Terminator::Exit(status)),
            ("exit", Some(&[status])) if !self.linker.has_exit_handlers => {
                self.code.stop(Terminator::Exit(status))
            }
            ("alloca", Some(&[size])) if *result == Ty::POINTER => {
                return Ok(Some(
                    self.code.emit(Op::Alloca, &[size], &[Type::I32])[0].into(),
                ));
            }
            ("abs" | "labs", Some(&[x])) if optimises && *result == Ty::Int(32) => {
                return Ok(Some(self.code.absolute(result, &x.into())));
            }
            ("putchar", Some(&[byte])) if optimises && !is_used() => {
                self.tile("printChar", DataType::S32, byte)
            }
            ("printf", Some([format, args @ ..]))
                if optimises && !is_used() && self.try_printf(*format, args)? => {}
            ("fesetround", Some([mode]))
                if mode.as_const().is_some_and(|it| it != 0) && !is_used() =>
            {
                return Err(self
                    .refuse("`fesetround` will fail here, and its result is ignored")
                    .note("a tile always rounds to nearest"));
            }
            _ => return self.tile_intrinsic(name, result, args),
        }
        Ok(Some(Val::zero(result)))
    }

    fn tile(&mut self, function: &str, data_type: DataType, operand: Operand) {
        let name = crate::tile_code::operation_for(function, &self.linker.target.isa);
        self.code
            .emit(Op::Tile(TileOp::new(name, data_type)), &[operand], &[]);
    }

    /// On a tile that cannot reach its host, a request that is not `essential` gives 0.
    fn host_call(&mut self, words: &[Operand], essential: bool) -> Result<Val> {
        let target = self.linker.target;
        let isa = &target.isa;
        let calls = isa.opcodes().filter(|&it| isa.operation(it).is_host_call());
        let mut forms =
            calls.flat_map(|it| isa.operation(it).types.iter().map(move |&ty| (it, ty)));
        match forms.find(|&(opcode, ty)| target.placements(opcode, ty).next().is_some()) {
            Some((opcode, data_type)) => {
                let op = Op::Tile(TileOp::of(isa.operation(opcode), data_type));
                Ok(self.code.emit(op, words, &[Type::I32])[0].into())
            }
            None if essential => Err(self
                .refuse(format!(
                    "the program uses input or files, but the tile `{}` cannot reach its host",
                    target.name
                ))
                .help(
                    "give its instruction set an operation that means `host(request, argument)`",
                )),
            None => Ok(Operand::ZERO.into()),
        }
    }

    /// Where the C type is not known, as in a `.ll` file, the number counts as signed.
    fn print(&mut self, name: &str, args: &[Argument]) -> Result<()> {
        let [
            Argument {
                typed: Typed { ty, value },
                attributes,
            },
        ] = args
        else {
            return Err(self.refuse(format!("`{name}` takes one argument")));
        };
        match *ty {
            Ty::Int(bits @ ..=32) => {
                let number =
                    self.code
                        .extended(bits, value, attributes.extension.unwrap_or(bits > 1));
                self.tile(name, DataType::S32, number);
            }
            Ty::Int(64) => drop(self.call_library(&format!("__{name}_long"), args, &Ty::Void)?),
            Ty::Float(Type::F64) => {
                drop(self.call_library(&format!("__{name}_double"), args, &Ty::Void)?)
            }
            _ => return Err(self.ill_typed(name)),
        }
        Ok(())
    }

    /// Takes a constant format apart, if it only needs what the tile prints by itself.
    fn try_printf(&mut self, format: Operand, args: &[Operand]) -> Result<bool> {
        let format = self.linker.constant_string(format);
        let Some(pieces) = format.as_deref().and_then(format::pieces) else {
            return Ok(false);
        };
        let conversions = pieces
            .iter()
            .filter(|piece| !matches!(piece, Piece::Text(_)));
        if conversions.count() != args.len() || self.linker.target.isa.roles.print.is_none() {
            return Ok(false);
        }
        let mut args = args.iter().copied();
        let mut next = || args.next().expect("they were counted");
        for piece in pieces {
            match piece {
                Piece::Number(data_type) => self.tile("print", data_type, next()),
                Piece::Byte => self.tile("printChar", DataType::S32, next()),
                Piece::String => self.print_string(next())?,
                Piece::Text(text) if text.len() > MAX_INLINE_TEXT => {
                    let text = self.linker.add_string(text);
                    self.print_string(text)?;
                }
                Piece::Text(text) => text
                    .iter()
                    .for_each(|&byte| self.tile("printChar", DataType::S32, number(byte.into()))),
            }
        }
        Ok(true)
    }

    fn print_string(&mut self, text: Operand) -> Result<()> {
        self.call_library(
            "__print_string",
            &[Typed::new(Ty::POINTER, text).into()],
            &Ty::Void,
        )
        .map(drop)
    }
}
