//! The instructions and the register classes, one a line.

use super::text::text;
use bowyer_model::{ClassMember, CopyInstruction, CopyKind, DataType, Opcode, Register, Target};

pub fn instructions(target: &Target) -> String {
    let tied = typed_operations(target)
        .flat_map(|(opcode, data_type)| target.instructions(opcode, data_type));
    let mut names: Vec<String> = tied
        .map(|instruction| target.instruction_name(&instruction))
        .collect();
    let linear = distinct_copies(target).filter(|copy| !is_an_operation(copy));
    names.extend(linear.map(|copy| target.copy_names(copy).1));
    names.extend(distinct_copies(target).map(|copy| target.copy_names(copy).0));
    names.extend(["NOP".into(), "RET".into()]);
    text(names)
}

/// Each operation at each of the types at which some unit runs it.
pub fn typed_operations(target: &Target) -> impl Iterator<Item = (Opcode, DataType)> {
    let opcodes = target.isa.opcodes();
    let selectable = opcodes.filter(|&opcode| !target.isa.operation(opcode).listings_only);
    selectable
        .flat_map(|opcode| (target.isa.operation(opcode).types.iter()).map(move |&it| (opcode, it)))
        .filter(|&(opcode, data_type)| target.placements(opcode, data_type).next().is_some())
}

/// Whether the linear instruction that the copy becomes is among the operations' own.
pub fn is_an_operation(copy: &CopyInstruction) -> bool {
    matches!(
        copy.kind,
        CopyKind::Copy(_) | CopyKind::Get(..) | CopyKind::Set(..)
    )
}

/// One `GLOBAL` stands for all the buses.
pub fn distinct_copies(target: &Target) -> impl Iterator<Item = &CopyInstruction> {
    target
        .tables
        .copies
        .iter()
        .filter(|copy| !matches!(copy.kind, CopyKind::Global(1..)))
}

pub fn classes(target: &Target) -> String {
    let spelled = |member: &ClassMember| match *member {
        ClassMember::Register(register) => format!(" {register}"),
        ClassMember::File(unit) => (0..target.unit(unit).registers)
            .map(|index| format!(" {}", Register::File(unit, index)))
            .collect(),
        ClassMember::State(file) => (0..target.isa.state(file.state).registers)
            .map(|index| format!(" {}", target.register_name(Register::State(file, index))))
            .collect(),
        ClassMember::Memory => " memory".into(),
    };
    text(target.tables.classes.iter().map(|class| {
        format!(
            "{}:{}",
            class.name,
            class.members.iter().map(spelled).collect::<String>()
        )
    }))
}
