//! A schedule as the bundled MIR of the thesis's Figure 6.2.

use bowyer_machine::lir::{
    self, Action, BlockCode, BlockData, Exit, FunctionCode, FunctionId, Hop, Location, Program,
};
use bowyer_model::{CopyKind, Register, Target, UnitId};
use cranelift_entity::PrimaryMap;
use std::fmt::{self, Display, Formatter};

/// One YAML document for each function.
pub fn bundled_mir(
    program: &Program,
    code: &PrimaryMap<FunctionId, FunctionCode>,
    target: &Target,
) -> impl Display {
    fmt::from_fn(move |f| {
        for (id, function) in &program.functions {
            writeln!(f, "---\nname: {}\nbody: |", name(function))?;
            for (block, data) in &function.blocks {
                writeln!(f, "  bb.{} (freq {}):", block.as_u32(), data.frequency)?;
                BlockPrinter {
                    program,
                    target,
                    block,
                    data,
                    code: &code[id].blocks[block],
                }
                .write(f)?;
            }
            writeln!(f, "...")?;
        }
        Ok(())
    })
}

/// Quoted unless it is plain text to both YAML and MIR.
fn name(function: &lir::Function) -> String {
    let name = &function.name;
    let plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if plain {
        name.clone()
    } else {
        format!("{name:?}")
    }
}

struct BlockPrinter<'a> {
    program: &'a Program,
    target: &'a Target,
    block: lir::Block,
    data: &'a BlockData,
    code: &'a BlockCode,
}

impl BlockPrinter<'_> {
    fn write(&self, f: &mut Formatter) -> fmt::Result {
        let code = self.code;
        let successors: Vec<_> = match &self.data.exit {
            Exit::Call { resume, .. } => vec![label(*resume)],
            exit => exit.edges().map(|edge| label(edge.to)).collect(),
        };
        if !successors.is_empty() {
            writeln!(f, "    successors: {}", successors.join(", "))?;
        }
        let mut steps = code.steps.iter().peekable();
        for cycle in 0..code.length {
            self.write_inner_label(f, cycle)?;
            let bundle = std::iter::from_fn(|| steps.next_if(|step| step.cycle == cycle));
            let issued = bundle.map(|step| self.instruction(&step.action, cycle));
            let lines: Vec<_> = issued.chain(self.leave(cycle)).collect();
            match &lines[..] {
                [] => writeln!(f, "    NOP")?,
                [alone] => writeln!(f, "    {alone}")?,
                _ => writeln!(f, "    BUNDLE {{\n      {}\n    }}", lines.join("\n      "))?,
            }
        }
        self.write_inner_label(f, code.length)?;
        if matches!(self.data.exit, Exit::End) {
            writeln!(f, "    RET")?;
        }
        writeln!(f)
    }

    /// The branches within a pipelined block lead to labels such as `bb.2.7`, for its cycle 7.
    fn write_inner_label(&self, f: &mut Formatter, cycle: u32) -> fmt::Result {
        if self.code.hops().iter().any(|hop| hop.ends().1 == cycle) {
            writeln!(f, "  bb.{}.{cycle}:", self.block.as_u32())?;
        }
        Ok(())
    }

    fn leave(&self, now: u32) -> Option<String> {
        let jump = &self.data.repeat.as_ref()?.jump;
        self.code.hops().iter().find_map(|hop| match *hop {
            Hop::Leave { cycle, unit, .. } if cycle == now => {
                Some(self.operation(jump, unit, &[], cycle))
            }
            _ => None,
        })
    }

    fn instruction(&self, action: &Action, cycle: u32) -> String {
        match action {
            Action::Issue {
                operation,
                alternative,
                unit,
                sources,
            } => {
                let form = &self.data.operations[*operation as usize].alternatives
                    [usize::from(*alternative)];
                self.operation(form, *unit, sources, cycle)
            }
            Action::Move { kind, from, to } => {
                let roles = self.target.isa.roles;
                let role = |opcode| &self.target.isa.operation(opcode).name;
                let name = match *kind {
                    CopyKind::Copy(unit) => {
                        format!("{}.w_reg_{}_main", role(roles.copy), self.unit(unit))
                    }
                    CopyKind::Write(unit) => format!("wreg.w_resglob_{}_write", self.unit(unit)),
                    CopyKind::Global(_) => "gl.w".to_owned(),
                    CopyKind::Store(_) => format!("{}.w_sp", role(roles.store)),
                    CopyKind::Load(_) => format!("{}.w_sp", role(roles.load)),
                };
                format!("{} = {name} {}", location(*to), location(*from))
            }
        }
    }

    fn operation(
        &self,
        form: &lir::Alternative,
        unit: UnitId,
        sources: &[Register],
        cycle: u32,
    ) -> String {
        let operation = self.target.isa.operation(form.opcode);
        let mut text = String::new();
        if operation.has_result() {
            text = format!("%{} = ", Register::Result(unit));
        }
        text += &format!("{}.{}", operation.name, form.data_type);
        let (mut sources, mut operands) = (sources.iter(), Vec::new());
        for operand in &form.operands {
            let (kind, operand) = match *operand {
                lir::Operand::Value(_) => ("_reg", sources.next().map(|it| format!(" %{it}"))),
                lir::Operand::Immediate(value) if form.data_type.is_signed() => {
                    ("_i", Some(format!(" {}", value.cast_signed())))
                }
                lir::Operand::Immediate(value) => ("_i", Some(format!(" {value}"))),
                lir::Operand::Target => ("_label", Some(format!(" {}", self.branch_target(cycle)))),
            };
            text += kind;
            operands.extend(operand);
        }
        format!("{text}_{}_main{}", self.unit(unit), operands.join(","))
    }

    fn branch_target(&self, cycle: u32) -> String {
        if let Some(to) = self.code.hop_at(cycle) {
            return format!("{}.{to}", label(self.block));
        }
        let function = |id| name(&self.program.functions[id]);
        match &self.data.exit {
            Exit::Local {
                taken: Some(edge), ..
            } => label(edge.to),
            Exit::Call { callee, .. } => format!("@{}", function(*callee)),
            Exit::Return { to, .. } => format!("@{}:{}", function(to.0), label(to.1)),
            Exit::Local { taken: None, .. } | Exit::End => "%end".to_owned(),
        }
    }

    fn unit(&self, unit: UnitId) -> String {
        format!("{}_{unit}", self.target.unit_type(unit).name)
    }
}

fn label(block: lir::Block) -> String {
    format!("%bb.{}", block.as_u32())
}

fn location(location: Location) -> String {
    match location {
        Location::Register(register) => format!("%{register}"),
        Location::Slot(slot) => format!("%stack.{slot}"),
    }
}
