//! The IR as text, for people to read.

use super::{Edge, Function, Inst, Op, Operand, Program, Symbol, Terminator, Type, Value};
use std::fmt::{Display, Formatter, Result};

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> Result {
        for (id, global) in &self.globals {
            writeln!(out, "{id} {}: {} bytes", global.name, global.size)?;
        }
        self.functions
            .iter()
            .try_for_each(|(id, function)| write!(out, "{id} {function}"))
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let typed = |values: &[Value]| {
            list(
                values
                    .iter()
                    .map(|&value| format!("{value}: {:?}", self.values[value])),
            )
        };
        writeln!(out, "{} -> {:?}", self.name, self.results)?;
        for (id, object) in self.frame.iter().filter(|(_, object)| object.size > 0) {
            writeln!(out, "  {id}: {} bytes", object.size)?;
        }
        for &block in &self.layout {
            let data = &self.blocks[block];
            writeln!(out, "  {block}({}):", typed(&data.params))?;
            for inst in &data.insts {
                let equals = if inst.results.is_empty() { "" } else { " = " };
                writeln!(out, "    {}{equals}{inst}", typed(&inst.results))?;
            }
            writeln!(out, "    {}", data.terminator)?;
        }
        Ok(())
    }
}

impl Display for Inst {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match &self.op {
            Op::Binary(op) => write!(out, "{op:?}"),
            Op::Load(access) => write!(
                out,
                "Load.{}{}",
                if access.signed { "s" } else { "" },
                access.bytes
            ),
            Op::Store(access) => write!(out, "Store.{}", access.bytes),
            Op::Tile(op) => write!(out, "{}.{:?}", op.name, op.data_type),
            op => write!(out, "{op:?}"),
        }?;
        write!(out, " {}", list(&self.args))
    }
}

impl Display for Terminator {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Jump(_) => write!(out, "Jump"),
            Self::Branch { .. } => write!(out, "Branch"),
            Self::TileBranch { op, .. } => write!(out, "{}", op.name),
            Self::Switch { cases, .. } => {
                write!(out, "Switch [{}]", list(cases.iter().map(|case| case.0)))
            }
            Self::Return(_) => write!(out, "Return"),
            Self::Exit(_) => write!(out, "Exit"),
            Self::Trap | Self::Unreachable => write!(out, "{self:?}"),
        }?;
        let operands = self.operands().iter().map(Operand::to_string);
        write!(
            out,
            " {}",
            list(operands.chain(self.edges().map(Edge::to_string)))
        )
    }
}

impl Display for Edge {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{}({})", self.to, list(&self.args))
    }
}

impl Display for Operand {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match *self {
            Self::Value(value) => write!(out, "{value}"),
            Self::Const(Type::I32, bits) => write!(out, "{}", bits as i32),
            Self::Const(ty, bits) => write!(out, "{bits:#x}:{ty:?}"),
            Self::Address(Symbol::Global(id), offset) => write!(out, "{id}{offset:+}"),
            Self::Address(Symbol::Function(id), _) => write!(out, "{id}"),
            Self::Address(Symbol::Frame(id), offset) => write!(out, "{id}{offset:+}"),
        }
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
