//! The instructions and the register classes, one a line.

use super::text::text;
use bowyer_model::{ClassMember, CopyInstruction, CopyKind, DataType, Opcode, Register, Target};

pub fn instructions(target: &Target) -> String {
    let tied = typed_operations(target)
        .flat_map(|(opcode, data_type)| target.instructions(opcode, data_type));
    let mut names: Vec<String> = tied
        .map(|instruction| target.instruction_name(&instruction))
        .collect();
    let linear = distinct_copies(target).filter(|copy| !matches!(copy.kind, CopyKind::Copy(_)));
    names.extend(linear.map(|copy| target.copy_names(copy).1));
    names.extend(distinct_copies(target).map(|copy| target.copy_names(copy).0));
    names.extend(["NOP".into(), "RET".into()]);
    text(names)
}

/// Each operation that the tile can run, at each of its types.
pub fn typed_operations(target: &Target) -> impl Iterator<Item = (Opcode, DataType)> {
    let present = target.isa.opcodes().filter(|&opcode| {
        !target.isa.operation(opcode).listings_only
            && !target.tables.placements_of(opcode).is_empty()
    });
    present.flat_map(|opcode| {
        target
            .isa
            .operation(opcode)
            .types
            .iter()
            .map(move |&data_type| (opcode, data_type))
    })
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
