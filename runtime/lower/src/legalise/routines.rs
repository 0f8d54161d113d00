//! Operations done by support routines, which have the names and signatures of compiler-rt's:
//! 64-bit division, and the floating point that the tile has no unit for.

use crate::select::{Rules, terminal};
use crate::unsupported::Unsupported;
use bowyer_ir::writer::Writer;
use bowyer_ir::{
    Binary, FloatBinary, Function, FunctionId, Inst, Op, Operand, Program, Symbol, Type,
    support_routine,
};
use bowyer_model::{DataType, Operator};
use rustc_hash::FxHashMap;

pub struct Routines(FxHashMap<String, FunctionId>);

impl Routines {
    pub fn new(program: &Program) -> Self {
        let functions = program.functions.iter();
        let reserved = functions.filter(|(_, function)| function.name.starts_with("__"));
        Routines(
            reserved
                .map(|(id, function)| (function.name.clone(), id))
                .collect(),
        )
    }

    pub fn call_from(&self, function: &mut Function, rules: &mut Rules) -> Result<(), Unsupported> {
        for block in function.layout.clone() {
            let (mut writer, insts) = Writer::replacing(function, block);
            for inst in insts {
                let routine = support_routine(&inst, writer.function);
                match routine.filter(|_| !is_native(&inst, writer.function, rules)) {
                    Some(name) => self.call(&mut writer, &name, &inst)?,
                    None => writer.insts.push(inst),
                }
            }
            writer.finish(block);
        }
        Ok(())
    }

    fn call(&self, writer: &mut Writer, name: &str, inst: &Inst) -> Result<(), Unsupported> {
        let routine = *self.0.get(name).ok_or_else(|| {
            let why = format!("the tile cannot do this by itself, and the program has no `{name}`");
            Unsupported::at(inst.location, why)
        })?;
        let mut args = vec![Operand::Address(Symbol::Function(routine), 0)];
        args.extend(&inst.args);
        writer.location = inst.location;
        // A comparison's routine gives a number that compares with 0 as its operands do.
        let test = match inst.op {
            Op::Float(FloatBinary::Eq) => Binary::Eq,
            Op::Float(FloatBinary::Lt) => Binary::LtS,
            Op::Float(FloatBinary::Le) => Binary::LeS,
            _ => {
                writer.push(Op::Call, &args, inst.result());
                return Ok(());
            }
        };
        let order = writer.compute(Op::Call, &args, Type::I32);
        writer.push(Op::Binary(test), &[order, Operand::ZERO], inst.result());
        Ok(())
    }
}

/// Whether the tile can do an operation that has a routine.
fn is_native(inst: &Inst, function: &Function, rules: &mut Rules) -> bool {
    let from = function.type_of(inst.args[0]);
    let to = inst.result().map(|result| function.values[result]);
    let needed = match (&inst.op, from, to) {
        (Op::Float(_), Type::F32, _) => terminal(&inst.op),
        (&Op::Convert { signed }, Type::I32, Some(Type::F32)) => {
            Some((Operator::ToFloat, DataType::int(signed, 32)))
        }
        (&Op::Convert { signed }, Type::F32, Some(Type::I32)) => {
            Some((Operator::FromFloat, DataType::int(signed, 32)))
        }
        _ => None,
    };
    needed.is_some_and(|(operator, data_type)| rules.can_cover(operator, data_type))
}
