//! The functions that the compiler supplies in line, unless the program defines them.

use super::call::Argument;
use super::code::{Val, number, register_type};
use super::format::{self, Piece};
use super::reader::{Reader, Typed};
use super::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Edge, Op, Operand, Terminator, TileOp, Type};
use bowyer_model::{Behaviour, DataType, Effect, OperandKind, Operation};

/// Longer text is printed by a loop.
const LONGEST_INLINE_TEXT: usize = 12;

/// The type of an intrinsic's result: a branch tells whether it would be taken.
pub fn result_of(operation: &Operation, data_type: DataType) -> DataType {
    match operation.meaning.action {
        Behaviour::Branch { .. } => DataType::S32,
        Behaviour::Compute { value, scalar } => {
            let element = operation.meaning.node(value).element.resolve(data_type);
            in_lanes(element, if scalar { 1 } else { data_type.lanes() })
        }
        Behaviour::Load { .. } => data_type,
        Behaviour::Host { .. } => DataType::U32,
        _ => DataType::None,
    }
}

/// The type and kind of each of an intrinsic's parameters.
pub fn parameters_of(
    operation: &Operation,
    data_type: DataType,
) -> impl Iterator<Item = (DataType, OperandKind)> {
    let operands = operation
        .meaning
        .parameters
        .iter()
        .zip(operation.operands.iter());
    operands
        .filter(|(_, kind)| **kind != OperandKind::Label)
        .map(move |(parameter, &kind)| {
            let lanes = if parameter.scalar || kind == OperandKind::Immediate {
                1
            } else {
                data_type.lanes()
            };
            (in_lanes(parameter.element.resolve(data_type), lanes), kind)
        })
}

fn in_lanes(element: DataType, lanes: u32) -> DataType {
    let lanes = lanes as u8;
    match element {
        DataType::Int { signed, bits, .. } => DataType::Int {
            lanes,
            signed,
            bits,
        },
        DataType::Float { bits, .. } => DataType::Float { lanes, bits },
        other => other,
    }
}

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
            ("__print_int", Some(&[x])) => self.tile("print", DataType::S32, x),
            ("__print_unsigned", Some(&[x])) => self.tile("print", DataType::U32, x),
            ("__printLn_int", Some(&[x])) => self.tile("printLn", DataType::S32, x),
            ("__printLn_unsigned", Some(&[x])) => self.tile("printLn", DataType::U32, x),
            ("__host_call" | "__host_call_if_any", Some(words @ [_, _])) => {
                return self.host_call(words, name == "__host_call").map(Some);
            }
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
            _ if self.has_plain_format(name, args) => {
                return self.call_library(name, args, result).map(Some);
            }
            _ => return self.tile_intrinsic(name, result, args),
        }
        Ok(Some(Val::zero(result)))
    }

    fn tile(&mut self, name: &str, data_type: DataType, operand: Operand) {
        self.code
            .emit(Op::Tile(TileOp::new(name, data_type)), &[operand], &[]);
    }

    /// On a tile that cannot reach its host, a request that is not `essential` gives 0.
    fn host_call(&mut self, words: &[Operand], essential: bool) -> Result<Val> {
        let target = self.linker.target;
        let placed =
            (target.isa.opcodes()).filter(|&it| !target.tables.placements_of(it).is_empty());
        match placed
            .map(|it| target.isa.operation(it))
            .find(|it| it.is_host_call())
        {
            Some(operation) => {
                let op = Op::Tile(TileOp::new(&operation.name, operation.types[0]));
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

    /// Such a call goes straight to the library, which then leaves out the rare features of formats.
    fn has_plain_format(&self, name: &str, args: &[Argument]) -> bool {
        format::position(name)
            .and_then(|index| args.get(index).filter(|it| it.typed.ty == Ty::POINTER))
            .and_then(|it| self.linker.constant_string(it.typed.value.operand()))
            .is_some_and(|text| format::is_plain(&text))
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
        if conversions.count() != args.len() || self.linker.target.isa.opcode("print").is_none() {
            return Ok(false);
        }
        let mut args = args.iter().copied();
        let mut next = || args.next().expect("they were counted");
        for piece in pieces {
            match piece {
                Piece::Number(data_type) => self.tile("print", data_type, next()),
                Piece::Byte => self.tile("printChar", DataType::S32, next()),
                Piece::String => self.print_string(next())?,
                Piece::Text(text) if text.len() > LONGEST_INLINE_TEXT => {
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

    /// `tile_NAME_TYPE`, or `tile_NAME` for an operation without a type.
    fn tile_intrinsic(
        &mut self,
        name: &str,
        result: &Ty,
        args: &[Argument],
    ) -> Result<Option<Val>> {
        let Some(rest) = name.strip_prefix("tile_") else {
            return Ok(None);
        };
        let typed = rest
            .rsplit_once('_')
            .and_then(|(name, suffix)| Some((name, suffix.parse().ok()?)));
        let (operation, data_type) = typed.unwrap_or((rest, DataType::None));
        let isa = &self.linker.target.isa;
        let operation = isa.opcode(operation).map(|opcode| isa.operation(opcode));
        let Some(operation) =
            operation.filter(|op| op.types.contains(&data_type) && !op.listings_only)
        else {
            return Ok(None);
        };
        let parameters: Vec<_> = parameters_of(operation, data_type).collect();
        let misdeclared = || format!("`{name}` must be declared as in <tile.h>");
        if parameters.len() != args.len() {
            return Err(self.refuse(misdeclared()));
        }
        let mut operands = Vec::new();
        for (position, (argument, (wanted, kind))) in (1..).zip(args.iter().zip(parameters)) {
            let operand = self
                .tile_operand(&argument.typed, wanted)
                .ok_or_else(|| self.refuse(misdeclared()))?;
            if kind == OperandKind::Immediate && operand.as_const().is_none() {
                return Err(self.refuse(format!(
                    "argument {position} of `{name}` must be a constant"
                )));
            }
            operands.push(operand);
        }
        let (op, gives) = (
            TileOp::new(&operation.name, data_type),
            result_of(operation, data_type),
        );
        let register = Type::of_tile_result(gives);
        let operand = match operation.effect() {
            Effect::Branch => self.is_taken(op, operands),
            _ if operation.has_result() => self.code.emit(Op::Tile(op), &operands, &[register])[0],
            _ => {
                self.code.emit(Op::Tile(op), &operands, &[]);
                return Ok(Some(Val::zero(result)));
            }
        };
        if result.bits() != 8 * gives.bytes() {
            return Err(self.refuse(misdeclared()));
        }
        Ok(Some(self.code.unpack_register(result, operand)))
    }

    fn tile_operand(&mut self, argument: &Typed, wanted: DataType) -> Option<Operand> {
        let Typed { ty, value } = argument;
        let register = Type::of_tile_result(wanted);
        if register != Type::Word {
            return (register_type(ty) == Some(register)).then(|| value.operand());
        }
        let word = (ty.bits() == 8 * wanted.bytes()).then(|| self.code.pack_register(ty, value))?;
        // A constant operand would be an immediate, which fills every lane.
        Some(if word.as_const().is_some() {
            self.code.emit(Op::Copy, &[word], &[Type::Word])[0]
        } else {
            word
        })
    }

    fn is_taken(&mut self, op: TileOp, args: Vec<Operand>) -> Operand {
        let [taken, next, join] = [(); 3].map(|()| self.code.function.add_block());
        self.code.terminate(Terminator::TileBranch {
            op,
            args,
            taken: Edge::to(taken),
            next: Some(Edge::to(next)),
        });
        for (block, answer) in [(next, 0), (taken, 1)] {
            self.code.start(block);
            self.code.terminate(Terminator::Jump(Edge {
                to: join,
                args: vec![number(answer)],
            }));
        }
        self.code.start(join);
        self.code.function.add_param(join, Type::I32).into()
    }
}
