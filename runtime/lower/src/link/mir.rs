//! A schedule as the bundled MIR of the thesis's Figure 6.2.

use super::block::with_link;
use bowyer_machine::lir::{
    self, Action, BlockCode, BlockData, Callee, Exit, FunctionCode, FunctionId, Hop, Location,
    Program,
};
use bowyer_model::{CopyKind, OperandKind, Register, Target, UnitId};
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
    let name = function.title();
    let plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if plain { name } else { format!("{name:?}") }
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
        let edges = self.data.exit.edges().map(|edge| label(edge.to));
        let successors: Vec<_> = edges.chain(self.resume()).collect();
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

    fn resume(&self) -> Option<String> {
        match self.data.exit {
            Exit::Call { resume, .. } => Some(label(resume)),
            _ => None,
        }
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
                Some(self.operation(jump, unit, &[], &[], cycle))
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
                destinations,
            } => {
                let form = &self.data.operations[*operation as usize].alternatives
                    [usize::from(*alternative)];
                let form = &self.code.form_at(cycle, form, self.target);
                let destinations = with_link(self.data, *operation, destinations);
                self.operation(form, *unit, sources, destinations, cycle)
            }
            Action::Move { kind, from, to } => {
                let roles = self.target.isa.roles;
                let role = |opcode| &self.target.isa.operation(opcode).name;
                let name = match *kind {
                    CopyKind::Get(state, unit) | CopyKind::Set(state, unit) => {
                        let state = self.target.isa.state(state);
                        let (opcode, source) = match kind {
                            CopyKind::Get(..) => (state.get, &*state.name),
                            _ => (state.set, "reg"),
                        };
                        let name = self.target.operation_name(opcode, state.data_type);
                        format!("{name}_{source}_{}_main", self.unit(unit))
                    }
                    CopyKind::Copy(unit) => {
                        format!("{}.w_reg_{}_main", role(roles.copy), self.unit(unit))
                    }
                    CopyKind::Write(unit) => format!("wreg.w_resglob_{}_write", self.unit(unit)),
                    CopyKind::Global(_) => "gl.w".to_owned(),
                    CopyKind::Store(_) => format!("{}.w_sp", role(roles.store)),
                    CopyKind::Load(_) => format!("{}.w_sp", role(roles.load)),
                };
                format!("{} = {name} {}", self.location(*to), self.location(*from))
            }
        }
    }

    fn operation(
        &self,
        form: &lir::Alternative,
        unit: UnitId,
        sources: &[Register],
        destinations: &[Register],
        cycle: u32,
    ) -> String {
        let operation = self.target.isa.operation(form.opcode);
        let register = |&register: &Register| self.location(Location::Register(register));
        let result = operation.has_result().then_some(Register::Result(unit));
        let results: Vec<_> = result.iter().chain(destinations).map(register).collect();
        let mut text = results.join(", ") + if results.is_empty() { "" } else { " = " };
        text += &format!("{}.{}", operation.name, form.data_type);
        let (mut sources, mut operands) = (sources.iter(), Vec::new());
        for (operand, declared) in form.operands.iter().zip(operation.operands.iter()) {
            let (kind, operand) = match *operand {
                lir::Operand::Value(_) => (
                    "_reg",
                    sources.next().map(|it| format!(" {}", register(it))),
                ),
                lir::Operand::Immediate(value) if form.data_type.is_signed() => {
                    ("_i", Some(format!(" {}", value.cast_signed())))
                }
                lir::Operand::Immediate(value) => ("_i", Some(format!(" {value}"))),
                lir::Operand::ReturnAddress => ("_label", self.resume().map(|it| format!(" {it}"))),
                lir::Operand::Target => ("_label", Some(format!(" {}", self.branch_target(cycle)))),
            };
            match *declared {
                OperandKind::State(state) => {
                    text += &format!("_{}", self.target.isa.state(state).name)
                }
                _ => text += kind,
            }
            operands.extend(operand);
        }
        format!("{text}_{}_main{}", self.unit(unit), operands.join(","))
    }

    fn branch_target(&self, cycle: u32) -> String {
        if let Some(hop) = self.code.hop_at(cycle) {
            return format!("{}.{}", label(self.block), hop.ends().1);
        }
        let function = |id| name(&self.program.functions[id]);
        match &self.data.exit {
            Exit::Local {
                taken: Some(edge), ..
            } => label(edge.to),
            Exit::Call {
                callee: Callee::Direct(callee),
                ..
            } => format!("@{}", function(*callee)),
            Exit::Return { to: Some(to), .. } | Exit::Fork { to, .. } => {
                format!("@{}:{}", function(to.0), label(to.1))
            }
            _ => "%end".to_owned(),
        }
    }

    fn location(&self, location: Location) -> String {
        match location {
            Location::Register(register) => format!("%{}", self.target.register_name(register)),
            Location::Slot(slot) => format!("%stack.{slot}"),
        }
    }

    fn unit(&self, unit: UnitId) -> String {
        format!("{}_{unit}", self.target.unit_type(unit).name)
    }
}

fn label(block: lir::Block) -> String {
    format!("%bb.{}", block.as_u32())
}
