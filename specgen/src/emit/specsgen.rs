//! The instructions as the YAML that Unison's `specsgen` reads: each operation, then the
//! instructions that tie it to a unit and inherit from it, and then the copies.
//!
//! `specsgen` gives every result a latency of 1, plus a number that may end the operand's list. A
//! child can replace only the keys that its parent has, so every parent states them all.

use super::listing::{distinct_copies, typed_operations};
use super::text::{joined, text};
use bowyer_model::{
    ClassId, CopyInstruction, CopyKind, Effect, Instruction, OperandForm, ResourceId, Target,
};

pub fn description(target: &Target) -> String {
    let mut tied = Vec::new();
    for (opcode, data_type) in typed_operations(target) {
        let instructions = target.instructions(opcode, data_type);
        let parent = target.operation_name(opcode, data_type);
        let effect = target.isa.operation(opcode).effect();
        let typical = operands(target, &instructions[0]);
        tied.push(entry(&parent, Inheritance::Root(effect), &typical, None));
        tied.extend(instructions.iter().map(|instruction| {
            entry(
                &target.instruction_name(instruction),
                Inheritance::Child(&parent),
                &operands(target, instruction),
                Some(subunit(target, instruction.placement.resource)),
            )
        }));
    }
    let copies = distinct_copies(target).flat_map(|copy| copy_entries(target, copy));
    let pseudo = [("NOP", Effect::Pure), ("RET", Effect::Branch)].map(|(id, effect)| {
        entry(
            id,
            Inheritance::Root(effect),
            &Operands::default(),
            Some(id),
        )
    });
    let groups = [
        ("operations", tied),
        ("copies", copies.collect()),
        ("pseudo", pseudo.into()),
    ];
    let groups = groups.map(|(name, entries)| {
        format!(
            "  - group: {name}\n    instructions:\n{}",
            entries.join("\n")
        )
    });
    format!("---\ninstruction-set:\n{}", groups.join("\n"))
}

enum Inheritance<'a> {
    /// States its own type and side effects.
    Root(Effect),
    /// A pseudo instruction that only moves a value.
    Copy,
    Child(&'a str),
}

#[derive(Default)]
struct Operands {
    definition: Option<String>,
    uses: Vec<String>,
}

fn subunit(target: &Target, resource: ResourceId) -> &str {
    &target.tables.resource(resource).name
}

fn used(target: &Target, class: ClassId) -> String {
    format!("[register, use, {}]", target.tables.class(class).name)
}

fn defined(target: &Target, class: ClassId, latency: u16) -> String {
    let (class, extra) = (&target.tables.class(class).name, i32::from(latency) - 1);
    format!("[register, def, {class}, {extra}]")
}

fn operands(target: &Target, instruction: &Instruction) -> Operands {
    let placement = &instruction.placement;
    let operand = |&form| match target.operand_class(placement, form) {
        Some(class) => used(target, class),
        None if form == OperandForm::Label => "label".into(),
        None => "bound".into(),
    };
    Operands {
        definition: (placement.result).map(|class| defined(target, class, placement.latency)),
        uses: instruction.forms.iter().map(operand).collect(),
    }
}

/// The pseudo instruction, and the linear one that it becomes unless that is listed already.
fn copy_entries(target: &Target, copy: &CopyInstruction) -> Vec<String> {
    let (pseudo, linear) = target.copy_names(copy);
    let itinerary = Some(match copy.kind {
        CopyKind::Global(_) => "Global",
        _ => subunit(target, copy.resource),
    });
    let mut operands = Operands {
        definition: Some(defined(target, copy.destination, copy.latency)),
        uses: vec![used(target, copy.source)],
    };
    let pseudo = entry(&pseudo, Inheritance::Copy, &operands, itinerary);
    let slot = ["[register, use, StackPointerReg]", "bound"].map(String::from);
    let effect = match copy.kind {
        CopyKind::Copy(_) => return vec![pseudo],
        CopyKind::Write(_) | CopyKind::Global(_) => Effect::Pure,
        CopyKind::Store(_) => {
            operands.definition = None;
            operands.uses.extend(slot);
            Effect::Store
        }
        CopyKind::Load(_) => {
            operands.uses = slot.into();
            Effect::Load
        }
    };
    let linear = entry(&linear, Inheritance::Root(effect), &operands, itinerary);
    vec![pseudo, linear]
}

/// Names are quoted, since `specsgen` would take one such as `on` for a Boolean.
fn entry(id: &str, inheritance: Inheritance, operands: &Operands, subunit: Option<&str>) -> String {
    let mut lines = match inheritance {
        Inheritance::Root(Effect::Branch) => properties("branch", Effect::Branch),
        Inheritance::Root(effect) => properties("linear", effect),
        Inheritance::Copy => properties("copy", Effect::Pure),
        Inheritance::Child(parent) => vec![format!("parent: \"{parent}\"")],
    };
    let sources = (0..operands.uses.len()).map(|index| format!("src{index}"));
    let (definition, uses) = (&operands.definition, sources.clone().zip(&operands.uses));
    lines.push("operands:".into());
    lines.extend(definition.iter().map(|it| format!("  - dst: {it}")));
    lines.extend(uses.map(|(name, it)| format!("  - {name}: {it}")));
    lines.extend([
        format!("uses: [{}]", joined(sources, ", ")),
        format!("defines: [{}]", definition.as_ref().map_or("", |_| "dst")),
        format!("itinerary: {}", itinerary(subunit)),
    ]);
    let fields = lines.iter().map(|line| format!("        {line}"));
    format!("      - id: \"{id}\"\n{}", text(fields))
}

/// Unison keeps the order of instructions that touch the same memory, so the output is one too.
fn properties(kind: &str, effect: Effect) -> Vec<String> {
    let (writes, reads) = match effect {
        Effect::Store => (" [{mem: memory}]", ""),
        Effect::Load => ("", " [{mem: memory}]"),
        Effect::Print => (" [{output: memory}]", " [{output: memory}]"),
        _ => ("", ""),
    };
    vec![
        format!("type: {kind}"),
        "size: 1".into(),
        format!("affects:{writes}"),
        format!("affected-by:{reads}"),
    ]
}

/// It becomes a constructor in Haskell as it is written, and so must start with a capital.
fn itinerary(subunit: Option<&str>) -> String {
    subunit.map_or("NoItinerary".into(), |name| {
        let (first, rest) = name.split_at(1);
        format!("{}{rest}_itinerary", first.to_ascii_uppercase())
    })
}
