//! Support routines, which have the names and signatures of compiler-rt's. This finds them, and calls
//! those for 64-bit division and for the floating point that the tile has no unit for.

use crate::select::{Rules, terminal};
use crate::unsupported::Unsupported;
use bowyer_ir::writer::Writer;
use bowyer_ir::{
    Binary, FloatBinary, Function, FunctionId, Inst, Location, Op, Operand, Program, Symbol, Type,
    support_routine,
};
use bowyer_model::{DataType, Operator};
use rustc_hash::FxHashMap;

/// Gives a program without globals that defines the routine of this name.
pub type Library<'a> = &'a dyn Fn(&str) -> Option<Program>;

pub struct Routines<'a> {
    by_name: FxHashMap<String, FunctionId>,
    library: Library<'a>,
    /// The functions that have come from the library, and are yet to join the program.
    added: Vec<Function>,
    /// How many functions the program has without those.
    count: usize,
}

impl<'a> Routines<'a> {
    pub fn new(program: &Program, library: Library<'a>) -> Self {
        let own = program.functions.iter().filter(|it| it.1.is_routine());
        Routines {
            by_name: own.map(|(id, it)| (it.name.clone(), id)).collect(),
            library,
            added: Vec::new(),
            count: program.functions.len(),
        }
    }

    /// The program's own routine, or else the library's.
    pub fn address(&mut self, name: &str, at: Location) -> Result<Operand, Unsupported> {
        if !self.by_name.contains_key(name) {
            let routine = (self.library)(name).ok_or_else(|| {
                let why =
                    format!("the tile cannot do this by itself, and there is no `{name}` for it");
                Unsupported::at(at, why)
            })?;
            let first = self.count + self.added.len();
            let moved = |id: FunctionId| FunctionId::from_u32(first as u32 + id.as_u32());
            for (id, mut function) in routine.functions {
                if function.is_routine() {
                    self.by_name.insert(function.name.clone(), moved(id));
                }
                function.map_operands(|operand| match operand {
                    Operand::Address(Symbol::Function(id), offset) => {
                        Operand::Address(Symbol::Function(moved(id)), offset)
                    }
                    _ => operand,
                });
                self.added.push(function);
            }
        }
        Ok(Operand::Address(Symbol::Function(self.by_name[name]), 0))
    }

    pub fn add_to(&mut self, program: &mut Program) {
        for function in self.added.drain(..) {
            program.functions.push(function);
        }
        self.count = program.functions.len();
    }

    pub fn call_from(
        &mut self,
        function: &mut Function,
        rules: &mut Rules,
    ) -> Result<(), Unsupported> {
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

    fn call(&mut self, writer: &mut Writer, name: &str, inst: &Inst) -> Result<(), Unsupported> {
        let mut args = vec![self.address(name, inst.location)?];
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
