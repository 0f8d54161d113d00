//! The support routines, for any program and without clang: they are written in Kudzul-C, or in the
//! part of C that it shares.

use crate::kudzul;
use bowyer_ir::diagnostics::Source;
use bowyer_ir::{Builder, Location, Op, Program, Unary};
use bowyer_model::Isa;

const FILES: [&str; 5] = [
    include_str!("print.kc"),
    include_str!("integer.kc"),
    include_str!("../../libc/src/divide.c"),
    include_str!("../../libc/src/float.c"),
    include_str!("../../libc/src/double.c"),
];
const HEADERS: [(&str, &str); 2] = [
    ("#include \"internal.h\"", include_str!("prelude.kc")),
    (
        "#include \"soft_float.h\"",
        include_str!("../../libc/src/soft_float.h"),
    ),
];
/// Stands for `__builtin_clz` until the file has been read.
const LEADING_ZEROS: &str = "__builtin_clz";

/// A program without globals that defines this routine, if there is one of that name. Its entry
/// point does nothing.
pub fn support_routine(name: &str, isa: &Isa) -> Option<Program> {
    let head = format!(" {name}(");
    let file = FILES.into_iter().find(|file| file.contains(&head))?;
    let include = |text: String, (line, header)| text.replace(line, header);
    let text = HEADERS.into_iter().fold(file.to_owned(), include);
    let mut program = kudzul::read(&[Source::new(name, text)], Some(name), isa).ok()?;
    program.entry = program
        .functions
        .push(Builder::new("", Location::default()).finish());
    program.parameters.clear();
    let counter = program
        .functions
        .iter()
        .find(|it| it.1.name == LEADING_ZEROS)
        .map(|it| it.0);
    for function in program.functions.values_mut() {
        // Only a routine's name starts so, and only the library has no source lines.
        if function.name != name {
            function.name = function.name.trim_start_matches('_').to_owned();
        }
        function.location = Location::default();
        for block in function.blocks.values_mut() {
            block.location = Location::default();
            for inst in &mut block.insts {
                inst.location = Location::default();
                if counter.is_some() && inst.callee() == counter {
                    inst.op = Op::Unary(Unary::LeadingZeros);
                    inst.args.remove(0);
                }
            }
        }
    }
    Some(program)
}
