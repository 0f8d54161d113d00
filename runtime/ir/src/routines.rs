//! The names of the support routines, which are those of compiler-rt.

use crate::{Binary, Function, Inst, Op, Type};

/// The routine that does an operation on a tile that cannot.
pub fn support_routine(inst: &Inst, function: &Function) -> Option<String> {
    let (from, to) = (
        function.type_of(*inst.args.first()?),
        function.values[inst.result()?],
    );
    match inst.op {
        Op::Binary(op) if from == Type::I64 => match op {
            Binary::DivS => Some("__divdi3".into()),
            Binary::DivU => Some("__udivdi3".into()),
            Binary::RemS => Some("__moddi3".into()),
            Binary::RemU => Some("__umoddi3".into()),
            _ => None,
        },
        Op::Float(op) => {
            let (name, mode) = (format!("{op:?}").to_lowercase(), mode(from));
            Some(format!(
                "__{name}{mode}{}",
                if op.is_comparison() { 2 } else { 3 }
            ))
        }
        Op::Convert { signed } => {
            let (modes, unsigned) = (format!("{}{}", mode(from), mode(to)), usize::from(!signed));
            match (from, to) {
                (Type::F32, Type::F64) => Some("__extendsfdf2".into()),
                (Type::F64, Type::F32) => Some("__truncdfsf2".into()),
                (Type::I32 | Type::I64, Type::F32 | Type::F64) => {
                    Some(format!("__float{}{modes}", "un".repeat(unsigned)))
                }
                (Type::F32 | Type::F64, Type::I32 | Type::I64) => {
                    Some(format!("__fix{}{modes}", "uns".repeat(unsigned)))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

/// How the routines' names spell a type.
fn mode(ty: Type) -> &'static str {
    match ty {
        Type::I32 => "si",
        Type::I64 => "di",
        Type::F32 => "sf",
        Type::F64 => "df",
        Type::Word | Type::Vector(_) => "ti",
    }
}
