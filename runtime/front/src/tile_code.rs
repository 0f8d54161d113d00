//! What the readers share about tile operations: their names, immediates and widths.

use bowyer_ir::diagnostics::{Result, Source};
use bowyer_ir::{Builder, Function, Inst, Op, Operand, Terminator, TileOp, Type, Value};
use bowyer_model::{DataType, Effect, Isa, OperandKind, Operation};
use cranelift_entity::SecondaryMap;

/// The bytes that a program owns unless it declares otherwise.
pub const DEFAULT_RESERVED: u32 = 8192;

/// The name of the operation that a call of this built-in function stands for. The printing functions
/// go by the instruction set's roles, and any other has the name of its operation.
pub fn operation_for<'a>(function: &'a str, isa: &'a Isa) -> &'a str {
    let role = match function {
        "print" => isa.roles.print,
        "printLn" => isa.roles.print_line,
        "printChar" | "putchar" => isa.roles.print_char,
        _ => None,
    };
    role.map_or(function, |opcode| &isa.operation(opcode).name)
}

/// An operation at one of its types, as `iadd.1s32` names it.
pub struct Mnemonic<'a> {
    pub op: TileOp,
    pub operation: &'a Operation,
    text: &'a str,
    source: &'a Source,
}

impl<'a> Mnemonic<'a> {
    /// `text` is a slice of the source.
    pub fn parse(source: &'a Source, isa: &'a Isa, text: &'a str) -> Result<Self> {
        let (name, suffix) = text.split_once('.').unwrap_or((text, "none"));
        let Some(operation) = isa.opcode(name).map(|opcode| isa.operation(opcode)) else {
            let error = source.error_in(name, format!("{} has no operation `{name}`", isa.name));
            return Err(error.suggest(
                name,
                isa.operations.iter().map(|operation| &*operation.name),
            ));
        };
        match suffix
            .parse()
            .ok()
            .filter(|data_type| operation.types.contains(data_type))
        {
            Some(data_type) => Ok(Self {
                op: TileOp::of(operation, data_type),
                operation,
                text,
                source,
            }),
            None => {
                let types: Vec<_> = operation.types.iter().map(DataType::to_string).collect();
                let error =
                    source.error_in(text, format!("`{name}` does not have the type `{suffix}`"));
                Err(error.help(format!("its types are {}", types.join(", "))))
            }
        }
    }

    /// The text names either all of the results or none.
    pub fn check_results(&self, named: usize) -> Result<()> {
        let (text, meaning) = (self.text, &self.operation.meaning);
        let cause = match (named, meaning.results.len()) {
            _ if self.operation.steers_streams() => {
                format!(
                    "`{text}` is for several streams, so only the compiler and listings can use it"
                )
            }
            _ if self.operation.effect() == Effect::Branch && meaning.plain_branch().is_none() => {
                format!(
                    "`{text}` does more than branch to a label, so only the compiler can use it"
                )
            }
            (named, count) if named == 0 || named == count => return Ok(()),
            (_, 0) => format!("`{text}` gives no result"),
            (_, 1) => format!("`{text}` gives one result, not {named}"),
            (_, count) => format!("`{text}` gives {count} results, not {named}"),
        };
        Err(self.source.error_in(text, cause))
    }

    /// For anything but a branch. Results that the text does not name get values of their own.
    pub fn emit(self, builder: &mut Builder, args: &[Operand], results: &[Value]) {
        let count = self.operation.meaning.results.len();
        let result = |k| {
            results
                .get(k)
                .copied()
                .unwrap_or_else(|| builder.variable(Type::I32))
        };
        let results: Vec<_> = (0..count).map(result).collect();
        builder.push_all(Op::Tile(self.op), args, &results);
    }

    /// The operands other than labels. `name` reads those that are not numbers.
    pub fn operands(
        &self,
        words: &[&'a str],
        mut name: impl FnMut(&'a str) -> Result<Operand>,
    ) -> Result<Vec<Operand>> {
        let kinds = &self.operation.operands;
        if words.len() != kinds.len() {
            let cause = format!(
                "`{}` takes {} operands, not {}",
                self.text,
                kinds.len(),
                words.len()
            );
            return Err(self.source.error_in(self.text, cause));
        }
        let read = |(index, &word): (usize, &&'a str)| {
            let element = self.operation.meaning.parameters[index]
                .element
                .resolve(self.op.data_type);
            match (
                immediate(self.source, word, element.is_float())?,
                kinds[index],
            ) {
                (Some(number), _) => Ok(number),
                (None, OperandKind::Immediate) => {
                    Err(self.source.error_in(word, "this operand must be a number"))
                }
                (None, _) => name(word),
            }
        };
        words
            .iter()
            .enumerate()
            .filter(|&(index, _)| kinds[index] != OperandKind::Label)
            .map(read)
            .collect()
    }
}

/// `None` if the word does not start as a number does.
pub fn immediate(source: &Source, word: &str, is_float: bool) -> Result<Option<Operand>> {
    let digits = word.strip_prefix(['-', '+']).unwrap_or(word);
    if !digits.starts_with(|c: char| c.is_ascii_digit()) {
        return Ok(None);
    }
    let magnitude = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    let bits = match (magnitude, word.starts_with('-')) {
        (Ok(number), false) => Some(number),
        (Ok(number), true) if number <= 1 << 31 => Some(number.wrapping_neg()),
        _ if is_float && word.contains('.') => word.parse().ok().map(f32::to_bits),
        _ => None,
    };
    let bits =
        bits.ok_or_else(|| source.error_in(word, format!("`{word}` is not a 32-bit integer")))?;
    Ok(Some(Operand::i32(bits as i32)))
}

/// The immediate that stands for a constant `I64`, if one does: the tile extends its sign.
pub fn as_immediate(operand: Operand) -> Option<Operand> {
    i32::try_from(operand.as_const()?.cast_signed())
        .ok()
        .map(Operand::i32)
}

/// Reads the number of bytes that a program declares as its own.
pub fn reserved_bytes(source: &Source, word: &str) -> Result<u32> {
    word.parse()
        .map_err(|_| source.error_in(word, "expected a number of bytes"))
}

/// In a function whose values are all `I32`, makes words of those that may exceed 32 bits.
pub fn infer_widths(function: &mut Function, isa: &Isa) {
    let mut flows_into = SecondaryMap::<Value, Vec<Value>>::new();
    let mut flow = |from: Operand, to: Value| {
        if let Some(from) = from.as_value() {
            flows_into[from].push(to);
        }
    };
    let mut wide = Vec::new();
    for inst in function.insts() {
        match (&inst.op, inst.result()) {
            (Op::Copy, Some(result)) => flow(inst.args[0], result),
            (Op::Tile(op), Some(result)) => {
                let opcode = isa
                    .opcode(&op.name)
                    .expect("the reader found the operation");
                if opcode == isa.roles.copy && op.data_type == DataType::Word {
                    flow(inst.args[0], result);
                } else {
                    let types = isa.operation(opcode).result_types(op.data_type);
                    let results = inst.results.iter().zip(types);
                    wide.extend(results.filter(|(_, ty)| ty.bytes() > 4).map(|it| *it.0));
                }
            }
            _ => {}
        }
    }
    for (block, edges) in function.incoming_edges().iter() {
        for edge in edges {
            edge.args
                .iter()
                .zip(&function.blocks[block].params)
                .for_each(|(&arg, &param)| flow(arg, param));
        }
    }
    while let Some(value) = wide.pop() {
        function.values[value] = Type::Word;
        wide.append(&mut flows_into[value]);
    }
    narrow_scalar_uses(function);
}

/// Generic operations and branches read the low 32 bits of a word, as the tile's scalar ones do.
fn narrow_scalar_uses(function: &mut Function) {
    for &block in &function.layout {
        let data = &mut function.blocks[block];
        let mut narrow = |operand: &mut Operand, insts: &mut Vec<Inst>, location| {
            if operand.type_in(&function.values) == Type::Word {
                let low = function.values.push(Type::I32);
                insts.push(Inst::new(Op::Bitcast, &[*operand], Some(low), location));
                *operand = low.into();
            }
        };
        for mut inst in std::mem::take(&mut data.insts) {
            if matches!(inst.op, Op::Binary(_)) {
                inst.args
                    .iter_mut()
                    .for_each(|arg| narrow(arg, &mut data.insts, inst.location));
            }
            data.insts.push(inst);
        }
        if let Terminator::Branch { condition, .. } = &mut data.terminator {
            narrow(condition, &mut data.insts, data.location);
        }
    }
}
