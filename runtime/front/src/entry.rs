//! What the readers share about the entry point: which function it is, and how it meets the machine.

use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Access, Binary, Function, Inst, Op, Operand, Program, Symbol, Terminator, Type};

/// Among functions in source order: the one asked for, else `main`, else the last.
pub fn choose_entry(source: &Source, names: &[&str], wanted: Option<&str>) -> Result<usize> {
    let found = names
        .iter()
        .position(|&name| name == wanted.unwrap_or("main"));
    match (found, wanted) {
        (Some(index), _) => Ok(index),
        (None, Some(wanted)) => Err(Error::new(format!(
            "there is no function `{wanted}` to start in"
        ))
        .suggest(wanted, names.iter().copied())),
        (None, None) => names
            .len()
            .checked_sub(1)
            .ok_or_else(|| Error::new(format!("{} defines no function", source.path().display()))),
    }
}

/// Makes the entry point take and return only 32-bit words, as the machine does.
///
/// If it does not already, the program starts in a new function that loads each 64-bit parameter
/// from the address that arrives, calls the old entry point, and returns its result as words.
pub fn pass_words(program: &mut Program) {
    let entry = &program.functions[program.entry];
    let params: Vec<_> = entry.params().iter().map(|&it| entry.values[it]).collect();
    if params.iter().all(|ty| ty.bits() == 32) && entry.results.iter().all(|&ty| ty == Type::I32) {
        return;
    }
    let mut start = Function {
        name: format!("{}.start", entry.name),
        location: entry.location,
        ..Function::default()
    };
    let block = start.add_block();
    start.layout.push(block);
    start.blocks[block].location = entry.location;
    let mut writer = Writer::appending(&mut start, block);
    let mut args = vec![Operand::Address(Symbol::Function(program.entry), 0)];
    for ty in params {
        args.push(if ty.bits() == 32 {
            writer.function.add_param(block, ty).into()
        } else {
            let address = writer.function.add_param(block, Type::I32).into();
            writer.compute(Op::Load(Access::plain(8)), &[address, number(0)], ty)
        });
    }
    let mut call = Inst::new(Op::Call, &args, None, entry.location);
    call.results = entry
        .results
        .iter()
        .map(|&ty| writer.function.values.push(ty))
        .collect();
    writer.insts.push(call.clone());
    let words: Vec<_> = (call.results.iter())
        .flat_map(|&result| split(&mut writer, result.into()))
        .collect();
    writer.finish(block);
    start.results = vec![Type::I32; words.len()];
    start.blocks[block].terminator = Terminator::Return(words);
    program.entry = program.functions.push(start);
}

/// The words of a scalar, lowest first.
fn split(writer: &mut Writer, value: Operand) -> Vec<Operand> {
    match writer.function.type_of(value) {
        Type::I32 => vec![value],
        Type::F32 => vec![writer.compute(Op::Bitcast, &[value], Type::I32)],
        Type::I64 => {
            let count = Operand::Const(Type::I64, 32);
            let high = writer.compute(Op::Binary(Binary::ShrU), &[value, count], Type::I64);
            Vec::from([value, high].map(|half| writer.compute(Op::Bitcast, &[half], Type::I32)))
        }
        _ => {
            let bits = writer.compute(Op::Bitcast, &[value], Type::I64);
            split(writer, bits)
        }
    }
}
